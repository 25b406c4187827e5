"""The ROC and precision-recall charts, as plain data."""

from collections.abc import Sequence
from dataclasses import replace

from baserate._core.analysis.finding import Finding
from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence, Estimate, value_of
from baserate._core.results.curve import Curve
from baserate._core.results.display import estimate_text
from baserate._outputs.figures import charts, contents
from baserate._outputs.figures.charts import GREY, Chart, Headings, Series, colour, has_bands
from baserate._outputs.figures.contents import FigureContents
from baserate._outputs.text import phrases
from baserate._wording import numbers
from baserate._wording.labels import label
from baserate._wording.messages import msg

ROC = Headings(
    msg("The ROC curve is the same at every prevalence"),
    msg("ROC plot"),
    msg("false positive rate (1 - specificity)"),
    label("sensitivity"),
)
PR = Headings(
    msg("Precision falls as the condition gets rarer"), msg("Precision and recall"), label("sensitivity"), label("ppv")
)
NO_CURVE = msg("No curve can be assumed through a rate of 0 or 1")
EXTRAPOLATED = msg("A curve's dotted start is extrapolated: no negative scored that high")
DOUBTFUL = msg("* Too few negatives for this prevalence: trust the interval")
_LEAST_FALL = 0.005


def _for_bands(figure: FigureContents, curves: int) -> Confidence | None:
    """Return the interval options if there are few enough curves to tell their bands apart, or else None."""
    few = curves == 1 if figure.journal else len(figure.scores) <= charts.MOST_BANDS
    return figure.question.interval_options if few else None


def _remarks(figure: FigureContents, findings: Sequence[Finding], series: Sequence[Series]) -> list[object]:
    curves = list(filter(None, map(figure.curve_of, findings)))
    found: list[object] = []
    if any(curve.is_assumed for curve in curves):
        found.append(msg("Assumed curve: equal-variance binormal"))
    elif figure.assumes_curve(findings[0]):
        found.append(NO_CURVE)
    intervals = contents.interval_remark(
        figure.question.interval_options,
        numbers=not all(curve.is_assumed for curve in curves),
        bars=any(each.bars for each in series),
        bands=has_bands(series),
    )
    return [*found, intervals, *contents.captions(findings), *figure.left_out]


def _roc_series(figure: FigureContents, finding: Finding, slot: int, n_curves: int) -> list[Series]:
    question, curve, point = figure.question, figure.curve_of(finding), figure.point_of(finding)
    name, shade = finding.score, colour(slot)
    if question.derivation:
        group = figure.analysis.name_of(finding.group)
        name = group if name is None else str(msg("{name} ({group})", name=name, group=group))
    series = []
    if curve:
        (area,) = charts.areas(curve, "roc_auc", [curve.base_rate], question.interval_options)
        text = contents.named(name, f"{label('roc_auc')} {estimate_text('roc_auc', area)}")
        if point and (cut_off := contents.cut_off(finding)):
            text = str(msg("{text}; cut-off {cut_off}", text=text, cut_off=cut_off))
        dash = "solid" if finding.group is None else "dash"
        series.append(Series.of(text, charts.roc(curve, _for_bands(figure, n_curves)), shade, dash, slot))
    if point is None:
        return series
    dot = Series(None, [point.value("fpr")], [point.value("sensitivity")], shade, "points", slot)
    if curve and finding.evidence:
        return [*series, dot]
    sensitivity, specificity = contents.rates_of(finding).values()
    if isinstance(specificity, Estimate):
        dot = replace(dot, bars=((1 - specificity.high, 1 - specificity.low), contents.limits(sensitivity)))
    return [*series, replace(dot, name=contents.named(name, contents.rates(finding)))]


def roc(figure: FigureContents) -> Chart:
    question = figure.question
    derived = figure.groups.get(question.derivation, []) if question.derivation else []
    findings = [*figure.scores, *derived]
    series = [
        each for slot, finding in enumerate(findings) for each in _roc_series(figure, finding, slot, len(findings))
    ]
    curves = list(filter(None, map(figure.curve_of, findings)))
    series.append(Series.of(msg("chance"), charts.diagonal(curves), GREY, "dot"))
    x_label, y_label = ROC.x_label, ROC.y_label
    if figure.journal or question.agreement:
        x_label, y_label = (
            f"1 − {contents.measure_name(question, 'specificity')}",
            contents.measure_name(question, "sensitivity"),
        )
    # A derivation's curve and a validation's do differ, and may do so at different prevalences.
    title = ROC.title(bool(curves) and not question.agreement and not derived)
    remarks = [*contents.how_chosen(filter(figure.point_of, findings)), *_remarks(figure, findings, series)]
    return Chart(title, str(x_label), str(y_label), series, remarks=remarks)


