"""Results that are neither positive nor negative. They are in no cell, but they are among those who were tested."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np

from baserate._core.base_rate import BaseRate, SampleId
from baserate._core.designs.design import Design
from baserate._core.estimate import Confidence
from baserate._formulas import counting, proportions, table_intervals
from baserate._formulas.caches import RandomStream
from baserate._formulas.class_rows import ClassRows
from baserate._formulas.measures import MEASURES, Undecided, among_decided, ratio
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import PROPORTION_METHODS, Limits, odds, probability, product
from baserate._formulas.table_intervals import EffectiveTable, rate
from baserate._formulas.tally import Study
from baserate._wording.messages import Message, Note, Option, bad_input, msg

Classes = tuple[ClassRows, ClassRows]
ESTIMATING = msg("Estimating a prevalence")
# For each rate, the measure of `Indeterminate.shares` that is the share of its class with a definite result.
_DECIDED_SHARE = {"sensitivity": "fnr", "fnr": "fnr", "fpr": "specificity", "specificity": "specificity"}
_COMPLEMENT = {"sensitivity": "fnr", "fnr": "sensitivity", "fpr": "specificity", "specificity": "fpr"}


def refuse_undecided(undecided: Undecided, task: Message) -> None:
    if any(undecided):
        raise bad_input(
            "{task} needs a test that calls everybody positive or negative, but some results are indeterminate. Recode "
            "them as the result that you would act on, and leave {option} out.",
            task=task,
            option=Option("indeterminate"),
        )


def _count_all_rows(
    decided: Classes, undecided: Classes, calls: list[Array], flag_undecided: tuple[bool, bool]
) -> Study:
    """Count the table of all rows. `flag_undecided` says, for each class, if its indeterminate rows are flagged."""
    sides = []
    for known, unknown, own, flagged in zip(decided, undecided, calls, flag_undecided, strict=True):
        pairs = zip(vars(known).values(), vars(unknown).values(), strict=True)
        _, *amounts = (None if ours is None else np.concatenate([ours, more]) for ours, more in pairs)
        sides.append(ClassRows(np.r_[own, np.full(len(unknown.scores), flagged)].astype(np.int8), *amounts))
    return counting.count_results(*sides)


@np.errstate(divide="ignore", invalid="ignore")
def _among_all(own: tuple[Any, Any], decided: tuple[Any, Any]) -> tuple[Any, Any]:
    """Convert effective hits and misses among those with a definite result to those among all who were tested.

    `decided` has the counts with and without a definite result. For independent rows this gives the plain counts.
    Otherwise the effective size is that of the less informative part.
    """
    hit, miss, having, lacking = map(np.float64, (*own, *decided))
    size = np.where(having > 0, np.minimum((hit + miss) / having, 1), 1) * (having + lacking)
    share = np.where(having > 0, hit / (hit + miss), 0) * having / (having + lacking)
    return share * size, (1 - share) * size


@dataclass(frozen=True, eq=False)
class _AmongDecided(BaseRate):
    """The prevalence among those with a definite result. It is less certain than the `whole` prevalence."""

    whole: BaseRate = field(kw_only=True)
    shares: Callable[[float], EffectiveTable] = field(kw_only=True)

    def limits(self, confidence: Confidence) -> Limits:
        whole = self.whole.limits(confidence)
        assert whole is not None
        return _limits_among_decided(whole, self.shares(confidence.level), confidence.level)

    def draws(self, sample: SampleId, size: int, confidence: Confidence) -> list[Array | None]:
        table, rng = self.shares(confidence.level), confidence.draw_cache.generator(RandomStream.PREVALENCE, 1)
        counts = (np.nan_to_num(table.counts(name)) for name in ("fnr", "specificity"))
        ill, well = (proportions.draw(rng, hit, miss, size)[:, None] for hit, miss in counts)
        columns = (column for column in self.whole.draws(sample, size, confidence) if column is not None)
        return [ratio(p * ill, p * ill + (1 - p) * well) for p in columns]


def _limits_among_decided(prevalence: Limits, shares: EffectiveTable, level: float) -> Limits:
    """Return the prevalence among those with a definite result, by Bayes' rule with its likelihood ratio."""
    return probability(product(odds(prevalence), table_intervals.interval(shares, "lr_neg", None, level, "mover")))


