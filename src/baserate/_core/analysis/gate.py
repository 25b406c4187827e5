"""Whether an analysis meets its requirements, and whether it could have failed them."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from baserate._core.analysis.analysis import Analysis, Test
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import Detail, Question, Requirement
from baserate._core.base_rate import BaseRate
from baserate._core.evidence.probabilities import CALIBRATION_MEASURES
from baserate._core.evidence.score import AREAS, PRECISION_RECALL_AREAS
from baserate._core.results.display import Record
from baserate._core.results.names import depends_on_prevalence
from baserate._formulas.measures import MEASURES, Cells
from baserate._formulas.thresholds import BUDGET
from baserate._wording import numbers
from baserate._wording.labels import is_rate
from baserate._wording.messages import Message, Note, Option, bad_input, msg
from baserate.errors import InputError

_MOST_LISTED = 10
ALWAYS_MET = msg("every value that the measure can take here meets it. Check the sign and the number.")

_SHARES = (*AREAS, "f1", "brier")
_CORRELATIONS = ("youden", "mcc", "kappa")
_SIGNED = (*CALIBRATION_MEASURES, "expected_saving")
_COMPLEMENTS = {"sensitivity": "fnr", "specificity": "fpr"}

_ASKED_PREVALENCES_ONLY = Detail((), (), own=False)
# These describe the sample and forecast nothing, so they need no correction for optimism.
_DESCRIPTIVE = (
    "prevalence",
    "indeterminate_in_positives",
    "indeterminate_in_negatives",
    "expected_indeterminate",
    *Cells._fields,
)
# Stands in for the row of a measure that needs a correction for optimism, but has none.
_UNCORRECTED = dict.fromkeys(("value", "low", "high"), math.nan)


def _range(measure: str, question: Question, share: float | None) -> tuple[float, float]:
    """Return the least and the most that any test could give, at the prevalence `share`, or at any if None."""
    name = measure.split("_at_")[0].split("_with_")[0]
    if share is not None and share in (0, 1) and name in ("ppv", "npv", *PRECISION_RECALL_AREAS):
        return (1 - share, 1 - share) if name == "npv" else (share, share)
    if name in ("expected_tp", "expected_fn"):
        return 0, question.population * (1 if share is None else share)
    if name in ("expected_fp", "expected_tn"):
        return 0, question.population * (1 - (share or 0))
    if name == "partial_auc":
        return 0, question.span.width
    if name == "net_benefit":
        return -math.inf, 1
    if name == "observed_over_expected":
        return 0, math.inf
    if is_rate(name) or name in _SHARES:
        return 0, 1
    if name in _CORRELATIONS:
        return -1, 1
    return -math.inf if name in _SIGNED else 0, math.inf


def _extremes(wanted: Requirement, question: Question) -> Iterable[float]:
    if wanted.is_of_pvalue:
        return 0, 1
    shares: list[float | None] = [each.value for each in question.prevalences]
    ranges = [_range(wanted.measure, question, share) for share in shares or [None]]
    if wanted.of_difference:
        return (sign * (most - least) for least, most in ranges for sign in (-1, 1))
    return (end for ends in ranges for end in ends)


def _follows_from_the_goal(wanted: Requirement, analysis: Analysis) -> bool:
    """Whether the cut-off's rule guarantees the requirement. A corrected estimate can still miss the goal."""
    question, rule = analysis.question, analysis.question.rule
    if rule is None or rule.goal is None or wanted.of_difference or question.derivation:
        return False
    # Among several, one may fail by having no cut-off that reaches the goal.
    if len(analysis.tests) > 1 or len(question.prevalences) > 1:
        return False
    if wanted.measure == _COMPLEMENTS.get(rule.name):
        goal, best = 1 - rule.goal, 0
    elif wanted.measure == rule.name:
        goal, best = rule.goal, int(rule.name != BUDGET)
    else:
        return False
    settled = rule.use_confidence_bound or wanted.end == ("high" if best else "low")
    return settled and wanted.holds_for(float(goal)) and wanted.holds_for(best)


