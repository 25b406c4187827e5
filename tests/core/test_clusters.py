"""Rows in clusters. Coverage itself is measured in benchmarks/designs.py."""

import json
import math
import pickle

import numpy as np
import polars as pl
import pytest
import twins

import baserate as br
from baserate._core.base_rate import HALF_PREVALENCE
from baserate._core.estimate import Confidence

LESIONS = twins.ROOT / "examples" / "lesions.csv"
COMMAND = ["evaluate", str(LESIONS), "--label=malignant", "--score=uptake", "--cluster=patient"]


def study(seed, clusters=30, size=4, correlation=0.5):
    """Both classes share clusters. The scores are tied for an odd seed."""
    rng = np.random.default_rng(seed)
    ids = np.arange(clusters).repeat(rng.integers(1, 2 * size, clusters))
    y = rng.random(len(ids)) < 0.4
    noise = np.sqrt(correlation) * rng.normal(size=(2, clusters))[:, ids]
    noise += np.sqrt(1 - correlation) * rng.normal(size=noise.shape)
    a, b = (noise + np.outer([1.5, 1], y)).round(0 if seed % 2 else 9)
    return ids, y, {"a": a, "b": b}


def numbers(y, scores, keys=("value", "low", "high", "pvalue"), without=None, **options):
    rows = br.evaluate(y, scores, prevalences=[0.3], **options).to_dicts()
    return np.array(
        [
            [row[key] for key in keys]
            for row in rows
            if row["measure"].removesuffix("_difference") not in ("n_clusters", without)
        ],
        float,
    )


def codes(result):
    return [note.code for note in result.notes]


def ends(estimate):
    return estimate.value, estimate.low, estimate.high


def obuchowski(ids, y, wins):
    area, (positives, negatives) = wins.mean(), wins.shape
    clusters = [(ids[y] == cluster, ids[~y] == cluster) for cluster in set(ids)]
    ours = [(wins[p].mean(axis=1) - area).sum() / positives for p, _ in clusters]
    theirs = [(wins[:, n].mean(axis=0) - area).sum() / negatives for _, n in clusters]
    i10, i01, i = len(set(ids[y])), len(set(ids[~y])), len(clusters)
    return (
        np.dot(ours, ours) * i10 / (i10 - 1)
        + np.dot(theirs, theirs) * i01 / (i01 - 1)
        + 2 * np.dot(ours, theirs) * i / (i - 1)
    )


@pytest.mark.parametrize("seed", range(4))
def test_delong_gives_obuchowskis_variance(seed):
    ids, y, scores = study(seed)
    both, (a, b) = br.compare(y, scores, cluster=ids), (twins.wins(y, each) for each in scores.values())
    alone = both.curves["a"].interval("roc_auc", method="delong")
    assert alone.value - alone.low == pytest.approx(1.959963984540 * math.sqrt(obuchowski(ids, y, a)))
    gain = both.difference("roc_auc", "a", "b", method="delong")
    assert gain.statistic == pytest.approx((a - b).mean() / math.sqrt(obuchowski(ids, y, a - b)))
    assert both.difference("roc_auc", "a", "b").method == "delong_widened"


def test_the_reference_study_of_both_eyes(shared):
    from scipy import stats

    cases = json.loads((shared / "reference" / "designs" / "expected.json").read_text())["cases"]
    (expected,) = (case["expected"] for case in cases if case["kind"] == "clustered")
    data = pl.read_csv(shared / "reference" / "data" / "retinopathy.csv")
    both = br.compare("status", ["risk", "age"], data=data, cluster="id")
    curve, gain = both.curves["risk"], both.difference("roc_auc", "risk", "age", method="delong")
    found = (*ends(curve.interval("roc_auc", method="delong")), gain.value, gain.pvalue)
    assert found == pytest.approx([expected[key] for key in ("auroc", "ci_low", "ci_high", "difference", "p_value")])
    for name, status in (("sensitivity", 1), ("specificity", 0)):
        ids, p = data.filter(status=status)["id"], expected[name]
        size = p * (1 - p) / expected[f"{name}_se"] ** 2
        size *= (stats.t.ppf(0.975, len(ids) - 1) / stats.t.ppf(0.975, ids.n_unique() - 1)) ** 2
        limits = stats.beta.ppf([0.025, 0.975], [size * p, size * p + 1], [size * (1 - p) + 1, size * (1 - p)])
        assert ends(curve.at_threshold(10).interval(name, method="korn_graubard")) == pytest.approx([p, *limits])


