"""A table at a cut-off on a score: fixing or choosing that cut-off, and storing it as a decision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence, columns_of
from baserate._core.evidence.rules import applied, goal_text, moves_with_prevalence, worse_limit
from baserate._core.evidence.sampled import SampledScore
from baserate._core.evidence.score import ChosenCutOff, Evidence
from baserate._core.evidence.two_by_two import TwoByTwo
from baserate._core.results import decision
from baserate._core.results.matrix import DERIVED, FIXED, ConfusionMatrix
from baserate._formulas.measures import MEASURES
from baserate._formulas.thresholds import BUDGET, Rule
from baserate._reading.scale import Scale
from baserate._version import __version__
from baserate._wording.messages import (
    LONGEST_LIST,
    ByInterface,
    Message,
    Note,
    Option,
    bad_input,
    msg,
    speaking,
    unique,
)
from baserate._writing import PathLike

# A corrected PPV below this share of its goal is not stored. Losing a quarter is normal in a small study.
_LEAST_OF_GOAL = 0.5

# Below this PPV, nine alerts in ten are false.
_POOR_PPV = 0.1

# Finding the shortest form of a cut-off passes over every row.
_MOST_ROWS_TO_SHORTEN = 1_000_000


@dataclass(frozen=True, repr=False)
class CutOff(ConfusionMatrix):
    """A `ConfusionMatrix` at a cut-off on a score, which can be stored as a decision."""

    scale: Scale = field(kw_only=True, compare=False)
    score: str | None = field(kw_only=True, compare=False)
    # The threshold as it is printed; None for the one cut-off of a yes/no test.
    shown_threshold: float | None = field(kw_only=True, compare=False)
    # Whether the score points away from the condition.
    inverted: bool = field(kw_only=True, compare=False)
    # The rule that chose the cut-off in other rows, if one did.
    derived_by: Rule | None = field(default=None, kw_only=True, compare=False)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), "save"]

    def save(
        self, path: PathLike, *, confidence_level: float = 0.95, seed: int = 0, language: str | None = None
    ) -> None:
        """Store the cut-off as a decision, in a small JSON file that `br.load` reads. It holds no rows."""
        with speaking(language):
            decision.write_decision(decision_document(self, Confidence.of(confidence_level, None, seed)), path)

    @property
    def cut_off_sentence(self) -> list[Message]:
        if self.shown_threshold is None:
            return []
        rule = f"{self.score or msg('score')} {self.scale.describe(self.shown_threshold)}"
        return [msg("Cut-off: {rule} ({how}).", rule=rule, how=self.how_chosen)]


def _shortest(evidence: Evidence, threshold: float) -> float:
    by_class = evidence.counted.by_class if isinstance(evidence, SampledScore) else None
    held = sum(len(side.scores) for side in by_class or ())
    return evidence.shortest_threshold(threshold) if held <= _MOST_ROWS_TO_SHORTEN else threshold


def cut_off_of(
    evidence: Evidence, table: TwoByTwo, prevalence: BaseRate, notes: Sequence[Note], threshold: float, rule: str | None
) -> CutOff:
    """Build the result for a score's table at a threshold. `rule` names how the threshold was set."""
    shown = threshold if rule == FIXED else _shortest(evidence, threshold)
    return CutOff(
        table,
        prevalence,
        tuple(notes),
        threshold,
        rule,
        scale=evidence.scale,
        score=evidence.name,
        shown_threshold=None if threshold == evidence.yes_no_threshold == 1 else shown,
        inverted=evidence.is_inverted,
    )


def fixed_cut_off(evidence: Evidence, threshold: Any, prevalence: BaseRate) -> CutOff:
    threshold = evidence.scale.checked(threshold)
    table, notes = evidence.table_at(threshold), list(evidence.notes)
    if table.observed and not (table.cells.flagged and table.cells.cleared):
        text = msg(
            "Every score lies on one side of the threshold {t:exact}. Check that it is in the scores' units.",
            t=threshold,
        )
        notes.append(Note("threshold_outside_scores", text))
    return cut_off_of(evidence, table, prevalence, notes, threshold, FIXED)


