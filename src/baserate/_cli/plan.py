"""`baserate plan`"""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import click

from baserate._api import plans
from baserate._cli import options, values
from baserate._cli.printing import emit
from baserate._results.plan import Plan
from baserate._tables.blocks import Block, Grid
from baserate._text import checks
from baserate._text.labels import label, show
from baserate._text.messages import Option, msg

_PLANNERS: dict[str, Callable[..., Plan]] = {
    "half_width": plans.plan_half_width,
    "roc_auc": plans.plan_roc_auc,
    "ppv": plans.plan_predictive_value,
    "npv": plans.plan_predictive_value,
}


@options.command
@click.option("--half-width", type=values.SHARE, help="Goal: measure sensitivity or specificity to within this.")
@click.option("--roc-auc", type=values.SHARE, help="Goal: show that this expected ROC area is above 0.5.")
@click.option("--ppv", type=values.SHARE, help="Goal: a lower limit of PPV of at least this.")
@click.option("--npv", type=values.SHARE, help="Goal: a lower limit of NPV of at least this.")
@options.rates()
@click.option(
    "--prevalence", type=values.ONE_PREVALENCE, help="The cohort's, or the one that a PPV or NPV goal is set at."
)
@click.option("--power", type=values.SHARE, help="The chance of reaching the goal.  [default: 0.8]")
@click.option("--negatives-per-positive", type=values.POSITIVE, help="The ratio of controls to cases.")
@click.option("--n-positive", type=values.COUNT, help="A fixed number of cases.")
@click.option("--n-negative", type=values.COUNT, help="A fixed number of controls. With both, the power is found.")
@click.option("--alpha", type=values.SHARE, help="The significance level, for a ROC area.  [default: 0.05]")
@click.option(
    "--alternative", type=values.choice(("two-sided", "greater")), help="For a ROC area.  [default: two-sided]"
)
@options.level
@options.seed
@options.output
def plan(format: str, **given: Any) -> None:
    """How many subjects a study needs, for one of four goals.

    \b
    Examples:
      baserate plan --half-width 0.07 --sensitivity 0.8 --prevalence 10%
      baserate plan --roc-auc 0.73 --power 0.95
      baserate plan --ppv 0.3 --sensitivity 0.9 --specificity 0.99 \\
        --prevalence 1%
    """
    goal, _ = checks.one_of(**{name: given[name] for name in _PLANNERS})
    takes = inspect.signature(_PLANNERS[goal]).parameters
    options.refuse(given, [name for name in given if name not in takes], Option(goal))
    options.require(given, *(name for name, parameter in takes.items() if parameter.default is parameter.empty))
    found = _PLANNERS[goal](**options.present(given, *takes))
    (row,) = found.summary().to_dicts()

    def blocks() -> Iterator[Block]:
        yield msg(
            "{total:count} subjects: {n_positive:count} with the condition and {n_negative:count} without.", **row
        )
        cells = [[str(label(key)), show(key, value)] for key, value in row.items() if value is not None]
        yield Grid([[str(msg("plan")), ""], *cells], [False, True])

    emit(format, lambda: [row], found.notes, blocks)
