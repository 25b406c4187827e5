"""Build an `Analysis`. Cut-offs are chosen here, so that bad input fails at once; estimates are computed later."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from baserate._core.analysis.analysis import Analysis, Group, Test
from baserate._core.analysis.finding import Finding, FlaggedOnlyFinding
from baserate._core.analysis.question import Question
from baserate._core.base_rate import UNKNOWN, BaseRate
from baserate._core.estimate import Hypothesis
from baserate._core.evidence import rules
from baserate._core.evidence.added_value import AddedValue
from baserate._core.evidence.sampled import SampledScore, require_sample, shared_prevalence
from baserate._core.evidence.score import Evidence
from baserate._core.evidence.two_by_two import TableOrCurve
from baserate._core.from_rows import design_of, flagged_only_table, panel_of, scores_of
from baserate._core.results import cut_off
from baserate._core.results.calibration import calibration_of
from baserate._core.results.curve import Curve
from baserate._core.results.flagged_only import LABELLED, UNOBSERVED, FlaggedOnlyMatrix, FlaggedOnlyTable
from baserate._core.results.matrix import DERIVED, FIXED, FROM_WHOLE_SAMPLE, ConfusionMatrix
from baserate._reading.alerts import AlertQueue
from baserate._reading.request import Roles
from baserate._reading.rows import lacks_a_class
from baserate._reading.scores import CountedData, count
from baserate._reading.sources import Inputs
from baserate._wording import checks
from baserate._wording.labels import label
from baserate._wording.messages import ByInterface, Note, Option, bad_input, msg, unique, warn
from baserate._wording.progress import progress
from baserate.errors import InputError, InputWarning

# Keyed by group and score.
Tests = Mapping[tuple[str | None, str | None], Test]


def _own_prevalence(source: TableOrCurve, question: Question) -> BaseRate:
    return UNKNOWN if question.case_control else source.own_prevalence


def _shown_at_own(own: BaseRate, question: Question) -> bool:
    """Whether to show a result at its own prevalence. If it has none, only when no other was asked for."""
    return own.known or not question.prevalences


def of_table(point: ConfusionMatrix, question: Question) -> Analysis:
    def finding(prevalence: BaseRate) -> Finding:
        return Finding(question, None, None, prevalence, None, None, point.at_prevalence(prevalence))

    own = _own_prevalence(point.table, question)
    test = Test(finding(own) if _shown_at_own(own, question) else None, list(map(finding, question.prevalences)))
    question.confidence.require([method for each in test.findings if each.matrix for method in each.matrix.methods])
    return Analysis(question, [test])


def _fixed_threshold(evidence: Evidence, score: str | None, question: Question) -> float | None:
    if score in question.thresholds:
        return question.thresholds[score]
    return None if question.rule else evidence.yes_no_threshold


def _with_added_value(finding: Finding, evidence: Evidence) -> Finding:
    """A group in which the models cannot be fitted gets a note, where the whole sample gets an error."""
    try:
        return replace(finding, added=AddedValue.of(require_sample(evidence)))
    except InputError as error:
        if finding.group is None:
            raise
        return replace(finding, remarks=(*finding.remarks, Note("no_added_value", str(error))))


def _with_curve(finding: Finding, evidence: Evidence) -> Finding:
    question, prevalence = finding.question, finding.prevalence
    finding = replace(finding, curve=Curve(evidence, prevalence))
    if question.calibration and prevalence.value in (0, 1):
        text = msg(
            "Calibration is undefined at a prevalence of {p:percent}, where there is only one class.",
            p=prevalence.value,
        )
        finding = replace(finding, remarks=(Note("undefined", text, prevalence=prevalence.value),))
    elif question.calibration:
        finding = replace(finding, calibration=calibration_of(evidence, prevalence, question.training_prevalence))
    if question.given:
        finding = _with_added_value(finding, evidence)
    if finding.matrix or finding.unmet_goal:
        return finding
    try:
        point = cut_off.chosen_cut_off(evidence, prevalence, question.rule or rules.YOUDEN, question.confidence)
    except rules.UnreachableError as error:
        return replace(finding, unmet_goal=Note("goal_unreachable", error.reason, prevalence=prevalence.value))
    by_default = question.rule is None and finding.group == question.derivation and not question.agreement
    advice = cut_off.poor_youden_notes(point) if by_default else ()
    return replace(finding, matrix=point, remarks=(*finding.remarks, *advice))


def _with_cut_off_of(finding: Finding, evidence: Evidence, source: Finding, rule: str) -> Finding:
    """Apply the cut-off of `source` to this finding. If the data chose it there, its rule here is `rule`."""
    if source.matrix is None or source.matrix.typed_threshold is None:
        return replace(finding, matrix=None, unmet_goal=source.unmet_goal if evidence.has_curve else None)
    threshold = source.matrix.typed_threshold
    rule_there = rule if source.matrix.table.chosen_by else source.matrix.threshold_rule
    point = cut_off.cut_off_of(evidence, evidence.table_at(threshold), finding.prevalence, (), threshold, rule_there)
    point = replace(point, derived_by=source.matrix.table.chosen_by)
    return replace(finding, matrix=point, all_rows=source.all_rows or source.evidence)


def _test(own: Group, score: str | None, group: str | None, question: Question, tests: Tests, common: bool) -> Test:
    evidence, all_rows = own.scores[score], own.all_rows.get(score)
    threshold, prevalence = _fixed_threshold(evidence, score, question), _own_prevalence(evidence, question)
    fixed = None if threshold is None else cut_off.fixed_cut_off(evidence, threshold, prevalence)
    shown, findings = _shown_at_own(prevalence, question), list[Finding]()
    for i, there in enumerate([prevalence, *question.prevalences] if shown else question.prevalences):
        if group is None and common and findings and there.is_about(prevalence):
            # The prevalence that the groups share is this sample's own, so all its numbers stand.
            findings.append(replace(findings[0], prevalence=there))
            continue
        finding = Finding(
            question, score, group, there, evidence, None, fixed and fixed.at_prevalence(there), all_rows=all_rows
        )
        if question.derivation not in (None, group) and not fixed:
            # If only one prevalence was asked for, the cut-off derived there is used at the sample's own too.
            source = tests[question.derivation, score].findings[-1 if len(question.prevalences) == 1 else i]
            finding = _with_cut_off_of(finding, evidence, source, DERIVED)
        elif not evidence.has_curve and group is not None:
            # No cut-off can be chosen from one class.
            finding = _with_cut_off_of(finding, evidence, tests[None, score].findings[i], FROM_WHOLE_SAMPLE)
        findings.append(_with_curve(finding, evidence) if evidence.has_curve else finding)
    return Test(findings[0], findings[1:]) if shown else Test(None, findings)


def _paired_at_derived(group: Group, name: str | None, tests: Tests) -> Group:
    """Pair the scores at their derived cut-offs as if fixed in advance, where those are one for all prevalences."""
    if group.panel is None:
        return group
    locked = {}
    for score in group.panel.scores:
        points = [finding.matrix for finding in tests[name, score].findings]
        (threshold, *others) = {
            point.typed_threshold if point and point.threshold_rule == DERIVED else None for point in points
        }
        if threshold is not None and not others:
            locked[score] = threshold
    return replace(group, panel=replace(group.panel, thresholds={**group.panel.thresholds, **locked}))


def _require_methods(tests: Sequence[Test], groups: Mapping[str | None, Group], question: Question) -> None:
    if not question.confidence.methods:
        return
    findings = [finding for test in tests for finding in test.findings]
    offered = [
        method
        for finding in findings
        for part in (finding.curve, finding.matrix, finding.calibration)
        if part
        for method in part.methods
    ]
    for panel in (group.panel for group in groups.values() if group.panel):
        offered += panel.design.every_paired_method(at_cut_offs=len(panel.thresholds) > 1)
    question.confidence.require(offered)
    for finding in findings:
        if finding.evidence:
            finding.evidence.check(question.confidence)


def _shares_a_prevalence(unasked: Analysis) -> bool:
    """Whether to move the groups to the whole sample's prevalence.

    Not for a time series, a decision or a gate; nor for calibration, which asks how well each group's own is predicted.
    """
    question = unasked.question
    if (
        question.prevalences
        or question.agreement
        or question.case_control
        or question.calibration
        or None not in unasked.groups
        or not unasked.subgroups
    ):
        return False
    if not any(evidence.has_curve for evidence in unasked.groups[None].scores.values()):
        return False
    judged = question.as_observed or not all(each.of_difference for each in question.requirements)
    return not (judged or unasked.is_series)


def _refuse_what_moves(question: Question) -> None:
    """Refuse what moves with prevalence, where a case-control study has none to give."""
    if question.calibration or question.alert_cost or (question.rule and rules.moves_with_prevalence(question.rule)):
        raise bad_input(
            "What you ask moves with prevalence, and a case-control study has none of its own. Give {option}.",
            option=ByInterface("prevalences", Option("prevalence")),
        )


def of_scores(groups: Mapping[str | None, Group], question: Question, notes: Sequence[Note] = ()) -> Analysis:
    """Analyse scores in groups, the whole sample first. If no prevalence is asked for, groups may share its own."""
    if question.case_control and not question.prevalences:
        _refuse_what_moves(question)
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


def _of_flagged_only(
    queues: Sequence[AlertQueue], roles: Roles, columns: Mapping[str, str], question: Question, notes: Sequence[Note]
) -> Analysis:
    """Analyse data in which only flagged rows have labels. `columns` maps each score's name to its column."""
    tables = {
        group: {name: flagged_only_table(found[column], queue, roles) for name, column in columns.items()}
        for queue in queues
        for group, found in queue.groups.items()
    }
    fact = next(table.fact for scores in tables.values() for table in scores.values())
    if question.rule:
        raise bad_input(
            "{fact} So no cut-off can be chosen. Fix one with {option}.", fact=fact, option=Option("threshold")
        )
    asked = {
        "calibration": question.calibration,
        "given": question.given,
        "case_control": question.case_control,
        "agreement": question.agreement,
        "margin": question.hypothesis.margins,
    }
    if options := [Option(name) for name, given in asked.items() if given]:
        raise bad_input("{fact} So {options:join} cannot be judged.", fact=fact, options=options)

    def test(table: FlaggedOnlyTable, score: str, group: str | None) -> Test:
        point = FlaggedOnlyMatrix.of_table(table, FIXED if score in question.thresholds else LABELLED)

        def finding(prevalence: BaseRate) -> Finding:
            return FlaggedOnlyFinding(question, score, group, prevalence, None, None, point.at_prevalence(prevalence))

        question.confidence.require(point.methods)
        return Test(finding(UNOBSERVED), list(map(finding, question.prevalences)))

    tests = [test(table, score, group) for group, scores in tables.items() for score, table in scores.items()]
    points = (each.first.matrix for each in tests if each.first.group is None)
    for note in unique(note for point in points if point for note in point.notes_on({}, None)):
        warn(note, InputWarning)
    return Analysis(question, tests, {group: Group({}) for group in tables}, tuple(notes), flagged_only=True)


