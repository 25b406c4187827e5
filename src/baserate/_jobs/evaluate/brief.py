"""The default output: a screenful, at the prevalences that were asked about."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from baserate._core.analysis.analysis import Analysis
from baserate._core.analysis.question import Detail, Question
from baserate._core.estimate import Hypothesis
from baserate._core.evidence.costs import COSTS
from baserate._core.results import display
from baserate._outputs.text import differences, phrases, risk_models
from baserate._outputs.text.methods import LEADING_NOTES
from baserate._outputs.text.phrases import generalise_notes
from baserate._outputs.text.sheet import Sheet, SheetColumn, first_group, two_by_two
from baserate._wording import numbers
from baserate._wording.blocks import Block, Grid
from baserate._wording.labels import label
from baserate._wording.messages import ByInterface, Message, Note, Option, msg, sentences, unique

_LINES_OF_DIFFERENCES = 9
_MOST_NAMED, _MOST_GROUPS = 8, 10
# The codes of notes that are not printed, since the tables already say the same.
_IN_THE_TABLES = ("unresolved", "paired_rows", "along_the_curve", "at_this_threshold", "worse_group")


def leading_notes(analysis: Analysis) -> list[Note]:
    """Return the notes that say what the numbers are of: a sample by rank, or an outcome by a horizon."""
    evidence = analysis.tests[0].first.evidence
    return [note for note in (evidence.notes if evidence else ()) if note.code in LEADING_NOTES]


def detail_of(analysis: Analysis) -> Detail:
    question, yes_no = analysis.question, all(test.first.yes_no or not test.first.evidence for test in analysis.tests)
    measures = ["ppv", "npv", "sensitivity", "specificity"]
    if question.agreement:
        measures = ["sensitivity", "specificity", "accuracy", "kappa"]
    elif len(analysis.scores) == 1 and not analysis.subgroups:
        measures += ["lr_pos", "lr_neg", "accuracy"] if yes_no else ["lr_pos", "lr_neg"]
    # There the prevalence is itself a result, which the numbers of rows do not show.
    if leading_notes(analysis) and not (question.prevalences or question.agreement):
        measures.append("prevalence")
    if question.rule and question.rule.name == "positive_rate":
        measures.append("positive_rate")
    areas = [] if yes_no else ["roc_auc"]
    if analysis.is_series and not question.agreement:
        # Narrow enough for one table.
        measures, areas = ["fpr" if name == "specificity" else name for name in measures if name != "npv"], []
    if question.given_roc_range:
        areas.append("partial_auc")
    if (
        not (yes_no or question.given)
        and len(analysis.groups) == 1
        and (len(analysis.tests) == 1 or len(question.prevalences) < 2)
    ):
        areas.append("average_precision")
    detail = Detail(tuple(measures), tuple(areas), own=False, in_groups=False, yes_no_areas=False)
    detail = replace(detail, derivation=False, prevalence_dependent_fixed_rates=len(question.prevalences) < 2)
    # Groups are tested in pairs only if an option asks for a test, and there is one score.
    asked = question.hypothesis != Hypothesis() or any(each.of_difference for each in question.requirements)
    groups = asked and len(analysis.scores) == 1
    return differences.with_differences(_LINES_OF_DIFFERENCES, analysis, detail, groups=groups)


def _columns(sheet: Sheet) -> tuple[list[SheetColumn], list[SheetColumn]]:
    """Return the columns of predictive values and costs, and then the others."""
    first = [name for name in sheet.detail.measures if name in ("ppv", "npv")]
    readings = [reading.key for reading in sheet.analysis.question.fixed_rate_measures]
    rest = [*(name for name in sheet.detail.measures if name not in first), *sheet.detail.areas]
    others = [column for name in (*rest, *readings, *risk_models.HEADLINE) for column in sheet.columns(name)]
    return sheet.columns(*first, *COSTS), others


def _cut_offs(sheet: Sheet) -> Iterator[Message]:
    analysis = sheet.analysis
    if not sheet.has_one_cut_off:
        yield from phrases.cut_off_rules(analysis, sheet.detail)
    elif analysis.question.derivation and (chosen := phrases.findings_by_rule(analysis, sheet.detail)):
        yield from (*phrases.cut_off_sentence(next(iter(chosen.values()))[0]), *phrases.group_cut_offs(analysis))
    else:
        yield from phrases.cut_off_sentence(sheet.rows[0].first)
    if analysis.question.derivation:
        yield msg("These results are the validation's.")


def _single_test(sheet: Sheet) -> Iterator[Block]:
    """Lay out one test, with a line for each measure."""
    finding, question = sheet.rows[0].first, sheet.analysis.question
    point = finding.best_matrix
    lead = [msg("{text}.", text=phrases.prevalence_heading([finding]))]
    if point and question.shows_natural_frequencies(finding.prevalence) and point.has_shares:
        lead.append(point.natural_frequencies(question.population, question.unit))
    yield sentences(lead)
    if finding.sizes:
        yield sentences([*_cut_offs(sheet), *phrases.sizes(finding, named=not finding.cut_off)])
    if point and (finding.yes_no or not finding.evidence) and (point.observed_cells or point.has_shares):
        yield two_by_two(point, question)
    level = question.confidence.level if question.intervals else None
    rows = [["", display.heading_with_interval(label("value"), level), str(display.APPARENT), str(msg("n/N"))]]
    for column in (column for part in _columns(sheet) for column in part):
        if entry := column.entries[0]:
            text = display.estimate_text(column.measure, entry.found, doubtful=entry.doubtful)
            rows.append([column.heading, text, display.bare_text(column.measure, entry.apparent), entry.counts])
    yield Grid.filled(rows)


def _cells(column: SheetColumn, question: Question) -> Iterator[list[str]]:
    name, entries = column.measure, column.entries
    yield [column.heading, *(display.estimate_text(name, e.found, doubtful=e.doubtful) if e else "" for e in entries)]
    if name in (("sensitivity", "specificity") if question.agreement else ("ppv",)):
        yield [str(display.APPARENT), *(display.bare_text(name, e.apparent) if e else "" for e in entries)]


def _side_by_side(sheet: Sheet) -> Iterator[Block]:
    question, lead = sheet.analysis.question, []
    if place := phrases.prevalence_heading([finding for row in sheet.rows for finding in row.findings]):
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
    whole = [test.first for test in first_group(analysis)]
    if len(whole) == 2 and all(finding.yes_no for finding in whole):
        for table in analysis.joint_tables(whole[0].group):
            yield differences.joint_grid(table, whole[0])
    if contrasts := analysis.differences(detail):
        # The rows are counted only if some lack a score.
        lacking = any(note.code == "paired_rows" for each in contrasts for note in each.difference.notes)
        p_values = differences.P_VALUES
        yield differences.grid(contrasts, analysis, ["rows", *p_values] if lacking else p_values)


def _worse_groups(analysis: Analysis) -> Message:
    worse, size = list(analysis.worse_groups.values()), len(analysis.worst_groups)
    if not worse:
        return msg("None of the {n:count} groups is shown to be worse than the whole sample.", n=size)
    names = []
    for each in worse[:_MOST_GROUPS]:
        what = each.measure_name
        if len(analysis.scores) > 1:
            what = msg("{name}: {text}", name=each.finding.score, text=what)
        names.append(msg("{name} ({what})", name=each.finding.group, what=what))
    if len(worse) > _MOST_GROUPS:
        names.append(msg("and {n:count} more", n=len(worse) - _MOST_GROUPS))
    return msg(
        "Of {n:count} groups, these are shown to be worse than the whole sample: {names:join}.", n=size, names=names
    )


def _worst_first(sheet: Sheet, *, all_groups: bool) -> tuple[Sheet, str]:
    """Put many groups in order, keep the first few, and say what the order means."""
    scores, kept = sheet.analysis.scores, list(sheet.analysis.worst_groups)[: None if all_groups else _MOST_GROUPS]
    places = {group: i for i, group in enumerate([None, *kept])}
    rows = [row for row in sheet.rows if row.first.group in places]
    rows.sort(key=lambda row: (scores.index(row.first.score), places[row.first.group]))
    said = [_worse_groups(sheet.analysis), msg("The order allows for each group's size.")]
    if not all_groups:
        said.append(
            msg("Here are the first {n}; {option} shows the rest.", n=len(kept), option=Option("all_groups", True))
        )
    return replace(sheet, rows=rows), sentences(said)


def blocks(analysis: Analysis, detail: Detail, *, all_groups: bool) -> Iterator[Block]:
    sheet = Sheet.of(analysis, detail)
    if analysis.worst_groups:
        sheet, order = _worst_first(sheet, all_groups=all_groups)
        yield order
    yield from risk_models.added_value_blocks(sheet)
    if analysis.question.given:
        yield msg("Each score by itself:")
    yield from _single_test(sheet) if len(sheet.rows) == 1 else _side_by_side(sheet)
    yield from filter(None, [risk_models.net_benefit_grid(sheet, named=False)])
    yield from _differences(analysis, detail)


def closing(analysis: Analysis, detail: Detail) -> list[Message]:
    more = msg("{option} gives every measure and its method.", option=Option("full", True))
    if len(analysis.tests_in(detail)) > 1:
        more = msg("{option} gives every measure, difference and method.", option=Option("full", True))
    p_values = differences.p_value_sentences(analysis.differences(detail), analysis)
    if analysis.question.case_control and not analysis.question.prevalences:
        more = msg("For PPV and NPV, give {option}.", option=ByInterface("prevalences", Option("prevalence")))
    return [*p_values, *phrases.assumptions(analysis), more]


def _too_few_negatives_note(analysis: Analysis, detail: Detail) -> Note:
    """Give one note on having too few negatives, for the highest prevalence that it applies to."""
    doubted = (finding for finding in analysis.shown(detail) if finding.too_few_negatives(detail))
    finding = max(doubted, key=lambda finding: finding.prevalence.value)
    text = msg("Too few negatives for a prevalence of {p:percent}", p=finding.prevalence.value)
    if finding.curve and finding.curve.too_few_negatives and (floor := finding.curve.too_few_negatives.floor):
        text = msg("{text} (it takes at least {floor:count})", text=text, floor=floor)
    text = msg("{text}: average precision is extrapolated. Trust its interval.", text=text)
    return Note("unresolved", text)


def _subjects(note: Note) -> tuple[str, ...]:
    """Return what a note is about: its score and group, or else its prevalence."""
    names = [name for name in (note.score, note.group) if name is not None]
    return tuple(names if names or note.prevalence is None else [numbers.percent(note.prevalence)])


def _merged(notes: Sequence[Note]) -> Note:
    """Merge similar notes into the first one's text and a list of what the others are about."""
    first = notes[0]
    said: list[object] = [note for note in notes if _subjects(note) == _subjects(first)]
    others = list(dict.fromkeys(" / ".join(_subjects(note)) for note in notes if _subjects(note) != _subjects(first)))
    if len(others) > _MOST_NAMED:
        said.append(msg("There are {n:count} similar notes.", n=len(others)))
    elif others:
        said.append(msg("Similar notes: {names:join}.", names=others))
    return replace(first, _text=sentences(dict.fromkeys(map(str, said))))


