"""The options that several commands share, and their conversion to the library's arguments."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from baserate._core.entry_points import from_counts, from_rates, from_scores
from baserate._core.estimate import Confidence
from baserate._core.from_rows import CENSORING, UNVERIFIED
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import POPULATION, RATES
from baserate._outputs.terminal import program, values
from baserate._outputs.terminal.program import (
    CUT_OFF,
    FILE_READING,
    GATHERING,
    INTERVALS,
    MONEY,
    MORE_MEASURES,
    OUTPUT,
    WHERE_USED,
)
from baserate._reading.request import NAN_POLICIES
from baserate._reading.spelling import fold
from baserate._wording import checks
from baserate._wording.messages import LANGUAGES, Note, Option, bad_input, msg
from baserate.errors import InputError

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
Given = Mapping[str, Any]

FILE_OPTIONS = ("encoding", "separator", "decimal", "sheet")
READING = (*FILE_OPTIONS, "missing_values")
# The options that apply only to a file of subjects.
ROW_OPTION_NAMES = (
    *("label", "positive", "negative", "score", "threshold", "lower_is_positive", "higher_is_positive", "order"),
    *("indeterminate", "weight", "frequency", "cluster", "per_cluster", "unverified", "nan_policy"),
    *("time", "horizon", "competing", "censoring"),
)
FORMATS = ("table", "json", "csv", "markdown")
CELLS = {
    "tp": "With the condition, and testing positive.",
    "fp": "Without the condition, but testing positive.",
    "fn": "With the condition, but testing negative.",
    "tn": "Without the condition, and testing negative.",
}


language = OUTPUT.option(
    "--language",
    type=values.choice(LANGUAGES),
    expose_value=False,
    help="The language of the output. By default, the locale's.",
)
prevalence = WHERE_USED.option(
    "--prevalence", type=values.PREVALENCE, multiple=True, help="As 0.01, 1% or 1/100. Can be repeated."
)
population = WHERE_USED.option(
    "--population", type=values.POSITIVE, show_default=str(POPULATION), help="How many people to count in."
)
plot = OUTPUT.option("--plot", metavar="FILE", help="Draw a figure, as PNG, SVG, PDF, TIFF or EPS.")
table = OUTPUT.option(
    "--table", metavar="FILE", help="Write a journal's table, as .docx (with the methods), .xlsx, .md or .tex."
)
report = OUTPUT.option("--report", metavar="FILE", help="Write an interactive HTML page that works offline.")
all_thresholds = OUTPUT.option(
    "--all-thresholds",
    is_flag=True,
    help="Offer every score as a cut-off in the report, which then shows each person's score and class.",
)
level = INTERVALS.option("--confidence-level", type=values.SHARE, help="The intervals' level.", show_default="0.95")
seed = INTERVALS.option("--seed", type=values.COUNT, help="The seed of every random method.", show_default="0")
no_intervals = INTERVALS.option("--no-intervals", is_flag=True, help="Give the estimates alone.")
prevalence_counts = WHERE_USED.option(
    "--prevalence-counts",
    type=values.COUNTED,
    multiple=True,
    help="A prevalence that was counted, as 10/1000. It widens the intervals.",
)
nan_policy = GATHERING.option(
    "--nan-policy",
    type=values.choice(NAN_POLICIES),
    help="Leave out rows with a missing value, or refuse them.",
    show_default="omit",
)
stream = FILE_READING.option(
    "--stream/--no-stream",
    default=None,
    help="Count Parquet block by block, or load it. By default, large data are streamed.",
)
cluster = GATHERING.option(
    "--cluster", metavar="COLUMN", help="The patient, card or site of each row. Intervals allow for it."
)
miss_cost = MONEY.option(
    "--miss-cost", metavar="COLUMN", help="What missing each row would cost, such as a payment's amount."
)
fixed_thresholds = CUT_OFF.option(
    "--threshold", metavar="[COLUMN=]T", multiple=True, help="A cut-off that was fixed in advance."
)


def command(name: str) -> Callable[[Command], click.Command]:
    return click.command(name, cls=program.Command)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def rates(*, required: bool = False) -> Decorator:
    return together(
        click.option(
            "--sensitivity", type=values.SHARE, required=required, help="Sensitivity (recall), as 0.9 or 90%."
        ),
        click.option("--specificity", type=values.SHARE, required=required, help="Specificity, as 0.8 or 80%."),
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
    return MORE_MEASURES.option("--training-prevalence", type=values.ONE_PREVALENCE, required=required, help=text)


goals = together(
    CUT_OFF.option("--at-sensitivity", type=values.SHARE, help="Choose the cut-off for at least this sensitivity."),
    CUT_OFF.option("--at-specificity", type=values.SHARE, help="Choose the cut-off for at least this specificity."),
    CUT_OFF.option("--at-ppv", type=values.SHARE, help="Choose the cut-off for at least this PPV, at each prevalence."),
    CUT_OFF.option("--at-npv", type=values.SHARE, help="Choose the cut-off for at least this NPV, at each prevalence."),
)
output = together(
    OUTPUT.option(
        "--format",
        type=values.choice(FORMATS),
        default="table",
        show_default=True,
        help="JSON and CSV are not rounded.",
    ),
    language,
)
prevalences = together(
    prevalence,
    population,
    WHERE_USED.option("--unit", metavar="NAME", type=values.TEXT, help="What to call them, such as transactions."),
)
weights = together(
    GATHERING.option("--weight", metavar="COLUMN", help="Sampling weights."),
    GATHERING.option("--frequency", metavar="COLUMN", help="How many rows each row stands for."),
)
intervals = together(
    prevalence_counts,
    level,
    INTERVALS.option(
        "--method",
        metavar="NAME",
        multiple=True,
        help="Use exact, wilson, mover, logit, adjusted_logit, log, korn_graubard, newcombe, delong or bootstrap "
        "wherever it applies. Can be repeated.",
    ),
    seed,
    no_intervals,
)
file_options = together(
    FILE_READING.option("--encoding", metavar="NAME", help="The file's encoding, such as cp932. Guessed by default."),
    FILE_READING.option("--separator", metavar="MARK", help="Its separator, such as ';' or tab. Guessed by default."),
    FILE_READING.option("--decimal", metavar="MARK", help="Its decimal mark, '.' or ','. Guessed by default."),
    FILE_READING.option("--sheet", metavar="NAME", help="A workbook's sheet, by name or by number from 1."),
)


def _by_column(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> dict[str | None, list[str]] | None:
    found: dict[str | None, list[str]] = {}
    for text in texts:
        column, _equals, value = text.replace("＝", "=").rpartition("=")
        named = bool(column.strip("<>"))
        found.setdefault(column if named else None, []).append(value if named else text)
    return found or None


reading = together(
    FILE_READING.option(
        "--missing-value",
        "missing_values",
        metavar="[COLUMN=]VALUE",
        multiple=True,
        callback=_by_column,
        help="A value that means missing, such as unknown or -999. Can be repeated.",
    ),
    file_options,
)


scale_options = together(
    click.option(
        "--lower-is-positive", metavar="COLUMN", multiple=True, help="A score whose low values point to the condition."
    ),
    click.option(
        "--higher-is-positive",
        metavar="COLUMN",
        multiple=True,
        help="A score whose high values do. Needed only for a test that is coded like the label.",
    ),
    click.option(
        "--order", metavar="[COLUMN=]A,B,C", multiple=True, help="The grades that a score is written in, lowest first."
    ),
)
row_options = together(
    scale_options,
    click.option(
        "--indeterminate",
        metavar="[COLUMN=]VALUE",
        multiple=True,
        help="A result that is neither positive nor negative.",
    ),
    weights,
    cluster,
    GATHERING.option(
        "--per-cluster", is_flag=True, help="Count each cluster once, by its most positive label and score."
    ),
    GATHERING.option(
        "--time",
        metavar="COLUMN",
        multiple=True,
        help="How long each row was followed; the label is then its event. For dates, give the start, then the end.",
    ),
    GATHERING.option(
        "--horizon", type=values.POSITIVE, help="The condition is an event by this time. For dates, it is in days."
    ),
    GATHERING.option(
        "--competing", metavar="VALUE", multiple=True, help="The label of an event that rules out the one of interest."
    ),
    GATHERING.option(
        "--censoring",
        type=values.choice(CENSORING),
        help="Take follow-up not to depend on the score, without testing that.",
    ),
    GATHERING.option(
        "--unverified",
        type=values.choice(UNVERIFIED),
        help="Correct for rows that have a score but no label, or leave them out. By default they are corrected for if "
        "having a label depends on the score.",
    ),
)


def present(given: Given, *names: str) -> dict[str, Any]:
    """Those of the named options that the user gave."""
    return {name: given[name] for name in names if given.get(name) not in (None, ())}


def keywords_of(function: Callable[..., Any], given: Given) -> dict[str, Any]:
    """The options that the user gave and that the function takes under the same name."""
    return present(given, *inspect.signature(function).parameters)


def require(given: Given, *names: str) -> None:
    if missing := [Option(name) for name in names if given[name] in (None, ())]:
        raise bad_input("This also needs {options:join}.", options=missing)


def refuse(given: Given, names: Sequence[str], beside: object) -> None:
    """Refuse any of the named options that was given, since it would be ignored."""
    checks.unused({name: True for name, value in present(given, *names).items() if value is not False}, names, beside)


def confidence(given: Given) -> Confidence:
    chosen = {"confidence_level": 0.95, "seed": 0} | present(given, "confidence_level", "seed")
    return Confidence.of(method=given.get("method"), **chosen)


def given_prevalences(given: Given) -> tuple[list[Any], list[Note]]:
    """Return the prevalences that were given, and the notes on how they were read."""
    found: list[values.GivenPrevalence] = [*given["prevalence"], *given.get("prevalence_counts", ())]
    return list(dict.fromkeys(each.prevalence for each in found)), [note for each in found for note in each.notes]


def matrix_of(given: Given) -> ConfusionMatrix:
    """Build a test from its four cells, or else from its two rates."""
    if present(given, *CELLS):
        refuse(given, RATES, msg("the validation counts"))
        require(given, *CELLS)
        return from_counts(**present(given, *CELLS))
    require(given, *RATES)
    return from_rates(**present(given, *RATES))


def _score_named(option: str, name: str, scores: Sequence[str]) -> str:
    alike = [score for score in scores if fold(score) == fold(name)]
    return alike[0] if len(alike) == 1 else checks.choice(option, name, scores)


def _for_score(option: str, text: str, scores: Sequence[str]) -> tuple[str | None, str]:
    """Split `[COLUMN=]VALUE` into a score, or None, and a value. Either may itself hold an equals sign."""
    splits = [(text[:i], text[i + 1 :]) for i, char in enumerate(text) if char in "=＝" and text[:i].strip("<>")]
    known = [pair for pair in splits if fold(pair[0]) in map(fold, scores)]
    if not known and (not splits or "," in splits[0][0]):
        return None, text
    name, value = (known or splits)[-1]
    return _score_named(option, name, scores), value


def _lists(option: str, texts: Sequence[str], scores: Sequence[str]) -> dict[str, list[str]]:
    """Read `[COLUMN=]A,B,C` options into each score's values. A list that names no score is for all."""
    found: dict[str, list[str]] = {}
    for text in texts:
        score, listed = _for_score(option, text, scores)
        for each in scores if score is None else [score]:
            found.setdefault(each, []).extend(values.split_list(listed))
    return found


