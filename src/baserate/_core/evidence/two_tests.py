"""Two tests in a programme: everybody takes the first, and those whom it does not settle take the second.

The share with both results is the product of the two shares if they are independent, or else within Fréchet's bounds.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from baserate._core.base_rate import HALF_PREVALENCE, BaseRate, MeasuredPrevalence, SampleId
from baserate._core.estimate import Confidence, Estimate
from baserate._core.evidence.panel import Pair, PairedScores
from baserate._core.evidence.sampled import SampledScore
from baserate._core.evidence.sampled_table import SampledTable
from baserate._core.evidence.two_by_two import Band, DerivedTable, Rates, TwoByTwo
from baserate._formulas import counting, table_intervals
from baserate._formulas.measures import MEASURES, Cells, rate_cells
from baserate._formulas.parallel import Array
from baserate._formulas.prevalence import SurveyPrevalence
from baserate._formulas.proportions import Limits, combined_error, matching_counts, product, quotient
from baserate._formulas.table_intervals import EffectiveTable, hull
from baserate._formulas.tally import Study
from baserate._wording.messages import Message, Note, Option, bad_input, msg

INDEPENDENT, LEAST_OVERLAP, MOST_OVERLAP = "independent", "least", "most"

# The share of the positives, and of the negatives, that has a positive or a negative result.
SHARES = {True: ("sensitivity", "fpr"), False: ("fnr", "specificity")}

RULES = ("and", "or")
RULE_TEXTS = {
    "and": msg("The result is positive if both tests are, so those who are positive on the first take the second."),
    "or": msg("The result is positive if either test is, so those who are negative on the first take the second."),
}
ASSUMPTION = msg("The two tests are assumed to err independently, among those with the condition and those without.")
# The second test's own rates are unknown if more than this share of the rows with either first result lack it.
_MOST_UNTESTED = 0.1
# If the share missing the first result differs by more than this between second results, the order is wrong.
_MOST_IMBALANCE = 0.5
STAGES = ("first", "second", "both")


def overlap(dependence: str, first: Any, second: Any) -> Any:
    if dependence == INDEPENDENT:
        return first * second
    return min(first, second) if dependence == MOST_OVERLAP else max(first + second - 1, 0 * first)


def overlap_limits(dependence: str, first: Limits, second: Limits, correlation: float) -> Limits:
    """Return MOVER limits for the share with both results. `correlation` is that of the two shares' errors."""
    if dependence == INDEPENDENT:
        found = product(first, second, correlation)
        return found._replace(high=np.minimum(found.high, first.high * second.high))
    if dependence == MOST_OVERLAP:
        return Limits(*map(min, first, second))
    value = first.value + second.value - 1
    falls = combined_error(first.value - first.low, second.value - second.low, correlation)
    rises = combined_error(first.high - first.value, second.high - second.value, correlation)
    return Limits(*np.clip([value, value - falls, value + rises], 0, 1))


class ComponentTest(NamedTuple):
    """One of the two tests. `cells` are its table's own, or corrected for optimism."""

    table: TwoByTwo
    cells: Cells

    @classmethod
    def of(cls, table: TwoByTwo) -> "ComponentTest":
        return cls(table, table.exact_cells)

    def limits(self, name: str, confidence: Confidence, prevalence: BaseRate = HALF_PREVALENCE) -> Limits:
        """Return a measure's limits, which have zero width if the test's rates are taken as exact."""
        value = float(MEASURES[name].at(self.cells, prevalence.exact))
        found = self.table.interval(name, prevalence, Confidence(confidence.level, confidence.seed))
        low, high = (value, value) if found is None else map(float, found.limits[1:])
        return Limits(value, min(low, value), max(high, value))


def _no_counts(name: str) -> NoReturn:
    raise AssertionError(name)


