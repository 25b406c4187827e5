"""Rows under fixed keys, as people read them."""

from collections.abc import Mapping, Sequence
from typing import Any

from baserate._analysis import AREAS_THAT_MOVE, Estimates, columns_of, value_of
from baserate._tables.blocks import Grid
from baserate._text.labels import label, show, show_range
from baserate._text.messages import msg
from baserate._text.note import Note

Row = Mapping[str, Any]


def interval_heading(level: float) -> str:
    return str(msg("{level:percent} interval", level=level))


def estimate_cells(row: Row, unresolved: bool = False) -> list[str]:
    """A measure's value and interval. An estimate that the sample cannot support is put in brackets."""
    value, interval = show(row["measure"], row["value"]), show_range(row["measure"], row["low"], row["high"])
    return [f"({value})" if unresolved and row["measure"] in AREAS_THAT_MOVE else value, interval]


def measure_grid(
    title: object, found: Estimates, level: float, corrected: Estimates | None = None, unresolved: bool = False
) -> Grid:
    """Columns that nothing fills are left out. Where an estimate is in doubt, the intervals come first."""
    rows = [[str(title), str(label("value")), interval_heading(level), str(msg("corrected")), str(label("method"))]]
    for name, estimate in found.items():
        row = {"measure": name, **columns_of(estimate)}
        correction = corrected.get(name) if corrected and name != "prevalence" else None
        shown = "" if correction is None else show(name, value_of(correction))
        rows.append([str(label(name)), *estimate_cells(row, unresolved), shown, row["method"] or ""])
    kept = [i for i in ((0, 2, 1, 3, 4) if unresolved else range(5)) if any(row[i] for row in rows[1:])]
    return Grid([[row[i] for i in kept] for row in rows], [i in (1, 3) for i in kept])


def _of_measures(rows: Sequence[Row], keys: Sequence[str], notes: Sequence[Note]) -> Grid:
    before = [key for key in ("score", "versus", "measure") if key in keys]
    after = [key for key in ("method", "pvalue", "pvalue_adjusted") if key in keys]
    level = next((row["confidence_level"] for row in rows if row["confidence_level"]), None)
    doubtful = {note.score for note in notes if note.code == "unresolved"}
    middle = [str(label("value")), interval_heading(level) if level else ""]
    # Where an estimate is in doubt, the intervals come first.
    order = slice(None, None, -1 if doubtful else 1)
    grid = [[*map(str, map(label, before)), *middle[order], *map(str, map(label, after))]]
    for row in rows:
        estimate = estimate_cells(row, row.get("score") in doubtful and not row.get("versus"))
        grid.append([*(show(k, row[k]) for k in before), *estimate[order], *(show(k, row[k]) for k in after)])
    on_the_right = [False, True] if doubtful else [True, False]
    return Grid(grid, [False] * len(before) + on_the_right + [key != "method" for key in after])


def of_rows(rows: Sequence[Row], columns: Sequence[str], notes: Sequence[Note] = ()) -> Grid:
    """Columns that nothing fills are left out."""
    keys = [key for key in columns if any(row[key] is not None for row in rows)] or columns
    if "measure" in keys and "low" in columns:
        return _of_measures(rows, keys, notes)
    grid = [[str(label(key)) for key in keys], *([show(key, row[key]) for key in keys] for row in rows)]
    return Grid(grid, [not any(isinstance(row[key], str) for row in rows) for key in keys])
