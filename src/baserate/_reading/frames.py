"""Converting polars series, and lists of cells of mixed types, into `Numbers` and `Categories`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baserate._formulas import ordering
from baserate._reading.columns import (
    Categories,
    Columns,
    Numbers,
    at_index,
    hinting_at_encoding,
    missing_mask,
    not_numbers,
    python_values,
)
from baserate._reading.dates import TO_THE_HOUR, dates_of
from baserate._reading.numerals import NumberParser, integer_numbers, whole_if_possible
from baserate._reading.request import Request
from baserate._reading.scale import in_declared_order
from baserate._reading.spelling import INVISIBLE, is_missing, label_key, usual_positive
from baserate._wording.messages import Message, Note, Option, bad_input, msg
from baserate.errors import InputError

# Up to this many distinct values, comparing a column with each is several times faster than hashing it.
FEW_VALUES = 6

ColumnCells = pl.Series | Sequence[object]


def columns_of(
    cells: Mapping[str, ColumnCells],
    request: Request,
    where: Callable[[int], Message],
    notes: Sequence[Note] = (),
    *,
    has_points: bool = True,
    typed: bool = False,
    coded: Mapping[str, Categories] | None = None,
) -> tuple[Columns, list[NumberParser]]:
    """Convert the requested columns, and also return the parser of each number column. Arrays may be read-only.

    The categories that are `coded` already need no cells.
    """
    parsers = [NumberParser.of(request, name, where, has_points) for name in request.numbers]
    with hinting_at_encoding(notes):
        numbers = {parser.name: numbers_of(cells[parser.name], parser) for parser in parsers}
    numbers |= {name: dates_of(name, cells[name], where) for name in request.dates}
    categories = {
        name: (coded or {}).get(name)
        or replace((hours_of if name in request.periods else categories_of)(cells[name], name), typed=typed)
        for name in request.categories
    }
    notes = (*notes, *(note for parser in parsers for note in parser.notes))
    return Columns(numbers, categories, where, notes, has_points), parsers


def frame_columns(frame: pl.DataFrame, request: Request, where: Callable[[int], Message] = at_index) -> Columns:
    series = {name: frame.to_series(i) for name, i in request.positions(frame.columns).items()}
    return columns_of(series, request, where, typed=True)[0]


def numbers_of(series: ColumnCells, parser: NumberParser) -> Numbers:
    """Convert a column of any type to numbers. Text is parsed, and an Enum becomes grades."""
    if not isinstance(series, pl.Series):
        return _cell_numbers(series, parser)
    if isinstance(series.dtype, pl.Enum) and parser.missing:
        grades = [grade for grade in series.dtype.categories if label_key(grade) not in parser.missing]
        series = series.cast(pl.String).cast(pl.Enum(grades), strict=False)
    dtype = series.dtype
    if dtype.is_float() or dtype == pl.Null:
        return Numbers((series if dtype.is_float() else series.cast(pl.Float64)).to_numpy())
    if isinstance(dtype, pl.Enum) and not _is_numeric_enum(series, parser):
        return in_declared_order(parser.name, _ordered_categories(series, list(dtype.categories)), parser.notes)
    if dtype.is_decimal() or dtype in (pl.Int128, pl.UInt128):
        # Going through text rounds only once, and keeps large integers apart.
        return NumberParser(parser.name, parser.where, ".").parse(series.cast(pl.String))
    if dtype.is_integer() or dtype == pl.Boolean:
        return integer_numbers(series if dtype == pl.UInt64 else series.cast(pl.Int64))
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return parser.parse(series.cast(pl.String))
    text = msg(
        "Column {name:quote} is of type {type}, not numbers. Choose another column, or convert this one.",
        name=parser.name,
        type=str(dtype),
    )
    raise not_numbers(parser.name, text)


def numbers_from_categories(column: Categories, parser: NumberParser) -> Numbers:
    """Convert to numbers a column that was first read as categories."""
    values = list(map(str, column.values)) if column.ordered else column.values
    cells: Any = np.array([*values, None], object)[column.codes].tolist()
    if column.ordered:
        cells = pl.Series(cells, dtype=pl.Enum(map(str, values)))
    return numbers_of(cells, parser)


def _ordered_categories(series: pl.Series, values: list[str]) -> Categories:
    ranks = series.cast(pl.String).cast(pl.Enum(values)).to_physical().cast(pl.Int32).fill_null(-1)
    return replace(_stripped(ranks.to_numpy(), values), ordered=True)


def _is_numeric_enum(series: pl.Series, parser: NumberParser) -> bool:
    """Tell whether an Enum holds numbers or a yes/no pair, whose declared order is often only alphabetical."""
    used = pl.Series([text for text in series.unique().sort() if not is_missing(text)], dtype=pl.String)
    try:
        found = NumberParser("", at_index, parser.decimal).parse(used)
    except InputError:
        return False
    if missing_mask(found) is not None:
        return False
    against = (np.diff(found.values) < 0).any() and not used.is_sorted()
    if against and usual_positive(set(map(label_key, used))) is None:
        raise bad_input(
            "Column {name:quote} holds numbers, but its type orders them {values:list}. To use that order, give it "
            "with {option}. To use their size, convert the column to numbers.",
            name=parser.name,
            values=used.to_list(),
            option=Option("order"),
        )
    return True


def categories_of(series: ColumnCells, name: str) -> Categories:
    """Convert a column of any type to codes and distinct values."""
    if not isinstance(series, pl.Series):
        seen: dict[object, int] = {}
        codes: Any = np.fromiter((seen.setdefault(cell, len(seen)) for cell in series), np.int32, len(series))
        return _stripped(codes, list(map(as_shown, seen)))
    # polars reads some names as patterns.
    series = series.alias("")
    if series.dtype == pl.Enum:
        return _ordered_categories(series, series.drop_nulls().unique().sort().to_list())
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
    if series.dtype == pl.Categorical:
        return replace(categories_of(series.cast(pl.String), name), declared=True)
    distinct = series.head(1000).drop_nulls().unique(maintain_order=True)
    # The first rows usually show every label. The count below confirms it.
    same = (
        [series.eq_missing(distinct.slice(i, 1)) for i in range(len(distinct))] if len(distinct) <= FEW_VALUES else []
    )
    if sum(each.sum() for each in same) == series.count():
        codes = sum(each.to_numpy().view(np.int8) * np.int8(i + 1) for i, each in enumerate(same)) - np.int8(1)
    elif (ids := _whole_numbers(series)) is not None:
        return _numbered(series, ids)
    else:
        distinct = series.drop_nulls().unique(maintain_order=True)
        places = pl.int_range(len(distinct), dtype=pl.Int32, eager=True)
        codes = series.replace_strict(distinct, places, default=-1).to_numpy()
    return _stripped(codes, python_values(distinct.to_numpy()) if distinct.dtype.is_float() else distinct.to_list())


def joined_categories(blocks: Sequence[Categories]) -> Categories:
    """Join the blocks of a column, each of which has numbered its values in its own way."""
    seen: dict[object, int] = {}
    recodings = [[seen.setdefault(value, len(seen)) for value in block.values] for block in blocks]
    dtype = np.int8 if len(seen) <= FEW_VALUES else np.int32
    codes = [
        block.codes if new == list(range(len(new))) else np.array([*new, -1], dtype).take(block.codes)
        for new, block in zip(recodings, blocks, strict=True)
    ]
    return Categories(np.concatenate(codes, dtype=dtype), list(seen))


def hours_of(series: ColumnCells, name: str) -> Categories:
    """As `categories_of`, but each time is cut to its hour on its own clock, so that few values are left to convert."""
    if not isinstance(series, pl.Series) or series.dtype not in (pl.String, pl.Date, pl.Datetime):
        return categories_of(series, name)
    if series.dtype == pl.String:
        return categories_of(series.str.replace(*TO_THE_HOUR), name)
    if isinstance(series.dtype, pl.Datetime) and (zone := series.dtype.time_zone):
        # polars fails on a zone that is only an offset.
        offset = datetime.strptime(zone, "%z").utcoffset() if zone[0] in "+-" else None
        naive = series.to_physical().cast(pl.Datetime(series.dtype.time_unit))
        series = series.dt.replace_time_zone(None) if offset is None else naive + offset
    hours = categories_of(series.dt.epoch("s") // 3600, name)
    return replace(hours, values=np.datetime_as_string(np.array(hours.values, "datetime64[h]"), "m").tolist())


def _whole_numbers(series: pl.Series) -> NDArray[Any] | None:
    """Return a column's values if all are integers, or texts of plain digits with no leading zero, as ids often are."""
    if not (series.dtype.is_integer() or series.dtype == pl.String):
        return None
    if (ids := series.cast(pl.Int64, strict=False)).has_nulls():
        return None
    numbers = ids.to_numpy()
    if series.dtype != pl.String:
        return numbers
    # A sign or a leading zero makes the text longer than the number's own spelling.
    least = np.r_[0, 0, 10 ** np.arange(1, 19), np.iinfo(np.int64).max]
    return numbers if (least.take(series.str.len_bytes().to_numpy(), mode="clip") <= numbers).all() else None


