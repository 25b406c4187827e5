"""A measure from one group to the next, as from day to day."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from baserate._analysis import AREAS, MEASURES, Detail, Finding, moves, value_of
from baserate._text.labels import is_rate
from baserate._text.messages import Option, bad_input, msg
from baserate.plot import _words
from baserate.plot._charts import BLACK, Chart, Series, colour, has_bands
from baserate.plot._subject import Subject

USUAL = ("ppv", "sensitivity", "fpr", "roc_auc")
_MOST_TICKS, _LONGEST_TICK = 4, 14


def _ends(finding: Finding | None, measure: str) -> tuple[float, float, float]:
    if finding is None or not finding.has(measure):
        return math.nan, math.nan, math.nan
    detail = Detail((measure,) if measure in MEASURES else (), (measure,) if measure in AREAS else ())
    found = {**finding.best(detail), **finding.areas(detail)}.get(measure, math.nan)
    return value_of(found), *_words.limits(found)


def _ticks(groups: Sequence[str], places: Sequence[float]) -> list[tuple[float, str]]:
    """The groups nearest to evenly spaced places."""
    names = [_words.shortened(group, _LONGEST_TICK) for group in groups]
    most = _MOST_TICKS * (2 if max(map(len, names)) < 5 else 1)
    nearest = (int(np.abs(np.subtract(places, x)).argmin()) for x in np.linspace(min(places), max(places), most))
    return [(places[i], names[i]) for i in dict.fromkeys(nearest)]


def trend(subject: Subject, measure: str) -> Chart:
    groups, question, series = subject.analysis.subgroups, subject.question, []
    if len(groups) < 2:
        raise bad_input("A trend needs two groups or more. Use {option}.", option=Option("by"))
    places = subject.analysis.days or list(range(len(groups)))
    for i, score in enumerate(each.score for each in subject.scores):
        findings = (
            next((each for each in subject.groups.get(group, ()) if each.score == score), None) for group in groups
        )
        values, low, high = np.transpose([_ends(finding, measure) for finding in findings])
        band = None if np.isnan(low).all() else (places, low, high)
        series.append(Series(_words.shortened(str(score)), places, values, colour(i), slot=i, band=band))
        series.append(Series(None, places, values, colour(i), "dots", i))
        # A band has no width between two gaps.
        known = np.pad(~np.isnan(low), 1)
        for alone in np.flatnonzero(known[1:-1] & ~known[:-2] & ~known[2:]):
            series.append(Series(None, [places[alone]] * 2, [low[alone], high[alone]], colour(i), slot=i))
    remarks = [_words.intervals(question.wanted, bands=has_bands(series)), *_words.captions(subject.scores)]
    if any(np.isnan(each.y).any() for each in series):
        remarks.append(str(msg("Gaps: the measure is undefined, as in a group with no positives")))
    if measure in MEASURES and any(each.point and each.point.table.chosen_by for each in subject.scores):
        remarks += map(str, (msg("Each group chose its own cut-off"), _words.CORRECTED))
    for wanted in (each for each in question.requirements if each.measure == measure and not each.of_difference):
        series.append(
            Series(_words.shortened(wanted.text), [min(places), max(places)], [wanted.limit] * 2, BLACK, "dot")
        )
    name = _words.called(question, measure)
    if moves(measure) and not question.prevalences:
        remarks.append(str(msg("At each sample's own prevalence")))
    elif moves(measure):
        name = str(msg("{name} at {p:percent}", name=name, p=subject.lead.prevalence.value))
    chart = Chart(_words.capital(name), "", name, series, "free", None, remarks)
    return replace(chart, ticks=_ticks(groups, places), y_in_percent=is_rate(measure))
