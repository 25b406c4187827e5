"""From typed columns to checked rows: classes, weights, and what is missing."""

import zlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from baserate._data import labels
from baserate._data.columns import Columns, Numbers, hinting_at_encoding
from baserate._data.roles import Roles
from baserate._data.scale import Scale
from baserate._stats.blocks import BLOCK, Array, in_parallel
from baserate._stats.counting import ClassRows
from baserate._stats.losses import Losses
from baserate._stats.tally import orient
from baserate._text.messages import ByInterface, Message, Option, bad_input, msg, takes_options
from baserate._text.note import Note
from baserate.errors import InputError

# Within these, the squares and products of sampling weights neither overflow nor vanish.
LARGEST_WEIGHT, _SMALLEST_TOTAL = 1e100, 1e-100
MOST_ROWS = 2**53
# Labels whose runs have this many different lengths are in an order of their own.
_IRREGULAR = 4
IF_UNVERIFIED = msg(
    "If the test decided who got a label, that biases the results: pass {option}.",
    option=Option("unverified", "reweight"),
)


@dataclass(frozen=True)
class LeftOut:
    """Rows that lack a label or a score. These add across blocks."""

    positive: int = 0
    negative: int = 0
    unlabelled: int = 0

    def __add__(self, other: "LeftOut") -> "LeftOut":
        return LeftOut(
            self.positive + other.positive, self.negative + other.negative, self.unlabelled + other.unlabelled
        )

    def notes(self) -> tuple[Note, ...]:
        total = self.positive + self.negative + self.unlabelled
        if not total:
            return ()
        text = msg(
            "Left out {n:# row|# rows} with a missing value: {positive:count} positive, {negative:count} negative and "
            "{unlabelled:count} without a label.",
            n=total,
            **vars(self),
        )
        return (Note("rows_left_out", text),)


@dataclass(frozen=True)
class Flow:
    """What became of the rows of one score. All but `lines` count frequencies. Streaming tells only `left_out`.

    `unverified` counts the rows without a label that the verified stand for, if the `deciding` scores chose them.
    """

    left_out: LeftOut
    indeterminate: tuple[int, int] = (0, 0)
    lines: int | None = None
    rows: int | None = None
    weightless: int = 0
    unverified: int = 0
    deciding: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class LabelOrder:
    """The number of rows, and the classes of the first of them. It can tell that two scores share their subjects."""

    rows: int
    first: Array

    @property
    def fingerprints(self) -> frozenset[Hashable]:
        """Itself; and a checksum, unless the labels are sorted or take turns, as those of any other study might."""
        runs = np.diff(np.flatnonzero(np.diff(self.first)), prepend=-1)
        return frozenset([self, (self.rows, zlib.crc32(runs.data))] if len(np.unique(runs)) >= _IRREGULAR else [self])


@dataclass(frozen=True)
class Scored:
    """One score's usable rows. `present` is as in `CountedScore`."""

    by_class: tuple[ClassRows, ClassRows]
    scale: Scale
    left_out: LeftOut
    present: tuple[Array, Array] | None
    labels: LabelOrder
    indeterminate: tuple[ClassRows, ClassRows] | None = None
    remarks: tuple[Note, ...] = ()
    flow: Flow | None = None
    losses: Losses | None = None
    reweighted: bool = False

    @property
    def notes(self) -> tuple[Note, ...]:
        notes = [*self.left_out.notes(), *self.remarks]
        if self.indeterminate:
            text = msg(
                "Left out the indeterminate results of {positive:# positive|# positives} and "
                "{negative:# negative|# negatives}.",
                positive=self.indeterminate[0].rows,
                negative=self.indeterminate[1].rows,
            )
            notes.append(Note("rows_left_out", text))
        return tuple(notes)


def absent(column: Numbers) -> Array | None:
    """Where a column is missing, or None if it nowhere is."""
    values, missing = column.values, column.missing
    if values.dtype.kind == "f" and len(values) and (least := values.min()) != least:
        return np.asarray(np.isnan(values) if missing is None else np.isnan(values) | missing)
    return missing if missing is not None and missing.any() else None


def refuse_missing(name: str, count: int, places: Sequence[Message], *, is_label: bool = False) -> InputError:
    if not takes_options():
        return bad_input(
            "{name:quote} is missing in {n:# row|# rows}, first at {places:join}. Fill in or remove those rows first.",
            name=name,
            n=count,
            places=places,
        )
    text = msg(
        "{name:quote} is missing in {n:# row|# rows}, first at {places:join}. To leave such rows out, pass {option}.",
        name=name,
        n=count,
        places=places,
        option=Option("nan_policy", "omit"),
    )
    return InputError(msg("{text} {more}", text=text, more=IF_UNVERIFIED) if is_label else text)


