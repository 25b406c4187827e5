"""One result, in each format: results to standard output, and notes to standard error."""

import csv
import io
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import click

from baserate._analysis import Analysis, gate, records
from baserate._analysis.gate import Verdict
from baserate._cli import files
from baserate._cli.options import Given
from baserate._cli.program import FAILED
from baserate._cli.streams import printing, tell
from baserate._tables import verdict
from baserate._tables.blocks import Block, as_markdown, as_text, note_line
from baserate._tables.story import Story
from baserate._text.messages import sentences
from baserate._text.note import Note
from baserate._text.safe import for_spreadsheet

SCHEMA = 1
Rows = Sequence[Mapping[str, Any]]


def _strict(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _json_list(rows: Rows) -> str:
    # Python's own indenting is several times slower, so each record is laid out by its separators.
    encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",\n      ", ": ")).encode
    fields = (encode({key: _strict(value) for key, value in record.items()})[1:-1] for record in rows)
    return "[\n" + ",\n".join(f"    {{\n      {each}\n    }}" for each in fields) + "\n  ]" if rows else "[]"


def _json_notes(notes: Sequence[Note]) -> str:
    keys = "code", "message", "score", "group", "prevalence"
    return _json_list([{key: getattr(note, key) for key in keys} for note in notes])


def _json(rows: Rows, notes: Sequence[Note], judged: Verdict | None) -> str:
    parts = {"schema": str(SCHEMA), "rows": _json_list(rows), "notes": _json_notes(notes)}
    if judged:
        parts |= {"passed": json.dumps(not judged.failures), "failures": _json_notes(judged.failures)}
    text = "{\n" + ",\n".join(f'  "{key}": {part}' for key, part in parts.items()) + "\n}\n"
    # Escapes keep the document valid in any encoding, and keep a terminal from obeying anything in a name.
    unicode = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    return re.sub(r"[^\n -~]", lambda c: c[0] if unicode and c[0].isprintable() else _escaped(c[0]), text)


def _escaped(char: str) -> str:
    return json.dumps(char)[1:-1]


def _csv(rows: Rows) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows([for_spreadsheet(v) if isinstance(v, str) else _strict(v) for v in row.values()] for row in rows)
    return text.getvalue()


def emit(
    form: str,
    rows: Callable[[], Rows],
    notes: Sequence[Note],
    blocks: Callable[[], Iterable[Block]],
    written: Sequence[object] = (),
    judged: Verdict | None = None,
) -> None:
    # A file or a pipe is for programs, which expect UTF-8 whatever the console's code page is.
    if form != "table" and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if form in ("json", "csv"):
        text = _json(rows(), notes, judged) if form == "json" else _csv(rows())
    else:
        text = (as_markdown if form == "markdown" else as_text)(blocks()) + "\n"
    with printing():
        # Unbuffered, a write that is cut short goes unnoticed. The one after it then fails.
        sys.stdout.writelines([text[:-1], text[-1:]])
    if (written or notes) and sys.stdout.isatty():
        tell("")
    if written:
        tell(sentences(written), wrapped=form == "table")
    tell_notes(notes, wrapped=form == "table")
    for line in verdict.lines(judged):
        tell(line, wrapped=form == "table")
    if judged and judged.failures:
        raise click.exceptions.Exit(FAILED)


def tell_notes(notes: Iterable[Note], *, wrapped: bool = False) -> None:
    for note in notes:
        tell(note_line(note), wrapped=wrapped)


def present(given: Given, analysis: Analysis) -> None:
    """Write the files that were asked for, then print the analysis."""
    form, story = given["format"], Story(analysis, given["full"])
    notes = analysis.notes() if form in ("json", "csv") else story.notes()
    judged = gate.verdict(analysis)
    written = files.write_outputs(given, analysis, failed=bool(judged and judged.failures))
    rows, blocks = partial(records.rows, analysis), partial(story.blocks, with_methods=form == "markdown")
    emit(form, rows, notes, blocks, written, judged)
