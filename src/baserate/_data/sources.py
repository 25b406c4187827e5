"""Telling one kind of `data=` from another."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from baserate._data import arrays
from baserate._data.columns import Columns, FileOptions
from baserate._data.rows import Request
from baserate._results.observed import Observed
from baserate._text.messages import Option, msg
from baserate.errors import InputError


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def streams(data: Any, stream: bool | None) -> bool:
    """Whether `data` is counted block by block, rather than loaded."""
    return False


def count_streamed(data: Any, request: Request, thresholds: Sequence[float], options: FileOptions) -> Observed:
    """Count the request's one score, with the named thresholds exact."""
    raise NotImplementedError


def load(data: Any, numbers: Sequence[str], categories: Sequence[str], options: FileOptions) -> Columns:
    """The named columns, whole and in memory."""
    if is_path(data):
        from baserate._data.files import read_columns

        return read_columns(data, numbers=numbers, categories=categories, options=options)
    refuse_file_options(options)
    if arrays.library(data) == "polars" and hasattr(data, "collect"):
        data = data.collect()
    named = hasattr(data, "columns") or getattr(getattr(data, "dtype", None), "names", None)
    if not named and not isinstance(data, Mapping):
        raise InputError(
            msg("data is a {kind}. Pass a data frame, a mapping of columns or a path.", kind=type(data).__name__)
        )
    return arrays.from_frame(data, numbers, categories)


def refuse_file_options(options: FileOptions) -> None:
    for name, value in vars(options).items():
        if value is not None:
            raise InputError(msg("{option} applies only when data= is the path of a file.", option=Option(name, value)))
