"""Deciding which label values mean the condition. Unless they are a well-known pair, the user has to say."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from baserate._formulas.parallel import Array
from baserate._reading.columns import Categories
from baserate._reading.request import Roles
from baserate._reading.spelling import LIKELY_MISSING, PAIRS, fold, label_key, usual_positive
from baserate._wording import checks
from baserate._wording.messages import ByInterface, Message, Option, bad_input, msg, takes_options
from baserate.errors import InputError

POSITIVE, NEGATIVE, MISSING = 1, 0, -1
# An event that rules out the one of interest. Such a row is negative at any horizon.
COMPETING = 2


def _may_be_missing(keys: set[object]) -> bool:
    """Tell whether a label such as "unknown" is among these. `metrics` has no option for it, so there it is a class."""
    return takes_options() and any(LIKELY_MISSING.fullmatch(str(key)) for key in keys)


def assign(
    name: str,
    column: Categories,
    pos_label: Any,
    neg_label: Any,
    where: Callable[[int], Message] | None,
    sizes: Sequence[int] | None = None,
) -> list[int]:
    """Return the class of each of the column's values: POSITIVE, NEGATIVE or MISSING.

    A source that has no rows at hand passes `sizes`, the number of rows of each value, and may have no `where`.
    """
    keys = [label_key(value) for value in column.values]
    found = set(keys) - {None}
    if pos_label is None and neg_label is None and (usual := usual_positive(found)) is not None:
        return [MISSING if key is None else int(key == usual) for key in keys]

    # A value can be listed without any row, as a masked entry or an unused category is.
    if len(found) > 2 or (pos_label is None and neg_label is None):
        sizes = sizes or column.sizes()
        keys = [key if size else None for key, size in zip(keys, sizes, strict=True)]
        found = set(keys) - {None}
    aliases = {label_key(code): label_key(value) for value, code in column.stored.items()}

    def keys_of(labels: Any) -> set[object]:
        """A value label may also be named by its stored code."""
        return {key if key in found else aliases.get(key, key) for key in map(label_key, checks.several(labels))}

    positive, negative = keys_of(pos_label), keys_of(neg_label)
    for label in checks.several(pos_label):
        if {label_key(label), aliases.get(label_key(label))} & (negative - {None}):
            raise bad_input("{value:quote} is named as both positive and negative. Give it one class.", value=label)
    rest = found - positive - negative
    if not positive and not negative and (usual := usual_positive(found)) is not None:
        positive, rest = {usual}, set()
    elif len(rest) == 1 and bool(positive) != bool(negative) and not _may_be_missing(rest):
        positive, rest = positive or rest, set()
    if not rest:
        return [MISSING if key is None else int(key in positive) for key in keys]
    raise InputError(_refusal(name, column, keys, sizes or column.sizes(), rest, (pos_label, neg_label), where))


def _event_classes(roles: Roles, column: Categories, where: Callable[[int], Message] | None) -> list[int]:
    """Assign the classes of events: the competing ones as named, and the others as any label's."""
    assert roles.follow_up is not None
    wanted = set(map(label_key, roles.follow_up.competing))
    spellings = [{label_key(value), label_key(column.stored.get(value))} - {None} for value in column.values]
    others = [None if keys & wanted else value for keys, value in zip(spellings, column.values, strict=True)]
    rest = set(map(label_key, others)) - {None}
    named = set(map(label_key, [*checks.several(roles.pos_label), *checks.several(roles.neg_label)]))
    # A competing event may not have happened. But if its name is mistyped, it must not be taken for no event.
    doubtful = not wanted <= set[object]().union(*spellings) and not rest <= named and usual_positive(rest) is None
    if not doubtful and not wanted & named:
        try:
            classes = assign(roles.label, replace(column, values=others), roles.pos_label, roles.neg_label, where)
            return [COMPETING if keys & wanted else kind for keys, kind in zip(spellings, classes, strict=True)]
        except InputError:
            if len(rest) <= 2 and not _may_be_missing(rest):
                raise
    raise bad_input(
        "{name:quote} holds {values:list}. Give each value one class: the event with {positive}; no event, which "
        "includes being lost to follow-up, with {negative}; and an event that rules out the first with {competing}.",
        name=roles.label,
        values=column.values,
        positive=Option("pos_label"),
        negative=Option("neg_label"),
        competing=Option("competing"),
    )


