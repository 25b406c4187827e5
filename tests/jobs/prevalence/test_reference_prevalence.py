"""A prevalence from unlabelled scores and a labelled reference."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import baserate as br

Y = np.arange(22_000) < 2000


def miscalibrated(rng, labels):
    return expit(2.9 * (rng.normal(2.9 * labels) - 1.45) + 0.5)


@pytest.fixture(scope="module")
def scores():
    """The reference's, and those of rows with a prevalence of 0.2%."""
    rng = np.random.default_rng(0)
    return miscalibrated(rng, Y), miscalibrated(rng, np.arange(200_000) < 400)


def test_a_reference_needs_no_calibration(scores, recwarn):
    found = br.estimate_prevalence_from_scores(scores[1], reference=br.from_scores(Y, scores[0])).interval()
    assert 0 < found.low < 0.002 < found.high < 0.005
    assert not recwarn
    with pytest.warns(br.InputWarning, match="reference"):
        assert br.estimate_prevalence_from_scores(scores[1], training_prevalence=0.5).interval().low > 0.005


def test_only_ranks_matter(scores):
    plain = br.estimate_prevalence_from_scores(scores[1], reference=br.from_scores(Y, scores[0]))
    turned = br.from_scores(Y, -np.log(scores[0]), lower_is_positive=True).at_prevalence(0.3)
    assert br.estimate_prevalence_from_scores(-np.log(scores[1]), reference=turned).value == plain.value


@pytest.mark.parametrize("kinds", [(float, float), (np.float32, float), (float, np.float32)])
def test_two_grades_give_rogan_and_gladens_estimate(kinds):
    reference = br.from_scores([1, 1, 0, 0], np.array([0.7, 0.1, 0.7, 0.1], kinds[0]), frequency=[90, 10, 20, 80])
    live = np.repeat(np.array([0.7, 0.1], kinds[1]), [2070, 7930])
    found = br.estimate_prevalence_from_scores(live, reference=reference)
    assert found.value == pytest.approx((0.207 - 0.2) / (0.9 - 0.2))


def test_the_interval_allows_for_both_samples(scores):
    def width(labelled, live):
        reference = br.from_scores(Y[labelled], scores[0][labelled])
        found = br.estimate_prevalence_from_scores(scores[1][live], reference=reference).interval()
        return found.high - found.low

    whole, few = slice(None), slice(None, None, 50)
    assert 1.5 * width(whole, whole) < min(width(few, whole), width(whole, few))


def test_scores_that_have_drifted_are_refused(scores):
    with pytest.raises(br.InputError, match="no mixture"):
        br.estimate_prevalence_from_scores(scores[1] ** 1.3, reference=br.from_scores(Y, scores[0]))


def test_censored_values_keep_their_rank():
    reference = br.from_scores([1, 1, 0, 0], ["9", "<5", "9", "<5"], frequency=[90, 10, 20, 80])
    for low in ("<5", "3"):
        found = br.estimate_prevalence_from_scores(["9"] * 27 + [low] * 73, reference=reference)
        assert found.value == pytest.approx(0.1)
    with pytest.raises(br.InputError, match="cannot be ranked"):
        br.estimate_prevalence_from_scores(["<20", "30"], reference=reference)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "exactly one of reference, training_prevalence"),
        ({"reference": br.from_scores([1, 0], [1, 0]), "training_prevalence": 0.5}, "exactly one"),
        ({"reference": br.from_binormal(roc_auc=0.8)}, "labelled rows"),
        ({"reference": br.from_scores([1, 0], [1, 1])}, "no better than chance"),
    ],
)
def test_a_reference_that_cannot_serve(options, words):
    with pytest.raises(br.InputError, match=words):
        br.estimate_prevalence_from_scores([0.1, 0.9], **options)


def test_the_command_gives_the_same(scores, tmp_path, run, run_json):
    labelled, live = tmp_path / "labelled.csv", tmp_path / "live.parquet"
    pl.DataFrame({"y": [*np.where(Y, "fraud", "ok"), "ok"], "old": [*-scores[0], None]}).write_csv(labelled)
    pl.DataFrame({"s": -scores[1]}).write_parquet(live)
    command = "estimate", live, "--score s --reference", labelled
    found = run_json(*command, "--label y --positive fraud --reference-score old --lower-is-positive s")
    expected = br.estimate_prevalence_from_scores(scores[1], reference=br.from_scores(Y, scores[0])).interval()
    assert [found["rows"][0][key] for key in ("value", "low", "high")] == [expected.value, expected.low, expected.high]
    assert found["notes"][0]["message"].startswith("In the reference: Left out 1 row")
    assert "--label" in run(*command, status=2).stderr
    assert "In the reference" in run(*command, "--label y", status=2).stderr
    assert "--label cannot" in run("estimate", live, "--score s --training-prevalence 1% --label y", status=2).stderr


def test_the_answer_says_that_scores_cannot_tell_the_model_from_the_prevalence(run, run_json, tmp_path):
    (tmp_path / "old.csv").write_text("y,s\n" + "1,1\n" * 9 + "1,0\n0,1\n" + "0,0\n" * 9)
    (tmp_path / "new.csv").write_text("s\n" + "1\n" * 18 + "0\n" * 82)
    words = "estimate", tmp_path / "new.csv", "--score s --label y --reference", tmp_path / "old.csv"
    assert "Scores alone cannot tell fewer positives" in " ".join(run(*words).stdout.split())
    assert "prevalence_or_model" in [note["code"] for note in run_json(*words)["notes"]]
