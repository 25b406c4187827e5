"""What the page's script is handed: unrounded numbers, the measures' formulas, and the slider's prevalences."""

import base64
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from baserate._core.analysis.analysis import MOST_GROUPS_COMPARED, Analysis, Test
from baserate._core.analysis.finding import Finding
from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Estimate, columns_of
from baserate._formulas.measures import MEASURES, Cells
from baserate._wording import numbers

Json = dict[str, Any]
BYTES_PER_NUMBER = 8 * 4 / 3

SAMPLE = "sample"
_GRID = (
    *(float(f"{digits}e{power}") for power in (-4, -3, -2) for digits in (1, 1.5, 2, 3, 5, 7)),
    *(0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9, 0.99),
)
_USUAL_START = "0.01"


def column(values: Any, *, for_drawing: bool = False) -> Json:
    """Encode an array of floats in base 64, as float32 if it is only for drawing."""
    kind = "f4" if for_drawing else "f8"
    return {f"${kind}": base64.b64encode(np.asarray(values, f"<{kind}").tobytes()).decode()}


def fraction(value: Any) -> Json:
    return {"$fraction": [str(part) for part in Fraction(value).as_integer_ratio()]}


def number(value: float | None) -> Any:
    """Encode a float for JSON, which has no NaN or infinity."""
    if value is None:
        return None
    return float(value) if math.isfinite(value) else {"$number": json.dumps(float(value))}


def estimate(found: Estimate | float) -> Json:
    if not isinstance(found, Estimate):
        return {"value": number(found)}
    columns = columns_of(found)
    return {key: number(columns[key]) for key in ("value", "low", "high")} | {"method": found.method}


def dumps(data: Any) -> str:
    """JSON in which no name from the data can end the script element around it."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def _operator(sign: str, reflected: bool = False) -> Callable[["_Term", Any], "_Term"]:
    def apply(self: "_Term", other: Any) -> "_Term":
        operands = [self.tree, other.tree if isinstance(other, _Term) else other]
        return _Term([sign, *(reversed(operands) if reflected else operands)])

    return apply


@dataclass(frozen=True)
class _Term:
    """Records the arithmetic done to it. A tree is a cell's name, a number, or [sign, left, right]."""

    tree: Any

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __pow__ = _operator("^")


_CELLS = Cells(*map(_Term, Cells._fields))


def measure_formulas() -> dict[str, Any]:
    return {
        name: {
            "tree": ["/", *(part.tree for part in measure.parts(_CELLS))],
            "moves": measure.depends_on_prevalence,
            "result": measure.result,
        }
        for name, measure in MEASURES.items()
    }


def margin_formulas() -> dict[str, Any]:
    return {name: getattr(_CELLS, name).tree for name in ("positive", "negative", "flagged", "cleared", "total")}


@dataclass(frozen=True)
class SliderStops:
    """The prevalences on the slider, by their keys in the page's address. A sample's own is not among them.

    `many_groups` has the subgroups, if there are too many to resample each one at every stop.
    """

    asked: dict[str, BaseRate]
    grid: dict[str, BaseRate]
    many_groups: frozenset[str]

    @classmethod
    def of(cls, analysis: Analysis) -> "SliderStops":
        asked: dict[str, BaseRate] = {}
        for prevalence in dict.fromkeys(finding.prevalence for finding in analysis.findings):
            if prevalence.measured:
                asked[f"measured{1 + sum(bool(each.measured) for each in asked.values())}"] = prevalence
            elif prevalence.known and not prevalence.from_sample:
                asked.setdefault(numbers.exact(prevalence.value), prevalence)
        grid = {key: BaseRate.given(p) for p in _GRID if (key := numbers.exact(p)) not in asked}
        return cls(asked, grid, frozenset(analysis.subgroups if len(analysis.subgroups) > MOST_GROUPS_COMPARED else ()))

    def resampled_for(self, finding: Finding) -> dict[str, BaseRate]:
        """The grid's stops at which a finding's group is resampled. For one of many, at most the opening one."""
        if finding.group not in self.many_groups:
            return self.grid
        start = self.start(finding.prevalence.from_sample)
        return {key: each for key, each in self.grid.items() if key == start}

    @property
    def measured(self) -> dict[str, BaseRate]:
        return {key: prevalence for key, prevalence in self.asked.items() if prevalence.measured}

    def uncertain(self, own: BaseRate) -> dict[str, BaseRate]:
        """The prevalences that are not exact. The script cannot reweight an interval to them."""
        return ({SAMPLE: own} if own.from_sample else {}) | self.measured

    def uncertain_for(self, test: Test) -> dict[str, BaseRate]:
        """Those, for one test. To the whole sample, the prevalence that its groups share is its own."""
        own = test.first.prevalence
        shared = [each.prevalence for each in test.asked if each.curve and each.curve.base_rate.from_sample]
        return {key: own if each in shared else each for key, each in self.uncertain(own).items()}

    def key(self, prevalence: BaseRate) -> str | None:
        if not prevalence.known:
            return None
        if prevalence.measured:
            return next(key for key, each in self.asked.items() if each == prevalence)
        return SAMPLE if prevalence.from_sample else numbers.exact(prevalence.value)

    def start(self, has_sample: bool) -> str:
        """Return the key of the stop that the page opens at, avoiding 0 and 100% if it can."""
        inner = [key for key, prevalence in self.asked.items() if 0 < prevalence.value < 1]
        return next(iter(inner or self.asked), SAMPLE if has_sample else _USUAL_START)

    def packed(self) -> list[Json]:
        return [
            {
                "key": key,
                "share": fraction(prevalence.exact),
                "source": prevalence.source,
                "asked": key in self.asked,
                "described": str(prevalence.describe()),
                "notes": [note.message for note in prevalence.notes],
            }
            for key, prevalence in {**self.asked, **self.grid}.items()
        ]
