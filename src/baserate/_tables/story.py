"""An analysis as people read it: the prevalences that were asked about first, and each answer before its details."""

from collections.abc import Iterator, Sequence

from baserate._analysis import (
    EVERYTHING,
    HEADLINE,
    MEASURES,
    Analysis,
    BaseRate,
    Contrast,
    Detail,
    Estimates,
    Finding,
    Point,
    Question,
    Section,
)
from baserate._tables.blocks import Block, Grid, Heading
from baserate._tables.grids import estimate_cells, interval_heading, measure_grid
from baserate._text import numbers
from baserate._text.labels import label, show
from baserate._text.messages import ByInterface, Message, Option, msg, sentences

_SIDES = {
    "two-sided": msg("two-sided"),
    "greater": msg("one-sided, for a gain"),
    "less": msg("one-sided, for a loss"),
}


def detail_of(analysis: Analysis) -> Detail:
    """With several scores or groups, all but the headline measures are left to the rows."""
    return HEADLINE if len(analysis.tests) > 1 else EVERYTHING


def _place(prevalence: BaseRate) -> Message:
    if prevalence.cohort:
        return msg("At the sample's own prevalence, {p:percent}", p=prevalence.value)
    if prevalence.measured:
        return msg("At a measured prevalence of {p:percent}", p=prevalence.value)
    return msg("At a prevalence of {p:percent}", p=prevalence.value)


def _two_by_two(point: Point, population: float) -> Grid:
    observed = point.counts if point.prevalence.cohort else None
    corner, cells = (point.table.heading, observed) if observed else (msg("expected"), point.people(population))

    def line(name: Message, *people: float) -> list[str]:
        return [str(name), *map(numbers.count, people)]

    rows = [
        [str(corner), *(str(label(key)) for key in ("with_condition", "without_condition", "total"))],
        line(msg("test positive"), cells.tp, cells.fp, cells.flagged),
        line(msg("test negative"), cells.fn, cells.tn, cells.cleared),
        line(msg("total"), cells.positive, cells.negative, cells.total),
    ]
    return Grid(rows, [False, True, True, True])


def _at_cut_off(finding: Finding, point: Point, detail: Detail, unmoved_too: bool) -> Iterator[Block]:
    question, lead = finding.question, []
    if finding.evidence:
        rule = msg("nobody is flagged") if point.table.chosen_by and point.flags_nobody else finding.cut_off_text
        lead.append(msg("Cut-off: {rule} ({how}).", rule=rule, how=point.how))
    if point.has_shares and not finding.one_class:
        lead.append(point.sentence(question.population))
    found, corrected = dict(finding.measures(detail)), finding.corrected(detail)
    if finding.prevalence.source == "given":
        found.pop("prevalence", None)
    if finding.one_class and finding.sizes:
        defined = "sensitivity" if finding.sizes[0] else "specificity"
        found = {defined: found[defined]}

    def grid(title: Message, found: Estimates) -> Grid:
        return measure_grid(title, found, question.confidence.level, corrected)

    if detail is HEADLINE:
        yield from (sentences(lead), grid(msg("at this cut-off"), found))
        return
    yield from (*lead, _two_by_two(point, question.population))
    yield grid(msg("moves with prevalence"), {name: each for name, each in found.items() if MEASURES[name].moves})
    if unmoved_too:
        yield grid(msg("does not move"), {name: each for name, each in found.items() if not MEASURES[name].moves})


