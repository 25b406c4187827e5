"""The chart of a score's distribution in each class, with its cut-off."""

import math

import numpy as np

from baserate._core.analysis.finding import Finding
from baserate._core.evidence.sampled import require_sample
from baserate._formulas.parallel import Array
from baserate._outputs.figures import contents
from baserate._outputs.figures.charts import BLACK, BLUE, VERMILION, Chart, Series
from baserate._outputs.figures.contents import FigureContents
from baserate._outputs.text.sheet import class_names
from baserate._wording.labels import label
from baserate._wording.messages import bad_input, msg

_FEWEST_BINS, _MOST_BINS = 10, 40
# Positive scores get a log axis if the highest is this many times their median.
_SKEWED = 10


def _edges(values: Array, bins: int, cut: float | None) -> Array:
    """Return the edges of equal bins, one of them at the cut-off, so that no bin holds both results."""
    low, high = values.min(), values.max()
    if cut is None:
        return np.linspace(low, high if high > low else low + 1, bins + 1)
    width = (high - low) / bins or 1.0
    return np.asarray(cut + width * np.arange(math.floor((low - cut) / width), (high - cut) // width + 2))


def distribution(figure: FigureContents, finding: Finding) -> Chart:
    evidence = require_sample(finding.evidence, msg("The panel 'distribution' needs scores."))
    scale, sides = evidence.scale, evidence.counted.rows(msg("The panel 'distribution'"))
    scores = [scale.thresholds(side.scores).astype(float) for side in sides]
    finite = np.concatenate([each[np.isfinite(each)] for each in scores])
    if not len(finite):
        raise bad_input("The panel 'distribution' needs finite scores.")
    point = figure.point_of(finding)
    cut = (
        None
        if point is None or not finite.min() <= finding.shown_threshold <= finite.max()
        else finding.shown_threshold
    )
    whole = np.ptp(finite) < _MOST_BINS and bool((finite == finite.round()).all())
    log = not whole and finite.min() > 0 and finite.max() > _SKEWED * np.median(finite)
    sign = -1 if scale.lower_is_positive else 1

    def along(values: Array) -> Array:
        """Turn scores so that the bins are equal, and a bin's lower edge is positive at the cut-off."""
        return sign * (np.log(values) if log else values)

    if whole:
        edges = np.arange(along(finite).min() - 0.5, along(finite).max() + 1)
        cut = None if cut is None else sign * (math.ceil(sign * cut) - 0.5)
    else:
        bins = int(np.clip(1.4 * math.sqrt(min(evidence.sizes)), _FEWEST_BINS, _MOST_BINS))
        edges = _edges(along(finite), bins, None if cut is None else float(along(np.array(cut))))
    x, series = (np.exp(sign * edges) if log else sign * edges).repeat(2), []
    styles = zip(class_names(figure.question), (VERMILION, BLUE), ("solid", "dash"), strict=True)
    for slot, (name, shade, dash) in enumerate(styles):
        values = along(scores[slot].clip(finite.min(), finite.max()))
        counts, _ = np.histogram(values, edges, weights=sides[slot].weights)
        text = msg("{title} (n = {n})", title=contents.capitalised(name), n=msg("{n:count}", n=evidence.sizes[slot]))
        series.append(Series(str(text), x, np.r_[0, (100 * counts / counts.sum()).repeat(2), 0], shade, dash, slot))
    top = 1.05 * max(each.y.max() for each in series)
    if cut is not None and (words := contents.cut_off(finding)):
        series.append(Series(str(msg("cut-off {cut_off}", cut_off=words)), [cut, cut], [0, top], BLACK, "dot"))
    return Chart(
        str(msg("The scores in each class")),
        contents.shortened(finding.score or str(label("score"))),
        str(msg("percent of the class")),
        series,
        "positive" if log else "free",
        (0, top),
        [*contents.how_chosen([finding] if point else []), *contents.captions([finding])],
        [(i, contents.shortened(grade, 14)) for i, grade in enumerate(scale.grades)]
        or [(0, "0"), (1, "1")] * finding.yes_no,
    )