def _choice_notes(evidence: Evidence, rule: Rule, chosen: ChosenCutOff) -> list[Note]:
    prevalence = float(rule.prevalence) if moves_with_prevalence(rule) else None
    threshold, notes = chosen.thresholds[0], []
    if math.isinf(threshold) and not chosen.table.cells.flagged:
        text = msg("Flagging nobody is best here: no cut-off does better by this rule.")
        if rule.name == BUDGET:
            text = msg("Nobody is flagged: even the strictest cut-off that finds a case would exceed the budget.")
        notes.append(Note("flags_nobody", text, prevalence=prevalence))
    if rule.name == "npv" and rule.goal is not None and rule.goal <= 1 - rule.prevalence:
        text = msg("At this prevalence, NPV meets the goal without any test. Raise the goal.")
        notes.append(Note("goal_met_untested", text, prevalence=prevalence))
    if len(chosen.thresholds) > 1:
        shown = [_shortest(evidence, each) for each in chosen.thresholds[:LONGEST_LIST]]
        text = msg(
            "These cut-offs are equally good: {thresholds:list}. The strictest is used.",
            thresholds=[*shown, *chosen.thresholds[LONGEST_LIST:]],
        )
        notes.append(Note("tied_thresholds", text, prevalence=prevalence))
    if any(threshold == censored.stand_in for censored in evidence.scale.censored):
        text = msg(
            "The cut-off falls on censored values, so {t:exact} only stands for their rank. It flags every score "
            "{rule}.",
            t=threshold,
            rule=evidence.scale.describe(threshold),
        )
        notes.append(Note("censored_threshold", text))
    return notes


def unassured_goal_notes(table: TwoByTwo, rule: Rule, prevalence: BaseRate, confidence: Confidence) -> list[Note]:
    if rule.goal is None or rule.level is not None or not (found := table.interval(rule.name, prevalence, confidence)):
        return []
    if rule.name == BUDGET:
        if float(found.limits.high) <= rule.goal or not table.cells.flagged:
            return []
        text = msg(
            "On new data this cut-off may flag up to {high:percent}, its upper {level:percent} limit. To keep to the "
            "budget with confidence, pass {option}.",
            high=float(found.limits.high),
            level=confidence.level,
            option=Option("bound", "upper"),
        )
    elif float(found.limits.low) >= rule.goal:
        return []
    else:
        text = msg(
            "The lower {level:percent} limit misses the goal, {goal}, and new data may too. To meet it with "
            "confidence, pass {option}.",
            goal=goal_text(rule),
            level=confidence.level,
            option=Option("bound", "lower"),
        )
    there = prevalence.value if MEASURES[rule.name].depends_on_prevalence else None
    return [Note("goal_not_assured", text, prevalence=there)]


def chosen_cut_off(evidence: Evidence, prevalence: BaseRate, rule: Rule, confidence: Confidence) -> CutOff:
    """Choose a cut-off by the rule. Raise `UnreachableError` if none meets its goal."""
    rule = applied(rule, prevalence, confidence)
    chosen = evidence.choose(rule)
    notes = [*evidence.notes, *_choice_notes(evidence, rule, chosen), *chosen.notes]
    notes += unassured_goal_notes(chosen.table, rule, prevalence, confidence)
    found = cut_off_of(evidence, chosen.table, prevalence, notes, chosen.thresholds[0], rule.name)
    return replace(found, tied=chosen.thresholds)


def poor_youden_notes(cut_off: ConfusionMatrix) -> tuple[Note, ...]:
    """Suggest other rules if Youden's cut-off, which ignores the prevalence, gives mostly false alerts."""
    if not cut_off.base_rate.known or not 0 < cut_off.value("ppv") < _POOR_PPV:
        return ()
    text = msg(
        "Youden's J ignores prevalence, and here most alerts are false. To choose by a budget, a precision or costs, "
        "see {options:join}.",
        options=list(map(Option, ("at_positive_rate", "at_ppv", "cost_ratio", "miss_cost"))),
    )
    return (Note("poor_default", text, prevalence=cut_off.base_rate.value),)


def _or_none(value: Any) -> float | None:
    return None if value is None or math.isnan(value) else float(value)


def _stored_threshold(cut_off: CutOff) -> Any:
    """Return the threshold as the scores' own type holds it, so that any program can compare with it."""
    assert cut_off.typed_threshold is not None
    scale = cut_off.scale
    if scale.grades and cut_off.typed_threshold in (math.inf, -math.inf):
        return scale.grades[-1 if scale.lower_is_positive else 0]
    threshold = cut_off.threshold if scale.grades else scale.held(cut_off.typed_threshold)
    return str(threshold) if threshold in (math.inf, -math.inf) else threshold


def _stored_rule(cut_off: CutOff) -> dict[str, Any]:
    found: dict[str, Any] = dict.fromkeys(("name", "goal", "bound", "cost_ratio", "alert_cost", "prevalence"))
    found |= {"name": FIXED, "derived": cut_off.threshold_rule == DERIVED}
    if rule := cut_off.table.chosen_by or cut_off.derived_by:
        found |= {name: _or_none(getattr(rule, name)) for name in ("goal", "cost_ratio", "alert_cost")}
        found["name"] = rule.name
        if rule.goal is not None:
            found["bound"] = "estimate" if rule.level is None else worse_limit(rule.name)
        if moves_with_prevalence(rule):
            found["prevalence"] = float(rule.prevalence)
    return found


