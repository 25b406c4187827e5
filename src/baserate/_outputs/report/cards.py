"""The cards that an analysis adds to its report, each with the settings that it is true of."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from baserate._core.analysis import gains, gate, records
from baserate._core.analysis.analysis import Analysis, Test, by_group
from baserate._core.analysis.finding import Finding
from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Estimate
from baserate._core.evidence.added_value import Gain
from baserate._core.evidence.costs import COSTS
from baserate._core.results.cards import Card, Control, Lead, Moving, Tile
from baserate._core.results.comparison import Contrast
from baserate._core.results.display import APPARENT
from baserate._core.results.matrix import ConfusionMatrix
from baserate._outputs.report import cut_offs, discretion
from baserate._outputs.report.curves import DETAIL
from baserate._outputs.report.methods import writer_of
from baserate._outputs.text import differences, risk_models
from baserate._outputs.text.sheet import first_group
from baserate._wording.blocks import Grid
from baserate._wording.labels import label, short_label
from baserate._wording.messages import msg, sentences

OTHER_THRESHOLDS = msg("Differences at a cut-off were computed only at the analysis's own. Return to it to see them.")


@dataclass(frozen=True)
class Placed:
    """A card, and when the page may show it. Of the cards with one key, it shows the first that is true of the view.

    The card is about `test`, or any score in its group unless `by_score`, or its score in any group unless `by_group`.
    It holds only while the tests in `at` are at those findings' cut-offs, and with `as_run` only at the settings of the
    analysis.
    """

    card: Card
    test: Test
    by_score: bool = True
    by_group: bool = True
    at: Mapping[Test, Finding] = field(default_factory=dict)
    as_run: bool = False


def _costs(finding: Finding, analysis: Analysis, all_thresholds: bool) -> Card:
    point, question, alert_cost = finding.matrix, finding.question, finding.question.alert_cost
    assert point is not None and alert_cost is not None
    if not (all_thresholds or discretion.hides_amounts(finding)):
        return Card("costs", msg("Money"), [], [discretion.TOO_FEW])

    def numbers_of(matrix: ConfusionMatrix) -> list[Moving]:
        costs = cache(lambda there: matrix.at_prevalence(there).costs(alert_cost, 1, question.confidence))

        def number(name: str) -> Moving:
            return Moving(name, lambda there: costs(there)[name], "line", "stops", per_person=True)

        return list(map(number, COSTS))

    apparent, corrected = numbers_of(point), point.corrected(question.confidence)
    best = numbers_of(corrected) if corrected else apparent
    cells: list[list[Any]] = [["", label("value"), APPARENT]]
    cells += (
        [label(each.measure), each, own.value if corrected else ""] for each, own in zip(best, apparent, strict=True)
    )
    rows = [
        {"threshold": point.typed_threshold, "measure": each.measure, "value": each, "estimate": kind}
        for kind, found in (("apparent", apparent), ("corrected", best if corrected else []))
        for each in found
    ]
    blocks = [msg("For {n:count} tested.", n=Control.POPULATION), Grid.filled(cells)]
    about = [finding.cut_off_text_in_print]
    return Card("costs", msg("Money"), about, blocks, rows, list(writer_of(analysis).costs()))


def _added_value(test: Test, in_group: Sequence[Test], analysis: Analysis, adjusted: float | None) -> Card:
    finding, question = test.first, analysis.question
    added, reading = finding.added, question.gain_reading
    assert added is not None

    def ppv(prevalence: BaseRate) -> Gain:
        return added.gain("ppv", reading, prevalence, question.confidence, intervals=False)

    def ppv_gain(prevalence: BaseRate) -> Estimate | float:
        return next(each.gains["ppv"].gain for each in test.findings if each.prevalence == prevalence)

    area = finding.gains["roc_auc"]
    without, with_it = Moving.same("roc_auc", area.without), Moving.same("roc_auc", area.with_score)
    gain = Moving("roc_auc", lambda _: area.gain, "same", is_difference=True)
    before = Moving("ppv", lambda there: ppv(there).without, "odds")
    after = Moving("ppv", lambda there: ppv(there).with_score, "odds")
    found = {
        "roc_auc": [without, with_it, gain],
        "ppv": [before, after, Moving("ppv", ppv_gain, "-", "asked", parts=[after, before], is_difference=True)],
    }
    names = {
        "roc_auc": label("roc_auc"),
        "ppv": msg("PPV at a {rate} of {goal:percent}", rate=short_label(reading.held), goal=reading.goal),
    }
    cells: list[list[Any]] = [[label("measure"), msg("without it"), msg("with it"), msg("gain")]]
    cells += ([names[name], *each] for name, each in found.items())
    tested = msg("Likelihood-ratio χ² {statistic:.2f}, p {p:pvalue}.", statistic=added.statistic, p=added.pvalue)
    holm = [] if adjusted is None else [msg("Adjusted for the number of markers, p {p:pvalue}.", p=adjusted)]
    model = msg(
        "It is added to a logistic model of {predictors:and}, in {positive:count} with the condition and "
        "{negative:count} without. The estimates are corrected for fitting.",
        predictors=risk_models.predictors(added),
        positive=added.sizes[0],
        negative=added.sizes[1],
    )
    answer = msg(
        "With {score}, the ROC area goes from {without} to {with_it}: a gain of {gain}.",
        score=finding.score,
        without=without,
        with_it=with_it,
        gain=gain,
    )
    tiles = [
        Tile(msg("Gain in {measure}", measure=names[name]), each[2], msg("from {a} to {b}", a=each[0], b=each[1]))
        for name, each in found.items()
    ]
    test_row = {"value": added.statistic, "method": added.method, "pvalue": added.pvalue, "pvalue_adjusted": adjusted}
    rows = [
        {"measure": "added_value", **test_row},
        *(
            {"measure": f"{name}_{ending}", "value": number, "estimate": "corrected"}
            for name, each in found.items()
            for ending, number in zip(("without", "with", "gain"), each, strict=True)
        ),
    ]
    return Card(
        "added",
        msg("Added value"),
        [finding.score],
        [[model, tested, *holm], Grid.filled(cells)],
        rows,
        list(writer_of(analysis, in_group).added_value(with_ppv=True)),
        Lead(msg("What does this marker add to what is known already?"), answer, [tested, *holm], tiles),
    )


def _between_groups(test: Test, every: Sequence[Contrast], analysis: Analysis) -> Iterator[Placed]:
    """Yield a score's differences at each of its cut-offs, and then those that need no cut-off."""
    finding = test.first
    free = [each for each in every if not each.thresholds]

    def card(contrasts: Sequence[Contrast], about: object, *more: object) -> Card:
        blocks = [
            differences.grid(contrasts, analysis, differences.P_VALUES),
            sentences(differences.p_value_sentences(contrasts, analysis)),
            *more,
        ]
        rows, methods = records.of_contrasts(analysis, contrasts), list(writer_of(analysis).between(contrasts))
        return Card("between", msg("Between groups"), [about, msg("at any prevalence")], blocks, rows, methods)

    for point in cut_offs.marked(test):
        there = replace(finding, matrix=point)
        if own := [each for each in every if each.thresholds and each.thresholds[0] == point.typed_threshold]:
            yield Placed(card([*free, *own], there.cut_off_text_in_print), test, by_group=False, at={test: there})
    if free:
        more = [] if len(free) == len(every) else [OTHER_THRESHOLDS]
        yield Placed(card(free, finding.score, *more), test, by_group=False)


