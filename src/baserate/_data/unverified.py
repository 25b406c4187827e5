"""Making up for the rows that have a test result but no label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from baserate._data import labels
from baserate._data.dependence import lacking, shown
from baserate._data.roles import IF_NEEDED
from baserate._data.rows import Rows, require_both_classes
from baserate._stats import verification
from baserate._stats.blocks import Array
from baserate._stats.tally import orient
from baserate._stats.verification import Profile
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note
from baserate.errors import InputError

_REWEIGHT, _OMIT = Option("unverified", "reweight"), Option("unverified", "omit")
_BANDS_LISTED = 4
# Rows that nobody can stand for are left out if they are at most this share of all, and of the smaller class.
_SLIGHT, _SLIGHT_IN_CLASS = 0.02, 0.01
# Finding five of five shows that a sensitivity is about a half or more, and fewer show next to nothing.
_FEWEST_FOUND = 5
# How many times less the labelled negatives must show of a dependence for it to be put down to the outcome.
_FAINTER = 20


class Unasked(Note):
    """Of a correction that the user did not ask for, and so is warned of."""


class NobodyVerifiedError(InputError):
    """`fact` says where. If that is at the bottom of a score, `floors` has each score's lowest cut-off above it."""

    fact: Message
    floors: Mapping[str, Any]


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
class _Tested:
    """The rows that have a deciding score. A score that is missing sorts first."""

    rows: Rows
    names: list[str]
    chosen: Array
    scores: list[Array]
    verified: Array
    frequencies: Array

    @classmethod
    def of(cls, rows: Rows) -> "_Tested":
        deciding = _deciding(rows)
        lacks = [rows.checked_missing(*each, is_label=False) for each in deciding.items()]
        chosen = rows.in_play(~np.logical_and.reduce(lacks))
        if rows.roles.cluster is not None and rows.links is not None:
            chosen &= (rows.links >= 0) | (rows.classes == labels.MISSING)
        columns = ((rows.columns.numbers[name].values[chosen], lacking(rows, name)[chosen]) for name in deciding)
        scores = [np.where(missing, -np.inf, values) if missing.any() else values for values, missing in columns]
        frequencies = _amounts(rows, rows.roles.frequency, chosen, "frequency")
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


def _amounts(rows: Rows, name: str | None, chosen: Array, role: str) -> Array:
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


def _enriched(tested: _Tested, step: tuple[str, Any] | None) -> tuple[str, Any] | None:
    """Labels that are positive more often just below the flagged rows than just within them are no random sample."""
    if step is None or (sides := tested.audit(step)) is None:
        return None
    scores, known = oriented(tested.rows, step[0])[tested.chosen], (sides[0] | sides[1]) & tested.verified
    least = scores[sides[1]].min()
    falls = verification.falls(scores[known], tested.positive[known], tested.frequencies[known], least)
    return (step[0], least) if falls else None


def _require_a_say(tested: _Tested) -> None:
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
            omit=_OMIT,
            reweight=_REWEIGHT,
        )


def trusted(rows: Rows, plan: Plan) -> Rows:
    """Without the labels that came of the outcome, since those can stand for nobody."""
    if plan.reported is None:
        return rows
    name, least = plan.reported
    below = (oriented(rows, name) < least) & ~lacking(rows, name)
    return replace(rows, classes=np.where(below, labels.MISSING, rows.classes))


def step_in(rows: Rows) -> tuple[str, Any] | None:
    return _Tested.of(rows).step()


def plan(rows: Rows) -> Plan:
    """From the whole sample."""
    unlabelled = rows.in_play(rows.classes == labels.MISSING)
    if all(untested(rows, name)[unlabelled].all() for name in rows.roles.scores):
        raise bad_input(
            "No row without a label has a score, so nothing shows how they were chosen, and {option} cannot "
            "correct for it. Give the test that decided it as another score.",
            option=_REWEIGHT,
        )
    tested = _Tested.of(rows)
    found = Plan(tuple(tested.names), verification.are_grades(tested.scores), tested.step())
    if rows.roles.unverified != IF_NEEDED:
        return found
    reported = next(filter(None, (_reported(rows, each) for each in tested.names)), None)
    if reported := reported or _enriched(tested, found.step):
        found = replace(found, reported=reported)
        return replace(found, step=step_in(trusted(rows, found)))
    _require_a_say(tested)
    return found


