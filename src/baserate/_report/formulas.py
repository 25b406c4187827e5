"""The library's formulas as JSON expressions, so that the script evaluates them instead of repeating them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from baserate._stats.measures import MEASURES, Cells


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


def measures() -> dict[str, Any]:
    return {
        name: {
            "tree": ["/", *(part.tree for part in measure.parts(_CELLS))],
            "moves": measure.moves,
            "result": measure.result,
        }
        for name, measure in MEASURES.items()
    }


def margins() -> dict[str, Any]:
    return {name: getattr(_CELLS, name).tree for name in ("positive", "negative", "flagged", "cleared", "total")}
