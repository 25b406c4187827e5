"""The cut-offs that the threshold control offers. Each is counted exactly.

A *mark* is a cut-off that the analysis fixed or chose. The *cuts* are all the others, stored as columns.
"""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from baserate._report import limits
from baserate._report.packing import Json, column, fraction
from baserate._results.analysis import Finding, Options
from baserate._results.curve import Curve
from baserate._results.cutoffs import CHOSEN, rule_text
from baserate._results.matrix import ConfusionMatrix
from baserate._results.matrix_intervals import NO_COUNTS
from baserate._results.note import Note
from baserate._results.observed import Observed
from baserate._results.prevalence import Setting
from baserate._results.scale import Scale
from baserate._stats.binormal import Binormal
from baserate._stats.measures import Cells
from baserate._stats.tally import Study
from baserate._text import numbers
from baserate._text.messages import msg, speaking
from baserate.errors import InputError

MOST_CUTS = 2_000
_MODEL_CUTS = 400


def marked(findings: Sequence[Finding]) -> list[ConfusionMatrix]:
    """One test's distinct cut-offs, those for the prevalences asked for first. Youden's stands in if there is none."""
    matrices: dict[object, ConfusionMatrix] = {}
    for finding in sorted(findings, key=lambda finding: finding.setting.cohort):
        if matrix := finding.matrix:
            matrices.setdefault((matrix.threshold, str(rule_text(matrix))), matrix)
    curve = findings[0].curve
    return list(matrices.values()) or ([curve.best_threshold()] if curve else [])


def _scale(curve: Curve | None) -> Scale:
    return curve._source.scale if curve and isinstance(curve._source, Observed) else Scale(np.dtype(float))


def _worded(note: Note) -> str:
    # The page shows the corrected estimates, as the terminal does, so it need not name the method that gives them.
    with speaking(None, command_line=True if note.code == CHOSEN.code else None):
        return note.message


def mark(matrix: ConfusionMatrix, curve: Curve | None, settings: Mapping[str, Setting], options: Options) -> Json:
    found: Json = {"cells": list(map(fraction, matrix._cells)), "notes": list(map(_worded, matrix._notes))}
    if matrix.threshold is not None:
        rule = rule_text(matrix)
        found |= {
            "threshold": numbers.exact(matrix.threshold),
            "described": _scale(curve).describe(matrix.threshold) if curve else numbers.exact(matrix.threshold),
            "rule": str(msg("{rule}, corrected for optimism", rule=rule) if matrix._corrected else rule),
            "ruleKey": matrix.threshold_rule,
            "isCorrected": matrix._corrected,
        }
    corrected = matrix.optimism_corrected(seed=options.confidence.seed)
    if corrected._corrected and not matrix._corrected:
        found["corrected"] = list(map(fraction, corrected._cells))
    if options.wanted and matrix._study:
        found |= limits.of_matrix(matrix, settings, options.wanted)
    elif options.wanted and not curve:
        found["notes"].append(str(NO_COUNTS))
    return found


def _own_thresholds(source: Observed | Binormal, most: int) -> Iterable[float]:
    if isinstance(source, Binormal):
        yield from np.round(source.grid(min(most, _MODEL_CUTS), 4), 2).tolist()
        return
    fine = replace(source, tally=source.everywhere)
    yield from map(fine.threshold_at, fine.tally.landmarks(most).tolist())
    for cut in source.named:
        # A cut beyond the range of the scores' type flags all or none, as the ends of the list do.
        with contextlib.suppress(OverflowError):
            yield source.scale.thresholds(np.array([cut], source.scale.dtype)).item()


def shared_thresholds(curves: Mapping[str | None, Curve], marks: Sequence[ConfusionMatrix], most: int) -> list[float]:
    """One list for a score in all its groups, so that the groups can be compared at any threshold on it."""
    whole = curves[None]._source if None in curves else None
    sources = [whole] if isinstance(whole, Observed) and whole.samples else [c._source for c in curves.values()]
    kept = {matrix.threshold for matrix in marks if matrix.threshold is not None}
    each = max(10, (most - len(kept)) // len(sources) - 2)
    others = sorted({t for source in sources for t in _own_thresholds(source, each)} - kept)
    room = max(2, most - len(kept))
    if len(others) > room:
        others = [others[i] for i in np.linspace(0, len(others) - 1, room).round().astype(int)]
    return sorted([*kept, *others])


def counted(source: Observed, thresholds: Sequence[float]) -> dict[float, Study]:
    # A tally with a level at every score settles any threshold without another pass over the rows.
    fine, found = replace(source, tally=source.everywhere, samples=None), {}
    for threshold in thresholds:
        # Streamed counts and censored values leave some thresholds unsettled.
        with contextlib.suppress(InputError):
            found[threshold] = fine.study_at(threshold)
    return found


def _stacked(tables: Iterable[Cells | None]) -> Cells:
    return Cells(*np.array(list(tables), float).T)


def cuts(curve: Curve, thresholds: Sequence[float], settings: Mapping[str, Setting], options: Options) -> Json:
    source, scale = curve._source, _scale(curve)
    found: Json = {}
    if isinstance(source, Binormal):
        cells = source.at(np.array(thresholds, float))
    else:
        studies = counted(source, thresholds)
        thresholds, cells = list(studies), _stacked(study.cells for study in studies.values())
        squares = _stacked(study.squares for study in studies.values()) if source.tally.squares else None
        if options.wanted:
            found = limits.of_columns(Study(cells, squares), settings, options.wanted)
    sign = scale.describe(scale.nobody).split()[0]
    described = {numbers.exact(t): text for t in thresholds if not (text := scale.describe(t)).startswith(sign)}
    return found | {
        "thresholds": list(map(numbers.exact, thresholds)),
        "sign": sign,
        "censored": described,
        "cells": list(map(column, cells)),
    }
