"""Reading true labels of several classes, with a classifier's predictions or its score for each class."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from baserate._formulas.class_rows import ClassRows
from baserate._formulas.parallel import Array
from baserate._reading import selection
from baserate._reading.columns import Categories, Columns, missing_mask
from baserate._reading.groups import natural_sort_key
from baserate._reading.request import Roles
from baserate._reading.rows import Rows
from baserate._reading.spelling import are_genotypes, fold, is_missing, label_key, lookalikes, name_key
from baserate._wording.messages import Note, Option, bad_input, msg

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


def _class_key(value: object) -> object:
    """Return what a class is compared by. Case counts, since turkey and Turkey can be two classes."""
    return name_key(value, words=False)


class ClassNames:
    """The classes in order. Any spelling of a class finds it, unless it could mean several."""

    def __init__(self, values: Iterable[object] = ()) -> None:
        self.values: list[Any] = []
        self._exact: dict[object, int] = {}
        self._alike: dict[object, list[int]] = {}
        for value in values:
            self.add(value)

    def add(self, value: object) -> int:
        place = len(self.values)
        self.values.append(value.item() if isinstance(value, np.generic) else value)
        self._exact[_class_key(value)] = place
        self._alike.setdefault(label_key(value), []).append(place)
        return place

    def find(self, value: object) -> int | None:
        alike = [] if (key := label_key(value)) is None else self._alike.get(key, [])
        return self._exact.get(_class_key(value), alike[0] if len(alike) == 1 else None)

    def place(self, value: object) -> int:
        if (place := self.find(value)) is None:
            raise bad_input(
                "There is no class {name:quote}. The classes are {names:list}.", name=value, names=self.values
            )
        return place


@dataclass(frozen=True, eq=False)
class ClassifiedRows:
    """The usable rows, with their true class as the score in `rows`, and the predicted one in `called`."""

    names: ClassNames
    rows: ClassRows
    called: Array
    scores: Sequence[Array] | None
    notes: tuple[Note, ...]


def _class_values(name: str, column: Categories, given: Sequence[object] | None) -> dict[int, object]:
    """Return the values that some row has, by code. In a text file, NA is a class only if it is `given`."""
    codes = column.used_codes()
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
    """Keep the first spelling of each class."""
    firsts: dict[object, object] = {}
    for value in values:
        firsts.setdefault(_class_key(value), value)
    return list(firsts.values())


def _require_told_apart(names: ClassNames, said: Collection[object], given: Sequence[object] | None) -> None:
    """Refuse classes that look alike, unless they are genotypes, named by the user, or letters told apart by case."""
    named = set(map(_class_key, given or ()))
    tells_case = any(lookalikes(_distinct(said)))
    for alike in lookalikes(names.values):
        letters = tells_case and all(len(str(value)) == 1 for value in alike)
        if not (letters or are_genotypes(alike) or named >= set(map(_class_key, alike))):
            raise bad_input(
                "{values:list} may be one class or several. If they are one, spell them alike. If not, name every "
                "class with {option}.",
                values=alike,
                option=Option("classes"),
            )


def _row_classes(column: Categories, places: dict[int, int]) -> Array:
    """Return each row's class, given the class of each code."""
    found = np.full(len(column.values) + 1, -1, np.int16)
    found[list(places)] = list(places.values())
    return found.take(column.codes)