def _why_it_cannot_fail(wanted: Requirement, analysis: Analysis) -> Message | None:
    """Return the reason why a requirement cannot fail, or None if it can."""
    question = analysis.question
    if wanted.measure == "prevalence" and question.prevalences:
        return msg(
            "the prevalence would be the one that you gave. To judge the data's own, leave {option} out.",
            option=Option("prevalence"),
        )
    if all(map(wanted.holds_for, _extremes(wanted, question))):
        return ALWAYS_MET
    if _follows_from_the_goal(wanted, analysis):
        return msg("the cut-off was chosen to meet it. Require another measure, or judge the cut-off on other data.")
    return None


@dataclass(frozen=True)
class Verdict:
    """How many numbers were checked, and a note for each that failed."""

    checks: int
    failures: tuple[Note, ...]

    def lines(self) -> list[object]:
        """Return the verdict as lines of text."""
        if not self.failures:
            return [msg("Passed: every requirement is met, in {n:# check|# checks}.", n=self.checks)]
        listed: list[object] = list(self.failures[:_MOST_LISTED])
        if (more := len(self.failures) - len(listed)) > 0:
            listed.append(msg("... and {n:count} more, which JSON lists.", n=more))
        return [
            msg("Failed: {n:count} of {checks:# check|# checks}.", n=len(self.failures), checks=self.checks),
            *listed,
        ]


@dataclass(frozen=True)
class _Case:
    """One number to check. It has no `row` if the measure does not exist there."""

    row: Record | None
    score: str | None
    group: str | None
    prevalence: BaseRate | None
    pair: Message | None = None


def _row(finding: Finding, measure: str) -> Record | None:
    """Return the row to judge a measure by: the corrected one if the data chose the cut-off."""
    detail = Detail((measure,) if measure in MEASURES else (), (measure,) if measure in AREAS else ())
    row = {row["measure"]: row for row in finding.rows(detail)}.get(finding.question.key(measure))
    chosen = row and "threshold" in row and finding.matrix and finding.matrix.table.chosen_by
    return _UNCORRECTED if row and chosen and row["estimate"] != "corrected" and measure not in _DESCRIPTIVE else row


def _of_test(test: Test, measure: str) -> Iterator[_Case]:
    seen: set[object] = set()
    for finding in test.shown(_ASKED_PREVALENCES_ONLY):
        row, cut_off = _row(finding, measure), finding.matrix and finding.matrix.typed_threshold
        own = test.own
        if (
            row is None
            and own
            and own.matrix
            and own.matrix.typed_threshold == cut_off
            and not depends_on_prevalence(measure)
        ):
            # The study's counts stand only at its own prevalence.
            row = _row(own, measure)
        per_prevalence = finding.prevalence.known and (
            depends_on_prevalence(measure) or measure.startswith(("expected_", "ppv_", "npv_"))
        )
        if per_prevalence or cut_off not in seen:
            yield _Case(row, finding.score, finding.group, finding.prevalence if per_prevalence or seen else None)
        seen.add(cut_off)


def _groups(analysis: Analysis) -> list[str | None]:
    """Return the groups to judge, including those that have no usable rows."""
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
    """Yield the differences between the scores or, if there is one score, between the groups."""
    measure, scores, groups = wanted.measure, analysis.scores, _groups(analysis)
    pairs: list[tuple[str | None, ...]]
    if len(scores) > 1:
        detail = Detail((), (), differences=(measure,), own=False)
        pairs = [(a, b, group, None) for a, b in itertools.combinations(scores, 2) for group in groups]
    else:
        detail = Detail((), (), between=(measure,), own=False)
        pairs = [(scores[0], scores[0], a, b) for a, b in itertools.combinations(filter(None, groups), 2)]
    found: dict[tuple[Any, ...], list[tuple[Record | None, BaseRate | None]]] = {}
    for each in analysis.differences(detail):
        key = each.score, each.versus, each.group, each.versus_group
        found.setdefault(key, []).append((each.columns, each.prevalence))
    for score, versus, group, other in pairs if found else ():
        pair = msg("{a} minus {b}", a=group if other else score, b=other or versus)
        if wanted.score in (None, score):
            for row, prevalence in found.get((score, versus, group, other)) or [(None, None)]:
                yield _Case(row, score, group, prevalence if depends_on_prevalence(measure) else None, pair)


