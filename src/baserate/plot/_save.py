"""Writing a figure as journals ask for it."""

import io
import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from baserate._text import output
from baserate._text.messages import bad_input, msg
from baserate._text.output import OutputKind, PathLike
from baserate.plot import _fonts

FORMATS = (".png", ".svg", ".pdf", ".tif", ".tiff", ".eps")
_TIFF = b"II*\0"
# As a PNG, an SVG, a PDF and an EPS file name the program that made them.
_SIGNED = rb"(Software\0|<dc:title>|/Producer \(|%%Creator: )Matplotlib"
_MOST_BYTES = 1 << 28
_PNG_DPI, _TIFF_DPI = 300, 600


def _is_figure(file: Path) -> bool:
    """A PDF may as well be a paper, and a PNG a photograph. matplotlib signs what it draws."""
    if file.stat().st_size > _MOST_BYTES:
        return False
    content = file.read_bytes()
    if not content.startswith(_TIFF):
        return re.search(_SIGNED, content) is not None
    try:
        with Image.open(file) as image:
            return (image.info.get("compression"), image.info.get("dpi")) == ("tiff_lzw", (_TIFF_DPI, _TIFF_DPI))
    except Image.DecompressionBombError:
        return False


_FIGURE = OutputKind(msg("a figure like baserate's"), _is_figure)


def check(path: PathLike) -> None:
    if Path(path).suffix.lower() not in FORMATS:
        raise bad_input(
            "Cannot tell a figure's format from '{path}'. End its name with one of {formats:list}.",
            path=path,
            formats=FORMATS,
        )
    output.check_destination(path, _FIGURE)


def _write_tiff(figure: Figure, file: io.BytesIO) -> None:
    """matplotlib's own has an alpha channel, which journals refuse."""
    pixels = io.BytesIO()
    figure.savefig(pixels, dpi=_TIFF_DPI, format="rgba", transparent=False, facecolor="white")
    width = int(figure.get_figwidth() * _TIFF_DPI)
    image = Image.frombytes("RGBA", (width, pixels.tell() // (4 * width)), pixels.getbuffer())
    image.convert("RGB").save(file, "TIFF", compression="tiff_lzw", dpi=(_TIFF_DPI, _TIFF_DPI))


def save(figure: Figure, path: PathLike) -> None:
    check(path)
    kind, image = Path(path).suffix[1:].lower(), io.BytesIO()
    # Journals ask for embedded TrueType fonts, and matplotlib can embed another kind only as Type 3.
    fonts = 42 if all(_fonts.is_truetype(text.get_text()) for text in figure.findobj(Text)) else 3
    # Glyphs as paths let an SVG open where the fonts are not installed.
    with mpl.rc_context({"pdf.fonttype": fonts, "ps.fonttype": fonts, "svg.fonttype": "path", "savefig.bbox": None}):
        if kind in ("tif", "tiff"):
            _write_tiff(figure, image)
        else:
            figure.savefig(image, dpi=_PNG_DPI, format=kind)
    output.write(path, image.getbuffer(), _FIGURE)
