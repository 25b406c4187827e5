"""Converting lists and NumPy, pandas, polars and Arrow data into `Columns`. Only NumPy is imported up front."""

import math
import numbers
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from baserate._formulas.parallel import Array
from baserate._reading.columns import Categories, Columns, Numbers, at_index, not_numbers, python_values
from baserate._reading.request import Request
from baserate._reading.spelling import find_column
from baserate._wording.messages import Note, bad_input, msg


def library(value: object) -> str:
    """Name the data frame library that an object's type, or one of its bases, comes from, or return ""."""
    packages = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((package for package in packages if package in ("pandas", "polars", "pyarrow", "pyspark")), "")


def one_dimensional(name: str, values: Any) -> Array:
    try:
        array: Array = np.asanyarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise bad_input("{name} cannot be read as one value per row: {reason}", name=name, reason=error) from error
    if array.ndim == 1:
        return array
    if array.ndim == 2 and array.shape[1] == 1:
        return np.asarray(array)[:, 0] if isinstance(array, np.matrix) else array[:, 0]
    if array.ndim == 2 and array.shape[1] == 2 and array.dtype.kind == "f":
        raise bad_input(
            "{name} has two columns, as from predict_proba. Pass the condition's column, usually {name}[:, 1].",
            name=name,
        )
    if isinstance(values, str):
        raise bad_input("{name} is the text {value:quote}. To name a column, pass data= too.", name=name, value=values)
    raise bad_input(
        "{name} is a {kind} of shape {shape}. Pass a list or array with one value per row.",
        name=name,
        kind=type(values).__name__,
        shape=array.shape,
    )


def as_enum(name: str, values: Any) -> Any:
    """Convert an ordered categorical of pandas or Arrow to a polars Enum. Return None for anything else."""
    kind = getattr(values, "type", None) if library(values) == "pyarrow" else getattr(values, "dtype", None)
    if getattr(kind, "ordered", None) is not True:
        return None
    import polars as pl

    if library(values) == "pyarrow":
        whole = values.combine_chunks() if hasattr(values, "chunks") else values
        grades, codes = whole.dictionary.to_pylist(), whole.indices.cast("int64").fill_null(-1).to_numpy()
    else:
        grades, codes = list(values.dtype.categories), getattr(values, "cat", values).codes
    # Numeric categories in ascending order can be read as plain numbers.
    if all(isinstance(grade, numbers.Real) for grade in grades) and grades == sorted(grades):
        return None
    texts = list(map(str, grades))
    return pl.Series(name, [*texts, None], pl.Enum(list(dict.fromkeys(texts)))).gather(np.asarray(codes, np.int64))


def _through_polars(name: str, values: Any, request: Request | None) -> Columns:
    """Convert one column by way of polars: to numbers if there is a request, or else to categories."""
    import polars as pl

    from baserate._reading.frames import frame_columns

    # polars holds no decimal of 256 bits, and would read any other through its text.
    if str(getattr(values, "type", "")).startswith("decimal"):
        values = values.cast("string")
    frame = pl.Series(name, values).to_frame()
    return frame_columns(
        frame, replace(request, numbers=[name], categories=[], dates=[]) if request else Request([], [name])
    )


def _is_series(values: Any) -> bool:
    return library(values) in ("polars", "pyarrow") and not hasattr(values, "columns")


def is_absent(value: Any) -> bool:
    return value is None or value is np.ma.masked or type(value).__name__ in ("NAType", "NaTType")


def _from_objects(name: str, items: list[Any], request: Request) -> tuple[Numbers, tuple[Note, ...]]:
    """Convert Python objects to the narrowest numeric type that keeps them all apart. Text is parsed."""
    absent = [is_absent(item) or (isinstance(item, float) and math.isnan(item)) for item in items]
    present = [0 if gone else item for item, gone in zip(items, absent, strict=True)]
    if not all(isinstance(item, numbers.Real | Decimal | np.bool_) for item in present):
        texts = [None if gone else str(item) for item, gone in zip(items, absent, strict=True)]
        columns = _through_polars(name, texts, request)
        return columns.numbers[name], columns.notes
    if all(isinstance(item, numbers.Integral | np.bool_) for item in present):
        lowest, highest = min(map(int, present), default=0), max(map(int, present), default=0)
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= lowest and highest <= np.iinfo(dtype).max:
                return Numbers(np.array(present, dtype), np.array(absent, bool)), ()
    types = {type(item) for item, gone in zip(items, absent, strict=True) if not gone}
    if types in ({np.float16}, {np.float32}):
        return Numbers(np.array(present, types.pop()), np.array(absent, bool)), ()
    seen: dict[float, Any] = {}
    for row, item in enumerate(present):
        fits = not isinstance(item, int) or item.bit_length() < 1024
        if not fits or (item == item and seen.setdefault(float(item), item) != item):
            raise bad_input(
                "{name} has {value:quote} at {where}, which no float or 64-bit integer can keep apart from the "
                "other values. Pass their ranks instead.",
                name=name,
                value=item,
                where=at_index(row),
            )
    return Numbers(np.array(present, float), np.array(absent, bool)), ()


