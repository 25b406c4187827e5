"""From a curve and a rule to a table at one cut-off, with what its user should know about the choice."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from baserate._results import checks
from baserate._results.choice import Choice
from baserate._results.estimate import Confidence
from baserate._results.matrix import ConfusionMatrix, of_study
from baserate._results.matrix_intervals import NO_COUNTS
from baserate._results.note import Note, warn
from baserate._results.observed import Observed
from baserate._results.prevalence import Setting
from baserate._stats import thresholds
from baserate._stats.binormal import Binormal
from baserate._stats.measures import MEASURES, as_fraction
from baserate._stats.thresholds import Rule
from baserate._text import numbers
from baserate._text.labels import label
from baserate._text.messages import ByInterface, Message, Option, msg
from baserate.errors import InputError, SampleWarning

CHOSEN = Note(
    "chosen_threshold",
    msg(
        "The cut-off was chosen from these data, which flatters it: {where} what to expect there on new data. "
        "Methods that end in 'widened' allow for the choice.",
        where=ByInterface(msg("optimism_corrected() gives"), msg("the corrected estimates give")),
    ),
)
_UNCORRECTABLE = Note(
    "choice_not_allowed_for",
    msg("The cut-off was chosen from these data, and with a single row in a class nothing can correct for that."),
)


class UnreachableError(InputError):
    """No cut-off meets a constraint."""


def moves_with_prevalence(rule: str, cost_ratio: object) -> bool:
    return cost_ratio is not None or (rule in MEASURES and MEASURES[rule].moves)


def criterion_rule(criterion: str, cost_ratio: float | None, setting: Setting) -> Rule:
    checks.choice("criterion", criterion, thresholds.CRITERIA)
    if (cost_ratio is None and criterion == "cost") or (cost_ratio is not None and criterion in ("youden", "f1")):
        raise InputError(
            msg(
                "{criterion} and {ratio} go together. The ratio is the cost of a missed case over that of a false "
                "alarm.",
                criterion=Option("criterion", "cost"),
                ratio=Option("cost_ratio"),
            )
        )
    cost = None if cost_ratio is None else as_fraction(checks.positive("cost_ratio", cost_ratio))
    return Rule(criterion, setting.exact if moves_with_prevalence(criterion, cost) else Fraction(1, 2), cost)


def constraint_rule(name: str, goal: float, bound: str, confidence: Confidence, setting: Setting) -> Rule:
    rule = Rule(name, setting.exact if name == "ppv" else Fraction(1, 2), goal=as_fraction(checks.share(name, goal)))
    if checks.choice("bound", bound, ("estimate", "lower")) == "estimate":
        return rule
    limits = setting.limits(confidence.level, confidence.seed) if name == "ppv" else None
    return replace(rule, level=confidence.level, prevalence_limits=limits)


def _goal_text(rule: Rule) -> Message:
    assert rule.goal is not None
    text = msg("{measure} of at least {goal:exact}", measure=label(rule.name), goal=float(rule.goal))
    if rule.level is not None:
        text = msg("{goal} at its lower {level:percent} limit", goal=text, level=rule.level)
    return (
        msg("{goal}, at a prevalence of {p:percent}", goal=text, p=float(rule.prevalence))
        if rule.name == "ppv"
        else text
    )


def rule_text(matrix: ConfusionMatrix) -> Message:
    """How the cut-off came about, as a phrase."""
    rule = matrix._choice.rule if matrix._choice else None
    if rule is None:
        return msg("fixed in advance") if matrix.threshold_rule == "fixed" else msg("chosen on the assumed curve")
    if rule.goal is not None:
        return msg("chosen for {goal}", goal=_goal_text(rule))
    text = {
        "youden": msg("chosen by Youden's J"),
        "closest": msg("chosen as closest to the ROC plot's top left corner"),
        "f1": msg("chosen by F1"),
        "cost": msg("chosen by least cost"),
    }[rule.name]
    if rule.cost_ratio is not None:
        text = msg(
            "{rule}, with a miss costing {ratio:exact} times a false alarm", rule=text, ratio=float(rule.cost_ratio)
        )
    if moves_with_prevalence(rule.name, rule.cost_ratio):
        text = msg("{goal}, at a prevalence of {p:percent}", goal=text, p=float(rule.prevalence))
    return text


def _choice_notes(rule: Rule, tied: Sequence[float], nobody: bool) -> list[Note]:
    prevalence = float(rule.prevalence) if moves_with_prevalence(rule.name, rule.cost_ratio) else None
    notes = []
    if nobody:
        notes.append(
            Note(
                "flags_nobody",
                msg("Flagging nobody is best here: no cut-off does better by this rule."),
                prevalence=prevalence,
            )
        )
    if len(tied) > 1:
        text = msg("These cut-offs are equally good: {thresholds:list}. The strictest is used.", thresholds=tied)
        notes.append(Note("tied_thresholds", text, prevalence=prevalence))
    return notes


def fixed(observed: Observed, threshold: float, setting: Setting) -> ConfusionMatrix:
    study, notes = observed.study_at(threshold), list(observed.notes)
    if not study.cells.flagged or not study.cells.cleared:
        text = msg(
            "Every score lies on one side of the threshold {t:exact}. Check that it is in the scores' units.",
            t=threshold,
        )
        notes.append(Note("threshold_outside_scores", text))
    return of_study(study, notes, setting, threshold=threshold, threshold_rule="fixed")


def from_model(
    model: Binormal, threshold: float, rule: str, setting: Setting, notes: Sequence[Note]
) -> ConfusionMatrix:
    tied = () if rule == "fixed" else (threshold,)
    return ConfusionMatrix(model.at(threshold).map(Fraction), None, setting, tuple(notes), threshold, rule, tied)


def choose_in_model(model: Binormal, rule: Rule, setting: Setting, notes: Sequence[Note]) -> ConfusionMatrix:
    if rule.level is not None:
        raise InputError(NO_COUNTS)
    threshold = model.choose(rule)
    if threshold is None:
        raise UnreachableError(
            msg("No cut-off on this assumed curve gives {goal}. Lower the goal.", goal=_goal_text(rule))
        )
    return from_model(model, threshold, rule.name, setting, [*notes, *_choice_notes(rule, (), threshold == math.inf)])


def _unreachable(observed: Observed, rule: Rule) -> UnreachableError:
    best = thresholds.best_attainable(observed.tally, rule)
    if math.isnan(best):
        text = msg(
            "No cut-off gives {goal}: the prevalence has no sound interval, so neither has PPV. Give another "
            "prevalence, or leave {option} out.",
            goal=_goal_text(rule),
            option=Option("bound"),
        )
        return UnreachableError(text)
    offer = numbers.at_most(best)
    (corner,) = thresholds.choose(observed.tally, replace(rule, goal=as_fraction(offer)))
    return UnreachableError(
        msg(
            "No cut-off gives {goal}. The best attainable is {best:number}, at the threshold {threshold:exact}. Lower "
            "the goal.",
            goal=_goal_text(rule),
            best=offer,
            threshold=observed.threshold_at(corner),
        )
    )


def _at_corners(observed: Observed, rule: Rule, corners: Sequence[int], setting: Setting) -> ConfusionMatrix:
    tied = tuple(map(observed.threshold_at, corners))
    notes = [*observed.notes, *_choice_notes(rule, tied, corners[0] == 0)]
    if any(tied[0] == censored.stand_in for censored in observed.scale.censored):
        text = msg(
            "The cut-off falls on censored values, so {t:exact} only stands for their rank. It flags every score "
            "{rule}.",
            t=tied[0],
            rule=observed.scale.describe(tied[0]),
        )
        notes.append(Note("censored_threshold", text))
    choice = Choice(observed.tally, rule, corners[0])
    return of_study(
        observed.study_at_corner(corners[0]),
        [*notes, CHOSEN if choice.correctable else _UNCORRECTABLE],
        setting,
        threshold=tied[0],
        threshold_rule=rule.name,
        tied_thresholds=tied,
        _choice=choice,
    )


def choose(observed: Observed, rule: Rule, setting: Setting, confidence: Confidence) -> ConfusionMatrix:
    corners = thresholds.choose(observed.tally, rule)
    if not corners:
        raise _unreachable(observed, rule)
    matrix = _at_corners(observed, rule, corners, setting)
    if rule.goal is None or rule.level is not None or _assured(matrix, rule, confidence):
        return matrix
    text = msg(
        "The cut-off gives {goal} in this sample, but the lower {level:percent} limit misses that goal, and new data "
        "may too. To meet it with confidence, pass {option}.",
        goal=_goal_text(rule),
        level=confidence.level,
        option=Option("bound", "lower"),
    )
    note = Note("goal_not_assured", text, prevalence=setting.value if rule.name == "ppv" else None)
    warn(note, SampleWarning)
    return replace(matrix, _notes=(*matrix._notes, note))


def _assured(matrix: ConfusionMatrix, rule: Rule, confidence: Confidence) -> bool:
    assert rule.goal is not None
    # Allowing for the choice only lowers the limit, so the quick one is tried first.
    versions = replace(matrix, _choice=None), matrix
    return all(m._estimate(rule.name, m._value(rule.name), confidence).low >= rule.goal for m in versions)
