"""The size of a planned study, and the checks that every plan shares."""

import math
from dataclasses import dataclass, field

from baserate._core.results.display import Table, table_of_rows
from baserate._wording import checks
from baserate._wording.messages import Note, Option, bad_input, speaking

_POWER = 0.8
# Beyond these limits a test is not meaningful, and the search for an exact size would take too long.
_LEAST_POWER, _MOST_ALPHA, _LEAST_LEVEL = 0.5, 0.2, 0.6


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
        method: "buderer", "obuchowski", "modified_newcombe", "mover", "exact", "mcnemar" or "tango".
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
            return table_of_rows([{key: value for key, value in vars(self).items() if key != "notes"}], self.notes)


def subjects(size: float) -> int:
    if not math.isfinite(size):
        raise bad_input("This goal would take more subjects than can be counted. Ask for less.")
    return max(math.ceil(size), 1)


def wanted_power(power: float | None) -> float:
    return _POWER if power is None else checks.share("power", power, ends=False)


def power_of_a_test(power: float | None) -> float:
    if (wanted := wanted_power(power)) < _LEAST_POWER:
        raise bad_input(
            "With {option}, the study would more likely fail than not. Give {least} or more.",
            option=Option("power", wanted),
            least=_LEAST_POWER,
        )
    return wanted


def checked_alpha(given: float) -> float:
    alpha = checks.share("alpha", given, ends=False)
    if alpha > _MOST_ALPHA:
        raise bad_input(
            "{option} is too high for a test. Give {most} or less.", option=Option("alpha", alpha), most=_MOST_ALPHA
        )
    return alpha


def checked_level(given: float) -> float:
    """Check a confidence level, so that each end of the interval meets the limit on `alpha`."""
    if (level := checks.level(given)) < _LEAST_LEVEL:
        raise bad_input(
            "{option} is too low to plan for. Give {least} or more, such as 0.95.",
            option=Option("confidence_level", level),
            least=_LEAST_LEVEL,
        )
    return level


def require_above_goal(name: str, value: float, goal: float) -> None:
    if not value > goal:
        raise bad_input(
            "{expected} is not above {goal}, so no study can show that it is. Expect more, or lower the goal.",
            expected=Option(name, value),
            goal=Option("goal", goal),
        )
