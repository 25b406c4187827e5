"""Notes in brief. What several scores or groups have in common is said once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from baserate._analysis import Analysis, Detail
from baserate._text import numbers
from baserate._text.messages import msg, sentences
from baserate._text.note import Note, unique

_MOST_NAMED = 8
# The headings and the columns say what these do.
_IN_THE_TABLES = ("unresolved", "paired_rows", "along_the_curve", "at_this_threshold")


def _one_doubt(analysis: Analysis, detail: Detail) -> Note:
    """It is worded for the highest prevalence in doubt."""
    doubted = (finding for finding in analysis.shown(detail) if finding.doubt(detail))
    finding = max(doubted, key=lambda finding: finding.prevalence.value)
    text = msg("Too few negatives for a prevalence of {p:percent}", p=finding.prevalence.value)
    if finding.curve and finding.curve.doubt and (floor := finding.curve.doubt.floor):
        text = msg("{text} (it takes at least {floor:count})", text=text, floor=floor)
    text = msg("{text}: average precision is extrapolated. Trust its interval.", text=text)
    return Note("unresolved", text)


def _about(note: Note) -> tuple[str, ...]:
    names = [name for name in (note.score, note.group) if name is not None]
    return tuple(names if names or note.prevalence is None else [numbers.percent(note.prevalence)])


def _for_all(notes: Sequence[Note]) -> Note:
    """The first one's words, and whom the others are about."""
    first = notes[0]
    said: list[object] = [note for note in notes if _about(note) == _about(first)]
    others = list(dict.fromkeys(" / ".join(_about(note)) for note in notes if _about(note) != _about(first)))
    if len(others) > _MOST_NAMED:
        said.append(msg("There are {n:count} similar notes.", n=len(others)))
    elif others:
        said.append(msg("Similar notes: {names:join}.", names=others))
    return replace(first, _text=sentences(dict.fromkeys(map(str, said))))


def unpinned(notes: Sequence[Note], analysis: Analysis) -> list[Note]:
    """A note that every score has names none."""
    holders = Counter((note.message, note.group, note.prevalence) for note in notes if note.score is not None)
    scores = len(analysis.scores)
    return [replace(n, score=None) if holders[n.message, n.group, n.prevalence] == scores else n for n in notes]


def _condensed(notes: Iterable[Note], analysis: Analysis) -> list[Note]:
    notes = unpinned(list(notes), analysis)
    general = {note.message for note in notes if not _about(note)}
    kinds: dict[str, list[Note]] = {}
    for note in unique(notes):
        if not _about(note):
            kinds.setdefault(note.message, [note])
        elif note.message not in general:
            kinds.setdefault(note.code, []).append(note)
    return list(map(_for_all, kinds.values()))


def in_brief(analysis: Analysis, detail: Detail) -> list[Note]:
    # Rows that the derivation lost, or a goal that it barely met, matter to the validation too.
    every = analysis.notes(replace(detail, derivation=True))
    if analysis.question.derivation:
        every = tuple(note for note in every if note.code != "chosen_threshold")
    doubt = [_one_doubt(analysis, detail)] if any(note.code == "unresolved" for note in every) else []
    kept = (
        note
        for note in every
        # The whole sample's note counts the rows that its groups lose.
        if note.code not in _IN_THE_TABLES and not (note.code == "rows_left_out" and note.group in analysis.subgroups)
    )
    return [*doubt, *_condensed(kept, analysis)]
