"""The rules for choosing a cut-off: checking them, applying them at a prevalence, and wording them."""

from collections.abc import Iterable
from dataclasses import replace

from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence
from baserate._formulas.measures import MEASURES, as_fraction
from baserate._formulas.thresholds import BUDGET, CRITERIA, Rule
from baserate._wording import checks
from baserate._wording.labels import short_label
from baserate._wording.messages import Message, Option, bad_input, msg
from baserate.errors import InputError

YOUDEN = Rule("youden")
# For each rate that can be fixed, the measures that the curve gives at that point.
READINGS = {
    "specificity": ("sensitivity", "ppv"),
    "sensitivity": ("specificity", "ppv"),
    BUDGET: ("sensitivity", "ppv"),
}
NO_AMOUNTS = msg(
    "{alert} needs what each missed case costs, from the column that {miss} names. If all cost alike, "
    "choose by {ratio}.",
    alert=Option("alert_cost"),
    miss=Option("miss_cost"),
    ratio=Option("cost_ratio"),
)
_CRITERIA = {
    "youden": msg("chosen by Youden's J"),
    "closest": msg("chosen as closest to the ROC plot's top left corner"),
    "f1": msg("chosen by F1"),
    "cost": msg("chosen by least cost"),
}


class UnreachableError(InputError):
    """No cut-off meets a constraint. `reason` can still be worded in another language."""

    def __init__(self, reason: Message) -> None:
        super().__init__(reason)
        self.reason = reason


def moves_with_prevalence(rule: Rule) -> bool:
    by_cost = rule.name == "cost" or rule.cost_ratio is not None
    return by_cost or (rule.name in MEASURES and MEASURES[rule.name].depends_on_prevalence)


def _with_prevalence(text: Message, rule: Rule) -> Message:
    if moves_with_prevalence(rule):
        return msg("{goal}, at a prevalence of {p:percent}", goal=text, p=float(rule.prevalence))
    return text


def goal_text(rule: Rule) -> Message:
    assert rule.goal is not None
    if rule.name == BUDGET:
        text = msg("flagging at most {goal:percent}", goal=float(rule.goal))
        at_limit = msg("{goal} at its upper {level:percent} limit", goal=text, level=rule.level)
    else:
        text = msg("{measure} of at least {goal:percent}", measure=short_label(rule.name), goal=float(rule.goal))
        at_limit = msg("{goal} at its lower {level:percent} limit", goal=text, level=rule.level)
    return _with_prevalence(text if rule.level is None else at_limit, rule)


def rule_text(rule: Rule) -> Message:
    if rule.goal is not None:
        return msg("chosen for {goal}", goal=goal_text(rule))
    text = _CRITERIA[rule.name]
    if rule.alert_cost is not None:
        text = msg(
            "{rule}, with a miss costing its own amount and an alert {cost:exact}", rule=text, cost=rule.alert_cost
        )
    if rule.cost_ratio is not None:
        text = msg(
            "{rule}, with a miss costing {ratio:exact} times a false alarm", rule=text, ratio=float(rule.cost_ratio)
        )
    return _with_prevalence(text, rule)


def worse_limit(measure: str) -> str:
    return "upper" if measure == BUDGET else "lower"


def best_rule(criterion: str, cost_ratio: float | None, alert_cost: float | None = None) -> Rule:
    """The rule that takes the best cut-off by a criterion."""
    checks.choice("criterion", criterion, CRITERIA)
    if alert_cost is not None:
        checks.unused({"cost_ratio": cost_ratio}, ["cost_ratio"], Option("alert_cost"))
        if criterion != "cost":
            checks.needs({"alert_cost": alert_cost}, Option("criterion", "cost"))
        return Rule(criterion, alert_cost=checks.positive("alert_cost", alert_cost))
    if (cost_ratio is None and criterion == "cost") or (cost_ratio is not None and criterion in ("youden", "f1")):
        raise bad_input(
            "{criterion} and {ratio} go together. The ratio is the cost of a missed case over that of a false alarm.",
            criterion=Option("criterion", "cost"),
            ratio=Option("cost_ratio"),
        )
    return Rule(criterion, None if cost_ratio is None else as_fraction(checks.positive("cost_ratio", cost_ratio)))


def goal_rule(measure: str, goal: float, bound: str) -> Rule:
    """Build the rule that a measure's estimate, or its worse confidence limit, must meet a goal."""
    share = as_fraction(checks.share(measure, goal))
    checks.choice("bound", bound, ("estimate", worse_limit(measure)))
    return Rule(measure, goal=share, use_confidence_bound=bound != "estimate")


def refuse_bound_without_goal(bound: str | None, goals: Iterable[str]) -> None:
    """For when none of these options was given."""
    if bound:
        raise bad_input("{option} needs one of {others:join}.", option=Option("bound"), others=list(map(Option, goals)))


def applied(rule: Rule, prevalence: BaseRate, confidence: Confidence) -> Rule:
    """Return the rule with its prevalence and confidence level filled in, where it needs them."""
    moves = moves_with_prevalence(rule)
    if moves:
        rule = replace(rule, prevalence=prevalence.exact)
    if not rule.use_confidence_bound:
        return rule
    return replace(rule, level=confidence.level, prevalence_limits=prevalence.limits(confidence) if moves else None)
