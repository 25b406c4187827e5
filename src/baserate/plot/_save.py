"""Writing a figure as journals ask for it."""

import io
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from baserate._text.messages import bad_input
from baserate._text.output import PathLike, writing
from baserate.plot import _fonts

FORMATS = (".png", ".svg", ".pdf", ".tif", ".tiff", ".eps")
_PNG_DPI, _TIFF_DPI = 300, 600


def check_format(path: PathLike) -> None:
    if Path(path).suffix.lower() not in FORMATS:
        raise bad_input(
            "Cannot tell a figure's format from '{path}'. End its name with one of {formats:list}.",
            path=path,
            formats=FORMATS,
        )


def _write_tiff(figure: Figure, file: io.BytesIO) -> None:
    """matplotlib's own has an alpha channel, which journals refuse."""
    pixels = io.BytesIO()
    figure.savefig(pixels, dpi=_TIFF_DPI, format="rgba", transparent=False, facecolor="white")
    width = int(figure.get_figwidth() * _TIFF_DPI)
    image = Image.frombytes("RGBA", (width, pixels.tell() // (4 * width)), pixels.getbuffer())
    image.convert("RGB").save(file, "TIFF", compression="tiff_lzw", dpi=(_TIFF_DPI, _TIFF_DPI))


def save(figure: Figure, path: PathLike) -> None:
    check_format(path)
    kind, image = Path(path).suffix[1:].lower(), io.BytesIO()
    # Journals ask for embedded TrueType fonts, and matplotlib can embed another kind only as Type 3.
    fonts = 42 if all(_fonts.is_truetype(text.get_text()) for text in figure.findobj(Text)) else 3
    # Glyphs as paths let an SVG open where the fonts are not installed.
    with mpl.rc_context({"pdf.fonttype": fonts, "ps.fonttype": fonts, "svg.fonttype": "path", "savefig.bbox": None}):
        if kind in ("tif", "tiff"):
            _write_tiff(figure, image)
        else:
            figure.savefig(image, dpi=_PNG_DPI, format=kind)
    # From memory, since some formats would seek in a pipe.
    with writing(path) as temporary:
        temporary.write_bytes(image.getbuffer())
