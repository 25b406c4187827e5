"""Two tests together, where no row has both results: each test is known from a table of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from baserate._evidence.at_cut_off import Band, Rates, Table
from baserate._evidence.base_rate import EVEN, BaseRate, SampleId
from baserate._evidence.estimate import Confidence
from baserate._evidence.uncounted import Inferred
from baserate._stats import table_intervals
from baserate._stats.blocks import Array
from baserate._stats.measures import MEASURES, Cells, rate_cells
from baserate._stats.overlap import INDEPENDENT, overlap, overlap_limits
from baserate._stats.proportions import Limits
from baserate._stats.table_intervals import Effective, hull
from baserate._text.messages import Message

# The share of the positives, and of the negatives, that has a positive or a negative result.
SHARES = {True: ("sensitivity", "fpr"), False: ("fnr", "specificity")}


class Part(NamedTuple):
    """One of the tests. `cells` are its table's own, or corrected."""

    table: Table
    cells: Cells

    @classmethod
    def of(cls, table: Table) -> "Part":
        return cls(table, table.exact_cells)

    def limits(self, name: str, confidence: Confidence, prevalence: BaseRate = EVEN) -> Limits:
        """Those of a measure that is taken as exact have no width."""
        value = float(MEASURES[name].at(self.cells, prevalence.exact))
        found = self.table.interval(name, prevalence, Confidence(confidence.level, confidence.seed))
        low, high = (value, value) if found is None else map(float, found.limits[1:])
        return Limits(value, min(low, value), max(high, value))


def _no_counts(name: str) -> NoReturn:
    raise AssertionError(name)


@dataclass(frozen=True, eq=False)
class Joined(Inferred):
    """Those whose two results are `results` count as positive; or without `flags`, as negative.

    `links` says how the results go together in each class. With `shared`, the tables' errors may go together too.
    """

    parts: tuple[Part, Part]
    results: tuple[bool, bool]
    flags: bool
    description: tuple[Message, ...]
    shared: bool = False
    links: tuple[str, str] = (INDEPENDENT, INDEPENDENT)

    @cached_property
    def cells(self) -> Cells:
        positives, negatives = (
            overlap(link, *(MEASURES[name](part.cells) for part, name in self._shares(side)))
            for side, link in enumerate(self.links)
        )
        return rate_cells(positives, 1 - negatives) if self.flags else rate_cells(1 - positives, negatives)

    @property
    def method(self) -> str:
        return "mover"

    @property
    def has_intervals(self) -> bool:
        return any(part.table.has_intervals for part in self.parts)

    @property
    def sample_id(self) -> SampleId:
        first, second = (part.table.sample_id for part in self.parts)
        return SampleId(first.positive, first.negative, first.fingerprints | second.fingerprints)

    @property
    def captions(self) -> list[Message]:
        return [text for part in self.parts for text in part.table.captions]

    @property
    def assumptions(self) -> list[Message]:
        return list({str(text): text for part in self.parts for text in part.table.assumptions}.values())

    def describe(self) -> list[Message]:
        return list(self.description)

    def limits(self, name: str, prevalence: BaseRate, confidence: Confidence) -> Limits:
        table, prevalence = self._effective(confidence), prevalence if MEASURES[name].moves else EVEN
        if any(name in names for names in SHARES.values()):
            return table_intervals.rate(table, name, confidence.level)
        bounds = prevalence.limits(confidence)
        assert bounds is not None
        if np.isnan(bounds.low):
            return bounds
        helped = prevalence.rests_on(self.sample_id) or any(prevalence.validated_by(p.table.cells) for p in self.parts)
        spanned = [Limits(p, p, p) for p in bounds] if helped else [bounds]
        return hull(*(table_intervals.interval(table, name, each, confidence.level, "mover") for each in spanned))

    def band(self, name: str, prevalences: Array, confidence: Confidence) -> Band | None:
        if not self.has_intervals:
            return None
        given = Limits(prevalences, prevalences, prevalences)
        return table_intervals.interval(self._effective(confidence), name, given, confidence.level, "mover")[1:]

    def rates(self, confidence: Confidence) -> Rates:
        if not self.has_intervals:
            return []
        sensitivity, specificity = (self.limits(name, EVEN, confidence) for name in ("sensitivity", "specificity"))
        return [(sensitivity, specificity, self._correlation(confidence))]

    def _shares(self, side: int) -> list[tuple[Part, str]]:
        return [(part, SHARES[result][side]) for part, result in zip(self.parts, self.results, strict=True)]

    def _correlation(self, confidence: Confidence) -> Any:
        """Of the errors of sensitivity and specificity: no more than in either test."""
        plain = Confidence(confidence.level, confidence.seed)
        return max([0.0, *(each[2] for part in self.parts for each in part.table.rates(plain))])

    def _effective(self, confidence: Confidence) -> Effective:
        found: dict[str, Limits] = {}
        for side, link in enumerate(self.links):
            first, second = (part.limits(name, confidence) for part, name in self._shares(side))
            both = overlap_limits(link, first, second, float(self.shared))
            found |= {SHARES[self.flags][side]: both, SHARES[not self.flags][side]: both.complement()}
        return Effective(_no_counts, self._correlation(confidence), limits=lambda name, *_: found[name])
