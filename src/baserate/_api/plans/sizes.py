"""What every plan shares."""

import math

from baserate._text import checks
from baserate._text.messages import Option, bad_input

_POWER = 0.8


def subjects(size: float) -> int:
    if not math.isfinite(size):
        raise bad_input("This goal would take more subjects than can be counted. Ask for less.")
    return max(math.ceil(size), 1)


def wanted_power(power: float | None) -> float:
    return _POWER if power is None else checks.share("power", power, ends=False)


def require_above_goal(name: str, value: float, goal: float) -> None:
    if not value > goal:
        raise bad_input(
            "{expected} is not above {goal}, so no study can show that it is. Expect more, or lower the goal.",
            expected=Option(name, value),
            goal=Option("goal", goal),
        )
