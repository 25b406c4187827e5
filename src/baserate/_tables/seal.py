"""A checksum inside a table's file. People go on writing in such files, which must then not be replaced."""

import io
import re
import zipfile
import zlib
from pathlib import Path

from baserate._text import output

_PROPERTIES, _END_OF_PROPERTIES = "docProps/core.xml", b"</cp:coreProperties>"
_MOST_BYTES = 1 << 24


def _seal(content: bytes) -> str:
    return f"baserate {zlib.crc32(content):08x}"


def on_text(text: str, comment: str) -> bytes:
    """In a last line, which `comment` lays out."""
    content = text.encode()
    return content + f"{comment.format(_seal(content))}\n".encode()


def _seal_of(package: zipfile.ZipFile) -> bytes:
    parts = sorted((part.filename, part.CRC) for part in package.infolist() if part.filename != _PROPERTIES)
    return _seal(repr(parts).encode()).encode()


def on_package(content: bytes) -> bytes:
    """Among the properties of a Word or Excel file."""
    sealed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as package, zipfile.ZipFile(sealed, "w") as copy:
        ending = b"<dc:identifier>" + _seal_of(package) + b"</dc:identifier>" + _END_OF_PROPERTIES
        for part in package.infolist():
            data = package.read(part)
            copy.writestr(part, data.replace(_END_OF_PROPERTIES, ending) if part.filename == _PROPERTIES else data)
    return sealed.getvalue()


def is_unbroken(file: Path) -> bool:
    if file.stat().st_size > _MOST_BYTES:
        return False
    if output.head(file).startswith(b"PK"):
        try:
            with zipfile.ZipFile(file) as package, package.open(_PROPERTIES) as properties:
                return _seal_of(package) in properties.read(_MOST_BYTES)
        except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError):
            return False
    # Git may have changed the line endings.
    content, ending, last = file.read_bytes().replace(b"\r\n", b"\n").rstrip().rpartition(b"\n")
    return re.fullmatch(rf"\W+{_seal(content + ending)}\W*".encode(), last) is not None
