"""Several scores measured on the same subjects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from baserate._analysis import RULES, BaseRate, Confidence, CurveAt
from baserate._analysis.combining import CombinedPoint
from baserate._analysis.contrasts import contrasts
from baserate._analysis.curve import MIN_SPECIFICITY, only_for_partial_area, span_of
from baserate._analysis.detail import ALONG, DIFFERENCES
from baserate._evidence.along import Reading
from baserate._evidence.estimate import Difference
from baserate._evidence.evidence import WHOLE, Area
from baserate._evidence.hypothesis import Hypothesis
from baserate._evidence.panel import Asked, Panel, name_of
from baserate._results.combined import Combined
from baserate._results.curve import Curve
from baserate._results.literals import Alternative, CombiningRule, PairedName
from baserate._results.prevalence import AnyPrevalence, base_rate
from baserate._results.public import Public
from baserate._results.table import Table, from_rows, measure_rows
from baserate._stats.measures import ALIASES
from baserate._text import checks
from baserate._text.labels import label
from baserate._text.messages import Option, bad_input, speaking
from baserate._text.note import Note
from baserate.errors import InputError

_NAMES = [name for name in DIFFERENCES if name not in ALONG]


@dataclass(frozen=True, eq=False)
class PanelAt:
    """A panel, and each of its scores' curves."""

    panel: Panel
    curves: Mapping[str, CurveAt]

    @classmethod
    def of(cls, panel: Panel, prevalence: BaseRate | None = None) -> "PanelAt":
        return cls(panel, {name: CurveAt(s, prevalence or s.own_prevalence) for name, s in panel.scores.items()})

    @property
    def prevalence(self) -> BaseRate:
        return next(iter(self.curves.values())).prevalence


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Public[PanelAt]):
    """Several scores on the same subjects. Each pair is compared on the rows that have both.

    Examples:
        >>> r = br.compare([1, 1, 1, 0, 0, 0], {"new": [6, 5, 3, 4, 2, 1], "old": [6, 2, 3, 5, 4, 1]})
        >>> gain = r.difference("roc_auc", "new", "old", alternative="greater")
        >>> round(gain.value, 3), round(gain.pvalue, 3)
        (0.333, 0.11)
    """

    def __repr__(self) -> str:
        return f"Comparison({self.curves!r})"

    @property
    def curves(self) -> dict[str, Curve]:
        """Each score's own curve, on all the rows that have it."""
        return dict(self._curves)

    @cached_property
    def _curves(self) -> dict[str, Curve]:
        return {name: Curve(curve) for name, curve in self._inner.curves.items()}

    @property
    def notes(self) -> tuple[Note, ...]:
        """Every score's notes."""
        return tuple(replace(note, score=name) for name, curve in self._inner.curves.items() for note in curve.notes)

    def at_prevalence(self, prevalence: AnyPrevalence) -> "Comparison":
        """The same scores where this share of people has the condition."""
        return Comparison(PanelAt.of(self._inner.panel, base_rate(prevalence)))

    def combined(self, rule: CombiningRule, first: str | None = None, second: str | None = None) -> Combined:
        """Two of the tests as one, from their joint results and with no assumption. Scores need `threshold=`.

        Args:
            rule: "and" calls positive those who are on both tests, and "or" those who are on either.
            first: The test that everybody takes. Of two, the first by default.
            second: The test for those whom the first does not settle. Only they need to have it.
        """
        panel, rule_name = self._inner.panel, checks.choice("rule", rule, RULES)
        names = list(panel.scores)
        if len(names) == 2:
            first = first or next(name for name in names if name != second)
            second = second or next(name for name in names if name != first)
        pair = checks.choice("first", first, names), checks.choice("second", second, [n for n in names if n != first])
        return Combined(CombinedPoint.from_panel(panel, pair, rule_name, self._inner.prevalence))

    def difference(
        self,
        measure: PairedName,
        score: str,
        versus: str,
        *,
        alternative: Alternative = checks.TWO_SIDED,
        margin: float | None = None,
        confidence_level: float = 0.95,
        method: str | None = None,
        seed: int = 0,
        min_specificity: float = MIN_SPECIFICITY,
        min_sensitivity: float | None = None,
        at_sensitivity: float | None = None,
        at_specificity: float | None = None,
        at_positive_rate: float | None = None,
    ) -> Difference:
        """`score` minus `versus`, with an interval and a p value.

        Args:
            measure: "roc_auc", "partial_auc" or "average_precision"; or a measure at a point along the curves. For
                yes/no tests and fixed thresholds, also "sensitivity", "specificity", "ppv", "npv", "lr_pos" or
                "lr_neg". One that moves is taken at this prevalence.
            score: The name of one score.
            versus: The name of another.
            alternative: "two-sided", or "greater" or "less" for `score` against `versus`. The interval stays two-sided.
            margin: For non-inferiority: the largest loss that would not matter, in the measure's own units. The p value
                is then one-sided, against `score` being worse by that much.
            confidence_level: The nominal coverage.
            method: A textbook's test, in place of the default that agrees with its interval: "mcnemar" for sensitivity
                or specificity, "gu_pepe" for the other measures of a table, or "kosinski" for a cohort's PPV or NPV.
                For the ROC area with weights or clusters, "delong" (with clusters, Obuchowski's).
            seed: For the draws.
            min_specificity: As in `Curve.partial_auc`.
            min_sensitivity: As there.
            at_sensitivity: As in `Curve.interval`: each score is taken at whatever cut-off gives it this.
            at_specificity: Likewise.
            at_positive_rate: Likewise, for one budget of alerts.
        """
        points = {
            "at_sensitivity": at_sensitivity,
            "at_specificity": at_specificity,
            "at_positive_rate": at_positive_rate,
        }
        only_for_partial_area(measure, min_specificity, min_sensitivity)
        asked: Asked = Reading.of(measure, **points) or checks.choice("measure", ALIASES.get(measure, measure), _NAMES)
        if asked == "partial_auc":
            asked = Area("partial_auc", span=span_of(min_specificity, min_sensitivity))
        panel = self._inner.panel
        checks.choice("score", score, list(panel.scores))
        checks.choice("versus", versus, [name for name in panel.scores if name != score])
        hypothesis = Hypothesis.about(name_of(asked), alternative, margin)
        pair, confidence = (score, versus), Confidence.of(confidence_level, method, seed)
        if isinstance(asked, str):
            offered = panel.design.paired_methods(asked, self._inner.prevalence.cohort)
            # The textbook tests of tables know no margin.
            confidence.require(offered if margin is None or asked == "roc_auc" else offered[:1])
        elif method is not None:
            checks.unused({"method": method}, ["method"], Option("measure", measure))
        if isinstance(asked, str) and asked not in panel.measures(pair):
            raise bad_input(
                "Comparing {measure} needs a cut-off for each score, fixed in advance. Give "
                "compare() your own, in the form {option}; or compare along the curves, with at_specificity= or "
                "at_positive_rate=.",
                measure=label(asked),
                option=f"threshold={ {name: panel.thresholds.get(name, 0.5) for name in pair} }",
            )
        if reason := panel.without_pairs(pair) or panel.withheld(pair, asked):
            raise InputError(reason)
        found = panel.compare([(pair, asked, self._inner.prevalence)], hypothesis, confidence)[0].difference
        if measure != "average_precision":
            return found
        doubts = (replace(doubt.note, score=name) for name in pair if (doubt := self._inner.curves[name].doubt))
        return replace(found, notes=(*found.notes, *doubts))

    def summary(
        self,
        *,
        alternative: Alternative = "two-sided",
        confidence_level: float = 0.95,
        method: str | Sequence[str] | None = None,
        seed: int = 0,
        language: str | None = None,
    ) -> Table:
        """Each score's areas, then each pair's differences. Beyond two scores, p values also get Holm's adjustment."""
        with speaking(language):
            confidence = Confidence.of(confidence_level, method, seed)
            panel, curves = self._inner.panel, self._inner.curves
            paired = panel.design.every_paired_method(at_cut_offs=len(panel.thresholds) > 1)
            confidence.require([*next(iter(curves.values())).methods, *paired])
            hypothesis = Hypothesis.of(alternative, {})
            rows, notes = [], []
            for name, curve in curves.items():
                found = curve.estimates(("roc_auc", "average_precision"), WHOLE, confidence)
                rows += measure_rows(curve.prevalence, found, score=name)
                notes += [replace(note, score=name) for note in curve.notes_on(found, confidence)]
            differences = contrasts(panel, [self._inner.prevalence], DIFFERENCES, hypothesis, confidence)
            return from_rows([*rows, *(each.columns for each in differences.at[0])], [*notes, *differences.notes])
