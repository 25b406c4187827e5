"""`baserate patient`"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import click

import baserate as br
from baserate._analysis import post_test
from baserate._analysis.post_test import PostTest
from baserate._cli import files, options, scores, values
from baserate._cli.options import Given
from baserate._cli.printing import emit
from baserate._results.public import inner
from baserate._tables import post_test as tables
from baserate._tables.blocks import Block
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import unique
from baserate.plot import _figures

_RULE_OUT, _RULE_IN = ["at_npv", "at_sensitivity"], ["at_ppv", "at_specificity"]
_GOALS = [*_RULE_OUT, *_RULE_IN]


@dataclass(frozen=True)
class _Answer:
    """A table, a grey zone, or a curve in bands. Without `strata`, those are its grades."""

    result: "br.ConfusionMatrix | br.GreyZone | br.Curve"
    strata: list[float | str] | None = None

    @property
    def results(self) -> PostTest:
        if isinstance(self.result, br.Curve):
            return post_test.strata(inner(self.result), self.strata)
        return inner(self.result).results if isinstance(self.result, br.GreyZone) else PostTest.of(inner(self.result))


# From a prevalence, or None for the test's own.
Asking = Callable[[Any], _Answer]


def _at(result: Any, prevalence: Any) -> Any:
    return result if prevalence is None else result.at_prevalence(prevalence)


def _curve(file: str, given: Given, cuts: list[float | str]) -> "br.Curve":
    name = given["score"]
    arguments = scores.arguments(given, [name])
    arguments |= {key: arguments[key].get(name) for key in ("order", "indeterminate")}
    arguments["lower_is_positive"] = next(iter(arguments["lower_is_positive"].values()), None)
    named = [cut for cut in cuts if not isinstance(cut, str)]
    policy = given["nan_policy"] or "omit"
    return br.from_scores(given["label"], name, data=file, thresholds=named, nan_policy=policy, **arguments)


def _chosen(curve: "br.Curve", given: Given) -> _Answer:
    goals, confidence = options.present(given, *_GOALS), options.confidence(given)
    how: dict[str, Any] = {
        "bound": given["bound"] or "estimate",
        "confidence_level": confidence.level,
        "seed": confidence.seed,
    }
    if len(goals) == 1:
        ((name, goal),) = goals.items()
        return _Answer(getattr(curve, name)(goal, **how))
    return _Answer(curve.grey_zone(**{name.removeprefix("at_"): goal for name, goal in goals.items()}, **how))


def _of_file(file: str, given: Given) -> Asking:
    options.require(given, "label", "score")
    options.refuse(given, [*options.RATES, *options.CELLS], "FILE")
    name = given["score"]
    for side in (_RULE_OUT, _RULE_IN):
        if options.present(given, side[0]):
            options.refuse(given, side[1:], Option(side[0]))
    if goals := options.present(given, *_GOALS):
        options.refuse(given, ["threshold", "strata"], Option(next(iter(goals))))
        curve = _curve(file, given, [])
        return lambda prevalence: _chosen(_at(curve, prevalence), given)
    if given["bound"]:
        raise bad_input(
            "{option} needs one of {others:join}.", option=Option("bound"), others=list(map(Option, _GOALS))
        )
    if fixed := list(scores.fixed(given, [name]).values()):
        options.refuse(given, ["strata"], Option("threshold"))
        test = _curve(file, given, fixed).at_threshold(fixed[0])
        return lambda prevalence: _Answer(_at(test, prevalence))
    grades = scores.grades(given, [name]).get(name, ())
    texts = [part.strip() for text in given["strata"] for part in re.split("[,，、]", text)]
    if not grades and any(re.fullmatch(r"0\d\d(\.\d*)?", text) for text in texts):
        raise bad_input(
            "Commas separate the cut-offs in {option}. Write 1,000 as 1000.", option=Option("strata", ",".join(texts))
        )
    curve = _curve(file, given, cuts := [scores.cut_off(text, grades) for text in texts])
    if not cuts and (yes := inner(curve).evidence.natural_threshold) is not None:
        return lambda prevalence: _Answer(_at(curve.at_threshold(yes), prevalence))
    return lambda prevalence: _Answer(_at(curve, prevalence), cuts or None)


def _of_numbers(given: Given) -> Asking:
    if not options.present(given, *options.RATES, *options.CELLS):
        raise bad_input(
            "Describe the test: by {rates:and}, by the four cells of its study, or by a FILE of labels and scores.",
            rates=list(map(Option, options.RATES)),
        )
    about_files = [*scores.OF_ROWS, *_GOALS, "bound", "strata", "all_thresholds", *options.READING]
    options.refuse(given, about_files, msg("a test that is given without a FILE"))
    test = options.one_test(given)
    return lambda prevalence: _Answer(_at(test, prevalence))


@options.command
@click.argument("file", required=False)
@options.rates()
@options.cells(required=False)
@options.labels(required=False)
@click.option("--score", metavar="COLUMN", help="FILE's column of scores.")
@scores.described
@click.option(
    "--prevalence",
    type=values.PREVALENCE,
    multiple=True,
    help="The patient's probability before the test, as 0.1, 10% or 1/10. Can be repeated.",
)
@options.prevalence_counts
@scores.thresholds
@click.option("--strata", metavar="T,T,...", multiple=True, help="The cut-offs between bands of the score.")
@click.option("--at-npv", type=values.SHARE, help="Rule out with at least this NPV.")
@click.option("--at-sensitivity", type=values.SHARE, help="Or with this sensitivity.")
@click.option("--at-ppv", type=values.SHARE, help="Rule in with at least this PPV.")
@click.option("--at-specificity", type=values.SHARE, help="Or with this specificity.")
@click.option(
    "--bound", type=values.choice(("estimate", "lower")), help="Ask that of the estimate, or of its lower limit."
)
@click.option("--plot", metavar="FILE", help="Draw Fagan's nomogram, as PNG, SVG, PDF, TIFF or EPS.")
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
    of its own. A goal for ruling out and one for ruling in give a grey zone.

    \b
    Examples:
      baserate patient --tp 26 --fp 14 --fn 15 --tn 58 --prevalence 10%
      baserate patient examples/wdbc.csv --label diagnosis --score radius \\
        --positive malignant --prevalence 10% --at-npv 99.5% --at-ppv 80%
    """
    files.check_outputs(given)
    (prevalences, notes), confidence = options.asked(given), options.confidence(given)
    if given["plot"] is not None:
        _figures.require_few(len(prevalences))
    ask = _of_numbers(given) if given["file"] is None else _of_file(given["file"], given)
    answers = list(map(ask, prevalences or [None]))
    each = [answer.results for answer in answers]
    rows = [row for found in each for row in found.rows(confidence)]
    notes += (note for found in each for note in found.notes(confidence))

    def blocks() -> Iterator[Block]:
        for found in each:
            yield from tables.blocks(found, confidence)
        yield tables.closing(each[0], confidence)

    written = files.draw(given, lambda: _figures.nomograms([found.rows(confidence) for found in each]))
    written += files.report(given, answers[0].result, prevalences=prevalences or None, strata=answers[0].strata)
    emit(given["format"], lambda: rows, unique(notes), blocks, written)
