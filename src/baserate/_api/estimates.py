"""Estimating a prevalence from a count of positive tests."""

import math
from dataclasses import replace

from baserate._analysis import Confidence
from baserate._api.inputs import announce
from baserate._evidence.base_rate import Measurement
from baserate._results.matrix import ConfusionMatrix
from baserate._results.prevalence import PrevalenceEstimate
from baserate._results.public import inner
from baserate._text import checks
from baserate._text.messages import Message, bad_input, msg
from baserate._text.note import Note


def clipping_notes(found: Measurement, by_chance: Message, beyond_chance: Message) -> list[Note]:
    if found.basis.raw == found.value:
        return []
    text = msg(
        "The estimate was {raw:percent}, and was clipped to {value:percent}. {cause}",
        raw=found.basis.raw,
        value=found.value,
        cause=beyond_chance if math.isnan(found.estimate(Confidence()).low) else by_chance,
    )
    return [Note("clipped", text)]


def estimate_prevalence(test: ConfusionMatrix, *, tested_positive: int, tested: int) -> PrevalenceEstimate:
    """The true prevalence behind a count of positive tests (Rogan and Gladen).

    Args:
        test: The test. If it has counts, the interval includes the uncertainty of its sensitivity and specificity
            (the method "joint"). Otherwise they are taken as known ("exact" or "wilson"). If its own data chose
            its cut-off, they are corrected for that first.
        tested_positive: How many tested positive.
        tested: How many were tested.

    Examples:
        >>> test = br.from_rates(sensitivity=0.9, specificity=0.8)
        >>> br.estimate_prevalence(test, tested_positive=2070, tested=10_000).value
        0.01
    """
    if not isinstance(test, ConfusionMatrix):
        raise bad_input(
            "test is a {kind}. Pass the result of from_counts, from_rates or at_threshold.", kind=type(test).__name__
        )
    tested_positive, tested = checks.part_of("tested_positive", tested_positive, "tested", tested)
    point = inner(test).best(Confidence())
    if not point.cells.cross > 0:
        raise bad_input(
            "With sensitivity {se:number} and specificity {sp:number}, the test is no better than chance, so its "
            "results say nothing about prevalence. The two must sum to more than 1.",
            se=point.value("sensitivity"),
            sp=point.value("specificity"),
        )
    found = point.table.survey(point.cells, tested_positive, tested)
    if point.table.chosen_by and found.survey:
        found = replace(found, basis=found.survey.centred())
    notes = clipping_notes(
        found,
        msg("Chance can cause that, and so can a sensitivity or specificity that does not hold for these people."),
        msg(
            "That is beyond chance: the test's sensitivity or specificity does not hold for these people, so there is "
            "no sound interval."
        ),
    )
    if not point.table.observed:
        notes.append(
            Note(
                "rates_taken_as_known",
                msg(
                    "Sensitivity and specificity were taken as exact. Give the validation counts to include their "
                    "uncertainty."
                ),
            )
        )
    announce(tuple(note for note in notes if note.code != "rates_taken_as_known"))
    return PrevalenceEstimate(replace(found, notes=tuple(notes)))
