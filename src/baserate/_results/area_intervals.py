"""Intervals for a curve's areas. One set of draws serves every area and every prevalence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._results.estimate import Confidence, Estimate
from baserate._results.matrix_intervals import takes_prevalence_as_exact
from baserate._results.note import Note
from baserate._results.observed import AREAS_THAT_MOVE, Observed
from baserate._results.prevalence import Setting
from baserate._stats import areas, delong, resampling
from baserate._stats.blocks import Array
from baserate._stats.proportions import Limits
from baserate._stats.resampling import Draws, Statistic
from baserate._stats.table_intervals import hull, percentiles
from baserate._stats.tally import Shares, Tally
from baserate._text.messages import Option, msg
from baserate._text.progress import progress
from baserate.errors import InputError

METHODS = {
    "roc_auc": ("newcombe", "delong", "bootstrap"),
    "partial_auc": ("dirichlet", "bootstrap"),
    "average_precision": ("dirichlet", "bootstrap"),
    "pr_auc": ("dirichlet", "bootstrap"),
}
ALL_METHODS = [method for methods in METHODS.values() for method in methods]
_SMALL_CLASS = 20


@dataclass(frozen=True)
class Area:
    """One area at one prevalence. `max_fpr` is for the partial area."""

    name: str
    setting: Setting
    max_fpr: float = 1.0

    def of(self, shares: Shares, prevalence: Any, recall: Array | None = None) -> Any:
        if self.name == "roc_auc":
            return 1 - areas.roc_deficit(shares)
        if self.name == "partial_auc":
            return areas.partial_auc(shares, self.max_fpr)
        if self.name == "pr_auc":
            return areas.pr_auc(shares, prevalence)
        return areas.average_precision(shares, prevalence, recall)

    def exactly(self, tally: Tally) -> float:
        return float(areas.summed(lambda shares: self.of(shares, self.setting.value), tally.steps))

    def statistics(self, tally: Tally, confidence: Confidence, draws: int) -> list[Statistic]:
        """The area of a batch of draws, once for each set of prevalences that it must be taken at."""

        def at(prevalences: Array | None) -> Statistic:
            return lambda batch: self.of(batch.shares, _prevalence(batch, prevalences), batch.recall)

        return [at(prevalences) for prevalences in prevalence_draws(self.setting, tally, confidence, draws)]


def prevalence_draws(setting: Setting, tally: Tally, confidence: Confidence, draws: int) -> list[Array | None]:
    limits = setting.limits(confidence.level, confidence.seed)
    if limits is None:
        return [None]
    # From one sample, the prevalence and the curve err together in some unknown way: allow for the worst of both.
    if np.isnan(limits.low) or setting.rests_on(tally.steps.positive, tally.steps.negative):
        return [np.full((draws, 1), np.clip(end, 1e-12, 1)) for end in limits[1:]]
    return [setting.draws(draws, confidence.seed)]


def _prevalence(batch: Draws, prevalences: Array | None) -> Array:
    return batch.prevalence if prevalences is None else prevalences[batch.rows]


def _dirichlet(observed: Observed, wanted: Sequence[tuple[Area, float]], confidence: Confidence) -> list[Limits]:
    tally, size = resampling.coarse(observed.tally), resampling.DIRICHLET_DRAWS
    groups = [area.statistics(tally, confidence, size) for area, _ in wanted]
    with progress(msg("Resampling for the intervals"), 1) as advance:
        draws = iter(
            resampling.dirichlet(tally, [s for group in groups for s in group], size, confidence.seed, advance)
        )
    found = []
    for (area, value), group in zip(wanted, groups, strict=True):
        shift = value - area.exactly(tally)
        shifted = (np.clip(next(draws) + shift, 0, area.max_fpr) for _ in group)
        found.append(hull(*(percentiles(value, each, confidence.level) for each in shifted)))
    return found


def require_counts(tally: Tally) -> None:
    if tally.squares:
        raise InputError(
            msg(
                "{option} resamples counts, which sampling weights are not. Use the default method.",
                option=Option("method", "bootstrap"),
            )
        )


def _bootstrap(observed: Observed, wanted: Sequence[tuple[Area, float]], confidence: Confidence) -> list[Limits]:
    tally, size, kept = observed.tally, resampling.BOOTSTRAP_DRAWS, observed.bootstraps
    require_counts(tally)

    def key(area: Area) -> tuple[Any, ...]:
        moves = area.name in AREAS_THAT_MOVE
        return area.name, area.max_fpr, area.setting.value if moves else None, confidence.seed

    if any(key(area) not in kept for area, _ in wanted):
        usual = [Area(name, wanted[0][0].setting) for name in ("roc_auc", "average_precision")]
        missing = {key(area): area for area in [*(area for area, _ in wanted), *usual] if key(area) not in kept}

        def statistic(area: Area) -> Statistic:
            return lambda batch: area.of(batch.shares, area.setting.value)

        with progress(msg("Resampling for the intervals"), 1) as advance:
            draws = resampling.bootstrap(tally, list(map(statistic, missing.values())), size, confidence.seed, advance)
        kept.update(zip(missing, draws, strict=True))
    return [percentiles(value, kept[key(area)], confidence.level) for area, value in wanted]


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


def estimates(observed: Observed, wanted: Sequence[tuple[Area, float]], confidence: Confidence) -> list[Estimate]:
    """An interval around each area's value."""
    methods = [confidence.pick(METHODS[area.name]) for area, _ in wanted]
    limits: dict[int, Limits] = {}
    for name, resample in (("dirichlet", _dirichlet), ("bootstrap", _bootstrap)):
        if places := [i for i, method in enumerate(methods) if method == name]:
            limits.update(zip(places, resample(observed, [wanted[i] for i in places], confidence), strict=True))
    found = []
    for i, ((area, value), method) in enumerate(zip(wanted, methods, strict=True)):
        if method == "delong":
            limits[i] = delong.wald(value, observed.delong_variance, confidence.level)
        elif method == "newcombe":
            variance = observed.delong_variance + delong.unseen_variance(observed.tally, value)
            limits[i] = delong.newcombe(value, variance, *observed.tally.effective_sizes(), confidence.level)
        notes = small_class_notes(observed.tally) if area.name == "roc_auc" else []
        if method == "bootstrap" and area.setting.measured and area.name in AREAS_THAT_MOVE:
            notes.append(takes_prevalence_as_exact(method))
        found.append(confidence.estimate(area.name, limits[i], method, notes))
    return found
