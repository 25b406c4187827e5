"""The result of `evaluate`, and how it is printed."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from baserate._core.analysis import gate, records
from baserate._core.analysis.analysis import MOST_GROUPS_COMPARED, Analysis
from baserate._core.analysis.gate import Verdict
from baserate._core.analysis.question import Detail
from baserate._core.estimate import Estimate
from baserate._core.results import display
from baserate._core.results.cut_off import CutOff, decision_document
from baserate._core.results.decision import Document, write_decision
from baserate._core.results.display import Result, table_of_rows
from baserate._core.results.flagged_only import NEEDS_MORE_LABELS
from baserate._jobs.evaluate import brief, full
from baserate._outputs.text import methods, phrases
from baserate._outputs.text.phrases import FLAGGED_ONLY, flagged_only_cells
from baserate._outputs.text.references import References, interval_methods
from baserate._wording import checks
from baserate._wording.blocks import Block, Grid, Heading, as_html, as_text, note_line, note_lines
from baserate._wording.labels import label, short_label
from baserate._wording.messages import Message, Note, Option, bad_input, current_language, msg, sentences, speaking
from baserate._wording.safe import for_console, printable
from baserate._writing import PathLike
from baserate.errors import InputError

if TYPE_CHECKING:
    import pandas
    import polars

_CORRECTED = msg(
    "The data chose the cut-off, which flatters its apparent results. The estimates are corrected to what new data "
    "should give."
)

# Thousands of groups would put megabytes into a notebook.
_BLOCKS_DISPLAYED, _ROWS_DISPLAYED, _NOTES_DISPLAYED = 400, 200, 50

_RULES = ("threshold", "at_positive_rate", "at_ppv", "at_sensitivity", "at_specificity", "cost_ratio")


def _correction_for_verification(analysis: Analysis) -> list[Message]:
    """Say that the estimates are corrected for unlabelled rows, if they are."""
    flows = (test.first.evidence.flow for test in analysis.tests if test.first.evidence)
    if not (flow := next((flow for flow in flows if flow and flow.unverified), None)):
        return []
    text = msg(
        "Corrected for {n:# row|# rows} without a label, assuming that {names:and} alone decided who got one. If "
        "another test had a say, add it as a score. {option} leaves those rows out.",
        n=flow.unverified,
        names=[msg("{name:quote}", name=name) for name in flow.deciding],
        option=Option("unverified", "omit"),
    )
    return [text]


def _flagged_only_methods(analysis: Analysis) -> Iterator[Block]:
    first, references, question = analysis.tests[0].first, References(), analysis.question
    assert first.matrix is not None
    said: list[object] = [
        msg(
            "Only those who were flagged had a reference result, so only PPV and the share flagged were estimated, "
            "at the data's own prevalence."
        ),
        *(note for note in first.matrix.notes if note.code in ("reweighted", "rows_left_out")),
        *first.matrix.table.describe(),
    ]
    if isinstance(found := first.measures(FLAGGED_ONLY)["positive_rate"], Estimate):
        names = interval_methods(clustered=first.clustering is not None)
        method = references.cite(*names.get(found.method, [found.method]))
        said.append(methods.SENTENCES["intervals"].with_values(level=question.confidence.level, methods=[method]))
        said += first.matrix.table.assumptions
    yield from (Heading(msg("Methods")), sentences(said), *references.blocks())


def _flagged_only_grid(analysis: Analysis) -> Grid:
    level = analysis.question.confidence.level if analysis.question.intervals else None
    ppv, flagged = (display.heading_with_interval(short_label(name), level) for name in FLAGGED_ONLY.measures)
    rows = [[str(label("score")), str(label("group")), ppv, str(msg("n/N")), flagged]]
    several, grouped = len(analysis.scores) > 1, bool(analysis.subgroups)
    for finding in (test.first for test in analysis.tests):
        score = printable(str(finding.score)) if several else ""
        group = analysis.name_of(finding.group) if grouped else ""
        rows.append([score, group, *flagged_only_cells(finding)])
    return Grid.filled(rows, 2)


def _flagged_only_groups(analysis: Analysis) -> list[Block]:
    """Lay out the groups in which only flagged rows have labels."""
    if not analysis.flagged_only_groups:
        return []
    return [
        msg("These groups have only PPV and the share flagged, each at its own prevalence."),
        _flagged_only_grid(analysis.flagged_only_groups),
    ]


def _flagged_only_blocks(analysis: Analysis, *, with_methods: bool) -> Iterator[Block]:
    """Lay out an analysis in which only flagged rows have labels."""
    question, findings = analysis.question, [test.first for test in analysis.tests]
    lead = [
        msg(
            "Only flagged rows have labels. That determines PPV and the share flagged, in these data as they are; "
            "every other measure is undefined."
        )
    ]
    if question.prevalences:
        lead.append(msg("So is PPV at {prevalences:and}.", prevalences=[p.describe() for p in question.prevalences]))
    lead += (text for finding in findings if finding.group is None for text in phrases.cut_off_sentence(finding))
    yield sentences(lead)
    yield _flagged_only_grid(analysis)
    if with_methods:
        yield from _flagged_only_methods(analysis)
    elif closing := phrases.assumptions(analysis):
        yield sentences(closing)


def require_one_decision(scores: int, prevalences: int) -> None:
    if scores > 1 or prevalences > 1:
        raise bad_input("A decision is one score at one prevalence. Evaluate only the one that you want to store.")


def _only_cut_off(analysis: Analysis) -> CutOff:
    if analysis.flagged_only:
        raise InputError(NEEDS_MORE_LABELS)
    require_one_decision(len(analysis.scores), len(analysis.question.prevalences))
    if analysis.question.agreement:
        checks.unused({"save": True}, ["save"], Option("agreement", True))
    test, question = analysis.tests[0], analysis.question
    finding = test.first if analysis.common_prevalence else test.findings[-1]
    assert isinstance(finding.matrix, CutOff)
    if question.requirements and analysis.subgroups and finding.matrix.table.chosen_by:
        raise bad_input(
            "Each group chose its own cut-off, so the requirements did not judge the one to store. Store it without "
            "{by}, then judge it with {decision} and {by}.",
            by=Option("by"),
            decision=Option("decision"),
        )
    if question.rule is None and (finding.matrix.table.chosen_by or finding.matrix.derived_by):
        raise bad_input(
            "A decision needs a rule that you named: the default, Youden's J, ignores prevalence and costs. Give one "
            "of {options:join}.",
            options=[*map(Option, _RULES), Option("criterion", "youden")],
        )
    return finding.matrix


def _first_rows(grid: Grid) -> Grid:
    if (more := len(grid.cells) - 1 - _ROWS_DISPLAYED) <= 0:
        return grid
    gap = [str(msg("... {n:# more row|# more rows}", n=more)), *[""] * (len(grid.right) - 1)]
    return replace(grid, cells=[*grid.cells[: _ROWS_DISPLAYED + 1], gap])


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Analysis, Result):
    """Each score, in each group, at each prevalence. Printed, it is what `baserate evaluate` prints.

    `br.write_table`, `br.report` and the functions of `br.plot` take it.
    Each number is computed when it is first needed, and only once.
    """

    _documented = "notes passed failures save to_dicts to_polars to_pandas"

    full: bool = False
    verdict: Verdict | None = None
    all_groups: bool = False

    @classmethod
    def of(cls, analysis: Analysis, *, full: bool, all_groups: bool = False) -> "Evaluation":
        """Build the result from an analysis, judging its requirements and recording the current language."""
        parts = {each.name: getattr(analysis, each.name) for each in fields(analysis)}
        parts["language"] = current_language()
        return cls(**parts, full=full, verdict=gate.verdict(analysis), all_groups=all_groups)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Every caution, with the score, group and prevalence that it is about."""
        with speaking(self.language):
            return self.notes_for()

    @property
    def passed(self) -> bool:
        """Whether every condition of `require=` is met, at each prevalence asked for and in every group."""
        return not self.failures

    def __bool__(self) -> bool:
        """So that asserting the result is a gate too. With nothing required, it is an error."""
        return self.passed

    @property
    def failures(self) -> tuple[Note, ...]:
        """A note for each number that misses a condition of `require=`, or is undefined."""
        if self.verdict is None:
            with speaking(self.language):
                raise bad_input("Nothing was required, so nothing can pass. Give evaluate() require=.")
        return self.verdict.failures

    def save(self, path: PathLike) -> None:
        """Store the whole sample's cut-off as a decision, as the `save` of a curve's cut-off does.

        That takes one score, a rule that you named, and no failed requirement. It takes at most one prevalence, which
        must be stated if the rule moves with it.
        """
        with speaking(self.language):
            if self.verdict and self.failures:
                raise bad_input("'{path}' was not written, since a requirement failed.", path=path)
            write_decision(self.decision(), path)

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows of `--format json`. Undefined is NaN, and None means that a key does not apply."""
        with speaking(self.language):
            return records.rows(self)

    def to_polars(self) -> "polars.DataFrame":
        """The rows as a polars data frame."""
        return table_of_rows(self.to_dicts()).to_polars()

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows as a pandas data frame. pandas must be installed."""
        return table_of_rows(self.to_dicts()).to_pandas()

    # The rest is for the package's own use.

    def decision(self) -> Document:
        """Return the document that `save` stores, or raise if the cut-off cannot be stored."""
        return decision_document(_only_cut_off(self), self.question.confidence)

    @property
    def _printed(self) -> Analysis:
        return self if self.full else self.as_asked

    @cached_property
    def _detail(self) -> Detail:
        if self.flagged_only:
            return FLAGGED_ONLY
        if self.full:
            return full.DETAIL
        every = self.all_groups or len(self.subgroups) <= MOST_GROUPS_COMPARED or self.is_series
        return replace(brief.detail_of(self._printed), all_groups=every)

    def blocks(self, *, with_methods: bool = False) -> Iterator[Block]:
        """Yield what is printed. With `with_methods`, the methods text replaces the closing lines."""
        if self.flagged_only:
            yield from _flagged_only_blocks(self, with_methods=with_methods)
            return
        shown = self._printed
        yield from _correction_for_verification(self)
        yield from () if with_methods else dict.fromkeys(map(str, brief.leading_notes(self)))
        yield from full.blocks(self) if self.full else brief.blocks(shown, self._detail, all_groups=self.all_groups)
        yield from _flagged_only_groups(self)
        if with_methods:
            yield from methods.blocks(shown, self._detail)
        elif closing := phrases.assumptions(self) if self.full else brief.closing(shown, self._detail):
            yield sentences(closing)

    def printed_notes(self) -> list[Note]:
        found = self.notes_for(self._detail) if self.full else brief.brief_notes(self._printed, self._detail)
        return [
            replace(note, _text=_CORRECTED) if note.code == "chosen_threshold" else note
            for note in found
            if note.code not in methods.LEADING_NOTES
        ]

    def _shown(self, most: int | None) -> tuple[list[Block], list[Note]]:
        shown, notes = list(itertools.islice(self.blocks(), most)), self.printed_notes()
        if most is not None:
            shown = [_first_rows(block) if isinstance(block, Grid) else block for block in shown]
        if len(shown) == most:
            return [*shown, msg("The display stops here. print() shows the rest.")], notes[:_NOTES_DISPLAYED]
        return shown, notes

    def _text(self, most: int | None) -> str:
        with speaking(self.language):
            shown, notes = self._shown(most)
            verdict = map(str, self.verdict.lines() if self.verdict else ())
            return for_console("\n".join([as_text(shown), "", *note_lines(notes), *verdict]).rstrip())

    def __str__(self) -> str:
        return self._text(None)

    def __repr__(self) -> str:
        return self._text(_BLOCKS_DISPLAYED)

    def _repr_html_(self) -> str:
        with speaking(self.language):
            shown, notes = self._shown(_BLOCKS_DISPLAYED)
            return as_html([*shown, *map(note_line, notes), *(self.verdict.lines() if self.verdict else ())])
