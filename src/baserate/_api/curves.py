"""From checked rows, or a streamed tally, to curves and comparisons."""

from collections.abc import Mapping
from dataclasses import replace

from baserate._data.rows import Request, Rows, require_both_classes
from baserate._data.spelling import PAIRS, label_key
from baserate._results import checks
from baserate._results.comparison import Comparison
from baserate._results.curve import Curve, of_sample
from baserate._results.note import Note
from baserate._results.observed import Observed
from baserate._stats.blocks import Array
from baserate._text.messages import ByInterface, Option, msg


def _coded_like_label(observed: Observed, request: Request) -> tuple[float, float] | None:
    """A yes/no test's two values, if its lower one is the label of the condition and yet is read as negative."""
    positive, negative = (
        {label_key(x) for x in checks.several(each)} for each in (request.pos_label, request.neg_label)
    )
    if observed.scale.lower_is_positive or observed.tally.steps.size > 2 or not positive | negative:
        return None
    values = observed.everywhere.levels
    if len(values) != 2:
        return None
    high, low = values.tolist()
    # Words such as "no" arrive as 0, so there only the area shows that they were the label's own.
    in_words = observed.is_yes_no and observed.roc_auc < 0.5 and any(no in positive for _, no in PAIRS)
    if in_words or (low in positive and high not in positive) or (high in negative and not positive):
        return low, high
    return None


def _direction_notes(observed: Observed, request: Request, name: str) -> list[Note]:
    notes = []
    if coding := _coded_like_label(observed, request):
        text = msg(
            "{name:quote} is coded like the label, in which {low:exact} is the condition. But it is read as a score, "
            "so {high:exact} counts as a positive result. If {low:exact} is its positive result, pass {option}.",
            name=name,
            low=coding[0],
            high=coding[1],
            option=ByInterface(Option("lower_is_positive", True), Option("lower_is_positive", name)),
        )
        notes.append(Note("coded_like_label", text))
    if observed.roc_auc < 0.5:
        text = msg("The ROC area is {area:number}, below one half.", area=observed.roc_auc)
        if not coding:
            text = msg(
                "{text} The direction is never taken from the data: check {direction} and {label}.",
                text=text,
                direction=Option("lower_is_positive"),
                label=Option("pos_label"),
            )
        notes.append(Note("low_roc_auc", text))
    return notes


def curve_of(observed: Observed, request: Request, name: str) -> Curve:
    notes = _direction_notes(observed, request, name)
    return of_sample(replace(observed, notes=(*observed.notes, *notes)) if notes else observed)


def counted_curve(rows: Rows, name: str, notes: tuple[Note, ...]) -> tuple[Curve, tuple[Array, Array] | None]:
    scored = rows.scored(name)
    require_both_classes(rows.request, *(sample.mass for sample in scored.samples))
    observed = Observed.counted(scored.samples, scored.scale, (*notes, *scored.left_out.notes()))
    return curve_of(observed, rows.request, name), scored.present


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
