"""`baserate classes`"""

import re
from collections.abc import Sequence
from typing import Any

import click

import baserate as br
from baserate._analysis.question import POPULATION
from baserate._cli import files, options, values
from baserate._cli.printing import emit
from baserate._results.public import inner
from baserate._tables.classes import blocks
from baserate._text import checks
from baserate._text.messages import Option, bad_input
from baserate.plot import _figures


def _once_each(option: str, pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise bad_input(
                "{name:quote} is given more than once in {option}. Give it once.", name=name, option=Option(option)
            )
        found[name] = value
    return found


def _mix(texts: Sequence[str]) -> dict[str, float]:
    """A class's name may hold a comma, so a list is split only after a share."""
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
    return _once_each("prevalence", pairs)


def _names(texts: Sequence[str]) -> list[str] | None:
    """A class's name may hold a comma, so only a lone list is split."""
    return [name.strip() for name in (re.split("[,，、]", texts[0]) if len(texts) == 1 else texts)] or None


def _scores(texts: Sequence[str]) -> dict[str, str]:
    split = (text.partition("=") for text in texts)
    return _once_each("score", [(name, column or name) for name, _, column in split])


@options.command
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
@click.option(
    "--prevalence", metavar="CLASS=SHARE", multiple=True, help="The mix, as cat=2%,dog=90%,fox=8%. Can be repeated."
)
@click.option(
    "--population", type=values.POSITIVE, default=POPULATION, show_default=True, help="How many rows to count in."
)
@click.option("--plot", metavar="FILE", help="Draw the matrix as a heat map, in PNG, SVG, PDF, TIFF or EPS.")
@options.report
@options.amounts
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
    result = br.from_classes(
        given["label"],
        y_pred,
        classes=_names(given["classes"]),
        data=given["file"],
        sample_weight=given["weight"],
        nan_policy=given["nan_policy"] or "omit",
        **options.present(given, "frequency", *options.READING),
    )
    found = inner(result := result.at_prevalence(mix) if mix else result)
    written = files.draw(given, lambda: _figures.heat_map(found, population))
    written += files.report(given, result, population=population, **({} if confidence else {"confidence_level": None}))
    rows, notes = found.rows(confidence) if given["format"] in ("json", "csv") else ([], list(found.notes))

    def with_cells() -> list[dict[str, Any]]:
        return [*(row | {"predicted_class": None} for row in rows), *found.cell_rows(population)]

    emit(given["format"], with_cells, notes, lambda: blocks(found, population, confidence), written)
