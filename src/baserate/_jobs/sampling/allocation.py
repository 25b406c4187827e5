"""Cutting ranked rows into strata, and sharing a budget of labels among them. Strata are listed highest first.

Only ranks are used, so the scores need not be calibrated. The edges do not depend on the budget or the seed, which lets
rounds be added together. benchmarks/sampling.py measures the errors that the constants here give.
"""

import math

import numpy as np

from baserate._formulas.parallel import Array
from baserate._formulas.proportions import bisection

# With no cut-off, rows are drawn as if it flagged this share.
USUALLY_FLAGGED = 0.01
# The flagged rows are cut at these shares of their number, and the others at each doubling, up to a limit.
_FLAGGED_EDGES, _MOST_DOUBLINGS = (1 / 8, 1 / 4, 1 / 2, 3 / 4), 10
# The flagged rows get this many times the labels that a random sample would give them, for a fifth of its error.
_OVERSAMPLING = 30
# Their share of the budget stays within these limits. Past the highest, recall would do much worse than at random.
_LEAST_SHARE, _MOST_SHARE = 0.15, 0.43
# If more rows than this are flagged, a fifth is out of reach, and recall gets some of the budget back.
_MANY_FLAGGED, _SHARE_IF_MANY = 0.025, 0.24
# Of the other labels, this share goes by the strata's sizes, to find positives that look like negatives.
_BY_SIZE = 0.58
# The power of a flagged stratum's size by which it gets labels. Below 1, it favours stricter cut-offs.
_FLAGGED_POWER = 0.8


def edges_near(scores: Array, rows: int, ranks: Array, above: int = 0) -> Array:
    """Return the scores that flag about these numbers of rows, as far as ties allow.

    `scores` are a random part of `rows` rows, which come after `above` others.
    """
    values, counts = np.unique(scores, return_counts=True)
    if len(values) < 2 or not len(ranks):
        return values[:0]
    reached = above + counts[:0:-1].cumsum() * (rows / len(scores))
    return np.asarray(values[:0:-1][[np.abs(np.log(reached / rank)).argmin() for rank in ranks]])


def ranks_of_edges(flagged: float, total: int) -> tuple[Array, Array]:
    """Return the ranks at which to cut the flagged rows, and those at which to cut the others."""
    doublings = min(max(round(math.log2(total / flagged)), 1), _MOST_DOUBLINGS)
    return flagged * np.array(_FLAGGED_EDGES), np.geomspace(flagged, total, doublings + 1)[1:-1]


def flagged_strata(sizes: Array, flagged: int) -> Array:
    return np.asarray(sizes.cumsum() <= flagged)


def _shares(sizes: Array, flagged: int) -> Array:
    """Return each stratum's share of the labels, were none too small for it."""
    top, rate = flagged_strata(sizes, flagged), flagged / sizes.sum()
    most = _MOST_SHARE if rate <= _MANY_FLAGGED else _SHARE_IF_MANY
    own = max(np.clip(_OVERSAMPLING * rate, _LEAST_SHARE, most), rate)
    high, low = sizes[top] ** _FLAGGED_POWER, sizes[~top]
    others = _BY_SIZE * low / low.sum() + (1 - _BY_SIZE) / len(low)
    return np.append(own * high / high.sum(), (1 - own) * others)


def allocate(sizes: Array, flagged: int, labels: int, earlier: Array | int = 0) -> Array:
    """Share `labels` among strata of these sizes, counting the `earlier` ones that each has. All get two at least."""
    if labels >= sizes.sum():
        return sizes
    shares, least = _shares(sizes, flagged), np.maximum(np.minimum(sizes, 2), earlier)
    if least.sum() > labels:
        least = np.zeros_like(sizes) + earlier

    def ideal(scale: float) -> Array:
        return np.asarray((scale * shares).clip(least, sizes))

    wanted = ideal(bisection(lambda scale: ideal(scale).sum() <= labels, 0, (sizes / shares).max(), 100)[0])
    whole = wanted.astype(np.int64)
    whole[np.argsort(whole - wanted, kind="stable")[: labels - whole.sum()]] += 1
    return whole
