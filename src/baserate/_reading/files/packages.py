"""Reading SPSS, Stata and SAS files, with their value labels. User-defined missing values arrive as missing."""

import functools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np
import polars as pl

from baserate._reading.columns import Categories, Columns
from baserate._reading.dates import dates_of
from baserate._reading.files.columnar import at_row
from baserate._reading.files.source import FileSource, corrupt_file, unreadable
from baserate._reading.frames import as_shown, categories_of, numbers_of
from baserate._reading.numerals import NumberParser
from baserate._reading.request import Request
from baserate._reading.spelling import NO_ANSWER, fold, label_key, usual_positive
from baserate._wording.messages import Note, Option, bad_input, msg

# The codes that surveys use for a missing answer, such as -1, 9 and 98.
_SPECIAL = re.compile(r"-[0-9]+|9*[789]|7+|8+")
# Folded value labels that mean there is no result.
_NO_RESULT = re.compile(f"{NO_ANSWER}|missing|indeterminate|invalid|判定不能|測定不能")


def read_package(source: FileSource, request: Request) -> Columns:
    # The format has no count of rows, but it is made of 80-byte records.
    if source.kind == "xport" and source.size % 80:
        raise corrupt_file(source.name, "SAS XPORT")
    load = functools.partial(_load, source, request.options.encoding)
    request = request.with_tickets(header := load(metadataonly=True)[1].column_names)
    stored_as = {name: header[i] for name, i in request.positions(header).items()}
    data, metadata = load(usecols=list(set(stored_as.values())))
    value_labels = _value_labels(source, metadata)
    cells = {name: _as_decimals(data[column], column, metadata, source.kind) for name, column in stored_as.items()}
    labels = {name: value_labels.get(column, {}) for name, column in stored_as.items()}
    parsers = {name: NumberParser.of(request, name, at_row) for name in request.numbers}
    numbers = {name: numbers_of(_score_cells(cells[name], labels[name], each), each) for name, each in parsers.items()}
    numbers |= {name: dates_of(name, cells[name], at_row) for name in request.dates}
    categories = {name: _labelled_categories(cells[name], labels[name], name) for name in request.categories}
    notes = tuple(note for each in parsers.values() for note in each.notes)
    return Columns(numbers, categories, at_row, notes, header=header)


def _as_decimals(cells: Sequence[Any], column: str, metadata: Any, kind: str) -> list[object]:
    """Restore the decimals that were stored as Stata floats or short SAS numbers.

    pyreadstat widens those to 64 bits, after which a stored 0.7 would lie below a threshold of 0.7.
    """
    width = metadata.variable_storage_width[column] if kind in ("xport", "sas7bdat") else 8
    if metadata.readstat_variable_types[column] == "float":
        return [cell and float(str(np.float32(cell))) for cell in cells]
    if metadata.readstat_variable_types[column] != "double" or not 2 < width < 8:
        return list(cells)

    @functools.cache
    def before_truncation(size: float) -> float:
        exponent = math.frexp(size)[1]
        last_bit = 4 * math.ceil(exponent / 4) - 8 * (width - 1) if kind == "xport" else exponent - 8 * width + 11
        above = (float(Context(digits, ROUND_CEILING).create_decimal(size)) for digits in range(1, 18))
        return next((value for value in above if value < size + 2.0**last_bit), size)

    return [math.copysign(before_truncation(abs(x)), x) if isinstance(x, float) and x else x for x in cells]


def package_frame(source: FileSource, encoding: str | None) -> pl.DataFrame:
    """Read every column, as its stored codes."""
    frame: pl.DataFrame = _load(source, encoding, output_format="polars")[0]
    return frame


def package_head(source: FileSource, encoding: str | None, rows: Callable[[int], int]) -> dict[str, list[object]]:
    """Read the first `rows(width)` rows. A column is given as its value labels if all of its codes have one."""
    width = len(_load(source, encoding, metadataonly=True)[1].column_names)
    data, metadata = _load(source, encoding, row_limit=rows(width))
    value_labels = _value_labels(source, metadata)
    columns = {name: _as_decimals(cells, name, metadata, source.kind) for name, cells in data.items()}
    for name, labels in value_labels.items():
        if all(cell in labels or label_key(cell) is None for cell in columns[name]):
            columns[name] = [labels.get(cell) for cell in columns[name]]
    return columns


