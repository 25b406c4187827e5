"""A first look at a file: its columns, and a guess at how to evaluate them."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from baserate._data.columns import FileOptions
from baserate._data.files import read_columns
from baserate._data.files.preview import Preview, previews
from baserate._data.files.read import find_source, no_rows
from baserate._data.files.source import empty, guarded
from baserate._data.kinds import Column, Guess, guess
from baserate._data.request import checked
from baserate._text.messages import msg
from baserate.errors import InputError

__all__ = ["Column", "Look", "look"]


@dataclass(frozen=True)
class Look:
    preview: Preview
    columns: Sequence[Column]
    guess: Guess | None
    remarks: Sequence[object] = ()


def look(path: str, **reading: str) -> Look:
    """In a workbook, at the first sheet that allows a guess, or else at the largest."""
    options = checked(FileOptions(**reading))
    source, seen = find_source(path, options), []
    with guarded(source.name), closing(previews(source, options)) as each:
        for preview in each:
            columns = [Column(name, cells, options.decimal) for name, cells in preview.columns]
            seen.append(Look(preview, columns, guess(columns)))
            if seen[-1].guess:
                break
    if not seen:
        raise empty(source.name)
    found = max(seen, key=lambda each: (each.guess is not None, each.preview.height * len(each.columns)))
    if not found.preview.height:
        raise no_rows(source)
    if found.guess is None:
        return found
    if isinstance(source.content, bytes):
        return replace(found, remarks=[msg("Pipe the same table into it again.")])
    if found.preview.whole:
        try:
            numbers = [each.name for each in (found.guess.score, found.guess.frequency) if each]
            options = replace(options, sheet=found.preview.sheet)
            read_columns(path, numbers=numbers, categories=[found.guess.label.name], options=options)
        except InputError as error:
            return replace(found, remarks=[msg("It will stop until this is settled: {error}", error=error)])
    return found
