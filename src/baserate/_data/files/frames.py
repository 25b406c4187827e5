"""Typed columns, and columns of mixed cells, converted into `Columns`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baserate._data.columns import Categories, Columns, Numbers, at_index, hinting_at_encoding, shortest
from baserate._data.files.numerals import NumberColumn, filled, whole_if_possible
from baserate._data.grades import in_declared_order, two_orders
from baserate._data.request import Request
from baserate._data.rows import absent
from baserate._data.spelling import INVISIBLE, is_missing, label_key, usual_positive
from baserate._text.messages import Message, bad_input
from baserate._text.note import Note
from baserate.errors import InputError

_FEW = 6


Cells = pl.Series | Sequence[object]


def columns_of(
    cells: Mapping[str, Cells],
    request: Request,
    where: Callable[[int], Message],
    notes: Sequence[Note] = (),
    *,
    has_points: bool = True,
    typed: bool = False,
) -> tuple[Columns, list[NumberColumn]]:
    """From series, or from lists in which each cell has a type of its own. The arrays may be read-only."""
    readers = [NumberColumn.of(request, name, where, has_points) for name in request.numbers]
    with hinting_at_encoding(notes):
        numbers = {reader.name: numbers_of(cells[reader.name], reader) for reader in readers}
    categories = {name: replace(categories_of(cells[name], name), typed=typed) for name in request.categories}
    return Columns(
        numbers, categories, where, (*notes, *(note for each in readers for note in each.notes)), has_points
    ), readers


def frame_columns(frame: pl.DataFrame, request: Request, where: Callable[[int], Message] = at_index) -> Columns:
    series = {name: frame.to_series(i) for name, i in request.positions(frame.columns).items()}
    return columns_of(series, request, where, typed=True)[0]


def numbers_of(series: Cells, reader: NumberColumn) -> Numbers:
    if not isinstance(series, pl.Series):
        return _cell_numbers(series, reader)
    if isinstance(series.dtype, pl.Enum) and reader.missing:
        grades = [grade for grade in series.dtype.categories if label_key(grade) not in reader.missing]
        series = series.cast(pl.String).cast(pl.Enum(grades), strict=False)
    dtype = series.dtype
    if dtype.is_float() or dtype == pl.Null:
        return Numbers((series if dtype.is_float() else series.cast(pl.Float64)).to_numpy())
    if isinstance(dtype, pl.Enum) and not _has_own_order(series, reader):
        return in_declared_order(reader.name, _in_order(series, list(dtype.categories)), reader.notes)
    if dtype.is_decimal() or dtype in (pl.Int128, pl.UInt128):
        # Through text, which rounds once and keeps large integers apart.
        return NumberColumn(reader.name, reader.where, ".").parse(series.cast(pl.String))
    if dtype.is_integer() or dtype == pl.Boolean:
        return filled(series if dtype == pl.UInt64 else series.cast(pl.Int64))
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return reader.parse(series.cast(pl.String))
    raise bad_input(
        "Column {name:quote} is of type {type}, not numbers. Choose another column, or convert this one.",
        name=reader.name,
        type=str(dtype),
    )


def _in_order(series: pl.Series, values: list[str]) -> Categories:
    ranks = series.cast(pl.String).cast(pl.Enum(values)).to_physical().cast(pl.Int32).fill_null(-1)
    return replace(_stripped(ranks.to_numpy(), values), ordered=True)


def _has_own_order(series: pl.Series, reader: NumberColumn) -> bool:
    """Whether an Enum holds a yes/no pair or numbers. Their declared order is often only alphabetical."""
    used = pl.Series([text for text in series.unique().sort() if not is_missing(text)], dtype=pl.String)
    try:
        found = NumberColumn("", at_index, reader.decimal).parse(used)
    except InputError:
        return False
    if absent(found) is not None:
        return False
    against = (np.diff(found.values) < 0).any() and not used.is_sorted()
    if against and usual_positive(set(map(label_key, used))) is None:
        raise two_orders(reader.name, used.to_list())
    return True


def categories_of(series: Cells, name: str) -> Categories:
    if not isinstance(series, pl.Series):
        seen: dict[object, int] = {}
        codes: Any = np.fromiter((seen.setdefault(cell, len(seen)) for cell in series), np.int32, len(series))
        return _stripped(codes, list(map(as_shown, seen)))
    if series.dtype == pl.Enum:
        return _in_order(series, series.drop_nulls().unique().sort().to_list())
    if series.dtype.is_nested() or series.dtype == pl.Object:
        raise bad_input(
            "Column {name:quote} is of type {type}, not labels. Choose another column, or convert this one.",
            name=name,
            type=str(series.dtype),
        )
    if series.null_count() == len(series):
        return Categories(np.full(len(series), -1, np.int8), [])
    if isinstance(series.dtype, pl.Datetime) and (series.dtype.time_zone or "").startswith(("+", "-")):
        series = series.to_physical().cast(pl.Datetime(series.dtype.time_unit, "UTC"))
    if series.dtype.is_temporal():
        series = series.cast(pl.String) if series.dtype != pl.Duration else series.dt.to_string("iso")
    series = series.cast(pl.String) if series.dtype == pl.Categorical else series
    distinct = series.head(1000).drop_nulls().unique(maintain_order=True)
    # Labels show their few values at once, and a comparison with each is several times faster than hashing.
    same = [series.eq_missing(distinct.slice(i, 1)) for i in range(len(distinct))] if len(distinct) <= _FEW else []
    if sum(each.sum() for each in same) == series.count():
        codes = sum(each.to_numpy().view(np.int8) * np.int8(i + 1) for i, each in enumerate(same)) - np.int8(1)
    else:
        distinct = series.drop_nulls().unique(maintain_order=True)
        places = pl.int_range(len(distinct), dtype=pl.Int32, eager=True)
        codes = series.replace_strict(distinct, places, default=-1).to_numpy()
    return _stripped(codes, shortest(distinct.to_numpy()) if distinct.dtype.is_float() else distinct.to_list())


def _stripped(codes: NDArray[Any], distinct: Sequence[object]) -> Categories:
    """Without the spaces around each value. An empty one gets the code -1."""
    kept: dict[object, int] = {}
    recoded = []
    for value in distinct:
        bare = value.strip().strip(INVISIBLE).strip() if isinstance(value, str) else value
        recoded.append(-1 if is_missing(bare, words=False) else kept.setdefault(bare, len(kept)))
    if len(kept) < len(distinct):
        codes = np.array([*recoded, -1], codes.dtype)[codes]
    return Categories(codes, list(kept))


def _cell_numbers(cells: Sequence[object], reader: NumberColumn) -> Numbers:
    types = {type(cell) for cell in cells if cell is not None and cell != ""}
    if types == {bool}:
        return filled(pl.Series([None if cell == "" else cell for cell in cells], dtype=pl.Boolean).cast(pl.Int64))
    floats = pl.Series([cell if type(cell) is float else None for cell in cells], dtype=pl.Float64)
    if types <= {float}:
        return whole_if_possible(floats.to_numpy())
    text = pl.Series([None if cell is None or type(cell) is float else str(cell) for cell in cells], dtype=pl.String)
    return reader.parse(text, floats if float in types else None)


def as_shown(cell: object) -> object:
    """A workbook stores 1 as 1.0, and a date is a label only as text."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    return cell if cell is None or isinstance(cell, str | int) else str(cell)
