"""Rows with a test result and no label. Coverage itself is measured in benchmarks/unverified.py."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import baserate as br

# Drum and Christacopoulos's liver scans, which Begg and Greenes corrected.
SCANS = {"d": [1, 0, None, 1, 0, None], "t": [1, 1, 1, 0, 0, 0], "n": [231, 32, 166, 27, 54, 140]}


def cohort(seed, rows=20_000):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.2
    return y, rng.normal(1.5 * y), rng.normal(1.5 * y), rng.random(rows)


def hidden(y, verified):
    return np.where(verified, y, np.nan)


def test_begg_and_greeness_estimates_and_variances():
    table = br.from_predictions("d", "t", data=SCANS, frequency="n", unverified="reweight")
    tp, fp, fn, tn = 429 * 231 / 263, 429 * 32 / 263, 221 * 27 / 81, 221 * 54 / 81
    for name, p, of_logit in (
        ("sensitivity", tp / (tp + fn), 650 / (429 * 221) + 32 / (231 * 263) + 54 / (27 * 81)),
        ("specificity", tn / (tn + fp), 650 / (429 * 221) + 231 / (32 * 263) + 27 / (54 * 81)),
    ):
        found, size = table.interval(name), 1 / (p * (1 - p) * of_logit)
        low, high = stats.beta.ppf([0.025, 0.975], [size * p, size * p + 1], [size * (1 - p) + 1, size * (1 - p)])
        assert found.value == pytest.approx(p)
        # Ours also allow for a heavy row that was not seen, which adds little here.
        assert low - 0.002 < found.low <= low + 1e-9 and high - 1e-9 <= found.high < high + 0.002
    assert (round(table.sensitivity, 3), round(table.specificity, 3)) == (0.836, 0.738)
    # A predictive value rests on the verified rows of one result.
    ppv = table.interval("ppv")
    assert (ppv.low, ppv.high) == pytest.approx(stats.binomtest(231, 263).proportion_ci())


def values(rows, group=None):
    return {row["measure"]: row["value"] for row in rows if row["group"] == group and row["estimate"] == "apparent"}


def codes(result):
    return {note.code for note in result.notes}


def test_the_command_corrects_by_default_and_says_so(run, run_json, tmp_path):
    pl.DataFrame(SCANS).write_csv(tmp_path / "scans.csv")
    command = ["evaluate", str(tmp_path / "scans.csv"), "--label=d", "--score=t", "--frequency=n"]
    for options in ("", "--unverified reweight", "--require sensitivity>0.8"):
        found = run_json(command, options)
        rows = values(found["rows"])
        assert (round(rows["sensitivity"], 3), round(rows["specificity"], 3)) == (0.836, 0.738)
        (note,) = (note["message"] for note in found["notes"] if note["code"] == "reweighted")
        assert "and not, for instance, follow-up that ended early" in note
        assert [row["value"] for row in found["rows"] if row["measure"] == "n_unverified"] == [306]
    for options in ("", "--full", "--format markdown"):
        assert run(command, options).stdout.startswith("Corrected for 306 rows without a label")
    methods = run(command, "--format markdown").stdout
    assert "Begg and Greenes" in methods and "follow-up that ended early" in methods
    assert "BeggとGreenes" in run(command, "--format markdown --language ja").stdout
    run(command, "--table", tmp_path / "t.md", "--report", tmp_path / "r.html")
    for name in ("t.md", "r.html"):
        assert "follow-up that ended early" in (tmp_path / name).read_text("utf-8")
    assert "Reweighted for partial verification" in " ".join(run("patient", command[1:]).stdout.split())
    assert "'d' is missing in 2 rows" in run(command, "--nan-policy raise", status=2).stderr

    omitted = run_json(command, "--unverified omit")
    assert (values(omitted["rows"])["sensitivity"], values(omitted["rows"])["specificity"]) == (231 / 258, 54 / 86)
    (note,) = (note for note in omitted["notes"] if note["code"] == "partial_verification")
    assert all(text in note["message"] for text in ("61.3%", "36.7%"))


def test_every_positive_test_and_a_tenth_of_the_others_are_verified():
    """The scores are their distributions' quantiles, so the estimates should be all but the truth."""
    y = np.repeat([1, 0], [600, 2400])
    scores = np.concatenate([stats.norm.ppf((np.arange(n) + 0.5) / n, mean) for n, mean in ((600, 1.5), (2400, 0))])
    labels = hidden(y, (scores >= 1) | (np.arange(3000) % 10 == 5))
    with pytest.warns(br.InputWarning, match="reweighted to stand for"):
        curve = br.from_scores(labels, scores)
    lazy = pl.LazyFrame({"y": labels, "s": scores})
    streamed = br.from_scores("y", "s", data=lazy, stream=True, thresholds=[1])
    for table in (curve.at_threshold(1), streamed.at_threshold(1), br.from_predictions(labels, scores >= 1)):
        assert (table.sensitivity, table.specificity) == pytest.approx((0.691, 0.841), abs=0.01)
    old = br.from_scores(labels, scores, unverified="omit").at_threshold(1)
    assert (old.sensitivity, old.specificity) == pytest.approx((0.957, 0.346), abs=0.01)