def _where(tested: _Tested, band: Array) -> Message:
    """The scores of the rows of one band."""
    rows, places, parts = tested.rows, np.flatnonzero(tested.chosen)[band], []
    for name in tested.names:
        column = rows.columns.numbers[name]
        values = column.values[places][~lacking(rows, name)[places]]
        if column.indeterminate is not None and column.indeterminate[places].all():
            parts.append(msg("{name:quote} is indeterminate", name=name))
        elif not len(values):
            parts.append(msg("{name:quote} has no value", name=name))
        elif (low := shown(column, values.min())) == (high := shown(column, values.max())):
            parts.append(msg("{name:quote} is {low}", name=name, low=low))
        else:
            parts.append(msg("{name:quote} is from {low} to {high}", name=name, low=low, high=high))
    return msg("{parts:and}", parts=parts)


def _summary(tested: _Tested, bands: Sequence[Array], shares: Sequence[float], unverified: float) -> Message:
    listed = msg(
        "from {low:percent} to {high:percent}, in {n} bands of scores", low=min(shares), high=max(shares), n=len(bands)
    )
    if len(bands) <= _BANDS_LISTED:
        each = [
            msg("{share:percent} where {band}", share=share, band=_where(tested, band))
            for band, share in zip(bands, shares, strict=True)
        ]
        listed = msg("{parts:join}", parts=each)
    return msg(
        "The verified rows were reweighted to stand for {n:# row|# rows} without a label. This assumes that "
        "{names:and} alone decided who was verified, so it is wrong for follow-up that ended early. The verified "
        "share was {shares}. Counts of rows are of the verified.",
        n=unverified,
        names=[msg("{name:quote}", name=name) for name in tested.names],
        shares=listed,
    )


def _floors(tested: _Tested, blind: Array) -> dict[str, Any]:
    """Empty unless some score has such rows at its bottom, and none at its top."""
    rows, found, flags = tested.rows, {}, False
    if len(tested.names) < len(set(rows.roles.scores)):
        return {}
    for name in tested.names:
        scored = ~lacking(rows, name)[tested.chosen]
        every = oriented(rows, name)[tested.chosen]
        scores, unknown = every[scored], every[scored & blind]
        above = scores[scores > unknown.max()] if len(unknown) else scores
        flags |= bool(len(above) and len(unknown) and unknown.min() == scores.min())
        least = above.min() if len(above) else scores.max()
        scale, below = rows.scale(name), scores[scores < least]
        floor, plain = scale.thresholds(np.array([least])).item(), replace(scale, censored=())
        # With no more digits than it takes to flag the same rows.
        alike = (each for each in scale.roundings(floor) if len(below) and below.max() < plain.cut(each) <= least)
        found[name] = next(alike, scale.at(floor))
    return found if flags else {}


def _nobody_verified(tested: _Tested, plan: Plan, bands: Sequence[Array]) -> NobodyVerifiedError:
    band, blind = max(bands, key=lambda band: tested.frequencies[band].sum()), np.zeros(len(tested.verified), bool)
    blind[np.concatenate(bands)] = True
    where = {"band": _where(tested, band), "n": tested.frequencies[band].sum()}
    fact = msg(
        "Nobody was verified where {band} ({n:# row|# rows}), so nothing shows how many of those have the condition.",
        **where,
    )
    if plan.reported:
        fact = msg(
            "Where {band} ({n:# row|# rows}), too many of the labels are positive for a random sample, as when victims "
            "report fraud. So nothing shows how many of those rows have the condition.",
            **where,
        )
    return _unknown(tested, fact, blind)


def _unknown(tested: _Tested, fact: Message, blind: Array) -> NobodyVerifiedError:
    error = NobodyVerifiedError(
        msg(
            "{fact} Verify a random sample of them. To describe only the rows that have a label, pass {option}.",
            fact=fact,
            option=_OMIT,
        )
    )
    error.fact, error.floors = fact, _floors(tested, blind)
    return error


