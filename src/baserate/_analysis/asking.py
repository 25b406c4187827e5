"""Putting a question to the evidence. Cut-offs are chosen here, so bad input is refused at once; the rest waits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from baserate._analysis import cutoffs
from baserate._analysis.analysis import Analysis, Group, Test
from baserate._analysis.calibration import Judged
from baserate._analysis.curve import CurveAt
from baserate._analysis.finding import Finding
from baserate._analysis.point import BORROWED, Point
from baserate._analysis.question import Question
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.evidence import Evidence
from baserate._evidence.goals import UnreachableError
from baserate._text.messages import msg
from baserate._text.note import Note
from baserate._text.progress import progress


def _shown_at_own(own: BaseRate, question: Question) -> bool:
    """A result with no prevalence of its own is shown without one only if none is asked for."""
    return own.known or not question.prevalences


def of_table(point: Point, question: Question) -> Analysis:
    def finding(prevalence: BaseRate) -> Finding:
        return Finding(question, None, None, prevalence, None, None, point.at(prevalence))

    own = point.table.own_prevalence
    test = Test(finding(own) if _shown_at_own(own, question) else None, list(map(finding, question.prevalences)))
    question.confidence.require([method for each in test.findings if each.point for method in each.point.methods])
    return Analysis(question, [test])


def _fixed_threshold(evidence: Evidence, score: str | None, question: Question) -> float | None:
    if score in question.thresholds:
        return question.thresholds[score]
    return None if question.aim else evidence.natural_threshold


def _with_curve(finding: Finding, evidence: Evidence) -> Finding:
    question, prevalence = finding.question, finding.prevalence
    finding = replace(finding, curve=(curve := CurveAt(evidence, prevalence)))
    if question.calibration and prevalence.value in (0, 1):
        text = msg(
            "Calibration is undefined at a prevalence of {p:percent}, where there is only one class.",
            p=prevalence.value,
        )
        finding = replace(finding, remarks=(Note("undefined", text, prevalence=prevalence.value),))
    elif question.calibration:
        finding = replace(finding, calibration=Judged.of(curve, question.training_prevalence))
    if finding.point:
        return finding
    try:
        return replace(finding, point=cutoffs.choose(curve, question.aim or cutoffs.YOUDEN, question.confidence))
    except UnreachableError as error:
        return replace(finding, refusal=Note("goal_unreachable", error.reason, prevalence=prevalence.value))


def _with_one_class(finding: Finding, evidence: Evidence, whole: Finding) -> Finding:
    """No cut-off can be chosen from one class, so it takes the whole sample's."""
    if whole.point is None or whole.point.threshold is None:
        return replace(finding, point=None)
    rule = BORROWED if whole.point.table.chosen_by else whole.point.rule
    table = evidence.table_at(whole.point.threshold)
    return replace(finding, point=Point(table, finding.prevalence, (), whole.point.threshold, rule))


def _test(evidence: Evidence, score: str | None, group: str | None, question: Question, whole: Test | None) -> Test:
    threshold = _fixed_threshold(evidence, score, question)
    own = evidence.own_prevalence
    fixed = None if threshold is None else cutoffs.at_threshold(evidence, threshold, own)
    shown, findings = _shown_at_own(own, question), []
    for i, prevalence in enumerate([own, *question.prevalences] if shown else question.prevalences):
        finding = Finding(question, score, group, prevalence, evidence, None, fixed.at(prevalence) if fixed else None)
        if evidence.has_curve:
            findings.append(_with_curve(finding, evidence))
        else:
            assert whole is not None
            findings.append(_with_one_class(finding, evidence, whole.findings[i]))
    return Test(findings[0], findings[1:]) if shown else Test(None, findings)


def _require_methods(tests: Sequence[Test], groups: Mapping[str | None, Group], question: Question) -> None:
    if not question.confidence.methods:
        return
    findings = [finding for test in tests for finding in test.findings]
    offered = [
        method for finding in findings for part in (finding.curve, finding.point) if part for method in part.methods
    ]
    offered += (method for group in groups.values() if group.panel for method in group.panel.design.paired_roc_methods)
    question.confidence.require(offered)
    for finding in findings:
        if finding.evidence:
            finding.evidence.check(question.confidence)


def of_scores(groups: Mapping[str | None, Group], question: Question, notes: Sequence[Note] = ()) -> Analysis:
    """The whole sample comes first. Subgroups with no prevalence asked for are also shown at the whole sample's."""
    common = len(groups) > 1 and None in groups and not question.prevalences
    if common:
        fullest = max(groups[None].scores.values(), key=lambda evidence: sum(evidence.sizes or ()))
        prevalence = replace(fullest.own_prevalence, source="given")
        question = replace(question, prevalences=[prevalence])
        text = msg(
            "Each group is also shown at the whole sample's prevalence, {p:percent}, so that they can be compared.",
            p=prevalence.value,
        )
        notes = [*notes, Note("common_prevalence", text)]
    tests: dict[tuple[str | None, str | None], Test] = {}
    with progress(msg("Choosing the cut-offs"), len(groups) if len(groups) > 1 else None) as advance:
        for name, group in groups.items():
            for score, evidence in group.scores.items():
                tests[name, score] = _test(evidence, score, name, question, tests.get((None, score)))
            advance(1)
    _require_methods(list(tests.values()), groups, question)
    return Analysis(question, list(tests.values()), groups, tuple(notes), common)
