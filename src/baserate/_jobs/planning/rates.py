"""Plans for sensitivity or specificity: to a given precision, against a goal, or against another test."""

import math
from dataclasses import dataclass

import numpy as np

from baserate._formulas.measures import as_fraction
from baserate._jobs.planning.plan import (
    Plan,
    checked_alpha,
    checked_level,
    power_of_a_test,
    require_above_goal,
    subjects,
)
from baserate._jobs.planning.power import (
    MOST_GIVEN,
    MOST_PLANNED,
    PairedTest,
    RateTest,
    RequiredSizes,
    assured_cohort,
    buderer,
)
from baserate._wording import checks
from baserate._wording.labels import label
from baserate._wording.messages import ByInterface, Message, Note, Option, bad_input, msg

_ASSURANCE = 0.9
_LARGEST_COHORT = 10**10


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
        name: buderer(checks.share(name, value, ends=False), width, level) / part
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


@dataclass(frozen=True)
class _RateStudy:
    """A study of sensitivity or specificity, in one class. Its `size` is None if that is to be found."""

    measure: str
    rate: float
    prevalence: float | None
    power: float
    size: int | None

    @classmethod
    def of(
        cls,
        sensitivity: float | None,
        specificity: float | None,
        prevalence: float | None,
        power: float | None,
        n_positive: int | None,
        n_negative: int | None,
    ) -> "_RateStudy":
        measure, rate = checks.one_of(sensitivity=sensitivity, specificity=specificity)
        given = {"n_positive": n_positive, "n_negative": n_negative}
        own, other = ("n_positive", "n_negative") if measure == "sensitivity" else ("n_negative", "n_positive")
        checks.unused(given, [other], Option(measure))
        if (size := given[own]) is not None:
            checks.unused({"power": power}, ["power"], Option(own))
            size = checks.whole(own, size, least=1, most=MOST_GIVEN)
        wanted = power_of_a_test(power)
        share = None if prevalence is None else checks.share("prevalence", prevalence, ends=False)
        return cls(measure, checks.share(measure, rate), share, wanted, size)

    def plan(self, test: RateTest | PairedTest, method: str, aim: Message) -> Plan:
        notes, size, first = [Note("plan", aim)], self.size, None
        if size is None:
            first, size = sizes = self._sizes(test)
            if first < size:
                text = msg(
                    "Power first reaches {power:percent} at {first:count}, but dips below it at some larger sizes. "
                    "Enrol {stable:count}: from there on, every size has it.",
                    power=self.power,
                    **sizes._asdict(),
                )
                notes.append(Note("saw_teeth", text))
        total = size
        if self.prevalence is not None:
            total, text = self._cohort(size, self.prevalence)
            notes.append(Note("plan", text))
        positives = size if self.measure == "sensitivity" else total - size
        return Plan(
            n_positive=positives,
            n_negative=total - positives,
            total=total,
            power=float(test.power(np.array([size]))[0]),
            method=method,
            first_size=first,
            notes=tuple(notes),
        )

    def _sizes(self, test: RateTest | PairedTest) -> RequiredSizes:
        if sizes := test.sizes(self.power):
            return sizes
        raise bad_input(
            "A power of {power:percent} would take more subjects than the limit of {most:count} in one class. Plan "
            "for a larger difference, or give {option} to find the power of a size.",
            power=self.power,
            most=MOST_PLANNED,
            option=Option("n_positive" if self.measure == "sensitivity" else "n_negative"),
        )

    def _cohort(self, size: int, prevalence: float) -> tuple[int, Message]:
        share = as_fraction(prevalence) if self.measure == "sensitivity" else 1 - as_fraction(prevalence)
        total = math.ceil(size / share)
        if total > _LARGEST_COHORT:
            raise bad_input(
                "With {option}, the cohort would be over {most:count} subjects. Leave it out to size the class alone.",
                option=Option("prevalence", prevalence),
                most=_LARGEST_COHORT,
            )
        return total, msg(
            "The class reaches {size:count} in this cohort only on average. Enrol until it does; if the total must be "
            "fixed in advance, {assured:count} has a {chance:percent} chance of being enough.",
            size=size,
            assured=assured_cohort(size, float(share), _ASSURANCE),
            chance=_ASSURANCE,
        )


def plan_rate(
    *,
    goal: float,
    sensitivity: float | None = None,
    specificity: float | None = None,
    prevalence: float | None = None,
    power: float | None = None,
    n_positive: int | None = None,
    n_negative: int | None = None,
    alpha: float = 0.025,
) -> Plan:
    """The size that shows sensitivity or specificity to be above a goal by the exact test, or the power of a size.

    The size is the one from which every larger study has the power too, and may be up to 50,000.

    Args:
        goal: The rate to beat.
        sensitivity: The expected sensitivity, to find the number of cases.
        specificity: Or the expected specificity, to find the number of controls.
        prevalence: To find the cohort that holds that many on average.
        power: The power wanted, 0.5 or more; 0.8 unless given.
        n_positive: For sensitivity, in place of `power`: the number of cases whose power is wanted, up to a million.
        n_negative: For specificity, likewise.
        alpha: The one-sided level, up to 0.2. At 0.025, success is an exact 95% interval that lies above the goal.

    Examples:
        >>> plan = br.plan_rate(sensitivity=0.95, goal=0.9)
        >>> plan.n_positive, plan.first_size
        (255, 231)
    """
    study = _RateStudy.of(sensitivity, specificity, prevalence, power, n_positive, n_negative)
    test = RateTest(study.rate, checks.share("goal", goal, ends=False), checked_alpha(alpha))
    require_above_goal(study.measure, test.rate, test.goal)
    text = msg(
        "Power is for an exact one-sided test at the {alpha:percent} level that {measure} is above {goal:exact}, if "
        "it is truly {rate:exact}.",
        measure=label(study.measure),
        **vars(test),
    )
    return study.plan(test, "exact", text)


