"""Text in a figure: fonts that have its characters, and lines that fit."""

import functools
import importlib.util
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from matplotlib import font_manager
from matplotlib.font_manager import FontEntry, FontProperties
from matplotlib.textpath import text_to_path

_FIRST = "DejaVu Sans"
LINE = 1.25
# Where a line may break: after a sentence, or else a clause, or else a word, or else anywhere.
# "63.4% (46.9–77.9)" and "≥ 0.22" count as words.
_BREAKS = (
    re.compile(r"(?<=\. )|(?<=。)"),
    re.compile(r"(?<=[,;:] )|(?<=、)"),
    re.compile(r"(?<= )(?<![≥≤] )(?!\([-\d])"),
    re.compile(r"(?<=[\u3040-\u9fff])(?![、。）ー ])"),
    re.compile(""),
)


@functools.cache
def _japanese() -> str:
    """Register the bundled Japanese font and return its name. Importing its package would set the global font."""
    spec = importlib.util.find_spec("matplotlib_fontja")
    assert spec is not None and spec.origin is not None
    file = next(Path(spec.origin).parent.rglob("*.ttf"))
    font_manager.fontManager.addfont(file)
    return font_manager.get_font(file).family_name


@functools.cache
def _add_new_fonts() -> None:
    """Register the fonts that were installed after matplotlib cached its list."""
    known = {entry.fname for entry in font_manager.fontManager.ttflist}
    for file in sorted(set(font_manager.findSystemFonts()) - known):
        with suppress(OSError, RuntimeError, ValueError):
            font_manager.fontManager.addfont(file)


def _file_of(family: str) -> str:
    return font_manager.findfont(FontProperties(family=[family]))


def _has(file: str, char: str) -> bool:
    try:
        return bool(font_manager.get_font(file).get_char_index(ord(char)))
    except (OSError, RuntimeError):
        return False


def _installed() -> Iterator[FontEntry]:
    """Yield the regular fonts, sans-serif first, without Last Resort, which draws every character as a box."""
    _add_new_fonts()
    entries = [
        each for each in font_manager.fontManager.ttflist if "lastresort" not in each.name.replace(" ", "").lower()
    ]
    regular = (each for each in entries if each.style == "normal" and each.weight in (400, "normal", "regular"))
    yield from sorted(regular, key=lambda each: ("Sans" not in each.name, len(each.name), each.name))


@functools.cache
def _family_for(char: str) -> str:
    if _has(_file_of(_FIRST), char):
        return _FIRST
    if _has(_file_of(_japanese()), char):
        return _japanese()
    # Where no font has it, matplotlib says so.
    return next((each.name for each in _installed() if _has(each.fname, char)), _FIRST)


def families(text: str) -> list[str]:
    return list(dict.fromkeys([_FIRST, *(_family_for(char) for char in text if not char.isascii())]))


def is_truetype(text: str) -> bool:
    """Whether all its fonts are plain TrueType files. The others may hold PostScript outlines."""
    return all(Path(_file_of(family)).suffix.lower() == ".ttf" for family in families(text))


def style(text: str, size: float) -> dict[str, Any]:
    """Return a text's font settings. They are set on each text, so they hold however the figure is saved."""
    return {"fontfamily": families(text), "fontsize": size, "parse_math": False, "usetex": False, "linespacing": LINE}


@functools.lru_cache(4096)
def _ems(line: str) -> float:
    font = FontProperties(family=families(line), size=100)
    return text_to_path.get_text_width_height_descent(line, font, False)[0] / 100 if line else 0.0


def width(text: str, size: float) -> float:
    """Return a text's width in points, with a little to spare for hinting."""
    return 1.02 * size * max(map(_ems, text.split("\n")))


def _pieces(text: str, size: float, room: float, breaks: Sequence[re.Pattern[str]]) -> list[str]:
    if not breaks or width(text.rstrip(), size) <= room:
        return [text]
    return [piece for part in breaks[0].split(text) for piece in _pieces(part, size, room, breaks[1:])]


def wrapped(text: str, size: float, room: float) -> str:
    """Wrap a text to a width of `room` points."""
    lines: list[str] = []
    for paragraph in text.split("\n"):
        lines.append("")
        for piece in _pieces(paragraph, size, room, _BREAKS):
            if lines[-1] and width((lines[-1] + piece).rstrip(), size) > room:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)
