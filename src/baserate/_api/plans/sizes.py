"""What every plan shares."""

import math

from baserate._text import checks
from baserate._text.messages import Option, bad_input

_POWER = 0.8
# Beyond these a study is no test, and the proof of an exact size would take too long.
_LEAST_POWER, _MOST_ALPHA, _LEAST_LEVEL = 0.5, 0.2, 0.6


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
    """The same bound as on `alpha`, for each end of an interval."""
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
