"""`baserate sample`"""

import shlex
from typing import Any

import click

from baserate._core.results.decision import load
from baserate._outputs.terminal import files, options, values
from baserate._outputs.terminal.printing import emit
from baserate._outputs.terminal.program import CUT_OFF, WHERE_USED
from baserate._wording.messages import Option, msg, sentences

_KEYS = ("rows", "labels", "flagged", "prevalence", "ppv_width", "sensitivity_width")


@options.command("sample")
@click.argument("file")
@click.argument("more", nargs=-1, metavar="[FILE]...")
@click.option("--score", metavar="COLUMN", help="The score to rank the rows by. Only its order matters.")
@click.option("--labels", type=values.COUNT, required=True, help="How many rows can be labelled.")
@click.option("--output", metavar="FILE", required=True, help="The rows to label, as .csv or .xlsx.")
@click.option("--add-to", metavar="FILE", help="An earlier sample. Its rows and labels are kept, and new ones follow.")
@click.option("--column", metavar="NAME", help="The new column's name.", show_default="label")
@options.scale_options
@CUT_OFF.option("--threshold", metavar="T", multiple=True, help="The cut-off that matters, if there is one.")
@CUT_OFF.option("--decision", metavar="FILE", help="Or a stored decision. It names its own score.")
@WHERE_USED.option(
    "--prevalence", type=values.ONE_PREVALENCE, help="The share of positives that you expect, for the forecast."
)
@options.seed
@options.nan_policy
@options.reading
@options.stream
@options.output
def sample_command(file: str, more: tuple[str, ...], **given: Any) -> None:
    """Choose which rows to label, when only a few can be.

    The new file has the chosen rows, with an empty label. Fill that in, and give the file to evaluate, which weights it
    to stand for all the rows.

    \b
    Example:
      baserate sample scores.csv --score s --threshold 0.9 --labels 2000 \\
        --output todo.xlsx
    """
    from baserate._jobs.sampling.sample import sample

    decision = None if given["decision"] is None else load(given["decision"])
    if (name := given["score"] or (decision.score if decision else None)) is None:
        raise click.MissingParameter(ctx=click.get_current_context(), param=click.Option(["--score"]))
    grades, said = options.grades_of(given, [name]).get(name), files.written_message(given["output"])
    converted: dict[str, Any] = {
        "data": [file, *more] if more else file,
        "decision": decision,
        "order": grades,
        "threshold": options.thresholds_of(given, [name]).get(name),
        "lower_is_positive": options.directions(given, [name]).get(name),
        "nan_policy": given["nan_policy"] or "omit",
    }
    forecast, label = (
        sample(name, **options.keywords_of(sample, given) | converted).forecast,
        given["column"] or "label",
    )
    words = [shlex.quote(given["output"]), Option("y_true", label), Option("y_score", name)]
    step = msg(
        "Fill in {name:quote} with 1 or 0, keep the other columns, and run: baserate evaluate {options}",
        name=label,
        options=" ".join(map(str, [*words, *(Option("order", each) for each in given["order"])])),
    )
    row = {key: getattr(forecast, key) for key in _KEYS}
    lead = msg("Chose {labels:count} of {rows:# row|# rows}.", **row)
    if given["add_to"]:
        lead = msg("With the earlier ones, the sample has {labels:count} of {rows:# row|# rows}.", **row)
    emit(given["format"], lambda: [row], forecast.notes, lambda: [sentences([lead, forecast.sentences])], [said, step])