@pytest.mark.parametrize(
    ("weighted", "name", "expected"),
    [
        # survey 4.1.1: svyciprop(method="beta"), on each class's own rows.
        (False, "sensitivity", (0.831578947368, 0.71863214317, 0.912792978102)),
        (False, "specificity", (0.838709677419, 0.768969700469, 0.894231915008)),
        (True, "sensitivity", (0.827027027027, 0.705389379815, 0.913518940739)),
        (True, "specificity", (0.826291079812, 0.743420609093, 0.891242068589)),
    ],
)
def test_korn_and_graubard(weighted, name, expected):
    data = pl.read_csv(LESIONS).with_columns(t=pl.col("uptake") >= 3.5, w=1 + pl.col("size") % 3)
    table = br.from_predictions("malignant", "t", data=data, cluster="patient", sample_weight="w" if weighted else None)
    assert ends(table.interval(name, method="korn_graubard")) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("choice", [{"threshold": 1}, {"at_specificity": 0.7, "bound": "lower"}])
def test_estimates_are_unchanged_and_so_is_all_else_with_one_row_to_a_cluster(weighted, choice):
    ids, y, scores = study(0)
    options = {"sample_weight": 1 + ids % 3 if weighted else None, **choice}
    plain = numbers(y, scores, **options)
    np.testing.assert_array_equal(numbers(y, scores, cluster=np.arange(len(y)), **options), plain)
    if "threshold" in choice:
        # Below the sample's prevalence, average precision rests on how many independent negatives there are.
        kept = numbers(y, scores, ["value"], "average_precision", **options)
        np.testing.assert_array_equal(numbers(y, scores, ["value"], "average_precision", cluster=ids, **options), kept)


@pytest.mark.parametrize("seed", range(2))
def test_no_order_name_or_frequency_changes_a_result(seed):
    ids, y, scores = study(seed)
    rng = np.random.default_rng(seed)
    times = rng.integers(1, 4, len(y))
    rows = rng.permutation(np.arange(len(y)).repeat(times))
    np.testing.assert_allclose(
        numbers(y[rows], scores["a"][rows], cluster=[f"id {-i}" for i in ids[rows]]),
        numbers(y, scores["a"], cluster=ids, frequency=times),
        rtol=1e-4,
    )


@pytest.mark.parametrize("rows", [400, 5_000])
def test_copies_of_a_row_add_nothing(rows):
    """Five copies in a cluster are one subject, so every interval is about as wide as that of the subjects."""
    _, y, scores = study(2, rows, 1, 0)
    once, copied = (
        numbers(y, scores, threshold=1, **options)
        for options in ({}, {"cluster": np.arange(rows), "frequency": np.full(rows, 5)})
    )
    ratios = (np.diff(copied[:, 1:3]) / np.diff(once[:, 1:3]))[np.isfinite(once[:, 1])]
    assert len(ratios) > 80
    assert 0.85 < ratios.min() < ratios.max() < 1.15


def test_a_cut_off_is_corrected_by_resampling_clusters():
    _, y, scores = study(2, 150, 1, 0)
    copies = {"frequency": np.full(150, 20)}
    once, copied, misread = (
        (best := br.from_scores(y, scores["a"], **options).best_threshold()).youden - best.optimism_corrected().youden
        for options in ({}, {"cluster": np.arange(150), **copies}, copies)
    )
    assert misread < once / 4 < once / 2 < copied < once * 1.25


def test_errors_that_go_together_in_both_classes_widen_the_measures_of_both():
    """Each cluster has a positive and a negative, and gets both right or both wrong. It is one subject."""
    right = np.random.default_rng(0).random(500) < 0.8
    y, called = np.repeat([True, False], 500), np.r_[right, ~right]
    table = br.from_predictions(y, called, cluster=np.tile(np.arange(500), 2)).at_prevalence(0.5)
    share = br.from_counts(tp=int(right.sum()), fn=int((~right).sum()), fp=1, tn=1).interval("sensitivity")
    for name in ("accuracy", "ppv", "npv", "balanced_accuracy"):
        assert ends(table.interval(name)) == pytest.approx(ends(share), abs=0.003)


