"""`baserate matrix`"""

from typing import Any

import baserate as br
from baserate._cli import files, options, printing


@options.command
@options.cells(required=True)
@options.prevalences
@options.intervals
@options.requirements
@options.paper
@options.pictures
@options.output
def matrix(**given: Any) -> None:
    """Every measure of a 2x2 table, at any prevalence.

    \b
    Example:
      baserate matrix --tp 26 --fp 14 --fn 15 --tn 58 --prevalence 1%
    """
    files.check_outputs(given)
    test = br.from_counts(**options.present(given, *options.CELLS))
    printing.present(given, options.analysed(test, given, intervals=not given["no_intervals"]))
