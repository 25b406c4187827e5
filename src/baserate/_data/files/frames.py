"""Typed columns, and columns of mixed cells, converted into `Columns`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baserate._data.columns import Categories, Columns, Numbers, at_index
from baserate._data.files.numerals import NumberColumn, filled, whole_if_possible
from baserate._data.files.request import Request, decimal_mark
from baserate._data.spelling import find_column, is_missing
from baserate._text.messages import Message, msg
from baserate.errors import InputError

# Up to this many distinct values, a comparison with each is faster than hashing.
_FEW = 6
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"


def frame_columns(
    frame: pl.DataFrame,
    *,
    numbers: Sequence[str],
    categories: Sequence[str],
    where: Callable[[int], Message] = at_index,
    decimal: str | None = None,
) -> Columns:
    """The named columns of a frame. The arrays may share its memory, and so be read-only."""
    series = {name: frame.to_series(find_column(name, frame.columns)) for name in [*categories, *numbers]}
    readers = {name: NumberColumn(name, where, decimal_mark(decimal)) for name in numbers}
    return Columns(
        {name: series_numbers(series[name], reader) for name, reader in readers.items()},
        {name: series_categories(series[name], name) for name in categories},
        where,
        tuple(note for reader in readers.values() for note in reader.notes),
    )


def cell_columns(cells: Mapping[str, Sequence[object]], request: Request, where: Callable[[int], Message]) -> Columns:
    """Columns in which each cell has a type of its own, as in a workbook or JSON."""
    readers = {name: NumberColumn(name, where, request.options.decimal) for name in request.numbers}
    return Columns(
        {name: cell_numbers(cells[name], reader) for name, reader in readers.items()},
        {name: cell_categories(cells[name]) for name in request.categories},
        where,
        tuple(note for reader in readers.values() for note in reader.notes),
    )


def series_numbers(series: pl.Series, reader: NumberColumn) -> Numbers:
    dtype = series.dtype
    if dtype.is_float() or dtype == pl.Null:
        return Numbers(series.cast(pl.Float32 if dtype in (pl.Float16, pl.Float32) else pl.Float64).to_numpy())
    if dtype.is_decimal() or dtype in (pl.Int128, pl.UInt128):
        # Through text, which rounds once and keeps large integers apart.
        return NumberColumn(reader.name, reader.where, ".").parse(series.cast(pl.String))
    if dtype.is_integer() or dtype == pl.Boolean:
        return filled(series if dtype == pl.UInt64 else series.cast(pl.Int64))
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return reader.parse(series.cast(pl.String))
    raise InputError(
        msg(
            "Column {name:quote} is of type {type}, not numbers. Choose another column, or convert this one.",
            name=reader.name,
            type=str(dtype),
        )
    )


def series_categories(series: pl.Series, name: str) -> Categories:
    if series.dtype.is_nested() or series.dtype == pl.Object:
        raise InputError(
            msg(
                "Column {name:quote} is of type {type}, not labels. Choose another column, or convert this one.",
                name=name,
                type=str(series.dtype),
            )
        )
    if series.null_count() == len(series):
        return Categories(np.full(len(series), -1, np.int8), [])
    if series.dtype.is_temporal():
        series = series.cast(pl.String) if series.dtype != pl.Duration else series.dt.to_string("iso")
    codes, distinct = _by_comparison(series) or _by_hashing(series)
    return _marked(codes, distinct.to_list())


def _by_comparison(series: pl.Series) -> tuple[NDArray[Any], pl.Series] | None:
    distinct = series.head(1000).drop_nulls().unique(maintain_order=True)
    codes = np.full(len(series), -1, np.int8)
    left, code = len(series) - series.null_count(), 0
    while left:
        if code == len(distinct):
            distinct = pl.concat(
                [distinct, series.gather([int(((codes < 0) & series.is_not_null().to_numpy()).argmax())])]
            )
        if len(distinct) > _FEW:
            return None
        same = series.eq_missing(distinct.slice(code, 1))
        left -= int(same.sum())
        code += 1
        codes += same.to_numpy().view(np.int8) * np.int8(code)
    return codes, distinct


def _by_hashing(series: pl.Series) -> tuple[NDArray[Any], pl.Series]:
    if series.dtype in (pl.Categorical, pl.Enum):
        series = series.cast(pl.String)
    distinct = series.drop_nulls().unique(maintain_order=True)
    codes = series.replace_strict(distinct, pl.int_range(len(distinct), dtype=pl.Int32, eager=True), default=-1)
    return codes.to_numpy(), distinct


def _marked(codes: NDArray[Any], distinct: Sequence[object]) -> Categories:
    """Strip the spellings, and give the code -1 to those that mean a missing value."""
    kept: dict[object, int] = {}
    recoded = []
    for value in distinct:
        bare = value.strip().strip(_INVISIBLE).strip() if isinstance(value, str) else value
        recoded.append(-1 if is_missing(bare) else kept.setdefault(bare, len(kept)))
    if len(kept) < len(distinct):
        codes = np.array([*recoded, -1], codes.dtype)[codes]
    return Categories(codes, list(kept))


def cell_numbers(cells: Sequence[object], reader: NumberColumn) -> Numbers:
    types = {type(cell) for cell in cells if cell is not None and cell != ""}
    if types == {bool}:
        return filled(pl.Series([None if cell == "" else cell for cell in cells], dtype=pl.Boolean).cast(pl.Int64))
    floats = pl.Series([cell if type(cell) is float else None for cell in cells], dtype=pl.Float64)
    if types <= {float}:
        return whole_if_possible(floats.to_numpy())
    text = pl.Series([None if cell is None or type(cell) is float else str(cell) for cell in cells], dtype=pl.String)
    return reader.parse(text, floats if float in types else None)


def cell_categories(cells: Sequence[object]) -> Categories:
    seen: dict[object, int] = {}
    codes = np.fromiter((seen.setdefault(cell, len(seen)) for cell in cells), np.int32, len(cells))
    return _marked(codes, [as_shown(value) for value in seen])


def as_shown(cell: object) -> object:
    """A workbook stores 1 as 1.0, and a date is a label only as text."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    return cell if cell is None or isinstance(cell, str | int) else str(cell)
