"""Files are written whole or not at all, and never over an input."""

import os
import signal
import stat
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from baserate._text.messages import bad_input
from baserate.errors import InputError

PathLike = str | os.PathLike[str]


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


def check_destination(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a path that cannot or must not be written, before any work is spent on it."""
    status = _status(path)
    if status and stat.S_ISDIR(status.st_mode):
        raise bad_input("'{path}' is a folder. Give a file name.", path=path)
    if not Path(path).parent.is_dir():
        raise bad_input("Cannot write '{path}': its folder does not exist. Create it first.", path=path)
    for source in inputs:
        # An input that cannot be reached is its reader's to report.
        with suppress(OSError):
            if os.path.realpath(source) == os.path.realpath(path) or Path(source).samefile(path):
                raise bad_input("'{path}' is already in use as an input or output. Give another name.", path=path)


@contextmanager
def _removed_afterwards(file: Path) -> Iterator[None]:
    """Even if the process is told to end, which skips every `finally`."""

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


@contextmanager
def writing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` only if the block succeeds.

    A file that is replaced keeps its permissions. A pipe or a device is written into.
    """
    check_destination(path)
    old, target = _status(path), Path(path).resolve()
    try:
        if old and not stat.S_ISREG(old.st_mode):
            yield Path(path)
            return
        temporary = target.with_name(f".baserate-{os.urandom(6).hex()}")
        with _removed_afterwards(temporary):
            temporary.touch(0o600 if old else 0o666, exist_ok=False)
            yield temporary
            if old:
                _as_private_as(old, temporary)
            temporary.replace(target)
    except OSError as error:
        raise _cannot_write(path, error) from error


def _as_private_as(old: os.stat_result, file: Path) -> None:
    mode, new = stat.S_IMODE(old.st_mode), file.stat()
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            with suppress(PermissionError):
                os.chown(file, owner, group)
    # What one group was allowed must not pass to another.
    file.chmod(mode if file.stat().st_gid == old.st_gid else mode & ~stat.S_IRWXG)
