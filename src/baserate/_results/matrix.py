"""A test at one cut-off."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from baserate._analysis import Confidence, Estimate, Point, storing
from baserate._analysis.post_test import PostTest
from baserate._analysis.question import POPULATION
from baserate._data.scale import as_given
from baserate._evidence.assumed import NO_COUNTS
from baserate._evidence.base_rate import UNKNOWN
from baserate._results.literals import MeasureName
from baserate._results.prevalence import AnyPrevalence, base_rate, base_rates
from baserate._results.public import Public
from baserate._results.table import Table, from_rows, measure_rows, of_post_test
from baserate._stats.measures import ALIASES, MEASURES, as_fraction, prevalence_for
from baserate._text import checks, numbers
from baserate._text.labels import label
from baserate._text.messages import Option, bad_input, speaking
from baserate._text.note import Note, warn
from baserate._text.output import PathLike
from baserate.errors import InputError, UndefinedMeasureWarning


@dataclass(frozen=True, kw_only=True)
class Counts:
    """The four cells of a 2x2 table.

    Attributes:
        tp: With the condition, and testing positive.
        fp: Without the condition, but testing positive.
        fn: With the condition, but testing negative.
        tn: Without the condition, and testing negative.
    """

    tp: float
    fp: float
    fn: float
    tn: float


@dataclass(frozen=True, kw_only=True)
class Costs:
    """The money to expect in a population.

    Attributes:
        cost: The missed cases' amounts, and the cost of all the alerts.
        flagging_nobody: The amounts of all the cases.
        saving: The second less the first.
    """

    cost: Estimate
    flagging_nobody: Estimate
    saving: Estimate


class _Measures:
    """The measures' names, for editors and type checkers. `ConfusionMatrix.__getattr__` gives their values."""

    sensitivity: float
    recall: float
    tpr: float
    specificity: float
    tnr: float
    fpr: float
    fnr: float
    lr_pos: float
    lr_neg: float
    dor: float
    youden: float
    balanced_accuracy: float
    prevalence: float
    ppv: float
    precision: float
    npv: float
    positive_rate: float
    accuracy: float
    f1: float
    mcc: float
    kappa: float


