"""Opening a local file or standard input, telling its format from its content, and wording its errors."""

import functools
import gzip
import io
import os
import re
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Literal, cast

import polars as pl

from baserate._wording.messages import Message, bad_input, msg
from baserate._writing import PathLike
from baserate.errors import InputError

MIB = 2**20

# The limits on a file's size. docs/input-formats.md lists them.
LINE_BYTES = 4 * MIB
COLUMNS = 100_000
WORKBOOK_BYTES = 1024 * MIB
SHEET_CELLS = 50_000_000
# The header must be within this many rows of the top.
HEADER_ROWS = 1000

_IMPORTING_PROCESS = os.getpid()
_FORK_TRIAL_SECONDS = 3

FileFormat = Literal[
    "text", "jsonl", "parquet", "arrow", "arrows", "workbook", "sav", "por", "dta", "sas7bdat", "xport"
]

COLUMNAR = ("parquet", "arrow", "arrows")

_HEAD_BYTES = 4096
_SIGNATURES: dict[FileFormat, bytes] = {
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
_LENIENT_POLARS = ("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "POLARS_IMPORT_INTERVAL_AS_STRUCT")
_POLARS_LIMITS = {
    "rt64": msg('it has more than 4,294,967,295 rows. To raise that limit, run: pip install "polars[rt64]"'),
    "precision must be": msg("a column has decimals of more than 38 digits. Convert it to a float or to text."),
}
# polars, calamine and ReadStat have no exception class for a corrupt file, only these messages.
_CORRUPTION = (
    r"out.of.spec|Invalid thrift|Cfb error|Cannot detect file format"
    r"|Unable to read from file|did not contain the expected number|Invalid file"
)


@dataclass(frozen=True)
class ParquetFileList(os.PathLike[str]):
    """Several Parquet files, which are read as if they were the only files in the folder `root`."""

    root: Path
    files: tuple[Path, ...]

    def __fspath__(self) -> str:
        return str(self.root)


@dataclass
class BufferedStdin(os.PathLike[str]):
    """A path for standard input, or another pipe, that keeps its content, so that it can be read a second time."""

    content: bytes | None = None
    origin: str = "-"

    def __fspath__(self) -> str:
        return self.origin


@dataclass(frozen=True)
class HeldFile(os.PathLike[str]):
    """A file that arrived as bytes. Its path is standard input's, so its `name` is never looked up on disk."""

    name: str
    content: bytes = field(repr=False)

    def __fspath__(self) -> str:
        return "-"


@dataclass(frozen=True)
class FileSource:
    """A file, a folder of Parquet files, or a pipe's bytes held in memory. It can be read more than once.

    `name` is for messages. `path` is the file on disk, also when `content` is a copy of it in memory.
    """

    name: Message
    content: Path | bytes
    kind: FileFormat = "text"
    gzipped: bool = False
    path: Path | None = None
    listed: ParquetFileList | None = None

    @property
    def is_folder(self) -> bool:
        return self.path is None and isinstance(self.content, Path)

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def open_raw(self) -> IO[bytes]:
        """Open the bytes as they are stored, without decompressing them."""
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def decompressed(self, stream: IO[bytes]) -> IO[bytes]:
        return cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if self.gzipped else stream

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.open_raw() as stream:
            yield self.decompressed(stream)

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)


def _name_of(path: PathLike) -> str:
    return path.name if isinstance(path, HeldFile) else os.fspath(path)


def display_name(path: PathLike) -> Message:
    """Return how messages refer to a path."""
    return msg("standard input") if (name := _name_of(path)) == "-" else msg("'{path}'", path=name)


def local_path(path: PathLike) -> Path:
    """Make a path absolute, so that no library mistakes it for a URL."""
    given = Path(path)
    return (given.expanduser() if given.parts[:1] == ("~",) else given).absolute()


def format_from_signature(head: bytes) -> FileFormat | None:
    """Return the binary format that a file's first bytes announce, if any."""
    return next((kind for kind, pattern in _SIGNATURES.items() if re.match(pattern, head)), None)


def open_source(path: PathLike, *, in_memory: bool = False) -> FileSource:
    """Tell a file's format. With `in_memory` it is read at once, so that it cannot change between two passes."""
    name = display_name(path)
    with file_errors(name):
        content = _content(path, name)
        file = content if isinstance(content, Path) else None
        content = file.read_bytes() if file and in_memory else content
        gzipped = FileSource(name, content).head().startswith(b"\x1f\x8b")
        head = FileSource(name, content, gzipped=gzipped).head()
    if not head:
        raise empty_file(name)
    if head[8:17] == b"ENCRYPTED" and b"\0" in head[:8]:
        raise encrypted_file(name)
    kind = format_from_signature(head) or ("por" if b"SPSS PORT FILE" in head[:200] else None)
    if kind and gzipped:
        raise unsupported_format(name, "gzip")
    is_json = re.match(_JSON_START, head.replace(b"\0", b"")) or re.search(_JSON_NAME, _name_of(path))
    return FileSource(name, content, kind or ("jsonl" if is_json else "text"), gzipped, file)


def _content(path: PathLike, name: Message) -> Path | bytes:
    """Return the path of a regular file, or the bytes of standard input or another pipe."""
    if isinstance(path, HeldFile):
        return path.content
    if isinstance(path, BufferedStdin):
        path.content = path.content or cast(bytes, _content(path.origin, name))
        return path.content
    if os.fspath(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise bad_input("Nothing is piped to standard input. Pipe a table in, or give a file name.")
        return _read_pipe(sys.stdin.buffer, name) if hasattr(sys.stdin, "buffer") else sys.stdin.read().encode()
    file = local_path(path)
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
        return _read_pipe(pipe, name)


def _read_pipe(pipe: IO[bytes], name: Message) -> bytes:
    """Read a pipe to its end, but refuse an endless line of text before it takes all the memory."""
    chunks = [pipe.read(2 * LINE_BYTES)]
    is_text = not format_from_signature(chunks[0]) and not chunks[0].startswith(b"\x1f\x8b")
    while len(chunks[-1]) == 2 * LINE_BYTES:
        if is_text and b"\n" not in chunks[-1] and b"\r" not in chunks[-1]:
            raise line_too_long(name)
        chunks.append(pipe.read(2 * LINE_BYTES))
    return b"".join(chunks)


def file_errors(name: Message) -> AbstractContextManager[None]:
    """Turn any library's exception within the block into an InputError about the named file."""
    return translating_errors(partial(_file_error, name))


@contextmanager
def translating_errors(explained: Callable[[BaseException], InputError]) -> Iterator[None]:
    """Turn any library's exception within the block into the InputError that `explained` makes of it."""
    require_working_polars()
    try:
        with _lenient_polars():
            yield
    except (InputError, MemoryError, Warning):
        raise
    except BaseException as error:
        # A panic in Rust is not an Exception, and each library has a class of its own for it.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise explained(error) from error


def _file_error(name: Message, error: BaseException) -> InputError:
    """Word a library's exception. The file is called corrupt only if the exception is known to mean that."""
    said = str(error).partition("\n")[0][:200]
    if reason := next((text for sign, text in _POLARS_LIMITS.items() if sign in str(error)), None):
        return unreadable(name, reason)
    if isinstance(error, OSError) and error.filename:
        return unreadable(name, msg("{reason}. Check the path and its permissions.", reason=error.strerror))
    if isinstance(error, EOFError | gzip.BadGzipFile | zlib.error) or re.search(_CORRUPTION, said):
        return corrupt_file(name, said)
    return bad_input(
        "Reading {file} stopped at an error that baserate does not know ({kind}: {reason}). If other programs can "
        "read it, the fault is in baserate or a library: please report it, and meanwhile try another format.",
        file=name,
        kind=type(error).__name__,
        reason=said,
    )


@contextmanager
def _lenient_polars() -> Iterator[None]:
    """Set the `_LENIENT_POLARS` variables within the block, unless the user or an enclosing block has set them."""
    if not (unset := [name for name in _LENIENT_POLARS if name not in os.environ]):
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


def require_working_polars() -> None:
    """Refuse to read in a forked process in which polars would hang."""
    if os.getpid() != _IMPORTING_PROCESS and not _polars_responds(os.getpid()):
        raise bad_input(
            "This process was forked after a file was read, and reading here would hang. Start workers with "
            "multiprocessing.get_context('spawn'), or read the file first and pass them arrays."
        )


@functools.cache
def _polars_responds(process: int) -> bool:
    """Try a tiny read, once in each process: nothing else shows whether polars' threads were lost in a fork."""
    trial = threading.Thread(target=pl.read_csv, args=(b"a\n1\n",), daemon=True)
    trial.start()
    trial.join(_FORK_TRIAL_SECONDS)
    return not trial.is_alive()


def unreadable(name: Message, reason: Message) -> InputError:
    return bad_input("Cannot read {file}: {reason}", file=name, reason=reason)


def corrupt_file(name: Message, reason: object) -> InputError:
    return unreadable(name, msg("it is truncated or corrupt ({reason}). Save or copy it again.", reason=reason))


def encrypted_file(name: Message) -> InputError:
    return unreadable(name, msg("it is encrypted. Save a copy without the password."))


def empty_file(name: Message) -> InputError:
    return unreadable(name, msg("it is empty. It needs a row of column names, then the data."))


def unsupported_format(name: Message, kind: str) -> InputError:
    return unreadable(
        name, msg("its format is {kind}. Unpack it, or save the table as CSV, xlsx or Parquet.", kind=kind)
    )


def line_too_long(name: Message) -> InputError:
    limit = LINE_BYTES // MIB
    return unreadable(name, msg("a line is longer than the limit of {n} MiB. Check that it is a table.", n=limit))
