"""A day with no fraud: what can be said of one class, at a cut-off that is fixed."""

import math

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import baserate as br
from baserate._formulas import counting

RNG = np.random.default_rng(0)
QUIET = pl.DataFrame({"y": 0, "s": RNG.random(70_000), "w": 2.0, "day": "quiet"})
BUSY = pl.DataFrame({"y": RNG.integers(0, 2, 100, np.int32), "s": RNG.random(100), "w": 2.0, "day": "busy"})


def values(found, group=None):
    return {row["measure"]: row for row in found.to_dicts() if row["group"] == group}


@pytest.mark.parametrize("options", [{}, {"sample_weight": "w"}, {"stream": True}], ids=str)
@pytest.mark.parametrize("alone", [False, True])
def test_many_rows_with_no_positive(monkeypatch, options, alone):
    # As on a processor that has no fast sort.
    monkeypatch.setattr(counting, "sorts_quickly", lambda: False)
    data = (QUIET if alone else pl.concat([QUIET, BUSY])).lazy()
    rows = values(br.evaluate("y", "s", data=data, by="day", threshold=0.9, **options), "quiet")
    assert rows["specificity"]["value"] == pytest.approx((QUIET["s"] < 0.9).mean())
    assert math.isnan(rows["sensitivity"]["value"])


@pytest.mark.parametrize(("label", "rate", "hits"), [(0, "specificity", 7), (1, "sensitivity", 3)])
def test_a_file_of_one_class(run, run_json, tmp_path, label, rate, hits):
    pl.DataFrame({"y": label, "s": range(10)}).write_csv(path := tmp_path / "a.csv")
    command = "evaluate", path, "--label y --score s"
    assert "--threshold" in run(*command, status=2).stderr
    found = run_json(*command, "--threshold 7 --prevalence 1% --require", f"{rate}>=0.2")
    row = next(row for row in found["rows"] if row["measure"] == rate)
    assert [row["value"], row["low"], row["high"]] == pytest.approx([hits / 10, *binomtest(hits, 10).proportion_ci()])
    assert [row["value"] for row in found["rows"] if (row["measure"], row["prevalence"]) == ("ppv", 0.01)] == [None]
    assert "one_class" in [note["code"] for note in found["notes"]]
    files = [
        word
        for name in ("table.md", "plot.png", "report.html")
        for word in (f"--{name.split('.')[0]}", tmp_path / name)
    ]
    run(*command, "--threshold 7 --language ja", *files)
    assert "only one" in run(*command, "--threshold 7 --save", tmp_path / "d.json", status=2).stderr


@pytest.mark.parametrize(
    ("y", "scores"), [([1, None, 1, None], [1, 2, 3, 4]), ([1, 0, 1, 0], [1, None, 3, None]), ([0, 1, 0], [1, None, 3])]
)
def test_the_other_class_must_not_be_among_the_rows_left_out(y, scores):
    with pytest.raises(br.InputError, match="has no"):
        br.evaluate(y, scores, threshold=2, nan_policy="omit", unverified="omit")


@pytest.mark.parametrize(("label", "named"), [("ill", "Illl"), (1, "yes")])
def test_a_slip_in_the_label_does_not_turn_the_class_round(label, named):
    with pytest.raises(br.InputError, match="If that is the other class"):
        br.evaluate([label] * 3, [1, 2, 3], threshold=2, pos_label=named)
    assert values(br.evaluate(["ok"] * 3, [1, 2, 3], threshold=2, pos_label="fraud"))["n_negative"]["value"] == 3


@pytest.mark.parametrize(("label", "costs"), [(0, [6, 0, -6]), (1, [10 + 20 + 6, 100, 64])])
def test_money_is_as_it_was_observed(label, costs):
    money = {"miss_cost": [10, 20, 30, 40], "alert_cost": 3, "population": 4, "threshold": 3}
    found = br.evaluate([label] * 4, [1, 2, 3, 4], require="expected_cost<=50", **money)
    rows = [values(found)[f"expected_{name}"] for name in ("cost", "cost_flagging_nobody", "saving")]
    assert (found.passed, [row["value"] for row in rows]) == (True, pytest.approx(costs))
    assert all(math.isnan(row["high"]) for row in rows)
    assert f"cost per 4 {costs[0]}" in " ".join(str(found).split())
    elsewhere = values(br.evaluate([label] * 4, [1, 2, 3, 4], prevalences=[0.1], **money))
    assert math.isnan(elsewhere["expected_cost"]["value"])
