"""From the options that describe the rows to counted scores with their design. Every entry point shares this."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baserate._core.designs.clustered import Clustered
from baserate._core.designs.design import Design
from baserate._core.designs.follow_up import Censored
from baserate._core.designs.independent import Independent
from baserate._core.designs.stratified import Stratified
from baserate._core.designs.weighted import Reweighted, Weighted
from baserate._core.evidence.panel import PairedScores
from baserate._core.evidence.sampled import SampledScore
from baserate._core.evidence.score import Area
from baserate._core.results.flagged_only import FlaggedOnlyTable
from baserate._reading.alerts import AlertCounts, AlertQueue
from baserate._reading.columns import Columns, missing_mask
from baserate._reading.counted import CountedScore
from baserate._reading.request import IF_NEEDED, NAN_POLICIES, FollowUp, Roles
from baserate._reading.scale import Grading
from baserate._reading.scores import CountedData
from baserate._reading.sources import Inputs
from baserate._reading.spelling import PAIRS, label_key
from baserate._reading.unverified import AutomaticCorrection
from baserate._wording import checks
from baserate._wording.messages import ByInterface, Note, Option, bad_input, msg, warn
from baserate.errors import InputWarning

UNVERIFIED, CENSORING = ("reweight", "omit"), ("marginal",)
# These notes raise no warning: they say what was done on request, or go with the intervals.
_INFORMATIONAL_NOTES = (
    "groups_not_compared",
    "clusters",
    "few_clusters",
    "reweighted",
    "follow_up",
    "drawn_by_rank",
    "declared_order",
    "indeterminate",
    "common_prevalence",
    "decision",
)


def design_of(roles: Roles, reweighted: bool, column: str | None = None) -> Design:
    """Return the design for a score's column. `reweighted` is whether verified rows stand for the unverified ones."""
    design = Independent() if roles.sample_weight is None else Weighted()
    if reweighted:
        design = Reweighted(totals_known=roles.sample_weight is None and roles.cluster is None)
    elif roles.drawn:
        design = Stratified(roles.drawn, linked=roles.cluster is None, in_order=column in roles.drawn.in_order)
    elif roles.follow_up and roles.follow_up.model:
        design = Censored(roles.follow_up.horizon)
    return design if roles.cluster is None else Clustered(design, roles.per_cluster)


def notes_to_warn_of(notes: Iterable[Note]) -> list[Note]:
    return [note for note in notes if note.code not in _INFORMATIONAL_NOTES or isinstance(note, AutomaticCorrection)]


def warn_of_notes(notes: Iterable[Note]) -> None:
    for note in notes_to_warn_of(notes):
        warn(note, InputWarning)


def own_name(column: Any, inputs: Inputs) -> str | None:
    """A column's name, or that of a series."""
    name = column if inputs.data is not None else getattr(column, "name", None)
    return name if isinstance(name, str) and name else None


def per_score(name: str, value: Any, scores: Sequence[Any]) -> dict[str, Any]:
    """Expand an option into a value for each score. It may be one value for all, or a mapping for some."""
    if isinstance(value, Mapping):
        return {checks.choice(name, score, scores): each for score, each in value.items()}
    listed = checks.several(value)
    if listed and all(isinstance(each, str) and each in scores for each in listed):
        example = dict.fromkeys(listed, True if name == "lower_is_positive" else 0.5)
    elif isinstance(value, list | tuple | set) and None not in scores:
        example = dict(zip(scores, listed, strict=False))
    else:
        return {} if value is None else dict.fromkeys(scores, value)
    raise bad_input(
        "{name} is {value:quote}. Give one value for all the scores, or a mapping from their names, as in {example}.",
        name=name,
        value=value,
        example=f"{name}={example}",
    )


def fixed_thresholds(threshold: Any, scores: Iterable[Any]) -> dict[Any, Any]:
    """Check the `threshold` option. A text may be a grade, so it is left for the score's scale to check."""
    given = per_score("threshold", threshold, list(scores))
    return {name: t if isinstance(t, str) else checks.number("threshold", t) for name, t in given.items()}


def _read_as_grades(inputs: Inputs, columns: Mapping[str, str], order: Any, indeterminate: Any) -> None:
    """Tell the inputs how to read each score. Either option is one list for them all, or a mapping from their names."""

    def each(name: str, given: Any) -> dict[str, tuple[object, ...]]:
        if isinstance(given, Set) and name == "order":
            raise bad_input("{option} needs a list of two grades or more, lowest first.", option=Option(name))
        by_score = (
            per_score(name, given, list(columns)) if isinstance(given, Mapping) else dict.fromkeys(columns, given)
        )
        return {score: tuple(checks.several(by_score.get(score))) for score in columns}

    orders, undecided = each("order", order), each("indeterminate", indeterminate)
    inputs.scores = {column: Grading(orders[name], undecided[name]) for name, column in columns.items()}


def _follow_up(inputs: Inputs, time: Any, horizon: Any, competing: Any, censoring: str | None) -> FollowUp | None:
    if time is None:
        checks.needs({"horizon": horizon, "competing": competing, "censoring": censoring}, Option("time"))
        return None
    if horizon is None:
        checks.needs({"time": time}, Option("horizon"))
    if isinstance(horizon, np.timedelta64):
        horizon = horizon.astype("timedelta64[us]").item()
    listed = isinstance(time, list | tuple) and time and (inputs.data is not None or np.ndim(time[0]))
    match list(time) if listed else [time]:
        case [lengths]:
            columns: tuple[str, ...] = (inputs.number("time", lengths),)
            text = msg(
                "For dates, give {option} two columns: the start, then the end. Convert durations to days.",
                option=Option("time"),
            )
            inputs.advice[columns[0]] = [text]
        case [start, end]:
            columns = inputs.date("time[0]", start), inputs.date("time[1]", end)
            horizon = horizon / timedelta(days=1) if isinstance(horizon, timedelta) else horizon
        case _:
            raise bad_input(
                "{option} takes one column of times, or two of dates: the start, then the end.", option=Option("time")
            )
    marginal = censoring is not None and bool(checks.choice("censoring", censoring, CENSORING))
    return FollowUp(columns, checks.positive("horizon", horizon), tuple(checks.several(competing)), marginal)


