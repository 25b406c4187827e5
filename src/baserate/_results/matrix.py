"""A test at one cut-off."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from baserate._results import checks, matrix_intervals
from baserate._results.choice import Choice
from baserate._results.estimate import Confidence, Estimate, columns_of, notes_of
from baserate._results.note import Note, warn
from baserate._results.prevalence import AnyPrevalence, Setting, settings_of
from baserate._results.table import Table, from_rows
from baserate._stats.measures import ALIASES, MEASURES, Cells, as_fraction, prevalence_for, reweight
from baserate._stats.tally import Study
from baserate._text import numbers
from baserate._text.labels import label
from baserate._text.messages import Message, Option, msg, speaking
from baserate.errors import InputError, UndefinedMeasureWarning

POPULATION = 10_000

_EMPTY = {
    "positive": msg("nobody has the condition (tp + fn = 0)"),
    "negative": msg("everybody has the condition (fp + tn = 0)"),
    "flagged": msg("nobody tested positive (tp + fp = 0)"),
    "cleared": msg("nobody tested negative (fn + tn = 0)"),
}
_DENOMINATORS = {"ppv": "flagged", "npv": "cleared", "specificity": "negative", "fpr": "negative"}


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
class ConfusionMatrix(_Measures):
    """A test at one cut-off and one prevalence. A measure that is 0/0 is NaN, with a warning.

    Fixed by the test: `sensitivity` (also `recall` and `tpr`), `specificity` (also `tnr`), `fpr`, `fnr`, `lr_pos`,
    `lr_neg`, `dor`, `youden` and `balanced_accuracy`.

    Moving with prevalence: `prevalence`, `ppv` (also `precision`), `npv`, `positive_rate`, `accuracy`, `f1`, `mcc`
    and `kappa`.

    Attributes:
        threshold: The cut-off, if the table came from scores.
        threshold_rule: "fixed", or the criterion or constrained measure that chose it.
        tied_thresholds: Every cut-off that was equally good, the strictest first.

    Examples:
        >>> test = br.from_counts(tp=26, fp=14, fn=15, tn=58)
        >>> test.ppv
        0.65
        >>> round(test.at_prevalence(0.01).ppv, 3)
        0.032
    """

    _cells: Cells
    _study: Study | None
    _setting: Setting
    _notes: tuple[Note, ...] = ()
    threshold: float | None = None
    threshold_rule: str | None = None
    tied_thresholds: tuple[float, ...] = ()
    _choice: Choice | None = field(default=None, compare=False)
    _corrected: bool = False

    def __getattr__(self, name: str) -> float:
        """Every measure is an attribute, under its own name and its aliases."""
        if ALIASES.get(name, name) not in MEASURES:
            raise AttributeError(f"'ConfusionMatrix' object has no attribute {name!r}", name=name, obj=self)
        name = ALIASES.get(name, name)
        value = self._value(name)
        if math.isnan(value):
            warn(self._undefined(name), UndefinedMeasureWarning)
        return value

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *MEASURES, *ALIASES]

    def __repr__(self) -> str:
        names = [
            "sensitivity",
            "specificity",
            *(("prevalence", "ppv", "npv") if self._setting.share is not None else ()),
        ]
        parts = [] if self.threshold is None else [f"threshold={self.threshold!r}"]
        return f"ConfusionMatrix({', '.join(parts + [f'{name}={numbers.short(self._value(name))}' for name in names])})"

    @property
    def counts(self) -> Counts | None:
        """The study's own cells, at any prevalence; None if there was no study. With weights, their sums."""
        return Counts(**self._study.cells._asdict()) if self._study else None

    @property
    def flags_nobody(self) -> bool:
        """Whether the test calls nobody positive."""
        return bool(self._cells.flagged == 0)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Cautions about the data, the cut-off and the prevalence."""
        return (*self._notes, *self._setting.notes)

    def at_prevalence(self, prevalence: AnyPrevalence) -> "ConfusionMatrix":
        """The same test, at the same cut-off, where this share of people has the condition."""
        return replace(self, _setting=Setting.of(prevalence))

    def expected_counts(self, population: float = POPULATION) -> Counts:
        """The cells among this many people at this prevalence, not rounded."""
        size = as_fraction(checks.positive("population", population))
        return Counts(**self._shares().map(lambda share: float(share * size))._asdict())

    def prevalence_for(self, *, ppv: float | None = None, npv: float | None = None) -> float:
        """The prevalence at which PPV, or else NPV, has this value.

        Examples:
            >>> br.from_rates(sensitivity=0.9, specificity=0.9).prevalence_for(ppv=0.5)
            0.1
        """
        name, goal = checks.one_of(ppv=ppv, npv=npv)
        found = float(prevalence_for(self._cells, name, as_fraction(checks.share(name, goal))))
        if math.isnan(found):
            raise InputError(
                msg(
                    "No prevalence gives {option}: a cell of the table is empty, so {measure} does not move with it.",
                    option=Option(name, goal),
                    measure=label(name),
                )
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
            size = as_fraction(checks.positive("population", population))
            rows, undefined, notes = [], [], list(self._notes)
            for setting in settings_of(prevalences):
                there = replace(self, _setting=setting)
                notes += setting.notes
                values = {name: there._value(name) for name in ("accuracy", "ppv", "npv")}
                undefined += [there._undefined(name) for name, value in values.items() if math.isnan(value)]
                margins = {
                    "with_condition": float(size * setting.exact),
                    "without_condition": float(size * (1 - setting.exact)),
                }
                rows.append(
                    {"prevalence": setting.value, **margins, **vars(there.expected_counts(population)), **values}
                )
            for note in undefined[:1]:
                warn(note, UndefinedMeasureWarning)
            return from_rows(rows, [*notes, *undefined])

    def optimism_corrected(self, *, seed: int = 0) -> "ConfusionMatrix":
        """What to expect on new data at this very cut-off, which was chosen from the data. By Harrell's bootstrap.

        `counts` and the intervals stay those of the study. A cut-off fixed in advance is returned as it is.
        """
        if self._choice is None or not self._choice.correctable:
            return self
        cells = self._choice.optimism(checks.whole("seed", seed)).corrected.cells
        return replace(self, _cells=cells.map(Fraction), _corrected=True)

    def interval(
        self, measure: str, *, confidence_level: float = 0.95, method: str | None = None, seed: int = 0
    ) -> Estimate:
        """A measure at this cut-off, with its confidence interval.

        Args:
            measure: Any measure's name.
            confidence_level: The nominal coverage.
            method: For a proportion, "exact" (Clopper-Pearson, the default) or "wilson". Otherwise "mover" is the
                default, beside "logit" and "adjusted_logit" (Mercaldo) for PPV and NPV, and "log" for the ratios.
                At a cut-off chosen from the data the default is "exact_widened" or "mover_widened", and a method
                without that ending gives the textbook's interval.
            seed: For the resampling that allows for a chosen cut-off or an estimated prevalence.

        Examples:
            >>> ppv = br.from_counts(tp=26, fp=14, fn=15, tn=58).at_prevalence(0.01).interval("ppv")
            >>> round(ppv.low, 4), round(ppv.high, 4), ppv.method
            (0.0188, 0.0564, 'mover')
        """
        name = checks.choice("measure", measure, [*MEASURES, *ALIASES])
        name = ALIASES.get(name, name)
        confidence = Confidence.of(confidence_level, method, seed)
        if self._study is None:
            raise InputError(matrix_intervals.NO_COUNTS)
        confidence.require(matrix_intervals.offered(name, self._study, self._setting, self._choice))
        return self._estimate(name, getattr(self, name), confidence)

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
            confidence.require(self._offered())
            estimates, notes = self._estimates(confidence)
            return from_rows(
                [{**self._setting.columns, "measure": k, **columns_of(e)} for k, e in estimates.items()], notes
            )

    def _shares(self) -> Cells:
        # A cohort needs no rates, so it has predictive values even when a class is empty.
        if self._setting.cohort:
            return self._cells.map(lambda cell: cell / self._cells.total)
        return reweight(self._cells, self._setting.exact)

    def _value(self, name: str) -> float:
        if name == "prevalence":
            return self._setting.value
        return float(MEASURES[name](self._shares() if MEASURES[name].moves else self._cells))

    def _undefined(self, name: str) -> Note:
        moves = MEASURES[name].moves
        # Where a class is empty there is nothing to reweight, and that is the cause.
        reweighted = moves and not math.isnan(self._shares().total)
        cells = self._shares() if reweighted else self._cells
        margins = ["positive", "negative", "flagged", "cleared"]
        if reweighted or not moves:
            margins.insert(0, _DENOMINATORS.get(name, "positive"))
        reason = _EMPTY[next(margin for margin in margins if getattr(cells, margin) == 0)]
        text = msg("{measure} is undefined: {reason}.", measure=label(name), reason=reason)
        return Note("undefined", text, prevalence=self._setting.value if moves else None)

    def _names(self) -> list[str]:
        return [name for name, measure in MEASURES.items() if self._setting.share is not None or not measure.moves]

    def _offered(self) -> list[str]:
        if self._study is None:
            return []
        return [
            method
            for name in self._names()
            for method in matrix_intervals.offered(name, self._study, self._setting, self._choice)
        ]

    def _estimate(self, name: str, value: float, confidence: Confidence) -> Estimate:
        assert self._study is not None
        found = matrix_intervals.estimate(name, value, self._study, self._setting, self._choice, confidence)
        # A method that moves the estimate knows nothing of the correction.
        return replace(found, value=value) if self._corrected else found

    def _estimates(self, confidence: Confidence | None) -> tuple[dict[str, Estimate | float], list[Note]]:
        """Every measure, with an interval where one is wanted and possible; and all the notes."""
        found: dict[str, Any] = {name: self._value(name) for name in self._names()}
        notes = [*self.notes, *(self._undefined(name) for name, value in found.items() if math.isnan(value))]
        if confidence and self._study is None:
            notes.append(Note("no_counts", matrix_intervals.NO_COUNTS))
        elif confidence:
            for name in found:
                if name != "prevalence" or self._setting.source != "given":
                    found[name] = self._estimate(name, found[name], confidence)
                    notes += notes_of(found[name])
        return found, notes


def of_study(
    study: Study, notes: Iterable[Note] = (), setting: Setting | None = None, **cut_off: Any
) -> ConfusionMatrix:
    setting = setting or Setting.of_sample(study.cells.positive, study.cells.negative)
    return ConfusionMatrix(study.cells.map(Fraction), study, setting, tuple(notes), **cut_off)


def plain_sentence(matrix: ConfusionMatrix, population: float) -> Message:
    people = matrix.expected_counts(population)
    return msg(
        "Of {population:count} people tested, {flagged:count} test positive, and {tp:count} of those have the "
        "condition.",
        population=population,
        flagged=people.tp + people.fp,
        tp=people.tp,
    )
