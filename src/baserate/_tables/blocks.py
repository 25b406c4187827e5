"""Headings, paragraphs and grids, in each form that people read."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from baserate._text import layout
from baserate._text.messages import msg
from baserate._text.note import Note
from baserate._text.safe import for_markdown, printable


@dataclass(frozen=True)
class Heading:
    text: object


@dataclass(frozen=True)
class Grid:
    """Cells under a row of headings, and which columns are set flush right."""

    cells: Sequence[Sequence[str]]
    right: Sequence[bool]


# Any other block is a paragraph.
Block = Heading | Grid | object


def _as_text(block: Block) -> str:
    if isinstance(block, Grid):
        return "\n".join(layout.fitted(block.cells, block.right))
    if isinstance(block, Heading):
        text = layout.wrap(printable(str(block.text)))
        return f"{text}\n{'=' * max(map(layout.width, text.splitlines()))}"
    return layout.wrap(printable(str(block)))


def _as_markdown(block: Block) -> str:
    if isinstance(block, Grid):
        return "\n".join(layout.markdown(block.cells, block.right))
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
    about = [part for part in (note.score, note.group) if part is not None]
    if about:
        return str(msg("Note ({about:join}): {message}", about=about, message=note.message))
    return str(msg("Note: {message}", message=note.message))


def note_lines(notes: Iterable[Note]) -> list[str]:
    return [layout.wrap(note_line(note), "  ") for note in notes]
