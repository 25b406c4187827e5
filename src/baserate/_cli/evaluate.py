"""`baserate evaluate`"""

from collections.abc import Sequence
from typing import Any

import click
from click.core import ParameterSource

import baserate as br
from baserate._analysis import ALTERNATIVES, CRITERIA, storing
from baserate._cli import columns, files, options, printing, scores, values
from baserate._results.public import inner
from baserate._text.messages import Option, bad_input

# The options that the library takes under the same name and as they are.
_PASSED_ON = (
    *("by", "unit", "criterion", "cost_ratio", "at_sensitivity", "at_specificity", "at_ppv", "bound"),
    *("min_specificity", "min_sensitivity", "alternative", "agreement", "calibration", "training_prevalence"),
    *("confidence_level", "method", "seed", "miss_cost", "alert_cost", "require"),
    *("at_npv", "exact_groups", "stream"),
)


def _derivation(texts: Sequence[str]) -> dict[str, list[str]] | None:
    found: dict[str, list[str]] = {}
    for text in texts:
        column, _, value = text.replace("＝", "=").partition("=")
        found.setdefault(column, []).append(value)
        if not (column and value) or len(found) > 1:
            raise bad_input(
                "{option} must name one column and its value, as in {example}. For more values of that column, "
                "repeat it.",
                option=Option("derive_on", text),
                example=Option("derive_on", "cohort=training"),
            )
    return found or None


def _margins(texts: Sequence[str]) -> float | dict[str, float] | None:
    found = {name: values.read_number("margin", value) for name, _, value in (text.rpartition("=") for text in texts)}
    if len(found) < len(texts) or ("" in found and len(found) > 1):
        raise bad_input(
            "Give {option} once, or once for each measure, as in {example}.",
            option=Option("margin"),
            example=Option("margin", "sensitivity=5%"),
        )
    return found.get("", found or None)


def _budget(budget: values.Budget | None, population: float | None) -> float | None:
    if budget is None or not budget.is_count:
        return budget.value if budget else None
    option = Option("at_positive_rate", budget.text)
    if population is None:
        raise bad_input(
            "{option} is a count, so it needs {population} to be a count of. For a share, write it like 0.05%.",
            option=option,
            population=Option("population"),
        )
    if budget.value > population:
        raise bad_input(
            "{option} is more than all of {population}.", option=option, population=Option("population", population)
        )
    return budget.value / population


@click.command(cls=columns.ListsColumns)
@click.argument("file")
@click.argument("more", nargs=-1, metavar="[FILE]...")
@options.labels(required=True)
@click.option("--score", metavar="COLUMN", multiple=True, help="A score or a yes/no test. Repeat it to compare.")
@scores.described
@click.option(
    "--by",
    metavar="COLUMN",
    multiple=True,
    help="Show each subgroup too, and the differences between them. Repeat it to cross columns.",
)
@click.option(
    "--exact-groups/--no-exact-groups",
    default=None,
    help="Keep apart groups or ids such as M and m, and take NA as a name; or merge them.",
)
@options.prevalences
@scores.thresholds
@click.option(
    "--derive-on",
    metavar="COLUMN=VALUE",
    multiple=True,
    help="Choose the cut-off in these rows, and judge it in the others.",
)
@click.option(
    "--criterion", type=values.choice(CRITERIA), help="Choose the best cut-off by this.", show_default="youden"
)
@click.option("--cost-ratio", type=values.POSITIVE, help="The cost of a missed case over that of a false alarm.")
@click.option("--at-sensitivity", type=values.SHARE, help="Choose the cut-off for at least this sensitivity.")
@click.option("--at-specificity", type=values.SHARE, help="Choose the cut-off for at least this specificity.")
@click.option("--at-ppv", type=values.SHARE, help="Choose the cut-off for at least this PPV, at each prevalence.")
@click.option("--at-npv", type=values.SHARE, help="Choose the cut-off for at least this NPV, at each prevalence.")
@click.option(
    "--at-positive-rate",
    type=values.BUDGET,
    help="Choose the cut-off that flags at most this share, or this many of --population.",
)
@click.option(
    "--bound",
    type=values.choice(("estimate", "lower", "upper")),
    help="Ask that of the estimate, or of its lower limit; for a share flagged, of its upper one.",
)
@click.option("--miss-cost", metavar="COLUMN", help="What missing each row would cost, such as a payment's amount.")
@click.option(
    "--alert-cost",
    type=values.POSITIVE,
    help="What every alert costs. Unless another option settles the cut-off, the cheapest is chosen.",
)
@click.option("--save", metavar="FILE", help="Store the cut-off as a decision, in JSON.")
@click.option("--decision", metavar="FILE", help="Judge a stored decision, as fixed. It names its own score.")
@options.requirements
@click.option(
    "--min-specificity",
    type=values.SHARE,
    help="Give the partial ROC area, over the specificities from this one up.",
)
@click.option("--min-sensitivity", type=values.SHARE, help="Or take that area over the sensitivities from this one up.")
@click.option(
    "--margin",
    metavar="[MEASURE=]M",
    multiple=True,
    help="Test that each score is not worse than every later one by this much; with one score, each group. Bare, "
    "it is for the ROC area, sensitivity and specificity.",
)
@click.option(
    "--alternative",
    type=values.choice(ALTERNATIVES),
    help="For each score against every later one.",
    show_default="two-sided",
)
@click.option(
    "--calibration",
    is_flag=True,
    help="Judge the scores as probabilities; with --training-prevalence, shift them first.",
)
@options.training_prevalence()
@options.intervals
@options.nan_policy
@options.reading
@click.option(
    "--stream/--no-stream",
    default=None,
    help="Count Parquet block by block, or load it. By default, large data are streamed.",
)
@options.paper
@options.pictures
@options.all_thresholds
@options.output
def evaluate(**given: Any) -> None:
    """Curves, areas and cut-offs from a file of labels and scores.

    FILE is CSV, Excel, Parquet, SPSS or the like; a folder of Parquet files, or several; or - for standard input.
    Given alone, its columns are listed, with a command to copy.

    \b
    Example:
      baserate evaluate examples/wdbc.csv --label diagnosis \\
        --positive malignant --score radius --prevalence 1%
    """
    files.check_outputs(given)
    decision = None if given["decision"] is None else br.load(given["decision"])
    names = given["score"] or ([decision.score] if decision and decision.score else [])
    if not names:
        raise click.MissingParameter(ctx=click.get_current_context(), param=click.Option(["--score"]))
    prevalences, notes = options.asked(given)
    if given["save"] is not None:
        storing.require_one(len(names), len(prevalences))
    stated = click.get_current_context().get_parameter_source("population") != ParameterSource.DEFAULT
    population = given["population"] if stated else None
    found = br.evaluate(
        given["label"],
        names,
        data=[given["file"], *given["more"]] if given["more"] else given["file"],
        decision=decision,
        prevalences=prevalences,
        population=population,
        threshold=scores.fixed(given, names),
        derive_on=_derivation(given["derive_on"]),
        at_positive_rate=_budget(given["at_positive_rate"], population),
        margin=_margins(given["margin"]),
        intervals=not given["no_intervals"],
        # A gate must not pass by leaving out the rows that a model failed to score.
        nan_policy=given["nan_policy"] or (None if given["require"] else "omit"),
        **scores.arguments(given, names),
        **options.present(given, *_PASSED_ON),
    )
    printing.present(given, inner(found).analysis.with_remarks(notes))
