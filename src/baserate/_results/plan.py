"""The size of a planned study."""

from dataclasses import dataclass, field

from baserate._results.table import Table, from_rows
from baserate._text.messages import speaking
from baserate._text.note import Note


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How many subjects a study needs.

    Attributes:
        n_positive: Subjects with the condition. In a cohort, the number to be expected. 0 if the plan needs none.
        n_negative: Subjects without it, likewise.
        total: All subjects.
        unrounded_total: The formula's own answer, before rounding up. None where there is no formula.
        power: The chance of success at these sizes. None for a plan that aims at precision.
        simulated_power: The share of simulated studies that succeeded, for a PPV or NPV goal.
        method: "buderer", "obuchowski", "newcombe", "mover", "exact", "mcnemar" or "tango".
        first_size: Where a rate's class was sized, the first size of it that has the power. Some larger ones may not,
            so enrol `n_positive` or `n_negative`, from which on all do. Otherwise None.
        notes: What the plan aims at and assumes.
    """

    n_positive: int
    n_negative: int
    total: int
    unrounded_total: float | None = field(default=None, repr=False)
    power: float | None = None
    simulated_power: float | None = field(default=None, repr=False)
    method: str
    first_size: int | None = field(default=None, repr=False)
    notes: tuple[Note, ...] = field(repr=False)

    def summary(self, *, language: str | None = None) -> Table:
        """The plan as one row, and its notes."""
        with speaking(language):
            return from_rows([{key: value for key, value in vars(self).items() if key != "notes"}], self.notes)
