"""Results that are neither positive nor negative. A table leaves them out; this is what goes beside it."""

from dataclasses import dataclass

import numpy as np

from baserate._stats import counting
from baserate._stats.blocks import Array
from baserate._stats.counting import ClassRows
from baserate._stats.measures import MEASURES
from baserate._stats.tally import Study
from baserate._text.messages import msg
from baserate._text.note import Note

Classes = tuple[ClassRows, ClassRows]


def _counted(decided: Classes, undecided: Classes, calls: list[Array], theirs: tuple[bool, bool]) -> Study:
    """Of all the rows, where each class's indeterminate ones are flagged as in `theirs`."""
    sides = []
    for known, unknown, own, flagged in zip(decided, undecided, calls, theirs, strict=True):
        pairs = zip(vars(known).values(), vars(unknown).values(), strict=True)
        _, *amounts = (None if ours is None else np.concatenate([ours, more]) for ours, more in pairs)
        sides.append(ClassRows(np.r_[own, np.full(len(unknown.scores), flagged)].astype(np.int8), *amounts))
    positives, negatives = sides
    rows = counting.linked_rows(positives, negatives)
    return counting.count_calls(positives, negatives, positives.scores > 0, negatives.scores > 0, rows=rows)


@dataclass(frozen=True)
class Indeterminate:
    """`shares` is the table of a test that flags just these rows; `as_wrong` is the test's own, with them as errors."""

    shares: Study
    as_wrong: Study

    @classmethod
    def of(cls, decided: Classes, undecided: Classes, cut: float) -> "Indeterminate":
        calls = [side.scores >= cut for side in decided]
        return cls(
            _counted(decided, undecided, list(map(np.zeros_like, calls)), (True, True)),
            _counted(decided, undecided, calls, (False, True)),
        )

    @property
    def note(self) -> Note:
        text = msg(
            "The result was indeterminate in {positive:percent} of the positives and {negative:percent} of the "
            "negatives, which are left out. Counted as wrong, they make sensitivity {se:percent} and specificity "
            "{sp:percent}.",
            positive=MEASURES["sensitivity"](self.shares.cells),
            negative=MEASURES["fpr"](self.shares.cells),
            se=MEASURES["sensitivity"](self.as_wrong.cells),
            sp=MEASURES["specificity"](self.as_wrong.cells),
        )
        return Note("indeterminate", text)
