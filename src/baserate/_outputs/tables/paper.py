"""The tables of a paper: one of accuracy and one of differences, with their footnotes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from baserate._core.analysis.analysis import Analysis
from baserate._core.analysis.finding import cut_off_moves
from baserate._core.analysis.question import Detail
from baserate._core.evidence.costs import COSTS
from baserate._core.results import display
from baserate._outputs.text import differences, phrases
from baserate._outputs.text.methods import TABLE_NOTES, Methods, note_sentences
from baserate._outputs.text.references import References
from baserate._outputs.text.sheet import Sheet, SheetCell, SheetColumn, SheetRow
from baserate._wording import blocks, numbers
from baserate._wording.blocks import Grid
from baserate._wording.labels import is_rate
from baserate._wording.messages import ByInterface, Message, Option, bad_input, msg, sentences

MOST_ROWS = 500
# In characters, on an A4 page on its side at 8 points.
PAGE_WIDTH = 190
_ROWS_OF_DIFFERENCES = 100
_ABBREVIATIONS = {
    "roc_auc": msg("ROC, receiver operating characteristic"),
    "ppv": msg("PPV and NPV, positive and negative predictive value"),
    "lr_pos": msg("LR+ and LR-, positive and negative likelihood ratio"),
    "kappa": msg(
        "PPA, NPA and OPA, positive, negative and overall percent agreement with a comparator that is no gold standard"
    ),
}


@dataclass(frozen=True)
class PaperTable:
    """A captioned table, whose cells may have several lines. A `tied` column stays with the one before it."""

    caption: str
    grid: Grid
    footnotes: list[str]
    tied: Sequence[int] = ()

    def widths(self, longest_name: int = 32) -> list[int]:
        """Return each column's width in characters. Headings and long names may wrap; numbers may not."""

        def longest(text: str) -> int:
            return max(map(blocks.width, text.split("\n")))

        return [
            max(
                min(longest(head.replace(" ", "\n")), 14),
                min(max(map(longest, cells)), longest_name if i < self.grid.names else PAGE_WIDTH),
            )
            for i, (head, *cells) in enumerate(zip(*self.grid.cells, strict=True))
        ]


def detail_of(analysis: Analysis) -> Detail:
    """Choose what the tables show. The sample's own prevalence is included unless it needs its own cut-off."""
    question, scored = analysis.question, any(test.first.evidence and not test.first.yes_no for test in analysis.tests)
    measures = ("accuracy", "kappa") if question.agreement else ("ppv", "npv", "lr_pos", "lr_neg")
    detail = Detail(
        ("sensitivity", "specificity", *measures),
        (*(["roc_auc"] if scored else []), *(["partial_auc"] if question.given_roc_range else [])),
        own=not any(cut_off_moves(test.findings) for test in analysis.tests),
        in_groups=False,
        yes_no_areas=False,
        extras=False,
    )
    return differences.with_differences(_ROWS_OF_DIFFERENCES, analysis, detail, groups=True, most=MOST_ROWS)


def require_room(analysis: Analysis) -> None:
    scores = len(analysis.scores)
    if (rows := max(len(analysis.tests), scores * (scores - 1))) > MOST_ROWS:
        raise bad_input(
            "The table would have {n:count} rows or more, but takes at most {most}. Name fewer scores or groups, or "
            "take the rows of {option}.",
            n=rows,
            most=MOST_ROWS,
            option=ByInterface("to_dicts()", Option("format", "csv")),
        )


def _lines(measure: str, entry: SheetCell | None) -> str:
    if entry is None:
        return ""
    apparent = display.bare_text(measure, entry.apparent)
    lines = [*display.estimate_lines(measure, entry.found), apparent and f"[{apparent}]", entry.counts]
    return "\n".join(filter(None, lines)).replace("inf", "∞")


def _cells(columns: Sequence[SheetColumn]) -> Iterator[list[str]]:
    for column in columns:
        yield [column.heading, *(_lines(column.measure, e) for e in column.entries)]


