"""The whole sample's prevalence, as its groups share it: an estimate, with the uncertainty that its design gives."""

from dataclasses import dataclass, field

from baserate._evidence.assumed import NO_SAMPLE
from baserate._evidence.at_cut_off import Table
from baserate._evidence.base_rate import BaseRate, Measurement
from baserate._evidence.estimate import Confidence, Estimate
from baserate._evidence.evidence import Evidence
from baserate._stats.prevalence import Counted
from baserate._text.messages import Message, msg


@dataclass(frozen=True)
class _OfWholeSample(Measurement):
    """Its basis has the effective counts, for draws."""

    table: Table = field(kw_only=True, compare=False)

    @property
    def value(self) -> float:
        return self.table.own_prevalence.value

    @property
    def methods(self) -> tuple[str, ...]:
        return self.table.methods("prevalence", self.table.own_prevalence)

    def estimate(self, confidence: Confidence) -> Estimate:
        found = self.table.interval("prevalence", self.table.own_prevalence, confidence)
        assert found is not None
        return confidence.estimate("prevalence", found.limits, found.method, found.notes)

    def describe(self) -> Message:
        return msg("{p:percent} (estimated in the whole sample)", p=self.value)


def shared_prevalence(whole: Evidence, level: float) -> BaseRate:
    sample, own = whole.sampled(NO_SAMPLE), whole.own_prevalence
    table = sample.table_of(sample.tally.study_at(0))
    cases, others = table.trials("prevalence", own, level) or (table.cells.positive, table.cells.negative)
    # A class's rates err all but independently of its size, so the groups may take this as from another sample.
    return BaseRate(own.share, "measured", _OfWholeSample(Counted(cases, cases + others), table=table))
