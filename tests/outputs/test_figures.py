"""A journal's figure, the forest plot, and drawing on the user's own axes."""

import re
import subprocess
import sys

import numpy as np
import pytest
import twins
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from scipy import stats

import baserate as br

Y, SCORES = twins.sample(0, 120)
OTHER = SCORES + np.random.default_rng(1).normal(size=len(Y))
CURVE = br.from_scores(Y, SCORES)
TABLE = br.from_counts(tp=26, fp=14, fn=15, tn=58)
COMMAND = ("evaluate", twins.WDBC, "--label diagnosis --positive malignant --score radius")


def words(artist):
    return " ".join(" ".join(text.get_text() for text in artist.findobj(Text) if text.get_visible()).split())


def legend(ax):
    return [" ".join(text.get_text().split()) for text in ax.get_legend().get_texts()]


def points(ax):
    return [line for line in ax.lines if len(line.get_xdata()) == 1]


def labelled(ax, start):
    return [line for line in ax.lines if line.get_label().startswith(start)]


def within(inner, outer):
    return outer.padded(1).contains(*inner.min) and outer.padded(1).contains(*inner.max)


def exact(successes, total):
    return tuple(stats.binomtest(int(successes), int(total)).proportion_ci())


def test_a_journals_roc_has_each_area_and_cut_off_and_no_title():
    scores, cuts = {"a": SCORES, "b": OTHER}, {"a": 0.5, "b": 1}
    figure = br.plot.overview(br.evaluate(Y, scores, threshold=cuts), panels="roc")
    (ax,) = figure.axes
    assert figure.get_figwidth() * 25.4 == pytest.approx(85)
    assert (figure.get_suptitle(), ax.get_title("left")) == ("", "")
    for name, entry, dot in zip(scores, legend(ax), points(ax), strict=False):
        area, flagged = twins.wins(Y, scores[name]).mean(), scores[name] >= cuts[name]
        assert re.fullmatch(rf"{name}: ROC area {area:.3f} \(0\.\d+–0\.\d+\); cut-off ≥ {cuts[name]}", entry)
        assert dot.get_xydata()[0] == pytest.approx([flagged[~Y].mean(), flagged[Y].mean()])
    assert len(points(ax)) == 2
    assert not ax.collections


def test_eight_markers_differ_without_colour(tmp_path):
    scores = {f"m{i}": SCORES + i * OTHER for i in range(8)}
    (ax,) = br.plot.overview(br.evaluate(Y, scores, intervals=False), tmp_path / "a.svg", panels="roc").axes
    assert len({dot.get_marker() for dot in points(ax)}) == 8
    # Seven patterns and the chance line's; the first marker is solid.
    assert len(set(re.findall(r"stroke-dasharray: ([^;]+)", (tmp_path / "a.svg").read_text("utf-8")))) == 8


