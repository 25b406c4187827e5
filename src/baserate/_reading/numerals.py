"""Parsing numbers as people write them, including laboratory values such as `<0.01`. Each is rounded only once."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baserate._reading.columns import Censored, NotANumberError, Numbers, not_numbers
from baserate._reading.request import Request
from baserate._reading.scale import indeterminate_advice, third_value
from baserate._reading.spelling import INVISIBLE, label_key, usual_positive
from baserate._wording.messages import ByInterface, Message, Note, Option, bad_input, msg, takes_options

# A float holds every integer up to this size exactly.
EXACT_INTEGERS = 2**53

_MOST_SUGGESTED_GRADES = 12

# The signs that mark a value as beyond a limit of measurement.
_BOUND = r"^(<=|>=|=<|=>|<|>) *| *(未満|以下|以上|超過|超)$"
_BELOW = "<|未満|以下"
_INCLUSIVE = "=|以"

# NFKC normalisation will not do, since it turns 10³ into 103.
_TO_ASCII = (
    {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}
    | dict.fromkeys("\u2212\u2010\u2011\u2012\u2013\u2014\u2015\u30fc", "-")
    | dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " ")
    | dict.fromkeys(INVISIBLE, "")
    | {"’": "'", "∞": "inf", "≤": "<=", "≦": "<=", "⩽": "<=", "≥": ">=", "≧": ">=", "⩾": ">="}
)
# The ways to keep a spreadsheet from converting a cell: '0.5 and ="0.5".
_KEPT_AS_TEXT = r"""^'([^']+)$|^="(.+)"$"""


def _grammar(point: str, group: str) -> str:
    """Build the pattern of a number with this decimal mark and this thousands separator."""
    grouped = "|".join(f"[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+" for mark in (group, " ", "'"))
    lakhs = "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    digits = f"([0-9]+|{grouped}{lakhs})([{point}][0-9]*)?|[{point}][0-9]+"
    return f"^[+-]?(({digits})([eE][+-]?[0-9]+| ?%)?|(?i:inf|infinity))$"


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def shows_decimal_mark(cell: str, mark: str) -> bool:
    """Tell whether a cell is a number with this decimal mark, and is not one with the other."""
    return all(bool(re.match(grammar, cell.strip())) == (key == mark) for key, grammar in _GRAMMARS.items())


@dataclass
class NumberParser:
    """Converts one column of text to numbers, and collects the notes on how it did.

    `decimal` is the mark that the user gave, and after `parse` the one that was used. `has_points` says that the source
    is known to use decimal points, so that `1.234` is not ambiguous. `missing` has the keys of the values that the user
    named as missing. `is_count` says that the numbers must be whole.
    """

    name: str
    where: Callable[[int], Message]
    decimal: str | None = None
    has_points: bool = True
    missing: frozenset[object] = frozenset()
    is_count: bool = False
    notes: list[Note] = field(default_factory=list)

    @classmethod
    def of(
        cls, request: Request, name: str, where: Callable[[int], Message], has_points: bool = True
    ) -> "NumberParser":
        return cls(name, where, request.options.decimal, has_points, request.missing.keys(name), name in request.counts)

    def parse(self, written: pl.Series, floats: pl.Series | None = None) -> Numbers:
        """Parse the text cells. `floats` holds any cells that were stored as numbers, where `written` is null."""
        text = _normalised(written)
        bounded = text.str.contains(_BOUND).fill_null(False)
        body = text.str.replace(_BOUND, "") if bounded.any() else text
        fits = {mark: body.str.contains(grammar).fill_null(False) for mark, grammar in _GRAMMARS.items()}
        numeric = fits["."] | fits[","]
        words = text.filter(~numeric).drop_nulls().unique(maintain_order=True)
        if (named := self._named_missing(text, words, plain=not bounded.any())).any():
            return self.parse(_null_unless(~named, written), floats)
        if floats is None and (pair := self._as_yes_no(text, words)):
            return pair
        self._require_missing_words(written, text, words)

        mark = self.decimal = self._decimal_mark(written, body, fits)
        plain = _null_unless(numeric, body)
        if plain.str.contains("[, ']" if mark == "." else "[. ']").any():
            plain = plain.str.replace_many([" ", "'", "," if mark == "." else "."], [""])
        if mark == ",":
            plain = plain.str.replace(",", ".", literal=True)
        percent = plain.str.ends_with("%").fill_null(False)
        if percent.any():
            plain = plain.str.replace("%", "e-2", literal=True)
        parsed = plain.cast(pl.Float64)
        values = (parsed if floats is None else parsed.fill_null(floats)).to_numpy(writable=True)
        if percent.any():
            self._check_percentages(written, values, percent.to_numpy())
        if (large := np.flatnonzero((parsed.abs() >= EXACT_INTEGERS).fill_null(False).to_numpy())).size:
            if floats is None and not bounded.any() and (integers := _exact_integers(plain)):
                return integers
            self._require_distinct(written, plain, values, large)
        if not bounded.any():
            return whole_if_possible(values)
        censored, notes = _rank_censored(self.name, self.where, written, text, bounded.to_numpy(), values)
        self.notes += notes
        return Numbers(values, censored=censored)

    def _named_missing(self, text: pl.Series, words: pl.Series, *, plain: bool) -> pl.Series:
        """Mark the cells that the user named as missing.

        In a column of plain numbers, a numeric code is left for `MissingValues`, which checks that it lies apart from
        the other values.
        """
        if not self.missing:
            return pl.Series([False])
        keys = {word: label_key(word) for word in words}
        named = text.is_in([word for word, key in keys.items() if key in self.missing])
        if not plain or set(keys.values()) - {None, "-", *self.missing} or text.str.ends_with("%").any():
            codes = [float(key) for key in self.missing if isinstance(key, int | float)]
            named |= text.cast(pl.Float64, strict=False).is_in(codes)
        return named.fill_null(False)

    def _as_yes_no(self, text: pl.Series, words: pl.Series) -> Numbers | None:
        """Read the column as 1 and 0 if it holds a pair such as yes and no, or else return None."""
        if all(label_key(word) in (None, "-") for word in words.head(100)):
            return None
        spellings = text.drop_nulls().unique(maintain_order=True)
        keys = {word: label_key(word) for word in spellings.head(101)}
        positive = usual_positive(set(keys.values()) - {None})
        if positive is None or len(spellings) > 100:
            return None
        ones = [word for word, key in keys.items() if key == positive]
        zeros = [word for word, key in keys.items() if key not in (positive, None)]
        readings = [msg("{text:quote} as {n}", text=group[0], n=n) for group, n in ((ones, 1), (zeros, 0)) if group]
        self._note(
            "text_as_number", msg("Column {name:quote}: read {readings:list}.", name=self.name, readings=readings)
        )
        missing = ~text.is_in(ones + zeros).fill_null(False).to_numpy()
        return Numbers(
            text.is_in(ones).fill_null(False).to_numpy().astype(np.int64), missing if missing.any() else None
        )

    def _require_missing_words(self, written: pl.Series, text: pl.Series, words: pl.Series) -> None:
        """Refuse any of the words among the numbers that does not mean missing. Dashes are missing, with a note."""
        dashes = []
        for word in words:
            if word and not word.strip("-"):
                dashes.append(word)
            elif label_key(word) is not None:
                row = _first_true(text == word)
                distinct = text.drop_nulls().unique(maintain_order=True).head(100)
                found = [each for each in distinct if label_key(each) is not None]
                raise not_a_number(self.name, written[row].strip(), self.where(row), found)
        if dashes:
            rows = text.is_in(dashes)
            self._note(
                "read_as_missing",
                msg(
                    "Column {name:quote}: a dash was read as missing, not as zero, in {n:# row|# rows}, "
                    "first at {where}.",
                    name=self.name,
                    n=rows.sum(),
                    where=self.where(_first_true(rows)),
                ),
            )

    def _decimal_mark(self, written: pl.Series, body: pl.Series, fits: dict[str, pl.Series]) -> str:
        """Decide the decimal mark from the values that can be read in only one way."""

        def cite(rows: pl.Series) -> Message:
            row = _first_true(rows)
            return msg("{value:quote} at {where}", value=written[row].strip(), where=self.where(row))

        only = {".": fits["."] & ~fits[","], ",": fits[","] & ~fits["."]}
        if self.decimal:
            if (against := only["," if self.decimal == "." else "."]).any():
                raise bad_input(
                    "Column {name:quote} holds {value}, which does not fit {option}. Correct one or the other.",
                    name=self.name,
                    value=cite(against),
                    option=Option("decimal", self.decimal),
                )
            return self.decimal
        if only["."].any() and only[","].any():
            raise bad_input(
                "Column {name:quote} mixes decimal points ({point}) with decimal commas ({comma}). "
                "Write all its numbers in one way.",
                name=self.name,
                point=cite(only["."]),
                comma=cite(only[","]),
            )
        either = fits["."] & fits[","]
        commas, points = (either & body.str.contains(mark, literal=True) for mark in ",.")
        mark = "," if only[","].any() else "."
        in_doubt = not only[mark].any() and (commas.any() or (not self.has_points and points.any()))
        # Counts that were given three decimals would all end in .000.
        as_counts = in_doubt and self.is_count and not body.filter(either).str.contains(r"[.,]000$").all()
        if as_counts and commas.any() != points.any():
            return "." if commas.any() else ","
        if in_doubt:
            raise bad_input(
                "Column {name:quote} holds {value}, where the mark could be a decimal mark or a thousands "
                "separator. Give {point} if the file has decimal points, or {comma} if it has decimal commas.",
                name=self.name,
                value=cite(commas if commas.any() else points),
                point=Option("decimal", "."),
                comma=Option("decimal", ","),
            )
        if mark == "," or commas.any():
            grouped = points if mark == "," else commas
            self._note(
                "guessed_decimal",
                msg(
                    "Column {name:quote} was read with {mark:quote} as the decimal mark and {group:quote} between "
                    "thousands, as in {value}.",
                    name=self.name,
                    mark=mark,
                    group="." if mark == "," else ",",
                    value=cite(grouped if grouped.any() else only[mark]),
                ),
            )
        return mark

    def _check_percentages(self, written: pl.Series, values: NDArray[np.float64], percent: NDArray[np.bool_]) -> None:
        row = int(percent.argmax())
        bare = ~percent & (np.abs(values) > 0)
        # A bare 0.85 may be a share, or a percentage that lost its sign.
        if bare.any():
            raise bad_input(
                "Column {name:quote} mixes percentages, such as {value:quote}, with a bare number at {where}. "
                "Write all its numbers in one way.",
                name=self.name,
                value=written[row].strip(),
                where=self.where(int(bare.argmax())),
            )
        self._note(
            "text_as_number",
            msg(
                "Column {name:quote}: percentages were read as shares, so {value:quote} is {share:exact}.",
                name=self.name,
                value=written[row].strip(),
                share=float(values[row]),
            ),
        )

    def _require_distinct(
        self, written: pl.Series, plain: pl.Series, values: NDArray[np.float64], large: NDArray[np.intp]
    ) -> None:
        """Refuse large numbers that overflow a float, or that a float would tie with a different number."""
        seen: dict[float, Decimal] = {}
        for row, text, value in zip(large.tolist(), plain.gather(large), values[large].tolist(), strict=True):
            overflows = np.isinf(value) and text[-1].isdigit()
            if overflows or seen.setdefault(value, Decimal(text)) != Decimal(text):
                raise bad_input(
                    "Column {name:quote} holds {value:quote} at {where}, which is too large to keep apart from "
                    "other values. Rescale the column, or use ranks.",
                    name=self.name,
                    value=written[row].strip(),
                    where=self.where(row),
                )

    def _note(self, code: str, text: Message) -> None:
        self.notes.append(Note(code, text))


def _rank_censored(
    name: str,
    where: Callable[[int], Message],
    written: pl.Series,
    text: pl.Series,
    bounded: NDArray[np.bool_],
    values: NDArray[np.float64],
) -> tuple[tuple[Censored, ...], list[Note]]:
    """Replace each censored value in `values` by a score just beyond its limit.

    All the values beyond one end tie at its widest limit. `bounded` marks their rows, `written` has the cells as they
    were, and `text` has them normalised.
    """
    present = ~np.isnan(values)
    is_below = text.str.contains(_BELOW).fill_null(False).to_numpy()
    is_inclusive = text.str.contains(_INCLUSIVE).fill_null(False).to_numpy()
    found, notes = [], []
    for below in (True, False):
        side = bounded & present & (is_below == below)
        if not side.any():
            continue
        inward = values if below else -values
        widest = side & (inward == inward[side].max())
        if (widest & is_inclusive).any():
            widest &= is_inclusive
        row = int(widest.argmax())
        censored = Censored(written[row].strip(), float(values[row]), below, bool(re.search(_INCLUSIVE, text[row])))
        at_limit = (inward == inward[row]) & censored.inclusive & (~bounded | is_inclusive)
        within = present & ~side & ((inward < inward[row]) | at_limit)
        if within.any():
            other = int(within.argmax())
            raise bad_input(
                "Column {name:quote} holds {text:quote} at {where}, but the value at {other}, {value:exact}, lies "
                "in the same range, so their order is unknown. Write every value in that range as {text:quote}, "
                "or replace it with a number.",
                name=name,
                text=censored.text,
                where=where(row),
                other=where(other),
                value=float(values[other]),
            )
        texts = written.filter(side).str.strip_chars().unique(maintain_order=True).to_list()
        fields = {"name": name, "n": int(side.sum()), "texts": texts}
        lowest = msg(
            "In {name:quote}, {texts:list} ({n:# value|# values}) ranked below every measured value, tied.", **fields
        )
        highest = msg(
            "In {name:quote}, {texts:list} ({n:# value|# values}) ranked above every measured value, tied.", **fields
        )
        notes.append(Note("censored_values", lowest if below else highest))
        found.append((censored, side))
    for censored, side in found:
        values[side] = censored.stand_in
    return tuple(censored for censored, _ in found), notes


def not_a_number(name: str, value: str, where: Message, found: Sequence[str]) -> NotANumberError:
    """Word the error for text among numbers. `found` has the column's distinct texts, or the first of many."""
    fault = msg(
        "Column {name:quote} holds {value:quote} at {where}, which is not a number. Correct it if it is a mistake.",
        name=name,
        value=value,
        where=where,
    )
    advice: list[Message] = []
    if len(found) <= _MOST_SUGGESTED_GRADES and not any(re.match(r"#|-?[0-9]*[.,][0-9]", text) for text in found):
        advice.append(
            msg(
                "If {values:list} are grades, give them in order, lowest first: {option}.",
                values=found,
                option=ByInterface("order=[...]", Option("order", f"{name}=...,...")),
            )
        )
    odd = third_value(found)
    # A spreadsheet error or a unit such as mg/dL cannot be an indeterminate result.
    if not re.match(r"#|[^+]*\w/\w|[(\[].*[)\]]$|%$", value):
        advice.append(indeterminate_advice(odd or value))
    if not takes_options():
        advice = []
    else:
        missing = Option("missing_values", value)
        fault = msg("{text} {more}", text=fault, more=msg("Only if it means missing, pass {option}.", option=missing))
    return not_numbers(name, fault, advice[::-1] if odd else advice)