def require_negatives(rows: Rows, floors: Mapping[str, Any]) -> None:
    """Where positives alone have labels, an empty one may mean negative, unless they are just the flagged rows."""
    if rows.in_play(rows.classes == labels.NEGATIVE).any():
        return
    for name, floor in floors.items():
        values = rows.columns.numbers[name].values
        flagged = values <= floor if name in rows.roles.lower_is_positive else values >= floor
        if not rows.in_play(flagged != (rows.classes == labels.POSITIVE)).any():
            return
    if rows.in_play(rows.classes == labels.POSITIVE).any():
        require_both_classes(rows.roles, 1, 0)


def reweighted(rows: Rows, plan: Plan) -> tuple[Rows, int, tuple[Note, ...]]:
    """Without the unverified rows, and with weights for the rest; and how many that makes up for.

    Several scores share their bands.
    """
    rows = trusted(rows, plan)
    tested = _Tested.of(rows)
    places, verified, frequencies = np.flatnonzero(tested.chosen), tested.verified, tested.frequencies
    given, every = _amounts(rows, rows.roles.sample_weight, tested.chosen, "weight"), tested.bands(plan)
    bands, blind = (
        [band for band in every if verified[band].any()],
        [band for band in every if not verified[band].any()],
    )
    if blind and not tested.are_slight(np.concatenate(blind)):
        raise _nobody_verified(tested, plan, blind)
    weights, links, shares = np.ones(len(rows.classes)), np.zeros(len(rows.classes), np.intp), []
    stood_for = np.zeros(len(rows.classes), bool)
    for i, band in enumerate(bands):
        shares.append(float(np.average(verified[band], weights=frequencies[band] * given[band])))
        weights[places[band]], links[places[band]] = given[band] / shares[-1], i
        stood_for[places[band]] = ~verified[band]
    found = replace(rows.within(~stood_for), weights=weights, links=links if rows.links is None else rows.links)
    if not (unverified := int(frequencies[stood_for[places]].sum())):
        return found, 0, ()
    text = _summary(tested, bands, shares, unverified)
    return found, unverified, ((Unasked if rows.roles.unverified == IF_NEEDED else Note)("reweighted", text),)


def require_audit(rows: Rows, plan: Plan) -> None:
    """An audit of the unflagged rows is as none if each row in it stands for too many to show what was missed."""
    if rows.roles.unverified != IF_NEEDED or plan.reported:
        return
    tested = _Tested.of(rows)
    if (sides := tested.audit(plan.step)) is None:
        return
    (passed, flagged), positives = sides, tested.frequencies * tested.positive
    weight, missed = 1 / tested.share(passed), positives[passed].sum()
    found = positives[flagged].sum() / tested.share(flagged) + positives[~passed & ~flagged].sum()
    # Finding none gives a sensitivity of 100%, which passes any requirement, so that takes more.
    heaviest = max(found if missed else found / _FEWEST_FOUND, _FEWEST_FOUND)
    if found and missed < _FEWEST_FOUND and weight > heaviest:
        fact = msg(
            "Where {band} ({n:# row|# rows}), the verified are too few to show how many have the condition: "
            "{missed:count} of {verified:count} did.",
            band=_where(tested, passed),
            n=tested.frequencies[passed].sum(),
            missed=missed,
            verified=tested.frequencies[passed & tested.verified].sum(),
        )
        raise _unknown(tested, fact, passed)


def require_plain_weights(rows: Rows) -> None:
    """Weights may hold the user's own correction, which a second one would spoil."""
    if rows.roles.unverified == IF_NEEDED and rows.roles.sample_weight is not None:
        raise bad_input(
            "Whether a row has a label depends on the test's result. If the weights in {name:quote} already make up "
            "for that, pass {omit}. If they do not, pass {reweight}.",
            name=rows.roles.sample_weight,
            omit=_OMIT,
            reweight=_REWEIGHT,
        )
