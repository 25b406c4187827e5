"""Differences in cost between scores, each at its own cut-off."""

import itertools
from collections.abc import Sequence

from baserate._core.analysis.finding import Finding
from baserate._core.evidence.costs import COST
from baserate._core.evidence.panel import PairedScores
from baserate._core.evidence.sampled_table import SampledTable
from baserate._core.results.comparison import Contrast, with_holm


def _two_scores(panel: PairedScores, first: Finding, second: Finding) -> Contrast | None:
    question, pair, ours, theirs = first.question, (str(first.score), str(second.score)), first.matrix, second.matrix
    if not (ours and theirs and isinstance(ours.table, SampledTable) and isinstance(theirs.table, SampledTable)):
        return None
    # Where nothing can correct for a choice of cut-off, the difference would mislead.
    flattered = any(
        each.matrix and each.matrix.table.chosen_by and not each.corrected_matrix for each in (first, second)
    )
    if flattered or panel.why_not_paired(pair) or panel.why_not_compared(pair, COST):
        return None
    assert question.alert_cost is not None and ours.typed_threshold is not None and theirs.typed_threshold is not None
    tables, money = {pair[0]: ours.table, pair[1]: theirs.table}, (question.alert_cost, question.population)
    found = panel.cost_difference(tables, *money, ours.base_rate, question.hypothesis, question.confidence)
    there = found.prevalence if first.prevalence.from_sample else first.prevalence
    thresholds, corrected = (
        (ours.typed_threshold, theirs.typed_threshold),
        bool(ours.table.chosen_by or theirs.table.chosen_by),
    )
    return Contrast(*pair, COST, there, found.difference, thresholds, group=first.group, corrected=corrected)


def between_costs(panel: PairedScores, findings: Sequence[Finding]) -> list[Contrast]:
    """Compare each score with every later one, in one group at one prevalence. Holm's adjustment is as for others."""
    pairs = itertools.combinations((each for each in findings if each.score in panel.scores), 2)
    found = list(filter(None, (_two_scores(panel, *pair) for pair in pairs)))
    return with_holm(found) if len(panel.scores) > 2 else found
