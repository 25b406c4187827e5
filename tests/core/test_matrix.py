"""The 2x2 table and its measures."""

import itertools
import math
import pickle

import numpy as np
import pytest
from sklearn import metrics

import baserate as br


def test_the_sweep():
    rows = {row["prevalence"]: row for row in br.from_rates(sensitivity=0.9, specificity=0.8).sweep().to_dicts()}
    assert len(rows) == 29
    cells = {0.5: [4500, 1000, 500, 4000], 0.1: [900, 1800, 100, 7200], 0.01: [90, 1980, 10, 7920]}
    for prevalence, (tp, fp, fn, tn) in cells.items():
        found = {"accuracy": (tp + tn) / 10_000, "ppv": tp / (tp + fp), "npv": tn / (tn + fn)}
        margins = {"with_condition": tp + fn, "without_condition": fp + tn}
        assert rows[prevalence] == {
            "prevalence": prevalence,
            **margins,
            "tp": tp,
            "fp": fp,
            "fn": fn,
            "tn": tn,
            **found,
        }


@pytest.mark.parametrize("seed", range(8))
def test_measures_at_another_prevalence_match_reweighted_rows(seed):
    rng = np.random.default_rng(seed)
    y, called = np.array([1, 0, 1, 0]), np.array([1, 1, 0, 0])
    counts, prevalence = rng.integers(1, 50, 4), rng.random()
    weights = {
        "sample_weight": counts
        * np.where(y, prevalence / counts[y == 1].sum(), (1 - prevalence) / counts[y == 0].sum())
    }
    m = br.from_predictions(y.repeat(counts), called.repeat(counts)).at_prevalence(prevalence)
    lr_pos, lr_neg = metrics.class_likelihood_ratios(y, called, **weights)
    expected = {
        "precision": metrics.precision_score(y, called, **weights),
        "npv": metrics.precision_score(y, called, pos_label=0, **weights),
        "recall": metrics.recall_score(y, called, **weights),
        "tnr": metrics.recall_score(y, called, pos_label=0, **weights),
        "accuracy": metrics.accuracy_score(y, called, **weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called, **weights),
        "youden": metrics.balanced_accuracy_score(y, called, adjusted=True, **weights),
        "f1": metrics.f1_score(y, called, **weights),
        "mcc": metrics.matthews_corrcoef(y, called, **weights),
        "kappa": metrics.cohen_kappa_score(y, called, **weights),
        "positive_rate": np.average(called, weights=weights["sample_weight"]),
        "lr_pos": lr_pos,
        "lr_neg": lr_neg,
        "dor": lr_pos / lr_neg,
    }
    assert {name: getattr(m, name) for name in expected} == pytest.approx(expected)
    assert list(vars(m.counts).values()) == counts.tolist()
    assert (m.prevalence_for(ppv=m.ppv), m.prevalence_for(npv=m.npv)) == pytest.approx((prevalence, prevalence))
    assert pickle.loads(pickle.dumps(m)) == m


@pytest.mark.parametrize(
    ("cells", "measure", "reason"),
    [
        ((0, 0, 1, 2), "ppv", r"tp \+ fp = 0"),
        ((0, 0, 1, 2), "mcc", r"tp \+ fp = 0"),
        ((1, 2, 0, 0), "npv", r"fn \+ tn = 0"),
        ((0, 1, 0, 2), "sensitivity", r"tp \+ fn = 0"),
        ((0, 0, 0, 2), "ppv", r"tp \+ fp = 0"),
        ((1, 0, 2, 0), "specificity", r"fp \+ tn = 0"),
    ],
)
def test_zero_over_zero_is_nan_and_names_its_denominator(cells, measure, reason):
    m = br.from_counts(**dict(zip(("tp", "fp", "fn", "tn"), cells, strict=True)))
    with pytest.warns(br.UndefinedMeasureWarning, match=reason) as caught:
        assert math.isnan(getattr(m, measure))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "prevalence", [None, 0, 0.01, 1, br.Prevalence(cases=0, total=20), br.Prevalence(cases=20, total=20)]
)
def test_every_pattern_of_empty_cells_gives_real_intervals(prevalence):
    for tp, fp, fn, tn in list(itertools.product((0, 7), repeat=4))[1:]:
        m = br.from_counts(tp=tp, fp=fp, fn=fn, tn=tn)
        for row in (m if prevalence is None else m.at_prevalence(prevalence)).summary().to_dicts():
            if math.isnan(row["value"]):
                assert math.isnan(row["low"])
            elif row["method"] and tp + fn and fp + tn:
                assert row["low"] <= row["value"] <= row["high"], (tp, fp, fn, tn, row)
                assert row["low"] < row["high"] or prevalence in (0, 1), (tp, fp, fn, tn, row)


def test_rates_have_no_counts_and_say_so():
    m = br.from_rates(sensitivity=0.9, specificity=0.8, prevalence=0.01)
    assert m.counts is None
    assert [note.code for note in m.summary().notes] == ["no_counts"]
    with pytest.raises(br.InputError, match="no counts"):
        m.interval("ppv")
    with pytest.raises(br.InputError, match="at_prevalence"):
        br.from_rates(sensitivity=0.9, specificity=0.8).expected_counts()


@pytest.mark.parametrize(
    ("truth", "called", "options"),
    [
        (["a", "a", "b"], ["a", "b", "b"], {"pos_label": "a"}),
        (["a", "a", "b"], [True, False, False], {"pos_label": "a"}),
        (["yes", "yes", "no"], [1, 0, 0], {}),
        ([2, 2, 1], [True, False, False], {"pos_label": 2}),
        ([1, 1, -1], [True, False, False], {}),
        ([1, 1, 0], ["陽性", "陰性", "陰性"], {}),
        ([0, 0, 1], [0, 1, 1], {"pos_label": 0}),
        ([1, 1, 0, 1], [1, 0, 0, None], {"nan_policy": "omit"}),
    ],
)
def test_predictions_follow_the_label_rule(truth, called, options):
    assert br.from_predictions(truth, called, **options).counts == br.Counts(tp=1, fp=0, fn=1, tn=1)


@pytest.mark.parametrize(("truth", "called"), [([1, 0], [0.9, 0.2]), ([1, 0], [2, 0]), ([1, 0], [1, None]), ([], [])])
def test_predictions_that_are_not_labels_are_refused(truth, called):
    with pytest.raises(br.InputError):
        br.from_predictions(truth, called)
