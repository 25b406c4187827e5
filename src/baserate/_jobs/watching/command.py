"""`baserate watch`"""

from typing import Any

import click

from baserate._outputs.terminal import files, options, values
from baserate._outputs.terminal.printing import emit
from baserate._outputs.terminal.program import GATHERING, MONEY, OUTPUT, SHIPPING, WHERE_USED
from baserate._reading.request import NAN_POLICIES


@options.command("watch")
@click.argument("file")
@click.argument("more", nargs=-1, metavar="[FILE]...")
@click.option("--decision", metavar="FILE", required=True, help="The stored decision to watch.")
@click.option(
    "--period",
    metavar="COLUMN",
    multiple=True,
    required=True,
    help="Each row's date, time or period: a column or a partition. Repeat it for year, month and day.",
)
@click.option("--every", metavar="[hour|day|week|month]", help="What to cut dates into.", show_default="day")
@options.labels(required=False)
@click.option("--score", metavar="COLUMN", help="The score, if it is not the one that the decision names.")
@WHERE_USED.option("--prevalence", type=values.ONE_PREVALENCE, help="The one to expect, in place of the decision's.")
@options.miss_cost
@MONEY.option("--alert-cost", type=values.POSITIVE, help="What every alert costs, if the decision does not say.")
@SHIPPING.option(
    "--require",
    metavar="CONDITION",
    multiple=True,
    help="Also exit with 1 unless this holds in each period, as in 'recall.high>=0.4'. Can be repeated.",
)
@GATHERING.option(
    "--delay",
    type=values.Value("DAYS", values.read_number),
    help="How late a label can be; in periods, if those are not dates. By default, the data show it.",
)
@GATHERING.option(
    "--audit", metavar="FILE", help="A labelled sample of these data, which stands for the unflagged rows."
)
@GATHERING.option("--audit-label", metavar="COLUMN", help="Its column of labels.", show_default="label")
@GATHERING.option(
    "--unverified",
    type=values.choice(["reweight"]),
    help="Take the rows with a label as a random sample of the alerts, and of the others, without testing that.",
)
@options.weights
@options.cluster
@options.level
@GATHERING.option(
    "--nan-policy",
    type=values.choice(NAN_POLICIES),
    help="Leave out rows with no score or period, or refuse them.",
    show_default="raise",
)
@options.reading
@options.stream
@options.plot
@OUTPUT.option("--report", metavar="FILE", help="Write an HTML page that works offline.")
@options.output
def watch_command(file: str, more: tuple[str, ...], **given: Any) -> None:
    """A model in production: was it the prevalence, or the model?

    It gives each period a verdict, and exits with 1 if the model is shown to be worse than its decision expected.

    \b
    Example:
      baserate watch days --decision decision.json --label fraud --period day
    """
    from baserate._jobs.watching.watch import watch

    files.check_outputs(given | {"file": file, "more": [*more, *filter(None, [given["audit"]])]})
    converted: dict[str, Any] = {**options.labels_and_weights(given), "data": [file, *more] if more else file}
    found = watch(given["label"], given["score"], **options.keywords_of(watch, given) | converted)
    written = [*files.draw(given, found.page), *files.report({"report": given["report"]}, found)]
    emit(given["format"], found.to_dicts, found.notes, found.blocks, written, found.verdict)
