"""Dividing the rows into those that a cut-off is chosen in, and those that it is judged in."""

from dataclasses import dataclass

import numpy as np

from baserate._data import clusters
from baserate._data.names import lookalikes, name_key, require_settled
from baserate._data.rows import Rows
from baserate._data.spelling import is_missing, label_key
from baserate._stats.blocks import Array
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import Note

_OPTION = Option("derive_on")


@dataclass(frozen=True, eq=False)
class Parts:
    """Masks of the two sets of rows. `name` is the derivation's, as a group."""

    name: str
    derivation: Array
    validation: Array
    notes: tuple[Note, ...]


def _left_out(rows: Rows, name: str, neither: Array) -> tuple[Note, ...]:
    if not (lost := rows.count(rows.in_play(neither))):
        return ()
    return (
        Note("rows_left_out", msg("Left out {n:# row|# rows} in which {name:quote} is missing.", n=lost, name=name)),
    )


def _require_whole_clusters(rows: Rows, derivation: Array, validation: Array) -> None:
    if shared := clusters.spanning(rows, map(np.flatnonzero, (derivation, validation))):
        assert rows.links is not None and rows.roles.cluster is not None
        both = rows.in_play(validation & (rows.links >= 0)) & np.isin(rows.links, rows.links[rows.in_play(derivation)])
        ids, row = rows.columns.categories[rows.roles.cluster], int(both.argmax())
        raise bad_input(
            "{n:# cluster has|# clusters have} rows in both the derivation and the validation, first {id:quote} at "
            "{where}. That would flatter the validation. Put all the rows of a cluster in one part.",
            n=shared,
            id=ids.values[ids.codes[row]],
            where=rows.columns.where(row),
        )


def divide(rows: Rows) -> Parts:
    assert rows.roles.derive_on is not None
    name, wanted = rows.roles.derive_on
    column = rows.columns.categories[name]
    used = np.flatnonzero(np.bincount(column.codes[column.codes >= 0])).tolist()
    values = {code: column.values[code] for code in used if not is_missing(column.values[code], words=not column.typed)}
    chosen, exactly = set[int](), rows.roles.exact_groups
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
        require_settled(name, lookalikes(values[code] for code in codes), exactly)
        # Among AA, Aa and aa, only the one that is spelt as it was named.
        chosen |= {code for code in codes if name_key(values[code], exactly) == name_key(each, exactly)} or codes
    derivation, validation = (np.isin(column.codes, list(codes)) for codes in (chosen, values.keys() - chosen))
    if not validation.any():
        raise bad_input(
            "{option} takes every row, so none is left to validate in. Add those rows, or leave it out.", option=_OPTION
        )
    _require_whole_clusters(rows, derivation, validation)
    notes = _left_out(rows, name, ~derivation & ~validation)
    return Parts(f"{name}={'+'.join(map(str, wanted))}", derivation, validation, notes)
