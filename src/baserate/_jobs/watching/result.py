"""The result of `watch`, and how it is printed, drawn and reported."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from baserate._core.results.display import Result, Table, table_of_columns
from baserate._jobs.watching import figure, text
from baserate._jobs.watching.gate import WatchVerdict
from baserate._jobs.watching.history import History
from baserate._outputs.figures.charts import Chart
from baserate._outputs.figures.groups import Page
from baserate._outputs.figures.overview import require_type
from baserate._outputs.report.still import StillPage, SuppliesStillPage
from baserate._wording.blocks import Block, Heading, as_html, as_text, note_line, note_lines
from baserate._wording.messages import Message, Note, msg, sentences, speaking
from baserate._wording.safe import for_console
from baserate._writing import PathLike

if TYPE_CHECKING:
    import pandas
    import polars
    from matplotlib.figure import Figure

_METHODS = (
    msg(
        "Recall, the false positive rate and the prevalence were each cut into runs of periods where they changed. "
        "Each run was tested against the decision, allowing for the decision's own sample. The model is called worse "
        "only for its two rates, which the prevalence does not move."
    ),
    msg(
        "The change in precision is split by changing the prevalence first and the two rates first, and averaging the "
        "two orders."
    ),
)


@dataclass(frozen=True, eq=False, repr=False)
class Watch(Result, SuppliesStillPage):
    """A decision in production, period by period. Printed, it is what `baserate watch` prints.

    `br.report` and `br.plot.watch` take it.

    Attributes:
        notes: Cautions about the data and the decision.
    """

    _documented = "passed failures notes to_dicts to_polars to_pandas"

    history: History
    verdict: WatchVerdict
    notes: tuple[Note, ...]
    # The cut-off, and what the intervals assume.
    about: tuple[Message, ...]
    language: str

    @property
    def passed(self) -> bool:
        """False if the model is shown to be worse, a requirement fails, or the labels claim a recall near 100%."""
        return not self.failures

    def __bool__(self) -> bool:
        """So that asserting the result is a gate too."""
        return self.passed

    @property
    def failures(self) -> tuple[Note, ...]:
        """A note for each reason why it did not pass. Its `group` is the first period that it is about."""
        return self.verdict.failures

    def to_dicts(self) -> list[dict[str, Any]]:
        """A row for each period, as in `--format json`. What is undefined or not known is NaN."""
        return self._table.to_dicts()

    def to_polars(self) -> "polars.DataFrame":
        """The rows as a polars data frame."""
        return self._table.to_polars()

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows as a pandas data frame. pandas must be installed."""
        return self._table.to_pandas()

    # The rest is for the package's own use.

    @property
    def _table(self) -> Table:
        return table_of_columns(self.history.columns)

    def blocks(self) -> Iterator[Block]:
        yield from text.blocks(self.history)
        yield sentences(self.about)

    def page(self) -> Page:
        return Page(self.charts(), str(text.lead(self.history)[0][0]))

    def charts(self) -> list[Chart]:
        return figure.charts(self.history)

    def still_page(self) -> StillPage:
        history, periods = self.history, np.flatnonzero(self.history.has_both_sides)
        rest: list[Block] = []
        if runs := text.episodes(history):
            rest += [Heading(msg("Why")), text.split_caption(history), text.split_grid(history, runs)]
        rest += [Heading(msg("Each period")), text.period_grid(history), *text.shift_caption(history)]
        if len(periods):
            rest += [text.split_caption(history), text.split_grid(history, list(periods[:, None]))]
        if self.notes:
            rest += [Heading(msg("Notes")), *self.notes]
        rest += [Heading(msg("Methods")), sentences([*self.about, *_METHODS])]
        title = msg("Was it the prevalence, or the model?")
        (first, *more), *others = text.lead(history)
        lead = [first, *map(sentences, filter(None, (more, *others)))]
        return StillPage(title, lead, self.verdict.lines(), self.passed, self.charts(), rest)

    def __repr__(self) -> str:
        with speaking(self.language):
            lines = [as_text(self.blocks()), "", *note_lines(self.notes), *map(str, self.verdict.lines())]
            return for_console("\n".join(lines))

    def _repr_html_(self) -> str:
        with speaking(self.language):
            return as_html([*self.blocks(), *map(note_line, self.notes), *self.verdict.lines()])


def watch(result: Watch, path: PathLike | None = None, *, language: str | None = None) -> "Figure":
    """Precision, prevalence and both rates in each period of `br.watch`, saved to `path` if it is given.

    Where labels are lacking, it has the alert rate and the shift in scores too. Unlike the panels, it returns a figure.
    """
    from baserate._outputs.figures import canvas

    require_type(result, Watch)
    with speaking(language or result.language):
        drawn = canvas.figure(result.page())
        if path is not None:
            canvas.save(drawn, path)
        return drawn
