"""Writing a file: never over an input or a file of another kind, whole or not at all, and with its old permissions."""

import errno
import os
import signal
import stat
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from baserate._wording.messages import Message, bad_input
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
        # An input that cannot be opened is reported when it is read.
        with suppress(OSError):
            if os.path.realpath(other) == os.path.realpath(path) or Path(other).samefile(path):
                raise bad_input("'{path}' is already in use as an input or output. Give another name.", path=path)


def table_format(path: PathLike, endings: Collection[str]) -> str:
    """Return the ending of a table's file name, which must be one of these."""
    if (ending := Path(path).suffix.lower()) not in endings:
        raise bad_input(
            "Cannot tell a table's format from '{path}'. End its name with one of {endings:join}.",
            path=path,
            endings=endings,
        )
    return ending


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
    """Check the destination and write it. A regular file is replaced whole; a pipe or a device is written into."""
    check_destination(path, kind)
    old = _status(path)
    try:
        if old and not stat.S_ISREG(old.st_mode):
            Path(path).write_bytes(content)
        else:
            _replace(Path(path).resolve(), content)
    except OSError as error:
        raise _cannot_write(path, error) from error


def _replace(target: Path, content: bytes | memoryview) -> None:
    """Write a temporary file and rename it over the target, keeping the target's permissions."""
    existed, temporary = target.exists(), target.with_name(f".baserate-{os.urandom(6).hex()}")
    with _removed_afterwards(temporary):
        temporary.touch(0o600 if existed else 0o666, exist_ok=False)
        temporary.write_bytes(content)
        if not existed or _copy_access(target, temporary):
            temporary.replace(target)
            return
    # Overwriting in place keeps the owner and access list. The temporary copy has shown that the disk has room.
    target.write_bytes(content)


def _copy_access(old: Path, new: Path) -> bool:
    """Whether the new file could be given the old one's owner, mode and extended attributes, which hold its ACL."""
    if sys.platform != "linux":
        return False
    status = old.stat()
    try:
        os.chown(new, status.st_uid, status.st_gid)
        wanted, inherited = _attributes(old), _attributes(new)
        # A folder's default ACL is handed to every new file.
        for name in inherited.keys() - wanted.keys():
            os.removexattr(new, name)
        for name, value in wanted.items() - inherited.items():
            os.setxattr(new, name, value)
        new.chmod(stat.S_IMODE(status.st_mode))
    except OSError:
        return False
    return True


def _attributes(file: Path) -> dict[str, bytes]:
    try:
        return {name: os.getxattr(file, name) for name in os.listxattr(file)}
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}


@contextmanager
def _removed_afterwards(file: Path) -> Iterator[None]:
    """Delete a file on leaving the block, even on SIGTERM or SIGHUP, which skip every `finally`."""

    def end(number: int, _: object) -> None:
        file.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    endings = [signal.SIGTERM, *([signal.SIGHUP] if hasattr(signal, "SIGHUP") else [])]
    in_charge = threading.current_thread() is threading.main_thread()
    ours = [number for number in endings if in_charge and signal.getsignal(number) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, end)
    try:
        yield
    finally:
        file.unlink(missing_ok=True)
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
