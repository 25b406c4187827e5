"""`baserate combine`"""

import re
from collections.abc import Iterator
from typing import Any

import click

from baserate._core.entry_points import compare
from baserate._core.evidence.two_tests import RULES
from baserate._core.results import combined
from baserate._core.results.combined import Combined
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import POPULATION, RATES
from baserate._core.results.post_test import NO_INTERVALS
from baserate._formulas.measures import MEASURES
from baserate._jobs.combining.combine import chart, combine
from baserate._outputs.figures.groups import Page
from baserate._outputs.terminal import files, options, values
from baserate._outputs.terminal.options import Given
from baserate._outputs.terminal.printing import emit
from baserate._wording.blocks import Block
from baserate._wording.messages import Option, bad_input, msg, sentences, unique
from baserate.errors import InputError

_TESTS = ["first", "second"]


def _test(option: str, text: str) -> ConfusionMatrix:
    pairs = [part.partition("=") for part in re.split("[,，、]", text.replace("＝", "="))]
    given = {name.strip().lower(): value for name, _, value in pairs}
    if len(given) < len(pairs) or given.keys() not in (set(options.CELLS), set(RATES)):
        raise bad_input(
            "{option} must give a test's two rates or its four cells, as in {rates} or {cells}.",
            option=Option(option, text),
            rates="sensitivity=90%,specificity=80%",
            cells="tp=45,fp=10,fn=5,tn=190",
        )
    try:
        read = values.read_number if "tp" in given else values.read_share
        return options.matrix_of({name: read(name, value) for name, value in given.items()})
    except InputError as error:
        raise bad_input("In {option}: {text}", option=Option(option), text=error) from None


def _of_studies(given: Given) -> Combined:
    options.require(given, *_TESTS)
    options.refuse(given, [*options.ROW_OPTION_NAMES, *options.READING], Option("first"))
    first, second = (_test(name, given[name]) for name in _TESTS)
    return combine(first, second, rule=given["rule"])


def _of_file(file: str, given: Given) -> Combined:
    options.refuse(given, _TESTS, "FILE")
    options.require(given, "label")
    if len(set(names := given["score"])) != 2 or len(names) != 2:
        raise bad_input("Give {option} twice: the first test, then the second.", option=Option("score"))
    both = compare(
        given["label"],
        names,
        data=file,
        threshold=options.thresholds_of(given, names),
        **options.row_arguments(given, names),
    )
    return both.combined(given["rule"])


@options.command("combine")
@click.argument("file", required=False)
@click.option("--rule", type=values.choice(RULES), required=True, help="Positive if both tests are, or if either is.")
@click.option(
    "--first", metavar="TEST", help="Without a FILE: sensitivity=90%,specificity=80%, or tp=45,fp=10,fn=5,tn=190."
)
@click.option("--second", metavar="TEST", help="The second test, likewise.")
@options.labels(required=False)
@click.option("--score", metavar="COLUMN", multiple=True, help="The first test's column, then again the second's.")
@options.row_options
@options.fixed_thresholds
@options.prevalence
@options.prevalence_counts
@options.population
@options.plot
@options.report
@options.level
@options.seed
@options.nan_policy
@options.reading
@options.output
def combine_command(**given: Any) -> None:
    """Two tests together, and the programme that they make.

    A FILE has both tests on the same subjects, which needs no assumption. Tests from separate studies are taken to err
    independently, and the worst and the best case are shown beside that.

    \b
    Examples:
      baserate combine examples/wdbc.csv --label diagnosis --rule and \\
        --positive malignant --score radius --score concavity \\
        --threshold radius=13 --threshold concavity=0.07 --prevalence 1%
      baserate combine --first sensitivity=90%,specificity=80% \\
        --second tp=45,fp=10,fn=5,tn=190 --rule and --prevalence 1%
    """
    files.check_outputs(given)
    (prevalences, notes), confidence = options.given_prevalences(given), options.confidence(given)
    both = _of_studies(given) if given["file"] is None else _of_file(given["file"], given)
    points = list(map(both.at_prevalence, prevalences)) or [both]
    population = given["population"] or POPULATION
    for found in points:
        own = found.notes_on(found.estimates(combined.HEADLINE, confidence), confidence)
        notes += (NO_INTERVALS if note.code == NO_INTERVALS.code else note for note in own)

    def blocks() -> Iterator[Block]:
        yield points[0].lead(confidence)
        for found in points:
            yield from found.blocks(population, confidence)
        if not points[0].base_rate.known:
            yield msg("For PPV and NPV, give {option}.", option=Option("prevalence"))

    def rows() -> list[dict[str, Any]]:
        return [row for found in points for row in found.rows(MEASURES, population, confidence)]

    def figure() -> Page:
        return Page([chart(points, name, confidence) for name in ("ppv", "npv")], sentences(points[0].about()))

    written = files.draw(given, figure)
    written += files.report(given, both, prevalences=prevalences or None, population=population)
    emit(given["format"], rows, unique(notes), blocks, written)
