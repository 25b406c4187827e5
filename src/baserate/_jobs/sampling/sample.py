"""`sample`: checking its options, and putting the chosen rows together."""

import os
from collections.abc import Sequence
from typing import Any

import polars as pl

from baserate import _writing
from baserate._core.from_rows import notes_to_warn_of, own_name, roles_of
from baserate._core.results.decision import Decision, decision_to_apply
from baserate._jobs.sampling import whole_rows
from baserate._jobs.sampling.draw import draw
from baserate._jobs.sampling.forecast import Budget, Forecast
from baserate._jobs.sampling.ranked import InBlocks, RankedRows, streamed
from baserate._jobs.sampling.rounds import Round
from baserate._jobs.sampling.sheet import check_output, write_sheet
from baserate._reading import arrays, sources
from baserate._reading.counted import needs_rows
from baserate._reading.request import NO_LABEL, TICKETS, FileOptions, Roles
from baserate._reading.sources import Inputs
from baserate._reading.spelling import fold
from baserate._reading.tickets import Ticket
from baserate._wording import checks
from baserate._wording.messages import Option, bad_input, msg, speaking, warn
from baserate._writing import PathLike
from baserate.errors import InputWarning, SampleWarning

# Each of up to fifteen strata needs two labels, and a sheet holds about a million rows.
FEWEST_LABELS, MOST_LABELS = 30, 1_000_000


class Sample(pl.DataFrame):
    """The rows to label: a polars data frame, with one more attribute.

    Attributes:
        forecast: How wide the intervals of precision and recall will be. Frames made from this one do not keep it.
    """

    forecast: Forecast


def _settings(threshold: Any, lower: bool | None, order: Any, decision: Any) -> tuple[Any, bool | None, Any]:
    """Return the cut-off, direction and grades: the decision's, if there is one."""
    if decision is None:
        return threshold, lower, order
    given = {"threshold": threshold, "lower_is_positive": lower, "order": order or None}
    checks.unused(given, given, Option("decision"))
    stored = decision_to_apply(decision)
    return stored.typed_threshold, stored.lower_is_positive, stored.scale.grades


def _with_label_and_tickets(frame: pl.DataFrame, label: str, tickets: Sequence[Ticket]) -> pl.DataFrame:
    for name in (name for name in frame.columns if fold(name) == fold(label)):
        if frame[name].count():
            raise bad_input(
                "The data already have values in {name:quote}. Give the new labels a column of their own, as in "
                "{option}.",
                name=name,
                option=Option("column", "verdict"),
            )
        frame = frame.drop(name)
    empty = pl.Series(label, [None] * len(frame), pl.Int64)
    return frame.hstack([empty, pl.Series(TICKETS, list(map(str, tickets)), pl.String)])


def _ranked_rows(inputs: Inputs, roles: Roles, stream: bool | None) -> RankedRows:
    """Open a source. Its score must have been added to the `inputs`."""
    inputs.data = whole_rows.rereadable(inputs.data)
    if sources.should_stream(inputs.source, stream) and not (stream is None and inputs.graded):
        if inputs.graded:
            raise needs_rows(msg("Reading grades or indeterminate results"))
        if sources.is_spark(inputs.source):
            from baserate._jobs.sampling.spark import OnSpark

            sources.refuse_file_options(inputs.options)
            return OnSpark(inputs.source, roles)
        return streamed(inputs, roles)
    columns = inputs.load()
    return InBlocks(roles, columns, lambda: [columns], lambda rows: whole_rows.taken(inputs, columns, rows))


def sample(
    y_score: Any,
    *,
    data: Any = None,
    labels: int,
    threshold: float | str | None = None,
    decision: Decision | PathLike | None = None,
    seed: int = 0,
    add_to: Any = None,
    prevalence: float | None = None,
    output: PathLike | None = None,
    column: str = "label",
    lower_is_positive: bool | None = None,
    order: Any = None,
    nan_policy: str | None = None,
    missing_values: Any = None,
    stream: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    language: str | None = None,
) -> Sample:
    """Choose which rows to label. Options that are not listed here are those of `from_scores`.

    The rows come shuffled, with all their columns, an empty label, and a column `baserate_sample` that says how each
    was drawn. Once the labels are filled in, pass the whole table as `data=` to `from_scores`, `compare` or `evaluate`,
    which weight it to stand for all the rows.

    Args:
        y_score: The scores; with `data`, a column's name. Only their order matters.
        labels: How many rows can be labelled.
        threshold: The cut-off that matters, if there is one. `evaluate` then uses it by default.
        decision: A stored decision, or its file, in place of `threshold`.
        seed: The same seed gives the same rows from any source but Spark, which has a draw of its own.
        add_to: An earlier sample of the same data, as a frame or a file. Its rows and labels are kept, and `labels` new
            rows follow them.
        prevalence: The share of positives that you expect. It changes only the forecast.
        output: A .csv or .xlsx file to write the rows to. One that holds labels is never replaced.
        column: The name of the empty column.

    Examples:
        >>> scores = {"id": range(10_000), "score": [i / 10_000 for i in range(10_000)]}
        >>> todo = br.sample("score", data=scores, labels=1000, threshold=0.9)
        >>> todo.columns, len(todo)
        (['id', 'score', 'label', 'baserate_sample'], 1000)
    """
    with speaking(language):
        budget = checks.whole("labels", labels, least=1 if add_to is not None else FEWEST_LABELS, most=MOST_LABELS)
        seed, column = checks.whole("seed", seed), checks.short_text("column", column)
        expected = None if prevalence is None else checks.share("prevalence", prevalence, ends=False)
        if fold(column) == TICKETS:
            raise bad_input("{name:quote} cannot be the name of a column. Choose another name.", name=column)
        if output is not None:
            _writing.require_unused(
                output, [each for each in (data, add_to, decision) if isinstance(each, str | os.PathLike)]
            )
            check_output(output, column)
        if data is None:
            name = own_name(y_score, Inputs(None, FileOptions())) or "score"
            data, y_score = {"index": range(len(arrays.one_dimensional("y_score", y_score))), name: y_score}, name
        threshold, lower, order = _settings(threshold, lower_is_positive, order, decision)
        earlier = None if add_to is None else Round.of(add_to, column, None if order else y_score)
        if earlier and lower is None:
            lower = earlier.tickets[0].ranking.lower_is_positive
        inputs = Inputs(data, FileOptions(encoding, separator, decimal, sheet), missing_values)
        name = inputs.number("y_score", y_score)
        roles = roles_of(inputs, NO_LABEL, {name: name}, lower_is_positive=lower, order=order, nan_policy=nan_policy)
        source = _ranked_rows(inputs, roles, stream)
        if earlier and threshold is None:
            threshold = earlier.tickets[0].ranking.threshold(source.scale)
        drawn = draw(source, roles, threshold, budget, earlier.tickets if earlier else [], seed)
        expected = expected or (earlier.prevalence(column) if earlier else None)
        frame = _with_label_and_tickets(drawn.frame, column, drawn.tickets)
        found = Sample(earlier.joined(frame) if earlier else frame)
        found.forecast = Budget(drawn.strata.census.sizes, drawn.counts, drawn.strata.flagged, expected).forecast(
            drawn.notes, has_cut_off=threshold is not None
        )
        if output is not None:
            write_sheet(found, output, column)
        for note in notes_to_warn_of(found.forecast.notes):
            warn(note, SampleWarning if note.code == "too_few_labels" else InputWarning)
        return found
