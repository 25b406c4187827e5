"""Plans to show that a ROC area, a PPV or an NPV clears a goal."""

import math
from collections.abc import Callable

from baserate._formulas.measures import MEASURES, as_fraction, rate_cells
from baserate._formulas.proportions import z_for
from baserate._jobs.planning.plan import (
    Plan,
    checked_alpha,
    checked_level,
    power_of_a_test,
    require_above_goal,
    subjects,
    wanted_power,
)
from baserate._jobs.planning.power import (
    LARGEST_CLASS,
    MOST_COUNTABLE,
    PredictiveValueTest,
    area_tests,
    specificity_needed,
)
from baserate._wording import checks
from baserate._wording.labels import label
from baserate._wording.messages import Message, Note, Option, bad_input, msg
from baserate.errors import InputError


def plan_roc_auc(
    *,
    roc_auc: float,
    goal: float = 0.5,
    power: float | None = None,
    negatives_per_positive: float | None = None,
    n_positive: int | None = None,
    n_negative: int | None = None,
    alpha: float = 0.05,
    alternative: str = "two-sided",
) -> Plan:
    """The sizes that show a ROC area to be above `goal`, or the power of given sizes.

    They follow Obuchowski's formula. For a goal above 0.5 they are raised where the default interval needs more.

    Args:
        roc_auc: The expected area, above 0.5.
        goal: The area to beat, 0.5 or more.
        power: The power wanted, 0.5 or more; 0.8 unless given.
        negatives_per_positive: The ratio of the classes; 1 unless given.
        n_positive: With `n_negative`, and in place of the two above: the sizes whose power is wanted.
        n_negative: See `n_positive`.
        alpha: The significance level, up to 0.2.
        alternative: "two-sided" or "greater".

    Examples:
        >>> plan = br.plan_roc_auc(roc_auc=0.73, power=0.95, negatives_per_positive=1.7)
        >>> plan.n_positive, plan.n_negative
        (30, 51)
        >>> br.plan_roc_auc(roc_auc=0.9, goal=0.8).total
        162
    """
    area, size = checks.share("roc_auc", roc_auc, ends=False), checked_alpha(alpha)
    two_sided = checks.choice("alternative", alternative, ("two-sided", "greater")) == "two-sided"
    if area <= 0.5:
        raise bad_input(
            "{option} is no better than chance. Plan for an area above 0.5.", option=Option("roc_auc", area)
        )
    null = checks.share("goal", goal, ends=False)
    if null < 0.5:
        raise bad_input("{option} is worse than chance. Set a goal of 0.5 or more.", option=Option("goal", null))
    require_above_goal("roc_auc", area, null)
    z, unrounded = z_for(1 - size if two_sided else 1 - 2 * size), None
    if n_positive is None and n_negative is None:
        ratio = checks.positive(
            "negatives_per_positive", 1 if negatives_per_positive is None else negatives_per_positive
        )
        cases = max(test.size(z, power_of_a_test(power)) for test in area_tests(area, null, ratio))
        unrounded = cases * (1 + ratio)
        positives, negatives = subjects(cases), subjects(cases * ratio)
    elif n_positive is None or n_negative is None or power is not None or negatives_per_positive is not None:
        raise bad_input(
            "For the power of given sizes, pass both {a} and {b}, and neither {c} nor {d}.",
            a=Option("n_positive"),
            b=Option("n_negative"),
            c=Option("power"),
            d=Option("negatives_per_positive"),
        )
    else:
        positives = checks.whole("n_positive", n_positive, least=1)
        negatives = checks.whole("n_negative", n_negative, least=1)
    weakest = min(area_tests(area, null, negatives / positives), key=lambda test: test.power(z, positives))
    text = msg(
        "Power is for a {sides} test of a ROC area of {area:exact} against {goal:exact}, at the {alpha:percent} "
        "level, with binormal scores.",
        sides=msg("two-sided") if two_sided else msg("one-sided"),
        area=area,
        goal=null,
        alpha=size,
    )
    return Plan(
        n_positive=positives,
        n_negative=negatives,
        total=positives + negatives,
        unrounded_total=unrounded,
        power=weakest.power(z, positives),
        method=weakest.method,
        notes=(Note("plan", text),),
    )