def cannot_check(wanted: Requirement, reason: Message) -> InputError:
    return bad_input("{option} cannot be checked: {reason}", option=Option("require", wanted.text), reason=reason)


def cannot_fail(wanted: Requirement, reason: Message) -> InputError:
    return bad_input("{option} cannot fail: {reason}", option=Option("require", wanted.text), reason=reason)


def _cases(analysis: Analysis, wanted: Requirement) -> list[_Case]:
    if wanted.score not in (None, *analysis.scores):
        raise cannot_check(wanted, msg("the scores are {names:list}.", names=filter(None, analysis.scores)))
    cases = list((_of_difference if wanted.of_difference else _of_measure)(analysis, wanted))
    rows = [case.row for case in cases if case.row]
    if not rows and wanted.of_difference:
        if (
            depends_on_prevalence(wanted.measure)
            and wanted.measure in analysis.groups_compared_in
            and len(analysis.scores) == 1
        ):
            reason = msg("groups are compared in that only at one prevalence. Give {o}.", o=Option("prevalence"))
            raise cannot_check(wanted, reason)
        reason = msg(
            "this run has no such difference. Each score is compared with every later one, and a single score between "
            "up to 20 groups. Rates need fixed cut-offs, or a point such as recall_at_specificity_difference."
        )
        raise cannot_check(wanted, reason)
    goal_unmet = any(finding.unmet_goal for finding in analysis.findings)
    if not rows and not goal_unmet:
        raise cannot_check(wanted, msg("this run does not give that measure. Add the option that asks for it."))
    if rows and all(row is _UNCORRECTED for row in rows):
        reason = msg(
            "the data chose the cut-off, and nothing corrects that measure for it here. Fix the cut-off with {fixed} "
            "or {derived}.",
            fixed=Option("threshold"),
            derived=Option("derive_on"),
        )
        raise cannot_check(wanted, reason)
    if wanted.needs_interval and rows and (not analysis.question.intervals or all(row["low"] is None for row in rows)):
        raise cannot_check(wanted, msg("that measure has no interval here. Ask it of the estimate."))
    return cases


def _value(case: _Case, end: str) -> float:
    value = case.row[end] if case.row else None
    if value is None and case.row and end == "pvalue_adjusted":
        value = case.row["pvalue"]
    return math.nan if value is None else float(value)


def _failure(analysis: Analysis, wanted: Requirement, case: _Case, value: float) -> Note:
    between_groups = case.pair is not None and len(analysis.scores) == 1
    places: list[object] = [case.pair] if case.pair else [case.score] if len(analysis.scores) > 1 else []
    if (len(analysis.groups) > 1 or analysis.flagged_only_groups) and not between_groups:
        places.append(analysis.name_of(case.group))
    if case.prevalence:
        places.append(msg("prevalence {values:join}", values=[numbers.percent(case.prevalence.value)]))
    if case.row and case.row.get("estimate") == "corrected" and wanted.end == "value":
        places.append(msg("corrected for the choice of cut-off"))
    found = msg("undefined") if math.isnan(value) else numbers.short(value)
    text = msg("{requirement} fails: it is {value}", requirement=wanted.text, value=found)
    text = msg("{text} ({places:join}).", text=text, places=places) if places else msg("{text}.", text=text)
    prevalence = case.prevalence.value if case.prevalence else None
    return Note("requirement_failed", str(text), case.score, case.group, prevalence)


def verdict(analysis: Analysis) -> Verdict | None:
    """Check the requirements, if any. Raise `InputError` for one that cannot be checked, or cannot fail."""
    if not analysis.question.requirements:
        return None
    checks, failures = 0, list[Note]()
    for wanted in analysis.question.requirements:
        judged = [(case, _value(case, wanted.end)) for case in _cases(analysis, wanted)]
        missed = [_failure(analysis, wanted, case, value) for case, value in judged if not wanted.holds_for(value)]
        if not missed and (reason := _why_it_cannot_fail(wanted, analysis)):
            raise cannot_fail(wanted, reason)
        checks, failures = checks + len(judged), failures + missed
    return Verdict(checks, tuple(failures))
