"""`baserate estimate`"""

from collections.abc import Iterator
from typing import Any

import click

from baserate._api.estimates import estimate_prevalence, estimate_prevalence_from_scores
from baserate._api.tables import from_counts, from_rates
from baserate._cli import options, values
from baserate._cli.printing import Block, emit
from baserate._cli.story import measure_grid
from baserate._results.estimate import Confidence, columns_of
from baserate._results.matrix import ConfusionMatrix
from baserate._results.prevalence import Setting
from baserate._text.messages import Option, msg

_RATES = ["sensitivity", "specificity"]
_SURVEY = ["tested_positive", "tested"]
_FILE = ["score", "training_prevalence", "nan_policy", "encoding", "separator", "decimal", "sheet"]


def _test(given: options.Given) -> ConfusionMatrix:
    if options.present(given, *options.CELLS):
        options.refuse(given, _RATES, msg("the validation counts"))
        options.require(given, *options.CELLS)
        return from_counts(**options.present(given, *options.CELLS))
    options.require(given, *_RATES)
    return from_rates(**options.present(given, *_RATES))


@click.command()
@click.argument("file", required=False)
@click.option("--tested-positive", type=values.COUNT, help="How many tested positive.")
@click.option("--tested", type=values.COUNT, help="How many were tested.")
@options.rates()
@options.cells(required=False)
@click.option("--score", metavar="COLUMN", help="FILE's column of probabilities.")
@options.training_prevalence()
@options.level
@click.option("--method", metavar="NAME", help="exact or wilson, which take sensitivity and specificity as known.")
@options.seed
@options.nan_policy
@options.reading
@options.output
def estimate(file: str | None, **given: Any) -> None:
    """The true prevalence, from positive tests or unlabelled scores.

    With a count of positive tests, describe the test by its rates, or better by the four cells of its validation
    study. With a FILE of probabilities, give the prevalence that they were calibrated at.

    \b
    Examples:
      baserate estimate --tested-positive 50 --tested 3330 \\
        --tp 130 --fn 27 --fp 16 --tn 3308
      baserate estimate scores.csv --score p --training-prevalence 50%
    """
    test = None
    if file is None:
        options.require(given, *_SURVEY)
        options.refuse(given, _FILE, Option("tested_positive"))
        test = _test(given)
        found = estimate_prevalence(test, **options.present(given, *_SURVEY))
    else:
        options.refuse(given, [*_SURVEY, *_RATES, *options.CELLS], "FILE")
        options.require(given, *_FILE[:2])
        settings: dict[str, Any] = {"nan_policy": "omit"} | options.present(given, *_FILE[1:])
        found = estimate_prevalence_from_scores(given["score"], data=file, **settings)
    confidence = options.confidence(given)
    estimates = found._estimates(confidence)
    if test:
        there = test.at_prevalence(found)._estimates(Confidence(confidence.level, confidence.seed))[0]
        estimates |= {name: there[name] for name in ("ppv", "npv")}

    def blocks() -> Iterator[Block]:
        yield msg("The prevalence is estimated at {p:percent}.", p=found.value)
        shown = {
            name: e for name, e in estimates.items() if name != "raw_prevalence" or found.raw_prevalence != found.value
        }
        yield measure_grid("", shown, confidence.level)

    rows = [{**Setting.of(found).columns, "measure": name, **columns_of(e)} for name, e in estimates.items()]
    emit(given["format"], rows, found.notes, blocks)
