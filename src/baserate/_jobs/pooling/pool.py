"""The entry point for several studies of one test."""

from collections.abc import Callable, Generator, Hashable, Iterable, Mapping, Sequence, ValuesView
from functools import partial
from typing import Any, TypedDict, Unpack, overload

from baserate._core.analysis.analysis import Analysis
from baserate._core.evidence.indeterminate import refuse_undecided
from baserate._core.from_rows import warn_of_notes
from baserate._core.results.matrix import ConfusionMatrix
from baserate._formulas.measures import Cells
from baserate._jobs.pooling.groups import MOST_GROUPS, PooledGroups
from baserate._jobs.pooling.result import Pooled
from baserate._jobs.pooling.studies import StudyRow, check_studies, read_studies, repeated_study, require_few
from baserate._reading import sources
from baserate._reading.columns import at_index
from baserate._reading.groups import CrossedName
from baserate._reading.request import FileOptions, MissingValues, Request
from baserate._reading.spelling import fold
from baserate._wording import checks
from baserate._wording.messages import ByInterface, Message, Note, Option, bad_input, msg, speaking


class _Options(TypedDict, total=False):
    study: str | None
    tp_column: str
    fp_column: str
    fn_column: str
    tn_column: str
    missing_values: Any
    encoding: str | None
    separator: str | None
    decimal: str | None
    sheet: str | int | None
    language: str | None


def _study_row(name: str | None, where: Message, point: ConfusionMatrix) -> StudyRow:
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
    return StudyRow(name, where, table.cells.map(int))


def _study_rows(studies: Any) -> list[StudyRow]:
    """Check a list or mapping of tables, and refuse any two that share their subjects."""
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
        table = study.table
        for mark in (id(table), *table.sample_id.fingerprints):
            if (earlier := places.setdefault(mark, i)) != i:
                raise repeated_study(at_index(i), at_index(earlier))
    return [
        _study_row(None if name is None else str(name), at_index(i), study) for i, (name, study) in enumerate(given)
    ]


def _rows_of_groups(analysis: Analysis, by: str | None) -> list[StudyRow]:
    """Return each subgroup's 2x2 table. With `by`, that column is crossed with the one of the studies."""
    if len(analysis.scores) > 1 or not analysis.subgroups or analysis.question.agreement:
        raise bad_input("To be pooled, an evaluation needs one score, a gold standard, and the studies as by=.")
    require_few(len(analysis.subgroups))
    rows = []
    for finding in (test.findings[-1] for test in analysis.tests):
        if finding.group in analysis.subgroups:
            where, name, group = msg("the group {name:quote}", name=finding.group), str(finding.group), None
            if finding.matrix is None:
                raise bad_input(
                    "The study at {where} has no cut-off. Fix one {option} for all.",
                    where=where,
                    option=Option("threshold"),
                )
            if by is not None:
                parts = dict(finding.group.parts) if isinstance(finding.group, CrossedName) else {}
                if by not in parts:
                    raise bad_input("To pool by {name:quote}, evaluate by both that column and the studies'.", name=by)
                group, name = parts.pop(by), ", ".join(parts.values())
            rows.append(_study_row(name, where, finding.matrix)._replace(group=group))
    return rows


def _notes_on_rows(analysis: Analysis) -> list[Note]:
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


def _unchecked(entries: Sequence[StudyRow]) -> tuple[dict[str, Cells], list[Note]]:
    """Groups of one evaluation share no rows, so they are not checked for repeats."""
    return {str(entry.name): entry.cells for entry in entries}, []


def _pooled(
    entries: Sequence[StudyRow],
    notes: Sequence[Note],
    check: Callable[[Sequence[StudyRow]], tuple[dict[str, Cells], list[Note]]],
    fingerprints: frozenset[Hashable] = frozenset(),
) -> Pooled | PooledGroups:
    def of(group: str | None) -> Pooled:
        cells, cautions = check([entry for entry in entries if entry.group == group])
        if len(cells) == 1 and group is None:
            raise bad_input(
                "There is only one study. Judge it with {way_in}.",
                way_in=ByInterface("from_counts()", "baserate matrix"),
            )
        found = Pooled.from_studies(cells, [*notes, *cautions], fingerprints if group is None else frozenset())
        warn_of_notes([*cautions, *(note for note in found.notes if note.code == "low_roc_auc" and note not in notes)])
        return found

    names = list(dict.fromkeys(entry.group for entry in entries if entry.group is not None))
    if not names:
        return of(None)
    if not 2 <= len(names) <= MOST_GROUPS:
        raise bad_input(
            "{option} makes {n:# group|# groups}, but pooling compares from 2 to {most}. Choose another column.",
            option=Option("by"),
            n=len(names),
            most=MOST_GROUPS,
        )
    studies = [fold(entry.name) for entry in entries if entry.name]
    return PooledGroups({name: of(name) for name in names}, len(set(studies)) < len(studies))


@overload
def pool(studies: Any, *, by: None = None, **options: Unpack[_Options]) -> Pooled: ...
@overload
def pool(studies: Any, *, by: str, **options: Unpack[_Options]) -> PooledGroups: ...
def pool(
    studies: Iterable[ConfusionMatrix] | Mapping[str, ConfusionMatrix] | Analysis | Any,
    *,
    study: str | None = None,
    by: str | None = None,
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
) -> Pooled | PooledGroups:
    """Pool 2 to 2,000 studies of one test by the bivariate model. Zero cells need no correction.

    Args:
        studies: A list of tables, or a mapping from the studies' names to them. Or a file or data frame with one
            study to a row. Or an `Evaluation` of one score, whose groups are the studies.
        study: The column of names. By default, one with a heading such as "study", "StudyID" or "author".
        by: The column of tests or subgroups. Each is pooled by itself, and the result is a `PooledGroups`.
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
        if isinstance(studies, Analysis) or _are_tables(studies):
            named = {
                f"{cell}_column": None if column == cell else column
                for cell, column in zip(Cells._fields, counts, strict=True)
            }
            named |= {"study": study, "missing_values": missing_values}
            checks.unused(named, named, msg("tables that are counted already"))
            sources.refuse_file_options(options)
        if isinstance(studies, Analysis):
            entries, whole = _rows_of_groups(studies, by), studies.tests[0].first.evidence
            marks = whole.sample.fingerprints if whole else frozenset()
            return _pooled(entries, _notes_on_rows(studies), _unchecked, marks)
        if _are_tables(studies):
            checks.unused({"by": by}, ["by"], msg("tables that are counted already"))
            return _pooled(_study_rows(studies), [], partial(check_studies, rows=False))
        names = [checks.short_text(f"{c}_column", n, 1000) for c, n in zip(Cells._fields, counts, strict=True)]
        grouping = [] if by is None else [checks.short_text("by", by, 1000)]
        entries, notes = read_studies(
            studies, Request(names, grouping, options, MissingValues.of(missing_values), counts=names), study
        )
        warn_of_notes(notes)
        return _pooled(entries, notes, partial(check_studies, rows=True))
