"""Whether a watch passes: the model is not shown to be worse, the labels are credible, and the user's rules hold."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baserate._core.analysis.gate import ALWAYS_MET, Verdict, cannot_check, cannot_fail
from baserate._core.analysis.question import Requirement
from baserate._formulas.parallel import Array
from baserate._jobs.watching import text
from baserate._jobs.watching.history import History
from baserate._jobs.watching.tables import RATES
from baserate._wording import checks, numbers
from baserate._wording.messages import Note, Option, msg

_SHARES = (*RATES, "specificity")
_RANGES = {
    **dict.fromkeys(_SHARES, (0, 1)),
    **dict.fromkeys(("rows", "alerts", "cost"), (0, math.inf)),
    "score_shift": (-math.inf, math.inf),
}
_WITHOUT_LABELS = ("rows", "alerts", "positive_rate", "score_shift")


def requirements_of(given: Any, *, labelled: bool, priced: bool) -> list[Requirement]:
    """Parse the rules, and refuse any that could not be checked, or could not fail."""
    found = [Requirement.of(each, list(_RANGES)) for each in checks.several(given)]
    for wanted in found:
        if wanted.score or wanted.of_difference:
            raise cannot_check(wanted, msg("one score is watched. Name only a measure, such as ppv."))
        if wanted.needs_interval and wanted.measure not in _SHARES:
            raise cannot_check(wanted, msg("that measure has no interval here. Ask it of the estimate."))
        if wanted.measure == "cost" and not priced:
            raise cannot_check(wanted, msg("it needs {option}.", option=Option("miss_cost")))
        if wanted.measure not in _WITHOUT_LABELS and not labelled:
            raise cannot_check(wanted, msg("it needs {option}.", option=Option("y_true")))
        if all(map(wanted.holds_for, _RANGES[wanted.measure])):
            raise cannot_fail(wanted, ALWAYS_MET)
    return found


def _values(history: History, wanted: Requirement) -> Array:
    if wanted.measure not in _SHARES:
        return np.asarray(history.columns[wanted.measure], float)
    limits = history.rates["fpr"].complement() if wanted.measure == "specificity" else history.rates[wanted.measure]
    return np.asarray(getattr(limits, wanted.end))


def _periods_to_check(history: History, wanted: Requirement, values: Array) -> Array:
    """Pass over the periods whose labels are still to come, and those with nothing to count, such as no positive."""
    if wanted.measure in _WITHOUT_LABELS:
        return np.ones(len(history), bool)
    late = history.labels == "late"
    if late.all() and history.delay is not None:
        reason = msg("every period is younger than {option}. Give older ones too.", option=Option("delay"))
        raise cannot_check(wanted, reason)
    shown = history.has_both_sides | ((history.labels == "alerts_only") & (wanted.measure == "ppv"))
    empty = shown & (wanted.measure != "cost") & np.isnan(values)
    awaited = late | history.labelling.awaited.any(axis=1) & ~shown
    return np.asarray(~empty & (~awaited | awaited.all()))


def _unmet(history: History, wanted: Requirement, values: Array, checked: Array) -> Iterator[Note]:
    for i in np.flatnonzero(checked).tolist():
        if not wanted.holds_for(values[i]):
            period = history.periods.names[i]
            found = msg("not known, for lack of labels") if math.isnan(values[i]) else numbers.short(values[i])
            said = msg("{requirement} fails: it is {value}", requirement=wanted.text, value=found)
            yield Note(
                "requirement_failed", str(msg("{text} ({places:join}).", text=said, places=[period])), group=period
            )


@dataclass(frozen=True)
class WatchVerdict(Verdict):
    """The user's checks, and every failure. `unknown` counts the periods without a verdict, of all `periods`."""

    unknown: int
    periods: int

    def lines(self) -> list[object]:
        codes = [note.code for note in self.failures]
        unmet = tuple(note for note in self.failures if note.code == "requirement_failed")
        lines: list[object] = []
        if "model_worse" in codes:
            lines.append(msg("Failed: the model is shown to be worse."))
        if "unreviewed_as_negative" in codes:
            lines.append(msg("Failed: the labels cannot be right."))
        if not self.failures and self.unknown == self.periods:
            lines.append(msg("Nothing shows that the model is worse, but no period could be judged."))
        elif not self.failures and self.unknown:
            said = msg(
                "Passed: the model is not shown to be worse, but {n:# period|# periods} could not be judged.",
                n=self.unknown,
            )
            lines.append(said)
        elif not self.failures:
            lines.append(msg("Passed: the model is not shown to be worse."))
        return [*lines, *(Verdict(self.checks, unmet).lines() if unmet or (self.checks and not self.failures) else ())]


def verdict(history: History, requirements: Sequence[Requirement]) -> WatchVerdict:
    names = history.periods.names
    failures = [
        Note("model_worse", str(text.of_change(history, each)), group=names[each.periods[0]])
        for each in text.latest_first(history.slips)
    ]
    for first in history.not_credible[:1]:
        failures.append(Note("unreviewed_as_negative", str(text.of_unreviewed(history)), group=names[first]))
    count = 0
    for wanted in requirements:
        checked = _periods_to_check(history, wanted, values := _values(history, wanted))
        failures += _unmet(history, wanted, values, checked)
        count += int(checked.sum())
    return WatchVerdict(count, tuple(failures), int((history.verdicts == "unknown").sum()), len(history))
