"""Checking the rows of typed columns, and splitting each score's usable rows by class."""

import zlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from baserate._formulas.class_rows import ClassRows
from baserate._formulas.losses import MissCosts
from baserate._formulas.parallel import BLOCK, Array, extremes, in_parallel, spans
from baserate._formulas.tally import orient
from baserate._reading import labels
from baserate._reading.columns import Columns, Covariate, Numbers, hinting_at_encoding, missing_mask
from baserate._reading.request import Roles
from baserate._reading.scale import Scale
from baserate._wording.messages import ByInterface, Message, Note, Option, bad_input, msg, takes_options
from baserate.errors import InputError

# Within these, the squares and products of sampling weights neither overflow nor vanish.
LARGEST_WEIGHT, _SMALLEST_TOTAL = 1e100, 1e-100
MOST_ROWS = 2**53
# The name of the weights that are computed here, which no column of a user's can have.
_OWN_WEIGHTS = "\0weights"
# Likewise, the prefix of a given predictor's name once it is a column of numbers.
GIVEN = "\0given "
# Labels whose runs have at least this many different lengths are neither sorted nor alternating.
_IRREGULAR_RUNS = 4
_UNVERIFIED_ADVICE = msg(
    "If the test decided who got a label, that biases the results: pass {option}.",
    option=Option("unverified", "reweight"),
)


def as_named(column: str) -> str:
    return column.removeprefix(GIVEN)


@dataclass(frozen=True)
class LeftOut:
    """The numbers of rows left out for lack of a score, by class, and for lack of a label."""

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
    """What became of the rows of one score, for a flow diagram. Streaming fills in only `left_out`.

    `lines` counts stored rows, and the rest count frequencies. `weightless` rows have a weight of 0. `unverified` rows
    have no label and are stood for by the verified, on the assumption that the `deciding` scores chose those.
    `set_aside` counts the rows of `Rows.set_aside`. `unverified_rows` has those unverified that have a result.
    """

    left_out: LeftOut
    indeterminate: tuple[int, int] = (0, 0)
    lines: int | None = None
    rows: int | None = None
    weightless: int = 0
    unverified: int = 0
    deciding: tuple[str, ...] = ()
    set_aside: Mapping[str, int] = field(default_factory=dict)
    unverified_rows: ClassRows | None = field(default=None, compare=False)


@dataclass(frozen=True, eq=False)
class LabelOrder:
    """The number of rows and the classes of the first of them, which show when two scores share their subjects."""

    rows: int
    first: Array

    @property
    def fingerprints(self) -> frozenset[Hashable]:
        """This object, and a checksum of the labels unless they are sorted or alternate, as any study's might."""
        runs = np.diff(np.flatnonzero(np.diff(self.first)), prepend=-1)
        return frozenset(
            [self, (self.rows, zlib.crc32(runs.data))] if len(np.unique(runs)) >= _IRREGULAR_RUNS else [self]
        )


@dataclass(frozen=True)
class ScoredRows:
    """One score's usable rows, by class, with what was left out. `present` is as in `CountedScore`."""

    by_class: tuple[ClassRows, ClassRows]
    scale: Scale
    left_out: LeftOut
    present: tuple[Array, Array] | None
    labels: LabelOrder
    indeterminate: tuple[ClassRows, ClassRows] | None = None
    remarks: tuple[Note, ...] = ()
    flow: Flow | None = None
    losses: MissCosts | None = None
    reweighted: bool = False
    given: Mapping[str, Covariate] = field(default_factory=dict)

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


