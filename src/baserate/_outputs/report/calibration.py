"""The calibration of each group's scores at each slider stop. It needs the rows, so the script cannot move it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from baserate._core.analysis.analysis import Analysis, Test
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import Question
from baserate._core.base_rate import BaseRate
from baserate._core.results.calibration import BINS, Calibration
from baserate._outputs.figures import charts
from baserate._outputs.report import discretion, packing
from baserate._outputs.report.methods import writer_of
from baserate._outputs.report.packing import Json, SliderStops, column
from baserate._outputs.text.methods import paragraph


def _moved(finding: Finding, prevalence: BaseRate, question: Question) -> Finding:
    """Move a finding's calibration to another prevalence."""
    calibration = finding.calibration and finding.calibration.at_prevalence(prevalence)
    return replace(finding, question=question, prevalence=prevalence, calibration=calibration)


@dataclass
class Calibrations:
    """Packs each group's calibration. `shared` collects the risk thresholds and the benefit of treating all."""

    analysis: Analysis
    stops: SliderStops
    all_thresholds: bool
    shared: dict[str, Json] = field(default_factory=dict)

    def _by_stop(self, tests: Sequence[Test]) -> Iterator[tuple[str, Sequence[Finding]]]:
        """Yield each stop's findings, one at a time to save memory. Only those that were asked for have intervals."""
        asked = [
            each for each in zip(*(test.findings for test in tests), strict=True) if any(f.calibration for f in each)
        ]
        yield from ((str(self.stops.key(findings[0].prevalence)), findings) for findings in asked)
        plain = replace(self.analysis.question, intervals=False)
        for key, there in self.stops.grid.items() if asked else ():
            yield key, [_moved(each, there, plain) for each in asked[0]]

    def of_group(self, tests: Sequence[Test]) -> Json | None:
        found: Json = {"stops": {}, "methods": []}
        if not (self.all_thresholds or all(discretion.has_enough_of_each(test.first) for test in tests)):
            return found if self.analysis.question.calibration else None
        for key, findings in self._by_stop(tests):
            text = paragraph(writer_of(self.analysis, [Test(None, findings)]).calibration(smooth=False))
            found["methods"] += [] if text in found["methods"] else [text]
            found["stops"][key] = self._at(findings) | {"methods": found["methods"].index(text)}
        return found if found["stops"] else None

    def _bins(self, calibration: Calibration) -> Json:
        # Three of the smaller class for each bin give it at least five rows.
        bins = BINS if self.all_thresholds else min(max(min(calibration.evidence.sizes) // 3, 1), BINS)
        found = calibration.reliability_columns(bins, self.analysis.question.confidence)
        return found | {"share": calibration.bin_shares(bins)}

    def _at(self, findings: Sequence[Finding]) -> Json:
        bins = {each: self._bins(each.calibration) for each in findings if each.calibration}
        first = next(each.calibration for each in findings if each.calibration)
        return {
            "scores": [self._score(each, bins[each]) if each in bins else None for each in findings],
            "risks": charts.risk_range(list(bins.values()), first.base_rate.value),
            "log": charts.is_rare(first.base_rate.value),
            "shift": str(charts.shift_remark(first)),
        }

    def _score(self, finding: Finding, bins: Json) -> Json:
        calibration = finding.calibration
        assert calibration is not None
        thresholds, place = (
            calibration.risk_thresholds(finding.question.risk_thresholds),
            repr(calibration.base_rate.value),
        )
        benefits = calibration.net_benefit_columns(thresholds, finding.question.interval_options)
        self.shared.setdefault(place, {key: column(benefits[key]) for key in ("threshold", "net_benefit_all")})
        kept = bins if self.analysis.question.intervals else ("predicted", "observed", "share")
        return {
            "values": {name: packing.estimate(each) for name, each in finding.calibrated.items()},
            "means": {key: packing.number(bins[key] @ bins["share"]) for key in ("predicted", "observed")},
            "notes": [note.message for note in calibration.notes_on(finding.calibrated)],
            "bins": {key: column(bins[key]) for key in kept},
            "benefit": {key: column(benefits[key]) for key in ("net_benefit", "low", "high") if key in benefits},
            "place": place,
        }
