"""What every command shares: its language, its help, and how it ends."""

import inspect
import locale
import os
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import click

from baserate._outputs.terminal import printing
from baserate._outputs.terminal.printing import BAD_INPUT, CRASHED, print_stderr
from baserate._wording import blocks, progress
from baserate._wording.messages import LANGUAGES, Message, bad_input, msg, speaking, translate
from baserate._wording.safe import printable
from baserate.errors import BaserateWarning, InputError

# The help of a command with no more options than this has no topic headings.
_FEW = 10
_INDENT = 28

_INTERRUPTED = 130


@dataclass(frozen=True, order=True)
class Topic:
    """A heading in a command's help. Headings are sorted by `place`."""

    place: int
    title: Message = field(compare=False)

    def option(self, *names: str, **settings: Any) -> Callable[[Any], Any]:
        """As `click.option`, for an option that is listed under this heading."""
        return click.option(*names, cls=_TopicOption, topic=self, **settings)


class _TopicOption(click.Option):
    """An option that knows its heading in the help."""

    def __init__(self, *arguments: Any, topic: Topic, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.topic = topic


# A plain `click.option` belongs to the command's own input.
_INPUT = Topic(0, msg("What to analyse"))
GOAL = Topic(1, msg("The goal"))
SIZE = Topic(2, msg("Size and power"))
WHERE_USED = Topic(3, msg("Where the test will be used"))
CUT_OFF = Topic(4, msg("The cut-off"))
MONEY = Topic(5, msg("Money"))
SHIPPING = Topic(6, msg("Shipping and watching"))
COMPARISONS = Topic(7, msg("Comparisons"))
MORE_MEASURES = Topic(8, msg("More measures"))
OUTPUT = Topic(9, msg("Tables, figures and output"))
GATHERING = Topic(10, msg("How the rows were gathered"))
INTERVALS = Topic(11, msg("Intervals"))
FILE_READING = Topic(12, msg("Reading the file"))


def _entry(term: str, text: str) -> str:
    lines = blocks.wrap(text, limit=blocks.WIDTH - _INDENT).splitlines()
    first = [] if len(term) + 4 > _INDENT else [lines.pop(0)]
    return "\n".join([f"  {term:<{_INDENT - 2}}{''.join(first)}".rstrip(), *(" " * _INDENT + line for line in lines)])


def _option(option: click.Option, ctx: click.Context) -> str:
    term = ", ".join(option.opts) + "".join(f" / {name}" for name in option.secondary_opts)
    text: object = translate(option.help or "")
    if option.required:
        text = msg("{text} Required.", text=text)
    if option.show_default:
        default = option.default if option.show_default is True else option.show_default
        text = msg("{text} [default: {default}]", text=text, default=default)
    return _entry(term if option.is_flag else f"{term} {option.make_metavar(ctx)}", str(text))


def _section(title: Message, entries: Iterable[str]) -> str:
    return "\n".join([str(msg("{title}:", title=title)), *entries])


def _options(command: click.Command, ctx: click.Context) -> Iterator[str]:
    options = [each for each in command.params if isinstance(each, click.Option)]
    topics: dict[Topic, list[str]] = {}
    for option in options:
        topic = getattr(option, "topic", _INPUT) if len(options) > _FEW else Topic(0, msg("Options"))
        topics.setdefault(topic, []).append(_option(option, ctx))
    return (_section(topic.title, topics[topic]) for topic in sorted(topics))


def prose(command: click.Command) -> list[str]:
    """Return the paragraphs of a command's docstring that come before its examples."""
    text = inspect.cleandoc(command.help or "").partition("\b")[0]
    return [" ".join(paragraph.split()) for paragraph in text.strip().split("\n\n")]


def help_page(command: click.Command, ctx: click.Context) -> str:
    usage = " ".join([ctx.command_path, *command.collect_usage_pieces(ctx)])
    parts = [str(msg("Usage: {usage}", usage=usage)), *(blocks.wrap(translate(each)) for each in prose(command))]
    if examples := inspect.cleandoc(command.help or "").partition("\b")[2].strip().splitlines():
        parts.append(_section(msg("Example"), examples[1:]))
    if isinstance(command, Program):
        for title, members in command.sections:
            parts.append(_section(title, (_entry(str(each.name), translate(prose(each)[0])) for each in members)))
    return "\n\n".join([*parts, *_options(command, ctx)])


def _language(arguments: Sequence[str]) -> str:
    """Find the language before the arguments are parsed, so that errors in them are translated too."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--language=") else [word])]
    for flag, value in zip(reversed(words[:-1]), reversed(words), strict=False):
        if flag == "--language" and value in LANGUAGES:
            return value
    name = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), None)
    if name is None and sys.platform == "win32":
        name = locale.getlocale()[0]
    return "ja" if (name or "").lower().replace(".", "_").split("_")[0] in ("ja", "japanese") else "en"


def _usage_message(error: click.UsageError) -> object:
    problem: object = msg("The command cannot be read: {reason}", reason=error.format_message())
    if isinstance(error, click.MissingParameter) and error.param:
        name = error.param.opts[0] if isinstance(error.param, click.Option) else error.param.human_readable_name
        problem = msg("{name} is needed.", name=name)
    elif isinstance(error, click.BadOptionUsage) and "requires" in error.message:
        problem = msg("{name} needs a value.", name=error.option_name)
    elif isinstance(error, click.NoSuchOption):
        problem = msg("There is no option {name:quote}.", name=error.option_name)
        if error.possibilities:
            problem = msg("{problem} Did you mean {others:join}?", problem=problem, others=error.possibilities)
    return msg(
        "{problem} See '{command} --help'.",
        problem=problem,
        command=error.ctx.command_path if error.ctx else "baserate",
    )


def _print_error(message: object) -> None:
    print_stderr(msg("Error: {message}", message=message))


def _status_after(error: BaseException) -> int:
    """Print the error that stopped the command, and return the exit status."""
    if isinstance(error, InputError | click.UsageError):
        _print_error(_usage_message(error) if isinstance(error, click.UsageError) else error)
        return BAD_INPUT
    if isinstance(error, click.Abort | KeyboardInterrupt):
        return _INTERRUPTED
    if isinstance(error, MemoryError):
        _print_error(msg("The memory ran out. Large data can be counted block by block, from Parquet."))
        return CRASHED
    for line in "".join(traceback.format_exception(error)).splitlines():
        print_stderr(printable(line))
    _print_error(msg("baserate stopped at a fault of its own. Please report it, with the lines above."))
    return CRASHED


class _PrintsHelp(click.Command):
    """A command whose help is laid out and translated by `help_page`."""

    def get_help(self, ctx: click.Context) -> str:
        return help_page(self, ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click prints the help and the version as it parses."""
        with printing.printing():
            return super().parse_args(ctx, args)
        raise click.exceptions.Exit  # The reader closed the pipe.


class Command(_PrintsHelp):
    """A command that shows progress, and refuses several values for an option that takes one."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for option, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if times == 1 or not isinstance(option, click.Option) or option.multiple:
                continue
            # A switch may be repeated, but not contradicted.
            if not option.is_flag or (option.secondary_opts and {*option.opts, *option.secondary_opts} <= set(args)):
                raise bad_input(
                    "{option} takes one value, but was given {n} times. Give it once.",
                    option=" / ".join([*option.opts, *option.secondary_opts]),
                    n=times,
                )
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with progress.progress(msg("Working")):
            return super().invoke(ctx)


class Program(_PrintsHelp, click.Group):
    """The top-level command, which sets the language and turns errors into messages and exit statuses."""

    def __init__(self, *, sections: Sequence[tuple[Message, Sequence[click.Command]]], **settings: Any) -> None:
        """`sections` holds each heading of the help, with the commands that are listed under it."""
        super().__init__(commands=[each for _, members in sections for each in members], **settings)
        self.sections = sections

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, EOFError) as error:
            # click would take the one for a reader that left, with a status of 1, and the other for Ctrl-D.
            raise RuntimeError(error) from error

    def main(self, args: Sequence[str] | None = None, prog_name: str | None = None, *_: Any, **extra: Any) -> NoReturn:
        arguments = sys.argv[1:] if args is None else args
        printing.prepare_streams()
        # Every caution is printed as a note, so its warning would only repeat it.
        with speaking(_language(arguments), command_line=True), warnings.catch_warnings():
            warnings.simplefilter("ignore", BaserateWarning)
            try:
                status = super().main(
                    arguments or ["--help"], prog_name, standalone_mode=False, windows_expand_args=False, **extra
                )
            except SystemExit:
                raise  # after completing a word for the shell
            except BaseException as error:  # A panic in Rust is no Exception.
                status = _status_after(error)
        sys.exit(status or 0)
