"""A local file or standard input, and its format, which is told by content because names often lie."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Literal, cast

import polars as pl

from baserate._data.files import limits
from baserate._data.forks import require_threads
from baserate._text.messages import Message, bad_input, msg
from baserate._text.output import PathLike
from baserate.errors import InputError

Kind = Literal["text", "jsonl", "parquet", "arrow", "arrows", "workbook", "sav", "por", "dta", "sas7bdat", "xport"]

COLUMNAR = ("parquet", "arrow", "arrows")

_HEAD_BYTES = 4096
_SIGNATURES: dict[Kind, bytes] = {
    "parquet": rb"PAR[1E](?![ -~\t\r\n])",
    "arrow": rb"ARROW1\0",
    "arrows": rb"\xff\xff\xff\xff",
    "workbook": rb"PK\x03\x04|PK\x05\x06|\xd0\xcf\x11\xe0",
    "sav": rb"\$FL[23]@",
    "dta": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_JSON_START = rb'(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*\{\s*["}]'
_JSON_NAME = r"(?i)\.(jsonl|ndjson)(\.gz)?$"
# Without these, polars refuses a time zone such as +05:30 and panics at an interval, even in a column that is not read.
_TOLERANCES = ("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "POLARS_IMPORT_INTERVAL_AS_STRUCT")
_BEYOND_POLARS = {
    "rt64": msg('it has more than 4,294,967,295 rows. To raise that limit, run: pip install "polars[rt64]"'),
    "precision must be": msg("a column has decimals of more than 38 digits. Convert it to a float or to text."),
}
# How polars, calamine and ReadStat say that a file breaks its format. They have no class of error for that.
_DAMAGE = (
    r"out.of.spec|Invalid thrift|Cfb error|Cannot detect file format"
    r"|Unable to read from file|did not contain the expected number|Invalid file"
)


@dataclass(frozen=True)
class Listed(os.PathLike[str]):
    """It stands in for a folder that holds just these `files`."""

    root: Path
    files: tuple[Path, ...]

    def __fspath__(self) -> str:
        return str(self.root)


@dataclass
class Piped(os.PathLike[str]):
    """It stands in for standard input, and keeps what it held for a second reading."""

    content: bytes | None = None

    def __fspath__(self) -> str:
        return "-"


@dataclass(frozen=True)
class Source:
    """Bytes that can be read again from the start. A pipe's are held in memory."""

    name: Message
    content: Path | bytes
    kind: Kind = "text"
    gzipped: bool = False
    path: Path | None = None
    listed: Listed | None = None

    @property
    def is_folder(self) -> bool:
        return self.path is None and isinstance(self.content, Path)

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def packed(self) -> IO[bytes]:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def unpacked(self, stream: IO[bytes]) -> IO[bytes]:
        return cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if self.gzipped else stream

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.packed() as stream:
            yield self.unpacked(stream)

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)


def named(path: PathLike) -> Message:
    return msg("standard input") if os.fspath(path) == "-" else msg("'{path}'", path=os.fspath(path))


def local(path: PathLike) -> Path:
    """The path in a form that no library takes for a URL."""
    given = Path(path)
    return (given.expanduser() if given.parts[:1] == ("~",) else given).absolute()


@contextmanager
def _any_column_type() -> Iterator[None]:
    """Each file of a folder is guarded within the folder's own guard, and then there is nothing to do."""
    if not (unset := [name for name in _TOLERANCES if name not in os.environ]):
        yield
        return
    os.environ.update(dict.fromkeys(unset, "1"))
    pl.Config.reload_env_vars()
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)
        pl.Config.reload_env_vars()


@contextmanager
def explaining(explained: Callable[[BaseException], InputError]) -> Iterator[None]:
    """Turn whatever is raised while a source is read into an InputError."""
    require_threads()
    try:
        with _any_column_type():
            yield
    except (InputError, MemoryError, Warning):
        raise
    except BaseException as error:
        # A panic in Rust is not an Exception, and each library has a class of its own for it.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise explained(error) from error


def guarded(name: Message) -> AbstractContextManager[None]:
    """For a file."""
    return explaining(partial(_explained, name))


