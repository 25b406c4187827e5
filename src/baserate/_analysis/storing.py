"""What a stored decision says about a cut-off."""

import math
from typing import Any

from baserate._analysis.alerts import AlertPoint
from baserate._analysis.analysis import Analysis
from baserate._analysis.cutoffs import worse_limit
from baserate._analysis.point import DERIVED, FIXED, Point
from baserate._data import decisions
from baserate._data.scale import Scale, as_given
from baserate._evidence.estimate import Confidence, columns_of
from baserate._evidence.goals import moves_with_prevalence
from baserate._text import checks
from baserate._text.messages import ByInterface, Option, bad_input, msg
from baserate._text.note import unique
from baserate._text.output import PathLike, check_destination
from baserate._version import __version__

_RULES = ("threshold", "at_positive_rate", "at_ppv", "at_sensitivity", "at_specificity", "cost_ratio")
# The correction nearly always takes a PPV below its goal, and in a small study by a quarter.
_LEAST_OF_GOAL = 0.5


def _optional(value: Any) -> float | None:
    return None if value is None or math.isnan(value) else float(value)


def _threshold(point: Point, scale: Scale) -> Any:
    """As the scores' type holds it, so that any program can compare with it."""
    assert point.threshold is not None
    if scale.grades and point.threshold in (math.inf, -math.inf):
        return scale.grades[-1 if scale.lower_is_positive else 0]
    threshold = as_given(point.threshold) if scale.grades else scale.held(point.threshold)
    return str(threshold) if threshold in (math.inf, -math.inf) else threshold


def _rule(point: Point) -> dict[str, Any]:
    found: dict[str, Any] = dict.fromkeys(("name", "goal", "bound", "cost_ratio", "alert_cost", "prevalence"))
    found |= {"name": FIXED, "derived": point.rule == DERIVED}
    if rule := point.table.chosen_by or point.derived_by:
        found |= {name: _optional(getattr(rule, name)) for name in ("goal", "cost_ratio", "alert_cost")}
        found["name"] = rule.name
        if rule.goal is not None:
            found["bound"] = "estimate" if rule.level is None else worse_limit(rule.name)
        if moves_with_prevalence(rule.name, rule.cost_ratio):
            found["prevalence"] = float(rule.prevalence)
    return found


def require_one(scores: int, prevalences: int) -> None:
    if scores > 1 or prevalences > 1:
        raise bad_input("A decision is one score at one prevalence. Evaluate only the one that you want to store.")


def _require_stated_prevalence(point: Point) -> None:
    """A holdout is often enriched with cases, and nothing in it shows that."""
    rule = point.table.chosen_by or point.derived_by
    if rule is None or not moves_with_prevalence(rule.name, rule.cost_ratio):
        return
    if point.prevalence.cohort or point.prevalence.share != rule.prevalence == point.table.own_prevalence.share:
        raise bad_input(
            "This cut-off moves with the prevalence, and was chosen at the sample's own, {p:percent}. To store it, "
            "state the prevalence where it will be used, even if that is the same: {way}.",
            p=float(rule.prevalence),
            way=ByInterface(msg("pass prevalences=, or call at_prevalence() before choosing"), Option("prevalence")),
        )


def _require_goal_in_reach(corrected: Point | None) -> None:
    """With few negatives, the only cut-offs that seem precise enough are those above every one of them."""
    rule = corrected.table.chosen_by if corrected else None
    if corrected is None or rule is None or rule.name != "ppv" or rule.goal is None:
        return
    if corrected.prevalence.share == rule.prevalence and (ppv := corrected.value("ppv")) < _LEAST_OF_GOAL * rule.goal:
        raise bad_input(
            "This cut-off was chosen for a PPV of {goal:percent}, but new data should give only {ppv:percent}, so it "
            "is not stored. Choose with {option}, lower the goal, or add negatives.",
            goal=float(rule.goal),
            ppv=ppv,
            option=Option("bound", "lower"),
        )


