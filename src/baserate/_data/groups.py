"""Splitting rows into groups, by one column or by several crossed."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from baserate._data.columns import Categories
from baserate._data.names import lookalikes, name_key, require_settled
from baserate._data.roles import Roles
from baserate._data.rows import Rows
from baserate._data.spelling import fold, is_missing, label_key
from baserate._stats.blocks import Array
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import Note
from baserate.errors import InputError

MOST_GROUPS = 10_000


def _too_many(names: Sequence[str], count: int) -> InputError:
    return bad_input(
        "{names:list} would make {n:count} groups, but the limit is {most:count}. Choose a coarser column.",
        names=names,
        n=count,
        most=MOST_GROUPS,
    )


def natural(key: object) -> tuple[Any, ...]:
    """Numbers by value, then texts, with the digits in them by value too: site 2 comes before site 10."""
    if isinstance(number := label_key(key), int | float):
        return 0, number
    # A band, as pandas and polars write one, goes by its lower end.
    if band := re.match(r"[(\[](-?inf|-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?),", str(key)):
        return 0, float(band[1])
    parts = re.split(r"([0-9]+)", str(key))
    return 1, [(len(part.lstrip("0")), part.lstrip("0")) if i % 2 else part for i, part in enumerate(parts)]


def _place(key: object) -> tuple[Any, ...]:
    """Case only breaks ties."""
    return natural(fold(key) if isinstance(key, str) else key), str(key)


def keys(column: Categories, exactly: bool | None, codes: Iterable[int]) -> Iterator[object]:
    """What the values with these codes are grouped by, or None for one that is missing."""
    for code in codes:
        missing = code < 0 or is_missing(column.values[code], words=not (exactly or column.typed))
        yield None if missing else name_key(column.values[code], exactly)


def _ranks(name: str, column: Categories, exactly: bool | None, notes: list[Note]) -> tuple[Array, list[str]]:
    """Each row's value's place in the natural order, or -1 if it has none; and the values in that order."""
    used = np.flatnonzero(np.bincount(column.codes[column.codes >= 0]))
    # No column has so many spellings of each value, so this is refused before they are compared.
    if len(used) > 10 * MOST_GROUPS:
        raise _too_many([name], len(used))
    codes: dict[object, list[int]] = {}
    for code, key in zip(used.tolist(), keys(column, exactly, used.tolist()), strict=True):
        if key is not None:
            codes.setdefault(key, []).append(code)
    spellings = [[column.values[code] for code in each] for each in codes.values()]
    require_settled(name, lookalikes(value for each in spellings for value in each), exactly)
    if merged := next((each for each in spellings if len({str(value).strip() for value in each}) > 1), None):
        text = msg(
            "In {name:quote}, spellings such as {values:list} were taken as one group. To keep them apart, pass "
            "{option}.",
            name=name,
            values=merged,
            option=Option("exact_groups", True),
        )
        notes.append(Note("groups_merged", text))
    order, ranks = list(codes) if column.ordered else sorted(codes, key=_place), np.full(len(column.values) + 1, -1)
    for rank, key in enumerate(order):
        ranks[codes[key]] = rank
    return ranks[column.codes], [str(column.values[codes[key][0]]) for key in order]


def _name(by: Sequence[str], values: Sequence[str]) -> str:
    if len(by) == 1:
        return values[0]
    # Quotes keep two combinations from sharing a name.
    shown = (repr(value) if set(value) & set(",='\"") else value for value in values)
    return ", ".join(f"{column}={value}" for column, value in zip(by, shown, strict=True))


def split(rows: Rows, among: Array | None = None) -> tuple[dict[str, Array], list[Note]]:
    """The positions of each group's rows, under its name and in natural order."""
    columns = [rows.columns.categories[key] for _, key in rows.roles.by]
    among = np.ones(len(rows.classes), bool) if among is None else among
    return arranged(rows.roles, columns, among, lambda chosen: rows.count(rows.in_play(chosen)))


def arranged(
    roles: Roles, columns: Sequence[Categories], among: Array, count: Callable[[Array], int]
) -> tuple[dict[str, Array], list[Note]]:
    """As `split`. `count` gives how many rows those in a mask stand for."""
    by = [name for name, _ in roles.by]
    notes: list[Note] = []
    found = (_ranks(name, column, roles.exact_groups, notes) for name, column in zip(by, columns, strict=True))
    ranks, values = zip(*found, strict=True)
    grouped = np.flatnonzero(np.logical_and.reduce([among, *(each >= 0 for each in ranks)]))
    order = grouped[np.lexsort([_narrow(each[grouped]) for each in reversed(ranks)])]
    starts = np.flatnonzero(np.logical_or.reduce([np.diff(each[order], prepend=-1) != 0 for each in ranks]))
    if len(starts) > MOST_GROUPS:
        raise _too_many(by, len(starts))
    names = (_name(by, [own[each[row]] for own, each in zip(values, ranks, strict=True)]) for row in order[starts])
    lacking = [count(among & (each < 0)) for each in ranks]
    return dict(zip(names, np.split(order, starts)[1:], strict=True)), [*notes, *_missing_notes(by, lacking)]


def _narrow(ranks: Array) -> Array:
    """NumPy sorts 16-bit integers in linear time."""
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