def roles_of(
    inputs: Inputs,
    label: str,
    columns: Mapping[str, str],
    *,
    by: Sequence[tuple[str, str]] = (),
    pos_label: Any = None,
    neg_label: Any = None,
    lower_is_positive: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    cluster: Any = None,
    per_cluster: bool = False,
    unverified: str | None = None,
    order: Any = None,
    indeterminate: Any = None,
    miss_cost: Any = None,
    time: Any = None,
    horizon: Any = None,
    competing: Any = None,
    censoring: str | None = None,
    nan_policy: str | None = None,
) -> Roles:
    """Check the options of `from_scores` that describe the rows. `columns` gives each score's column, by its name."""
    directions = per_score("lower_is_positive", lower_is_positive, list(columns))
    lower = {name for name, value in directions.items() if checks.flag("lower_is_positive", value)}
    if {columns[name] for name in lower} & {column for name, column in columns.items() if name not in lower}:
        raise bad_input("One column is given two directions. Make a copy of it for the second.")
    if checks.flag("per_cluster", per_cluster) and cluster is None:
        raise bad_input(
            "{option} needs {other}, to know the clusters.",
            option=Option("per_cluster", True),
            other=Option("cluster"),
        )
    if per_cluster:
        checks.unused({"miss_cost": miss_cost}, ["miss_cost"], Option("per_cluster", True))
    if unverified is not None:
        checks.choice("unverified", unverified, UNVERIFIED)
    if follow_up := _follow_up(inputs, time, horizon, competing, censoring):
        clashes = {"per_cluster": per_cluster or None, "unverified": unverified == "reweight" or None}
        checks.unused(clashes, clashes, Option("time"))
    _read_as_grades(inputs, columns, order, indeterminate)
    return Roles(
        label,
        tuple(columns.values()),
        frozenset(columns[name] for name in lower),
        pos_label,
        neg_label,
        inputs.optional_number("sample_weight", sample_weight),
        inputs.optional_count("frequency", frequency),
        "raise" if nan_policy is None else checks.choice("nan_policy", nan_policy, NAN_POLICIES),
        tuple(by),
        None if cluster is None else inputs.category("cluster", cluster),
        bool(per_cluster),
        unverified or (None if nan_policy == "raise" else IF_NEEDED),
        undirected=frozenset(columns.values()) - {columns[name] for name in directions},
        miss_cost=inputs.optional_number("miss_cost", miss_cost),
        missing=inputs.missing,
        follow_up=follow_up,
    )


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
) -> SampledScore:
    evidence = SampledScore(
        counted, design_of(roles, counted.reweighted, column), (*notes, *counted.notes), companions, name
    )
    if not evidence.has_curve:
        return evidence
    doubts = _direction_notes(counted, evidence.area(Area("roc_auc")), roles, column)
    return replace(evidence, remarks=(*evidence.remarks, *doubts)) if doubts else evidence


def panel_of(scores: Mapping[str, SampledScore], thresholds: Mapping[str, float]) -> PairedScores:
    """Pair the scores, with their fixed cut-offs. A yes/no test's own cut-off counts as fixed."""
    fixed = {name: score.yes_no_threshold for name, score in scores.items()}
    for name, score in scores.items():
        if name in thresholds:
            fixed[name] = score.scale.checked(thresholds[name])
            # This refuses a threshold that the scale cannot take.
            score.scale.cut(fixed[name])
    return PairedScores(scores, {name: threshold for name, threshold in fixed.items() if threshold is not None})


def scores_of(
    data: CountedData, group: str | None, columns: Mapping[str, str], notes: Sequence[Note] = ()
) -> dict[str, SampledScore]:
    """Build each score's evidence in one group. `columns` maps each score's name to its column."""
    counted = data.whole if group is None else data.groups[group]
    # A group may happen to hold only two values of a score that has more.
    roles = data.roles if group is None else replace(data.roles, undirected=frozenset())
    return {
        name: evidence_of(counted[column], roles, column, notes, data.sample, name) for name, column in columns.items()
    }


def flagged_only_table(found: AlertCounts, queue: AlertQueue, roles: Roles) -> FlaggedOnlyTable:
    return FlaggedOnlyTable(found, (design_of(roles, False), design_of(roles, found.reweighted)), queue.fact)


def probabilities_in(columns: Columns, name: str) -> NDArray[np.float64]:
    """A copy of the column, with NaN where it is missing."""
    column = columns.numbers[name]
    values = column.values.astype(np.float64)
    if (missing := missing_mask(column)) is not None:
        values[missing] = np.nan
    outside = (values < 0) | (values > 1)
    for censored in column.censored:
        outside |= values == censored.stand_in
    if outside.any():
        row = int(outside.argmax())
        value = next((c.text for c in column.censored if c.stand_in == values[row]), column.values[row].item())
        raise bad_input(
            "{name:quote} has {value:quote} at {where}, but a probability is a number between 0 and 1. Give the "
            "predicted probability of the condition.",
            name=name,
            value=value,
            where=columns.where(row),
        )
    return values
