"""Ranking many groups by how clearly each does worse than the whole sample. A small group needs a large shortfall."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from baserate._core.analysis.finding import Finding
from baserate._core.estimate import Confidence, Estimate, Estimates, value_of
from baserate._core.results.names import RATES
from baserate._formulas.measures import ratio
from baserate._formulas.proportions import z_for
from baserate._wording.labels import label, short_label
from baserate._wording.messages import Message, Note, msg


@dataclass(frozen=True)
class Shortfall:
    """A group's upper limit for one measure, which allows for all the groups, and the whole sample's value."""

    finding: Finding
    measure: str
    high: float
    whole: float

    @property
    def is_shown(self) -> bool:
        return self.high < self.whole

    @property
    def badness(self) -> float:
        """The least ratio of odds that the group falls short by. It is above 1 if the shortfall is shown."""
        return float(ratio(self.whole * (1 - self.high), self.high * (1 - self.whole))) if self.high < 1 else 0.0

    @property
    def measure_name(self) -> Message | str:
        return short_label(self.finding.question.key(self.measure))

    @property
    def note(self) -> Note:
        text = msg("This group is shown to be worse than the whole sample in {name}.", name=label(self.measure))
        return Note("worse_group", text, self.finding.score, self.finding.group)


def _shortfalls(finding: Finding, whole: Finding, strict: Confidence) -> Iterator[Shortfall]:
    """Judge a group by its two rates at a cut-off that all share, or else by its ROC area."""
    found: Estimates = {}
    usual: Estimates = {}
    if finding.matrix and whole.matrix and whole.is_fixed_for("ppv"):
        rates = [name for name in RATES if finding.has(name)]
        found, usual = finding.matrix.estimates(rates, strict), whole.matrix.estimates(rates, None)
    elif finding.curve and whole.curve:
        # An area's interval may be resampled, which at so strict a level takes too many draws. So it is stretched.
        confidence, span = finding.question.confidence, finding.question.span
        area, usual = (
            finding.curve.estimates(["roc_auc"], span, confidence)["roc_auc"],
            whole.curve.estimates(["roc_auc"], span, None),
        )
        if isinstance(area, Estimate):
            stretch = z_for(strict.level) / z_for(confidence.level)
            found = {"roc_auc": replace(area, high=area.value + stretch * (area.high - area.value))}
    for name, each in found.items():
        if isinstance(each, Estimate):
            yield Shortfall(finding, name, each.high, value_of(usual[name]))


def worst_first(wholes: Sequence[Finding], findings: Sequence[Finding]) -> dict[str, Shortfall | None]:
    """Return each group's worst shortfall over the scores and measures, or None if it has none, from the worst on."""
    by_score = {each.score: each for each in wholes}
    # Bonferroni's allowance for every limit that is looked at.
    strict = Confidence(1 - (1 - wholes[0].question.confidence.level) / (len(RATES) * len(findings)))
    found: dict[str, list[Shortfall]] = {}
    for each in findings:
        found.setdefault(str(each.group), []).extend(_shortfalls(each, by_score[each.score], strict))
    worst = {group: max(own, key=lambda each: each.badness, default=None) for group, own in found.items()}
    return dict(sorted(worst.items(), key=lambda item: item[1].badness if item[1] else -1, reverse=True))
