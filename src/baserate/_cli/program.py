"""What every command shares: its language, its streams, and how it ends."""

import locale
import os
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from baserate._cli import streams
from baserate._cli.help import page
from baserate._cli.streams import tell
from baserate._text import progress
from baserate._text.messages import LANGUAGES, bad_input, msg, speaking
from baserate._text.safe import printable
from baserate.errors import BaserateWarning, InputError

# Python and click both end with 1 when they give up, but pipelines take that for a failed requirement.
FAILED, BAD_INPUT, CRASHED = 1, 2, 3
_INTERRUPTED = 130


def _language(arguments: Sequence[str]) -> str:
    """Found before parsing, so that errors in the other arguments are told in it."""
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


def _tell_error(message: object) -> None:
    tell(msg("Error: {message}", message=message))


def _status_after(error: BaseException) -> int:
    """Tell what stopped the command."""
    if isinstance(error, InputError | click.UsageError):
        _tell_error(_usage_message(error) if isinstance(error, click.UsageError) else error)
        return BAD_INPUT
    if isinstance(error, click.Abort | KeyboardInterrupt):
        return _INTERRUPTED
    if isinstance(error, MemoryError):
        _tell_error(msg("The memory ran out. Large data can be counted block by block, from Parquet."))
        return CRASHED
    for line in "".join(traceback.format_exception(error)).splitlines():
        tell(printable(line))
    _tell_error(msg("baserate stopped at a fault of its own. Please report it, with the lines above."))
    return CRASHED


class _PrintsHelp(click.Command):
    def get_help(self, ctx: click.Context) -> str:
        return page(self, ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click prints the help and the version as it parses."""
        with streams.printing():
            return super().parse_args(ctx, args)
        raise click.exceptions.Exit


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
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, EOFError) as error:
            # click would take the one for a reader that left, with a status of 1, and the other for Ctrl-D.
            raise RuntimeError(error) from error

    def main(self, args: Sequence[str] | None = None, prog_name: str | None = None, *_: Any, **extra: Any) -> NoReturn:
        arguments = sys.argv[1:] if args is None else args
        streams.prepare()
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
