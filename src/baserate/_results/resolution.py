"""Saying when a sample has too few negatives for the prevalence that it is asked about."""

import itertools
import math
from collections.abc import Iterator, Sequence

from baserate._results.note import Note
from baserate._results.observed import Observed
from baserate._results.prevalence import Setting
from baserate._stats import areas
from baserate._text.messages import msg

_LARGEST_GAP = 0.25


def resolution_notes(observed: Observed, settings: Sequence[Setting], values: Sequence[float]) -> Iterator[Note]:
    """A note for each prevalence at which one more negative, above every score, would undo the average precision."""
    negatives = observed.tally.n_negative
    verdicts = areas.unresolved(observed.tally, [setting.value for setting in settings], values, _LARGEST_GAP)
    unresolved = list(itertools.compress(settings, verdicts))
    for setting, corrected in zip(unresolved, observed.corrected_at([s.value for s in unresolved]), strict=True):
        text = msg(
            "{n:# negative|# negatives} cannot resolve a prevalence of {prevalence:percent}: average precision rests "
            "on too few high-scoring negatives, and tends to run high. Corrected by extrapolation, it is "
            "{corrected:number}. Trust the interval over either.",
            n=negatives,
            prevalence=setting.value,
            corrected=corrected,
        )
        floor = math.ceil(10 * (1 - setting.exact) / setting.exact)
        if negatives < floor:
            text = msg(
                "{text} At least {floor:count} negatives are needed ({more:count} more).",
                text=text,
                floor=floor,
                more=floor - negatives,
            )
        yield Note("unresolved", text, prevalence=setting.value)