def _require_stated_prevalence(cut_off: CutOff) -> None:
    """Refuse a cut-off that depends on the sample's own prevalence: a holdout is often enriched with cases."""
    if not cut_off.base_rate.known:
        raise bad_input(
            "A decision holds the prevalence where it will be used, and a case-control study has none. Give {option}.",
            option=ByInterface("prevalences", Option("prevalence")),
        )
    rule = cut_off.table.chosen_by or cut_off.derived_by
    if rule is None or not moves_with_prevalence(rule):
        return
    chosen_at_own = rule.prevalence == cut_off.table.own_prevalence.share
    if cut_off.base_rate.from_sample or (chosen_at_own and cut_off.base_rate.share != rule.prevalence):
        raise bad_input(
            "This cut-off moves with the prevalence, and was chosen at the sample's own, {p:percent}. To store it, "
            "state the prevalence where it will be used, even if that is the same: {way}.",
            p=float(rule.prevalence),
            way=ByInterface(msg("pass prevalences=, or call at_prevalence() before choosing"), Option("prevalence")),
        )


def _require_goal_in_reach(corrected: CutOff | None) -> None:
    """Refuse a cut-off whose corrected PPV is far below its goal, as happens with few negatives."""
    rule = corrected.table.chosen_by if corrected else None
    if corrected is None or rule is None or rule.name != "ppv" or rule.goal is None:
        return
    if corrected.base_rate.share == rule.prevalence and (ppv := corrected.value("ppv")) < _LEAST_OF_GOAL * rule.goal:
        raise bad_input(
            "This cut-off was chosen for a PPV of {goal:percent}, but new data should give only {ppv:percent}, so it "
            "is not stored. Choose with {option}, lower the goal, or add negatives.",
            goal=float(rule.goal),
            ppv=ppv,
            option=Option("bound", "lower"),
        )


def _require_usable(cut_off: CutOff, confidence: Confidence) -> None:
    """Refuse a cut-off that flags nobody, comes from one class, or is of a score that points the wrong way."""
    check = msg("Check {direction} and {label}.", direction=Option("lower_is_positive"), label=Option("pos_label"))
    if cut_off.typed_threshold == cut_off.scale.nobody and cut_off.flags_nobody:
        raise bad_input(
            "This cut-off flags nobody, so it is not stored. {check} If they are right, choose by another rule.",
            check=check,
        )
    if not (cut_off.cells.positive and cut_off.cells.negative):
        raise bad_input("A decision says what to expect of both classes, but these rows have only one.")
    if cut_off.inverted and not (columns_of(cut_off.estimate("lr_pos", confidence))["low"] or 0) > 1:
        raise bad_input(
            "The ROC area is below one half, and this cut-off is no better than chance, so it is not stored. {check}",
            check=check,
        )


def decision_document(cut_off: CutOff, confidence: Confidence) -> decision.Document:
    """Build the JSON document of a decision. Raise if the cut-off is unfit to be stored."""
    scale, counts = cut_off.scale, cut_off.observed_cells
    if counts is None:
        raise bad_input(
            "This table has no cut-off on observed scores, so there is no decision to store. Start from from_scores()."
        )
    if scale.dtype.name not in decision.TYPES:
        raise bad_input("A decision cannot hold scores of type {type}. Convert them to float64.", type=scale.dtype)
    _require_usable(cut_off, confidence)
    _require_stated_prevalence(cut_off)
    corrected = cut_off.corrected(confidence)
    _require_goal_in_reach(corrected)
    found = (corrected or cut_off).estimates(decision.EXPECTED, confidence)

    def expected(name: str) -> dict[str, Any]:
        columns = columns_of(found[name])
        numbers = {key: _or_none(columns[key]) for key in ("value", "low", "high")}
        if cut_off.table.chosen_by and not corrected:
            numbers = dict.fromkeys(numbers)
        return numbers | {"corrected": numbers["value"] if corrected else None, "method": columns["method"]}

    return {
        "written_by": f"baserate {__version__}",
        "score": {
            "name": cut_off.score,
            "type": scale.dtype.name,
            "lower_is_positive": scale.lower_is_positive,
            "grades": list(scale.grades),
        },
        "threshold": _stored_threshold(cut_off),
        "rule": _stored_rule(cut_off),
        **cut_off.base_rate.columns,
        "counts": counts._asdict(),
        "confidence_level": confidence.level,
        "expected": {name: expected(name) for name in found},
        "notes": [
            {"code": note.code, "message": note.message}
            for note in unique(cut_off.notes)
            if note.code != "chosen_threshold"
        ],
    }