def whole_if_possible(values: NDArray[np.float64]) -> Numbers:
    """Convert a column of whole numbers to integers. Text and workbooks do not mark them as such."""
    for part in (values[:1000], values):
        missing = np.isnan(part)
        if not (missing | ((part == np.rint(part)) & (np.abs(part) < EXACT_INTEGERS))).all():
            return Numbers(values)
    if missing.any():
        return Numbers(np.where(missing, 0, values).astype(np.int64), missing)
    return Numbers(values.astype(np.int64))


def integer_numbers(series: pl.Series) -> Numbers:
    """Convert an integer series, marking its nulls as missing."""
    if not series.null_count():
        return Numbers(series.to_numpy())
    return Numbers(series.fill_null(0).to_numpy(), series.is_null().to_numpy())


def _exact_integers(plain: pl.Series) -> Numbers | None:
    """Parse the text as 64-bit integers, or return None if some value is not one."""
    digits = plain.str.replace(r"\.0*$", "")
    for dtype in (pl.Int64, pl.UInt64):
        if (integers := digits.cast(dtype, strict=False)).null_count() == plain.null_count():
            return integer_numbers(integers)
    return None


def _normalised(text: pl.Series) -> pl.Series:
    """Replace full-width and typographic characters by ASCII, and strip spaces and a spreadsheet's text markers."""
    if not text.str.contains(r"[^!-&(-<>-~]").any():
        return text
    text = text.str.replace_many(list(_TO_ASCII), list(_TO_ASCII.values())).str.strip_chars()
    return text.str.replace(_KEPT_AS_TEXT, "${1}${2}") if text.str.contains("^['=]").any() else text


def _null_unless(keep: pl.Series, series: pl.Series) -> pl.Series:
    return pl.select(pl.when(keep).then(series)).to_series()


def _first_true(rows: pl.Series) -> int:
    return int(rows.arg_true().item(0))
