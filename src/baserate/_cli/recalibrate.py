"""`baserate recalibrate`"""

import os
from typing import Any

import click

from baserate._api.probabilities import recalibrate_file
from baserate._cli import files, options, values
from baserate._cli.printing import tell_notes
from baserate._cli.streams import tell


@options.command
@click.argument("file")
@click.option("--score", metavar="COLUMN", required=True, help="The column of probabilities.")
@options.training_prevalence(required=True)
@click.option(
    "--prevalence", type=values.ONE_PREVALENCE, required=True, help="The prevalence that the model will meet."
)
@click.option("--output", metavar="FILE", required=True, help="The new file.")
@click.option("--column", metavar="NAME", help="The new column's name.", show_default="SCORE_recalibrated")
@options.reading
@options.language
def recalibrate(file: str, score: str, output: str, **given: Any) -> None:
    """Shift probabilities to another prevalence, in a new file.

    The new file has one more column, and every other cell and row as it was.

    \b
    Example:
      baserate recalibrate scores.csv --score p --training-prevalence 50% \\
        --prevalence 1% --output shifted.csv
    """
    replaced = os.path.isfile(output)  # noqa: PTH113 (unlike Path's, it takes any name)
    column = f"{score}_recalibrated" if given["column"] is None else given["column"]
    prevalences = given["training_prevalence"], given["prevalence"]
    tell_notes(recalibrate_file(file, output, score, column, *prevalences, **options.present(given, *options.READING)))
    tell(files.wrote(output, replaced))
