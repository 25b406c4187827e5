"""How a cut-off was chosen from the data, kept so that the choice can be repeated in resamples."""

from dataclasses import dataclass, field

from baserate._results.note import Note
from baserate._stats.optimism import Optimism, optimism
from baserate._stats.tally import Tally
from baserate._stats.thresholds import Rule
from baserate._text.labels import label
from baserate._text.messages import ByInterface, msg

# What can be read off a curve where one rate is held.
READINGS = {"specificity": ("sensitivity", "ppv"), "sensitivity": ("specificity", "ppv")}


@dataclass(frozen=True, eq=False)
class Choice:
    tally: Tally
    rule: Rule
    corner: int
    _by_seed: dict[int, Optimism] = field(default_factory=dict)

    @property
    def correctable(self) -> bool:
        return min(self.tally.n_positive, self.tally.n_negative) > 1

    def notes_on(self, measure: str) -> list[Note]:
        """People take the other rate's interval for one along the curve, at the rate that they asked for."""
        held, goal = self.rule.name, self.rule.goal
        if goal is None or measure not in READINGS.get(held, ()):
            return []
        call = f"curve.interval({READINGS[held][0]!r}, at_{held}={float(goal)})"
        text = msg(
            "Intervals at the cut-off are for that very cut-off, whose true {held} is not exactly {goal:exact}. For "
            "those at exactly {goal:exact}, see {where}.",
            held=label(held),
            goal=float(goal),
            where=ByInterface(call, msg("the rows along the curve")),
        )
        return [Note("at_this_threshold", text)] if 0 < goal < 1 else []

    def optimism(self, seed: int) -> Optimism:
        if seed not in self._by_seed:
            self._by_seed[seed] = optimism(self.tally, self.rule, self.corner, seed)
        return self._by_seed[seed]