@dataclass(frozen=True, repr=False)
class ConfusionMatrix(Public[Point], _Measures):
    """A test at one cut-off and one prevalence. A measure that is 0/0 is NaN, with a warning.

    Fixed by the test: `sensitivity` (also `recall` and `tpr`), `specificity` (also `tnr`), `fpr`, `fnr`, `lr_pos`,
    `lr_neg`, `dor`, `youden` and `balanced_accuracy`.

    Moving with prevalence: `prevalence`, `ppv` (also `precision`), `npv`, `positive_rate`, `accuracy`, `f1`, `mcc`
    and `kappa`.

    Attributes:
        threshold: The cut-off, if the table came from scores: a number, or the name of a grade.
        threshold_rule: Either "fixed", or the criterion or constrained measure that chose the cut-off.
        tied_thresholds: Every cut-off that was equally good, the strictest first.

    Examples:
        >>> test = br.from_counts(tp=26, fp=14, fn=15, tn=58)
        >>> test.ppv
        0.65
        >>> round(test.at_prevalence(0.01).ppv, 3)
        0.032
    """

    threshold: Any = field(init=False)
    threshold_rule: str | None = field(init=False)
    tied_thresholds: tuple[Any, ...] = field(init=False)

    def __post_init__(self) -> None:
        point = self._inner
        self._expose(
            threshold=as_given(point.threshold),
            threshold_rule=point.rule,
            tied_thresholds=tuple(map(as_given, point.tied)),
        )

    def _measure(self, name: str) -> float:
        """Every measure is an attribute, under its own name and its aliases."""
        if ALIASES.get(name, name) not in MEASURES:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}", name=name, obj=self)
        name = ALIASES.get(name, name)
        value = self._inner.value(name)
        if math.isnan(value):
            warn(self._inner.undefined(name), UndefinedMeasureWarning)
        return value

    # A type checker that saw this would accept any name.
    if not TYPE_CHECKING:
        __getattr__ = _measure

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *MEASURES, *ALIASES]

    def __repr__(self) -> str:
        names = self._inner.names(("sensitivity", "specificity", "prevalence", "ppv", "npv"))
        parts = [] if self.threshold is None else [f"threshold={self.threshold!r}"]
        parts += (f"{name}={numbers.short(self._inner.value(name))}" for name in names)
        if self.n_clusters is not None:
            parts.append(f"n_clusters={self.n_clusters}")
        return f"{type(self).__name__}({', '.join(parts)})"

    @property
    def counts(self) -> Counts | None:
        """The study's own cells, at any prevalence; None if there was no study. With weights, their sums."""
        return Counts(**cells._asdict()) if (cells := self._inner.counts) else None

    @property
    def n_clusters(self) -> int | None:
        """How many clusters the rows lie in. None without `cluster=`."""
        return clustering.total if (clustering := self._inner.table.clustering) else None

    @property
    def flags_nobody(self) -> bool:
        """Whether the test calls nobody positive."""
        return self._inner.flags_nobody

    @property
    def notes(self) -> tuple[Note, ...]:
        """Cautions about the data, the cut-off and the prevalence."""
        return self._inner.notes

    def at_prevalence(self, prevalence: AnyPrevalence) -> Self:
        """The same test, at the same cut-off, where this share of people has the condition."""
        return type(self)(self._inner.at(base_rate(prevalence)))

    def post_test(self, *, confidence_level: float = 0.95, seed: int = 0, language: str | None = None) -> Table:
        """One patient's probability of the condition after a positive and a negative result, with intervals.

        The prevalence is the probability before the test. Each row also has the result's `lr` and `share` of people.

        Examples:
            >>> test = br.from_rates(sensitivity=0.9, specificity=0.8, prevalence=0.2)
            >>> [round(row["post_test_probability"], 3) for row in test.post_test().to_dicts()]
            [0.529, 0.03]
        """
        with speaking(language):
            return of_post_test(PostTest.of(self._inner), Confidence.of(confidence_level, None, seed))

    def expected_counts(self, population: float = POPULATION) -> Counts:
        """The cells among this many people at this prevalence, not rounded. Indeterminate results are in none."""
        return Counts(**self._inner.people(checks.positive("population", population))._asdict())

    def expected_costs(
        self,
        population: float = POPULATION,
        *,
        alert_cost: float | None = None,
        confidence_level: float = 0.95,
        seed: int = 0,
    ) -> Costs:
        """The money among this many rows at this prevalence, for a table from `from_scores(miss_cost=)`.

        `alert_cost` is what every alert costs; by default, the sum that the cut-off was chosen with.

        Examples:
            >>> curve = br.from_scores([1, 0, 1, 0], [4, 3, 2, 1], miss_cost=[100, 0, 3, 0]).at_prevalence(0.1)
            >>> costs = curve.best_threshold("cost", alert_cost=2).expected_costs(1000)
            >>> f"{costs.cost:.0f} in place of {costs.flagging_nobody:.0f}"
            '250 in place of 5150'
        """
        point = self._inner
        if not point.table.is_priced:
            raise bad_input("Costs need what each missed case costs. Pass miss_cost= to from_scores().")
        if alert_cost is None and point.table.chosen_by:
            alert_cost = point.table.chosen_by.alert_cost
        if alert_cost is None:
            raise bad_input("This cut-off was not chosen by cost, so say what an alert costs: pass alert_cost=.")
        sums = checks.positive("alert_cost", alert_cost), checks.positive("population", population)
        cost, nobody, saving = point.costs(*sums, Confidence.of(confidence_level, None, seed)).values()
        return Costs(cost=cost, flagging_nobody=nobody, saving=saving)

    def save(
        self, path: PathLike, *, confidence_level: float = 0.95, seed: int = 0, language: str | None = None
    ) -> None:
        """Store the cut-off as a decision, in a small JSON file that `br.load` reads. It holds no rows."""
        with speaking(language):
            storing.save(self._inner, path, Confidence.of(confidence_level, None, seed))

    def prevalence_for(self, *, ppv: float | None = None, npv: float | None = None) -> float:
        """The prevalence at which PPV, or else NPV, has this value.

        Examples:
            >>> br.from_rates(sensitivity=0.9, specificity=0.9).prevalence_for(ppv=0.5)
            0.1
        """
        name, goal = checks.one_of(ppv=ppv, npv=npv)
        cells = MEASURES[name].counted(self._inner.cells, self._inner.table.undecided)
        found = float(prevalence_for(cells, name, as_fraction(checks.share(name, goal))))
        if math.isnan(found):
            raise bad_input(
                "No prevalence gives {option}: a cell of the table is empty, so {measure} does not move with it.",
                option=Option(name, goal),
                measure=label(name),
            )
        return found

    def sweep(
        self,
        prevalences: Iterable[AnyPrevalence] | None = None,
        *,
        population: float = POPULATION,
        language: str | None = None,
    ) -> Table:
        """The cells, accuracy, PPV and NPV at each prevalence; by default at 29, dense near 0 and 1."""
        with speaking(language):
            size = checks.positive("population", population)
            rows, undefined, notes = [], [], list(self._inner.at(UNKNOWN).notes)
            for prevalence in base_rates(prevalences):
                there, cases = self._inner.at(prevalence), as_fraction(size) * prevalence.exact
                notes += prevalence.notes
                values = {name: there.value(name) for name in ("accuracy", "ppv", "npv")}
                undefined += [there.undefined(name) for name, value in values.items() if math.isnan(value)]
                margins = {"with_condition": float(cases), "without_condition": float(as_fraction(size) - cases)}
                rows.append({"prevalence": prevalence.value, **margins, **there.people(size)._asdict(), **values})
            for note in undefined[:1]:
                warn(note, UndefinedMeasureWarning)
            return from_rows(rows, [*notes, *undefined])

    def optimism_corrected(self, *, seed: int = 0) -> "ConfusionMatrix":
        """What to expect on new data at this very cut-off, which was chosen from the data. By Harrell's bootstrap.

        `counts` and the intervals stay those of the study. A cut-off fixed in advance is returned as it is.
        """
        corrected = self._inner.corrected(Confidence(seed=checks.whole("seed", seed)))
        return ConfusionMatrix(corrected) if corrected else self

    def interval(
        self, measure: MeasureName, *, confidence_level: float = 0.95, method: str | None = None, seed: int = 0
    ) -> Estimate:
        """A measure at this cut-off, with its confidence interval.

        Args:
            measure: Any measure's name.
            confidence_level: The nominal coverage.
            method: For a proportion, "exact" (Clopper-Pearson, the default) or "wilson". Otherwise "mover" is the
                default, beside "logit" and "adjusted_logit" (Mercaldo) for PPV and NPV, and "log" for the ratios.
                At a cut-off chosen from the data the default is "exact_widened" or "mover_widened", and a method
                without that ending gives the textbook's interval. With clusters, all of them allow for
                those, and a proportion also takes "korn_graubard".
            seed: For the resampling that allows for a chosen cut-off or an estimated prevalence.

        Examples:
            >>> ppv = br.from_counts(tp=26, fp=14, fn=15, tn=58).at_prevalence(0.01).interval("ppv")
            >>> round(ppv.low, 4), round(ppv.high, 4), ppv.method
            (0.0188, 0.0564, 'mover')
        """
        name = checks.choice("measure", measure, [*MEASURES, *ALIASES])
        name = ALIASES.get(name, name)
        confidence = Confidence.of(confidence_level, method, seed)
        point = self._inner
        if not point.table.has_intervals:
            raise InputError(NO_COUNTS)
        confidence.require(point.table.methods(name, point.prevalence))
        self._measure(name)  # for its warning, if it is undefined
        found = point.estimate(name, confidence)
        assert isinstance(found, Estimate)
        return found

    def summary(
        self,
        *,
        confidence_level: float = 0.95,
        method: str | Sequence[str] | None = None,
        seed: int = 0,
        language: str | None = None,
    ) -> Table:
        """Every measure with its interval, and the notes. A named method is used wherever it applies."""
        with speaking(language):
            confidence = Confidence.of(confidence_level, method, seed)
            confidence.require(self._inner.methods)
            found = self._inner.estimates(MEASURES, confidence)
            rows = measure_rows(self._inner.prevalence, found)
            rows += measure_rows(self._inner.prevalence, self._inner.indeterminate(confidence))
            return from_rows(rows, self._inner.notes_on(found, confidence))
