"""Choosing a cut-off in some rows, and judging it in the others."""

import numpy as np
import polars as pl
import pytest
import twins
from scipy.stats import binomtest

import baserate as br

Y, SCORES = twins.sample(0, 300)
FIRST = np.arange(300) % 3 == 0
DATA = {"y": Y, "s": SCORES, "cohort": np.where(FIRST, "training", "test"), "site": np.arange(300) % 2}


def row(found, measure, group=None, source="sample"):
    wanted = measure, group, source, "apparent", None
    keys = "measure", "group", "prevalence_source", "estimate", "versus_group"
    (only,) = (each for each in found if tuple(each[key] for key in keys) == wanted)
    return only


def youden(y, scores):
    return max(np.unique(scores), key=lambda t: (round(np.subtract(*twins.rates(y, scores, t)), 12), t))


def test_the_cut_off_is_locked_and_judged_as_fixed(run_json, tmp_path):
    pl.DataFrame(DATA).write_csv(tmp_path / "a.csv")
    rows = run_json("evaluate", tmp_path / "a.csv", "--label y --score s --derive-on cohort=training --by site")["rows"]
    cut = youden(Y[FIRST], SCORES[FIRST])
    assert cut != youden(Y[~FIRST], SCORES[~FIRST])
    assert row(rows, "sensitivity", "cohort=training")["method"] == "exact_widened"
    for group, kept in ((None, ~FIRST), ("1", ~FIRST & (DATA["site"] == 1))):
        found, flagged = row(rows, "sensitivity", group), SCORES[kept & Y] >= cut
        exact = binomtest(int(flagged.sum()), len(flagged))
        assert (found["threshold"], found["threshold_rule"], found["method"]) == (cut, "derived", "exact")
        assert [found[key] for key in ("value", "low", "high")] == pytest.approx(
            [exact.statistic, *exact.proportion_ci()]
        )
    assert row(rows, "roc_auc")["value"] == pytest.approx(twins.wins(Y[~FIRST], SCORES[~FIRST]).mean())


def test_the_validation_rows_cannot_move_the_cut_off():
    options = {"derive_on": FIRST, "prevalences": [0.05], "at_ppv": 0.1, "intervals": False}
    cuts = {
        row(br.evaluate(Y, np.where(FIRST, SCORES, other), **options).to_dicts(), "ppv", source="given")["threshold"]
        for other in (SCORES, -SCORES, SCORES + 1)
    }
    reaching = [t for t in SCORES[FIRST & Y] if twins.ppv(*twins.rates(Y[FIRST], SCORES[FIRST], t), 0.05) >= 0.1]
    assert cuts == {min(reaching)}


def test_clusters_on_both_sides_are_refused_and_rows_on_neither_are_noted():
    cohort = [None, *DATA["cohort"][1:]]
    data = DATA | {"cohort": cohort, "id": np.arange(300) // 2}
    options = {"derive_on": {"cohort": "training"}, "cluster": "id", "nan_policy": "omit"}
    with pytest.raises(br.InputError, match=r"99 clusters have rows in both .* first 1 at index 2"):
        br.evaluate("y", "s", data=data, **options)
    found = br.evaluate("y", "s", data=data | {"id": 2 * data["id"] + FIRST}, **options)
    said = {note.code: note.message for note in found.notes}
    assert "Left out 1 row" in said["rows_left_out"]


def test_what_is_said_of_the_validation_alone_says_so():
    data = DATA | {"s": np.where(np.arange(300) % 10 == 0, np.nan, SCORES)}
    found = br.evaluate("y", "s", data=data, derive_on={"cohort": "training"}, nan_policy="omit")
    said = {note.group: note.message for note in found.notes if note.code == "rows_left_out"}
    assert said[None].startswith("In the validation: Left out 20 rows")
    assert said["cohort=training"].startswith("Left out 10 rows")


@pytest.mark.parametrize("prevalences", [[0.05], [0.05, 0.5]])
def test_scores_are_compared_at_cut_offs_that_move_only_at_one_prevalence(prevalences):
    two = {"a": SCORES, "b": SCORES + np.random.default_rng(1).normal(size=300)}
    found = br.evaluate(Y, two, derive_on=FIRST, cost_ratio=5, prevalences=prevalences)
    compared = any(row["measure"] == "sensitivity_difference" for row in found.to_dicts())
    assert compared == (len(prevalences) == 1) != ("no_pairs" in [note.code for note in found.notes])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"derive_on": {"cohort": "train"}}, "holds 'test'.*'training'|holds 'training'.*'test'"),
        ({"derive_on": {"cohort": ["training", "test"]}}, "none is left"),
        ({"derive_on": {"cohort": "training"}, "threshold": 1}, "threshold"),
        ({"derive_on": {"cohort": "training"}, "cluster": "site", "per_cluster": True}, "in both"),
        ({"derive_on": {"y": True}}, "class"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(br.InputError, match=words):
        br.evaluate("y", "s", data=DATA, **options)
