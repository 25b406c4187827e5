"""The panels that make the argument, chosen for a whole analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from baserate._analysis import Analysis, BaseRate, CurveAt, Finding, Judged, Point, lines
from baserate._text.messages import msg
from baserate.plot import _charts
from baserate.plot._charts import Chart

USUAL_PREVALENCES = tuple(map(BaseRate.given, (0.5, 0.1, 0.01)))
NO_CURVE = msg("No curve can be assumed through a rate of 0 or 1")
_MOST_PREVALENCES = 6


def assumed_curves(point: Point) -> Mapping[str | None, CurveAt]:
    curve = lines.assumed_through(point)
    return {None: curve} if curve else {}


def _prevalences_to_draw(own: BaseRate, asked: Sequence[BaseRate], scores: int) -> list[BaseRate]:
    """Those asked for, beside the result's own. Where several scores share the panel, fewer."""
    mine = [own] if own.known and all(own.share != other.share for other in asked) else []
    if scores > 1:
        return list(asked[:2]) or mine
    usual = [each for each in USUAL_PREVALENCES if not own.cohort or each.value < own.value / 2]
    found = [*mine, *(asked or [each for each in usual if each.share != own.share])]
    return sorted(found[:_MOST_PREVALENCES], key=lambda each: -each.value)


@dataclass(frozen=True)
class Subject:
    """What the figures show: the whole sample, led by the first score and prevalence asked for that have a cut-off."""

    lead: Finding
    point: Point
    curves: Mapping[str | None, CurveAt]
    prevalences: list[BaseRate]
    judged: Mapping[str | None, Judged]

    @classmethod
    def of(cls, analysis: Analysis) -> "Subject":
        whole = [test for test in analysis.tests if test.first.group == analysis.tests[0].first.group]
        asked = [finding for test in whole for finding in test.asked]
        lead = next(finding for finding in (*asked, *analysis.findings) if finding.point)
        assert lead.point is not None
        curves = {test.first.score: test.first.curve for test in whole if test.first.curve} or assumed_curves(
            lead.point
        )
        prevalences = _prevalences_to_draw(whole[0].first.prevalence, analysis.question.prevalences, len(curves))
        judged: dict[str | None, Judged] = {}
        for finding in asked or [test.first for test in whole]:
            if finding.calibration:
                judged.setdefault(finding.score, finding.calibration)
        return cls(lead, lead.point, curves, prevalences, judged)


def panels(analysis: Analysis) -> tuple[list[Chart], str]:
    """The charts and their title."""
    question, subject = analysis.question, Subject.of(analysis)
    lead, point, curves, wanted = subject.lead, subject.point, subject.curves, question.wanted
    target = lead.prevalence.value if question.prevalences else None
    charts = [
        _charts.marked(_charts.cells(point, question.population, log=False), target),
        _charts.marked(_charts.predictive_values(point, wanted, log=False), target),
        with_reason(_charts.roc(curves, point, wanted), curves),
        with_reason(_charts.pr(curves, subject.prevalences, point, wanted), curves),
    ]
    missed = [
        each for each in analysis.findings if each.refusal and (each.score, each.group) == (lead.score, lead.group)
    ]
    if missed:
        text = msg(
            "No cut-off met the goal at a prevalence of {p:percent}.", p=max(each.prevalence.value for each in missed)
        )
        charts[1] = replace(charts[1], remarks=[str(text), *charts[1].remarks])
    if subject.judged:
        charts += [_charts.reliability(subject.judged, wanted), _charts.decision_curve(subject.judged)]
    title = msg(
        "Sensitivity {se:percent}, specificity {sp:percent}",
        se=point.value("sensitivity"),
        sp=point.value("specificity"),
    )
    if lead.evidence:
        return charts, str(msg("{name}: {text}", name=lead.cut_off_text, text=title))
    return charts, str(title)


def with_reason(chart: Chart, curves: Mapping[str | None, CurveAt]) -> Chart:
    return chart if curves else replace(chart, remarks=[str(NO_CURVE), *chart.remarks])
