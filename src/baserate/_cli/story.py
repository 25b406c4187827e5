"""An analysis as people read it: the prevalences that were asked about first, and each answer before its details."""

from collections.abc import Iterator, Sequence

from baserate._cli import files
from baserate._cli.options import Given
from baserate._cli.printing import Block, Grid, Heading, emit
from baserate._results.analysis import Analysis, Estimates, Finding, Options
from baserate._results.comparison import Contrast
from baserate._results.cutoffs import rule_text
from baserate._results.estimate import columns_of, value_of
from baserate._results.matrix import Counts, plain_sentence
from baserate._results.prevalence import Setting
from baserate._results.table import estimate_cells, interval_heading
from baserate._stats.measures import MEASURES
from baserate._text import numbers
from baserate._text.labels import label, show
from baserate._text.messages import Message, msg, sentences

# With several scores or groups, the rest are left to JSON and CSV.
_HEADLINE = ("ppv", "npv", "sensitivity", "specificity", "roc_auc", "average_precision")


def _place(setting: Setting) -> Message:
    if setting.cohort:
        return msg("At the sample's own prevalence, {p:percent}", p=setting.value)
    if setting.measured:
        return msg("At a measured prevalence of {p:percent}", p=setting.value)
    return msg("At a prevalence of {p:percent}", p=setting.value)


def _two_by_two(corner: Message, cells: Counts) -> Grid:
    def line(name: Message, ill: float, well: float) -> list[str]:
        return [str(name), *map(numbers.count, (ill, well, ill + well))]

    rows = [
        [str(corner), *(str(label(key)) for key in ("with_condition", "without_condition", "total"))],
        line(msg("test positive"), cells.tp, cells.fp),
        line(msg("test negative"), cells.fn, cells.tn),
        line(msg("total"), cells.tp + cells.fn, cells.fp + cells.tn),
    ]
    return Grid(rows, [False, True, True, True])


def measure_grid(
    title: object, found: Estimates, level: float, corrected: Estimates | None = None, unresolved: bool = False
) -> Grid:
    """Columns that nothing fills are left out. Where an estimate is in doubt, the intervals come first."""
    rows = [[str(title), str(label("value")), interval_heading(level), str(msg("corrected")), str(label("method"))]]
    for name, estimate in found.items():
        row = {"measure": name, **columns_of(estimate)}
        fixed = show(name, value_of(corrected[name])) if corrected and name in corrected.keys() - {"prevalence"} else ""
        rows.append([str(label(name)), *estimate_cells(row, unresolved), fixed, row["method"] or ""])
    kept = [i for i in ((0, 2, 1, 3, 4) if unresolved else range(5)) if any(row[i] for row in rows[1:])]
    return Grid([[row[i] for i in kept] for row in rows], [i in (1, 3) for i in kept])


def _finding(finding: Finding, options: Options, brief: bool, fixed_too: bool) -> Iterator[Block]:
    matrix, curve, level = finding.matrix, finding.curve, options.confidence.level

    def chosen(found: Estimates, moving: bool | None = None) -> Estimates:
        hidden = () if finding.setting.source != "given" else ("prevalence",)
        names = [name for name in found if name not in hidden and (not brief or name in _HEADLINE)]
        return {name: found[name] for name in names if moving is None or MEASURES[name].moves == moving}

    if matrix:
        lead = [plain_sentence(matrix, options.population)] if matrix._shares().total == 1 else []
        if curve:
            rule = msg("nobody is flagged") if matrix._choice and matrix.flags_nobody else finding.cut_off_text
            lead.insert(0, msg("Cut-off: {rule} ({how}).", rule=rule, how=rule_text(matrix)))
        yield from lead if not curve or not brief else [sentences(lead)]
        if not brief and finding.setting.cohort and matrix.counts:
            weighted = matrix._study and matrix._study.squares
            yield _two_by_two(msg("sums of weights") if weighted else msg("in the study"), matrix.counts)
        elif not brief:
            yield _two_by_two(msg("expected"), matrix.expected_counts(options.population))
        if brief:
            yield measure_grid(msg("at this cut-off"), chosen(finding.measures), level, finding.corrected)
        else:
            yield measure_grid(msg("moves with prevalence"), chosen(finding.measures, True), level, finding.corrected)
            if fixed_too:
                yield measure_grid(msg("does not move"), chosen(finding.measures, False), level, finding.corrected)
    if finding.along:
        yield msg("Along the curve, at {point}:", point=next(iter(finding.along)).point)
        yield measure_grid("", {reading.measure: found for reading, found in finding.along.items()}, level)
    if curve:
        corrected = finding.corrected_areas
        yield measure_grid(msg("over all cut-offs"), chosen(finding.areas), level, corrected, bool(corrected))
    if finding.calibration:
        yield measure_grid(msg("calibration"), finding.calibration._values(), level)


