"""The cut-offs that the threshold control offers, each counted exactly, with their intervals.

A *mark* is a cut-off that the analysis fixed or chose. The *cuts* are all the others, stored as columns.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from baserate._core.analysis.analysis import Test
from baserate._core.analysis.finding import Finding, worded_for_analysis
from baserate._core.base_rate import HALF_PREVALENCE, BaseRate
from baserate._core.estimate import Confidence, notes_of
from baserate._core.evidence import rules
from baserate._core.evidence.score import Evidence
from baserate._core.evidence.two_by_two import TwoByTwo
from baserate._core.results import cut_off
from baserate._core.results.cut_off import CutOff
from baserate._core.results.matrix import ConfusionMatrix
from baserate._formulas.measures import MEASURES, Cells
from baserate._outputs.report.packing import Json, column, fraction
from baserate._wording import numbers
from baserate._wording.messages import Note, msg

ANY, GIVEN = "any", "given"
# The script works these out at any given prevalence, so they are not stored for each.
_CARRIED = ("ppv", "npv", "prevalence")
_FEWEST_SAMPLED = 1_000
MOST_CUTS = 2_000


@dataclass(frozen=True)
class IntervalSpec:
    """One measure's interval, for the prevalences that `key` names: ANY, GIVEN, or a key of the caller's.

    `form` says how it reaches a given prevalence. "same": it is there already. "odds" and "inverse_odds": it is at one
    half, where its odds are a likelihood ratio, and Bayes' rule carries it. "rates": MOVER combines the table's
    `rates`.
    """

    key: str
    name: str
    prevalence: BaseRate
    form: str


def interval_specs(prevalences: Mapping[str, BaseRate], *, by_rates: bool = True) -> Iterator[IntervalSpec]:
    """List the intervals that the script needs for a table at these prevalences and at any given one.

    Without `by_rates`, only the predictive values can be carried to any given prevalence.
    """
    for name, measure in MEASURES.items():
        if not measure.depends_on_prevalence:
            yield IntervalSpec(ANY, name, HALF_PREVALENCE, "same")
            continue
        there = {key: each for key, each in prevalences.items() if each.source != "given" or name not in _CARRIED}
        yield from (IntervalSpec(key, name, prevalence, "same") for key, prevalence in there.items())
        if name != "prevalence" and (by_rates or name in _CARRIED):
            yield IntervalSpec(GIVEN, name, HALF_PREVALENCE, {"ppv": "odds", "npv": "inverse_odds"}.get(name, "rates"))


def _intervals(
    table: TwoByTwo, prevalences: Mapping[str, BaseRate], confidence: Confidence, point: ConfusionMatrix | None = None
) -> Json:
    """Pack a table's intervals and the limits of its rates, if it has a sample. With `point`, add their notes."""
    limits: dict[str, Json] = {}
    moved = cache(point.at_prevalence) if point else None
    for spec in interval_specs(prevalences, by_rates=table.follows_from_rates):
        interval = table.interval(spec.name, spec.prevalence, confidence)
        if interval is None:
            return {}
        entry: Json = {"form": spec.form, "method": interval.method}
        if spec.form != "rates":
            entry |= {"low": column(interval.limits.low), "high": column(interval.limits.high)}
        if interval.moves_estimate:
            entry["value"] = column(interval.limits.value)
        if moved and (notes := notes_of(moved(spec.prevalence).estimate(spec.name, confidence))):
            entry["notes"] = [worded_for_analysis(note).message for note in notes]
        limits.setdefault(spec.key, {})[spec.name] = entry
    rates = [[list(map(column, each)) for each in (se, sp, [shared])] for se, sp, shared in table.rates(confidence)]
    return {"limits": limits, "rates": rates}


def _identity(point: ConfusionMatrix) -> tuple[float | None, str]:
    return point.typed_threshold, str(point.how_chosen)


def place_of(point: ConfusionMatrix, test: Test) -> int:
    """Return the index of one of a test's cut-offs among those that are `marked`."""
    return list(map(_identity, marked(test))).index(_identity(point))


def marked(test: Test) -> list[ConfusionMatrix]:
    """A test's distinct cut-offs, those for the prevalences asked for first. Youden's stands in if there is none."""
    points: dict[object, ConfusionMatrix] = {}
    for finding in sorted(test.findings, key=lambda finding: finding.prevalence.from_sample):
        if point := finding.matrix:
            points.setdefault(_identity(point), point)
    curve = test.first.curve
    if points or curve is None:
        return list(points.values())
    return [cut_off.chosen_cut_off(curve.evidence, curve.base_rate, rules.YOUDEN, test.first.question.confidence)]