def _load(source: FileSource, encoding: str | None, **options: object) -> Any:
    """Call the pyreadstat reader for the file's format, and return its data and metadata."""
    try:
        import pyreadstat
    except ImportError:
        raise bad_input(
            "{file} is an SPSS, Stata or SAS file, which needs an extra. Install it with: {command}",
            file=source.name,
            command='pip install "baserate[stats]"',
        ) from None
    if encoding and source.kind != "por":
        options["encoding"] = encoding
    try:
        with source.open() as stream:
            return getattr(pyreadstat, f"read_{source.kind}")(stream, **{"output_format": "dict", **options})
    except (UnicodeError, pyreadstat.ReadstatError) as error:
        if not isinstance(error, UnicodeError) and "encoding" not in str(error):
            raise
        text = msg(
            "its text is not in the encoding that was expected. Name it, such as {option}.",
            option=Option("encoding", "cp932"),
        )
        raise unreadable(source.name, text) from error


def _value_labels(source: FileSource, metadata: Any) -> dict[str, Mapping[object, str]]:
    """Return each column's value labels. SAS keeps them in a catalogue beside the file."""
    found = dict(metadata.variable_value_labels)
    if source.kind != "sas7bdat" or source.path is None:
        return found
    import pyreadstat

    for file in (source.path.with_suffix(".sas7bcat"), source.path.with_name("formats.sas7bcat")):
        if file.is_file():
            formats: Any = pyreadstat.read_sas7bcat(str(file), output_format="dict")[1].value_labels
            return found | {key: formats[name] for key, name in metadata.variable_to_label.items() if name in formats}
    return found


def _labelled_categories(cells: Sequence[object], labels: Mapping[object, str], name: str) -> Categories:
    """Read a column as its value labels, and as its codes where they have none."""
    labels = {code: text.strip() for code, text in labels.items() if text.strip()}
    present = set(cells)
    found = categories_of([labels.get(cell, cell) for cell in cells], name)
    stored: dict[object, object] = {text: as_shown(code) for code, text in labels.items() if code in present}
    return replace(found, stored=stored, typed=not labels)


def _refuse_non_results(name: str, present: set[Any], labels: Mapping[Any, str]) -> None:
    """Refuse a labelled code such as 99 or -9 that lies off the scale, or whose label says there is no result."""
    special = {code for code in labels if isinstance(code, int | float) and _SPECIAL.fullmatch(str(as_shown(code)))}
    scale = [code for code in present - special if isinstance(code, int | float)]
    for code, text in labels.items():
        apart = code in special and scale and not min(scale) - 1 <= code <= max(scale) + 1
        # If every code has a label, they are grades, which may go up in steps of any size.
        if (apart and not present <= labels.keys()) or _NO_RESULT.search(fold(text)):
            raise bad_input(
                "Column {name:quote} holds the code {code} ({text:quote}), which seems to be no value on its scale. "
                "Name it with {missing} or with {option}. If it is a value, remove its label.",
                missing=Option("missing_values", as_shown(code)),
                name=name,
                code=as_shown(code),
                text=text,
                option=Option("indeterminate", as_shown(code)),
            )


def _score_cells(cells: Sequence[object], labels: Mapping[object, str], parser: NumberParser) -> Sequence[object]:
    """Return a score's stored codes, or its labels if they are a yes/no pair.

    Codes such as 1 = positive and 2 = negative would rank backwards.
    """
    if parser.missing:
        # A labelled code that the user named as missing needs no check that it lies off the scale.
        named = {code for code, text in labels.items() if {label_key(code), label_key(text)} & parser.missing}
        cells = [None if cell in named else cell for cell in cells]
    present = {cell for cell in set(cells) if label_key(cell) is not None} if labels else set()
    used = {code: text for code, text in labels.items() if code in present and text.strip()}
    if not used:
        return cells
    keys = {code: label_key(text) for code, text in used.items()}
    words = {key for key in keys.values() if key is not None}
    if len(used) == len(present) and usual_positive(words) is not None:
        return [used.get(cell) for cell in cells]
    _refuse_non_results(parser.name, present, {code: text for code, text in used.items() if keys[code] is not None})
    meanings = [
        msg("{code} ({text:quote}, read as missing)", code=as_shown(code), text=text)
        if keys[code] is None
        else msg("{code} ({text:quote})", code=as_shown(code), text=text)
        for code, text in used.items()
    ]
    text = msg(
        "Column {name:quote} was read as its stored codes. Check that these belong on its scale: {codes:list}.",
        name=parser.name,
        codes=meanings,
    )
    parser.notes.append(Note("value_labels", text))
    return [None if keys.get(cell, "") is None else cell for cell in cells]
