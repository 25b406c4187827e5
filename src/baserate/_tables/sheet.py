"""One row for each score or group, and one column for each measure: what the terminal and a paper's table share."""

from dataclasses import dataclass
from functools import cached_property

from baserate._analysis import (
    COSTS,
    Analysis,
    BaseRate,
    Detail,
    Estimate,
    Finding,
    Question,
    Test,
    cut_off_moves,
    moves,
)
from baserate._text import numbers
from baserate._text.labels import SPANS, label, short_label
from baserate._text.messages import Message, msg
from baserate._text.safe import printable


@dataclass(frozen=True)
class Entry:
    """`counts` is a proportion's n/N. An estimate is `doubtful` if the sample cannot resolve its prevalence."""

    found: Estimate | float
    apparent: Estimate | float | None = None
    counts: str = ""
    doubtful: bool = False


@dataclass(frozen=True)
class Column:
    """A row that lacks the measure has no entry."""

    measure: str
    heading: str
    entries: list[Entry | None]


@dataclass(frozen=True)
class Row:
    """The findings at prevalences that share a cut-off."""

    name: str
    findings: list[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]


def _asked_first(test: Test, detail: Detail) -> list[Finding]:
    return sorted(test.shown(detail), key=lambda finding: finding is test.own)


def name_of(measure: str, question: Question) -> object:
    """A measure as a heading."""
    if measure == "partial_auc":
        return Message(SPANS[question.span.rate].template, {"measure": label(measure), "least": question.span.least})
    if measure == COSTS[0]:
        return msg("{name} per {n:count}", name=label(measure), n=question.population)
    for reading in (reading for reading in question.readings if reading.key == measure):
        name, held = (short_label(question.key(each)) for each in (reading.measure, reading.held))
        if reading.held == "positive_rate":
            return msg("{name} at {goal:percent} flagged", name=name, goal=reading.goal)
        return msg("{name} at exactly {goal:percent} {held}", name=name, goal=reading.goal, held=held)
    return short_label(question.key(measure))


def placed(name: object, prevalence: BaseRate) -> Message:
    if prevalence.cohort:
        return msg("{name} in the sample", name=name)
    return msg("{name} at {p:percent}", name=name, p=prevalence.value)


def _entries(finding: Finding, detail: Detail) -> dict[str, Entry]:
    entries, observed = {}, finding.measures(detail) if finding.corrected_point else {}
    for name, found in finding.best(detail).items():
        fraction = finding.point.fraction(name) if finding.point else None
        entries[name] = Entry(found, observed.get(name), "/".join(map(numbers.count, fraction or ())))
    for name, found in finding.areas(detail).items():
        entries[name] = Entry(found, doubtful=name == "average_precision" and bool(finding.doubt(detail)))
    entries |= {name: Entry(found) for name, found in finding.readings_in(detail).items()}
    for name, found in finding.costs().items():
        entries[name] = Entry(finding.costs(corrected=True)[name], found) if observed else Entry(found)
    if detail.extras:
        entries |= {name: Entry(x) for name, x in (finding.calibration.values if finding.calibration else {}).items()}
    return {name: entry for name, entry in entries.items() if finding.has(name)}


@dataclass(frozen=True)
class Sheet:
    analysis: Analysis
    detail: Detail
    rows: list[Row]

    @classmethod
    def of(cls, analysis: Analysis, detail: Detail) -> "Sheet":
        """Where a cut-off moves with the prevalence, each prevalence has rows of its own."""
        analysis.complete(detail)
        scores, tests, rows = analysis.scores, analysis.tests_in(detail), []
        grouped = len({test.first.group for test in tests}) > 1
        for test in sorted(tests, key=lambda test: scores.index(test.first.score)):
            score, group = test.first.score, test.first.group
            names = [printable(str(score))] if len(scores) > 1 or (score and not grouped) else []
            names += [analysis.name_of(group)] if grouped or group else []
            rows.append(Row(str(msg("{names:join}", names=names)), _asked_first(test, detail)))
        if any(cut_off_moves(row.findings) for row in rows):
            rows = [
                Row(str(placed(row.name, each.prevalence)).strip(), [each]) for row in rows for each in row.findings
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
        """The score's name, where the rows are its groups and so do not bear it. "score" is no name."""
        score, *others = self.analysis.scores
        return score if self.grouped and not others and score != "score" else None

    @cached_property
    def _entries(self) -> list[list[dict[str, Entry]]]:
        return [[_entries(finding, self.detail) for finding in row.findings] for row in self.rows]

    def columns(self, *measures: str) -> list[Column]:
        """Those that some row has, prevalence by prevalence. A prevalence is named if there are several."""
        columns, findings = [], self.rows[0].findings
        for place, finding in enumerate(findings):
            for measure in (measure for measure in measures if moves(measure) or place == 0):
                name = name_of(measure, self.analysis.question)
                heading = placed(name, finding.prevalence) if moves(measure) and len(findings) > 1 else name
                columns.append(Column(measure, str(heading), [row[place].get(measure) for row in self._entries]))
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
    def sizes(self) -> list[str]:
        """Each row's positives and negatives."""
        return [" / ".join(map(numbers.count, row.first.sizes or ())) for row in self.rows]
