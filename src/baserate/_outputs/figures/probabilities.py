"""The charts of probabilities: the reliability diagram with its smooth curve, and the decision curve."""

from collections.abc import Mapping, Sequence

import numpy as np

from baserate._core.estimate import Confidence
from baserate._core.results.calibration import BINS, Calibration
from baserate._core.results.display import estimate_text
from baserate._outputs.figures import charts, contents
from baserate._outputs.figures.charts import GREY, MOST_BANDS, Chart, Series, colour, has_bands, is_rare
from baserate._outputs.figures.contents import named
from baserate._wording.labels import label
from baserate._wording.messages import msg

_IN_THE_LEGEND = {"intercept_in_the_large": msg("intercept"), "slope": msg("slope"), "brier": label("brier")}


def _measures(calibration: Calibration, confidence: Confidence | None) -> object:
    found = calibration.estimates(_IN_THE_LEGEND, confidence)
    return msg("{parts:join}", parts=[f"{_IN_THE_LEGEND[name]} {estimate_text(name, e)}" for name, e in found.items()])


def reliability(calibrations: Mapping[str | None, Calibration], confidence: Confidence | None) -> Chart:
    first, series = next(iter(calibrations.values())), list[Series]()
    binned = [each.reliability_columns(BINS, confidence or Confidence()) for each in calibrations.values()]
    (least, top), log = charts.risk_range(binned, first.base_rate.value), is_rare(first.base_rate.value)
    for i, ((name, each), bins) in enumerate(zip(calibrations.items(), binned, strict=True)):
        curve = each.probabilities.smooth(confidence if len(calibrations) <= MOST_BANDS else None)
        shown = (curve["predicted"] >= least) & (curve["predicted"] <= top)
        x, y, *limits = (column[shown] for column in curve.values())
        band = (x, limits[0], limits[1]) if limits and len(x) else None
        points = (np.maximum(bins[key], least) for key in ("predicted", "observed"))
        series += [
            Series(named(name, _measures(each, confidence)), x, y, colour(i), slot=i, band=band),
            Series(None, next(points), next(points), colour(i), "dots", i),
        ]
    ideal = Series(str(msg("ideal")), [least, top], [least, top], GREY, "dot")
    remarks: list[object] = [
        msg("Lines: smooth curves. Points: ten groups by predicted risk"),
        charts.shift_remark(first),
        *first.evidence.captions,
        contents.interval_remark(confidence, numbers=True, bands=has_bands(series)),
    ]
    if any(bins[key].min() < least for bins in binned for key in ("predicted", "observed")):
        remarks.append(charts.ON_THE_EDGE)
    title = charts.RELIABILITY.with_values(p=first.base_rate.value)
    labels = str(label("predicted")), str(label("observed"))
    return Chart(str(title), *labels, [*series, ideal], "risk" if log else "free", (least, top), remarks, y_log=log)


def decision_curve(
    calibrations: Mapping[str | None, Calibration], confidence: Confidence | None, marked: Sequence[float]
) -> Chart:
    """Chart net benefit, with a point at each of the `marked` risk thresholds."""
    banded, series = confidence if len(calibrations) <= MOST_BANDS else None, list[Series]()
    for i, (name, each) in enumerate(calibrations.items()):
        table = each.net_benefit_columns(x := each.risk_thresholds(marked), banded)
        y, band = table["net_benefit"], (x, table["low"], table["high"]) if banded else None
        series.append(Series(contents.shortened(name or str(msg("the model"))), x, y, colour(i), slot=i, band=band))
        if marked:
            series.append(Series(None, x[np.isin(x, marked)], y[np.isin(x, marked)], colour(i), "dots", i))
    first = next(iter(calibrations.values()))
    table = first.net_benefit_columns(first.risk_thresholds(marked))
    for key, dash in (("net_benefit_all", "dash"), ("net_benefit_none", "dot")):
        series.append(Series(str(label(key)), table["threshold"], table[key], GREY, dash))
    prevalence = first.base_rate.value
    return Chart(
        str(charts.DECISION.with_values(p=prevalence)),
        str(label("risk_threshold")),
        str(label("net_benefit")),
        series,
        "risk" if is_rare(prevalence) else "free",
        (-prevalence / 2, prevalence),
        [
            charts.shift_remark(first),
            *first.evidence.captions,
            contents.interval_remark(banded, bands=has_bands(series)),
        ],
    )
