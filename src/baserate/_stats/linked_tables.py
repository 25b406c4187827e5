"""The errors of a table of linked rows, from the covariance of its cells. Vectors are as in `linked`."""

from typing import Any

import numpy as np

from baserate._stats.blocks import Array
from baserate._stats.table_intervals import sides_of

# Every error in a table is a sum of errors in these three.
PARTS = ("sensitivity", "specificity", "prevalence")


def deviations(cells: Array, name: str) -> Array:
    """How far a row in each cell lies from the proportion."""
    hits, misses = sides_of(name)
    hit, miss = (cells @ hits)[..., None], (cells @ misses)[..., None]
    return np.asarray((miss * hits - hit * misses) / np.maximum(hit + miss, 1e-300))


def form(left: Array, matrix: Array, right: Array) -> Any:
    return np.einsum("...i,...ij,...j->...", left, matrix, right)


def diagonal(values: Array) -> Array:
    return np.asarray(values[..., None] * np.eye(4))


@np.errstate(divide="ignore", invalid="ignore")
def correlations(cells: Array, covariance: Array, shared: Array) -> dict[tuple[int, int], Any]:
    """Of each pair of `PARTS`. `shared` is what the links add to the covariance."""
    each = [deviations(cells, name) for name in PARTS]
    # A variance that came out low by chance must not make a correlation of nothing.
    errors = [np.sqrt(np.maximum(form(u, covariance, u), form(u, covariance - shared, u))) for u in each]
    return {
        (i, j): np.nan_to_num(form(each[i], shared, each[j]) / errors[i] / errors[j], posinf=0, neginf=0).clip(-1, 1)
        for i, j in ((0, 1), (0, 2), (1, 2))
    }


def contributions(cells: Array, squares: Array, name: str) -> list[Any]:
    """What each of `PARTS` adds to a proportion's error, with its sign, were the rows independent."""
    # Half a row keeps an empty cell from silencing its part.
    typical = squares.sum(axis=-1, keepdims=True) / cells.sum(axis=-1, keepdims=True)
    cells, squares = cells + typical / 2, squares + typical**2 / 2
    own = deviations(cells, name) * cells
    found = []
    for part in PARTS:
        hit, miss = ((own @ side) / (cells @ side) for side in sides_of(part))
        found.append((hit - miss) * np.sqrt((deviations(cells, part) ** 2 * squares).sum(axis=-1)))
    return found