def _finding(finding: Finding, detail: Detail, unmoved_too: bool) -> Iterator[Block]:
    level = finding.question.confidence.level
    if finding.sizes and (finding.prevalence.cohort or finding.one_class or not finding.point):
        text = msg(
            "{name}: {positives:# positive|# positives} and {negatives:# negative|# negatives}.",
            name=finding.score,
            positives=finding.sizes[0],
            negatives=finding.sizes[1],
        )
        yield sentences([text, msg("{text}.", text=finding.clustering.caption)]) if finding.clustering else text
    if finding.point:
        yield from _at_cut_off(finding, finding.point, detail, unmoved_too)
    if finding.indeterminate:
        yield measure_grid("", finding.indeterminate, level)
    if along := finding.along:
        yield msg("Along the curve, at {point}:", point=next(iter(along)).point)
        yield measure_grid("", {reading.measure: found for reading, found in along.items()}, level)
    if finding.curve:
        corrected = finding.corrected_areas(detail)
        yield measure_grid(msg("over all cut-offs"), finding.areas(detail), level, corrected, bool(corrected))
    if finding.calibration:
        yield measure_grid(msg("calibration"), finding.calibration.values, level)


def _contrasts(contrasts: Sequence[Contrast], question: Question) -> Iterator[Block]:
    by_pair: dict[tuple[str, str], list[Contrast]] = {}
    for contrast in contrasts:
        by_pair.setdefault((contrast.score, contrast.versus), []).append(contrast)
    for (score, versus), own in by_pair.items():
        yield msg(
            "{a} minus {b}, on the {n:count} rows that have both (p is {sides}):",
            a=score,
            b=versus,
            n=own[0].difference.n_positive + own[0].difference.n_negative,
            sides=_SIDES[question.alternative],
        )
        tests = ["pvalue"] if own[0].pvalue_adjusted is None else ["pvalue", "pvalue_adjusted"]
        interval = interval_heading(question.confidence.level)
        rows = [["", str(msg("difference")), interval, *(str(label(key)) for key in (*tests, "method"))]]
        for row in (contrast.columns for contrast in own):
            rows.append(
                [str(label(row["measure"])), *estimate_cells(row), *(show(k, row[k]) for k in tests), row["method"]]
            )
        right = [False, True, False, *[True] * len(tests), False]
        kept = [i for i in range(len(right)) if question.intervals or i != 2]
        yield Grid([[cells[i] for i in kept] for cells in rows], [right[i] for i in kept])


def _in_reading_order(analysis: Analysis) -> list[Section]:
    sections = sorted(analysis.sections, key=lambda section: section.asked is None)
    if not analysis.common_prevalence:
        return sections
    # The common prevalence is the whole sample's own, so that is shown once, ahead of its groups.
    (whole,) = (section for section in sections if section.group is None and section.asked is None)
    return [whole, *(section for section in sections if section.group is not None)]


def _assumed(analysis: Analysis) -> Iterator[str]:
    first, said = analysis.tests[0].first, list(analysis.tests[0].assumptions)
    if said and first.evidence and not first.clustering:
        said.append(msg("If several belong to one patient, card or site, pass {option}.", option=Option("cluster")))
    if said:
        yield sentences(said)


def blocks(analysis: Analysis, *, methods_follow: bool = False) -> Iterator[Block]:
    """If the methods text follows, it says what the intervals assume."""
    detail = detail_of(analysis)
    analysis.complete(detail)
    shown: set[float | None] = set()
    for section in _in_reading_order(analysis):
        # Scores that miss different rows have prevalences of their own.
        prevalence, *others = dict.fromkeys(finding.prevalence for finding in section.findings)
        place = msg("At the prevalence among each score's own rows") if others else _place(prevalence)
        yield Heading(
            place if section.group is None else msg("{place}: group {group}", place=place, group=section.group)
        )
        for finding in section.findings:
            if others:
                yield msg("For {name}, that is {p:percent}.", name=finding.score, p=finding.prevalence.value)
            yield from _finding(finding, detail, finding.point is not None and finding.point.threshold not in shown)
            if finding.point:
                shown.add(finding.point.threshold)
        yield from _contrasts(analysis.contrasts(section), analysis.question)
    if analysis.question.intervals and not methods_follow:
        yield from _assumed(analysis)
    if detail is HEADLINE:
        yield ByInterface(msg("to_dicts() gives every measure."), msg("--format csv or json gives every measure."))
