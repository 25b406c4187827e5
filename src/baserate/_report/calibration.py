"""Probabilities at every stop: the measures, the reliability diagram's bins and the decision curve."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from baserate._analysis import CALIBRATION_MEASURES, Judged, Question, Section, lines
from baserate._analysis.calibration import BINS
from baserate._report import packing
from baserate._report.packing import Json, column
from baserate._report.stops import Stops
from baserate.plot import _charts

Scores = Mapping[str | None, Judged | None]
# Fitting the calibration line passes over every distinct score many times.
_MOST_LEVELS_TO_FIT_EVERYWHERE = 50_000


def _judged(sections: Sequence[Section], stops: Stops) -> Iterator[tuple[str, Scores, bool]]:
    """Each stop's scores, and whether their lines are fitted. One at a time, since each holds all its forecasts."""
    asked = {
        str(stops.key(section.findings[0].prevalence)): {each.score: each.calibration for each in section.findings}
        for section in sections
        if any(finding.calibration for finding in section.findings)
    }
    yield from ((key, scores, True) for key, scores in asked.items())
    first = next(iter(asked.values()), {})
    fitted = all(each.distinct_scores <= _MOST_LEVELS_TO_FIT_EVERYWHERE for each in first.values() if each)
    for key, prevalence in stops.grid.items() if first else ():
        yield key, {score: each and each.at(prevalence) for score, each in first.items()}, fitted


@dataclass
class Calibrations:
    """`shared` holds the risk thresholds and the benefit of treating all, which depend only on the prevalence."""

    question: Question
    stops: Stops
    all_thresholds: bool
    shared: dict[str, Json] = field(default_factory=dict)

    def of_group(self, sections: Sequence[Section]) -> Json | None:
        return {key: self._at(scores, fitted) for key, scores, fitted in _judged(sections, self.stops)} or None

    def _bins(self, judged: Judged) -> int:
        """The classes are balanced in the bins, so three of the smaller class for each bin give it five rows."""
        return BINS if self.all_thresholds else min(max(min(judged.evidence.sizes) // 3, 1), BINS)

    def _at(self, scores: Scores, fitted: bool) -> Json:
        judged = {score: each for score, each in scores.items() if each}
        bins = {score: each.reliability(self._bins(each), self.question.confidence) for score, each in judged.items()}
        first = next(iter(judged.values()))
        return {
            "scores": [self._score(each, bins[score], fitted) if each else None for score, each in scores.items()],
            "risks": lines.risk_range(list(bins.values()), first.prevalence.value),
            "log": lines.is_rare(first.prevalence.value),
            "shift": str(_charts.shift_remark(first)),
        }

    def _score(self, judged: Judged, bins: Json, fitted: bool) -> Json:
        benefits, place = judged.net_benefit(), repr(judged.prevalence.value)
        self.shared.setdefault(place, {key: column(benefits[key]) for key in ("threshold", "net_benefit_all")})
        values = judged.values if fitted else dict.fromkeys(CALIBRATION_MEASURES) | {"brier": judged.brier}
        kept = bins if self.question.intervals else ("predicted", "observed")
        return {
            "values": {name: packing.number(value) for name, value in values.items()},
            "notes": [note.message for note in (judged.notes_on_values if fitted else judged.notes)],
            "bins": {key: column(bins[key]) for key in kept},
            "benefit": column(benefits["net_benefit"]),
            "place": place,
        }
