"""Dividing rows into groups, into clusters, and into a derivation set and a validation set."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baserate._formulas.parallel import Array
from baserate._formulas.tally import orient
from baserate._reading import labels
from baserate._reading.columns import Categories, Columns, Numbers, missing_mask
from baserate._reading.request import Roles
from baserate._reading.rows import Rows, left_out_note
from baserate._reading.spelling import fold, is_missing, label_key, lookalikes, name_key, require_unambiguous
from baserate._wording.messages import Note, Option, bad_input, msg
from baserate.errors import InputError

MOST_GROUPS = 10_000


def _too_many_groups(names: Sequence[str], count: int) -> InputError:
    return bad_input(
        "{names:list} would make {n:count} groups, but the limit is {most:count}. Choose a coarser column.",
        names=names,
        n=count,
        most=MOST_GROUPS,
    )


def natural_sort_key(key: object) -> tuple[Any, ...]:
    """Sort numbers by value, and then texts with their digits by value too, so that site 2 precedes site 10."""
    if isinstance(number := label_key(key), int | float):
        return 0, number
    # An interval such as (10, 20], as pandas and polars write one, sorts by its lower end.
    if band := re.match(r"[(\[](-?inf|-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?),", str(key)):
        return 0, float(band[1])
    parts = re.split(r"([0-9]+)", str(key))
    return 1, [(len(part.lstrip("0")), part.lstrip("0")) if i % 2 else part for i, part in enumerate(parts)]


def _group_sort_key(key: object) -> tuple[Any, ...]:
    """Sort in natural order, with case only breaking ties."""
    return natural_sort_key(fold(key) if isinstance(key, str) else key), str(key)


def group_keys(column: Categories, exactly: bool | None, codes: Iterable[int]) -> Iterator[object]:
    """Yield what the value with each of these codes is grouped by, or None if it is missing."""
    for code in codes:
        missing = code < 0 or is_missing(column.values[code], words=not (exactly or column.typed))
        yield None if missing else name_key(column.values[code], exactly)


def ranks_of(name: str, column: Categories, exactly: bool | None, notes: list[Note]) -> tuple[Array, list[str]]:
    """Return each row's group as its rank in natural order, or -1 if it has none, and the groups' names."""
    used = column.used_codes()
    # So many values cannot all be spellings of few enough groups, so they are refused before the slow comparison.
    if len(used) > 10 * MOST_GROUPS:
        raise _too_many_groups([name], len(used))
    codes: dict[object, list[int]] = {}
    for code, key in zip(used, group_keys(column, exactly, used), strict=True):
        if key is not None:
            codes.setdefault(key, []).append(code)
    spellings = [[column.values[code] for code in each] for each in codes.values()]
    require_unambiguous(name, lookalikes(value for each in spellings for value in each), exactly)
    if merged := next((each for each in spellings if len({str(value).strip() for value in each}) > 1), None):
        text = msg(
            "In {name:quote}, spellings such as {values:list} were taken as one group. To keep them apart, pass "
            "{option}.",
            name=name,
            values=merged,
            option=Option("exact_groups", True),
        )
        notes.append(Note("groups_merged", text))
    order = list(codes) if column.ordered else sorted(codes, key=_group_sort_key)
    ranks = np.full(len(column.values) + 1, -1)
    for rank, key in enumerate(order):
        ranks[codes[key]] = rank
    return ranks[column.codes], [str(column.values[codes[key][0]]) for key in order]


class CrossedName(str):
    """The name of a group of crossed columns. `parts` has each column's value."""

    __slots__ = ("parts",)
    parts: dict[str, str]


def _group_name(by: Sequence[str], values: Sequence[str]) -> str:
    if len(by) == 1:
        return values[0]
    # Quotes keep two combinations from sharing a name.
    shown = (repr(value) if set(value) & set(",='\"") else value for value in values)
    name = CrossedName(", ".join(f"{column}={value}" for column, value in zip(by, shown, strict=True)))
    name.parts = dict(zip(by, values, strict=True))
    return name


def split(rows: Rows, among: Array | None = None) -> tuple[dict[str, Array], list[Note]]:
    """Return the positions of each group's rows, by name and in natural order. `among` limits the rows."""
    columns = [rows.columns.categories[key] for _, key in rows.roles.by]
    among = np.ones(len(rows.classes), bool) if among is None else among
    return split_by_columns(rows.roles, columns, among, lambda chosen: rows.count(rows.in_use(chosen)))


