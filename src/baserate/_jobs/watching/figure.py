"""The figure of a watch: each measure from period to period, beside what the decision expected."""

import numpy as np

from baserate._formulas.measures import precision
from baserate._formulas.parallel import Array
from baserate._jobs.watching import text
from baserate._jobs.watching.history import History
from baserate._outputs.figures import contents, groups
from baserate._outputs.figures.charts import BLUE, GREEN, GREY, ORANGE, VERMILION, Chart, Series
from baserate._wording.messages import msg

_PANELS = ("ppv", "prevalence", "sensitivity", "fpr")
_LEAST_SHIFT = 0.1


def _marks(history: History, name: str, values: Array) -> list[Series]:
    """Mark the periods in which this measure changed. Precision gets the marks of all its causes."""
    found = []
    for slot, (changes, said, colour) in enumerate(
        (
            (history.slips, msg("the model is worse"), VERMILION),
            (history.shifts, msg("the prevalence changed"), ORANGE),
        ),
        1,
    ):
        if runs := [each.periods for each in changes if name in (each.measure, "ppv")]:
            periods = np.concatenate(runs)
            found.append(Series(str(said), history.periods.places[periods], values[periods], colour, "points", slot))
    return found[::-1]


def _chart(history: History, name: str) -> Chart:
    places, expected, is_rate = history.periods.places, history.expected, name != "score_shift"
    values, *band = history.rates[name] if is_rate else [history.columns[name]]
    series = groups.over_time(str(msg("observed")), places, values, band, BLUE, 0)
    # The line is drawn beyond the ends, so that one period has one too.
    margin = np.diff(places).min() / 4 if len(places) > 1 else 0.25
    ends = [places[0] - margin, places[-1] + margin]
    if is_rate:
        usual, low, high = expected.limits(name, history.level)
        spread = (ends, [low] * 2, [high] * 2)
        series.append(Series(str(msg("expected by the decision")), ends, [usual] * 2, GREY, "dot", band=spread))
    if name == "ppv" and history.judged.any():
        shares = np.where(history.judged, history.tables.value("prevalence"), np.nan)
        alone = precision(expected.sensitivity.value, expected.fpr.value, shares)
        series.append(Series(str(msg("expected at that prevalence")), places, alone, GREEN, "dash"))
    remarks = (
        [msg("Bands: pointwise {level:percent} CI", level=history.level)] if is_rate else text.shift_caption(history)
    )
    if np.isnan(values).any():
        remarks.append(msg("Gaps: labels are lacking or late, or there is nothing to count"))
    title, ticks = contents.capitalised(text.NAMES[name]), groups.ticks(history.periods.names, places.tolist())
    # From zero up, so that chance does not fill the panel. Scores that do not move should look flat too.
    most = float(np.nanmax([_LEAST_SHIFT * (not is_rate), *np.abs(values)]))
    if is_rate:
        most = float(np.nanmax([end for each in series for end in (*each.y, *(each.band[2] if each.band else ()))]))
    span = (0 if is_rate else -most, most)
    return Chart(title, "", "", [*series, *_marks(history, name, values)], "free", span, remarks, ticks, is_rate)


def charts(history: History) -> list[Chart]:
    """Chart what the labels show and, if any are lacking, what needs none."""
    names = [name for name in _PANELS if not np.isnan(history.rates[name].low).all()]
    names += () if history.has_both_sides.all() else ("positive_rate", "score_shift")
    return [_chart(history, name) for name in names]
