"""What every command shares: its language, its streams, and how it ends."""

import io
import locale
import os
import sys
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

import click

from baserate._cli.help import page
from baserate._text import layout, progress
from baserate._text.messages import LANGUAGES, bad_input, msg, speaking
from baserate.errors import BaserateWarning, InputError

FAILED, BAD_INPUT = 1, 2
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


def tell(text: object, *, wrapped: bool = False) -> None:
    """A paragraph on standard error. Unless `wrapped`, or on a terminal, it is kept on one line for a log."""
    with progress.aside():
        print(layout.wrap(str(text), "  ") if wrapped or sys.stderr.isatty() else text, file=sys.stderr, flush=True)


class Command(click.Command):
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

    def get_help(self, ctx: click.Context) -> str:
        return page(self, ctx)

    def invoke(self, ctx: click.Context) -> Any:
        with progress.progress(msg("Working")):
            return super().invoke(ctx)


class Program(click.Group):
    def get_help(self, ctx: click.Context) -> str:
        return page(self, ctx)

    def main(self, args: Sequence[str] | None = None, prog_name: str | None = None, *_: Any, **extra: Any) -> NoReturn:
        arguments = sys.argv[1:] if args is None else args
        # A closed standard output is None, which takes nothing.
        sys.stdout = sys.stdout or io.StringIO()
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        # Every caution is printed as a note, so its warning would only repeat it.
        with speaking(_language(arguments), command_line=True), warnings.catch_warnings():
            warnings.simplefilter("ignore", BaserateWarning)
            try:
                # click itself ends quietly on a closed pipe.
                super().main(
                    arguments or ["--help"], prog_name, standalone_mode=False, windows_expand_args=False, **extra
                )
            except (InputError, click.UsageError) as error:
                tell(
                    msg(
                        "Error: {message}",
                        message=_usage_message(error) if isinstance(error, click.UsageError) else error,
                    )
                )
                sys.exit(BAD_INPUT)
            except OSError as error:
                # Only a failed write to a stream has a number and no file name.
                if error.filename or not error.errno:
                    raise
                # What is still buffered would fail again on the way out.
                with suppress(OSError):
                    sys.stdout.close()
                tell(
                    msg(
                        "Error: {message}",
                        message=msg("Cannot write the output: {reason}.", reason=error.strerror),
                    )
                )
                sys.exit(BAD_INPUT)
            except click.Abort:
                sys.exit(_INTERRUPTED)
        sys.exit(0)
