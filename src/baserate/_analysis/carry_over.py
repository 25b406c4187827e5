"""Whether the groups of a sample share its sensitivity and specificity."""

from collections.abc import Sequence

import numpy as np

from baserate._analysis.finding import Finding
from baserate._evidence.at_cut_off import Table
from baserate._evidence.base_rate import EVEN
from baserate._evidence.pooled import FEWEST, RATES
from baserate._stats import homogeneity
from baserate._text.labels import short_label
from baserate._text.messages import ByInterface, Option, msg
from baserate._text.note import Note
from baserate.errors import InputError


def _table(finding: Finding, threshold: float) -> Table:
    point = finding.point
    if point and point.threshold == threshold and not point.table.chosen_by:
        return point.table
    assert finding.evidence is not None
    return finding.evidence.table_at(threshold)


def notes(whole: Finding, groups: Sequence[Finding]) -> list[Note]:
    """The groups are all taken at the whole sample's cut-off. The two rates share the error that the level allows."""
    if whole.point is None or whole.point.threshold is None:
        return []
    level, differing = whole.question.confidence.level, []
    try:
        tables = [_table(finding, whole.point.threshold) for finding in groups]
    except InputError:
        text = msg(
            "Streamed groups are checked for differing rates only at a fixed cut-off. For that, pass {option}.",
            option=Option("threshold"),
        )
        return [Note("groups_not_compared", text)]
    for side, name in enumerate(RATES):
        having = (table for table in tables if (table.cells.positive, table.cells.negative)[side])
        trials = list(filter(None, (table.trials(name, EVEN, level) for table in having)))
        if trials and homogeneity.pvalue(*np.array(trials).T) < (1 - level) / len(RATES):
            differing.append(short_label(name))
    if not differing:
        return []
    text = msg(
        "The groups differ in {measures:and} beyond chance, so the whole sample's result holds only for this mix of "
        "them. With {least} or more studies or sites, pool them with {pool} to see what a new one should expect.",
        measures=differing,
        least=FEWEST,
        pool=ByInterface("br.pool()", "baserate pool"),
    )
    return [Note("groups_differ", text)]
