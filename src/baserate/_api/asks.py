"""From the options of `evaluate` to the parts of its question."""

from collections.abc import Mapping
from typing import Any

from baserate._analysis import COSTS, Analysis, Question
from baserate._analysis.cutoffs import Aim
from baserate._analysis.detail import DIFFERENCES, OTHER_NAMES
from baserate._data.inputs import Inputs
from baserate._evidence.goals import NO_AMOUNTS
from baserate._evidence.hypothesis import Hypothesis
from baserate._text import checks
from baserate._text.labels import label
from baserate._text.messages import Option, bad_input, msg
from baserate.errors import InputError

CONSTRAINTS = ("at_sensitivity", "at_specificity", "at_ppv", "at_npv", "at_positive_rate")
# A margin that names no measure is for these, whose units are alike at any prevalence.
_USUAL_MARGINS = ("roc_auc", "sensitivity", "specificity")


def alert_cost(given: Any, miss_cost: Any) -> float | None:
    if given is not None and miss_cost is None:
        raise InputError(NO_AMOUNTS)
    if given is None and miss_cost is not None:
        raise bad_input("{option} needs {other}.", option=Option("miss_cost"), other=Option("alert_cost"))
    return None if given is None else checks.positive("alert_cost", given)


def aim(given: Mapping[str, Any], fixed_by: str | None) -> Aim | None:
    """`fixed_by` is the option that fixed every cut-off, if one did. Costs choose it only where nothing else does."""
    criteria = ["criterion", "cost_ratio"]
    if fixed_by:
        checks.unused(given, [*criteria, *CONSTRAINTS, "bound", "derive_on"], Option(fixed_by))
        return None
    if name := next((name for name in reversed(CONSTRAINTS) if given[name] is not None), None):
        checks.unused(given, [*criteria, *(other for other in CONSTRAINTS if other != name)], Option(name))
        return Aim.meeting(name.removeprefix("at_"), checks.share(name, given[name]), given["bound"] or "estimate")
    if given["bound"]:
        raise bad_input(
            "{option} needs one of {others:join}.", option=Option("bound"), others=list(map(Option, CONSTRAINTS))
        )
    if given["alert_cost"] is not None and given["criterion"] in (None, "cost"):
        return Aim.best("cost", given["cost_ratio"], given["alert_cost"])
    if any(given[name] is not None for name in criteria):
        return Aim.best(given["criterion"] or "cost", given["cost_ratio"])
    return None


def hypothesis(alternative: str, margin: Any, *, compared: bool) -> Hypothesis:
    given = margin if isinstance(margin, Mapping) else dict.fromkeys(_USUAL_MARGINS, margin)
    margins = {checks.choice("margin", OTHER_NAMES.get(name, name), DIFFERENCES): m for name, m in given.items()}
    found = Hypothesis.of(alternative, margins)
    if not compared:
        named = {"alternative": None if alternative == "two-sided" else alternative, "margin": found.margins or None}
        checks.unused(named, named, msg("a single score"))
    return found


def require_margins(analysis: Analysis, *, every: bool) -> None:
    """Refuse a margin that nothing would be tested against. Without `every`, one of its measures is enough."""
    named = dict(analysis.question.hypothesis.margins)
    compared = analysis.scores_compared_in if len(analysis.scores) > 1 else analysis.groups_compared_in
    idle = [name for name in named if name not in compared]
    if idle and (every or len(idle) == len(named)):
        raise bad_input(
            "{option} is for {measure}, but nothing is compared in that. Rates are compared only at cut-offs that "
            "{fixed} or {derived} settled in advance.",
            option=Option("margin"),
            measure=label(idle[-1]),
            fixed=Option("threshold"),
            derived=Option("derive_on"),
        )


def require_population(question: Question) -> None:
    """Data that are judged as they happened have a cost of their own, which one per 10,000 rows would pass for."""
    for wanted in question.requirements:
        if wanted.measure in COSTS and question.alert_cost is not None and not question.prevalences:
            raise bad_input(
                "{option} is a sum of money, so it needs {population}: how many rows it is for, such as a day's.",
                option=Option("require", wanted.text),
                population=Option("population"),
            )


def require_groups(analysis: Analysis, nan_policy: str | None) -> None:
    """A gate on every group must not pass because rows are in none."""
    if not analysis.subgroups and not analysis.queued:
        raise bad_input(
            "No usable row has a value for {by}, so {require} has no group to judge. Check that column.",
            by=Option("by"),
            require=Option("require"),
        )
    for note in analysis.remarks:
        if note.code == "rows_without_group" and nan_policy != "omit":
            raise bad_input(
                "{text} To let {require} pass over them in the groups, pass {option}.",
                text=note,
                require=Option("require"),
                option=Option("nan_policy", "omit"),
            )


def derivation(given: Any, inputs: Inputs) -> tuple[str, tuple[Any, ...]] | None:
    if given is None:
        return None
    if inputs.data is None and not isinstance(given, Mapping | str):
        return inputs.category("derive_on", given), (True,)
    if inputs.data is not None and isinstance(given, Mapping) and len(given) == 1:
        ((column, values),) = given.items()
        if wanted := tuple(checks.several(values)):
            return inputs.category("derive_on", column), wanted
    raise bad_input(
        "derive_on is {value:quote}. With data=, give one column and its value, as in {{'cohort': 'training'}}. "
        "Without, give a boolean for each row.",
        value=given,
    )
