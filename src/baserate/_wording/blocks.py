"""Headings, paragraphs and grids, laid out for a terminal, Markdown or a notebook."""

import html
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from baserate._wording.messages import Note, msg
from baserate._wording.safe import for_markdown, printable

WIDTH = 80
# A run of narrow characters, or one wide character; either keeps the marks that may not start a line.
_WORD = re.compile(
    r"[（「［]*(?:[\u2e80-\uffe6]|[^\s\u2e80-\uffe6]+)[、。）」］ー：ァィゥェォッャュョっゃゅょ]*\s*|\s+"
)

# Marks an estimate that the sample cannot support, and the note that says so.
DOUBT = "*"


def width(text: str) -> int:
    # Most tables have only the dash of their intervals beyond ASCII, which is not worth loading rich for.
    if text.replace("–", "-").isascii():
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


def split_columns(
    widths: Sequence[int], shared: int, limit: int, gap: int, tied: Collection[int] = ()
) -> list[list[int]]:
    """Split columns into tables no wider than `limit`, each of which repeats the first `shared` columns.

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


@dataclass(frozen=True)
class Heading:
    """A section's title."""

    text: object


@dataclass(frozen=True)
class Grid:
    """Cells under a row of headings, and which columns are set flush right. The first `names` columns name the rows."""

    cells: Sequence[Sequence[str]]
    right: Sequence[bool]
    names: int = 1

    @classmethod
    def filled(cls, cells: Sequence[Sequence[str]], names: int = 1) -> "Grid":
        """Build a left-aligned grid, leaving out the columns that have only a heading."""
        kept = [i for i in range(len(cells[0])) if any(row[i] for row in cells[1:])]
        return cls(cells, [False] * len(cells[0]), sum(i < names for i in kept)).only(kept)

    def only(self, columns: Sequence[int]) -> "Grid":
        return Grid([[row[i] for i in columns] for row in self.cells], [self.right[i] for i in columns], self.names)

    def outlined(self) -> "Grid":
        """Narrow a grid with two name columns by putting each first name on a row of its own."""
        (corner, heading, *headings), *rows = self.cells
        cells = [[corner or heading, *headings]]
        for first, second, *rest in rows:
            cells += [[first, *[""] * len(rest)]] if first else []
            cells.append([f"  {second}", *rest])
        return Grid(cells, self.right[1:])

    def without_empty_rows(self) -> "Grid":
        """Drop the rows with no values. With two name columns all stay, since a row may head those below it."""
        kept = [row for row in self.cells if self.names > 1 or any(row[self.names :])]
        return Grid(kept, self.right, self.names)


# Any other block is a paragraph.
Block = Heading | Grid | object


def _tables(grid: Grid, *, every_row: bool = False) -> list[list[str]]:
    """The lines of as few tables as fit the page, with their columns closer together if that saves one."""
    widths = [max(map(width, column)) for column in zip(*grid.cells, strict=True)]
    gap, tables = min(
        ((gap, split_columns(widths, grid.names, WIDTH, gap)) for gap in (2, 1)), key=lambda each: len(each[1])
    )
    first, *others = map(grid.only, tables)
    others = others if every_row else list(map(Grid.without_empty_rows, others))
    return [columns(part.cells, part.right, gap) for part in (first, *others)]


def _fitted(grid: Grid) -> str:
    tables = _tables(grid)
    too_wide = any(width(line) > WIDTH for table in tables for line in table)
    if grid.names == 2 and (too_wide or len(tables) > 1):
        narrower = _tables(grid.outlined(), every_row=True)
        tables = narrower if too_wide or len(narrower) == 1 else tables
    return "\n\n".join(map("\n".join, tables))


def _as_text(block: Block) -> str:
    if isinstance(block, Grid):
        return _fitted(block)
    if isinstance(block, Heading):
        text = wrap(printable(str(block.text)))
        return f"{text}\n{'=' * max(map(width, text.splitlines()))}"
    return wrap(printable(str(block)))


def _markdown_table(grid: Grid) -> str:
    from tabulate import tabulate

    heads, *body = ([for_markdown(cell.strip()) for cell in row] for row in grid.cells)
    return tabulate(body, heads, "pipe", disable_numparse=True, colalign=["right" if r else "left" for r in grid.right])


def _as_markdown(block: Block) -> str:
    if isinstance(block, Grid):
        return _markdown_table(block)
    return f"## {for_markdown(str(block.text))}" if isinstance(block, Heading) else for_markdown(str(block))


def _html_table(grid: Grid) -> str:
    def line(row: Sequence[str], tag: str) -> str:
        sides = ("right" if flush else "left" for flush in grid.right)
        cells = (f'<{tag} style="text-align:{s}">{html.escape(c)}</{tag}>' for c, s in zip(row, sides, strict=False))
        return f"<tr>{''.join(cells)}</tr>"

    heads, *body = grid.cells
    return f"<table><thead>{line(heads, 'th')}</thead><tbody>{''.join(line(row, 'td') for row in body)}</tbody></table>"


def _as_html(block: Block) -> str:
    if isinstance(block, Grid):
        return _html_table(block)
    tag, text = ("h4", block.text) if isinstance(block, Heading) else ("p", block)
    return f"<{tag}>{html.escape(printable(str(text)))}</{tag}>"


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_as_text, blocks))


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_as_markdown, blocks))


def as_html(blocks: Iterable[Block]) -> str:
    # The class keeps a notebook from typesetting names that hold dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_as_html, blocks))}</div>'


def note_line(note: Note) -> str:
    mark = f"{DOUBT} " if note.code == "unresolved" else ""
    about = [part for part in (note.score, note.group) if part is not None]
    if about:
        return mark + str(msg("Note ({about:join}): {message}", about=about, message=note.message))
    return mark + str(msg("Note: {message}", message=note.message))


def note_lines(notes: Iterable[Note]) -> list[str]:
    return [wrap(note_line(note), "  ") for note in notes]
