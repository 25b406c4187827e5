"""`baserate evaluate`, `matrix`, `sweep` and `explore`."""

import tempfile
import webbrowser
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from baserate._core.analysis.from_results import analyse
from baserate._core.analysis.question import Question, Requirement
from baserate._core.entry_points import from_rates
from baserate._core.results import display
from baserate._core.results.decision import load, write_decision
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import POPULATION
from baserate._formulas.differences import ALTERNATIVES
from baserate._formulas.thresholds import CRITERIA
from baserate._jobs.evaluate import evaluation, listing
from baserate._jobs.evaluate.evaluate import evaluate
from baserate._jobs.evaluate.evaluation import Evaluation
from baserate._outputs.figures import overview
from baserate._outputs.tables.table_files import write_table
from baserate._outputs.terminal import files, options, values
from baserate._outputs.terminal.options import Given
from baserate._outputs.terminal.printing import emit, print_stderr
from baserate._outputs.terminal.program import (
    COMPARISONS,
    CUT_OFF,
    MONEY,
    MORE_MEASURES,
    OUTPUT,
    SHIPPING,
)
from baserate._wording.blocks import Block, Grid
from baserate._wording.messages import Message, Option, bad_input, msg

_EXAMPLE_PREVALENCE = 0.01
_EXAMPLE_RATES = {"sensitivity": 0.9, "specificity": 0.8}

_panels = OUTPUT.option(
    "--panel",
    type=values.choice(overview.PANELS),
    metavar="NAME",
    multiple=True,
    help="Draw this for a journal, in place of the teaching panels: roc, pr, cells, predictive_values, "
    "distribution, reliability, decision_curve, forest or trend. Can be repeated.",
)
_panels_of_a_table = OUTPUT.option(
    "--panel",
    type=values.choice(overview.PANELS_OF_A_TABLE),
    metavar="NAME",
    multiple=True,
    help="Draw this for a journal, in place of the teaching panels: roc, pr, cells, predictive_values or "
    "forest. Can be repeated.",
)
_paper = options.together(
    options.table,
    OUTPUT.option("--full", is_flag=True, help="Print every measure, with its method."),
    click.option("--agreement", is_flag=True, help="The comparator is no gold standard: give percent agreement."),
    click.option(
        "--case-control", is_flag=True, help="Cases and controls were recruited apart: give no PPV in the sample."
    ),
)
_requirements = SHIPPING.option(
    "--require",
    metavar="CONDITION",
    multiple=True,
    help="Exit with 1 unless this holds, as in 'ppv.low>=0.5' or 'new:roc_auc_difference.low>0'. Missing "
    "values are then refused by default. Can be repeated.",
)


def _analysed(test: ConfusionMatrix, given: Given, *, intervals: bool) -> Evaluation:
    if not intervals:
        options.refuse(given, ["method"], Option("intervals", False))
    question = Question(
        confidence=options.confidence(given),
        intervals=intervals,
        named_population=given["population"],
        unit=given["unit"],
        requirements=tuple(map(Requirement.of, given.get("require", ()))),
        agreement=given.get("agreement", False),
        case_control=given.get("case_control", False),
    )
    prevalences, notes = options.given_prevalences(given)
    analysis = analyse(test, question, prevalences or None, None).with_remarks(notes)
    return Evaluation.of(analysis, full=given.get("full", False))


def _write_outputs(given: Given, found: Evaluation) -> list[Message]:
    """Write the files that were asked for, and return messages on them. A failed requirement stores no decision."""
    table, save, said = given.get("table"), given.get("save"), []
    # A decision may be refused, which must come before any file is written. It is stored only once the others are.
    decision = None if save is None or (found.verdict and found.failures) else found.decision()
    if table is not None:
        said.append(files.written_message(table))
        write_table(found, table)
    said += files.draw(given, lambda: overview.page(found, given["panel"]))
    said += files.report(given, found, confidence_level="auto")
    if save is not None and decision is None:
        said.append(msg("'{path}' was not written, since a requirement failed.", path=save))
    elif save is not None and decision is not None:
        said.append(files.written_message(save))
        write_decision(decision, save)
    return said


def _present(given: Given, found: Evaluation) -> None:
    """Write the files that were asked for, then print the result."""
    form = given["format"]
    notes = found.notes if form in ("json", "csv") else found.printed_notes()
    written, blocks = _write_outputs(given, found), partial(found.blocks, with_methods=form == "markdown")
    emit(form, found.to_dicts, notes, blocks, written, found.verdict)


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
    split = (text.replace("＝", "=").rpartition("=") for text in texts)
    found = {name: values.read_number("margin", value) for name, _, value in split}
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


