"""Printing a result in each format: results to standard output, and notes to standard error."""

import csv
import errno
import io
import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TextIO

import click

from baserate._core.analysis.gate import Verdict
from baserate._core.results.display import Records
from baserate._wording import blocks, progress
from baserate._wording.blocks import Block, as_markdown, as_text, note_line
from baserate._wording.messages import Note, bad_input, sentences
from baserate._wording.safe import LOOK_ALIKE, for_spreadsheet

SCHEMA = 1

# Python and click both end with 1 when they give up, but pipelines take that for a failed requirement.
FAILED, BAD_INPUT, CRASHED = 1, 2, 3


def prepare_streams() -> None:
    """Make standard output and error safe to write to, even if closed or unable to encode a character."""
    # A closed stream is None, and print() would then send the notes to standard output.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=LOOK_ALIKE)


def _discard(stream: TextIO) -> None:
    """Redirect a broken stream to the null device, so that flushing it at exit does not fail again."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


def _is_closed_pipe(error: OSError) -> bool:
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)


@contextmanager
def printing() -> Iterator[None]:
    """Guard a write to standard output. A closed pipe, as from `head`, is ignored, so the exit status is kept."""
    with progress.hidden():
        try:
            yield
            sys.stdout.flush()
        except OSError as error:
            _discard(sys.stdout)
            if not _is_closed_pipe(error):
                raise bad_input("Cannot write the output: {reason}.", reason=error.strerror) from error


def print_stderr(text: object, *, wrapped: bool = False) -> None:
    """Print a paragraph to standard error. It stays on one line unless `wrapped` or on a terminal."""
    with progress.hidden():
        try:
            print(blocks.wrap(str(text), "  ") if wrapped or sys.stderr.isatty() else text, file=sys.stderr, flush=True)
        except OSError:
            _discard(sys.stderr)


def _finite(value: Any) -> Any:
    """Replace NaN with None and an infinity with its text, since JSON has neither."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _json_list(rows: Records) -> str:
    # Python's own indenting is several times slower, so each record is laid out by its separators.
    encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",\n      ", ": ")).encode

    def fields(record: Mapping[str, Any]) -> str:
        try:
            return encode(record)[1:-1]
        except ValueError:
            return encode({key: _finite(value) for key, value in record.items()})[1:-1]

    return "[\n" + ",\n".join(f"    {{\n      {fields(each)}\n    }}" for each in rows) + "\n  ]" if rows else "[]"


def _json_notes(notes: Sequence[Note]) -> str:
    keys = "code", "message", "score", "group", "prevalence"
    return _json_list([{key: getattr(note, key) for key in keys} for note in notes])


def _json(rows: Records, notes: Sequence[Note], verdict: Verdict | None) -> str:
    parts = {"schema": str(SCHEMA), "rows": _json_list(rows), "notes": _json_notes(notes)}
    if verdict:
        parts |= {"passed": json.dumps(not verdict.failures), "failures": _json_notes(verdict.failures)}
    text = "{\n" + ",\n".join(f'  "{key}": {part}' for key, part in parts.items()) + "\n}\n"
    if text.isascii() and "\x7f" not in text:
        return text
    # Escapes keep the document valid in any encoding, and keep a terminal from obeying anything in a name.
    unicode = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    return re.sub(r"[^\n -~]", lambda c: c[0] if unicode and c[0].isprintable() else json.dumps(c[0])[1:-1], text)


def _csv(rows: Records) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows([for_spreadsheet(v) if isinstance(v, str) else _finite(v) for v in row.values()] for row in rows)
    return text.getvalue()


def emit(
    form: str,
    rows: Callable[[], Records],
    notes: Sequence[Note],
    blocks: Callable[[], Iterable[Block]],
    written: Sequence[object] = (),
    verdict: Verdict | None = None,
) -> None:
    """Print a result in a format, then the files written, the notes and the verdict. Exit with 1 if that failed."""
    # A file or a pipe is for programs, which expect UTF-8 whatever the console's code page is.
    if form != "table" and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if form in ("json", "csv"):
        text = _json(rows(), notes, verdict) if form == "json" else _csv(rows())
    else:
        text = (as_markdown if form == "markdown" else as_text)(blocks()) + "\n"
    with printing():
        # Unbuffered, a write that is cut short goes unnoticed. The one after it then fails.
        sys.stdout.writelines([text[:-1], text[-1:]])
    if (written or notes) and sys.stdout.isatty():
        print_stderr("")
    if written:
        print_stderr(sentences(written), wrapped=form == "table")
    print_notes(notes, wrapped=form == "table")
    for line in verdict.lines() if verdict else ():
        print_stderr(line, wrapped=form == "table")
    if verdict and verdict.failures:
        raise click.exceptions.Exit(FAILED)


def print_notes(notes: Iterable[Note], *, wrapped: bool = False) -> None:
    for note in notes:
        print_stderr(note_line(note), wrapped=wrapped)
