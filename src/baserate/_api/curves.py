"""From checked rows, or a streamed tally, to curves and comparisons."""

from collections.abc import Mapping
from dataclasses import replace

from baserate._data.rows import Rows, require_both_classes
from baserate._results.comparison import Comparison
from baserate._results.curve import Curve, of_sample
from baserate._results.note import Note
from baserate._results.observed import Observed
from baserate._stats.blocks import Array
from baserate._text.messages import Option, msg


def curve_of(observed: Observed) -> Curve:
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


def counted_curve(rows: Rows, name: str, notes: tuple[Note, ...]) -> tuple[Curve, tuple[Array, Array] | None]:
    scored = rows.scored(name)
    require_both_classes(rows.request, *(sample.mass for sample in scored.samples))
    return curve_of(Observed.counted(scored.samples, scored.scale, (*notes, *scored.left_out.notes()))), scored.present


def comparison_of(
    rows: Rows, columns: Mapping[str, str], thresholds: Mapping[str, float], notes: tuple[Note, ...]
) -> Comparison:
    """`columns` gives each score's column under the name that the comparison knows it by."""
    counted = {name: counted_curve(rows, column, notes) for name, column in columns.items()}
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
