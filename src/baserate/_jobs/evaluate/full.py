"""The output of --full: every measure with its method, first at the prevalences that were asked about."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from baserate._core.analysis.analysis import Analysis, Section
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import EVERYTHING, Question
from baserate._core.estimate import Estimates
from baserate._core.results import display
from baserate._core.results.calibration import BINS, Calibration, benefit_grid
from baserate._core.results.comparison import Contrast
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import depends_on_prevalence
from baserate._outputs.text import differences, phrases, risk_models, sheet
from baserate._outputs.text.sheet import measure_heading
from baserate._wording.blocks import Block, Grid, Heading
from baserate._wording.labels import label, with_interval
from baserate._wording.messages import Message, msg, sentences

DETAIL = replace(EVERYTHING, yes_no_areas=False)
# Only every sixth risk threshold is printed.
_THRESHOLD_STEP = 6


def _at_cut_off(finding: Finding, point: ConfusionMatrix, with_fixed_measures: bool) -> Iterator[Block]:
    question = finding.question
    yield from phrases.cut_off_sentence(finding)
    if question.shows_natural_frequencies(finding.prevalence) and point.has_shares and not finding.one_class:
        yield point.natural_frequencies(question.population, question.unit)
    yield sheet.two_by_two(point, question)
    found = {name: each for name, each in finding.measures(DETAIL).items() if finding.has(name)}
    if finding.prevalence.source == "given":
        found.pop("prevalence", None)

    def grid(title: Message | str, found: Estimates) -> Iterator[Grid]:
        names = {name: label(question.key(name)) for name in found}
        if found:
            yield display.measure_grid(title, found, finding.corrected(DETAIL), names)

    if question.agreement:
        yield from grid("", found)
        return
    yield from grid(
        msg("moves with prevalence"), {name: each for name, each in found.items() if depends_on_prevalence(name)}
    )
    if with_fixed_measures:
        yield from grid(
            msg("does not move"), {name: each for name, each in found.items() if not depends_on_prevalence(name)}
        )


def _finding(finding: Finding, with_fixed_measures: bool) -> Iterator[Block]:
    if finding.sizes:
        caption = [msg("{text}.", text=finding.clustering.caption)] if finding.clustering else []
        yield sentences([*phrases.sizes(finding, named=True), *caption])
    if finding.best_matrix:
        yield from _at_cut_off(finding, finding.best_matrix, with_fixed_measures)
    if costs := finding.costs():
        names = {name: measure_heading(name, finding.question) for name in costs}
        yield display.measure_grid("", costs, finding.costs(corrected=True), names)
    if finding.indeterminate:
        yield display.measure_grid("", finding.indeterminate)
    if along := finding.at_fixed_rates:
        yield msg("Along the curve, at {point}:", point=next(iter(along)).point)
        yield display.measure_grid(
            "", {finding.question.key(reading.measure): found for reading, found in along.items()}
        )
    if finding.curve:
        names = {"partial_auc": measure_heading("partial_auc", finding.question)}
        doubtful = bool(finding.too_few_negatives(DETAIL))
        yield display.measure_grid(msg("over all cut-offs"), finding.areas(DETAIL), None, names, doubtful=doubtful)
    if finding.calibration:
        yield display.measure_grid(msg("calibration"), finding.calibrated)
        yield from _calibration_charts(finding.calibration, finding.question)


def _calibration_charts(calibration: Calibration, question: Question) -> Iterator[Grid]:
    bins = calibration.reliability_columns(BINS, question.confidence)
    level = question.confidence.level if question.intervals else None
    rows = [[str(label("predicted")), display.heading_with_interval(label("observed"), level)]]
    for predicted, observed, *limits in zip(*(each.tolist() for each in bins.values()), strict=True):
        shown = limits[:2] if question.intervals else []
        rows.append([with_interval("ppv", predicted), with_interval("ppv", observed, *shown)])
    yield Grid.filled(rows)
    thresholds = np.union1d(calibration.risk_thresholds()[::_THRESHOLD_STEP], question.risk_thresholds)
    yield benefit_grid(calibration.net_benefit_columns(thresholds, question.interval_options), level)


def _differences(contrasts: Sequence[Contrast], analysis: Analysis) -> Iterator[Block]:
    if contrasts:
        yield differences.grid(contrasts, analysis, [*differences.P_VALUES, "rows", "method"])
        yield sentences(list(differences.p_value_sentences(contrasts, analysis)))


def _in_reading_order(analysis: Analysis) -> list[Section]:
    sections = sorted(analysis.sections, key=lambda section: section.asked is None)
    if not analysis.common_prevalence:
        return sections
    # The common prevalence is the whole sample's own, so that is shown once, ahead of its groups.
    (whole,) = (section for section in sections if section.group is None and section.asked is None)
    return [whole, *(section for section in sections if section.group is not None)]


def _heading(section: Section, analysis: Analysis) -> Heading:
    place = phrases.prevalence_heading(section.findings)
    if section.group is None and not analysis.question.derivation:
        return Heading(place)
    name: object = analysis.name_of(section.group)
    if section.group in analysis.subgroups:
        name = msg("group {name}", name=name)
    return Heading(msg("{name}: {text}", name=place, text=name))


def blocks(analysis: Analysis) -> Iterator[Block]:
    analysis.complete(DETAIL)
    if analysis.question.given:
        yield from (Heading(msg("Added value")), *risk_models.added_value_blocks(sheet.Sheet.of(analysis, DETAIL)))
    shown: set[object] = set()
    for section in _in_reading_order(analysis):
        yield _heading(section, analysis)
        for finding in section.findings:
            cut_off = finding.score, finding.group, finding.matrix and finding.matrix.typed_threshold
            yield from _finding(finding, cut_off not in shown)
            shown.add(cut_off)
        if section.asked is None:
            yield from (
                differences.joint_grid(each, section.findings[0]) for each in analysis.joint_tables(section.group)
            )
        yield from _differences(analysis.contrasts(section, DETAIL), analysis)
    if between := analysis.between(DETAIL):
        yield Heading(msg("Between groups"))
        yield from _differences(between, analysis)
