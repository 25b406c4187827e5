"""The ROC and precision-recall charts, as plain data."""

from collections.abc import Sequence
from dataclasses import replace

from baserate._analysis import BaseRate, Confidence, CurveAt, Estimate, Finding, lines, value_of
from baserate._tables import phrases
from baserate._text import numbers
from baserate._text.labels import label
from baserate._text.messages import msg
from baserate.plot import _words
from baserate.plot._charts import GREY, Chart, Headings, Series, colour, has_bands
from baserate.plot._subject import Subject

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
GUESSED = msg("A curve's dotted start is extrapolated: no negative scored that high")
DOUBTFUL = msg("* Too few negatives for this prevalence: trust the interval")
_MOST_BANDS = 3
_LEAST_FALL = 0.005


def _for_bands(subject: Subject, curves: int) -> Confidence | None:
    """Bands that overlap are told apart only by their colours, which print may lose."""
    few = curves == 1 if subject.journal else len(subject.scores) <= _MOST_BANDS
    return subject.question.wanted if few else None


def _remarks(subject: Subject, findings: Sequence[Finding], series: Sequence[Series]) -> list[object]:
    curves = list(filter(None, map(subject.curve_of, findings)))
    found: list[object] = []
    if any(curve.assumed for curve in curves):
        found.append(msg("Assumed curve: equal-variance binormal"))
    elif subject.assumes_curve(findings[0]):
        found.append(NO_CURVE)
    intervals = _words.intervals(
        subject.question.wanted,
        numbers=not all(curve.assumed for curve in curves),
        bars=any(each.bars for each in series),
        bands=has_bands(series),
    )
    return [*found, intervals, *_words.captions(findings), *subject.left_out]


def _roc_series(subject: Subject, finding: Finding, slot: int, among: int) -> list[Series]:
    question, curve, point = subject.question, subject.curve_of(finding), subject.point_of(finding)
    name, shade = finding.score, colour(slot)
    if question.derivation:
        group = subject.analysis.name_of(finding.group)
        name = group if name is None else str(msg("{name} ({group})", name=name, group=group))
    series = []
    if curve:
        (area,) = lines.areas(curve, "roc_auc", [curve.prevalence], question.wanted)
        text = _words.named(name, f"{label('roc_auc')} {_words.written('roc_auc', area)}")
        if point and (cut_off := _words.cut_off(finding)):
            text = str(msg("{text}; cut-off {cut_off}", text=text, cut_off=cut_off))
        dash = "solid" if finding.group is None else "dash"
        series.append(Series.of(text, lines.roc(curve, _for_bands(subject, among)), shade, dash, slot))
    if point is None:
        return series
    dot = Series(None, [point.value("fpr")], [point.value("sensitivity")], shade, "points", slot)
    if curve and finding.evidence:
        return [*series, dot]
    sensitivity, specificity = _words.rates_of(finding).values()
    if isinstance(specificity, Estimate):
        dot = replace(dot, bars=((1 - specificity.high, 1 - specificity.low), _words.limits(sensitivity)))
    return [*series, replace(dot, name=_words.named(name, _words.rates(finding)))]


def roc(subject: Subject) -> Chart:
    question = subject.question
    derived = subject.groups.get(question.derivation, []) if question.derivation else []
    findings = [*subject.scores, *derived]
    series = [
        each for slot, finding in enumerate(findings) for each in _roc_series(subject, finding, slot, len(findings))
    ]
    curves = list(filter(None, map(subject.curve_of, findings)))
    series.append(Series.of(msg("chance"), lines.diagonal(curves), GREY, "dot"))
    x_label, y_label = ROC.x_label, ROC.y_label
    if subject.journal or question.agreement:
        x_label, y_label = f"1 − {_words.called(question, 'specificity')}", _words.called(question, "sensitivity")
    # A derivation's curve and a validation's do differ, and may do so at different prevalences.
    title = ROC.title(bool(curves) and not question.agreement and not derived)
    remarks = [*_words.how_chosen(filter(subject.point_of, findings)), *_remarks(subject, findings, series)]
    return Chart(title, str(x_label), str(y_label), series, remarks=remarks)