def round_thresholds(evidence: Evidence, most: int) -> set[float]:
    """Return up to half of `most` round thresholds, such as people type, if not every score can be offered."""
    scores = [t for t in evidence.some_thresholds(max(2 * most, _FEWEST_SAMPLED)) if math.isfinite(t)]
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
    kept = {point.typed_threshold for test in tests for point in marked(test) if point.typed_threshold is not None}
    kept.update(round_thresholds(sources[0], most))
    each = max(10, (most - len(kept)) // len(sources) - 2)
    others = sorted({t for source in sources for t in source.some_thresholds(each)} - kept)
    room = max(2, most - len(kept))
    if len(others) > room:
        others = [others[i] for i in np.linspace(0, len(others) - 1, room).round().astype(int)]
    return sorted([*kept, *others])


def _in_print(point: ConfusionMatrix) -> str:
    assert isinstance(point, CutOff) and point.typed_threshold is not None
    shown = point.typed_threshold if point.shown_threshold is None else point.shown_threshold
    return point.scale.in_print(shown, flags_nobody=point.flags_nobody)


def _note_text(note: Note) -> str:
    """Word a note, naming any prevalence that it is about, since it stays on the page as the slider moves."""
    # The note on ties lists the cut-offs, each of which is somebody's score, so it is reworded.
    tied = note.code == "tied_thresholds"
    text = str(msg("Other cut-offs are equally good. The strictest is used.")) if tied else note.message
    if note.prevalence is None:
        return text
    return str(msg("{name}: {text}", name=msg("At a prevalence of {p:percent}", p=note.prevalence), text=text))


def mark(point: ConfusionMatrix, finding: Finding, prevalences: Mapping[str, BaseRate]) -> Json:
    question, observed = finding.question, point
    point = observed.best(question.confidence)
    is_corrected = point.corrected_cells is not None
    notes = [_note_text(worded_for_analysis(note)) for note in point.notes if note not in point.base_rate.notes]
    found: Json = {"cells": list(map(fraction, point.cells)), "notes": notes, "chosen": bool(point.table.chosen_by)}
    if counts := point.observed_cells:
        found["counts"] = list(map(float, counts))
    if point.typed_threshold is not None:
        there = replace(finding, matrix=point)
        found |= {
            "threshold": numbers.exact(point.typed_threshold),
            "written": numbers.exact(there.shown_threshold),
            "described": there.cut_off_in_print if finding.evidence else _in_print(point),
            "rule": str(
                msg("{rule}, corrected for optimism", rule=point.how_chosen) if is_corrected else point.how_chosen
            ),
            "ruleKey": point.threshold_rule,
            "isCorrected": is_corrected,
        }
    if point is not observed:
        found["apparent"] = list(map(fraction, observed.cells))
    if question.interval_options:
        found |= _intervals(point.table, prevalences, question.interval_options, point)
    if question.interval_options and (new := point.in_new_setting) is not point:
        found["prediction"] = _intervals(new.table, prevalences, question.interval_options)
    if not finding.evidence:
        found["notes"] += (
            note.message for note in point.notes_on({}, question.interval_options) if note.code == "no_counts"
        )
    return found


def _gaps(evidence: Evidence, thresholds: Sequence[float], cells: Cells) -> list[int | None]:
    """For each gap between thresholds, give the row of cells that holds throughout it, or None.

    The first gap lies below all the thresholds, and the last above them. A gap counts as its stricter end if its most
    lenient value does, and no censored value could lie in it.
    """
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


def _validating(
    evidence: Evidence, thresholds: Sequence[float], table: TwoByTwo, prevalences: Sequence[BaseRate]
) -> list[ConfusionMatrix]:
    """Return the cut-offs whose table was used to estimate a prevalence. Their intervals need another method."""
    measured = [prevalence for prevalence in prevalences if prevalence.measured]
    return [
        cut_off.fixed_cut_off(evidence, threshold, evidence.own_prevalence)
        for threshold, *cells in zip(thresholds, *table.cells, strict=True)
        if table.observed and any(prevalence.validated_by(Cells(*cells)) for prevalence in measured)
    ]


def cuts(finding: Finding, offered: Sequence[float], prevalences: Mapping[str, BaseRate]) -> Json:
    """Pack the offered cut-offs as columns, and as marks those that were used to estimate a prevalence."""
    evidence, confidence = finding.evidence, finding.question.interval_options
    assert evidence is not None
    (thresholds, table), scale = evidence.tables_at(offered), evidence.scale
    sign = "≤" if scale.lower_is_positive else "≥"
    worded = {t: scale.in_print(t, flags_nobody=not n) for t, n in zip(thresholds, table.cells.flagged, strict=True)}
    columns = (_intervals(table, prevalences, confidence) if confidence else {}) | {
        "thresholds": list(map(numbers.exact, thresholds)),
        "sign": sign,
        "gaps": _gaps(evidence, thresholds, table.cells),
        "precision": scale.dtype.itemsize if scale.dtype.kind == "f" else None,
        "graded": bool(scale.grades),
        "worded": {numbers.exact(t): text for t, text in worded.items() if text != f"{sign} {numbers.exact(t)}"},
        "cells": list(map(column, table.cells)),
    }
    surveyed = _validating(evidence, thresholds, table, list(prevalences.values()))
    return {"cuts": columns, "surveyed": [mark(point, finding, prevalences) for point in surveyed]}
