"""Choosing a cut-off."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from baserate._stats.blocks import BLOCK, Array, spans
from baserate._stats.losses import per_row
from baserate._stats.measures import MEASURES, Cells, among_decided
from baserate._stats.proportions import Limits
from baserate._stats.tally import Steps, Tally

CRITERIA = ("youden", "closest", "f1", "cost")
BUDGET = "positive_rate"

# Floats this close are settled in exact fractions. Sums of sampling weights have no exact value, so they count as tied.
NEAR = 1e-12


@dataclass(frozen=True)
class Rule:
    """A criterion to optimise, or a measure to hold at `goal` or better.

    With `level`, it is the measure's worse limit that must reach the goal. `prevalence_limits` is then as
    `table_intervals.interval` takes it.
    """

    name: str
    prevalence: Fraction
    cost_ratio: Fraction | None = None
    goal: Fraction | None = None
    level: float | None = None
    prevalence_limits: Limits | None = None
    # With it, "cost" takes each miss's own amount.
    alert_cost: float | None = None
    # The share of each class that gets a result, and so is in the cells, if some are indeterminate.
    decided: tuple[Fraction, Fraction] | None = None

    @cached_property
    def tested(self) -> tuple[Fraction, Fraction]:
        """The prevalence among those who get a result, and their share of all."""
        if self.decided is None:
            return self.prevalence, Fraction(1)
        return among_decided(self.prevalence, self.decided)

    @property
    def sign(self) -> int:
        """A budget is the one goal to stay below."""
        return -1 if self.name == BUDGET else 1

    @property
    def rules_out(self) -> bool:
        """Whether its goal limits the missed cases, so that the strictest cut-off to meet it is the best."""
        return self.name in ("sensitivity", "npv")

    def merit(self, cells: Cells, exactly: bool = False) -> Any:
        """What a criterion maximises, or the value of the constrained measure times its `sign`."""
        number = Fraction if exactly else float
        prevalence, share = number(self.tested[0]), number(self.tested[1])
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
    """A tally's corners. `lower_limits` gives those of a rule's merit; `exact` says that the cells are counts."""

    tally: Tally
    lower_limits: Callable[[Rule, Array], Array]
    exact: bool


def _exact_merit(steps: Steps, rule: Rule, corner: int) -> Any:
    return rule.merit(steps.at(corner).map(Fraction), exactly=True)


def _optima(tally: Tally, rule: Rule, exactly: bool) -> list[int]:
    steps = tally.steps
    blocks = spans(steps.size + 1)
    peaks = [rule.merit(steps.at(block)).max() for block in blocks]
    floor = max(peaks) - NEAR * (abs(max(peaks)) if rule.name != "youden" else 1)
    near = [
        block.start + int(corner)
        for block, peak in zip(blocks, peaks, strict=True)
        if peak >= floor
        for corner in np.flatnonzero(rule.merit(steps.at(block)) >= floor)
    ]
    if not exactly or len(near) == 1:
        return near
    merits = [_exact_merit(steps, rule, corner) for corner in near]
    best = max(merits)
    return [corner for corner, merit in zip(near, merits, strict=True) if merit == best]


def saving(prevalence: Any, alert_cost: float, recall: Any, found: Any, fpr: Any) -> Any:
    """For each row, beside flagging nobody. `found` is the amount that is caught, for each positive."""
    return per_row(prevalence, found - alert_cost * recall, -alert_cost * fpr)


def _cheapest(tally: Tally, prevalence: float, alert_cost: float) -> list[int]:
    assert tally.found is not None
    steps, found = tally.steps, tally.found / tally.steps.positive
    savings = saving(prevalence, alert_cost, steps.tp / steps.positive, found, steps.fp / steps.negative)
    corners: list[int] = np.flatnonzero(savings >= savings.max() - NEAR * prevalence * found[-1]).tolist()
    return corners


def _meets(candidates: Candidates, rule: Rule, corners: Array) -> Array:
    assert rule.goal is not None
    tally, goal = candidates.tally, rule.sign * float(rule.goal)
    values = rule.merit(tally.steps.at(corners))
    meets: Array = values >= goal - NEAR * abs(goal)
    if rule.level is not None:
        meets[meets] = candidates.lower_limits(rule, corners[meets]) >= goal
    elif candidates.exact:
        for i in np.flatnonzero(meets & (values <= goal + NEAR * abs(goal))):
            merit = _exact_merit(tally.steps, rule, corners[i])
            # A budget of k / n arrives rounded, and must still allow k rows.
            meets[i] = float(merit) >= goal if rule.name == BUDGET else merit >= rule.goal
    return meets


def _meeting(candidates: Candidates, rule: Rule) -> list[int]:
    steps = candidates.tally.steps
    strict_first = rule.rules_out
    # Limits are slow to compute, so they are taken a few at a time, from the end that is preferred.
    blocks = spans(steps.size + 1, BLOCK if rule.level is None else 64 + steps.size // 4096)
    for block in blocks if strict_first else reversed(blocks):
        corners = np.arange(block.start, block.stop)
        if len(found := corners[_meets(candidates, rule, corners)]):
            return [int(found[0 if strict_first else -1])]
    return []


def _hardest_test(tally: Tally, rule: Rule) -> Rule:
    """What some cut-off must pass for the goal to count as met.

    A predictive value rises and falls along the curve, so among many cut-offs some lower limit passes by luck.
    Neighbours share most of their rows, and each doubling of the cut-offs adds about one fresh chance: Bonferroni's
    rule allows for those.
    """
    if rule.name not in ("ppv", "npv") or rule.level is None:
        return rule
    chances = 1 + math.log2(max(1, int(np.count_nonzero(np.diff(tally.steps.fp)))))
    return replace(rule, level=1 - (1 - rule.level) / chances)


def choose(candidates: Candidates, rule: Rule) -> list[int]:
    """The best corners, the strictest first. None at all if the goal cannot be met."""
    tally = candidates.tally
    if rule.alert_cost is not None:
        return _cheapest(tally, float(rule.tested[0]), rule.alert_cost)
    if rule.name == BUDGET:
        return _meeting(candidates, rule) or [0]
    hardest = _hardest_test(tally, rule)
    if rule.goal is None:
        corners = _optima(tally, rule, candidates.exact)
    elif hardest is rule or _meeting(candidates, hardest):
        corners = _meeting(candidates, rule)
    else:
        corners = []
    # A later corner with no more false alarms finds more cases for nothing.
    alarms = tally.steps.fp
    return list(dict.fromkeys(bisect.bisect_right(alarms, alarms[corner]) - 1 for corner in corners))


def best_attainable(candidates: Candidates, rule: Rule) -> float:
    """The highest goal that `choose` can meet, or NaN if it can meet none."""
    tally = candidates.tally
    rule, best = _hardest_test(tally, rule), -math.inf
    for block in spans(tally.steps.size + 1, 1024 if rule.level else BLOCK):
        corners = np.arange(block.start, block.stop)
        values = rule.merit(tally.steps.at(corners))
        if rule.level is not None:
            # A lower limit cannot beat the best so far unless its estimate does.
            values = candidates.lower_limits(rule, corners[values > best])
        best = float(np.fmax.reduce(values, initial=best))
    return best if best >= 0 else math.nan
