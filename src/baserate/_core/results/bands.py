"""A score divided into bands: strata between fixed cut-offs, or a grey zone between two chosen ones."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence, Estimate, columns_of
from baserate._core.evidence.rules import applied, rule_text
from baserate._core.evidence.score import NO_SAMPLE, Evidence
from baserate._core.results.cards import Card
from baserate._core.results.cut_off import CutOff, chosen_cut_off, unassured_goal_notes
from baserate._core.results.display import Result, Table
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.patient_card import patient_card
from baserate._core.results.post_test import Outcome, PostTest
from baserate._formulas.thresholds import Rule
from baserate._reading.scale import Scale
from baserate._wording import numbers
from baserate._wording.messages import ByInterface, Message, Note, Option, bad_input, msg, speaking, unique
from baserate.errors import InputError

MOST_BANDS, _MOST_VALUES, _FEW_VALUES = 100, 20, 10


class Band(NamedTuple):
    """A band of scores: those that `matrix` flags, or if not `flagged`, the rest. It starts at `threshold`."""

    key: str
    matrix: ConfusionMatrix
    flagged: bool
    threshold: float | None = None

    def outcome(self, confidence: Confidence) -> Outcome:
        return self.matrix.outcome(self.key, self.threshold, confidence, flagged=self.flagged)


@dataclass(frozen=True)
class Bands:
    """A score's bands, from the least positive, or a test's two results. `about` has sentences on the cut-offs.

    With `by_value`, each of the score's few values or grades is a band.
    """

    bands: Sequence[Band]
    remarks: tuple[Note, ...]
    about: Sequence[Message] = ()
    evidence: Evidence | None = None
    by_value: bool = False

    @classmethod
    def of_test(cls, test: ConfusionMatrix) -> "Bands":
        there = test.in_new_setting
        results = [Band("positive", there, True, test.typed_threshold), Band("negative", there, False)]
        return cls(results, there.notes, test.cut_off_sentence)

    def after_each_result(self, confidence: Confidence) -> PostTest:
        outcomes = [band.outcome(confidence) for band in self.bands]
        return self.bands[0].matrix.post_test_of(outcomes, self.remarks, self.about, confidence)

    def card(self, confidence: Confidence) -> Card:
        """For the report. The cut-offs stay where they are as the prevalence moves."""

        def at(prevalence: BaseRate) -> PostTest:
            moved = [band._replace(matrix=band.matrix.at_prevalence(prevalence)) for band in self.bands]
            return replace(self, bands=moved).after_each_result(confidence)

        return patient_card(cache(at), self.evidence.name if self.evidence else None)


def band_name(scale: Scale, start: float | None, stop: float | None) -> str:
    """Name the band of scores that the cut-off `start` flags and the cut-off `stop` does not."""
    if scale.grades:
        places = list(range(len(scale.grades)))[:: -1 if scale.lower_is_positive else 1]
        ends = (None if each is None else places.index(int(each)) for each in (start, stop))
        return ", ".join(scale.grades[place] for place in places[slice(*ends)])
    signs = ("<=", ">") if scale.lower_is_positive else (">=", "<")
    parts = [f"{sign} {numbers.exact(end)}" for sign, end in zip(signs, (start, stop), strict=True) if end is not None]
    return ", ".join(parts[::-1] if scale.lower_is_positive else parts)


def _distinct_scores(evidence: Evidence) -> list[float]:
    """Return the (thinned) distinct scores, the least positive first; or none, unless all are known and finite."""
    found = list(evidence.some_thresholds(10 * _MOST_VALUES))[:0:-1] if evidence.knows_every_score else []
    return [] if any(map(math.isinf, found)) else found


def has_few_values(evidence: Evidence) -> bool:
    """Whether the score has so few grades or distinct values that each can be a band."""
    if evidence.scale.grades:
        return len(evidence.scale.grades) <= _MOST_VALUES
    values = _distinct_scores(evidence)
    few = 1 < len(values) <= min(_FEW_VALUES, sum(evidence.sizes or ()) / 2)
    return few and not evidence.scale.censored


def _every_value(evidence: Evidence) -> list[float]:
    """Each grade, or each of a few distinct scores, from the least positive."""
    scale = evidence.scale
    if scale.grades:
        return sorted(map(scale.at, range(len(scale.grades))), key=scale.cut)
    if not 1 < len(found := _distinct_scores(evidence)) <= _MOST_VALUES:
        raise bad_input(
            "Only a few finite values, in memory, are bands as they stand. Give cut-offs, as in {example}.",
            example=ByInterface("strata([0.1, 0.3])", Option("strata", "0.1,0.3")),
        )
    return [float(repr(scale.typed(each))) if isinstance(each, float) else each for each in found]


def _checked(scale: Scale, cuts: Sequence[Any]) -> list[float]:
    if not 0 < len(cuts) < MOST_BANDS:
        raise bad_input(
            "{n:count} cut-offs arrived, but bands take from 1 to {most}.", n=len(cuts), most=MOST_BANDS - 1
        )
    found = sorted(map(scale.checked, cuts), key=scale.cut)
    for before, cut in zip([None, *found], found, strict=False):
        first_grade = scale.grades and not math.isinf(cut) and not band_name(scale, None, cut)
        if math.isinf(cut) or first_grade or (before is not None and scale.cut(before) == scale.cut(cut)):
            raise bad_input(
                "No score can fall in the band beside the cut-off {cut:exact}. Leave that one out.", cut=cut
            )
    return found


def strata(evidence: Evidence, prevalence: BaseRate, cuts: Sequence[Any] | None) -> Bands:
    """Bands from the least positive. Each cut-off belongs to the band that it flags."""
    scale = evidence.scale
    values = _every_value(evidence) if cuts is None else []
    starts = _checked(scale, values[1:] if cuts is None else cuts)
    tables = list(map(evidence.table_at, starts))
    middles = (lenient.excluding(strict) for lenient, strict in itertools.pairwise(tables))
    names = list(map(numbers.exact, values)) if values and not scale.grades else []
    names = names or [band_name(scale, *ends) for ends in itertools.pairwise([None, *starts, None])]
    results = [
        Band(name, ConfusionMatrix(table, prevalence), start is not None, start)
        for name, table, start in zip(names, [tables[0], *middles, tables[-1]], [None, *starts], strict=True)
    ]
    return Bands(results, (*evidence.notes, *results[0].matrix.notes), (), evidence, cuts is None)


def _meets(cut_off: CutOff, rule: Rule, confidence: Confidence) -> bool:
    assert rule.goal is not None
    found = columns_of(cut_off.estimate(rule.name, confidence))
    return bool(found["low" if rule.use_confidence_bound else "value"] >= float(rule.goal))


def _one_for_both(cut_offs: list[CutOff], rules: tuple[Rule, Rule], confidence: Confidence) -> CutOff:
    """Pick the cut-off that meets both goals, where the two have crossed and would rule some both in and out."""
    for cut_off in cut_offs:
        if all(_meets(cut_off, rule, confidence) for rule in rules):
            return cut_off
    raise bad_input(
        "The cut-off that rules in, {rule_in:exact}, is more lenient than the one that rules out, {rule_out:exact}, "
        "yet neither meets both goals. Raise the goals.",
        rule_out=cut_offs[0].typed_threshold,
        rule_in=cut_offs[1].typed_threshold,
    )


def _zone_sentences(evidence: Evidence, rule_out: CutOff, rule_in: CutOff, rules: list[Rule]) -> Iterator[Message]:
    def rule(cut_off: CutOff, *, flagged: bool) -> object:
        assert cut_off.typed_threshold is not None
        if not (cut_off.cells.flagged and cut_off.cells.cleared) or math.isinf(cut_off.typed_threshold):
            return msg("everybody") if bool(cut_off.cells.flagged) == flagged else msg("nobody")
        ends = evidence.shortest_threshold(cut_off.typed_threshold), None
        return f"{evidence.name or msg('score')} {band_name(evidence.scale, *(ends if flagged else ends[::-1]))}"

    yield msg("Rule out: {rule} ({how}).", rule=rule(rule_out, flagged=False), how=rule_text(rules[0]))
    yield msg("Rule in: {rule} ({how}).", rule=rule(rule_in, flagged=True), how=rule_text(rules[1]))


@dataclass(frozen=True, eq=False, repr=False)
class GreyZone(Result):
    """Those whom `rule_out` does not flag are ruled out, and those whom `rule_in` flags are ruled in.

    Attributes:
        rule_out: The table at the lenient cut-off.
        rule_in: The table at the strict cut-off.
    """

    _documented = "rule_out rule_in share notes interval post_test"

    rule_out: CutOff
    rule_in: CutOff
    zones: Bands
    # None where one cut-off serves for both.
    grey: Band | None

    def __repr__(self) -> str:
        ends = f"rule_out={self.rule_out.threshold!r}, rule_in={self.rule_in.threshold!r}"
        return f"GreyZone({ends}, share={self.share:.6g})"

    @property
    def share(self) -> float:
        """The share of people who are left between the two, at the curve's prevalence."""
        return float(self.grey.matrix.shares.flagged) if self.grey else 0.0

    @property
    def notes(self) -> tuple[Note, ...]:
        """Cautions about the data, the cut-offs and the prevalence."""
        return self.zones.remarks

    def interval(self, *, confidence_level: float = 0.95, seed: int = 0) -> Estimate:
        """That share, with its confidence interval."""
        confidence = Confidence.of(confidence_level, None, seed)
        if self.grey is None:
            return Estimate(value=0.0, low=0.0, high=0.0, method="exact", confidence_level=confidence.level)
        found = self.grey.outcome(confidence).apparent["share"]
        if not isinstance(found, Estimate):
            raise InputError(NO_SAMPLE)
        return found

    def post_test(self, *, confidence_level: float = 0.95, seed: int = 0, language: str | None = None) -> Table:
        """A row for each zone, as in `ConfusionMatrix.post_test`."""
        with speaking(language):
            return self.zones.after_each_result(Confidence.of(confidence_level, None, seed)).as_table(self.zones)


