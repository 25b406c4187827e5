"""An earlier round of sampling, to which a new one adds."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from baserate._core.entry_points import from_scores
from baserate._jobs.sampling import whole_rows
from baserate._jobs.sampling.sheet import cells_of, unguarded
from baserate._reading import sources
from baserate._reading.request import TICKETS, FileOptions
from baserate._reading.sources import Inputs
from baserate._reading.spelling import fold
from baserate._reading.tickets import Ticket, tickets_in
from baserate._wording.messages import Option, bad_input
from baserate.errors import InputError


@dataclass(frozen=True)
class Round:
    """An earlier round: its rows as they now are, and their tickets."""

    frame: pl.DataFrame
    tickets: list[Ticket]

    @classmethod
    def of(cls, data: Any, label: str, score: str | None) -> "Round":
        """Read a frame or a file. The `score`, unless it is in grades, shows the file's decimal mark."""
        inputs = Inputs(whole_rows.rereadable(data), FileOptions())
        for name in (label, TICKETS):
            inputs.category(name, name)
        inputs.optional_number("y_score", score)
        columns = inputs.load(tickets=True)
        if not (tickets := tickets_in(columns)):
            raise bad_input("{option} has no rows. Give an earlier sample.", option=Option("add_to"))
        frame = whole_rows.taken(inputs, columns, np.arange(len(tickets)))
        if sources.is_path(data):
            frame = frame.rename(unguarded).with_columns(pl.col(pl.String).map_elements(unguarded, pl.String))
        return cls(frame, tickets)

    def prevalence(self, label: str) -> float | None:
        """Return the prevalence that these rows show, or None if their labels do not show one yet."""
        # The score has no bearing on it, so any will do.
        frame = self.frame.with_columns(pl.lit(0).alias("\0score"))
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            return from_scores(label, "\0score", data=frame).prevalence
        return None

    def joined(self, new: pl.DataFrame) -> pl.DataFrame:
        """Put new rows below these. A column whose type a spreadsheet has changed is typed anew."""
        old = self.frame.rename(
            {was: name for name in new.columns for was in self.frame.columns if fold(was) == fold(name)}
        )
        columns = {}
        for name in dict.fromkeys([*new.columns, *old.columns]):
            parts = [each.get_column(name, default=pl.Series([None] * len(each))) for each in (old, new)]
            if len(types := {part.dtype for part in parts if part.count()}) > 1:
                columns[name] = whole_rows.series_of(cell for part in parts for cell in cells_of(part))
            else:
                columns[name] = pl.concat(part.cast(next(iter(types), parts[1].dtype)) for part in parts)
        return pl.DataFrame(columns)