@click.command("evaluate", cls=listing.ListsColumns)
@click.argument("file")
@click.argument("more", nargs=-1, metavar="[FILE]...")
@options.labels(required=True)
@click.option("--score", metavar="COLUMN", multiple=True, help="A score or a yes/no test. Repeat it to compare.")
@options.row_options
@COMPARISONS.option(
    "--by",
    metavar="COLUMN",
    multiple=True,
    help="Show each subgroup too, and the differences between them. Repeat it to cross columns.",
)
@COMPARISONS.option(
    "--exact-groups/--no-exact-groups",
    default=None,
    help="Keep apart groups or ids such as M and m, and take NA as a name; or merge them.",
)
@COMPARISONS.option("--all-groups", is_flag=True, help="Of more than 20 groups, print all and not only the worst.")
@options.prevalences
@options.fixed_thresholds
@CUT_OFF.option(
    "--derive-on",
    metavar="COLUMN=VALUE",
    multiple=True,
    help="Choose the cut-off in these rows, and judge it in the others.",
)
@CUT_OFF.option(
    "--criterion", type=values.choice(CRITERIA), help="Choose the best cut-off by this.", show_default="youden"
)
@CUT_OFF.option("--cost-ratio", type=values.POSITIVE, help="The cost of a missed case over that of a false alarm.")
@options.goals
@CUT_OFF.option(
    "--at-positive-rate",
    type=values.BUDGET,
    help="Choose the cut-off that flags at most this share, or this many of --population.",
)
@CUT_OFF.option(
    "--bound",
    type=values.choice(("estimate", "lower", "upper")),
    help="Ask that of the estimate, or of its lower limit; for a share flagged, of its upper one.",
)
@options.miss_cost
@MONEY.option(
    "--alert-cost",
    type=values.POSITIVE,
    help="What every alert costs. Unless another option settles the cut-off, the cheapest is chosen.",
)
@SHIPPING.option("--save", metavar="FILE", help="Store the cut-off as a decision, in JSON.")
@SHIPPING.option("--decision", metavar="FILE", help="Judge a stored decision, as fixed. It names its own score.")
@_requirements
@MORE_MEASURES.option(
    "--min-specificity",
    type=values.SHARE,
    help="Give the partial ROC area, over the specificities from this one up.",
)
@MORE_MEASURES.option(
    "--min-sensitivity", type=values.SHARE, help="Or take that area over the sensitivities from this one up."
)
@COMPARISONS.option(
    "--margin",
    metavar="[MEASURE=]M",
    multiple=True,
    help="Test that each score is not worse than every later one by this much; with one score, each group. Bare, "
    "it is for the ROC area, sensitivity and specificity.",
)
@COMPARISONS.option(
    "--alternative",
    type=values.choice(ALTERNATIVES),
    help="For each score against every later one.",
    show_default="two-sided",
)
@MORE_MEASURES.option(
    "--calibration",
    is_flag=True,
    help="Judge the scores as probabilities; with --training-prevalence, shift them first.",
)
@options.training_prevalence()
@MORE_MEASURES.option(
    "--risk-threshold",
    "risk_thresholds",
    type=values.SHARE,
    multiple=True,
    help="Judge them, with the net benefit of treating from this probability. Can be repeated.",
)
@COMPARISONS.option(
    "--given",
    metavar="COLUMN",
    multiple=True,
    help="A predictor that is known already. Test what each score adds to all of these.",
)
@options.intervals
@options.nan_policy
@options.reading
@options.stream
@_paper
@options.plot
@_panels
@options.report
@options.all_thresholds
@options.output
def evaluate_command(**given: Any) -> None:
    """Curves, areas and cut-offs from a file of labels and scores.

    FILE is CSV, Excel, Parquet, SPSS or the like; a folder of Parquet files, or several; or - for standard input.
    Given alone, its columns are listed, with a command to copy.

    \b
    Example:
      baserate evaluate examples/wdbc.csv --label diagnosis \\
        --positive malignant --score radius --prevalence 1%
    """
    files.check_outputs(given)
    _present(given, of_file(given))


