"""Correcting for partial verification: reweighting the rows that have a label to stand for those that do not."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baserate._formulas.class_rows import ClassRows
from baserate._formulas.parallel import Array
from baserate._reading import groups, labels, selection
from baserate._reading.groups import one_row_per_cluster
from baserate._reading.request import IF_NEEDED
from baserate._reading.rows import Flow, Rows, ScoredRows, as_named, lacks_a_class
from baserate._reading.selection import (
    OMIT,
    REWEIGHT,
    DependenceVerdict,
    TestedRows,
    VerificationPlan,
    amounts_or_ones,
    score_text,
    without_reported_labels,
)
from baserate._wording.messages import Message, Note, Option, bad_input, msg
from baserate.errors import InputError

_BANDS_LISTED = 4
# Five positives found out of five show a sensitivity of about a half or more. Fewer show almost nothing.
_FEWEST_FOUND = 5


class AutomaticCorrection(Note):
    """The note on a correction that the user did not ask for. It is also raised as a warning."""


class NobodyVerifiedError(InputError):
    """Too few rows were verified in some band of scores, which `fact` describes.

    If the band is at the bottom of a score, `floors` has each score's lowest cut-off above it.
    """

    fact: Message
    floors: Mapping[str, Any]


def _describe_band(tested: TestedRows, band: Array) -> Message:
    """Word the range of each score in one band."""
    rows, places, parts = tested.rows, np.flatnonzero(tested.chosen)[band], []
    for key in tested.names:
        name, column = as_named(key), rows.columns.numbers[key]
        values = column.values[places][~rows.missing(key)[places]]
        if column.indeterminate is not None and column.indeterminate[places].all():
            parts.append(msg("{name:quote} is indeterminate", name=name))
        elif not len(values):
            parts.append(msg("{name:quote} has no value", name=name))
        elif (low := score_text(column, values.min())) == (high := score_text(column, values.max())):
            parts.append(msg("{name:quote} is {low}", name=name, low=low))
        else:
            parts.append(msg("{name:quote} is from {low} to {high}", name=name, low=low, high=high))
    return msg("{parts:and}", parts=parts)


def _reweighting_text(
    tested: TestedRows, bands: Sequence[Array], shares: Sequence[float], unverified: float
) -> Message:
    listed = msg(
        "from {low:percent} to {high:percent}, in {n} bands of scores", low=min(shares), high=max(shares), n=len(bands)
    )
    if len(bands) <= _BANDS_LISTED:
        each = [
            msg("{share:percent} where {band}", share=share, band=_describe_band(tested, band))
            for band, share in zip(bands, shares, strict=True)
        ]
        listed = msg("{parts:join}", parts=each)
    return msg(
        "Those with a reference result were reweighted to stand for {n:count} without one. This assumes that "
        "{names:and} alone decided who was verified, and not, for instance, follow-up that ended early. The verified "
        "share was {shares}. The numbers in each class are of the verified.",
        n=unverified,
        names=[msg("{name:quote}", name=as_named(name)) for name in tested.names],
        shares=listed,
    )


def _lowest_cut_offs(tested: TestedRows, blind: Array) -> dict[str, Any]:
    """Return each score's lowest cut-off above the `blind` rows, if those lie at the bottom of some score."""
    rows, found, flags = tested.rows, {}, False
    if len(tested.scored) < len(set(rows.roles.scores)):
        return {}
    for name in tested.scored:
        scored = ~rows.missing(name)[tested.chosen]
        every = rows.oriented(name)[tested.chosen]
        scores, unknown = every[scored], every[scored & blind]
        above = scores[scores > unknown.max()] if len(unknown) else scores
        flags |= bool(len(above) and len(unknown) and unknown.min() == scores.min())
        least = above.min() if len(above) else scores.max()
        scale, below = rows.scale(name), scores[scores < least]
        floor, plain = scale.thresholds(np.array([least])).item(), replace(scale, censored=())
        # Use no more digits than it takes to flag the same rows.
        alike = (each for each in scale.roundings(floor) if len(below) and below.max() < plain.cut(each) <= least)
        found[name] = next(alike, scale.at(floor))
    return found if flags else {}


def _nobody_verified(tested: TestedRows, plan: VerificationPlan, bands: Sequence[Array]) -> NobodyVerifiedError:
    band, blind = max(bands, key=lambda band: tested.frequencies[band].sum()), np.zeros(len(tested.verified), bool)
    blind[np.concatenate(bands)] = True
    where = {"band": _describe_band(tested, band), "n": tested.frequencies[band].sum()}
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
    return _unverified_error(tested, fact, blind)


