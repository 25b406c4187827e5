"""One result, in each format: results to standard output, and notes to standard error."""

import csv
import json
import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from baserate._cli.program import parsing_notes, tell
from baserate._results.note import Note
from baserate._results.table import note_line
from baserate._text import layout
from baserate._text.safe import for_markdown, for_spreadsheet, printable

SCHEMA = 1


@dataclass(frozen=True)
class Heading:
    text: object


@dataclass(frozen=True)
class Grid:
    """Cells under a row of headings, and which columns are set flush right."""

    cells: Sequence[Sequence[str]]
    right: Sequence[bool]


# Any other block is a paragraph.
Block = Heading | Grid | object


def _as_text(block: Block) -> str:
    if isinstance(block, Grid):
        return "\n".join(layout.fitted(block.cells, block.right))
    if isinstance(block, Heading):
        text = layout.wrap(printable(str(block.text)))
        return f"{text}\n{'=' * max(map(layout.width, text.splitlines()))}"
    return layout.wrap(printable(str(block)))


def _as_markdown(block: Block) -> str:
    if isinstance(block, Grid):
        return "\n".join(layout.markdown(block.cells, block.right))
    return f"## {for_markdown(str(block.text))}" if isinstance(block, Heading) else for_markdown(str(block))


def _strict(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _json(rows: Sequence[Mapping[str, Any]], notes: Sequence[Note]) -> str:
    keys = "code", "message", "score", "group", "prevalence"
    document = {
        "schema": SCHEMA,
        "rows": [{key: _strict(value) for key, value in row.items()} for row in rows],
        "notes": [{key: getattr(note, key) for key in keys} for note in notes],
    }
    text = json.dumps(document, indent=2, allow_nan=False, ensure_ascii=False)
    # Escapes keep the document valid in any encoding, and keep a terminal from obeying anything in a name.
    unicode = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    return "".join(
        c if c == "\n" or (c.isprintable() and (unicode or c.isascii())) else json.dumps(c)[1:-1] for c in text
    )


def emit(
    form: str, rows: Sequence[Mapping[str, Any]], notes: Sequence[Note], blocks: Callable[[], Iterable[Block]]
) -> None:
    notes = [*parsing_notes(), *notes]
    if form == "json":
        print(_json(rows, notes))
    elif form == "csv":
        writer = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(
            {k: for_spreadsheet(v) if isinstance(v, str) else _strict(v) for k, v in row.items()} for row in rows
        )
    else:
        print("\n\n".join(map(_as_markdown if form == "markdown" else _as_text, blocks())))
    sys.stdout.flush()
    if notes and sys.stdout.isatty():
        print(file=sys.stderr)
    tell_notes(notes)


def tell_notes(notes: Iterable[Note]) -> None:
    for note in notes:
        tell(note_line(note))
