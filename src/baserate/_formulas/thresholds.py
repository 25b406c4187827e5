"""Choosing a cut-off: the best by a criterion, or the best that meets a goal."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas.losses import population_mean
from baserate._formulas.measures import MEASURES, Cells, among_decided
from baserate._formulas.parallel import BLOCK, Array, spans
from baserate._formulas.proportions import Limits
from baserate._formulas.tally import Steps, Tally

CRITERIA = ("youden", "closest", "f1", "cost")
# A budget is an upper limit on this measure, the share of rows that are flagged.
BUDGET = "positive_rate"

# Values this close are compared as exact fractions. Sums of sampling weights are inexact, so there they count as tied.
NEAR = 1e-12


@dataclass(frozen=True)
class Rule:
    """A rule for choosing a cut-off. `name` is one of `CRITERIA`, or a measure that must be at `goal` or better.

    With `use_confidence_bound`, the measure's confidence limit must meet the goal, and not only its estimate.
    `prevalence`, `level` and `prevalence_limits` are filled in where the rule is applied.
    """

    name: str
    cost_ratio: Fraction | None = None
    goal: Fraction | None = None
    use_confidence_bound: bool = False
    prevalence: Fraction = Fraction(1, 2)
    level: float | None = None
    prevalence_limits: Limits | None = None
    # The cost of one alert. If it is set, the "cost" criterion charges each miss its own amount.
    alert_cost: float | None = None
    # If some results are indeterminate, the share of the positives and of the negatives that get a result.
    decided: tuple[Fraction, Fraction] | None = None

    @cached_property
    def decided_population(self) -> tuple[Fraction, Fraction]:
        """The prevalence among those who get a result, and their share of all who are tested."""
        if self.decided is None:
            return self.prevalence, Fraction(1)
        return among_decided(self.prevalence, self.decided)

    @property
    def sign(self) -> int:
        """1 if the measure must be at least the goal, and -1 for a budget, which must be at most the goal."""
        return -1 if self.name == BUDGET else 1

    @property
    def rules_out(self) -> bool:
        """Whether the goal limits missed cases, so that the strictest cut-off that meets it is the best."""
        return self.name in ("sensitivity", "npv")

    def objective(self, cells: Cells, exactly: bool = False) -> Any:
        """Return the value that a criterion maximises or, for a goal, the constrained measure times `sign`."""
        number = Fraction if exactly else float
        prevalence, share = number(self.decided_population[0]), number(self.decided_population[1])
        if self.name == "f1" and prevalence == 0:
            # There F1 is 0 or 0/0 everywhere, and the only errors are false alarms.
            return -MEASURES["fpr"](cells)
        if self.name == BUDGET:
            return -share * MEASURES[BUDGET].at(cells, prevalence)
        if self.name in MEASURES:
            return MEASURES[self.name].at(cells, prevalence)
        miss, alarm = MEASURES["fnr"](cells), MEASURES["fpr"](cells)
        if self.name == "closest":
            miss, alarm = miss**2, alarm**2
        if self.cost_ratio is None:
            return -(miss + alarm)
        miss_cost, alarm_cost = number(self.cost_ratio) * prevalence, 1 - prevalence
        return -(miss_cost * miss + alarm_cost * alarm) / (miss_cost + alarm_cost)


@dataclass(frozen=True, eq=False)
class Candidates:
    """The cut-offs to choose among, which are a tally's corners.

    `lower_limits` gives the lower confidence limit of a rule's objective at some corners. `exact` says that the cells
    are whole counts, so that near-ties can be settled in fractions.
    """

    tally: Tally
    lower_limits: Callable[[Rule, Array], Array]
    exact: bool


def _exact_objective(steps: Steps, rule: Rule, corner: int) -> Any:
    return rule.objective(steps.at(corner).map(Fraction), exactly=True)


def _optima(tally: Tally, rule: Rule, exactly: bool) -> list[int]:
    """Return all the corners that maximise a criterion."""
    steps = tally.steps
    blocks = spans(steps.size + 1)
    peaks = [rule.objective(steps.at(block)).max() for block in blocks]
    floor = max(peaks) - NEAR * (abs(max(peaks)) if rule.name != "youden" else 1)
    near = [
        block.start + int(corner)
        for block, peak in zip(blocks, peaks, strict=True)
        if peak >= floor
        for corner in np.flatnonzero(rule.objective(steps.at(block)) >= floor)
    ]
    if not exactly or len(near) == 1:
        return near
    values = [_exact_objective(steps, rule, corner) for corner in near]
    best = max(values)
    return [corner for corner, value in zip(near, values, strict=True) if value == best]


def saving(prevalence: Any, alert_cost: float, recall: Any, found: Any, fpr: Any) -> Any:
    """Return the expected saving per row, against flagging nobody. `found` is the amount caught per positive."""
    return population_mean(prevalence, found - alert_cost * recall, -alert_cost * fpr)


def _cheapest(tally: Tally, prevalence: float, alert_cost: float) -> list[int]:
    """Return all the corners with the least expected cost in money."""
    assert tally.found is not None
    steps, found = tally.steps, tally.found / tally.steps.positive
    savings = saving(prevalence, alert_cost, steps.tp / steps.positive, found, steps.fp / steps.negative)
    corners: list[int] = np.flatnonzero(savings >= savings.max() - NEAR * prevalence * found[-1]).tolist()
    return corners


def _meets_goal(candidates: Candidates, rule: Rule, corners: Array) -> Array:
    assert rule.goal is not None
    tally, goal = candidates.tally, rule.sign * float(rule.goal)
    values = rule.objective(tally.steps.at(corners))
    meets: Array = values >= goal - NEAR * abs(goal)
    if rule.level is not None:
        meets[meets] = candidates.lower_limits(rule, corners[meets]) >= goal
    elif candidates.exact:
        for i in np.flatnonzero(meets & (values <= goal + NEAR * abs(goal))):
            exact_value = _exact_objective(tally.steps, rule, corners[i])
            # A budget of k / n arrives rounded, and must still allow k rows.
            meets[i] = float(exact_value) >= goal if rule.name == BUDGET else exact_value >= rule.goal
    return meets


def _best_meeting_goal(candidates: Candidates, rule: Rule) -> list[int]:
    """Return the best corner that meets the rule's goal, in a list that is empty if none does."""
    steps = candidates.tally.steps
    strict_first = rule.rules_out
    # Limits are slow to compute, so they are taken a few at a time, from the end that is preferred.
    blocks = spans(steps.size + 1, BLOCK if rule.level is None else 64 + steps.size // 4096)
    for block in blocks if strict_first else reversed(blocks):
        corners = np.arange(block.start, block.stop)
        if len(found := corners[_meets_goal(candidates, rule, corners)]):
            return [int(found[0 if strict_first else -1])]
    return []


def _bonferroni_adjusted(tally: Tally, rule: Rule) -> Rule:
    """Return the rule that some cut-off must pass before a goal for a confidence limit counts as met.

    A predictive value rises and falls along the curve, so among many cut-offs some lower limit passes by chance.
    Neighbours share most of their rows, so each doubling of the cut-offs counts as one more comparison in Bonferroni's
    correction. Rules for other measures are returned unchanged.
    """
    if rule.name not in ("ppv", "npv") or rule.level is None:
        return rule
    comparisons = 1 + math.log2(max(1, int(np.count_nonzero(np.diff(tally.steps.fp)))))
    return replace(rule, level=1 - (1 - rule.level) / comparisons)


def choose(candidates: Candidates, rule: Rule) -> list[int]:
    """Return the best corners, the strictest first. The list is empty if the goal cannot be met."""
    tally = candidates.tally
    if rule.alert_cost is not None:
        return _cheapest(tally, float(rule.decided_population[0]), rule.alert_cost)
    if rule.name == BUDGET:
        return _best_meeting_goal(candidates, rule) or [0]
    adjusted = _bonferroni_adjusted(tally, rule)
    if rule.goal is None:
        corners = _optima(tally, rule, candidates.exact)
    elif adjusted is rule or _best_meeting_goal(candidates, adjusted):
        corners = _best_meeting_goal(candidates, rule)
    else:
        corners = []
    # Move on to the last corner with no more false positives, which finds more cases at no cost.
    alarms = tally.steps.fp
    return list(dict.fromkeys(bisect.bisect_right(alarms, alarms[corner]) - 1 for corner in corners))


def best_attainable(candidates: Candidates, rule: Rule) -> float:
    """Return the highest goal that `choose` can meet, or NaN if it can meet none."""
    tally = candidates.tally
    rule, best = _bonferroni_adjusted(tally, rule), -math.inf
    for block in spans(tally.steps.size + 1, 1024 if rule.level else BLOCK):
        corners = np.arange(block.start, block.stop)
        values = rule.objective(tally.steps.at(corners))
        if rule.level is not None:
            # A lower limit cannot beat the best so far unless its estimate does.
            values = candidates.lower_limits(rule, corners[values > best])
        best = float(np.fmax.reduce(values, initial=best))
    return best if best >= 0 else math.nan