def assign_by_roles(
    roles: Roles,
    column: Categories,
    where: Callable[[int], Message] | None,
    sizes: Sequence[int] | None = None,
) -> list[int]:
    """Assign the classes as the roles say.

    Where data of one class are accepted, a typing mistake in the named label would silently put every row in the other
    class, so a close miss is refused.
    """
    if roles.follow_up:
        classes = _event_classes(roles, column, where)
    else:
        classes = assign(roles.label, column, roles.pos_label, roles.neg_label, where, sizes)
    positive, negative = checks.several(roles.pos_label), checks.several(roles.neg_label)
    lone = {kind: value for kind, value in zip(classes, column.values, strict=True) if kind != MISSING}
    if roles.one_class_will_do and bool(positive) != bool(negative) and list(lone) == [int(bool(negative))]:
        (value,), named = lone.values(), (positive or negative)[0]
        reads_as_named = any(label_key(value) == pair[bool(negative)] for pair in PAIRS)
        if reads_as_named or get_close_matches(fold(str(value)), [fold(str(named))], cutoff=0.8):
            raise bad_input(
                "{name:quote} has no value {named:quote}, and holds only {value:quote}. If that is the other class, "
                "name it with {option}.",
                name=roles.label,
                named=named,
                value=value,
                option=Option("neg_label" if positive else "pos_label", value),
            )
    return classes


def _missing_option(name: str, value: object) -> object:
    """Suggest how to name a value as missing. A numeric code is named for its own column only."""
    if isinstance(label_key(value), str):
        return Option("missing_values", value)
    return ByInterface("missing_values=" + repr({name: value}), Option("missing_values", f"{name}={value}"))


def _refusal(
    name: str,
    column: Categories,
    keys: list[object],
    sizes: Sequence[int],
    rest: set[object],
    given: tuple[Any, Any],
    where: Callable[[int], Message] | None,
) -> Message:
    """Word the error for labels of which the `rest` have no class."""
    totals: dict[object, int] = {}
    spelling: dict[object, object] = {}
    for key, value, size in zip(keys, column.values, sizes, strict=True):
        if key is not None:
            totals[key] = totals.get(key, 0) + size
            spelling.setdefault(key, value)
    order = sorted(totals, key=lambda key: -totals[key])
    listed = [msg("{value:quote} ({n:# row|# rows})", value=spelling[key], n=totals[key]) for key in order]
    named = checks.several(given[0]) or checks.several(given[1])
    if named and len(rest) == 1 and _may_be_missing(rest) and len(totals) <= 2:
        return msg(
            "{name:quote} holds {values:list}, and {value:quote} is not given a class unasked. If it means that the "
            "outcome is not known, pass {missing}. If it is a class, name both.",
            name=name,
            values=listed,
            value=(value := spelling[next(iter(rest))]),
            missing=Option("missing_values", value),
        )
    if named and rest == set(totals):
        return msg(
            "{name:quote} has no value {value:quote}. It holds {values:list}. Name one of those.",
            name=name,
            value=named[0],
            values=listed,
        )
    if len(totals) == 1 and not named:
        return msg(
            "{name:quote} holds only {values:list}. Say which label is the condition, with {option}.",
            name=name,
            values=listed,
            option=Option("pos_label"),
        )
    if len(totals) == 2 and not named:
        return msg(
            "{name:quote} holds {values:list}. Say which is the condition, for example {option}.",
            name=name,
            values=listed,
            option=Option("pos_label", spelling[order[-1]]),
        )
    strays = [key for key in reversed(order) if key in rest]
    rarest = next((key for key in strays if LIKELY_MISSING.fullmatch(str(key))), strays[0])
    stray: object = msg("{value:quote}", value=spelling[rarest])
    if where:
        row = int(np.isin(column.codes, [code for code, key in enumerate(keys) if key == rarest]).argmax())
        stray = msg("{value:quote} at {where}", value=spelling[rarest], where=where(row))
    if not takes_options():
        return msg(
            "{name:quote} has a third label, {stray}. It holds {values:list}. Correct or remove such rows.",
            name=name,
            stray=stray,
            values=listed,
        )
    return msg(
        "{name:quote} has a third label, {stray}. It holds {values:list}. If it means that the outcome is not known, "
        "pass {missing}. Otherwise correct the data, or give every value a class {how}.",
        missing=_missing_option(name, spelling[rarest]),
        name=name,
        stray=stray,
        values=listed,
        how=ByInterface(
            msg("with lists for pos_label and neg_label"),
            msg("by repeating --positive and --negative"),
            msg("under {options:and}", options=[Option("pos_label"), Option("neg_label")]),
        ),
    )


def classes_of(column: Categories, classes: Sequence[int]) -> Array:
    """Return each row's class, given the class of each of the column's values."""
    codes = column.codes
    if codes.dtype == np.int8 and list(classes) == [NEGATIVE, POSITIVE]:
        return codes
    if codes.dtype == np.int8 and list(classes) == [POSITIVE, NEGATIVE] and codes.min(initial=0) >= 0:
        return codes ^ 1
    return np.array([*classes, MISSING], np.int8).take(codes)
