"""A paper's tables, written as Word, Excel, Markdown or LaTeX. Every cell is text."""

import io
import re
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from baserate._analysis import Analysis
from baserate._tables import latex, methods, paper
from baserate._tables.blocks import Block, Grid, Heading, as_markdown
from baserate._tables.paper import PaperTable
from baserate._text import layout, output
from baserate._text.messages import LANGUAGES, bad_input, current_language, msg, speaking
from baserate._text.output import OutputKind, PathLike

Tables = Sequence[PaperTable]

# In characters, on an A4 page on its side at 8 points.
_WORD_WIDTH = 190
_EXCEL_LINE = 15


def _is_caption(text: object) -> bool:
    """Whether it starts as a file's first table does, in any language."""
    for language in LANGUAGES:
        with speaking(language):
            if str(text).startswith((str(paper.ACCURACY), str(paper.AGREEMENT))):
                return True
    return False


def _markdown(tables: Tables, _: Sequence[Block]) -> bytes:
    blocks: list[Block] = []
    for table in tables:
        cells = [[re.sub(r"\n(?=[(\[])", " ", cell).replace("\n", ", ") for cell in row] for row in table.grid.cells]
        blocks += [Heading(table.caption), Grid(cells, table.grid.right), *table.footnotes]
    return (as_markdown(blocks) + "\n").encode()


def _is_markdown(file: Path) -> bool:
    return _is_caption(output.head(file).decode(errors="replace").removeprefix("## "))


def _latex(tables: Tables, _: Sequence[Block]) -> bytes:
    return latex.written(tables).encode()


def _is_latex(file: Path) -> bool:
    lines = output.head(file).decode(errors="replace").splitlines()
    return "\n".join(line for line in lines if not line.startswith("%")).startswith(latex.OPENING)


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
    return file.getvalue()


def _is_excel(file: Path) -> bool:
    """Data have numbers, or lie on a sheet of their own."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(file) as book:
            if not all(re.fullmatch(r"(Table |表)[12]", name) for name in book.sheet_names):
                return False
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            cells = [cell for sheet in sheets for row in sheet.to_python() for cell in row]
    except CalamineError:
        return False
    return bool(cells) and _is_caption(cells[0]) and all(isinstance(cell, str) for cell in cells)


def _word(tables: Tables, text: Sequence[Block]) -> bytes:
    from baserate._tables.word import Document

    document = Document(current_language())
    for table in tables:
        document.caption(table.caption)
        widths = table.widths()
        for columns in layout.packed(widths, table.grid.names, _WORD_WIDTH, gap=3, tied=table.tied):
            document.table(table.grid.only(columns).cells, [widths[i] + 3 for i in columns], table.grid.names)
        document.footnotes(table.footnotes)
    document.text(text)
    return document.saved()


def _is_word(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive, archive.open("word/document.xml") as document:
            return _is_caption(re.sub(r"<[^>]*>", "", document.read(1 << 16).decode(errors="replace")).lstrip())
    except (zipfile.BadZipFile, KeyError):
        return False


@dataclass(frozen=True)
class _Format:
    written: Callable[[Tables, Sequence[Block]], bytes]
    recognises: Callable[[Path], bool]

    @property
    def kind(self) -> OutputKind:
        return OutputKind(msg("a table of baserate's"), self.recognises)


_FORMATS = {
    ".docx": _Format(_word, _is_word),
    ".xlsx": _Format(_excel, _is_excel),
    ".md": _Format(_markdown, _is_markdown),
    ".tex": _Format(_latex, _is_latex),
}


def _format(path: PathLike) -> _Format:
    if (found := _FORMATS.get(Path(path).suffix.lower())) is None:
        raise bad_input(
            "Cannot tell a table's format from '{path}'. End its name with one of {endings:join}.",
            path=path,
            endings=_FORMATS,
        )
    return found


def check(path: PathLike) -> None:
    output.check_destination(path, _format(path).kind)


def write(analysis: Analysis, path: PathLike) -> None:
    """In the language being spoken."""
    check(path)
    paper.require_room(analysis)
    form, detail = _format(path), paper.detail_of(analysis)
    output.write(path, form.written(paper.tables(analysis, detail), list(methods.blocks(analysis, detail))), form.kind)
