"""Numbers as people write them. Each is respelt as plain text and parsed once, so it is rounded once."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baserate._data.columns import Numbers
from baserate._data.files.censored import BOUND, rank_censored
from baserate._data.grades import not_a_number
from baserate._data.request import Request
from baserate._data.spelling import INVISIBLE, label_key, usual_positive
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.note import Note

# Up to here a float holds every integer.
EXACT_INTEGERS = 2**53

# Not NFKC, which would turn 10³ into 103.
_PLAIN = (
    {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}
    | dict.fromkeys("\u2212\u2010\u2011\u2012\u2013\u2014\u2015\u30fc", "-")
    | dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " ")
    | dict.fromkeys(INVISIBLE, "")
    | {"’": "'", "∞": "inf", "≤": "<=", "≦": "<=", "⩽": "<=", "≥": ">=", "≧": ">=", "⩾": ">="}
)
# The ways to keep a spreadsheet from converting a cell: '0.5 and ="0.5".
_KEPT_AS_TEXT = r"""^'([^']+)$|^="(.+)"$"""


def _grammar(point: str, group: str) -> str:
    grouped = "|".join(f"[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+" for mark in (group, " ", "'"))
    lakhs = "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    digits = f"([0-9]+|{grouped}{lakhs})([{point}][0-9]*)?|[{point}][0-9]+"
    return f"^[+-]?(({digits})([eE][+-]?[0-9]+| ?%)?|(?i:inf|infinity))$"


GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def settles(cell: str, mark: str) -> bool:
    """Whether the cell is a number with this decimal mark, and is none with the other."""
    return all(bool(re.match(grammar, cell.strip())) == (key == mark) for key, grammar in GRAMMARS.items())


@dataclass
class NumberColumn:
    """One column's conversion, and what there is to say about it.

    `decimal` is the mark to expect, and after `parse` the one that was used.
    `has_points` says that the source is known to have decimal points, so that `1.234` alone leaves no doubt.
    `missing` has the keys of the values that the user says are. `is_count` says that the numbers must be whole.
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
    ) -> "NumberColumn":
        return cls(name, where, request.options.decimal, has_points, request.missing.keys(name), name in request.counts)

    def parse(self, written: pl.Series, floats: pl.Series | None = None) -> Numbers:
        """`floats` holds the cells that were stored as numbers; `written` is null there."""
        text = _tidy(written)
        bounded = text.str.contains(BOUND).fill_null(False)
        body = text.str.replace(BOUND, "") if bounded.any() else text
        fits = {mark: body.str.contains(grammar).fill_null(False) for mark, grammar in GRAMMARS.items()}
        numeric = fits["."] | fits[","]
        words = text.filter(~numeric).drop_nulls().unique(maintain_order=True)
        if (named := self._named_missing(text, words, plain=not bounded.any())).any():
            return self.parse(_where(~named, written), floats)
        if floats is None and (pair := self._pair(text, words)):
            return pair
        self._only_missing(written, text, words)

        mark = self.decimal = self._mark(written, body, fits)
        plain = _where(numeric, body)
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
            self._percentages(written, values, percent.to_numpy())
        if (large := np.flatnonzero((parsed.abs() >= EXACT_INTEGERS).fill_null(False).to_numpy())).size:
            if floats is None and not bounded.any() and (integers := _integers(plain)):
                return integers
            self._still_distinct(written, plain, values, large)
        if not bounded.any():
            return whole_if_possible(values)
        censored, notes = rank_censored(self.name, self.where, written, text, bounded.to_numpy(), values)
        self.notes += notes
        return Numbers(values, censored=censored)

    def _named_missing(self, text: pl.Series, words: pl.Series, *, plain: bool) -> pl.Series:
        """A code among plain numbers is taken out once they are read, when it can be seen to lie apart from them."""
        if not self.missing:
            return pl.Series([False])
        keys = {word: label_key(word) for word in words}
        named = text.is_in([word for word, key in keys.items() if key in self.missing])
        if not plain or set(keys.values()) - {None, "-", *self.missing} or text.str.ends_with("%").any():
            codes = [float(key) for key in self.missing if isinstance(key, int | float)]
            named |= text.cast(pl.Float64, strict=False).is_in(codes)
        return named.fill_null(False)

    def _pair(self, text: pl.Series, words: pl.Series) -> Numbers | None:
        """1 and 0, if the column is made of yes and no or the like."""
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

    def _only_missing(self, written: pl.Series, text: pl.Series, words: pl.Series) -> None:
        dashes = []
        for word in words:
            if word and not word.strip("-"):
                dashes.append(word)
            elif label_key(word) is not None:
                row = _first(text == word)
                found = [
                    each
                    for each in text.drop_nulls().unique(maintain_order=True).head(100)
                    if label_key(each) is not None
                ]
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
                    where=self.where(_first(rows)),
                ),
            )

    def _mark(self, written: pl.Series, body: pl.Series, fits: dict[str, pl.Series]) -> str:
        """The decimal mark, from the values that can be read in only one way."""

        def cite(rows: pl.Series) -> Message:
            row = _first(rows)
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

    def _percentages(self, written: pl.Series, values: NDArray[np.float64], percent: NDArray[np.bool_]) -> None:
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

    def _still_distinct(
        self, written: pl.Series, plain: pl.Series, values: NDArray[np.float64], large: NDArray[np.intp]
    ) -> None:
        """Refuse large numbers that a float would overflow on, or tie with a different number."""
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


def whole_if_possible(values: NDArray[np.float64]) -> Numbers:
    """Integers for a column of whole numbers, which text and workbooks do not mark as such."""
    for part in (values[:1000], values):
        missing = np.isnan(part)
        if not (missing | ((part == np.rint(part)) & (np.abs(part) < EXACT_INTEGERS))).all():
            return Numbers(values)
    if missing.any():
        return Numbers(np.where(missing, 0, values).astype(np.int64), missing)
    return Numbers(values.astype(np.int64))


def filled(series: pl.Series) -> Numbers:
    """An integer series, with its nulls marked."""
    if not series.null_count():
        return Numbers(series.to_numpy())
    return Numbers(series.fill_null(0).to_numpy(), series.is_null().to_numpy())


def _integers(plain: pl.Series) -> Numbers | None:
    digits = plain.str.replace(r"\.0*$", "")
    for dtype in (pl.Int64, pl.UInt64):
        if (integers := digits.cast(dtype, strict=False)).null_count() == plain.null_count():
            return filled(integers)
    return None


def _tidy(text: pl.Series) -> pl.Series:
    if not text.str.contains(r"[^!-&(-<>-~]").any():
        return text
    text = text.str.replace_many(list(_PLAIN), list(_PLAIN.values())).str.strip_chars()
    return text.str.replace(_KEPT_AS_TEXT, "${1}${2}") if text.str.contains("^['=]").any() else text


def _where(keep: pl.Series, series: pl.Series) -> pl.Series:
    return pl.select(pl.when(keep).then(series)).to_series()


def _first(rows: pl.Series) -> int:
    found: Any = rows.arg_true()[0]
    return int(found)