def test_only_labels_that_depend_on_the_score_are_corrected_for():
    def corrected(seed, low):
        y, scores, _, luck = cohort(seed, 1000)
        labels = hidden(y, luck < np.where(scores > 1, 0.8, low))
        return "reweighted" in codes(br.from_scores(labels, scores, nan_policy="omit"))

    assert sum(corrected(seed, 0.8) for seed in range(100)) <= 3
    assert all(corrected(seed, 0.5) for seed in range(20))


def test_labels_that_are_missing_by_chance_follow_the_policy():
    y, scores, _, luck = cohort(0, 1000)
    labels, kept = hidden(y, luck < 0.8), luck < 0.8
    with pytest.raises(br.InputError, match=r"'y_true' is missing in.*unverified='reweight'"):
        br.from_scores(labels, scores)
    for options in ({"nan_policy": "omit"}, {"unverified": "omit"}):
        assert br.from_scores(labels, scores, **options).roc_auc == br.from_scores(y[kept], scores[kept]).roc_auc


@pytest.mark.parametrize("count", [1, 8])
def test_a_few_unlabelled_rows_at_one_end_do_not_cost_the_curve(count):
    y, scores, _, _ = cohort(0)
    kept = scores > np.sort(scores)[count - 1]
    found = br.from_scores(hidden(y, kept), scores, nan_policy="omit")
    assert found.roc_auc == pytest.approx(br.from_scores(y[kept], scores[kept]).roc_auc)
    assert "rows_left_out" in codes(found)


def test_weights_that_may_hold_a_correction_are_not_corrected_twice():
    y, scores, _, luck = cohort(0, 1000)
    chance = np.where(scores > 1, 1, 0.2)
    labels, kept = hidden(y, luck < chance), luck < chance
    with pytest.raises(br.InputError, match=r"pass unverified='omit'. If they do not, pass unverified='reweight'"):
        br.from_scores(labels, scores, sample_weight=1 / chance)
    own = br.from_scores(y[kept], scores[kept], sample_weight=1 / chance[kept]).roc_auc
    assert br.from_scores(labels, scores, sample_weight=1 / chance, unverified="omit").roc_auc == own
    assert br.from_scores(labels, scores, sample_weight=hidden(1 / chance, kept), nan_policy="omit").roc_auc == own


