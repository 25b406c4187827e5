"""Tests of a difference between samples of different subjects."""

import math
from functools import partial

from baserate._evidence.estimate import Confidence, Estimate
from baserate._evidence.evidence import Area
from baserate._evidence.hypothesis import Tested
from baserate._evidence.independent import NO_VARIANCE
from baserate._evidence.sampled import Sampled
from baserate._stats import delong, paired, proportions, score_tests
from baserate._stats.proportions import Limits
from baserate._stats.table_intervals import WIDENED
from baserate._text.messages import msg
from baserate._text.note import Note

Trials = tuple[float, float]
_NO_PVALUE = Note("undefined", msg("A difference that is infinite, undefined or without error has no p value."))


def of_roc_areas(first: Sampled, second: Sampled, null: float, confidence: Confidence) -> Tested:
    level, both = confidence.level, (first, second)
    areas = [each.area(Area("roc_auc")) for each in both]
    variances = [each.design.roc_variance(each.tally, area, level) for each, area in zip(both, areas, strict=True)]
    widened = any(each.design.paired_roc_methods[0].endswith(WIDENED) for each in both)
    value, method = areas[0] - areas[1], "delong" + WIDENED * widened
    if not sum(variances) > 0:
        return Tested(Limits(value, math.nan, math.nan), (math.nan, math.nan), method, math.nan, (NO_VARIANCE,))
    limits, tails, t = delong.welch(value, variances, [sum(each.sizes) for each in both], null, level)
    return Tested(limits, tails, method, t)


def of_proportions(first: Trials, second: Trials, null: float, confidence: Confidence) -> Tested:
    z_against = partial(score_tests.miettinen_nurminen, first, second)
    limits = score_tests.inverted(z_against, first[0] / sum(first) - second[0] / sum(second), confidence.level)
    z = float(z_against(null))
    return Tested(limits, paired.normal_tails(z), "miettinen_nurminen", z)


def of_estimates(first: Estimate, second: Estimate, null: float) -> Tested:
    """For any measure, from its two intervals, and so with all that they allow for."""
    limits = proportions.difference(*(Limits(each.value, each.low, each.high) for each in (first, second)))
    z = proportions.z_from(limits, null, first.confidence_level)
    return Tested(limits, paired.normal_tails(z), "mover", notes=(_NO_PVALUE,) if math.isnan(z) else ())
