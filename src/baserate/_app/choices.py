"""The options that the page offers, under their flags and in its own words. None of them names a path."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from baserate._wording.messages import Message, Option, msg


@dataclass(frozen=True)
class Choice:
    """One control of the form. `kind` names its macro in the template.

    A menu's `entries` are under their values, where "" gives no option. An error about a choice that has no control
    of its own is shown `beside` another.
    """

    label: Message
    kind: str = "text"
    help: Message | None = None
    entries: Mapping[str, Message] = field(default_factory=dict)
    beside: str | None = None


_AUTOMATIC = msg("Decide from the data")

RULES = {
    "threshold": Choice(msg("Cut-off fixed in advance"), "entry", beside="rule"),
    "at-sensitivity": Choice(msg("Sensitivity of at least"), "entry", beside="rule"),
    "at-specificity": Choice(msg("Specificity of at least"), "entry", beside="rule"),
    "at-ppv": Choice(msg("PPV of at least"), "entry", beside="rule"),
    "at-npv": Choice(msg("NPV of at least"), "entry", beside="rule"),
    "at-positive-rate": Choice(msg("Share testing positive of at most"), "entry", beside="rule"),
    "cost-ratio": Choice(msg("Cost of a missed case, in false alarms"), "entry", beside="rule"),
}
CHOICES = {
    "tp": Choice(msg("True positives"), help=msg("With the condition, and testing positive.")),
    "fp": Choice(msg("False positives"), help=msg("Without the condition, but testing positive.")),
    "fn": Choice(msg("False negatives"), help=msg("With the condition, but testing negative.")),
    "tn": Choice(msg("True negatives"), help=msg("Without the condition, and testing negative.")),
    "sensitivity": Choice(msg("Sensitivity"), help=msg("Such as 90% or 0.9.")),
    "specificity": Choice(msg("Specificity"), help=msg("Such as 80% or 0.8.")),
    "sheet": Choice(msg("Sheet"), "menu"),
    "encoding": Choice(msg("Text encoding"), help=msg("Such as cp932 or utf-8. Left empty, it is guessed.")),
    "separator": Choice(msg("Separator"), help=msg("Such as ; or tab. Left empty, it is guessed.")),
    "decimal": Choice(msg("Decimal mark"), "menu", entries={"": _AUTOMATIC, ".": msg("Point"), ",": msg("Comma")}),
    "label": Choice(msg("Outcome"), "column", msg("The column that says who has the condition.")),
    "positive": Choice(msg("Value that means the condition"), "ticks"),
    "negative": Choice(msg("Values that mean its absence"), "ticks"),
    "score": Choice(msg("Markers"), "ticks", msg("Scores or yes/no tests. Tick several to compare them.")),
    "lower-is-positive": Choice(msg("Low values mean the condition"), "entry", beside="score"),
    "higher-is-positive": Choice(msg("High values mean the condition"), "entry", beside="score"),
    "order": Choice(msg("Grades, lowest first"), "entry", beside="score"),
    "prevalence": Choice(
        msg("Prevalence where the test will be used"),
        "list",
        msg(
            "Such as 1% or 1/100. For several, put ; between them. Left empty, it is the study's own, if that has one."
        ),
    ),
    "case-control": Choice(msg("Those with and without the condition were recruited separately"), "tick"),
    "by": Choice(msg("Groups"), "column", msg("Shows each group too, such as each site or sex, and compares them.")),
    "cluster": Choice(
        msg("Clusters"),
        "column",
        msg("If one patient has several rows, such as eyes or lesions: the column that names the patient."),
    ),
    "per-cluster": Choice(msg("Count each cluster once, by its most positive result"), "tick"),
    "exact-groups": Choice(
        msg("Names that look alike, such as M and m"),
        "switch",
        entries={"": msg("Stop and ask"), "False": msg("They are the same"), "True": msg("They are different")},
    ),
    "time": Choice(
        msg("Length of follow-up"),
        "columns",
        msg("If the outcome is an event: how long each row was followed. For dates, choose the start and the end."),
    ),
    "horizon": Choice(
        msg("Horizon"), help=msg("The condition is an event by this time, in the same unit. For dates, it is in days.")
    ),
    "competing": Choice(msg("Events that rule out the one of interest"), "ticks"),
    "censoring": Choice(
        msg("Loss to follow-up"), "menu", entries={"": _AUTOMATIC, "marginal": msg("Unrelated to the marker")}
    ),
    **RULES,
    "bound": Choice(
        msg("What must meet the goal"),
        "menu",
        entries={
            "": msg("The estimate"),
            "lower": msg("Its lower confidence limit"),
            "upper": msg("Its upper confidence limit"),
        },
    ),
    "missing-value": Choice(
        msg("Values that mean missing"), "list", msg("Such as unknown; -999. For one column only, write column=-999.")
    ),
    "indeterminate": Choice(
        msg("Indeterminate results"), "list", msg("Results that are neither positive nor negative, such as equivocal.")
    ),
    "unverified": Choice(
        msg("Rows with no outcome"),
        "menu",
        entries={"": _AUTOMATIC, "reweight": msg("Correct for them"), "omit": msg("Leave them out")},
    ),
    "frequency": Choice(msg("Frequencies"), "column", msg("How many rows each row stands for.")),
    "weight": Choice(msg("Sampling weights"), "column"),
    "prevalence-counts": Choice(
        msg("A prevalence that was counted"), help=msg("As cases/total, such as 10/1000. It widens the intervals.")
    ),
}
# The choices that say how to read a file.
READING = ("sheet", "encoding", "separator", "decimal")


def quoted(label: Message) -> Message:
    return msg("“{label}”", label=label)


def term(option: Option) -> Message | None:
    """Name an option, with any value, as the page shows it."""
    if (choice := CHOICES.get(option.flag)) is None:
        return None
    if option.value is None or choice.kind == "tick" or choice.beside == "score":
        return quoted(choice.label)
    entry = choice.entries.get(str(option.value))
    value = quoted(entry) if entry else msg("{value:quote}", value=option.value)
    return msg("{value} under {label}", value=value, label=quoted(choice.label))
