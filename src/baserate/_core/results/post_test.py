"""What each result of a test means for one patient, as rows and in a clinician's words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Confidence, Estimate, Estimates, columns_of, notes_of, value_of
from baserate._core.evidence.two_by_two import TwoByTwo
from baserate._core.results.display import APPARENT, Table, bare_text, estimate_text, reweighting_caption, table_of_rows
from baserate._formulas.measures import Cells, ratio
from baserate._reading.scale import as_given
from baserate._wording import numbers
from baserate._wording.blocks import Block, Grid
from baserate._wording.messages import Message, Note, Option, msg, sentences, unique
from baserate._wording.safe import printable

NO_INTERVALS = Note("no_counts", msg("There are no counts, and so no intervals. For those, give a study's own counts."))

_NAMES = {
    "positive": msg("positive"),
    "negative": msg("negative"),
    "rule_out": msg("rule out"),
    "grey_zone": msg("grey zone"),
    "rule_in": msg("rule in"),
    "indeterminate": msg("indeterminate"),
}

POST_TEST_PROBABILITY = "post_test_probability"

BEFORE = msg("Before the test, the probability of the condition is {p}.")
AFTER = msg("After a positive result it is {positive}, and after a negative one {negative}.")
GREY_SHARE = msg("The grey zone holds {share} of those tested.")
HEADINGS = (
    msg("result"),
    msg("probability after"),
    APPARENT,
    msg("likelihood ratio"),
    msg("share"),
    msg("cases/controls"),
)


def result_name(key: str) -> Message | str:
    return _NAMES.get(key, key)


def _with_value(found: Estimate | float | None, value: float, *, complement: bool, top: float) -> Estimate | float:
    """Give an estimate this value, and complement its limits if asked. A NaN value gets the limits 0 to `top`."""
    if not isinstance(found, Estimate):
        return value
    low, high = (1 - found.high, 1 - found.low) if complement else (found.low, found.high)
    low, high = (0.0, top) if math.isnan(value) else (min(low, value), max(high, value))
    return replace(found, value=value, low=low, high=high)


def estimates_after(
    table: TwoByTwo, prevalence: BaseRate, shares: Cells, found: Estimates, confidence: Confidence
) -> Estimates:
    """The probability after one result, its likelihood ratio and its share of people.

    `found` has PPV and LR+ for a positive result, or NPV and LR- for a negative one.
    """
    (predictive_value, likelihood), cleared = found.values(), "npv" in found
    ill, well = (shares.fn, shares.tn) if cleared else (shares.tp, shares.fp)
    # The share with a negative result is 1 minus the share with a positive or an indeterminate one.
    table, share = table.with_indeterminate_flagged if cleared else table, None
    if interval := table.interval("positive_rate", prevalence, confidence):
        limits = interval.limits._replace(value=float(1 - ill - well if cleared else ill + well))
        share = confidence.estimate("positive_rate", limits, interval.method, interval.notes)
    return {
        POST_TEST_PROBABILITY: _with_value(
            predictive_value, float(ratio(ill, ill + well)), complement=cleared, top=1.0
        ),
        "lr": _with_value(likelihood, value_of(likelihood), complement=False, top=math.inf),
        "share": _with_value(share, float(ill + well), complement=cleared, top=1.0),
    }


@dataclass(frozen=True)
class Outcome:
    """One result of a test: positive, negative, indeterminate, or a band of a score that starts at `threshold`.

    `counts` are its cases and controls. `corrected` is empty unless the data chose the cut-off.
    """

    key: str
    threshold: float | None
    counts: tuple[Any, Any] | None
    apparent: Estimates
    corrected: Estimates

    @property
    def best(self) -> Estimates:
        return self.corrected or self.apparent


@dataclass(frozen=True)
class PostTest:
    """The post-test probability of each result of one test, at one prevalence. `about` describes the cut-offs."""

    outcomes: Sequence[Outcome]
    table: TwoByTwo
    prevalence: BaseRate
    confidence: Confidence
    remarks: Sequence[Note]
    about: Sequence[Message]

    @property
    def notes(self) -> tuple[Note, ...]:
        of_intervals = (note for each in self.outcomes for found in each.apparent.values() for note in notes_of(found))
        notes = [*self.remarks, *(note for note in of_intervals if note.code != "at_this_threshold")]
        # Where a class is empty the shares are undefined too, and another note says so.
        known = (each for each in self.outcomes if not math.isnan(float(each.apparent["share"])))
        if empty := [result_name(each.key) for each in known if math.isnan(float(each.apparent["lr"]))]:
            text = msg(
                "Nobody had these results, so they have no estimate and any value is possible: {names:list}.",
                names=empty,
            )
            notes.append(Note("undefined", text))
        return unique(notes if self.table.has_intervals else [*notes, NO_INTERVALS])

    def rows(self) -> list[dict[str, Any]]:
        rows = []
        for each in self.outcomes:
            row = {**self.prevalence.columns, "result": each.key, "threshold": as_given(each.threshold)}
            row["n_positive"], row["n_negative"] = each.counts or (None, None)
            found = {name: columns_of(estimate) for name, estimate in each.apparent.items()}
            for name, ends in found.items():
                row |= {name: ends["value"], f"{name}_low": ends["low"], f"{name}_high": ends["high"]}
            row[f"corrected_{POST_TEST_PROBABILITY}"] = (
                float(each.corrected[POST_TEST_PROBABILITY]) if each.corrected else None
            )
            rows.append(row | {key: found[POST_TEST_PROBABILITY][key] for key in ("confidence_level", "method")})
        return rows

    def _pre_test_sentence(self) -> Message:
        if self.prevalence.from_sample:
            return msg(
                "Before the test, the probability of the condition is {p:percent}, as in the sample. For your own "
                "patient's, give {option}.",
                p=self.prevalence.value,
                option=Option("prevalence"),
            )
        return BEFORE.with_values(p=self.prevalence.describe())

    def blocks(self) -> Iterator[Block]:
        best, lead = {each.key: each.best for each in self.outcomes}, [self._pre_test_sentence()]
        if list(best)[:2] == ["positive", "negative"]:
            positive, negative = (
                estimate_text(POST_TEST_PROBABILITY, best[key][POST_TEST_PROBABILITY])
                for key in ("positive", "negative")
            )
            lead.append(AFTER.with_values(positive=positive, negative=negative))
        if list(best)[:3] == ["rule_out", "grey_zone", "rule_in"]:
            share = estimate_text("share", best["grey_zone"]["share"])
            lead.append(GREY_SHARE.with_values(share=share))
        yield sentences([*lead, *self.about, *reweighting_caption(self.remarks)])
        rows = [list(map(str, HEADINGS))]
        for each in self.outcomes:
            rows.append(
                [
                    printable(str(result_name(each.key))),
                    estimate_text(POST_TEST_PROBABILITY, each.best[POST_TEST_PROBABILITY]),
                    bare_text(POST_TEST_PROBABILITY, each.apparent[POST_TEST_PROBABILITY] if each.corrected else None),
                    estimate_text("lr", each.best["lr"]),
                    # The zone between two cut-offs has no correction, and the shares must sum to one.
                    estimate_text("share", float((each.apparent if "grey_zone" in best else each.best)["share"])),
                    "/".join(map(numbers.count, each.counts or ())),
                ]
            )
        yield Grid.filled(rows)

    @property
    def legend(self) -> list[Message]:
        said = [msg("The share is of all who are tested.")]
        if self.table.observed and not self.table.counts_rows:
            said.append(msg("Cases and controls are weighted."))
        return said

    @property
    def closing(self) -> str:
        intervals = msg("In parentheses, {level:percent} intervals.", level=self.confidence.level)
        return sentences([*self.legend, intervals] if self.table.has_intervals else self.legend)

    def as_table(self, source: object) -> Table:
        table = table_of_rows(self.rows(), self.notes, [*self.blocks(), self.closing])
        return PostTestTable(**vars(table), source=source, confidence=self.confidence)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PostTestTable(Table):
    """The rows of `post_test` or `strata`. It keeps the table or the bands that they are of, for a patient's report."""

    source: Any
    confidence: Confidence
