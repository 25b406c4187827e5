"""The tables of a paper, with their footnotes, and its flow diagrams."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from baserate._core.analysis.analysis import Analysis
from baserate._core.analysis.finding import Finding, cut_off_moves
from baserate._core.analysis.question import Detail, Question
from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence
from baserate._core.evidence.costs import COSTS
from baserate._core.results import display
from baserate._outputs.text import differences, participants, phrases, risk_models
from baserate._outputs.text.methods import CAUTIONS, TABLE_NOTES, Methods, note_sentences
from baserate._outputs.text.methods import blocks as method_blocks
from baserate._outputs.text.participants import FlowStep
from baserate._outputs.text.references import References
from baserate._outputs.text.sheet import Sheet, SheetCell, SheetColumn, SheetRow, class_names
from baserate._wording import blocks, numbers
from baserate._wording.blocks import Block, Grid
from baserate._wording.labels import is_rate, label
from baserate._wording.messages import ByInterface, Message, Option, bad_input, msg, sentences
from baserate._wording.safe import printable

MOST_ROWS = 500
# In characters, on an A4 page on its side at 8 points.
PAGE_WIDTH = 190
_ROWS_OF_DIFFERENCES = 100
_MOST_FLOWS = 10
_POINTS = msg("pp, percentage points.")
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

    @classmethod
    def of(cls, title: object, grid: Grid, notes: Iterable[Iterable[object]], tied: Sequence[int] = ()) -> "PaperTable":
        """Build a table whose footnotes are those of the paragraphs `notes` that are not empty."""
        return cls(str(title), _capitalised(grid), [text for part in notes if (text := sentences(part))], tied)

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


class Flowchart(NamedTuple):
    caption: str
    steps: Sequence[FlowStep]


@dataclass(frozen=True)
class Paper:
    """What a file holds. Only a manuscript has more than its tables."""

    tables: Sequence[PaperTable]
    flows: Sequence[Flowchart] = ()
    text: Sequence[Block] = ()


class SuppliesPaper(ABC):
    """A result that lays out its own tables and methods."""

    @abstractmethod
    def paper(self, prevalences: Sequence[BaseRate], confidence: Confidence, *, manuscript: bool) -> Paper: ...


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


def in_print(text: str) -> str:
    return text.replace("inf", "∞")


def _lines(measure: str, entry: SheetCell | None) -> str:
    if entry is None:
        return ""
    apparent = display.bare_text(measure, entry.apparent)
    lines = [*display.estimate_lines(measure, entry.found), apparent and f"[{apparent}]", entry.counts]
    return in_print("\n".join(filter(None, lines)))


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
        [sheet.people_heading, *("" if sheet.has_fractions else sizes for sizes in sheet.sizes)],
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


def _parentheses(question: Question) -> list[Message]:
    return [msg("In parentheses, {level:percent} intervals.", level=question.confidence.level)] * question.intervals


def _legend(sheet: Sheet, grid: Grid) -> Iterator[Message]:
    question = sheet.analysis.question
    findings = [each for row in sheet.rows for each in row.findings if each.matrix and each.prevalence.known]
    # With several prevalences, the headings name them.
    if findings and not question.agreement and all(len(row.findings) == 1 for row in sheet.rows):
        yield from (msg("{text}.", text=place) for place in [phrases.prevalence_heading(findings)] if place)
    yield from _parentheses(question)
    if sheet.has_fractions:
        yield msg("Fractions are n/N.")
    if any(row.first.corrected_matrix for row in sheet.rows):
        yield msg("In square brackets, apparent estimates, before correction.")
    terms = [text for name, text in _ABBREVIATIONS.items() if sheet.columns(name)]
    if any(cell.startswith(numbers.UNDEFINED) for row in grid.cells[1:] for cell in row[1:]):
        terms.append(msg("n/a, undefined"))
    yield msg("{terms:semicolons}.", terms=terms)


def _capitalised(grid: Grid) -> Grid:
    """Capitalise the headings, except p値, which Japanese writes in lower case everywhere."""
    heads = [text if text.startswith("p値") else text[:1].upper() + text[1:] for text in grid.cells[0]]
    return replace(grid, cells=[heads, *grid.cells[1:]])


def _accuracy_table(sheet: Sheet, methods: Methods | None) -> Iterator[PaperTable]:
    analysis, grid = sheet.analysis, _accuracy(sheet)
    # The table of calibration has the ROC area too.
    alone = sheet.detail.areas == ("roc_auc",) and not any(each.matrix or each.unmet_goal for each in analysis.findings)
    if alone and any(each.calibration for each in analysis.findings):
        return
    notes: list[Iterable[object]] = [_legend(sheet, grid), phrases.flagged_only_footnote(analysis)]
    if methods:
        notes += [
            methods.new_setting(),
            [*phrases.cut_off_rules(analysis, sheet.detail, named=False), *methods.optimism()],
            methods.prevalences(),
            [*methods.intervals(), *methods.extrapolation(), *methods.curves(), *methods.costs()],
        ]
    title = msg("Agreement with the comparator") if analysis.question.agreement else msg("Diagnostic accuracy")
    seconds = {column.heading for column in sheet.columns("specificity", "npv", "lr_neg")}
    yield PaperTable.of(title, grid, notes, [i for i, heading in enumerate(grid.cells[0]) if heading in seconds])


def _risk_model_tables(sheet: Sheet, methods: Methods | None) -> Iterator[PaperTable]:
    question = sheet.analysis.question
    if grid := risk_models.calibration_grid(sheet):
        ideal = msg("Ideally the intercept is 0, and the slope and the ratio of observed to expected are 1.")
        legend = [*_parentheses(question), ideal, msg("{terms:semicolons}.", terms=[_ABBREVIATIONS["roc_auc"]])]
        notes = [methods.prevalences(), [*methods.intervals(), *methods.calibration()]] if methods else []
        yield PaperTable.of(msg("Discrimination and calibration"), grid, [legend, *notes])
    if grid := risk_models.net_benefit_grid(sheet, named=True):
        unit = msg("Net benefit is in true positives per person. That of treating nobody is 0.")
        yield PaperTable.of(msg("Net benefit"), grid, [[unit]])
    if grids := risk_models.added_value_grids(sheet):
        given = msg("Each marker was added to a model of {names:and}.", names=question.given)
        said = [methods.added_value()] if methods else [[given, msg("Each test has one degree of freedom.")]]
        yield PaperTable.of(msg("Tests of added value"), grids[0], said)
        legend = [
            risk_models.gain_legend(sheet),
            *[_POINTS] * any("ppv" in each.gains for each in sheet.analysis.findings),
        ]
        yield PaperTable.of(msg("Performance without and with the marker"), grids[1], [legend])


def _difference_table(analysis: Analysis, detail: Detail, methods: Methods | None) -> Iterator[PaperTable]:
    if contrasts := analysis.differences(detail):
        grid = differences.grid(contrasts, analysis, ["rows", *differences.P_VALUES])
        points = [_POINTS] if any(is_rate(each.measure) for each in contrasts) else []
        yield PaperTable.of(msg("Differences"), grid, [[*(methods.differences() if methods else ()), *points]])


def numbered(found: Iterable[PaperTable]) -> list[PaperTable]:
    captions = (
        replace(each, caption=str(msg("Table {n}. {title}", n=n, title=each.caption)))
        for n, each in enumerate(found, 1)
    )
    return list(captions)


def tables(analysis: Analysis, detail: Detail, *, beside_methods: bool) -> list[PaperTable]:
    """Return the tables. Footnotes give the methods, unless the tables stand `beside_methods` in a manuscript."""
    sheet = Sheet.of(analysis, detail)
    methods = None if beside_methods else Methods(analysis, detail, References(numbered=False))
    first, *others = (*_accuracy_table(sheet, methods), *_risk_model_tables(sheet, methods))
    notes = [
        [*methods.gathering(), *note_sentences(analysis, detail, TABLE_NOTES, of_groups=True)] if methods else [],
        note_sentences(analysis, detail, CAUTIONS, of_groups=True),
    ]
    caption = msg("{name}: {text}", name=first.caption, text=sheet.sole_score) if sheet.sole_score else first.caption
    found = [PaperTable.of(caption, first.grid, [*([each] for each in first.footnotes), *notes], first.tied), *others]
    found += _difference_table(analysis, detail, methods)
    return numbered([*found, *(_cross_table(sheet) if beside_methods else ())])


def _cross_lines(finding: Finding) -> Iterator[list[object]]:
    """Yield each result with its numbers in the two classes, and among those who had no reference result."""
    evidence, point = finding.evidence, finding.matrix
    if point is None or (cells := participants.observed_cells(finding)) is None:
        return
    flow = evidence.flow if evidence else None
    unverified: Sequence[int] = (0, 0)
    if evidence and flow and flow.unverified_rows and point.typed_threshold is not None:
        unverified = flow.unverified_rows.rows_reaching(evidence.scale.cut(point.typed_threshold))
    counts = [(cells.tp, cells.fp, unverified[0]), (cells.fn, cells.tn, unverified[1])]
    names = [msg("test positive"), msg("test negative")]
    if flow and any(flow.indeterminate):
        counts, names = (
            [*counts, (*flow.indeterminate, flow.unverified - sum(unverified))],
            [*names, msg("indeterminate")],
        )
    totals = tuple(map(sum, zip(*counts, strict=True)))
    for name, (*classes, unknown) in zip([*names, label("total")], [*counts, totals], strict=True):
        known = list(map(numbers.count, classes))
        yield [name, *known, numbers.count(unknown) if totals[2] else "", numbers.count(sum(classes) + unknown)]


def _cross_table(sheet: Sheet) -> Iterator[PaperTable]:
    """Tabulate each test's results against the reference, in the whole sample or the validation."""
    analysis = sheet.analysis
    headings = (
        label("score"),
        msg("result"),
        *class_names(analysis.question),
        msg("no comparator result") if analysis.question.agreement else msg("no reference result"),
        label("total"),
    )
    cells = [list(map(str, headings))]
    for finding in (row.first for row in sheet.rows if row.first.group is None):
        name = printable(finding.cut_off_text_in_print) if finding.evidence else ""
        cells += (["" if i else name, *map(str, line)] for i, line in enumerate(_cross_lines(finding)))
    if len(cells) > 1:
        weighted = any(row.first.matrix and not row.first.matrix.table.counts_rows for row in sheet.rows)
        notes = [msg("The counts are not weighted, unlike the estimates.")] if weighted else []
        title = (
            msg("Results against the comparator")
            if analysis.question.agreement
            else msg("Results against the reference standard")
        )
        title = msg("{title} in the validation set", title=title) if analysis.question.derivation else title
        yield PaperTable.of(title, Grid.filled(cells, names=2), [notes])


def flows(analysis: Analysis) -> list[Flowchart]:
    """Return a flow diagram for each of the first few sets of scores that lose the same participants."""
    found, charts = participants.accounts(analysis), []
    for n, (scores, account) in enumerate(found[:_MOST_FLOWS], 1):
        caption = msg("Figure {n}. Flow of participants", n=n)
        caption = (
            msg("{name}: {text}", name=caption, text=msg("{names:join}", names=scores)) if len(found) > 1 else caption
        )
        charts.append(Flowchart(str(caption), account.steps(with_results=len(scores) == 1)))
    return charts


def of_analysis(analysis: Analysis, manuscript: bool) -> Paper:
    require_room(analysis)
    detail = detail_of(analysis)
    found = tables(analysis, detail, beside_methods=manuscript)
    return Paper(found, flows(analysis), list(method_blocks(analysis, detail))) if manuscript else Paper(found)
