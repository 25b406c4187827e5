"""A paper's tables, written as Word, Excel, Markdown or LaTeX. Every cell is text."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from baserate._analysis import Analysis
from baserate._tables import methods, paper
from baserate._tables.blocks import Block, Grid, Heading, as_markdown
from baserate._tables.paper import PaperTable
from baserate._text import layout
from baserate._text.messages import bad_input, current_language, msg
from baserate._text.output import PathLike, check_destination, writing

Tables = Sequence[PaperTable]

# In characters: an A4 page on its side at 8 points, and LaTeX's article at \footnotesize.
_WORD_WIDTH, _LATEX_WIDTH = 190, 80
# A float cannot break across pages.
_LATEX_LINES = 48
_EXCEL_LINE = 15
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": "$<$", ">": "$>$", "≥": r"$\geq$", "≤": r"$\leq$", "-": "{-}", "–": "--", "∞": r"$\infty$"}
)


def _widths(grid: Grid, longest_name: int = 32) -> list[int]:
    """Headings and long names may wrap; numbers may not."""
    heads, *rows = grid.cells
    return [
        max(
            min(_longest(head.replace(" ", "\n")), 14),
            min(max(map(_longest, cells)), longest_name if i < grid.names else _WORD_WIDTH),
        )
        for i, (head, *cells) in enumerate(zip(heads, *rows, strict=True))
    ]


def _wrapped(text: str, width: int) -> str:
    return "\n".join(layout.wrap(line, limit=width) for line in text.split("\n"))


def _longest(text: str) -> int:
    return max(map(layout.width, text.split("\n")))


def _markdown(tables: Tables, _: Sequence[Block]) -> bytes:
    blocks: list[Block] = []
    for table in tables:
        cells = [[re.sub(r"\n(?=[(\[])", " ", cell).replace("\n", ", ") for cell in row] for row in table.grid.cells]
        blocks += [Heading(table.caption), Grid(cells, table.grid.right), *table.footnotes]
    return (as_markdown(blocks) + "\n").encode()


def _latex_cell(text: str) -> str:
    lines = [line.translate(_LATEX) for line in text.split("\n")]
    return lines[0] if len(lines) == 1 else r"\begin{tabular}[t]{@{}l@{}}" + r"\\".join(lines) + r"\end{tabular}"


def _floats(table: PaperTable) -> Iterator[str]:
    from tabulate import tabulate

    widths, lines = _widths(table.grid, longest_name=16), 0
    pages: list[list[str]] = [[]]
    for columns in layout.packed(widths, table.grid.names, _LATEX_WIDTH, gap=2, tied=table.tied):
        heads, *rows = ([_wrapped(row[i], widths[i]) for i in columns] for row in table.grid.cells)
        tall = max(cell.count("\n") + 1 for row in rows for cell in row)
        for start in range(0, len(rows), step := _LATEX_LINES // tall - 1):
            part = [heads, *rows[start : start + step]]
            if lines + len(part) * tall > _LATEX_LINES:
                pages.append([])
                lines = 0
            lines += len(part) * tall
            head, *body = ([_latex_cell(cell) for cell in row] for row in part)
            pages[-1].append(tabulate(body, head, "latex_raw", disable_numparse=True, stralign="left"))
    # LaTeX numbers its tables itself.
    caption = re.sub(r"^\D+\d\.\s*", "", table.caption).translate(_LATEX)
    for page in pages:
        top = rf"\caption{{{caption}}}" if page is pages[0] else str(msg("(continued)")) + r"\par\smallskip"
        notes = [note.translate(_LATEX) for note in table.footnotes] if page is pages[-1] else []
        inner = "\n\n\\medskip\n".join([*page, "\n\n".join(notes)])
        yield "\n".join(
            [
                r"\begin{table}[htbp]",
                r"\footnotesize\raggedright\setlength{\tabcolsep}{4pt}",
                top,
                inner,
                r"\end{table}",
            ]
        )


def _latex(tables: Tables, _: Sequence[Block]) -> bytes:
    return ("\n\n".join(each for table in tables for each in _floats(table)) + "\n").encode()


def _excel(tables: Tables, _: Sequence[Block]) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        text = {"num_format": "@", "text_wrap": True, "valign": "top"}
        head, body = book.add_format(text | {"bold": True, "top": 1, "bottom": 1}), book.add_format(text)
        note = book.add_format({"text_wrap": True, "valign": "top"})
        for table in tables:
            sheet, widths = book.add_worksheet(table.caption.partition(".")[0]), _widths(table.grid)
            sheet.write_string(0, 0, table.caption, book.add_format({"bold": True}))
            for i, row in enumerate(table.grid.cells):
                for j, cell in enumerate(row):
                    sheet.write_string(i + 1, j, cell, body if i else head)
                # Not every program fits a row to its wrapped text.
                lines = (_wrapped(cell, width).count("\n") + 1 for cell, width in zip(row, widths, strict=True))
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


def _word(tables: Tables, text: Sequence[Block]) -> bytes:
    from baserate._tables.word import Document

    document = Document(current_language())
    for table in tables:
        document.caption(table.caption)
        widths = _widths(table.grid)
        for columns in layout.packed(widths, table.grid.names, _WORD_WIDTH, gap=3, tied=table.tied):
            document.table(table.grid.only(columns).cells, [widths[i] + 3 for i in columns], table.grid.names)
        document.footnotes(table.footnotes)
    document.text(text)
    return document.saved()


_WRITERS: dict[str, Callable[[Tables, Sequence[Block]], bytes]] = {
    ".docx": _word,
    ".xlsx": _excel,
    ".md": _markdown,
    ".tex": _latex,
}


def check_format(path: PathLike) -> None:
    if Path(path).suffix.lower() not in _WRITERS:
        raise bad_input(
            "Cannot tell a table's format from '{path}'. End its name with one of {endings:join}.",
            path=path,
            endings=_WRITERS,
        )


def write(analysis: Analysis, path: PathLike) -> None:
    """In the language being spoken."""
    check_destination(path)
    check_format(path)
    paper.require_room(analysis)
    detail = paper.detail_of(analysis)
    content = _WRITERS[Path(path).suffix.lower()](
        paper.tables(analysis, detail), list(methods.blocks(analysis, detail))
    )
    with writing(path) as temporary:
        temporary.write_bytes(content)
