"""The answer to a whole question."""

import itertools
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from baserate._analysis import Analysis, records, storing
from baserate._analysis.gate import Verdict
from baserate._results.public import Public
from baserate._results.table import Table, from_rows
from baserate._tables import blocks, verdict
from baserate._tables.story import Story
from baserate._text.messages import bad_input, msg, speaking
from baserate._text.note import Note
from baserate._text.output import PathLike
from baserate._text.safe import for_console

if TYPE_CHECKING:
    import pandas
    import polars

# Thousands of groups would put megabytes into a notebook.
_BLOCKS_DISPLAYED, _ROWS_DISPLAYED, _NOTES_DISPLAYED = 400, 200, 50


def _first_rows(grid: blocks.Grid) -> blocks.Grid:
    if (more := len(grid.cells) - 1 - _ROWS_DISPLAYED) <= 0:
        return grid
    gap = [str(msg("... {n:# more row|# more rows}", n=more)), *[""] * (len(grid.right) - 1)]
    return replace(grid, cells=[*grid.cells[: _ROWS_DISPLAYED + 1], gap])


@dataclass(frozen=True, eq=False)
class Spoken:
    """An analysis, the language that it was asked for in, and whether it is printed in full."""

    analysis: Analysis
    language: str
    full: bool
    verdict: Verdict | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Public[Spoken]):
    """Each score, in each group, at each prevalence. Printed, it is what `baserate evaluate` prints.

    `br.write_table`, `br.report` and the functions of `br.plot` take it.
    Each number is computed when it is first needed, and only once.
    """

    @property
    def notes(self) -> tuple[Note, ...]:
        """Every caution, with the score, group and prevalence that it is about."""
        with speaking(self._inner.language):
            return self._inner.analysis.notes()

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
        if self._inner.verdict is None:
            with speaking(self._inner.language):
                raise bad_input("Nothing was required, so nothing can pass. Give evaluate() require=.")
        return self._inner.verdict.failures

    def save(self, path: PathLike) -> None:
        """Store the whole sample's cut-off as a decision, as `ConfusionMatrix.save` does.

        That takes one score, a rule that you named, and no failed requirement. It takes at most one prevalence, which
        must be stated if the rule moves with it.
        """
        with speaking(self._inner.language):
            if self._inner.verdict and self.failures:
                raise bad_input("'{path}' was not written, since a requirement failed.", path=path)
            analysis = self._inner.analysis
            storing.save(storing.only_point(analysis), path, analysis.question.confidence)

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows of `--format json`. Undefined is NaN, and None means that a key does not apply."""
        with speaking(self._inner.language):
            return records.rows(self._inner.analysis)

    def to_polars(self) -> "polars.DataFrame":
        """The rows as a polars data frame."""
        return self._table().to_polars()

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows as a pandas data frame. pandas must be installed."""
        return self._table().to_pandas()

    def _table(self) -> Table:
        return from_rows(self.to_dicts())

    def _shown(self, most: int | None) -> tuple[list[blocks.Block], list[Note]]:
        story = Story(self._inner.analysis, self._inner.full)
        shown, notes = list(itertools.islice(story.blocks(), most)), story.notes()
        if most is not None:
            shown = [_first_rows(block) if isinstance(block, blocks.Grid) else block for block in shown]
        if len(shown) == most:
            return [*shown, msg("The display stops here. print() shows the rest.")], notes[:_NOTES_DISPLAYED]
        return shown, notes

    def _text(self, most: int | None) -> str:
        with speaking(self._inner.language):
            shown, notes = self._shown(most)
            said = map(str, verdict.lines(self._inner.verdict))
            return for_console("\n".join([blocks.as_text(shown), "", *blocks.note_lines(notes), *said]).rstrip())

    def __str__(self) -> str:
        return self._text(None)

    def __repr__(self) -> str:
        return self._text(_BLOCKS_DISPLAYED)

    def _repr_html_(self) -> str:
        with speaking(self._inner.language):
            shown, notes = self._shown(_BLOCKS_DISPLAYED)
            return blocks.as_html([*shown, *map(blocks.note_line, notes), *verdict.lines(self._inner.verdict)])
