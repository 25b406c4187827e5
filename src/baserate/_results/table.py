"""Rows of results, for a terminal, a notebook or a data frame."""

import html
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from baserate._results.note import Note, unique, worded
from baserate._results.observed import AREAS_THAT_MOVE
from baserate._text import layout
from baserate._text.labels import label, show, show_range
from baserate._text.messages import current_language, msg, speaking

if TYPE_CHECKING:
    import pandas
    import polars

_MOST_SHOWN = 60
Row = Mapping[str, Any]


def interval_heading(level: float) -> str:
    return str(msg("{level:percent} interval", level=level))


def estimate_cells(row: Row, unresolved: bool = False) -> list[str]:
    """A measure's value and interval. An estimate that the sample cannot support is put in brackets."""
    value, interval = show(row["measure"], row["value"]), show_range(row["measure"], row["low"], row["high"])
    return [f"({value})" if unresolved and row["measure"] in AREAS_THAT_MOVE else value, interval]


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Rows under fixed keys. Printing rounds and translates; the `to_` methods do neither.

    Attributes:
        notes: Cautions that go with the rows.
    """

    _columns: Mapping[str, Any]
    notes: tuple[Note, ...]
    _language: str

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

    def _grid(self, whole: bool = False) -> tuple[list[list[str]], list[bool]]:
        """The cells as people read them, under their headings, and which columns are set flush right."""
        half = _MOST_SHOWN // 2
        cut = len(self) > _MOST_SHOWN and not whole
        rows = self._rows(slice(half)) + self._rows(slice(-half, None)) if cut else self.to_dicts()
        keys = [key for key in self._columns if any(row[key] is not None for row in rows)] or list(self._columns)
        if "measure" in keys and "low" in self._columns:
            grid, right = self._measure_grid(rows, keys)
        else:
            grid = [[str(label(key)) for key in keys], *([show(key, row[key]) for key in keys] for row in rows)]
            right = [not any(isinstance(row[key], str) for row in rows) for key in keys]
        if cut:
            grid.insert(half + 1, [str(msg("... {n:# more row|# more rows}", n=len(self) - 2 * half))])
        return grid, right

    def _measure_grid(self, rows: Sequence[Row], keys: Sequence[str]) -> tuple[list[list[str]], list[bool]]:
        before = [key for key in ("score", "versus", "measure") if key in keys]
        after = [key for key in ("method", "pvalue", "pvalue_adjusted") if key in keys]
        level = next((row["confidence_level"] for row in rows if row["confidence_level"]), None)
        doubtful = {note.score for note in self.notes if note.code == "unresolved"}
        middle = [str(label("value")), interval_heading(level) if level else ""]
        # Where an estimate is in doubt, the intervals come first.
        order = slice(None, None, -1 if doubtful else 1)
        grid = [[*map(str, map(label, before)), *middle[order], *map(str, map(label, after))]]
        for row in rows:
            estimate = estimate_cells(row, row.get("score") in doubtful and not row.get("versus"))
            grid.append([*(show(k, row[k]) for k in before), *estimate[order], *(show(k, row[k]) for k in after)])
        return grid, [False] * len(before) + [True, False][order] + [key != "method" for key in after]

    def __repr__(self) -> str:
        with speaking(self._language):
            return "\n".join([*layout.columns(*self._grid()), *(layout.wrap(note_line(n), "  ") for n in self.notes)])

    def _repr_html_(self) -> str:
        with speaking(self._language):
            notes = "".join(f"<p>{html.escape(note_line(note))}</p>" for note in self.notes)
            # The class keeps a notebook from typesetting names that hold dollar signs.
            return f'<div class="tex2jax_ignore mathjax_ignore">{layout.html_table(*self._grid())}{notes}</div>'


def _copy(column: Any) -> Any:
    return column.copy() if isinstance(column, np.ndarray) else list(column)


def note_line(note: Note) -> str:
    about = [part for part in (note.score, note.group) if part is not None]
    if about:
        return str(msg("Note ({about:join}): {message}", about=about, message=note.message))
    return str(msg("Note: {message}", message=note.message))


def from_columns(columns: Mapping[str, Any], notes: Iterable[Note] = ()) -> Table:
    """A table in the language being spoken."""
    return Table(columns, tuple(map(worded, unique(notes))), current_language())


def from_rows(rows: Sequence[Row], notes: Iterable[Note] = ()) -> Table:
    keys = dict.fromkeys(key for row in rows for key in row)
    return from_columns({key: [row.get(key) for row in rows] for key in keys}, notes)
