"""`baserate pool`"""

from dataclasses import replace
from functools import partial
from typing import Any

import click

from baserate._core.analysis import asking
from baserate._core.analysis.question import Question
from baserate._core.base_rate import as_base_rate
from baserate._core.from_rows import fixed_thresholds, roles_of
from baserate._jobs.pooling import groups
from baserate._jobs.pooling.pool import pool
from baserate._jobs.pooling.result import Pooled, pooled_blocks
from baserate._outputs.figures.groups import Page
from baserate._outputs.tables.table_files import write_paper
from baserate._outputs.terminal import files, options
from baserate._outputs.terminal.options import Given
from baserate._outputs.terminal.printing import emit
from baserate._outputs.terminal.program import GATHERING, OUTPUT
from baserate._reading.request import FileOptions
from baserate._reading.sources import Inputs
from baserate._wording.messages import Option, unique

_COLUMNS = {
    "tp_column": "The column of true positives.",
    "fp_column": "That of false positives.",
    "fn_column": "That of false negatives.",
    "tn_column": "That of true negatives.",
}


def _pooled(given: Given) -> Pooled | groups.PooledGroups:
    if not options.present(given, *options.ROW_OPTION_NAMES):
        found: Pooled | groups.PooledGroups = pool(given["file"], **options.keywords_of(pool, given))
        return found
    options.require(given, "label", "score", "study")
    options.refuse(given, list(_COLUMNS), Option("label"))
    score, study = given["score"], given["study"]
    inputs = Inputs(
        given["file"], FileOptions(**options.present(given, *options.FILE_OPTIONS)), given["missing_values"]
    )
    label, columns = inputs.category("y_true", given["label"]), {score: inputs.number(score, score)}
    grouping = [(name, inputs.category(name, name)) for name in (given["by"], study) if name is not None]
    described = options.keywords_of(roles_of, options.row_arguments(given, [score]))
    roles = roles_of(inputs, label, columns, by=grouping, **described)
    question = Question(thresholds=fixed_thresholds(options.thresholds_of(given, [score]), columns))
    return pool(asking.of_rows(inputs, replace(roles, one_class_will_do=True), columns, question), by=given["by"])


@options.command("pool")
@click.argument("file")
@click.option("--study", metavar="COLUMN", help="The column of the studies' names.", show_default="study")
@click.option("--by", metavar="COLUMN", help="Pool each test or subgroup by itself, and compare them.")
@options.together(
    *(
        click.option(f"--{name[:2]}-column", metavar="COLUMN", help=text, show_default=name[:2])
        for name, text in _COLUMNS.items()
    )
)
@options.labels(required=False)
@click.option("--score", metavar="COLUMN", help="FILE's column of scores.")
@options.scale_options
@options.fixed_thresholds
@GATHERING.option("--frequency", metavar="COLUMN", help="How many rows each row stands for.")
@options.prevalence
@options.prevalence_counts
@options.table
@OUTPUT.option("--plot", metavar="FILE", help="Draw the forest plot and ROC space, as PNG, SVG, PDF, TIFF or EPS.")
@options.report
@OUTPUT.option("--full", is_flag=True, help="Print every measure.")
@options.level
@options.seed
@options.nan_policy
@options.reading
@options.output
def pool_command(**given: Any) -> None:
    """Several studies of one test, and what a new setting should expect.

    FILE has a 2x2 table in each row. Or with --label, --score and --study, it has a subject in each row.

    \b
    Example:
      baserate pool examples/studies.csv --prevalence 10% --plot pooled.png
    """
    files.check_outputs(given)
    (prevalences, notes), confidence = options.given_prevalences(given), options.confidence(given)
    if given["by"] is not None:
        options.refuse(given, ["report"], Option("by"))
    result = _pooled(given)
    points: list[Any] = list(map(result.at_prevalence, prevalences)) or [result]
    notes += (note for found in points for note in found.notes if note.code != "pooled_mean")

    def rows() -> list[dict[str, Any]]:
        pooled = [row for found in points for row in found.rows(confidence)]
        keys = dict.fromkeys([*pooled[0], "study", "group", "versus_group", "pvalue", "pvalue_adjusted"])
        return [keys | row for row in (*pooled, *points[0].study_rows(confidence))]

    written = [] if given["table"] is None else [files.written_message(given["table"])]
    if written:
        places = list(map(as_base_rate, prevalences))
        write_paper(given["table"], lambda manuscript: result.paper(places, confidence, manuscript=manuscript))
    written += files.draw(given, lambda: Page([result.forest_plot(confidence), result.roc_chart(confidence)], None))
    written += files.report(given, result, prevalences=prevalences or None)
    shown = partial(groups.blocks if given["by"] else pooled_blocks, points, confidence, full=given["full"])
    emit(given["format"], rows, unique(notes), shown, written)
