"""Estimates, and rows under fixed keys, as people read them."""

from collections.abc import Mapping, Sequence
from typing import Any

from baserate._analysis import APPARENT_AREA, Estimate, Estimates, Point, Question, columns_of, value_of
from baserate._tables.blocks import DOUBT, Grid
from baserate._text import numbers
from baserate._text.labels import estimate_parts, label, range_text, show, with_interval
from baserate._text.messages import Message, msg
from baserate._text.note import Note

Row = Mapping[str, Any]
APPARENT = msg("apparent")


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
    """Any `corrected` estimates lead. `names` replace the usual labels."""
    corrected, names = corrected or {}, names or {}
    level = next((each.confidence_level for each in found.values() if isinstance(each, Estimate)), None)
    rows = [[str(title), heading_with_interval(label("value"), level), str(APPARENT), str(label("method"))]]
    for name, estimate in found.items():
        text = estimate_text(name, corrected.get(name, estimate), doubtful=doubtful and name == "average_precision")
        method = (methods and columns_of(estimate)["method"]) or ""
        rows.append([str(names.get(name, label(name))), text, bare_text(name, estimate if corrected else None), method])
    return Grid.filled(rows)


def class_names(question: Question) -> list[Message | str]:
    if question.agreement:
        return [msg("comparator positive"), msg("comparator negative")]
    return [label("with_condition"), label("without_condition")]


def two_by_two(point: Point, question: Question) -> Grid:
    """The study's own counts at its own prevalence, and otherwise those to expect."""
    observed = point.counts if point.prevalence.cohort else None
    corner, cells = (
        (point.table.heading, observed) if observed else (msg("expected"), point.people(question.population))
    )

    def line(name: Message, *people: float) -> list[str]:
        return [str(name), *map(numbers.count, people)]

    rows = [
        list(map(str, (corner, *class_names(question), label("total")))),
        line(msg("test positive"), cells.tp, cells.fp, cells.flagged),
        line(msg("test negative"), cells.fn, cells.tn, cells.cleared),
    ]
    if left_out := point.without_result(question.population):
        left_out = point.table.undecided if observed else left_out
        rows.append(line(msg("indeterminate"), *left_out, sum(left_out)))
        cells = cells.with_undecided(left_out, flagged=False)
    rows.append(line(msg("total"), cells.positive, cells.negative, cells.total))
    return Grid(rows, [False, True, True, True])


def pooled_headings(level: float) -> list[str]:
    new = msg("a new setting ({level:percent} prediction)", level=level)
    return [str(new), heading_with_interval(msg("mean"), level)]


def _of_pooled(rows: Sequence[Row]) -> Grid:
    grid = [[str(label("measure")), *pooled_headings(next(filter(None, (row["confidence_level"] for row in rows))))]]
    for row in rows:
        name, ends = row["measure"], (row["prediction_low"], row["prediction_high"])
        mean = with_interval(name, row["value"], row["low"], row["high"])
        grid.append([str(label(name)), "" if ends[0] is None else range_text(name, *ends), mean])
    return Grid.filled(grid)


def _of_measures(rows: Sequence[Row], keys: Sequence[str], notes: Sequence[Note]) -> Grid:
    before = [key for key in ("class", "score", "versus", "measure") if key in keys]
    after = [key for key in ("method", "pvalue", "pvalue_adjusted") if key in keys]
    level = next((row["confidence_level"] for row in rows if row["confidence_level"]), None)
    doubtful = {note.score for note in notes if note.code == "unresolved"}
    middle = heading_with_interval(label("value"), level)
    grid = [[*map(str, map(label, before)), middle, *map(str, map(label, after))]]
    for row in rows:
        difference = row.get("versus") is not None
        text = with_interval(row["measure"], row["value"], row["low"], row["high"], difference=difference)
        if row["measure"] == "average_precision" and row.get("score") in doubtful and not difference:
            text += DOUBT
        grid.append([*(show(k, row[k]) for k in before), text, *(show(k, row[k]) for k in after)])
    return Grid(grid, [False] * (len(before) + 1) + [key != "method" for key in after])


def of_rows(rows: Sequence[Row], columns: Sequence[str], notes: Sequence[Note] = ()) -> Grid:
    """Columns that nothing fills are left out, and so is the one that is only for checking other tools."""
    keys = [key for key in columns if key != APPARENT_AREA and any(row[key] is not None for row in rows)] or columns
    if "prediction_low" in keys:
        return _of_pooled(rows)
    if "measure" in keys and "low" in columns:
        return _of_measures(rows, keys, notes)
    grid = [[str(label(key)) for key in keys], *([show(key, row[key]) for key in keys] for row in rows)]
    return Grid(grid, [not any(isinstance(row[key], str) for row in rows) for key in keys])
