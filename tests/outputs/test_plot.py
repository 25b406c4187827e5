"""Figures show the right numbers, and leave matplotlib as it was."""

import re

import matplotlib
import numpy as np
import pytest
import twins
from matplotlib.figure import Figure

import baserate as br

TEST = br.from_rates(sensitivity=0.9, specificity=0.8)
CURVE = br.from_scores(*twins.sample(1, 100))


def axes():
    return Figure().subplots()


def words(figure):
    return " ".join(text.get_text() for text in figure.findobj(matplotlib.text.Text))


def test_the_four_panels_of_a_sweep():
    figure = br.plot.overview(TEST)
    cells, values, roc, pr = figure.axes
    grid = cells.lines[0].get_xdata()
    assert cells.lines[1].get_ydata() == pytest.approx(2000 * (1 - grid))
    assert values.lines[0].get_ydata() == pytest.approx(0.8 + 0.1 * grid)
    assert values.lines[1].get_ydata() == pytest.approx(twins.ppv(0.9, 0.2, grid))
    assert np.interp(0.2, *roc.lines[0].get_data()) == pytest.approx(0.9, abs=1e-3)
    assert [line.get_ydata()[0] for line in pr.lines if line.get_linestyle() == ":"] == [0.5, 0.1, 0.01]
    assert all(text in words(figure) for text in ("0.933", "0.934", "0.706", "0.318", "Assumed"))


def test_precision_recall_points_are_not_joined_by_straight_lines():
    ax = axes()
    assert br.plot.pr(br.from_scores([1, 1, 0, 0, 0], [2, 1, 1, 1, 1]), ax=ax) is ax
    recall, precision = ax.lines[0].get_data()
    assert np.trapezoid(precision, recall) == pytest.approx(5 / 8 + 3 * np.log(5) / 32, abs=1e-4)


def test_tied_positives_below_a_negative_are_drawn_as_a_curve_too():
    recall, precision = br.plot.pr(br.from_scores([0, 1, 1, 1], [2, 1, 1, 1]), ax=axes()).lines[0].get_data()
    assert np.interp(1 / 3, recall, precision) == pytest.approx(1 / 2, abs=1e-4)


@pytest.mark.parametrize("panel", [br.plot.roc, br.plot.pr, br.plot.predictive_values])
def test_bands_are_labelled_pointwise_and_can_be_left_out(panel):
    with_band, without = panel(CURVE, ax=axes()), panel(CURVE, ax=axes(), confidence_level=None)
    assert with_band.collections
    assert "pointwise 95%" in words(with_band)
    assert not without.collections


def test_a_perfect_rate_draws_the_point_alone_and_says_why():
    ax = br.plot.roc(br.from_rates(sensitivity=1, specificity=0.8), ax=axes())
    point, chance = ax.lines
    assert point.get_xydata().tolist() == [[pytest.approx(0.2), 1]]
    assert list(chance.get_xdata()) == list(chance.get_ydata())
    assert "No curve can be assumed" in words(ax)


def test_calibration_panels():
    y, scores = twins.sample(0, 200)
    judged = br.from_scores(y, 1 / (1 + np.exp(-scores))).at_prevalence(0.1).calibration(training_prevalence=0.5)
    curve, groups, _ = br.plot.reliability(judged, ax=axes()).lines
    assert list(groups.get_ydata()) == [row["observed"] for row in judged.reliability().to_dicts()]
    smooth = [[row["predicted"], row["observed"]] for row in judged.smooth().to_dicts()]
    assert curve.get_xydata().tolist() == smooth[: len(curve.get_xdata())] != []
    assert "shifted from 50%" in words(br.plot.decision_curve(judged, ax=axes()))


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_japanese_and_odd_names_in_every_format(tmp_path, suffix, start):
    before = dict(matplotlib.rcParams)
    y, scores = twins.sample(0, 60)
    both = br.compare(y, {r"_$\nope$ µg ≥": scores, "測定値①": -scores})
    figure = br.plot.overview(both, tmp_path / f"figure.{suffix}", language="ja", confidence_level=None)
    assert (tmp_path / f"figure.{suffix}").read_bytes().startswith(start)
    assert r"_$\nope$ µg ≥: ROC曲線下面積" in words(figure)
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize("draw", [br.plot.cells, br.plot.predictive_values])
def test_a_rare_prevalence_is_marked_on_a_log_axis(draw):
    rare = TEST.at_prevalence(0.002)
    assert draw(rare, ax=axes()).get_xscale() == "log"
    assert draw(rare, log=False, ax=axes()).get_xscale() == "linear"
    assert draw(TEST.at_prevalence(0.2), ax=axes()).get_xscale() == "linear"


def test_every_score_is_drawn_against_prevalence():
    y, first = twins.sample(1, 100)
    scores = {"first": first, "second": first[::-1] + y}
    found = br.evaluate(y, scores, threshold=0.5)
    values, cells = br.plot.predictive_values(found, ax=axes()), br.plot.cells(found, ax=axes())
    for i, (name, each) in enumerate(scores.items()):
        recall, fpr = (each[y] >= 0.5).mean(), (each[~y] >= 0.5).mean()
        ppv, false_positives = values.lines[2 * i], cells.lines[2 * i]
        assert name in ppv.get_label() and name in false_positives.get_label()
        assert ppv.get_ydata() == pytest.approx(twins.ppv(recall, fpr, ppv.get_xdata()))
        assert false_positives.get_ydata() == pytest.approx(10_000 * fpr * (1 - false_positives.get_xdata()))


def test_a_table_is_offered_only_the_panels_that_it_can_have(run, tmp_path):
    rates = "sweep --sensitivity 0.9 --specificity 0.8 --plot", tmp_path / "a.png"
    listed = re.findall(r"'(\w+)'", run(*rates, "--panel trend", status=2).stderr.partition("Choose from")[2])
    assert len(listed) == 5
    run(*rates, [word for name in listed for word in ("--panel", name)])
