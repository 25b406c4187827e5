"""Collecting a function's column arguments, and loading them from whichever kind of `data=` arrived."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from baserate._reading import arrays
from baserate._reading.columns import Columns, NotANumberError, hinting_at_encoding
from baserate._reading.counted import CondensedRows, RereadCounts, SharedThresholds, StreamedCounts
from baserate._reading.request import TICKETS, FileOptions, MissingValues, Request, Roles, decimal_mark
from baserate._reading.scale import Grading, without_values
from baserate._wording import checks
from baserate._wording.messages import Message, Option, bad_input, sentences
from baserate.errors import InputError

# Up to this many rows are loaded, which keeps every feature available. More are streamed.
STREAM_BEYOND_ROWS = 20_000_000


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def is_lazy_frame(data: Any) -> bool:
    return arrays.library(data) == "polars" and hasattr(data, "collect_batches")


def is_spark(data: Any) -> bool:
    return arrays.library(data) == "pyspark"


def _refuse_loading_spark() -> InputError:
    return bad_input(
        "A Spark DataFrame is counted on its executors and never loaded, but this call needs the rows. If they fit "
        "in memory, pass data.select(...).toArrow() instead."
    )


def is_arrow_stream(data: Any) -> bool:
    """Tell whether data can be read only as an Arrow stream.

    Tables offer that protocol too, but their columns can be taken one by one. A DuckDB relation's are only names.
    """
    kind = type(data)
    if not hasattr(kind, "__arrow_c_stream__"):
        return False
    if arrays.library(data):
        return hasattr(kind, "read_next_batch")
    return "duckdb" in kind.__module__ or not (hasattr(data, "columns") and hasattr(kind, "__getitem__"))


def rereadable(data: Any, names: Sequence[str]) -> Any:
    """Return `data` in a form that can be read more than once. Of a one-pass source, only `names` are kept."""
    if isinstance(data, list | tuple) and data and all(map(is_path, data)):
        from baserate._reading.files.columnar import list_parquet_files

        return list_parquet_files(data)
    if is_arrow_stream(data) or is_lazy_frame(data):
        from baserate._reading.large import scan

        return scan.repeatable_query(data, names) if is_lazy_frame(data) else scan.collect_stream(data, names).lazy()
    return data


def should_stream(data: Any, stream: bool | None) -> bool:
    """Decide whether `data` is counted block by block rather than loaded. `stream` is the user's choice, if any."""
    wanted = None if stream is None else checks.flag("stream", stream)
    if is_spark(data):
        if wanted is False:
            raise _refuse_loading_spark()
        return True
    if wanted is False:
        return False
    if is_path(data) or is_lazy_frame(data):
        from baserate._reading.files.columnar import parquet_files
        from baserate._reading.large import scan

        if is_lazy_frame(data) or parquet_files(data):
            return wanted or scan.has_more_rows(data, STREAM_BEYOND_ROWS)
    if wanted:
        raise bad_input(
            "{option} needs a Parquet file, a folder of them or a polars LazyFrame. Check the path or convert the "
            "data, or leave the option out.",
            option=Option("stream", True),
        )
    return False


def count_streamed(
    data: Any, roles: Roles, thresholds: Sequence[float], options: FileOptions
) -> StreamedCounts | CondensedRows:
    """Count one score without loading it. The counts at the `thresholds` are exact."""
    if not is_path(data):
        refuse_file_options(options)
    if is_spark(data):
        from baserate._reading.large import spark

        return spark.count(data, roles, thresholds)
    from baserate._reading.large import streamed
    from baserate._reading.large.scan import Scan

    return streamed.count(Scan.of(data, roles, options), thresholds)


def count_rereadable(
    data: Any, roles: Roles, thresholds: Sequence[float], options: FileOptions, lent: SharedThresholds
) -> RereadCounts:
    """Count several scores, or clusters, without loading them. The counts keep the means to read the rows again."""
    from baserate._reading.large import several

    if not is_path(data):
        refuse_file_options(options)
    if is_spark(data):
        from baserate._reading.large.spark_source import SparkSource

        return several.count(SparkSource.of(data, roles), roles, thresholds, lent)
    from baserate._reading.large.scan import Scan
    from baserate._reading.large.scan_source import ScanSource

    return several.count(ScanSource.of(Scan.of(data, roles, options)), roles, thresholds, lent)


def load(data: Any, request: Request) -> Columns:
    """Load the requested columns into memory, with the user's missing values marked."""
    return request.missing.applied(_read(data, request))


def _read(data: Any, request: Request) -> Columns:
    if is_path(data):
        from baserate._reading.files.read import read_file

        return read_file(data, request)
    refuse_file_options(request.options)
    if is_spark(data):
        raise _refuse_loading_spark()
    if is_lazy_frame(data):
        from baserate._reading.large.scan import narrowed, running_query

        with running_query():
            data = narrowed(data, request.names).collect()
    named = hasattr(data, "columns") or getattr(getattr(data, "dtype", None), "names", None)
    if not named and not isinstance(data, Mapping):
        raise bad_input(
            "data is a {kind}. Pass a data frame, a mapping of columns, an Arrow stream, a path "
            "or a list of Parquet paths.",
            kind=type(data).__name__,
        )
    return arrays.from_frame(data, request)


