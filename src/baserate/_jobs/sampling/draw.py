"""Drawing rows at random within strata of rank."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from baserate._formulas.parallel import Array
from baserate._jobs.sampling import allocation
from baserate._jobs.sampling.ranked import Candidates, Census, RankedRows, strata_of
from baserate._reading.request import Roles
from baserate._reading.rereading import data_changed
from baserate._reading.rows import leave_out
from baserate._reading.tickets import Ranking, Ticket
from baserate._wording.messages import Note, Option, bad_input
from baserate.errors import InputError

# The edges are found in a pilot sample of about this many rows on each side of the cut-off, with a seed of its own.
_PILOT_ROWS, _PILOT_SEED = 200_000, 2**64


@dataclass(frozen=True, eq=False)
class Strata:
    """The strata's edges and their census. The first `flagged` rows are those that the cut-off, or the usual, flags."""

    edges: Array
    census: Census
    flagged: int

    @property
    def ranks(self) -> list[tuple[int, int]]:
        """The first and last rank of each stratum."""
        lasts = self.census.sizes.cumsum()
        return list(zip((lasts - self.census.sizes + 1).tolist(), lasts.tolist(), strict=True))


def _cut_edges(source: RankedRows, threshold: object) -> Array:
    """Return the edge at a cut-off, as an array that is empty if there is none."""
    if threshold is None:
        return np.zeros(0, source.scale.dtype)
    cut, dtype = source.scale.cut(threshold), source.scale.dtype
    if dtype.kind != "f" and not np.iinfo(dtype).min <= cut <= np.iinfo(dtype).max:
        raise _flags_none_or_all(threshold)
    return np.array([cut], dtype)


def _flags_none_or_all(threshold: object) -> InputError:
    return bad_input(
        "{option} flags no row, or every row. Check it, and the score's direction.",
        option=Option("threshold", threshold),
    )


def _stratify(source: RankedRows, cut: Array, sides: Census) -> Strata:
    """Find the strata, given the census of the two `sides` of the `cut`."""
    pilot, total = source.thinned(cut, _PILOT_ROWS / sides.sizes, _PILOT_SEED).scores, int(sides.sizes.sum())
    if len(cut):
        (flagged, others), high = sides.sizes.tolist(), pilot >= cut[0]
    else:
        cut = allocation.edges_near(pilot, total, np.array([allocation.USUALLY_FLAGGED * total]))
        if not len(cut):
            raise bad_input(
                "All the scores, or nearly all, are equal. Check the column, or give the cut-off with {option}.",
                option=Option("threshold"),
            )
        high = pilot >= cut[0]
        flagged = high.mean() * total
        others = total - flagged
    among_flagged, among_others = allocation.ranks_of_edges(flagged, total)
    inner = allocation.edges_near(pilot[high], flagged, among_flagged)
    edges = np.unique(np.concatenate([cut, inner, allocation.edges_near(pilot[~high], others, among_others, flagged)]))
    census = source.census(edges)
    if census.checksum != sides.checksum:
        raise data_changed()
    return Strata(edges, census, int(census.sizes[: (edges >= cut).sum()].sum()))


def _missing_scores(census: Census, roles: Roles) -> list[Note]:
    (name,) = roles.scores
    if not census.sizes.any():
        raise bad_input("{name:quote} has no scores. At least one is needed.", name=name)
    return [leave_out(roles, name, census.missing, census.places)] if census.missing else []


def _earlier_counts(strata: Strata, ranking: Ranking, tickets: Collection[Ticket]) -> Array:
    """Count the rows of an earlier round in each stratum."""
    places = {(ranking.data, *ranks): place for place, ranks in enumerate(strata.ranks)}
    found = [places.get((ticket.ranking.data, ticket.first, ticket.last), -1) for ticket in tickets]
    if -1 in found:
        raise bad_input(
            "The sample in {option} was drawn from other rows, or by another score or cut-off. A further round needs "
            "the same data, in the same order, and takes its cut-off from the first.",
            option=Option("add_to"),
        )
    return np.bincount(np.array(found, int), minlength=len(places))


def _choose(source: RankedRows, strata: Strata, counts: Array, earlier: Array, taken: Array, seed: int) -> Candidates:
    """Bring each stratum from its `earlier` count up to its full one, without the rows that are `taken`."""
    # So many more are thinned out than are needed, that a stratum would run short less than once in a billion draws.
    shares = (counts + 7 * np.sqrt(counts) + 25) / strata.census.sizes
    found = source.thinned(strata.edges, shares, seed)
    order = found.lots.argsort()
    order = order[~np.isin(found.rows[order], taken)]
    own = strata_of(found.scores[order], strata.edges)
    chosen = np.concatenate([order[own == stratum][:n] for stratum, n in enumerate(counts - earlier)])
    if len(chosen) < (counts - earlier).sum():
        raise data_changed()
    chosen = chosen[found.rows[chosen].argsort()]
    return Candidates(found.rows[chosen], found.scores[chosen], found.lots[chosen])


@dataclass(frozen=True, eq=False)
class Drawn:
    """The new rows, shuffled, with their tickets. `counts` has each stratum's rows, those of earlier rounds too."""

    frame: pl.DataFrame
    tickets: list[Ticket]
    strata: Strata
    counts: Array
    notes: list[Note]


def draw(source: RankedRows, roles: Roles, threshold: Any, labels: int, earlier: Sequence[Ticket], seed: int) -> Drawn:
    """Draw `labels` rows that are not among the `earlier` ones."""
    cut = _cut_edges(source, threshold)
    sides = source.census(cut)
    notes = [*source.notes, *_missing_scores(sides, roles)]
    if not sides.sizes.all():
        raise _flags_none_or_all(threshold)
    strata, scale = _stratify(source, cut, sides), source.scale
    data, text = f"{sides.checksum % 2**32:08x}", "" if threshold is None else str(scale.checked(threshold))
    ranking = Ranking(data, int(sides.sizes.sum()), roles.scores[0], scale.lower_is_positive, text, strata.flagged)
    taken = {(ticket.ranking.data, ticket.row): ticket for ticket in earlier}.values()
    had = _earlier_counts(strata, ranking, taken)
    counts = allocation.allocate(strata.census.sizes, strata.flagged, len(taken) + labels, had)
    if (drawn := int(counts.sum())) == len(taken):
        raise bad_input("Every row is in {option} already. Label those.", option=Option("add_to"))
    chosen = _choose(source, strata, counts, had, np.array([ticket.row for ticket in taken], np.int64), seed)
    order, ranks = np.random.default_rng([seed, drawn]).permutation(len(chosen.rows)), strata.ranks
    places = zip(chosen.rows[order].tolist(), strata_of(chosen.scores[order], strata.edges).tolist(), strict=True)
    tickets = [Ticket(ranking, row, ranks[stratum][0], ranks[stratum][1], drawn) for row, stratum in places]
    return Drawn(source.whole(chosen.rows, chosen.scores)[order], tickets, strata, counts, notes)