def _of_group(tests: Sequence[Test], analysis: Analysis, all_thresholds: bool) -> Iterator[Placed]:
    findings = [test.first for test in tests]
    adjusted = gains.adjusted_pvalues(findings)
    for test in tests:
        finding = test.first
        if finding.added:
            yield Placed(_added_value(test, tests, analysis, adjusted.get(finding.score)), test)
        for point in cut_offs.marked(test) if analysis.question.alert_cost is not None else ():
            if point.table.has_miss_costs:
                there = replace(finding, matrix=point)
                yield Placed(_costs(there, analysis, all_thresholds), test, at={test: there})
    if len(tests) == 2 and (joint := analysis.joint_tables(findings[0].group)):
        about, grid = [each.cut_off_text_in_print for each in findings], differences.joint_grid(joint[0], findings[0])
        card = Card("joint", msg("How the two tests agree"), about, [grid], list(joint[0].rows()))
        yield Placed(card, tests[0], by_score=False, at={test: test.first for test in tests})


def of_analysis(analysis: Analysis, all_thresholds: bool) -> Iterator[Placed]:
    """Yield the cards on requirements, added value, costs, agreement and groups, where the analysis has them."""
    if verdict := gate.verdict(analysis):
        card = Card("requirements", msg("Requirements"), [], verdict.lines())
        yield Placed(card, analysis.tests[0], by_score=False, by_group=False, as_run=True)
    for tests in by_group(analysis.tests).values():
        yield from _of_group(tests, analysis, all_thresholds)
    apart = [] if analysis.is_series else [each for each in analysis.differences(DETAIL) if each.versus_group]
    for test in first_group(analysis):
        yield from _between_groups(test, [each for each in apart if each.score == test.first.score], analysis)