@pytest.mark.parametrize("language", ["en", "ja"])
def test_several_panels_are_lettered_and_nothing_is_cut_off_or_overlaps(language):
    found = br.evaluate(Y, {"a_long_name" * 7: SCORES, "b": OTHER}, by=np.arange(len(Y)) % 2, prevalences=[0.002])
    figure = br.plot.overview(found, panels=["roc", "pr", "predictive_values", "forest"], language=language)
    assert figure.get_figwidth() * 25.4 == pytest.approx(175)
    letters = [[text.get_text() for text in ax.texts if text.get_fontweight() == "bold"] for ax in figure.axes]
    assert letters == [["A"], ["B"], ["C"], ["D"]]
    boxes = [ax.get_tightbbox() for ax in figure.axes]
    assert all(within(box, figure.bbox) and box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_yes_no_test_is_a_point_with_exact_bars():
    y, called = np.repeat([1, 0, 1, 0], [26, 14, 15, 58]), np.repeat([1, 0], [40, 73])
    (ax,) = br.plot.overview(br.evaluate(y, {"swab": called}), panels="roc").axes
    _, across, up, _ = ax.lines
    assert tuple(across.get_xdata()) == pytest.approx(exact(14, 72))
    assert tuple(up.get_ydata()) == pytest.approx(exact(26, 41))
    assert legend(ax) == ["swab: sensitivity 63.4% (46.9–77.9), specificity 80.6% (69.5–88.9)", "chance"]


@pytest.mark.full_size("DPI")
def test_a_tiff_is_compressed_rgb_at_600_dpi(run, tmp_path):
    run(*COMMAND, "--panel roc --plot", tmp_path / "a.tiff")
    with Image.open(tmp_path / "a.tiff") as image:
        assert (image.mode, image.info["compression"], image.info["dpi"]) == ("RGB", "tiff_lzw", (600, 600))
        assert image.width == pytest.approx(85 / 25.4 * 600, abs=1)
        assert (0, 0x72, 0xB2) in {colour for _, colour in image.getcolors(1 << 16)}


def test_an_eps_embeds_truetype_and_needs_no_transparency(tmp_path, caplog):
    br.plot.overview(CURVE, tmp_path / "a.eps", panels="roc", language="ja")
    text = (tmp_path / "a.eps").read_text("latin-1")
    assert text.startswith("%!PS-Adobe-3.0 EPSF")
    assert text.count("/FontType 42 def") == 2
    assert "transparency" not in caplog.text


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--panel roc", "--plot"),
        ("--panel rock --plot a.png", "'roc'"),
        ("--panel reliability --plot a.png", "--calibration"),
    ],
)
def test_a_panel_that_cannot_be_drawn_is_refused(run, tmp_path, monkeypatch, flags, said):
    monkeypatch.chdir(tmp_path)
    assert said in run(*COMMAND, flags, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_forest_has_each_groups_rates_and_keeps_one_without_cases():
    site = np.where(np.arange(len(Y)) % 2, "A", "B")
    site[np.flatnonzero(~Y)[:10]] = "C"
    found = br.evaluate(Y, SCORES, by=site, threshold=0.5)
    ax = br.plot.forest(found, ax=Figure(figsize=(10, 4)).subplots())
    groups = [np.full(len(Y), True), *(site == name for name in "ABC")]
    for plot, wanted in zip(ax.child_axes, (True, False), strict=False):
        rows = [group & (wanted == Y) for group in groups]
        right = (SCORES >= 0.5) == wanted
        limits = [exact(right[each].sum(), each.sum()) for each in rows if each.any()]
        bars = [line.get_xdata() for line in plot.lines if line.get_linestyle() == "-"]
        assert np.array([bar for bar in bars if not np.isnan(bar).all()]) == pytest.approx(np.array(limits))
    assert all(text in words(ax) for text in ("0 / 10", "n/a: the group has only one class", "fixed in advance"))
    assert "optimistic" not in words(ax)


def test_groups_add_a_forest_to_the_teaching_panels():
    figure = br.plot.overview(br.evaluate(Y, SCORES, by=np.arange(len(Y)) % 2))
    assert [len(ax.child_axes) for ax in figure.axes] == [0, 0, 0, 0, 3]
    assert "corrected for the choice" in words(figure.axes[-1])


def test_a_forest_of_too_many_groups_keeps_the_largest_and_says_so():
    site = np.repeat([f"s{i}" for i in range(62)], [2] * 3 + [4] * 59)
    y = np.arange(len(site)) % 2
    shown = words(br.plot.overview(br.evaluate(y, y, by=site, intervals=False), panels="forest"))
    assert set(re.findall(r"\bs\d+", shown)) == {f"s{i}" for i in range(3, 62)}
    assert "The 59 largest of 62 groups" in shown


def test_a_forest_keeps_a_small_group_that_is_shown_to_be_worse():
    site = np.repeat([f"s{i}" for i in range(62)], [40, *[60] * 61])
    y = np.arange(len(site)) % 2
    found = br.evaluate(y, np.where(site == "s0", 0, y), by=site, threshold=1)
    shown = words(br.plot.overview(found, panels="forest"))
    assert re.findall(r"\bs\d+", shown)[0] == "s0"
    assert "59 of 62 groups are drawn: the worst, then the largest" in shown


@pytest.mark.parametrize(("prevalence", "scale"), [(0.002, "log"), (1e-6, "log"), (0.05, "linear")])
def test_a_rare_prevalence_is_clear_of_the_frame(prevalence, scale):
    cells, values, *_ = br.plot.overview(TABLE.at_prevalence(prevalence)).axes
    for ax in (cells, values):
        assert ax.get_xscale() == scale
        (mark,) = labelled(ax, "prevalence")
        assert list(mark.get_xdata()) == [prevalence] * 2
        assert (ax.transData - ax.transAxes).transform((prevalence, 0))[0] > 0.05
    assert ("Accuracy is linear" in values.get_title("left")) == (scale == "linear")
    ppv = re.search(r"PPV ([\d.]+)%", words(values))[1]
    assert float(ppv) / 100 == pytest.approx(twins.ppv(26 / 41, 14 / 72, prevalence), rel=0.02)


@pytest.mark.parametrize(
    ("sensitivity", "specificity", "claims"),
    [(0.9, 0.8, {"PPV is not", "Precision falls"}), (0.5, 0.5, {"Precision falls"}), (0.9, 1, set())],
)
def test_a_title_claims_only_what_its_panel_shows(sensitivity, specificity, claims):
    shown = words(br.plot.overview(br.from_rates(sensitivity=sensitivity, specificity=specificity)))
    assert {claim for claim in ("PPV is not", "Precision falls") if claim in shown} == claims


def test_weights_are_mentioned():
    weighted = br.from_scores(Y, SCORES, sample_weight=np.where(Y, 1, 2.5))
    assert all("With sampling weights" in words(ax) for ax in br.plot.overview(weighted).axes)


def test_a_second_call_takes_the_next_colour_and_keeps_what_was_there():
    ax = Figure().subplots()
    ax.plot([0, 1], [0.5, 1], label="mine")
    ax.set(title="My title", xlabel="My label")
    for scores in (SCORES, OTHER):
        br.plot.roc(br.from_scores(Y, scores), ax=ax, confidence_level=None)
    areas = [f"ROC area {twins.wins(Y, scores).mean():.3f}" for scores in (SCORES, OTHER)]
    assert legend(ax) == ["mine", *areas, "chance"]
    assert len(ax.lines) == len({to_hex(line.get_color()) for line in ax.lines}) == 4
    assert (ax.get_title(), ax.get_title("left"), ax.get_xlabel()) == ("My title", "", "My label")
    ax.clear()
    assert legend(br.plot.roc(CURVE, ax=ax, confidence_level=None)) == [areas[0], "chance"]


@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.parametrize("size", [(6.4, 4.8), (10, 9)])
def test_legends_stay_in_their_cells(layout, size):
    figure = Figure(figsize=size, layout=layout)
    panels = br.plot.roc, br.plot.pr, br.plot.cells, br.plot.predictive_values
    axes = [draw(CURVE, ax=ax) for draw, ax in zip(panels, figure.subplots(2, 2).flat, strict=True)]
    figure.draw_without_rendering()
    for ax in axes:
        box = ax.get_legend().get_window_extent()
        assert within(box, figure.bbox)
        assert not box.count_overlaps([other.bbox for other in axes if other is not ax])


def test_on_a_log_axis_chance_slopes_and_the_band_stay_true():
    # One tied block of 5 positives and 200 negatives, so sensitivity is 0.5 + fpr / 2.
    curve = br.from_scores([1] * 10 + [0] * 200, [3] * 2 + [2] * 3 + [1] * 205)
    ax = br.plot.roc(curve, ax=Figure().subplots())
    ax.set_xscale("log")
    rates = np.geomspace(0.003, 0.9, 30)
    for start, expected in (("ROC area", 0.5 + rates / 2), ("chance", rates)):
        x, y = labelled(ax, start)[0].get_data()
        assert np.interp(np.log(rates), np.log(x[x > 0]), y[x > 0]) == pytest.approx(expected, abs=0.002)
    assert 0 < ax.collections[0].get_paths()[0].vertices[:, 0].min() < 1 / 200


def test_a_notebook_can_show_the_overview_without_pyplot():
    code = (
        "import sys, baserate as br; figure = br.plot.overview(br.from_rates(sensitivity=0.9, specificity=0.8)); "
        "print(figure._repr_png_()[1:4], 'matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["b'PNG'", "False"]


@pytest.mark.filterwarnings("error:Glyph")
def test_an_installed_font_supplies_what_ours_lack(tmp_path):
    # Neither DejaVu Sans nor the Japanese font has this letter. STIX, which comes with matplotlib, has.
    name = "\N{MATHEMATICAL SCRIPT CAPITAL A} $1_$2"
    figure = br.plot.overview(br.evaluate(Y, {name: SCORES}), tmp_path / "a.png", panels=["roc", "forest"])
    assert all(name in words(ax) for ax in figure.axes)