def test_several_scores_clusters_and_a_derivation_are_corrected_by_default():
    y, scores, other, luck = cohort(2, 2000)
    labels, half = hidden(y, (scores > 1) | (luck < 0.2)), np.arange(2000) % 2 == 0
    for options in ({"cluster": np.arange(2000) // 4}, {"derive_on": half}, {"prevalences": [0.01]}):
        default, asked = (
            br.evaluate(labels, {"a": other, "b": scores}, intervals=False, unverified=how, **options)
            for how in (None, "reweight")
        )
        assert "reweighted" in codes(default)
        assert default.to_polars().equals(asked.to_polars())


def test_one_groups_dependence_is_enough_and_a_group_too_small_has_no_results():
    # The two sites' shares cancel in the whole sample.
    counts = {"a": [80, 20, 0, 4, 36, 160], "b": [16, 4, 80, 16, 144, 40], "c": [3, 1, 0, 0, 0, 9]}
    data = {"d": SCANS["d"] * 3, "t": SCANS["t"] * 3, "site": np.repeat(list(counts), 6)}
    data["n"] = np.concatenate(list(counts.values()))
    found = br.evaluate("d", "t", data=data, frequency="n", by="site", require="specificity>0.5")
    rows = [row for row in found.to_dicts() if row["prevalence_source"] == "sample"]
    assert values(rows, "a")["sensitivity"] == pytest.approx(80 / 100) == values(rows, "b")["sensitivity"]
    assert not values(rows, "c")
    assert [note.group for note in found.failures] == ["c"]
    assert any(note.group == "c" and "Nobody was verified" in note.message for note in found.notes)


def test_a_small_group_takes_the_step_that_the_whole_sample_shows():
    y, scores, _, luck = cohort(0, 2000)
    labels = np.r_[hidden(y, (scores > 1) | (luck < 0.2)), 1, 0, 1, 0, *[np.nan] * 4]
    scores = np.r_[scores, 3, 2, 0.1, 0.2, -1, 0, 0.3, 0.4]
    rows = br.evaluate(labels, scores, by=np.arange(2008) >= 2000, threshold=1, intervals=False).to_dicts()
    assert values(rows, "True")["sensitivity"] == pytest.approx(1 / (1 + 3))


def test_what_cannot_be_corrected_is_refused():
    y, scores, _, _ = cohort(0, 600)
    for verified in (scores < 1.5, abs(scores - 0.5) > 0.3):
        with pytest.raises(br.InputError, match=r"Nobody was verified where .* pass unverified='omit'"):
            br.evaluate(hidden(y, verified), scores, nan_policy="omit")
    # An empty label may have been meant as a negative one.
    with pytest.raises(br.InputError, match="has no negatives"):
        br.evaluate(hidden(y, y), scores, nan_policy="omit")


@pytest.mark.parametrize("seed", range(3))
def test_each_grade_is_a_band(seed):
    y, scores, _, luck = cohort(seed, 500)
    grades = np.digitize(scores, [0, 1, 2])
    verified = luck < (1 + grades) / 4
    weights = (np.bincount(grades) / np.bincount(grades, verified))[grades]
    found = br.from_scores(hidden(y, verified), grades, unverified="reweight")
    by_hand = br.from_scores(y[verified], grades[verified], sample_weight=weights[verified])
    assert found.points().to_dicts() == [pytest.approx(row, nan_ok=True) for row in by_hand.points().to_dicts()]


@pytest.mark.parametrize("chance", [lambda s: np.where(s > 1, 1, 0.15), lambda s: 1 / (1 + np.exp(-s))])
def test_a_continuous_score_gets_the_whole_cohorts_curve(chance):
    y, scores, other, luck = cohort(0)
    labels, whole = hidden(y, luck < chance(scores)), br.from_scores(y, scores)
    found = br.from_scores(labels, scores, unverified="reweight")
    assert found.roc_auc == pytest.approx(whole.roc_auc, abs=0.015)
    assert found.at_threshold(1).specificity == pytest.approx(whole.at_threshold(1).specificity, abs=0.005)
    # The other score did not decide who was verified, and is corrected by the one that did.
    both = br.compare(labels, {"first": scores, "other": other + scores}, unverified="reweight")
    assert both.curves["other"].roc_auc == pytest.approx(br.from_scores(y, other + scores).roc_auc, abs=0.015)


def test_a_band_with_nobody_verified_is_named():
    y, scores, other, _ = cohort(0, 600)
    scores = scores.round(2)
    for verified, given, named in (
        (scores >= 0, scores, rf"is from {scores.min()} to -0.01 \({(scores < 0).sum()} rows\)"),
        (abs(scores - 0.5) > 0.2, scores, "is from 0.3"),
        (scores > 1, scores > 1, "is 0 "),
    ):
        with pytest.raises(br.InputError, match=f"Nobody was verified where 'y_score' {named}"):
            br.from_scores(hidden(y, verified), given, unverified="reweight")
    either = hidden(y, (scores > 1) | (other > 1))
    assert "where 'a' is 0 and 'b' is 0" in str(
        br.evaluate(either, {"a": scores > 1, "b": other > 1}, unverified="reweight")
    )
    with pytest.raises(br.InputError, match="Nobody was verified where 'a' is from"):
        br.compare("y", ["a", "b"], data={"y": either, "a": scores, "b": other}, unverified="reweight")
    with pytest.raises(br.InputError, match="Nobody was verified"):
        br.from_scores([None] * 600, scores, unverified="reweight")


def test_each_group_has_its_own_verified_shares():
    y, scores, _, luck = cohort(1, 2000)
    site, called = np.arange(2000) % 2, scores > 1
    labels = hidden(y, called | (luck < 0.2 + 0.6 * site))
    rows = br.evaluate(labels, called, by=site, unverified="reweight").to_dicts()
    found = next(row for row in rows if (row["group"], row["measure"]) == ("1", "sensitivity"))
    alone = br.from_predictions(labels[site == 1], called[site == 1], unverified="reweight").interval("sensitivity")
    assert (found["value"], found["low"]) == pytest.approx((alone.value, alone.low))
    with pytest.raises(br.InputError, match=r"^0: Nobody was verified"):
        br.evaluate(hidden(y, ~called | (site == 1)), called, by=site, unverified="reweight")


def test_with_weights_clusters_and_missing_scores():
    options = {"data": SCANS | {"w": [3] * 6}, "frequency": "n", "unverified": "reweight"}
    assert br.from_predictions("d", "t", sample_weight="w", **options).sensitivity == pytest.approx(0.8364667)
    y, scores, _, luck = cohort(0, 400)
    labels = hidden(y, (scores > 1) | (luck < 0.4))
    once = br.from_predictions(labels, scores > 1, unverified="reweight").interval("sensitivity")
    copies = {"cluster": np.arange(400), "frequency": np.full(400, 9), "unverified": "reweight"}
    copied = br.from_predictions(labels, scores > 1, **copies).interval("sensitivity")
    assert 1 <= (copied.high - copied.low) / (once.high - once.low) < 1.25
    patients = br.from_predictions(labels, scores > 1, per_cluster=True, **copies)
    assert patients.sensitivity == pytest.approx(once.value)
    with pytest.warns(br.InputWarning, match="Left out 2 rows"):
        gapped = br.from_scores(
            [*labels, 1, None], [*(scores > 1), math.nan, math.nan], unverified="reweight", nan_policy="omit"
        )
    assert gapped.at_threshold(1).sensitivity == pytest.approx(once.value)


def test_a_marker_that_only_the_verified_have():
    y, scores, other, luck = cohort(0)
    verified = luck < np.where(scores > 1, 0.9, 0.2)
    labels, marker = hidden(y, verified), np.where(verified, scores + other, np.nan)
    both = br.compare(labels, {"first": scores, "marker": marker}, unverified="reweight")
    assert both.curves["marker"].roc_auc == pytest.approx(br.from_scores(y, scores + other).roc_auc, abs=0.015)
    with pytest.raises(br.InputError, match="No row without a label has a score"):
        br.from_scores(labels, marker, unverified="reweight", nan_policy="omit")


def test_clusters_that_are_partly_verified_cannot_be_merged_and_corrected():
    study = {"y_true": [1, 0, None, 0, 0, 1], "y_score": [5, 1, 9, 1, 2, 6], "cluster": list("aabbcd")}
    for options in ({"nan_policy": "omit"}, {"unverified": "reweight"}):
        with pytest.raises(br.InputError, match="In 1 cluster, only some rows have a label"):
            br.from_scores(**study, per_cluster=True, **options)
    with pytest.warns(br.InputWarning) as caught:
        br.from_scores(**study, per_cluster=True, unverified="omit")
    assert "1 cluster was taken as free of the condition" in str(caught[-1].message)


def test_unverified_clusters_need_their_ids():
    given = {"cluster": [1, 2, 3, 4, None], "per_cluster": True, "unverified": "reweight", "nan_policy": "omit"}
    with pytest.raises(br.InputError, match="missing in 1 row without a label"):
        br.from_predictions([1, 0, 1, 0, None], [1, 1, 0, 0, 0], **given)


def test_indeterminate_results_are_a_band_of_their_own():
    with pytest.raises(br.InputError, match=r"Nobody was verified where '\w+' is indeterminate"):
        br.from_predictions([1, 0, None], ["pos", "neg", "?"], indeterminate="?", unverified="reweight")


def test_labels_that_are_missing_among_indeterminate_results_are_corrected_for():
    data = {"y": [1, 0] * 3 + [None], "t": ["pos", "pos", "neg", "neg", "?", "?", "?"]}
    options = {"data": data | {"n": [100, 40, 30, 720, 14, 8, 88]}, "frequency": "n", "indeterminate": "?"}
    cases, controls = 100 / (100 + 30 + 70), 40 / (40 + 720 + 40)
    assert br.from_predictions("y", "t", **options).at_prevalence(0.1).ppv == pytest.approx(
        cases / (cases + 9 * controls)
    )
    omitted = br.from_predictions("y", "t", unverified="omit", **options)
    assert any("20% of the indeterminate results have one, and 100%" in note.message for note in omitted.notes)


def test_indeterminate_results_share_no_band_with_the_lowest_scores():
    y, scores, _, luck = cohort(0, 400)
    verified = (scores > 1) | (luck < 0.5)
    labels, results = [*hidden(y, verified), 1, 1, 1, None], [*map(str, scores), *"????"]
    rows = values(br.evaluate(labels, results, indeterminate="?", threshold=1, intervals=False).to_dicts())
    plain = values(br.evaluate(labels[:-4], scores, threshold=1, intervals=False).to_dicts())
    assert rows["indeterminate_in_positives"] == pytest.approx(4 / (4 + plain["tp"] + plain["fn"]), rel=0.1)
    assert rows["prevalence"] * 404 == pytest.approx(4 + rows["tp"] + rows["fn"])


def test_chance_gaps_in_a_uniform_audit_are_neither_bands_nor_refused():
    for seed in range(40):
        y, scores, _, luck = cohort(seed)
        labels = hidden(y, (scores >= 1) | (luck < 0.05))
        found = br.from_scores(labels, scores).at_threshold(1).interval("sensitivity")
        plain = br.from_predictions(labels, scores >= 1).interval("sensitivity")
        assert found.high - found.low < 1.3 * (plain.high - plain.low)


def test_a_long_run_at_the_end_of_a_band_is_judged_by_the_whole_band():
    """One row in twenty is verified. The run lies at the median, and ten verified rows follow it closely."""
    verified = np.r_[np.arange(3000) % 20 == 19, np.zeros(150, bool), np.arange(20) % 2 == 0, np.arange(2830) % 20 == 0]
    for sign in (1, -1):
        labels = hidden(np.random.default_rng(0).random(6000) < 0.3, verified)
        assert "reweighted" in codes(br.from_scores(labels, sign * np.arange(6000), unverified="reweight"))


def test_a_score_that_had_no_say_is_refused_and_the_answer_names_those_assumed_to():
    y, champion, challenger, luck = cohort(0, 10_000)
    scores = {"old": champion + 2 * y, "new": challenger + y}
    labels = hidden(y, (scores["old"] >= 2.5) | (luck < 0.03))
    for given in (labels, hidden(y, y | (luck < 0.05))):
        with pytest.raises(br.InputError, match=r"goes with 'new'.* add it as a score"):
            br.evaluate(given, {"new": scores["new"]}, threshold=1)
    both = br.evaluate(labels, scores, threshold=1, intervals=False)
    assert values(both.to_dicts())["prevalence"] == pytest.approx(y.mean(), abs=0.02)
    assert "assuming that 'old' and 'new' alone decided who got one. If another test had a say, add it" in " ".join(
        str(both).split()
    )


def test_the_caution_puts_the_step_where_it_is():
    scores = np.arange(1000)
    labels = hidden(scores % 50 == 49, scores >= 600)
    lazy = pl.LazyFrame({"y": labels, "s": scores})
    for stream in (False, True):
        found = br.from_scores("y", "s", data=lazy, stream=stream, unverified="omit")
        assert any("100% have one from about 600 up, and 0% below" in note.message for note in found.notes)


def test_classes_whose_labels_depend_on_the_prediction_are_refused():
    rng = np.random.default_rng(0)
    y, luck = rng.integers(0, 3, 900), rng.random(900)
    scores = rng.normal(np.eye(3)[y])
    called, unsure = scores.argmax(axis=1), scores.max(axis=1) < 1
    for reviewed, predictions in (((called == 0) | (luck < 0.5), called), (unsure | (luck < 0.5), scores)):
        with pytest.raises(br.InputError, match="depends on its prediction"):
            br.from_classes(hidden(y, reviewed), predictions, nan_policy="omit")
    assert "rows_left_out" in codes(br.from_classes(hidden(y, luck < 0.5), scores, nan_policy="omit"))
