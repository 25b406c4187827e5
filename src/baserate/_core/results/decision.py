"""The stored decision: a small JSON file, described in docs/reference/decision.md. Every version must stay readable."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from baserate import _writing
from baserate._core.estimate import Estimate
from baserate._core.results.display import Result
from baserate._core.results.names import Counts
from baserate._formulas.tally import orient
from baserate._reading.columns import missing_mask
from baserate._reading.request import FileOptions
from baserate._reading.scale import Grading, Scale, as_given
from baserate._reading.sources import Inputs
from baserate._reading.spelling import fold
from baserate._wording.messages import Message, Note, bad_input, msg, speaking, warn, without_options
from baserate._writing import OutputKind, PathLike
from baserate.errors import InputError, InputWarning

FORMAT, VERSION = "baserate-decision", 1
EXPECTED = ("sensitivity", "specificity", "ppv", "npv", "positive_rate")
TYPES = ("float16", "float32", "float64", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)))
_MOST_BYTES = 1 << 20
_SIGNATURE = rf'"format"\s*:\s*"{FORMAT}"'.encode()
# A decision file is recognised by one key alone, so that a damaged one can be overwritten.
DECISION = OutputKind(msg("a stored decision"), lambda file: re.search(_SIGNATURE, _writing.head(file)))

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
# The schema: a check for each value. A list holds the schema of its items.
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
    """The file does not follow the format, for the reason given."""

    def __init__(self, reason: Message) -> None:
        super().__init__(str(reason))


def _bad_value(key: str, value: Any) -> _DamageError:
    return _DamageError(msg("{key:quote} cannot be {value:quote}", key=key, value=json.dumps(value)))


def _require_shape(shape: Any, value: Any, key: str) -> None:
    if isinstance(shape, Mapping) and isinstance(value, dict):
        for name in {**shape, **value}:
            place = f"{key}.{name}".lstrip(".")
            if name not in value:
                raise _DamageError(msg("{key:quote} is missing", key=place))
            if name not in shape:
                raise _DamageError(msg("{key:quote} is not part of the format", key=place))
            _require_shape(shape[name], value[name], place)
    elif isinstance(shape, list) and isinstance(value, list):
        for each in value:
            _require_shape(shape[0], each, key)
    elif not (callable(shape) and shape(value)):
        raise _bad_value(key, value)


def _require_threshold(threshold: Any, score: Document) -> None:
    if threshold is None:
        return
    if score["grades"] or _text(threshold):
        fits = threshold in (score["grades"] or ("inf", "-inf"))
    else:
        with np.errstate(over="ignore"):
            fits = "int" in score["type"] or math.isfinite(np.dtype(score["type"]).type(threshold))
    if not fits:
        raise _bad_value("threshold", threshold)


def _require_valid(document: Document) -> None:
    _require_shape(_VERSION_1, document, "")
    _require_threshold(document["threshold"], document["score"])


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> Document:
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


def _read(path: PathLike) -> Document:
    if len(content := _content(path)) > _MOST_BYTES:
        raise _no_decision(path)
    try:
        document = json.loads(content, object_pairs_hook=_without_repeated_keys)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise _no_decision(path)
        if type(version := document.get("version")) is not int or version < 1:
            raise _bad_value("version", version)
        if version > VERSION:
            raise bad_input(
                "'{path}' is a decision of format version {version:quote}, and this baserate reads up to {known}. "
                "Upgrade baserate.",
                path=path,
                version=version,
                known=VERSION,
            )
        _require_valid(document)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise bad_input(
            "'{path}' is damaged, or is no decision: {reason}. Restore it, or save the decision again.",
            path=path,
            reason=error,
        ) from None
    return document


def write_decision(body: Document, path: PathLike) -> None:
    document = {"format": FORMAT, "version": VERSION, **body}
    text = json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False)
    # A file that could not be read again must never be written.
    _require_valid(json.loads(text))
    _writing.write(path, f"{text}\n".encode(errors="backslashreplace"), DECISION)


@dataclass(frozen=True, repr=False)
class Decision(Result):
    """A stored cut-off, and what was expected of it. A cut-off's `save` writes one, and `br.load` reads it."""

    _documented = "score lower_is_positive threshold threshold_rule prevalence counts expected notes predict"

    _document: Document

    def __repr__(self) -> str:
        names = "score", "threshold", "lower_is_positive", "threshold_rule", "prevalence"
        return f"Decision({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    @property
    def score(self) -> str | None:
        """The score's name, if it had one."""
        name: str | None = self._document["score"]["name"]
        return name

    @property
    def lower_is_positive(self) -> bool:
        """Whether it flags the scores at or below the threshold, and not those at or above."""
        return bool(self._document["score"]["lower_is_positive"])

    @property
    def threshold(self) -> Any:
        """The exact cut-off: a number, or the name of a grade. It is infinite if nobody is flagged."""
        return as_given(self.typed_threshold)

    @property
    def threshold_rule(self) -> str:
        """Either "fixed", or the criterion or constrained measure that chose the cut-off."""
        return str(self._document["rule"]["name"])

    @property
    def prevalence(self) -> float:
        """The prevalence that `expected` is for."""
        return float(self._document["prevalence"])

    @property
    def counts(self) -> Counts:
        """The study's own cells. With weights, their sums."""
        return Counts(**self._document["counts"])

    @property
    def expected(self) -> dict[str, Estimate]:
        """What new data should give as "sensitivity", "specificity", "ppv", "npv" and "positive_rate", with intervals.

        They are corrected for optimism if the study's own rows chose the cut-off.
        """

        def estimate(stored: Document) -> Estimate:
            best = "value" if stored["corrected"] is None else "corrected"
            value, low, high = (math.nan if stored[key] is None else stored[key] for key in (best, "low", "high"))
            method, level = stored["method"], self._document["confidence_level"]
            return Estimate(
                value=value, low=min(low, value), high=max(high, value), method=method, confidence_level=level
            )

        return {name: estimate(self._document["expected"][name]) for name in EXPECTED}

    @property
    def notes(self) -> tuple[Note, ...]:
        """The cautions that went with the cut-off."""
        return tuple(Note(note["code"], note["message"]) for note in self._document["notes"])

    @overload
    def predict(self, scores: float | str | np.generic, *, language: str | None = None) -> bool: ...

    @overload
    def predict(self, scores: Any, *, language: str | None = None) -> NDArray[np.bool_]: ...

    def predict(self, scores: Any, *, language: str | None = None) -> bool | NDArray[np.bool_]:
        """Whether each score is flagged. A missing one is an error.

        Args:
            scores: A list, or a NumPy, pandas, polars or Arrow array; or one score, which gives one bool. Floats are
                compared in the narrower of their own type and the one that the decision was made in.
            language: "en" or "ja", for errors.
        """
        if not isinstance(scores, Iterable) or isinstance(scores, str) or getattr(scores, "ndim", None) == 0:
            return bool(self.predict(np.reshape(scores, 1), language=language)[0])
        with speaking(language), without_options():
            stored, inputs = self.scale, Inputs(None, FileOptions())
            name = inputs.number("scores", scores)
            inputs.scores = {name: Grading(stored.grades)} if stored.grades else {}
            columns = inputs.load()
            column = columns.numbers[name]
            if (missing := missing_mask(column)) is not None:
                raise bad_input(
                    "The score is missing in {n:# row|# rows}, first at {where}. A decision has no answer for those: "
                    "fill them in, or handle them apart.",
                    n=np.count_nonzero(missing),
                    where=columns.where(int(missing.argmax())),
                )
            for note in columns.notes:
                warn(note, InputWarning)
            if self.flags_nobody:
                return np.zeros(len(column.values), bool)
            scale = Scale(column.values.dtype, stored.lower_is_positive, column.censored, column.grades)
            return orient(column.values, scale.lower_is_positive) >= scale.cut(self.typed_threshold)

    @property
    def scale(self) -> Scale:
        score = self._document["score"]
        return Scale(np.dtype(score["type"]), score["lower_is_positive"], grades=tuple(score["grades"]))

    @property
    def alert_cost(self) -> float | None:
        cost: float | None = self._document["rule"]["alert_cost"]
        return cost

    def cautions(self, score: str | None) -> list[Note]:
        """Say what outcome the decision was for, if it took time, and whether it was made for another `score`."""
        timed = (note for note in self.notes if note.code == "follow_up")
        notes = [Note("decision", msg("The decision was for this outcome: {text}", text=note)) for note in timed]
        if score is not None and self.score is not None and fold(self.score) != fold(score):
            text = msg(
                "The decision was made for {stored:quote}, but is applied to {name:quote}. Check that they are "
                "one score.",
                stored=self.score,
                name=score,
            )
            notes.append(Note("decision_for_other_score", text))
        return notes

    @property
    def flags_nobody(self) -> bool:
        return self._document["threshold"] is None

    @property
    def typed_threshold(self) -> Any:
        """The cut-off, as a number that carries the type in which it must be compared."""
        scale, threshold = self.scale, self._document["threshold"]
        if threshold is None:
            return scale.nobody
        if threshold in scale.grades:
            return threshold
        return scale.typed(float(threshold) if isinstance(threshold, str) else threshold)


def load(path: PathLike, *, language: str | None = None) -> Decision:
    """Read a decision that `save` wrote, with this or any earlier release. No code in it is ever run.

    Raises:
        InputError: If the file is damaged, or is of a later version.
    """
    with speaking(language):
        return Decision(_read(path))


def decision_to_apply(given: Decision | PathLike) -> Decision:
    """Take a decision or its file, and refuse one that flags nobody."""
    decision = given if isinstance(given, Decision) else load(given)
    if decision.flags_nobody:
        raise bad_input("The decision flags nobody, so there is nothing to judge. Choose and store another cut-off.")
    return decision
