"""Finding out whether a score decided which rows have a label, and if so how they were chosen."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from baserate._formulas import differences, verification
from baserate._formulas.ordering import Locator, distinct
from baserate._formulas.parallel import Array
from baserate._formulas.verification import VerificationProfile
from baserate._reading import labels
from baserate._reading.columns import Numbers
from baserate._reading.request import IF_NEEDED
from baserate._reading.rows import Rows, as_named
from baserate._wording import numbers
from baserate._wording.messages import Note, Option, bad_input, msg

REWEIGHT, OMIT = Option("unverified", "reweight"), Option("unverified", "omit")

# The range of significance levels for the test of whether having a label depends on a score.
_LEVEL, _HIGHEST_LEVEL = 0.01, 0.3
_MOST_MARKS = 64
# Rows that no verified row stands for are left out, up to these shares of all rows and of the smaller class.
_NEGLIGIBLE, _NEGLIGIBLE_IN_CLASS = 0.02, 0.01
# A dependence that is this many times weaker among the labelled negatives is put down to the outcome.
_WEAKER_BY = 20


@dataclass(frozen=True)
class DependenceVerdict:
    """Whether to reweight. If the user chose to omit instead, `cautions` has notes on the scores that it biases."""

    reweights: bool = False
    cautions: Mapping[str, tuple[Note, ...]] = field(default_factory=dict)


def score_text(column: Numbers, score: float) -> str:
    return column.grades[int(score)] if column.grades else numbers.short(float(score) + 0)


def choose_marks(levels: Array) -> Array:
    """Choose evenly spaced levels, between which the shares of rows with a label are compared."""
    return levels.take(np.linspace(0, len(levels) - 1, min(len(levels), _MOST_MARKS)).astype(int))


def _significance_level(unlabelled: float) -> float:
    """Raise the level with the share of unlabelled rows, since an unnoticed dependence then does more harm.

    A needless correction does no harm. The rule is set by the coverage in benchmarks/unverified.py.
    """
    return min(max(2 * unlabelled**3, _LEVEL), _HIGHEST_LEVEL)


def _omission_caution(name: str, column: Numbers, scores: Array, cells: Array, labelled: Array, amounts: Array) -> Note:
    """Warn that omitting the unlabelled rows biases the result, and say at which score the labelled share changes.

    It uses only the cells between marks and each class's extremes in them, which is all that streaming keeps.
    """
    cells = 2 * cells
    profile = verification.VerificationProfile.of(cells, labelled, amounts)
    cut = int(profile.deviances.argmax())
    for beside in (cells == profile.highs[cut - 1], cells == profile.lows[cut]):
        for upper, lower in itertools.permutations((beside & labelled, beside & ~labelled)):
            if upper.any() and lower.any() and scores[upper].min() > scores[lower].max():
                cells[upper] += 1
    profile = verification.VerificationProfile.of(cells, labelled, amounts)
    cut = int(profile.deviances.argmax())
    low, high = profile.shares(cut)
    text = msg(
        "Whether a row has a label depends on {name:quote}: {high:percent} have one from about {cut} up, and "
        "{low:percent} below. So {option} biases sensitivity and specificity.",
        name=as_named(name),
        cut=score_text(column, scores[cells >= profile.lows[cut]].min()),
        low=low,
        high=high,
        option=Option("unverified", "omit"),
    )
    return Note("partial_verification", text)


def _indeterminate_caution(name: str, totals: Array) -> Note:
    low, high = totals[1] / totals[0]
    text = msg(
        "Whether a row has a label depends on {name:quote}: {high:percent} of the indeterminate results have one, and "
        "{low:percent} of the others. So {option} biases the predictive values.",
        name=name,
        low=low,
        high=high,
        option=Option("unverified", "omit"),
    )
    return Note("partial_verification", text)


def _cell_totals(rows: Rows, usable: Array, cells: Array, size: int, samples: Sequence[slice | Array]) -> Array:
    """Total all rows and the labelled rows, by sample and cell. `cells` has the cell of each usable row."""
    every, amounts = np.zeros(len(usable), np.intp), np.zeros((2, len(usable)))
    every[usable], amounts[0, usable] = cells, rows.frequencies(usable)
    np.multiply(amounts[0], rows.classes != labels.MISSING, out=amounts[1])
    return np.array([[np.bincount(every[s], each[s], size) for s in samples] for each in amounts])


def check_dependence(rows: Rows, groups: Collection[Array] = (), marks: Array | None = None) -> DependenceVerdict:
    """Test whether having a label depends on a score or a given predictor, in the whole sample or in a group.

    `groups` has each group's positions. Rows that were condensed between `marks` give the same verdict as the
    originals.
    """
    roles = rows.roles
    if roles.unverified is None or not rows.has_unlabelled:
        return DependenceVerdict()
    if roles.unverified == "reweight":
        return DependenceVerdict(reweights=True)
    decided: dict[str, tuple[Note, ...]] = {}
    samples: list[slice | Array] = [slice(None), *(() if roles.unverified == "omit" else groups)]
    # Weights that only the verified have are the user's own correction.
    weighed = ~rows.missing(roles.sample_weight) if roles.sample_weight else True
    for name in (names := rows.may_decide):
        column, usable = rows.columns.numbers[name], rows.in_use(~rows.missing(name) & weighed)
        scores, classes = column.values[usable], rows.classes[usable]
        if classes.max(initial=labels.MISSING) == labels.MISSING:
            continue
        own = choose_marks(distinct(scores[classes == classes.max()])) if marks is None else marks
        cells = Locator(own, len(scores))(scores)
        tables = [_cell_totals(rows, usable, cells, 2 * len(own) + 1, samples)]
        if column.indeterminate is not None and column.indeterminate.any():
            tested = usable | rows.in_use(column.indeterminate & weighed)
            tables.append(_cell_totals(rows, tested, column.indeterminate[tested], 2, samples))
        found = (
            np.array([verification.pvalues(*each) for each in tables]) * (len(names) + roles.other_scores) * len(tables)
        )
        whole, *within = found.min(axis=0)
        everyone, labelled = tables[-1][:, 0].sum(axis=1)
        # With sampling weights a dependence ends in a refusal, so it takes stronger evidence.
        level = _LEVEL if roles.sample_weight else _significance_level(1 - labelled / everyone)
        if roles.unverified != "omit" and (whole < level or any(p * len(within) < _LEVEL for p in within)):
            return DependenceVerdict(reweights=True)
        if found[0, 0] < _LEVEL:
            decided[name] = (
                _omission_caution(name, column, scores, cells, classes != labels.MISSING, rows.frequencies(usable)),
            )
        elif whole < _LEVEL:
            decided[name] = (_indeterminate_caution(name, tables[-1][:, 0]),)
    of_given = [note for name, notes in decided.items() if name not in roles.scores for note in notes]
    return DependenceVerdict(cautions={name: (*decided.get(name, ()), *of_given) for name in roles.scores})


def require_random_labels(rows: Rows, predicted: Array, labelled: Array, called: Array, top: Array | None) -> None:
    """Refuse several classes if having a label depends on the prediction, since nothing corrects for it there.

    `labelled`, the predicted class `called` and the `top` score are given for the `predicted` rows.
    """
    amounts, name = rows.frequencies(predicted), rows.roles.label
    if rows.roles.sample_weight is not None:
        amounts *= ~rows.missing(rows.roles.sample_weight)[predicted]
    if amounts[~labelled].sum() < verification.FEWEST_UNVERIFIED or not labelled.any():
        return
    hits, misses = (np.bincount(called, amounts * each) for each in (labelled, ~labelled))
    pvalues = [differences.homogeneity_pvalue(hits[hits + misses > 0], misses[hits + misses > 0])]
    if top is not None:
        cells = Locator(choose_marks(distinct(top)), len(top))(top)
        pvalues += verification.pvalues(
            *(np.bincount(cells, each)[None] for each in (amounts, amounts * labelled))
        ).tolist()
    if min(pvalues) * len(pvalues) < _LEVEL:
        raise bad_input(
            "Whether a row has a label in {name:quote} depends on its prediction, so leaving out the rest would bias "
            "every measure. With {option}, weigh each labelled row by one over its chance of a label, and the rest "
            "by 0.",
            name=name,
            option=Option("sample_weight"),
        )


@dataclass(frozen=True)
class VerificationPlan:
    """How rows were chosen for verification, as the whole sample shows it. A group may be too small to show it.

    `deciding` names the scores that chose them, and `graded` says that those have few values. `step` is a score and the
    value at which the verified share changes. `reported` is a score and the oriented value below which labels arose
    from the outcome, as when victims report frauds that were not flagged.
    """

    deciding: tuple[str, ...]
    graded: bool
    step: tuple[str, Any] | None
    reported: tuple[str, Any] | None = None


def _deciding_scores(rows: Rows) -> dict[str, Array]:
    """Return the scores that may have decided who was verified, each with a mask of the rows that lack it.

    A score that only the verified have, such as a new marker in the second phase of a study, cannot have.
    """
    unlabelled = rows.of_class(labels.MISSING)
    found = {name: rows.untested(name) for name in rows.may_decide}
    return {name: each for name, each in found.items() if not each[unlabelled].all()} or found


@dataclass(frozen=True, eq=False)
class TestedRows:
    """The rows that have a deciding score, which `chosen` marks. In `scores`, a missing value sorts first."""

    rows: Rows
    names: list[str]
    chosen: Array
    scores: list[Array]
    verified: Array
    frequencies: Array

    @classmethod
    def of(cls, rows: Rows) -> "TestedRows":
        deciding = _deciding_scores(rows)
        lacks = [rows.checked_missing(*each) for each in deciding.items()]
        chosen = rows.in_use(~np.logical_and.reduce(lacks))
        if rows.roles.cluster is not None and rows.links is not None:
            chosen &= (rows.links >= 0) | (rows.classes == labels.MISSING)
        columns = ((rows.columns.numbers[name].values[chosen], rows.missing(name)[chosen]) for name in deciding)
        scores = [np.where(missing, -np.inf, values) if missing.any() else values for values, missing in columns]
        frequencies = amounts_or_ones(rows, rows.roles.frequency, chosen, "frequency")
        return cls(rows, list(deciding), chosen, scores, rows.classes[chosen] != labels.MISSING, frequencies)

    @property
    def scored(self) -> list[str]:
        """The `names` of scores. A given predictor flags nobody, since it has no direction."""
        return [name for name in self.names if name in self.rows.roles.scores]

    def step(self) -> tuple[str, Any] | None:
        """Find the score and the value at which the verified share changes most clearly, if it does."""
        if self.verified.all():
            return None
        found = verification.clearest_step(
            [VerificationProfile.of(each, self.verified, self.frequencies) for each in self.scores]
        )
        return found and (self.names[found[0]], found[1])

    def bands(self, plan: VerificationPlan) -> list[Array]:
        """Divide the rows into bands of scores within which the verified share is about constant."""
        if self.verified.all():
            return [np.arange(len(self.verified))] if len(self.verified) else []
        if plan.graded and verification.are_grades(self.scores):
            return verification.grades(self.scores)
        known = (self.names.index(plan.step[0]), plan.step[1]) if plan.step and plan.step[0] in self.names else None
        found = verification.bands(self.scores, self.verified, self.frequencies, known)
        for name in self.names:
            if (undecided := self.rows.columns.numbers[name].indeterminate) is not None:
                # Indeterminate results sort first, but are not low scores, so they get bands of their own.
                marked = undecided[self.chosen]
                halves = ((band, [band[marked[band]], band[~marked[band]]]) for band in found)
                found = [
                    part
                    for band, parts in halves
                    for part in (parts if all(self.verified[each].any() for each in parts) else [band])
                ]
        return found

    @cached_property
    def positive(self) -> Array:
        return np.asarray(self.rows.classes[self.chosen] == labels.POSITIVE)

    def verified_share(self, marked: Array) -> float:
        return float(np.average(self.verified[marked], weights=self.frequencies[marked])) if marked.any() else 0

    def _sides(self, name: str, value: Any) -> tuple[Array, Array]:
        """Mark the rows on the negative side of a step, and those on its positive side."""
        scored, higher = ~self.rows.missing(name)[self.chosen], self.scores[self.names.index(name)] >= value
        flagged = higher ^ (name in self.rows.roles.lower_is_positive)
        return scored & ~flagged, scored & flagged

    def audited_and_flagged(self, step: tuple[str, Any] | None) -> tuple[Array, Array] | None:
        """Mark the rows that no score flagged, and those that this step did, if far fewer of the first have labels."""
        if step is None or step[0] not in self.scored:
            return None
        passed, flagged = self._sides(*step)
        for name, scores in zip(self.names, self.scores, strict=True):
            if name == step[0] or name not in self.scored or not passed.any():
                continue
            profile = VerificationProfile.of(scores[passed], self.verified[passed], self.frequencies[passed])
            if (cut := profile.step()) is not None:
                sent = passed & self._sides(name, profile.lows[cut])[1]
                passed &= ~sent | (self.verified_share(sent) < self.verified_share(flagged) / 4)
        return (passed, flagged) if 0 < self.verified_share(passed) < self.verified_share(flagged) / 2 else None

    def are_negligible(self, marked: Array) -> bool:
        size, classes = self.frequencies[marked].sum(), self.rows.classes[self.chosen]
        smaller = min(self.frequencies[classes == kind].sum() for kind in (labels.POSITIVE, labels.NEGATIVE))
        few = size < verification.FEWEST_UNVERIFIED or size <= _NEGLIGIBLE_IN_CLASS * smaller
        return bool(few and size <= _NEGLIGIBLE * self.frequencies.sum())


def amounts_or_ones(rows: Rows, name: str | None, chosen: Array, role: str) -> Array:
    (amounts,) = rows.amounts(name, [chosen], role)
    return np.ones(np.count_nonzero(chosen)) if amounts is None else amounts.astype(float)


def find_plan(rows: Rows) -> VerificationPlan:
    """Work out from the whole sample how rows were chosen for verification."""
    unlabelled = rows.of_class(labels.MISSING)
    if all(rows.untested(name)[unlabelled].all() for name in rows.may_decide):
        raise bad_input(
            "No row without a label has a score, so nothing shows how they were chosen, and {option} cannot "
            "correct for it. Give the test that decided it as another score.",
            option=REWEIGHT,
        )
    tested = TestedRows.of(rows)
    found = VerificationPlan(tuple(tested.names), verification.are_grades(tested.scores), tested.step())
    if rows.roles.unverified != IF_NEEDED:
        return found
    reported = next(filter(None, (_reported_below_negatives(rows, each) for each in tested.scored)), None)
    if reported := reported or _reported_below_step(tested, found.step):
        found = replace(found, reported=reported)
        return replace(found, step=TestedRows.of(without_reported_labels(rows, found)).step())
    _require_score_decided(tested)
    return found


def _reported_below_negatives(rows: Rows, name: str) -> tuple[str, Any] | None:
    """Detect labels that arose from the outcome: most rows score below every negative, and a few are positive."""
    usable = rows.in_use(~rows.missing(name))
    scores, classes = rows.oriented(name)[usable], rows.classes[usable]
    if not len(negatives := scores[classes == labels.NEGATIVE]) or not (classes[scores < negatives.min()] > 0).any():
        return None
    profile = VerificationProfile.of(scores, classes != labels.MISSING, rows.frequencies(usable))
    cut = profile.step(np.flatnonzero(profile.lows <= negatives.min()))
    if cut is None or not profile.verified[cut] or 2 * profile.rows[cut] < profile.rows[-1]:
        return None
    below, above = profile.shares(cut)
    return (name, profile.lows[cut]) if below < above / 2 else None


def _reported_below_step(tested: TestedRows, step: tuple[str, Any] | None) -> tuple[str, Any] | None:
    """Detect labels that arose from the outcome: they are positive more often just below the step than above it."""
    if step is None or (sides := tested.audited_and_flagged(step)) is None:
        return None
    scores, known = tested.rows.oriented(step[0])[tested.chosen], (sides[0] | sides[1]) & tested.verified
    least = scores[sides[1]].min()
    falls = verification.more_positive_below(scores[known], tested.positive[known], tested.frequencies[known], least)
    return (step[0], least) if falls else None


def _require_score_decided(tested: TestedRows) -> None:
    """Refuse data in which something other than the score seems to have chosen who was verified.

    A score that decides it does so for the negatives too. If labels grow more common step after step only because
    positives do, something else found those positives.
    """
    if len(tested.names) > 1 or tested.verified.all() or not tested.verified[~tested.positive].any():
        return
    (scores,), verified, frequencies = tested.scores, tested.verified, tested.frequencies

    def profile(marked: Array | slice) -> VerificationProfile:
        return VerificationProfile.of(scores[marked], verified[marked], frequencies[marked])

    everyone, others = profile(slice(None)), profile(~tested.positive)
    if (cut := everyone.step()) is None or others.step() is not None or others.verified[-1] < _WEAKER_BY:
        return
    higher = scores >= everyone.lows[cut]
    if everyone.deviances[cut] > _WEAKER_BY * others.deviances.max() and any(
        profile(side).step() is not None for side in (higher, ~higher)
    ):
        raise bad_input(
            "Whether a row has a label goes with {name:quote}, but the labelled negatives score just as the "
            "unlabelled rows do. So it seems that another test or the outcome decided who got one. If a test did, add "
            "it as a score. If the outcome did, pass {omit} and name a prevalence. If {name:quote} alone did, pass "
            "{reweight}.",
            name=as_named(tested.names[0]),
            omit=OMIT,
            reweight=REWEIGHT,
        )


def without_reported_labels(rows: Rows, plan: VerificationPlan) -> Rows:
    """Drop the labels that arose from the outcome, since they are no sample of the rows around them."""
    if plan.reported is None:
        return rows
    name, least = plan.reported
    below = (rows.oriented(name) < least) & ~rows.missing(name)
    return replace(rows, classes=np.where(below, labels.MISSING, rows.classes))
