"""Numbers in text, and the columns of typed frames."""

import datetime
import math
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from baserate._reading.frames import frame_columns
from baserate._reading.request import FileOptions, Request
from baserate.errors import InputError


def convert(values, dtype=None, **options):
    columns = frame_columns(pl.DataFrame([pl.Series("x", values, dtype)]), Request(["x"], [], FileOptions(**options)))
    return columns.numbers["x"], columns.notes


def labels(values, dtype=None):
    found = frame_columns(pl.DataFrame([pl.Series("x", values, dtype)]), Request([], ["x"])).categories["x"]
    assert len(found.values) == len(set(found.codes.tolist()) - {-1})
    return [None if code < 0 else found.values[code] for code in found.codes]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["0,125", "12"], [0.125, 12]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1,234", "1,5"], [1.234, 1.5]),
        (["1,234,567", "12,34,567"], [1234567, 1234567]),
        (["1\u202f234,5", "1 000"], [1234.5, 1000]),
        (["1’234.5"], [1234.5]),
        (["1.234"], [1.234]),
        (["28.5%", "0.7 %", "５７％", "0"], [0.285, 0.007, 0.57, 0]),
        (["０．９２", "−1.5", "－２", " 3\u3000"], [0.92, -1.5, -2, 3]),
        (["1,5E-3", "+,5", "5,"], [0.0015, 0.5, 5]),
        (["'0.5", '="007"'], [0.5, 7]),
        (["Inf", "-infinity", "∞"], [math.inf, -math.inf, math.inf]),
        (["Yes", "no", "YES"], [1, 0, 1]),
        (["陰性", "陽性"], [0, 1]),
        (["+", "－"], [1, 0]),
        (["TRUE", "false"], [1, 0]),
        (["9007199254740993", "9007199254740992"], [2**53 + 1, 2**53]),
        (["18446744073709551615", "1"], [2**64 - 1, 1]),
        (["1e300", "0.5"], [1e300, 0.5]),
    ],
    ids=str,
)
def test_numbers_are_parsed_exactly(written, expected):
    assert convert(written)[0].values.tolist() == expected


@pytest.mark.parametrize(("mark", "expected"), [(".", 1234), (",", 1.234)])
def test_the_option_settles_a_doubt(mark, expected):
    assert convert(["1,234"], decimal=mark)[0].values.tolist() == [expected]


def test_the_option_does_not_overrule_the_values():
    with pytest.raises(InputError, match=r"'0\.5' at index 0.*decimal=','"):
        convert(["0.5"], decimal=",")


@pytest.mark.parametrize("text", ["10³", "½", "①", "1_000", "0x10", "1.2.3", "1 2", "5 mg", "1-2", "None", "ND", "yes"])
def test_text_is_refused(text):
    with pytest.raises(InputError, match=f"'x' holds '{text}' at index 1, which is not a number"):
        convert(["0.5", text])


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["1,234", "987"], "could be a decimal mark or a thousands"),
        (["0.5", "0,5"], "mixes decimal points"),
        (["92%", "85"], "mixes percentages"),
        (["0.7%", "0.5"], "mixes percentages"),
        (["9007199254740993", "9007199254740992", "0.5"], "too large"),
        (["1e999"], "too large"),
        (["+", "++", "-"], "not a number"),
        (["<0.05", "0.03"], "'<0.05' at index 0.*index 1, 0.03"),
        (["≤0.05", "0.05"], "order is unknown"),
        ([">500", "501"], "order is unknown"),
        (["<5", ">3"], "order is unknown"),
    ],
    ids=str,
)
def test_doubtful_columns_are_refused(written, message):
    with pytest.raises(InputError, match=message):
        convert(written)


def test_a_dash_among_numbers_is_missing_and_noted():
    numbers, notes = convert(["3", "-", "—", "NA"])
    assert numbers.missing.tolist() == [False, True, True, True]
    assert [note.code for note in notes] == ["read_as_missing"]


@pytest.mark.parametrize(
    ("text", "limit", "below", "inclusive"),
    [
        ("<0.01", 0.01, True, False),
        ("< 0,01", 0.01, True, False),
        ("＜０．０１", 0.01, True, False),
        ("<=0.01", 0.01, True, True),
        ("≦0.01", 0.01, True, True),
        ("0.01未満", 0.01, True, False),
        ("0.01以下", 0.01, True, True),
        ("<1", 1, True, False),
        (">500", 500, False, False),
        ("≥500", 500, False, True),
        ("500以上", 500, False, True),
    ],
)
def test_censored_values_are_tied_just_past_their_limit(text, limit, below, inclusive):
    numbers, (*_, note) = convert(["1", text, "400", text])
    past = math.nextafter(limit, -math.inf if below else math.inf)
    assert numbers.values.tolist() == [1, past, 400, past]
    assert [(c.text, c.limit, c.below, c.inclusive) for c in numbers.censored] == [(text, limit, below, inclusive)]
    assert note.code == "censored_values"
    assert text in note.message


def test_several_limits_at_one_end_tie_at_the_widest():
    numbers, _ = convert(["<0.01", "<0.05", "1", ">9"])
    assert numbers.values[0] == numbers.values[1] < 0.05
    assert [c.limit for c in numbers.censored] == [0.05, 9]


@pytest.mark.parametrize(
    ("values", "dtype", "result"),
    [
        ([0.5, 0.25], pl.Float32, np.float32),
        ([2**63 + 1, 2**63], pl.UInt64, np.uint64),
        ([-3, 4], pl.Int8, np.int64),
        ([True, False], pl.Boolean, np.int64),
        ([2**62 + 1, 2**62], pl.Int128, np.int64),
    ],
)
def test_typed_numbers_keep_their_precision(values, dtype, result):
    numbers, notes = convert([*values, None], dtype)
    assert (numbers.values.dtype, numbers.values[:2].tolist(), notes) == (result, values, ())
    assert np.isnan(numbers.values[2]) or numbers.missing[2]


def test_decimals_are_rounded_once():
    assert convert([Decimal("0.285"), Decimal("1.234")], pl.Decimal(38, 18))[0].values.tolist() == [0.285, 1.234]


def test_floats_are_not_copied():
    frame = pl.DataFrame({"x": [0.5, 0.25]})
    assert np.shares_memory(frame_columns(frame, Request(["x"], [])).numbers["x"].values, frame["x"].to_numpy())


@pytest.mark.parametrize("values", [[datetime.date(2024, 1, 2)], [[1, 2]]], ids=["date", "list"])
def test_other_types_are_not_numbers(values):
    with pytest.raises(InputError, match="'x' is of type"):
        convert(values)


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt64, pl.Float32, pl.String])
@pytest.mark.parametrize("distinct", [1, 2, 6, 7, 100])
def test_labels_come_back_however_late_they_first_appear(dtype, distinct):
    series = pl.Series([0] * 1500 + [None, *range(distinct), None, 0]).cast(dtype)
    assert labels(series) == series.to_list()


def test_labels_of_other_types():
    assert labels([True, None, False]) == [True, None, False]
    assert labels([1.0, math.nan, 0.0]) == [1, None, 0]
    assert labels([None, None]) == [None, None]
    assert labels([datetime.date(2024, 1, 2)]) == ["2024-01-02"]
    for dtype in (pl.Categorical, pl.Enum(["unused", "a", "NA", "b"])):
        assert labels(["b", "NA", "a", None], dtype) == ["b", "NA", "a", None]
    with pytest.raises(InputError, match="not labels"):
        labels([[1]])
