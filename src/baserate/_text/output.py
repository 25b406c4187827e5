"""Where a file may be written: never over an input, a protected file, or a file of another kind."""

import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from baserate._text import replacing
from baserate._text.messages import Message, bad_input
from baserate.errors import InputError

PathLike = str | os.PathLike[str]

_HEAD_BYTES = 1 << 18


@dataclass(frozen=True)
class OutputKind:
    """What an output is called, and how to recognise an earlier one by its content.

    That also protects an input which came by a way that no name shows, such as a pipe or a data frame.
    """

    name: Message
    recognises: Callable[[Path], object]


def head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_HEAD_BYTES)


def _cannot_write(path: PathLike, error: Exception) -> InputError:
    reason = getattr(error, "strerror", None) or error
    return bad_input("Cannot write '{path}': {reason}. Choose another place.", path=path, reason=reason)


def _status(path: PathLike) -> os.stat_result | None:
    try:
        return Path(path).stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise _cannot_write(path, error) from error


def _require_replaceable(path: PathLike, status: os.stat_result, kind: OutputKind) -> None:
    # Root may write anything, but a file that was made read-only is meant to stay.
    if not (os.access(path, os.W_OK) and status.st_mode & 0o222):
        raise bad_input("'{path}' is read-only, so it is not replaced. Give another name.", path=path)
    try:
        replaceable = not status.st_size or kind.recognises(Path(path))
    except OSError as error:
        raise _cannot_write(path, error) from error
    if not replaceable:
        raise bad_input(
            "'{path}' exists and is not {kind}, so it is not replaced. Give another name, or delete it first.",
            path=path,
            kind=kind.name,
        )


def require_unused(path: PathLike, used: Iterable[PathLike]) -> None:
    for other in used:
        # An input that cannot be reached is its reader's to report.
        with suppress(OSError):
            if os.path.realpath(other) == os.path.realpath(path) or Path(other).samefile(path):
                raise bad_input("'{path}' is already in use as an input or output. Give another name.", path=path)


def check_destination(path: PathLike, kind: OutputKind) -> None:
    """Refuse a path that cannot or must not be written, before any work is spent on it."""
    status = _status(path)
    if status and stat.S_ISDIR(status.st_mode):
        raise bad_input("'{path}' is a folder. Give a file name.", path=path)
    if not Path(path).parent.is_dir():
        raise bad_input("Cannot write '{path}': its folder does not exist. Create it first.", path=path)
    if status and stat.S_ISREG(status.st_mode):
        _require_replaceable(path, status, kind)


def write(path: PathLike, content: bytes | memoryview, kind: OutputKind) -> None:
    """Every file is written here. A pipe or a device is written into."""
    check_destination(path, kind)
    old = _status(path)
    try:
        if old and not stat.S_ISREG(old.st_mode):
            Path(path).write_bytes(content)
        else:
            replacing.replace(Path(path).resolve(), content)
    except OSError as error:
        raise _cannot_write(path, error) from error
