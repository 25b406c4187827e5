"""Results that are treated as coming from separate subjects must do so."""

import math

import numpy as np

from baserate._data.rows import LabelOrder
from baserate._evidence.base_rate import SampleId
from baserate._text import checks
from baserate._text.messages import Option, bad_input


def _may_share_subjects(first: SampleId, second: SampleId) -> bool:
    """Sorted labels prove nothing either way, so there the same labels or the same class totals leave a doubt."""
    if not first.fingerprints.isdisjoint(second.fingerprints):
        return True
    ours, theirs = ([each for each in one.fingerprints if isinstance(each, LabelOrder)] for one in (first, second))
    if any(a.rows == b.rows and np.array_equal(a.first, b.first) for a in ours for b in theirs):
        return True
    # Counts that were typed in have no fingerprint, and no rows to pair.
    from_rows = bool(first.fingerprints and second.fingerprints)
    return from_rows and math.isclose(first.positive, second.positive) and math.isclose(first.negative, second.negative)


def require_separate(first: SampleId, second: SampleId, separate: bool, paired: str) -> None:
    """`paired` is the call that uses the pairing."""
    if not checks.flag("separate", separate) and _may_share_subjects(first, second):
        raise bad_input(
            "These two results seem to come from the same subjects, and taking them as separate would be wrong. Use "
            "{paired}, which pairs the rows. If the subjects do differ, pass {option}.",
            paired=paired,
            option=Option("separate", True),
        )