def lacks_a_class(label: str, *, has_positives: bool) -> InputError:
    return bad_input(
        "{name:quote} has no {absent} among the usable rows, and a curve needs both classes. Check the labels and "
        "{option}. Data that truly have one class can be judged at a fixed cut-off: {way}.",
        name=label,
        absent=msg("negatives") if has_positives else msg("positives"),
        option=Option("pos_label"),
        way=ByInterface("evaluate(..., threshold=...)", "baserate evaluate --threshold"),
    )


def require_both_classes(roles: Roles, positives: float, negatives: float) -> None:
    """Takes each class's total weight."""
    if not positives and not negatives:
        raise bad_input("There are no usable rows. Labels and scores are needed from both classes.")
    if not (positives and negatives) and not roles.one_class_will_do:
        raise lacks_a_class(roles.label, has_positives=bool(positives))
    if (least := min(filter(None, (positives, negatives)))) < _SMALLEST_TOTAL:
        raise bad_input(
            "The weights of one class sum to only {total}. Multiply all weights by a constant.",
            total=least,
        )


@dataclass(frozen=True, eq=False)
class Rows:
    """Columns with each row's class. `kept` marks the rows in play, which those of no weight are not.

    `links` numbers each row's cluster, or is -1. `weights` replace the column of sampling weights.
    """

    columns: Columns
    roles: Roles
    classes: Array
    kept: Array | None = None
    links: Array | None = None
    weights: Array | None = None

    @classmethod
    def of(cls, columns: Columns, roles: Roles, classes: Sequence[int] | None = None) -> "Rows":
        """`classes` gives the class of each label value, if the label rule has been applied already."""
        column = columns.categories[roles.label]
        if classes is None:
            with hinting_at_encoding(columns.notes):
                classes = labels.of_roles(roles, column, columns.where)
        rows = cls(columns, roles, labels.classes_of(column, classes))
        for name in (roles.frequency, roles.sample_weight):
            if name is not None and not (values := columns.numbers[name].values).all():
                missing = columns.numbers[name].missing
                rows = rows.within(values != 0 if missing is None else (values != 0) | missing)
        return rows

    @property
    def has_unlabelled(self) -> bool:
        return bool(self.classes.min(initial=0) < 0 and self.in_play(self.classes == labels.MISSING).any())

    def within(self, chosen: Array) -> "Rows":
        return replace(self, kept=self.in_play(chosen))

    def in_play(self, chosen: Array) -> Array:
        return chosen if self.kept is None else chosen & self.kept

    def take(self, chosen: Array) -> "Rows":
        """The rows at these positions. They lose their places, so check the whole first."""

        def taken(mask: Array | None) -> Array | None:
            return None if mask is None else mask[chosen]

        numbers = {
            name: replace(
                column,
                values=column.values[chosen],
                missing=taken(column.missing),
                indeterminate=taken(column.indeterminate),
            )
            for name, column in self.columns.numbers.items()
        }
        return Rows(Columns(numbers, {}), self.roles, self.classes[chosen], taken(self.kept), taken(self.links))

    def checked_missing(self, name: str, missing: Array, *, is_label: bool = True) -> Array:
        missing = self.in_play(missing)
        is_label = is_label and name == self.roles.label
        if (self.roles.refuses_unlabelled if is_label else self.roles.nan_policy == "raise") and missing.any():
            rows = np.flatnonzero(missing)
            places = [self.columns.where(int(row)) for row in rows[:3]]
            raise refuse_missing(name, len(rows), places, is_label=is_label)
        return missing

    def amounts(self, name: str | None, masks: Sequence[Array], role: str) -> list[Array | None]:
        """For each mask, the rows' "frequency", "weight" or "miss_cost"."""
        if name is None:
            return [None] * len(masks)
        column, whole = self.columns.numbers[name], role == "frequency"
        values, missing = column.values, absent(column)
        if column.censored:
            raise bad_input(
                "{name:quote} has {value:quote}, but a weight must be an exact number.",
                name=name,
                value=column.censored[0].text,
            )
        largest = MOST_ROWS if whole else LARGEST_WEIGHT
        fractional = whole and values.dtype.kind == "f"
        if (
            missing is not None
            or fractional
            or not 0 <= float(values.min(initial=0)) <= float(values.max(initial=0)) <= largest
        ):
            plain = values.astype(float)
            good = (plain >= 0) & (plain <= largest) & (plain == np.floor(plain) if whole else True)
            bad = (~good if missing is None else ~good | missing) & np.logical_or.reduce(masks)
            if bad.any():
                row = int(bad.argmax())
                value = msg("a missing value") if missing is not None and missing[row] else values[row].item()
                raise refuse_amount(name, value, self.columns.where(row), role)
        parts = [part.astype(np.int64 if whole else np.float64, copy=False) for part in _split(values, masks)]
        if whole and sum(part.sum(dtype=float) for part in parts) > MOST_ROWS:
            raise too_many_rows(name)
        return list(parts)

    def scored(self, name: str) -> Scored:
        column, roles = self.columns.numbers[name], self.roles
        masks = [self.classes == labels.POSITIVE, self.classes == labels.NEGATIVE]
        left_out, present = LeftOut(), None
        if np.count_nonzero(masks[0]) + np.count_nonzero(masks[1]) < len(self.classes):
            left_out = LeftOut(unlabelled=self.count(self.checked_missing(roles.label, self.classes == labels.MISSING)))
        masks = list(map(self.in_play, masks))
        if roles.cluster is not None and self.links is not None:
            loose = self.checked_missing(roles.cluster, self.links < 0)
            left_out += LeftOut(self.count(loose & masks[0]), self.count(loose & masks[1]))
            masks = [mask & ~loose for mask in masks]
        undecided, indeterminate = column.indeterminate, None
        if undecided is not None:
            indeterminate = self.by_class(name, [mask & undecided for mask in masks])
        if (missing := absent(column)) is not None:
            lost = self.checked_missing(name, missing if undecided is None else missing & ~undecided)
            left_out += LeftOut(self.count(lost & masks[0]), self.count(lost & masks[1]))
            present = ~missing[masks[0]], ~missing[masks[1]]
            masks = [mask & ~missing for mask in masks]
        order = LabelOrder(len(self.classes), self.classes[:BLOCK].copy())
        by_class = self.by_class(name, masks)
        # What a negative would cost is never used, so it is not checked.
        (costs,) = self.amounts(roles.miss_cost, masks[:1], "miss_cost")
        losses = None if costs is None else Losses(by_class[0], costs)
        return Scored(
            by_class,
            self.scale(name),
            left_out,
            present,
            order,
            indeterminate,
            losses=losses,
            reweighted=roles.reweights,
        )

    def scale(self, name: str) -> Scale:
        column = self.columns.numbers[name]
        return Scale(column.values.dtype, name in self.roles.lower_is_positive, column.censored, column.grades)

    def by_class(self, name: str, masks: Sequence[Array]) -> tuple[ClassRows, ClassRows]:
        roles, lower = self.roles, name in self.roles.lower_is_positive
        scores = [orient(part, lower) for part in _split(self.columns.numbers[name].values, masks)]
        frequencies = self.amounts(roles.frequency, masks, "frequency")
        weights = (
            self.amounts(roles.sample_weight, masks, "weight") if self.weights is None else _split(self.weights, masks)
        )
        links: Sequence[Array | None] = [None, None] if self.links is None else _split(self.links, masks)
        positives, negatives = map(ClassRows, scores, frequencies, weights, links)
        return positives, negatives

    def stands_for(self, chosen: Array) -> Array:
        """How many rows each of these stands for. One whose frequency is unusable counts once."""
        if self.roles.frequency is None:
            return np.ones(np.count_nonzero(chosen))
        frequencies = self.columns.numbers[self.roles.frequency].values[chosen].astype(float)
        return np.where((frequencies >= 1) & (frequencies <= MOST_ROWS), frequencies, 1)

    def count(self, chosen: Array) -> int:
        return int(self.stands_for(chosen).sum())


def too_many_rows(name: str | None) -> InputError:
    return bad_input(
        "{name:quote} sums to more than {most:count} rows, which cannot be counted exactly.", name=name, most=MOST_ROWS
    )


def refuse_amount(name: str, value: object, where: Message, role: str) -> InputError:
    rules = {
        "frequency": msg(
            "A frequency is a whole number of rows, 0 or more. For sampling weights, pass {option}.",
            option=Option("sample_weight"),
        ),
        "weight": msg("A weight is a finite number from 0 to 1e100."),
        "miss_cost": msg("Every positive needs the cost of missing it, a number from 0 to 1e100."),
    }
    return bad_input(
        "{name:quote} has {value} at {where}. {rule}", name=name, value=value, where=where, rule=rules[role]
    )


def _split(values: Array, masks: Sequence[Array]) -> list[Array]:
    """A copy of the values that each mask marks."""

    def select(mask: Array) -> Array:
        # Indexing copies long runs fastest, and `compress` a scatter.
        return values[mask] if np.count_nonzero(mask) > 0.9 * len(mask) else values.compress(mask)

    return in_parallel(select, masks, worthwhile=len(values) > 8 * BLOCK)
