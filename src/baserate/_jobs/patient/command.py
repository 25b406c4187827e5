"""`baserate patient`"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from baserate._core.entry_points import from_scores
from baserate._core.evidence.rules import refuse_bound_without_goal
from baserate._core.results.bands import Bands, strata
from baserate._core.results.curve import Curve
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import RATES
from baserate._outputs.terminal import files, options, values
from baserate._outputs.terminal.options import Given
from baserate._outputs.terminal.printing import emit
from baserate._outputs.terminal.program import CUT_OFF, OUTPUT, WHERE_USED
from baserate._wording.blocks import Block
from baserate._wording.messages import Option, bad_input, msg, unique

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RULE_OUT, _RULE_IN = ["at_npv", "at_sensitivity"], ["at_ppv", "at_specificity"]
_GOALS = [*_RULE_OUT, *_RULE_IN]
_MOST_NOMOGRAMS = 4


# A test's two results, or a score's bands.
_Answer = ConfusionMatrix | Bands


def _at_each(result: Any, prevalences: list[Any]) -> list[Any]:
    """Return the result at each prevalence, or at its own if none was given."""
    return list(map(result.at_prevalence, prevalences)) or [result]


def _curve(file: str, given: Given, cuts: list[float | str]) -> Curve:
    name = given["score"]
    arguments = options.row_arguments(given, [name])
    arguments |= {key: arguments[key].get(name) for key in ("order", "indeterminate")}
    arguments["lower_is_positive"] = next(iter(arguments["lower_is_positive"].values()), None)
    named = [cut for cut in cuts if not isinstance(cut, str)]
    return from_scores(given["label"], name, data=file, thresholds=named, **arguments)


def _chosen(curve: Curve, given: Given) -> _Answer:
    goals, confidence = options.present(given, *_GOALS), options.confidence(given)
    how: dict[str, Any] = {
        "bound": given["bound"] or "estimate",
        "confidence_level": confidence.level,
        "seed": confidence.seed,
    }
    if len(goals) == 1:
        ((name, goal),) = goals.items()
        test: ConfusionMatrix = getattr(curve, name)(goal, **how)
        return test
    return curve.grey_zone(**{name.removeprefix("at_"): goal for name, goal in goals.items()}, **how).zones


def _of_file(file: str, given: Given, prevalences: list[Any]) -> list[_Answer]:
    options.require(given, "label", "score")
    options.refuse(given, [*RATES, *options.CELLS], "FILE")
    name = given["score"]
    for side in (_RULE_OUT, _RULE_IN):
        if options.present(given, side[0]):
            options.refuse(given, side[1:], Option(side[0]))
    if goals := options.present(given, *_GOALS):
        options.refuse(given, ["threshold", "strata"], Option(next(iter(goals))))
        return [_chosen(curve, given) for curve in _at_each(_curve(file, given, []), prevalences)]
    refuse_bound_without_goal(given["bound"], _GOALS)
    if fixed := list(options.thresholds_of(given, [name]).values()):
        options.refuse(given, ["strata"], Option("threshold"))
        test = _curve(file, given, fixed).at_threshold(fixed[0])
        return _at_each(test, prevalences)
    grades = options.grades_of(given, [name]).get(name, ())
    texts = [part for text in given["strata"] for part in values.split_list(text)]
    if not grades and any(re.fullmatch(r"0\d\d(\.\d*)?", text) for text in texts):
        raise bad_input(
            "Commas separate the cut-offs in {option}. Write 1,000 as 1000.", option=Option("strata", ",".join(texts))
        )
    curve = _curve(file, given, cuts := [options.cut_off(text, grades) for text in texts])
    if not cuts and (yes := curve.evidence.yes_no_threshold) is not None:
        return _at_each(curve.at_threshold(yes), prevalences)
    return [strata(each.evidence, each.base_rate, cuts or None) for each in _at_each(curve, prevalences)]


def _of_numbers(given: Given, prevalences: list[Any]) -> list[_Answer]:
    if not options.present(given, *RATES, *options.CELLS):
        raise bad_input(
            "Describe the test: by {rates:and}, by the four cells of its study, or by a FILE of labels and scores.",
            rates=list(map(Option, RATES)),
        )
    about_files = [*options.ROW_OPTION_NAMES, *_GOALS, "bound", "strata", "all_thresholds", *options.READING]
    options.refuse(given, about_files, msg("a test that is given without a FILE"))
    return _at_each(options.matrix_of(given), prevalences)


@options.command("patient")
@click.argument("file", required=False)
@options.rates()
@options.cells(required=False)
@options.labels(required=False)
@click.option("--score", metavar="COLUMN", help="FILE's column of scores.")
@options.row_options
@WHERE_USED.option(
    "--prevalence",
    type=values.PREVALENCE,
    multiple=True,
    help="The patient's probability before the test, as 0.1, 10% or 1/10. Can be repeated.",
)
@options.prevalence_counts
@options.fixed_thresholds
@CUT_OFF.option("--strata", metavar="T,T,...", multiple=True, help="The cut-offs between bands of the score.")
@options.goals
@CUT_OFF.option(
    "--bound", type=values.choice(("estimate", "lower")), help="Ask that of the estimate, or of its lower limit."
)
@OUTPUT.option("--plot", metavar="FILE", help="Draw Fagan's nomogram, as PNG, SVG, PDF, TIFF or EPS.")
@options.report
@options.all_thresholds
@options.level
@options.seed
@options.nan_policy
@options.reading
@options.output
def patient(**given: Any) -> None:
    """One patient's probability, before the test and after each result.

    Describe the test by its rates, its four cells, or a FILE of labels and scores. Each grade of a score is a result
    of its own. A goal for ruling out (--at-npv or --at-sensitivity) and one for ruling in (--at-ppv or
    --at-specificity) give a grey zone.

    \b
    Examples:
      baserate patient --tp 26 --fp 14 --fn 15 --tn 58 --prevalence 10%
      baserate patient examples/wdbc.csv --label diagnosis --score radius \\
        --positive malignant --prevalence 10% --at-npv 99.5% --at-ppv 80%
    """
    files.check_outputs(given)
    file, (prevalences, notes), confidence = given["file"], options.given_prevalences(given), options.confidence(given)
    if given["plot"] is not None and len(prevalences) > _MOST_NOMOGRAMS:
        raise bad_input(
            "A figure has room for {most} nomograms, but {n} prevalences arrived. Give fewer.",
            most=_MOST_NOMOGRAMS,
            n=len(prevalences),
        )
    answers = _of_numbers(given, prevalences) if file is None else _of_file(file, given, prevalences)
    each = [answer.after_each_result(confidence) for answer in answers]
    rows = [row for found in each for row in found.rows()]
    notes += (note for found in each for note in found.notes)

    def blocks() -> Iterator[Block]:
        for found in each:
            yield from found.blocks()
        yield each[0].closing

    def figure() -> "Figure":
        from baserate._jobs.patient.nomogram import nomograms_figure

        return nomograms_figure([found.rows() for found in each])

    written = files.draw(given, figure)
    written += files.report(given, each[0].as_table(answers[0]), prevalences=prevalences or None)
    emit(given["format"], lambda: rows, unique(notes), blocks, written)