def _unverified_error(tested: TestedRows, fact: Message, blind: Array) -> NobodyVerifiedError:
    error = NobodyVerifiedError(
        msg(
            "{fact} Verify a random sample of them. To describe only the rows that have a label, pass {option}.",
            fact=fact,
            option=OMIT,
        )
    )
    error.fact, error.floors = fact, _lowest_cut_offs(tested, blind)
    return error


def require_negatives(rows: Rows, floors: Mapping[str, Any]) -> None:
    """Refuse data in which only positives have labels, unless those are exactly the flagged rows.

    Otherwise an empty label may well mean negative.
    """
    if rows.of_class(labels.NEGATIVE).any():
        return
    for name, floor in floors.items():
        values = rows.columns.numbers[name].values
        flagged = values <= floor if name in rows.roles.lower_is_positive else values >= floor
        if not rows.in_use(flagged != (rows.classes == labels.POSITIVE)).any():
            return
    if rows.of_class(labels.POSITIVE).any():
        raise lacks_a_class(rows.roles.label, has_positives=True)


def reweighted(rows: Rows, plan: VerificationPlan) -> tuple[Rows, int, tuple[Note, ...]]:
    """Weight each verified row by one over its band's verified share, and put the unverified out of use.

    Also return how many rows were unverified, and a note. Several scores share their bands.
    """
    rows = without_reported_labels(rows, plan)
    tested = TestedRows.of(rows)
    places, verified, frequencies = np.flatnonzero(tested.chosen), tested.verified, tested.frequencies
    given, every = amounts_or_ones(rows, rows.roles.sample_weight, tested.chosen, "weight"), tested.bands(plan)
    bands = [band for band in every if verified[band].any()]
    blind = [band for band in every if not verified[band].any()]
    if blind and not tested.are_negligible(np.concatenate(blind)):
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
    text = _reweighting_text(tested, bands, shares, unverified)
    return (
        found,
        unverified,
        ((AutomaticCorrection if rows.roles.unverified == IF_NEEDED else Note)("reweighted", text),),
    )


def _require_large_enough_audit(rows: Rows, plan: VerificationPlan) -> None:
    """Refuse to correct automatically if too few unflagged rows were verified to show how many were missed."""
    if rows.roles.unverified != IF_NEEDED or plan.reported:
        return
    tested = TestedRows.of(rows)
    if (sides := tested.audited_and_flagged(plan.step)) is None:
        return
    (passed, flagged), positives = sides, tested.frequencies * tested.positive
    weight, missed = 1 / tested.verified_share(passed), positives[passed].sum()
    found = positives[flagged].sum() / tested.verified_share(flagged) + positives[~passed & ~flagged].sum()
    # Missing none gives a sensitivity of 100%, which meets any requirement, so that needs more evidence.
    heaviest = max(found if missed else found / _FEWEST_FOUND, _FEWEST_FOUND)
    if found and missed < _FEWEST_FOUND and weight > heaviest:
        fact = msg(
            "Where {band} ({n:# row|# rows}), the verified are too few to show how many have the condition: "
            "{missed:count} of {verified:count} did.",
            band=_describe_band(tested, passed),
            n=tested.frequencies[passed].sum(),
            missed=missed,
            verified=tested.frequencies[passed & tested.verified].sum(),
        )
        raise _unverified_error(tested, fact, passed)


def _require_no_sampling_weights(rows: Rows) -> None:
    """Refuse to correct automatically if there are sampling weights, which may hold the user's own correction."""
    if rows.roles.unverified == IF_NEEDED and rows.roles.sample_weight is not None:
        raise bad_input(
            "Whether a row has a label depends on the test's result. If the weights in {name:quote} already make up "
            "for that, pass {omit}. If they do not, pass {reweight}.",
            name=rows.roles.sample_weight,
            omit=OMIT,
            reweight=REWEIGHT,
        )


@dataclass(frozen=True)
class UnverifiedHandling:
    """How rows without a label are treated, in the whole sample and every part alike. With a `plan`, by reweighting."""

    verdict: DependenceVerdict
    plan: VerificationPlan | None


