"""The difference in cost between two scores, and the worst of many groups."""

import re

import numpy as np
import polars as pl
import pytest

import baserate as br

MONEY = {"miss_cost": "amount", "alert_cost": 5, "population": 1000}


@pytest.fixture(scope="module")
def payments():
    """`keen` has the better curve, but `wise` catches the large amounts."""
    rng = np.random.default_rng(0)
    y, (size, one, other) = np.arange(6000) < 1000, rng.standard_normal((3, 6000))
    keen, wise = one + y * (2.6 - 0.6 * size), other + y * (2 + size)
    return pl.DataFrame({"y": y, "keen": keen, "wise": wise, "amount": np.exp(4 + size), "w": rng.integers(1, 3, 6000)})


def differences(data, scores=("keen", "wise"), **options):
    rows = br.evaluate("y", list(scores), data=data, **MONEY | options).to_dicts()
    return [row for row in rows if row["measure"] == "expected_cost_difference"], rows


def gaps(data):
    costs = [pl.when(pl.col(name) >= 2).then(5).otherwise(pl.col("amount") * pl.col("y")) for name in ("keen", "wise")]
    return data.select(costs[0] - costs[1]).to_series().to_numpy()


@pytest.mark.parametrize("design", [{}, {"sample_weight": "w"}, {"frequency": "w"}])
@pytest.mark.parametrize("lacking", [False, True])
def test_the_difference_is_that_of_the_rows_with_both_scores(payments, design, lacking):
    places = pl.int_range(pl.len())
    if lacking:
        payments = payments.with_columns(pl.when(places % 7 > 0).then("keen"), pl.when(places % 5 > 0).then("wise"))
    (own, moved), _ = differences(payments, threshold=2, prevalences=[0.01], nan_policy="omit", **design)
    both = payments.drop_nulls()
    gap, y, weights = gaps(both), both["y"].to_numpy(), both["w"].to_numpy() if design else np.ones(len(both))
    assert own["value"] == pytest.approx(1000 * np.average(gap, weights=weights))
    assert own["prevalence"] == pytest.approx(np.average(y, weights=weights))
    means = [np.average(gap[side], weights=weights[side]) for side in (y, ~y)]
    assert moved["value"] == pytest.approx(10 * means[0] + 990 * means[1])


def test_the_limits_are_near_the_normal_ones_of_paired_rows(payments):
    (_, found), _ = differences(payments, threshold=2, prevalences=[0.01])
    gap = gaps(payments)
    error = np.hypot(10 * gap[:1000].std() / 1000**0.5, 990 * gap[1000:].std() / 5000**0.5)
    assert 1 <= (found["high"] - found["low"]) / (2 * 1.96 * error) < 1.2
    assert (found["method"], found["estimate"]) == ("paired_mover", "apparent")


def test_the_better_curve_is_shown_to_be_dearer_with_corrected_costs(payments):
    (_, found), rows = differences(payments, prevalences=[0.01])
    there = [row for row in rows if row["prevalence"] == 0.01]
    keen, wise = (row["value"] for row in there if (row["measure"], row["estimate"]) == ("expected_cost", "corrected"))
    assert (found["value"], found["estimate"]) == (pytest.approx(keen - wise), "corrected")
    assert min(found["low"], *(row["low"] for row in there if row["measure"] == "roc_auc_difference")) > 0
    assert found["pvalue"] < 0.001


def test_the_command_prints_it_and_can_require_it(payments, tmp_path, run):
    payments.write_parquet(tmp_path / "p.parquet")
    words = "evaluate", tmp_path / "p.parquet", "--label y --score keen --score wise --prevalence 1%"
    words += ("--miss-cost amount --alert-cost 5 --require expected_cost_difference.high<0",)
    assert re.search(r"cost per 10,000 +[\d,]+ \([\d,]+ to [\d,]+\) +<0.001", run(*words, status=1).stdout)


@pytest.mark.parametrize(("other", "options"), [("copy", {"threshold": 2}), ("wise", {"alert_cost": 1e6})])
def test_the_same_alerts_or_none_differ_by_exactly_nothing(payments, other, options):
    (found,), _ = differences(payments.with_columns(copy="keen"), ("keen", other), **options)
    assert [found[key] for key in ("value", "low", "high", "pvalue")] == [0, 0, 0, 1]


def test_each_group_and_each_of_three_pairs_has_one(payments):
    found, _ = differences(payments, ("keen", "wise", "amount"), threshold=2, by="w", prevalences=[0.01])
    found = [row for row in found if row["prevalence"] == 0.01]
    assert len({(row["score"], row["versus"], row["group"]) for row in found}) == len(found) == 9
    assert all(row["pvalue_adjusted"] >= row["pvalue"] for row in found)


@pytest.fixture(scope="module")
def slices():
    """Thirty sound groups, a tiny one that missed its one positive, one that misses many, and one with false alerts."""
    counts = {f"s{i}": (80, 10, 20, 990) for i in range(30)}
    counts |= {"tiny": (0, 1, 1, 3), "blind": (40, 10, 60, 990), "noisy": (80, 100, 20, 900)}
    cells = {"y": [1, 0, 1, 0] * 33, "s": [2, 2, 0, 0] * 33, "n": np.ravel(list(counts.values()))}
    return pl.DataFrame(cells | {"g": np.repeat(list(counts), 4)})


def test_the_worst_come_first_and_a_small_group_is_not_among_them(slices):
    found = br.evaluate("y", "s", data=slices, by="g", frequency="n", threshold=1)
    text = " ".join(str(found).split())
    assert "worse than the whole sample: noisy (specificity), blind (sensitivity)." in text
    assert ("tiny " in text.partition("Note")[0], len(str(found).splitlines()) < 50) == (False, True)
    ranks = {row["group"]: row["value"] for row in found.to_dicts() if row["measure"] == "rank"}
    assert (ranks["noisy"], ranks["blind"], len(ranks)) == (1, 2, 33)
    assert [note.group for note in found.notes if note.code == "worse_group"] == ["noisy", "blind"]


def test_with_two_scores_the_one_that_is_worse_is_named(slices):
    data = slices.with_columns(sound=pl.col("y") * 2)
    text = str(br.evaluate("y", ["sound", "s"], data=data, by="g", frequency="n", threshold=1))
    assert "noisy (s: specificity)" in " ".join(text.split())


def test_the_rest_come_on_request(slices, tmp_path, run):
    slices.write_csv(tmp_path / "s.csv")
    words = "evaluate", tmp_path / "s.csv", "--label y --score s --by g --frequency n"
    assert "blind (ROC area)" in " ".join(run(*words).stdout.split())
    assert set(re.findall(r"^(\w+) ", run(*words, "--all-groups").stdout, re.MULTILINE)) >= set(slices["g"])


def test_groups_that_are_alike_have_no_worst_and_dates_keep_their_order(slices):
    alike = slices.filter(pl.col("g").str.starts_with("s"))
    assert "None of the 30 groups" in str(br.evaluate("y", "s", data=alike, by="g", frequency="n", threshold=1))
    dated = alike.with_columns(g=pl.date(2026, 1, pl.col("g").str.slice(1).cast(int) + 1))
    text = str(br.evaluate("y", "s", data=dated, by="g", frequency="n", threshold=1))
    assert re.findall(r"^2026-01-(\d\d) ", text, re.MULTILINE)[:30] == [f"{day:02}" for day in range(1, 31)]
