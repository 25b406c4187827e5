"""Each row's cluster, and the rows of a cluster merged into one."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from baserate._data import labels
from baserate._data.columns import Columns, Numbers
from baserate._data.names import lookalikes, name_key, require_settled
from baserate._data.rows import Rows, absent
from baserate._data.spelling import is_missing
from baserate._stats.blocks import Array
from baserate._stats.tally import orient
from baserate._text.messages import Option, bad_input


def linked(rows: Rows) -> Rows:
    """The rows with their clusters' numbers. Ids are told apart as the names of groups are."""
    if (name := rows.roles.cluster) is None:
        return rows
    column, exactly = rows.columns.categories[name], rows.roles.exact_groups
    if set(map(type, column.values)) <= {int}:
        return replace(rows, links=column.codes.astype(np.intp))
    words = not (exactly or column.typed)
    numbers = {value: code for code, value in enumerate(column.values) if not is_missing(value, words=words)}
    require_settled(name, sets := list(lookalikes(numbers)), exactly)
    firsts: dict[object, int] = {}
    for value in (value for alike in sets for value in alike):
        numbers[value] = firsts.setdefault(name_key(value, exactly), numbers[value])
    return replace(rows, links=np.array([*(numbers.get(value, -1) for value in column.values), -1])[column.codes])


def renumbered(rows: Rows) -> Rows:
    """A group's clusters numbered among themselves, so that its work does not grow with the whole sample's."""
    if rows.links is None:
        return rows
    return replace(rows, links=np.unique(np.r_[-1, rows.links], return_inverse=True)[1][1:] - 1)


def _highest(values: Array, links: Array, size: int) -> Array:
    found = np.full(size, values.min(initial=0), values.dtype)
    np.maximum.at(found, links, values)
    return found


def _one_weight(rows: Rows, name: str, usable: Array, links: Array, size: int) -> Numbers:
    weights = rows.columns.numbers[name].values[usable]
    highest = _highest(weights, links, size)
    if len(unlike := np.flatnonzero(weights != highest[links])):
        raise bad_input(
            "{name:quote} is {value:exact} at {where}, but {other:exact} in another row of that cluster. With "
            "{option}, give all the rows of a cluster its own weight.",
            name=name,
            value=weights[unlike[0]].item(),
            where=rows.columns.where(int(np.flatnonzero(usable)[unlike[0]])),
            other=highest[links[unlike[0]]].item(),
            option=Option("per_cluster", True),
        )
    return Numbers(highest)


def merged(rows: Rows) -> Rows:
    """A row for each cluster: positive if any of its rows is, and scored by its most positive. Check the rows first."""
    assert rows.links is not None
    roles = rows.roles
    usable = rows.in_play((rows.links >= 0) & (roles.reweights | (rows.classes != labels.MISSING)))
    held, links = np.unique(rows.links[usable], return_inverse=True)
    numbers = {}
    for name in roles.scores:
        column, lower = rows.columns.numbers[name], name in roles.lower_is_positive
        missing = absent(column)
        known = slice(None) if missing is None else ~missing[usable]
        highest = _highest(orient(column.values[usable][known], lower), links[known], len(held))
        unscored = np.bincount(links[known], minlength=len(held)) == 0
        undecided = None
        if column.indeterminate is not None:
            # Such a row might have been the most positive, unless another is at the top of the scale.
            settled = ~unscored & (highest == np.max(highest[~unscored], initial=highest.min(initial=0)))
            undecided = ~settled & (np.bincount(links, column.indeterminate[usable], len(held)) > 0)
            unscored |= undecided
        numbers[name] = replace(column, values=orient(highest, lower), missing=unscored, indeterminate=undecided)
    if roles.sample_weight is not None:
        numbers[roles.sample_weight] = _one_weight(rows, roles.sample_weight, usable, links, len(held))
    classes = _highest(rows.classes[usable], links, len(held))
    return Rows(Columns(numbers, {}), replace(roles, frequency=None), classes, links=np.arange(len(held)))


def spanning(rows: Rows, parts: Iterable[Array]) -> int:
    """How many clusters have rows in more than one of these sets of positions."""
    if rows.roles.cluster is None or rows.links is None:
        return 0
    known = rows.in_play(rows.links >= 0)
    present = [np.unique(rows.links[positions[known[positions]]]) for positions in parts]
    return int((np.bincount(np.concatenate(present)) > 1).sum()) if present else 0
