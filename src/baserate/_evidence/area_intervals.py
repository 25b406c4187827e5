"""Intervals for a sample's areas. One set of draws serves every area and every prevalence."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from baserate._evidence.base_rate import BaseRate, SampleId
from baserate._evidence.estimate import Confidence, Estimate, takes_prevalence_as_exact
from baserate._evidence.evidence import Area
from baserate._stats import areas, resampling
from baserate._stats.blocks import Array
from baserate._stats.proportions import Limits
from baserate._stats.resampling import Statistic
from baserate._stats.table_intervals import hull, percentiles
from baserate._stats.tail import Tail
from baserate._stats.tally import Tally
from baserate._text.messages import msg
from baserate._text.note import Note
from baserate._text.progress import progress

if TYPE_CHECKING:
    from baserate._evidence.sampled import Sampled

_SMALL_CLASS = 20


def exactly(area: Area, tally: Tally) -> float:
    prevalence = area.prevalence.value if area.prevalence.known else None
    return float(areas.summed(lambda shares: area.under(shares, prevalence), tally.steps))


def best(area: Area, apparent: float, tail: Tail) -> float:
    return tail.corrected([area.prevalence.value], [apparent])[0] if area.name == "average_precision" else apparent


def statistics_of(area: Area, sample: SampleId, draws: int, confidence: Confidence) -> list[Statistic]:
    """The area of a batch of draws, once for each column of prevalences that it must be taken at."""

    def at(column: Array | None) -> Statistic:
        return lambda batch: area.under(
            batch.shares, batch.prevalence if column is None else column[batch.rows], batch.recall
        )

    return list(map(at, area.prevalence.draws(sample, draws, confidence) if area.prevalence.known else [None]))


def _dirichlet(evidence: "Sampled", wanted: Sequence[Area], confidence: Confidence) -> list[Limits]:
    tally = resampling.coarse(evidence.tally)
    size = resampling.dirichlet_draws(tally, confidence.level)
    drawn = list(map(evidence.on_the_curve, wanted))
    groups = [statistics_of(area, evidence.sample, size, confidence) for area in drawn]
    with progress(msg("Resampling for the intervals"), 1) as advance:
        statistics = [statistic for group in groups for statistic in group]
        draws = iter(evidence.design.resample(tally, "dirichlet", statistics, size, confidence, advance))
    found = []
    for area, there, group in zip(wanted, drawn, groups, strict=True):
        value = evidence.area(area)
        # The draws allow for unseen negatives in their own way, which assumes no shape for the tail.
        shift = evidence.apparent_area(area) - exactly(there, tally)
        shifted = (np.clip(next(draws) + shift, 0, area.span.width) for _ in group)
        found.append(hull(*(percentiles(value, each, confidence.level) for each in shifted)))
    return found


def _bootstrap(evidence: "Sampled", wanted: Sequence[Area], confidence: Confidence) -> list[Limits]:
    def statistic(area: Area) -> Statistic:
        prevalence = area.prevalence.value if area.prevalence.known else None
        return lambda batch: area.under(batch.shares, prevalence)

    def make(new: list[Area]) -> list[Array]:
        with progress(msg("Resampling for the intervals"), 1) as advance:
            statistics, size = [statistic(evidence.on_the_curve(area)) for area in new], resampling.BOOTSTRAP_DRAWS
            return evidence.design.resample(evidence.tally, "bootstrap", statistics, size, confidence, advance)

    # These draws are slow, so the two usual areas come with the first that is asked for.
    there: BaseRate = next((area.prevalence for area in wanted if area.prevalence.known), evidence.own_prevalence)
    usual = [Area.of(name, there) for name in ("roc_auc", "average_precision")]
    draws = evidence.memory.each(("bootstrap", confidence.seed), [*wanted, *usual], make)
    return [percentiles(evidence.area(area), each, confidence.level) for area, each in zip(wanted, draws, strict=False)]


def small_class_notes(tally: Tally) -> list[Note]:
    if min(tally.n_positive, tally.n_negative) > _SMALL_CLASS:
        return []
    text = msg(
        "With {positives:# positive|# positives} and {negatives:# negative|# negatives}, the ROC area's interval is "
        "only a rough guide: it needs more than {least} in each class.",
        positives=tally.n_positive,
        negatives=tally.n_negative,
        least=_SMALL_CLASS,
    )
    return [Note("small_class", text)]


def estimates(evidence: "Sampled", wanted: Sequence[Area], confidence: Confidence) -> list[Estimate]:
    evidence.check(confidence)
    methods = {area: confidence.pick(evidence.area_methods(area.name)) for area in wanted}
    limits: dict[Area, Limits] = {}
    for name, resample in (("dirichlet", _dirichlet), ("bootstrap", _bootstrap)):
        if those := [area for area in wanted if methods[area] == name]:
            limits.update(zip(those, resample(evidence, those, confidence), strict=True))
    found = []
    for area, method in methods.items():
        if area not in limits:
            limits[area] = evidence.design.roc_limits(evidence.tally, evidence.area(area), confidence.level, method)
        notes = small_class_notes(evidence.tally) if area.name == "roc_auc" else []
        notes += evidence.cautions
        if method == "bootstrap" and area.prevalence.measured:
            notes.append(takes_prevalence_as_exact(method))
        found.append(confidence.estimate(area.name, limits[area], method, notes))
    return found
