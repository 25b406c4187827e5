"""What happened in each period, and its verdict. Every output is written from one `History`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from baserate._core.estimate import Confidence
from baserate._formulas.measures import Cells, ratio
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits
from baserate._jobs.watching import lateness
from baserate._jobs.watching.changes import Change, changes
from baserate._jobs.watching.labelling import Labelling
from baserate._jobs.watching.periods import Periods
from baserate._jobs.watching.split import split
from baserate._jobs.watching.tables import RATES, Expected, Tables
from baserate._jobs.watching.totals import ALERTS, OTHERS, Totals

# The scores are held against those of the first periods that have this many rows between them.
_FIRST_ROWS = 1_000
# A sample of labels that leaves recall's interval wider than this cannot show that a period was steady.
_WIDEST = 0.5


def _marked(found: Sequence[Change], size: int) -> Array:
    marks = np.zeros(size, bool)
    for change in found:
        marks[change.periods] = True
    return marks


@dataclass(frozen=True, eq=False)
class History:
    """The periods beside what was expected of them.

    `totals` are of the data themselves, and `labelling` may take labels from an audit. `design` has no cells, only how
    the rows were gathered. A `delay` of None leaves it to the data to show whether labels are late. `unreviewed` marks
    the periods whose unflagged rows must have been stored as 0 unseen.
    """

    periods: Periods
    totals: Totals
    labelling: Labelling
    design: Tables
    expected: Expected
    unreviewed: Array
    delay: float | None
    # What an alert costs, if the costs are known.
    alert_cost: float | None
    centre: float
    level: float

    def __len__(self) -> int:
        return len(self.periods.names)

    @cached_property
    def alerts(self) -> Tables:
        """Tables that hold all the rows, for the share flagged alone."""
        cells, squares = (
            np.insert(each.sum(axis=-1), [1, 1], 0, axis=1) for each in (self.totals.weights, self.totals.squares)
        )
        return replace(self.design, cells=cells, squares=squares)

    @cached_property
    def as_labelled(self) -> Tables:
        """The tables as they read today, even where labels have yet to arrive."""
        return self.labelling.estimated(self.design)

    @cached_property
    def _at_best(self) -> Tables:
        return self.labelling.at_best(self.as_labelled)

    def _changes(self, name: str, among: Array) -> list[Change]:
        return list(changes(self._at_best, name, self.expected.rate(name), among))

    @cached_property
    def too_young(self) -> Array:
        """Mark the periods in which a label of 0 cannot be trusted yet."""
        known, sampled = self.labelling.known, self.labelling.sampled
        if self.delay is not None:
            return self.periods.younger_than(self.delay, self.alerts.cells.sum(axis=1)) & known.any(axis=1)
        recall, counted = np.full(len(self), self.expected.sensitivity.value), (known & ~sampled)[:, OTHERS]
        for slip in (each for each in self._changes("sensitivity", ~sampled[:, OTHERS]) if each.is_slip):
            recall[slip.periods] = slip.value
        tables = self.as_labelled, self._at_best, self.alerts
        return lateness.seeming_late(*tables, self.expected, recall, counted, self.unreviewed)

    @cached_property
    def labels(self) -> Array:
        """What each period's labels are: "complete", "sampled", "alerts_only", "late" or "none"."""
        known, awaited = self.labelling.known, self.labelling.awaited
        has_some = self.labelling.totals.weights[..., :2].any(axis=(1, 2))
        kinds = {
            "late": (self.too_young & has_some) | awaited[:, ALERTS],
            "none": ~known[:, ALERTS] | ~has_some,
            "alerts_only": ~known[:, OTHERS],
            "sampled": self.labelling.sampled.any(axis=1),
        }
        return np.select(list(kinds.values()), list(kinds), "complete")

    @cached_property
    def tables(self) -> Tables:
        """The tables, with NaN wherever the labels are lacking or late."""
        unknown = np.isin(self.labels, ("late", "none"))[:, None]
        cells, squares = (
            np.where(unknown, np.nan, each) for each in (self.as_labelled.cells, self.as_labelled.squares)
        )
        return replace(self.design, cells=cells, squares=squares)

    @cached_property
    def has_both_sides(self) -> Array:
        return np.isin(self.labels, ("complete", "sampled"))

    @cached_property
    def judged(self) -> Array:
        """Mark the periods whose labels could show any change."""
        _, low, high = self.tables.limits("sensitivity", Confidence.level)
        return np.asarray(self.has_both_sides & ~(self.labelling.sampled[:, OTHERS] & ~(high - low <= _WIDEST)))

    @cached_property
    def _of_the_model(self) -> list[Change]:
        # Late labels lower recall only if the misses' come first, as they do from an audit.
        misses_first = self.too_young & self.labelling.sampled[:, OTHERS]
        return [*self._changes("sensitivity", ~misses_first), *self._changes("fpr", ~self.too_young)]

    @property
    def slips(self) -> list[Change]:
        """The runs in which the model is shown to be worse, whatever the missing labels turn out to be."""
        return [each for each in self._of_the_model if each.is_slip]

    @property
    def gains(self) -> list[Change]:
        return [each for each in self._of_the_model if not each.is_slip and self.judged[each.periods].all()]

    @property
    def not_credible(self) -> Array:
        """The periods that have too few misses, where late labels do not explain that."""
        return np.flatnonzero(self.unreviewed & (self.labels != "late"))

    @cached_property
    def shifts(self) -> list[Change]:
        return list(changes(self.tables, "prevalence", self.expected.prevalence, self.has_both_sides))

    @cached_property
    def unexplained(self) -> list[Change]:
        """The runs without a verdict in which the share flagged is not as expected."""
        return list(changes(self.alerts, "positive_rate", self.expected.positive_rate, self.verdicts == "unknown"))

    @cached_property
    def verdicts(self) -> Array:
        model, prevalence = _marked(self.slips, len(self)), _marked(self.shifts, len(self))
        kinds = {"both": model & prevalence, "model": model, "prevalence": prevalence, "steady": self.judged}
        return np.select(list(kinds.values()), list(kinds), "unknown")

    @cached_property
    def rates(self) -> dict[str, Limits]:
        """Each of `RATES`, with its limits in every period."""
        found = {
            name: (self.alerts if name == "positive_rate" else self.tables).limits(name, self.level) for name in RATES
        }
        # A thin sample that holds no miss bounds recall, but does not estimate it.
        recall, low, high = found["sensitivity"]
        return found | {"sensitivity": Limits(np.where(~self.judged & (recall == 1), np.nan, recall), low, high)}

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")
    def score_means(self) -> tuple[Array, Array]:
        """Each period's mean score, and its distance from that of the first periods, in their standard deviations."""
        rows, scored, distances, squared = (
            each.sum(axis=(1, 2))
            for each in (self.totals.weights, self.totals.scored, self.totals.distances, self.totals.squared_distances)
        )
        first = slice(int(rows.cumsum().searchsorted(_FIRST_ROWS)) + 1)
        mean, square = (np.divide(each[first].sum(), scored[first].sum()) for each in (distances, squared))
        # What is left of a constant score's variance is rounding.
        spread = np.sqrt(square - mean**2) if square - mean**2 > 1e-12 * square else np.nan
        means = ratio(distances, scored)
        return self.centre + means, (means - mean) / spread

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The keys of JSON, each with its value in every period."""
        flagged, seen = self.alerts.cells[:, 0], Cells(*self.as_labelled.cells.T)
        costs = np.nan if self.alert_cost is None else self.labelling.missed_amounts + self.alert_cost * flagged
        found = self.rates | split(self.tables, self.expected, self.level)
        return {
            "period": list(self.periods.names),
            "verdict": self.verdicts,
            "labels": self.labels,
            "rows": _counts(self.alerts.cells.sum(axis=1)),
            "alerts": _counts(flagged),
            **{name: _counts(getattr(seen, name)) for name in ("tp", "fp", "fn")},
            **{
                name + ending: values
                for name, limits in found.items()
                for ending, values in zip(("", "_low", "_high"), limits, strict=True)
            },
            "cost": np.where(self.judged, costs, np.nan),
            **dict(zip(("score_mean", "score_shift"), self.score_means, strict=True)),
            "confidence_level": [self.level] * len(self),
        }


def _counts(values: Array) -> Array:
    """Make counts integers, unless some are estimates or unknown."""
    return values.astype(np.int64) if ((values == values.round()) & (values < 2**53)).all() else values
