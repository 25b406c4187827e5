"""What each period's labels can show, when rows lack them: on the alerts' side of the cut-off, and on the other."""

from dataclasses import dataclass, replace

import numpy as np

from baserate._formulas.measures import ratio
from baserate._formulas.parallel import Array
from baserate._jobs.watching.changes import runs
from baserate._jobs.watching.tables import Tables
from baserate._jobs.watching.totals import ALERTS, NEGATIVE, OTHERS, POSITIVE, UNLABELLED, Totals

# With this share of its rows labelled, a side is known however the rest came to lack one.
_NEARLY_ALL = 0.95
# Beyond this z, which chance gives once in 16,000, the labelled rows score unlike the rest.
_CRITICAL_Z = 4
_LABELLED = slice(POSITIVE, UNLABELLED)


@np.errstate(divide="ignore", invalid="ignore")
def _effective_rows(totals: Totals, side: int) -> Array:
    """Return Kish's effective numbers of labelled and of unlabelled rows, in each period."""
    weights, squares = (_by_having_a_label(each, side) for each in (totals.weights, totals.squares))
    return np.asarray(weights * np.nan_to_num(weights.sum(axis=0) / squares.sum(axis=0)))


def _by_having_a_label(sums: Array, side: int) -> Array:
    return np.array([sums[:, side, _LABELLED].sum(axis=1), sums[:, side, UNLABELLED]])


@np.errstate(all="ignore")
def _score_alike(totals: Totals, side: int) -> bool:
    """Test whether labelled and unlabelled rows have the same mean score, within the periods."""
    scored, distances, squared = (
        _by_having_a_label(each, side) for each in (totals.scored, totals.distances, totals.squared_distances)
    )
    variance = (squared.sum(axis=0) / scored.sum(axis=0) - (distances.sum(axis=0) / scored.sum(axis=0)) ** 2).clip(0)
    information, gap = 1 / (1 / _effective_rows(totals, side)).sum(axis=0), np.subtract(*(distances / scored))
    error = np.sqrt(np.nansum(information * variance))
    return bool(abs(np.nansum(information * gap)) <= _CRITICAL_Z * error or not error)


def _are_arriving(totals: Totals, side: int) -> bool:
    """Tell whether the share of rows with a label falls in the latest periods that have any."""
    rows = _effective_rows(totals, side)
    if not (rows := rows[:, rows[0] > 0]).size or (rows[0] >= _NEARLY_ALL * rows.sum(axis=0)).all():
        return False
    shares = [rows[0, run].sum() / rows[:, run].sum() for run in runs(*rows)]
    return bool(shares[-1] < _NEARLY_ALL * max(shares))


@dataclass(frozen=True, eq=False)
class Labelling:
    """The totals, and for each period and side whether the labelled rows are `known` to stand for all of it.

    A `sampled` side has labels on only some rows, and an `awaited` one is likely to get more.
    """

    totals: Totals
    known: Array
    sampled: Array
    awaited: Array

    @classmethod
    def of(cls, totals: Totals, *, at_random: bool) -> "Labelling":
        """With `at_random`, the user says that any rows with a label were chosen at random from their side."""
        labelled = totals.weights[..., _LABELLED].sum(axis=-1)
        known = labelled >= _NEARLY_ALL * totals.weights.sum(axis=-1)
        sampled, awaited = np.zeros_like(known), np.zeros_like(known)
        for side in (ALERTS, OTHERS):
            arriving = not at_random and _are_arriving(totals, side)
            if at_random or (totals.weights[:, side, NEGATIVE].any() and not arriving and _score_alike(totals, side)):
                sampled[:, side] = ~known[:, side] & (labelled[:, side] > 0)
            shown = np.flatnonzero((known | sampled)[:, side] & (labelled[:, side] > 0))
            if len(shown) or arriving:
                awaited[shown.max(initial=-1) + 1 :, side] = True
        return cls(totals, known | sampled, sampled, awaited & ~known)

    def without_others(self, periods: Array) -> "Labelling":
        """Take the labels of these periods' unflagged rows to say nothing."""
        known = self.known.copy()
        known[periods, OTHERS] = False
        return replace(self, known=known)

    def with_audit(self, audit: Totals) -> "Labelling":
        """Take the labels from an audit: those of the unflagged rows, and those of alerts that have too few."""
        sizes, audited = self.totals.weights.sum(axis=-1), audit.weights.sum(axis=-1)
        used = (audited > 0) & (sizes > 0) & (~self.known | (np.arange(2) == OTHERS))
        scale = np.nan_to_num(ratio(sizes, audited), posinf=0)[..., None]

        def taken(name: str, factor: Array) -> Array:
            return np.asarray(np.where(used[..., None], getattr(audit, name) * factor, getattr(self.totals, name)))

        totals = self.totals._replace(
            weights=taken("weights", scale), squares=taken("squares", scale**2), amounts=taken("amounts", scale)
        )
        return Labelling(totals, self.known | used, self.sampled | used, self.awaited & ~used)

    @property
    def _factors(self) -> Array:
        """How many rows each labelled one stands for. It is NaN on a side that is not known."""
        sizes, labelled = self.totals.weights.sum(axis=-1), self.totals.weights[..., _LABELLED].sum(axis=-1)
        factors = np.where(sizes > 0, ratio(sizes, labelled), 1)
        return np.where(self.known, factors, np.nan).reshape(-1, 2, 1)

    @property
    def missed_amounts(self) -> Array:
        return np.asarray((self.totals.amounts * self._factors)[:, OTHERS, POSITIVE])

    def estimated(self, blank: Tables) -> Tables:
        """Return the tables in which the labelled rows stand for their side."""
        cells, squares = self.totals.weights * self._factors, self.totals.squares * self._factors**2
        return replace(blank, cells=_four(cells), squares=_four(squares))

    def at_best(self, found: Tables) -> Tables:
        """Fill in `estimated` tables to the model's credit: on a side that is not known, unlabelled rows are right."""

        def credited(sums: Array, estimated: Array) -> Array:
            sums = sums.copy()
            sums[:, ALERTS, POSITIVE] += sums[:, ALERTS, UNLABELLED]
            sums[:, OTHERS, NEGATIVE] += sums[:, OTHERS, UNLABELLED]
            return np.where(np.isnan(estimated), _four(sums), estimated)

        cells, squares = credited(self.totals.weights, found.cells), credited(self.totals.squares, found.squares)
        return replace(found, cells=cells, squares=squares)


def _four(sums: Array) -> Array:
    """Return tp, fp, fn and tn in each period."""
    return sums[..., _LABELLED].reshape(len(sums), 4)