def _contrasts(contrasts: Sequence[Contrast], options: Options) -> Iterator[Block]:
    sides = {
        "two-sided": msg("two-sided"),
        "greater": msg("one-sided, for a gain"),
        "less": msg("one-sided, for a loss"),
    }
    for score, versus in dict.fromkeys((contrast.score, contrast.versus) for contrast in contrasts):
        own = [c for c in contrasts if (c.score, c.versus) == (score, versus)]
        n = own[0].difference.n_positive + own[0].difference.n_negative
        yield msg(
            "{a} minus {b}, on the {n:count} rows that have both (p is {sides}):",
            a=score,
            b=versus,
            n=n,
            sides=sides[options.alternative],
        )
        tests = ["pvalue", *(["pvalue_adjusted"] if own[0].pvalue_adjusted is not None else [])]
        rows = [
            [
                "",
                str(msg("difference")),
                interval_heading(options.confidence.level),
                *(str(label(key)) for key in tests),
                str(label("method")),
            ]
        ]
        for contrast in own:
            row = contrast.columns
            rows.append(
                [
                    str(label(contrast.measure)),
                    *estimate_cells(row),
                    *(show(key, row[key]) for key in tests),
                    row["method"],
                ]
            )
        right = [False, True, False, *[True] * len(tests), False]
        kept = [i for i in range(len(right)) if options.intervals or i != 2]
        yield Grid([[cells[i] for i in kept] for cells in rows], [right[i] for i in kept])


def _blocks(analysis: Analysis) -> Iterator[Block]:
    brief = len({(finding.score, finding.group) for finding in analysis.findings}) > 1
    shown: set[float | None] = set()
    for group, findings, contrasts in sorted(analysis.sections(), key=lambda section: section[1][0].setting.cohort):
        place = _place(findings[0].setting)
        yield Heading(place if group is None else msg("{place}: group {group}", place=place, group=group))
        for finding in findings:
            cut_off = finding.matrix.threshold if finding.matrix else None
            if finding.curve and (finding.setting.cohort or not finding.matrix):
                sizes = {"positives": finding.curve.n_positive, "negatives": finding.curve.n_negative}
                yield msg(
                    "{name}: {positives:# positive|# positives} and {negatives:# negative|# negatives}.",
                    name=finding.score,
                    **sizes,
                )
            yield from _finding(finding, analysis.options, brief, cut_off not in shown)
            shown.update([cut_off] if finding.matrix else [])
        yield from _contrasts(contrasts, analysis.options)
    if brief:
        yield msg("--format csv or json gives every measure.")


def present(given: Given, analysis: Analysis, keys: Sequence[str]) -> None:
    """Write the files that were asked for, then print the analysis."""

    def blocks() -> Iterator[Block]:
        yield from _blocks(analysis)
        if given["format"] == "markdown":
            from baserate._report import methods_paragraph

            yield from (Heading(msg("Methods")), methods_paragraph(analysis))

    files.write_outputs(given, analysis)
    emit(given["format"], analysis.rows(keys), analysis.notes, blocks)
