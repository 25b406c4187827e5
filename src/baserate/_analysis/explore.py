"""Records for a reader who moves the prevalence and the threshold after the analysis has run."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from baserate._analysis import cutoffs
from baserate._analysis.analysis import Test
from baserate._analysis.curve import CurveAt
from baserate._analysis.detail import Detail
from baserate._analysis.finding import Finding, pointing_to_rows
from baserate._analysis.point import Point
from baserate._evidence.at_cut_off import Interval, Rates, Table
from baserate._evidence.base_rate import EVEN, BaseRate
from baserate._evidence.estimate import Confidence, notes_of
from baserate._evidence.evidence import AREAS_THAT_MOVE, Evidence
from baserate._stats.measures import MEASURES, Cells

MOVING_AREAS = Detail((), tuple(AREAS_THAT_MOVE))
ANY, GIVEN = "any", "given"
# These need nothing of their own at a given prevalence.
_CARRIED = ("ppv", "npv", "prevalence")
_SURVEYED = 1_000


@dataclass(frozen=True)
class Supplied:
    """One measure's interval, for the prevalences that `key` names: ANY, GIVEN, or a key of the caller's.

    `form` says how it reaches a given prevalence. "same": it is there already. "odds" and "inverse_odds": it is at one
    half, where its odds are a likelihood ratio, and Bayes' rule carries it. "rates": MOVER combines the table's
    `rates`.
    """

    key: str
    name: str
    prevalence: BaseRate
    form: str


@dataclass(frozen=True, eq=False)
class Intervals:
    """A table's intervals, and the limits of its rates as `Table.rates` gives them."""

    supplied: Mapping[Supplied, Interval]
    rates: Rates


@dataclass(frozen=True, eq=False)
class Cuts:
    """The thresholds that can be counted exactly, with their cells as arrays. `surveyed` have a method of their own.

    `gaps` is for the values below each threshold, and above the last: the row that they all count as, or None.
    """

    thresholds: list[float]
    cells: Cells
    intervals: Intervals | None
    surveyed: list[Point]
    gaps: list[int | None]


def supplied(prevalences: Mapping[str, BaseRate], *, by_rates: bool = True) -> Iterator[Supplied]:
    """The intervals from which a table's can be had at these prevalences, and at any given one.

    Unless they follow from its rates' limits, that is only so for the predictive values.
    """
    for name, measure in MEASURES.items():
        if not measure.moves:
            yield Supplied(ANY, name, EVEN, "same")
            continue
        there = {key: each for key, each in prevalences.items() if each.source != "given" or name not in _CARRIED}
        yield from (Supplied(key, name, prevalence, "same") for key, prevalence in there.items())
        if name != "prevalence" and (by_rates or name in _CARRIED):
            yield Supplied(GIVEN, name, EVEN, {"ppv": "odds", "npv": "inverse_odds"}.get(name, "rates"))


def intervals(
    table: Table, prevalences: Mapping[str, BaseRate], confidence: Confidence, point: Point | None = None
) -> Intervals | None:
    """None if there is no sample. With the table's `point`, each interval has its notes too."""
    found = {}
    for each in supplied(prevalences, by_rates=table.follows_from_rates):
        interval = table.interval(each.name, each.prevalence, confidence)
        if interval is None:
            return None
        notes = notes_of(point.at(each.prevalence).estimate(each.name, confidence)) if point else ()
        found[each] = replace(interval, notes=tuple(map(pointing_to_rows, notes)))
    return Intervals(found, table.rates(confidence))


def cuts(finding: Finding, offered: Sequence[float], prevalences: Mapping[str, BaseRate]) -> Cuts:
    evidence, wanted = finding.evidence, finding.question.wanted
    assert evidence is not None
    thresholds, table = evidence.tables_at(offered)
    found = intervals(table, prevalences, wanted) if wanted else None
    surveyed = _validating(evidence, thresholds, table, list(prevalences.values()))
    return Cuts(thresholds, table.cells, found, surveyed, _gaps(evidence, thresholds, table.cells))


