"""Making up for the rows that have a test result but no label."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from baserate._data import labels
from baserate._data.dependence import lacking, shown
from baserate._data.roles import IF_NEEDED
from baserate._data.rows import Rows, lacks_a_class
from baserate._data.selection import OMIT, REWEIGHT, Plan, Tested, amounts_of, oriented, trusted
from baserate._stats.blocks import Array
from baserate._text.messages import Message, bad_input, msg
from baserate._text.note import Note
from baserate.errors import InputError

_BANDS_LISTED = 4
# Finding five of five shows that a sensitivity is about a half or more, and fewer show next to nothing.
_FEWEST_FOUND = 5


class Unasked(Note):
    """Of a correction that the user did not ask for, and so is warned of."""


class NobodyVerifiedError(InputError):
    """`fact` says where. If that is at the bottom of a score, `floors` has each score's lowest cut-off above it."""

    fact: Message
    floors: Mapping[str, Any]


def _where(tested: Tested, band: Array) -> Message:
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


def _summary(tested: Tested, bands: Sequence[Array], shares: Sequence[float], unverified: float) -> Message:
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


def _floors(tested: Tested, blind: Array) -> dict[str, Any]:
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


def _nobody_verified(tested: Tested, plan: Plan, bands: Sequence[Array]) -> NobodyVerifiedError:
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


def _unknown(tested: Tested, fact: Message, blind: Array) -> NobodyVerifiedError:
    error = NobodyVerifiedError(
        msg(
            "{fact} Verify a random sample of them. To describe only the rows that have a label, pass {option}.",
            fact=fact,
            option=OMIT,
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
        raise lacks_a_class(rows.roles.label, has_positives=True)


def reweighted(rows: Rows, plan: Plan) -> tuple[Rows, int, tuple[Note, ...]]:
    """Without the unverified rows, and with weights for the rest; and how many that makes up for.

    Several scores share their bands.
    """
    rows = trusted(rows, plan)
    tested = Tested.of(rows)
    places, verified, frequencies = np.flatnonzero(tested.chosen), tested.verified, tested.frequencies
    given, every = amounts_of(rows, rows.roles.sample_weight, tested.chosen, "weight"), tested.bands(plan)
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
    tested = Tested.of(rows)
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
            omit=OMIT,
            reweight=REWEIGHT,
        )
