"""Answering the page, by putting its choices to the very command that it offers to copy."""

import base64
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import click

from baserate._app.choices import CHOICES, READING, quoted
from baserate._jobs.evaluate import commands
from baserate._jobs.evaluate.column_kinds import ColumnSummary, summarise_file
from baserate._jobs.evaluate.evaluation import Evaluation
from baserate._jobs.evaluate.listing import KINDS, some_values
from baserate._outputs.figures import overview
from baserate._outputs.report.page import report
from baserate._outputs.tables.table_files import word_file
from baserate._reading.files.source import HeldFile
from baserate._wording import numbers
from baserate._wording.messages import LANGUAGES, Option, bad_input, msg
from baserate._wording.safe import for_shell, printable, quote
from baserate.errors import InputError

Json = dict[str, Any]

MOST_COLUMNS = 2_000
_MOST_VALUES = 20
_COMMANDS = {each.name: each for each in (commands.evaluate_command, commands.matrix, commands.sweep)}
_FILES = {"table": "table.docx", "plot": "figure.png", "report": "report.html"}
# Without one of these, any question fails in some other way.
_ESSENTIAL = ("label", "positive", "negative", "score", "tp", "fp", "fn", "tn", "sensitivity", "specificity", *READING)


@dataclass(frozen=True)
class Request:
    """What the page wants, and its `options` as pairs of a flag and a value."""

    wanted: str
    command: str
    options: Sequence[tuple[str, str]]
    language: str
    file: HeldFile

    @classmethod
    def of(cls, body: bytes) -> "Request":
        """Read a line of JSON and then the file's bytes. Raise ValueError for what the page cannot have sent."""
        head, _, content = body.partition(b"\n")
        match json.loads(head):
            case {
                "wanted": "columns" | "report" | "table" | "plot" as wanted,
                "command": str(command),
                "options": list(options),
                "language": str(language),
                "name": str(name),
            } if command in _COMMANDS and language in LANGUAGES and all(map(_is_offered, options)):
                return cls(wanted, command, list(map(tuple, options)), language, HeldFile(name, content))
        raise ValueError

    def words(self) -> Iterator[str]:
        """Yield the command's arguments."""
        if self.command == "evaluate":
            yield f"./{name}" if (name := self.file.name).startswith("-") else name
        for flag, value in self.options:
            if CHOICES[flag].kind in ("tick", "switch"):
                yield f"--no-{flag}" if value == "False" else f"--{flag}"
            else:
                # Names and labels are matched without their spaces, so a line break in one need not be typed.
                yield from (f"--{flag}", _on_one_line(value))
        yield from ("--language", self.language)

    def evaluation(self) -> Evaluation:
        if empty := [flag for flag, value in self.options if not value.strip()]:
            raise bad_input("{name} needs a value.", name=Option(empty[0]))
        try:
            context = _COMMANDS[self.command].make_context(self.command, list(self.words()), help_option_names=[])
            with context:
                if self.command == "evaluate":
                    return commands.of_file(context.params | {"file": self.file})
                return commands.of_numbers(context.params)
        except click.MissingParameter as error:
            assert error.param is not None
            raise bad_input("{name} needs a value.", name=Option(error.param.opts[0].lstrip("-"))) from None


def _on_one_line(text: str) -> str:
    return text if text.isprintable() else " ".join(text.split())


def _is_offered(option: object) -> bool:
    match option:
        case [str(flag), str()]:
            return flag in CHOICES
    return False


def _tidy(text: object) -> str:
    """Japanese leaves a space around a flag, but none around its own brackets."""
    return re.sub(" ?([「」]) ?", r"\1", str(text))


def _column(column: ColumnSummary) -> Json:
    found: Json = {"name": column.name, "shown": printable(_on_one_line(column.name)), "kind": column.kind}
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
    words = ["baserate", request.command, *request.words(), *outputs]
    return {"name": _FILES["report"], "report": page.html, "command": " ".join(map(for_shell, words))}


def _problem(request: Request) -> str | None:
    try:
        request.evaluation()
    except InputError as error:
        return str(error)
    return None


def _cause(request: Request, problem: str) -> str | None:
    """Return the choice that an error names first, or else one without which it would not arise."""
    columns = (pair for pair in request.options if pair[0] == "score" or CHOICES[pair[0]].kind.startswith("column"))
    names = [(flag, quote(column)) for flag, column in columns]
    names += ((flag, str(quoted(choice.label))) for flag, choice in CHOICES.items())
    if named := [(flag, name) for flag, name in names if name in problem]:
        return min(named, key=lambda pair: problem.index(pair[1]))[0]
    if request.wanted == "columns" or quote(request.file.name) in problem:
        return "file"
    if request.wanted != "report":
        return None
    if any(flag == "negative" and quote(value) in problem for flag, value in request.options):
        return "negative"
    for flag in dict.fromkeys(flag for flag, _ in reversed(request.options) if flag not in _ESSENTIAL):
        if _problem(replace(request, options=[pair for pair in request.options if pair[0] != flag])) != problem:
            return flag
    return None


def answer(request: Request) -> Json:
    """Return what the page wanted, or else the `problem` and the control to show it `beside`."""
    try:
        return _answer(request)
    except InputError as error:
        cause = _cause(request, str(error))
        return {"problem": _tidy(error), "beside": CHOICES[cause].beside or cause if cause in CHOICES else cause}
    except MemoryError:
        return {"problem": str(msg("The memory ran out. Try fewer rows, markers or groups."))}