def _with_flagged_only_groups(
    analysis: Analysis, queues: Sequence[AlertQueue], roles: Roles, columns: Mapping[str, str], asked: Question
) -> Analysis:
    """Add the groups in which only flagged rows have labels."""
    if not queues:
        return analysis
    plain = replace(asked, rule=None, calibration=False, given=(), agreement=False, hypothesis=Hypothesis())
    found = _of_flagged_only(queues, roles, columns, plain, ())
    firsts = (test.first for test in found.tests)
    notes = [
        replace(note, group=each.group) for each in firsts if each.matrix for note in each.matrix.notes_on({}, None)
    ]
    return replace(analysis, flagged_only_groups=found).with_remarks(notes)


def _one_class_note(score: SampledScore, name: str, group: str | None) -> Note:
    if not any(score.sizes):
        text = msg("This group has no usable rows: each lacks the label or this score, or has a weight of 0.")
        return Note("one_class", text, name, group)
    has = {
        "positives": score.sizes[0],
        "negatives": score.sizes[1],
        "measure": label("sensitivity" if score.sizes[0] else "specificity"),
    }
    if group is None:
        text = msg(
            "The data have {positives:# positive|# positives} and {negatives:# negative|# negatives}. With one class, "
            "there is no curve, and of the two rates only the {measure}.",
            **has,
        )
    else:
        text = msg(
            "This group has {positives:# positive|# positives} and {negatives:# negative|# negatives}. With one class, "
            "it has no curve, and of the two rates only its {measure}.",
            **has,
        )
    return Note("one_class", text, name, group)


