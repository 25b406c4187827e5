"""Tables and sentences on the differences between scores and between groups."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from baserate._core.analysis.analysis import Analysis
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import Detail, Question
from baserate._core.evidence.costs import COST
from baserate._core.evidence.paired_probabilities import OF_PROBABILITIES
from baserate._core.results.comparison import Contrast, JointTable
from baserate._core.results.display import heading_with_interval
from baserate._core.results.names import FIXED_RATE_MEASURES, depends_on_prevalence
from baserate._outputs.text.sheet import class_names, measure_heading, with_prevalence
from baserate._wording import numbers
from baserate._wording.blocks import Grid
from baserate._wording.labels import label, with_interval
from baserate._wording.messages import Message, msg
from baserate._wording.safe import printable

# The intervals are not adjusted, so Holm's p value alone could seem to contradict them.
P_VALUES = ("pvalue", "pvalue_adjusted")
# The measures in the order in which they get room. The two of a pair are shown together or not at all.
_BY_PRIORITY = (
    (COST,),
    FIXED_RATE_MEASURES,
    ("partial_auc",),
    ("roc_auc",),
    ("sensitivity", "specificity"),
    ("average_precision",),
    ("ppv", "npv"),
    ("lr_pos", "lr_neg"),
)
_SIDES = {
    "two-sided": msg("P values are two-sided."),
    "greater": msg("P values are one-sided, for the first being higher."),
    "less": msg("P values are one-sided, for the first being lower."),
}


def _measures_that_fit(names: Sequence[str], pairs: int, prevalences: int, lines: int) -> tuple[list[str], int]:
    """Choose the measures whose differences fit in these lines, and return the lines left too."""
    kept: list[str] = []
    for together in _BY_PRIORITY:
        wanted = [name for name in together if name in names]
        if (needed := pairs * sum(prevalences if depends_on_prevalence(name) else 1 for name in wanted)) > lines:
            break
        kept, lines = kept + wanted, lines - needed
    return kept, lines


def with_differences(lines: int, analysis: Analysis, detail: Detail, *, groups: bool, most: int = 0) -> Detail:
    """Add to `detail` the differences that fit in `lines` rows, and those in any measure with a margin.

    Each pair of scores gets at least two rows. With `groups`, pairs of groups get the rows that are left, or two each
    up to `most` in all. Groups that are dates are not compared in pairs.
    """
    scores, shown = len(analysis.scores), (*detail.measures, *detail.areas)
    prevalences, pairs = len(analysis.tests[0].shown(detail)), math.comb(scores, 2)
    along = [
        name
        for name in FIXED_RATE_MEASURES
        if detail.prevalence_dependent_fixed_rates or not depends_on_prevalence(name)
    ]
    names = [name for name in analysis.scores_compared_in if name in (*shown, *along, COST)]
    paired, lines = _measures_that_fit(names, pairs, prevalences, max(lines, 2 * pairs))
    names = [name for name in analysis.groups_compared_in if name in shown and groups and not analysis.is_series]
    pairs = scores * math.comb(len(analysis.subgroups), 2)
    apart, _ = _measures_that_fit(names, pairs, prevalences, max(lines, min(2 * pairs, most)))
    paired += (name for name in analysis.scores_compared_in if name in OF_PROBABILITIES)
    (paired if scores > 1 else apart).extend(name for name, _ in analysis.question.hypothesis.margins)
    return replace(detail, differences=tuple(dict.fromkeys(paired)), between=tuple(dict.fromkeys(apart)))


def heading(contrast: Contrast, question: Question) -> object:
    name = measure_heading(contrast.measure, question)
    return (
        name
        if contrast.risk_threshold is None
        else msg("{name} (threshold {risk:percent})", name=name, risk=contrast.risk_threshold)
    )


def _pair(contrast: Contrast, analysis: Analysis) -> str:
    if contrast.versus_group is None:
        return str(msg("{a} minus {b}", a=contrast.score, b=contrast.versus))
    pair = msg("{a} minus {b}", a=contrast.group, b=contrast.versus_group)
    several = len(analysis.groups[contrast.group].scores) > 1
    return str(msg("{name}: {text}", name=contrast.score, text=pair) if several else pair)


def _cells(contrast: Contrast, analysis: Analysis, *, name_prevalence: bool) -> dict[str, str]:
    found, measure, question = contrast.difference, contrast.measure, analysis.question
    name, ends = heading(contrast, question), (found.low, found.high) if question.intervals else ()
    rows = {"sensitivity": found.n_positive, "specificity": found.n_negative}
    cells = {
        "pair": _pair(contrast, analysis),
        "measure": str(
            with_prevalence(name, contrast.prevalence) if name_prevalence and depends_on_prevalence(measure) else name
        ),
        "difference": with_interval(measure, found.value, *ends, difference=True),
        "pvalue": numbers.pvalue(found.pvalue),
        "pvalue_adjusted": "" if contrast.pvalue_adjusted is None else numbers.pvalue(contrast.pvalue_adjusted),
        "rows": numbers.count(rows.get(measure, found.n_positive + found.n_negative)),
        "method": found.method,
    }
    if found.margin is not None:
        cells["margin"] = with_interval(measure, found.margin, difference=True)
        cells["verdict"] = str(msg("yes") if contrast.non_inferior else msg("not shown"))
    return cells


def grid(contrasts: Sequence[Contrast], analysis: Analysis, columns: Sequence[str]) -> Grid:
    """Tabulate differences. The extra `columns` are among "rows", "pvalue", "pvalue_adjusted" and "method"."""
    question = analysis.question
    headings = {
        "pair": analysis.name_of(contrasts[0].group)
        if len(analysis.groups) > 1 and not any(c.versus_group for c in contrasts)
        else "",
        "measure": label("measure"),
        "difference": heading_with_interval(
            msg("difference"), question.confidence.level if question.intervals else None
        ),
        "margin": msg("margin"),
        "verdict": msg("non-inferior"),
        "rows": msg("n"),
    }
    keys = ["pair", "measure", "difference", *columns, "margin", "verdict"]
    prevalences = {
        each.prevalence.from_sample or each.prevalence.value
        for each in contrasts
        if depends_on_prevalence(each.measure)
    }
    name_prevalence = len(prevalences) > 1 or len(question.prevalences) > 1 or question.case_control
    pairs: dict[str, list[dict[str, str]]] = {}
    for contrast in sorted(contrasts, key=lambda each: depends_on_prevalence(each.measure)):
        cells = _cells(contrast, analysis, name_prevalence=name_prevalence)
        pairs.setdefault(cells["pair"], []).append(cells)
    rows = [
        [cells.get(key, "") if i == 0 or key != "pair" else "" for key in keys]
        for own in pairs.values()
        for i, cells in enumerate(own)
    ]
    return Grid.filled([[str(headings.get(key, label(key))) for key in keys], *rows], names=2)


def p_value_sentences(contrasts: Sequence[Contrast], analysis: Analysis) -> Iterator[Message]:
    """Say whether the p values are one-sided or two-sided, and what they show where there is a margin."""
    several = len(analysis.scores) > 1
    plain = [each for each in contrasts if each.difference.margin is None]
    alternatives = dict.fromkeys(
        "two-sided" if several and each.versus_group else analysis.question.hypothesis.alternative for each in plain
    )
    if len(alternatives) > 1:
        yield from (_SIDES[analysis.question.hypothesis.alternative], msg("Those between groups are two-sided."))
    else:
        yield from (_SIDES[each] for each in alternatives)
    if len(plain) < len(contrasts):
        yield msg(
            "Where there is a margin, p is one-sided: below {alpha:exact}, it shows that the first is not worse than "
            "the second by that much.",
            alpha=round((1 - analysis.question.confidence.level) / 2, 10),
        )


def joint_grid(table: JointTable, finding: Finding) -> Grid:
    """Cross-tabulate two tests' results within each class."""
    score, versus, corner = printable(table.score), printable(table.versus), msg("positive in")
    if finding.matrix and not finding.matrix.table.counts_rows:
        corner = msg("{name} ({what})", name=corner, what=finding.matrix.table.heading)
    headings = [corner, msg("both"), msg("{name} only", name=score), msg("{name} only", name=versus), msg("neither")]
    rows = [
        [str(name), *map(numbers.count, counts)]
        for name, counts in zip(class_names(finding.question), (table.positives, table.negatives), strict=True)
    ]
    return Grid([list(map(str, headings)), *rows], [False, True, True, True, True])
