"""Several scores measured on the same subjects."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from baserate._results import area_intervals, checks
from baserate._results.curve import MIN_SPECIFICITY, Curve, area_estimates
from baserate._results.estimate import Confidence, Difference, columns_of
from baserate._results.note import Note
from baserate._results.observed import Observed
from baserate._results.pair import Pair, roc_methods
from baserate._results.prevalence import AnyPrevalence, Setting
from baserate._results.table import Table, from_rows
from baserate._stats import paired
from baserate._stats.blocks import Array
from baserate._stats.measures import ALIASES
from baserate._text.messages import msg, speaking
from baserate.errors import InputError

_RATES = ("sensitivity", "specificity")


class NoPairsError(InputError):
    """Two scores share no subject in one of the classes."""


@dataclass(frozen=True)
class Contrast:
    """One difference within a family of them."""

    score: str
    versus: str
    measure: str
    setting: Setting
    difference: Difference
    pvalue_adjusted: float | None

    @property
    def columns(self) -> dict[str, Any]:
        tests = {"versus": self.versus, "pvalue": self.difference.pvalue, "pvalue_adjusted": self.pvalue_adjusted}
        return {
            **self.setting.columns,
            "score": self.score,
            "measure": self.measure,
            **columns_of(self.difference),
            **tests,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Several scores on the same subjects. Each pair is compared on the rows that have both.

    Examples:
        >>> r = br.compare([1, 1, 1, 0, 0, 0], {"new": [6, 5, 3, 4, 2, 1], "old": [6, 2, 3, 5, 4, 1]})
        >>> gain = r.difference("roc_auc", "new", "old", alternative="greater")
        >>> round(gain.value, 3), round(gain.pvalue, 3)
        (0.333, 0.11)
    """

    _curves: Mapping[str, Curve]
    _thresholds: Mapping[str, float]
    # For a score with missing values: which of all the positives, and of all the negatives, have it.
    _present: Mapping[str, tuple[Array, Array]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Comparison({dict(self._curves)!r})"

    @property
    def curves(self) -> dict[str, Curve]:
        """Each score's own curve, on all the rows that have it."""
        return dict(self._curves)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Every score's notes."""
        return tuple(replace(note, score=name) for name, curve in self._curves.items() for note in curve.notes)

    def at_prevalence(self, prevalence: AnyPrevalence) -> "Comparison":
        """The same scores where this share of people has the condition."""
        return replace(self, _curves={name: curve.at_prevalence(prevalence) for name, curve in self._curves.items()})

    def difference(
        self,
        measure: str,
        score: str,
        versus: str,
        *,
        alternative: str = "two-sided",
        confidence_level: float = 0.95,
        seed: int = 0,
    ) -> Difference:
        """`score` minus `versus`, with an interval and a p value.

        Args:
            measure: "roc_auc" (DeLong's test), "average_precision" (paired Dirichlet draws, at this prevalence), or
                "sensitivity" or "specificity" (McNemar's exact test; for yes/no tests and fixed thresholds).
            score: The name of one score.
            versus: The name of another.
            alternative: "two-sided", or "greater" or "less" for `score` against `versus`. The interval stays two-sided.
            confidence_level: The nominal coverage.
            seed: For the draws.
        """
        measure = checks.choice("measure", ALIASES.get(measure, measure), ("roc_auc", "average_precision", *_RATES))
        checks.choice("score", score, list(self._curves))
        checks.choice("versus", versus, [name for name in self._curves if name != score])
        checks.choice("alternative", alternative, paired.ALTERNATIVES)
        if measure in _RATES and not {score, versus} <= set(self._thresholds):
            raise InputError(
                msg(
                    "Comparing sensitivity or specificity needs a cut-off for each score, fixed in advance. Give "
                    "compare() your own, in the form {option}.",
                    option=f"threshold={ {name: self._thresholds.get(name, 0.5) for name in (score, versus)} }",
                )
            )
        confidence = Confidence.of(confidence_level, None, seed)
        (found,) = self._test(
            self._pair(score, versus), measure, (score, versus), [self._setting], alternative, confidence
        )
        doubts = (
            [note for note in self.notes if note.code == "unresolved" and note.score in (score, versus)]
            if measure == "average_precision"
            else []
        )
        return replace(found, notes=(*found.notes, *doubts))

    def summary(
        self,
        *,
        alternative: str = "two-sided",
        confidence_level: float = 0.95,
        method: str | Sequence[str] | None = None,
        seed: int = 0,
        language: str | None = None,
    ) -> Table:
        """Each score's areas, then each pair's differences. Beyond two scores, p values also get Holm's adjustment."""
        with speaking(language):
            confidence = Confidence.of(confidence_level, method, seed)
            confidence.require([*area_intervals.ALL_METHODS, *self._offered()])
            rows, notes = [], []
            for name, curve in self._curves.items():
                ((estimates, own),) = area_estimates([curve], confidence, MIN_SPECIFICITY)
                notes += [replace(note, score=name) for note in own]
                rows += curve._rows({area: estimates[area] for area in ("roc_auc", "average_precision")}, score=name)
            contrasts, more = self._contrasts([self._setting], alternative, confidence)
            return from_rows([*rows, *(contrast.columns for contrast in contrasts)], [*notes, *more])

    @property
    def _setting(self) -> Setting:
        return next(iter(self._curves.values()))._setting

    def _offered(self) -> tuple[str, ...]:
        source = next(iter(self._curves.values()))._source
        return roc_methods(source) if isinstance(source, Observed) else ()

    def _pair(self, score: str, versus: str) -> Pair:
        sources = [source for name in (score, versus) if isinstance(source := self._curves[name]._source, Observed)]
        masks = [self._present.get(name) for name in (score, versus)]
        if all(mask is None for mask in masks):
            return Pair(sources[0], sources[1], ())
        both = [np.logical_and.reduce([mask[i] for mask in masks if mask is not None]) for i in (0, 1)]
        if not all(shared.any() for shared in both):
            raise NoPairsError(
                msg("{a:quote} and {b:quote} cannot be compared: in one class, no row has both.", a=score, b=versus)
            )

        def on_shared_rows(source: Observed, mask: tuple[Array, Array] | None) -> Observed:
            samples = source.rows(msg("A paired test"))
            positives, negatives = (samples[i].take(both[i] if mask is None else both[i][mask[i]]) for i in (0, 1))
            return Observed.counted((positives, negatives), source.scale)

        first, second = map(on_shared_rows, sources, masks)
        text = msg(
            "{a:quote} and {b:quote} are compared on the {n:count} rows that have both ({positives:count} positive, "
            "{negatives:count} negative).",
            a=score,
            b=versus,
            n=first.tally.n_positive + first.tally.n_negative,
            positives=first.tally.n_positive,
            negatives=first.tally.n_negative,
        )
        return Pair(first, second, (Note("paired_rows", text),))

    def _test(
        self,
        pair: Pair,
        measure: str,
        names: tuple[str, str],
        settings: Sequence[Setting],
        alternative: str,
        confidence: Confidence,
    ) -> list[Difference]:
        if measure == "average_precision":
            return pair.average_precision(settings, alternative, confidence)
        if measure == "roc_auc":
            return [pair.roc_auc(alternative, confidence)] * len(settings)
        thresholds = self._thresholds[names[0]], self._thresholds[names[1]]
        return [pair.rate(measure, thresholds, alternative, confidence)] * len(settings)

    def _contrasts(
        self, settings: Sequence[Setting], alternative: str, confidence: Confidence
    ) -> tuple[list[Contrast], list[Note]]:
        """Every earlier score minus every later one. The pairs of one measure at one prevalence are a family."""
        checks.choice("alternative", alternative, paired.ALTERNATIVES)
        families: dict[tuple[int, str], list[Contrast]] = {}
        notes: list[Note] = []
        for names in itertools.combinations(self._curves, 2):
            try:
                pair = self._pair(*names)
            except NoPairsError as error:
                notes.append(Note("no_pairs", str(error)))
                continue
            for measure in ("roc_auc", "average_precision", *(_RATES if set(names) <= set(self._thresholds) else ())):
                for i, found in enumerate(self._test(pair, measure, names, settings, alternative, confidence)):
                    families.setdefault((i, measure), []).append(
                        Contrast(*names, measure, pair.setting(settings[i]), found, None)
                    )
                    notes += found.notes
        contrasts = []
        for _, family in sorted(families.items(), key=lambda item: item[0][0]):
            adjusted = paired.holm([contrast.difference.pvalue for contrast in family])
            many = len(self._curves) > 2
            contrasts += [replace(c, pvalue_adjusted=p) if many else c for c, p in zip(family, adjusted, strict=True)]
        return contrasts, notes
