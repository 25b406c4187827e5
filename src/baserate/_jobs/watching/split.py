"""Splitting a change in precision into the part that is due to the prevalence and the part due to the model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from baserate._formulas.measures import precision
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits
from baserate._jobs.watching.tables import Expected, Tables

PARTS = ("ppv_change", "due_to_prevalence", "due_to_model")
_INPUTS = ("prevalence", "sensitivity", "fpr")
_POINTS = 9


def _parts(values: Sequence[Any]) -> Array:
    """Average the two orders of change: the prevalence first, and the rates first. `values` are old, then new."""
    old, new = values[:3], values[3:]
    (before, new_rates), (new_prevalence, after) = (
        [np.nan_to_num(precision(recall, fpr, prevalence)) for _, recall, fpr in (old, new)]
        for prevalence, *_ in (old, new)
    )
    of_prevalence = (new_prevalence - before + after - new_rates) / 2
    return np.array([after - before, of_prevalence, after - before - of_prevalence])


def split(tables: Tables, expected: Expected, level: float) -> dict[str, Limits]:
    """Return the change in each table's precision and its two parts, with MOVER limits over all five estimates."""
    old = [expected.rate(name).limits(level) for name in _INPUTS]
    # A class that is absent is taken at the expected rate, though it might have had any.
    new = [
        Limits(*(np.where(np.isnan(end), unseen, end) for end, unseen in zip(found, (usual.value, 0, 1), strict=True)))
        for found, usual in zip((tables.limits(name, level) for name in _INPUTS), old, strict=True)
    ]
    values = [each.value for each in (*old, *new)]
    parts, ppv = _parts(values), tables.limits("ppv", level)
    arms = np.zeros((2, len(PARTS), len(tables.cells)))
    # The new precision has limits of its own, which hold with few positives too.
    arms[:, 0] = (np.array(ppv[1:]) - ppv.value) ** 2
    for i, limits in enumerate((*old, *new)):
        # A part may peak between the limits.
        tried = np.linspace(limits.low, limits.high, _POINTS)
        moves = np.array([_parts([*values[:i], each, *values[i + 1 :]]) - parts for each in (limits.value, *tried)])
        moves[:, 0] *= i < len(old)
        arms += np.array([moves.min(axis=0), moves.max(axis=0)]) ** 2
    parts[:, np.isnan(ppv.value + tables.value("prevalence"))] = np.nan
    low, high = (parts - np.sqrt(arms[0])).clip(-1), (parts + np.sqrt(arms[1])).clip(max=1)
    return {name: Limits(*each) for name, *each in zip(PARTS, parts, low, high, strict=True)}