@pytest.mark.parametrize("seed", range(4))
def test_many_cut_offs_at_once_are_each_as_alone(seed):
    ids, y, scores = study(seed)
    curve = br.from_scores(y, scores["a"], cluster=ids, sample_weight=1 + np.arange(len(y)) % 3 * (seed // 2))
    thresholds, table = curve.evidence.tables_at([-9, -0.5, 0, 0.7, 2, 9])
    for name in ("sensitivity", "specificity", "lr_neg", "youden"):
        together = np.array(table.interval(name, HALF_PREVALENCE, Confidence()).limits).T
        for threshold, limits in zip(thresholds, together, strict=True):
            alone = curve.at_threshold(threshold).table.interval(name, HALF_PREVALENCE, Confidence()).limits
            assert limits == pytest.approx(np.array(alone), nan_ok=True)


def test_a_goal_is_assured_by_the_clusters_own_limit():
    ids, y, scores = study(0, 60, 10, 0.7)
    loose, strict = (
        br.from_scores(y, scores["a"], cluster=cluster).at_specificity(0.8, bound="lower") for cluster in (None, ids)
    )
    assert strict.threshold > loose.threshold
    assert strict.interval("specificity").low >= 0.8


def test_a_prevalence_and_a_reliability_diagram_allow_for_clusters():
    _, y, scores = study(2, 300, 1, 0)
    risks, live = 1 / (1 + np.exp(-scores["a"])), 1 / (1 + np.exp(-study(4, 3000, 1, 0)[2]["a"]))

    def widths(**options):
        curve = br.from_scores(y, risks, **options)
        surveyed = br.estimate_prevalence(curve.at_threshold(0.7), tested_positive=1200, tested=3000).interval()
        referenced = br.estimate_prevalence_from_scores(live, reference=curve).interval()
        bins = curve.calibration().reliability(bins=3).to_dicts()
        return [surveyed.high - surveyed.low, referenced.high - referenced.low, *(b["high"] - b["low"] for b in bins)]

    assert widths(cluster=np.arange(300), frequency=np.full(300, 10)) == pytest.approx(widths(), rel=0.15)


def test_a_group_is_its_own_study():
    ids, y, scores = study(0, 60)
    groups = np.arange(len(y)) % 2
    rows = br.evaluate(y, scores["a"], cluster=ids, by=groups, threshold=1).to_dicts()
    own = groups == 1
    alone = br.evaluate(y[own], scores["a"][own], cluster=ids[own], threshold=1).to_dicts()
    found = [row | {"group": None} for row in rows if row["group"] == "1" and row["prevalence_source"] == "sample"]
    assert found == [pytest.approx(row) for row in alone]


def test_one_cluster_gives_no_interval_and_few_a_note():
    y, scores = [1] * 4 + [0] * 6, {"a": [9, 7, 6, 2, 8, 5, 4, 3, 1, 0], "b": [9, 2, 6, 5, 8, 7, 4, 3, 1, 0]}
    found = br.evaluate(y, scores, cluster=[0] * 4 + [1, 1, 2, 2, 3, 3], threshold=5.5, prevalences=[0.5])
    with_limits = {row["measure"] for row in found.to_dicts() if row["low"] is not None and not math.isnan(row["low"])}
    assert with_limits == {"specificity", "specificity_difference", "fpr", "prevalence"}
    assert any("single cluster" in note.message for note in found.notes)
    curve = br.from_scores(y, scores["a"], cluster=[0] * 4 + [1, 1, 2, 2, 3, 3])
    with pytest.raises(br.InputError, match="single cluster"):
        curve.at_sensitivity(0.5, bound="lower")
    with pytest.raises(br.InputError, match="single cluster"):
        br.estimate_prevalence(curve.at_threshold(5.5), tested_positive=4, tested=10)
    few = br.from_scores(y, scores["a"], cluster=np.arange(10) // 2)
    assert "few_clusters" in codes(few) and "few_clusters" in codes(few.interval("roc_auc"))
    assert codes(br.from_scores("malignant", "uptake", data=LESIONS, cluster="patient")) == ["clusters"]


@pytest.mark.parametrize("missing", [None, math.nan, ""])
def test_a_missing_id_follows_nan_policy(missing):
    y, scores, ids = [1, 0, 1, 0, 1], [5, 4, 3, 2, 1], ["a", "a", missing, "b", "b"]
    with pytest.raises(br.InputError, match="'cluster' is missing in 1 row, first at index 2"):
        br.from_scores(y, scores, cluster=ids if missing == missing else [1, 1, missing, 2, 2])
    with pytest.warns(br.InputWarning, match="1 positive, 0 negative"):
        curve = br.from_scores(y, scores, cluster=np.array(ids, object), nan_policy="omit")
    assert (curve.n_positive, curve.n_clusters) == (2, 2)


def test_what_cannot_allow_for_clusters_says_so():
    data = pl.read_csv(LESIONS)
    with pytest.raises(br.InputError, match="cannot allow for clusters"):
        br.from_scores("malignant", "uptake", data=data, cluster="patient").interval("roc_auc", method="bootstrap")
    with pytest.raises(br.InputError, match="does not apply"):
        br.from_scores("malignant", "uptake", data=data).at_threshold(3).interval("ppv", method="korn_graubard")
    with pytest.raises(br.InputError, match="per_cluster=True needs cluster"):
        br.from_scores("malignant", "uptake", data=data, per_cluster=True)


@pytest.mark.parametrize("lower", [False, True])
def test_per_cluster_is_the_study_of_each_clusters_most_positive_row(lower):
    ids, y, scores = study(0, 60, 2)
    scores = {name: -each if lower else each for name, each in scores.items()}
    most, weights = min if lower else max, 1 + ids % 3
    merged = {name: [most(each[ids == i]) for i in range(60)] for name, each in scores.items()}
    np.testing.assert_array_equal(
        numbers(y, scores, cluster=ids, per_cluster=True, lower_is_positive=lower, sample_weight=weights),
        numbers(np.bincount(ids, y) > 0, merged, lower_is_positive=lower, sample_weight=1 + np.arange(60) % 3),
    )


def test_per_cluster_with_gaps_frequencies_and_unlike_weights():
    y, called, ids = [1, 0, 0, 0, None, 1], [None, 1, 0, 0, 1, 0], list("aabbbc")
    with pytest.warns(br.InputWarning, match="Left out 7 rows"):
        table = br.from_predictions(
            y, called, cluster=ids, per_cluster=True, nan_policy="omit", unverified="omit", frequency=[2] + [5] * 5
        )
    assert vars(table.counts) == {"tp": 1, "fp": 0, "fn": 1, "tn": 1}
    with pytest.raises(br.InputError, match="is 1 at index 2, but 3 in another row of that cluster"):
        br.from_scores([1, 1, 0, 0], [4, 3, 2, 1], cluster=list("aabb"), per_cluster=True, sample_weight=[2, 2, 1, 3])


def test_every_output_counts_the_clusters_and_names_the_level(run, run_json, tmp_path):
    rows = run_json(COMMAND)["rows"]
    assert [row["value"] for row in rows if row["measure"] == "n_clusters"] == [80]
    shown = run(COMMAND, "--full --population 10000 --format markdown --report", tmp_path / "r.html")
    for text in (
        "Observations in 80 clusters",
        "Of 10,000 rows tested",
        "a share of observations, not of clusters",
        "assume independent clusters",
    ):
        assert text in shown.stdout
    assert "The observations lie in 80 clusters" in (tmp_path / "r.html").read_text("utf-8")
    patients = run(COMMAND, "--per-cluster --population 10000")
    assert "Of 10,000 clusters tested" in patients.stdout and "a share of clusters" in " ".join(patients.stderr.split())
    assert "80個のクラスター" in run(COMMAND, "--language ja").stderr
    found = br.evaluate("malignant", "uptake", data=LESIONS, cluster="patient")
    for draw in (br.plot.roc, br.plot.pr, br.plot.cells, br.plot.predictive_values):
        assert any("80 clusters" in text.get_text() for text in draw(found).texts)
    assert pickle.loads(pickle.dumps(found)).to_dicts() == found.to_dicts()


def test_without_clusters_the_assumption_is_stated_once(run):
    for form, unit in (("table", "rows"), ("markdown", "observations")):
        shown = run(COMMAND[:-1], "--score size --format", form).output
        assert "subject" not in shown
        assert shown.count("Intervals assume") == shown.count(f"Intervals assume independent {unit}") == 1


def test_copies_do_not_resolve_a_prevalence():
    _, y, scores = study(2, 100, 1, 0)
    copies = {"frequency": np.full(100, 50)}
    found = [br.from_scores(y, scores["a"], **each) for each in ({}, {"cluster": np.arange(100), **copies}, copies)]
    assert ["unresolved" in codes(curve.at_prevalence(0.01)) for curve in found] == [True, True, False]


@pytest.mark.parametrize("method", ["wilson", "korn_graubard"])
def test_no_method_gives_limits_that_rest_on_one_cluster(method):
    test = br.from_predictions([1, 1, 1, 0, 0, 0, 0], [1, 1, 0, 1, 0, 0, 1], cluster=[1, 1, 1, 2, 3, 4, 5])
    lacking = [math.isnan(test.interval(name, method=method).low) for name in ("sensitivity", "ppv", "specificity")]
    assert lacking == [True, True, False]