@dataclass(frozen=True, eq=False)
class TwoTestTable(DerivedTable):
    """Two tests as one: those whose two results equal `results` are positive if `flags`, and negative if not.

    `dependence` says how the results overlap in each class. With `shared`, the two tables' errors may be correlated.
    """

    parts: tuple[ComponentTest, ComponentTest]
    results: tuple[bool, bool]
    flags: bool
    description: tuple[Message, ...]
    shared: bool = False
    dependence: tuple[str, str] = (INDEPENDENT, INDEPENDENT)

    @cached_property
    def cells(self) -> Cells:
        positives, negatives = (
            overlap(dependence, *(MEASURES[name](part.cells) for part, name in self._shares(side)))
            for side, dependence in enumerate(self.dependence)
        )
        return rate_cells(positives, 1 - negatives) if self.flags else rate_cells(1 - positives, negatives)

    @property
    def method(self) -> str:
        return "mover"

    @property
    def has_intervals(self) -> bool:
        return any(part.table.has_intervals for part in self.parts)

    @property
    def sample_id(self) -> SampleId:
        first, second = (part.table.sample_id for part in self.parts)
        return SampleId(first.positive, first.negative, first.fingerprints | second.fingerprints)

    @property
    def captions(self) -> list[Message]:
        return [text for part in self.parts for text in part.table.captions]

    @property
    def assumptions(self) -> list[Message]:
        return list({str(text): text for part in self.parts for text in part.table.assumptions}.values())

    def describe(self) -> list[Message]:
        return list(self.description)

    def limits(self, name: str, prevalence: BaseRate, confidence: Confidence) -> Limits:
        table, prevalence = (
            self._effective(confidence),
            prevalence if MEASURES[name].depends_on_prevalence else HALF_PREVALENCE,
        )
        if any(name in names for names in SHARES.values()):
            return table_intervals.rate(table, name, confidence.level)
        bounds = prevalence.limits(confidence)
        assert bounds is not None
        if np.isnan(bounds.low):
            return bounds
        validated = any(prevalence.validated_by(part.table.cells) for part in self.parts)
        spanned = [Limits(p, p, p) for p in bounds] if validated or prevalence.may_use(self.sample_id) else [bounds]
        return hull(*(table_intervals.interval(table, name, each, confidence.level, "mover") for each in spanned))

    def band(self, name: str, prevalences: Array, confidence: Confidence) -> Band | None:
        if not self.has_intervals:
            return None
        given = Limits(prevalences, prevalences, prevalences)
        return table_intervals.interval(self._effective(confidence), name, given, confidence.level, "mover")[1:]

    def rates(self, confidence: Confidence) -> Rates:
        if not self.has_intervals:
            return []
        sensitivity, specificity = (
            self.limits(name, HALF_PREVALENCE, confidence) for name in ("sensitivity", "specificity")
        )
        return [(sensitivity, specificity, self._correlation(confidence))]

    @property
    def components(self) -> list[TwoByTwo]:
        return [each for part in self.parts for each in part.table.components]

    def survey(self, cells: Cells, positives: int, tested: int) -> MeasuredPrevalence:
        if not self.has_intervals:
            return super().survey(cells, positives, tested)
        for part in self.parts:
            # This refuses a test that could not give a prevalence by itself.
            part.table.survey(part.cells, positives, tested)
        ((sensitivity, specificity, correlation),) = self.rates(Confidence())
        counts = (
            np.divide(matching_counts(each, Confidence.level), 1 + correlation) for each in (sensitivity, specificity)
        )
        found = SurveyPrevalence(positives, tested, cells, Study(cells), tuple((hit, miss) for hit, miss in counts))
        return MeasuredPrevalence(found, self.sample_id)

    def _shares(self, side: int) -> list[tuple[ComponentTest, str]]:
        return [(part, SHARES[result][side]) for part, result in zip(self.parts, self.results, strict=True)]

    def _correlation(self, confidence: Confidence) -> Any:
        """Bound the correlation of the errors of sensitivity and specificity by the larger of the two tests'."""
        plain = Confidence(confidence.level, confidence.seed)
        return max([0.0, *(each[2] for part in self.parts for each in part.table.rates(plain))])

    def _effective(self, confidence: Confidence) -> EffectiveTable:
        found: dict[str, Limits] = {}
        for side, dependence in enumerate(self.dependence):
            first, second = (part.limits(name, confidence) for part, name in self._shares(side))
            both = overlap_limits(dependence, first, second, 1.0 if self.shared else 0.0)
            found |= {SHARES[self.flags][side]: both, SHARES[not self.flags][side]: both.complement()}
        return EffectiveTable(_no_counts, self._correlation(confidence), limits=lambda name, *_: found[name])


@dataclass(frozen=True, eq=False)
class TwoTests:
    """The tables of a two-test programme: for the first test, for the second, and for both `together`.

    Of those who take the second test, one table of `second` flags the positive results and the other the negative.
    `scenarios` has `together` under other assumptions.
    """

    rule: str
    first: ComponentTest
    second: tuple[TwoByTwo, TwoByTwo]
    together: TwoByTwo
    scenarios: dict[str, TwoByTwo]
    notes: tuple[Note, ...] = ()

    @property
    def retests_positives(self) -> bool:
        """Whether the second test follows a positive first result, and not a negative one."""
        return self.rule == "and"

    @property
    def parts(self) -> tuple[ComponentTest, ...]:
        """Each test by itself. The second is left out if too many rows lack it."""
        alone = self.scenarios.get("if_independent", self.together if self.assumes_independence else None)
        return alone.parts if isinstance(alone, TwoTestTable) else (self.first,)

    @property
    def assumes_independence(self) -> bool:
        return "worst_case" in self.scenarios


