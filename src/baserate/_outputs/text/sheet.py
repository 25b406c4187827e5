"""One row for each score or group, and one column for each measure: what the terminal and a paper's table share."""

from dataclasses import dataclass
from functools import cached_property

from baserate._core.analysis.analysis import Analysis, Test
from baserate._core.analysis.finding import Finding, cut_off_moves
from baserate._core.analysis.question import Detail, Question
from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Estimate
from baserate._core.evidence.costs import COST
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import depends_on_prevalence
from baserate._wording import numbers
from baserate._wording.blocks import Grid
from baserate._wording.labels import SPANS, label, short_label
from baserate._wording.messages import Message, msg
from baserate._wording.safe import printable


@dataclass(frozen=True)
class SheetCell:
    """An estimate, with a proportion's n/N as `counts`. It is `doubtful` if there are too few negatives."""

    found: Estimate | float
    apparent: Estimate | float | None = None
    counts: str = ""
    doubtful: bool = False


@dataclass(frozen=True)
class SheetColumn:
    """One measure, with an entry for each row, or None where a row lacks it."""

    measure: str
    heading: str
    entries: list[SheetCell | None]


@dataclass(frozen=True)
class SheetRow:
    """One score in one group, at each of the prevalences that share its cut-off."""

    name: str
    findings: list[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]


def first_group(analysis: Analysis) -> list[Test]:
    """Return each score's test in the first group, which is the whole sample if there is one."""
    return [test for test in analysis.tests if test.first.group == analysis.tests[0].first.group]


def measure_heading(measure: str, question: Question) -> object:
    """Return a measure's heading, with any range, population or goal that it depends on."""
    if measure == "partial_auc":
        return SPANS[question.span.rate].with_values(measure=label(measure), least=question.span.least)
    if measure == COST:
        return msg("{name} per {n:count}", name=label(measure), n=question.population)
    for reading in (reading for reading in question.fixed_rate_measures if reading.key == measure):
        name, held = (short_label(question.key(each)) for each in (reading.measure, reading.held))
        if reading.held == "positive_rate":
            return msg("{name} at {goal:percent} flagged", name=name, goal=reading.goal)
        return msg("{name} at exactly {goal:percent} {held}", name=name, goal=reading.goal, held=held)
    return short_label(question.key(measure))


def with_prevalence(name: object, prevalence: BaseRate) -> Message:
    if prevalence.from_sample:
        return msg("{name} in the sample", name=name)
    return msg("{name} at {p:percent}", name=name, p=prevalence.value)


def _entries(finding: Finding, detail: Detail) -> dict[str, SheetCell]:
    entries, observed = {}, finding.measures(detail) if finding.corrected_matrix else {}
    for name, found in finding.best(detail).items():
        fraction = finding.matrix.fraction(name) if finding.matrix else None
        entries[name] = SheetCell(found, observed.get(name), "/".join(map(numbers.count, fraction or ())))
    for name, found in finding.areas(detail).items():
        doubtful = name == "average_precision" and bool(finding.too_few_negatives(detail))
        entries[name] = SheetCell(found, doubtful=doubtful)
    entries |= {name: SheetCell(found) for name, found in finding.fixed_rate_estimates(detail).items()}
    for name, found in finding.costs().items():
        entries[name] = SheetCell(finding.costs(corrected=True)[name], found) if observed else SheetCell(found)
    if detail.extras:
        entries |= {name: SheetCell(found) for name, found in finding.calibrated.items()}
    return {name: entry for name, entry in entries.items() if finding.has(name)}


