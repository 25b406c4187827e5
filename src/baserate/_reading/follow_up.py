"""Outcomes that take time: from each row's event and length of follow-up to its class and weight at a horizon.

Weights hold only for the rows that they were estimated in, so the whole sample and each group get their own.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR, Context

import numpy as np

from baserate._formulas import censoring
from baserate._formulas.censoring import FollowedRows
from baserate._formulas.parallel import Array
from baserate._reading import labels
from baserate._reading.columns import Numbers, missing_mask
from baserate._reading.request import CensoringModel, FollowUp
from baserate._reading.rows import Rows
from baserate._wording.messages import Message, Note, Option, bad_input, msg
from baserate.errors import InputError

# The columns that `with_times` adds. No column of a user's can have these names.
_TIMES, _PARTS = "\0times", "\0parts"
# Rows in this many bands are enough to show a trend.
_BANDS_TESTED = 5


class TooShortError(InputError):
    """Too few rows were followed to the horizon, as `fact` says."""

    fact: Message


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


def _span(follow_up: FollowUp) -> Message:
    if len(follow_up.columns) > 1:
        return msg("{n:exact} days", n=follow_up.horizon)
    return msg("{n:exact} (in the unit of {name:quote})", n=follow_up.horizon, name=follow_up.columns[0])


def with_times(rows: Rows, parts: Iterable[Array]) -> Rows:
    """Check the events and times, and add the columns for `at_horizon`. Each of the `parts` has its own follow-up."""
    roles, follow_up = rows.roles, rows.roles.follow_up
    assert follow_up is not None
    if rows.has_unlabelled and roles.unverified != "omit":
        unlabelled = rows.of_class(labels.MISSING)
        raise bad_input(
            "{name:quote} is missing in {n:# row|# rows}, first at {where}. A row that had no event while it was "
            "followed needs a label too, such as 0: leaving those out makes the risk too high. If the rows were never "
            "looked up, pass {option}.",
            name=roles.label,
            n=np.count_nonzero(unlabelled),
            where=rows.columns.where(int(unlabelled.argmax())),
            option=Option("unverified", "omit"),
        )
    times = _times(rows, follow_up, rows.in_use(rows.classes != labels.MISSING))
    if (events := rows.of_class(labels.POSITIVE)).any() and not (events & (times <= follow_up.horizon)).any():
        raise bad_input(
            "No event happened within {span}, though there are later ones. Check {option} and its unit.",
            span=_span(follow_up),
            option=Option("horizon"),
        )
    keys = np.zeros(len(times), np.int16)
    for number, chosen in enumerate(parts, 1):
        keys[chosen] = number
    numbers = {**rows.columns.numbers, _TIMES: Numbers(times), _PARTS: Numbers(keys)}
    return replace(rows, columns=replace(rows.columns, numbers=numbers))


def _followed(rows: Rows, follow_up: FollowUp, used: Array) -> FollowedRows:
    """Return the follow-up of the rows that are `used`, and refuse it if it is too short."""
    roles, chosen = rows.roles, slice(None) if used.all() else used
    (frequencies,) = rows.amounts(roles.frequency, [used], "frequency")
    (weights,) = rows.amounts(roles.sample_weight, [used], "weight")
    times, censored = rows.columns.numbers[_TIMES].values[chosen], (rows.classes == labels.NEGATIVE)[chosen]
    if (followed := FollowedRows(times, censored, follow_up.horizon, frequencies, weights)).answerable:
        return followed
    fact = msg(
        "Too few rows were followed for {span}: it takes {least}. The last horizon that can be answered is "
        "{last:exact}.",
        span=_span(follow_up),
        least=censoring.FEWEST_REACHING,
        last=float(Context(6, ROUND_FLOOR).create_decimal(str(times.dtype.type(followed.last_horizon())))),
    )
    error = TooShortError(msg("{text} Lower {option}.", text=fact, option=Option("horizon")))
    error.fact = fact
    raise error


def _split(keys: Array) -> list[Array]:
    """Return the positions of each key's rows, the lowest key first."""
    order = keys.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


Stratum = tuple[Array | slice, FollowedRows]


def _by_part(followed: FollowedRows, parts: Array) -> list[Stratum]:
    """Divide the rows into their parts. One that too few stay in joins those whose follow-up is most like its own."""
    if parts.min() == parts.max():
        return [(slice(None), followed)]
    shortest_first = sorted(_split(parts), key=lambda rows: followed.take(rows).share_followed)
    return [(rows, followed.take(rows)) for rows in censoring.answerable_strata(followed, shortest_first)]


def _score(rows: Rows, name: str, used: Array) -> Array:
    """Return a score in the rows that are `used`. Where it is missing, it takes the median."""
    values, missing = rows.columns.numbers[name].values, rows.missing(name)
    if missing.any():
        present = values[~missing]
        values = np.where(missing, np.quantile(present, 0.5, method="lower") if len(present) else 0, values)
    return values if used.all() else values[used]


