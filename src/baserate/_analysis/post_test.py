"""What each result of a test means for one patient. A result is positive or negative, or a band of a score."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from baserate._analysis.curve import CurveAt
from baserate._analysis.point import Point
from baserate._data.scale import Scale, as_given
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.estimate import Confidence, Estimate, columns_of, notes_of
from baserate._evidence.evidence import Evidence
from baserate._stats.measures import ratio
from baserate._text import numbers
from baserate._text.messages import ByInterface, Message, Option, bad_input, msg
from baserate._text.note import Note, unique

MOST_BANDS, _MOST_VALUES, _FEW_VALUES = 100, 20, 10
Found = Estimate | float
NO_INTERVALS = Note("no_counts", msg("There are no counts, and so no intervals. For those, give a study's own counts."))


_NAMES = {
    "positive": msg("positive"),
    "negative": msg("negative"),
    "rule_out": msg("rule out"),
    "grey_zone": msg("grey zone"),
    "rule_in": msg("rule in"),
    "indeterminate": msg("indeterminate"),
}


def result_name(key: str) -> Message | str:
    return _NAMES.get(key, key)


def _with_value(found: Found, value: float, *, complement: bool, top: float) -> Found:
    """Where nobody had the result, its limits are the whole scale."""
    if not isinstance(found, Estimate):
        return value
    low, high = (1 - found.high, 1 - found.low) if complement else (found.low, found.high)
    low, high = (0.0, top) if math.isnan(value) else (min(low, value), max(high, value))
    return replace(found, value=value, low=low, high=high)


@dataclass(frozen=True)
class Result:
    """Those whom the point flags, or else those whom it clears. `threshold` is the cut-off at which a band starts."""

    key: str
    point: Point
    flagged: bool
    threshold: float | None = None

    @property
    def counts(self) -> tuple[Any, Any] | None:
        cells = self.point.counts
        return cells and ((cells.tp, cells.fp) if self.flagged else (cells.fn, cells.tn))

    def estimates(self, confidence: Confidence | None) -> dict[str, Found]:
        point, names = self.point, ("ppv", "lr_pos") if self.flagged else ("npv", "lr_neg")
        shares = point.shares
        ill, well = (shares.tp, shares.fp) if self.flagged else (shares.fn, shares.tn)
        after, likelihood = point.estimates(names, confidence).values()
        cleared = not self.flagged
        # The share with a negative result is what the others leave, and those include the indeterminate.
        table = point.table.ruling_out if cleared else point.table
        share: Found = math.nan
        if confidence and (found := table.interval("positive_rate", point.prevalence, confidence)):
            others = float(1 - ill - well if cleared else ill + well)
            share = confidence.estimate("positive_rate", found.limits._replace(value=others), found.method, found.notes)
        return {
            "post_test_probability": _with_value(after, float(ratio(ill, ill + well)), complement=cleared, top=1.0),
            "lr": _with_value(likelihood, point.value(names[1]), complement=False, top=math.inf),
            "share": _with_value(share, float(ill + well), complement=cleared, top=1.0),
        }

    def corrected(self, confidence: Confidence) -> dict[str, Found]:
        """What to expect on new data. Empty unless the data chose the cut-off."""
        point = self.point.corrected(confidence)
        return replace(self, point=point).estimates(confidence) if point else {}


@dataclass(frozen=True)
class PostTest:
    """`about` has sentences on the cut-offs."""

    decided: Sequence[Result]
    remarks: tuple[Note, ...]
    about: Sequence[Message] = ()

    @classmethod
    def of(cls, point: Point) -> "PostTest":
        point = point.in_new_setting
        results = [
            Result("positive", point, True, point.threshold),
            Result("negative", point, False),
        ]
        if point.threshold is None or point.scale is None:
            return cls(results, point.notes)
        rule = f"{point.score or msg('score')} {point.scale.describe(point.threshold)}"
        return cls(results, point.notes, [msg("Cut-off: {rule} ({how}).", rule=rule, how=point.how)])

    @cached_property
    def results(self) -> list[Result]:
        """An indeterminate result says something too."""
        point = self.decided[0].point
        if not ((tables := point.table.indeterminate) and any(point.table.undecided)):
            return list(self.decided)
        return [*self.decided, Result("indeterminate", Point(tables.shares, point.prevalence), True)]

    @property
    def prevalence(self) -> BaseRate:
        return self.results[0].point.prevalence

    def at(self, prevalence: BaseRate) -> "PostTest":
        return replace(self, decided=[replace(each, point=each.point.at(prevalence)) for each in self.decided])

    def notes(self, confidence: Confidence | None) -> tuple[Note, ...]:
        notes, empty = list(self.remarks), []
        for result in self.results:
            found = result.estimates(confidence)
            notes += (note for each in found.values() for note in notes_of(each) if note.code != "at_this_threshold")
            if math.isnan(float(found["lr"])) and result.point.has_shares:
                empty.append(result_name(result.key))
        if empty:
            text = msg(
                "Nobody had these results, so they have no estimate and any value is possible: {names:list}.",
                names=empty,
            )
            notes.append(Note("undefined", text))
        if not (point := self.results[0].point).has_shares:
            notes.append(point.undefined("ppv"))
        if confidence and not point.table.has_intervals:
            notes.append(NO_INTERVALS)
        return unique(notes)

    def rows(self, confidence: Confidence) -> list[dict[str, Any]]:
        rows = []
        for result in self.results:
            row = {**self.prevalence.columns, "result": result.key, "threshold": as_given(result.threshold)}
            row |= dict(zip(("n_positive", "n_negative"), result.counts or (None, None), strict=True))
            found = {name: columns_of(each) for name, each in result.estimates(confidence).items()}
            for name, each in found.items():
                row |= {name: each["value"], f"{name}_low": each["low"], f"{name}_high": each["high"]}
            corrected = result.corrected(confidence)
            row["corrected_post_test_probability"] = float(corrected["post_test_probability"]) if corrected else None
            rows.append(row | {key: found["post_test_probability"][key] for key in ("confidence_level", "method")})
        return rows


def band_name(scale: Scale, start: float | None, stop: float | None) -> str:
    """That of the scores which `start` flags and `stop` does not."""
    if scale.grades:
        places = list(range(len(scale.grades)))[:: -1 if scale.lower_is_positive else 1]
        ends = (None if each is None else places.index(int(each)) for each in (start, stop))
        return ", ".join(scale.grades[place] for place in places[slice(*ends)])
    signs = ("<=", ">") if scale.lower_is_positive else (">=", "<")
    parts = [f"{sign} {numbers.exact(end)}" for sign, end in zip(signs, (start, stop), strict=True) if end is not None]
    return ", ".join(parts[::-1] if scale.lower_is_positive else parts)


def _values(evidence: Evidence) -> list[float]:
    """The distinct scores from the least positive, or many of them. Empty unless all are known and finite."""
    found = list(evidence.some_thresholds(10 * _MOST_VALUES))[:0:-1] if evidence.knows_every_score else []
    return [] if any(map(math.isinf, found)) else found


def has_few_values(evidence: Evidence) -> bool:
    """Whether the score is in grades, or in so few values that it reads as such."""
    if evidence.scale.grades:
        return len(evidence.scale.grades) <= _MOST_VALUES
    values = _values(evidence)
    few = 1 < len(values) <= min(_FEW_VALUES, sum(evidence.sizes or ()) / 2)
    return few and not evidence.scale.censored


def _every_value(evidence: Evidence) -> list[float]:
    """Each grade, or each of a few distinct scores, from the least positive."""
    scale = evidence.scale
    if scale.grades:
        return sorted(map(scale.at, range(len(scale.grades))), key=scale.cut)
    if not 1 < len(found := _values(evidence)) <= _MOST_VALUES:
        raise bad_input(
            "Only a few finite values, in memory, are bands as they stand. Give cut-offs, as in {example}.",
            example=ByInterface("strata([0.1, 0.3])", Option("strata", "0.1,0.3")),
        )
    return [float(repr(scale.typed(each))) if isinstance(each, float) else each for each in found]


def _checked(scale: Scale, cuts: Sequence[Any]) -> list[float]:
    if not 0 < len(cuts) < MOST_BANDS:
        raise bad_input(
            "{n:count} cut-offs arrived, but bands take from 1 to {most}.", n=len(cuts), most=MOST_BANDS - 1
        )
    found = sorted(map(scale.checked, cuts), key=scale.cut)
    for before, cut in zip([None, *found], found, strict=False):
        first_grade = scale.grades and not math.isinf(cut) and not band_name(scale, None, cut)
        if math.isinf(cut) or first_grade or (before is not None and scale.cut(before) == scale.cut(cut)):
            raise bad_input(
                "No score can fall in the band beside the cut-off {cut:exact}. Leave that one out.", cut=cut
            )
    return found


def strata(curve: CurveAt, cuts: Sequence[Any] | None) -> PostTest:
    """Bands from the least positive. Each cut-off belongs to the band that it flags."""
    evidence, scale = curve.evidence, curve.evidence.scale
    values = _every_value(evidence) if cuts is None else []
    starts = _checked(scale, values[1:] if cuts is None else cuts)
    tables = list(map(evidence.table_at, starts))
    middles = (lenient.less(strict) for lenient, strict in itertools.pairwise(tables))
    names = list(map(numbers.exact, values)) if values and not scale.grades else []
    names = names or [band_name(scale, *ends) for ends in itertools.pairwise([None, *starts, None])]
    results = [
        Result(name, Point(table, curve.prevalence), start is not None, start)
        for name, table, start in zip(names, [tables[0], *middles, tables[-1]], [None, *starts], strict=True)
    ]
    return PostTest(results, (*evidence.notes, *results[0].point.notes))