def _together(parts: tuple[ComponentTest, ComponentTest], rule: str, text: Message, *, shared: bool) -> TwoTestTable:
    positive = rule == "and"
    return TwoTestTable(parts, (positive, positive), positive, (RULE_TEXTS[rule], text), shared)


def _second_stage(together: TwoTestTable) -> tuple[TwoByTwo, TwoByTwo]:
    positive, negative = (replace(together, results=(together.flags, each), flags=True) for each in (True, False))
    return positive, negative


def of_separate(parts: Mapping[str, tuple[ComponentTest, ComponentTest]], rule: str, *, shared: bool) -> TwoTests:
    """`parts` has the two tests "if_independent", and in each extreme case. They differ if one is itself combined."""
    together = _together(parts["if_independent"], rule, ASSUMPTION, shared=shared)
    worst = (LEAST_OVERLAP, MOST_OVERLAP) if together.flags else (MOST_OVERLAP, LEAST_OVERLAP)
    texts = {
        "worst_case": (worst, msg("The two tests' errors are taken to overlap in the worst way that is possible.")),
        "best_case": (worst[::-1], msg("The two tests' errors are taken to overlap in the best way that is possible.")),
    }
    scenarios: dict[str, TwoByTwo] = {
        name: replace(together, parts=parts[name], dependence=dependence, description=(RULE_TEXTS[rule], text))
        for name, (dependence, text) in texts.items()
    }
    return TwoTests(rule, together.parts[0], _second_stage(together), together, scenarios)


def _table_flagging(score: SampledScore, flagged: list[Array], kept: list[Array] | None = None) -> SampledTable:
    """The table of a test that flags these of the score's positives and negatives, among those that are `kept`."""
    rows = [
        replace(side, scores=mask.astype(np.int8))
        for side, mask in zip(score.counted.rows(msg("Combining tests")), flagged, strict=True)
    ]
    if kept:
        rows = [side.take(mask) for side, mask in zip(rows, kept, strict=True)]
    positives, negatives = rows
    study = counting.count_results(positives, negatives)
    return SampledTable(study, score.design, score.sample, (positives.rows, negatives.rows))


def _flagged_and_missing(panel: PairedScores, name: str, among: SampledScore) -> tuple[list[Array], list[Array]]:
    """Return masks of who this score flags and who lacks it, in each class of the rows that have `among`."""
    score, flagged, lacking = panel.scores[name], [], []
    cut = score.scale.cut(panel.thresholds[name])
    for i, side in enumerate(score.counted.rows(msg("Combining tests"))):
        has = score.counted.present[i] if score.counted.present else np.ones(len(side.scores), bool)
        calls = np.zeros(len(has), bool)
        calls[has] = side.scores >= cut
        kept = among.counted.present[i] if among.counted.present else slice(None)
        flagged.append(calls[kept])
        lacking.append(~has[kept])
    return flagged, lacking


def _shares(score: SampledScore, marked: list[Array], among: list[Array]) -> list[float]:
    """Return, for each class, the share of the rows `among` that are `marked`, or 0 if there are none."""
    sides = zip(score.counted.by_class or (), marked, among, strict=True)
    return [side.take(mask & part).rows / max(side.take(part).rows, 1) for side, mask, part in sides]


def _require_order(panel: PairedScores, pair: Pair) -> None:
    """Raise if the first result is mostly missing after one result of the second: the order is reversed."""
    score = panel.scores[pair[1]]
    (_, lacking), (flagged, _) = (_flagged_and_missing(panel, name, score) for name in pair)
    positive, negative = (_shares(score, lacking, [mask == result for mask in flagged]) for result in (True, False))
    if abs(np.mean(positive) - np.mean(negative)) > _MOST_IMBALANCE:
        raise bad_input(
            "Whether a row has {a:quote} depends on its {b:quote}, so {b:quote} seems to be the first test. Give "
            "them in that order.",
            a=pair[0],
            b=pair[1],
        )


