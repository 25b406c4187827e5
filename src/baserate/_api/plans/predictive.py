"""A plan to show that PPV or NPV clears a goal."""

import math
from collections.abc import Callable

from baserate._api.plans.sizes import checked_level, wanted_power
from baserate._results.plan import Plan
from baserate._stats import planning
from baserate._stats.measures import MEASURES, as_fraction, rate_cells
from baserate._text import checks
from baserate._text.labels import label
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note
from baserate.errors import InputError


def _out_of_reach(goal: planning.Goal, true_value: float) -> Message:
    needed = planning.specificity_needed(goal.measure, goal.goal, goal.sensitivity, goal.prevalence)
    rounded_up = math.ceil(round(min(needed, 1) * 1e7, 6)) / 1e7
    way_out = (
        msg("It would take a specificity above {needed:exact}.", needed=rounded_up if rounded_up < 1 else needed)
        if needed < 1
        else msg("Not even a perfect specificity would do: it would take a higher sensitivity.")
    )
    return msg(
        "A goal of {goal:exact} is out of this test's reach: at a prevalence of {p:percent} its true {measure} is "
        "{value:number}, and no sample size changes that. {way_out}",
        goal=goal.goal,
        p=goal.prevalence,
        measure=label(goal.measure),
        value=true_value,
        way_out=way_out,
    )


def _too_little_power(
    goal: planning.Goal, true_value: float, power: float, positives: int | None, negatives: int | None
) -> Message:
    largest = planning.LARGEST_CLASS
    if goal.smallest(_growth(goal, None, None, None), power) is None:
        return msg(
            "A goal of {goal:exact} is so close to this test's true {measure}, {value:.6g}, that a power of "
            "{power:percent} would take over {most:count} subjects. Lower the goal.",
            goal=goal.goal,
            measure=label(goal.measure),
            value=true_value,
            power=power,
            most=largest,
        )
    if positives is None and negatives is None:
        return msg(
            "At this ratio, a power of {power:percent} would take over {most:count} subjects. Leave {option} out.",
            power=power,
            most=largest,
            option=Option("negatives_per_positive"),
        )
    return msg(
        "No study with {option} reaches a power of {power:percent}; the most is {ceiling:number}. Raise that size or "
        "leave it out, or lower the goal.",
        option=Option("n_positive", positives) if positives else Option("n_negative", negatives),
        power=power,
        ceiling=math.floor(goal.power(positives or largest, negatives or largest) * 1000) / 1000,
    )


def _growth(
    goal: planning.Goal, ratio: float | None, positives: int | None, negatives: int | None
) -> Callable[[int], tuple[int, int]]:
    """The class sizes as one number grows."""
    if positives is not None:
        return lambda n: (positives, n)
    if negatives is not None:
        return lambda n: (n, negatives)
    each = as_fraction(goal.best_ratio() if ratio is None else checks.positive("negatives_per_positive", ratio))
    return lambda n: (n, math.ceil(n * each)) if each >= 1 else (math.ceil(n / each), n)


def plan_predictive_value(
    *,
    sensitivity: float,
    specificity: float,
    prevalence: float,
    ppv: float | None = None,
    npv: float | None = None,
    power: float | None = None,
    negatives_per_positive: float | None = None,
    n_positive: int | None = None,
    n_negative: int | None = None,
    confidence_level: float = 0.95,
    seed: int = 0,
) -> Plan:
    """The cases and controls needed for the default lower limit of PPV or NPV to clear a goal.

    Args:
        sensitivity: The test's expected sensitivity.
        specificity: Its expected specificity.
        prevalence: The prevalence at which the goal is set, taken as known.
        ppv: The goal for PPV.
        npv: Or the goal for NPV.
        power: The chance of clearing it; 0.8 unless given.
        negatives_per_positive: The ratio of the classes. By default, about the one with the smallest total.
        n_positive: A fixed number of cases, to find only the controls. With `n_negative` too, the power is found.
        n_negative: A fixed number of controls, likewise.
        confidence_level: The level of the two-sided interval whose lower limit must clear the goal.
        seed: For the simulation that checks the power.

    Examples:
        >>> plan = br.plan_predictive_value(sensitivity=0.9, specificity=0.99, prevalence=0.01, ppv=0.3)
        >>> plan.power >= 0.8, plan.n_negative > 10 * plan.n_positive
        (True, True)
    """
    measure, target = checks.one_of(ppv=ppv, npv=npv)
    goal = planning.Goal(
        measure,
        checks.share(measure, target, ends=False),
        checks.share("sensitivity", sensitivity),
        checks.share("specificity", specificity),
        checks.share("prevalence", prevalence, ends=False),
        checked_level(confidence_level),
    )
    cells = rate_cells(as_fraction(goal.sensitivity), as_fraction(goal.specificity))
    true_value = MEASURES[measure].at(cells, as_fraction(goal.prevalence))
    if not true_value > as_fraction(goal.goal):
        raise InputError(_out_of_reach(goal, float(true_value)))
    positives = (
        None if n_positive is None else checks.whole("n_positive", n_positive, least=1, most=planning.MOST_COUNTABLE)
    )
    negatives = (
        None if n_negative is None else checks.whole("n_negative", n_negative, least=1, most=planning.MOST_COUNTABLE)
    )
    if sum(given is not None for given in (positives, negatives, power)) == 3 or (
        negatives_per_positive is not None and (positives or negatives)
    ):
        raise bad_input("Too much is fixed. Give a ratio or class sizes, not both; and with both sizes, no power.")
    sizes = (
        (positives, negatives)
        if positives and negatives
        else goal.smallest(_growth(goal, negatives_per_positive, positives, negatives), wanted_power(power))
    )
    if sizes is None:
        raise InputError(_too_little_power(goal, float(true_value), wanted_power(power), positives, negatives))
    text = msg(
        "Power is the chance that the lower {level:percent} limit of {measure} reaches {goal:exact} at a prevalence of "
        "{p:percent}, if the test's true value is {value:number}.",
        level=goal.level,
        measure=label(measure),
        goal=goal.goal,
        p=goal.prevalence,
        value=float(true_value),
    )
    return Plan(
        n_positive=sizes[0],
        n_negative=sizes[1],
        total=sum(sizes),
        power=goal.power(*sizes),
        simulated_power=goal.simulated_power(*sizes, checks.whole("seed", seed)),
        method="mover",
        notes=(Note("plan", text),),
    )
