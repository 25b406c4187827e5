"""Options that several commands share, and what they become."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

import baserate as br
from baserate._analysis import Analysis, Confidence, Question
from baserate._analysis.question import POPULATION
from baserate._analysis.requirement import Requirement
from baserate._cli import program, values
from baserate._text import checks
from baserate._text.messages import LANGUAGES, Option, bad_input, msg
from baserate._text.note import Note
from baserate.plot._overview import PANELS

if TYPE_CHECKING:
    from baserate import ConfusionMatrix

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
Given = Mapping[str, Any]

FILE_OPTIONS = ("encoding", "separator", "decimal", "sheet")
READING = (*FILE_OPTIONS, "missing_values")
RATES = ["sensitivity", "specificity"]
FORMATS = ("table", "json", "csv", "markdown")
CELLS = {
    "tp": "With the condition, and testing positive.",
    "fp": "Without the condition, but testing positive.",
    "fn": "With the condition, but testing negative.",
    "tn": "Without the condition, and testing negative.",
}


def command(function: Command) -> click.Command:
    return click.command(cls=program.Command)(function)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def rates(**settings: Any) -> Decorator:
    return together(
        click.option("--sensitivity", type=values.SHARE, help="Sensitivity (recall), as 0.9 or 90%.", **settings),
        click.option("--specificity", type=values.SHARE, help="Specificity, as 0.8 or 80%.", **settings),
    )


def cells(*, required: bool) -> Decorator:
    return together(
        *(click.option(f"--{cell}", type=values.COUNT, required=required, help=text) for cell, text in CELLS.items())
    )


def labels(*, required: bool) -> Decorator:
    return together(
        click.option(
            "--label", metavar="COLUMN", required=required, help="The column that says who has the condition."
        ),
        click.option(
            "--positive", metavar="VALUE", multiple=True, help="The label that means the condition. Can be repeated."
        ),
        click.option(
            "--negative", metavar="VALUE", multiple=True, help="The label that means its absence. Can be repeated."
        ),
    )


def training_prevalence(*, required: bool = False) -> Decorator:
    text = "The prevalence that the model was trained at."
    return click.option("--training-prevalence", type=values.ONE_PREVALENCE, required=required, help=text)


language = click.option(
    "--language",
    type=values.choice(LANGUAGES),
    expose_value=False,
    help="The language of the output. By default, the locale's.",
)
output = together(
    click.option(
        "--format",
        type=values.choice(FORMATS),
        default="table",
        show_default=True,
        help="JSON and CSV are not rounded.",
    ),
    language,
)
prevalence = click.option(
    "--prevalence", type=values.PREVALENCE, multiple=True, help="As 0.01, 1% or 1/100. Can be repeated."
)
population = click.option(
    "--population", type=values.POSITIVE, default=POPULATION, show_default=True, help="How many people to count in."
)
prevalences = together(
    prevalence,
    population,
    click.option("--unit", metavar="NAME", type=values.TEXT, help="What to call them, such as transactions."),
)
amounts = together(
    click.option("--weight", metavar="COLUMN", help="Sampling weights."),
    click.option("--frequency", metavar="COLUMN", help="How many rows each row stands for."),
)
plot = click.option("--plot", metavar="FILE", help="Draw a figure, as PNG, SVG, PDF, TIFF or EPS.")
report = click.option("--report", metavar="FILE", help="Write an interactive HTML page that works offline.")
all_thresholds = click.option(
    "--all-thresholds",
    is_flag=True,
    help="Offer every score as a cut-off in the report, which then shows each person's score and class.",
)
pictures = together(
    plot,
    click.option(
        "--panel",
        type=values.choice(PANELS),
        metavar="NAME",
        multiple=True,
        help="Draw this for a journal, in place of the teaching panels: roc, pr, cells, predictive_values, "
        "reliability, decision_curve, forest or trend. Can be repeated.",
    ),
    report,
)
paper = together(
    click.option(
        "--table", metavar="FILE", help="Write a journal's table, as .docx (with the methods), .xlsx, .md or .tex."
    ),
    click.option("--full", is_flag=True, help="Print every measure, with its method."),
    click.option("--agreement", is_flag=True, help="The comparator is no gold standard: give percent agreement."),
)
requirements = click.option(
    "--require",
    metavar="CONDITION",
    multiple=True,
    help="Exit with 1 unless this holds, as in 'ppv.low>=0.5' or 'new:roc_auc_difference.low>0'. Missing "
    "values are then refused by default. Can be repeated.",
)
level = click.option("--confidence-level", type=values.SHARE, help="The intervals' level.", show_default="0.95")
seed = click.option("--seed", type=values.COUNT, help="The seed of every random method.", show_default="0")
no_intervals = click.option("--no-intervals", is_flag=True, help="Give the estimates alone.")
prevalence_counts = click.option(
    "--prevalence-counts",
    type=values.COUNTED,
    multiple=True,
    help="A prevalence that was counted, as 10/1000. It widens the intervals.",
)
intervals = together(
    prevalence_counts,
    level,
    click.option(
        "--method",
        metavar="NAME",
        multiple=True,
        help="Use exact, wilson, mover, logit, adjusted_logit, log, korn_graubard, delong or bootstrap wherever it "
        "applies. Can be repeated.",
    ),
    seed,
    no_intervals,
)
nan_policy = click.option(
    "--nan-policy",
    type=values.choice(("omit", "raise")),
    help="Leave out rows with a missing value, or refuse them.",
    show_default="omit",
)
file_options = together(
    click.option("--encoding", metavar="NAME", help="The file's encoding, such as cp932. Guessed by default."),
    click.option("--separator", metavar="MARK", help="Its separator, such as ';' or tab. Guessed by default."),
    click.option("--decimal", metavar="MARK", help="Its decimal mark, '.' or ','. Guessed by default."),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, by name or by number from 1."),
)


def _by_column(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> dict[str | None, list[str]] | None:
    found: dict[str | None, list[str]] = {}
    for text in texts:
        column, _equals, value = text.replace("＝", "=").rpartition("=")
        named = bool(column.strip("<>"))
        found.setdefault(column if named else None, []).append(value if named else text)
    return found or None


reading = together(
    click.option(
        "--missing-value",
        "missing_values",
        metavar="[COLUMN=]VALUE",
        multiple=True,
        callback=_by_column,
        help="A value that means missing, such as unknown or -999. Can be repeated.",
    ),
    file_options,
)


def present(given: Given, *names: str) -> dict[str, Any]:
    """Those of the named options that the user gave."""
    return {name: given[name] for name in names if given.get(name) not in (None, ())}


def require(given: Given, *names: str) -> None:
    if missing := [Option(name) for name in names if given[name] in (None, ())]:
        raise bad_input("This also needs {options:join}.", options=missing)


def refuse(given: Given, names: list[str], beside: object) -> None:
    """An option that would be ignored is an error."""
    checks.unused({name: True for name, value in present(given, *names).items() if value is not False}, names, beside)


def confidence(given: Given) -> Confidence:
    chosen = {"confidence_level": 0.95, "seed": 0} | present(given, "confidence_level", "seed")
    return Confidence.of(method=given.get("method"), **chosen)


def asked(given: Given) -> tuple[list[Any], list[Note]]:
    """The prevalences, and what should be said about how they were read."""
    found: list[values.Asked] = [*given["prevalence"], *given.get("prevalence_counts", ())]
    return list(dict.fromkeys(each.prevalence for each in found)), [note for each in found for note in each.notes]


def one_test(given: Given) -> "ConfusionMatrix":
    """From its four cells, or else from its two rates."""
    if present(given, *CELLS):
        refuse(given, RATES, msg("the validation counts"))
        require(given, *CELLS)
        return br.from_counts(**present(given, *CELLS))
    require(given, *RATES)
    return br.from_rates(**present(given, *RATES))


def analysed(test: "ConfusionMatrix", given: Given, *, intervals: bool) -> Analysis:
    from baserate._api.analyse import analyse

    if not intervals:
        refuse(given, ["method"], Option("intervals", False))
    question = Question(
        confidence=confidence(given),
        intervals=intervals,
        population=given["population"],
        unit=given["unit"],
        requirements=tuple(map(Requirement.of, given.get("require", ()))),
        agreement=given.get("agreement", False),
    )
    prevalences, notes = asked(given)
    return analyse(test, question, prevalences or None, None).with_remarks(notes)
