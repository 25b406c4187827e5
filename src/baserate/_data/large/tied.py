"""Heavily tied rows, condensed in one pass into each pair of label and score with its frequency."""

from collections.abc import Iterable
from dataclasses import replace

from baserate._data import labels
from baserate._data.columns import Categories, Columns, Numbers
from baserate._data.roles import Roles
from baserate._data.rows import Rows
from baserate._stats.ties import KINDS, Ties


def condensed(blocks: Iterable[Columns], roles: Roles) -> Rows | None:
    """Rows with frequencies that stand for all the blocks' rows, or None as soon as they prove too varied."""
    (score,) = roles.scores
    ties, empty = Ties(), True
    codes: dict[object, int] = {}
    for block in blocks:
        column, scores = block.categories[roles.label], block.numbers[score]
        known = [codes.setdefault(value, len(codes)) for value in column.values]
        if len(codes) >= KINDS or scores.missing is not None:
            return None
        if not ties.add(scores.values, labels.classes_of(column, known) + 1):
            return None
        empty = False
    if empty:
        return None
    values, kinds, sizes = ties.rows()
    frequency = f"{score} frequency"
    numbers = {score: Numbers(values), frequency: Numbers(sizes)}
    columns = Columns(numbers, {roles.label: Categories(kinds - 1, list(codes))})
    return Rows.of(columns, replace(roles, frequency=frequency))