def _to_dates(name: str, values: Any) -> Numbers:
    import polars as pl

    from baserate._reading.dates import dates_of

    if _is_series(values):
        return dates_of(name, pl.Series(values), at_index)
    if library(values) == "pandas" and values.dtype.kind == "M":
        # This gives dates with a time zone in UTC, and not as objects.
        values = values.to_numpy("datetime64[us]", na_value=np.datetime64("NaT", "us"))
    return dates_of(name, one_dimensional(name, values), at_index)


def to_numbers(name: str, values: Any, request: Request) -> tuple[Numbers, tuple[Note, ...]]:
    if name in request.dates:
        return _to_dates(name, values), ()
    if type(values) is not np.ndarray:
        values = enum if (enum := as_enum(name, values)) is not None else values
        if _is_series(values):
            columns = _through_polars(name, values, request)
            return columns.numbers[name], columns.notes
        # pandas would turn a nullable integer column into floats, and merge large values.
        plain = getattr(getattr(values, "dtype", None), "numpy_dtype", None)
        if library(values) == "pandas" and plain is not None and plain.kind in "biuf":
            kept = values.to_numpy(dtype=plain, na_value=plain.type(0))
            return Numbers(kept.view(np.int8) if plain.kind == "b" else kept, np.asarray(values.isna())), ()
    array = one_dimensional(name, values)
    kind = array.dtype.kind
    if kind in "OUST":
        return _from_objects(name, array.tolist(), request)
    # NumPy may have rounded a list's large integers to floats.
    if isinstance(values, list | tuple) and kind == "f" and (np.abs(array[np.isfinite(array)]) >= 2.0**53).any():
        return _from_objects(name, np.ravel(np.array(values, object)).tolist(), request)
    if kind not in "biuf":
        raise not_numbers(
            name, msg("{name} holds values of type {kind}. Pass real numbers.", name=name, kind=array.dtype)
        )
    missing = None if type(array) is np.ndarray else np.ma.getmaskarray(array)
    array = np.asarray(array, array.dtype.type)  # in this machine's byte order
    return Numbers(array.view(np.int8) if kind == "b" else array, missing), ()


def _factorize(array: Array) -> Categories:
    if array.dtype.kind == "b":
        return Categories(array.view(np.int8), (False, True))
    if array.dtype.kind == "M":
        # In nanoseconds, NumPy's dates would come out as integers.
        array = np.where(np.isnat(array), np.array(None), np.datetime_as_string(array, "auto"))
    if array.dtype.kind == "O":
        index: dict[Any, int] = {}
        codes = [
            -1 if is_absent(item) or item != item else index.setdefault(item, len(index)) for item in array.tolist()
        ]
        return Categories(np.array(codes, np.intp), list(index))
    if len(array):
        # Nearly always there are two values, and two comparisons find them without a sort.
        others = array != array[0]
        second = others.argmax()
        if np.count_nonzero(array == array[second]) == np.count_nonzero(others):
            return Categories(others.view(np.int8), python_values(array[[0, second]]))
    values, inverse = np.unique(array, return_inverse=True)
    return Categories(inverse, python_values(values))


def to_categories(name: str, values: Any) -> Categories:
    if type(values) is not np.ndarray:
        values = enum if library(values) == "pyarrow" and (enum := as_enum(name, values)) is not None else values
        if _is_series(values):
            return _through_polars(name, values, None).categories[name]
        if library(values) == "pandas" and hasattr(values, "factorize") and not isinstance(values.dtype, np.dtype):
            ordered = getattr(values.dtype, "ordered", None) is True
            codes, uniques = sys.modules["pandas"].factorize(values, sort=ordered)
            return Categories(codes, uniques.tolist(), ordered=ordered, declared=values.dtype.name == "category")
    array = one_dimensional(name, values)
    try:
        found = _factorize(np.asarray(array))
    except (TypeError, ValueError) as error:
        raise bad_input("{name} cannot be read as one value per row: {reason}", name=name, reason=error) from error
    # NumPy turns a NaN in a list of texts into the text "nan".
    if array.dtype.kind == "U" and "nan" in found.values:
        array = np.ma.masked_equal(array, "nan")
    if type(array) is not np.ndarray:
        return Categories(np.where(np.ma.getmaskarray(array), -1, found.codes), found.values)
    return found