def refuse_file_options(options: FileOptions) -> None:
    for name, value in vars(options).items():
        if value is not None:
            raise bad_input("{option} applies only when data= is the path of a file.", option=Option(name, value))


class Inputs:
    """Collects a function's column arguments, which are arrays or, with `data=`, names of columns.

    Adding one returns the name that messages call it by. `scores` has the grading of each score, and `counts` the
    numbers that must be whole.
    """

    def __init__(self, data: Any, options: FileOptions, missing_values: Any = None) -> None:
        self.data, self.options, self.missing = data, options, MissingValues.of(missing_values)
        self._opened: Any = None
        # What was last asked of the source.
        self.request = Request((), ())
        self._numbers: dict[str, Any] = {}
        self._categories: dict[str, Any] = {}
        self._dates: dict[str, Any] = {}
        self.scores: dict[str, Grading] = {}
        self.counts: list[str] = []
        self._periods: list[str] = []
        # What to add to the error if a column of other numbers holds text.
        self.advice: dict[str, list[Message]] = {}

    def _add(self, kind: dict[str, Any], argument: str, value: Any) -> str:
        if self.data is not None and not isinstance(value, str):
            raise bad_input(
                "With data=, {name} is the name of a column, but a {kind} arrived.",
                name=argument,
                kind=type(value).__name__,
            )
        name: str = argument if self.data is None else value
        if self.data is None and name in kind:
            raise bad_input("{name:quote} names two columns. Give one of them another name.", name=name)
        kind[name] = value
        return name

    def number(self, argument: str, value: Any) -> str:
        return self._add(self._numbers, argument, value)

    def optional_number(self, argument: str, value: Any) -> str | None:
        return None if value is None else self.number(argument, value)

    def optional_count(self, argument: str, value: Any) -> str | None:
        if (name := self.optional_number(argument, value)) is not None:
            self.counts.append(name)
        return name

    def category(self, argument: str, value: Any) -> str:
        return self._add(self._categories, argument, value)

    def period(self, argument: str, value: Any) -> str:
        self._periods.append(name := self.category(argument, value))
        return name

    def date(self, argument: str, value: Any) -> str:
        return self._add(self._dates, argument, value)

    @property
    def graded(self) -> bool:
        return any(self.scores.values())

    @property
    def source(self) -> Any:
        """The data, ready to be read. Add every column first."""
        self.missing.require_among(names := [*self._categories, *self._numbers, *self._dates])
        if self._opened is None:
            self._opened = rereadable(self.data, names)
        return self._opened

    def _read(self, numbers: dict[str, Any], categories: dict[str, Any]) -> Columns:
        graded = {name: grading for name, grading in self.scores.items() if grading}
        for name, grading in graded.items():
            self.missing.require_other_than(name, (*grading.order, *grading.indeterminate))
        kinds = graded, self.counts, list(self._dates), self._periods
        self.request = request = Request(list(numbers), list(categories), self.options, self.missing, *kinds)
        if (source := self.source) is not None:
            return load(source, request)
        refuse_file_options(self.options)
        return self.missing.applied(arrays.from_arrays(numbers | self._dates, categories, request))

    def load(self, *, tickets: bool = False) -> Columns:
        """Load every column that was added. Only those in `scores` may hold grades.

        A sample that was drawn by rank is refused, unless the caller will weight it by its `tickets`.
        """
        graded = {name: values for name, values in self._numbers.items() if self.scores.get(name)}
        plain = {name: values for name, values in self._numbers.items() if name not in graded}
        try:
            columns = self._read(plain, self._categories | graded)
            for name in graded:
                with hinting_at_encoding(columns.notes):
                    columns = self._with_graded_score(columns, name)
        except NotANumberError as error:
            advice = error.advice if error.column in self.scores else self.advice.get(error.column, [])
            raise InputError(sentences([error, *advice])) from None
        if TICKETS in columns.categories and not tickets:
            raise bad_input(
                "These rows were drawn by rank, as their column {name:quote} says, so they mislead unless they are "
                "weighted. That cannot be done here. Use the data that they were drawn from.",
                name=TICKETS,
            )
        for name, column in columns.numbers.items():
            if column.grades and name not in self.scores:
                raise bad_input("{name:quote} holds grades, but numbers are needed here.", name=name)
        return columns

    def _with_graded_score(self, columns: Columns, name: str) -> Columns:
        """Convert to numbers a score that was read as categories, for its grades or indeterminate results."""
        grading, notes = self.scores[name], columns.notes
        decimal = decimal_mark(self.options.decimal)
        column, indeterminate = without_values(columns.categories[name], grading.indeterminate)
        if grading.order:
            score = grading.ranks(name, column, columns.where)
        else:
            from baserate._reading.frames import numbers_from_categories
            from baserate._reading.numerals import NumberParser

            parser = NumberParser(name, columns.where, decimal, columns.has_points)
            score = numbers_from_categories(column, parser)
            notes += tuple(parser.notes)
        if grading.indeterminate:
            score = replace(score, indeterminate=indeterminate)
        return replace(columns, numbers={**columns.numbers, name: score}, notes=notes)
