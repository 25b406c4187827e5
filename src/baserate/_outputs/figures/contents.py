"""What of an analysis a figure shows, and the phrases that its charts share."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from baserate._core.analysis.analysis import Analysis, Test
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import Detail, Question
from baserate._core.base_rate import UNKNOWN, BaseRate
from baserate._core.estimate import Confidence, Estimate, Estimates
from baserate._core.evidence.score import AssumedCurve
from baserate._core.results.calibration import Calibration
from baserate._core.results.curve import Curve
from baserate._core.results.display import estimate_text
from baserate._core.results.matrix import FIXED, ConfusionMatrix
from baserate._core.results.names import RATES
from baserate._formulas.binormal import Binormal
from baserate._outputs.text import phrases
from baserate._wording.labels import label, short_label
from baserate._wording.messages import msg
from baserate._wording.safe import printable

CORRECTED = msg("Estimates are corrected for the choice of cut-off")
USUAL_PREVALENCES = tuple(map(BaseRate.given, (0.5, 0.1, 0.01)))
_LONGEST_NAME = 80
_MOST_PREVALENCES = 6
_MOST_SCORES = 30


def binormal_through(point: ConfusionMatrix) -> Curve | None:
    """The binormal curve through a test's point, if there is one."""
    rates = point.value("sensitivity"), point.value("specificity")
    return Curve(AssumedCurve(Binormal.through(*rates)), UNKNOWN) if all(0 < rate < 1 for rate in rates) else None


def shortened(name: str, most: int = _LONGEST_NAME) -> str:
    """Shorten a long name by cutting out its middle, since such names tend to differ at their ends."""
    name, half = printable(name), most // 2
    return name if len(name) <= most else f"{name[:half]}…{name[1 - half :]}"


def named(name: str | None, text: object) -> str:
    return str(text if name is None else msg("{name}: {text}", name=shortened(name), text=text))


def capitalised(text: object) -> str:
    return str(text)[:1].upper() + str(text)[1:]


def measure_name(question: Question, measure: str) -> str:
    """Return a measure's clinical name without its synonym: "PPV", not "PPV (precision)"."""
    key = question.key(measure)
    return str(short_label(key) if key in (*RATES, "ppv") else label(key))


def limits(found: Estimate | float) -> tuple[float, float]:
    return (found.low, found.high) if isinstance(found, Estimate) else (math.nan, math.nan)


def rates_of(finding: Finding) -> Estimates:
    return finding.best(Detail(RATES, ()))


def listed(question: Question, found: Estimates) -> str:
    return str(msg(", ")).join(
        f"{measure_name(question, name)} {estimate_text(name, each)}" for name, each in found.items()
    )


def rates(finding: Finding) -> str:
    return listed(finding.question, rates_of(finding))


def predictive_values(finding: Finding) -> str:
    found = listed(finding.question, finding.best(Detail(("ppv", "npv"), ())))
    return named(str(msg("At a prevalence of {p:percent}", p=finding.prevalence.value)), found)


def cut_off(finding: Finding) -> str:
    """Write a cut-off, such as "≥ 0.22". A yes/no test has none."""
    return "" if finding.yes_no else printable(finding.cut_off_in_print)


def name_at_cut_off(finding: Finding) -> str:
    return f"{shortened(finding.score or str(label('score')))} {cut_off(finding)}".rstrip()


def headline(finding: Finding) -> str:
    """Write a title, such as "s100b ≥ 0.22: sensitivity 63.4% (46.9–77.9), specificity 80.6% (69.5–88.9)"."""
    text = msg("{rates}, corrected", rates=rates(finding)) if finding.corrected_matrix else rates(finding)
    if finding.evidence is None:
        return capitalised(text)
    return str(msg("{name}: {text}", name=name_at_cut_off(finding), text=text))


def how_chosen(findings: Iterable[Finding]) -> list[str]:
    found = phrases.how_chosen(findings)
    return [str(msg("Cut-off: {ways:semicolons}", ways=found))] if found else []


def interval_remark(
    confidence: Confidence | None, *, numbers: bool = False, bars: bool = False, bands: bool = False
) -> str:
    """Say what the parentheses, bars and bands show. It is empty if there are no intervals."""
    if confidence is None:
        return ""
    level, found = confidence.level, []
    if bars:
        found.append(msg("Bars and parentheses: {level:percent} CI", level=level))
    elif numbers:
        found.append(msg("Parentheses: {level:percent} CI", level=level))
    if bands:
        found.append(msg("Bands: pointwise {level:percent} CI", level=level))
    return str(msg(". ")).join(map(str, found))


