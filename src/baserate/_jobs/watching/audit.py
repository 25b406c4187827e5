"""Reading an audit: a labelled sample of the data, which has their columns and a label of its own."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baserate._core.results.decision import Decision
from baserate._jobs.watching.counting import count, roles_for
from baserate._jobs.watching.periods import Periods, periods_of
from baserate._jobs.watching.totals import Counted, Totals
from baserate._reading.request import TICKETS, FileOptions, Roles
from baserate._reading.sources import Inputs
from baserate._wording import checks
from baserate._wording.messages import Note, Option, bad_input, msg
from baserate.errors import InputError

# The audit may stand for this share more or fewer rows than the data have, beyond so many standard errors.
_LEEWAY, _CRITICAL_Z = 0.1, 4


def count_audit(audit: Any, label: str, roles: Roles, decision: Decision, missing_values: Any) -> Counted:
    if isinstance(missing_values, Mapping):
        missing_values = {label if name == roles.label else name: each for name, each in missing_values.items()}
    if roles.frequency and roles.sample_weight:
        checks.unused(
            {"audit": True}, ["audit"], msg("{a} and {b} together", a=Option("frequency"), b=Option("sample_weight"))
        )
    same = {name: getattr(roles, name) for name in ("miss_cost", "cluster", "nan_policy")}
    # A line was drawn once, however many rows it stands for.
    same["sample_weight"] = roles.sample_weight or roles.frequency

    def counted(**labels: Any) -> Counted:
        inputs, periods = Inputs(audit, FileOptions(), missing_values), [name for name, _ in roles.by]
        own = roles_for(inputs, label, roles.scores[0], periods, decision, **same, **labels)
        if (found := count(inputs, own, decision, False)).heaviest is None:
            raise bad_input(
                "There is no column {name:quote}, so it cannot be weighted. Give the file that sample wrote.",
                name=TICKETS,
            )
        return found

    # It may be labelled as the data are, or with the 1 and 0 that `sample` asks for.
    if roles.pos_label is not None or roles.neg_label is not None:
        with contextlib.suppress(InputError):
            return counted(pos_label=roles.pos_label, neg_label=roles.neg_label)
    try:
        return counted()
    except InputError as error:
        raise bad_input("In the audit: {text}", text=error) from None


@dataclass(frozen=True)
class Audit:
    """An audit's counts, and the data's `periods` with the audit's own values of them."""

    counted: Counted
    periods: Periods

    @classmethod
    def of(cls, counted: Counted, periods: Periods, every: str | None) -> "Audit":
        own = periods_of(list(counted.totals), every, in_order=True)
        numbers = {name: i for i, name in enumerate(periods.names)}
        of_value = {value: numbers[own.names[i]] for value, i in own.of_value.items() if own.names[i] in numbers}
        if others := [name for name in own.names if name not in numbers]:
            text = msg("The audit has rows of {names:list}, which the data do not have.", names=others)
            if not of_value:
                raise bad_input("{text} Draw it from the data that are watched.", text=text)
            counted = replace(counted, notes=(*counted.notes, Note("rows_left_out", text)))
        return cls(counted, replace(periods, of_value=of_value))

    def totals_beside(self, data: Totals) -> Totals:
        """Return the audit's totals. Refuse it if it stands for other rows than the data's, as for a wider segment."""
        found = self.counted.by_period(self.periods)
        audited, rows = found.weights.sum(), data.weights[found.weights.any(axis=(1, 2))].sum()
        if abs(audited - rows) > _LEEWAY * rows + _CRITICAL_Z * np.sqrt(found.squares.sum()):
            text = msg(
                "The audit stands for {audited:whole} rows, but its periods have {rows:whole}.",
                audited=audited,
                rows=rows,
            )
            raise bad_input("{text} Draw it from the data that are watched.", text=text)
        return found