@dataclass(frozen=True)
class Indeterminate:
    """A test's indeterminate rows. `shares` is the table that flags just them, and `cut` the test's own cut-off.

    `rows` has the definite rows, then the indeterminate. With `flagged`, the latter count towards `positive_rate`.
    """

    shares: Study
    rows: tuple[Classes, Classes] = field(compare=False)
    cut: float | None = None
    flagged: bool = False

    @classmethod
    def of(cls, decided: Classes, undecided: Classes, cut: float | None = None) -> "Indeterminate":
        nobody = [np.zeros(len(side.scores), bool) for side in decided]
        return cls(_count_all_rows(decided, undecided, nobody, (True, True)), (decided, undecided), cut)

    @cached_property
    def as_wrong(self) -> Study:
        return _count_all_rows(*self.rows, [side.scores >= self.cut for side in self.rows[0]], (False, True))

    @property
    def undecided(self) -> Undecided:
        return Undecided(self.shares.cells.tp, self.shares.cells.fp)

    @cached_property
    def decided(self) -> tuple[Fraction, Fraction]:
        """The share of each class that gets a result."""
        cells = self.shares.cells.map(Fraction)
        return cells.fn / (cells.positive or 1), cells.tn / (cells.negative or 1)

    def decided_limits(self, design: Design, prevalence: Limits | None, level: float) -> Limits:
        method = design.table_methods("positive_rate", prevalence is None)[0]
        return design.table_limits(self.shares, "positive_rate", prevalence, level, method).complement()

    def among_decided(self, design: Design, prevalence: BaseRate) -> BaseRate:
        if not prevalence.known:
            return prevalence
        if prevalence.from_sample:
            return BaseRate.of_sample(self.shares.cells.fn, self.shares.cells.tn)
        share, table = among_decided(prevalence.exact, self.decided)[0], partial(design.effective, self.shares)
        return _AmongDecided(share, prevalence.source, prevalence.measured, whole=prevalence, shares=table)

    def effective(self, design: Design, own: EffectiveTable, measure: str, level: float) -> EffectiveTable:
        """Adjust `own`, the effective table of the definite results, to the denominator that a measure needs."""
        shares, result = design.effective(self.shares, level), MEASURES[measure].result
        if measure == "prevalence":
            return shares
        if result is None:
            return own
        if self.flagged and measure == "positive_rate":
            result = False
        kept = ("sensitivity", "fpr") if result else ("fnr", "specificity")

        def counts(name: str) -> tuple[Any, Any]:
            if name == "prevalence":
                return shares.counts(name)
            if name == "positive_rate":
                flagged, cleared = own.counts(name)
                having = shares.counts(name)[::-1]
                return (
                    _among_all((flagged, cleared), having) if result else _among_all((cleared, flagged), having)[::-1]
                )
            if name not in _DECIDED_SHARE:
                return own.counts(name)
            if name not in kept:
                return counts(_COMPLEMENT[name])[::-1]
            return _among_all(own.counts(name), shares.counts(_DECIDED_SHARE[name]))

        def limits(name: str, level: float, effect: Any) -> Limits:
            """As `counts`, for a design whose limits do not follow from effective counts."""
            of_own, of_shares = (
                partial(rate, table.with_design_effect(effect), level=level) for table in (own, shares)
            )
            if name == "prevalence":
                return of_shares(name)
            if name == "positive_rate":
                part, having = of_own(name), of_shares(name).complement()
                return product(part, having) if result else product(part.complement(), having).complement()
            if name not in _DECIDED_SHARE:
                return of_own(name)
            if name not in kept:
                return limits(_COMPLEMENT[name], level, effect).complement()
            return product(of_own(name), of_shares(_DECIDED_SHARE[name]))

        return EffectiveTable(counts, own.correlation, own.prevalence_correlation, limits if own.limits else None)

    def limits(
        self, design: Design, study: Study, name: str, prevalence: Limits | None, level: float, method: str
    ) -> Limits:
        """As `Design.table_limits`, where `study` has the rows with a result."""
        measure = MEASURES[name]
        if name == "prevalence":
            return design.table_limits(self.shares, name, prevalence, level, method)
        if measure.result is None and measure.depends_on_prevalence and prevalence:
            prevalence = _limits_among_decided(prevalence, design.effective(self.shares, level), level)
        own = design.table_limits(study, name, prevalence, level, method)
        # A cohort's predictive value is a share of those with one result, whoever else was tested.
        direct = name in ("ppv", "npv") and method not in ("mover", "logit", "adjusted_logit")
        if measure.result is None or direct:
            return own
        table = self.effective(design, design.effective(study, level), name, level)
        usual = method in PROPORTION_METHODS or method in table_intervals.methods(name, cohort=False)
        found = table_intervals.interval(table, name, prevalence, level, method if usual else "exact")
        # Where the design itself has no limits, as with a single cluster, there are none.
        return Limits(found.value, *(np.where(np.isnan(own.low) & np.isnan(own.high), np.nan, x) for x in found[1:]))

    @property
    def note(self) -> Note:
        text = msg(
            "The result was indeterminate in {positive:percent} of those with the condition and {negative:percent} of "
            "those without. Predictive values, likelihood ratios and expected counts allow for that. The other "
            "measures are of those with a result. With the rest counted as wrong, sensitivity is {se:percent} and "
            "specificity {sp:percent}.",
            positive=MEASURES["sensitivity"](self.shares.cells),
            negative=MEASURES["fpr"](self.shares.cells),
            se=MEASURES["sensitivity"](self.as_wrong.cells),
            sp=MEASURES["specificity"](self.as_wrong.cells),
        )
        return Note("indeterminate", text)
