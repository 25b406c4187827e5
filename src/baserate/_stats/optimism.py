"""How much choosing a cut-off from the data flatters the rates at that very cut-off."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from baserate._stats.blocks import Array
from baserate._stats.measures import Cells, rate_cells
from baserate._stats.resampling import lone_positives
from baserate._stats.tally import Steps, Study, Tally
from baserate._stats.thresholds import BUDGET, NEAR, Rule, saving

RESAMPLES = 400
_MOST_LEVELS = 300
# The least share of the optimism by which limits must move out to cover, in benchmarks/intervals.py, is about a half.
_WIDENING = 2 / 3
# Limits move out by this many times `_luck`, which covers even where only one sample in fifty meets the goal.
_LUCK = 3


@dataclass(frozen=True)
class Optimism:
    """The study with its rates corrected, and the study whose limits widen its own.

    `overfound` is for each of them how much less of the amounts is caught, for each positive.
    """

    corrected: Study
    for_limits: Study
    overfound: tuple[float, float] = (0.0, 0.0)


def _chosen(rule: Rule, draws: Steps, found: Array | None) -> Array:
    """The corner that the rule chooses in each resample. One that cannot meet the goal takes its nearest miss."""
    if rule.alert_cost is not None:
        return np.asarray(saving(float(rule.tested[0]), rule.alert_cost, draws.tp, found, draws.fp).argmax(axis=1))
    merits = np.nan_to_num(rule.merit(rate_cells(draws.tp, 1 - draws.fp)), nan=-np.inf)
    best = merits.max(axis=1, keepdims=True)
    meets = merits >= (best if rule.goal is None else np.minimum(best, rule.sign * float(rule.goal))) - NEAR
    if rule.goal is None or rule.rules_out:
        corners = meets.argmax(axis=1)
    else:
        corners = draws.size - meets[:, ::-1].argmax(axis=1)
    rows = np.arange(len(corners))
    # On to the last corner with no more false alarms, if that is free, and back to a level that was drawn.
    if rule.name != BUDGET:
        corners = (draws.fp <= draws.fp[rows, corners, None]).sum(axis=1) - 1
    drawn: Array = (draws.tp < draws.tp[rows, corners, None]).sum(axis=1)
    return drawn


def _as_shares(positive: Array, negative: Array) -> Steps:
    if not (both := (positive[-1] > 0) & (negative[-1] > 0)).all():
        positive, negative = positive[:, both], negative[:, both]
    tp, fp = positive / positive[-1], negative / negative[-1]
    return Steps(tp.T, fp[0::2].T, fp[1::2].T)


def _lowered(study: Study, sensitivity: float, fpr: float) -> Study:
    """The study with so much taken off each rate, as far as its cells allow."""
    cells = study.cells

    def moved(totals: Cells) -> Cells:
        def across(flagged: str, cleared: str, amount: float) -> float:
            source = flagged if amount > 0 else cleared
            held = getattr(cells, source)
            return float(np.clip(amount / held, -1, 1) * getattr(totals, source)) if held else 0.0

        missed = across("tp", "fn", sensitivity * cells.positive)
        spared = across("fp", "tn", fpr * cells.negative)
        return Cells(totals.tp - missed, totals.fp - spared, totals.fn + missed, totals.tn + spared)

    return replace(study, cells=moved(cells), squares=moved(study.squares) if study.squares else None)


def _luck(rule: Rule, draws: Steps, chosen: Array, corner: int) -> Array:
    """How much higher both rates are in the resamples that meet the goal, and flag some rows but not all.

    With a few grades, a sample may have an answer only by luck, and nobody sees the samples that have none.
    """
    assert rule.goal is not None
    tp, fp = (each[np.arange(len(chosen)), chosen] for each in (draws.tp, draws.fp))
    answered = (rule.merit(rate_cells(tp, 1 - fp)) >= rule.sign * float(rule.goal) - NEAR) & (chosen > 0) & (fp < 1)
    rates = np.array([draws.tp[:, corner], draws.fp[:, corner]])
    return rates[:, answered].mean(axis=1) - rates.mean(axis=1) if answered.any() else np.zeros(2)


def optimism(tally: Tally, rule: Rule, corner: int, resample: Callable[[Tally], list[Array]]) -> Optimism:
    """Harrell's bootstrap: a resample's rates at its own cut-off, less the whole sample's rates there.

    `resample` gives running totals, as `resampling.running_weights` does.
    """
    study = tally.study(corner)
    if corner == 0:
        return Optimism(study, study)
    has_goal = rule.goal is not None and rule.level is None
    if rule.level is not None:
        # Resamples have the sample's size, so a goal for a limit is all but a higher goal for the estimate.
        rule = replace(rule, level=None, goal=Fraction(rule.sign * float(rule.merit(study.cells))))
    kept = tally.around(corner, _MOST_LEVELS)
    tally, corner = tally.merged(kept), int(kept.searchsorted(corner))
    whole, draws = tally.steps.shares(), _as_shares(*resample(tally))
    # The mean amount on each level, and how much of the amounts each resample's corners catch.
    amounts = None if tally.found is None else np.r_[0, np.diff(tally.found) / np.diff(tally.steps.tp)]
    found = None if amounts is None else (np.diff(draws.tp, prepend=0) * amounts).cumsum(axis=1)
    chosen, rows = _chosen(rule, draws, found), np.arange(len(draws.tp))
    lone = np.r_[False, lone_positives(tally)][chosen]
    # A lone positive on the cut-off stands for scores on both sides of it.
    halves = lone * np.r_[0, whole.gain][chosen] / 2

    def error(drawn: Array, actual: Array, there: Array) -> float:
        # The error at the sample's own cut-off averages 0. Taking it off removes most of the resampling noise.
        return float((drawn[rows, chosen] - there - (drawn[:, corner] - actual[corner])).mean())

    def excess(drawn: Array, actual: Array, there: Array, size: float) -> float:
        def spread(rate: Array) -> Array:
            return np.asarray(np.sqrt((rate * size + 0.5) * ((1 - rate) * size + 0.5)))

        # Optimism grows with a rate's standard error, and resamples may choose where that is another.
        return float(error(drawn, actual, there) * spread(actual[corner]) / spread(there).mean())

    sizes = tally.effective_sizes()
    excesses = np.array(
        [
            excess(draws.tp, whole.tp, whole.tp[chosen] - halves, sizes[0]),
            excess(draws.fp, whole.fp, whole.fp[chosen], sizes[1]),
        ]
    )
    # Among a few grades, the full correction adds more noise than it removes bias.
    disagreement = 1 - ((np.bincount(chosen) / len(chosen)) ** 2).sum()
    trust = np.where(lone, 1, disagreement**2).mean()
    overfound = 0.0
    if found is not None and amounts is not None and tally.found is not None:
        caught = tally.found / tally.steps.positive
        overfound = error(found, caught, caught[chosen] - halves * amounts[chosen])
    widening = excesses * _WIDENING
    if has_goal and not lone_positives(tally)[corner - 1]:
        luck = _LUCK * _luck(rule, draws, chosen, corner)
        widening = np.where(abs(luck) > abs(widening), luck, widening)
    studies = _lowered(study, *excesses * trust), _lowered(study, *widening)
    return Optimism(*studies, (overfound * trust, overfound * _WIDENING))
