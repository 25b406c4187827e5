"""The answer that fits a screen: at the prevalences that were asked about, each fact once."""

from collections.abc import Iterator
from dataclasses import replace

from baserate._analysis import CALIBRATION_MEASURES, COSTS, Analysis, Detail, Question
from baserate._tables import differences, grids, phrases
from baserate._tables.blocks import Block, Grid
from baserate._tables.sheet import Column, Sheet
from baserate._text import numbers
from baserate._text.labels import label
from baserate._text.messages import Message, Option, msg, sentences

_LINES_OF_DIFFERENCES = 9


def detail_of(analysis: Analysis) -> Detail:
    question, yes_no = analysis.question, all(test.first.yes_no or not test.first.evidence for test in analysis.tests)
    measures = ["ppv", "npv", "sensitivity", "specificity"]
    if question.agreement:
        measures = ["sensitivity", "specificity", "accuracy", "kappa"]
    elif len(analysis.scores) == 1 and not analysis.subgroups:
        measures += ["lr_pos", "lr_neg", "accuracy"] if yes_no else ["lr_pos", "lr_neg"]
    if question.aim and question.aim.name == "positive_rate":
        measures.append("positive_rate")
    areas = [] if yes_no else ["roc_auc"]
    if analysis.is_series and not question.agreement:
        # Narrow enough for one table.
        measures, areas = ["fpr" if name == "specificity" else name for name in measures if name != "npv"], []
    if question.named_span:
        areas.append("partial_auc")
    if not yes_no and len(analysis.groups) == 1 and (len(analysis.tests) == 1 or len(question.prevalences) < 2):
        areas.append("average_precision")
    detail = Detail(tuple(measures), tuple(areas), own=False, in_groups=False, yes_no_areas=False)
    detail = replace(detail, derivation=False, moving_readings=len(question.prevalences) < 2)
    return differences.within(_LINES_OF_DIFFERENCES, analysis, detail)


def _columns(sheet: Sheet) -> tuple[list[Column], list[Column]]:
    """Those that answer the question, and the rest."""
    first = [name for name in sheet.detail.measures if name in ("ppv", "npv")]
    readings = [reading.key for reading in sheet.analysis.question.readings]
    rest = [*(name for name in sheet.detail.measures if name not in first), *sheet.detail.areas]
    return sheet.columns(*first, *COSTS), [
        c for name in (*rest, *readings, *CALIBRATION_MEASURES) for c in sheet.columns(name)
    ]


def _cut_offs(sheet: Sheet) -> Iterator[Message]:
    analysis = sheet.analysis
    if not sheet.has_one_cut_off:
        yield from phrases.rules(analysis, sheet.detail)
    elif analysis.question.derivation and (chosen := phrases.by_rule(analysis, sheet.detail)):
        yield from (*phrases.cut_off(next(iter(chosen.values()))[0]), *phrases.in_groups(analysis))
    else:
        yield from phrases.cut_off(sheet.rows[0].first)
    if analysis.question.derivation:
        yield msg("These results are the validation's.")


def _alone(sheet: Sheet) -> Iterator[Block]:
    """One test: a line for each measure."""
    finding, question = sheet.rows[0].first, sheet.analysis.question
    point = finding.best_point
    lead = [msg("{text}.", text=phrases.place([finding]))]
    if point and point.has_shares and not question.agreement:
        lead.append(point.sentence(question.population, question.unit))
    yield sentences(lead)
    if finding.sizes:
        yield sentences([*_cut_offs(sheet), *phrases.sizes(finding, named=not finding.cut_off)])
    if point and (finding.yes_no or not finding.evidence) and (point.has_shares or point.counts):
        yield grids.two_by_two(point, question)
    level = question.confidence.level if question.intervals else None
    rows = [["", grids.heading_with_interval(label("value"), level), str(grids.APPARENT), str(msg("n/N"))]]
    for column in (column for part in _columns(sheet) for column in part):
        if entry := column.entries[0]:
            text = grids.estimate_text(column.measure, entry.found, doubtful=entry.doubtful)
            rows.append([column.heading, text, grids.bare_text(column.measure, entry.apparent), entry.counts])
    yield Grid.filled(rows)


def _cells(column: Column, question: Question) -> Iterator[list[str]]:
    name, entries = column.measure, column.entries
    yield [column.heading, *(grids.estimate_text(name, e.found, doubtful=e.doubtful) if e else "" for e in entries)]
    if name in (("sensitivity", "specificity") if question.agreement else ("ppv",)):
        yield [str(grids.APPARENT), *(grids.bare_text(name, e.apparent) if e else "" for e in entries)]


def _side_by_side(sheet: Sheet) -> Iterator[Block]:
    question, lead = sheet.analysis.question, []
    if place := phrases.place([finding for row in sheet.rows for finding in row.findings]):
        lead.append(msg("{text}.", text=place))
    if sheet.sole_score and not (sheet.has_one_cut_off and sheet.rows[0].first.cut_off):
        lead.append(msg("The score is {name}.", name=sheet.sole_score))
    if alike := len(set(sheet.sizes)) == 1 and not sheet.grouped:
        lead += phrases.sizes(sheet.rows[0].first, named=False)
    lead += _cut_offs(sheet)
    if question.intervals:
        lead.append(msg("In parentheses, {level:percent} intervals.", level=question.confidence.level))
    yield sentences(lead)
    answers, rest = _columns(sheet)
    columns = [
        [sheet.corner if sheet.grouped else "", *(row.name for row in sheet.rows)],
        [str(msg("cut-off")), *("" if sheet.has_one_cut_off else row.first.cut_off for row in sheet.rows)],
        *(cells for column in answers for cells in _cells(column, question)),
        [str(msg("positives")), *(numbers.count((row.first.sizes or (0,))[0]) for row in sheet.rows)]
        if sheet.analysis.is_series
        else [sheet.sizes_heading, *("" if alike else sizes for sizes in sheet.sizes)],
        *(cells for column in rest for cells in _cells(column, question)),
    ]
    yield Grid.filled(list(zip(*columns, strict=True)))


def _differences(analysis: Analysis, detail: Detail) -> Iterator[Block]:
    whole = [test.first for test in analysis.tests if test.first.group == analysis.tests[0].first.group]
    if len(whole) == 2 and all(finding.yes_no for finding in whole):
        for table in analysis.joint_tables(whole[0].group):
            yield differences.joint_grid(table, whole[0])
    if contrasts := analysis.differences(detail):
        # The rows are counted only if some lack a score.
        lacking = any(note.code == "paired_rows" for each in contrasts for note in each.difference.notes)
        yield differences.grid(contrasts, analysis, ["rows", "p"] if lacking else ["p"])


def blocks(analysis: Analysis, detail: Detail) -> Iterator[Block]:
    sheet = Sheet.of(analysis, detail)
    yield from _alone(sheet) if len(sheet.rows) == 1 else _side_by_side(sheet)
    yield from _differences(analysis, detail)


def closing(analysis: Analysis, detail: Detail) -> list[Message]:
    more = msg("{option} gives every measure and its method.", option=Option("full", True))
    if len(analysis.tests_in(detail)) > 1:
        more = msg("{option} gives every measure, difference and method.", option=Option("full", True))
    return [*differences.sides(analysis.differences(detail), analysis), *phrases.assumed(analysis), more]