def _out_of_reach(test: PredictiveValueTest, true_value: float) -> Message:
    needed = specificity_needed(test.measure, test.goal, test.sensitivity, test.prevalence)
    rounded_up = math.ceil(round(min(needed, 1) * 1e7, 6)) / 1e7
    way_out = (
        msg("It would take a specificity above {needed:exact}.", needed=rounded_up if rounded_up < 1 else needed)
        if needed < 1
        else msg("Not even a perfect specificity would do: it would take a higher sensitivity.")
    )
    return msg(
        "A goal of {goal:exact} is out of this test's reach: at a prevalence of {p:percent} its true {measure} is "
        "{value:number}, and no sample size changes that. {way_out}",
        goal=test.goal,
        p=test.prevalence,
        measure=label(test.measure),
        value=true_value,
        way_out=way_out,
    )


def _too_little_power(
    test: PredictiveValueTest, true_value: float, power: float, positives: int | None, negatives: int | None
) -> Message:
    if test.smallest(_class_sizes(test, None, None, None), power) is None:
        return msg(
            "A goal of {goal:exact} is so close to this test's true {measure}, {value:.6g}, that a power of "
            "{power:percent} would take over {most:count} subjects. Lower the goal.",
            goal=test.goal,
            measure=label(test.measure),
            value=true_value,
            power=power,
            most=LARGEST_CLASS,
        )
    if positives is None and negatives is None:
        return msg(
            "At this ratio, a power of {power:percent} would take over {most:count} subjects. Leave {option} out.",
            power=power,
            most=LARGEST_CLASS,
            option=Option("negatives_per_positive"),
        )
    return msg(
        "No study with {option} reaches a power of {power:percent}; the most is {ceiling:number}. Raise that size or "
        "leave it out, or lower the goal.",
        option=Option("n_positive", positives) if positives else Option("n_negative", negatives),
        power=power,
        ceiling=math.floor(test.power(positives or LARGEST_CLASS, negatives or LARGEST_CLASS) * 1000) / 1000,
    )


def _class_sizes(
    test: PredictiveValueTest, ratio: float | None, positives: int | None, negatives: int | None
) -> Callable[[int], tuple[int, int]]:
    """Return a function from the number that the search varies to the sizes of the two classes."""
    if positives is not None:
        return lambda n: (positives, n)
    if negatives is not None:
        return lambda n: (n, negatives)
    each = as_fraction(test.best_ratio() if ratio is None else checks.positive("negatives_per_positive", ratio))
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
    test = PredictiveValueTest(
        measure,
        checks.share(measure, target, ends=False),
        checks.share("sensitivity", sensitivity),
        checks.share("specificity", specificity),
        checks.share("prevalence", prevalence, ends=False),
        checked_level(confidence_level),
    )
    cells = rate_cells(as_fraction(test.sensitivity), as_fraction(test.specificity))
    true_value = MEASURES[measure].at(cells, as_fraction(test.prevalence))
    if not true_value > as_fraction(test.goal):
        raise InputError(_out_of_reach(test, float(true_value)))
    positives = None if n_positive is None else checks.whole("n_positive", n_positive, least=1, most=MOST_COUNTABLE)
    negatives = None if n_negative is None else checks.whole("n_negative", n_negative, least=1, most=MOST_COUNTABLE)
    all_fixed = positives and negatives and power is not None
    if all_fixed or (negatives_per_positive is not None and (positives or negatives)):
        raise bad_input("Too much is fixed. Give a ratio or class sizes, not both; and with both sizes, no power.")
    sizes = (
        (positives, negatives)
        if positives and negatives
        else test.smallest(_class_sizes(test, negatives_per_positive, positives, negatives), wanted_power(power))
    )
    if sizes is None:
        raise InputError(_too_little_power(test, float(true_value), wanted_power(power), positives, negatives))
    text = msg(
        "Power is the chance that the lower {level:percent} limit of {measure} reaches {goal:exact} at a prevalence of "
        "{p:percent}, if the test's true value is {value:number}.",
        level=test.level,
        measure=label(measure),
        goal=test.goal,
        p=test.prevalence,
        value=float(true_value),
    )
    return Plan(
        n_positive=sizes[0],
        n_negative=sizes[1],
        total=sum(sizes),
        power=test.power(*sizes),
        simulated_power=test.simulated_power(*sizes, checks.whole("seed", seed)),
        method="mover",
        notes=(Note("plan", text),),
    )
