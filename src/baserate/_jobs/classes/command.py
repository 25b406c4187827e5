"""`baserate classes`"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from baserate._core.results.names import POPULATION
from baserate._jobs.classes.from_classes import from_classes
from baserate._outputs.terminal import files, options, values
from baserate._outputs.terminal.printing import emit
from baserate._outputs.terminal.program import OUTPUT, WHERE_USED
from baserate._wording import checks
from baserate._wording.messages import Option, bad_input

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _mix(texts: Sequence[str]) -> dict[str, float]:
    """Read the `CLASS=SHARE` lists of --prevalence. A name may hold a comma, so a list is split only after a share."""
    pairs = []
    for text in (text.replace("＝", "=") for text in texts):
        if not re.fullmatch(r"(?:[^=]+=[^=,，、]+[,，、])*.+=[^=,，、]+", text, re.DOTALL):
            raise bad_input(
                "{option} must give a class its share, as in {example}.",
                option=Option("prevalence", text),
                example=Option("prevalence", "cat=2%,dog=98%"),
            )
        found = re.findall(r"(.+?)=([^=,，、]+)(?:[,，、]|$)", text, re.DOTALL)
        pairs += [(name.strip(), values.read_share("prevalence", share)) for name, share in found]
    return checks.once_each("prevalence", pairs)


def _names(texts: Sequence[str]) -> list[str] | None:
    """Read --classes. It is split at commas only if it is given once, since a name may hold a comma."""
    return values.split_list(texts[0]) if len(texts) == 1 else [name.strip() for name in texts] or None


def _scores(texts: Sequence[str]) -> dict[str, str]:
    split = (text.replace("＝", "=").partition("=") for text in texts)
    return checks.once_each("score", [(name, column or name) for name, _, column in split])


@options.command("classes")
@click.argument("file")
@click.option("--label", metavar="COLUMN", required=True, help="The column of true classes.")
@click.option("--prediction", metavar="COLUMN", help="The column of predicted classes.")
@click.option(
    "--score",
    metavar="[CLASS=]COLUMN",
    multiple=True,
    help="Or each class's probability, of which the highest is the prediction. Repeat it for every class.",
)
@click.option(
    "--classes",
    metavar="A,B,C",
    multiple=True,
    help="Every class, in order. Needed only where one is named like NA, or two look alike. Can be repeated.",
)
@WHERE_USED.option(
    "--prevalence", metavar="CLASS=SHARE", multiple=True, help="The mix, as cat=2%,dog=90%,fox=8%. Can be repeated."
)
@WHERE_USED.option(
    "--population", type=values.POSITIVE, default=POPULATION, show_default=True, help="How many rows to count in."
)
@OUTPUT.option("--plot", metavar="FILE", help="Draw the matrix as a heat map, in PNG, SVG, PDF, TIFF or EPS.")
@options.report
@options.weights
@options.nan_policy
@options.level
@options.seed
@options.no_intervals
@options.reading
@options.output
def classes(**given: Any) -> None:
    """A classifier of several classes, at any mix of them.

    \b
    Example:
      baserate classes animals.csv --label animal --prediction guess \\
        --prevalence cat=2%,dog=90%,fox=8%
    """
    files.check_outputs(given)
    _, y_pred = checks.one_of(prediction=given["prediction"], score=_scores(given["score"]) or None)
    if given["score"]:
        options.refuse(given, ["classes"], Option("score"))
    mix, population = _mix(given["prevalence"]), given["population"]
    confidence = None if given["no_intervals"] else options.confidence(given)
    converted = {
        "classes": _names(given["classes"]),
        "data": given["file"],
        "sample_weight": given["weight"],
        "nan_policy": given["nan_policy"] or "omit",
    }
    result = from_classes(given["label"], y_pred, **options.keywords_of(from_classes, given) | converted)
    found = result.at_prevalence(mix) if mix else result

    def figure() -> "Figure":
        from baserate._jobs.classes.heat_map import heat_map_figure

        return heat_map_figure(found, population)

    written = files.draw(given, figure)
    written += files.report(given, found, population=population, **({} if confidence else {"confidence_level": None}))
    rows, notes = found.rows(confidence) if given["format"] in ("json", "csv") else ([], list(found.notes))

    def with_cells() -> list[dict[str, Any]]:
        return [*(row | {"predicted_class": None} for row in rows), *found.cell_rows(population)]

    emit(given["format"], with_cells, notes, lambda: found.blocks(population, confidence), written)
