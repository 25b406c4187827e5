"""What the page asks. Its choices are put to the very command that it offers to copy."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import click

from baserate._app.choices import CHOICES
from baserate._jobs.evaluate import commands
from baserate._jobs.evaluate.evaluation import Evaluation
from baserate._reading.files.source import HeldFile
from baserate._wording.messages import LANGUAGES, Option, bad_input

_COMMANDS = {each.name: each for each in (commands.evaluate_command, commands.matrix, commands.sweep)}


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
        """Yield the command's options."""
        for flag, value in self.options:
            if CHOICES[flag].kind in ("tick", "switch"):
                yield f"--no-{flag}" if value == "False" else f"--{flag}"
            else:
                # Names and labels are matched without their spaces, so a line break in one need not be typed.
                yield from (f"--{flag}", on_one_line(value))
        yield from ("--language", self.language)

    def evaluation(self) -> Evaluation:
        of_file, given = self.command == "evaluate", dict(self.options)
        empty = [flag for flag, value in self.options if not value.strip()]
        # Without a label, the command would list the columns of a file.
        if of_file and "label" not in given:
            empty.append("label")
        if empty:
            raise bad_input("{name} needs a value.", name=Option(empty[0]))
        try:
            # The command is never told the file's name, so that it cannot look for it.
            words = ["-", *self.words()] if of_file else list(self.words())
            with _COMMANDS[self.command].make_context(self.command, words, help_option_names=[]) as context:
                if of_file:
                    return commands.of_file(context.params | {"file": self.file})
                return commands.of_numbers(context.params)
        except click.MissingParameter as error:
            assert error.param is not None
            raise bad_input("{name} needs a value.", name=Option(error.param.opts[0].lstrip("-"))) from None


def on_one_line(text: str) -> str:
    return text if text.isprintable() else " ".join(text.split())


def _is_offered(option: object) -> bool:
    match option:
        case [str(flag), str()]:
            return flag in CHOICES
    return False
