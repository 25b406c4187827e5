"""Standard output and error, which may be closed, full, or in a code page that lacks some of our signs."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from baserate._text import layout, progress
from baserate._text.messages import bad_input
from baserate._text.safe import LOOK_ALIKE


def prepare() -> None:
    # A closed stream is None, and print() would then send the notes to standard output.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=LOOK_ALIKE)


def _discard(stream: TextIO) -> None:
    """Send the rest nowhere. What is still buffered would otherwise fail again on the way out."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


def _is_closed_pipe(error: OSError) -> bool:
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)


@contextmanager
def printing() -> Iterator[None]:
    """A reader such as `head` may leave early. The run goes on, so that its status is still its verdict."""
    with progress.aside():
        try:
            yield
            sys.stdout.flush()
        except OSError as error:
            _discard(sys.stdout)
            if not _is_closed_pipe(error):
                raise bad_input("Cannot write the output: {reason}.", reason=error.strerror) from error


def tell(text: object, *, wrapped: bool = False) -> None:
    """A paragraph on standard error. Unless `wrapped`, or on a terminal, it is kept on one line for a log."""
    with progress.aside():
        try:
            print(layout.wrap(str(text), "  ") if wrapped or sys.stderr.isatty() else text, file=sys.stderr, flush=True)
        except OSError:
            _discard(sys.stderr)