def grey_zone(evidence: Evidence, prevalence: BaseRate, rules: tuple[Rule, Rule], confidence: Confidence) -> GreyZone:
    """Choose the two cut-offs. `rules` has the rule for ruling out, then that for ruling in."""
    rule_out, rule_in = cut_offs = [chosen_cut_off(evidence, prevalence, rule, confidence) for rule in rules]
    notes = [note for cut_off in cut_offs for note in cut_off.notes]
    applied_rules = [applied(rule, prevalence, confidence) for rule in rules]
    grey = None
    if evidence.scale.cut(rule_in.typed_threshold) <= evidence.scale.cut(rule_out.typed_threshold):
        met_untested = [note for note in notes if note.code == "goal_met_untested"]
        rule_out = rule_in = _one_for_both(cut_offs, rules, confidence)
        text = msg("One cut-off meets both goals, so there is no grey zone.")
        notes = [Note("no_grey_zone", text), *met_untested, *rule_out.notes]
        for rule in applied_rules:
            notes += unassured_goal_notes(rule_out.table, rule, prevalence, confidence)
    else:
        between = ConfusionMatrix(rule_out.table.excluding(rule_in.table), prevalence)
        grey = Band("grey_zone", between, True, rule_out.typed_threshold)
    lowest, highest = Band("rule_out", rule_out, False), Band("rule_in", rule_in, True, rule_in.typed_threshold)
    zones = [lowest, grey, highest] if grey else [lowest, highest]
    about = list(_zone_sentences(evidence, rule_out, rule_in, applied_rules))
    return GreyZone(rule_out, rule_in, Bands(zones, unique(notes), about, evidence), grey)
