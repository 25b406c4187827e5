"""Dividing the rows into those that a cut-off is chosen in, and those that it is judged in."""

from dataclasses import dataclass

import numpy as np

from baserate._data import clusters
from baserate._data.rows import Rows
from baserate._data.spelling import is_missing, label_key
from baserate._stats.blocks import Array
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import Note
from baserate.errors import InputError

_OPTION = Option("derive_on")


@dataclass(frozen=True, eq=False)
class Parts:
    """Masks of the two sets of rows. `name` is the derivation's, as a group."""

    name: str
    derivation: Array
    validation: Array
    notes: tuple[Note, ...]


def _cautions(rows: Rows, name: str, derivation: Array, validation: Array) -> list[Note]:
    notes = []
    if lost := rows.count(rows.in_play(~derivation & ~validation)):
        text = msg("Left out {n:# row|# rows} in which {name:quote} is missing.", n=lost, name=name)
        notes.append(Note("rows_left_out", text))
    if shared := clusters.spanning(rows, map(np.flatnonzero, (derivation, validation))):
        text = msg(
            "{n:# cluster has|# clusters have} rows in both the derivation and the validation, which flatters the "
            "validation. Divide the rows by cluster.",
            n=shared,
        )
        if rows.roles.per_cluster:
            raise InputError(text)
        notes.append(Note("clusters_in_both", text))
    return notes


def divide(rows: Rows) -> Parts:
    assert rows.roles.derive_on is not None
    name, wanted = rows.roles.derive_on
    column = rows.columns.categories[name]
    used = np.flatnonzero(np.bincount(column.codes[column.codes >= 0])).tolist()
    values = {code: column.values[code] for code in used if not is_missing(column.values[code], words=not column.typed)}
    chosen: set[int] = set()
    for each in wanted:
        codes = {
            code
            for code, value in values.items()
            if label_key(each) in (label_key(value), label_key(column.stored.get(value, value)))
        }
        if not codes:
            raise bad_input(
                "{option} names {value:quote}, but {name:quote} holds {values:list}.",
                option=_OPTION,
                value=each,
                name=name,
                values=values.values(),
            )
        chosen |= codes
    derivation, validation = (np.isin(column.codes, list(codes)) for codes in (chosen, values.keys() - chosen))
    if not validation.any():
        raise bad_input(
            "{option} takes every row, so none is left to validate in. Add those rows, or leave it out.", option=_OPTION
        )
    notes = tuple(_cautions(rows, name, derivation, validation))
    return Parts(f"{name}={'+'.join(map(str, wanted))}", derivation, validation, notes)
