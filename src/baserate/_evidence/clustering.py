"""How many clusters a sample has, and the words for it."""

from dataclasses import dataclass

from baserate._text.messages import Message, msg
from baserate._text.note import Note

PEOPLE = msg("people")
# Coverage is measured from here up.
_ENOUGH = 15
ONE_CLUSTER = Note(
    "few_clusters",
    msg("One class lies in a single cluster, which cannot show how clusters vary. What rests on it has no interval."),
)


@dataclass(frozen=True)
class Clustering:
    """All the clusters, those with a positive, and those with a negative. With `as_units`, each is one row."""

    total: int
    positive: int
    negative: int
    as_units: bool

    @property
    def unit(self) -> Message:
        """What a prevalence is a share of."""
        return msg("clusters") if self.as_units else msg("rows")

    @property
    def caption(self) -> Message:
        if self.as_units:
            return msg("One result for each of {total:# cluster|# clusters}", total=self.total)
        return msg("Rows in {total:# cluster|# clusters}", total=self.total)

    @property
    def sentence(self) -> Message:
        if self.as_units:
            return msg(
                "Each of the {total:# cluster|# clusters} counts once: it has the condition if any of its rows has, "
                "and the result of its most positive row. A prevalence is a share of clusters, not of rows.",
                total=self.total,
            )
        return msg(
            "The rows lie in {total:# cluster|# clusters}: {positive:count} with a positive and {negative:count} with "
            "a negative. A prevalence is a share of rows, not of clusters.",
            **vars(self),
        )

    @property
    def cautions(self) -> tuple[Note, ...]:
        if 1 in (self.positive, self.negative):
            return (ONE_CLUSTER,)
        fewest = min(count for count in (self.positive, self.negative, _ENOUGH) if count)
        if self.as_units or fewest == _ENOUGH:
            return ()
        text = msg(
            "One class lies in only {n} clusters. Below {enough}, intervals are wide and only a rough guide.",
            n=fewest,
            enough=_ENOUGH,
        )
        return (Note("few_clusters", text),)

    @property
    def notes(self) -> tuple[Note, ...]:
        return Note("clusters", self.sentence), *self.cautions
