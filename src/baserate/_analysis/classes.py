"""A classifier of several classes, at one mix of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from baserate._analysis.curve import CurveAt
from baserate._analysis.finding import Estimates
from baserate._analysis.point import Point
from baserate._evidence.classes import ClassSample, Mix
from baserate._evidence.estimate import Confidence, Estimate, columns_of, value_of
from baserate._evidence.evidence import WHOLE
from baserate._stats.blocks import Array
from baserate._stats.measures import MEASURES, as_fraction
from baserate._text import checks
from baserate._text.messages import bad_input, msg
from baserate._text.note import Note
from baserate._text.progress import progress

OVERALL = ("accuracy", "macro_sensitivity", "macro_ppv", "macro_f1")
CLASS_AREAS = ("roc_auc", "average_precision")
# Shares that were divided out in float32 miss 1 by less.
_ROUNDING = 1e-6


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


@dataclass(frozen=True, eq=False)
class ClassesAt:
    mix: Mix
    remarks: tuple[Note, ...] = ()

    def at(self, mix: Any) -> "ClassesAt":
        sample = self.mix.sample
        shares = _shares(sample, mix)
        unnamed = [name for place, name in enumerate(self.names) if place not in shares and sample.sizes[place]]
        if abs((total := sum(shares.values(), Fraction(0))) - 1) > _ROUNDING:
            text = msg("The mix sums to {total:exact}, but its shares must sum to 1.", total=float(total))
            more = msg("{text} It leaves out {names:list}.", text=text, names=unnamed)
            raise bad_input("{text} Correct the shares.", text=more if unnamed else text)
        if sum(map(bool, shares.values())) < 2:
            raise bad_input("The mix has only one class, and so no errors between classes. Give two a share above 0.")
        text = msg("The mix does not name {names:list}, so their share is 0.", names=unnamed)
        given = [shares.get(place, Fraction(0)) / total for place in range(sample.size)]
        return ClassesAt(Mix(sample, given), (Note("classes_not_in_mix", text),) if unnamed else ())

    @property
    def names(self) -> list[Any]:
        return self.mix.sample.data.names.values

    @property
    def is_own(self) -> bool:
        return self.mix.given is None

    @property
    def has_scores(self) -> bool:
        return self.mix.sample.data.scores is not None

    @property
    def sizes(self) -> list[int]:
        sizes: list[int] = self.mix.sample.sizes.tolist()
        return sizes

    @property
    def present(self) -> list[int]:
        """The classes that have a share."""
        places: list[int] = np.flatnonzero(self.mix.shares).tolist()
        return places

    @property
    def notes(self) -> tuple[Note, ...]:
        notes = [*self.mix.sample.data.notes, *self.remarks]
        if absent := [name for name, share in zip(self.names, self.mix.shares, strict=True) if not share]:
            text = msg("The macro averages leave out {names:list}, whose share is 0.", names=absent)
            notes.append(Note("classes_not_averaged", text))
        return (*notes, *filter(None, [self.undefined]))

    @property
    def undefined(self) -> Note | None:
        flagged = self.expected(1).sum(axis=0)
        if not (never := [self.names[place] for place in self.present if not flagged[place]]):
            return None
        text = msg("{names:list} is never predicted, so its PPV is undefined, and so is the macro PPV.", names=never)
        return Note("undefined", text)

    def expected(self, population: float) -> Array:
        return np.asarray(self.mix.sample.factors(self.mix.shares)[:, None] * self.mix.sample.counts * population)

    def shown_counts(self, population: float) -> Array:
        """The study's own at its own mix, and otherwise those to expect."""
        return self.mix.sample.counts if self.is_own else self.expected(population)

    def place(self, name: object) -> int:
        return self.mix.sample.data.names.place(name)

    def point(self, place: int) -> Point:
        return Point(self.mix.table(place), self.mix.prevalence(place))

    def curve(self, place: int) -> CurveAt:
        if not self.has_scores:
            raise bad_input(
                "A curve needs a score for each class, but only predictions were given. Pass the probabilities."
            )
        if not self.sizes[place]:
            raise bad_input("No row has the class {name:quote}, so it has no curve.", name=self.names[place])
        return CurveAt(self.mix.curve(place), self.mix.prevalence(place))

    def overall(self, name: str, confidence: Confidence | None) -> Estimate | float:
        measure, present, level = name.removeprefix("macro_"), self.present, (confidence or Confidence()).level
        if measure in ("accuracy", "sensitivity"):
            shares = self.mix.shares if measure == "accuracy" else (self.mix.shares > 0) / len(present)
            limits = self.mix.sample.share_right(shares, level)
            return confidence.estimate(name, limits, "exact") if confidence else float(limits.value)
        found = [self.point(place).estimates([measure], confidence)[measure] for place in present]
        if confidence is None:
            return float(np.mean(list(map(value_of, found))))
        each = [estimate for estimate in found if isinstance(estimate, Estimate)]
        return confidence.estimate(name, self.mix.macro(measure, present, each), "mover")

    def of_classes(
        self, places: Sequence[int], measures: Iterable[str], areas: Sequence[str], confidence: Confidence | None
    ) -> tuple[list[Estimates], list[Note]]:
        """Each class's estimates, and one note on those whose average precision the sample cannot resolve."""
        found: list[Estimates] = []
        doubtful = []
        with progress(msg("Computing the results"), len(places)) as advance:
            for place in places:
                own = self.point(place).estimates(measures, confidence)
                if self.has_scores and areas and self.sizes[place] and self.mix.shares[place]:
                    curve = self.curve(place)
                    own |= curve.estimates(areas, WHOLE, confidence)
                    doubtful += [self.names[place]] if "average_precision" in areas and curve.doubt else []
                found.append(own)
                advance(1)
        text = msg(
            "There are too few rows of the other classes for {names:list}: average precision is extrapolated. "
            "Trust its interval.",
            names=doubtful,
        )
        return found, [Note("unresolved", text)] if doubtful else []

    def _row(self, place: int | None, measure: str, found: Estimate | float) -> dict[str, Any]:
        source = "sample" if self.is_own else "given"
        about = {"prevalence": None if place is None else float(self.mix.shares[place]), "prevalence_source": source}
        return {
            **about,
            "class": None if place is None else str(self.names[place]),
            "measure": measure,
            **columns_of(found),
        }

    def rows(self, confidence: Confidence | None) -> tuple[list[dict[str, Any]], list[Note]]:
        found, notes = self.of_classes(range(len(self.names)), MEASURES, CLASS_AREAS, confidence)
        rows = [self._row(None, name, self.overall(name, confidence)) for name in OVERALL]
        for place, own in enumerate(found):
            rows += (self._row(place, *each) for each in {"n_positive": self.sizes[place], **own}.items())
        return rows, [*self.notes, *notes]

    def cell_rows(self, population: float) -> Iterator[dict[str, Any]]:
        """Of the cells that are not empty."""
        counts = self.mix.sample.counts
        for measure, matrix in (("count", counts), ("expected_count", self.expected(population))):
            for true, called in np.argwhere(counts).tolist():
                yield self._row(true, measure, matrix[true, called].item()) | {
                    "predicted_class": str(self.names[called])
                }
