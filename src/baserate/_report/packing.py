"""Numbers on their way into the page, without rounding."""

import base64
import json
import math
from fractions import Fraction
from typing import Any

import numpy as np

from baserate._analysis import Estimate, columns_of

Json = dict[str, Any]
BYTES_PER_NUMBER = 8 * 4 / 3


def column(values: Any, *, for_drawing: bool = False) -> Json:
    """Floats in base 64. Those that are only drawn need half the bits."""
    kind = "f4" if for_drawing else "f8"
    return {f"${kind}": base64.b64encode(np.asarray(values, f"<{kind}").tobytes()).decode()}


def fraction(value: Any) -> Json:
    return {"$fraction": [str(part) for part in Fraction(value).as_integer_ratio()]}


def number(value: float | None) -> Any:
    """JSON has no NaN or infinity."""
    if value is None:
        return None
    return float(value) if math.isfinite(value) else {"$number": json.dumps(float(value))}


def estimate(found: Estimate | float) -> Json:
    columns = columns_of(found)
    if not isinstance(found, Estimate):
        return {"value": number(found)}
    return {key: number(columns[key]) for key in ("value", "low", "high")} | {"method": found.method}


def dumps(data: Any) -> str:
    """JSON in which no name from the data can end the script element around it."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")
