"""`baserate matrix`"""

from typing import Any

from baserate._api.tables import from_counts
from baserate._cli import files, options, story
from baserate._results import analysis


@options.command
@options.cells(required=True)
@options.people
@options.intervals
@options.pictures
@options.output
def matrix(**given: Any) -> None:
    """Every measure of a 2x2 table, at any prevalence.

    \b
    Example:
      baserate matrix --tp 26 --fp 14 --fn 15 --tn 58 --prevalence 1%
    """
    files.check_outputs(given)
    test = from_counts(**options.present(given, *options.CELLS))
    story.present(given, analysis.of_matrix(test, *options.analysis_options(given)), analysis.MATRIX_KEYS)
