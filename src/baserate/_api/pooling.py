"""The entry point for several studies of one test."""

from collections.abc import Generator, Hashable, Iterable, Mapping, ValuesView
from typing import Any

from baserate._analysis import Analysis, Point
from baserate._analysis.pooling import PooledPoint
from baserate._api.inputs import announce
from baserate._data import sources
from baserate._data import studies as tables
from baserate._data.columns import FileOptions, at_index
from baserate._data.missing import MissingValues
from baserate._data.request import Request
from baserate._data.studies import Entry
from baserate._evidence.indeterminate import refuse_undecided
from baserate._results.evaluation import Evaluation
from baserate._results.matrix import ConfusionMatrix
from baserate._results.pooled import Pooled
from baserate._results.public import inner
from baserate._stats.measures import Cells
from baserate._text import checks
from baserate._text.messages import Message, Option, bad_input, msg, speaking
from baserate._text.note import Note


def _entry(name: str | None, where: Message, point: Point) -> Entry:
    table = point.table
    if not table.counts_rows or (table.clustering and not table.clustering.as_units):
        raise bad_input(
            "The study at {where} is no plain count of independent subjects, as pooling needs. Rates alone, weights "
            "and rows in clusters are not taken.",
            where=where,
        )
    refuse_undecided(table.undecided, msg("Pooling"))
    if table.chosen_by:
        raise bad_input(
            "The study at {where} chose its cut-off from its own data, which would flatter the pooled rates. Fix one "
            "{option} for all.",
            where=where,
            option=Option("threshold"),
        )
    return Entry(name, where, table.cells.map(int))


def _points(studies: Any) -> list[tuple[str | None, Message, Point]]:
    given = list(studies.items() if isinstance(studies, Mapping) else ((None, each) for each in studies))
    places: dict[Hashable, int] = {}
    for i, (_, study) in enumerate(given):
        if not isinstance(study, ConfusionMatrix):
            raise bad_input(
                "The study at {where} is a {kind}. Pass the result of from_counts or at_threshold.",
                where=at_index(i),
                kind=type(study).__name__,
            )
        # Two cut-offs of one score share their subjects too.
        table = inner(study).table
        for mark in (id(table), *table.sample_id.fingerprints):
            if (earlier := places.setdefault(mark, i)) != i:
                raise tables.repeated(at_index(i), at_index(earlier))
    return [(None if name is None else str(name), at_index(i), inner(study)) for i, (name, study) in enumerate(given)]


def _groups(analysis: Analysis) -> dict[str, Cells]:
    """Groups cannot repeat each other's rows, so they need none of the checks of a table."""
    if len(analysis.scores) > 1 or not analysis.subgroups or analysis.question.agreement:
        raise bad_input("To be pooled, an evaluation needs one score, a gold standard, and the studies as by=.")
    tables.require_few(len(analysis.subgroups))
    cells = {}
    for finding in (test.findings[-1] for test in analysis.tests):
        if finding.group in analysis.subgroups:
            where = msg("the group {name:quote}", name=finding.group)
            if finding.point is None:
                raise bad_input(
                    "The study at {where} has no cut-off. Fix one {option} for all.",
                    where=where,
                    option=Option("threshold"),
                )
            cells[str(finding.group)] = _entry(None, where, finding.point).cells
    return cells


def _on_the_rows(analysis: Analysis) -> list[Note]:
    whole = analysis.tests[0].first.evidence
    used = {test.first.group for test in analysis.tests}
    notes = [note for note in analysis.remarks if note.code != "one_class" or note.group not in used]
    for i, note in enumerate(notes):
        if note.code == "rows_without_group":
            notes[i] = Note(note.code, msg("Rows that name no study were left out."))
    return [*notes, *(whole.notes if whole else ())]


def _are_tables(studies: Any) -> bool:
    if isinstance(studies, Mapping):
        return any(isinstance(each, ConfusionMatrix) for each in studies.values())
    return isinstance(studies, list | tuple) and not (studies and all(map(sources.is_path, studies)))


def pool(
    studies: Iterable[ConfusionMatrix] | Mapping[str, ConfusionMatrix] | Evaluation | Any,
    *,
    study: str | None = None,
    tp_column: str = "tp",
    fp_column: str = "fp",
    fn_column: str = "fn",
    tn_column: str = "tn",
    missing_values: Any = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    language: str | None = None,
) -> Pooled:
    """Pool 3 to 2,000 studies of one test by the bivariate model. Zero cells need no correction.

    Args:
        studies: A list of tables, or a mapping from the studies' names to them. Or a file or data frame with one
            study to a row. Or an `Evaluation` of one score, whose groups are the studies.
        study: The column of names. By default, one with a heading such as "study", "StudyID" or "author".
        tp_column: The column of true positives, in any case. "tp" also finds "True positives" and "真陽性".
            Those of the other three cells are alike.
        encoding: As in `from_scores`, as are the other options.

    Examples:
        >>> counts = {"tp": [45, 30, 70, 22, 51], "fn": [5, 14, 8, 11, 3], "fp": [20, 9, 61, 12, 18]}
        >>> p = br.pool(counts | {"tn": [80, 140, 150, 95, 160]}).at_prevalence(0.1)
        >>> f"{p.sensitivity:.2f} {p.specificity:.2f} {p.ppv:.2f}"
        '0.84 0.86 0.41'
    """
    with speaking(language):
        options, counts = FileOptions(encoding, separator, decimal, sheet), [tp_column, fp_column, fn_column, tn_column]
        if isinstance(studies, Generator | ValuesView | map):
            studies = list(studies)
        if isinstance(studies, Evaluation) or _are_tables(studies):
            named = {
                f"{cell}_column": None if column == cell else column
                for cell, column in zip(Cells._fields, counts, strict=True)
            }
            checks.unused(
                named | {"study": study, "missing_values": missing_values},
                [*named, "study", "missing_values"],
                msg("tables that are counted already"),
            )
            sources.refuse_file_options(options)
        if isinstance(studies, Evaluation):
            analysis = inner(studies).analysis
            cells, notes = _groups(analysis), _on_the_rows(analysis)
        elif _are_tables(studies):
            cells, notes = tables.checked([_entry(*each) for each in _points(studies)], rows=False)
            announce(notes)
        else:
            names = [checks.short_text(f"{c}_column", n, 1000) for c, n in zip(Cells._fields, counts, strict=True)]
            request = Request(names, [], options, MissingValues.of(missing_values), counts=names)
            entries, read = tables.read(studies, request, study)
            cells, notes = tables.checked(entries, rows=True)
            announce(notes := [*read, *notes])
        return Pooled(PooledPoint.from_studies(cells, notes))
