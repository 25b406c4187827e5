"""A test at one cut-off and one prevalence."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from baserate._core.base_rate import UNKNOWN, AnyPrevalence, BaseRate, as_base_rate, as_base_rates
from baserate._core.estimate import Confidence, Estimate, Estimates, notes_of
from baserate._core.evidence.costs import COSTS
from baserate._core.evidence.rules import rule_text
from baserate._core.evidence.two_by_two import NO_COUNTS, TwoByTwo
from baserate._core.results.cards import Card
from baserate._core.results.display import Result, Table, measure_rows, table_of_rows
from baserate._core.results.names import POPULATION, Costs, Counts, MeasureAttributes, MeasureName
from baserate._core.results.post_test import Outcome, PostTest, estimates_after
from baserate._formulas.caches import Memo
from baserate._formulas.measures import ALIASES, MEASURES, Cells, Undecided, as_fraction, prevalence_for, reweight
from baserate._reading.scale import as_given
from baserate._wording import checks, numbers
from baserate._wording.labels import label
from baserate._wording.messages import Message, Note, Option, bad_input, msg, speaking, warn
from baserate.errors import InputError, UndefinedMeasureWarning

EMPTY_MARGINS = {
    "positive": msg("nobody has the condition (tp + fn = 0)"),
    "negative": msg("everybody has the condition (fp + tn = 0)"),
    "flagged": msg("nobody tested positive (tp + fp = 0)"),
    "cleared": msg("nobody tested negative (fn + tn = 0)"),
}
DENOMINATORS = {"ppv": "flagged", "npv": "cleared", "specificity": "negative", "fpr": "negative"}
FIXED, FROM_WHOLE_SAMPLE, DERIVED = "fixed", "whole_sample", "derived"
_HOW_SET = {
    FIXED: msg("fixed in advance"),
    FROM_WHOLE_SAMPLE: msg("chosen in the whole sample"),
    DERIVED: msg("locked after the derivation"),
}
IN_SHARES = msg("Of all who are tested, {flagged:percent} test positive, and {tp:percent} are true positives.")
_NO_TOTAL = Note(
    "undefined",
    msg("Total costs depend on what is done after an indeterminate result, so only the saving is given."),
)


@dataclass(frozen=True, repr=False)
class ConfusionMatrix(Result, MeasureAttributes):
    """A test at one cut-off and one prevalence. A measure that is 0/0 is NaN, with a warning.

    Fixed by the test: `sensitivity` (also `recall` and `tpr`), `specificity` (also `tnr`), `fpr`, `fnr`, `lr_pos`,
    `lr_neg`, `dor`, `youden` and `balanced_accuracy`.

    Moving with prevalence: `prevalence`, `ppv` (also `precision`), `npv`, `positive_rate`, `accuracy`, `f1`, `mcc`
    and `kappa`.

    Attributes:
        threshold_rule: Either "fixed", or the criterion or constrained measure that chose the cut-off.

    Examples:
        >>> test = br.from_counts(tp=26, fp=14, fn=15, tn=58)
        >>> test.ppv
        0.65
        >>> round(test.at_prevalence(0.01).ppv, 3)
        0.032
    """

    _documented = f"""
        threshold threshold_rule tied_thresholds counts n_clusters flags_nobody notes at_prevalence post_test
        expected_counts expected_costs prevalence_for sweep optimism_corrected interval summary
        {" ".join([*MEASURES, *ALIASES])}
    """
    # Whether it is one test in one study, so that a ROC curve may be assumed through its point.
    is_one_test: ClassVar[bool] = True

    table: TwoByTwo
    base_rate: BaseRate
    remarks: tuple[Note, ...] = ()
    # The cut-off and its ties, as numbers that carry their grade or their float type.
    typed_threshold: float | None = None
    threshold_rule: str | None = None
    tied: tuple[float, ...] = ()
    # These replace the table's cells in the estimates. The intervals stay the table's.
    corrected_cells: Cells | None = None

    def _get_measure(self, name: str) -> float:
        """Every measure is an attribute, under its own name and its aliases."""
        if ALIASES.get(name, name) not in MEASURES:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}", name=name, obj=self)
        name = ALIASES.get(name, name)
        value = self.value(name)
        if math.isnan(value):
            warn(self.undefined(name), UndefinedMeasureWarning)
        return value

    # A type checker that saw this would accept any name.
    if not TYPE_CHECKING:
        __getattr__ = _get_measure

    def __repr__(self) -> str:
        names = self.measure_names(("sensitivity", "specificity", "prevalence", "ppv", "npv"))
        parts = [] if self.threshold is None else [f"threshold={self.threshold!r}"]
        parts += (f"{name}={numbers.short(self.value(name))}" for name in names)
        if self.n_clusters is not None:
            parts.append(f"n_clusters={self.n_clusters}")
        name = next(each.__name__ for each in type(self).__mro__ if "_documented" in vars(each))
        return f"{name}({', '.join(parts)})"

    @property
    def threshold(self) -> Any:
        """The cut-off, if the table came from scores: a number, or the name of a grade."""
        return as_given(self.typed_threshold)

    @property
    def tied_thresholds(self) -> tuple[Any, ...]:
        """Every cut-off that was equally good, the strictest first."""
        return tuple(map(as_given, self.tied))

    @property
    def counts(self) -> Counts | None:
        """The study's own cells, at any prevalence; None if there was no study. With weights, their sums."""
        return Counts(**cells._asdict()) if (cells := self.observed_cells) else None

    @property
    def n_clusters(self) -> int | None:
        """How many clusters the rows lie in. None without `cluster=`."""
        return clustering.total if (clustering := self.table.clustering) else None

    @property
    def flags_nobody(self) -> bool:
        """Whether the test calls nobody positive."""
        return bool(self.cells.flagged == 0)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Cautions about the data, the cut-off and the prevalence."""
        tables = self.table.indeterminate if any(self.table.undecided) else None
        undecided = [tables.note, *([_NO_TOTAL] if self.table.has_miss_costs else [])] if tables else []
        return (*self.remarks, *undecided, *self.base_rate.notes)

    def at_prevalence(self, prevalence: AnyPrevalence) -> Self:
        """The same test, at the same cut-off, where this share of people has the condition."""
        return replace(self, base_rate=as_base_rate(prevalence))

    def post_test(self, *, confidence_level: float = 0.95, seed: int = 0, language: str | None = None) -> Table:
        """One patient's probability of the condition after a positive and a negative result, with intervals.

        The prevalence is the probability before the test. Each row also has the result's `lr` and `share` of people.

        Examples:
            >>> test = br.from_rates(sensitivity=0.9, specificity=0.8, prevalence=0.2)
            >>> [round(row["post_test_probability"], 3) for row in test.post_test().to_dicts()]
            [0.529, 0.03]
        """
        with speaking(language):
            return self.after_each_result(Confidence.of(confidence_level, None, seed)).as_table(self)

    def expected_counts(self, population: float = POPULATION) -> Counts:
        """The cells among this many people at this prevalence, not rounded. Indeterminate results are in none."""
        return Counts(**self.expected_cells(checks.positive("population", population))._asdict())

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
        if not self.table.has_miss_costs:
            raise bad_input("Costs need what each missed case costs. Pass miss_cost= to from_scores().")
        if alert_cost is None and self.table.chosen_by:
            alert_cost = self.table.chosen_by.alert_cost
        if alert_cost is None:
            raise bad_input("This cut-off was not chosen by cost, so say what an alert costs: pass alert_cost=.")
        sums = checks.positive("alert_cost", alert_cost), checks.positive("population", population)
        cost, nobody, saving = self.costs(*sums, Confidence.of(confidence_level, None, seed)).values()
        return Costs(cost=cost, flagging_nobody=nobody, saving=saving)

    def prevalence_for(self, *, ppv: float | None = None, npv: float | None = None) -> float:
        """The prevalence at which PPV, or else NPV, has this value.

        Examples:
            >>> br.from_rates(sensitivity=0.9, specificity=0.9).prevalence_for(ppv=0.5)
            0.1
        """
        name, goal = checks.one_of(ppv=ppv, npv=npv)
        cells = MEASURES[name].counted(self.cells, self.table.undecided)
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
            rows, undefined, notes = [], [], list(self.at_prevalence(UNKNOWN).notes)
            for prevalence in as_base_rates(prevalences):
                there, cases = self.at_prevalence(prevalence), as_fraction(size) * prevalence.exact
                notes += prevalence.notes
                values = {name: there.value(name) for name in ("accuracy", "ppv", "npv")}
                undefined += [there.undefined(name) for name, value in values.items() if math.isnan(value)]
                margins = {"with_condition": float(cases), "without_condition": float(as_fraction(size) - cases)}
                cells = there.expected_cells(size)._asdict()
                rows.append({"prevalence": prevalence.value, **margins, **cells, **values})
            for note in undefined[:1]:
                warn(note, UndefinedMeasureWarning)
            return table_of_rows(rows, [*notes, *undefined])

    def optimism_corrected(self, *, seed: int = 0) -> Self:
        """What to expect on new data at this very cut-off, which was chosen from the data. By Harrell's bootstrap.

        `counts` and the intervals stay those of the study. A cut-off fixed in advance is returned as it is.
        """
        return self.corrected(Confidence(seed=checks.whole("seed", seed))) or self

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
                without that ending gives the textbook's interval. With weights or clusters all of them allow for
                those, and the first two are named "exact_effective" and "wilson_effective". With clusters, a
                proportion also takes "korn_graubard".
            seed: For the resampling that allows for a chosen cut-off or an estimated prevalence.

        Examples:
            >>> ppv = br.from_counts(tp=26, fp=14, fn=15, tn=58).at_prevalence(0.01).interval("ppv")
            >>> round(ppv.low, 4), round(ppv.high, 4), ppv.method
            (0.0188, 0.0564, 'mover')
        """
        name = checks.choice("measure", measure, [*MEASURES, *ALIASES])
        name = ALIASES.get(name, name)
        confidence = Confidence.of(confidence_level, method, seed)
        if not self.table.has_intervals:
            raise InputError(NO_COUNTS)
        confidence.require(self.table.methods(name, self.base_rate))
        self._get_measure(name)  # for its warning, if it is undefined
        found = self.estimate(name, confidence)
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
            confidence.require(self.methods)
            found = self.estimates(MEASURES, confidence)
            rows = measure_rows(self.base_rate, found)
            rows += measure_rows(self.base_rate, self.indeterminate(confidence))
            return table_of_rows(rows, self.notes_on(found, confidence))

    # The rest is for the package's own use.

    def corrected(self, confidence: Confidence) -> Self | None:
        """Return the result corrected for optimism, or None if there is no correction to make."""
        cells = self.table.corrected(confidence)
        return None if cells is None else replace(self, corrected_cells=cells.map(Fraction))

    def best(self, confidence: Confidence) -> Self:
        """Return the result corrected for optimism if it can be, and otherwise as it is."""
        return self if self.corrected_cells else self.corrected(confidence) or self

    @property
    def cells(self) -> Cells:
        return self.corrected_cells or self.table.exact_cells

    @property
    def observed_cells(self) -> Cells | None:
        return self.table.cells if self.table.observed else None

    @cached_property
    def shares(self) -> Cells:
        """The cells as shares of all who are tested. With indeterminate results they sum to less than 1."""
        return reweight(self.cells, self._moved_to, self.table.undecided)

    @property
    def _moved_to(self) -> Fraction | None:
        return None if self.base_rate.from_sample else self.base_rate.exact

    @property
    def has_shares(self) -> bool:
        """False where a class is empty, and so cannot be reweighted."""
        return not any(map(math.isnan, self.shares))

    @property
    def how_chosen(self) -> Message:
        """How the cut-off came about, as a phrase."""
        if rule := self.table.chosen_by:
            return rule_text(rule)
        return _HOW_SET.get(self.threshold_rule or FIXED, msg("chosen on the assumed curve"))

    def expected_cells(self, population: float) -> Cells:
        size = as_fraction(population)
        return self.shares.map(lambda share: float(share * size))

    def expected_indeterminate(self, population: float) -> Undecided | None:
        """The people of each class whose result is indeterminate, if any may be."""
        if not any(self.table.undecided):
            return None
        cases, size, shares = self.base_rate.exact, as_fraction(population), self.shares
        return Undecided(float(size * (cases - shares.positive)), float(size * (1 - cases - shares.negative)))

    def natural_frequencies(self, population: float, unit: str | None) -> Message:
        people = self.expected_cells(population)
        if population < 2:
            return IN_SHARES.with_values(flagged=people.flagged / population, tp=people.tp / population)
        if unit is not None:
            return msg(
                "Of {population:count} {unit}, {flagged:whole} {flagged:is|are} flagged, and {tp:whole} of those "
                "rightly.",
                population=population,
                unit=unit,
                flagged=people.flagged,
                tp=people.tp,
            )
        return msg(
            "Of {population:count} {unit} tested, {flagged:whole} {flagged:tests|test} positive, and {tp:whole} of "
            "those {tp:has|have} the condition.",
            population=population,
            unit=self.table.unit,
            flagged=people.flagged,
            tp=people.tp,
        )

    @cached_property
    def _values(self) -> Memo:
        """Exact fractions are slow, and the notes need every value again."""
        return Memo()

    def value(self, name: str) -> float:
        return self._values.get_or_make(name, lambda: self._value(name))

    def _value(self, name: str) -> float:
        if name == "prevalence":
            return self.base_rate.value
        measure, undecided = MEASURES[name], self.table.undecided
        if measure.depends_on_prevalence and not any(undecided):
            return float(measure(self.shares))
        return float(measure.at(self.cells, self._moved_to if measure.depends_on_prevalence else None, undecided))

    def fraction(self, name: str) -> tuple[float, float] | None:
        """A measure's n and N, if it is a proportion of the study's own rows."""
        measure, table = MEASURES[name], self.table
        reweighted = measure.depends_on_prevalence and not self.base_rate.from_sample
        if reweighted or not (measure.split and table.counts_rows):
            return None
        if name == "prevalence":
            return measure.parts(table.cells.with_undecided(table.undecided, flagged=False))
        return measure.parts(measure.counted(table.cells, table.undecided))

    def undefined(self, name: str) -> Note:
        moves = MEASURES[name].depends_on_prevalence
        # Where a class is empty there is nothing to reweight, and that is the cause.
        reweighted = moves and self.has_shares
        cells = self.shares if reweighted else self.cells
        margins = list(EMPTY_MARGINS)
        if reweighted or not moves:
            margins.insert(0, DENOMINATORS.get(name, "positive"))
        reason = EMPTY_MARGINS[next(margin for margin in margins if getattr(cells, margin) == 0)]
        text = msg("{measure} is undefined: {reason}.", measure=label(name), reason=reason)
        return Note("undefined", text, prevalence=self.base_rate.value if moves else None)

    def measure_names(self, among: Iterable[str] = MEASURES) -> list[str]:
        """The measures that exist here."""
        return [name for name in among if self.base_rate.known or not MEASURES[name].depends_on_prevalence]

    @property
    def methods(self) -> list[str]:
        return [method for name in self.measure_names() for method in self.table.methods(name, self.base_rate)]

    def estimate(self, name: str, confidence: Confidence) -> Estimate | float:
        value, found = self.value(name), self.table.interval(name, self.base_rate, confidence)
        if found is None:
            return value
        if not found.moves_estimate:
            return confidence.estimate(name, found.limits._replace(value=value), found.method, found.notes)
        estimate = confidence.estimate(name, found.limits, found.method, found.notes)
        # The method's own estimate is not corrected for optimism.
        return replace(estimate, value=value) if self.corrected_cells else estimate

    def estimates(self, names: Iterable[str], confidence: Confidence | None) -> dict[str, Estimate | float]:
        """Estimate these measures, with intervals where there is a `confidence` and the table has them."""
        given = ("prevalence",) if self.base_rate.source == "given" else ()
        return {
            name: self.value(name) if confidence is None or name in given else self.estimate(name, confidence)
            for name in self.measure_names(names)
        }

    def costs(self, alert_cost: float, population: float, confidence: Confidence) -> dict[str, Estimate]:
        """Estimate the expected costs in a population. The result is empty unless `miss_cost` was given."""
        if not self.table.has_miss_costs:
            return {}
        found = self.table.costs(alert_cost, self.base_rate, confidence, corrected=self.corrected_cells is not None)
        return {
            name: confidence.estimate(name, each.limits.times(population), each.method, each.notes)
            for name, each in zip(COSTS, found, strict=True)
        }

    def indeterminate(self, confidence: Confidence | None) -> dict[str, Estimate | float]:
        """Estimate each class's share of indeterminate results, and the measures with those counted as wrong."""
        if (tables := self.table.indeterminate) is None:
            return {}
        shares, wrong = (ConfusionMatrix(table, self.base_rate) for table in (tables.shares, tables.as_wrong))
        in_positives, in_negatives = shares.estimates(("sensitivity", "fpr"), confidence).values()
        rates = wrong.estimates(("sensitivity", "specificity", "ppv", "npv"), confidence)
        return {"indeterminate_in_positives": in_positives, "indeterminate_in_negatives": in_negatives} | {
            f"{name}_with_indeterminate": found for name, found in rates.items()
        }

    def notes_on(self, found: Mapping[str, Estimate | float], confidence: Confidence | None) -> list[Note]:
        """Return every note that goes with these estimates."""
        notes = [*self.notes, *(self.undefined(name) for name in found if math.isnan(self.value(name)))]
        if confidence and not self.table.has_intervals:
            notes.append(Note("no_counts", NO_COUNTS))
        return [*notes, *(note for estimate in found.values() for note in notes_of(estimate))]

    def outcome(self, key: str, threshold: float | None, confidence: Confidence, *, flagged: bool) -> Outcome:
        """Estimate the post-test probability, likelihood ratio and share of a positive or a negative result."""

        def after(matrix: ConfusionMatrix) -> Estimates:
            found = matrix.estimates(("ppv", "lr_pos") if flagged else ("npv", "lr_neg"), confidence)
            return estimates_after(matrix.table, matrix.base_rate, matrix.shares, found, confidence)

        cells, corrected = self.observed_cells, self.corrected(confidence)
        counts = cells and ((cells.tp, cells.fp) if flagged else (cells.fn, cells.tn))
        return Outcome(key, threshold, counts, after(self), after(corrected) if corrected else {})

    def post_test_of(
        self, outcomes: Sequence[Outcome], remarks: Sequence[Note], about: Sequence[Message], confidence: Confidence
    ) -> PostTest:
        """Collect these outcomes, and add that of an indeterminate result if there can be one."""
        if (tables := self.table.indeterminate) and any(self.table.undecided):
            undecided = ConfusionMatrix(tables.shares, self.base_rate)
            outcomes = [*outcomes, undecided.outcome("indeterminate", None, confidence, flagged=True)]
        remarks = remarks if self.has_shares else [*remarks, self.undefined("ppv")]
        return PostTest(outcomes, self.table, self.base_rate, confidence, remarks, about)

    def after_each_result(self, confidence: Confidence) -> PostTest:
        matrix = self.in_new_setting
        positive = matrix.outcome("positive", self.typed_threshold, confidence, flagged=True)
        negative = matrix.outcome("negative", None, confidence, flagged=False)
        return matrix.post_test_of([positive, negative], matrix.notes, self.cut_off_sentence, confidence)

    @property
    def in_new_setting(self) -> "ConfusionMatrix":
        """This result, with intervals that allow for variation between settings if that was measured."""
        return self

    @property
    def cut_off_sentence(self) -> list[Message]:
        return []

    @property
    def title(self) -> Message | None:
        """What a report calls it, if it is more than one test."""
        return None

    @property
    def warnings(self) -> list[Message]:
        """What a report says beside its headline numbers."""
        return []

    def cards(self, confidence: Confidence) -> list[Card]:
        """Return the cards that this kind of result adds to a report."""
        return []

    def describe(self) -> list[Message]:
        """For the methods text: the data, and what the design means for them."""
        return self.table.describe()

    def predictions(self, confidence: Confidence) -> list[Message]:
        """For a paper: what a new setting should expect, if that was measured."""
        return []
