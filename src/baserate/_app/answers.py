"""The answers to the page: a file's columns, the report, and the files to download."""

import base64
import io
import re

from baserate._app.choices import READING
from baserate._app.problems import place_of
from baserate._app.request import Request, on_one_line
from baserate._jobs.evaluate.column_kinds import ColumnSummary, summarise_file
from baserate._jobs.evaluate.evaluation import Evaluation
from baserate._jobs.evaluate.listing import KINDS, some_values
from baserate._outputs.figures import overview
from baserate._outputs.report.packing import Json
from baserate._outputs.report.page import report
from baserate._outputs.tables.table_files import word_file
from baserate._wording import numbers
from baserate._wording.messages import bad_input, msg
from baserate._wording.safe import for_shell, printable
from baserate.errors import InputError

MOST_COLUMNS = 2_000
_MOST_VALUES = 20

_FILES = {"table": "table.docx", "plot": "figure.png", "report": "report.html"}


def _tidy(text: object) -> str:
    """Japanese leaves a space around a flag, but none around its own brackets."""
    return re.sub(" ?([「」]) ?", r"\1", str(text))


def _column(column: ColumnSummary) -> Json:
    found: Json = {"name": column.name, "shown": printable(on_one_line(column.name)), "kind": column.kind}
    found |= {"values": [], "inWords": bool(column.words), "isMany": len(column.counts) > _MOST_VALUES}
    if 0 < len(column.counts) <= _MOST_VALUES:
        found["values"] = [[str(value), printable(str(value)), n] for value, n in column.counts.items()]
        found["positive"] = str(column.likely_positive) if len(column.counts) == 2 else None
    ends = list(map(numbers.short, column.distinct_numbers[:1] + column.distinct_numbers[-1:]))
    values = str(msg("{low} to {high}", low=ends[0], high=ends[1])) if ends else some_values(column)
    return found | {"described": [str(KINDS[column.kind]), values]}


def _columns(request: Request) -> Json:
    found = summarise_file(request.file, **{flag: value for flag, value in request.options if flag in READING})
    if len(found.columns) > MOST_COLUMNS:
        raise bad_input(
            "The table has {n:count} columns, but this page lists at most {most:count}. Save the ones that you need "
            "in a file of their own.",
            n=len(found.columns),
            most=MOST_COLUMNS,
        )
    seen, guess = found.preview, found.guess
    return {
        "size": str(found.size),
        "notes": [_tidy(text) for text in (*seen.notes, *found.cautions(found.columns))],
        "columns": list(map(_column, found.columns)),
        "sheet": seen.sheet,
        "sheets": list(seen.sheets),
        "guess": guess
        and {
            "label": guess.label.name,
            "score": guess.score.name,
            "frequency": guess.frequency and guess.frequency.name,
        },
    }


def _figure(found: Evaluation) -> bytes:
    from baserate._outputs.figures import canvas

    canvas.render(canvas.figure(overview.page(found, ())), "png", image := io.BytesIO())
    return image.getvalue()


def _answer(request: Request) -> Json:
    if request.wanted == "columns":
        return _columns(request)
    found = request.evaluation()
    if request.wanted != "report":
        content = word_file(found) if request.wanted == "table" else _figure(found)
        return {"name": _FILES[request.wanted], "content": base64.b64encode(content).decode()}
    page, outputs = report(found), (word for flag, name in _FILES.items() for word in (f"--{flag}", name))
    assert page is not None
    name = request.file.name
    file = [f"./{name}" if name.startswith("-") else name] if request.command == "evaluate" else []
    words = ["baserate", request.command, *file, *request.words(), *outputs]
    return {"name": _FILES["report"], "report": page.html, "command": " ".join(map(for_shell, words))}


def answer(request: Request) -> Json:
    """Return what the page wanted, or else the `problem` and the control to show it `beside`."""
    try:
        return _answer(request)
    except InputError as error:
        return {"problem": _tidy(error), "beside": place_of(request, str(error))}
    except MemoryError:
        return {"problem": str(msg("The memory ran out. Try fewer rows, markers or groups."))}
