"""Notes as a paper states them: what holds, and no advice on options."""

from collections.abc import Collection, Iterator

from baserate._analysis import Analysis, Detail
from baserate._tables.notes import unpinned
from baserate._text.messages import msg

# These belong to the account of the rows.
OF_ROWS = (
    "censored_values",
    "indeterminate",
    "reweighted",
    "partial_verification",
    "partly_labelled",
)
# A reader of the table alone would be misled without these.
OF_TABLE = ("small_class", "few_clusters", "low_roc_auc", "reweighted", "partial_verification", "indeterminate")
_REWORDED = {
    "partial_verification": msg(
        "Whether there was a reference result depended on the test's result, which may bias the estimates."
    ),
    "small_class": msg("With so few in one class, the ROC area's interval is only a rough guide."),
    "low_roc_auc": msg("The ROC area is below one half, since the direction was not taken from the data."),
}


def stated(analysis: Analysis, detail: Detail, codes: Collection[str], *, of_groups: bool) -> Iterator[object]:
    """Each statement once, after the scores and groups that it is about."""
    # The whole sample's note on reweighting speaks for its groups.
    notes = [
        note
        for note in analysis.notes(detail)
        if note.code in codes and (note.group is None or (of_groups and note.code != "reweighted"))
    ]
    about: dict[str, list[str]] = {}
    for note in unpinned(notes, analysis):
        names = filter(None, (note.score, note.group and analysis.name_of(note.group)))
        about.setdefault(str(_REWORDED.get(note.code, note)), []).append(" / ".join(names))
    for text, whom in about.items():
        yield msg("{names:and}: {text}", names=dict.fromkeys(whom), text=text) if all(whom) else text
