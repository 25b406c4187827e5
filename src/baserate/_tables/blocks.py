"""Headings, paragraphs and grids, in each form that people read."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from baserate._text import layout
from baserate._text.messages import msg
from baserate._text.note import Note
from baserate._text.safe import for_markdown, printable

# Beside an estimate that the sample cannot support, and before the note that says so.
DOUBT = "*"


@dataclass(frozen=True)
class Heading:
    text: object


@dataclass(frozen=True)
class Grid:
    """Cells under a row of headings, and which columns are set flush right. The first `names` columns name the rows."""

    cells: Sequence[Sequence[str]]
    right: Sequence[bool]
    names: int = 1

    @classmethod
    def filled(cls, cells: Sequence[Sequence[str]], names: int = 1) -> "Grid":
        """Flush left, and without the columns that have only a heading."""
        kept = [i for i in range(len(cells[0])) if any(row[i] for row in cells[1:])]
        return cls(cells, [False] * len(cells[0]), sum(i < names for i in kept)).only(kept)

    def only(self, columns: Sequence[int]) -> "Grid":
        return Grid([[row[i] for i in columns] for row in self.cells], [self.right[i] for i in columns], self.names)

    def outlined(self) -> "Grid":
        """Narrower, with the first of two names on a line of its own."""
        (corner, heading, *headings), *rows = self.cells
        cells = [[corner or heading, *headings]]
        for first, second, *rest in rows:
            cells += [[first, *[""] * len(rest)]] if first else []
            cells.append([f"  {second}", *rest])
        return Grid(cells, self.right[1:])

    def without_empty_rows(self) -> "Grid":
        """With two names, a row may hold the first for those below it, so all stay."""
        kept = [row for row in self.cells if self.names > 1 or any(row[self.names :])]
        return Grid(kept, self.right, self.names)


# Any other block is a paragraph.
Block = Heading | Grid | object


def _tables(grid: Grid, *, every_row: bool = False) -> list[list[str]]:
    """The lines of as few tables as fit the page, with their columns closer together if that saves one."""
    widths = [max(map(layout.width, column)) for column in zip(*grid.cells, strict=True)]
    gap, tables = min(
        ((gap, layout.packed(widths, grid.names, layout.WIDTH, gap)) for gap in (2, 1)), key=lambda each: len(each[1])
    )
    first, *others = map(grid.only, tables)
    others = others if every_row else list(map(Grid.without_empty_rows, others))
    return [layout.columns(part.cells, part.right, gap) for part in (first, *others)]


def _fitted(grid: Grid) -> str:
    tables = _tables(grid)
    too_wide = any(layout.width(line) > layout.WIDTH for table in tables for line in table)
    if grid.names == 2 and (too_wide or len(tables) > 1):
        narrower = _tables(grid.outlined(), every_row=True)
        tables = narrower if too_wide or len(narrower) == 1 else tables
    return "\n\n".join(map("\n".join, tables))


def _as_text(block: Block) -> str:
    if isinstance(block, Grid):
        return _fitted(block)
    if isinstance(block, Heading):
        text = layout.wrap(printable(str(block.text)))
        return f"{text}\n{'=' * max(map(layout.width, text.splitlines()))}"
    return layout.wrap(printable(str(block)))


def _as_markdown(block: Block) -> str:
    if isinstance(block, Grid):
        return layout.markdown(block.cells, block.right)
    return f"## {for_markdown(str(block.text))}" if isinstance(block, Heading) else for_markdown(str(block))


def _as_html(block: Block) -> str:
    if isinstance(block, Grid):
        return layout.html_table(block.cells, block.right)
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
    return [layout.wrap(note_line(note), "  ") for note in notes]
