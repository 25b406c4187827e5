"""Whether a test's result decided which rows have a label."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from baserate._data import labels
from baserate._data.columns import Numbers
from baserate._data.rows import Rows, absent
from baserate._stats import homogeneity, verification
from baserate._stats.blocks import Array
from baserate._stats.locate import Locator
from baserate._stats.ordering import distinct
from baserate._text import numbers
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import Note

_LEVEL, _HIGHEST_LEVEL = 0.01, 0.3
_MOST_MARKS = 64


@dataclass(frozen=True)
class Verdict:
    """`cautions` are for the scores that decided it, if the user has chosen to leave those rows out all the same."""

    reweights: bool = False
    cautions: Mapping[str, tuple[Note, ...]] = field(default_factory=dict)


def lacking(rows: Rows, name: str) -> Array:
    missing = absent(rows.columns.numbers[name])
    return np.zeros(len(rows.classes), bool) if missing is None else missing


def shown(column: Numbers, score: float) -> str:
    return column.grades[int(score)] if column.grades else numbers.short(float(score) + 0)


def thinned(levels: Array) -> Array:
    """The marks between which verified shares are compared: some of the positives' scores, or else the negatives'."""
    return levels.take(np.linspace(0, len(levels) - 1, min(len(levels), _MOST_MARKS)).astype(int))


def _level(unlabelled: float) -> float:
    """The more labels are missing, the more a dependence that goes unnoticed moves the estimates, so the less it takes.

    A needless correction does no harm. The rule is set by the coverage in benchmarks/unverified.py.
    """
    return min(max(2 * unlabelled**3, _LEVEL), _HIGHEST_LEVEL)


def _caution(name: str, column: Numbers, scores: Array, cells: Array, labelled: Array, amounts: Array) -> Note:
    """It goes by the cells and each class's ends in them, which is all that streaming keeps."""
    cells = 2 * cells
    profile = verification.Profile.of(cells, labelled, amounts)
    cut = int(profile.deviances.argmax())
    for beside in (cells == profile.highs[cut - 1], cells == profile.lows[cut]):
        for upper, lower in itertools.permutations((beside & labelled, beside & ~labelled)):
            if upper.any() and lower.any() and scores[upper].min() > scores[lower].max():
                cells[upper] += 1
    profile = verification.Profile.of(cells, labelled, amounts)
    cut = int(profile.deviances.argmax())
    low, high = profile.shares(cut)
    text = msg(
        "Whether a row has a label depends on {name:quote}: {high:percent} have one from about {cut} up, and "
        "{low:percent} below. So {option} biases sensitivity and specificity.",
        name=name,
        cut=shown(column, scores[cells >= profile.lows[cut]].min()),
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


def _totals(rows: Rows, usable: Array, cells: Array, size: int, samples: Sequence[slice | Array]) -> Array:
    """Of all the rows and of the labelled, in each sample, in each cell. `cells` are the usable rows'."""
    every, amounts = np.zeros(len(usable), np.intp), np.zeros((2, len(usable)))
    every[usable], amounts[0, usable] = cells, rows.stands_for(usable)
    np.multiply(amounts[0], rows.classes != labels.MISSING, out=amounts[1])
    return np.array([[np.bincount(every[s], each[s], size) for s in samples] for each in amounts])


def verdict(rows: Rows, groups: Collection[Array] = (), marks: Array | None = None) -> Verdict:
    """`groups` has each one's positions. Rows that were condensed between `marks` give what the rows themselves do."""
    roles = rows.roles
    if roles.unverified is None or not rows.has_unlabelled:
        return Verdict()
    if roles.unverified == "reweight":
        return Verdict(reweights=True)
    decided: dict[str, tuple[Note, ...]] = {}
    samples: list[slice | Array] = [slice(None), *(() if roles.unverified == "omit" else groups)]
    # Weights that only the verified have are the user's own correction.
    weighed = ~lacking(rows, roles.sample_weight) if roles.sample_weight else True
    for name in (names := dict.fromkeys(roles.scores)):
        column, usable = rows.columns.numbers[name], rows.in_play(~lacking(rows, name) & weighed)
        scores, classes = column.values[usable], rows.classes[usable]
        if classes.max(initial=labels.MISSING) == labels.MISSING:
            continue
        own = thinned(distinct(scores[classes == classes.max()])) if marks is None else marks
        cells = Locator(own, len(scores))(scores)
        tables = [_totals(rows, usable, cells, 2 * len(own) + 1, samples)]
        if column.indeterminate is not None and column.indeterminate.any():
            tested = usable | rows.in_play(column.indeterminate & weighed)
            tables.append(_totals(rows, tested, column.indeterminate[tested], 2, samples))
        found = np.array([verification.pvalues(*each) for each in tables]) * len(names) * len(tables)
        whole, *within = found.min(axis=0)
        everyone, labelled = tables[-1][:, 0].sum(axis=1)
        # With sampling weights this leads to a refusal, which takes plain evidence.
        level = _LEVEL if roles.sample_weight else _level(1 - labelled / everyone)
        if roles.unverified != "omit" and (whole < level or any(p * len(within) < _LEVEL for p in within)):
            return Verdict(reweights=True)
        if found[0, 0] < _LEVEL:
            decided[name] = (_caution(name, column, scores, cells, classes != labels.MISSING, rows.stands_for(usable)),)
        elif whole < _LEVEL:
            decided[name] = (_indeterminate_caution(name, tables[-1][:, 0]),)
    return Verdict(cautions=decided)


def require_chance(rows: Rows, predicted: Array, labelled: Array, called: Array, top: Array | None) -> None:
    """Of several classes, for which nothing corrects it. The arrays are of the `predicted` rows."""
    amounts, name = rows.stands_for(predicted), rows.roles.label
    if rows.roles.sample_weight is not None:
        amounts *= ~lacking(rows, rows.roles.sample_weight)[predicted]
    if amounts[~labelled].sum() < verification.FEWEST_UNVERIFIED or not labelled.any():
        return
    hits, misses = (np.bincount(called, amounts * each) for each in (labelled, ~labelled))
    pvalues = [homogeneity.pvalue(hits[hits + misses > 0], misses[hits + misses > 0])]
    if top is not None:
        cells = Locator(thinned(distinct(top)), len(top))(top)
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
