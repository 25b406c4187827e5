"""The score that ranked a sample: checking that it still agrees with the tickets, and recovering its cut-off."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from baserate._formulas.parallel import Array
from baserate._reading.request import TICKETS
from baserate._reading.rows import Rows
from baserate._reading.spelling import fold
from baserate._reading.tickets import Ranking
from baserate._wording.messages import bad_input
from baserate.errors import InputError


def _scores_changed(name: str) -> InputError:
    return bad_input(
        "{name:quote} no longer agrees with the ranks in {tickets:quote}. The scores were rounded, replaced or "
        "emptied, or only some columns were sorted. Restore them; give new scores a column of another name.",
        name=name,
        tickets=TICKETS,
    )


def follows_ranks(rows: Rows, name: str, lasts: Array, own: Array) -> bool:
    """Tell whether a score puts these `own` rows in the order of their strata, whose last ranks are `lasts`."""
    own = own & ~rows.missing(name)
    return not (np.diff(lasts[own][np.lexsort([-lasts[own], rows.oriented(name)[own]])]) > 0).any()


def _directed(rows: Rows, name: str, *, lower: bool) -> Rows:
    roles = rows.roles
    directions = roles.lower_is_positive | {name} if lower else roles.lower_is_positive - {name}
    return replace(rows, roles=replace(roles, lower_is_positive=directions, undirected=roles.undirected - {name}))


def _checked_cut_off(rows: Rows, name: str, ranking: Ranking, lasts: Array, own: Array) -> Any:
    """Check the score that ranked these `own` rows, and return the cut-off that still flags the same ones, if any."""
    rows = _directed(rows, name, lower=ranking.lower_is_positive)
    # Every row that was drawn had a score.
    if (own & rows.untested(name)).any() or not follows_ranks(rows, name, lasts, own):
        raise _scores_changed(name)
    own = own & ~rows.missing(name)
    scores, scale = rows.oriented(name)[own], rows.scale(name)
    if not ranking.cut or not (flagged := lasts[own] <= ranking.flagged).any():
        return None
    # A spreadsheet keeps about 15 digits, which may take a score that was on the cut-off to just below it.
    lowest = scale.at(scale.thresholds(scores[flagged].min(keepdims=True)).item())
    for threshold in (ranking.threshold(scale), lowest):
        if threshold is not None and np.array_equal(scores >= scale.cut(threshold), flagged):
            return threshold
    raise _scores_changed(name)


def with_ranking_score(rows: Rows, rankings: Mapping[Ranking, Array], lasts: Array) -> tuple[Rows, dict[str, Any]]:
    """If the score that ranked the rows is in use, check it, give it its direction, and return its cut-off."""
    cut_offs = {}
    for name in rows.roles.scores:
        if any(fold(ranking.score) != fold(name) for ranking in rankings):
            continue
        found = {_checked_cut_off(rows, name, ranking, lasts, own) for ranking, own in rankings.items()}
        directions = {ranking.lower_is_positive for ranking in rankings}
        if name in rows.roles.undirected and len(directions) == 1:
            rows = _directed(rows, name, lower=True in directions)
        if len(found) == 1 and None not in found and directions == {name in rows.roles.lower_is_positive}:
            (cut_offs[name],) = found
    return rows, cut_offs
