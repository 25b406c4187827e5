"""Totals of the rows at a stored cut-off, under each value of the period. Nothing more is kept of large data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from baserate._core.results.decision import Decision
from baserate._formulas.parallel import Array
from baserate._jobs.watching.periods import MOST_VALUES, Periods, too_many_periods
from baserate._reading import labels
from baserate._reading.columns import Categories
from baserate._reading.frames import as_shown
from baserate._reading.request import Roles
from baserate._reading.rows import Rows
from baserate._reading.spelling import is_missing
from baserate._wording.messages import Message, Note

# A period's rows fall in six cells: two sides of the cut-off, by three kinds of label.
ALERTS, OTHERS = 0, 1
POSITIVE, NEGATIVE, UNLABELLED = 0, 1, 2
CELLS = (2, 3)


class Totals(NamedTuple):
    """Sums over the rows of each cell. Every array ends in the axes of `CELLS`.

    `weights` counts the rows, and `squares` sums their squared sampling weights. `scored` is the weight of the finite
    scores, whose distances from `centre_of` the next two sum. `amounts` sums the costs of missing the positives.
    """

    weights: Array
    squares: Array
    scored: Array
    distances: Array
    squared_distances: Array
    amounts: Array


def centre_of(decision: Decision) -> float:
    """Return a value near the scores. Sums of their distances from it keep their digits."""
    return float(np.nan_to_num(float(decision.scale.checked(decision.typed_threshold)), posinf=0, neginf=0))


@dataclass(frozen=True)
class RowCells:
    """Each usable row's place among the values of the period, and its cell, cluster, weight and squared weight."""

    values: Array
    cells: Array
    clusters: Array
    weights: Array
    squares: Array


@dataclass
class Counted:
    """The stacked `Totals` under each value of the period, and the number of rows that each column is `lacking` in.

    `rows` are kept only if they are in clusters. `heaviest` is the largest weight in a sample that was drawn by rank.
    """

    totals: dict[str, Array] = field(default_factory=dict)
    lacking: dict[str, tuple[int, list[Message]]] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    rows: RowCells | None = None
    heaviest: float | None = None
    in_order: bool = True

    def add(self, values: Iterable[str], totals: Iterable[Array]) -> None:
        for value, each in zip(values, totals, strict=True):
            self.totals[value] = self.totals.get(value, 0) + each
        if len(self.totals) > MOST_VALUES:
            raise too_many_periods()

    def lose(self, name: str, count: int, places: Sequence[Message] = ()) -> None:
        if count:
            before, first = self.lacking.get(name, (0, []))
            self.lacking[name] = before + count, [*first, *places][:3]

    def by_period(self, periods: Periods) -> Totals:
        found = np.zeros((len(Totals._fields), len(periods.names), *CELLS))
        for value, period in periods.of_value.items():
            found[:, period] += self.totals[value]
        return Totals(*found)


def period_values(columns: Sequence[Categories]) -> tuple[Array, list[str]]:
    """Return each row's place among the values of the period, or -1, and those values. Columns are joined by dashes."""
    known = [np.array([*(not is_missing(value) for value in each.values), False])[each.codes] for each in columns]
    codes, values = columns[0].codes.astype(np.intp), [str(as_shown(value)) for value in columns[0].values]
    for column in columns[1:]:
        if not (size := len(column.values)) or not values:
            break
        used, codes = np.unique(codes.clip(0) * size + column.codes.clip(0), return_inverse=True)
        values = [f"{values[code // size]}-{as_shown(column.values[code % size])}" for code in used.tolist()]
    if len(values) > MOST_VALUES:
        raise too_many_periods()
    return np.where(np.logical_and.reduce(known), codes, -1), values


def period_name(roles: Roles) -> str:
    return "-".join(name for name, _ in roles.by)


@np.errstate(over="ignore", invalid="ignore")
def count_rows(rows: Rows, periods: Sequence[Categories], decision: Decision) -> Counted:
    roles, (score,), found = rows.roles, rows.roles.scores, Counted()
    places, values = period_values(periods)
    usable, lacking = rows.in_use(np.ones(len(places), bool)), {score: rows.missing(score)}
    lacking[period_name(roles)] = places < 0
    if roles.cluster is not None and rows.links is not None:
        lacking[roles.cluster] = rows.links < 0
    for name, missing in lacking.items():
        lost = np.flatnonzero(usable & missing)
        found.lose(name, len(lost), list(map(rows.columns.where, lost[:3].tolist())))
        usable[lost] = False
    kept = slice(None) if usable.all() else usable
    cleared = rows.oriented(score)[kept] < rows.scale(score).cut(decision.typed_threshold)
    classes = rows.classes[kept]
    cells = cleared * np.int8(CELLS[1]) + (labels.POSITIVE - classes)
    keys = places[kept] * np.prod(CELLS) + cells

    def total(amounts: Array | None, among: Array | slice = slice(None)) -> Array:
        return np.bincount(keys[among], amounts, len(values) * np.prod(CELLS)).reshape(-1, *CELLS)

    (frequencies,) = rows.amounts(roles.frequency, [usable], "frequency")
    (sampling,) = rows.amounts(roles.sample_weight, [usable], "weight")
    weights = np.ones(len(keys)) if frequencies is None else frequencies.astype(float)
    weights, squares = (weights, weights) if sampling is None else (weights * sampling, weights * sampling**2)
    distances = np.subtract(rows.columns.numbers[score].values[kept], centre_of(decision), dtype=float)
    scored = weights if (finite := np.isfinite(distances)).all() else weights * finite
    distances[~finite] = 0
    (costs,) = rows.amounts(roles.miss_cost, [usable & (rows.classes == labels.POSITIVE)], "miss_cost")
    positive, sizes = classes == labels.POSITIVE, total(weights)
    sums = Totals(
        sizes,
        sizes if squares is weights else total(squares),
        sizes if scored is weights else total(scored),
        total(scored * distances),
        total(scored * distances**2),
        0 * sizes if costs is None else total(weights[positive] * costs, positive),
    )
    held = np.flatnonzero(sizes.any(axis=(1, 2)))
    found.add((values[i] for i in held), np.stack(sums, axis=1)[held])
    if roles.cluster is not None and rows.links is not None:
        numbers = {value: i for i, value in enumerate(found.totals)}
        own = np.array([numbers.get(value, -1) for value in values], np.intp)[places[kept]]
        found.rows = RowCells(own, cells, rows.links[kept], weights, squares)
    return found
