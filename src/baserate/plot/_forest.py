"""The forest plot, as plain data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from baserate._analysis import Detail, Estimates, Finding, value_of
from baserate._analysis.point import BORROWED
from baserate._text import numbers
from baserate._text.labels import is_rate
from baserate._text.messages import msg
from baserate.plot import _words
from baserate.plot._subject import Subject

MOST_ROWS = 60


class Cell(NamedTuple):
    value: float
    low: float
    high: float
    text: str


@dataclass(frozen=True)
class Row:
    """`facts` are keyed by their headings, and `cells` by their measures. A row with neither is a subheading."""

    name: str
    facts: Mapping[str, str] = field(default_factory=dict)
    cells: Mapping[str, Cell] = field(default_factory=dict)
    whole: bool = False

    @property
    def is_heading(self) -> bool:
        return not self.facts and not self.cells


@dataclass(frozen=True)
class Forest:
    """A block of rows for each score. `measures` gives each column's heading."""

    blocks: Sequence[Sequence[Row]]
    facts: Sequence[str]
    measures: Mapping[str, str]
    remarks: Sequence[str]

    @property
    def rows(self) -> list[Row]:
        return [row for block in self.blocks for row in block]


def cells_of(found: Estimates) -> dict[str, Cell]:
    return {key: Cell(value_of(each), *_words.limits(each), _words.written(key, each)) for key, each in found.items()}


def _row(name: str, finding: Finding, whole: bool) -> Row:
    found = {**_words.rates_of(finding), **({} if finding.yes_no else finding.areas(Detail((), ("roc_auc",))))}
    sizes = finding.sizes
    if finding.evidence is None and finding.point and (counts := finding.point.counts):
        sizes = counts.positive, counts.negative
    # Against a comparator, nobody is known to be a case.
    classes = msg("Comparator + / −") if finding.question.agreement else msg("Cases / controls")
    facts = {
        str(classes): " / ".join(map(numbers.count, sizes or ())),
        str(msg("Cut-off")): str(msg("goal not met")) if finding.refusal else _words.cut_off(finding),
    }
    return Row(_words.shortened(name), {key: text for key, text in facts.items() if text}, cells_of(found), whole)


def _groups_to_draw(subject: Subject) -> list[str | None]:
    """The largest that fit, in their own order."""

    def rank(group: str | None) -> tuple[bool, int]:
        return group not in (None, subject.question.derivation), -sum(subject.groups[group][0].sizes or ())

    kept = set(sorted(subject.groups, key=rank)[: MOST_ROWS // len(subject.scores)])
    return [group for group in subject.groups if group in kept]


def forest(subject: Subject) -> Forest:
    question, groups, name_of = subject.question, _groups_to_draw(subject), subject.analysis.name_of
    findings = [finding for group in groups for finding in subject.groups[group]]
    if len(groups) == 1:
        blocks = [[_row(each.score or name_of(None), each, False) for each in findings]]
    else:
        blocks = [
            [
                *([Row(_words.shortened(score))] if score else []),
                *(_row(name_of(each.group), each, each.group is None) for each in findings if each.score == score),
            ]
            for score in (each.score for each in subject.scores)
        ]
    rows = [row for block in blocks for row in block]
    estimates = any(not math.isnan(cell.low) for row in rows for cell in row.cells.values())
    remarks = [
        _words.intervals(question.wanted, bars=estimates),
        *_words.how_chosen(each for each in findings if not each.one_class),
        *_words.captions(subject.scores),
        *subject.left_out,
    ]
    if any(finding.corrected_point for finding in findings):
        remarks.append(str(_words.CORRECTED))
    if any(finding.one_class for finding in findings):
        remarks.append(str(msg("{undefined}: the group has only one class", undefined=numbers.UNDEFINED)))
    if any(finding.point and finding.point.rule == BORROWED for finding in findings):
        remarks.append(str(msg("A group with one class takes the whole sample's cut-off")))
    if len(groups) < len(subject.groups):
        shown, total = len(groups) - 1, len(subject.groups) - 1
        remarks.append(str(msg("The {shown} largest of {total:count} groups are drawn", shown=shown, total=total)))
    measures = [key for key in (*_words.RATES, "roc_auc") if any(key in row.cells for row in rows)]
    return Forest(
        blocks,
        list(dict.fromkeys(key for row in rows for key in row.facts)),
        {key: _words.capital(_words.called(question, key)) for key in measures},
        list(filter(None, remarks)),
    )


def tick(measure: str, value: float) -> str:
    return numbers.percent(value) if is_rate(measure) else f"{value:g}"
