"""What each score adds to the given predictors, as an analysis shows it."""

from collections.abc import Iterator, Sequence
from typing import Any

from baserate._core.analysis.finding import Finding
from baserate._core.estimate import columns_of
from baserate._formulas import differences


def adjusted_pvalues(findings: Sequence[Finding]) -> dict[str | None, float]:
    """Return Holm's p values for the scores of one group, if there are several."""
    pvalues = {each.score: each.added.pvalue for each in findings if each.added}
    return dict(zip(pvalues, differences.holm(list(pvalues.values())), strict=True)) if len(pvalues) > 1 else {}


def rows(findings: Sequence[Finding]) -> Iterator[dict[str, Any]]:
    """Yield the rows of one group at one prevalence."""
    adjusted = adjusted_pvalues(findings)
    for finding in findings:
        if (added := finding.added) is None:
            continue
        about, reading = (
            {**finding.prevalence.columns, "score": finding.score, "group": finding.group},
            finding.question.gain_reading,
        )
        test = {"value": added.statistic, "method": added.method, "pvalue": added.pvalue}
        yield {**about, "measure": "added_value", **test, "pvalue_adjusted": adjusted.get(finding.score)}
        for name, found in finding.gains.items():
            more = {"estimate": "corrected"} | ({f"at_{reading.held}": reading.goal} if name == "ppv" else {})
            for ending, each in zip(("without", "with", "gain"), found, strict=True):
                yield {**about, "measure": f"{name}_{ending}", **columns_of(each), **more}
