"""Entry points that give curves from labels and scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from baserate._api.inputs import Inputs, announce, per_score
from baserate._data import sources
from baserate._data.columns import FileOptions
from baserate._data.rows import NAN_POLICIES, Request, Rows, require_both_classes
from baserate._data.spelling import label_key
from baserate._results import checks
from baserate._results.comparison import Comparison
from baserate._results.curve import Curve, of_sample
from baserate._results.note import Note
from baserate._results.observed import LOAD_WHOLE, Observed
from baserate._stats.blocks import Array
from baserate._text.messages import Option, msg, speaking
from baserate.errors import InputError

Group = Comparison | Mapping[str | None, Curve]
_MOST_GROUPS = 100


def _curve(observed: Observed) -> Curve:
    if observed.roc_auc < 0.5:
        text = msg(
            "The ROC area is {area:number}, below one half. The direction is never taken from the data: check "
            "{direction} and {label}.",
            area=observed.roc_auc,
            direction=Option("lower_is_positive"),
            label=Option("pos_label"),
        )
        observed = replace(observed, notes=(*observed.notes, Note("low_roc_auc", text)))
    return of_sample(observed)


def _counted(rows: Rows, name: str, notes: tuple[Note, ...]) -> tuple[Curve, tuple[Array, Array] | None]:
    scored = rows.scored(name)
    weights = (
        sample.rows if sample.sampling_weights is None else sample.sampling_weights.sum() for sample in scored.samples
    )
    require_both_classes(rows.request, *weights)
    return _curve(Observed.counted(scored.samples, scored.scale, (*notes, *scored.left_out.notes()))), scored.present


def _comparison(
    rows: Rows, columns: Mapping[str, str], thresholds: Mapping[str, float], notes: tuple[Note, ...]
) -> Comparison:
    """`columns` gives each score's column under the name that the comparison knows it by."""
    counted = {name: _counted(rows, column, notes) for name, column in columns.items()}
    fixed = {}
    for name, (curve, _) in counted.items():
        assert isinstance(curve._source, Observed)
        if name in thresholds:
            curve._source.scale.cut(thresholds[name])
            fixed[name] = thresholds[name]
        elif curve._source.is_yes_no:
            fixed[name] = curve._source.yes
    present = {name: masks for name, (_, masks) in counted.items() if masks is not None}
    return Comparison({name: curve for name, (curve, _) in counted.items()}, fixed, present)


def _refuse_streamed(purpose: object) -> InputError:
    return InputError(
        msg(
            "{purpose} needs the rows, but these data are streamed and only counts are kept. {way_out}",
            purpose=purpose,
            way_out=LOAD_WHOLE,
        )
    )


