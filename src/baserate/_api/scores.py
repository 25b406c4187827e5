"""Entry points that give curves from labels and scores."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from baserate._analysis import CurveAt
from baserate._api.inputs import Gathering, announce, grade, own_name, per_score
from baserate._api.panels import evidence_of, panel_of, scores_of
from baserate._data import scores as counting
from baserate._data.columns import FileOptions
from baserate._data.inputs import Inputs
from baserate._results.comparison import Comparison, PanelAt
from baserate._results.curve import Curve
from baserate._text import checks
from baserate._text.messages import bad_input, speaking


def from_scores(
    y_true: Any,
    y_score: Any,
    *,
    data: Any = None,
    pos_label: Any = None,
    neg_label: Any = None,
    lower_is_positive: bool | None = None,
    sample_weight: Any = None,
    frequency: Any = None,
    cluster: Any = None,
    per_cluster: bool = False,
    unverified: str | None = None,
    order: Any = None,
    indeterminate: Any = None,
    miss_cost: Any = None,
    nan_policy: str | None = None,
    missing_values: Any = None,
    thresholds: Iterable[float] | None = None,
    stream: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    language: str | None = None,
) -> Curve:
    """A curve from true labels and scores.

    Args:
        y_true: The labels: a list, or a NumPy, pandas, polars or Arrow array. With `data`, a column's name.
        y_score: The scores, likewise. They are compared exactly as given.
        data: A data frame, a mapping of columns, the path of a file or of a folder of Parquet files, a polars
            LazyFrame or a Spark DataFrame.
        pos_label: The label, or list of labels, that means the condition. Not needed for 0/1, -1/1, booleans and
            pairs such as yes/no.
        neg_label: The label or labels that mean its absence. Needed only to give a third label a class.
        lower_is_positive: Whether low scores point to the condition. The direction is never taken from the data.
            By default high scores do, but a yes/no test that is coded like the label (1 = ill, 2 = well) must say.
        sample_weight: Sampling weights. Only their ratios matter.
        frequency: How many rows each row stands for.
        cluster: The patient, card or site that each row belongs to. Estimates stay the same, and every interval and
            test allows for rows of one cluster being alike.
        per_cluster: Count each cluster once: positive if any of its rows is, and scored by its most positive row.
        unverified: For rows that have a score but no label. By default they are corrected for, by Begg and Greenes's
            method, if having a label plainly depends on the score. "reweight" always corrects, and "omit" never.
        order: The grades that the score is written in, lowest first, such as ["-", "±", "1+"]. An ordered categorical
            needs none. Thresholds are then grades.
        indeterminate: The result, or list of results, that is neither positive nor negative. Predictive values,
            likelihood ratios and expected counts allow for it, and the other measures leave it out. `summary()` of a
            table gives its share and the measures with it counted as wrong.
        miss_cost: What missing each row would cost, such as a payment's amount. Only the positives' are read. It is no
            weight: the rates, and the prevalence, stay shares of rows.
        nan_policy: "raise" refuses a missing label, score or cluster; "omit" leaves the row out, and says so. By
            default they are refused, but for the labels that `unverified` deals with.
        missing_values: Values that mean missing, such as ["unknown", -999], or a mapping from columns to theirs.
            `nan_policy` then applies to them. A number that lies among a column's other values must be given for that
            column.
        thresholds: Cut-offs that `at_threshold` will be asked for. Only streamed data and Spark need them named.
        stream: Whether to count Parquet or a LazyFrame block by block. By default, large data are.
        encoding: A text file's encoding, if it is not to be guessed.
        separator: Its separator, likewise.
        decimal: Its decimal mark, likewise.
        sheet: A workbook's sheet, likewise.
        language: "en" or "ja", for the errors and warnings of this call.

    Examples:
        >>> br.from_scores(["ill", "well", "ill", "well"], [0.9, 0.7, 0.6, 0.3], pos_label="ill").roc_auc
        0.75
    """
    with speaking(language):
        inputs = Inputs(data, FileOptions(encoding, separator, decimal, sheet), missing_values)
        label, score = inputs.category("y_true", y_true), inputs.number("y_score", y_score)
        lower = None if lower_is_positive is None else checks.flag("lower_is_positive", lower_is_positive)
        gathering = Gathering(
            pos_label, neg_label, sample_weight, frequency, nan_policy, cluster, per_cluster, unverified, miss_cost
        )
        roles = gathering.roles(inputs, label, {score: score}, lower)
        grade(inputs, {score: score}, order, indeterminate)
        named = [checks.number("thresholds", threshold) for threshold in checks.several(thresholds)]
        counted = counting.count(inputs, roles, named, stream)
        evidence = evidence_of(counted.whole[score], roles, score, counted.notes, name=own_name(y_score, inputs))
        announce(evidence.notes)
        return Curve(CurveAt(evidence, evidence.own_prevalence))


def compare(
    y_true: Any,
    y_scores: Mapping[str, Any] | Sequence[str],
    *,
    data: Any = None,
    pos_label: Any = None,
    neg_label: Any = None,
    lower_is_positive: bool | Mapping[str, bool] | None = None,
    threshold: float | str | Mapping[str, float | str] | None = None,
    sample_weight: Any = None,
    frequency: Any = None,
    cluster: Any = None,
    per_cluster: bool = False,
    unverified: str | None = None,
    order: Any = None,
    indeterminate: Any = None,
    miss_cost: Any = None,
    nan_policy: str | None = None,
    missing_values: Any = None,
    stream: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    language: str | None = None,
) -> Comparison:
    """Compare scores that were measured on the same subjects. Other options are those of `from_scores`.

    Args:
        y_true: The labels.
        y_scores: Each score under its name. With `data`, a list of column names will do.
        lower_is_positive: One direction for all, or a mapping from names. So are `order` and `indeterminate`.
        threshold: Cut-offs fixed in advance, for McNemar's test: one for all, or a mapping from names. A yes/no test
            needs none.
    """
    with speaking(language):
        listed = data is not None and isinstance(y_scores, list | tuple)
        scores = {name: name for name in y_scores} if listed else y_scores
        if not isinstance(scores, Mapping) or len(scores) < 2 or not all(isinstance(name, str) for name in scores):
            raise bad_input(
                "compare needs two or more scores, each under a name of its own, as in {{'old': a, 'new': b}}."
            )
        inputs = Inputs(data, FileOptions(encoding, separator, decimal, sheet), missing_values)
        label = inputs.category("y_true", y_true)
        columns = {name: inputs.number(f"y_scores[{name!r}]", values) for name, values in scores.items()}
        gathering = Gathering(
            pos_label, neg_label, sample_weight, frequency, nan_policy, cluster, per_cluster, unverified, miss_cost
        )
        roles = gathering.roles(inputs, label, columns, lower_is_positive)
        grade(inputs, columns, order, indeterminate)
        fixed = per_score("threshold", threshold, list(scores))
        counted = counting.count(inputs, roles, stream=stream)
        panel = panel_of(scores_of(counted, None, roles, columns, counted.notes), fixed)
        announce(tuple(note for score in panel.scores.values() for note in score.notes))
        return Comparison(PanelAt.of(panel))
