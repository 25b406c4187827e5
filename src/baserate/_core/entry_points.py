"""The functions that make a result from rates, counts, predictions or scores."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from baserate._core.base_rate import UNKNOWN, AnyPrevalence, BaseRate, SampleId, as_base_rate
from baserate._core.designs.design import Design
from baserate._core.designs.independent import Independent
from baserate._core.evidence.indeterminate import Indeterminate
from baserate._core.evidence.sampled_table import SampledTable
from baserate._core.evidence.score import AssumedCurve
from baserate._core.evidence.two_by_two import AssumedTable
from baserate._core.from_rows import (
    design_of,
    evidence_of,
    fixed_thresholds,
    flagged_only_table,
    own_name,
    panel_of,
    roles_of,
    scores_of,
    warn_of_notes,
)
from baserate._core.results.comparison import Comparison
from baserate._core.results.curve import Curve
from baserate._core.results.flagged_only import FlaggedOnlyMatrix
from baserate._core.results.matrix import ConfusionMatrix
from baserate._formulas.binormal import Binormal
from baserate._formulas.counting import count_flagged, linked_rows
from baserate._formulas.measures import Cells, as_fraction, rate_cells
from baserate._formulas.tally import Study
from baserate._reading import alerts, groups, labels, strata
from baserate._reading.columns import Categories, Columns, Numbers, hinting_at_encoding
from baserate._reading.request import FileOptions, Roles
from baserate._reading.rows import Rows
from baserate._reading.scale import Grading, indeterminate_advice, third_value, without_values
from baserate._reading.scores import count
from baserate._reading.sources import Inputs
from baserate._reading.spelling import label_key, usual_positive
from baserate._reading.unverified import NobodyVerifiedError, choose_handling, usable_rows
from baserate._wording import checks
from baserate._wording.messages import Note, bad_input, speaking


def _optional_prevalence(prevalence: AnyPrevalence | None) -> BaseRate:
    return UNKNOWN if prevalence is None else as_base_rate(prevalence)


def _observed_matrix(
    study: Study,
    design: Design,
    sizes: tuple[int, int],
    notes: tuple[Note, ...] = (),
    fingerprints: frozenset[Hashable] = frozenset(),
    undecided: Indeterminate | None = None,
) -> ConfusionMatrix:
    sample = SampleId(study.cells.positive, study.cells.negative, fingerprints)
    table = SampledTable(study, design, sample, sizes, None, undecided)
    return ConfusionMatrix(table, table.own_prevalence, notes)


def from_rates(*, sensitivity: float, specificity: float, prevalence: AnyPrevalence | None = None) -> ConfusionMatrix:
    """A test known only by its rates. It has no counts, and so no intervals.

    Examples:
        >>> test = br.from_rates(sensitivity=0.9, specificity=0.8, prevalence=0.01)
        >>> round(test.ppv, 3), test.accuracy
        (0.043, 0.801)
    """
    rates = checks.share("sensitivity", sensitivity), checks.share("specificity", specificity)
    return ConfusionMatrix(AssumedTable(rate_cells(*map(as_fraction, rates))), _optional_prevalence(prevalence))


def from_counts(*, tp: int, fp: int, fn: int, tn: int) -> ConfusionMatrix:
    """A test from the four cells of a study's 2x2 table.

    Examples:
        >>> br.from_counts(tp=45, fp=10, fn=5, tn=190).sensitivity
        0.9
    """
    cells = Cells(*(checks.whole(name, n) for name, n in zip(Cells._fields, (tp, fp, fn, tn), strict=True)))
    if not cells.total:
        raise bad_input("All four counts are 0. A table needs at least one subject.")
    return _observed_matrix(Study(cells), Independent(), (cells.positive, cells.negative))


def from_binormal(
    *,
    roc_auc: float | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    prevalence: AnyPrevalence | None = None,
) -> Curve:
    """The equal-variance binormal curve with this ROC area, or through this sensitivity and specificity.

    One number does not fix a curve, so this one is assumed, and says so. Its thresholds are in standard deviations
    above the negatives' mean.

    Examples:
        >>> curve = br.from_binormal(sensitivity=0.9, specificity=0.8, prevalence=0.01)
        >>> round(curve.roc_auc, 5), round(curve.average_precision, 5)
        (0.93336, 0.31756)
    """
    if roc_auc is not None and sensitivity is None and specificity is None:
        model = Binormal.with_area(checks.share("roc_auc", roc_auc, ends=False))
        return Curve(AssumedCurve(model), _optional_prevalence(prevalence))
    if roc_auc is not None or sensitivity is None or specificity is None:
        raise bad_input("Give either roc_auc, or both sensitivity and specificity.")
    rates = checks.share("sensitivity", sensitivity), checks.share("specificity", specificity)
    if not all(0 < rate < 1 for rate in rates):
        raise bad_input(
            "A sensitivity or specificity of 0 or 1 fixes no binormal curve: any test would look perfect. Use "
            "from_rates()."
        )
    return Curve(AssumedCurve(Binormal.through(*rates)), _optional_prevalence(prevalence))


def _classes_of_both(columns: Columns, roles: Roles) -> tuple[Sequence[int], Sequence[int]]:
    """The class of each true value and of each predicted one."""
    name = roles.scores[0]
    truth, calls = columns.categories[roles.label], columns.categories[name]
    given = roles.pos_label, roles.neg_label
    own, said = ({label_key(value) for value in column.values} - {None} for column in (truth, calls))
    named = {label_key(label) for each in given for label in checks.several(each)}
    if len(said) > 2 and any(isinstance(key, float) for key in said):
        raise bad_input(
            "{name:quote} holds scores, not yes/no results. Use from_scores(), then at_threshold().", name=name
        )
    if not said <= named and (odd := third_value(calls.values)) is not None and label_key(odd) not in own | named:
        raise bad_input("{name:quote} has a third result. {advice}", name=name, advice=indeterminate_advice(odd))
    # Predictions may have a conventional coding of their own, such as True and False beside 'Poor' and 'Good'.
    booleans = all(isinstance(value, bool | np.bool_) for value in calls.values) and not (own | named) <= {0, 1}
    foreign = not said & (own | named) and (len(own) > 1 or usual_positive(own | said) is None)
    if usual_positive(said) is not None and (booleans or foreign):
        true_classes = labels.assign(roles.label, truth, *given, columns.where)
        return true_classes, labels.assign(name, calls, None, None, columns.where)
    if len(own) > 1 or named & own:
        labels.assign(roles.label, truth, *given, columns.where)
    shift = len(truth.values)
    codes = np.concatenate([truth.codes, np.where(calls.codes < 0, -1, calls.codes.astype(np.int32) + shift)])
    joined = Categories(codes, [*truth.values, *calls.values], {**truth.stored, **calls.stored})
    classes = labels.assign(f"{roles.label}, {name}", joined, *given, lambda row: columns.where(row % len(truth.codes)))
    return classes[:shift], classes[shift:]


def from_predictions(
    y_true: Any,
    y_pred: Any,
    *,
    data: Any = None,
    pos_label: Any = None,
    neg_label: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    cluster: Any = None,
    per_cluster: bool = False,
    unverified: str | None = None,
    indeterminate: Any = None,
    nan_policy: str | None = None,
    missing_values: Any = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    language: str | None = None,
) -> ConfusionMatrix:
    """A test from true labels and its yes/no results. The options are those of `from_scores`.

    Examples:
        >>> br.from_predictions([1, 1, 0, 0, 0], [1, 0, 1, 0, 0]).counts
        Counts(tp=1, fp=1, fn=1, tn=2)
    """
    with speaking(language):
        inputs = Inputs(data, FileOptions(encoding, separator, decimal, sheet), missing_values)
        label, name = inputs.category("y_true", y_true), inputs.category("y_pred", y_pred)
        roles = roles_of(
            inputs,
            label,
            {name: name},
            pos_label=pos_label,
            neg_label=neg_label,
            sample_weight=sample_weight,
            frequency=frequency,
            cluster=cluster,
            per_cluster=per_cluster,
            unverified=unverified,
            nan_policy=nan_policy,
        )
        columns = inputs.load(tickets=True)
        undecided = Grading(indeterminate=tuple(checks.several(indeterminate))).indeterminate
        inputs.missing.require_other_than(name, undecided)
        predicted = columns.categories[name]
        results, marked = without_values(predicted, undecided) if undecided else (predicted, None)
        columns = replace(columns, categories={**columns.categories, name: results})
        with hinting_at_encoding(columns.notes):
            true_classes, called_classes = _classes_of_both(columns, roles)
        called = labels.classes_of(results, called_classes)
        calls = Numbers(called, called == labels.MISSING, indeterminate=marked)
        columns = replace(columns, numbers={**columns.numbers, name: calls})
        rows = strata.weighted(groups.with_clusters(Rows.of(columns, roles, true_classes)))
        roles, how = rows.roles, choose_handling(rows)
        try:
            ((_, scored),) = usable_rows(rows, how)
        except NobodyVerifiedError as error:
            assert how.plan is not None
            cut_offs = alerts.cut_offs(rows, error, {name: labels.POSITIVE})
            queue = alerts.count_queue([(None, rows)], how.plan, cut_offs, error)
            table = flagged_only_table(queue.groups[None][name], queue, roles)
            matrix = FlaggedOnlyMatrix.of_table(table, remarks=columns.notes)
            warn_of_notes(matrix.notes)
            return matrix
        linked, design = linked_rows(*scored.by_class), design_of(roles, scored.reweighted, name)
        flagged = (side.scores == labels.POSITIVE for side in scored.by_class)
        study = count_flagged(*scored.by_class, *flagged, rows=linked)
        if not study.cells.total:
            raise bad_input("There are no usable rows. Labels and predictions are needed.")
        clustering = design.clustering(linked)
        notes = (*columns.notes, *scored.notes, *(clustering.notes if clustering else ()))
        warn_of_notes(notes)
        set_aside = scored.indeterminate and Indeterminate.of(scored.by_class, scored.indeterminate, labels.POSITIVE)
        positives, negatives = (side.rows for side in scored.by_class)
        return _observed_matrix(study, design, (positives, negatives), notes, scored.labels.fingerprints, set_aside)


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
    time: Any = None,
    horizon: float | timedelta | None = None,
    competing: Any = None,
    censoring: str | None = None,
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
            LazyFrame or a Spark DataFrame. Rows that `sample` drew are weighted to stand for all.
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
        time: For an outcome that takes time: how long each row was followed, until its event or without one. Or a
            pair of columns of dates, the start and the end. The label is then whether the event happened.
        horizon: With `time`, the condition is an event by this time, which for dates is in days. Rows that were
            followed less long are allowed for, by inverse probability of censoring weights.
        competing: The label, or list of labels, of an event that rules out the one of interest. It counts as negative.
        censoring: "marginal" takes follow-up not to depend on the score, as R's timeROC does. By default, that is
            tested, and allowed for.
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
        if lower_is_positive is not None:
            checks.flag("lower_is_positive", lower_is_positive)
        roles = roles_of(
            inputs,
            label,
            {score: score},
            pos_label=pos_label,
            neg_label=neg_label,
            lower_is_positive=lower_is_positive,
            sample_weight=sample_weight,
            frequency=frequency,
            cluster=cluster,
            per_cluster=per_cluster,
            time=time,
            horizon=horizon,
            competing=competing,
            censoring=censoring,
            unverified=unverified,
            order=order,
            indeterminate=indeterminate,
            miss_cost=miss_cost,
            nan_policy=nan_policy,
        )
        named = [checks.number("thresholds", threshold) for threshold in checks.several(thresholds)]
        counted = count(inputs, roles, named, stream)
        evidence = evidence_of(
            counted.whole[score], counted.roles, score, counted.notes, name=own_name(y_score, inputs)
        )
        warn_of_notes(evidence.notes)
        return Curve(evidence, evidence.own_prevalence)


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
    time: Any = None,
    horizon: float | timedelta | None = None,
    competing: Any = None,
    censoring: str | None = None,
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
        roles = roles_of(
            inputs,
            label,
            columns,
            pos_label=pos_label,
            neg_label=neg_label,
            lower_is_positive=lower_is_positive,
            sample_weight=sample_weight,
            frequency=frequency,
            cluster=cluster,
            per_cluster=per_cluster,
            time=time,
            horizon=horizon,
            competing=competing,
            censoring=censoring,
            unverified=unverified,
            order=order,
            indeterminate=indeterminate,
            miss_cost=miss_cost,
            nan_policy=nan_policy,
        )
        fixed = fixed_thresholds(threshold, scores)
        counted = count(inputs, roles, list(fixed.values()), stream)
        panel = panel_of(scores_of(counted, None, columns, counted.notes), fixed)
        warn_of_notes(note for score in panel.scores.values() for note in score.notes)
        return Comparison(panel)
