"""The ticket that `sample` writes beside each row: all that is needed to weigh it, in one cell of text.

Users keep these files, so every version must stay readable. docs/reference/sample.md describes the format.
"""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from baserate._reading.columns import Columns
from baserate._reading.request import TICKETS
from baserate._reading.scale import Scale
from baserate._wording.messages import bad_input

_VERSION_1 = re.compile(
    r"v1 data=(?P<data>[0-9a-f]{8}) row=(?P<row>#) ranks=(?P<first>#):(?P<last>#) of=(?P<total>#) drawn=(?P<drawn>#) "
    r"flagged=(?P<flagged>#) score=(?P<score>\S*) positive=(?P<positive>high|low) cut=(?P<cut>\S*) end".replace(
        "#", "[0-9]{1,18}"
    )
)


@dataclass(frozen=True)
class Ranking:
    """The `total` rows that a sample was drawn from, and how they were ranked. `data` is their checksum.

    `cut` is the cut-off as text, or empty if there was none. The first `flagged` ranks were oversampled.
    """

    data: str
    total: int
    score: str
    lower_is_positive: bool
    cut: str
    flagged: int

    def threshold(self, scale: Scale) -> float | str | None:
        if scale.grades or not self.cut:
            return self.cut or None
        try:
            return int(self.cut) if self.cut.lstrip("-").isdecimal() else float(self.cut)
        except ValueError:
            return None


@dataclass(frozen=True)
class Ticket:
    """One row of the source, drawn at random from the ranks `first` to `last`, as one of `drawn` rows in all."""

    ranking: Ranking
    row: int
    first: int
    last: int
    drawn: int

    def __str__(self) -> str:
        # It ends in a word, since a spreadsheet that fills a cell downward counts up a final number.
        ranking = self.ranking
        return (
            f"v1 data={ranking.data} row={self.row} ranks={self.first}:{self.last} of={ranking.total} "
            f"drawn={self.drawn} flagged={ranking.flagged} score={quote(ranking.score, '')} "
            f"positive={'low' if ranking.lower_is_positive else 'high'} cut={quote(ranking.cut, '')} end"
        )

    @classmethod
    def read(cls, text: object) -> "Ticket | None":
        if not (found := _VERSION_1.fullmatch(str(text).strip())):
            return None
        row, first, last, total, drawn, flagged = map(
            int, found.group("row", "first", "last", "total", "drawn", "flagged")
        )
        score, cut = unquote(found["score"]), unquote(found["cut"])
        ranking = Ranking(found["data"], total, score, found["positive"] == "low", cut, flagged)
        return cls(ranking, row, first, last, drawn) if 1 <= first <= last <= total else None


def tickets_in(columns: Columns) -> list[Ticket]:
    """Read every row's ticket."""
    column = columns.categories[TICKETS]
    texts = [*column.values, ""]
    read = list(map(Ticket.read, texts))
    tickets = []
    for row, code in enumerate(column.codes.tolist()):
        if (ticket := read[code]) is None:
            if re.match(r"v(?!1 )[0-9]+ ", str(texts[code])):
                raise bad_input("A later version of baserate drew this sample. Upgrade baserate.")
            raise bad_input(
                "{name:quote} holds {value:quote} at {where}, which baserate did not write, so that row cannot be "
                "weighted. Restore the cell, or remove the row if it was not drawn.",
                name=TICKETS,
                value=texts[code],
                where=columns.where(row),
            )
        tickets.append(ticket)
    return tickets