def from_scores(
    y_true: Any,
    y_score: Any,
    *,
    data: Any = None,
    pos_label: Any = None,
    neg_label: Any = None,
    lower_is_positive: bool = False,
    sample_weight: Any = None,
    frequency: Any = None,
    nan_policy: str = "raise",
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
        sample_weight: Sampling weights. Only their ratios matter.
        frequency: How many rows each row stands for.
        nan_policy: "raise" refuses a missing label or score; "omit" leaves the row out, and says so.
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
        inputs = Inputs(data, FileOptions(encoding, separator, decimal, sheet))
        label, score = inputs.category("y_true", y_true), inputs.number("y_score", y_score)
        request = Request(
            label,
            (score,),
            frozenset([score] if checks.flag("lower_is_positive", lower_is_positive) else ()),
            pos_label,
            neg_label,
            inputs.optional_number("sample_weight", sample_weight),
            inputs.optional_number("frequency", frequency),
            checks.choice("nan_policy", nan_policy, NAN_POLICIES),
        )
        named = [checks.number("thresholds", threshold) for threshold in checks.several(thresholds)]
        if sources.streams(data, stream):
            curve = _curve(sources.count_streamed(data, request, named))
        else:
            columns = inputs.load()
            curve = _counted(Rows.of(columns, request), score, columns.notes)[0]
        announce(curve._own_notes)
        return curve


def compare(
    y_true: Any,
    y_scores: Mapping[str, Any] | Sequence[str],
    *,
    data: Any = None,
    pos_label: Any = None,
    neg_label: Any = None,
    lower_is_positive: bool | Mapping[str, bool] = False,
    threshold: float | Mapping[str, float] | None = None,
    sample_weight: Any = None,
    frequency: Any = None,
    nan_policy: str = "raise",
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
        lower_is_positive: One direction for all, or a mapping from names.
        threshold: Cut-offs fixed in advance, for McNemar's test: one for all, or a mapping from names. A yes/no test
            needs none.
    """
    with speaking(language):
        listed = data is not None and isinstance(y_scores, list | tuple)
        scores = {name: name for name in y_scores} if listed else y_scores
        if not isinstance(scores, Mapping) or len(scores) < 2 or not all(isinstance(name, str) for name in scores):
            raise InputError(
                msg("compare needs two or more scores, each under a name of its own, as in {{'old': a, 'new': b}}.")
            )
        inputs = Inputs(data, FileOptions(encoding, separator, decimal, sheet))
        label = inputs.category("y_true", y_true)
        columns = {name: inputs.number(f"y_scores[{name!r}]", values) for name, values in scores.items()}
        directions = per_score("lower_is_positive", lower_is_positive, list(scores))
        lower = {name for name, value in directions.items() if checks.flag("lower_is_positive", value)}
        if {columns[name] for name in lower} & {column for name, column in columns.items() if name not in lower}:
            raise InputError(msg("One column is given two directions. Make a copy of it for the second."))
        request = Request(
            label,
            tuple(columns.values()),
            frozenset(columns[name] for name in lower),
            pos_label,
            neg_label,
            inputs.optional_number("sample_weight", sample_weight),
            inputs.optional_number("frequency", frequency),
            checks.choice("nan_policy", nan_policy, NAN_POLICIES),
        )
        if sources.streams(data, stream):
            raise _refuse_streamed(msg("A paired test"))
        loaded = inputs.load()
        comparison = _comparison(
            Rows.of(loaded, request), columns, per_score("threshold", threshold, list(scores)), loaded.notes
        )
        announce(tuple(note for curve in comparison._curves.values() for note in curve._own_notes))
        return comparison


def _subgroups(rows: Rows, by: str) -> tuple[dict[str, Rows], list[Note]]:
    column = rows.columns.categories[by]
    codes: dict[object, list[int]] = {}
    for code, value in enumerate(column.values):
        codes.setdefault(label_key(value), []).append(code)
    ungrouped = int(np.isin(column.codes, [-1, *codes.pop(None, [])]).sum())
    if len(codes) > _MOST_GROUPS:
        raise InputError(
            msg(
                "{name:quote} has {n:count} values, but at most {most} groups can be shown. Choose a coarser column.",
                name=by,
                n=len(codes),
                most=_MOST_GROUPS,
            )
        )
    order = sorted(codes, key=lambda key: (0, key) if isinstance(key, int | float) else (1, str(key)))
    masks = {str(column.values[codes[key][0]]): np.isin(column.codes, codes[key]) for key in order}
    text = msg(
        "{name:quote} is missing in {n:# row|# rows}. They count in the whole sample, but in no group.",
        name=by,
        n=ungrouped,
    )
    return {name: rows.within(mask) for name, mask in masks.items() if mask.any()}, [
        Note("rows_without_group", text)
    ] * bool(ungrouped)


def groups_of(
    path: str, request: Request, thresholds: Mapping[str, float], stream: bool | None, options: FileOptions
) -> tuple[dict[str | None, Group], list[Note]]:
    """The whole sample's scores, under None, then each subgroup's. A group with one class gets a note instead."""
    if sources.streams(path, stream):
        if len(request.scores) > 1 or request.by is not None:
            raise _refuse_streamed(msg("A paired test") if request.by is None else Option("by"))
        return {None: {request.scores[0]: _curve(sources.count_streamed(path, request, list(thresholds.values())))}}, []
    rows = Rows.of(sources.load(path, request.numbers, request.categories, options), request)
    subgroups, notes = ({}, []) if request.by is None else _subgroups(rows, request.by)
    found: dict[str | None, Group] = {None: _comparison(rows, {name: name for name in request.scores}, thresholds, ())}
    for group, members in subgroups.items():
        usable = {}
        for name in request.scores:
            sizes = [sample.rows for sample in members.scored(name).samples]
            if all(sizes):
                usable[name] = name
            else:
                text = msg(
                    "This group has {positives:# positive|# positives} and {negatives:# negative|# negatives}. With "
                    "one class, it has no curve.",
                    positives=sizes[0],
                    negatives=sizes[1],
                )
                notes.append(Note("one_class", text, name, group))
        if usable:
            found[group] = _comparison(members, usable, thresholds, ())
    return found, [*rows.columns.notes, *notes]
