"""An analysis as people read it: briefly, or in full."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from baserate._analysis import Analysis, Detail
from baserate._analysis.alerts import AlertAnalysis
from baserate._tables import brief, full, methods, notes, phrases, unverified
from baserate._tables.blocks import Block
from baserate._text.messages import msg, sentences
from baserate._text.note import Note

_CORRECTED = msg(
    "The data chose the cut-off, which flatters its apparent results. The estimates are corrected to what new data "
    "should give."
)


@dataclass(frozen=True, eq=False)
class Story:
    analysis: Analysis
    in_full: bool

    @cached_property
    def detail(self) -> Detail:
        if isinstance(self.analysis, AlertAnalysis):
            return unverified.OF_ALERTS
        return full.DETAIL if self.in_full else brief.detail_of(self.analysis)

    def blocks(self, *, with_methods: bool = False) -> Iterator[Block]:
        """The methods text says at length what the closing lines say."""
        analysis, detail = self.analysis, self.detail
        if isinstance(analysis, AlertAnalysis):
            yield from unverified.alerts(analysis, with_methods=with_methods)
            return
        yield from unverified.correction(analysis)
        yield from full.blocks(analysis) if self.in_full else brief.blocks(analysis, detail)
        yield from unverified.queued(analysis)
        if with_methods:
            yield from methods.blocks(analysis, detail)
        elif closing := phrases.assumed(analysis) if self.in_full else brief.closing(analysis, detail):
            yield sentences(closing)

    def notes(self) -> list[Note]:
        found = self.analysis.notes(self.detail) if self.in_full else notes.in_brief(self.analysis, self.detail)
        return [replace(note, _text=_CORRECTED) if note.code == "chosen_threshold" else note for note in found]
