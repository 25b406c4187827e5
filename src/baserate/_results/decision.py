"""A cut-off that was stored, to be applied to new scores."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from baserate._analysis import Estimate
from baserate._data.columns import FileOptions
from baserate._data.decisions import EXPECTED, Document
from baserate._data.grades import Grading
from baserate._data.inputs import Inputs
from baserate._data.rows import absent
from baserate._data.scale import Scale, as_given
from baserate._results.matrix import Counts
from baserate._results.public import Public
from baserate._stats.tally import orient
from baserate._text.messages import bad_input, speaking, without_options
from baserate._text.note import Note, warn
from baserate.errors import InputWarning


def scale_of(stored: Document) -> Scale:
    score = stored["score"]
    return Scale(np.dtype(score["type"]), score["lower_is_positive"], grades=tuple(score["grades"]))


def threshold_of(stored: Document) -> Any:
    """It remembers the type that it must be compared in."""
    scale, threshold = scale_of(stored), stored["threshold"]
    if threshold is None:
        return scale.nobody
    if threshold in scale.grades:
        return threshold
    return scale.typed(float(threshold) if isinstance(threshold, str) else threshold)


@dataclass(frozen=True, repr=False)
class Decision(Public[Document]):
    """A stored cut-off, and what was expected of it. `ConfusionMatrix.save` writes one, and `br.load` reads it."""

    def __repr__(self) -> str:
        names = "score", "threshold", "lower_is_positive", "threshold_rule", "prevalence"
        return f"Decision({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    @property
    def score(self) -> str | None:
        """The score's name, if it had one."""
        name: str | None = self._inner["score"]["name"]
        return name

    @property
    def lower_is_positive(self) -> bool:
        """Whether it flags the scores at or below the threshold, and not those at or above."""
        return bool(self._inner["score"]["lower_is_positive"])

    @property
    def threshold(self) -> Any:
        """The exact cut-off: a number, or the name of a grade. It is infinite if nobody is flagged."""
        return as_given(threshold_of(self._inner))

    @property
    def threshold_rule(self) -> str:
        """Either "fixed", or the criterion or constrained measure that chose the cut-off."""
        return str(self._inner["rule"]["name"])

    @property
    def prevalence(self) -> float:
        """The prevalence that `expected` is for."""
        return float(self._inner["prevalence"])

    @property
    def counts(self) -> Counts:
        """The study's own cells. With weights, their sums."""
        return Counts(**self._inner["counts"])

    @property
    def expected(self) -> dict[str, Estimate]:
        """What new data should give as "sensitivity", "specificity", "ppv", "npv" and "positive_rate", with intervals.

        They are corrected for optimism if the study's own rows chose the cut-off.
        """

        def estimate(stored: Document) -> Estimate:
            best = "value" if stored["corrected"] is None else "corrected"
            value, low, high = (math.nan if stored[key] is None else stored[key] for key in (best, "low", "high"))
            method, level = stored["method"], self._inner["confidence_level"]
            return Estimate(
                value=value, low=min(low, value), high=max(high, value), method=method, confidence_level=level
            )

        return {name: estimate(self._inner["expected"][name]) for name in EXPECTED}

    @property
    def notes(self) -> tuple[Note, ...]:
        """The cautions that went with the cut-off."""
        return tuple(Note(note["code"], note["message"]) for note in self._inner["notes"])

    @overload
    def predict(self, scores: float | str | np.generic, *, language: str | None = None) -> bool: ...

    @overload
    def predict(self, scores: Any, *, language: str | None = None) -> NDArray[np.bool_]: ...

    def predict(self, scores: Any, *, language: str | None = None) -> bool | NDArray[np.bool_]:
        """Whether each score is flagged. A missing one is an error.

        Args:
            scores: A list, or a NumPy, pandas, polars or Arrow array; or one score, which gives one bool. Floats are
                compared in the narrower of their own type and the one that the decision was made in.
            language: "en" or "ja", for errors.
        """
        if not isinstance(scores, Iterable) or isinstance(scores, str) or getattr(scores, "ndim", None) == 0:
            return bool(self.predict(np.reshape(scores, 1), language=language)[0])
        with speaking(language), without_options():
            stored, inputs = scale_of(self._inner), Inputs(None, FileOptions())
            name = inputs.number("scores", scores)
            inputs.scores = {name: Grading(stored.grades)} if stored.grades else {}
            columns = inputs.load()
            column = columns.numbers[name]
            if (missing := absent(column)) is not None:
                raise bad_input(
                    "The score is missing in {n:# row|# rows}, first at {where}. A decision has no answer for those: "
                    "fill them in, or handle them apart.",
                    n=np.count_nonzero(missing),
                    where=columns.where(int(missing.argmax())),
                )
            for note in columns.notes:
                warn(note, InputWarning)
            if self._inner["threshold"] is None:
                return np.zeros(len(column.values), bool)
            scale = Scale(column.values.dtype, stored.lower_is_positive, column.censored, column.grades)
            return orient(column.values, scale.lower_is_positive) >= scale.cut(threshold_of(self._inner))
