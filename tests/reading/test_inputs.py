"""Every kind of input gives one answer, and bad input a clear error."""

import math
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import baserate as br

Y, SCORES = [1, 0, 1, 0, 0], [0.9, 0.7, 0.6, 0.3, 0.2]


@pytest.mark.parametrize(
    "kind",
    [
        list,
        tuple,
        np.array,
        np.ma.array,
        pd.Series,
        pl.Series,
        pa.array,
        lambda v: np.array(v)[:, None],
        lambda v: np.array(v, ">f8"),
        lambda v: np.array(v, object),
        lambda v: [Decimal(str(x)) for x in v],
        lambda v: pd.Series(v).convert_dtypes(),
        lambda v: pd.Series(v).convert_dtypes(dtype_backend="pyarrow"),
        lambda v: pa.chunked_array([v[:2], v[2:]]),
        lambda v: pd.DataFrame({"x": v}),
    ],
)
def test_every_kind_of_array(kind):
    assert br.from_scores(kind(Y), kind(SCORES)).roc_auc == pytest.approx(5 / 6)


@pytest.mark.parametrize(
    "kind", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, lambda d: pd.DataFrame(d).to_records()]
)
def test_every_kind_of_frame(kind):
    frame = kind({"Label": ["a", "b", "a", "b", "b"], "p.hat": SCORES, "n": [1, 2, 1, 1, 1]})
    assert br.from_scores("label", "p.hat", data=frame, pos_label="a", frequency="n").roc_auc == 6 / 8
    with pytest.raises(br.InputError, match=r"no column 'x'.*'Label', 'p\.hat'"):
        br.from_scores("label", "x", data=frame)


@pytest.mark.parametrize(
    "gappy",
    [
        [*SCORES, None],
        [*SCORES, math.nan],
        np.ma.array([*SCORES, 0], mask=[0] * 5 + [1]),
        pd.Series([9, 7, 6, 3, 2, None], dtype="Int64"),
        pl.Series([9, 7, 6, 3, 2, None]),
        pa.array([*SCORES, None]),
    ],
)
def test_missing_scores_are_refused_or_counted(gappy):
    with pytest.raises(br.InputError, match=r"1 row, first at index 5.*nan_policy='omit'"):
        br.from_scores([*Y, 1], gappy)
    with pytest.warns(br.InputWarning, match="1 positive, 0 negative"):
        assert br.from_scores([*Y, 1], gappy, nan_policy="omit").roc_auc == pytest.approx(5 / 6)


@pytest.mark.parametrize(
    "labels",
    [
        [*Y, None],
        [math.nan if i == 5 else float(Y[i]) for i in range(6)],
        np.ma.array([*Y, 7], mask=[0] * 5 + [1]),
        pd.Categorical(["yes", "no", "yes", "no", "no", None], categories=["no", "yes", "unused"]),
        pd.Series([True, False, True, False, False, pd.NA], dtype="boolean"),
        pl.Series(["陽性", "陰性", "陽性 ", "陰性", "陰性", "未測定"]),
    ],
)
def test_missing_labels(labels):
    with pytest.raises(br.InputError, match="index 5"):
        br.from_scores(labels, [*SCORES, 0])
    assert br.from_scores(labels, [*SCORES, 0], nan_policy="omit").roc_auc == pytest.approx(5 / 6)


@pytest.mark.parametrize(
    "pair",
    [(1, -1), (True, False), ("Yes", "no"), ("TRUE", "false"), ("+", "−"), ("positive", "negative"), ("１", "0.0")],
)
def test_well_known_pairs_need_no_pos_label(pair):
    assert br.from_scores([pair[1 - y] for y in Y], SCORES).roc_auc == pytest.approx(5 / 6)


def test_labels_can_be_assigned():
    labels = ["a", "c", "b", "c", "d"]
    assert br.from_scores(labels, SCORES, pos_label=["a", "b"], neg_label=["c", "d"]).roc_auc == pytest.approx(5 / 6)
    assert br.from_scores([2, 1, 2, 1, 1], SCORES, neg_label=1).roc_auc == pytest.approx(5 / 6)
    assert br.from_scores(Y, SCORES, pos_label=0).roc_auc == pytest.approx(1 / 6)


