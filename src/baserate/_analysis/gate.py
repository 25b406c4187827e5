"""Whether an analysis meets its requirements: at the prevalences that were asked for, and in every group."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from baserate._analysis import foregone
from baserate._analysis.analysis import Analysis, Test
from baserate._analysis.detail import Detail, moves
from baserate._analysis.finding import Finding
from baserate._analysis.requirement import Requirement
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.evidence import AREAS
from baserate._stats.measures import MEASURES, Cells
from baserate._text import numbers
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note
from baserate.errors import InputError

Row = Mapping[str, Any]
_ASKED = Detail((), (), own=False)
# What the data show at a cut-off, and nobody takes for a forecast.
_FACTS = (
    "prevalence",
    "indeterminate_in_positives",
    "indeterminate_in_negatives",
    "expected_indeterminate",
    *Cells._fields,
)
_FLATTERED = dict.fromkeys(("value", "low", "high"), math.nan)


@dataclass(frozen=True)
class Verdict:
    """How many numbers were checked, and a note for each that failed."""

    checks: int
    failures: tuple[Note, ...]


@dataclass(frozen=True)
class _Case:
    """One number to check. It has no `row` if the measure does not exist there."""

    row: Row | None
    score: str | None
    group: str | None
    prevalence: BaseRate | None
    pair: Message | None = None


def _row(finding: Finding, measure: str) -> Row | None:
    """The corrected row follows the apparent one. Where a chosen cut-off has none, there is nothing to judge."""
    detail = Detail((measure,) if measure in MEASURES else (), (measure,) if measure in AREAS else ())
    row = {row["measure"]: row for row in finding.rows(detail)}.get(finding.question.key(measure))
    chosen = row and "threshold" in row and finding.point and finding.point.table.chosen_by
    return _FLATTERED if row and chosen and row["estimate"] != "corrected" and measure not in _FACTS else row


def _of_test(test: Test, measure: str) -> Iterator[_Case]:
    seen: set[object] = set()
    for finding in test.shown(_ASKED):
        row, cut_off = _row(finding, measure), finding.point and finding.point.threshold
        if row is None and test.own and test.own.point and test.own.point.threshold == cut_off and not moves(measure):
            # The study's counts stand only at its own prevalence.
            row = _row(test.own, measure)
        placed = finding.prevalence.known and (moves(measure) or measure.startswith(("expected_", "ppv_", "npv_")))
        if placed or cut_off not in seen:
            yield _Case(row, finding.score, finding.group, finding.prevalence if placed or seen else None)
        seen.add(cut_off)


def _groups(analysis: Analysis) -> list[str | None]:
    """With those that have no usable rows, and so no test."""
    lost = (note.group for note in analysis.remarks if note.code == "one_class")
    every = dict.fromkeys([*(test.first.group for test in analysis.every_test), *lost])
    return [group for group in every if group is None or group != analysis.question.derivation]


def _of_measure(analysis: Analysis, wanted: Requirement) -> Iterator[_Case]:
    tests = {(test.first.score, test.first.group): test for test in analysis.every_test}
    for score, group in itertools.product(analysis.scores, _groups(analysis)):
        if wanted.score in (None, score):
            test = tests.get((score, group))
            yield from _of_test(test, wanted.measure) if test else [_Case(None, score, group, None)]


def _of_difference(analysis: Analysis, wanted: Requirement) -> Iterator[_Case]:
    """Between the scores; or with one score, between the groups."""
    measure, scores, groups = wanted.measure, analysis.scores, _groups(analysis)
    pairs: list[tuple[str | None, ...]]
    if len(scores) > 1:
        detail = Detail((), (), differences=(measure,), own=False)
        pairs = [(a, b, group, None) for a, b in itertools.combinations(scores, 2) for group in groups]
    else:
        detail = Detail((), (), between=(measure,), own=False)
        pairs = [(scores[0], scores[0], a, b) for a, b in itertools.combinations(filter(None, groups), 2)]
    found: dict[tuple[Any, ...], list[tuple[Row | None, BaseRate | None]]] = {}
    for each in analysis.differences(detail):
        key = each.score, each.versus, each.group, each.versus_group
        found.setdefault(key, []).append((each.columns, each.prevalence))
    for score, versus, group, other in pairs if found else ():
        pair = msg("{a} minus {b}", a=group if other else score, b=other or versus)
        if wanted.score in (None, score):
            for row, prevalence in found.get((score, versus, group, other)) or [(None, None)]:
                yield _Case(row, score, group, prevalence if moves(measure) else None, pair)


def _cannot_check(wanted: Requirement, reason: Message) -> InputError:
    return bad_input("{option} cannot be checked: {reason}", option=Option("require", wanted.text), reason=reason)


def _cases(analysis: Analysis, wanted: Requirement) -> list[_Case]:
    if wanted.score not in (None, *analysis.scores):
        raise _cannot_check(wanted, msg("the scores are {names:list}.", names=filter(None, analysis.scores)))
    cases = list((_of_difference if wanted.of_difference else _of_measure)(analysis, wanted))
    rows = [case.row for case in cases if case.row]
    if not rows and wanted.of_difference:
        if moves(wanted.measure) and wanted.measure in analysis.groups_compared_in and len(analysis.scores) == 1:
            reason = msg("groups are compared in that only at one prevalence. Give {o}.", o=Option("prevalence"))
            raise _cannot_check(wanted, reason)
        reason = msg(
            "this run has no such difference. Each score is compared with every later one, and a single score between "
            "up to 20 groups. Rates need fixed cut-offs, or a point such as recall_at_specificity_difference."
        )
        raise _cannot_check(wanted, reason)
    refused = any(finding.refusal for finding in analysis.findings)
    if not rows and not refused:
        raise _cannot_check(wanted, msg("this run does not give that measure. Add the option that asks for it."))
    if rows and all(row is _FLATTERED for row in rows):
        reason = msg(
            "the data chose the cut-off, and nothing corrects that measure for it here. Fix the cut-off with {fixed} "
            "or {derived}.",
            fixed=Option("threshold"),
            derived=Option("derive_on"),
        )
        raise _cannot_check(wanted, reason)
    if wanted.needs_interval and rows and (not analysis.question.intervals or all(row["low"] is None for row in rows)):
        raise _cannot_check(wanted, msg("that measure has no interval here. Ask it of the estimate."))
    return cases


def _value(case: _Case, end: str) -> float:
    value = case.row[end] if case.row else None
    if value is None and case.row and end == "pvalue_adjusted":
        value = case.row["pvalue"]
    return math.nan if value is None else float(value)


def _failure(analysis: Analysis, wanted: Requirement, case: _Case, value: float) -> Note:
    between_groups = case.pair is not None and len(analysis.scores) == 1
    places: list[object] = [case.pair] if case.pair else [case.score] if len(analysis.scores) > 1 else []
    if (len(analysis.groups) > 1 or analysis.queued) and not between_groups:
        places.append(analysis.name_of(case.group))
    if case.prevalence:
        places.append(msg("prevalence {values:join}", values=[numbers.percent(case.prevalence.value)]))
    if case.row and case.row.get("estimate") == "corrected" and wanted.end == "value":
        places.append(msg("corrected for the choice of cut-off"))
    found = msg("undefined") if math.isnan(value) else numbers.short(value)
    text = msg("{requirement} fails: it is {value}", requirement=wanted.text, value=found)
    text = msg("{text} ({places:join}).", text=text, places=places) if places else msg("{text}.", text=text)
    return Note(
        "requirement_failed", str(text), case.score, case.group, case.prevalence.value if case.prevalence else None
    )


def verdict(analysis: Analysis) -> Verdict | None:
    """None if nothing was required. Raises `InputError` for a requirement that cannot be checked, or cannot fail."""
    if not analysis.question.requirements:
        return None
    checks, failures = 0, list[Note]()
    for wanted in analysis.question.requirements:
        judged = [(case, _value(case, wanted.end)) for case in _cases(analysis, wanted)]
        missed = [_failure(analysis, wanted, case, value) for case, value in judged if not wanted.holds_for(value)]
        if not missed and (reason := foregone.why(wanted, analysis)):
            raise bad_input("{option} cannot fail: {reason}", option=Option("require", wanted.text), reason=reason)
        checks, failures = checks + len(judged), failures + missed
    return Verdict(checks, tuple(failures))