def _require_a_gap(study: _RateStudy, other: float, margin: float) -> None:
    if as_fraction(study.rate) + as_fraction(margin) > as_fraction(other):
        return
    names = {"expected": Option(study.measure, study.rate), "other": Option("versus", other)}
    if margin:
        raise bad_input(
            "{expected} is below {other} by {margin} or more, so no study can show non-inferiority. Check the two "
            "rates and the margin.",
            margin=Option("margin", margin),
            **names,
        )
    raise bad_input(
        "{expected} is not above {other}, so no study can show that it is. Swap the tests, or give {margin} to show "
        "non-inferiority.",
        margin=Option("margin"),
        **names,
    )


def _discordant_shares(rate: float, other: float, discordant: float | None) -> tuple[float, float]:
    """Return the shares that only the first test, and only the second, gets right."""
    # Exact fractions keep the ends of the range inside it.
    first, second = as_fraction(rate), as_fraction(other)
    least, most = abs(first - second), min(first + second, 2 - first - second)
    possible = msg(
        "With these rates it lies between {least:.10g} and {most:.10g}, and is {independent:.10g} if the tests err "
        "independently. Take it from a pilot study; if in doubt, a higher share is safer.",
        least=float(least),
        most=float(most),
        independent=float(first + second - 2 * first * second),
    )
    if discordant is None:
        raise bad_input(
            "This also needs {option}, the share of the class that the tests disagree on. {possible}",
            option=Option("discordant"),
            possible=possible,
        )
    given = checks.share("discordant", discordant)
    # An end that the caller computed, as in 0.9 - 0.8, is off by a rounding.
    if not least - 1e-10 <= given <= most + 1e-10:
        raise bad_input("{option} is impossible. {possible}", option=Option("discordant", given), possible=possible)
    share = min(max(as_fraction(given), least), most)
    return float((share + first - second) / 2), float((share - first + second) / 2)


def plan_paired(
    *,
    versus: float,
    sensitivity: float | None = None,
    specificity: float | None = None,
    discordant: float | None = None,
    margin: float | None = None,
    prevalence: float | None = None,
    power: float | None = None,
    n_positive: int | None = None,
    n_negative: int | None = None,
    alpha: float | None = None,
    alternative: str | None = None,
) -> Plan:
    """The size that shows a yes/no test to beat another on the same subjects, or the power of a size.

    The test is McNemar's exact one or, with a margin, Tango's. Sizes are as in `plan_rate`.

    Args:
        versus: The other test's expected sensitivity or specificity.
        sensitivity: The new test's expected sensitivity, to find the number of cases.
        specificity: Or its expected specificity, to find the number of controls.
        discordant: The share of those subjects on whom the two tests disagree. Without it, an error gives its range.
        margin: For non-inferiority: the largest loss in the rate that would not matter. The test is then one-sided.
        prevalence: To find the cohort that holds that many on average.
        power: The power wanted, 0.5 or more; 0.8 unless given.
        n_positive: For sensitivity, in place of `power`: the number of cases whose power is wanted, up to a million.
        n_negative: For specificity, likewise.
        alpha: The level that the p value must reach, up to 0.2. Unless given it is 0.05, or with a margin 0.025.
        alternative: "two-sided" or "greater". Unless given it is the first, or with a margin the second.

    Examples:
        >>> br.plan_paired(sensitivity=0.9, versus=0.8, discordant=0.15).n_positive
        122
        >>> br.plan_paired(specificity=0.9, versus=0.9, discordant=0.1, margin=0.05).n_negative
        339
    """
    study = _RateStudy.of(sensitivity, specificity, prevalence, power, n_positive, n_negative)
    other = checks.share("versus", versus)
    loss = 0.0 if margin is None else checks.share("margin", margin, ends=False)
    sides = ("greater",) if loss else ("two-sided", "greater")
    two_sided = checks.choice("alternative", sides[0] if alternative is None else alternative, sides) == "two-sided"
    level = checked_alpha((0.025 if loss else 0.05) if alpha is None else alpha)
    _require_a_gap(study, other, loss)
    only_first, only_second = _discordant_shares(study.rate, other, discordant)
    test = PairedTest(only_first, only_second, loss, level / 2 if two_sided else level)
    truth = msg(
        "It assumes that {measure} is {rate:exact} against {other:exact}, and that the tests disagree on "
        "{share:percent} of that class.",
        measure=label(study.measure),
        rate=study.rate,
        other=other,
        share=only_first + only_second,
    )
    if loss:
        text = msg(
            "Power is for Tango's one-sided test of non-inferiority at the {alpha:percent} level, with a margin of "
            "{margin:exact}. {truth}",
            alpha=level,
            margin=loss,
            truth=truth,
        )
        return study.plan(test, "tango", text)
    text = msg(
        "Power is for McNemar's exact {sides} test at the {alpha:percent} level. {truth}",
        sides=msg("two-sided") if two_sided else msg("one-sided"),
        alpha=level,
        truth=truth,
    )
    return study.plan(test, "mcnemar", text)
