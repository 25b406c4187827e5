"""Two tests in a programme: everybody takes the first, and those whom it does not settle take the second."""

from dataclasses import dataclass, replace

import numpy as np

from baserate._evidence.at_cut_off import Table
from baserate._evidence.joined import Joined, Part
from baserate._evidence.panel import Pair, Panel
from baserate._evidence.sampled import Sampled
from baserate._evidence.table import SampledTable
from baserate._stats import counting
from baserate._stats.blocks import Array
from baserate._stats.overlap import LEAST, MOST
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note

RULES = ("and", "or")
RULE_TEXTS = {
    "and": msg("Positive if both tests are: those positive on the first take the second."),
    "or": msg("Positive if either test is: those negative on the first take the second."),
}
ASSUMPTION = msg("The two tests are assumed to err independently, among those with the condition and those without.")
# If the second test lacks in more than this share of those with one first result, its own rates are unknown.
_MOST_UNTESTED = 0.1
_ONE_SIDED = 0.5


@dataclass(frozen=True, eq=False)
class TwoTests:
    """`second` has two tables: one flags those who go on and test positive, and the other those who test negative.

    `scenarios` has the table of the two together under other assumptions.
    """

    rule: str
    first: Part
    second: tuple[Table, Table]
    together: Table
    scenarios: dict[str, Table]
    notes: tuple[Note, ...] = ()

    @property
    def goes_on(self) -> bool:
        """The first test's result after which the second is taken."""
        return self.rule == "and"

    @property
    def assumes_independence(self) -> bool:
        return "worst_case" in self.scenarios


def _together(parts: tuple[Part, Part], rule: str, text: Message, *, shared: bool) -> Joined:
    goes_on = rule == "and"
    return Joined(parts, (goes_on, goes_on), goes_on, (RULE_TEXTS[rule], text), shared)


def _in_turn(together: Joined) -> tuple[Table, Table]:
    positive, negative = (replace(together, results=(together.flags, each), flags=True) for each in (True, False))
    return positive, negative


def of_separate(parts: tuple[Part, Part], rule: str, *, shared: bool) -> TwoTests:
    together = _together(parts, rule, ASSUMPTION, shared=shared)
    worst = (LEAST, MOST) if together.flags else (MOST, LEAST)
    texts = {
        "worst_case": (worst, msg("The two tests' errors are taken to overlap in the worst way that is possible.")),
        "best_case": (worst[::-1], msg("The two tests' errors are taken to overlap in the best way that is possible.")),
    }
    scenarios: dict[str, Table] = {
        name: replace(together, links=links, description=(RULE_TEXTS[rule], text))
        for name, (links, text) in texts.items()
    }
    return TwoTests(rule, parts[0], _in_turn(together), together, scenarios)


def _flagging(score: Sampled, flagged: list[Array], kept: list[Array] | None = None) -> SampledTable:
    """The table of a test that flags these of the score's positives and negatives, among those that are `kept`."""
    rows = [
        replace(side, scores=mask.astype(np.int8))
        for side, mask in zip(score.counted.rows(msg("Combining tests")), flagged, strict=True)
    ]
    if kept:
        rows = [side.take(mask) for side, mask in zip(rows, kept, strict=True)]
    positives, negatives = rows
    study = counting.count_results(positives, negatives)
    return SampledTable(study, score.design, score.sample, (positives.rows, negatives.rows))


def _results(panel: Panel, name: str, among: Sampled) -> tuple[list[Array], list[Array]]:
    """For the positives and the negatives that have the score `among`: who is flagged by this one, and who lacks it."""
    score, flagged, lacking = panel.scores[name], [], []
    cut = score.scale.cut(panel.thresholds[name])
    for i, side in enumerate(score.counted.rows(msg("Combining tests"))):
        has = score.counted.present[i] if score.counted.present else np.ones(len(side.scores), bool)
        calls = np.zeros(len(has), bool)
        calls[has] = side.scores >= cut
        kept = among.counted.present[i] if among.counted.present else slice(None)
        flagged.append(calls[kept])
        lacking.append(~has[kept])
    return flagged, lacking


