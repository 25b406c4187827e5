"""How a cut-off was chosen from the data, kept so that the choice can be repeated in resamples."""

from dataclasses import dataclass, field

from baserate._stats import thresholds
from baserate._stats.tally import Study, Tally
from baserate._text.messages import msg
from baserate._text.progress import progress


@dataclass(frozen=True, eq=False)
class Choice:
    tally: Tally
    rule: thresholds.Rule
    corner: int
    _by_seed: dict[int, Study] = field(default_factory=dict)

    def out_of_bag(self, seed: int) -> Study:
        if seed not in self._by_seed:
            with progress(msg("Choosing the cut-off again in resamples"), 1) as advance:
                self._by_seed[seed] = thresholds.out_of_bag(self.tally, self.rule, self.corner, seed, advance)
        return self._by_seed[seed]