def of_file(given: Given) -> Evaluation:
    """Analyse what `baserate evaluate` was given."""
    decision = None if given["decision"] is None else load(given["decision"])
    names = given["score"] or ([decision.score] if decision and decision.score else [])
    if not names:
        raise click.MissingParameter(ctx=click.get_current_context(), param=click.Option(["--score"]))
    prevalences, notes = options.given_prevalences(given)
    if given["save"] is not None:
        evaluation.require_one_decision(len(names), len(prevalences))
    # The other options go to `evaluate` as they are, under their own names.
    converted: dict[str, Any] = options.row_arguments(given, names) | {
        "data": [given["file"], *given["more"]] if given["more"] else given["file"],
        "decision": decision,
        "prevalences": prevalences,
        "threshold": options.thresholds_of(given, names),
        "derive_on": _derivation(given["derive_on"]),
        "at_positive_rate": _budget(given["at_positive_rate"], given["population"]),
        "margin": _margins(given["margin"]),
        "intervals": not given["no_intervals"],
        # A gate must not pass by leaving out the rows that a model failed to score.
        "nan_policy": given["nan_policy"] or (None if given["require"] else "omit"),
    }
    found = evaluate(given["label"], names, **options.keywords_of(evaluate, given) | converted)
    return found.with_remarks(notes)


def of_numbers(given: Given) -> Evaluation:
    """Analyse what `baserate matrix` or `baserate sweep` was given."""
    test = options.matrix_of(given)
    return _analysed(test, given, intervals=test.table.has_intervals and not given["no_intervals"])


@options.command("matrix")
@options.cells(required=True)
@options.prevalences
@options.intervals
@_requirements
@_paper
@options.plot
@_panels_of_a_table
@options.report
@options.output
def matrix(**given: Any) -> None:
    """Every measure of a 2x2 table, at any prevalence.

    \b
    Example:
      baserate matrix --tp 26 --fp 14 --fn 15 --tn 58 --prevalence 1%
    """
    files.check_outputs(given)
    _present(given, of_numbers(given))


@options.command("sweep")
@options.rates(required=True)
@options.prevalences
@options.table
@options.plot
@_panels_of_a_table
@options.report
@options.output
def sweep(**given: Any) -> None:
    """A test's worth at each prevalence, from its two rates.

    Without --prevalence, it takes 29 prevalences, dense near 0 and 100%.

    \b
    Example:
      baserate sweep --sensitivity 0.9 --specificity 0.8 --plot sweep.png
    """
    files.check_outputs(given)
    test = from_rates(sensitivity=given["sensitivity"], specificity=given["specificity"])
    prevalences, notes = options.given_prevalences(given)
    population = given["population"] or POPULATION
    table = test.sweep(prevalences or None, population=population)

    def blocks() -> Iterator[Block]:
        example = test.at_prevalence(prevalences[0] if prevalences else _EXAMPLE_PREVALENCE)
        yield msg(
            "Sensitivity (recall) {se:percent}, specificity {sp:percent}, prevalence {p:percent}: {sentence}",
            se=test.sensitivity,
            sp=test.specificity,
            p=example.prevalence,
            sentence=example.natural_frequencies(population, given["unit"]),
        )
        grid = display.grid_of_rows(table.to_dicts(), table.columns)
        headings = list(grid.cells[0])
        headings[1:3], headings[-2] = [str(msg("cases")), str(msg("others"))], str(msg("PPV"))
        yield Grid([headings, *grid.cells[1:]], grid.right)
        yield msg(
            "Cases have the condition and the others do not. PPV (precision) is the share of positive tests that are "
            "right."
        )

    written = _write_outputs(given, of_numbers(given))
    emit(given["format"], table.to_dicts, [*notes, *table.notes], blocks, written)


@options.command("explore")
@options.rates()
@options.prevalences
@OUTPUT.option("--report", metavar="FILE", help="Keep the page here, rather than in a temporary folder.")
@options.language
def explore(**given: Any) -> None:
    """Open a page on which to drag the prevalence and the rates.

    It starts from a sensitivity of 90% and a specificity of 80%.

    \b
    Example:
      baserate explore
    """
    test = from_rates(**_EXAMPLE_RATES | options.present(given, *_EXAMPLE_RATES))
    found = _analysed(test, given, intervals=False)
    # The browser opens the page after this program has ended, so the folder has to stay.
    page = Path(given["report"] or Path(tempfile.mkdtemp(prefix="baserate-")) / "explore.html")
    print_stderr(*files.report({"report": str(page)}, found))
    if not webbrowser.open(page.resolve().as_uri()):
        print_stderr(msg("No browser was found. Open that file in one."))
