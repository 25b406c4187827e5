"""Text laid out in columns and paragraphs, by the width that characters take on a terminal."""

import html
import re
from collections.abc import Sequence

from baserate._text.safe import for_markdown

WIDTH = 80
# A run of narrow characters, or one wide character; either keeps the marks that may not start a line.
_WORD = re.compile(
    r"(?:[（「]?[\u2e80-\uffe6]|[（「]?[^\s\u2e80-\uffe6]+)[、。）」ー：ァィゥェォッャュョっゃゅょ]*\s*|\s+"
)


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def columns(rows: Sequence[Sequence[str]], right: Sequence[bool], gap: int = 2) -> list[str]:
    """Rows padded into columns. A row of one cell is a subheading, and spans them all."""
    full = [row for row in rows if len(row) > 1] or rows
    widths = [max(map(width, column)) for column in zip(*full, strict=True)]

    def line(row: Sequence[str]) -> str:
        pads = (" " * (size - width(cell)) for cell, size in zip(row, widths, strict=False))
        cells = (pad + cell if flush else cell + pad for cell, pad, flush in zip(row, pads, right, strict=False))
        return (" " * gap).join(cells).rstrip()

    return [line(row) if len(row) == len(widths) else row[0] for row in rows]


def fitted(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> list[str]:
    """Columns within the page's width: closer together if need be, or else in two tables that share the first."""
    for gap in (2, 1):
        lines = columns(rows, right, gap)
        if max(map(width, lines)) <= WIDTH or len(right) <= 2:
            return lines
    half = (len(right) + 2) // 2
    rest = fitted([[row[0], *row[half:]] for row in rows], [right[0], *right[half:]])
    return [*fitted([row[:half] for row in rows], right[:half]), "", *rest]


def wrap(text: str, indent: str = "", limit: int = WIDTH) -> str:
    """A paragraph broken at spaces, or between Japanese characters."""
    lines = [""]
    for word in _WORD.findall(text):
        if lines[-1].strip() and width(lines[-1] + word.rstrip()) > limit:
            lines.append(indent)
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


def markdown(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> list[str]:
    def line(row: Sequence[str]) -> str:
        cells = [for_markdown(cell.strip()) for cell in row]
        if len(cells) < len(right):
            cells = [f"**{cells[0]}**", *[""] * (len(right) - 1)]
        return f"| {' | '.join(cells)} |"

    return [line(rows[0]), "|" + "".join("--:|" if flush else ":--|" for flush in right), *map(line, rows[1:])]


def html_table(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> str:
    def line(row: Sequence[str], tag: str) -> str:
        sides = ("right" if flush else "left" for flush in right)
        cells = (f'<{tag} style="text-align:{s}">{html.escape(c)}</{tag}>' for c, s in zip(row, sides, strict=False))
        return f"<tr>{''.join(cells)}</tr>"

    return (
        f"<table><thead>{line(rows[0], 'th')}</thead><tbody>{''.join(line(r, 'td') for r in rows[1:])}</tbody></table>"
    )
