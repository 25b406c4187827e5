"""Differences between scores and between groups, as people read them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from baserate._analysis import ALONG, Analysis, Contrast, Detail, Finding, JointTable, moves
from baserate._tables.blocks import Grid
from baserate._tables.grids import class_names, heading_with_interval
from baserate._tables.sheet import name_of, placed
from baserate._text import numbers
from baserate._text.labels import label, with_interval
from baserate._text.messages import Message, msg
from baserate._text.safe import printable

# One of a pair is never shown without the other.
_IN_ORDER = (
    ALONG,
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


def _that_fit(names: Sequence[str], pairs: int, prevalences: int, lines: int) -> tuple[list[str], int]:
    """The first of these measures that fit, and the lines that are left."""
    kept: list[str] = []
    for together in _IN_ORDER:
        wanted = [name for name in together if name in names]
        if (needed := pairs * sum(prevalences if moves(name) else 1 for name in wanted)) > lines:
            break
        kept, lines = kept + wanted, lines - needed
    return kept, lines


def within(lines: int, analysis: Analysis, detail: Detail, *, most: int = 0) -> Detail:
    """With differences in the shown measures that fit these lines, and in any that has a margin.

    A pair of scores always has room for two. Groups get the lines that are left, or room for two within `most` lines.
    Days are read as a trend, and not in pairs.
    """
    scores, shown = len(analysis.scores), (*detail.measures, *detail.areas)
    prevalences, pairs = len(analysis.tests[0].shown(detail)), math.comb(scores, 2)
    along = [name for name in ALONG if detail.moving_readings or not moves(name)]
    names = [name for name in analysis.scores_compared_in if name in (*shown, *along)]
    paired, lines = _that_fit(names, pairs, prevalences, max(lines, 2 * pairs))
    names = [] if analysis.is_series else [name for name in analysis.groups_compared_in if name in shown]
    pairs = scores * math.comb(len(analysis.subgroups), 2)
    apart, _ = _that_fit(names, pairs, prevalences, max(lines, min(2 * pairs, most)))
    (paired if scores > 1 else apart).extend(name for name, _ in analysis.question.hypothesis.margins)
    return replace(detail, differences=tuple(dict.fromkeys(paired)), between=tuple(dict.fromkeys(apart)))


def _pair(contrast: Contrast, analysis: Analysis) -> str:
    if contrast.versus_group is None:
        return str(msg("{a} minus {b}", a=contrast.score, b=contrast.versus))
    pair = msg("{a} minus {b}", a=contrast.group, b=contrast.versus_group)
    several = len(analysis.groups[contrast.group].scores) > 1
    return str(msg("{name}: {text}", name=contrast.score, text=pair) if several else pair)


def _cells(contrast: Contrast, analysis: Analysis, *, placing: bool) -> dict[str, str]:
    found, measure, question = contrast.difference, contrast.measure, analysis.question
    name, ends = name_of(measure, question), (found.low, found.high) if question.intervals else ()
    rows = {"sensitivity": found.n_positive, "specificity": found.n_negative}
    cells = {
        "pair": _pair(contrast, analysis),
        "measure": str(placed(name, contrast.prevalence) if placing and moves(measure) else name),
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
    """`columns` follow the difference. They are among "rows", "p", "pvalue", "pvalue_adjusted" and "method".

    "p" is both p values: the intervals are not adjusted, so Holm's alone could seem to contradict them.
    """
    question = analysis.question
    columns = [key for each in columns for key in (("pvalue", "pvalue_adjusted") if each == "p" else (each,))]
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
    placing = len({(each.prevalence.cohort or each.prevalence.value) for each in contrasts if moves(each.measure)}) > 1
    pairs: dict[str, list[dict[str, str]]] = {}
    for contrast in sorted(contrasts, key=lambda each: moves(each.measure)):
        cells = _cells(contrast, analysis, placing=placing or len(question.prevalences) > 1)
        pairs.setdefault(cells["pair"], []).append(cells)
    rows = [
        [cells.get(key, "") if i == 0 or key != "pair" else "" for key in keys]
        for own in pairs.values()
        for i, cells in enumerate(own)
    ]
    return Grid.filled([[str(headings.get(key, label(key))) for key in keys], *rows], names=2)


def sides(contrasts: Sequence[Contrast], analysis: Analysis) -> Iterator[Message]:
    """What the p values test."""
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
    """How two tests agree, in each class."""
    score, versus, corner = printable(table.score), printable(table.versus), msg("positive in")
    if finding.point and not finding.point.table.counts_rows:
        corner = msg("{name} ({what})", name=corner, what=finding.point.table.heading)
    headings = [
        corner,
        msg("both"),
        msg("{name} only", name=score),
        msg("{name} only", name=versus),
        msg("neither"),
    ]
    rows = [
        [str(name), *map(numbers.count, counts)]
        for name, counts in zip(class_names(finding.question), (table.positives, table.negatives), strict=True)
    ]
    return Grid([list(map(str, headings)), *rows], [False, True, True, True, True])
