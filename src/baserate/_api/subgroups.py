"""A file's scores, in the whole sample and in each subgroup."""

from collections.abc import Mapping

import numpy as np

from baserate._api.curves import comparison_of, curve_of
from baserate._data import sources
from baserate._data.columns import FileOptions
from baserate._data.rows import Request, Rows
from baserate._data.spelling import fold, label_key
from baserate._results.comparison import Comparison
from baserate._results.curve import Curve
from baserate._results.note import Note
from baserate._results.observed import needs_rows
from baserate._text.messages import Option, msg
from baserate.errors import InputError

Group = Comparison | Mapping[str | None, Curve]
_MOST_GROUPS = 100


def _subgroups(rows: Rows, by: str) -> tuple[dict[str, Rows], list[Note]]:
    column = rows.columns.categories[by]
    codes: dict[object, list[int]] = {}
    for code, value in enumerate(column.values):
        key = label_key(value)
        # As text, "1.1" and "1.10" are two groups.
        codes.setdefault(fold(value) if isinstance(value, str) and key is not None else key, []).append(code)
    ungrouped = int(np.isin(column.codes, [-1, *codes.pop(None, [])]).sum())
    if len(codes) > _MOST_GROUPS:
        raise InputError(
            msg(
                "{name:quote} has {n:count} values, but at most {most} groups can be shown. Choose a coarser column.",
                name=by,
                n=len(codes),
                most=_MOST_GROUPS,
            )
        )
    order = sorted(codes, key=lambda key: (0, n) if isinstance(n := label_key(key), int | float) else (1, str(key)))
    masks = {str(column.values[codes[key][0]]): np.isin(column.codes, codes[key]) for key in order}
    text = msg(
        "{name:quote} is missing in {n:# row|# rows}. They count in the whole sample, but in no group.",
        name=by,
        n=ungrouped,
    )
    return {name: rows.within(mask) for name, mask in masks.items() if mask.any()}, [
        Note("rows_without_group", text)
    ] * bool(ungrouped)


def groups_of(
    path: str, request: Request, thresholds: Mapping[str, float], stream: bool | None, options: FileOptions
) -> tuple[dict[str | None, Group], list[Note]]:
    """The whole sample's scores, under None, then each subgroup's. A group with one class gets a note instead."""
    if sources.streams(path, stream):
        if len(request.scores) > 1 or request.by is not None:
            raise needs_rows(msg("A paired test") if request.by is None else Option("by"))
        (score,), named = request.scores, list(thresholds.values())
        return {None: {score: curve_of(sources.count_streamed(path, request, named, options), request, score)}}, []
    rows = Rows.of(sources.load(path, request.numbers, request.categories, options), request)
    subgroups, notes = ({}, []) if request.by is None else _subgroups(rows, request.by)
    found: dict[str | None, Group] = {
        None: comparison_of(rows, {name: name for name in request.scores}, thresholds, ())
    }
    for group, members in subgroups.items():
        usable = {}
        for name in request.scores:
            sizes = [sample.rows for sample in members.scored(name).samples]
            if all(sizes):
                usable[name] = name
            else:
                text = msg(
                    "This group has {positives:# positive|# positives} and {negatives:# negative|# negatives}. With "
                    "one class, it has no curve.",
                    positives=sizes[0],
                    negatives=sizes[1],
                )
                notes.append(Note("one_class", text, name, group))
        if usable:
            found[group] = comparison_of(members, usable, thresholds, ())
    return found, [*rows.columns.notes, *notes]
