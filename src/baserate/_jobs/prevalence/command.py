"""`baserate estimate`"""

from collections.abc import Iterator
from typing import Any

import click

from baserate._core.base_rate import as_base_rate
from baserate._core.entry_points import from_scores
from baserate._core.estimate import Confidence
from baserate._core.results.display import measure_grid, measure_rows
from baserate._core.results.names import RATES
from baserate._jobs.prevalence.estimate import (
    OR_THE_MODEL,
    PrevalenceEstimate,
    estimate_prevalence,
    estimate_prevalence_from_scores,
)
from baserate._outputs.terminal import options, values
from baserate._outputs.terminal.printing import emit
from baserate._outputs.terminal.program import INTERVALS
from baserate._wording import checks
from baserate._wording.blocks import Block
from baserate._wording.messages import Note, Option, bad_input, msg, sentences
from baserate.errors import InputError

_SURVEY = ["tested_positive", "tested"]
_READING = ["nan_policy", *options.READING]
_SCORES = ["score", "reference_score"]
_OF_REFERENCE = ["label", "reference_score", "positive", "negative", "lower_is_positive", "weight", "frequency"]


def _from_file(file: str, given: options.Given) -> tuple[PrevalenceEstimate, list[Note]]:
    """The estimate, and the notes on reading its reference."""
    options.require(given, "score")
    reading: dict[str, Any] = {"nan_policy": "omit"} | options.present(given, *_READING)

    def without(*others: str | None) -> dict[str, Any]:
        """A missing value may be named for a column of the other file."""
        named = (given["missing_values"] or {}).items()
        return reading | {
            "missing_values": {column: each for column, each in named if not column or column not in others}
        }

    name, basis = checks.one_of(reference=given["reference"], training_prevalence=given["training_prevalence"])
    if name != "reference":
        options.refuse(given, _OF_REFERENCE, Option(name))
        return estimate_prevalence_from_scores(given["score"], data=file, training_prevalence=basis, **reading), []
    options.require(given, "label")
    if given["lower_is_positive"] is not None:
        checks.choice("lower_is_positive", given["lower_is_positive"], [*filter(None, map(given.get, _SCORES))])
    try:
        reference = from_scores(
            given["label"],
            given["reference_score"] or given["score"],
            data=basis,
            pos_label=given["positive"] or None,
            neg_label=given["negative"] or None,
            lower_is_positive=given["lower_is_positive"] is not None,
            sample_weight=given["weight"],
            frequency=given["frequency"],
            **without(None if given["reference_score"] in (None, given["score"]) else given["score"]),
        )
    except InputError as error:
        raise bad_input("In the reference: {text}", text=error) from None
    of_reference = {given[each] for each in ("label", "reference_score", "weight", "frequency")} - {given["score"]}
    found = estimate_prevalence_from_scores(given["score"], data=file, reference=reference, **without(*of_reference))
    return found, [Note(note.code, msg("In the reference: {text}", text=note)) for note in reference.evidence.notes]


@options.command("estimate")
@click.argument("file", required=False)
@click.option("--tested-positive", type=values.COUNT, help="How many tested positive.")
@click.option("--tested", type=values.COUNT, help="How many were tested.")
@options.rates()
@options.cells(required=False)
@click.option("--score", metavar="COLUMN", help="FILE's column of scores.")
@click.option("--reference", metavar="FILE", help="Labelled scores from the same model. The next options describe it.")
@options.labels(required=False)
@click.option("--reference-score", metavar="COLUMN", help="Its column of scores.", show_default="--score")
@click.option("--lower-is-positive", metavar="COLUMN", help="The score, if its low values point to the condition.")
@options.weights
@options.training_prevalence()
@options.level
@INTERVALS.option("--method", metavar="NAME", help="exact or wilson, which take sensitivity and specificity as known.")
@options.seed
@options.nan_policy
@options.reading
@options.output
def estimate(file: str | None, **given: Any) -> None:
    """The true prevalence, from positive tests or unlabelled scores.

    With a count of positive tests, describe the test by its rates, or better by the four cells of its validation
    study. With a FILE of scores, give a labelled --reference. --training-prevalence stands in for one only if the
    scores are well calibrated probabilities.

    \b
    Examples:
      baserate estimate --tested-positive 50 --tested 3330 \\
        --tp 130 --fn 27 --fp 16 --tn 3308
      baserate estimate live.csv --score p --reference test.csv --label y
    """
    test = None
    notes: list[Note] = []
    if file is None:
        options.require(given, *_SURVEY)
        about_files = ["score", "reference", "training_prevalence", *_OF_REFERENCE, *_READING]
        options.refuse(given, about_files, Option("tested_positive"))
        test = options.matrix_of(given)
        found = estimate_prevalence(test, **options.present(given, *_SURVEY))
    else:
        options.refuse(given, [*_SURVEY, *RATES, *options.CELLS], "FILE")
        found, notes = _from_file(file, given)
    confidence = options.confidence(given)
    estimates = found.estimates(confidence)
    if test:
        estimates |= test.at_prevalence(found).estimates(("ppv", "npv"), Confidence(confidence.level, confidence.seed))

    def blocks() -> Iterator[Block]:
        yield sentences(
            [msg("The prevalence is estimated at {p:percent}.", p=found.value), *([OR_THE_MODEL] if file else [])]
        )
        shown = {
            name: e for name, e in estimates.items() if name != "raw_prevalence" or found.raw_prevalence != found.value
        }
        yield measure_grid("", shown)

    notes += (note for note in found.notes if note != OR_THE_MODEL or given["format"] in ("json", "csv"))
    emit(given["format"], lambda: measure_rows(as_base_rate(found), estimates), notes, blocks)
