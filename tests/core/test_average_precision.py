"""Average precision where the sample cannot resolve the prevalence."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
import twins
from scipy.special import ndtr, ndtri
from sklearn.metrics import average_precision_score

import baserate as br

RARE, SHIFT = 0.001, 1.2
LABELS = np.arange(60) < 30


def truth(prevalence, shift=SHIFT):
    recall = (np.arange(200_000) + 0.5) / 200_000
    return np.mean(prevalence * recall / (prevalence * recall + (1 - prevalence) * ndtr(ndtri(recall) - shift)))


def study(seed, labels=LABELS):
    return np.random.default_rng(seed).normal(SHIFT * labels)


def reweighted(labels, prevalence):
    return np.where(labels, prevalence / labels.sum(), (1 - prevalence) / (~labels).sum())


def test_thirty_cases_and_thirty_controls_are_not_flattered():
    curves = [br.from_scores(LABELS, study(seed)).at_prevalence(RARE) for seed in range(300)]
    assert np.median([each.apparent_average_precision for each in curves]) > 10 * truth(RARE)
    assert np.median([each.average_precision for each in curves]) == pytest.approx(truth(RARE), rel=0.25)


@pytest.mark.parametrize("seed", range(10))
def test_the_apparent_one_is_scikit_learns_and_so_is_the_estimate_from_the_sample_upward(seed):
    scores = study(seed).round(1 if seed % 2 else 9)
    curve = br.from_scores(LABELS, scores)
    for prevalence in (RARE, 0.2, 0.5, 0.8):
        expected = average_precision_score(LABELS, scores, sample_weight=reweighted(LABELS, prevalence))
        there = curve.at_prevalence(prevalence)
        assert there.apparent_average_precision == pytest.approx(expected, rel=1e-12)
        assert (there.average_precision == pytest.approx(expected, rel=1e-12)) == (prevalence >= 0.5)
    assert curve.at_prevalence(0.5 - 1e-7).average_precision == pytest.approx(curve.average_precision, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_it_rises_smoothly_with_the_prevalence(seed):
    rows = br.from_scores(LABELS, study(seed)).sweep(np.geomspace(1e-5, 0.9, 1000)).to_dicts()
    steps = np.diff(np.log([row["average_precision"] for row in rows]))
    assert 0 < steps.min() <= steps.max() < 0.02


def slow_estimate(scores, prevalence):
    """The manual's formula, for 30 of each class with no ties."""
    ill, well = np.sort(scores[LABELS])[::-1], np.sort(scores[~LABELS])[::-1]
    ranks = np.geomspace(1, 15, 12)
    recalls = np.array([np.mean(ill > well[int(rank - 0.5)]) for rank in ranks])
    x, y = ndtri((ranks - 0.3) / 31), ndtri((30 * recalls + 0.5) / 31)
    rising = np.r_[True, recalls[:-1] < 1]
    slope = np.clip(np.polyfit(x[rising], y[rising], 1)[0], 0.3, 1.5)
    plain, corrected = [], []
    for rank, score in enumerate(ill, 1):
        above, middle = (well > score).sum(), (rank - 0.5) / 30
        fpr = (above + 0.5) / 31 if above else ndtr(x[0] + min(ndtri(middle) - y[0], 0) / slope)
        plain.append(twins.ppv(rank / 30, above / 30, prevalence))
        corrected.append(twins.ppv(middle, fpr, prevalence))
    share = prevalence / (1 - prevalence)
    return share * np.mean(plain) + (1 - share) * np.mean(corrected)


@pytest.mark.parametrize("seed", range(10))
def test_it_follows_the_manuals_formula(seed):
    curves = br.from_scores(LABELS, study(seed)), br.from_scores(LABELS, np.exp(-study(seed)), lower_is_positive=True)
    for prevalence in (1e-6, RARE, 0.2):
        for curve in curves:
            assert curve.at_prevalence(prevalence).average_precision == pytest.approx(
                slow_estimate(study(seed), prevalence)
            )


def test_with_plenty_of_negatives_there_is_little_to_correct():
    labels = np.arange(220_000) < 20_000
    curve = br.from_scores(labels, np.random.default_rng(3).normal(2.9 * labels)).at_prevalence(0.01)
    assert curve.average_precision == pytest.approx(curve.apparent_average_precision, rel=2e-3)
    assert not curve.notes
    assert [note.code for note in curve.at_prevalence(1e-6).notes] == ["unresolved"]


