"""`baserate sweep`"""

from collections.abc import Iterator
from typing import Any

import baserate as br
from baserate._cli import files, options
from baserate._cli.printing import emit
from baserate._results.public import inner
from baserate._tables import grids
from baserate._tables.blocks import Block, Grid
from baserate._text.messages import msg

_TELLING_PREVALENCE = 0.01


@options.command
@options.rates(required=True)
@options.prevalences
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
    test = br.from_rates(sensitivity=given["sensitivity"], specificity=given["specificity"])
    prevalences, notes = options.asked(given)
    table = test.sweep(prevalences or None, population=given["population"])

    def blocks() -> Iterator[Block]:
        example = test.at_prevalence(prevalences[0] if prevalences else _TELLING_PREVALENCE)
        yield msg(
            "Sensitivity (recall) {se:percent}, specificity {sp:percent}, prevalence {p:percent}: {sentence}",
            se=test.sensitivity,
            sp=test.specificity,
            p=example.prevalence,
            sentence=inner(example).sentence(given["population"], given["unit"]),
        )
        grid = grids.of_rows(table.to_dicts(), table.columns)
        headings = list(grid.cells[0])
        headings[1:3], headings[-2] = [str(msg("cases")), str(msg("others"))], str(msg("PPV"))
        yield Grid([headings, *grid.cells[1:]], grid.right)
        yield msg(
            "Cases have the condition and the others do not. PPV (precision) is the share of positive tests that are "
            "right."
        )

    written = files.write_outputs(given, options.analysed(test, given, intervals=False))
    emit(given["format"], table.to_dicts, [*notes, *table.notes], blocks, written)
