"""A classifier of several classes, at one mix of them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baserate._core.analysis.analysis import Analysis, Test
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import Question
from baserate._core.estimate import EFFECTIVE, Confidence, Estimate, Estimates, columns_of, value_of
from baserate._core.evidence.score import WHOLE_ROC_RANGE
from baserate._core.results import display
from baserate._core.results.cards import Card, Control, Lead, Moving, Tile
from baserate._core.results.curve import Curve
from baserate._core.results.display import Result, Table, table_of_rows
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import POPULATION, OverallName
from baserate._formulas.measures import MEASURES, as_fraction
from baserate._formulas.parallel import Array
from baserate._jobs.classes.sample import ClassSample, Mix
from baserate._outputs.report.cards import Placed
from baserate._outputs.report.contents import PageContents, SuppliesPage
from baserate._wording import checks, numbers
from baserate._wording.blocks import Block, Grid, note_line
from baserate._wording.labels import label, short_label
from baserate._wording.messages import Message, Note, bad_input, msg, sentences, speaking, warn
from baserate._wording.progress import progress
from baserate._wording.safe import printable
from baserate.errors import UndefinedMeasureWarning

OVERALL = ("accuracy", "macro_sensitivity", "macro_ppv", "macro_f1")
CLASS_AREAS = ("roc_auc", "average_precision")
# How far from 1 the shares may sum, which allows for float32 rounding.
_ROUNDING = 1e-6

_MOST_IN_A_MATRIX, _MOST_LISTED = 12, 30
_MEASURES, _AREAS = ("ppv", "sensitivity", "f1"), ("roc_auc",)
_MEANINGS = {
    "accuracy": msg("of all are classified rightly"),
    "macro_sensitivity": msg("of a class are found, on average"),
    "macro_ppv": msg("of a class's predictions are right, on average"),
    "macro_f1": msg("the mean of the classes' F1"),
}


def _shares(sample: ClassSample, mix: Any) -> dict[int, Fraction]:
    names, shares = sample.data.names, dict[int, Fraction]()
    if not hasattr(mix, "items"):
        raise bad_input(
            "With several classes, a prevalence gives each class its share, as in {example}.",
            example=dict(zip(names.values, (0.02, 0.9, 0.08), strict=False)),
        )
    for name, given in mix.items():
        place, share = names.place(name), checks.share("prevalence", given)
        if place in shares:
            raise bad_input("The class {name:quote} is named twice. Name it once.", name=name)
        if share and not sample.sizes[place]:
            raise bad_input(
                "The mix gives {name:quote} a share of {p:percent}, but no row has that class, so nothing shows how "
                "it would be classified. Add such rows, or give it 0.",
                name=name,
                p=share,
            )
        shares[place] = as_fraction(share)
    return shares


def _per_row(share: float) -> Moving:
    return Moving.same("count", share, per_person=True)


@dataclass(frozen=True, eq=False, repr=False)
class Classes(Result, SuppliesPage):
    """A classifier at one mix of its classes. `k["cat"]` is a `ConfusionMatrix`: that class against the rest.

    A macro average is the plain mean over the classes that have a share.

    Examples:
        >>> k = br.from_classes(["cat", "cat", "dog", "dog", "fox", "fox"], ["cat", "cat", "dog", "cat", "fox", "fox"])
        >>> round(k["cat"].ppv, 3), round(k.at_prevalence({"cat": 0.02, "dog": 0.9, "fox": 0.08})["cat"].ppv, 3)
        (0.667, 0.043)
    """

    _documented = """
        classes prevalence counts accuracy macro_sensitivity macro_ppv macro_f1 notes at_prevalence expected_counts
        curve interval summary
    """

    mix: Mix
    remarks: tuple[Note, ...] = ()

    def __repr__(self) -> str:
        return f"Classes({len(self.names)} classes, accuracy={self.accuracy:.6g}, macro_f1={self.macro_f1:.6g})"

    def __getitem__(self, name: Any) -> ConfusionMatrix:
        return self.matrix_of(self.sample.data.names.place(name))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.classes)

    @property
    def classes(self) -> tuple[Any, ...]:
        """The names, in the order of the matrices' rows and columns."""
        return self.names

    @property
    def prevalence(self) -> dict[Any, float]:
        """Each class's share; the sample's own until `at_prevalence` is called."""
        return dict(zip(self.classes, self.mix.shares.tolist(), strict=True))

    @property
    def counts(self) -> NDArray[Any]:
        """The study's own matrix, with a row for each true class and a column for each predicted one."""
        return self.sample.counts.copy()

    @property
    def accuracy(self) -> float:
        """The share that is classified rightly. It moves with the mix."""
        return value_of(self._overall_or_warn("accuracy", None))

    @property
    def macro_sensitivity(self) -> float:
        """The mean sensitivity (recall), or balanced accuracy."""
        return value_of(self._overall_or_warn("macro_sensitivity", None))

    @property
    def macro_ppv(self) -> float:
        """The mean PPV (precision). It is NaN if some class is never predicted."""
        return value_of(self._overall_or_warn("macro_ppv", None))

    @property
    def macro_f1(self) -> float:
        """The mean F1."""
        return value_of(self._overall_or_warn("macro_f1", None))

    @property
    def notes(self) -> tuple[Note, ...]:
        """Cautions about the data and about this mix."""
        notes = [*self.sample.data.notes, *self.remarks]
        if absent := [name for name, share in zip(self.names, self.mix.shares, strict=True) if not share]:
            text = msg("The macro averages leave out {names:list}, whose share is 0.", names=absent)
            notes.append(Note("classes_not_averaged", text))
        return (*notes, *filter(None, [self.undefined]))

    def at_prevalence(self, prevalence: Mapping[Any, float]) -> "Classes":
        """The same predictions where the classes have these shares, which sum to 1. A class not named has none."""
        sample, shares = self.sample, _shares(self.sample, prevalence)
        unnamed = [name for place, name in enumerate(self.names) if place not in shares and sample.sizes[place]]
        if abs((total := sum(shares.values(), Fraction(0))) - 1) > _ROUNDING:
            text = msg("The mix sums to {total:exact}, but its shares must sum to 1.", total=float(total))
            more = msg("{text} It leaves out {names:list}.", text=text, names=unnamed)
            raise bad_input("{text} Correct the shares.", text=more if unnamed else text)
        if sum(map(bool, shares.values())) < 2:
            raise bad_input("The mix has only one class, and so no errors between classes. Give two a share above 0.")
        text = msg("The mix does not name {names:list}, so their share is 0.", names=unnamed)
        given = [shares.get(place, Fraction(0)) / total for place in range(sample.size)]
        return Classes(Mix(sample, given), (Note("classes_not_in_mix", text),) if unnamed else ())

    def expected_counts(self, population: float = POPULATION) -> NDArray[Any]:
        """The matrix among this many rows at this mix, not rounded."""
        population = checks.positive("population", population)
        return np.asarray(self.sample.factors(self.mix.shares)[:, None] * self.sample.counts * population)

    def curve(self, name: Any) -> Curve:
        """One class's own score against the rest, in this mix. It needs a score for each class."""
        return self.curve_of(self.sample.data.names.place(name))

    def interval(self, measure: OverallName, *, confidence_level: float = 0.95) -> Estimate:
        """Accuracy or a macro average, with its confidence interval. For one class, ask `k[name].interval`."""
        name = checks.choice("measure", measure, OVERALL)
        found = self._overall_or_warn(name, Confidence.of(confidence_level, None, 0))
        assert isinstance(found, Estimate)
        return found

    def summary(self, *, confidence_level: float = 0.95, seed: int = 0, language: str | None = None) -> Table:
        """Accuracy and the macro averages, then every class's measures and areas, with intervals."""
        with speaking(language):
            return table_of_rows(*self.rows(Confidence.of(confidence_level, None, seed)))

    def _overall_or_warn(self, name: str, confidence: Confidence | None) -> Estimate | float:
        """As `overall`, with a warning if the measure is undefined."""
        found = self.overall(name, confidence)
        if math.isnan(value_of(found)) and (note := self.undefined):
            warn(note, UndefinedMeasureWarning)
        return found

    # The rest is for the package's own use.

    @property
    def sample(self) -> ClassSample:
        return self.mix.sample

    @cached_property
    def names(self) -> tuple[Any, ...]:
        return tuple(self.sample.data.names.values)

    @property
    def is_own(self) -> bool:
        return self.mix.given is None

    @property
    def present(self) -> list[int]:
        """The indices of the classes whose share is above 0."""
        places: list[int] = np.flatnonzero(self.mix.shares).tolist()
        return places

    @property
    def undefined(self) -> Note | None:
        """A note on the classes that are never predicted, if there are any."""
        flagged = self.expected_counts(1).sum(axis=0)
        if not (never := [self.names[place] for place in self.present if not flagged[place]]):
            return None
        text = msg("{names:list} is never predicted, so its PPV is undefined, and so is the macro PPV.", names=never)
        return Note("undefined", text)

    def shown_counts(self, population: float) -> Array:
        """Return the study's counts at its own mix, or the expected counts at any other."""
        return self.sample.counts if self.is_own else self.expected_counts(population)

    def matrix_of(self, place: int) -> ConfusionMatrix:
        return ConfusionMatrix(self.mix.table(place), self.mix.prevalence(place))

    def curve_of(self, place: int) -> Curve:
        if self.sample.data.scores is None:
            raise bad_input(
                "A curve needs a score for each class, but only predictions were given. Pass the probabilities."
            )
        if not self.sample.sizes[place]:
            raise bad_input("No row has the class {name:quote}, so it has no curve.", name=self.names[place])
        return Curve(self.mix.curve(place), self.mix.prevalence(place))

    def overall(self, name: str, confidence: Confidence | None) -> Estimate | float:
        measure, present, level = name.removeprefix("macro_"), self.present, (confidence or Confidence()).level
        if measure in ("accuracy", "sensitivity"):
            shares = self.mix.shares if measure == "accuracy" else (self.mix.shares > 0) / len(present)
            limits = self.sample.share_right(shares, level)
            counted = name == "accuracy" and self.is_own and not self.sample.weighted
            method = "exact" if counted else "exact" + EFFECTIVE
            return confidence.estimate(name, limits, method) if confidence else float(limits.value)
        found = [self.matrix_of(place).estimates([measure], confidence)[measure] for place in present]
        if confidence is None:
            return float(np.mean(list(map(value_of, found))))
        each = [estimate for estimate in found if isinstance(estimate, Estimate)]
        return confidence.estimate(name, self.mix.macro(measure, present, each), "mover")

    def of_classes(
        self, places: Sequence[int], measures: Iterable[str], areas: Sequence[str], confidence: Confidence | None
    ) -> tuple[list[Estimates], list[Note]]:
        """Each class's estimates, and one note on those whose average precision the sample cannot resolve."""
        found: list[Estimates] = []
        doubtful, scored = [], self.sample.data.scores is not None
        with progress(msg("Computing the results"), len(places)) as advance:
            for place in places:
                own = self.matrix_of(place).estimates(measures, confidence)
                if scored and areas and self.sample.sizes[place] and self.mix.shares[place]:
                    curve = self.curve_of(place)
                    own |= curve.estimates(areas, WHOLE_ROC_RANGE, confidence)
                    doubtful += [self.names[place]] if "average_precision" in areas and curve.too_few_negatives else []
                found.append(own)
                advance(1)
        text = msg(
            "There are too few rows of the other classes for {names:list}: average precision is extrapolated. "
            "Trust its interval.",
            names=doubtful,
        )
        return found, [Note("unresolved", text)] if doubtful else []

    def _row(self, place: int | None, measure: str, found: Estimate | float) -> dict[str, Any]:
        return {
            "prevalence": None if place is None else float(self.mix.shares[place]),
            "prevalence_source": "sample" if self.is_own else "given",
            "class": None if place is None else str(self.names[place]),
            "measure": measure,
            **columns_of(found),
        }

    def rows(self, confidence: Confidence | None) -> tuple[list[dict[str, Any]], list[Note]]:
        found, notes = self.of_classes(range(len(self.names)), MEASURES, CLASS_AREAS, confidence)
        rows = [self._row(None, name, self.overall(name, confidence)) for name in OVERALL]
        for place, own in enumerate(found):
            rows += (self._row(place, *each) for each in {"n_positive": self.sample.sizes[place].item(), **own}.items())
        return rows, [*self.notes, *notes]

    def cell_rows(self, population: float) -> Iterator[dict[str, Any]]:
        """Yield the observed and the expected count of each cell that is not empty."""
        counts = self.sample.counts
        for measure, matrix in (("count", counts), ("expected_count", self.expected_counts(population))):
            for true, called in np.argwhere(counts).tolist():
                row = self._row(true, measure, matrix[true, called].item())
                yield row | {"predicted_class": str(self.names[called])}

    def heading(self, population: float | Control) -> Message:
        if self.is_own:
            if self.sample.weighted:
                return msg("The study's sums of weights, at its own mix")
            return msg("The study's counts, at its own mix")
        return msg("Expected counts among {n:count}, at the given mix", n=population)

    def _matrix(self, population: float | Control) -> Grid:
        names = [printable(str(name)) for name in self.names]
        follows = population is Control.POPULATION and not self.is_own
        counts = self.shown_counts(1 if isinstance(population, Control) else population).tolist()
        cell: Callable[[float], Any] = _per_row if follows else numbers.count
        rows = ([name, *map(cell, row)] for name, row in zip(names, counts, strict=True))
        return Grid([[str(msg("true \\ predicted")), *names], *rows], [False, *[True] * len(names)])

    def listed(self) -> list[int]:
        """Return the indices of the classes to print: all, or if there are many, those with the lowest PPV."""
        if len(self.names) <= _MOST_LISTED:
            return list(range(len(self.names)))
        ppv = {place: self.matrix_of(place).value("ppv") for place in self.present}
        return sorted(ppv, key=lambda place: -1 if math.isnan(ppv[place]) else ppv[place])[:_MOST_LISTED]

    def counted(self) -> Message:
        rows = int(self.sample.sizes.sum())
        return msg("{classes:count} classes in {rows:count} rows.", classes=len(self.names), rows=rows)

    def _opening(self) -> list[Message]:
        return [self.counted(), msg("At the sample's own mix.") if self.is_own else msg("At the given mix.")]

    def blocks(self, population: float | Control, confidence: Confidence | None) -> Iterator[Block]:
        lead = self._opening()
        if confidence:
            lead.append(msg("In parentheses, {level:percent} intervals.", level=confidence.level))
        yield sentences(lead)
        overall = ([str(label(name)), display.estimate_text(name, self.overall(name, confidence))] for name in OVERALL)
        yield Grid.filled([[str(msg("all classes")), str(label("value"))], *overall])
        if len(places := self.listed()) < len(self.names):
            yield msg("The {n} classes with the lowest PPV follow. JSON and CSV have them all.", n=len(places))
        names, rows = (*_MEASURES, *_AREAS), []
        for place, own in zip(places, self.of_classes(places, _MEASURES, _AREAS, confidence)[0], strict=True):
            facts = printable(str(self.names[place])), numbers.percent(self.matrix_of(place).base_rate.value)
            rows.append([*facts, *(display.estimate_text(name, own[name]) if name in own else "" for name in names)])
        yield Grid.filled([[str(short_label(name)) for name in ("class", "prevalence", *names)], *rows])
        if len(self.names) <= _MOST_IN_A_MATRIX:
            yield from (msg("{title}:", title=self.heading(population)), self._matrix(population))

    def page(self, question: Question) -> PageContents:
        """Build the report: each class against the rest, starting at its share in the mix."""
        question, wanted = replace(question, unit=question.unit or str(msg("rows"))), question.interval_options
        points = {str(self.names[i]): self.matrix_of(i) for i in self.listed() if i in self.present}
        tests = [
            Test(Finding(question, None, name, each.base_rate, None, None, each), []) for name, each in points.items()
        ]
        rows, notes = self.rows(wanted)
        for row in self.cell_rows(1):
            rows.append(row | {"value": _per_row(row["value"])} if row["measure"] == "expected_count" else row)
        tiles = [
            Tile(label(name), Moving.same(name, self.overall(name, wanted), name=label(name)), _MEANINGS[name])
            for name in OVERALL
        ]
        answer = msg(
            "It puts {share} of the {unit} in the right class.", share=tiles[0].number.value, unit=question.unit
        )
        lead = Lead(msg("What is this classifier worth at this mix of classes?"), answer, self._opening(), tiles)
        blocks = [*self.blocks(Control.POPULATION, wanted), *map(note_line, notes)]
        methods = [msg("A macro average is the plain mean over the classes that have a share.")]
        card = Card("classes", msg("All the classes"), [], blocks, rows, methods, lead, names_level=True)
        placed = Placed(card, tests[0], by_score=False, by_group=False, as_run=True)
        return PageContents(Analysis(question, tests), [placed], one_vs_rest=self.counted())