@dataclass(frozen=True)
class Sheet:
    """An analysis laid out as rows of scores or groups, and columns of measures."""

    analysis: Analysis
    detail: Detail
    rows: list[SheetRow]

    @classmethod
    def of(cls, analysis: Analysis, detail: Detail) -> "Sheet":
        """Lay out an analysis. Where a cut-off depends on the prevalence, each prevalence gets rows of its own."""
        analysis.complete(detail)
        scores, tests, rows = analysis.scores, analysis.tests_in(detail), []
        grouped = len({test.first.group for test in tests}) > 1
        for test in sorted(tests, key=lambda test: scores.index(test.first.score)):
            score, group = test.first.score, test.first.group
            names = [printable(str(score))] if len(scores) > 1 or (score and not grouped) else []
            names += [analysis.name_of(group)] if grouped or group else []
            own_last = sorted(test.shown(detail), key=lambda finding: finding is test.own)
            rows.append(SheetRow(str(msg("{names:join}", names=names)), own_last))
        if any(cut_off_moves(row.findings) for row in rows):
            rows = [
                SheetRow(str(with_prevalence(row.name, each.prevalence)).strip(), [each])
                for row in rows
                for each in row.findings
            ]
        return cls(analysis, detail, rows)

    @property
    def grouped(self) -> bool:
        return len({row.first.group for row in self.rows}) > 1

    @property
    def has_one_cut_off(self) -> bool:
        return len({(row.first.score, row.first.cut_off) for row in self.rows}) == 1

    @property
    def corner(self) -> str:
        """The heading of the rows' names."""
        names = ["score"] if len(self.analysis.scores) > 1 or not self.grouped else []
        names += ["group"] if self.grouped else []
        return str(msg("{names:join}", names=list(map(label, names))))

    @property
    def sole_score(self) -> str | None:
        """The only score's name, if the rows are named for its groups instead. The default name gives None."""
        score, *others = self.analysis.scores
        return score if self.grouped and not others and score != "score" else None

    @cached_property
    def _entries(self) -> list[list[dict[str, SheetCell]]]:
        return [[_entries(finding, self.detail) for finding in row.findings] for row in self.rows]

    def columns(self, *measures: str) -> list[SheetColumn]:
        """Return these measures' columns at each prevalence, leaving out the empty ones."""
        columns, findings = [], self.rows[0].findings
        for place, finding in enumerate(findings):
            for measure in (measure for measure in measures if depends_on_prevalence(measure) or place == 0):
                name = measure_heading(measure, self.analysis.question)
                heading = (
                    with_prevalence(name, finding.prevalence)
                    if depends_on_prevalence(measure) and len(findings) > 1
                    else name
                )
                columns.append(SheetColumn(measure, str(heading), [row[place].get(measure) for row in self._entries]))
        return [column for column in columns if any(column.entries)]

    @property
    def has_fractions(self) -> bool:
        return any(
            entry and entry.counts for each in self.columns("sensitivity", "specificity") for entry in each.entries
        )

    @property
    def sizes_heading(self) -> str:
        return str(msg("comparator + / -") if self.analysis.question.agreement else msg("pos / neg"))

    @property
    def people_heading(self) -> str:
        """`sizes_heading` for a paper, whose readers would take positives for positive tests."""
        return self.sizes_heading if self.analysis.question.agreement else str(msg("with / without the condition"))

    @property
    def sizes(self) -> list[str]:
        """Each row's positives and negatives."""
        return [" / ".join(map(numbers.count, row.first.sizes or ())) for row in self.rows]


def class_names(question: Question) -> list[Message | str]:
    if question.agreement:
        return [msg("comparator positive"), msg("comparator negative")]
    return [label("with_condition"), label("without_condition")]


def two_by_two(point: ConfusionMatrix, question: Question) -> Grid:
    """Tabulate the study's own counts at its own prevalence, or the expected counts at any other."""
    observed = point.observed_cells if point.base_rate.from_sample or not point.base_rate.known else None
    corner, cells = (
        (point.table.heading, observed) if observed else (msg("expected"), point.expected_cells(question.population))
    )

    def line(name: Message, *people: float) -> list[str]:
        return [str(name), *map(numbers.count, people)]

    rows = [
        list(map(str, (corner, *class_names(question), label("total")))),
        line(msg("test positive"), cells.tp, cells.fp, cells.flagged),
        line(msg("test negative"), cells.fn, cells.tn, cells.cleared),
    ]
    if any(left_out := point.table.undecided):
        left_out = left_out if observed else point.expected_indeterminate(question.population) or left_out
        rows.append(line(msg("indeterminate"), *left_out, sum(left_out)))
        cells = cells.with_undecided(left_out, flagged=False)
    rows.append(line(msg("total"), cells.positive, cells.negative, cells.total))
    return Grid(rows, [False, True, True, True])
