"""A score at every cut-off."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from baserate._results import along, area_intervals, checks, cutoffs
from baserate._results.area_intervals import METHODS, Area
from baserate._results.calibration import Calibration
from baserate._results.estimate import Confidence, Estimate, columns_of, notes_of
from baserate._results.matrix import ConfusionMatrix
from baserate._results.note import Note, warn
from baserate._results.observed import AREAS_THAT_MOVE, Observed
from baserate._results.prevalence import AnyPrevalence, Setting, settings_of
from baserate._results.resolution import resolution_notes
from baserate._results.table import Table, from_columns, from_rows
from baserate._stats import areas
from baserate._stats.binormal import Binormal
from baserate._stats.measures import ALIASES, MEASURES, as_fraction
from baserate._stats.thresholds import Rule
from baserate._text.labels import label
from baserate._text.messages import msg, speaking
from baserate.errors import InputError, SampleWarning, UndefinedMeasureWarning

MIN_SPECIFICITY = 0.9
ASSUMED = Note("assumed_curve", msg("The curve is assumed, not measured: it is the equal-variance binormal one."))
_NO_SAMPLE = msg("An assumed curve has no sample, so there is no interval. For one, give labels and scores.")
_NEEDS_A_POINT = msg(
    "This measure needs a point on the curve. Pass at_specificity= or at_sensitivity=, or ask the table at one "
    "cut-off: curve.at_threshold(t).interval(...). The areas are {choices:list}.",
    choices=METHODS,
)
_ONLY_CORNERS = Note(
    "corners_only", msg("These data were streamed, so only the positives' scores are listed as thresholds.")
)


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """A score at every cut-off and one prevalence. A row is flagged when its score is at or beyond the threshold.

    Examples:
        >>> curve = br.from_scores([1, 0, 1, 0, 0, 1, 0, 0], [8, 7, 6, 5, 4, 3, 2, 1])
        >>> round(curve.roc_auc, 3), round(curve.average_precision, 3)
        (0.733, 0.722)
        >>> round(curve.at_prevalence(0.1).average_precision, 3)
        0.476
    """

    _source: Observed | Binormal
    _setting: Setting

    def __repr__(self) -> str:
        parts = [f"roc_auc={self.roc_auc:.6g}"]
        if self._setting.share is not None:
            parts += [f"average_precision={self._average_precision:.6g}", f"prevalence={self.prevalence:.6g}"]
        parts.append(
            "assumed" if self.n_positive is None else f"n_positive={self.n_positive}, n_negative={self.n_negative}"
        )
        return f"Curve({', '.join(parts)})"

    @property
    def prevalence(self) -> float:
        """The prevalence that the curve is expressed at; the sample's own until `at_prevalence` is called."""
        return self._setting.value

    @property
    def n_positive(self) -> int | None:
        """The rows with the condition, counting frequencies but not sampling weights. None for an assumed curve."""
        return self._source.tally.n_positive if isinstance(self._source, Observed) else None

    @property
    def n_negative(self) -> int | None:
        """The rows without the condition, counted as for `n_positive`."""
        return self._source.tally.n_negative if isinstance(self._source, Observed) else None

    @property
    def roc_auc(self) -> float:
        """The area under the ROC curve, a tie counting one half. It does not move with prevalence."""
        return self._source.roc_auc

    @property
    def average_precision(self) -> float:
        """The mean precision over the positives, as in scikit-learn. It moves with prevalence."""
        return self._cautioned("average_precision", self._average_precision)

    @property
    def corrected_average_precision(self) -> float:
        """Average precision with the top of the curve extrapolated, for a sample with few negatives.

        The plain estimate then runs high. With enough negatives the two agree. `interval("average_precision")` serves
        both.
        """
        if isinstance(self._source, Binormal):
            return self._average_precision
        return self._source.corrected_at([self.prevalence])[0]

    @property
    def pr_auc(self) -> float:
        """The integral of precision over recall along the straight-line ROC curve. It moves with prevalence."""
        return self._cautioned("pr_auc", self._areas_at("pr_auc", [self.prevalence])[0])

    @property
    def notes(self) -> tuple[Note, ...]:
        """Cautions about the data and about this prevalence."""
        unresolved = self._unresolved
        return (*([unresolved] if unresolved else []), *self._own_notes, *self._setting.notes)

    def partial_auc(self, *, min_specificity: float = MIN_SPECIFICITY, standardized: bool = False) -> float:
        """The ROC area where specificity is at least this. Standardized (McClish), chance is 0.5 and perfection 1."""
        max_fpr = max_fpr_for(min_specificity)
        area = self._source.partial_auc(max_fpr)
        return float(areas.mcclish(area, max_fpr)) if checks.flag("standardized", standardized) else area

    def at_prevalence(self, prevalence: AnyPrevalence) -> "Curve":
        """The same score where this share of people has the condition. No row is read again."""
        return replace(self, _setting=Setting.of(prevalence))

    def sweep(self, prevalences: Iterable[AnyPrevalence] | None = None, *, language: str | None = None) -> Table:
        """The ROC area and average precision at each prevalence; by default at 29, dense near 0 and 1.

        `corrected_average_precision` is filled in where the sample cannot resolve the prevalence.
        """
        with speaking(language):
            settings = settings_of(prevalences)
            shares = [setting.value for setting in settings]
            values = self._areas_at("average_precision", shares)
            notes = [_undefined("average_precision") for value in values if math.isnan(value)]
            corrected: dict[float, float] = {}
            if isinstance(self._source, Observed):
                notes += resolution_notes(self._source, settings, values)
                doubtful = [note.prevalence for note in notes if note.code == "unresolved" and note.prevalence]
                corrected.update(zip(doubtful, self._source.corrected_at(doubtful), strict=True))
            for note in notes[:1]:
                warn(note, SampleWarning if note.code == "unresolved" else UndefinedMeasureWarning)
            columns = {
                "prevalence": shares,
                "roc_auc": [self.roc_auc] * len(shares),
                "average_precision": values,
                "corrected_average_precision": [corrected.get(share) for share in shares],
            }
            return from_columns(
                columns, [*notes, *self._own_notes, *(n for setting in settings for n in setting.notes)]
            )

    def points(self, *, language: str | None = None) -> Table:
        """The ROC and precision-recall curves: a row for flagging nobody, then one for each distinct score."""
        source, notes = self._source, list(self.notes)
        thresholds: Any
        if isinstance(source, Binormal):
            thresholds = np.r_[math.inf, source.grid(399, 5), -math.inf]
            cells = source.at(thresholds)
        else:
            scores = source.scale.thresholds(source.everywhere.levels)
            # Large integers would not survive in a float column beside the infinity.
            exact = scores.dtype.kind == "f" or max(scores.max().item(), -scores.min().item()) <= 2**53
            thresholds = np.r_[source.scale.nobody, scores.astype(float if exact else object)]
            cells = source.everywhere.steps.at(slice(None))
            notes += [] if source.samples else [_ONLY_CORNERS]
        names = "sensitivity", "specificity", "fpr", "ppv", "npv"
        prevalence = math.nan if self._setting.share is None else self.prevalence
        measures = {name: MEASURES[name].at(cells, prevalence) for name in names}
        with speaking(language):
            return from_columns({"threshold": thresholds, **measures}, notes)

    def at_threshold(self, threshold: float) -> ConfusionMatrix:
        """The table at a cut-off that was fixed in advance."""
        source, value = self._source, checks.number("threshold", threshold)
        if isinstance(source, Binormal):
            return cutoffs.from_model(source, value, "fixed", self._setting, [ASSUMED])
        return cutoffs.fixed(source, value, self._setting)

    def best_threshold(self, criterion: str = "youden", *, cost_ratio: float | None = None) -> ConfusionMatrix:
        """The table at the best cut-off. Among equally good ones the strictest is taken, and all are listed.

        Args:
            criterion: "youden" maximises sensitivity + specificity, and "closest" comes nearest to the ROC plot's top
                left corner. "f1" and "cost" are judged at the curve's prevalence.
            cost_ratio: The cost of a missed case over that of a false alarm. "cost" needs it. With it, "closest"
                weighs its two distances by cost and prevalence, as pROC does.

        Examples:
            >>> br.from_scores([1, 0, 1, 0], [4, 3, 2, 1]).best_threshold().tied_thresholds
            (4, 2)
        """
        return self._choose(cutoffs.criterion_rule(criterion, cost_ratio, self._setting), Confidence())

    def at_sensitivity(
        self, sensitivity: float, *, bound: str = "estimate", confidence_level: float = 0.95, seed: int = 0
    ) -> ConfusionMatrix:
        """The most specific cut-off with at least this sensitivity. `bound` is as in `at_ppv`."""
        return self._constrain("sensitivity", sensitivity, bound, Confidence.of(confidence_level, None, seed))

    def at_specificity(
        self, specificity: float, *, bound: str = "estimate", confidence_level: float = 0.95, seed: int = 0
    ) -> ConfusionMatrix:
        """The most sensitive cut-off with at least this specificity. `bound` is as in `at_ppv`."""
        return self._constrain("specificity", specificity, bound, Confidence.of(confidence_level, None, seed))

    def at_ppv(
        self, ppv: float, *, bound: str = "estimate", confidence_level: float = 0.95, seed: int = 0
    ) -> ConfusionMatrix:
        """The most sensitive cut-off with at least this PPV at the curve's prevalence.

        Args:
            ppv: The goal. If no cut-off meets it, the error gives the best attainable value.
            bound: "estimate" asks it of the estimate, and warns if the lower limit misses it. "lower" asks it of
                that limit.
            confidence_level: The level of that limit's two-sided interval.
            seed: For the resampling by which that limit allows for the choice.
        """
        return self._constrain("ppv", ppv, bound, Confidence.of(confidence_level, None, seed))

    def calibration(self, *, training_prevalence: float | None = None) -> Calibration:
        """How well scores that are probabilities match the risks at the curve's prevalence.

        Args:
            training_prevalence: The prevalence that the model was trained at. If given, the probabilities are first
                shifted from there to the curve's prevalence; if not, they are judged as they are.
        """
        if isinstance(self._source, Binormal):
            raise InputError(msg("An assumed curve has no probabilities to judge. Give labels and scores."))
        return Calibration._of(self._source, self._setting, training_prevalence)

    def interval(
        self,
        measure: str,
        *,
        confidence_level: float = 0.95,
        method: str | None = None,
        seed: int = 0,
        min_specificity: float = MIN_SPECIFICITY,
        standardized: bool = False,
        at_sensitivity: float | None = None,
        at_specificity: float | None = None,
    ) -> Estimate:
        """An area, or a point along the curve, with its confidence interval.

        Args:
            measure: "roc_auc", "partial_auc", "average_precision" or "pr_auc"; or a measure at a point.
            confidence_level: The nominal coverage.
            method: For the ROC area "newcombe" (the default), "delong" or "bootstrap". For the others "dirichlet"
                (the default) or "bootstrap".
            seed: For the random methods.
            min_specificity: As in `partial_auc`.
            standardized: As in `partial_auc`.
            at_sensitivity: For "specificity" or "ppv" where the true sensitivity is this, whatever cut-off that takes.
            at_specificity: For "sensitivity" or "ppv" likewise: recall at a false positive rate of 1 minus this.
        """
        confidence = Confidence.of(confidence_level, method, seed)
        if isinstance(self._source, Binormal):
            raise InputError(_NO_SAMPLE)
        if measure != "partial_auc" and (standardized or min_specificity != MIN_SPECIFICITY):
            raise InputError(msg("min_specificity and standardized apply only to 'partial_auc'. Leave them out."))
        if at_sensitivity is not None or at_specificity is not None:
            reading = along.Reading.of(measure, at_sensitivity, at_specificity)
            confidence.require(along.METHODS)
            found = along.read(self._source, [reading], [self._setting], confidence)[0][reading]
            assert isinstance(found, Estimate)
            return found
        if measure in [*MEASURES, *ALIASES]:
            raise InputError(_NEEDS_A_POINT)
        confidence.require(METHODS[checks.choice("measure", measure, list(METHODS))])
        area, value = self._area(measure, min_specificity)
        (found,) = area_intervals.estimates(self._source, [(area, value)], confidence)
        if measure == "partial_auc" and checks.flag("standardized", standardized):
            ends: dict[str, Any] = {
                end: areas.mcclish(getattr(found, end), area.max_fpr) for end in ("value", "low", "high")
            }
            return replace(found, **ends)
        if measure in AREAS_THAT_MOVE and self._unresolved:
            return replace(found, notes=(*found.notes, self._unresolved))
        return found

    def summary(
        self,
        *,
        confidence_level: float = 0.95,
        method: str | Sequence[str] | None = None,
        seed: int = 0,
        min_specificity: float = MIN_SPECIFICITY,
        language: str | None = None,
    ) -> Table:
        """Every area with its interval, and the notes. A named method is used wherever it applies."""
        with speaking(language):
            confidence = Confidence.of(confidence_level, method, seed)
            confidence.require(area_intervals.ALL_METHODS)
            ((estimates, notes),) = area_estimates([self], confidence, min_specificity)
            return from_rows(self._rows(estimates), notes)

    def _rows(self, estimates: Mapping[str, Estimate | float], **about: Any) -> list[dict[str, Any]]:
        corrected = {f"corrected_{name}": found for name, found in corrected_areas(self, estimates).items()}
        return [
            {**self._setting.columns, **about, "measure": name, **columns_of(found)}
            for name, found in {**estimates, **corrected}.items()
        ]

    @property
    def _own_notes(self) -> tuple[Note, ...]:
        return self._source.notes if isinstance(self._source, Observed) else (ASSUMED,)

    @cached_property
    def _average_precision(self) -> float:
        return self._areas_at("average_precision", [self.prevalence])[0]

    @cached_property
    def _unresolved(self) -> Note | None:
        if isinstance(self._source, Binormal):
            return None
        return next(iter(resolution_notes(self._source, [self._setting], [self._average_precision])), None)

    def _areas_at(self, name: str, prevalences: list[float]) -> list[float]:
        if isinstance(self._source, Binormal):
            return list(map(self._source.average_precision, prevalences))
        return self._source.areas_at(name, prevalences)

    def _area(self, name: str, min_specificity: float) -> tuple[Area, float]:
        if name == "partial_auc":
            return Area(name, self._setting, max_fpr_for(min_specificity)), self.partial_auc(
                min_specificity=min_specificity
            )
        return Area(name, self._setting), self.roc_auc if name == "roc_auc" else self._areas_at(
            name, [self.prevalence]
        )[0]

    def _cautioned(self, name: str, value: float) -> float:
        if math.isnan(value):
            warn(_undefined(name), UndefinedMeasureWarning)
        elif not self._setting.cohort and self._unresolved:
            warn(self._unresolved, SampleWarning)
        return value

    def _constrain(self, name: str, goal: float, bound: str, confidence: Confidence) -> ConfusionMatrix:
        return self._choose(cutoffs.constraint_rule(name, goal, bound, confidence, self._setting), confidence)

    def _choose(self, rule: Rule, confidence: Confidence) -> ConfusionMatrix:
        if isinstance(self._source, Binormal):
            return cutoffs.choose_in_model(self._source, rule, self._setting, [ASSUMED])
        return cutoffs.choose(self._source, rule, self._setting, confidence)