def _precision(curve: CurveAt, area: Estimate | float) -> str:
    text = f"{label('average_precision')} {_words.written('average_precision', area)}"
    return f"{text}*" if curve.doubt else text


def _pr_series(subject: Subject, index: int, prevalences: Sequence[BaseRate]) -> tuple[list[Series], list[float]]:
    """One score's series, and its precision at each prevalence.

    A lone score gets a colour for each prevalence. Several keep their own colours, and prevalences get dashes.
    """
    finding, wanted, among = subject.scores[index], subject.question.wanted, len(subject.scores)
    curve, point = subject.curve_of(finding), subject.point_of(finding)
    drawn = lines.precision_recall(curve, prevalences, _for_bands(subject, among * len(prevalences))) if curve else []
    areas = lines.areas(curve, "average_precision", prevalences, wanted) if curve else []
    series, precisions = [], list(map(value_of, areas))
    for j, prevalence in enumerate(prevalences):
        slot = index + j * among
        shade, dash = (colour(j), "solid") if among == 1 else (colour(index), ("solid", "dash")[j % 2])
        where = numbers.percent(prevalence.value)
        if subject.journal:
            where = str(msg("prevalence {p:percent}", p=prevalence.value))
        name = where if among == 1 else str(msg("{name} ({group})", name=finding.score, group=where))
        if curve:
            text = _words.named(name, _precision(curve.at(prevalence), areas[j]))
            series.append(Series.of(text, drawn[j], shade, dash, slot))
            if guessed := drawn[j].guessed:
                series.append(Series(None, guessed.x, guessed.y, shade, "dot"))
        if point is None:
            continue
        there = point.at(prevalence)
        dot = Series(None, [there.value("sensitivity")], [there.value("ppv")], shade, "points", slot)
        if curve is None:
            recall, ppv = _words.rates_of(finding)["sensitivity"], there.estimates(["ppv"], wanted)["ppv"]
            bars = (_words.limits(recall), _words.limits(ppv)) if isinstance(ppv, Estimate) else None
            dot = replace(dot, name=_words.named(name, f"{msg('PPV')} {_words.written('ppv', ppv)}"), bars=bars)
            precisions.append(value_of(ppv))
        series.append(dot)
    return series, precisions


def _falls(prevalences: Sequence[BaseRate], precisions: Sequence[float]) -> bool:
    pairs = sorted(zip((each.value for each in prevalences), precisions, strict=False))
    return bool(pairs) and pairs[-1][1] - pairs[0][1] > _LEAST_FALL


def pr(subject: Subject, prevalences: Sequence[BaseRate]) -> Chart:
    findings = subject.scores
    found = [_pr_series(subject, index, prevalences) for index in range(len(findings))]
    series = [each for own, _ in found for each in own]
    for j, prevalence in enumerate(prevalences):
        name, shade = None if j else str(msg("chance (the prevalence)")), colour(j) if len(findings) == 1 else GREY
        # Only those who get a result are on a curve.
        chance = (findings[0].evidence.among_decided(prevalence) if findings[0].evidence else prevalence).value
        series.append(Series(name, [0, 1], [chance] * 2, shade, "dot"))
    remarks = _remarks(subject, findings, series)
    if cut := [each for each in findings if subject.point_of(each) and _words.cut_off(each)]:
        points = [_words.name_at_cut_off(each) for each in cut]
        remarks.insert(0, msg("Points: {points:join} ({ways:semicolons})", points=points, ways=phrases.ways(cut)))
    curves = [curve.at(each) for curve in filter(None, map(subject.curve_of, findings)) for each in prevalences]
    if any(curve.reliance and lines.shelf(curve) for curve in curves):
        remarks.append(GUESSED)
    if any(curve.doubt for curve in curves):
        remarks.append(DOUBTFUL)
    labels = [_words.called(subject.question, name) for name in ("sensitivity", "ppv")]
    x_label, y_label = labels if subject.journal else (str(PR.x_label), str(PR.y_label))
    title = PR.title(all(_falls(prevalences, precisions) for _, precisions in found))
    return Chart(title, x_label, y_label, series, remarks=remarks)
