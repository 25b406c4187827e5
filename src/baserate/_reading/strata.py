"""Weighting a sample that was drawn by rank: each labelled row stands for an equal share of its stratum."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from baserate._formulas.parallel import Array
from baserate._reading import labels
from baserate._reading.ranking_score import follows_ranks, with_ranking_score
from baserate._reading.request import TICKETS, DrawnByRank
from baserate._reading.rows import Rows
from baserate._reading.tickets import Ranking, Ticket, tickets_in
from baserate._wording import checks
from baserate._wording.messages import Note, Option, bad_input, msg

# A rank test beyond this z, which chance gives once in 16,000 samples, shows that the score decided who got a label.
_CRITICAL_Z = 4

Stratum = tuple[str, int, int]


def _without_repeats(rows: Rows, tickets: Sequence[Ticket]) -> Rows:
    """Set aside the further copies of a row that several rounds drew. A copy with a label is the one kept."""
    firsts: dict[tuple[str, int], int] = {}
    repeated = np.zeros(len(tickets), bool)
    for row in np.argsort(rows.classes == labels.MISSING, kind="stable").tolist():
        first = firsts.setdefault((tickets[row].ranking.data, tickets[row].row), row)
        repeated[row] = first != row
        if rows.classes[row] not in (rows.classes[first], labels.MISSING):
            raise bad_input(
                "The rows at {first} and {second} are one row that was drawn twice, but their labels differ. Settle "
                "which is right.",
                first=rows.columns.where(first),
                second=rows.columns.where(row),
            )
    return rows.setting_aside("repeated", repeated)


def _require_labels(rows: Rows, labelled: Array) -> None:
    name = rows.roles.label
    if not labelled.any():
        raise bad_input("{name:quote} is still empty. Fill in the labels, as 1 and 0, and save the file.", name=name)
    if rows.has_unlabelled and (rows.classes[labelled] == labels.POSITIVE).all():
        raise bad_input(
            "In {name:quote}, only positives have a label, and an empty one counts as not looked at. Enter 0 for each "
            "row that was found negative.",
            name=name,
        )


def _require_whole_ranking(every: Sequence[Stratum], labelled: set[Stratum], totals: dict[str, int]) -> None:
    """Refuse strata that overlap, or ranks for which no labelled row stands."""
    for data, total in totals.items():
        covered = 0
        for stratum in [*(each for each in every if each[0] == data), (data, total + 1, total + 1)]:
            _, first, last = stratum
            if first <= covered:
                raise bad_input(
                    "These rows were drawn from the same data for different cut-offs, so they cannot be weighted "
                    "together. Judge each round alone, or draw the second with {option}.",
                    option=Option("add_to"),
                )
            if first > covered + 1 or (first <= total and stratum not in labelled):
                raise bad_input(
                    "No labelled row is left to stand for ranks {first:count} to {last:count}, so nothing shows how "
                    "many of those are positive. Label the rows whose {name:quote} has such ranks, or restore them.",
                    first=covered + 1,
                    last=first - 1 if first > covered + 1 else last,
                    name=TICKETS,
                )
            covered = last


def _strata(tickets: Sequence[Ticket], labelled: Array) -> tuple[Array, Array, Array]:
    """Return the number of each row's stratum, and each stratum's size and count of labels."""
    own = [(ticket.ranking.data, ticket.first, ticket.last) for ticket in tickets]
    strata = {stratum: link for link, stratum in enumerate(sorted(set(own)))}
    links = np.array([strata[stratum] for stratum in own])
    counts = np.bincount(links[labelled], minlength=len(strata))
    totals = {ticket.ranking.data: ticket.ranking.total for ticket in tickets}
    _require_whole_ranking(list(strata), {stratum for stratum, link in strata.items() if counts[link]}, totals)
    return links, np.array([last - first + 1 for _, first, last in strata]), counts


def _by_ranking(tickets: Sequence[Ticket]) -> dict[Ranking, Array]:
    """Mark the rows that were drawn from each ranking."""
    numbers: dict[Ranking, int] = {}
    own = np.array([numbers.setdefault(ticket.ranking, len(numbers)) for ticket in tickets])
    return {ranking: own == number for ranking, number in numbers.items()}


def _require_labels_at_random(rows: Rows, name: str, links: Array, labelled: Array) -> None:
    """Refuse labels that follow a score within the strata, by van Elteren's rank test."""
    statistic, variance, scored = 0.0, 0.0, rows.in_use(~rows.missing(name))
    for link in np.unique(links[scored & ~labelled]):
        own = scored & (links == link)
        scores, known = rows.columns.numbers[name].values[own], labelled[own]
        ordered, n = np.sort(scores), len(scores)
        ranks = (ordered.searchsorted(scores) + ordered.searchsorted(scores, "right") - n) / n
        statistic += ranks[known].sum()
        variance += ranks @ ranks * known.mean() * (~known).sum() / max(n - 1, 1)
    if abs(statistic) > _CRITICAL_Z * math.sqrt(variance) + 1e-9:
        raise bad_input(
            "Which rows have a label depends on {name:quote}, as when the file is sorted and then labelled in part. "
            "That biases the results. Label the rest, or pass {option} to weight the labelled rows regardless.",
            name=name,
            option=Option("unverified", "omit"),
        )