def _to_hours(name: str, values: Any) -> Categories:
    import polars as pl

    from baserate._reading.frames import hours_of

    if library(values) == "pandas" and values.dtype.kind == "M":
        clock = getattr(values, "dt", values).tz_localize(None)
        values = clock.to_numpy("datetime64[us]", na_value=np.datetime64("NaT", "us"))
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        values = pl.Series(one_dimensional(name, values).astype("datetime64[us]"))
    return hours_of(pl.Series(values), name) if _is_series(values) else to_categories(name, values)


def _check_indexes(columns: Mapping[str, Any]) -> tuple[Note, ...]:
    """Refuse pandas Series whose indexes differ, since rows are paired by position and pandas would use the index.

    One exception gets a note: a Series indexed from 0 beside one with other labels.
    """
    distinct: dict[str, Any] = {}
    for name, each in columns.items():
        if library(each) == "pandas" and hasattr(each, "loc") and not any(map(each.index.equals, distinct.values())):
            distinct[name] = each.index
    if len(distinct) < 2:
        return ()
    counting = sys.modules["pandas"].RangeIndex(len(next(iter(distinct.values()))))
    own = [name for name, index in distinct.items() if not index.equals(counting)]
    first, other = own[:2] if len(own) > 1 else distinct
    if len(own) > 1 or counting.isin(distinct[own[0]]).all():
        raise bad_input(
            "The indexes of {first} and {other} differ in their labels or their order. To pair the rows by index, "
            "join them in one data frame or use reindex(). To pair them by position, pass each with .to_numpy().",
            first=first,
            other=other,
        )
    text = msg(
        "{first} and {other} have different indexes. Their rows were paired by position; if they should go by "
        "index, put them in one data frame first.",
        first=first,
        other=other,
    )
    return (Note("indexes_differ", text),)


def from_arrays(numbers: Mapping[str, Any], categories: Mapping[str, Any], request: Request) -> Columns:
    labelled = {
        name: replace((_to_hours if name in request.periods else to_categories)(name, values), typed=True)
        for name, values in categories.items()
    }
    converted = {name: to_numbers(name, values, request) for name, values in numbers.items()}
    lengths = [(name, len(column.codes)) for name, column in labelled.items()]
    lengths += [(name, len(column.values)) for name, (column, _) in converted.items()]
    for name, length in lengths:
        if length != lengths[0][1]:
            raise bad_input(
                "{first} has {n:# row|# rows}, but {other} has {m:count}. Pass one value per row in each.",
                first=lengths[0][0],
                n=lengths[0][1],
                other=name,
                m=length,
            )
    notes = tuple(note for _, found in converted.values() for note in found)
    notes += _check_indexes({**categories, **numbers})
    return Columns({name: found for name, (found, _) in converted.items()}, labelled, notes=notes)


def header_of(frame: Any) -> list[Any]:
    names = getattr(frame, "column_names", None) or getattr(getattr(frame, "dtype", None), "names", None)
    return list(names or getattr(frame, "columns", frame))


def column_at(frame: Any, header: list[Any], place: int) -> Any:
    if hasattr(frame, "iloc"):
        return frame.iloc[:, place]
    return frame.column(place) if library(frame) == "pyarrow" else frame[header[place]]


def _first_row(frame: Any) -> Sequence[object]:
    if isinstance(frame, Mapping):
        return [cells[0] for cells in frame.values() if isinstance(cells, list) and cells]
    if hasattr(frame, "iloc"):
        return list(frame.iloc[0]) if len(frame) else []
    if library(frame) == "polars" and len(frame):
        return [column[0] for column in frame if str(column.dtype) == "String"]
    return []


def from_frame(frame: Any, request: Request) -> Columns:
    """Read the named columns of a pandas, polars or Arrow table, a structured array, or a mapping of columns."""
    at = partial(column_at, frame, header := header_of(frame))

    def same(one: int, other: int) -> bool:
        return bool(library(frame) and at(one).equals(at(other)))

    # pandas may hold the tickets in its index, and a renamed column still shows them in its first row.
    index = frame.index.names if hasattr(frame, "iloc") else []
    request = request.with_tickets(header, [*index, *_first_row(frame)])
    numbers = {name: at(find_column(name, header, same)) for name in (*request.numbers, *request.dates)}
    categories = {name: at(find_column(name, header, same)) for name in request.categories}
    return replace(from_arrays(numbers, categories, request), header=header)
