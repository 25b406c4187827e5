"""How precise a sample will be, worked out before anyone labels it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from baserate._core.designs.stratified import Stratified
from baserate._core.estimate import Confidence
from baserate._core.results.display import Result
from baserate._formulas.measures import Cells
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import bisection
from baserate._formulas.tally import Study
from baserate._jobs.sampling.allocation import allocate, flagged_strata
from baserate._reading.request import DrawnByRank
from baserate._wording import blocks
from baserate._wording.messages import Note, Option, msg, sentences, worded
from baserate._wording.safe import for_console

# An interval that is wider than this does not pin recall down.
_USEFUL_WIDTH = 0.2
# Recall is forecast for a model that finds this share of the positives, or else is right about this share of its flags.
_RECALL, _HIGHEST_PRECISION = 0.7, 0.95
# With no prevalence given, it is also forecast for positives that are this many times rarer than flags.
_RARER = 5


@dataclass(frozen=True, repr=False)
class Forecast(Result):
    """How precise a sample will be.

    Attributes:
        rows: How many rows it stands for.
        labels: How many of them are to be labelled.
        flagged: How many the cut-off flags. With none, the forecast is for about the top 1%.
        prevalence: The share of positives that is assumed: as given, or as earlier labels show, or the share flagged.
        ppv_width: The width of precision's 95% interval, at a precision of one half, where it is greatest.
        sensitivity_width: About how wide that of recall will be.
        notes: Cautions. The code "too_few_labels" says that recall cannot be pinned down.
    """

    _documented = "rows labels flagged prevalence ppv_width sensitivity_width notes"

    rows: int
    labels: int
    flagged: int
    prevalence: float
    ppv_width: float
    sensitivity_width: float
    notes: tuple[Note, ...]
    sentences: str
    _shown: str

    def __repr__(self) -> str:
        return for_console(self._shown)


@dataclass(frozen=True, eq=False)
class Budget:
    """The strata's `sizes` and `labels`, of which the first hold the `flagged` rows, and any prevalence expected."""

    sizes: Array
    labels: Array
    flagged: int
    expected: float | None

    @property
    def _total(self) -> int:
        return int(self.sizes.sum())

    @property
    def _prevalence(self) -> float:
        return self.flagged / self._total if self.expected is None else self.expected

    @property
    def _weights(self) -> Array:
        return np.asarray(self.sizes / np.maximum(self.labels, 1))

    def _width(self, measure: str, positives: Array) -> float:
        """Return the width of the interval that `evaluate` gives, if each stratum holds so many positives."""
        top, weights = flagged_strata(self.sizes, self.flagged), self._weights
        rows = np.array([positives, self.sizes - positives])
        cells, squares = (
            Cells(*each[:, top].sum(axis=1), *each[:, ~top].sum(axis=1)) for each in (rows, rows * weights)
        )
        design = Stratified(DrawnByRank((), weights.max()), linked=False, in_order=True)
        limits = design.table_limits(Study(cells, squares), measure, None, Confidence.level, "exact")
        return float(limits.high - limits.low)

    @property
    def precision_width(self) -> float:
        """The width at a precision of one half, where it is greatest."""
        return self._width("ppv", self.sizes / 2)

    @property
    def recall_width(self) -> float:
        """The width if each stratum below the cut-off holds half as many misses as the one above it."""
        top, positives = flagged_strata(self.sizes, self.flagged), self._prevalence * self._total
        found, halving = min(_RECALL * positives, _HIGHEST_PRECISION * self.flagged), 0.5 ** np.arange(len(top)) * ~top
        missed = (positives - found) * halving / halving.sum()
        return self._width("sensitivity", np.minimum(self.sizes * top * found / self.flagged + missed, self.sizes))

    def _labels_needed(self) -> int | None:
        """Return about how many labels would pin recall down, or None if not even all the rows would."""

        def too_few(labels: float) -> bool:
            more = replace(self, labels=allocate(self.sizes, self.flagged, int(labels)))
            return more.recall_width > _USEFUL_WIDTH

        if too_few(self._total):
            return None
        ends = math.log(self.labels.sum()), math.log(self._total)
        needed = math.exp(bisection(lambda x: too_few(math.exp(x)), *ends, 14)[1])
        step = 10 ** (len(str(int(needed))) - 2)
        return min(int(math.ceil(needed / step) * step), self._total)

    def _caution(self) -> list[Note]:
        """Say so, if the budget cannot pin recall down."""
        if self.recall_width <= _USEFUL_WIDTH:
            return []
        text = msg(
            "{n:count} labels cannot pin down recall: its interval will be about {width:.0f} points wide, since one "
            "positive among the lowest scores would stand for {weight:count}.",
            n=self.labels.sum(),
            width=100 * self.recall_width,
            weight=round(self._weights.max()),
        )
        if needed := self._labels_needed():
            text = msg(
                "{text} About {n:count} labels would narrow it to {width:.0f}.",
                text=text,
                n=needed,
                width=100 * _USEFUL_WIDTH,
            )
        return [Note("too_few_labels", text)]

    def _sentences(self, *, has_cut_off: bool) -> str:
        where = msg("At the cut-off, which flags {n:# row|# rows}", n=self.flagged)
        if not has_cut_off:
            where = msg("At a cut-off that flags the top {n:# row|# rows}", n=self.flagged)
        said = [
            msg(
                "{where}, the 95% interval of precision (PPV) will be at most {ppv:.0f} points wide. That of recall "
                "(sensitivity) will be about {recall:.0f}, if {p:percent} of all rows are positive.",
                where=where,
                ppv=100 * self.precision_width,
                recall=100 * self.recall_width,
                p=self._prevalence,
            )
        ]
        if self.expected is None:
            rarer = replace(self, expected=self._prevalence / _RARER)
            text = msg(
                "If only {p:percent} are, it will be about {recall:.0f}. Give the share that you expect with {option}.",
                p=rarer.expected,
                recall=100 * rarer.recall_width,
                option=Option("prevalence"),
            )
            said.append(text)
        return sentences(said)

    def forecast(self, notes: list[Note], *, has_cut_off: bool) -> Forecast:
        sizes = self._total, int(self.labels.sum()), self.flagged
        text, said = self._sentences(has_cut_off=has_cut_off), tuple(map(worded, [*notes, *self._caution()]))
        shown = "\n".join([blocks.wrap(text), *blocks.note_lines(said)])
        return Forecast(*sizes, self._prevalence, self.precision_width, self.recall_width, said, text, shown)
