"""The panels that make the argument, chosen for a whole analysis."""

from collections.abc import Mapping
from dataclasses import replace

from baserate._api.tables import from_binormal
from baserate._results.analysis import Analysis
from baserate._results.curve import Curve
from baserate._results.matrix import ConfusionMatrix
from baserate._results.prevalence import Setting
from baserate._text.messages import msg
from baserate.plot import _charts
from baserate.plot._charts import Chart

USUAL_PREVALENCES = (0.5, 0.1, 0.01)
NO_CURVE = msg("No curve can be assumed through a rate of 0 or 1")
_MOST_PREVALENCES = 6


def assumed_curves(matrix: ConfusionMatrix) -> Mapping[str | None, Curve]:
    """The binormal curve through the test's point, if there is one."""
    sensitivity, specificity = matrix._value("sensitivity"), matrix._value("specificity")
    if 0 < sensitivity < 1 and 0 < specificity < 1:
        return {None: from_binormal(sensitivity=sensitivity, specificity=specificity)}
    return {}


def prevalences_to_draw(own: Setting, asked: list[Setting], scores: int) -> list[Setting]:
    """Those asked for, beside the result's own. Where several scores share the panel, fewer."""
    mine = [own] if own.share is not None and all(own.share != other.share for other in asked) else []
    if scores > 1:
        return asked[:2] or mine
    usual = [Setting.of(p) for p in USUAL_PREVALENCES if not own.cohort or p < own.value / 2]
    found = [*mine, *(asked or [setting for setting in usual if setting.share != own.share])]
    return sorted(found[:_MOST_PREVALENCES], key=lambda setting: -setting.value)


def panels(analysis: Analysis) -> tuple[list[Chart], str]:
    """The whole sample's charts and their title, with the first score's cut-off at the first prevalence asked for."""
    options = analysis.options
    sections = [findings for _, findings, _ in analysis.sections()]
    whole = [findings for findings in sections if findings[0].group == sections[0][0].group]
    asked = [findings for findings in whole if any(findings[0].setting is setting for setting in options.settings)]
    lead = (asked or whole)[0]
    finding = next((f for f in (*lead, *analysis.findings) if f.matrix), lead[0])
    matrix = finding.matrix
    assert matrix is not None
    curves = {f.score: f.curve for f in whole[0] if f.curve} or assumed_curves(matrix)
    settings = prevalences_to_draw(whole[0][0].setting, list(options.settings), len(curves))
    target = lead[0].setting.value if asked else None
    charts = [
        _charts.marked(_charts.cells(matrix, options.population, log=False), target),
        _charts.marked(_charts.predictive_values(matrix, options.wanted, log=False), target),
        *(
            with_reason(chart, curves)
            for chart in (
                _charts.roc(curves, matrix, options.wanted),
                _charts.pr(curves, settings, matrix, options.wanted),
            )
        ),
    ]
    if judged := {f.score: f.calibration for f in lead if f.calibration}:
        charts += [_charts.reliability(judged, options.wanted), _charts.decision_curve(judged)]
    title = msg(
        "Sensitivity {se:percent}, specificity {sp:percent}",
        se=matrix._value("sensitivity"),
        sp=matrix._value("specificity"),
    )
    if finding.curve:
        return charts, str(msg("{name}: {text}", name=finding.cut_off_text, text=title))
    return charts, str(title)


def with_reason(chart: Chart, curves: Mapping[str | None, Curve]) -> Chart:
    return chart if curves else replace(chart, remarks=[str(NO_CURVE), *chart.remarks])
