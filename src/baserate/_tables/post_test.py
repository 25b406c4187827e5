"""What each result means for a patient, in a clinician's words."""

from collections.abc import Iterator

from baserate._analysis import Confidence
from baserate._analysis.post_test import PostTest, result_name
from baserate._tables import grids, unverified
from baserate._tables.blocks import Block, Grid
from baserate._text import numbers
from baserate._text.messages import Message, Option, msg, sentences
from baserate._text.safe import printable

AFTER = "post_test_probability"


def _before(found: PostTest, advising: bool) -> Message:
    if found.prevalence.cohort and advising:
        return msg(
            "Before the test, the probability of the condition is {p:percent}, as in the sample. For your own "
            "patient's, give {option}.",
            p=found.prevalence.value,
            option=Option("prevalence"),
        )
    return msg("Before the test, the probability of the condition is {p}.", p=found.prevalence.describe())


def blocks(found: PostTest, confidence: Confidence, *, advising: bool = True) -> Iterator[Block]:
    observed = {result.key: result.estimates(confidence) for result in found.results}
    corrected = {result.key: result.corrected(confidence) for result in found.results}
    estimates = {key: corrected[key] or each for key, each in observed.items()}
    lead = [_before(found, advising)]
    if list(estimates)[:2] == ["positive", "negative"]:
        positive, negative = (grids.estimate_text(AFTER, estimates[key][AFTER]) for key in ("positive", "negative"))
        lead.append(
            msg(
                "After a positive result it is {positive}, and after a negative one {negative}.",
                positive=positive,
                negative=negative,
            )
        )
    if list(estimates)[:3] == ["rule_out", "grey_zone", "rule_in"]:
        share = grids.estimate_text("share", estimates["grey_zone"]["share"])
        lead.append(msg("The grey zone holds {share} of those tested.", share=share))
    yield sentences([*lead, *found.about, *unverified.caption(found.remarks)])
    headings = msg("result"), msg("probability after"), grids.APPARENT, msg("likelihood ratio"), msg("share")
    rows = [[*map(str, headings), str(msg("cases/controls"))]]
    for result in found.results:
        each = estimates[result.key]
        rows.append(
            [
                printable(str(result_name(result.key))),
                grids.estimate_text(AFTER, each[AFTER]),
                grids.bare_text(AFTER, observed[result.key][AFTER] if corrected[result.key] else None),
                grids.estimate_text("lr", each["lr"]),
                # The zone between two cut-offs has no correction, and the shares must sum to one.
                grids.estimate_text(
                    "share", float((observed[result.key] if "grey_zone" in observed else each)["share"])
                ),
                "/".join(map(numbers.count, result.counts or ())),
            ]
        )
    yield Grid.filled(rows)


def closing(found: PostTest, confidence: Confidence) -> str:
    said = [msg("The share is of all who are tested.")]
    table = found.results[0].point.table
    if table.observed and not table.counts_rows:
        said.append(msg("Cases and controls are weighted."))
    if table.has_intervals:
        said.append(msg("In parentheses, {level:percent} intervals.", level=confidence.level))
    return sentences(said)