def test_a_zero_weight_removes_the_row():
    curve = br.from_scores([*Y, 1], [*SCORES, math.nan], sample_weight=[1] * 5 + [0])
    assert (curve.n_positive, curve.roc_auc) == (2, pytest.approx(5 / 6))


CURVE = br.from_scores(Y, SCORES)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: br.from_rates(sensitivity=math.nan, specificity=0.8), "sensitivity is nan"),
        (lambda: br.from_rates(sensitivity=0.9, specificity=-0.1), "specificity is -0.1"),
        (lambda: br.from_rates(sensitivity="0.9", specificity=0.8), "must be a number"),
        (lambda: CURVE.at_prevalence(5), r"For 5%, pass 0\.05"),
        (lambda: CURVE.at_prevalence(True), "must be a number"),
        (lambda: CURVE.at_threshold(math.nan), "threshold is nan"),
        (lambda: CURVE.interval("ppv"), "'roc_auc'"),
        (lambda: CURVE.interval("roc_auc", confidence_level=95), r"pass 0\.95"),
        (lambda: CURVE.best_threshold("cost"), "cost_ratio"),
        (lambda: CURVE.summary(language="fr"), "'en', 'ja'"),
        (lambda: CURVE.summary(method="wilson"), "does not apply"),
        (lambda: CURVE.sweep([]), "empty"),
        (lambda: br.Prevalence(cases=11, total=10), "11 of 10"),
        (lambda: br.from_counts(tp=-1, fp=1, fn=1, tn=1), "tp is -1"),
        (lambda: br.from_counts(tp=1.5, fp=1, fn=1, tn=1), "whole number"),
        (lambda: br.from_counts(tp=0, fp=0, fn=0, tn=0), "All four"),
        (lambda: br.from_scores(Y, SCORES[1:]), "5 rows, but y_score has 4"),
        (lambda: br.from_scores([], []), "no usable rows"),
        (lambda: br.from_scores([1, 1], [1, 2]), "no negatives"),
        (lambda: br.from_scores([0, 1, 1, 0, 2], SCORES), "third label, 2 at index 4"),
        (lambda: br.from_scores(list("aabbc"), SCORES, pos_label="a"), "third label, 'c'"),
        (lambda: br.from_scores([1, 2, 1, 2, 2], SCORES), "pos_label=1"),
        (lambda: br.from_scores(list("aabbb"), SCORES, pos_label="z"), "no value 'z'"),
        (lambda: br.from_scores(list("aabbb"), SCORES, pos_label="a", neg_label="A"), "both positive and negative"),
        (lambda: br.from_scores(Y, np.ones((5, 2))), r"y_score\[:, 1\]"),
        (lambda: br.from_scores(Y, [1, 2, "high", 4, 5]), "'high'"),
        (lambda: br.from_scores(Y, np.ones(5, complex)), "complex"),
        (lambda: br.from_scores([0, 1, 0], [2**53, 2**53 + 1, 0.5]), "keep apart"),
        (lambda: br.from_scores(Y, SCORES, sample_weight=[1, 1, -1, 1, 1]), "-1 at index 2"),
        (lambda: br.from_scores(Y, SCORES, sample_weight=[1, 1, math.inf, 1, 1]), "inf at index 2"),
        (
            lambda: br.from_scores(Y, SCORES, sample_weight=[1, 1, None, 1, 1], nan_policy="omit"),
            "missing value at index 2",
        ),
        (lambda: br.from_scores(Y, SCORES, frequency=[1, 1, 0.5, 1, 1]), "sample_weight"),
        (lambda: br.from_scores(Y, SCORES, lower_is_positive="no"), "True or False"),
        (lambda: br.from_scores(Y, SCORES, sheet="a"), "path of a file"),
        (lambda: br.from_scores("y", "s"), "pass data="),
        (lambda: br.from_scores(Y, "s", data={"s": SCORES}), "name of a column"),
        (lambda: br.from_scores("y", "s", data="absent.csv"), "absent.csv"),
        (lambda: br.from_scores([1, 2], [1, 2], language="ja"), "どちらが疾患あり"),
        (lambda: br.compare(Y, {"a": SCORES}), "two or more"),
        (lambda: br.compare(Y, {"a": SCORES, "b": SCORES}, threshold={"c": 1}), "'a', 'b'"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(br.InputError, match=words):
        call()
