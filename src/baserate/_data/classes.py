"""Labels of several classes, and a classifier's predictions or its score for each class."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from baserate._data import dependence
from baserate._data.columns import Categories, Columns
from baserate._data.groups import natural
from baserate._data.names import are_genotypes, lookalikes, name_key
from baserate._data.roles import Roles
from baserate._data.rows import Rows, absent
from baserate._data.spelling import fold, is_missing, label_key
from baserate._stats.blocks import Array
from baserate._stats.counting import ClassRows
from baserate._text.messages import Option, bad_input, msg
from baserate._text.note import Note

MOST_CLASSES = 2_000


def require_few(name: str, count: int) -> None:
    if count > MOST_CLASSES:
        raise bad_input(
            "{name:quote} would make {n:count} classes, but the limit is {most:count}. Check that it is the right "
            "column, or merge some classes.",
            name=name,
            n=count,
            most=MOST_CLASSES,
        )


def _key(value: object) -> object:
    """Case counts, since turkey and Turkey can be two classes."""
    return name_key(value, words=False)


class Names:
    """The classes. Any spelling finds one, unless it could mean several."""

    def __init__(self, values: Iterable[object] = ()) -> None:
        self.values: list[Any] = []
        self._exact: dict[object, int] = {}
        self._alike: dict[object, list[int]] = {}
        for value in values:
            self.add(value)

    def add(self, value: object) -> int:
        place = len(self.values)
        self.values.append(value.item() if isinstance(value, np.generic) else value)
        self._exact[_key(value)] = place
        self._alike.setdefault(label_key(value), []).append(place)
        return place

    def find(self, value: object) -> int | None:
        alike = [] if (key := label_key(value)) is None else self._alike.get(key, [])
        return self._exact.get(_key(value), alike[0] if len(alike) == 1 else None)

    def place(self, value: object) -> int:
        if (place := self.find(value)) is None:
            raise bad_input(
                "There is no class {name:quote}. The classes are {names:list}.", name=value, names=self.values
            )
        return place


@dataclass(frozen=True, eq=False)
class Classified:
    """The usable rows. `rows` has each one's true class as its score. `scores` has a column for each class."""

    names: Names
    rows: ClassRows
    called: Array
    scores: Sequence[Array] | None
    notes: tuple[Note, ...]


def _used(name: str, column: Categories, given: Sequence[object] | None) -> dict[int, object]:
    """The values that some row has, under their codes. In a text file, NA is a class only if it is `given`."""
    codes = np.flatnonzero(np.bincount(column.codes[column.codes >= 0])).tolist()
    require_few(name, len(codes))
    named = {fold(str(value)) for value in given or ()}
    found = {code: column.values[code] for code in codes if not is_missing(column.values[code], words=False)}
    gaps = {code for code, value in found.items() if not column.typed and is_missing(value)}
    unsure = [found[code] for code in sorted(gaps) if not re.fullmatch("[#<].*|NaN", str(found[code]))]
    if unsure and given is None:
        raise bad_input(
            "{name:quote} holds {value:quote}, which may be a class or a missing value. Name every class with "
            "{option}: with {value:quote} to keep it, or without it if it means missing.",
            name=name,
            value=unsure[0],
            option=Option("classes"),
        )
    return {code: value for code, value in found.items() if code not in gaps or fold(str(value)) in named}


def _distinct(values: Iterable[object]) -> list[object]:
    """The first spelling of each."""
    firsts: dict[object, object] = {}
    for value in values:
        firsts.setdefault(_key(value), value)
    return list(firsts.values())


def _require_told_apart(names: Names, said: Collection[object], given: Sequence[object] | None) -> None:
    """Classes that look alike must be genotypes, named by the user, or letters whose case the classifier tells."""
    named = set(map(_key, given or ()))
    tells_case = any(lookalikes(_distinct(said)))
    for alike in lookalikes(names.values):
        letters = tells_case and all(len(str(value)) == 1 for value in alike)
        if not (letters or are_genotypes(alike) or named >= set(map(_key, alike))):
            raise bad_input(
                "{values:list} may be one class or several. If they are one, spell them alike. If not, name every "
                "class with {option}.",
                values=alike,
                option=Option("classes"),
            )


def _places(column: Categories, places: dict[int, int]) -> Array:
    found = np.full(len(column.values) + 1, -1, np.int16)
    found[list(places)] = list(places.values())
    return found.take(column.codes)