def _note(tickets: Sequence[Ticket], labelled: int, repeated: int, total: int) -> Note:
    drawn = {ticket.ranking.data: ticket.drawn for ticket in sorted(tickets, key=lambda ticket: ticket.drawn)}
    text = msg(
        "The {n:count} with a reference result were drawn by rank, and weighted to stand for all {total:count}. "
        "So the prevalence is that of all.",
        n=labelled,
        total=total,
    )
    if len(drawn) > 1:
        text = msg("{text} They come from {n} data sets, which were taken not to overlap.", text=text, n=len(drawn))
    if repeated:
        text = msg("{text} {n:# repeat was|# repeats were} not counted.", text=text, n=repeated)
    if (lacking := max(sum(drawn.values()), len(tickets) - repeated) - labelled) > 0:
        text = msg(
            "{text} Another {n:count} were drawn, but have no result or were deleted. They were taken to be like the "
            "rest of their rank, which is wrong if they were picked for what they hold.",
            text=text,
            n=lacking,
        )
    return Note("drawn_by_rank", text)


def weighted(rows: Rows) -> Rows:
    """Weight the rows if they have tickets. Otherwise return them as they are."""
    if TICKETS not in rows.columns.categories:
        return rows
    given = {"frequency": rows.roles.frequency, "per_cluster": rows.roles.per_cluster or None}
    checks.unused(given, given, msg("a sample that was drawn by rank"))
    tickets = tickets_in(rows.columns)
    # A row of weight 0 was drawn like any other, so it counts among its stratum's labels.
    distinct = _without_repeats(replace(rows, kept=None), tickets)
    labelled = distinct.in_use(rows.classes != labels.MISSING)
    _require_labels(distinct, labelled)
    links, sizes, counts = _strata(tickets, labelled)
    sources, lasts = _by_ranking(tickets), np.array([ticket.last for ticket in tickets])
    rows, cut_offs = with_ranking_score(distinct if rows.kept is None else distinct.within(rows.kept), sources, lasts)
    scores = rows.roles.scores
    in_order = frozenset(
        name for name in scores if all(follows_ranks(rows, name, lasts, own) for own in sources.values())
    )
    for name in scores if rows.roles.unverified != "omit" else ():
        _require_labels_at_random(rows, name, links, labelled)
    rows = rows.weighted_by((sizes / counts)[links])
    assert rows.roles.sample_weight is not None
    heaviest = rows.columns.numbers[rows.roles.sample_weight].values[labelled].max()
    drawn = DrawnByRank(tuple(counts.tolist()), float(heaviest), cut_offs, in_order)
    roles = replace(rows.roles, drawn=drawn, unverified=rows.roles.unverified and "omit")
    repeated = int(np.count_nonzero(rows.set_aside.get("repeated", ())))
    note = _note(tickets, int(labelled.sum()), repeated, int(sizes.sum()))
    return replace(rows, roles=roles, links=links if rows.links is None else rows.links, notes=(*rows.notes, note))
