"""`baserate sweep`"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from baserate._api.tables import from_rates
from baserate._cli import files, options
from baserate._cli.printing import Block, Grid, emit
from baserate._results import analysis
from baserate._results.matrix import plain_sentence
from baserate._text.messages import msg

_TELLING_PREVALENCE = 0.01


@options.command
@options.rates(required=True)
@options.people
@options.pictures
@options.output
def sweep(**given: Any) -> None:
    """A test's worth at each prevalence, from its two rates.

    Without --prevalence, it takes 29 prevalences, dense near 0 and 100%.

    \b
    Example:
      baserate sweep --sensitivity 0.9 --specificity 0.8 --plot sweep.png
    """
    files.check_outputs(given)
    test = from_rates(sensitivity=given["sensitivity"], specificity=given["specificity"])
    chosen, notes = options.analysis_options(given)
    prevalences: Any = chosen.settings or None
    table = test.sweep(prevalences, population=chosen.population)

    def blocks() -> Iterator[Block]:
        example = test.at_prevalence(prevalences[0] if prevalences else _TELLING_PREVALENCE)
        yield msg(
            "Sensitivity (recall) {se:percent}, specificity {sp:percent}, prevalence {p:percent}: {sentence}",
            se=test.sensitivity,
            sp=test.specificity,
            p=example.prevalence,
            sentence=plain_sentence(example, chosen.population),
        )
        cells, right = table._grid(whole=True)
        cells[0][1:3], cells[0][-2] = [str(msg("cases")), str(msg("others"))], str(msg("PPV"))
        yield Grid(cells, right)
        yield msg(
            "Cases have the condition and the others do not. PPV (precision) is the share of positive tests that are "
            "right."
        )

    files.write_outputs(given, analysis.of_matrix(test, replace(chosen, intervals=False), notes))
    emit(given["format"], table.to_dicts(), [*notes, *table.notes], blocks)