def _groups_of(
    data: CountedData, columns: Mapping[str, str], thresholds: Mapping[str, float]
) -> tuple[dict[str | None, Group], list[Note]]:
    """The whole sample's scores, under None, then each subgroup's."""
    groups: dict[str | None, Group] = {}
    notes: list[Note] = []
    every = data.all_rows
    all_rows = {
        name: SampledScore(every[column], design_of(data.roles, every[column].reweighted, column))
        for name, column in columns.items()
        if every
    }
    for group in (None, *data.groups):
        scores = scores_of(data, group, columns)
        notes += (_one_class_note(score, name, group) for name, score in scores.items() if not score.has_curve)
        curves = {name: score for name, score in scores.items() if score.has_curve}
        if with_rows := {name: score for name, score in scores.items() if any(score.sizes)}:
            groups[group] = Group(with_rows, panel_of(curves, thresholds) if len(curves) > 1 else None, all_rows)
    return groups, notes


def _chosen_thresholds(columns: Mapping[str, str], question: Question, whole: CountedData) -> list[float]:
    """Return the thresholds that the question leads to in the whole sample."""
    groups = _groups_of(whole, columns, question.thresholds)[0]
    if not all(score.has_curve for score in groups[None].scores.values()):
        return []
    found = of_scores(groups, question).findings
    return [each.matrix.typed_threshold for each in found if each.matrix and each.matrix.typed_threshold is not None]


