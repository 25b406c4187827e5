"""Outcomes that take time: from each row's event and length of follow-up to its class and weight at a horizon."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR, Context

import numpy as np

from baserate._formulas import censoring
from baserate._formulas.censoring import FollowedRows
from baserate._formulas.parallel import Array
from baserate._reading import labels
from baserate._reading.columns import missing_mask
from baserate._reading.request import FollowUp
from baserate._reading.rows import Rows
from baserate._wording.messages import Message, Note, Option, bad_input, msg

# Rows in this many bands are enough to show a trend.
_BANDS_TESTED = 5


def _times(rows: Rows, follow_up: FollowUp, used: Array) -> Array:
    """Return each row's length of follow-up, after checking it in the rows that are `used`."""
    for name in follow_up.columns:
        column = rows.columns.numbers[name]
        if (missing := missing_mask(column)) is not None and (missing := missing & used).any():
            raise bad_input(
                "{name:quote} is missing in {n:# row|# rows}, first at {where}. Every row needs the time of its event "
                "or, if it had none, the time until which it was followed. Fill that in.",
                name=name,
                n=np.count_nonzero(missing),
                where=rows.columns.where(int(missing.argmax())),
            )
        if column.censored:
            raise bad_input(
                "{name:quote} has {value:quote}, but a time must be an exact number.",
                name=name,
                value=column.censored[0].text,
            )
    *start, times = (rows.columns.numbers[name].values for name in follow_up.columns)
    if start:
        from baserate._reading.dates import MICROSECONDS_A_DAY

        times = (times - start[0]) / MICROSECONDS_A_DAY
    if (bad := used & ~((times >= 0) & (times < np.inf))).any():
        row = int(bad.argmax())
        found = {"name": follow_up.columns[-1], "where": rows.columns.where(row), "n": np.count_nonzero(bad)}
        if start:
            raise bad_input(
                "{name:quote} is before {start:quote} in {n:# row|# rows}, first at {where}. Correct the dates, and "
                "name the start of follow-up first.",
                start=follow_up.columns[0],
                **found,
            )
        raise bad_input(
            "{name:quote} has {value:exact} at {where}, but a time is a finite number, 0 or more. Correct it.",
            value=times[row].item(),
            **found,
        )
    return np.asarray(times)


def _span(follow_up: FollowUp, length: float) -> Message:
    if len(follow_up.columns) > 1:
        return msg("{n:exact} days", n=length)
    return msg("{n:exact} (in the unit of {name:quote})", n=length, name=follow_up.columns[0])


def too_short(followed: FollowedRows, follow_up: FollowUp) -> Message:
    """Say that too few rows reach the horizon, and which is the last that can be answered."""
    last = Context(6, ROUND_FLOOR).create_decimal(str(followed.times.dtype.type(followed.last_horizon())))
    return msg(
        "Too few rows were followed for {span}: it takes {least}. The last horizon that can be answered is "
        "{last:exact}.",
        span=_span(follow_up, follow_up.horizon),
        least=censoring.FEWEST_REACHING,
        last=float(last),
    )


def _split(keys: Array) -> list[Array]:
    """Return the positions of each key's rows, the lowest key first."""
    order = keys.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def _strata(followed: FollowedRows, keys: Array) -> Sequence[Array | slice]:
    """Divide the rows by their keys. One that too few rows stay in joins those whose follow-up is most like its own."""
    if keys.min() == keys.max():
        return [slice(None)]
    shortest_first = sorted(_split(keys), key=lambda rows: followed.take(rows).share_followed)
    return censoring.answerable_strata(followed, shortest_first)


def _stratum_keys(rows: Rows, parts: Collection[Array]) -> Array:
    """Number the rows that may have been followed differently: those of each part, and those that lack other scores."""
    keys: Array = np.zeros(len(rows.classes), np.int16)
    for number, positions in enumerate(parts, 1):
        keys[positions] = number
    for name in rows.roles.scores if len(rows.roles.scores) > 1 else ():
        if (untested := rows.untested(name)).any():
            keys = np.unique(2 * keys.astype(np.intp) + untested, return_inverse=True)[1]
    return keys


