"""Putting a question to the evidence. Cut-offs are chosen here, so bad input is refused at once; the rest waits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from baserate._analysis import cutoffs
from baserate._analysis.analysis import Analysis, Group, Test
from baserate._analysis.calibration import Judged
from baserate._analysis.curve import CurveAt
from baserate._analysis.finding import Finding
from baserate._analysis.point import BORROWED, DERIVED, Point
from baserate._analysis.question import Question
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.evidence import Evidence
from baserate._evidence.goals import UnreachableError
from baserate._evidence.whole_sample import shared_prevalence
from baserate._text.messages import msg
from baserate._text.note import Note
from baserate._text.progress import progress

# Under their group and score.
Tests = Mapping[tuple[str | None, str | None], Test]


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
    if finding.point or finding.refusal:
        return finding
    try:
        point = cutoffs.choose(curve, question.aim or cutoffs.YOUDEN, question.confidence)
    except UnreachableError as error:
        return replace(finding, refusal=Note("goal_unreachable", error.reason, prevalence=prevalence.value))
    by_default = question.aim is None and finding.group == question.derivation and not question.agreement
    return replace(
        finding, point=point, remarks=(*finding.remarks, *(cutoffs.better_rules(point) if by_default else ()))
    )


def _with_cut_off_of(finding: Finding, evidence: Evidence, source: Finding, rule: str) -> Finding:
    """`rule` names a cut-off that `source` chose."""
    if source.point is None or source.point.threshold is None:
        return replace(finding, point=None, refusal=source.refusal if evidence.has_curve else None)
    threshold, rule_there = source.point.threshold, rule if source.point.table.chosen_by else source.point.rule
    point = Point(evidence.table_at(threshold), finding.prevalence, (), threshold, rule_there).of(evidence)
    point = replace(point, derived_by=source.point.table.chosen_by)
    return replace(finding, point=point, all_rows=source.all_rows or source.evidence)


def _test(own: Group, score: str | None, group: str | None, question: Question, tests: Tests, common: bool) -> Test:
    evidence, all_rows = own.scores[score], own.all_rows.get(score)
    threshold, prevalence = _fixed_threshold(evidence, score, question), evidence.own_prevalence
    fixed = None if threshold is None else cutoffs.at_threshold(evidence, threshold, prevalence)
    shown, findings = _shown_at_own(prevalence, question), list[Finding]()
    for i, there in enumerate([prevalence, *question.prevalences] if shown else question.prevalences):
        if group is None and common and findings and there.share == prevalence.share:
            # The prevalence that the groups share is this sample's own, so all its numbers stand.
            findings.append(replace(findings[0], prevalence=there))
            continue
        finding = Finding(question, score, group, there, evidence, None, fixed and fixed.at(there), all_rows=all_rows)
        if question.derivation not in (None, group) and not fixed:
            # One prevalence that was asked for has the one cut-off, even by a rule that moves with it.
            source = tests[question.derivation, score].findings[-1 if len(question.prevalences) == 1 else i]
            finding = _with_cut_off_of(finding, evidence, source, DERIVED)
        elif not evidence.has_curve and group is not None:
            # No cut-off can be chosen from one class.
            finding = _with_cut_off_of(finding, evidence, tests[None, score].findings[i], BORROWED)
        findings.append(_with_curve(finding, evidence) if evidence.has_curve else finding)
    return Test(findings[0], findings[1:]) if shown else Test(None, findings)


def _paired_at_derived(group: Group, name: str | None, tests: Tests) -> Group:
    """A locked cut-off is as good as one fixed in advance, if it is the same at every prevalence."""
    if group.panel is None:
        return group
    locked = {}
    for score in group.panel.scores:
        points = [finding.point for finding in tests[name, score].findings]
        (threshold, *others) = {point.threshold if point and point.rule == DERIVED else None for point in points}
        if threshold is not None and not others:
            locked[score] = threshold
    return replace(group, panel=replace(group.panel, thresholds={**group.panel.thresholds, **locked}))


def _require_methods(tests: Sequence[Test], groups: Mapping[str | None, Group], question: Question) -> None:
    if not question.confidence.methods:
        return
    findings = [finding for test in tests for finding in test.findings]
    offered = [
        method for finding in findings for part in (finding.curve, finding.point) if part for method in part.methods
    ]
    for panel in (group.panel for group in groups.values() if group.panel):
        offered += panel.design.every_paired_method(at_cut_offs=len(panel.thresholds) > 1)
    question.confidence.require(offered)
    for finding in findings:
        if finding.evidence:
            finding.evidence.check(question.confidence)


def _shares_a_prevalence(unasked: Analysis) -> bool:
    """Groups are moved to one prevalence to be compared. Those that are watched or judged stay as they happened."""
    question = unasked.question
    if question.prevalences or question.agreement or None not in unasked.groups or not unasked.subgroups:
        return False
    if not any(evidence.has_curve for evidence in unasked.groups[None].scores.values()):
        return False
    judged = question.judges_decision or not all(each.of_difference for each in question.requirements)
    return not (judged or unasked.is_series)


def of_scores(groups: Mapping[str | None, Group], question: Question, notes: Sequence[Note] = ()) -> Analysis:
    """The whole sample comes first. Subgroups with no prevalence asked for may also be shown at the whole sample's."""
    if common := _shares_a_prevalence(Analysis(question, [], groups)):
        fullest = max(groups[None].scores.values(), key=lambda evidence: sum(evidence.sizes or ()))
        question = replace(question, prevalences=[shared_prevalence(fullest, question.confidence.level)])
    tests: dict[tuple[str | None, str | None], Test] = {}
    with progress(msg("Choosing the cut-offs"), len(groups) if len(groups) > 1 else None) as advance:
        for name in sorted(groups, key=lambda name: name != question.derivation):
            for score in groups[name].scores:
                tests[name, score] = _test(groups[name], score, name, question, tests, common)
            advance(1)
    if question.derivation:
        groups = {name: _paired_at_derived(group, name, tests) for name, group in groups.items()}
    in_order = [tests[name, score] for name, group in groups.items() for score in group.scores]
    _require_methods(in_order, groups, question)
    return Analysis(question, in_order, groups, tuple(notes), common)
