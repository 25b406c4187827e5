"""`baserate recalibrate`"""

from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from baserate._jobs.recalibration.recalibrate import shifted_column
from baserate._outputs.terminal import files, options, values
from baserate._outputs.terminal.printing import print_notes, print_stderr
from baserate._outputs.terminal.program import WHERE_USED
from baserate._reading.columns import Columns
from baserate._reading.request import FileOptions, MissingValues
from baserate._wording.messages import Note, msg


@options.command("recalibrate")
@click.argument("file")
@click.option("--score", metavar="COLUMN", required=True, help="The column of probabilities.")
@options.training_prevalence(required=True)
@WHERE_USED.option(
    "--prevalence", type=values.ONE_PREVALENCE, required=True, help="The prevalence that the model will meet."
)
@click.option("--output", metavar="FILE", required=True, help="The new file.")
@click.option("--column", metavar="NAME", help="The new column's name.", show_default="SCORE_recalibrated")
@options.reading
@options.language
def recalibrate_command(file: str, score: str, output: str, **given: Any) -> None:
    """Shift probabilities to another prevalence, in a new file.

    The new file has one more column, and every other cell and row as it was.

    \b
    Example:
      baserate recalibrate scores.csv --score p --training-prevalence 50% \\
        --prevalence 1% --output shifted.csv
    """
    from baserate._jobs.recalibration.append import append_column

    said, notes = files.written_message(output), []

    def compute(columns: Columns) -> NDArray[np.float64]:
        shifted = shifted_column(columns, score, given["training_prevalence"], given["prevalence"])
        if lacking := int(np.isnan(shifted).sum()):
            text = msg(
                "{name:quote} is missing in {n:# row|# rows}. The new column is empty there.", name=score, n=lacking
            )
            notes.append(Note("missing_scores", text))
        return shifted

    name = f"{score}_recalibrated" if given["column"] is None else given["column"]
    reading = FileOptions(**options.present(given, *options.FILE_OPTIONS))
    missing = MissingValues.of(given["missing_values"])
    read = append_column(file, output, score=score, name=name, compute=compute, options=reading, missing=missing)
    print_notes([*read, *notes])
    print_stderr(said)
