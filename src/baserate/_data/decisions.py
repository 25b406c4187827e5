"""The stored decision: a small JSON file, described in docs/reference/decision.md. Every version must stay readable."""

import json
import math
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baserate._text import output
from baserate._text.messages import Message, bad_input, msg
from baserate._text.output import OutputKind, PathLike
from baserate.errors import InputError

FORMAT, VERSION = "baserate-decision", 1
EXPECTED = ("sensitivity", "specificity", "ppv", "npv", "positive_rate")
TYPES = ("float16", "float32", "float64", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)))
_MOST_BYTES = 1 << 20
_SIGNATURE = rf'"format"\s*:\s*"{FORMAT}"'.encode()
# By one key alone, so that a damaged one can be saved again.
DECISION = OutputKind(msg("a stored decision"), lambda file: re.search(_SIGNATURE, output.head(file)))

Document = dict[str, Any]
Check = Callable[[Any], bool]


def _number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _share(value: Any) -> bool:
    return _number(value) and 0 <= value <= 1


def _amount(value: Any) -> bool:
    return _number(value) and value >= 0


def _text(value: Any) -> bool:
    return isinstance(value, str)


def _flag(value: Any) -> bool:
    return isinstance(value, bool)


def _grades(value: Any) -> bool:
    return isinstance(value, list) and all(map(_text, value))


def _optional(check: Check) -> Check:
    return lambda value: value is None or check(value)


def _among(*choices: str) -> Check:
    return lambda value: value in choices


_ESTIMATE = {**dict.fromkeys(("value", "low", "high", "corrected"), _optional(_share)), "method": _text}
# A list holds the shape of each of its items.
_VERSION_1: Mapping[str, Any] = {
    "format": _text,
    "version": _number,
    "written_by": _text,
    "score": {"name": _optional(_text), "type": _among(*TYPES), "lower_is_positive": _flag, "grades": _grades},
    "threshold": _optional(lambda value: _number(value) or _text(value)),
    "rule": {
        "name": _text,
        "goal": _optional(_share),
        "bound": _optional(_among("estimate", "lower", "upper")),
        "cost_ratio": _optional(_amount),
        "alert_cost": _optional(_amount),
        "prevalence": _optional(_share),
        "derived": _flag,
    },
    "prevalence": _share,
    "prevalence_source": _among("sample", "given", "measured"),
    "counts": dict.fromkeys(("tp", "fp", "fn", "tn"), _amount),
    "confidence_level": _share,
    "expected": dict.fromkeys(EXPECTED, _ESTIMATE),
    "notes": [{"code": _text, "message": _text}],
}


class _DamageError(ValueError):
    def __init__(self, reason: Message) -> None:
        super().__init__(str(reason))


def _wrong(key: str, value: Any) -> _DamageError:
    return _DamageError(msg("{key:quote} cannot be {value:quote}", key=key, value=json.dumps(value)))


def _require(shape: Any, value: Any, key: str) -> None:
    if isinstance(shape, Mapping) and isinstance(value, dict):
        for name in {**shape, **value}:
            place = f"{key}.{name}".lstrip(".")
            if name not in value:
                raise _DamageError(msg("{key:quote} is missing", key=place))
            if name not in shape:
                raise _DamageError(msg("{key:quote} is not part of the format", key=place))
            _require(shape[name], value[name], place)
    elif isinstance(shape, list) and isinstance(value, list):
        for each in value:
            _require(shape[0], each, key)
    elif not (callable(shape) and shape(value)):
        raise _wrong(key, value)


def _require_threshold(threshold: Any, score: Document) -> None:
    if threshold is None:
        return
    if score["grades"] or _text(threshold):
        fits = threshold in (score["grades"] or ("inf", "-inf"))
    else:
        with np.errstate(over="ignore"):
            fits = "int" in score["type"] or math.isfinite(np.dtype(score["type"]).type(threshold))
    if not fits:
        raise _wrong("threshold", threshold)


def _require_whole(document: Document) -> None:
    _require(_VERSION_1, document, "")
    _require_threshold(document["threshold"], document["score"])


def _once_each(pairs: list[tuple[str, Any]]) -> Document:
    found: Document = {}
    for key, value in pairs:
        if key in found:
            raise _DamageError(msg("{key:quote} is there twice", key=key))
        found[key] = value
    return found


def _content(path: PathLike) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(_MOST_BYTES + 1)
    except (OSError, ValueError, TypeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise bad_input(
            "Cannot read the decision '{path}': {reason}. Check the path.", path=path, reason=reason
        ) from error


def _no_decision(path: PathLike) -> InputError:
    return bad_input("'{path}' is not a stored decision. Give a file that save() or --save wrote.", path=path)


def read(path: PathLike) -> Document:
    if len(content := _content(path)) > _MOST_BYTES:
        raise _no_decision(path)
    try:
        document = json.loads(content, object_pairs_hook=_once_each)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise _no_decision(path)
        if type(version := document.get("version")) is not int or version < 1:
            raise _wrong("version", version)
        if version > VERSION:
            raise bad_input(
                "'{path}' is a decision of format version {version:quote}, and this baserate reads up to {known}. "
                "Upgrade baserate.",
                path=path,
                version=version,
                known=VERSION,
            )
        _require_whole(document)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise bad_input(
            "'{path}' is damaged, or is no decision: {reason}. Restore it, or save the decision again.",
            path=path,
            reason=error,
        ) from None
    return document


def write(body: Document, path: PathLike) -> None:
    document = {"format": FORMAT, "version": VERSION, **body}
    text = json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False)
    # A file that could not be read again must never be written.
    _require_whole(json.loads(text))
    output.write(path, f"{text}\n".encode(errors="backslashreplace"), DECISION)
