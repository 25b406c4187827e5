"""Several classes, against scikit-learn with class weights."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn import metrics

import baserate as br

ANIMALS = br.from_classes(["cat", "cat", "dog", "dog", "fox", "fox"], ["cat", "cat", "dog", "cat", "fox", "owl"])


def sample(seed):
    rng = np.random.default_rng(seed)
    size = 2 + seed % 5
    y = np.r_[np.arange(size), rng.integers(size, size=200)]
    return rng, y, softmax(rng.normal(size=(len(y), size)) + 1.5 * np.eye(size)[y], axis=1)


@pytest.mark.parametrize("seed", range(18))
def test_estimates_are_scikit_learns_with_class_weights(seed):
    rng, y, scores = sample(seed)
    called, weights = scores.argmax(axis=1), rng.integers(1, 4, len(y)) if seed % 3 else np.ones(len(y))
    design = [{}, {"frequency": weights}, {"sample_weight": weights}][seed % 3]
    found = br.from_classes(y, scores, **design)
    assert found.counts == pytest.approx(metrics.confusion_matrix(y, called, sample_weight=weights))
    if seed % 2:
        mix = rng.dirichlet(np.ones(scores.shape[1]))
        found, weights = found.at_prevalence(dict(enumerate(mix))), weights * (mix / np.bincount(y, weights))[y]
    given = {"sample_weight": weights}
    assert found.expected_counts(1) == pytest.approx(metrics.confusion_matrix(y, called, normalize="all", **given))
    assert found.accuracy == pytest.approx(metrics.accuracy_score(y, called, **given))
    each = np.array(metrics.precision_recall_fscore_support(y, called, **given)[:3])
    assert [found.macro_ppv, found.macro_sensitivity, found.macro_f1] == pytest.approx(each.mean(axis=1))
    for name in found:
        assert [found[name].ppv, found[name].recall, found[name].f1] == pytest.approx(each[:, name])
        assert found[name].mcc == pytest.approx(metrics.matthews_corrcoef(y == name, called == name, **given))
        curve, against = found.curve(name), (y == name, scores[:, name])
        assert curve.roc_auc == pytest.approx(metrics.roc_auc_score(*against, **given))
        assert curve.apparent_average_precision == pytest.approx(metrics.average_precision_score(*against, **given))


def test_every_form_of_the_input_agrees():
    _, y, scores = sample(1)
    names = np.array(["ant", "bee", "cow"])
    columns = dict(zip(names.tolist(), scores.T, strict=True))
    frame = pl.DataFrame({"y": names[y], "said": names[scores.argmax(axis=1)], **columns})
    for found in (
        br.from_classes(names[y], scores),
        br.from_classes(names[y], scores.tolist()),
        br.from_classes(names[y], scores[:, ::-1], classes=names[::-1]),
        br.from_classes(names[y], pd.DataFrame(columns)[["cow", "ant", "bee"]]),
        br.from_classes("y", ["bee", "cow", "ant"], data=frame),
        br.from_classes("y", "said", data=frame),
    ):
        expected = metrics.confusion_matrix(frame["y"], frame["said"], labels=found.classes)
        assert found.counts.tolist() == expected.tolist()


def test_two_orders_of_the_classes_are_refused():
    with pytest.raises(br.InputError, match="another order"):
        br.from_classes(["a", "b"], pd.DataFrame({"b": [0, 1], "a": [1, 0]}), classes=["a", "b"])


def test_at_its_own_mix_the_limits_are_exact():
    _, y, scores = sample(2)
    found, right = br.from_classes(y, scores), scores.argmax(axis=1) == y
    for estimate, hits in (
        (found.interval("accuracy"), right),
        (found[0].interval("ppv"), right[scores.argmax(1) == 0]),
    ):
        assert (estimate.low, estimate.high) == pytest.approx(binomtest(hits.sum(), len(hits)).proportion_ci())


def test_a_common_class_with_no_errors_still_widens_the_interval():
    y = np.repeat(["common", "other", "rare"], 100)
    found = br.from_classes(y, y).at_prevalence({"common": 0.98, "other": 0.01, "rare": 0.01})["rare"].interval("ppv")
    unseen = binomtest(0, 100).proportion_ci().high
    assert found.value == 1
    assert found.low == pytest.approx(0.01 / (0.01 + 0.98 * unseen), rel=0.05)


@pytest.mark.parametrize(
    ("mix", "said"),
    [
        ({"cat": 0.5, "dog": 0.4}, "sums to 0.9.*'fox'"),
        ({"cat": 0.5, "wolf": 0.5}, "no class 'wolf'"),
        ({"cat": 0.5, "owl": 0.5}, "no row has that class"),
        ({"cat": 1.5, "dog": -0.5}, "1.5"),
        ({"cat": 1}, "only one class"),
        ({"cat": 0.5, "CAT": 0.5}, "twice"),
        (0.1, "each class its share"),
    ],
)
def test_a_wrong_mix(mix, said):
    with pytest.raises(br.InputError, match=said):
        ANIMALS.at_prevalence(mix)


@pytest.mark.parametrize(
    ("y", "said", "error"),
    [
        ([0, 1, 2], [0.1, 0.5, 0.9], "holds scores"),
        (["a", "b", "c"], [0, 1, 2], "Spell both"),
        ([0, 1, 2], np.eye(3)[:, :2], "2 columns"),
        ([0, 1, None], [0, 1, 1], "missing"),
        ([None, None], [1, 0], "missing"),
        ([1, 1], [1, 0], "fewer than two"),
        (range(2001), range(2001), "limit is 2,000"),
    ],
)
def test_wrong_input(y, said, error):
    with pytest.raises(br.InputError, match=error):
        br.from_classes(y, said)


def test_a_class_that_is_never_predicted():
    with pytest.warns(br.UndefinedMeasureWarning, match="never predicted"):
        assert np.isnan(br.from_classes([0, 1, 2], [0, 1, 1]).macro_ppv)


def test_a_thousand_classes():
    y = np.arange(5000) % 1000
    called = np.where(np.arange(5000) < 1000, (y + 1) % 1000, y)
    found = br.from_classes(y, called).at_prevalence(dict.fromkeys(range(1000), 0.001)).interval("macro_f1")
    assert found.low < found.value == pytest.approx(0.8)


def test_the_command(run, tmp_path):
    (file := tmp_path / "a.csv").write_text("y,said,n\n猫,猫,9\n猫,犬,1\n犬,犬,8\n犬,猫,2\n=1,=1,5\n", "utf-8")
    command = (
        "classes",
        file,
        "--label y --prediction said --frequency n --prevalence 猫=10%,犬=0.8 --prevalence =1=1/10",
    )
    rows = json.loads(run(*command, "--format json --plot", tmp_path / "a.png").stdout)["rows"]
    found = {(row["measure"], row["class"], row["predicted_class"]): row["value"] for row in rows}
    assert found["ppv", "猫", None] == pytest.approx(0.09 / (0.09 + 0.16))
    assert found["accuracy", None, None] == pytest.approx(0.09 + 0.64 + 0.1)
    assert (found["count", "犬", "猫"], found["expected_count", "犬", "猫"]) == (2, pytest.approx(1600))
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert ",'=1," in run(*command, "--format csv").stdout
    assert "マクロ平均" in run(*command, "--language ja").stdout


def test_the_heat_map_shows_the_expected_counts():
    ax = br.plot.heat_map(ANIMALS.at_prevalence({"cat": 0.1, "dog": 0.6, "fox": 0.3}))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["cat", "dog", "fox", "owl"]
    assert {"1,000", "3,000", "1,500"} <= {text.get_text() for text in ax.texts}
