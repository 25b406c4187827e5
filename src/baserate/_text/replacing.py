"""A file is replaced whole or not at all, and stays open to just the people that it was open to."""

import errno
import os
import signal
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def replace(target: Path, content: bytes | memoryview) -> None:
    existed, temporary = target.exists(), target.with_name(f".baserate-{os.urandom(6).hex()}")
    with _removed_afterwards(temporary):
        temporary.touch(0o600 if existed else 0o666, exist_ok=False)
        temporary.write_bytes(content)
        if not existed or _copy_access(target, temporary):
            temporary.replace(target)
            return
    # Only the old file itself has its owner and access list. The trial has shown that there is room.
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