def of_sample(observed: Observed) -> Curve:
    steps = observed.tally.steps
    return Curve(observed, Setting.of_sample(steps.positive, steps.negative))


def max_fpr_for(min_specificity: float) -> float:
    least = (
        0
        if checks.number("min_specificity", min_specificity) == 0
        else checks.share("min_specificity", min_specificity, ends=False)
    )
    return float(1 - as_fraction(least))


def _undefined(name: str) -> Note:
    text = msg(
        "{measure} is undefined at a prevalence of 0, where the strictest cut-off flags nobody.", measure=label(name)
    )
    return Note("undefined", text, prevalence=0.0)


def corrected_areas(curve: Curve, plain: Mapping[str, Estimate | float]) -> dict[str, Estimate | float]:
    """Where the sample cannot resolve the prevalence: the corrected estimate, in the plain one's interval."""
    if "average_precision" not in plain or not curve._unresolved:
        return {}
    found, value = plain["average_precision"], curve.corrected_average_precision
    if isinstance(found, Estimate):
        return {
            "average_precision": replace(found, value=value, low=min(found.low, value), high=max(found.high, value))
        }
    return {"average_precision": value}


def area_estimates(
    curves: Sequence[Curve], confidence: Confidence | None, min_specificity: float
) -> list[tuple[dict[str, Estimate | float], list[Note]]]:
    """For one score at several prevalences: every area, with an interval if one is wanted, and all the notes."""
    source = curves[0]._source
    names = [name for name in METHODS if curves[0]._setting.share is not None or name not in AREAS_THAT_MOVE]
    wanted = [curve._area(name, min_specificity) for curve in curves for name in names]
    found: Sequence[Estimate | float] = [value for _, value in wanted]
    if confidence and isinstance(source, Observed):
        found = area_intervals.estimates(source, wanted, confidence)
    results = []
    for i, curve in enumerate(curves):
        span = slice(i * len(names), (i + 1) * len(names))
        notes = [*curve.notes, *(note for estimate in found[span] for note in notes_of(estimate))]
        notes += [_undefined(area.name) for area, value in wanted[span] if math.isnan(value)]
        notes += [Note("no_counts", _NO_SAMPLE)] if confidence and isinstance(source, Binormal) else []
        results.append((dict(zip(names, found[span], strict=True)), notes))
    return results