def _gaps(evidence: Evidence, thresholds: Sequence[float], cells: Cells) -> list[int | None]:
    """A gap counts as its stricter end if its most lenient value does, and no censored value could lie in it."""
    scale, size = evidence.scale, len(thresholds)
    if scale.grades or evidence.sizes is None:
        return [None] * (size + 1)
    probes: dict[int, tuple[int, float]] = {}
    edges = [-math.inf, *thresholds, math.inf]
    for gap in range(size + 1):
        strict, lenient = (gap - 1, gap) if scale.lower_is_positive else (gap, gap - 1)
        row = min(max(strict, 0), size - 1)
        if strict == row and not scale.hides_between(edges[gap], edges[gap + 1]):
            probes[gap] = row, scale.stricter(thresholds[lenient]) if 0 <= lenient < size else -scale.nobody
    settled, there = evidence.tables_at([thresholds[0], *(probe for _, probe in probes.values())])
    counts = dict(zip(settled, zip(there.cells.tp.tolist(), there.cells.fp.tolist(), strict=True), strict=True))
    same = {gap: row for gap, (row, probe) in probes.items() if counts.get(probe) == (cells.tp[row], cells.fp[row])}
    return list(map(same.get, range(size + 1)))


def marked(test: Test) -> list[Point]:
    """A test's distinct cut-offs, those for the prevalences asked for first. Youden's stands in if there is none."""
    points: dict[object, Point] = {}
    for finding in sorted(test.findings, key=lambda finding: finding.prevalence.cohort):
        if point := finding.point:
            points.setdefault((point.threshold, str(point.how)), point)
    curve = test.first.curve
    if points or curve is None:
        return list(points.values())
    return [cutoffs.choose(curve, cutoffs.YOUDEN, test.first.question.confidence)]


def round_thresholds(evidence: Evidence, most: int) -> set[float]:
    """Where not every score can be offered, the values that people type get up to half of the room."""
    scores = [t for t in evidence.some_thresholds(max(2 * most, _SURVEYED)) if math.isfinite(t)]
    found: set[float] = set()
    if evidence.scale.grades or (evidence.sizes and len(scores) < most):
        return found
    for digits in (1, 2, 3):
        more = {float(f"{t:.{digits}g}") for t in scores}
        if len(found | more) > most // 2:
            # Probabilities near 0 span many powers of ten, of which the largest matter most.
            return found or set(sorted(more, key=abs)[-(most // 2) :])
        found |= more
    return found


def shared_thresholds(tests: Sequence[Test], most: int) -> list[float]:
    """One list for a score in all its groups, so that the groups can be compared at any threshold on it."""
    sources = [test.first.evidence for test in tests if test.first.evidence]
    if tests[0].first.group is None and sources[0].knows_every_score:
        sources = sources[:1]
    kept = {point.threshold for test in tests for point in marked(test) if point.threshold is not None}
    kept.update(round_thresholds(sources[0], most))
    each = max(10, (most - len(kept)) // len(sources) - 2)
    others = sorted({t for source in sources for t in source.some_thresholds(each)} - kept)
    room = max(2, most - len(kept))
    if len(others) > room:
        others = [others[i] for i in np.linspace(0, len(others) - 1, room).round().astype(int)]
    return sorted([*kept, *others])


def _validating(
    evidence: Evidence, thresholds: Sequence[float], table: Table, prevalences: Sequence[BaseRate]
) -> list[Point]:
    """Those of the cut-offs whose very table lies behind an estimated prevalence. They have a method of their own."""
    measured = [prevalence for prevalence in prevalences if prevalence.measured]
    return [
        cutoffs.at_threshold(evidence, threshold, evidence.own_prevalence)
        for threshold, *cells in zip(thresholds, *table.cells, strict=True)
        if table.observed and any(prevalence.validated_by(Cells(*cells)) for prevalence in measured)
    ]


def curves_at(test: Test, prevalences: Sequence[BaseRate]) -> list[Finding]:
    """The test's curve at more prevalences, with the areas that move worked out in one pass."""
    first = test.first
    assert first.evidence is not None
    findings = [
        Finding(
            replace(first.question, aim=None),
            first.score,
            first.group,
            each,
            first.evidence,
            CurveAt(first.evidence, each),
            None,
        )
        for each in prevalences
    ]
    if findings:
        Test(None, findings).resample(MOVING_AREAS)
    return findings