def _own_prevalence(row: SheetRow) -> str:
    """Write the sample's prevalence, for a table with no n/N fractions to show it, as with weights."""
    shown = (each.prevalence for each in row.findings if each.prevalence.from_sample and not each.question.agreement)
    return "".join(numbers.percent(each.value) for each in shown)


def _accuracy(sheet: Sheet) -> Grid:
    columns = [
        [sheet.corner, *(row.name for row in sheet.rows)],
        [sheet.sizes_heading, *("" if sheet.has_fractions else sizes for sizes in sheet.sizes)],
        *_cells(sheet.columns(*sheet.detail.areas)),
        [str(msg("cut-off")), *(row.first.cut_off_in_print for row in sheet.rows)],
        *_cells(sheet.columns("sensitivity", "specificity")),
        [
            str(msg("prevalence in the sample")),
            *("" if sheet.has_fractions else _own_prevalence(row) for row in sheet.rows),
        ],
        *_cells(sheet.columns("ppv", "npv", "accuracy", "kappa")),
        *_cells(sheet.columns("lr_pos", "lr_neg", *COSTS)),
    ]
    return Grid.filled(list(zip(*columns, strict=True)))


def _legend(sheet: Sheet, grid: Grid) -> Iterator[Message]:
    question, shown = sheet.analysis.question, (*sheet.detail.areas, *sheet.detail.measures)
    if question.intervals:
        yield msg("In parentheses, {level:percent} intervals.", level=question.confidence.level)
    if sheet.has_fractions:
        yield msg("Fractions are n/N.")
    if any(row.first.corrected_matrix for row in sheet.rows):
        yield msg("In square brackets, apparent estimates, before correction.")
    terms = [text for name, text in _ABBREVIATIONS.items() if name in shown]
    if any(cell.startswith(numbers.UNDEFINED) for row in grid.cells[1:] for cell in row[1:]):
        terms.append(msg("n/a, undefined"))
    yield msg("{terms:semicolons}.", terms=terms)


def _capitalised(grid: Grid) -> Grid:
    """Capitalise the headings, except p値, which Japanese writes in lower case everywhere."""
    heads = [text if text.startswith("p値") else text[:1].upper() + text[1:] for text in grid.cells[0]]
    return replace(grid, cells=[heads, *grid.cells[1:]])


def tables(analysis: Analysis, detail: Detail) -> list[PaperTable]:
    sheet, methods = Sheet.of(analysis, detail), Methods(analysis, detail, References(numbered=False))
    grid = _accuracy(sheet)
    caption = msg("Table 1. Diagnostic accuracy")
    if analysis.question.agreement:
        caption = msg("Table 1. Agreement with the comparator")
    if sheet.sole_score:
        caption = msg("{name}: {text}", name=caption, text=sheet.sole_score)
    notes = [
        methods.new_setting(),
        _legend(sheet, grid),
        [*phrases.cut_off_rules(analysis, detail), *methods.optimism()],
        methods.prevalences(),
        phrases.flagged_only_footnote(analysis),
        [*methods.gathering(), *methods.intervals(), *methods.extrapolation(), *methods.curves()],
        note_sentences(analysis, detail, TABLE_NOTES, of_groups=True),
    ]
    seconds = {column.heading for column in sheet.columns("specificity", "npv", "lr_neg")}
    tied = [i for i, heading in enumerate(grid.cells[0]) if heading in seconds]
    found = [PaperTable(str(caption), _capitalised(grid), [text for part in notes if (text := sentences(part))], tied)]
    if contrasts := analysis.differences(detail):
        grid = differences.grid(contrasts, analysis, ["rows", *differences.P_VALUES])
        points = [msg("pp, percentage points.")] if any(is_rate(each.measure) for each in contrasts) else []
        footnote = sentences([*methods.differences(), *points])
        found.append(PaperTable(str(msg("Table 2. Differences")), _capitalised(grid), [footnote]))
    return found
