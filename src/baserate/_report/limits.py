"""The limits that go with a 2x2 table, for one cut-off or for columns of them.

They come under these keys: "fixed", for measures that do not move; "sample" and each measured prevalence's key, for
those that do; and "even", for PPV and NPV at a prevalence of one half. There their odds are likelihood ratios, which
the script carries to any given prevalence. For the other measures it combines the limits in `rates`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from baserate._report.packing import Json, column
from baserate._results import matrix_intervals
from baserate._results.estimate import Confidence
from baserate._results.matrix import ConfusionMatrix
from baserate._results.prevalence import Setting
from baserate._stats import table_intervals
from baserate._stats.measures import MEASURES
from baserate._stats.proportions import Limits
from baserate._stats.tally import Study

_EVEN = Setting.of(0.5)


def wanted(settings: Mapping[str, Setting]) -> Iterator[tuple[str, Setting, str]]:
    """Each key, with its prevalence and one of its measures."""
    for name, measure in MEASURES.items():
        if not measure.moves:
            yield "fixed", _EVEN, name
            continue
        yield from ((key, setting, name) for key, setting in settings.items())
        if name in ("ppv", "npv"):
            yield "even", _EVEN, name


def _entry(value: Any, low: Any, high: Any, method: str) -> Json:
    # The script has the estimate already, unless the method moves it.
    moved = {"value": column(value)} if method == "adjusted_logit" else {}
    return {"low": column(low), "high": column(high), "method": method, **moved}


def _rates(study: Study, level: float) -> list[list[Json]]:
    return [list(map(column, table_intervals.rate(study, name, level))) for name in ("sensitivity", "specificity")]


def of_matrix(matrix: ConfusionMatrix, settings: Mapping[str, Setting], confidence: Confidence) -> Json:
    """The matrix's own intervals, which allow for how its cut-off was chosen."""
    assert matrix._study is not None
    limits: dict[str, Json] = {}
    for key, setting, name in wanted(settings):
        there = replace(matrix, _setting=setting)
        found = there._estimate(name, there._value(name), confidence)
        notes = {"notes": [note.message for note in found.notes]} if found.notes else {}
        limits.setdefault(key, {})[name] = _entry(found.value, found.low, found.high, found.method) | notes
    method, studies = matrix_intervals.spanned(matrix._study, matrix._choice, confidence)
    return {"limits": limits, "rates": [_rates(study, confidence.level) for study in studies], "method": method}


@np.errstate(divide="ignore", invalid="ignore")
def of_columns(study: Study, settings: Mapping[str, Setting], confidence: Confidence) -> Json:
    """Intervals at many cut-offs, each taken as fixed in advance."""
    limits: dict[str, Json] = {}
    for key, setting, name in wanted(settings):
        if name == "prevalence" and setting.measured:
            found = setting.measured._estimate(confidence)
            entry = _entry(found.value, found.low, found.high, found.method)
        else:
            method = confidence.pick(table_intervals.methods(name, setting.cohort))
            value, low, high = _column_limits(name, study, setting, method, confidence)
            entry = _entry(value, low, high, method)
        limits.setdefault(key, {})[name] = entry
    return {"limits": limits, "rates": [_rates(study, confidence.level)], "method": "mover"}


def _column_limits(name: str, study: Study, setting: Setting, method: str, confidence: Confidence) -> Limits:
    level, first = confidence.level, study.cells.map(lambda values: values[0])
    prevalence = setting.limits(level, confidence.seed)
    if prevalence and method == "mover" and setting.rests_on(first.positive, first.negative):
        # As for a single table, when the prevalence rests on the same sample.
        return table_intervals.hull(
            *(table_intervals.interval(study, name, Limits(p, p, p), level, method) for p in prevalence)
        )
    return table_intervals.interval(study, name, prevalence, level, method)