def _by_missing_scores(rows: Rows, used: Array, strata: list[Stratum], names: Sequence[str]) -> list[Stratum]:
    """Divide the strata by which of these scores their rows lack.

    Such rows cannot borrow the others' follow-up, which would spoil that score's weights. So where their own is too
    short, they are in no stratum.
    """
    if not names:
        return strata
    patterns = np.unique([rows.untested(name)[used] for name in names], axis=1, return_inverse=True)[1].ravel()
    every = np.arange(len(patterns))
    apart = ((every[chosen][part], own.take(part)) for chosen, own in strata for part in _split(patterns[chosen]))
    return [(chosen, own) for chosen, own in apart if own.answerable] or strata


def _model(rows: Rows, used: Array, strata: list[Stratum], cases: Array, *, marginal: bool) -> CensoringModel:
    """Test on which scores' being missing follow-up depends, and then on which score's value."""

    def dependent(bands: Mapping[str, Array], within: list[Stratum]) -> list[str]:
        trends = [[own.trend(each[chosen]) for chosen, own in within] for each in bands.values()]
        return [list(bands)[place] for place in censoring.dependences(trends)]

    untested = {name: rows.untested(name)[used] for name in rows.roles.scores}
    lacking = dependent({name: each.view(np.int8) for name, each in untested.items() if each.any()}, strata)
    tested = () if marginal else rows.roles.scores
    bands = {name: censoring.score_bands(_score(rows, name, used), cases, _BANDS_TESTED) for name in tested}
    by_value = dependent(bands, _by_missing_scores(rows, used, strata, lacking))
    return CensoringModel(by_value[0] if by_value else None, tuple(lacking))


def _in_bands(followed: FollowedRows, scores: Array | None, cases: Array) -> Array:
    """Return the rows' weights, estimated within bands of the scores if there are any."""
    if scores is None:
        return followed.weights()
    bands = censoring.score_bands(scores, cases, censoring.bands_wanted(int(followed.lost.sum())))
    weights = np.empty(len(cases))
    for band in censoring.answerable_strata(followed, _split(bands)):
        weights[band] = followed.take(band).weights()
    return weights


def _weights(rows: Rows, used: Array, strata: list[Stratum], cases: Array, model: CensoringModel) -> Array:
    """Return the weights of the rows that are `used`. One that is in no stratum has a weight of 0."""
    weights, scores = np.zeros(len(cases)), _score(rows, model.score, used) if model.score else None
    for chosen, own in _by_missing_scores(rows, used, strata, model.lacking):
        weights[chosen] = _in_bands(own, None if scores is None else scores[chosen], cases[chosen])
    return weights


def _note(follow_up: FollowUp, lost: int, dropped: int, *, by_part: bool) -> Note:
    text = msg("The condition is an event within {span}.", span=_span(follow_up))
    if follow_up.competing:
        text = msg("{text} A competing event before it rules the condition out.", text=text)
    if follow_up.model is None:
        return Note("follow_up", text)
    text = msg(
        "{text} Follow-up ended earlier for {n:count} of those included, and the others were weighted to stand for "
        "them, assuming that its ending says nothing of the risk.",
        text=text,
        n=lost,
    )
    within = [msg("each group")] if by_part else []
    if follow_up.model.score:
        within.append(msg("bands of {name:quote}, on which it depends", name=follow_up.model.score))
    if within:
        text = msg("{text} Follow-up was estimated within {within:and}.", text=text, within=within)
    if dropped:
        text = msg(
            "{text} Those who lack {names:list} were not followed for long enough, so {n:count} more were left out "
            "of every score.",
            text=text,
            names=follow_up.model.lacking,
            n=dropped,
        )
    return Note("follow_up", text)


def at_horizon(rows: Rows, model: CensoringModel | None = None) -> Rows:
    """Classify and weight rows from `with_times`. A part of the sample takes the whole's `model`."""
    follow_up, labelled = rows.roles.follow_up, rows.in_use(rows.classes != labels.MISSING)
    assert follow_up is not None
    times = rows.columns.numbers[_TIMES].values
    lost = labelled & (rows.classes == labels.NEGATIVE) & (times < follow_up.horizon)
    cases = (rows.classes == labels.POSITIVE) & (times <= follow_up.horizon)
    # A row with no score is left out later, so it must not count in the follow-up of the others.
    used = labelled & ~np.logical_and.reduce([rows.untested(name) for name in rows.roles.scores])
    weights, parts = np.ones(len(used)), rows.columns.numbers[_PARTS].values[used]
    if (lost & used).any():
        strata = _by_part(_followed(rows, follow_up, used), parts)
        model = model or _model(rows, used, strata, cases[used], marginal=follow_up.marginal)
        weights[used] = _weights(rows, used, strata, cases[used], model)
    follow_up, dropped = replace(follow_up, model=model), (weights == 0) & ~lost
    note = _note(follow_up, rows.count(lost), rows.count(dropped), by_part=bool(parts.any()))
    classes = np.where(rows.classes == labels.MISSING, rows.classes, cases.view(np.int8))
    rows = replace(rows, roles=replace(rows.roles, follow_up=follow_up), classes=classes, notes=(*rows.notes, note))
    return (rows.weighted_by(weights).within(~dropped) if model else rows).setting_aside("censored", lost)
