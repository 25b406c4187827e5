"""Text laid out in columns and paragraphs, by the width that characters take on a terminal."""

import html
import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from baserate._text.safe import for_markdown

WIDTH = 80
# A run of narrow characters, or one wide character; either keeps the marks that may not start a line.
_WORD = re.compile(
    r"[（「［]*(?:[\u2e80-\uffe6]|[^\s\u2e80-\uffe6]+)[、。）」］ー：ァィゥェォッャュョっゃゅょ]*\s*|\s+"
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


def packed(widths: Sequence[int], shared: int, limit: int, gap: int, tied: Collection[int] = ()) -> list[list[int]]:
    """The columns of as many tables as it takes to keep within `limit`. Each starts with the `shared` first ones.

    A `tied` column stays with the one before it.
    """
    starts = [i for i in range(shared, len(widths)) if i == shared or i not in tied]
    tables = [list(range(shared))]
    for start, end in pairwise([*starts, len(widths)]):
        if start > shared and sum(widths[i] + gap for i in [*tables[-1], *range(start, end)]) - gap > limit:
            tables.append(list(range(shared)))
        tables[-1] += range(start, end)
    return tables


def wrap(text: str, indent: str = "", limit: int = WIDTH) -> str:
    """A paragraph broken at spaces, or between Japanese characters."""
    lines = [""]
    for word in _WORD.findall(text):
        if lines[-1].strip() and width(lines[-1] + word.rstrip()) > limit:
            lines.append(indent)
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


def wrap_lines(text: str, limit: int) -> str:
    return "\n".join(wrap(line, limit=limit) for line in text.split("\n"))


def markdown(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> str:
    from tabulate import tabulate

    heads, *body = ([for_markdown(cell.strip()) for cell in row] for row in rows)
    return tabulate(body, heads, "pipe", disable_numparse=True, colalign=["right" if r else "left" for r in right])


def html_table(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> str:
    def line(row: Sequence[str], tag: str) -> str:
        sides = ("right" if flush else "left" for flush in right)
        cells = (f'<{tag} style="text-align:{s}">{html.escape(c)}</{tag}>' for c, s in zip(row, sides, strict=False))
        return f"<tr>{''.join(cells)}</tr>"

    return (
        f"<table><thead>{line(rows[0], 'th')}</thead><tbody>{''.join(line(r, 'td') for r in rows[1:])}</tbody></table>"
    )