def cut_off(text: str, grades: Sequence[str]) -> float | str:
    """Read a threshold as a number. Other text is kept, since it may be one of the column's grades."""
    try:
        return text if grades else values.read_number("threshold", text)
    except InputError:
        return text


def grades_of(given: Given, scores: Sequence[str]) -> dict[str, list[str]]:
    return _lists("order", given["order"], scores)


def thresholds_of(given: Given, scores: Sequence[str]) -> dict[str, float | str]:
    """Read each score's cut-off from --threshold."""
    grades = grades_of(given, scores)

    def read(text: str) -> tuple[str, float | str]:
        named, value = _for_score("threshold", text, scores)
        if named is None and len(scores) > 1:
            raise bad_input(
                "With several scores, a threshold names its own, as in {option}.",
                option=Option("threshold", f"{scores[0]}={text}"),
            )
        score = named or scores[0]
        return score, cut_off(value, grades.get(score, ()))

    return checks.once_each("threshold", map(read, given["threshold"]))


def directions(given: Given, scores: Sequence[str]) -> dict[str, bool]:
    lower, higher = (
        [_score_named(option, name, scores) for name in given[option]]
        for option in ("lower_is_positive", "higher_is_positive")
    )
    if both := [name for name in lower if name in higher]:
        refuse(given, ["higher_is_positive"], Option("lower_is_positive", both[0]))
    return dict.fromkeys(lower, True) | dict.fromkeys(higher, False)


def labels_and_weights(given: Given) -> dict[str, Any]:
    return {
        "pos_label": given["positive"] or None,
        "neg_label": given["negative"] or None,
        "sample_weight": given.get("weight"),
    }


def row_arguments(given: Given, scores: Sequence[str]) -> dict[str, Any]:
    """Convert the options that describe the rows to the keywords of `br.evaluate` and `br.compare`."""
    return keywords_of(from_scores, given) | {
        **labels_and_weights(given),
        "order": grades_of(given, scores),
        "indeterminate": _lists("indeterminate", given.get("indeterminate", ()), scores),
        "lower_is_positive": directions(given, scores),
        "nan_policy": given["nan_policy"] or "omit",
    }
