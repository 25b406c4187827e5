"""The command line, which lists every job's commands."""

import click

from baserate._app.command import app
from baserate._jobs.classes.command import classes
from baserate._jobs.combining.command import combine_command
from baserate._jobs.evaluate.commands import evaluate_command, explore, matrix, sweep
from baserate._jobs.patient.command import patient
from baserate._jobs.planning.command import plan
from baserate._jobs.pooling.command import pool_command
from baserate._jobs.prevalence.command import estimate
from baserate._jobs.recalibration.command import recalibrate_command
from baserate._jobs.sampling.command import sample_command
from baserate._jobs.watching.command import watch_command
from baserate._outputs.terminal.program import Program
from baserate._version import __version__
from baserate._wording.messages import msg


@click.group(
    "baserate",
    cls=Program,
    # The README and the manual's first page list the commands under the same headings.
    sections=[
        (msg("Commands for everyone"), [app, evaluate_command, matrix, sweep, explore, estimate]),
        (msg("Commands for medical researchers"), [plan, patient, combine_command, pool_command]),
        (msg("Commands for machine learning engineers"), [sample_command, watch_command, classes, recalibrate_command]),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="baserate", message="%(prog)s %(version)s", help="Show the version.")
def main() -> None:
    """What a diagnostic test or classifier is worth at any prevalence.

    \b
    Example:
      baserate sweep --sensitivity 0.9 --specificity 0.8
    """