def refuse_missing(name: str, count: int, places: Sequence[Message], *, is_label: bool = False) -> InputError:
    """Word the error for missing values. Spark's rows have no order, so it gives no `places`."""
    found = {"name": name, "n": count, "places": places, "option": Option("nan_policy", "omit")}
    if not takes_options():
        return bad_input(
            "{name:quote} is missing in {n:# row|# rows}, first at {places:join}. Fill in or remove those rows first.",
            **found,
        )
    text = msg("{name:quote} is missing in {n:# row|# rows}. To leave such rows out, pass {option}.", **found)
    if places:
        text = msg(
            "{name:quote} is missing in {n:# row|# rows}, first at {places:join}. To leave such rows out, pass "
            "{option}.",
            **found,
        )
    return InputError(msg("{text} {more}", text=text, more=_UNVERIFIED_ADVICE) if is_label else text)


def left_out_note(name: str, count: int) -> Note:
    return Note("rows_left_out", msg("Left out {n:# row|# rows} in which {name:quote} is missing.", n=count, name=name))


def leave_out(roles: Roles, name: str, count: int, places: Sequence[Message]) -> Note:
    """Say that rows with no value in a column are left out, or refuse them if they may not be."""
    if roles.nan_policy == "raise":
        raise refuse_missing(name, count, places)
    return left_out_note(name, count)


def lacks_a_class(label: str, *, has_positives: bool) -> InputError:
    return bad_input(
        "{name:quote} has no {absent} among the usable rows, and a curve needs both classes. Check the labels and "
        "{option}. Data that truly have one class can be judged at a fixed cut-off: {way}.",
        name=label,
        absent=msg("negatives") if has_positives else msg("positives"),
        option=Option("pos_label"),
        way=ByInterface("evaluate(..., threshold=...)", "baserate evaluate --threshold", Option("threshold")),
    )