def _explained(name: Message, error: BaseException) -> InputError:
    """The file is blamed only for an error that is known to mean damage."""
    said = str(error).partition("\n")[0][:200]
    if reason := next((text for sign, text in _BEYOND_POLARS.items() if sign in str(error)), None):
        return unreadable(name, reason)
    if isinstance(error, OSError) and error.filename:
        return unreadable(name, msg("{reason}. Check the path and its permissions.", reason=error.strerror))
    if isinstance(error, EOFError | gzip.BadGzipFile | zlib.error) or re.search(_DAMAGE, said):
        return damaged(name, said)
    return bad_input(
        "Reading {file} stopped at an error that baserate does not know ({kind}: {reason}). If other programs can "
        "read it, the fault is in baserate or a library: please report it, and meanwhile try another format.",
        file=name,
        kind=type(error).__name__,
        reason=said,
    )


def reading(path: PathLike) -> AbstractContextManager[None]:
    """Guards the collecting of a scan, since damage inside a file shows only when its rows are read."""
    return guarded(named(path))


def unreadable(name: Message, reason: Message) -> InputError:
    return bad_input("Cannot read {file}: {reason}", file=name, reason=reason)


def damaged(name: Message, reason: object) -> InputError:
    return unreadable(name, msg("it is truncated or corrupt ({reason}). Save or copy it again.", reason=reason))


def encrypted(name: Message) -> InputError:
    return unreadable(name, msg("it is encrypted. Save a copy without the password."))


def empty(name: Message) -> InputError:
    return unreadable(name, msg("it is empty. It needs a row of column names, then the data."))


def foreign(name: Message, kind: str) -> InputError:
    return unreadable(
        name, msg("its format is {kind}. Unpack it, or save the table as CSV, xlsx or Parquet.", kind=kind)
    )


def long_line(name: Message) -> InputError:
    limit = limits.LINE_BYTES // limits.MIB
    return unreadable(name, msg("a line is longer than the limit of {n} MiB. Check that it is a table.", n=limit))


def signature(head: bytes) -> Kind | None:
    return next((kind for kind, pattern in _SIGNATURES.items() if re.match(pattern, head)), None)


def open_source(path: PathLike, *, held: bool = False) -> Source:
    """With `held` a file is read once, into memory, so that it cannot change between two passes."""
    name = named(path)
    with guarded(name):
        content = _content(path, name)
        file = content if isinstance(content, Path) else None
        content = file.read_bytes() if file and held else content
        gzipped = Source(name, content).head().startswith(b"\x1f\x8b")
        head = Source(name, content, gzipped=gzipped).head()
    if not head:
        raise empty(name)
    if head[8:17] == b"ENCRYPTED" and b"\0" in head[:8]:
        raise encrypted(name)
    kind = signature(head) or ("por" if b"SPSS PORT FILE" in head[:200] else None)
    if kind and gzipped:
        raise foreign(name, "gzip")
    is_json = re.match(_JSON_START, head.replace(b"\0", b"")) or re.search(_JSON_NAME, os.fspath(path))
    return Source(name, content, kind or ("jsonl" if is_json else "text"), gzipped, file)


def _content(path: PathLike, name: Message) -> Path | bytes:
    if isinstance(path, Piped):
        path.content = path.content or cast(bytes, _content("-", name))
        return path.content
    if os.fspath(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise bad_input("Nothing is piped to standard input. Pipe a table in, or give a file name.")
        return _drain(sys.stdin.buffer, name) if hasattr(sys.stdin, "buffer") else sys.stdin.read().encode()
    file = local(path)
    if "\0" in str(file) or not file.exists():
        if re.match(r"\w{2,}:/", os.fspath(path)):
            raise bad_input(
                "{file} is a URL, and only local files are read. Download it, or in Python pass "
                "data=polars.scan_parquet(url). The guide 'Data too large for memory' has recipes for object "
                "storage and warehouses.",
                file=name,
            )
        raise bad_input("There is no file {file}. Check the path; wildcards are not expanded.", file=name)
    if file.is_dir():
        raise bad_input("{file} is a folder with no Parquet files in it. Give the name of a file.", file=name)
    if file.is_file():
        return file
    with file.open("rb") as pipe:
        return _drain(pipe, name)


def _drain(pipe: IO[bytes], name: Message) -> bytes:
    """An endless line of text is refused before it takes all the memory."""
    chunks = [pipe.read(2 * limits.LINE_BYTES)]
    is_text = not signature(chunks[0]) and not chunks[0].startswith(b"\x1f\x8b")
    while len(chunks[-1]) == 2 * limits.LINE_BYTES:
        if is_text and b"\n" not in chunks[-1] and b"\r" not in chunks[-1]:
            raise long_line(name)
        chunks.append(pipe.read(2 * limits.LINE_BYTES))
    return b"".join(chunks)
