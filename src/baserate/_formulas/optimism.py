"""Optimism: how much choosing a cut-off from the data overstates the rates at that cut-off, by the bootstrap."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from baserate._formulas.measures import Cells, rate_cells
from baserate._formulas.parallel import Array
from baserate._formulas.resampling import untied_positives
from baserate._formulas.tally import Steps, Study, Tally
from baserate._formulas.thresholds import BUDGET, NEAR, Rule, saving

RESAMPLES = 400
_MOST_LEVELS = 300
# Limits move out by this share of the optimism. About a half is the least that covers, in benchmarks/intervals.py.
_WIDENING = 2 / 3
# Or by this multiple of `_selection_bias`, which covers even where only one sample in fifty meets the goal.
_SELECTION_WIDENING = 3


@dataclass(frozen=True)
class Optimism:
    """A table corrected for optimism, and the shifted table whose limits widen the observed ones.

    `excess_caught` gives, for each of the two, how much the amount of money caught per positive must be lowered.
    """

    corrected: Study
    for_limits: Study
    excess_caught: tuple[float, float] = (0.0, 0.0)


def _chosen_corners(rule: Rule, draws: Steps, found: Array | None) -> Array:
    """Find the corner that the rule chooses in each resample. One that cannot meet the goal takes its nearest miss."""
    if rule.alert_cost is not None:
        savings = saving(float(rule.decided_population[0]), rule.alert_cost, draws.tp, found, draws.fp)
        return np.asarray(savings.argmax(axis=1))
    # The default rule needs no table of cells.
    values = draws.tp - draws.fp if rule.name == "youden" else rule.objective(rate_cells(draws.tp, 1 - draws.fp))
    values[np.isnan(values)] = -np.inf
    best = values.max(axis=1, keepdims=True)
    meets = values >= (best if rule.goal is None else np.minimum(best, rule.sign * float(rule.goal))) - NEAR
    if rule.goal is None or rule.rules_out:
        corners = meets.argmax(axis=1)
    else:
        corners = draws.size - meets[:, ::-1].argmax(axis=1)
    rows = np.arange(len(corners))
    # Move on to the last corner with no more false positives, except on a budget; then back to a level that was drawn.
    if rule.name != BUDGET:
        corners = (draws.fp <= draws.fp[rows, corners, None]).sum(axis=1) - 1
    drawn: Array = (draws.tp < draws.tp[rows, corners, None]).sum(axis=1)
    return drawn


def _as_shares(positive: Array, negative: Array) -> Steps:
    """Convert cumulative weights to rates, with a row for each resample. Those that lack a class are dropped."""
    if not (both := (positive[-1] > 0) & (negative[-1] > 0)).all():
        positive, negative = positive[:, both], negative[:, both]
    tp, fp = positive / positive[-1], negative / negative[-1]
    return Steps(tp.T, fp[0::2].T, fp[1::2].T)


def _with_lower_rates(study: Study, sensitivity: float, fpr: float) -> Study:
    """Return the table with its sensitivity and false positive rate lowered by these amounts, as far as cells allow."""
    cells = study.cells
    fewer_tp, fewer_fp = sensitivity * cells.positive, fpr * cells.negative

    def part(amount: float, cell: float, total: float) -> float:
        """Return the share of `total` that `amount` is of its cell, but no more than all of it."""
        return float(np.clip(amount / cell, -1, 1) * total) if cell else 0.0

    def moved(totals: Cells) -> Cells:
        to_fn = part(fewer_tp, cells.tp, totals.tp) if fewer_tp > 0 else part(fewer_tp, cells.fn, totals.fn)
        to_tn = part(fewer_fp, cells.fp, totals.fp) if fewer_fp > 0 else part(fewer_fp, cells.tn, totals.tn)
        return Cells(totals.tp - to_fn, totals.fp - to_tn, totals.fn + to_fn, totals.tn + to_tn)

    return replace(study, cells=moved(cells), squares=moved(study.squares) if study.squares else None)


def _selection_bias(rule: Rule, draws: Steps, chosen: Array, corner: int) -> Array:
    """Return the excess of both rates at `corner` in the resamples that meet the goal and flag some rows but not all.

    With a few grades, a sample may meet the goal only by chance, and the samples that do not are never reported.
    """
    assert rule.goal is not None
    tp, fp = (each[np.arange(len(chosen)), chosen] for each in (draws.tp, draws.fp))
    answered = (rule.objective(rate_cells(tp, 1 - fp)) >= rule.sign * float(rule.goal) - NEAR) & (chosen > 0) & (fp < 1)
    rates = np.array([draws.tp[:, corner], draws.fp[:, corner]])
    return rates[:, answered].mean(axis=1) - rates.mean(axis=1) if answered.any() else np.zeros(2)


def optimism(tally: Tally, rule: Rule, corner: int, resample: Callable[[Tally], list[Array]]) -> Optimism:
    """Estimate the optimism as in Harrell and others (1996): a resample's rates at its own cut-off, less the sample's.

    `resample` draws cumulative weights, as `resampling.running_weights` does.
    """
    study = tally.study(corner)
    if corner == 0:
        return Optimism(study, study)
    has_goal = rule.goal is not None and rule.level is None
    if rule.level is not None:
        # Resamples have the sample's size, so a goal for a limit amounts to a higher goal for the estimate.
        rule = replace(rule, level=None, goal=Fraction(rule.sign * float(rule.objective(study.cells))))
    kept = tally.key_corners_around(corner, _MOST_LEVELS)
    tally, corner = tally.merged(kept), int(kept.searchsorted(corner))
    whole, draws = tally.steps.shares(), _as_shares(*resample(tally))
    # The mean amount on each level, and how much of the amounts each resample's corners catch.
    amounts = None if tally.found is None else np.r_[0, np.diff(tally.found) / np.diff(tally.steps.tp)]
    found = None if amounts is None else (np.diff(draws.tp, prepend=0) * amounts).cumsum(axis=1)
    chosen, rows = _chosen_corners(rule, draws, found), np.arange(len(draws.tp))
    untied = np.r_[False, untied_positives(tally)][chosen]
    # An untied positive on the cut-off stands for scores on both sides of it, so it counts one half.
    halves = np.where(untied, np.r_[0, whole.gain][chosen] / 2, 0)

    def error(drawn: Array, actual: Array, at_chosen: Array) -> float:
        # The error at the sample's own cut-off averages 0. Taking it off removes most of the resampling noise.
        return float((drawn[rows, chosen] - at_chosen - (drawn[:, corner] - actual[corner])).mean())

    def excess(drawn: Array, actual: Array, at_chosen: Array, size: float) -> float:
        def rate_se(rate: Array) -> Array:
            return np.asarray(np.sqrt((rate * size + 0.5) * ((1 - rate) * size + 0.5)))

        # Optimism grows with a rate's standard error, so rescale it from the resamples' cut-offs to the sample's.
        return float(error(drawn, actual, at_chosen) * rate_se(actual[corner]) / rate_se(at_chosen).mean())

    sizes = tally.effective_sizes()
    excesses = np.array(
        [
            excess(draws.tp, whole.tp, whole.tp[chosen] - halves, sizes[0]),
            excess(draws.fp, whole.fp, whole.fp[chosen], sizes[1]),
        ]
    )
    # Among a few grades, the full correction adds more noise than it removes bias.
    disagreement = 1 - ((np.bincount(chosen) / len(chosen)) ** 2).sum()
    shrinkage = np.where(untied, 1, disagreement**2).mean()
    excess_caught = 0.0
    if found is not None and amounts is not None and tally.found is not None:
        caught = tally.found / tally.steps.positive
        excess_caught = error(found, caught, caught[chosen] - halves * amounts[chosen])
    widening = excesses * _WIDENING
    if has_goal and not untied_positives(tally)[corner - 1]:
        selection = _SELECTION_WIDENING * _selection_bias(rule, draws, chosen, corner)
        widening = np.where(abs(selection) > abs(widening), selection, widening)
    studies = _with_lower_rates(study, *excesses * shrinkage), _with_lower_rates(study, *widening)
    return Optimism(*studies, (excess_caught * shrinkage, excess_caught * _WIDENING))