def _numbered(series: pl.Series, ids: NDArray[Any]) -> Categories:
    """Code a column by its `_whole_numbers`, several times faster than by hashing. The first value to occur is 0."""
    levels = ordering.distinct(ids)
    ranks = ordering.Locator(levels, len(ids))(ids) >> 1
    firsts, order = ordering.sort_with_rows(ordering.first_rows(ranks, len(levels)))
    codes = np.empty(len(levels), np.int32)
    codes[order] = np.arange(len(levels))
    return Categories(codes.take(ranks), series.gather(firsts).to_list())


def _stripped(codes: NDArray[Any], distinct: Sequence[object]) -> Categories:
    """Strip the spaces around each value, and merge those that then agree. An empty value gets the code -1."""
    kept: dict[object, int] = {}
    recoded = []
    for value in distinct:
        bare = value.strip().strip(INVISIBLE).strip() if isinstance(value, str) else value
        recoded.append(-1 if is_missing(bare, words=False) else kept.setdefault(bare, len(kept)))
    if len(kept) < len(distinct):
        codes = np.array([*recoded, -1], codes.dtype)[codes]
    return Categories(codes, list(kept))


def _cell_numbers(cells: Sequence[object], parser: NumberParser) -> Numbers:
    """Convert a list in which each cell has its own type, as a workbook or JSON gives them."""
    types = {type(cell) for cell in cells if cell is not None and cell != ""}
    if types == {bool}:
        return integer_numbers(
            pl.Series([None if cell == "" else cell for cell in cells], dtype=pl.Boolean).cast(pl.Int64)
        )
    floats = pl.Series([cell if type(cell) is float else None for cell in cells], dtype=pl.Float64)
    if types <= {float}:
        return whole_if_possible(floats.to_numpy())
    text = pl.Series([None if cell is None or type(cell) is float else str(cell) for cell in cells], dtype=pl.String)
    return parser.parse(text, floats if float in types else None)


def as_shown(cell: object) -> object:
    """Return a cell as a label: a workbook's 1.0 becomes 1, and a date becomes text."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    return cell if cell is None or isinstance(cell, str | int) else str(cell)
