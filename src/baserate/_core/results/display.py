"""How a result is shown: estimates as text, and rows as a `Table`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Estimate, Estimates, columns_of, value_of
from baserate._core.evidence.score import APPARENT_AREA
from baserate._core.results.names import DIFFERENCE
from baserate._wording import blocks
from baserate._wording.blocks import DOUBT, Block, Grid
from baserate._wording.labels import estimate_parts, label, show, with_interval
from baserate._wording.messages import Message, Note, current_language, msg, speaking, unique, worded
from baserate._wording.safe import for_console

if TYPE_CHECKING:
    import pandas
    import polars

APPARENT = msg("apparent")
_MOST_SHOWN = 60

Record = Mapping[str, Any]
Records = Sequence[Record]


class Result:
    """The base of public results. `dir()` lists only the documented members; the rest are for the package."""

    _documented: ClassVar[str] = ""

    def __dir__(self) -> list[str]:
        return [name for each in type(self).__mro__ for name in vars(each).get("_documented", "").split()]


def heading_with_interval(name: object, level: float | None) -> str:
    return str(name if level is None else msg("{name} ({level:percent} CI)", name=name, level=level))


def estimate_lines(measure: str, found: Estimate | float) -> tuple[str, str]:
    ends = (found.low, found.high) if isinstance(found, Estimate) else ()
    return estimate_parts(measure, value_of(found), *ends)


def estimate_text(measure: str, found: Estimate | float, *, doubtful: bool = False) -> str:
    return " ".join(estimate_lines(measure, found)).rstrip() + (DOUBT if doubtful else "")


def bare_text(measure: str, found: Estimate | float | None) -> str:
    return "" if found is None or measure == "prevalence" else show(measure, value_of(found))


def measure_grid(
    title: object,
    found: Estimates,
    corrected: Estimates | None = None,
    names: Mapping[str, object] | None = None,
    *,
    methods: bool = True,
    doubtful: bool = False,
) -> Grid:
    """Lay out a row for each measure. `corrected` estimates go before apparent ones; `names` replace labels."""
    corrected, names = corrected or {}, names or {}
    level = next((each.confidence_level for each in found.values() if isinstance(each, Estimate)), None)
    rows = [[str(title), heading_with_interval(label("value"), level), str(APPARENT), str(label("method"))]]
    for name, estimate in found.items():
        text = estimate_text(name, corrected.get(name, estimate), doubtful=doubtful and name == "average_precision")
        method = estimate.method if methods and isinstance(estimate, Estimate) else ""
        rows.append([str(names.get(name, label(name))), text, bare_text(name, estimate if corrected else None), method])
    return Grid.filled(rows)


def _grid_of_measures(rows: Sequence[Record], keys: Sequence[str], notes: Sequence[Note]) -> Grid:
    before = [key for key in ("class", "score", "versus", "measure") if key in keys]
    after = [key for key in ("method", "pvalue", "pvalue_adjusted") if key in keys]
    level = next((row["confidence_level"] for row in rows if row["confidence_level"]), None)
    doubtful = {note.score for note in notes if note.code == "unresolved"}
    middle = heading_with_interval(label("value"), level)
    grid = [[*map(str, map(label, before)), middle, *map(str, map(label, after))]]
    for given in rows:
        difference = given.get("versus") is not None
        row = {**given, "measure": given["measure"].removesuffix(DIFFERENCE)}
        text = with_interval(row["measure"], row["value"], row["low"], row["high"], difference=difference)
        if row["measure"] == "average_precision" and row.get("score") in doubtful and not difference:
            text += DOUBT
        grid.append([*(show(k, row[k]) for k in before), text, *(show(k, row[k]) for k in after)])
    return Grid(grid, [False] * (len(before) + 1) + [key != "method" for key in after])


def grid_of_rows(rows: Sequence[Record], columns: Sequence[str], notes: Sequence[Note] = ()) -> Grid:
    """Lay out rows for people, without empty columns and without apparent average precision."""
    keys = [key for key in columns if key != APPARENT_AREA and any(row[key] is not None for row in rows)] or columns
    if "measure" in keys and "low" in columns:
        return _grid_of_measures(rows, keys, notes)
    grid = [[str(label(key)) for key in keys], *([show(key, row[key]) for key in keys] for row in rows)]
    return Grid(grid, [not any(isinstance(row[key], str) for row in rows) for key in keys])


def reweighting_caption(notes: Iterable[Note]) -> list[Message]:
    """Return a caption if these notes say that the rows were reweighted for partial verification."""
    corrected = any(note.code == "reweighted" for note in notes)
    return [msg("{text}.", text=msg("Reweighted for partial verification"))] if corrected else []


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
            return grid_of_rows(self.to_dicts(), self.columns, self.notes)
        grid = grid_of_rows(self._rows(slice(half)) + self._rows(slice(-half, None)), self.columns, self.notes)
        gap = [str(msg("... {n:# more row|# more rows}", n=len(self) - 2 * half))]
        return Grid([*grid.cells[: half + 1], gap, *grid.cells[half + 1 :]], grid.right)

    def __repr__(self) -> str:
        with speaking(self._language):
            if self._shown:
                lines = [blocks.as_text(self._shown)]
            else:
                lines = blocks.columns((grid := self._grid()).cells, grid.right)
            return for_console("\n".join([*lines, *blocks.note_lines(self.notes)]))

    def _repr_html_(self) -> str:
        with speaking(self._language):
            return blocks.as_html([*(self._shown or [self._grid()]), *map(blocks.note_line, self.notes)])


def _copy(column: Any) -> Any:
    return column.copy() if isinstance(column, np.ndarray) and column.dtype != object else list(column)


def table_of_columns(columns: Mapping[str, Any], notes: Iterable[Note] = (), shown: Sequence[Block] = ()) -> Table:
    """Build a table whose notes are worded in the current language."""
    return Table(columns, tuple(map(worded, unique(notes))), current_language(), shown)


def table_of_rows(rows: Sequence[Record], notes: Iterable[Note] = (), shown: Sequence[Block] = ()) -> Table:
    keys = dict.fromkeys(key for row in rows for key in row)
    return table_of_columns({key: [row.get(key) for row in rows] for key in keys}, notes, shown)


def measure_rows(prevalence: BaseRate, found: Estimates, **about: Any) -> list[dict[str, Any]]:
    return [{**prevalence.columns, **about, "measure": name, **columns_of(each)} for name, each in found.items()]
