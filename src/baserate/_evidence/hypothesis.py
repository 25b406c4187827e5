"""What a difference is tested against, and the finished test."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from baserate._evidence.estimate import Confidence, Difference
from baserate._stats import paired
from baserate._stats.proportions import Limits
from baserate._text import checks
from baserate._text.labels import is_ratio
from baserate._text.messages import Option, bad_input
from baserate._text.note import Note

_BETTER_LOWER = ("lr_neg", "fpr", "fnr")


@dataclass(frozen=True)
class Tested:
    """A difference's limits, and the p values against its being below and above the null."""

    limits: Limits
    tails: tuple[float, float]
    method: str
    statistic: float | None = None
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Hypothesis:
    """A measure with a margin is tested for non-inferiority: on one side, against a loss of that much."""

    alternative: str = "two-sided"
    margins: tuple[tuple[str, float], ...] = ()

    @classmethod
    def of(cls, alternative: str, margins: Mapping[str, Any]) -> "Hypothesis":
        checked = (
            (name, checks.positive("margin", m) if is_ratio(name) else checks.share("margin", m, ends=False))
            for name, m in margins.items()
            if m is not None
        )
        return cls(checks.choice("alternative", alternative, paired.ALTERNATIVES), tuple(checked))

    @classmethod
    def about(cls, measure: str, alternative: str, margin: Any) -> "Hypothesis":
        """For one measure, where a side that contradicts the margin's could apply to nothing."""
        found = cls.of(alternative, {measure: margin})
        if checks.is_given(alternative) and alternative != found.side(measure):
            raise bad_input(
                "A margin tests that the first is not worse, which {option} contradicts. Leave that out, and put the "
                "new test first.",
                option=Option("alternative", alternative),
            )
        return found

    def margin(self, measure: str) -> float | None:
        return dict(self.margins).get(measure)

    def side(self, measure: str) -> str:
        if self.margin(measure) is None:
            return self.alternative
        return "less" if measure in _BETTER_LOWER else "greater"

    def null(self, measure: str) -> float:
        margin = self.margin(measure) or 0.0
        return -margin if margin and self.side(measure) == "greater" else margin

    def difference(
        self, measure: str, test: Tested, confidence: Confidence, sizes: Sequence[int], notes: Sequence[Note]
    ) -> Difference:
        value, low, high = map(float, test.limits)
        defined = not math.isnan(value)
        return Difference(
            value=value,
            low=min(low, value) if defined else math.nan,
            high=max(high, value) if defined else math.nan,
            method=test.method,
            confidence_level=confidence.level,
            notes=(*notes, *test.notes),
            pvalue=float(paired.pvalue(*test.tails, self.side(measure))) if defined else math.nan,
            statistic=test.statistic,
            n_positive=sizes[0],
            n_negative=sizes[1],
            margin=self.margin(measure),
        )