def test_a_clusters_copies_are_not_more_negatives():
    scores = study(3)
    alone = br.from_scores(LABELS, scores).at_prevalence(RARE).average_precision
    copied = {"y_true": np.repeat(LABELS, 10), "y_score": np.repeat(scores, 10)}
    clustered = br.from_scores(**copied, cluster=np.repeat(np.arange(60), 10)).at_prevalence(RARE)
    assert clustered.average_precision == pytest.approx(alone)
    assert br.from_scores(**copied).at_prevalence(RARE).average_precision > 2 * alone


def test_weights_that_stand_for_thinned_negatives_are_as_a_named_prevalence():
    scores = study(3)
    weighted = br.from_scores(LABELS, scores, sample_weight=reweighted(LABELS, RARE))
    named = br.from_scores(LABELS, scores).at_prevalence(RARE)
    assert weighted.average_precision == pytest.approx(named.average_precision)
    assert weighted.average_precision < weighted.apparent_average_precision / 3


@pytest.mark.parametrize("seed", range(10))
def test_other_weights_give_scikit_learns_at_the_samples_prevalence(seed):
    weights = np.random.default_rng(seed).lognormal(size=60)
    expected = average_precision_score(LABELS, study(seed), sample_weight=weights)
    assert br.from_scores(LABELS, study(seed), sample_weight=weights).average_precision == pytest.approx(expected)


def test_every_way_in_gives_the_one_estimate(run_json, tmp_path):
    first, second = study(3), study(4)
    curve, rival = (br.from_scores(LABELS, each).at_prevalence(RARE) for each in (first, second))
    best = curve.average_precision
    assert best < 0.05 < curve.apparent_average_precision
    path = tmp_path / "study.csv"
    path.write_text("y,s\n" + "".join(f"{int(y)},{s}\n" for y, s in zip(LABELS, first, strict=True)), encoding="utf-8")
    rows = run_json("evaluate", path, "--label", "y", "--score", "s", "--prevalence", RARE)["rows"]
    found = {row["measure"]: row["value"] for row in rows if row["prevalence"] == RARE}
    assert found["average_precision"] == pytest.approx(best)
    assert found["apparent_average_precision"] == pytest.approx(curve.apparent_average_precision)
    assert found["pr_auc"] is None
    assert curve.interval("average_precision").value == best
    assert curve.sweep([RARE]).to_dicts()[0]["average_precision"] == pytest.approx(best)
    both = br.compare(LABELS, {"a": first, "b": second}).at_prevalence(RARE)
    assert both.difference("average_precision", "a", "b").value == pytest.approx(best - rival.average_precision)
    other = br.from_scores(LABELS[1:], second[1:]).at_prevalence(RARE)
    assert br.difference("average_precision", curve, other).value == pytest.approx(best - other.average_precision)
    assert br.metrics.average_precision_score(LABELS, first, prevalence=RARE) == pytest.approx(best)
    assert not br.evaluate(LABELS, first, prevalences=[RARE], require="average_precision>=0.05").passed


def test_a_figure_dots_the_top_of_the_curve_and_keeps_it_off_the_ceiling():
    curve = br.from_scores(LABELS, study(3))
    ax = br.plot.pr(curve, prevalences=[RARE])
    rare = [line for line in ax.lines if len(line.get_xdata()) > 2 and line.get_ydata()[-1] < 0.1]
    solid, dotted = (next(line for line in rare if line.get_linestyle() == style) for style in ("-", ":"))
    top = np.mean(study(3)[LABELS] > study(3)[~LABELS].max())
    assert solid.get_xdata()[0] == pytest.approx(top) == dotted.get_xdata()[-1]
    assert solid.get_ydata().max() < 0.05
    assert np.interp(top / 2, *dotted.get_data()) < 0.05
    plt.close("all")


def test_a_cut_off_on_the_shelf_is_not_stored_as_precise(tmp_path):
    chosen = br.from_scores(LABELS, study(4)).at_prevalence(0.01).at_ppv(0.5)
    assert chosen.counts.fp == 0
    with pytest.raises(br.InputError, match="new data should give only"):
        chosen.save(tmp_path / "decision.json")
    assert not list(tmp_path.iterdir())
    gated = br.evaluate(LABELS, study(4), prevalences=[0.01], at_ppv=0.5, require="ppv>=0.5")
    assert "corrected for the choice" in gated.failures[0].message
