"""A condition on a result, such as `ppv.low>=0.5`. It is parsed, and never evaluated as code."""

import math
import operator
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from baserate._analysis.calibration import CALIBRATION_MEASURES
from baserate._analysis.detail import ALONG, DIFFERENCES, OTHER_NAMES
from baserate._evidence.costs import COSTS
from baserate._evidence.evidence import AREAS
from baserate._stats.measures import MEASURES, Cells
from baserate._text import numbers
from baserate._text.labels import LABELS, is_rate
from baserate._text.messages import Option, bad_input
from baserate.errors import InputError

_SIGNS = {">=": operator.ge, "<=": operator.le, "≥": operator.ge, "≤": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(r"\s*([a-z]\w*)(?:\.(\w+))?\s*(>=|<=|[≥≤<>])\s*(\S{1,40})\s*", re.ASCII)
_EXPECTED = tuple(f"expected_{cell}" for cell in (*Cells._fields, "indeterminate"))
_COUNTS = ("n_positive", "n_negative", "n_clusters", *Cells._fields, *_EXPECTED)
_NAMES = (
    *MEASURES,
    *AREAS,
    *ALONG,
    *COSTS,
    *CALIBRATION_MEASURES,
    *_COUNTS,
    *(k for k in LABELS if "indeterminate" in k),
)
_ENDS, _TESTS = ("value", "low", "high"), ("pvalue", "pvalue_adjusted")
_DIFFERENCE = "_difference"


def _unreadable(text: object) -> InputError:
    return bad_input(
        "{option} cannot be read. Write a measure, a sign and a number, in quotes, as in {example}.",
        option=Option("require", text),
        example=Option("require", "ppv.low>=0.5"),
    )


def _limit(text: str, written: str) -> float:
    try:
        limit = numbers.from_text(written)
    except (ArithmeticError, ValueError):
        raise _unreadable(text) from None
    if not math.isfinite(limit):
        raise _unreadable(text)
    return limit


@dataclass(frozen=True)
class Requirement:
    """`end` is a key of the measure's row. With no `score`, it is for them all."""

    text: str
    score: str | None
    measure: str
    of_difference: bool
    end: str
    sign: str
    limit: float

    @classmethod
    def of(cls, text: Any) -> "Requirement":
        if not isinstance(text, str):
            raise _unreadable(text)
        score, _, rest = text.replace("：", ":").rpartition(":")
        if not (parts := _FORM.fullmatch(unicodedata.normalize("NFKC", rest).replace("\u2212", "-").lower())):
            raise _unreadable(text)
        of_difference, end = parts[1].endswith(_DIFFERENCE), parts[2] or "value"
        measure = "_at_".join(OTHER_NAMES.get(n, n) for n in parts[1].removesuffix(_DIFFERENCE).split("_at_"))
        names, ends = (DIFFERENCES, _ENDS + _TESTS) if of_difference else (_NAMES, _ENDS)
        for name, known in ((measure, names), (end, ends)):
            if name not in known:
                raise bad_input(
                    "{option} names {name:quote}, which is not known there. Choose from {choices:join}.",
                    option=Option("require", text),
                    name=name + _DIFFERENCE if known is DIFFERENCES else name,
                    choices=[each + _DIFFERENCE for each in known] if known is DIFFERENCES else known,
                )
        limit = _limit(text, parts[4])
        if abs(limit) > 1 and (is_rate(measure) or measure in AREAS or end in _TESTS):
            raise bad_input(
                "{option} compares a share with a number above 1. For a percentage, add the percent sign.",
                option=Option("require", text),
            )
        return cls(text.strip(), score.strip() or None, measure, of_difference, end, parts[3], limit)

    @property
    def needs_interval(self) -> bool:
        return self.end in ("low", "high")

    @property
    def is_of_a_test(self) -> bool:
        return self.end in _TESTS

    def holds_for(self, value: float) -> bool:
        """NaN meets nothing."""
        return bool(_SIGNS[self.sign](value, self.limit))
