"""Choosing a cut-off, and measuring how much the choice flatters it."""

import bisect
import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from baserate._stats import table_intervals
from baserate._stats.blocks import BLOCK, Array, spans
from baserate._stats.measures import MEASURES, Cells, ratio
from baserate._stats.proportions import Limits
from baserate._stats.resampling import Advance
from baserate._stats.tally import Steps, Study, Tally

CRITERIA = ("youden", "closest", "f1", "cost")
RESAMPLES = 200
# Floats this close are settled in exact fractions. Sums of sampling weights have no exact value, so they count as tied.
_NEAR = 1e-12
_MOST_LEVELS = 600


@dataclass(frozen=True)
class Rule:
    """A criterion to optimise, or a measure to hold at `goal` or better.

    With `level`, it is the measure's lower limit that must reach the goal, with `margin` to spare.
    `prevalence_limits` is then as `table_intervals.interval` takes it.
    """

    name: str
    prevalence: Fraction
    cost_ratio: Fraction | None = None
    goal: Fraction | None = None
    level: float | None = None
    prevalence_limits: Limits | None = None
    margin: float = 0.0

    def merit(self, cells: Cells, exactly: bool = False) -> Any:
        """What a criterion maximises, or the value of the constrained measure."""
        number = Fraction if exactly else float
        prevalence = number(self.prevalence)
        if self.name == "f1" and prevalence == 0:
            # There F1 is 0 or 0/0 everywhere, and flagging nobody makes no error.
            return -MEASURES["fpr"](cells)
        if self.name in MEASURES:
            return MEASURES[self.name].at(cells, prevalence)
        miss, alarm = MEASURES["fnr"](cells), MEASURES["fpr"](cells)
        if self.name == "closest":
            miss, alarm = miss**2, alarm**2
        if self.cost_ratio is None:
            return -(miss + alarm)
        miss_cost, alarm_cost = number(self.cost_ratio) * prevalence, 1 - prevalence
        return -(miss_cost * miss + alarm_cost * alarm) / (miss_cost + alarm_cost)

    def lower_limit(self, study: Study) -> Any:
        assert self.level is not None
        method = table_intervals.methods(self.name, self.prevalence_limits is None)[0]
        return table_intervals.interval(study, self.name, self.prevalence_limits, self.level, method).low


def _exact_merit(steps: Steps, rule: Rule, corner: int) -> Any:
    return rule.merit(steps.at(corner).map(Fraction), exactly=True)


def _optima(tally: Tally, rule: Rule, exactly: bool) -> list[int]:
    steps = tally.steps
    blocks = spans(steps.size + 1)
    peaks = [rule.merit(steps.at(block)).max() for block in blocks]
    floor = max(peaks) - _NEAR * (abs(max(peaks)) if rule.name != "youden" else 1)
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


def _meets(tally: Tally, rule: Rule, corners: Array, exactly: bool) -> Array:
    assert rule.goal is not None
    goal = float(rule.goal) + rule.margin
    values = rule.merit(tally.steps.at(corners))
    meets: Array = values >= goal * (1 - _NEAR)
    if rule.level is not None:
        meets[meets] = rule.lower_limit(tally.study(corners[meets])) >= goal
    elif exactly:
        for i in np.flatnonzero(meets & (values <= goal * (1 + _NEAR))):
            meets[i] = _exact_merit(tally.steps, rule, corners[i]) >= rule.goal
    return meets


