"""Numbers for people to read. Rounding never makes a rare rate 0 or a near-certain one 1."""

import math
from decimal import Decimal

UNDEFINED = "n/a"
_MOST_DECIMALS = 12
# For each style: its multiplier, the top of its scale, and its minimum number of decimals.
STYLES = {
    "percent": (100, 100, 1),
    "ratio": (1, math.inf, 2),
    "plain": (1, 1, 3),
    "amount": (1, math.inf, 0),
    "unbounded": (1, math.inf, 3),
}


def _not_finite(value: float) -> str:
    return UNDEFINED if math.isnan(value) else "inf" if value > 0 else "-inf"


def _decimals(distance: float, at_least: int, digits: int) -> int:
    """The decimals that show `digits` significant digits of a distance from an end of the scale."""
    if distance <= 0:
        return at_least
    return max(at_least, digits - 1 - math.floor(math.log10(float(f"{distance:.{digits}g}"))))


def number(value: float) -> str:
    """A measure: 0.731, 0.0043, 0.9957, 28.7."""
    if not math.isfinite(value):
        return _not_finite(value)
    size = abs(value)
    if size >= 10:
        return f"{value:,.{1 if size < 1000 else 0}f}"
    if 0 < size < 1e-6:
        return f"{value:.1e}"
    if size < 1:
        return f"{value + 0.0:.{max(_decimals(size, 3, 2), _decimals(1 - size, 3, 2))}f}"
    return f"{value:.3f}"


def at_most(value: float) -> float:
    """A share rounded down to what `number` shows in full, so that a goal that it offers can be met."""
    nearest = Decimal(number(value))
    if float(nearest) <= value:
        return float(nearest)
    return at_most(float(nearest - Decimal(1).scaleb(int(nearest.as_tuple().exponent))))


def percent(value: float) -> str:
    """A share: 36.3%, 1%, 0.05%, 99.96%."""
    if not math.isfinite(value):
        return _not_finite(value)
    size = abs(value) * 100
    if 0 < size < 1e-6:
        return f"{value * 100:.2g}%"
    text = f"{value * 100 + 0.0:.{max(_decimals(size, 1, 3), _decimals(100 - size, 1, 2))}f}"
    return text.rstrip("0").rstrip(".") + "%"


def count(value: float) -> str:
    """A count, which may be an expected one: 2,070, 63.4, 0.04."""
    if not math.isfinite(value):
        return _not_finite(value)
    if abs(value) >= 100 or value == round(value):
        return f"{round(value):,}"
    if abs(value) < 1e-6:
        return f"{value:.1e}"
    return f"{value:.{_decimals(abs(value), 1, 2)}f}".rstrip("0").rstrip(".")


def whole(value: float) -> str:
    """A count rounded for a sentence: 2,070, 63, <1."""
    return "<1" if 0 < value <= 0.5 else count(round(value) if math.isfinite(value) else value)


def _even_decimals(value: float, low: float, high: float, top: float, at_least: int) -> int:
    """Return the decimals that tell the estimate from the ends of its scale, and its limits from each other."""
    # If the estimate is at an end of the scale, its limits decide the decimals.
    judged, digits = ([value], 2) if 0 < abs(value) != top else ([low, high], 1)
    # Where the scale runs on below 0, a value near it is nothing special.
    ends = [top] if low < 0 or value < 0 else [0, top]
    distances = [high - low, *(abs(end - abs(each)) for each in judged for end in ends)]
    needed = (
        _decimals(distance, at_least, digits if i else 1)
        for i, distance in enumerate(distances)
        if math.isfinite(distance)
    )
    return min(max(needed, default=at_least), _MOST_DECIMALS)


def estimate(value: float, low: float, high: float, style: str) -> list[str]:
    """An estimate and its limits, to the same decimals. `style` is among the `STYLES`."""
    scale, top, at_least = STYLES[style]
    value, low, high = value * scale, low * scale, high * scale
    decimals = _even_decimals(value, low, high, top, min(1, at_least) if 10 <= abs(value) < math.inf else at_least)
    return [f"{end:z,.{decimals}f}" if math.isfinite(end) else _not_finite(end) for end in (value, low, high)]


def short(value: float) -> str:
    """For a repr: six digits, or more where those would read as 1."""
    return repr(value) if f"{value:.6g}" == "1" and value != 1 else f"{value:.6g}"


def exact(value: float) -> str:
    """The shortest text that reads back as the same number; for thresholds."""
    return str(value).removesuffix(".0")


def pvalue(value: float) -> str:
    """As journals write it: 0.617, 0.019, <0.001."""
    if not math.isfinite(value):
        return _not_finite(value)
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def from_text(text: str) -> float:
    """`0.01`, `1%` or `1/100` as a float, with one rounding. Raises ArithmeticError for anything else."""
    top, slash, bottom = text.removesuffix("%").partition("/")
    share = Decimal(top) / (Decimal(bottom) if slash else 1)
    return float(share / 100 if text.endswith("%") else share)
