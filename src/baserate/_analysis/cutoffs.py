"""From a curve and an aim to a table at one cut-off, with what its user should know about the choice."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from baserate._analysis.curve import CurveAt
from baserate._analysis.point import FIXED, Point
from baserate._evidence.along import Reading
from baserate._evidence.at_cut_off import Table
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.estimate import Confidence
from baserate._evidence.evidence import Chosen, Evidence
from baserate._evidence.goals import READINGS, goal_text, moves_with_prevalence
from baserate._stats.measures import MEASURES, as_fraction
from baserate._stats.thresholds import BUDGET, CRITERIA, Rule
from baserate._text import checks
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import Note

# Below this PPV, nine alerts in ten are false.
_POOR_PPV = 0.1


def worse_limit(measure: str) -> str:
    return "upper" if measure == BUDGET else "lower"


@dataclass(frozen=True)
class Aim:
    """What a cut-off is chosen for, at whichever prevalence. `assured` asks the goal of the worse limit."""

    name: str
    cost_ratio: Fraction | None = None
    goal: Fraction | None = None
    assured: bool = False
    alert_cost: float | None = None

    @classmethod
    def best(cls, criterion: str, cost_ratio: float | None, alert_cost: float | None = None) -> "Aim":
        checks.choice("criterion", criterion, CRITERIA)
        if alert_cost is not None:
            checks.unused({"cost_ratio": cost_ratio}, ["cost_ratio"], Option("alert_cost"))
            if criterion != "cost":
                raise bad_input(
                    "{option} needs {other}.", option=Option("alert_cost"), other=Option("criterion", "cost")
                )
            return cls(criterion, alert_cost=checks.positive("alert_cost", alert_cost))
        if (cost_ratio is None and criterion == "cost") or (cost_ratio is not None and criterion in ("youden", "f1")):
            raise bad_input(
                "{criterion} and {ratio} go together. The ratio is the cost of a missed case over that of a false "
                "alarm.",
                criterion=Option("criterion", "cost"),
                ratio=Option("cost_ratio"),
            )
        return cls(criterion, None if cost_ratio is None else as_fraction(checks.positive("cost_ratio", cost_ratio)))

    @classmethod
    def meeting(cls, name: str, goal: float, bound: str) -> "Aim":
        share, bound = (
            as_fraction(checks.share(name, goal)),
            checks.choice("bound", bound, ("estimate", worse_limit(name))),
        )
        return cls(name, goal=share, assured=bound != "estimate")

    @property
    def readings(self) -> list[Reading]:
        """With a goal for one rate, what the curve gives at exactly that rate."""
        if self.goal is None or not 0 < self.goal < 1:
            return []
        return [Reading(measure, self.name, float(self.goal)) for measure in READINGS.get(self.name, ())]

    def rule(self, prevalence: BaseRate, confidence: Confidence) -> Rule:
        moves = moves_with_prevalence(self.name, self.cost_ratio)
        rule = Rule(self.name, prevalence.exact if moves else Fraction(1, 2), self.cost_ratio, self.goal)
        rule = replace(rule, alert_cost=self.alert_cost)
        if not self.assured:
            return rule
        return replace(rule, level=confidence.level, prevalence_limits=prevalence.limits(confidence) if moves else None)


YOUDEN = Aim("youden")


def at_threshold(evidence: Evidence, threshold: Any, prevalence: BaseRate) -> Point:
    threshold = evidence.scale.checked(threshold)
    table, notes = evidence.table_at(threshold), list(evidence.notes)
    if table.observed and not (table.cells.flagged and table.cells.cleared):
        text = msg(
            "Every score lies on one side of the threshold {t:exact}. Check that it is in the scores' units.",
            t=threshold,
        )
        notes.append(Note("threshold_outside_scores", text))
    return Point(table, prevalence, tuple(notes), threshold, FIXED).of(evidence)


def _choice_notes(evidence: Evidence, rule: Rule, chosen: Chosen) -> list[Note]:
    prevalence = float(rule.prevalence) if moves_with_prevalence(rule.name, rule.cost_ratio) else None
    threshold, notes = chosen.thresholds[0], []
    if math.isinf(threshold) and not chosen.table.cells.flagged:
        text = msg("Flagging nobody is best here: no cut-off does better by this rule.")
        if rule.name == BUDGET:
            text = msg("Nobody is flagged: even the strictest cut-off that finds a case would exceed the budget.")
        notes.append(Note("flags_nobody", text, prevalence=prevalence))
    if rule.name == "npv" and rule.goal is not None and rule.goal <= 1 - rule.prevalence:
        text = msg("At this prevalence, NPV meets the goal without any test. Raise the goal.")
        notes.append(Note("goal_met_untested", text, prevalence=prevalence))
    if len(chosen.thresholds) > 1:
        text = msg(
            "These cut-offs are equally good: {thresholds:list}. The strictest is used.", thresholds=chosen.thresholds
        )
        notes.append(Note("tied_thresholds", text, prevalence=prevalence))
    if any(threshold == censored.stand_in for censored in evidence.scale.censored):
        text = msg(
            "The cut-off falls on censored values, so {t:exact} only stands for their rank. It flags every score "
            "{rule}.",
            t=threshold,
            rule=evidence.scale.describe(threshold),
        )
        notes.append(Note("censored_threshold", text))
    return notes


def not_assured(table: Table, rule: Rule, prevalence: BaseRate, confidence: Confidence) -> list[Note]:
    if rule.goal is None or rule.level is not None or not (found := table.interval(rule.name, prevalence, confidence)):
        return []
    if rule.name == BUDGET:
        if float(found.limits.high) <= rule.goal or not table.cells.flagged:
            return []
        text = msg(
            "On new data this cut-off may flag up to {high:percent}, its upper {level:percent} limit. To keep to the "
            "budget with confidence, pass {option}.",
            high=float(found.limits.high),
            level=confidence.level,
            option=Option("bound", "upper"),
        )
    elif float(found.limits.low) >= rule.goal:
        return []
    else:
        text = msg(
            "The lower {level:percent} limit misses the goal, {goal}, and new data may too. To meet it with "
            "confidence, pass {option}.",
            goal=goal_text(rule),
            level=confidence.level,
            option=Option("bound", "lower"),
        )
    return [Note("goal_not_assured", text, prevalence=prevalence.value if MEASURES[rule.name].moves else None)]


def choose(curve: CurveAt, aim: Aim, confidence: Confidence) -> Point:
    evidence, rule = curve.evidence, aim.rule(curve.prevalence, confidence)
    chosen = evidence.choose(rule)
    notes = [*evidence.notes, *_choice_notes(evidence, rule, chosen), *chosen.notes]
    notes += not_assured(chosen.table, rule, curve.prevalence, confidence)
    return Point(chosen.table, curve.prevalence, tuple(notes), chosen.thresholds[0], rule.name, chosen.thresholds).of(
        evidence
    )


def better_rules(point: Point) -> tuple[Note, ...]:
    """For Youden's cut-off, which ignores the prevalence, where nearly all its alerts are false."""
    if not point.prevalence.known or not 0 < point.value("ppv") < _POOR_PPV:
        return ()
    text = msg(
        "Youden's J ignores prevalence, and here most alerts are false. To choose by a budget, a precision or costs, "
        "see {options:join}.",
        options=list(map(Option, ("at_positive_rate", "at_ppv", "cost_ratio", "miss_cost"))),
    )
    return (Note("poor_default", text, prevalence=point.prevalence.value),)
