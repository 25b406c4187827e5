"""The tables of a paper: one of accuracy and one of differences, with their footnotes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from baserate._analysis import COSTS, Analysis, Detail, cut_off_moves
from baserate._tables import cautions, differences, grids, phrases, unverified
from baserate._tables.blocks import Grid
from baserate._tables.methods import Methods
from baserate._tables.references import References
from baserate._tables.sheet import Column, Entry, Row, Sheet
from baserate._text import layout, numbers
from baserate._text.labels import is_rate
from baserate._text.messages import ByInterface, Message, Option, bad_input, msg, sentences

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
    """A cell of the grid may have several lines. No split comes just before a `tied` column."""

    caption: str
    grid: Grid
    footnotes: list[str]
    tied: Sequence[int] = ()

    def widths(self, longest_name: int = 32) -> list[int]:
        """Each column's, in characters. Headings and long names may wrap; numbers may not."""

        def longest(text: str) -> int:
            return max(map(layout.width, text.split("\n")))

        return [
            max(
                min(longest(head.replace(" ", "\n")), 14),
                min(max(map(longest, cells)), longest_name if i < self.grid.names else PAGE_WIDTH),
            )
            for i, (head, *cells) in enumerate(zip(*self.grid.cells, strict=True))
        ]


def detail_of(analysis: Analysis) -> Detail:
    """The sample's own prevalence is shown too, unless it would need a cut-off of its own."""
    question, scored = analysis.question, any(test.first.evidence and not test.first.yes_no for test in analysis.tests)
    measures = ("accuracy", "kappa") if question.agreement else ("ppv", "npv", "lr_pos", "lr_neg")
    detail = Detail(
        ("sensitivity", "specificity", *measures),
        (*(["roc_auc"] if scored else []), *(["partial_auc"] if question.named_span else [])),
        own=not any(cut_off_moves(test.findings) for test in analysis.tests),
        in_groups=False,
        yes_no_areas=False,
        extras=False,
    )
    return differences.within(_ROWS_OF_DIFFERENCES, analysis, detail, most=MOST_ROWS)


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


def _lines(measure: str, entry: Entry | None) -> str:
    if entry is None:
        return ""
    apparent = grids.bare_text(measure, entry.apparent)
    lines = [*grids.estimate_lines(measure, entry.found), apparent and f"[{apparent}]", entry.counts]
    return "\n".join(filter(None, lines)).replace("inf", "∞")


def _cells(columns: Sequence[Column]) -> Iterator[list[str]]:
    for column in columns:
        yield [column.heading, *(_lines(column.measure, e) for e in column.entries)]


def _own_prevalence(row: Row) -> str:
    """Where no fraction shows what the sample's predictive values rest on, as with weights."""
    shown = (each.prevalence for each in row.findings if each.prevalence.cohort and not each.question.agreement)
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


def _key(sheet: Sheet, grid: Grid) -> Iterator[Message]:
    question, shown = sheet.analysis.question, (*sheet.detail.areas, *sheet.detail.measures)
    if question.intervals:
        yield msg("In parentheses, {level:percent} intervals.", level=question.confidence.level)
    if sheet.has_fractions:
        yield msg("Fractions are n/N.")
    if any(row.first.corrected_point for row in sheet.rows):
        yield msg("In square brackets, apparent estimates, before correction.")
    terms = [text for name, text in _ABBREVIATIONS.items() if name in shown]
    if any(cell.startswith(numbers.UNDEFINED) for row in grid.cells[1:] for cell in row[1:]):
        terms.append(msg("n/a, undefined"))
    yield msg("{terms:semicolons}.", terms=terms)


def _capitalised(grid: Grid) -> Grid:
    """Japanese writes p値 in lower case everywhere."""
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
        _key(sheet, grid),
        [*phrases.rules(analysis, detail), *methods.optimism()],
        methods.prevalences(),
        unverified.footnote(analysis),
        [*methods.gathering(), *methods.intervals(), *methods.extrapolation(), *methods.curves()],
        cautions.stated(analysis, detail, cautions.OF_TABLE, of_groups=True),
    ]
    seconds = {column.heading for column in sheet.columns("specificity", "npv", "lr_neg")}
    tied = [i for i, heading in enumerate(grid.cells[0]) if heading in seconds]
    found = [PaperTable(str(caption), _capitalised(grid), [text for part in notes if (text := sentences(part))], tied)]
    if contrasts := analysis.differences(detail):
        grid = differences.grid(contrasts, analysis, ["rows", "pvalue", "pvalue_adjusted"])
        points = [msg("pp, percentage points.")] if any(is_rate(each.measure) for each in contrasts) else []
        found.append(
            PaperTable(
                str(msg("Table 2. Differences")), _capitalised(grid), [sentences([*methods.differences(), *points])]
            )
        )
    return found