def _meeting(tally: Tally, rule: Rule, exactly: bool) -> list[int]:
    steps = tally.steps
    strict_first = rule.name == "sensitivity"
    # Limits are slow to compute, so they are taken a few at a time, from the end that is preferred.
    blocks = spans(steps.size + 1, BLOCK if rule.level is None else 64 + steps.size // 4096)
    for block in blocks if strict_first else reversed(blocks):
        corners = np.arange(block.start, block.stop)
        found = corners[_meets(tally, rule, corners, exactly)]
        if len(found) and strict_first:
            return list(range(found[0], bisect.bisect_right(steps.fp, steps.fp[found[0]])))
        if len(found):
            return [int(found[-1])]
    return []


def choose(tally: Tally, rule: Rule, exactly: bool = True) -> list[int]:
    """The best corners, the strictest first. None at all if the goal cannot be met."""
    exactly = exactly and tally.squares is None
    return _optima(tally, rule, exactly) if rule.goal is None else _meeting(tally, rule, exactly)


def nearest_miss(tally: Tally, rule: Rule) -> tuple[int, float]:
    """The corner that comes closest to a goal, and what it attains."""
    best = 0, -math.inf
    for block in spans(tally.steps.size + 1, 1024 if rule.level else BLOCK):
        corners = np.arange(block.start, block.stop)
        values = rule.merit(tally.steps.at(corners))
        # A lower limit cannot beat the best so far unless its estimate does.
        corners, values = corners[values > best[1]], values[values > best[1]]
        if rule.level is not None:
            values = rule.lower_limit(tally.study(corners))
        if len(values) and values.max() > best[1]:
            best = int(corners[values.argmax()]), float(values.max())
    return best


def _left_out(rows: Array, drawn: Array) -> Array:
    """How many of a cell's rows are expected to be missed by so many draws from it."""
    missed: Array = rows * (1 - 1 / np.maximum(rows, 1)) ** drawn
    return missed


def _flagged_shares(corner: int, drawn: list[Array], left_out: list[Array], gap_rows: Array) -> list[Array]:
    """For each cell of each class, the share of its out-of-bag rows that the cut-off flags.

    The cut lies midway to the next in-bag row. Only ranks are known, so half of the rows in between are flagged.
    """
    position = np.arange(len(drawn[1]))
    shares = (position < 2 * corner).astype(float)
    if corner:
        in_bag = drawn[1] > 0
        in_bag[1::2] |= drawn[0] > 0
        following = 2 * corner + int(np.argmax(np.r_[in_bag[2 * corner :], True]))
        shares[2 * corner : following] = 0.5
        if following % 2 == 0 and following < len(shares) and left_out[1][following] > 0:
            ahead = max(gap_rows[following] / (drawn[1][following] + 1) - 0.5, 0)
            shares[following] = min(ahead / left_out[1][following], 1) / 2
    return [shares[1::2], shares]


def out_of_bag(tally: Tally, rule: Rule, chosen: int, seed: int, advance: Advance) -> Study:
    """The study's totals, split by how cut-offs chosen in resamples do on the rows that those left out."""
    offsets = np.geomspace(1, max(tally.steps.size, 1), _MOST_LEVELS // 4).astype(int)
    nearby = np.clip(chosen + np.r_[0, offsets, -offsets], 0, tally.steps.size)
    tally = tally.merged(tally.landmarks(_MOST_LEVELS, nearby))
    classes = tally.effective_cells()
    rng = np.random.default_rng(seed)
    # Per class: the weight flagged and all of it, then the same for squared weights.
    pooled = np.zeros((2, 2, 2))
    for _ in range(RESAMPLES):
        drawn = [rng.multinomial(round(rows.sum()), rows / rows.sum()) for rows, _ in classes]

        def in_bag(power: int, drawn: list[Array] = drawn) -> Steps:
            return Steps.from_cells(*(np.r_[0, n * cell[1] ** power] for n, cell in zip(drawn, classes, strict=True)))

        resample = Tally(tally.levels, in_bag(1), tally.squares and in_bag(2), tally.n_positive, tally.n_negative)
        corner = (choose(resample, rule, exactly=False) or nearest_miss(resample, rule))[0]
        corner = int(np.searchsorted(resample.steps.tp, resample.steps.tp[corner]))  # a level that was drawn
        left_out = [_left_out(rows, n) for (rows, _), n in zip(classes, drawn, strict=True)]
        for i, share in enumerate(_flagged_shares(corner, drawn, left_out, classes[1][0])):
            for power in (1, 2):
                amount = left_out[i] * classes[i][1] ** power
                pooled[power - 1, i] += (amount * share).sum(), amount.sum()
        advance(1 / RESAMPLES)

    def split(steps: Steps, sums: Array) -> Cells:
        sensitivity, fpr = ratio(sums[:, 0], sums[:, 1])
        positive, negative = steps.positive, steps.negative
        return Cells(sensitivity * positive, fpr * negative, (1 - sensitivity) * positive, (1 - fpr) * negative)

    return Study(split(tally.steps, pooled[0]), split(tally.squares, pooled[1]) if tally.squares else None)


def corrected(apparent: Cells, held_out: Cells) -> Cells:
    """Efron's .632 blend."""
    return Cells(*(0.368 * float(a) + 0.632 * b for a, b in zip(apparent, held_out, strict=True)))
