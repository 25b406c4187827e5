"""`baserate evaluate`"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import click

from baserate._api.subgroups import groups_of
from baserate._cli import files, options, story, values
from baserate._data.rows import Request
from baserate._data.spelling import fold
from baserate._results import analysis, checks
from baserate._results.along import Reading
from baserate._results.analysis import Analysis
from baserate._results.choice import READINGS
from baserate._results.curve import MIN_SPECIFICITY, Curve
from baserate._results.estimate import Confidence
from baserate._results.matrix import ConfusionMatrix
from baserate._stats.paired import ALTERNATIVES
from baserate._stats.thresholds import CRITERIA
from baserate._text.messages import Option, msg
from baserate.errors import InputError

_CONSTRAINTS = ("at_sensitivity", "at_specificity", "at_ppv")


def _score_named(option: str, name: str, scores: Sequence[str]) -> str:
    alike = [score for score in scores if fold(score) == fold(name)]
    return alike[0] if len(alike) == 1 else checks.choice(option, name, scores)


def _thresholds(texts: Sequence[str], scores: Sequence[str]) -> dict[str, float]:
    found: dict[str, float] = {}
    for text in texts:
        name, equals, value = text.rpartition("=")
        if not equals and len(scores) > 1:
            raise InputError(
                msg(
                    "With several scores, a threshold names its own, as in {option}.",
                    option=Option("threshold", f"{scores[0]}={text}"),
                )
            )
        score = _score_named("threshold", name, scores) if equals else scores[0]
        if score in found:
            raise InputError(
                msg(
                    "{name:quote} is given more than once in {option}. Give it once.",
                    name=score,
                    option=Option("threshold"),
                )
            )
        found[score] = values.read_number("threshold", value)
    return found


def _chooser(
    given: options.Given, all_fixed: bool, confidence: Confidence
) -> Callable[[Curve], ConfusionMatrix] | None:
    criterion_options = ["criterion", "cost_ratio"]
    if all_fixed:
        options.refuse(given, [*criterion_options, *_CONSTRAINTS, "bound"], Option("threshold"))
    if constraints := options.present(given, *_CONSTRAINTS):
        name, goal = constraints.popitem()
        options.refuse(given, [*criterion_options, *(other for other in _CONSTRAINTS if other != name)], Option(name))
        return lambda curve: curve._constrain(name.removeprefix("at_"), goal, given["bound"] or "estimate", confidence)
    if given["bound"]:
        raise InputError(
            msg("{option} needs one of {others:join}.", option=Option("bound"), others=list(map(Option, _CONSTRAINTS)))
        )
    if options.present(given, *criterion_options):
        return lambda curve: curve.best_threshold(given["criterion"] or "cost", cost_ratio=given["cost_ratio"])
    return None


def _readings(given: options.Given) -> list[Reading]:
    """With a goal for one rate, what the curve gives at exactly that rate."""
    goals = {held: goal for held in READINGS if (goal := given[f"at_{held}"]) is not None and 0 < goal < 1}
    return [Reading(measure, held, goal) for held, goal in goals.items() for measure in READINGS[held]]


def _require_a_cut_off(found: Analysis) -> None:
    """A goal that no score can meet at the prevalences asked about is an error. Any lesser miss is a note."""
    whole = [finding for finding in found.findings if finding.group is None]
    asked = [finding for finding in whole if not finding.setting.cohort] or whole
    if not any(finding.matrix for finding in asked):
        raise InputError(asked[0].notes[-1].message)


@options.command
@click.argument("file")
@options.labels(required=True)
@click.option(
    "--score", metavar="COLUMN", required=True, multiple=True, help="A score or a yes/no test. Repeat it to compare."
)
@click.option(
    "--lower-is-positive", metavar="COLUMN", multiple=True, help="A score whose low values point to the condition."
)
@options.amounts
@click.option("--by", metavar="COLUMN", help="Show each subgroup too, at its own prevalence and at a common one.")
@options.people
@click.option("--threshold", metavar="[COLUMN=]T", multiple=True, help="A cut-off that was fixed in advance.")
@click.option("--criterion", type=values.choice(CRITERIA), help="Choose the best cut-off by this.  [default: youden]")
@click.option("--cost-ratio", type=values.POSITIVE, help="The cost of a missed case over that of a false alarm.")
@click.option("--at-sensitivity", type=values.SHARE, help="Choose the cut-off for at least this sensitivity.")
@click.option("--at-specificity", type=values.SHARE, help="Choose the cut-off for at least this specificity.")
@click.option("--at-ppv", type=values.SHARE, help="Choose the cut-off for at least this PPV, at each prevalence.")
@click.option(
    "--bound", type=values.choice(("estimate", "lower")), help="Ask that of the estimate, or of its lower limit."
)
@click.option(
    "--min-specificity",
    type=values.SHARE,
    default=MIN_SPECIFICITY,
    show_default=True,
    help="Where the partial ROC area ends.",
)
@click.option(
    "--alternative",
    type=values.choice(ALTERNATIVES),
    help="For each score against every later one.  [default: two-sided]",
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
@options.pictures
@options.output
def evaluate(**given: Any) -> None:
    """Curves, areas and cut-offs from a file of labels and scores.

    FILE is CSV, Excel, Parquet, SPSS or the like; a folder of Parquet files; or - for standard input.

    \b
    Example:
      baserate evaluate examples/wdbc.csv --label diagnosis \\
        --positive malignant --score radius --prevalence 1%
    """
    files.check_outputs(given)
    scores = given["score"]
    for i, score in enumerate(scores):
        if score in scores[:i]:
            raise InputError(
                msg(
                    "{name:quote} is given more than once in {option}. Give it once.",
                    name=score,
                    option=Option("y_score"),
                )
            )
    if len(scores) == 1:
        options.refuse(given, ["alternative"], msg("a single score"))
    request = Request(
        label=given["label"],
        scores=scores,
        lower_is_positive=frozenset(
            _score_named("lower_is_positive", name, scores) for name in given["lower_is_positive"]
        ),
        pos_label=given["positive"] or None,
        neg_label=given["negative"] or None,
        sample_weight=given["weight"],
        frequency=given["frequency"],
        nan_policy=given["nan_policy"] or "omit",
        by=given["by"],
    )
    thresholds = _thresholds(given["threshold"], scores)
    chosen, notes = options.analysis_options(given)
    chosen = replace(
        chosen,
        min_specificity=given["min_specificity"],
        alternative=given["alternative"] or "two-sided",
        thresholds=thresholds,
        choose=_chooser(given, len(thresholds) == len(scores), chosen.confidence),
        readings=_readings(given),
        calibration=given["calibration"] or given["training_prevalence"] is not None,
        training_prevalence=given["training_prevalence"],
    )
    groups, about_the_data = groups_of(given["file"], request, thresholds, given["stream"], options.file_options(given))
    found = analysis.of_scores(groups, chosen, [*about_the_data, *notes])
    _require_a_cut_off(found)
    story.present(given, found, analysis.EVALUATE_KEYS)
