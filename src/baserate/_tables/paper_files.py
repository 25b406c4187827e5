"""A paper's tables, written as Word, Excel, Markdown or LaTeX. Every cell is text."""

import io
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from baserate._analysis import Analysis
from baserate._tables import latex, methods, paper, seal
from baserate._tables.blocks import Block, Grid, Heading, as_markdown
from baserate._tables.paper import PaperTable
from baserate._text import layout, output
from baserate._text.messages import bad_input, current_language, msg
from baserate._text.output import OutputKind, PathLike

Tables = Sequence[PaperTable]

_EXCEL_LINE = 15


def _markdown(tables: Tables, _: Sequence[Block]) -> bytes:
    blocks: list[Block] = []
    for table in tables:
        cells = [[re.sub(r"\n(?=[(\[])", " ", cell).replace("\n", ", ") for cell in row] for row in table.grid.cells]
        blocks += [Heading(table.caption), Grid(cells, table.grid.right), *table.footnotes]
    return seal.on_text(as_markdown(blocks) + "\n\n", "<!-- {} -->")


def _latex(tables: Tables, _: Sequence[Block]) -> bytes:
    return seal.on_text(latex.written(tables), "% {}")


def _excel(tables: Tables, _: Sequence[Block]) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        text = {"num_format": "@", "text_wrap": True, "valign": "top"}
        head, body = book.add_format(text | {"bold": True, "top": 1, "bottom": 1}), book.add_format(text)
        note = book.add_format({"text_wrap": True, "valign": "top"})
        for table in tables:
            sheet, widths = book.add_worksheet(table.caption.partition(".")[0]), table.widths()
            sheet.write_string(0, 0, table.caption, book.add_format({"bold": True}))
            for i, row in enumerate(table.grid.cells):
                for j, cell in enumerate(row):
                    sheet.write_string(i + 1, j, cell, body if i else head)
                # Not every program fits a row to its wrapped text.
                lines = (
                    layout.wrap_lines(cell, width).count("\n") + 1 for cell, width in zip(row, widths, strict=True)
                )
                sheet.set_row(i + 1, _EXCEL_LINE * max(lines))
            for j, width in enumerate(widths):
                sheet.set_column(j, j, width + 2)
            for i, footnote in enumerate(table.footnotes, len(table.grid.cells) + 2):
                sheet.merge_range(i, 0, i, len(widths) - 1, "", note)
                sheet.write_string(i, 0, footnote, note)
                # A merged cell does not grow by itself.
                sheet.set_row(i, _EXCEL_LINE * (1 + layout.width(footnote) // (sum(widths) + 2 * len(widths))))
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
    return seal.on_package(file.getvalue())


def _word(tables: Tables, text: Sequence[Block]) -> bytes:
    from baserate._tables.word import Document

    document = Document(current_language())
    for table in tables:
        document.caption(table.caption)
        widths = table.widths()
        for columns in layout.packed(widths, table.grid.names, paper.PAGE_WIDTH, gap=3, tied=table.tied):
            document.table(table.grid.only(columns).cells, [widths[i] + 3 for i in columns], table.grid.names)
        document.footnotes(table.footnotes)
    document.text(text)
    return seal.on_package(document.saved())


_WRITERS: dict[str, Callable[[Tables, Sequence[Block]], bytes]] = {
    ".docx": _word,
    ".xlsx": _excel,
    ".md": _markdown,
    ".tex": _latex,
}
_TABLE = OutputKind(msg("a table as baserate wrote it"), seal.is_unbroken)


def check(path: PathLike) -> None:
    if Path(path).suffix.lower() not in _WRITERS:
        raise bad_input(
            "Cannot tell a table's format from '{path}'. End its name with one of {endings:join}.",
            path=path,
            endings=_WRITERS,
        )
    output.check_destination(path, _TABLE)


def write(analysis: Analysis, path: PathLike) -> None:
    """In the language being spoken."""
    check(path)
    paper.require_room(analysis)
    writer, detail = _WRITERS[Path(path).suffix.lower()], paper.detail_of(analysis)
    output.write(path, writer(paper.tables(analysis, detail), list(methods.blocks(analysis, detail))), _TABLE)
