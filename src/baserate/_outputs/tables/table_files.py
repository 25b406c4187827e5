"""Writing a paper's tables to a file. Every cell is text, and a checksum shows whether the file was edited since."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from baserate import _writing
from baserate._core.analysis.analysis import Analysis
from baserate._core.analysis.from_results import Analysable, analyse, in_language_of, question_of
from baserate._core.base_rate import AnyPrevalence, as_base_rates
from baserate._core.estimate import Confidence
from baserate._outputs.tables import paper
from baserate._outputs.tables.paper import Paper, PaperTable, SuppliesPaper
from baserate._wording import blocks, checks
from baserate._wording.blocks import Block, Grid, Heading, as_markdown
from baserate._wording.messages import current_language, msg
from baserate._wording.safe import printable
from baserate._writing import OutputKind, PathLike

_OPENING = "\n".join([r"\begin{table}[htbp]", r"\footnotesize\raggedright\setlength{\tabcolsep}{4pt}"])
# In characters and lines of \footnotesize, for an article of up to 12 points. A float cannot break across pages.
_WIDTH, _LINES = 80, 42
_CAPTION_WIDTH = 50
# The characters that pdfLaTeX can set with no package: ASCII, most Latin letters, and some signs.
_SET_AS_IT_IS = re.compile("(?![ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ])[ -~¡-¬®-ž—‘’“”†‡•…‰€™←↑→↓]")
_OTHER_ENGINE = "% Some characters here, such as Japanese, need LuaLaTeX and a class or font that has them.\n"

_PROPERTIES, _END_OF_PROPERTIES = "docProps/core.xml", b"</cp:coreProperties>"
_MOST_BYTES = 1 << 24
# The height of a line of text, in points.
_EXCEL_LINE = 15


def _math(commands: dict[str, str]) -> dict[str, str]:
    return {char: rf"\ensuremath{{{command}}}" for char, command in commands.items()}


def _greek(letters: str) -> dict[str, str]:
    # Unicode spells it LAMDA.
    names = {char: unicodedata.name(char).split()[-1].replace("LAMDA", "LAMBDA") for char in letters}
    return _math({char: "\\" + (name.title() if char.isupper() else name.lower()) for char, name in names.items()})


_COMMANDS = (
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*`-"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"–": "--", '"': "''", "«": "``", "»": "''", "\u2010": "{-}", "\u2011": "{-}"}
    | _greek("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ")
    # LaTeX has no command for a Greek letter that looks like a Latin one.
    | dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΧ", "oABEZHIKMNOPTX", strict=True))
    | _math({"<": "<", ">": ">", "−": "-", "′": "'", "ς": r"\varsigma", "∆": r"\Delta", "∞": r"\infty"})
    | _math({"≥": r"\geq", "≧": r"\geq", "⩾": r"\geq", "≤": r"\leq", "≦": r"\leq", "⩽": r"\leq"})
    | _math({"≈": r"\approx", "≠": r"\neq", "∼": r"\sim", "⋅": r"\cdot", "√": r"\surd", "⁄": "/", "∕": "/"})
)


def _latex_character(char: str) -> str:
    kind, plain = unicodedata.decomposition(char).partition(" ")[0], unicodedata.normalize("NFKC", char)
    if char in _COMMANDS or plain == char:
        return _COMMANDS.get(char, char)
    spelt = "".join(map(_latex_character, plain))
    if kind in ("<super>", "<sub>"):
        return rf"\text{kind[1:-1]}script{{{spelt}}}"
    # Such as the micro sign, Roman numerals and squared units. Japanese keeps its wide brackets and colons.
    return char if kind == "<wide>" and not char.isalnum() else spelt


def _latex_text(text: str) -> str:
    return "".join(map(_latex_character, unicodedata.normalize("NFC", text)))


def _latex_cell(text: str) -> str:
    lines = list(map(_latex_text, text.split("\n")))
    return lines[0] if len(lines) == 1 else r"\begin{tabular}[t]{@{}l@{}}" + r"\\".join(lines) + r"\end{tabular}"


def _pieces(table: PaperTable, room: int) -> Iterator[tuple[str, int]]:
    """Yield the LaTeX of a table's tabulars, then of its footnotes, each with its height in lines."""
    from tabulate import tabulate

    widths = table.widths(longest_name=16)
    for columns in blocks.split_columns(widths, table.grid.names, _WIDTH, gap=2, tied=table.tied):
        heads, *rows = ([blocks.wrap_lines(row[i], widths[i]) for i in columns] for row in table.grid.cells)
        high, tall = (max(cell.count("\n") + 1 for row in part for cell in row) for part in ([heads], rows))
        # One line goes to the rules and the space below.
        for start in range(0, len(rows), step := max((room - high - 1) // tall, 1)):
            head, *body = ([_latex_cell(cell) for cell in row] for row in (heads, *rows[start : start + step]))
            tabular = tabulate(body, head, "latex_raw", disable_numparse=True, stralign="left")
            yield tabular + "\n\n\\medskip", high + 1 + len(body) * tall
    for note in table.footnotes:
        lines = blocks.wrap(note, limit=_WIDTH).split("\n")
        parts = [note] if len(lines) <= room else ["\n".join(lines[i : i + room]) for i in range(0, len(lines), room)]
        yield from ((_latex_text(part), len(lines) if len(parts) == 1 else part.count("\n") + 1) for part in parts)


def _floats(table: PaperTable) -> Iterator[str]:
    # LaTeX numbers its tables itself.
    caption = re.sub(r"^\D+\d\.\s*", "", table.caption)
    room = max(_LINES - 2 * (blocks.width(table.caption) // _CAPTION_WIDTH), _LINES // 2)
    pages: list[list[str]] = []
    left = 0
    for piece, lines in _pieces(table, room):
        if lines > left:
            continued = _latex_text(str(msg("(continued)"))) + r"\par\smallskip"
            pages.append([continued if pages else rf"\caption{{{_latex_text(caption)}}}"])
            left = room
        pages[-1].append(piece)
        left -= lines
    for top, *pieces in pages:
        yield "\n".join([_OPENING, top, "\n\n".join(pieces), r"\end{table}"])


def as_latex(tables: Sequence[PaperTable]) -> str:
    text = "\n\n".join(each for table in tables for each in _floats(table)) + "\n"
    return (_OTHER_ENGINE if _SET_AS_IT_IS.sub("", text).strip() else "") + text


def _checksum(content: bytes) -> str:
    return f"baserate {zlib.crc32(content):08x}"


def _text_with_checksum(text: str, comment: str) -> bytes:
    """Append the text's checksum as a last line, in the format `comment`."""
    content = text.encode()
    return content + f"{comment.format(_checksum(content))}\n".encode()


def _package_checksum(package: zipfile.ZipFile) -> bytes:
    parts = sorted((part.filename, part.CRC) for part in package.infolist() if part.filename != _PROPERTIES)
    return _checksum(repr(parts).encode()).encode()


def _package_with_checksum(content: bytes) -> bytes:
    """Store a Word or Excel file's checksum in its properties."""
    sealed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as package, zipfile.ZipFile(sealed, "w") as copy:
        ending = b"<dc:identifier>" + _package_checksum(package) + b"</dc:identifier>" + _END_OF_PROPERTIES
        for part in package.infolist():
            data = package.read(part)
            copy.writestr(part, data.replace(_END_OF_PROPERTIES, ending) if part.filename == _PROPERTIES else data)
    return sealed.getvalue()


def _is_unedited(file: Path) -> bool:
    if file.stat().st_size > _MOST_BYTES:
        return False
    if _writing.head(file).startswith(b"PK"):
        try:
            with zipfile.ZipFile(file) as package, package.open(_PROPERTIES) as properties:
                return _package_checksum(package) in properties.read(_MOST_BYTES)
        except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError):
            return False
    # Git may have changed the line endings.
    content, ending, last = file.read_bytes().replace(b"\r\n", b"\n").rstrip().rpartition(b"\n")
    return re.fullmatch(rf"\W+{_checksum(content + ending)}\W*".encode(), last) is not None


def _markdown(found: Paper) -> bytes:
    blocks: list[Block] = []
    for table in found.tables:
        cells = [[re.sub(r"\n(?=[(\[])", " ", cell).replace("\n", ", ") for cell in row] for row in table.grid.cells]
        blocks += [Heading(table.caption), Grid(cells, table.grid.right), *table.footnotes]
    return _text_with_checksum(as_markdown(blocks) + "\n\n", "<!-- {} -->")


def _latex(found: Paper) -> bytes:
    return _text_with_checksum(as_latex(found.tables), "% {}")


def _excel(found: Paper) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        text = {"num_format": "@", "text_wrap": True, "valign": "top"}
        head, body = book.add_format(text | {"bold": True, "top": 1, "bottom": 1}), book.add_format(text)
        note = book.add_format({"text_wrap": True, "valign": "top"})
        for table in found.tables:
            sheet, widths = book.add_worksheet(table.caption.partition(".")[0]), table.widths()
            sheet.write_string(0, 0, table.caption, book.add_format({"bold": True}))
            for i, row in enumerate(table.grid.cells):
                for j, cell in enumerate(row):
                    sheet.write_string(i + 1, j, cell, body if i else head)
                # Not every program fits a row to its wrapped text.
                lines = (
                    blocks.wrap_lines(cell, width).count("\n") + 1 for cell, width in zip(row, widths, strict=True)
                )
                sheet.set_row(i + 1, _EXCEL_LINE * max(lines))
            for j, width in enumerate(widths):
                sheet.set_column(j, j, width + 2)
            for i, footnote in enumerate(table.footnotes, len(table.grid.cells) + 2):
                sheet.merge_range(i, 0, i, len(widths) - 1, "", note)
                sheet.write_string(i, 0, footnote, note)
                # A merged cell does not grow by itself.
                sheet.set_row(i, _EXCEL_LINE * (1 + blocks.width(footnote) // (sum(widths) + 2 * len(widths))))
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
    return _package_with_checksum(file.getvalue())


def _text(lines: Iterable[object]) -> str:
    return "\n".join(printable(str(line)) for line in lines)


def _word(found: Paper) -> bytes:
    from baserate._outputs.tables.word import Document

    document = Document(current_language())
    for table in found.tables:
        document.caption(table.caption)
        widths = table.widths()
        for columns in blocks.split_columns(widths, table.grid.names, paper.PAGE_WIDTH, gap=3, tied=table.tied):
            document.table(table.grid.only(columns).cells, [widths[i] + 3 for i in columns], table.grid.names)
        document.footnotes(table.footnotes)
    document.portrait()
    for caption, steps in found.flows:
        document.flow(caption, [([_text(box) for box in step.boxes], _text(step.aside)) for step in steps])
    document.text(found.text)
    return _package_with_checksum(document.saved())


_WRITERS: dict[str, Callable[[Paper], bytes]] = {
    ".docx": _word,
    ".xlsx": _excel,
    ".md": _markdown,
    ".tex": _latex,
}
_TABLE = OutputKind(msg("a table as baserate wrote it"), _is_unedited)


def check_table(path: PathLike) -> None:
    _writing.table_format(path, _WRITERS)
    _writing.check_destination(path, _TABLE)


def write_paper(path: PathLike, lay_out: Callable[[bool], Paper]) -> None:
    """Write the paper that `lay_out` gives, once it is told whether the file is a manuscript."""
    check_table(path)
    ending = _writing.table_format(path, _WRITERS)
    _writing.write(path, _WRITERS[ending](lay_out(ending == ".docx")), _TABLE)


def word_file(analysis: Analysis) -> bytes:
    """Return what `write_table` would write to a Word file."""
    return _word(paper.of_analysis(analysis.as_asked, True))


def write_table(
    result: Analysable | SuppliesPaper,
    path: PathLike,
    *,
    prevalences: Iterable[AnyPrevalence] | None = None,
    agreement: bool | None = None,
    case_control: bool | None = None,
    language: str | None = None,
) -> None:
    """Write a journal's tables: of accuracy, of any calibration or added value, and of differences.

    Args:
        result: As for `report`. An `Evaluation` brings its cut-offs, level and other options.
        path: A name that ends in .docx, .xlsx, .md or .tex. A Word file also holds the 2x2 table, the flow of
            participants and the methods text. The others give the methods in footnotes.
        prevalences: Where to give PPV and NPV, beside the prevalences that `result` has.
        agreement: As in `evaluate`.
        case_control: Likewise.
        language: "en" or "ja".

    Raises:
        InputError: If the table would have more than 500 rows, or the file cannot be written.
    """
    with in_language_of(result, language):
        flags = {"agreement": agreement, "case_control": case_control}
        if isinstance(result, SuppliesPaper):
            checks.unused(flags, flags, type(result).__name__)
            asked = [] if prevalences is None else as_base_rates(prevalences)
            return write_paper(path, lambda manuscript: result.paper(asked, Confidence(), manuscript=manuscript))
        changes: dict[str, Any] = {name: checks.flag(name, value) for name, value in flags.items() if value is not None}
        analysis = analyse(result, replace(question_of(result), **changes), prevalences, None).as_asked
        return write_paper(path, partial(paper.of_analysis, analysis))