def split_by_columns(
    roles: Roles, columns: Sequence[Categories], among: Array, count: Callable[[Array], int]
) -> tuple[dict[str, Array], list[Note]]:
    """Split as `split` does, given only the columns. `count` says how many rows a mask stands for."""
    by = [name for name, _ in roles.by]
    notes: list[Note] = []
    found = (ranks_of(name, column, roles.exact_groups, notes) for name, column in zip(by, columns, strict=True))
    ranks, values = zip(*found, strict=True)
    grouped = np.flatnonzero(np.logical_and.reduce([among, *(each >= 0 for each in ranks)]))
    order = grouped[np.lexsort([_smallest_type(each[grouped]) for each in reversed(ranks)])]
    starts = np.flatnonzero(np.logical_or.reduce([np.diff(each[order], prepend=-1) != 0 for each in ranks]))
    if len(starts) > MOST_GROUPS:
        raise _too_many_groups(by, len(starts))
    names = (
        _group_name(by, [own[each[row]] for own, each in zip(values, ranks, strict=True)]) for row in order[starts]
    )
    lacking = [count(among & (each < 0)) for each in ranks]
    return dict(zip(names, np.split(order, starts)[1:], strict=True)), [*notes, *_missing_notes(by, lacking)]


def _smallest_type(ranks: Array) -> Array:
    """Narrow the ranks' type, since NumPy sorts 16-bit integers in linear time."""
    return ranks.astype(np.min_scalar_type(ranks.max(initial=0)))


def _missing_notes(by: Sequence[str], lacking: Sequence[int]) -> Iterator[Note]:
    for name, missing in zip(by, lacking, strict=True):
        if missing:
            text = msg(
                "{name:quote} is missing in {n:# row|# rows}. Such rows count in the whole sample, but in no group.",
                name=name,
                n=missing,
            )
            yield Note("rows_without_group", text)


def _are_distinct_integers(values: Sequence[Any]) -> bool:
    """Tell quickly whether millions of ids are whole numbers that differ, so that none is missing or a lookalike."""
    kinds = set(map(type, values))
    if kinds == {str} and (digits := "".join(values)).isascii() and digits.isdecimal():
        # The texts differ, so without leading zeros the numbers do.
        return all(values) and not re.search(r",0\d", "," + ",".join(values))
    return kinds <= {int}


def cluster_numbers(name: str, column: Categories, exactly: bool | None) -> Array:
    """Number each row's cluster, or give it -1. Ids are told apart by the same rule as the names of groups."""
    if _are_distinct_integers(column.values):
        return column.codes.astype(np.intp)
    words = not (exactly or column.typed)
    numbers = {value: code for code, value in enumerate(column.values) if not is_missing(value, words=words)}
    require_unambiguous(name, sets := list(lookalikes(numbers)), exactly)
    firsts: dict[object, int] = {}
    for value in (value for alike in sets for value in alike):
        numbers[value] = firsts.setdefault(name_key(value, exactly), numbers[value])
    return np.asarray(np.array([*(numbers.get(value, -1) for value in column.values), -1])[column.codes])


def with_clusters(rows: Rows) -> Rows:
    if (name := rows.roles.cluster) is None:
        return rows
    return replace(rows, links=cluster_numbers(name, rows.columns.categories[name], rows.roles.exact_groups))


def with_clusters_renumbered(rows: Rows) -> Rows:
    """Number a group's clusters from 0, so that its work does not grow with the whole sample's clusters."""
    if rows.roles.cluster is None or rows.links is None:
        return rows
    return replace(rows, links=np.unique(np.r_[-1, rows.links], return_inverse=True)[1][1:] - 1)


def _cluster_maximum(values: Array, links: Array, size: int) -> Array:
    found = np.full(size, values.min(initial=0), values.dtype)
    np.maximum.at(found, links, values)
    return found


def _cluster_weights(rows: Rows, name: str, usable: Array, links: Array, size: int) -> Numbers:
    """Return each cluster's sampling weight, which all its rows must share."""
    weights = rows.columns.numbers[name].values[usable]
    highest = _cluster_maximum(weights, links, size)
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


