"""How the rows that have a label were chosen, as far as the sample shows it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from baserate._data import labels
from baserate._data.dependence import lacking
from baserate._data.roles import IF_NEEDED
from baserate._data.rows import Rows
from baserate._stats import verification
from baserate._stats.blocks import Array
from baserate._stats.tally import orient
from baserate._stats.verification import Profile
from baserate._text.messages import Option, bad_input

REWEIGHT, OMIT = Option("unverified", "reweight"), Option("unverified", "omit")
# Rows that nobody can stand for are left out if they are at most this share of all, and of the smaller class.
_SLIGHT, _SLIGHT_IN_CLASS = 0.02, 0.01
# How many times less the labelled negatives must show of a dependence for it to be put down to the outcome.
_FAINTER = 20


@dataclass(frozen=True)
class Plan:
    """What the whole sample shows of how rows were chosen for a label. Its parts may be too small to.

    `deciding` names the scores that are taken to have decided it. `step` is a score, and the value from which the
    verified share is another. Below `reported`, a score and its oriented value, labels came of the outcome, as when
    victims report the frauds that were not flagged.
    """

    deciding: tuple[str, ...]
    graded: bool
    step: tuple[str, Any] | None
    reported: tuple[str, Any] | None = None


def oriented(rows: Rows, name: str) -> Array:
    return orient(rows.columns.numbers[name].values, name in rows.roles.lower_is_positive)


def untested(rows: Rows, name: str) -> Array:
    undecided = rows.columns.numbers[name].indeterminate
    return lacking(rows, name) if undecided is None else lacking(rows, name) & ~undecided


def _deciding(rows: Rows) -> dict[str, Array]:
    """The scores that may have decided who was verified, and where each was not taken.

    One that only the verified have, as a new marker in the second phase of a study, cannot have.
    """
    unlabelled = rows.in_play(rows.classes == labels.MISSING)
    found = {name: untested(rows, name) for name in rows.roles.scores}
    return {name: each for name, each in found.items() if not each[unlabelled].all()} or found


@dataclass(frozen=True, eq=False)
class Tested:
    """The rows that have a deciding score. A score that is missing sorts first."""

    rows: Rows
    names: list[str]
    chosen: Array
    scores: list[Array]
    verified: Array
    frequencies: Array

    @classmethod
    def of(cls, rows: Rows) -> "Tested":
        deciding = _deciding(rows)
        lacks = [rows.checked_missing(*each, is_label=False) for each in deciding.items()]
        chosen = rows.in_play(~np.logical_and.reduce(lacks))
        if rows.roles.cluster is not None and rows.links is not None:
            chosen &= (rows.links >= 0) | (rows.classes == labels.MISSING)
        columns = ((rows.columns.numbers[name].values[chosen], lacking(rows, name)[chosen]) for name in deciding)
        scores = [np.where(missing, -np.inf, values) if missing.any() else values for values, missing in columns]
        frequencies = amounts_of(rows, rows.roles.frequency, chosen, "frequency")
        return cls(rows, list(deciding), chosen, scores, rows.classes[chosen] != labels.MISSING, frequencies)

    def step(self) -> tuple[str, Any] | None:
        if self.verified.all():
            return None
        found = verification.clearest_step([Profile.of(each, self.verified, self.frequencies) for each in self.scores])
        return found and (self.names[found[0]], found[1])

    def bands(self, plan: Plan) -> list[Array]:
        if self.verified.all():
            return [np.arange(len(self.verified))] if len(self.verified) else []
        if plan.graded and verification.are_grades(self.scores):
            return verification.grades(self.scores)
        known = (self.names.index(plan.step[0]), plan.step[1]) if plan.step and plan.step[0] in self.names else None
        found = verification.bands(self.scores, self.verified, self.frequencies, known)
        for name in self.names:
            if (undecided := self.rows.columns.numbers[name].indeterminate) is not None:
                # They sort first, but are no more like the lowest scores than like any others.
                marked = undecided[self.chosen]
                halves = ((band, [band[marked[band]], band[~marked[band]]]) for band in found)
                found = [
                    part
                    for band, parts in halves
                    for part in (parts if all(self.verified[each].any() for each in parts) else [band])
                ]
        return found

    @cached_property
    def positive(self) -> Array:
        return np.asarray(self.rows.classes[self.chosen] == labels.POSITIVE)

    def share(self, some: Array) -> float:
        return float(np.average(self.verified[some], weights=self.frequencies[some])) if some.any() else 0

    def _sides(self, name: str, value: Any) -> tuple[Array, Array]:
        """The rows on the side of a step that tests negative, and those on the other."""
        scored, higher = ~lacking(self.rows, name)[self.chosen], self.scores[self.names.index(name)] >= value
        flagged = higher ^ (name in self.rows.roles.lower_is_positive)
        return scored & ~flagged, scored & flagged

    def audit(self, step: tuple[str, Any] | None) -> tuple[Array, Array] | None:
        """The rows that no score sent for a label, and those that this step did, if far fewer of the first have one."""
        if step is None or step[0] not in self.names:
            return None
        passed, flagged = self._sides(*step)
        for name, scores in zip(self.names, self.scores, strict=True):
            if name == step[0] or not passed.any():
                continue
            profile = Profile.of(scores[passed], self.verified[passed], self.frequencies[passed])
            if (cut := profile.step()) is not None:
                sent = passed & self._sides(name, profile.lows[cut])[1]
                passed &= ~sent | (self.share(sent) < self.share(flagged) / 4)
        return (passed, flagged) if 0 < self.share(passed) < self.share(flagged) / 2 else None

    def are_slight(self, some: Array) -> bool:
        size, classes = self.frequencies[some].sum(), self.rows.classes[self.chosen]
        smaller = min(self.frequencies[classes == kind].sum() for kind in (labels.POSITIVE, labels.NEGATIVE))
        few = size < verification.FEWEST_UNVERIFIED or size <= _SLIGHT_IN_CLASS * smaller
        return bool(few and size <= _SLIGHT * self.frequencies.sum())


def amounts_of(rows: Rows, name: str | None, chosen: Array, role: str) -> Array:
    (amounts,) = rows.amounts(name, [chosen], role)
    return np.ones(np.count_nonzero(chosen)) if amounts is None else amounts.astype(float)


def _reported(rows: Rows, name: str) -> tuple[str, Any] | None:
    """Where most rows lie below every negative label, the few labels among them came of the outcome."""
    usable = rows.in_play(~lacking(rows, name))
    scores, classes = oriented(rows, name)[usable], rows.classes[usable]
    if not len(negatives := scores[classes == labels.NEGATIVE]) or not (classes[scores < negatives.min()] > 0).any():
        return None
    profile = Profile.of(scores, classes != labels.MISSING, rows.stands_for(usable))
    cut = profile.step(np.flatnonzero(profile.lows <= negatives.min()))
    if cut is None or not profile.verified[cut] or 2 * profile.rows[cut] < profile.rows[-1]:
        return None
    below, above = profile.shares(cut)
    return (name, profile.lows[cut]) if below < above / 2 else None


def _enriched(tested: Tested, step: tuple[str, Any] | None) -> tuple[str, Any] | None:
    """Labels that are positive more often just below the flagged rows than just within them are no random sample."""
    if step is None or (sides := tested.audit(step)) is None:
        return None
    scores, known = oriented(tested.rows, step[0])[tested.chosen], (sides[0] | sides[1]) & tested.verified
    least = scores[sides[1]].min()
    falls = verification.falls(scores[known], tested.positive[known], tested.frequencies[known], least)
    return (step[0], least) if falls else None


def _require_a_say(tested: Tested) -> None:
    """A score that decides who gets a label does so for the negatives too.

    If labels grow commoner step after step only because positives do, something else found those positives.
    """
    if len(tested.names) > 1 or tested.verified.all() or not tested.verified[~tested.positive].any():
        return
    (scores,), verified, frequencies = tested.scores, tested.verified, tested.frequencies

    def profile(some: Array | slice) -> Profile:
        return Profile.of(scores[some], verified[some], frequencies[some])

    everyone, others = profile(slice(None)), profile(~tested.positive)
    if (cut := everyone.step()) is None or others.step() is not None or others.verified[-1] < _FAINTER:
        return
    higher = scores >= everyone.lows[cut]
    if everyone.deviances[cut] > _FAINTER * others.deviances.max() and any(
        profile(side).step() is not None for side in (higher, ~higher)
    ):
        raise bad_input(
            "Whether a row has a label goes with {name:quote}, but the labelled negatives score just as the "
            "unlabelled rows do. So it seems that another test or the outcome decided who got one. If a test did, add "
            "it as a score. If the outcome did, pass {omit} and name a prevalence. If {name:quote} alone did, pass "
            "{reweight}.",
            name=tested.names[0],
            omit=OMIT,
            reweight=REWEIGHT,
        )


def trusted(rows: Rows, plan: Plan) -> Rows:
    """Without the labels that came of the outcome, since those can stand for nobody."""
    if plan.reported is None:
        return rows
    name, least = plan.reported
    below = (oriented(rows, name) < least) & ~lacking(rows, name)
    return replace(rows, classes=np.where(below, labels.MISSING, rows.classes))


def step_in(rows: Rows) -> tuple[str, Any] | None:
    return Tested.of(rows).step()


def plan(rows: Rows) -> Plan:
    """From the whole sample."""
    unlabelled = rows.in_play(rows.classes == labels.MISSING)
    if all(untested(rows, name)[unlabelled].all() for name in rows.roles.scores):
        raise bad_input(
            "No row without a label has a score, so nothing shows how they were chosen, and {option} cannot "
            "correct for it. Give the test that decided it as another score.",
            option=REWEIGHT,
        )
    tested = Tested.of(rows)
    found = Plan(tuple(tested.names), verification.are_grades(tested.scores), tested.step())
    if rows.roles.unverified != IF_NEEDED:
        return found
    reported = next(filter(None, (_reported(rows, each) for each in tested.names)), None)
    if reported := reported or _enriched(tested, found.step):
        found = replace(found, reported=reported)
        return replace(found, step=step_in(trusted(rows, found)))
    _require_a_say(tested)
    return found
