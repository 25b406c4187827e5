"""A paper's tables as LaTeX floats that need no package, and each fit a page."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from baserate._tables.paper import PaperTable
from baserate._text import layout
from baserate._text.messages import msg

_OPENING = "\n".join([r"\begin{table}[htbp]", r"\footnotesize\raggedright\setlength{\tabcolsep}{4pt}"])
# In characters and lines of \footnotesize, for an article of up to 12 points. A float cannot break across pages.
_WIDTH, _LINES = 80, 42
_CAPTION_WIDTH = 50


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
# With no package, pdfLaTeX sets these beyond ASCII: Latin letters, but for some that its first fonts lack, and signs.
_SET_AS_IT_IS = re.compile("(?![ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ])[ -~¡-¬®-ž—‘’“”†‡•…‰€™←↑→↓]")
_OTHER_ENGINE = "% Some characters here, such as Japanese, need LuaLaTeX and a class or font that has them.\n"


def _character(char: str) -> str:
    kind, plain = unicodedata.decomposition(char).partition(" ")[0], unicodedata.normalize("NFKC", char)
    if char in _COMMANDS or plain == char:
        return _COMMANDS.get(char, char)
    spelt = "".join(map(_character, plain))
    if kind in ("<super>", "<sub>"):
        return rf"\text{kind[1:-1]}script{{{spelt}}}"
    # Such as the micro sign, Roman numerals and squared units. Japanese keeps its wide brackets and colons.
    return char if kind == "<wide>" and not char.isalnum() else spelt


def _text(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _cell(text: str) -> str:
    lines = list(map(_text, text.split("\n")))
    return lines[0] if len(lines) == 1 else r"\begin{tabular}[t]{@{}l@{}}" + r"\\".join(lines) + r"\end{tabular}"


def _pieces(table: PaperTable, room: int) -> Iterator[tuple[str, int]]:
    """Tabulars, then footnotes, each with the lines that it takes."""
    from tabulate import tabulate

    widths = table.widths(longest_name=16)
    for columns in layout.packed(widths, table.grid.names, _WIDTH, gap=2, tied=table.tied):
        heads, *rows = ([layout.wrap_lines(row[i], widths[i]) for i in columns] for row in table.grid.cells)
        high, tall = (max(cell.count("\n") + 1 for row in part for cell in row) for part in ([heads], rows))
        # One line goes to the rules and the space below.
        for start in range(0, len(rows), step := max((room - high - 1) // tall, 1)):
            head, *body = ([_cell(cell) for cell in row] for row in (heads, *rows[start : start + step]))
            tabular = tabulate(body, head, "latex_raw", disable_numparse=True, stralign="left")
            yield tabular + "\n\n\\medskip", high + 1 + len(body) * tall
    for note in table.footnotes:
        lines = layout.wrap(note, limit=_WIDTH).split("\n")
        parts = [note] if len(lines) <= room else ["\n".join(lines[i : i + room]) for i in range(0, len(lines), room)]
        yield from ((_text(part), len(lines) if len(parts) == 1 else part.count("\n") + 1) for part in parts)


def _floats(table: PaperTable) -> Iterator[str]:
    # LaTeX numbers its tables itself.
    caption = re.sub(r"^\D+\d\.\s*", "", table.caption)
    room = max(_LINES - 2 * (layout.width(table.caption) // _CAPTION_WIDTH), _LINES // 2)
    pages: list[list[str]] = []
    left = 0
    for piece, lines in _pieces(table, room):
        if lines > left:
            pages.append(
                [_text(str(msg("(continued)"))) + r"\par\smallskip" if pages else rf"\caption{{{_text(caption)}}}"]
            )
            left = room
        pages[-1].append(piece)
        left -= lines
    for top, *pieces in pages:
        yield "\n".join([_OPENING, top, "\n\n".join(pieces), r"\end{table}"])


def written(tables: Sequence[PaperTable]) -> str:
    text = "\n\n".join(each for table in tables for each in _floats(table)) + "\n"
    return (_OTHER_ENGINE if _SET_AS_IT_IS.sub("", text).strip() else "") + text