def one_row_per_cluster(rows: Rows) -> Rows:
    """Merge checked rows by cluster: positive if any row is, and scored by the most positive result."""
    assert rows.links is not None
    roles = rows.roles
    usable = rows.in_use((rows.links >= 0) & (roles.reweights | (rows.classes != labels.MISSING)))
    held, links = np.unique(rows.links[usable], return_inverse=True)
    numbers = {}
    for name in roles.scores:
        column, lower = rows.columns.numbers[name], name in roles.lower_is_positive
        missing = missing_mask(column)
        known = slice(None) if missing is None else ~missing[usable]
        highest = _cluster_maximum(orient(column.values[usable][known], lower), links[known], len(held))
        unscored = np.bincount(links[known], minlength=len(held)) == 0
        undecided = None
        if column.indeterminate is not None:
            # An indeterminate row might have been the most positive, unless another is at the top of the scale.
            settled = ~unscored & (highest == np.max(highest[~unscored], initial=highest.min(initial=0)))
            undecided = ~settled & (np.bincount(links, column.indeterminate[usable], len(held)) > 0)
            unscored |= undecided
        numbers[name] = replace(column, values=orient(highest, lower), missing=unscored, indeterminate=undecided)
    if roles.sample_weight is not None:
        numbers[roles.sample_weight] = _cluster_weights(rows, roles.sample_weight, usable, links, len(held))
    classes = _cluster_maximum(rows.classes[usable], links, len(held))
    return Rows(Columns(numbers, {}), replace(roles, frequency=None), classes, links=np.arange(len(held)))


def count_shared_clusters(rows: Rows, parts: Iterable[Array]) -> int:
    """Count the clusters that have rows in more than one of these sets of positions."""
    if rows.roles.cluster is None or rows.links is None:
        return 0
    known = rows.in_use(rows.links >= 0)
    present = [np.unique(rows.links[positions[known[positions]]]) for positions in parts]
    return int((np.bincount(np.concatenate(present)) > 1).sum()) if present else 0


@dataclass(frozen=True, eq=False)
class DerivationSplit:
    """Masks of the derivation rows and of the validation rows. `name` is what the derivation is called as a group."""

    name: str
    derivation: Array
    validation: Array
    notes: tuple[Note, ...]


def _require_whole_clusters(rows: Rows, derivation: Array, validation: Array) -> None:
    if shared := count_shared_clusters(rows, map(np.flatnonzero, (derivation, validation))):
        assert rows.links is not None and rows.roles.cluster is not None
        both = rows.in_use(validation & (rows.links >= 0)) & np.isin(rows.links, rows.links[rows.in_use(derivation)])
        ids, row = rows.columns.categories[rows.roles.cluster], int(both.argmax())
        raise bad_input(
            "{n:# cluster has|# clusters have} rows in both the derivation and the validation, first {id:quote} at "
            "{where}. That would flatter the validation. Put all the rows of a cluster in one part.",
            n=shared,
            id=ids.values[ids.codes[row]],
            where=rows.columns.where(row),
        )


def split_for_derivation(rows: Rows) -> DerivationSplit:
    """Divide the rows by the `derive_on` column."""
    assert rows.roles.derive_on is not None
    name, wanted = rows.roles.derive_on
    column = rows.columns.categories[name]
    used = column.used_codes()
    values = {code: column.values[code] for code in used if not is_missing(column.values[code], words=not column.typed)}
    chosen, exactly = set[int](), rows.roles.exact_groups
    for each in wanted:
        codes = {
            code
            for code, value in values.items()
            if label_key(each) in (label_key(value), label_key(column.stored.get(value, value)))
        }
        if not codes:
            raise bad_input(
                "{option} names {value:quote}, but {name:quote} holds {values:list}.",
                option=Option("derive_on"),
                value=each,
                name=name,
                values=values.values(),
            )
        require_unambiguous(name, lookalikes(values[code] for code in codes), exactly)
        # Among lookalikes such as AA, Aa and aa, take only the one that is spelt as it was named.
        chosen |= {code for code in codes if name_key(values[code], exactly) == name_key(each, exactly)} or codes
    derivation, validation = (np.isin(column.codes, list(codes)) for codes in (chosen, values.keys() - chosen))
    if not validation.any():
        raise bad_input(
            "{option} takes every row, so none is left to validate in. Add those rows, or leave it out.",
            option=Option("derive_on"),
        )
    _require_whole_clusters(rows, derivation, validation)
    notes: tuple[Note, ...] = ()
    if lost := rows.count(rows.in_use(~derivation & ~validation)):
        notes = (left_out_note(name, lost),)
    return DerivationSplit(f"{name}={'+'.join(map(str, wanted))}", derivation, validation, notes)
