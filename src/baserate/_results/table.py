"""Rows of results, for a terminal, a notebook or a data frame."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from baserate._analysis import BaseRate, Confidence, Estimates, columns_of
from baserate._analysis.post_test import PostTest
from baserate._tables import blocks, grids, post_test
from baserate._tables.blocks import Block, Grid
from baserate._text import layout
from baserate._text.messages import current_language, msg, speaking
from baserate._text.note import Note, unique, worded
from baserate._text.safe import for_console

if TYPE_CHECKING:
    import pandas
    import polars

_MOST_SHOWN = 60


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Rows under fixed keys. Printing rounds and translates; the `to_` methods do neither.

    Attributes:
        notes: Cautions that go with the rows.
    """

    _columns: Mapping[str, Any]
    notes: tuple[Note, ...]
    _language: str
    # What is printed in place of the rows, if they are too wide to read.
    _shown: Sequence[Block] = ()

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    @property
    def columns(self) -> tuple[str, ...]:
        """The keys of every row."""
        return tuple(self._columns)

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows, as plain Python values. Undefined is NaN, and None means that a key does not apply."""
        return self._rows(slice(None))

    def to_polars(self) -> "polars.DataFrame":
        """The rows as a polars data frame."""
        import polars

        return polars.DataFrame({key: _copy(column) for key, column in self._columns.items()}, strict=False)

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows as a pandas data frame. pandas must be installed."""
        import pandas

        return pandas.DataFrame({key: _copy(column) for key, column in self._columns.items()})

    def _rows(self, span: slice) -> list[dict[str, Any]]:
        parts = (c[span].tolist() if isinstance(c, np.ndarray) else c[span] for c in self._columns.values())
        return [dict(zip(self._columns, values, strict=True)) for values in zip(*parts, strict=True)]

    def _grid(self) -> Grid:
        half = _MOST_SHOWN // 2
        if len(self) <= _MOST_SHOWN:
            return grids.of_rows(self.to_dicts(), self.columns, self.notes)
        grid = grids.of_rows(self._rows(slice(half)) + self._rows(slice(-half, None)), self.columns, self.notes)
        gap = [str(msg("... {n:# more row|# more rows}", n=len(self) - 2 * half))]
        return Grid([*grid.cells[: half + 1], gap, *grid.cells[half + 1 :]], grid.right)

    def __repr__(self) -> str:
        with speaking(self._language):
            if self._shown:
                lines = [blocks.as_text(self._shown)]
            else:
                lines = layout.columns((grid := self._grid()).cells, grid.right)
            return for_console("\n".join([*lines, *blocks.note_lines(self.notes)]))

    def _repr_html_(self) -> str:
        with speaking(self._language):
            return blocks.as_html([*(self._shown or [self._grid()]), *map(blocks.note_line, self.notes)])


def _copy(column: Any) -> Any:
    return column.copy() if isinstance(column, np.ndarray) and column.dtype != object else list(column)


def from_columns(columns: Mapping[str, Any], notes: Iterable[Note] = (), shown: Sequence[Block] = ()) -> Table:
    """A table in the language being spoken."""
    return Table(columns, tuple(map(worded, unique(notes))), current_language(), shown)


def from_rows(rows: Sequence[grids.Row], notes: Iterable[Note] = (), shown: Sequence[Block] = ()) -> Table:
    keys = dict.fromkeys(key for row in rows for key in row)
    return from_columns({key: [row.get(key) for row in rows] for key in keys}, notes, shown)


def of_post_test(found: PostTest, confidence: Confidence) -> Table:
    shown = [*post_test.blocks(found, confidence), post_test.closing(found, confidence)]
    return from_rows(found.rows(confidence), found.notes(confidence), shown)


def measure_rows(prevalence: BaseRate, found: Estimates, **about: Any) -> list[dict[str, Any]]:
    return [{**prevalence.columns, **about, "measure": name, **columns_of(each)} for name, each in found.items()]
