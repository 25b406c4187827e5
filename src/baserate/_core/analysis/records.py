"""An analysis as the rows of JSON, CSV and data frames."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from baserate._core.analysis import gains
from baserate._core.analysis.analysis import Analysis
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import EVERYTHING
from baserate._core.base_rate import UNKNOWN
from baserate._core.results.comparison import Contrast
from baserate._core.results.names import DIFFERENCE
from baserate._reading.scale import as_given

TABLE_KEYS = ("prevalence", "prevalence_source", "measure", "value", "low", "high", "confidence_level", "method")
SCORE_KEYS = (
    *TABLE_KEYS,
    "score",
    "group",
    "threshold",
    "threshold_rule",
    "estimate",
    "versus",
    "pvalue",
    "pvalue_adjusted",
    "at_sensitivity",
    "at_specificity",
    "versus_group",
    "margin",
    "at_positive_rate",
    "bin",
    "risk_threshold",
)


def _row(
    analysis: Analysis, contrast: Contrast, rules: Mapping[tuple[str | None, str | None], str | None]
) -> dict[str, Any]:
    row = contrast.columns | {
        "measure": analysis.question.key(contrast.measure) + DIFFERENCE,
        "group": contrast.group,
        "versus_group": contrast.versus_group,
        "risk_threshold": contrast.risk_threshold,
        "margin": contrast.difference.margin,
        "estimate": "corrected" if contrast.corrected else "apparent",
    }
    if contrast.versus_group is not None:
        row["versus"] = None
    row |= {
        f"at_{each.held}": each.goal for each in analysis.question.fixed_rate_measures if each.key == contrast.measure
    }
    if contrast.thresholds:
        row["threshold"] = as_given(contrast.thresholds[0])
        row["threshold_rule"] = rules[contrast.group, contrast.score]
    return row if analysis.question.intervals else row | dict.fromkeys(("low", "high", "confidence_level"))


def _rules(analysis: Analysis) -> dict[tuple[str | None, str | None], str | None]:
    return {(each.group, each.score): each.matrix.threshold_rule for each in analysis.findings if each.matrix}


def of_contrasts(analysis: Analysis, contrasts: Iterable[Contrast]) -> list[dict[str, Any]]:
    rules = _rules(analysis)
    return [_row(analysis, contrast, rules) for contrast in contrasts]


def _of_charts(finding: Finding) -> Iterator[dict[str, Any]]:
    if finding.calibration:
        about = {**finding.prevalence.columns, "score": finding.score, "group": finding.group, "estimate": "apparent"}
        question = finding.question
        for row in finding.calibration.chart_rows(
            question.risk_thresholds, question.confidence, intervals=question.intervals
        ):
            yield about | row


def rows(analysis: Analysis) -> list[dict[str, Any]]:
    analysis.complete(EVERYTHING)
    rules = _rules(analysis)
    rows: list[dict[str, Any]] = []
    for section in analysis.sections:
        rows += (row for finding in section.findings for row in (*finding.rows(), *_of_charts(finding)))
        rows += gains.rows(section.findings)
        rows += (_row(analysis, contrast, rules) for contrast in analysis.contrasts(section, EVERYTHING))
        if section.asked is None or (analysis.question.case_control and section.asked == 0):
            own = section.findings[0].prevalence if section.asked is None else UNKNOWN
            about = {**own.columns, "group": section.group, "estimate": "apparent"}
            rows += (about | row for table in analysis.joint_tables(section.group) for row in table.rows())
    if analysis.flagged_only_groups:
        rows += (row for finding in analysis.flagged_only_groups.findings for row in finding.rows())
    rows += of_contrasts(analysis, analysis.between(EVERYTHING))
    rows += ({"group": group, "measure": "rank", "value": i} for i, group in enumerate(analysis.worst_groups, start=1))
    keys = SCORE_KEYS if analysis.groups else TABLE_KEYS
    blank = dict.fromkeys(keys)
    return [blank | row if row.keys() <= blank.keys() else {key: row.get(key) for key in keys} for row in rows]
