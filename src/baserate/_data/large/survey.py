"""Judging streamed rows as a whole: the label rule, and the error that the same rows would raise in memory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from baserate._data import labels
from baserate._data.columns import Categories, Columns
from baserate._data.large import refusals
from baserate._data.large.scan import Block
from baserate._data.roles import Roles
from baserate._data.rows import Rows, Scored, absent, refuse_missing
from baserate._text.messages import Message
from baserate.errors import InputError

# Up to this many values, comparing with each is faster than a sort.
_FEW = 8


@dataclass(frozen=True)
class Labelling:
    """The class of every label value in the source. The counts are of the stored rows, usable or not."""

    roles: Roles
    classes: Mapping[object, int]
    positives: int
    rows: int
    unlabelled: int

    def rows_of(self, block: Columns) -> Rows:
        values = block.categories[self.roles.label].values
        if not all(value in self.classes for value in values):
            raise refusals.changed()
        return Rows.of(block, self.roles, [self.classes[value] for value in values])

    def scored(self, block: Block) -> Scored | None:
        """The block's usable rows, or None if it has a fault. Only `first_fault` can word that for the whole source."""
        try:
            return replace(self.rows_of(block), links=block.links).scored(self.roles.scores[0])
        except InputError:
            return None


def _sizes(column: Categories) -> list[tuple[int, int]]:
    """Each value's number of rows and its first row."""
    if len(column.values) <= _FEW:
        matches = (column.codes == code for code in range(len(column.values)))
        return [(int(np.count_nonzero(same)), int(same.argmax())) for same in matches]
    codes, firsts, sizes = np.unique(column.codes, return_index=True, return_counts=True)
    return list(zip(sizes[codes >= 0].tolist(), firsts[codes >= 0].tolist(), strict=True))


def label(blocks: Iterable[Columns], roles: Roles) -> Labelling:
    sizes: dict[object, int] = {}
    places: list[Message] = []
    rows = 0
    for block in blocks:
        column = block.categories[roles.label]
        rows += len(column.codes)
        for value, (size, first) in zip(column.values, _sizes(column), strict=True):
            if value not in sizes:
                places.append(block.where(first))
            sizes[value] = sizes.get(value, 0) + size
        if len(sizes) > refusals.most_labels(roles):
            raise refusals.too_many_labels(roles)
    # One row for each value stands in for the column, so that an error can say where a stray label first occurs.
    firsts, counts = Categories(np.arange(len(sizes)), list(sizes)), list(sizes.values())
    classes = labels.of_roles(roles, firsts, places.__getitem__, lambda: counts)
    positives = sum(size for size, kind in zip(counts, classes, strict=True) if kind == labels.POSITIVE)
    labelled = sum(size for size, kind in zip(counts, classes, strict=True) if kind != labels.MISSING)
    return Labelling(roles, dict(zip(sizes, classes, strict=True)), positives, rows, rows - labelled)


def first_fault(blocks: Iterable[Columns], labelling: Labelling) -> InputError:
    """The error for rows of which some block has failed its checks.

    As in memory, missing labels come first, then missing scores, frequencies and weights, wherever each occurs.
    """
    roles, (score,) = labelling.roles, labelling.roles.scores
    lenient = replace(roles, nan_policy="omit")
    counts = [0, 0]
    places: tuple[list[Message], list[Message]] = [], []
    amounts: dict[int, InputError] = {}
    for block in blocks:
        rows = labelling.rows_of(block)
        for i, missing in enumerate((rows.classes == labels.MISSING, absent(block.numbers[score]))):
            if missing is not None and (roles.nan_policy == "raise" if i else roles.refuses_unlabelled):
                found = np.flatnonzero(rows.in_play(missing))
                counts[i] += len(found)
                places[i].extend(block.where(row) for row in found[: 3 - len(places[i])].tolist())
        for i, checked in enumerate((replace(lenient, sample_weight=None), lenient)):
            try:
                replace(rows, roles=checked).scored(score)
            except InputError as error:
                amounts.setdefault(i, error)
    for name, count, first in zip((roles.label, score), counts, places, strict=True):
        if count:
            return refuse_missing(name, count, first, is_label=name == roles.label)
    return amounts[min(amounts)] if amounts else refusals.changed()
