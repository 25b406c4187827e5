"""Differences between subgroups, and whether they share the whole sample's sensitivity and specificity."""

import itertools
from collections.abc import Sequence

import numpy as np

from baserate._core.analysis.finding import Finding
from baserate._core.base_rate import HALF_PREVALENCE
from baserate._core.estimate import Hypothesis
from baserate._core.evidence.difference_tests import AT_CUT_OFFS
from baserate._core.evidence.two_by_two import TwoByTwo
from baserate._core.results import separate
from baserate._core.results.comparison import Contrast, with_holm
from baserate._core.results.names import FEWEST_STUDIES, RATES
from baserate._formulas import differences
from baserate._wording.labels import short_label
from baserate._wording.messages import ByInterface, Note, Option, msg
from baserate.errors import InputError


def _two_groups(first: Finding, second: Finding, measure: str, hypothesis: Hypothesis) -> Contrast | None:
    question, thresholds = first.question, None
    if measure not in AT_CUT_OFFS:
        if first.curve is None or second.curve is None:
            return None
        curves = first.curve, second.curve
        found = separate.curve_difference(measure, curves, question.span, hypothesis, question.confidence)
    else:
        # Rates at cut-offs that each group chose for itself would say nothing about the test.
        if not (first.matrix and second.matrix and first.is_fixed_for(measure) and second.is_fixed_for(measure)):
            return None
        assert first.matrix.typed_threshold is not None
        found = separate.table_difference(measure, (first.matrix, second.matrix), hypothesis, question.confidence)
        thresholds = first.matrix.typed_threshold, first.matrix.typed_threshold
    return Contrast(
        first.score, first.score, measure, first.prevalence, found, thresholds, None, first.group, second.group
    )


def between_groups(findings: Sequence[Finding], measure: str, hypothesis: Hypothesis) -> list[Contrast]:
    """Compare one score in every group with every later group, at one prevalence, with Holm's adjustment."""
    family = [_two_groups(*pair, measure, hypothesis) for pair in itertools.combinations(findings, 2)]
    found = [each for each in family if each]
    return with_holm(found) if len(found) > 1 else found


def _table(finding: Finding, threshold: float) -> TwoByTwo:
    point = finding.matrix
    if point and point.typed_threshold == threshold and not point.table.chosen_by:
        return point.table
    assert finding.evidence is not None
    return finding.evidence.table_at(threshold)


def heterogeneity_notes(whole: Finding, groups: Sequence[Finding]) -> list[Note]:
    """Test if the groups' rates differ at the whole sample's cut-off, with Bonferroni's correction for two rates."""
    if whole.matrix is None or whole.matrix.typed_threshold is None:
        return []
    level, differing = whole.question.confidence.level, []
    try:
        tables = [_table(finding, whole.matrix.typed_threshold) for finding in groups]
    except InputError:
        text = msg(
            "Streamed groups are checked for differing rates only at a fixed cut-off. For that, pass {option}.",
            option=Option("threshold"),
        )
        return [Note("groups_not_compared", text)]
    for side, name in enumerate(RATES):
        having = (table for table in tables if (table.cells.positive, table.cells.negative)[side])
        trials = list(filter(None, (table.trials(name, HALF_PREVALENCE, level) for table in having)))
        if trials and differences.homogeneity_pvalue(*np.array(trials).T) < (1 - level) / len(RATES):
            differing.append(short_label(name))
    if not differing:
        return []
    text = msg(
        "The groups differ in {measures:and} beyond chance, so the whole sample's result holds only for this mix of "
        "them. With {least} or more studies or sites, pool them with {pool} to see what a new one should expect.",
        measures=differing,
        least=FEWEST_STUDIES,
        pool=ByInterface("br.pool()", "baserate pool"),
    )
    return [Note("groups_differ", text)]
