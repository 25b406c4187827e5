"""A score at every cut-off."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from baserate._analysis import AREAS, AREAS_THAT_MOVE, Confidence, Estimate, Judged
from baserate._analysis.curve import MIN_SPECIFICITY, doubts, only_for_partial_area, span_of, undefined_area
from baserate._evidence import along
from baserate._evidence.assumed import NO_SAMPLE
from baserate._evidence.evidence import APPARENT_AREA, Area
from baserate._results.calibration import Calibration
from baserate._results.cut_offs import CutOffs
from baserate._results.literals import AreaName, ReadingName
from baserate._results.prevalence import AnyPrevalence, base_rate, base_rates
from baserate._results.table import Table, from_columns, from_rows, measure_rows
from baserate._stats import areas
from baserate._stats.measures import ALIASES, MEASURES, ratio
from baserate._text import checks
from baserate._text.messages import msg, speaking
from baserate._text.note import Note, warn
from baserate.errors import InputError, SampleWarning, UndefinedMeasureWarning

_NEEDS_A_POINT = msg(
    "This measure needs a point on the curve. Pass at_specificity= or at_sensitivity=, or ask the table at one "
    "cut-off: curve.at_threshold(t).interval(...). The areas are {choices:list}.",
    choices=AREAS,
)
_ONLY_APPARENT = msg(
    "pr_auc is the area under the curve as it was observed, which runs high at this prevalence. Use average_precision."
)


def _defined(name: str, value: float) -> float:
    if math.isnan(value):
        warn(undefined_area(name), UndefinedMeasureWarning)
    return value


@dataclass(frozen=True, eq=False, repr=False)
class Curve(CutOffs):
    """A score at every cut-off and one prevalence. A row is flagged when its score is at or beyond the threshold.

    Examples:
        >>> curve = br.from_scores([1, 0, 1, 0, 0, 1, 0, 0], [8, 7, 6, 5, 4, 3, 2, 1])
        >>> round(curve.roc_auc, 3), round(curve.average_precision, 3)
        (0.733, 0.722)
        >>> round(curve.at_prevalence(0.1).average_precision, 3)
        0.272
    """

    def __repr__(self) -> str:
        parts = [f"roc_auc={self.roc_auc:.6g}"]
        if self._inner.prevalence.known:
            parts += [
                f"average_precision={self._inner.area('average_precision'):.6g}",
                f"prevalence={self.prevalence:.6g}",
            ]
        parts.append(
            "assumed" if self.n_positive is None else f"n_positive={self.n_positive}, n_negative={self.n_negative}"
        )
        if self.n_clusters is not None:
            parts.append(f"n_clusters={self.n_clusters}")
        return f"Curve({', '.join(parts)})"

    @property
    def prevalence(self) -> float:
        """The prevalence that the curve is expressed at; the sample's own until `at_prevalence` is called."""
        return self._inner.prevalence.value

    @property
    def n_positive(self) -> int | None:
        """The rows with the condition, counting frequencies but not sampling weights. None for an assumed curve."""
        return sizes[0] if (sizes := self._inner.evidence.sizes) else None

    @property
    def n_negative(self) -> int | None:
        """The rows without the condition, counted as for `n_positive`."""
        return sizes[1] if (sizes := self._inner.evidence.sizes) else None

    @property
    def n_clusters(self) -> int | None:
        """How many clusters the rows lie in. None without `cluster=`."""
        return clustering.total if (clustering := self._inner.evidence.clustering) else None

    @property
    def roc_auc(self) -> float:
        """The area under the ROC curve, a tie counting one half. It does not move with prevalence."""
        return self._inner.area("roc_auc")

    @property
    def average_precision(self) -> float:
        """The mean precision over the positives. It moves with prevalence.

        From the sample's own prevalence upward it equals scikit-learn's. Below, the positives above the highest
        negative do not keep their precision of 1: the top of the curve is extrapolated.
        """
        curve, value = self._inner, self._inner.area("average_precision")
        if curve.doubt:
            warn(curve.doubt.note, SampleWarning)
        return _defined("average_precision", value)

    @property
    def apparent_average_precision(self) -> float:
        """The plain reweighted sum, for checking against other tools. With few negatives it runs far too high."""
        area = Area.of("average_precision", self._inner.prevalence)
        return _defined("average_precision", self._inner.evidence.apparent_area(area))

    @property
    def pr_auc(self) -> float:
        """The integral of precision over recall along the straight-line ROC curve, for checking against other tools.

        It is apparent, as `apparent_average_precision` is. Tables withhold it at a prevalence that is unresolved.
        """
        if self._inner.doubt:
            warn(Note("unresolved", _ONLY_APPARENT, prevalence=self.prevalence), SampleWarning)
        return _defined("pr_auc", self._inner.area("pr_auc"))

    @property
    def notes(self) -> tuple[Note, ...]:
        """Cautions about the data and about this prevalence."""
        return self._inner.notes

    def partial_auc(
        self,
        *,
        min_specificity: float = MIN_SPECIFICITY,
        min_sensitivity: float | None = None,
        standardized: bool = False,
    ) -> float:
        """The ROC area where specificity, or else sensitivity, is at least this.

        Standardized (McClish), chance is 0.5 and perfection 1.
        """
        span = span_of(min_specificity, min_sensitivity)
        area = self._inner.area("partial_auc", span)
        return float(areas.mcclish(area, span.width)) if checks.flag("standardized", standardized) else area

    def at_prevalence(self, prevalence: AnyPrevalence) -> "Curve":
        """The same score where this share of people has the condition. No row is read again."""
        return Curve(self._inner.at(base_rate(prevalence)))

    def sweep(self, prevalences: Iterable[AnyPrevalence] | None = None, *, language: str | None = None) -> Table:
        """The ROC area and average precision at each prevalence; by default at 29, dense near 0 and 1."""
        with speaking(language):
            evidence, asked = self._inner.evidence, base_rates(prevalences)
            shares = [each.value for each in asked]
            values, apparent = evidence.average_precisions(asked)
            doubtful = doubts(evidence, asked)
            notes = [undefined_area("average_precision") for value in values if math.isnan(value)]
            notes += (doubt.note for doubt in doubtful.values())
            for note in notes[:1]:
                warn(note, SampleWarning if note.code == "unresolved" else UndefinedMeasureWarning)
            columns = {
                "prevalence": shares,
                "roc_auc": [self.roc_auc] * len(shares),
                "average_precision": values,
                APPARENT_AREA: apparent,
            }
            return from_columns(columns, [*notes, *evidence.notes, *(note for each in asked for note in each.notes)])

    def points(self, *, language: str | None = None) -> Table:
        """The ROC and precision-recall curves: a row for flagging nobody, then one for each distinct score.

        `positive_rate` is the share flagged, and `lift` is PPV over the prevalence.
        """
        thresholds, cells, notes = self._inner.evidence.points()
        prevalence = self.prevalence if self._inner.prevalence.known else math.nan
        measures = {
            name: MEASURES[name].at(cells, prevalence, self._inner.evidence.undecided)
            for name in ("sensitivity", "specificity", "fpr", "ppv", "npv", "positive_rate")
        }
        found = MEASURES["sensitivity"](cells.with_undecided(self._inner.evidence.undecided, flagged=False))
        measures["lift"] = ratio(found, measures["positive_rate"])
        with speaking(language):
            return from_columns({"threshold": thresholds, **measures}, [*self.notes, *notes])

    def calibration(self, *, training_prevalence: float | None = None) -> Calibration:
        """How well scores that are probabilities match the risks at the curve's prevalence.

        Args:
            training_prevalence: The prevalence that the model was trained at. If given, the probabilities are first
                shifted from there to the curve's prevalence; if not, they are judged as they are.
        """
        return Calibration(Judged.of(self._inner, training_prevalence))

    def interval(
        self,
        measure: AreaName | ReadingName,
        *,
        confidence_level: float = 0.95,
        method: str | None = None,
        seed: int = 0,
        min_specificity: float = MIN_SPECIFICITY,
        min_sensitivity: float | None = None,
        standardized: bool = False,
        at_sensitivity: float | None = None,
        at_specificity: float | None = None,
        at_positive_rate: float | None = None,
    ) -> Estimate:
        """An area, or a point along the curve, with its confidence interval.

        Args:
            measure: "roc_auc", "partial_auc", "average_precision" or "pr_auc"; or a measure at a point.
            confidence_level: The nominal coverage.
            method: For the ROC area "newcombe" (the default), "delong" or "bootstrap". For the others "dirichlet"
                (the default) or "bootstrap".
            seed: For the random methods.
            min_specificity: As in `partial_auc`.
            min_sensitivity: As in `partial_auc`.
            standardized: As in `partial_auc`.
            at_sensitivity: For "specificity" or "ppv" where the true sensitivity is this, whatever cut-off that takes.
            at_specificity: For "sensitivity" or "ppv" likewise: recall at a false positive rate of 1 minus this.
            at_positive_rate: For those two where exactly this share is flagged: recall or precision at k.
        """
        curve, confidence = self._inner, Confidence.of(confidence_level, method, seed)
        evidence = curve.evidence.sampled(NO_SAMPLE)
        only_for_partial_area(measure, min_specificity, min_sensitivity, standardized)
        points = {
            "at_sensitivity": at_sensitivity,
            "at_specificity": at_specificity,
            "at_positive_rate": at_positive_rate,
        }
        if reading := along.Reading.of(measure, **points):
            confidence.require(along.methods(evidence))
            (found,) = evidence.readings([reading.at(curve.prevalence)], confidence)
            assert isinstance(found, Estimate)
            return found
        if measure in [*MEASURES, *ALIASES]:
            raise InputError(_NEEDS_A_POINT)
        confidence.require(evidence.area_methods(checks.choice("measure", measure, AREAS)))
        span = span_of(min_specificity, min_sensitivity)
        (found,) = evidence.area_estimates(curve.wanted([measure], span), confidence)
        if measure == "partial_auc" and checks.flag("standardized", standardized):
            ends: dict[str, Any] = {
                end: areas.mcclish(getattr(found, end), span.width) for end in ("value", "low", "high")
            }
            return replace(found, **ends)
        if measure in AREAS_THAT_MOVE and curve.doubt:
            return replace(found, notes=(*found.notes, curve.doubt.note))
        return found

    def summary(
        self,
        *,
        confidence_level: float = 0.95,
        method: str | Sequence[str] | None = None,
        seed: int = 0,
        min_specificity: float = MIN_SPECIFICITY,
        min_sensitivity: float | None = None,
        language: str | None = None,
    ) -> Table:
        """Every area with its interval, and the notes. A named method is used wherever it applies."""
        with speaking(language):
            confidence = Confidence.of(confidence_level, method, seed)
            confidence.require(self._inner.methods)
            found = self._inner.estimates(AREAS, span_of(min_specificity, min_sensitivity), confidence)
            return from_rows(measure_rows(self._inner.prevalence, found), self._inner.notes_on(found, confidence))
