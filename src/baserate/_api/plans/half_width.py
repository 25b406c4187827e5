"""A plan to measure a rate to a given precision."""

from baserate._api.plans.sizes import checked_level, subjects
from baserate._results.plan import Plan
from baserate._stats import planning
from baserate._stats.measures import as_fraction
from baserate._text import checks
from baserate._text.labels import label
from baserate._text.messages import ByInterface, Option, bad_input, msg
from baserate._text.note import Note


def plan_half_width(
    *,
    half_width: float,
    prevalence: float,
    sensitivity: float | None = None,
    specificity: float | None = None,
    confidence_level: float = 0.95,
) -> Plan:
    """The size of a cohort that measures sensitivity, specificity or both to within `half_width` (Buderer).

    Examples:
        >>> br.plan_half_width(sensitivity=0.8, half_width=0.07, prevalence=0.1).total
        1255
    """
    width, level = checks.share("half_width", half_width, ends=False), checked_level(confidence_level)
    share = checks.share("prevalence", prevalence, ends=False)
    wanted = {"sensitivity": (sensitivity, share), "specificity": (specificity, 1 - share)}
    sizes = {
        name: planning.buderer(checks.share(name, value, ends=False), width, level) / part
        for name, (value, part) in wanted.items()
        if value is not None
    }
    if not sizes:
        raise bad_input("Give the expected {a}, {b} or both.", a=Option("sensitivity"), b=Option("specificity"))
    for name, (value, _) in wanted.items():
        rate = None if value is None else as_fraction(checks.share(name, value))
        if rate is not None and (room := min(rate, 1 - rate)) < as_fraction(width):
            raise bad_input(
                "{option} reaches past 0 or 1 from {rate}, where the formula gives too few subjects. Ask for "
                "{most:exact} or less; or plan to show that the rate is above a goal, with {goal}.",
                option=Option("half_width", width),
                rate=Option(name, float(rate)),
                most=float(room),
                goal=ByInterface("plan_rate()", Option("goal")),
            )
    name = max(sizes, key=lambda name: sizes[name])
    total = subjects(sizes[name])
    text = msg(
        "A cohort of this size measures {measure} to within {width:exact}, by the normal approximation at "
        "{level:percent} confidence. The exact interval will be a little wider, and the numbers in each class will "
        "vary by chance.",
        measure=label(name),
        width=width,
        level=level,
    )
    cases = round(total * share)
    return Plan(
        n_positive=cases,
        n_negative=total - cases,
        total=total,
        unrounded_total=sizes[name],
        method="buderer",
        notes=(Note("plan", text),),
    )
