"""A local file or standard input, and its format, which is told by content because names often lie."""

import gzip
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, cast

import polars as pl

from baserate._data.files import limits
from baserate._text.messages import Message, msg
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
_FOREIGN = {
    "bzip2": rb"BZh[1-9]1AY",
    "xz": rb"\xfd7zXZ",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "7z": rb"7z\xbc\xaf",
    "tar": rb"(?s).{257}ustar[\0 ]",
    "PDF": rb"%PDF-",
    "SQLite": rb"SQLite format 3\0",
    "HTML/XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)",
    "JSON": rb"(\xef\xbb\xbf)?\s*\[\s*[\[{]",
}


@dataclass(frozen=True)
class Source:
    """Bytes that can be read again from the start. A pipe's are held in memory."""

    name: Message
    content: Path | bytes
    kind: Kind = "text"
    gzipped: bool = False

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def packed(self) -> IO[bytes]:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.packed() as stream:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if self.gzipped else stream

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
def guarded(name: Message) -> Iterator[None]:
    """Turn whatever a library raises over a bad file into an InputError."""
    try:
        yield
    except (InputError, MemoryError, Warning):
        raise
    except BaseException as error:
        # A panic in Rust is not an Exception, and each library has a class of its own for it.
        if not isinstance(error, Exception | pl.exceptions.PanicException) and type(error).__name__ != "PanicException":
            raise
        if isinstance(error, OSError) and error.strerror:
            raise InputError(
                msg(
                    "Cannot read {file}: {reason}. Check the path and its permissions.",
                    file=name,
                    reason=error.strerror,
                )
            ) from error
        raise damaged(name, (str(error) or type(error).__name__).splitlines()[0][:200]) from error


def reading(path: PathLike) -> AbstractContextManager[None]:
    """Guards the collecting of a scan, since damage inside a file shows only when its rows are read."""
    return guarded(named(path))


def damaged(name: Message, reason: object) -> InputError:
    return InputError(
        msg(
            "Cannot read {file}: it is truncated or corrupt ({reason}). Save or copy it again.",
            file=name,
            reason=reason,
        )
    )


def encrypted(name: Message) -> InputError:
    return InputError(msg("Cannot read {file}: it is encrypted. Save a copy without the password.", file=name))


def empty(name: Message) -> InputError:
    return InputError(msg("Cannot read {file}: it is empty. It needs a row of column names, then the data.", file=name))


def foreign(name: Message, kind: str) -> InputError:
    return InputError(
        msg(
            "Cannot read {file}: its format is {kind}. Unpack it, or save the table as CSV, xlsx or Parquet.",
            file=name,
            kind=kind,
        )
    )


def long_line(name: Message) -> InputError:
    return InputError(
        msg(
            "Cannot read {file}: a line is longer than the limit of {limit} MiB. Check that it is a table.",
            file=name,
            limit=limits.LINE_BYTES // limits.MIB,
        )
    )


def signature(head: bytes) -> Kind | None:
    return next((kind for kind, pattern in _SIGNATURES.items() if re.match(pattern, head)), None)


def open_source(path: PathLike) -> Source:
    name = named(path)
    with guarded(name):
        content = _content(path, name)
        gzipped = Source(name, content).head().startswith(b"\x1f\x8b")
        head = Source(name, content, gzipped=gzipped).head()
    if not head:
        raise empty(name)
    if head[8:17] == b"ENCRYPTED" and b"\0" in head[:8]:
        raise encrypted(name)
    kind = signature(head) or ("por" if b"SPSS PORT FILE" in head[:200] else None)
    if kind and gzipped:
        raise foreign(name, "gzip")
    for other, pattern in _FOREIGN.items():
        if not kind and re.match(pattern, head):
            raise foreign(name, other)
    is_json = re.match(_JSON_START, head.replace(b"\0", b"")) or re.search(_JSON_NAME, os.fspath(path))
    return Source(name, content, kind or ("jsonl" if is_json else "text"), gzipped)


def _content(path: PathLike, name: Message) -> Path | bytes:
    if os.fspath(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError(msg("Nothing is piped to standard input. Pipe a table in, or give a file name."))
        return _drain(sys.stdin.buffer, name) if hasattr(sys.stdin, "buffer") else sys.stdin.read().encode()
    file = local(path)
    if "\0" in str(file) or not file.exists():
        if re.match(r"\w{2,}:/", os.fspath(path)):
            raise InputError(msg("{file} is a URL. Download the file, and give its path.", file=name))
        raise InputError(msg("There is no file {file}. Check the path; wildcards are not expanded.", file=name))
    if file.is_dir():
        raise InputError(msg("{file} is a folder with no Parquet files in it. Give the name of a file.", file=name))
    if file.is_file():
        return file
    with file.open("rb") as pipe:
        return _drain(pipe, name)


def _drain(pipe: IO[bytes], name: Message) -> bytes:
    held = io.BytesIO()
    is_text = True
    while chunk := pipe.read(2 * limits.LINE_BYTES):
        if not held.tell():
            is_text = not signature(chunk) and not chunk.startswith(b"\x1f\x8b")
        if is_text and len(chunk) == 2 * limits.LINE_BYTES and b"\n" not in chunk and b"\r" not in chunk:
            raise long_line(name)
        held.write(chunk)
    return held.getvalue()
