"""An analysis as the rows of JSON, CSV and data frames."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from baserate._analysis.analysis import Analysis
from baserate._analysis.contrasts import Contrast
from baserate._analysis.detail import EVERYTHING
from baserate._analysis.finding import Finding
from baserate._data.scale import as_given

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
        "measure": analysis.question.key(contrast.measure),
        "group": contrast.group,
        "versus_group": contrast.versus_group,
        "margin": contrast.difference.margin,
        "estimate": "apparent",
    }
    if contrast.versus_group is not None:
        # Under the measure's own name, a program that knows only one score would take it for the group's value.
        row |= {"measure": f"{row['measure']}_difference", "versus": None}
    row |= {f"at_{each.held}": each.goal for each in analysis.question.readings if each.key == contrast.measure}
    if contrast.thresholds:
        row |= {
            "threshold": as_given(contrast.thresholds[0]),
            "threshold_rule": rules[contrast.group, contrast.score],
        }
    return row if analysis.question.intervals else row | dict.fromkeys(("low", "high", "confidence_level"))


def _rules(analysis: Analysis) -> dict[tuple[str | None, str | None], str | None]:
    return {(each.group, each.score): each.point.rule for each in analysis.findings if each.point}


def of_contrasts(analysis: Analysis, contrasts: Iterable[Contrast]) -> list[dict[str, Any]]:
    rules = _rules(analysis)
    return [_row(analysis, contrast, rules) for contrast in contrasts]


def _of_charts(finding: Finding) -> Iterator[dict[str, Any]]:
    if finding.calibration:
        about = {**finding.prevalence.columns, "score": finding.score, "group": finding.group, "estimate": "apparent"}
        question = finding.question
        yield from (
            about | row for row in finding.calibration.chart_rows(question.confidence, intervals=question.intervals)
        )


def rows(analysis: Analysis) -> list[dict[str, Any]]:
    analysis.complete(EVERYTHING)
    rules = _rules(analysis)
    rows: list[dict[str, Any]] = []
    for section in analysis.sections:
        rows += (row for finding in section.findings for row in (*finding.rows(), *_of_charts(finding)))
        rows += (_row(analysis, contrast, rules) for contrast in analysis.contrasts(section, EVERYTHING))
        if section.asked is None:
            about = {**section.findings[0].prevalence.columns, "group": section.group, "estimate": "apparent"}
            rows += (about | row for table in analysis.joint_tables(section.group) for row in table.rows())
    rows += (row for finding in (analysis.queued.findings if analysis.queued else ()) for row in finding.rows())
    rows += of_contrasts(analysis, analysis.between(EVERYTHING))
    return [{key: row.get(key) for key in (SCORE_KEYS if analysis.groups else TABLE_KEYS)} for row in rows]
