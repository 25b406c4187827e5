"""What of an analysis the charts are about."""

from dataclasses import dataclass
from functools import cached_property

from baserate._analysis import Analysis, BaseRate, CurveAt, Finding, Judged, Point, Question, Test, lines
from baserate._analysis.point import FIXED
from baserate._analysis.pooling import PooledPoint
from baserate._text.messages import msg

USUAL_PREVALENCES = tuple(map(BaseRate.given, (0.5, 0.1, 0.01)))
_MOST_PREVALENCES = 6
_MOST_SCORES = 30


@dataclass(frozen=True, eq=False)
class Subject:
    """The whole sample, led by the first score and prevalence asked for that have a cut-off.

    A `journal` gets only what was observed or asked for. With `fixed_only`, curves get no cut-off that the data chose.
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
        return next(pair for pair in (*asked, *((test, test.first) for test in self._whole)) if pair[1].point)

    @property
    def lead(self) -> Finding:
        return self._lead[1]

    @property
    def point(self) -> Point:
        assert self.lead.best_point is not None
        return self.lead.best_point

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
        """Whether it is a lone table that is drawn with the binormal curve through its point."""
        if (
            finding.evidence
            or finding.point is None
            or self.question.agreement
            or isinstance(finding.point, PooledPoint)
        ):
            return False
        return not (self.journal and finding.point.table.has_intervals)

    def curve_of(self, finding: Finding) -> CurveAt | None:
        if finding.best_point and self.assumes_curve(finding):
            return lines.assumed_through(finding.best_point)
        return None if finding.yes_no else finding.curve

    def point_of(self, finding: Finding) -> Point | None:
        """On a sample's curve it is the apparent one, since the corrected one would lie off it."""
        point = finding.point if finding.evidence else finding.best_point
        return None if self.fixed_only and point and finding.evidence and point.rule != FIXED else point

    @property
    def marks(self) -> list[float]:
        """The prevalences asked for at which the lead's cut-off holds, or else the result's own."""
        test = self._lead[0]
        held = [each for each in test.asked if each.point and each.point.threshold == self.point.threshold]
        found = (each.prevalence.value for each in held or [self.lead] if each.prevalence.known)
        return list(dict.fromkeys(found))[:_MOST_PREVALENCES]

    @property
    def missed(self) -> list[float]:
        """The prevalences at which no cut-off of the lead's met the goal."""
        return [each.prevalence.value for each in self._lead[0].findings if each.refusal]

    @property
    def prevalences(self) -> list[BaseRate]:
        """Those asked for, beside the result's own. Where several scores share the panel, fewer."""
        own, asked = self._whole[0].first.prevalence, self.question.prevalences
        mine = [own] if own.known and all(own.share != other.share for other in asked) else []
        if len(self.scores) > 1:
            return list(asked[:2]) or mine
        if not asked and not (self.journal and mine):
            usual = [each for each in USUAL_PREVALENCES if not own.cohort or each.value < own.value / 2]
            asked = [each for each in usual if each.share != own.share]
        return sorted([*mine, *asked][:_MOST_PREVALENCES], key=lambda each: -each.value)

    @cached_property
    def judged(self) -> dict[str | None, Judged]:
        found: dict[str | None, Judged] = {}
        for test in self._whole[:_MOST_SCORES]:
            for finding in test.asked or [test.first]:
                if finding.calibration:
                    found.setdefault(finding.score, finding.calibration)
        return found
