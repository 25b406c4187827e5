"""Files are written whole or not at all, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from baserate._text.messages import msg
from baserate.errors import InputError

PathLike = str | os.PathLike[str]


def check_destination(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a path that cannot or must not be written, before any work is spent on it."""
    path = Path(path)
    if path.is_dir():
        raise InputError(msg("'{path}' is a folder. Give a file name.", path=path))
    if not path.parent.is_dir():
        raise InputError(msg("Cannot write '{path}': its folder does not exist. Create it first.", path=path))
    for source in map(Path, inputs):
        if source.resolve() == path.resolve() or (source.exists() and path.exists() and source.samefile(path)):
            raise InputError(msg("'{path}' is already in use as an input or output. Give another name.", path=path))


@contextmanager
def writing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place only if the block succeeds."""
    check_destination(path)
    target = Path(path).resolve()
    temporary = target.with_name(f".baserate-{os.urandom(6).hex()}{target.suffix}")
    try:
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise InputError(
            msg("Cannot write '{path}': {reason}. Choose another place.", path=path, reason=error.strerror or error)
        ) from error
    finally:
        temporary.unlink(missing_ok=True)