def _shares(score: Sampled, marked: list[Array], among: list[Array]) -> list[float]:
    """In each class of the score's rows. That of nobody is 0."""
    sides = zip(score.counted.by_class or (), marked, among, strict=True)
    return [side.take(mask & part).rows / max(side.take(part).rows, 1) for side, mask, part in sides]


def _require_order(panel: Panel, pair: Pair, goes_on: bool) -> None:
    """A first test that mostly lacks where the second would have settled was really the second."""
    score = panel.scores[pair[1]]
    (_, lacking), (flagged, _) = (_results(panel, name, score) for name in pair)
    settled, sent = (_shares(score, lacking, [mask == result for mask in flagged]) for result in (not goes_on, goes_on))
    if abs(np.mean(settled) - np.mean(sent)) > _ONE_SIDED:
        raise bad_input(
            "Whether a row has {a:quote} depends on its {b:quote}, so {b:quote} seems to be the first test. Give "
            "them in that order.",
            a=pair[0],
            b=pair[1],
        )


def of_panel(panel: Panel, pair: Pair, rule: str) -> TwoTests:
    """A row needs the second result only if the first sends it on, as in a programme's own records."""
    if loose := [name for name in pair if name not in panel.thresholds]:
        raise bad_input(
            "Combining needs a cut-off for {name:quote}, fixed in advance. Give it with {option}.",
            name=loose[0],
            option=Option("threshold"),
        )
    score, goes_on = panel.scores[pair[0]], rule == "and"
    (firsts, _), (seconds, lacking) = (_results(panel, name, score) for name in pair)
    sent = [mask == goes_on for mask in firsts]
    first, scenarios = Part.of(_flagging(score, firsts)), dict[str, Table]()
    _require_order(panel, pair, goes_on)
    if all(share <= _MOST_UNTESTED for part in (sent, [~on for on in sent]) for share in _shares(score, lacking, part)):
        alone = Part.of(panel.scores[pair[1]].table_at(panel.thresholds[pair[1]]))
        scenarios["if_independent"] = _together((first, alone), rule, ASSUMPTION, shared=True)
    lost = [gone & on for gone, on in zip(lacking, sent, strict=True)]
    if any(mask.any() for mask in lost):
        after = _flagging(score, seconds, [on & ~gone for gone, on in zip(lacking, sent, strict=True)])
        return _with_gaps(score, pair, rule, (first, Part.of(after)), lost, scenarios)
    positive, negative = (
        _flagging(score, [on & (second == result) for on, second in zip(sent, seconds, strict=True)])
        for result in (True, False)
    )
    together = positive if goes_on else _flagging(score, list(map(np.logical_or, firsts, seconds)))
    return TwoTests(rule, first, (positive, negative), together, scenarios)


def _with_gaps(
    score: Sampled, pair: Pair, rule: str, parts: tuple[Part, Part], lost: list[Array], scenarios: dict[str, Table]
) -> TwoTests:
    """The second part is the second test among those who were sent on. Its rates multiply the first's exactly."""
    after = parts[1].cells
    if not (after.positive and after.negative):
        raise bad_input(
            "{a:quote} and {b:quote} cannot be combined: in one class, no row that needs the second result has it. "
            "Check their order and {option}.",
            a=pair[0],
            b=pair[1],
            option=Option("rule"),
        )
    text = msg(
        "{name:quote} has no result in {n:# row|# rows} that the first test sent on. Each is taken to be like the "
        "others of its class that were sent on.",
        n=sum(side.take(mask).rows for side, mask in zip(score.counted.by_class or (), lost, strict=True)),
        name=pair[1],
    )
    together = _together(parts, rule, text, shared=score.clustering is not None)
    return TwoTests(rule, parts[0], _in_turn(together), together, scenarios, (Note("second_test_missing", text),))