def _predicted(
    columns: Columns, name: str, names: ClassNames, given: Sequence[object] | None, notes: list[Note]
) -> Array:
    """Return each row's predicted class. A class that is only ever predicted is added to the names."""
    column, places = columns.categories[name], {}
    said = _class_values(name, column, given)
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
    true = set(map(_class_key, names.values))
    letters = (value for value in _distinct(said.values()) if len(str(value)) == 1)
    both = _distinct([*names.values, *said.values()])
    cased = any(lookalikes(names.values)) or any(lookalikes(letters)) or any(map(are_genotypes, lookalikes(both)))
    for code, value in said.items():
        if cased and _class_key(value) not in true:
            true.add(_class_key(value))
            names.add(value)
        places[code] = names.add(value) if (place := names.find(value)) is None else place
        if isinstance(label_key(value), str) and str(value).strip() != str(meant := names.values[places[code]]).strip():
            text = msg(
                "{value:quote} in {name:quote} was taken as the class {meant:quote}.",
                value=value,
                name=name,
                meant=meant,
            )
            if not notes:
                notes.append(Note("classes_merged", text))
    require_few(name, len(names.values))
    _require_told_apart(names, said.values(), given)
    return _row_classes(column, places)


def _top_class(scores: Sequence[Array], notes: list[Note]) -> Array:
    """Return the class with the highest score in each row. A tie goes to the first, with a note."""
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
    """Order the classes as scikit-learn orders the columns of `predict_proba`."""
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


def _in_given_order(truth: dict[int, object], given: Sequence[object], label: str) -> ClassNames:
    """Return the classes in the order that the user gave, spelt as the labels spell them."""
    own, names = ClassNames(_distinct(truth.values())), ClassNames()
    # If both "A" and "a" are given, they are two classes, even if no row has one of them.
    exact = {_class_key(value) for alike in lookalikes(_distinct(given)) for value in alike} - set(
        map(_class_key, own.values)
    )
    places = [None if _class_key(value) in exact else own.find(value) for value in given]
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


def read_classes(
    columns: Columns, roles: Roles, prediction: str | None, given: Sequence[object] | None
) -> ClassifiedRows:
    """Check the rows of a classifier, which has a `prediction` column or a score for each of the classes `given`."""
    column, notes = columns.categories[roles.label], list[Note]()
    truth = _class_values(roles.label, column, given)
    if given is None and prediction is None:
        given = _in_sorted_order(_distinct(truth.values()), len(roles.scores), roles.label)
    in_order = truth.values() if column.ordered else sorted(truth.values(), key=natural_sort_key)
    names = ClassNames(_distinct(in_order)) if given is None else _in_given_order(truth, given, roles.label)
    true = _row_classes(column, {code: names.place(value) for code, value in truth.items()})
    rows, called = Rows.of(columns, roles, [0] * len(column.values)), None
    gaps: dict[str, Array | None] = {name: missing_mask(columns.numbers[name]) for name in roles.scores}
    if prediction is not None:
        called = _predicted(columns, prediction, names, given, notes)
        gaps[prediction] = called < 0
    unlabelled, lost = rows.checked_missing(roles.label, true < 0), np.zeros(len(true), bool)
    for name, missing in gaps.items():
        if missing is not None:
            lost |= rows.checked_missing(name, missing)
    if (unlabelled & ~lost).any():
        predicted = rows.in_use(~lost)
        each = [columns.numbers[name].values[predicted] for name in roles.scores]
        calls = _top_class(each, []) if called is None else called[predicted]
        selection.require_random_labels(
            rows, predicted, ~unlabelled[predicted], calls, reduce(np.maximum, each) if each else None
        )
    lost |= unlabelled
    if lost.any():
        notes.append(Note("rows_left_out", msg("Left out {n:# row|# rows} with a missing value.", n=rows.count(lost))))
    usable = rows.in_use(~lost)
    if len(np.unique(true[usable])) < 2:
        raise bad_input(
            "{name:quote} has fewer than two classes among the usable rows. Check the column.", name=roles.label
        )
    (frequencies,) = rows.amounts(roles.frequency, [usable], "frequency")
    (weights,) = rows.amounts(roles.sample_weight, [usable], "weight")
    scores = [columns.numbers[name].values[usable] for name in roles.scores] or None
    called = _top_class(scores or [], notes) if called is None else called[usable]
    return ClassifiedRows(
        names, ClassRows(true[usable], frequencies, weights), called, scores, (*columns.notes, *notes)
    )
