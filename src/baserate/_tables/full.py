"""Every measure, with its method: the prevalences that were asked about first, and each answer before its details."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from baserate._analysis import (
    EVERYTHING,
    Analysis,
    Contrast,
    Estimates,
    Finding,
    Judged,
    Point,
    Question,
    Section,
    moves,
)
from baserate._analysis.calibration import BINS
from baserate._tables import differences, grids, phrases
from baserate._tables.blocks import Block, Grid, Heading
from baserate._tables.sheet import name_of
from baserate._text import numbers
from baserate._text.labels import label, with_interval
from baserate._text.messages import Message, msg, sentences

DETAIL = replace(EVERYTHING, yes_no_areas=False)
# Rows for programs have every risk threshold.
_THRESHOLDS_APART = 6


def _at_cut_off(finding: Finding, point: Point, unmoved_too: bool) -> Iterator[Block]:
    question = finding.question
    yield from phrases.cut_off(finding)
    if point.has_shares and not finding.one_class and not question.agreement:
        yield point.sentence(question.population, question.unit)
    yield grids.two_by_two(point, question)
    found = {name: each for name, each in finding.measures(DETAIL).items() if finding.has(name)}
    if finding.prevalence.source == "given":
        found.pop("prevalence", None)

    def grid(title: Message | str, found: Estimates) -> Iterator[Grid]:
        names = {name: label(question.key(name)) for name in found}
        if found:
            yield grids.measure_grid(title, found, finding.corrected(DETAIL), names)

    if question.agreement:
        yield from grid("", found)
        return
    yield from grid(msg("moves with prevalence"), {name: each for name, each in found.items() if moves(name)})
    if unmoved_too:
        yield from grid(msg("does not move"), {name: each for name, each in found.items() if not moves(name)})


def _finding(finding: Finding, unmoved_too: bool) -> Iterator[Block]:
    if finding.sizes:
        caption = [msg("{text}.", text=finding.clustering.caption)] if finding.clustering else []
        yield sentences([*phrases.sizes(finding, named=True), *caption])
    if finding.best_point:
        yield from _at_cut_off(finding, finding.best_point, unmoved_too)
    if costs := finding.costs():
        names = {name: name_of(name, finding.question) for name in costs}
        yield grids.measure_grid("", costs, finding.costs(corrected=True), names)
    if finding.indeterminate:
        yield grids.measure_grid("", finding.indeterminate)
    if along := finding.along:
        yield msg("Along the curve, at {point}:", point=next(iter(along)).point)
        yield grids.measure_grid("", {finding.question.key(reading.measure): found for reading, found in along.items()})
    if finding.curve:
        names = {"partial_auc": name_of("partial_auc", finding.question)}
        yield grids.measure_grid(
            msg("over all cut-offs"), finding.areas(DETAIL), None, names, doubtful=bool(finding.doubt(DETAIL))
        )
    if finding.calibration:
        yield grids.measure_grid(msg("calibration"), finding.calibration.values)
        yield from _calibration_charts(finding.calibration, finding.question)


def _calibration_charts(judged: Judged, question: Question) -> Iterator[Grid]:
    bins, benefits = judged.reliability(BINS, question.confidence), judged.net_benefit()
    rows = [
        [
            str(label("predicted")),
            grids.heading_with_interval(label("observed"), question.confidence.level if question.intervals else None),
        ]
    ]
    for predicted, *observed in zip(*(each.tolist() for each in bins.values()), strict=True):
        rows.append(
            [with_interval("ppv", predicted), with_interval("ppv", *observed[: 3 if question.intervals else 1])]
        )
    yield Grid.filled(rows)
    keys = ("net_benefit", "net_benefit_all")
    rows = [[str(msg("risk threshold")), *(str(label(key)) for key in keys)]]
    for i in range(0, len(benefits["threshold"]), _THRESHOLDS_APART):
        rows.append([numbers.percent(benefits["threshold"][i]), *(numbers.number(benefits[key][i]) for key in keys)])
    yield Grid.filled(rows)


def _differences(contrasts: Sequence[Contrast], analysis: Analysis) -> Iterator[Block]:
    if contrasts:
        yield differences.grid(contrasts, analysis, ["pvalue", "pvalue_adjusted", "rows", "method"])
        yield sentences(list(differences.sides(contrasts, analysis)))


def _in_reading_order(analysis: Analysis) -> list[Section]:
    sections = sorted(analysis.sections, key=lambda section: section.asked is None)
    if not analysis.common_prevalence:
        return sections
    # The common prevalence is the whole sample's own, so that is shown once, ahead of its groups.
    (whole,) = (section for section in sections if section.group is None and section.asked is None)
    return [whole, *(section for section in sections if section.group is not None)]


def _heading(section: Section, analysis: Analysis) -> Heading:
    place = phrases.place(section.findings)
    if section.group is None and not analysis.question.derivation:
        return Heading(place)
    name: object = analysis.name_of(section.group)
    if section.group in analysis.subgroups:
        name = msg("group {name}", name=name)
    return Heading(msg("{name}: {text}", name=place, text=name))


def blocks(analysis: Analysis) -> Iterator[Block]:
    analysis.complete(DETAIL)
    shown: set[object] = set()
    for section in _in_reading_order(analysis):
        yield _heading(section, analysis)
        for finding in section.findings:
            cut_off = finding.score, finding.group, finding.point and finding.point.threshold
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
