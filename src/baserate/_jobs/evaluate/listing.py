"""`baserate evaluate FILE` with no columns named: what the file holds, and a command to copy."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from baserate._outputs.terminal import options, program
from baserate._outputs.terminal.printing import print_notes, print_stderr, printing
from baserate._wording import blocks, numbers
from baserate._wording.blocks import Block, Grid, as_text
from baserate._wording.messages import Option, current_language, msg, sentences
from baserate._wording.safe import for_shell, printable

if TYPE_CHECKING:
    from baserate._jobs.evaluate.column_kinds import ColumnSummary, FileSummary

_MOST_LISTED = 20
_NAME_WIDTH, _VALUES_WIDTH, _VALUE_WIDTH = 24, 38, 13
KINDS = {
    "yes_no": msg("yes/no"),
    "two": msg("two values"),
    "numbers": msg("numbers"),
    "grades": msg("grades"),
    "mixed": msg("numbers, text"),
    "text": msg("text"),
    "dates": msg("dates"),
    "constant": msg("one value"),
    "empty": msg("empty"),
    "nested": msg("lists"),
}


class ListsColumns(program.Command):
    """A command that lists its file's columns when it is given only the file and how to read it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        values, rest, given = self.make_parser(ctx).parse_args(list(args))
        bare = {each.name for each in given} <= {"more", *(each.name for each in _listing.params)}
        several = isinstance(values.get("more"), tuple) and values["more"]
        if bare and isinstance(values.get("file"), str) and not (rest or several) and not ctx.resilient_parsing:
            with _listing.make_context(ctx.info_name, args, ctx.parent) as inner:
                _listing.invoke(inner)
            ctx.exit()
        return super().parse_args(ctx, args)


@options.command("listing")
@click.argument("file")
@options.file_options
@options.language
def _listing(file: str, **given: Any) -> None:
    from baserate._jobs.evaluate.column_kinds import summarise_file

    reading = options.present(given, *options.FILE_OPTIONS)
    found = summarise_file(file, **reading)
    text = as_text([*_contents(found), _advice(found)])
    with printing():
        # The command is never wrapped, so that it can be pasted.
        print(f"{text}\n\n  {' '.join(map(for_shell, _command_words(file, reading, found)))}")
    print_notes(found.preview.notes)
    for remark in (*found.cautions([found.guess.score] if found.guess else []), *found.remarks):
        print_stderr(msg("Note: {message}", message=remark))


def _contents(found: "FileSummary") -> Iterator[Block]:
    seen, guess = found.preview, found.guess
    said = [found.size]
    if others := [name for name in seen.sheets if name != seen.sheet]:
        text = msg(
            "This is sheet {sheet:quote}; {option} shows another: {others:list}.",
            sheet=seen.sheet,
            option=Option("sheet"),
            others=others,
        )
        said.append(text)
    yield sentences(said)
    chosen = [each for each in (guess.label, guess.score, guess.frequency) if each] if guess else []
    listed = list(dict.fromkeys([*chosen, *found.columns]))[:_MOST_LISTED]
    rows = [
        [_clipped(each.name, _NAME_WIDTH), str(KINDS[each.kind]), some_values(each)]
        for each in found.columns
        if each in listed
    ]
    yield Grid([[str(msg("column")), str(msg("kind")), str(msg("values"))], *rows], [False] * 3)
    if rest := [each.name for each in found.columns if each not in listed]:
        names = [_clipped(name, _VALUE_WIDTH) for name in (rest if len(rest) <= 12 else [*rest[:8], "...", *rest[-3:]])]
        yield msg("And {n:# more column|# more columns}: {names:join}", n=len(rest), names=names)


def _clipped(value: object, width: int) -> str:
    text = printable(" ".join(str(value)[: 4 * width].split()))
    if blocks.width(text) <= width:
        return text
    while blocks.width(text) > width - 3:
        text = text[:-1]
    return text + "..."


def some_values(column: "ColumnSummary") -> str:
    """Summarise a column: up to two values with their counts, or else its first few, any stray words first."""
    if len(column.counts) <= 2:
        shown = [f"{_clipped(value, _VALUE_WIDTH)} ({numbers.count(n)})" for value, n in column.counts.items()]
        return _clipped(", ".join(shown), _VALUES_WIDTH + 2)
    values = list(dict.fromkeys([*(column.words if column.kind == "mixed" else []), *column.counts]))
    shown = [_clipped(numbers.short(each) if isinstance(each, float) else each, _VALUE_WIDTH) for each in values[:5]]
    while blocks.width(text := ", ".join(shown if len(shown) == len(values) else [*shown, "..."])) > _VALUES_WIDTH:
        shown.pop()
    return text


def _advice(found: "FileSummary") -> object:
    if found.guess is None:
        return msg(
            "No pair of columns looks like a label, which has two values, and a score. Name them in place of the "
            "capitals; {positive} and {negative} can be repeated for a label with more values.",
            positive=Option("pos_label"),
            negative=Option("neg_label"),
        )
    return msg(
        "This command is only a guess. Check that the label says who has the condition, which of its values is "
        "positive, and that high scores point to the condition (if low ones do, add {lower}).",
        lower=Option("lower_is_positive"),
    )


def _command_words(file: str, reading: dict[str, str], found: "FileSummary") -> Iterator[str]:
    yield from ("baserate", "evaluate", f"./{file}" if file.startswith("-") and file != "-" else file)
    if len(found.preview.sheets) > 1:
        reading = {"sheet": str(found.preview.sheet), **reading}
    named: dict[str, object] = {"label": "COLUMN", "positive": "VALUE", "score": "COLUMN"}
    if guess := found.guess:
        named = {"label": guess.label.name, "positive": guess.positive, "score": guess.score.name}
        named["frequency"] = guess.frequency and guess.frequency.name
    # Names and labels are matched without their spaces, so a line break in one need not be typed.
    flags = reading | {flag: " ".join(str(value).split()) for flag, value in named.items() if value is not None}
    if click.get_current_context().get_parameter_source("language") == ParameterSource.COMMANDLINE:
        flags["language"] = current_language()
    for flag, value in flags.items():
        yield from (f"--{flag}", value)