def of_panel(panel: PairedScores, pair: Pair, rule: str) -> TwoTests:
    """Combine two tests on the same subjects. A row needs the second result only if the first calls for it."""
    if unfixed := [name for name in pair if name not in panel.thresholds]:
        raise bad_input(
            "Combining needs a cut-off for {name:quote}, fixed in advance. Give it with {option}.",
            name=unfixed[0],
            option=Option("threshold"),
        )
    score, retest_on = panel.scores[pair[0]], rule == "and"
    (firsts, _), (seconds, lacking) = (_flagged_and_missing(panel, name, score) for name in pair)
    sent = [mask == retest_on for mask in firsts]
    first, scenarios = ComponentTest.of(_table_flagging(score, firsts)), dict[str, TwoByTwo]()
    _require_order(panel, pair)
    if all(share <= _MOST_UNTESTED for part in (sent, [~on for on in sent]) for share in _shares(score, lacking, part)):
        alone = ComponentTest.of(panel.scores[pair[1]].table_at(panel.thresholds[pair[1]]))
        scenarios["if_independent"] = _together((first, alone), rule, ASSUMPTION, shared=True)
    lost = [gone & on for gone, on in zip(lacking, sent, strict=True)]
    if any(mask.any() for mask in lost):
        after = _table_flagging(score, seconds, [on & ~gone for gone, on in zip(lacking, sent, strict=True)])
        return _with_missing_second(score, pair, rule, (first, ComponentTest.of(after)), lost, scenarios)
    positive, negative = (
        _table_flagging(score, [on & (second == result) for on, second in zip(sent, seconds, strict=True)])
        for result in (True, False)
    )
    together = positive if retest_on else _table_flagging(score, list(map(np.logical_or, firsts, seconds)))
    return TwoTests(rule, first, (positive, negative), together, scenarios)


def _with_missing_second(
    score: SampledScore,
    pair: Pair,
    rule: str,
    parts: tuple[ComponentTest, ComponentTest],
    lost: list[Array],
    scenarios: dict[str, TwoByTwo],
) -> TwoTests:
    """Combine tests where some second results are missing.

    `parts[1]` is the second test among those who were sent on to it, so its rates multiply the first's exactly.
    """
    after = parts[1].cells
    if not (after.positive and after.negative):
        raise bad_input(
            "{a:quote} and {b:quote} cannot be combined: in one class, no row that needs the second result has it. "
            "Check their order and {option}.",
            a=pair[0],
            b=pair[1],
            option=Option("rule"),
        )
    text = msg(
        "{name:quote} has no result in {n:# row|# rows} that the first test sent on. Each is taken to be like the "
        "others of its class that were sent on.",
        n=sum(side.take(mask).rows for side, mask in zip(score.counted.by_class or (), lost, strict=True)),
        name=pair[1],
    )
    together = _together(parts, rule, text, shared=score.clustering is not None)
    return TwoTests(rule, parts[0], _second_stage(together), together, scenarios, (Note("second_test_missing", text),))


def _stage_shares(tests: TwoTests, prevalence: BaseRate, confidence: Confidence) -> list[dict[str, Limits]]:
    whole, (positive, negative) = ComponentTest.of(tests.together), map(ComponentTest.of, tests.second)
    cases = prevalence.limits(confidence) or whole.limits("prevalence", confidence, prevalence)
    # Within clusters, a cohort's prevalence and its rates can err together.
    correlation = 1.0 if whole.table.clustering is not None and prevalence.from_sample else 0.0

    def cells(flagged: ComponentTest, cleared: ComponentTest | None = None) -> dict[str, Limits]:
        """The share of people in each cell. If `cleared` is given, those whom it flags are the negative results."""
        rates = {"tp": (flagged, "sensitivity"), "fp": (flagged, "fpr")}
        if cleared:
            rates |= {"fn": (cleared, "sensitivity"), "tn": (cleared, "fpr")}
        else:
            rates |= {"fn": (flagged, "fnr"), "tn": (flagged, "specificity")}
        classes = {"tp": cases, "fn": cases, "fp": cases.complement(), "tn": cases.complement()}
        return {
            cell: product(classes[cell], part.limits(name, confidence), correlation)
            for cell, (part, name) in rates.items()
        }

    flagged = tests.first.limits("positive_rate", confidence, prevalence)
    sent = flagged if tests.retests_positives else flagged.complement()
    return [
        {"tests": Limits(1, 1, 1), **cells(tests.first)},
        {"tests": sent, **cells(positive, negative)},
        {"tests": Limits(*(1 + end for end in sent)), **cells(whole)},
    ]


def programme_stages(
    tests: TwoTests, prevalence: BaseRate, population: float, confidence: Confidence
) -> dict[str, dict[str, Estimate | float]]:
    """For each stage, and for both: how many tests are done, and the people in each cell."""

    def finished(name: str, limits: Limits) -> Estimate | float:
        exact = not tests.together.has_intervals or limits.low == limits.high
        return float(limits.value) if exact else confidence.estimate(name, limits, "mover")

    shares = _stage_shares(tests, prevalence, confidence)
    found = {
        stage: {name: finished(name, limits.times(population)) for name, limits in each.items()}
        for stage, each in zip(STAGES, shares, strict=True)
    }
    done, cases = shares[-1]["tests"], shares[-1]["tp"]
    # Under "or", the more cases the first test finds, the fewer tests are done.
    correlation = 0.0 if tests.retests_positives else -1.0
    each_case = quotient(done, cases, correlation) if cases.high else Limits(math.inf, math.inf, math.inf)
    found["both"]["tests_per_case"] = finished("tests_per_case", each_case)
    return found