def _predicted(columns: Columns, name: str, names: Names, given: Sequence[object] | None, notes: list[Note]) -> Array:
    """A class that is only ever predicted joins the names."""
    column, places = columns.categories[name], {}
    said = _used(name, column, given)
    if any(isinstance(label_key(value), float) and names.find(value) is None for value in said.values()):
        raise bad_input(
            "{name:quote} holds scores, not classes. Give the predicted class, or a score for each.", name=name
        )
    if said and names.values and all(names.find(value) is None for value in said.values()):
        raise bad_input(
            "{name:quote} holds {values:list}, and none of those is among the true classes, {names:list}. Spell both "
            "columns alike.",
            name=name,
            values=list(said.values()),
            names=names.values,
        )
    # Where case tells some names apart, a prediction of "a" is not the class "A".
    true = set(map(_key, names.values))
    letters = (value for value in _distinct(said.values()) if len(str(value)) == 1)
    both = _distinct([*names.values, *said.values()])
    cased = any(lookalikes(names.values)) or any(lookalikes(letters)) or any(map(are_genotypes, lookalikes(both)))
    for code, value in said.items():
        if cased and _key(value) not in true:
            true.add(_key(value))
            names.add(value)
        places[code] = names.add(value) if (place := names.find(value)) is None else place
        if isinstance(label_key(value), str) and str(value).strip() != str(meant := names.values[places[code]]).strip():
            text = msg(
                "{value:quote} in {name:quote} was taken as the class {meant:quote}.",
                value=value,
                name=name,
                meant=meant,
            )
            notes += [] if notes else [Note("classes_merged", text)]
    require_few(name, len(names.values))
    _require_told_apart(names, said.values(), given)
    return _places(column, places)


def _highest(scores: Sequence[Array], notes: list[Note]) -> Array:
    best, called, tied = scores[0], np.zeros(len(scores[0]), np.int16), np.zeros(len(scores[0]), bool)
    for place, column in enumerate(scores[1:], 1):
        higher = column > best
        tied = (tied | (column == best)) & ~higher
        called[higher], best = place, np.maximum(best, column)
    if tied.any():
        text = msg(
            "In {n:# row|# rows}, several classes share the highest score. The first is predicted.", n=tied.sum()
        )
        notes.append(Note("tied_classes", text))
    return called


def _in_sorted_order(found: list[object], size: int, label: str) -> list[object]:
    """As scikit-learn orders its columns."""
    if len(found) != size:
        raise bad_input(
            "There are {n:count} columns of scores, but {name:quote} has {m:# class|# classes}. Name each column's "
            "class with {option}.",
            n=size,
            name=label,
            m=len(found),
            option=Option("classes"),
        )
    return sorted(found, key=lambda value: (isinstance(value, str), value))


def _named(truth: dict[int, object], given: Sequence[object], label: str) -> Names:
    """The classes in the order given, spelt as the labels spell them."""
    own, names = Names(_distinct(truth.values())), Names()
    # Beside "A", a class "a" is another, even if no row has it.
    exact = {_key(value) for alike in lookalikes(_distinct(given)) for value in alike} - set(map(_key, own.values))
    places = [None if _key(value) in exact else own.find(value) for value in given]
    for value, place in zip(given, places, strict=True):
        spelt = value if place is None else own.values[place]
        if spelt in names.values:
            raise bad_input("The class {name:quote} is named twice. Name it once.", name=value)
        names.add(spelt)
    if lacking := [value for place, value in enumerate(own.values) if place not in places]:
        raise bad_input(
            "{name:quote} has the classes {values:list}, which are not among those named, {names:list}. Name "
            "every class.",
            name=label,
            values=lacking,
            names=given,
        )
    return names


def classified(columns: Columns, roles: Roles, prediction: str | None, given: Sequence[object] | None) -> Classified:
    """Either `prediction` names a column of classes, or the roles's scores are those of the classes `given`."""
    column, notes = columns.categories[roles.label], list[Note]()
    truth = _used(roles.label, column, given)
    if given is None and prediction is None:
        given = _in_sorted_order(_distinct(truth.values()), len(roles.scores), roles.label)
    in_order = truth.values() if column.ordered else sorted(truth.values(), key=natural)
    names = Names(_distinct(in_order)) if given is None else _named(truth, given, roles.label)
    true = _places(column, {code: names.place(value) for code, value in truth.items()})
    rows, called = Rows.of(columns, roles, [0] * len(column.values)), None
    gaps: dict[str, Array | None] = {name: absent(columns.numbers[name]) for name in roles.scores}
    if prediction is not None:
        called = _predicted(columns, prediction, names, given, notes)
        gaps[prediction] = called < 0
    unlabelled, lost = rows.checked_missing(roles.label, true < 0, is_label=False), np.zeros(len(true), bool)
    for name, missing in gaps.items():
        lost |= False if missing is None else rows.checked_missing(name, missing, is_label=False)
    if (unlabelled & ~lost).any():
        predicted = rows.in_play(~lost)
        each = [columns.numbers[name].values[predicted] for name in roles.scores]
        calls = _highest(each, []) if called is None else called[predicted]
        dependence.require_chance(
            rows, predicted, ~unlabelled[predicted], calls, reduce(np.maximum, each) if each else None
        )
    lost |= unlabelled
    if lost.any():
        notes.append(Note("rows_left_out", msg("Left out {n:# row|# rows} with a missing value.", n=rows.count(lost))))
    usable = rows.in_play(~lost)
    if len(np.unique(true[usable])) < 2:
        raise bad_input(
            "{name:quote} has fewer than two classes among the usable rows. Check the column.", name=roles.label
        )
    (frequencies,), (weights,) = (
        rows.amounts(name, [usable], role)
        for name, role in ((roles.frequency, "frequency"), (roles.sample_weight, "weight"))
    )
    scores = [columns.numbers[name].values[usable] for name in roles.scores] or None
    called = _highest(scores or [], notes) if called is None else called[usable]
    return Classified(names, ClassRows(true[usable], frequencies, weights), called, scores, (*columns.notes, *notes))
