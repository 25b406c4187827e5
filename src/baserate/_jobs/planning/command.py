"""`baserate plan`"""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

from baserate._jobs.planning import goals, rates
from baserate._jobs.planning.plan import Plan
from baserate._outputs.terminal import options, values
from baserate._outputs.terminal.printing import emit
from baserate._outputs.terminal.program import COMPARISONS, GOAL, SIZE, WHERE_USED
from baserate._wording import checks
from baserate._wording.blocks import Block, Grid
from baserate._wording.labels import label, show
from baserate._wording.messages import Message, Option, msg, sentences

_PLANNERS: dict[str, Callable[..., Plan]] = {
    "half_width": rates.plan_half_width,
    "roc_auc": goals.plan_roc_auc,
    "ppv": goals.plan_predictive_value,
    "npv": goals.plan_predictive_value,
    "goal": rates.plan_rate,
    "versus": rates.plan_paired,
}


def _answer(found: Plan) -> Iterator[Message]:
    if not found.n_negative:
        yield msg("{n:# subject|# subjects} with the condition.", n=found.total)
    elif not found.n_positive:
        yield msg("{n:# subject|# subjects} without the condition.", n=found.total)
    else:
        yield msg(
            "{total:count} subjects: {n_positive:count} with the condition and {n_negative:count} without.",
            **vars(found),
        )
    if found.simulated_power is not None:
        yield msg("The power is {power:percent}, and {simulated_power:percent} in simulation.", **vars(found))
    elif found.power is not None:
        yield msg("The power is {power:percent}.", power=found.power)


@options.command("plan")
@GOAL.option("--half-width", type=values.SHARE, help="Goal: measure sensitivity or specificity to within this.")
@GOAL.option("--roc-auc", type=values.SHARE, help="Goal: show that this expected ROC area is above --goal, or 0.5.")
@GOAL.option("--ppv", type=values.SHARE, help="Goal: a lower limit of PPV of at least this.")
@GOAL.option("--npv", type=values.SHARE, help="Goal: a lower limit of NPV of at least this.")
@GOAL.option("--goal", type=values.SHARE, help="Goal: show that sensitivity, specificity or a ROC area is above this.")
@GOAL.option("--versus", type=values.SHARE, help="Goal: beat a test that has this rate, on the same subjects.")
@GOAL.option(
    "--discordant", type=values.SHARE, help="With --versus: the share of the class that the tests disagree on."
)
@COMPARISONS.option("--margin", type=values.SHARE, help="With --versus: show only that any loss is smaller than this.")
@options.rates()
@WHERE_USED.option(
    "--prevalence", type=values.ONE_PREVALENCE, help="The cohort's, or the one that a PPV or NPV goal is set at."
)
@SIZE.option("--power", type=values.SHARE, help="The chance of reaching the goal.", show_default="0.8")
@SIZE.option("--negatives-per-positive", type=values.POSITIVE, help="The ratio of controls to cases.")
@SIZE.option("--n-positive", type=values.COUNT, help="A fixed number of cases.")
@SIZE.option(
    "--n-negative", type=values.COUNT, help="A fixed number of controls. With every size fixed, the power is found."
)
@SIZE.option(
    "--alpha",
    type=values.SHARE,
    help="The significance level: by default 0.05, or a one-sided 0.025 for a rate's --goal and for --margin.",
)
@COMPARISONS.option(
    "--alternative",
    type=values.choice(("two-sided", "greater")),
    help="For a ROC area, or --versus.",
    show_default="two-sided",
)
@options.level
@options.seed
@options.output
def plan(format: str, **given: Any) -> None:
    """How many subjects a study needs, for one goal.

    \b
    Examples:
      baserate plan --sensitivity 0.95 --goal 0.9
      baserate plan --sensitivity 0.9 --versus 0.8 --discordant 0.15
      baserate plan --half-width 0.07 --sensitivity 0.8 --prevalence 10%
      baserate plan --roc-auc 0.73 --power 0.95
      baserate plan --ppv 0.3 --sensitivity 0.9 --specificity 0.99 \\
        --prevalence 1%
    """
    # Beside a ROC area, --goal is only the area to beat.
    goal, _ = checks.one_of(**{name: given[name] for name in _PLANNERS if name != "goal" or given["roc_auc"] is None})
    takes = inspect.signature(_PLANNERS[goal]).parameters
    options.refuse(given, [name for name in given if name not in takes], Option(goal))
    options.require(given, *(name for name, parameter in takes.items() if parameter.default is parameter.empty))
    found = _PLANNERS[goal](**options.present(given, *takes))
    # For people, which size to enrol is part of the answer.
    told = [note for note in found.notes if note.code == "saw_teeth" and format in ("table", "markdown")]
    notes = [note for note in found.notes if note not in told]
    (row,) = found.summary().to_dicts()

    def blocks() -> Iterator[Block]:
        yield sentences(_answer(found))
        yield from told
        if format == "markdown":
            cells = [[str(label(key)), show(key, value)] for key, value in row.items() if value is not None]
            yield Grid([[str(msg("plan")), ""], *cells], [False, True])

    emit(format, lambda: [row], notes, blocks)