def only_point(analysis: Analysis) -> Point:
    require_one(len(analysis.scores), len(analysis.question.prevalences))
    if analysis.question.agreement:
        checks.unused({"save": True}, ["save"], Option("agreement", True))
    test, question = analysis.tests[0], analysis.question
    finding = test.first if analysis.common_prevalence else test.findings[-1]
    assert finding.point is not None
    if question.requirements and analysis.subgroups and finding.point.table.chosen_by:
        raise bad_input(
            "Each group chose its own cut-off, so the requirements did not judge the one to store. Store it without "
            "{by}, then judge it with {decision} and {by}.",
            by=Option("by"),
            decision=Option("decision"),
        )
    if question.aim is None and (finding.point.table.chosen_by or finding.point.derived_by):
        raise bad_input(
            "A decision needs a rule that you named: the default, Youden's J, ignores prevalence and costs. Give one "
            "of {options:join}.",
            options=[*map(Option, _RULES), Option("criterion", "youden")],
        )
    return finding.point


def _require_usable(point: Point, confidence: Confidence) -> None:
    """A nightly job must not replace a good decision by that of a score which is upside down."""
    check = msg("Check {direction} and {label}.", direction=Option("lower_is_positive"), label=Option("pos_label"))
    assert point.scale is not None
    if point.threshold == point.scale.nobody and point.flags_nobody:
        raise bad_input(
            "This cut-off flags nobody, so it is not stored. {check} If they are right, choose by another rule.",
            check=check,
        )
    if not (point.cells.positive and point.cells.negative):
        raise bad_input("A decision says what to expect of both classes, but these rows have only one.")
    if point.inverted and not (columns_of(point.estimate("lr_pos", confidence))["low"] or 0) > 1:
        raise bad_input(
            "The ROC area is below one half, and this cut-off is no better than chance, so it is not stored. {check}",
            check=check,
        )


def check(path: PathLike) -> None:
    check_destination(path, decisions.DECISION)


def write(body: decisions.Document, path: PathLike) -> None:
    decisions.write(body, path)


def save(point: Point, path: PathLike, confidence: Confidence) -> None:
    write(described(point, confidence), path)


def described(point: Point, confidence: Confidence) -> decisions.Document:
    """What is stored of a cut-off, unless it must not be stored."""
    if isinstance(point, AlertPoint):
        point.table.refuse()
    scale, counts = point.scale, point.counts
    if scale is None or counts is None:
        raise bad_input(
            "This table has no cut-off on observed scores, so there is no decision to store. Start from from_scores()."
        )
    if scale.dtype.name not in decisions.TYPES:
        raise bad_input("A decision cannot hold scores of type {type}. Convert them to float64.", type=scale.dtype)
    _require_usable(point, confidence)
    _require_stated_prevalence(point)
    corrected = point.corrected(confidence)
    _require_goal_in_reach(corrected)
    found = (corrected or point).estimates(decisions.EXPECTED, confidence)

    def expected(name: str) -> dict[str, Any]:
        columns = columns_of(found[name])
        numbers = {key: _optional(columns[key]) for key in ("value", "low", "high")}
        if point.table.chosen_by and not corrected:
            numbers = dict.fromkeys(numbers)
        return numbers | {"corrected": numbers["value"] if corrected else None, "method": columns["method"]}

    return {
        "written_by": f"baserate {__version__}",
        "score": {
            "name": point.score,
            "type": scale.dtype.name,
            "lower_is_positive": scale.lower_is_positive,
            "grades": list(scale.grades),
        },
        "threshold": _threshold(point, scale),
        "rule": _rule(point),
        **point.prevalence.columns,
        "counts": counts._asdict(),
        "confidence_level": confidence.level,
        "expected": {name: expected(name) for name in found},
        "notes": [
            {"code": note.code, "message": note.message}
            for note in unique(point.notes)
            if note.code != "chosen_threshold"
        ],
    }