def require_both_classes(roles: Roles, positives: float, negatives: float) -> None:
    """Refuse data that lack a class, given each class's total weight."""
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
    """Columns with each row's class.

    `kept` marks the rows in use, or is None for all; a row of weight 0 is never in use. `links` numbers each row's
    cluster, or is -1. `weights`, if set, replace the column of sampling weights. `set_aside` marks the rows that are
    out of use for being "censored" or "repeated", and `notes` say how the design weighted the others.
    """

    columns: Columns
    roles: Roles
    classes: Array
    kept: Array | None = None
    links: Array | None = None
    weights: Array | None = None
    set_aside: Mapping[str, Array] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, columns: Columns, roles: Roles, classes: Sequence[int] | None = None) -> "Rows":
        """Classify the rows. `classes` has the class of each label value, if those are assigned already."""
        column = columns.categories[roles.label]
        if classes is None:
            with hinting_at_encoding(columns.notes):
                classes = labels.assign_by_roles(roles, column, columns.where)
        rows = cls(columns, roles, labels.classes_of(column, classes))
        for name in (roles.frequency, roles.sample_weight):
            if name is not None and ((values := columns.numbers[name].values) == 0).any():
                missing = columns.numbers[name].missing
                rows = rows.within(values != 0 if missing is None else (values != 0) | missing)
        return rows

    @property
    def has_unlabelled(self) -> bool:
        return bool(self.classes.min(initial=0) < 0 and self.of_class(labels.MISSING).any())

    def of_class(self, kind: int) -> Array:
        """Mark the rows in use that are of this class."""
        return self.in_use(self.classes == kind)

    def missing(self, name: str) -> Array:
        """Mark the rows in which a number is missing or indeterminate."""
        missing = missing_mask(self.columns.numbers[name])
        return np.zeros(len(self.classes), bool) if missing is None else missing

    def untested(self, name: str) -> Array:
        """Mark the rows that have no result for a score, not even an indeterminate one."""
        indeterminate = self.columns.numbers[name].indeterminate
        return self.missing(name) if indeterminate is None else self.missing(name) & ~indeterminate

    @property
    def may_decide(self) -> list[str]:
        """The columns that may have decided who was verified: the scores, then the given predictors."""
        return [*dict.fromkeys(self.roles.scores), *(GIVEN + name for name, _ in self.roles.given)]

    def oriented(self, name: str) -> Array:
        """Return a score's values, turned so that higher is positive."""
        return orient(self.columns.numbers[name].values, name in self.roles.lower_is_positive)

    def reweighting(self, reweights: bool) -> "Rows":
        return replace(self, roles=replace(self.roles, reweights=reweights))

    def within(self, chosen: Array) -> "Rows":
        """Keep in use only the rows that a mask marks."""
        return replace(self, kept=self.in_use(chosen))

    def setting_aside(self, reason: str, chosen: Array) -> "Rows":
        return replace(self.within(~chosen), set_aside={**self.set_aside, reason: chosen}) if chosen.any() else self

    def weighted_by(self, factors: Array) -> "Rows":
        """Multiply the sampling weights, or give the rows some."""
        labelled = self.in_use(self.classes != labels.MISSING)
        if (given := self.amounts(self.roles.sample_weight, [labelled], "weight")[0]) is not None:
            factors = factors.copy()
            factors[labelled] *= given
        columns = replace(self.columns, numbers={**self.columns.numbers, _OWN_WEIGHTS: Numbers(factors)})
        return replace(self, columns=columns, roles=replace(self.roles, sample_weight=_OWN_WEIGHTS))

    def in_use(self, chosen: Array) -> Array:
        """Narrow a mask to the rows in use."""
        return chosen if self.kept is None else chosen & self.kept

    def take(self, chosen: Array) -> "Rows":
        """Copy the rows at these positions. The copy cannot name their lines, so check the whole first."""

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
        set_aside = {reason: mask[chosen] for reason, mask in self.set_aside.items()}
        masks = self.classes[chosen], taken(self.kept), taken(self.links)
        return Rows(Columns(numbers, {}), self.roles, *masks, set_aside=set_aside, notes=self.notes)

    def checked_missing(self, name: str, missing: Array, *, is_label: bool = False) -> Array:
        """Narrow a mask of missing values to the rows in use, and refuse those unless they may be left out."""
        missing = self.in_use(missing)
        refused = self.roles.refuses_unlabelled if is_label else self.roles.nan_policy == "raise"
        if refused and missing.any():
            rows = np.flatnonzero(missing)
            places = [self.columns.where(int(row)) for row in rows[:3]]
            raise refuse_missing(as_named(name), len(rows), places, is_label=is_label and not self.roles.drawn)
        return missing

    def amounts(self, name: str | None, masks: Sequence[Array], role: str) -> list[Array | None]:
        """Check a column whose `role` is "frequency", "weight" or "miss_cost", and return it for each mask's rows."""
        if name is None:
            return [None] * len(masks)
        column, whole = self.columns.numbers[name], role == "frequency"
        values = column.values
        if column.censored:
            raise bad_input(
                "{name:quote} has {value:quote}, but a weight must be an exact number.",
                name=name,
                value=column.censored[0].text,
            )
        largest = MOST_ROWS if whole else LARGEST_WEIGHT
        fractional = whole and values.dtype.kind == "f"
        least, most = map(float, extremes(values)) if len(values) else (0, 0)
        # A NaN fails the comparison.
        if (column.missing is not None and column.missing.any()) or fractional or not 0 <= least <= most <= largest:
            plain, missing = values.astype(float), missing_mask(column)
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

    def scored(self, name: str) -> ScoredRows:
        """Check one score's rows, and split the usable ones by class."""
        column, roles = self.columns.numbers[name], self.roles
        masks = [self.classes == labels.POSITIVE, self.classes == labels.NEGATIVE]
        left_out, present = LeftOut(), None
        if np.count_nonzero(masks[0]) + np.count_nonzero(masks[1]) < len(self.classes):
            unlabelled = self.checked_missing(roles.label, self.classes == labels.MISSING, is_label=True)
            left_out = LeftOut(unlabelled=self.count(unlabelled))
        masks = list(map(self.in_use, masks))
        if roles.cluster is not None and self.links is not None:
            loose = self.checked_missing(roles.cluster, self.links < 0)
            left_out += LeftOut(self.count(loose & masks[0]), self.count(loose & masks[1]))
            masks = [mask & ~loose for mask in masks]
        undecided, indeterminate = column.indeterminate, None
        if undecided is not None:
            indeterminate = self.by_class(name, [mask & undecided for mask in masks])
        if (missing := missing_mask(column)) is not None:
            untested = missing if undecided is None else missing & ~undecided
            lost = self.checked_missing(name, untested, is_label=name == roles.label)
            left_out += LeftOut(self.count(lost & masks[0]), self.count(lost & masks[1]))
            present = ~missing[masks[0]], ~missing[masks[1]]
            masks = [mask & ~missing for mask in masks]
        order = LabelOrder(len(self.classes), self.classes[:BLOCK].copy())
        by_class = self.by_class(name, masks)
        # Only the positives' costs are used, so only they are checked.
        (costs,) = self.amounts(roles.miss_cost, masks[:1], "miss_cost")
        losses = None if costs is None else MissCosts(by_class[0], costs)
        given = {shown: self.columns.numbers[GIVEN + shown] for shown, _ in roles.given}
        return ScoredRows(
            by_class,
            self.scale(name),
            left_out,
            present,
            order,
            indeterminate,
            losses=losses,
            reweighted=roles.reweights,
            given={shown: Covariate(_split(each.values, masks), each.grades) for shown, each in given.items()},
        )

    def scale(self, name: str) -> Scale:
        column = self.columns.numbers[name]
        return Scale(column.values.dtype, name in self.roles.lower_is_positive, column.censored, column.grades)

    def by_class(self, name: str, masks: Sequence[Array]) -> tuple[ClassRows, ClassRows]:
        """Copy the oriented scores, weights and clusters of the rows that each of two masks marks."""
        roles, lower = self.roles, name in self.roles.lower_is_positive
        scores = [orient(part, lower) for part in _split(self.columns.numbers[name].values, masks)]
        frequencies = self.amounts(roles.frequency, masks, "frequency")
        weights: Sequence[Array | None]
        if self.weights is None:
            weights = self.amounts(roles.sample_weight, masks, "weight")
        else:
            weights = _split(self.weights, masks)
        links: Sequence[Array | None] = [None, None] if self.links is None else _split(self.links, masks)
        positives, negatives = map(ClassRows, scores, frequencies, weights, links)
        return positives, negatives

    def frequencies(self, chosen: Array) -> Array:
        """Return the frequency of each marked row. One whose frequency is unusable counts once."""
        if self.roles.frequency is None:
            return np.ones(np.count_nonzero(chosen))
        frequencies = self.columns.numbers[self.roles.frequency].values[chosen].astype(float)
        return np.where((frequencies >= 1) & (frequencies <= MOST_ROWS), frequencies, 1)

    def count(self, chosen: Array) -> int:
        return int(np.count_nonzero(chosen) if self.roles.frequency is None else self.frequencies(chosen).sum())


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
    """Copy the values that each mask marks."""
    if len(values) <= 4 * BLOCK:
        return [values.compress(mask) for mask in masks]
    # Block by block, the rows' positions stay in the cache, and threads share the work however rare a class is.
    blocks = spans(len(values), 2 * BLOCK)
    starts = [np.cumsum([0, *(np.count_nonzero(mask[block]) for block in blocks)]) for mask in masks]
    parts = [np.empty(each[-1], values.dtype) for each in starts]

    def fill(i: int) -> None:
        for mask, at, part in zip(masks, starts, parts, strict=True):
            values[blocks[i]].take(mask[blocks[i]].nonzero()[0], out=part[at[i] : at[i + 1]], mode="clip")

    in_parallel(fill, range(len(blocks)), worthwhile=len(values) > 8 * BLOCK)
    return parts
