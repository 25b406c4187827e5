"""A plan to show that a ROC area is above a goal."""

from baserate._api.plans.sizes import checked_alpha, power_of_a_test, require_above_goal, subjects
from baserate._results.plan import Plan
from baserate._stats import planning
from baserate._stats.proportions import z_for
from baserate._text import checks
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import Note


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
        cases = max(test.size(z, power_of_a_test(power)) for test in planning.area_tests(area, null, ratio))
        unrounded = cases * (1 + ratio)
        positives, negatives = subjects(cases), subjects(cases * ratio)
    elif n_positive is None or n_negative is None or power is not None or negatives_per_positive is not None:
        raise bad_input(
            "For the power of given sizes, pass both {a} and {b}, and neither {c} nor {d}.",
            **dict(
                zip(
                    "abcd",
                    map(Option, ("n_positive", "n_negative", "power", "negatives_per_positive")),
                    strict=True,
                )
            ),
        )
    else:
        positives, negatives = (
            checks.whole("n_positive", n_positive, least=1),
            checks.whole("n_negative", n_negative, least=1),
        )
    weakest = min(planning.area_tests(area, null, negatives / positives), key=lambda test: test.power(z, positives))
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