def captions(findings: Iterable[Finding]) -> list[str]:
    sources = (each.evidence or (each.matrix.table if each.matrix else None) for each in findings)
    return list(dict.fromkeys(str(text) for source in sources if source for text in source.captions))


@dataclass(frozen=True, eq=False)
class FigureContents:
    """The parts of an analysis that a figure shows.

    The `lead` is the whole sample's first score and prevalence with a cut-off. A figure for a `journal` shows only what
    was observed or asked for. With `fixed_only`, curves show no cut-off that the data chose.
    """

    analysis: Analysis
    journal: bool = False
    fixed_only: bool = False

    @property
    def question(self) -> Question:
        return self.analysis.question

    @cached_property
    def _whole(self) -> list[Test]:
        return [test for test in self.analysis.tests if test.first.group is None]

    @cached_property
    def _lead(self) -> tuple[Test, Finding]:
        asked = [(test, finding) for test in self._whole for finding in test.asked]
        return next(pair for pair in (*asked, *((test, test.first) for test in self._whole)) if pair[1].matrix)

    @property
    def lead(self) -> Finding:
        return self._lead[1]

    @property
    def point(self) -> ConfusionMatrix:
        assert self.lead.best_matrix is not None
        return self.lead.best_matrix

    @cached_property
    def groups(self) -> dict[str | None, list[Finding]]:
        """Each group's scores, at the lead's prevalence."""
        found: dict[str | None, list[Finding]] = {None: []}
        scores = [test.first.score for test in self._whole[:_MOST_SCORES]]
        for test in self.analysis.tests:
            if test.first.score in scores:
                finding = next((each for each in test.asked if each.prevalence == self.lead.prevalence), test.first)
                found.setdefault(finding.group, []).append(finding)
        return found

    @property
    def scores(self) -> list[Finding]:
        return self.groups[None]

    @property
    def left_out(self) -> list[str]:
        text = msg("The first {shown} of {total:count} scores are drawn", shown=_MOST_SCORES, total=len(self._whole))
        return [str(text)] if len(self._whole) > _MOST_SCORES else []

    def assumes_curve(self, finding: Finding) -> bool:
        """Whether a finding is a table without scores, drawn with the binormal curve through its point."""
        if finding.evidence or finding.matrix is None or self.question.agreement or not finding.matrix.is_one_test:
            return False
        return not (self.journal and finding.matrix.table.has_intervals)

    def curve_of(self, finding: Finding) -> Curve | None:
        if finding.best_matrix and self.assumes_curve(finding):
            return binormal_through(finding.best_matrix)
        return None if finding.yes_no else finding.curve

    def point_of(self, finding: Finding) -> ConfusionMatrix | None:
        """Return the cut-off to mark. On an observed curve it is uncorrected, so that it lies on the curve."""
        point = finding.matrix if finding.evidence else finding.best_matrix
        return None if self.fixed_only and point and finding.evidence and point.threshold_rule != FIXED else point

    @property
    def marked_prevalences(self) -> list[float]:
        """The prevalences asked for at which the lead's cut-off holds, or else the result's own."""
        test = self._lead[0]
        held = [
            each for each in test.asked if each.matrix and each.matrix.typed_threshold == self.point.typed_threshold
        ]
        found = (each.prevalence.value for each in held or [self.lead] if each.prevalence.known)
        return list(dict.fromkeys(found))[:_MOST_PREVALENCES]

    @property
    def unmet_prevalences(self) -> list[float]:
        """The prevalences at which no cut-off of the lead's met the goal."""
        return [each.prevalence.value for each in self._lead[0].findings if each.unmet_goal]

    @property
    def prevalences(self) -> list[BaseRate]:
        """The prevalences at which to draw precision-recall curves; fewer if there are several scores."""
        own, asked = self._whole[0].first.prevalence, self.question.prevalences
        mine = [own] if own.known and all(own.share != other.share for other in asked) else []
        if len(self.scores) > 1:
            return list(asked[:2]) or mine
        if not asked and not (self.journal and mine):
            usual = [each for each in USUAL_PREVALENCES if not own.from_sample or each.value < own.value / 2]
            asked = [each for each in usual if each.share != own.share]
        return sorted([*mine, *asked][:_MOST_PREVALENCES], key=lambda each: -each.value)

    @cached_property
    def calibrations(self) -> dict[str | None, Calibration]:
        found: dict[str | None, Calibration] = {}
        for test in self._whole[:_MOST_SCORES]:
            for finding in test.asked or [test.first]:
                if finding.calibration:
                    found.setdefault(finding.score, finding.calibration)
        return found
