"""Numbering the groups in data that are not loaded, and building each group's counts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from baserate._formulas.counting import TallyBuilder
from baserate._formulas.losses import MissCosts
from baserate._formulas.ordering import first_rows
from baserate._formulas.parallel import Array
from baserate._formulas.stream_counting import BandTotals, GroupLevels
from baserate._reading import groups
from baserate._reading.columns import Categories
from baserate._reading.counted import CountedScore, StreamedCounts
from baserate._reading.frames import categories_of
from baserate._reading.request import Roles
from baserate._reading.rereading import data_changed
from baserate._reading.rows import LeftOut
from baserate._wording.messages import Note, Option, bad_input
from baserate.errors import InputError

# This leaves room for other spellings and for combinations with a missing value. The numbers fit 16 bits.
MOST_SPELLINGS = 2 * groups.MOST_GROUPS
_DENSE_RANGE = 1 << 16


def _codes(series: pl.Series) -> Array:
    """Give equal values equal small integers, so that only the few distinct values need converting."""
    values = series.to_physical()
    if values.dtype.is_integer() and not values.null_count():
        low, high = values.min(), values.max()
        if isinstance(low, int) and isinstance(high, int) and high - low < _DENSE_RANGE and abs(low) < 2**62:
            return np.asarray(values.cast(pl.Int64).to_numpy() - low)
    texts = values.bin.encode("hex") if values.dtype == pl.Binary else values.cast(pl.String)
    codes = texts.cast(pl.Categorical(pl.Categories.random())).to_physical()
    return np.asarray(((codes + 1).fill_null(0) if codes.null_count() else codes).to_numpy(), np.intp)


def _is_constant(series: pl.Series) -> bool:
    return series[:1].equals(series[-1:]) and series.eq_missing(series[:1]).all()


def _combined_codes(columns: Sequence[pl.Series]) -> Array:
    codes = _codes(columns[0])
    for more in map(_codes, columns[1:]):
        codes = codes * (more.max() + 1) + more
        if codes.max() > len(codes):
            codes = np.unique(codes, return_inverse=True)[1]
    return codes


def _too_many_groups(roles: Roles) -> InputError:
    return bad_input(
        "{names:list} would make more than the limit of {most:count} groups. Give {option} a coarser column.",
        names=[name for name, _ in roles.by],
        most=groups.MOST_GROUPS,
        option=Option("by"),
    )


class GroupIds:
    """Gives each group a number, which all its spellings share.

    Rows that lack the same `by` values share a number too, though they are in no group.
    """

    def __init__(self, roles: Roles) -> None:
        self.roles = roles
        self._by_key: dict[tuple[object, ...], int] = {}
        self.forget_spellings()

    def __len__(self) -> int:
        return len(self._by_key)

    def forget_spellings(self) -> None:
        """Forget the spellings seen. A group is named by its first spelling in all the rows, not in the positives."""
        self._by_spelling: dict[tuple[object, ...], int] = {}
        self._firsts: list[pl.DataFrame] = []

    def _categories(self, frame: pl.DataFrame) -> list[Categories]:
        named = zip(frame.iter_columns(), self.roles.by, strict=True)
        found = ((name, replace(categories_of(series, name), typed=True)) for series, (_, name) in named)
        return [self.roles.missing.in_categories(name, column) for name, column in found]

    def _add_spellings(self, frame: pl.DataFrame, spellings: Sequence[tuple[object, ...]]) -> None:
        if len(self._by_spelling) + len(spellings) > MOST_SPELLINGS:
            raise _too_many_groups(self.roles)
        keys = (
            groups.group_keys(column, self.roles.exact_groups, column.codes.tolist())
            for column in self._categories(frame)
        )
        for spelling, *key in zip(spellings, *keys, strict=True):
            self._by_spelling[spelling] = self._by_key.setdefault(tuple(key), len(self._by_key))
        self._firsts.append(frame)

    def of(self, columns: Sequence[pl.Series]) -> Array:
        """Return each row's group number, given the `by` columns."""
        if not len(columns[0]):
            return np.zeros(0, np.int16)
        columns = [each.cast(pl.String) if each.dtype == pl.Categorical else each for each in columns]
        if all(map(_is_constant, columns)):
            return np.full(len(columns[0]), self._of_distinct([each[:1] for each in columns])[0], np.int16)
        codes = _combined_codes(columns)
        firsts = first_rows(codes, codes.max() + 1)
        rows, ids = np.sort(firsts[firsts >= 0]), np.zeros(len(firsts), np.int16)
        ids[codes[rows]] = self._of_distinct([each.gather(rows) for each in columns])
        return ids.take(codes)

    def values_in(self, ids: Array) -> list[pl.Series]:
        """Return, for each `by` column, the values that these groups have in it."""
        return pl.concat(self._firsts).filter(np.isin(list(self._by_spelling.values()), ids)).get_columns()

    def _of_distinct(self, columns: Sequence[pl.Series]) -> list[int]:
        frame = pl.DataFrame([each.alias(str(i)) for i, each in enumerate(columns)])
        # Spellings are compared as text, since NaN is not equal to itself.
        spellings = list(zip(*(map(repr, each.to_physical()) for each in frame.iter_columns()), strict=True))
        if new := [i for i, spelling in enumerate(spellings) if spelling not in self._by_spelling]:
            self._add_spellings(frame[new], [spellings[i] for i in new])
        return [self._by_spelling[spelling] for spelling in spellings]

    def names(self, rows: Array) -> tuple[dict[str, int], list[Note]]:
        """Return each group's number by its name, in natural order. `rows` has the size of each number."""
        ids = np.array(list(self._by_spelling.values()))
        columns = self._categories(pl.concat(self._firsts))
        members, notes = groups.split_by_columns(
            self.roles, columns, np.ones(len(ids), bool), lambda chosen: int(rows[np.unique(ids[chosen])].sum())
        )
        return {name: int(ids[positions[0]]) for name, positions in members.items()}, notes

    def finish(
        self,
        whole: CountedScore,
        levels: GroupLevels,
        counter: TallyBuilder,
        bands: BandTotals,
        left_out: Array,
        recount: Callable[[Sequence[float], Array], BandTotals],
        spellings: Callable[[int], Any],
    ) -> StreamedCounts:
        """Build each group's counts.

        `left_out` has the three counts of `LeftOut` for each number. `recount` counts some groups again, at other cuts,
        and `spellings` gives what selects the rows of a number.
        """
        numbers, notes = self.names(bands.totals[..., 0].sum(axis=(1, 2)) + left_out.sum(axis=1))
        losses = _losses_by_group(whole.losses, len(self))

        def counted(group: int) -> CountedScore:
            tally, lost = levels.tally(counter, bands, group), LeftOut(*map(int, left_out[group]))
            found = CountedScore.streamed(tally, whole.scale, bands.tables_at_cuts(group), lost, losses[group])
            return replace(found, has_other_values=not whole.is_yes_no)

        within = {name: counted(group) for name, group in numbers.items()}
        lacking = {name: numbers[name] for name, each in within.items() if not each.tally.n_positive}

        def recount_without_positives(thresholds: Sequence[float]) -> dict[str, CountedScore]:
            if not lacking or not (cuts := sorted(set(map(whole.scale.cut, thresholds)) - set(bands.cuts))):
                return {}
            again = recount(cuts, np.array(list(lacking.values())))
            if any(again.sizes(group) != bands.sizes(group) for group in lacking.values()):
                raise data_changed()
            return {
                name: replace(within[name], named={**within[name].named, **again.tables_at_cuts(group)})
                for name, group in lacking.items()
            }

        return StreamedCounts(
            whole, within, tuple(notes), recount_without_positives, lambda name: spellings(numbers[name])
        )


def _losses_by_group(losses: MissCosts | None, size: int) -> Sequence[MissCosts | None]:
    """Split the losses by their rows' `links`, which are group numbers."""
    if losses is None or losses.rows.links is None:
        return [None] * size
    order = losses.rows.links.argsort(kind="stable")
    return list(map(losses.take, np.split(order, losses.rows.links[order].searchsorted(np.arange(1, size)))))
