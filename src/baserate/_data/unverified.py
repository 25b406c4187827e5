"""Rows that have a test result but no label: noticing that the result decided it, and making up for them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from baserate._data import labels
from baserate._data.columns import Numbers
from baserate._data.rows import Rows, absent
from baserate._stats import verification
from baserate._stats.blocks import Array
from baserate._text import numbers
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note
from baserate.errors import InputError

_REWEIGHT = Option("unverified", "reweight")
_BANDS_LISTED = 6


def _amounts(rows: Rows, name: str | None, chosen: Array, *, whole: bool) -> Array:
    (amounts,) = rows.amounts(name, [chosen], "frequency" if whole else "weight")
    return np.ones(np.count_nonzero(chosen)) if amounts is None else amounts.astype(float)


def _lacking(rows: Rows, name: str) -> Array:
    missing = absent(rows.columns.numbers[name])
    return np.zeros(len(rows.classes), bool) if missing is None else missing


def suspicion(rows: Rows, name: str) -> tuple[Note, ...]:
    """A note if this score seems to have decided which rows have a label."""
    scored = rows.in_play(~_lacking(rows, name))
    verified = rows.classes[scored] != labels.MISSING
    if verified.all() or not verified.any():
        return ()
    scores = rows.columns.numbers[name].values[scored]
    profile = verification.Profile.of(scores, verified, rows.stands_for(scored))
    if (cut := profile.step()) is None:
        return ()
    text = msg(
        "Whether a row has a label depends on {name:quote}: {high:percent} have one from {cut} up, and {low:percent} "
        "below. Leaving out the rest biases sensitivity and specificity. To correct that, pass {option}.",
        name=name,
        cut=_shown(rows.columns.numbers[name], profile.scores[cut]),
        low=profile.verified[cut] / profile.rows[cut],
        high=(profile.verified[-1] - profile.verified[cut]) / (profile.rows[-1] - profile.rows[cut]),
        option=_REWEIGHT,
    )
    return (Note("partial_verification", text),)


def _shown(column: Numbers, score: Any) -> str:
    return column.grades[score] if column.grades else numbers.short(float(score))


def _described(rows: Rows, names: Iterable[str], places: Array) -> Message:
    """The scores of the rows of one band."""
    parts = []
    for name in names:
        column = rows.columns.numbers[name]
        values = column.values[places][~_lacking(rows, name)[places]]
        if column.indeterminate is not None and column.indeterminate[places].all():
            parts.append(msg("{name:quote} is indeterminate", name=name))
        elif not len(values):
            parts.append(msg("{name:quote} has no value", name=name))
        elif (low := _shown(column, values.min())) == (high := _shown(column, values.max())):
            parts.append(msg("{name:quote} is {low}", name=name, low=low))
        else:
            parts.append(msg("{name:quote} is from {low} to {high}", name=name, low=low, high=high))
    return msg("{parts:and}", parts=parts)


def _summary(
    describe: Callable[[Array], Message], bands: Sequence[Array], shares: Sequence[float], unverified: float
) -> Note:
    listed = msg(
        "from {low:percent} to {high:percent}, in {n} bands of scores", low=min(shares), high=max(shares), n=len(bands)
    )
    if len(bands) <= _BANDS_LISTED:
        each = [
            msg("{share:percent} where {band}", share=share, band=describe(band))
            for band, share in zip(bands, shares, strict=True)
        ]
        listed = msg("{parts:join}", parts=each)
    text = msg(
        "The verified rows were reweighted to stand for {n:# row|# rows} without a label. The verified share was "
        "{shares}. Counts of rows are of the verified.",
        n=unverified,
        shares=listed,
    )
    return Note("reweighted", text)


def _deciding(rows: Rows) -> dict[str, Array]:
    """The scores that may have decided who was verified, and where each was not taken.

    One that only the verified have, as a new marker in the second phase of a study, cannot have.
    """
    unlabelled = rows.in_play(rows.classes == labels.MISSING)
    found = {}
    for name in rows.roles.scores:
        undecided = rows.columns.numbers[name].indeterminate
        untested = _lacking(rows, name) if undecided is None else _lacking(rows, name) & ~undecided
        if not unlabelled.any() or not untested[unlabelled].all():
            found[name] = untested
    if not found:
        raise bad_input(
            "No row without a label has a score, so nothing shows how they were chosen, and {option} cannot "
            "correct for it. Give the test that decided it as another score.",
            option=_REWEIGHT,
        )
    return found


def reweighted(rows: Rows, group: str | None) -> tuple[Rows, tuple[Note, ...]]:
    """Without the unverified rows, and with weights for the rest. Several scores share their bands."""
    roles, untested = rows.roles, _deciding(rows)
    tested = rows.in_play(~np.logical_and.reduce([rows.checked_missing(*each) for each in untested.items()]))
    if roles.cluster is not None and rows.links is not None:
        tested &= (rows.links >= 0) | (rows.classes == labels.MISSING)
    places, verified = np.flatnonzero(tested), rows.classes[tested] != labels.MISSING
    frequencies = _amounts(rows, roles.frequency, tested, whole=True)
    given = _amounts(rows, roles.sample_weight, tested, whole=False)
    scores = [np.where(_lacking(rows, name), -np.inf, rows.columns.numbers[name].values)[tested] for name in untested]
    bands = verification.bands(scores, verified, frequencies) if len(places) else []

    def describe(band: Array) -> Message:
        return _described(rows, untested, places[band])

    weights, links, shares = np.ones(len(tested)), np.zeros(len(tested), np.intp), []
    for i, band in enumerate(bands):
        if not verified[band].any():
            text = msg(
                "Nobody was verified where {band} ({n:# row|# rows}), so nothing shows how many of those have the "
                "condition. Verify some of them, or merge that band with its neighbour.",
                band=describe(band),
                n=frequencies[band].sum(),
            )
            raise InputError(text if group is None else msg("{name}: {text}", name=group, text=text))
        shares.append(float(np.average(verified[band], weights=frequencies[band] * given[band])))
        weights[places[band]], links[places[band]] = given[band] / shares[-1], i
    rest = rows.within(~tested | (rows.classes != labels.MISSING))
    found = replace(rest, weights=weights, links=links if rows.links is None else rows.links)
    unverified = frequencies[~verified].sum()
    if not unverified:
        return found, ()
    notes = [_summary(describe, bands, shares, unverified)]
    for name, score in zip(untested, scores, strict=True):
        if ends := verification.Profile.of(score, verified, frequencies).stretch():
            run = (score >= ends[0]) & (score <= ends[1])
            text = msg(
                "Nobody was verified where {band} ({n:# row|# rows}). Those were taken to be like the nearest verified "
                "rows, and a cut-off in or beside that range cannot be trusted.",
                band=_described(rows, [name], places[run]),
                n=frequencies[run].sum(),
            )
            notes.append(Note("partial_verification", text))
    return found, tuple(notes)