def _precision(curve: Curve, area: Estimate | float) -> str:
    text = f"{label('average_precision')} {estimate_text('average_precision', area)}"
    return f"{text}*" if curve.too_few_negatives else text


def _pr_series(figure: FigureContents, index: int, prevalences: Sequence[BaseRate]) -> tuple[list[Series], list[float]]:
    """One score's series, and its precision at each prevalence.

    A lone score gets a colour for each prevalence. Several keep their own colours, and prevalences get dashes.
    """
    finding, wanted, n_scores = figure.scores[index], figure.question.interval_options, len(figure.scores)
    curve, point = figure.curve_of(finding), figure.point_of(finding)
    drawn = (
        charts.precision_recall(curve, prevalences, _for_bands(figure, n_scores * len(prevalences))) if curve else []
    )
    areas = charts.areas(curve, "average_precision", prevalences, wanted) if curve else []
    series, precisions = [], list(map(value_of, areas))
    for j, prevalence in enumerate(prevalences):
        slot = index + j * n_scores
        shade, dash = (colour(j), "solid") if n_scores == 1 else (colour(index), ("solid", "dash")[j % 2])
        where = numbers.percent(prevalence.value)
        if figure.journal:
            where = str(msg("prevalence {p:percent}", p=prevalence.value))
        name = where if n_scores == 1 else str(msg("{name} ({group})", name=finding.score, group=where))
        if curve:
            text = contents.named(name, _precision(curve.at_prevalence(prevalence), areas[j]))
            series.append(Series.of(text, drawn[j], shade, dash, slot))
            if start := drawn[j].extrapolated:
                series.append(Series(None, start.x, start.y, shade, "dot"))
        if point is None:
            continue
        there = point.at_prevalence(prevalence)
        dot = Series(None, [there.value("sensitivity")], [there.value("ppv")], shade, "points", slot)
        if curve is None:
            recall, ppv = contents.rates_of(finding)["sensitivity"], there.estimates(["ppv"], wanted)["ppv"]
            bars = (contents.limits(recall), contents.limits(ppv)) if isinstance(ppv, Estimate) else None
            dot = replace(dot, name=contents.named(name, f"{msg('PPV')} {estimate_text('ppv', ppv)}"), bars=bars)
            precisions.append(value_of(ppv))
        series.append(dot)
    return series, precisions


def _falls(prevalences: Sequence[BaseRate], precisions: Sequence[float]) -> bool:
    pairs = sorted(zip((each.value for each in prevalences), precisions, strict=False))
    return bool(pairs) and pairs[-1][1] - pairs[0][1] > _LEAST_FALL


def pr(figure: FigureContents, prevalences: Sequence[BaseRate]) -> Chart:
    findings = figure.scores
    found = [_pr_series(figure, index, prevalences) for index in range(len(findings))]
    series = [each for own, _ in found for each in own]
    for j, prevalence in enumerate(prevalences):
        name, shade = None if j else str(msg("chance (the prevalence)")), colour(j) if len(findings) == 1 else GREY
        # Only those who get a result are on a curve.
        chance = (findings[0].evidence.among_decided(prevalence) if findings[0].evidence else prevalence).value
        series.append(Series(name, [0, 1], [chance] * 2, shade, "dot"))
    remarks = _remarks(figure, findings, series)
    if cut := [each for each in findings if figure.point_of(each) and contents.cut_off(each)]:
        points = [contents.name_at_cut_off(each) for each in cut]
        remarks.insert(0, msg("Points: {points:join} ({ways:semicolons})", points=points, ways=phrases.how_chosen(cut)))
    curves = [
        curve.at_prevalence(each) for curve in filter(None, map(figure.curve_of, findings)) for each in prevalences
    ]
    if any(curve.extrapolation_weight and charts.extrapolated_top(curve) for curve in curves):
        remarks.append(EXTRAPOLATED)
    if any(curve.too_few_negatives for curve in curves):
        remarks.append(DOUBTFUL)
    labels = [contents.measure_name(figure.question, name) for name in ("sensitivity", "ppv")]
    x_label, y_label = labels if figure.journal else (str(PR.x_label), str(PR.y_label))
    title = PR.title(all(_falls(prevalences, precisions) for _, precisions in found))
    return Chart(title, x_label, y_label, series, remarks=remarks)