def _condensed(notes: Iterable[Note], analysis: Analysis) -> list[Note]:
    notes = generalise_notes(list(notes), analysis)
    general = {note.message for note in notes if not _subjects(note)}
    kinds: dict[str, list[Note]] = {}
    for note in unique(notes):
        if not _subjects(note):
            kinds.setdefault(note.message, [note])
        elif note.message not in general:
            kinds.setdefault(note.code, []).append(note)
    return list(map(_merged, kinds.values()))


def brief_notes(analysis: Analysis, detail: Detail) -> list[Note]:
    # Rows that the derivation lost, or a goal that it barely met, matter to the validation too.
    every = analysis.notes_for(replace(detail, derivation=True))
    if analysis.question.derivation:
        every = tuple(note for note in every if note.code != "chosen_threshold")
    doubt = [_too_few_negatives_note(analysis, detail)] if any(note.code == "unresolved" for note in every) else []
    # The table's own note on indeterminate results comes last, and says more than the reader's count of them.
    last = {(note.score, note.group): note for note in every if note.code == "indeterminate"}
    every = tuple(note for note in every if note.code != "indeterminate" or note in last.values())
    kept = (
        note
        for note in every
        # The whole sample's note counts the rows that its groups lose.
        if note.code not in _IN_THE_TABLES and not (note.code == "rows_left_out" and note.group in analysis.subgroups)
    )
    return [*doubt, *_condensed(kept, analysis)]
