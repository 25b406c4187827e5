"""A rule for choosing a cut-off, in words."""

from baserate._stats.measures import MEASURES
from baserate._stats.thresholds import BUDGET, Rule
from baserate._text.labels import short_label
from baserate._text.messages import Message, Option, msg
from baserate.errors import InputError

# What can be read off a curve where one rate is held.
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


def moves_with_prevalence(rule: str, cost_ratio: object) -> bool:
    return cost_ratio is not None or rule == "cost" or (rule in MEASURES and MEASURES[rule].moves)


def _placed(text: Message, rule: Rule) -> Message:
    if moves_with_prevalence(rule.name, rule.cost_ratio):
        return msg("{goal}, at a prevalence of {p:percent}", goal=text, p=float(rule.prevalence))
    return text


def goal_text(rule: Rule) -> Message:
    assert rule.goal is not None
    if rule.name == BUDGET:
        text = msg("flagging at most {goal:percent}", goal=float(rule.goal))
        assured = msg("{goal} at its upper {level:percent} limit", goal=text, level=rule.level)
    else:
        text = msg("{measure} of at least {goal:percent}", measure=short_label(rule.name), goal=float(rule.goal))
        assured = msg("{goal} at its lower {level:percent} limit", goal=text, level=rule.level)
    text = text if rule.level is None else assured
    return _placed(text, rule)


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
    return _placed(text, rule)