def _check_partly_labelled(rows: Rows) -> tuple[Note, ...]:
    """Refuse or note clusters in which only some rows have a label, since their own label may be wrong."""
    assert rows.links is not None
    usable, roles = rows.in_use(rows.links >= 0), rows.roles
    positive, negative, unknown = (
        rows.links[usable & (rows.classes == kind)] for kind in (labels.POSITIVE, labels.NEGATIVE, labels.MISSING)
    )
    loose = rows.in_use((rows.links < 0) & (rows.classes == labels.MISSING))
    if roles.reweights and loose.any():
        raise bad_input(
            "{name:quote} is missing in {n:# row|# rows} without a label, so with {option} the unverified clusters "
            "cannot be counted. Give each row its id.",
            name=roles.cluster,
            n=np.count_nonzero(loose),
            option=Option("per_cluster", True),
        )
    partly = np.intersect1d(unknown, np.r_[positive, negative])
    if len(partly) and roles.unverified != "omit":
        raise bad_input(
            "In {n:# cluster|# clusters}, only some rows have a label. With {option}, each must be verified wholly "
            "or not at all. Give every row its cluster's own label, or pass {omit} to go by the labelled rows alone.",
            n=len(partly),
            option=Option("per_cluster", True),
            omit=Option("unverified", "omit"),
        )
    if not (unsure := len(np.setdiff1d(partly, positive))):
        return ()
    text = msg(
        "{n:# cluster was|# clusters were} taken as free of the condition, though verified only in part.", n=unsure
    )
    return (Note("partly_labelled", text),)


def units_of_analysis(rows: Rows, *, reweights: bool) -> tuple[Rows, tuple[Note, ...]]:
    """Return the rows, or with `per_cluster` one row for each cluster."""
    rows = rows.reweighting(reweights)
    if not rows.roles.per_cluster:
        return rows, ()
    notes = _check_partly_labelled(rows) if rows.has_unlabelled else ()
    return groups.one_row_per_cluster(rows), notes


def choose_handling(
    rows: Rows, groups: Collection[Array] = (), verdict: DependenceVerdict | None = None
) -> UnverifiedHandling:
    """Decide from the whole sample and its groups' positions, unless a `verdict` was already reached on those."""
    if rows.roles.drawn:
        return UnverifiedHandling(DependenceVerdict(), None)
    if verdict is None and rows.roles.per_cluster and rows.has_unlabelled:
        verdict = selection.check_dependence(one_row_per_cluster(rows.reweighting(True)))
        verdict = replace(verdict, reweights=verdict.reweights or rows.roles.unverified == "reweight")
    verdict = verdict or selection.check_dependence(rows, groups)
    return UnverifiedHandling(
        verdict, selection.find_plan(units_of_analysis(rows, reweights=True)[0]) if verdict.reweights else None
    )


def _flow(read: Rows, scored: ScoredRows, stood_for: int, deciding: tuple[str, ...]) -> Flow:
    lines = len(read.classes)
    rows, weightless = lines, 0
    if read.roles.frequency or read.kept is not None:
        rows = read.count(read.in_use(np.ones(lines, bool)))
    if read.kept is not None:
        # A line with a frequency of 0 is no row at all, so it is not counted as weightless.
        stands = True if read.roles.frequency is None else read.columns.numbers[read.roles.frequency].values != 0
        weightless = read.count(~read.kept & stands)
    positive, negative = (side.rows for side in scored.indeterminate) if scored.indeterminate else (0, 0)
    set_aside = {reason: read.count(mask) for reason, mask in read.set_aside.items()}
    rows, weightless = rows + weightless, weightless - sum(set_aside.values())
    return Flow(scored.left_out, (positive, negative), lines, rows, weightless, stood_for, deciding, set_aside)


def usable_rows(read: Rows, how: UnverifiedHandling, *, is_group: bool = False) -> Iterator[tuple[str, ScoredRows]]:
    """Yield each score's usable rows, reweighted if need be. This may raise `NobodyVerifiedError`."""
    names, left_out, stood_for = dict.fromkeys(read.roles.scores), {}, 0
    if read.roles.per_cluster:
        checked = read.within(read.classes >= 0) if how.plan else read
        left_out = {name: checked.scored(name).left_out for name in names}
    (rows, notes), unverified = units_of_analysis(read, reweights=how.plan is not None), None
    if how.plan:
        weighted, stood_for, notes = reweighted(rows, how.plan)
        _require_large_enough_audit(rows, how.plan)
        _require_no_sampling_weights(rows)
        rows, unverified = weighted, rows.in_use(~weighted.in_use(np.ones(len(rows.classes), bool)))
    for name in names:
        scored, cautions = rows.scored(name), () if is_group else (*read.notes, *how.verdict.cautions.get(name, ()))
        scored = replace(scored, left_out=left_out.get(name, scored.left_out), remarks=(*notes, *cautions))
        flow = _flow(read, scored, stood_for, tuple(map(as_named, how.plan.deciding)) if how.plan else ())
        if unverified is not None:
            tested = unverified & ~rows.missing(name)
            results = ClassRows(rows.oriented(name)[tested], rows.frequencies(tested) if rows.roles.frequency else None)
            flow = replace(flow, unverified_rows=results)
        yield name, replace(scored, flow=flow)