def _weights(
    followed: FollowedRows, keys: Array, scores: Mapping[str, Array], cases: Array
) -> tuple[Array, str | None]:
    """Return each row's weight, and the score in whose bands follow-up was estimated, if it depends on one."""
    strata = _strata(followed, keys)
    members = [followed] if len(strata) == 1 else list(map(followed.take, strata))
    if len(strata) == 1:
        strata = [slice(None)]
    tested = (censoring.score_bands(each, cases, _BANDS_TESTED) for each in scores.values())
    trends = [[own.trend(bands[rows]) for own, rows in zip(members, strata, strict=True)] for bands in tested]
    deciding = None if (place := censoring.strongest_dependence(trends)) is None else list(scores)[place]
    weights = np.empty(len(cases))
    for own, rows in zip(members, strata, strict=True):
        if deciding is None:
            weights[rows] = own.weights()
            continue
        wanted, banded = censoring.bands_wanted(int(own.lost.sum())), np.empty(len(own.times))
        for band in censoring.answerable_strata(
            own, _split(censoring.score_bands(scores[deciding][rows], cases[rows], wanted))
        ):
            banded[band] = own.take(band).weights()
        weights[rows] = banded
    return weights, deciding


def _note(rows: Rows, follow_up: FollowUp, lost: int, *, by_part: bool, deciding: str | None) -> Note:
    text = msg("The condition is an event within {span}.", span=_span(follow_up, follow_up.horizon))
    if follow_up.competing:
        text = msg("{text} A competing event before it counts as negative.", text=text)
    if not lost:
        return Note("follow_up", text)
    text = msg(
        "{text} Follow-up ended earlier in {n:# row|# rows}, and the others were weighted to stand for those, assuming "
        "that its ending says nothing of the risk.",
        text=text,
        n=lost,
    )
    within = [msg("each group")] if by_part else []
    within += [msg("bands of {name:quote}, on which it depends", name=deciding)] if deciding else []
    if within:
        text = msg("{text} Follow-up was estimated within {within:and}.", text=text, within=within)
    return Note("follow_up", text)


def at_horizon(rows: Rows, parts: Mapping[str, Array]) -> tuple[Rows, dict[str, Message]]:
    """Classify and weight the rows at the horizon. `parts` has the positions of each group, for its own follow-up.

    Also return why the horizon cannot be answered, for each part in which it cannot.
    """
    roles, follow_up = rows.roles, rows.roles.follow_up
    assert follow_up is not None
    known = rows.in_use(rows.classes != labels.MISSING)
    times = _times(rows, follow_up, known)
    (frequencies,), (given,) = (
        rows.amounts(name, [known], role)
        for name, role in ((roles.frequency, "frequency"), (roles.sample_weight, "weight"))
    )
    # A row with no score is left out later, so it must not count in the follow-up of the others.
    used = known & ~np.logical_and.reduce([rows.untested(name) for name in roles.scores])
    if not used.any():
        return rows, {}
    among, chosen = (slice(None), slice(None)) if used.all() else (used[known], used)
    amounts = (None if each is None else each[among] for each in (frequencies, given))
    followed = FollowedRows(times[chosen], (rows.classes == labels.NEGATIVE)[chosen], follow_up.horizon, *amounts)
    if not followed.answerable:
        raise bad_input("{text} Lower {option}.", text=too_short(followed, follow_up), option=Option("horizon"))
    cases = (rows.classes == labels.POSITIVE) & (times <= follow_up.horizon)
    if not cases[chosen].any() and (rows.classes == labels.POSITIVE)[chosen].any():
        raise bad_input(
            "No event happened within {span}, though there are later ones. Check {option} and its unit.",
            span=_span(follow_up, follow_up.horizon),
            option=Option("horizon"),
        )
    weights, lost, deciding = np.ones(len(used)), np.zeros(len(used), bool), None
    lost[chosen] = followed.lost
    classes = np.where(rows.classes == labels.MISSING, rows.classes, cases.view(np.int8))
    unanswered = {}
    if lost.any():
        scores = {
            name: np.nan_to_num(rows.columns.numbers[name].values[chosen])
            for name in roles.scores
            if not follow_up.marginal
        }
        keys = _stratum_keys(rows, parts.values())[chosen]
        weights[chosen], deciding = _weights(followed, keys, scores, cases[chosen])
        places = used.cumsum() - 1 if parts else used
        own = ((name, followed.take(places[positions[used[positions]]])) for name, positions in parts.items())
        unanswered = {name: too_short(each, follow_up) for name, each in own if not each.answerable}
        rows = rows.weighted_by(weights).setting_aside("censored", lost)
    note = _note(rows, follow_up, rows.count(lost), by_part=bool(parts), deciding=deciding)
    roles = replace(rows.roles, follow_up=replace(follow_up, censors=bool(lost.any())))
    return replace(rows, roles=roles, classes=classes, notes=(*rows.notes, note)), unanswered