def _require_curves(data: CountedData, columns: Mapping[str, str], question: Question, label: str) -> None:
    """Raise if a score has only one class, unless its cut-off is fixed and no omitted row may be of the other."""
    for name, column in columns.items():
        score = data.whole[column]
        positives, negatives = score.tally.n_positive, score.tally.n_negative
        if positives and negatives:
            continue
        fixed = name in question.thresholds or (score.is_yes_no and question.rule is None)
        lost = score.left_out
        # An empty label often means a negative.
        hidden = lost.negative + lost.unlabelled if positives else lost.positive
        if hidden or not fixed:
            raise lacks_a_class(label, has_positives=bool(positives))
        asked = {"calibration": question.calibration or None, "given": question.given or None}
        checks.unused(asked, asked, msg("data of one class"))


def of_rows(
    inputs: Inputs,
    roles: Roles,
    columns: Mapping[str, str],
    question: Question,
    thresholds: Sequence[float] = (),
    stream: bool | None = None,
) -> Analysis:
    """Count the data, and put the question to them. `columns` gives each score's column, by its name.

    `thresholds` are further cut-offs to count while streaming.
    """
    fixed = question.thresholds
    chosen, by_column = partial(_chosen_thresholds, columns, question), {columns[k]: t for k, t in fixed.items()}
    counted = count(inputs, roles, [*fixed.values(), *thresholds], stream, chosen, by_column)
    question = replace(question, derivation=counted.derivation, groups_share_clusters=counted.groups_share_clusters)
    if counted.queue:
        return _of_flagged_only([counted.queue], roles, columns, question, counted.notes)
    if drawn := counted.roles.drawn:
        cut_offs = {} if question.rule or counted.derivation else drawn.cut_offs
        own = {name: cut_offs[column] for name, column in columns.items() if column in cut_offs}
        question = replace(question, thresholds={**own, **fixed}, as_observed=True)
    _require_curves(counted, columns, question, roles.label)
    groups, notes = _groups_of(counted, columns, question.thresholds)
    analysis = of_scores(groups, question, [*counted.notes, *notes])
    return _with_flagged_only_groups(analysis, counted.queues, roles, columns, question)
