"""From counted scores to evidence, with what should be said about how they were read."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from baserate._analysis import Question, asking
from baserate._analysis.analysis import Group
from baserate._data.counted import CountedScore
from baserate._data.roles import Roles
from baserate._data.scores import CountedData
from baserate._data.spelling import PAIRS, label_key
from baserate._evidence.designs import design_of
from baserate._evidence.evidence import Area
from baserate._evidence.panel import Panel
from baserate._evidence.sampled import Sampled
from baserate._text import checks
from baserate._text.labels import label
from baserate._text.messages import ByInterface, Option, bad_input, msg
from baserate._text.note import Note


def _coded_like_label(counted: CountedScore, area: float, roles: Roles) -> bool:
    """Whether it is a yes/no test whose lower value seems to be its positive result."""
    positive, negative = ({label_key(x) for x in checks.several(each)} for each in (roles.pos_label, roles.neg_label))
    steps = counted.tally.steps
    if counted.scale.grades or steps.size > 2 or not positive | negative:
        return False
    values = counted.everywhere.levels.tolist()
    # Streamed data keep only the positives' scores, and those may all be the lower value.
    if counted.by_class is None and len(values) == 1:
        return area < 0.5 and steps.fp[-1] == steps.negative and (values[0] in positive or values[0] + 1 in negative)
    if len(values) != 2:
        return False
    high, low = values
    # Words such as "no" arrive as 0, and SPSS's codes as their labels, so there only the area shows the coding.
    in_words = counted.is_yes_no and any(no in positive for _, no in PAIRS)
    if area < 0.5 and (in_words or (low, high) == (1, 2)):
        return True
    return (low in positive and high not in positive) or (high in negative and not positive)


def _direction_notes(counted: CountedScore, area: float, roles: Roles, name: str) -> list[Note]:
    if name in roles.undirected and _coded_like_label(counted, area, roles):
        raise bad_input(
            "{name:quote} seems to be coded like the label, with the lower value (or 'no') for the condition. As a "
            "score, it would be read upside down. Pass {lower} if that value is its positive result, or {higher} if "
            "the other is.",
            name=name,
            lower=ByInterface(Option("lower_is_positive", True), Option("lower_is_positive", name)),
            higher=ByInterface(Option("lower_is_positive", False), Option("higher_is_positive", name)),
        )
    if not area < 0.5:
        return []
    text = msg(
        "{text} The direction is never taken from the data: check {direction} and {label}.",
        text=msg("The ROC area is {area:number}, below one half.", area=area),
        direction=Option("lower_is_positive"),
        label=Option("pos_label"),
    )
    return [Note("low_roc_auc", text)]


def evidence_of(
    counted: CountedScore,
    roles: Roles,
    column: str,
    notes: Sequence[Note] = (),
    companions: frozenset[Hashable] = frozenset(),
    name: str | None = None,
) -> Sampled:
    evidence = Sampled(counted, design_of(roles, counted.reweighted), (*notes, *counted.notes), companions, name)
    if not evidence.has_curve:
        return evidence
    doubts = _direction_notes(counted, evidence.area(Area("roc_auc")), roles, column)
    return replace(evidence, remarks=(*evidence.remarks, *doubts)) if doubts else evidence


def panel_of(scores: Mapping[str, Sampled], thresholds: Mapping[str, float]) -> Panel:
    """A yes/no test's cut-off counts as fixed in advance."""
    fixed = {name: score.natural_threshold for name, score in scores.items()}
    for name, score in scores.items():
        if name in thresholds:
            fixed[name] = score.scale.checked(thresholds[name])
            # This refuses a threshold that the scale cannot take.
            score.scale.cut(fixed[name])
    return Panel(scores, {name: threshold for name, threshold in fixed.items() if threshold is not None})


def scores_of(
    data: CountedData, group: str | None, roles: Roles, columns: Mapping[str, str], notes: Sequence[Note] = ()
) -> dict[str, Sampled]:
    """`columns` gives each score's column, under the name that it is shown by."""
    counted = data.whole if group is None else data.groups[group]
    # A group may happen to hold only two values of a score that has more.
    roles = roles if group is None else replace(roles, undirected=frozenset())
    return {
        name: evidence_of(counted[column], roles, column, notes, data.sample, name) for name, column in columns.items()
    }


def groups_of(
    data: CountedData, roles: Roles, columns: Mapping[str, str], thresholds: Mapping[str, float]
) -> tuple[dict[str | None, Group], list[Note]]:
    """The whole sample's scores, under None, then each subgroup's."""
    groups: dict[str | None, Group] = {}
    notes: list[Note] = []
    every = data.all_rows
    all_rows = {
        name: Sampled(every[column], design_of(roles, every[column].reweighted))
        for name, column in columns.items()
        if every
    }
    for group in (None, *data.groups):
        scores = scores_of(data, group, roles, columns)
        notes += (_without_curve(score, name, group) for name, score in scores.items() if not score.has_curve)
        curves = {name: score for name, score in scores.items() if score.has_curve}
        if with_rows := {name: score for name, score in scores.items() if any(score.sizes)}:
            groups[group] = Group(with_rows, panel_of(curves, thresholds) if len(curves) > 1 else None, all_rows)
    return groups, notes


def cut_offs_of(roles: Roles, columns: Mapping[str, str], question: Question, whole: CountedData) -> list[float]:
    """Those that the question leads to in the whole sample."""
    groups = groups_of(whole, roles, columns, question.thresholds)[0]
    if not all(score.has_curve for score in groups[None].scores.values()):
        return []
    found = asking.of_scores(groups, question).findings
    return [each.point.threshold for each in found if each.point and each.point.threshold is not None]


def _without_curve(score: Sampled, name: str, group: str | None) -> Note:
    if not any(score.sizes):
        text = msg("This group has no usable rows: each lacks the label or this score, or has a weight of 0.")
        return Note("one_class", text, name, group)
    has = {
        "positives": score.sizes[0],
        "negatives": score.sizes[1],
        "measure": label("sensitivity" if score.sizes[0] else "specificity"),
    }
    if group is None:
        text = msg(
            "The data have {positives:# positive|# positives} and {negatives:# negative|# negatives}. With one class, "
            "there is no curve, and of the two rates only the {measure}.",
            **has,
        )
    else:
        text = msg(
            "This group has {positives:# positive|# positives} and {negatives:# negative|# negatives}. With one class, "
            "it has no curve, and of the two rates only its {measure}.",
            **has,
        )
    return Note("one_class", text, name, group)
