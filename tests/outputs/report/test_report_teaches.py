"""The page for someone new to it: on a desk, a phone and paper, in the dark, and passed on."""

import io
import re

import numpy as np
import pytest
from matplotlib.image import imread
from report_pages import scored

import baserate as br

RATES = br.from_rates(sensitivity=0.9, specificity=0.8)
SMALLEST_TYPE = """() => {
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), sizes = [];
  while (texts.nextNode()) {
    const parent = texts.currentNode.parentElement;
    if (texts.currentNode.data.trim() && parent.checkVisibility())
      sizes.push(parseFloat(getComputedStyle(parent).fontSize));
  }
  return Math.min(...sizes);
}"""


def luminance(colour):
    channels = np.array([float(each) for each in re.findall(r"[\d.]+", colour)[:3]]) / 255
    return np.where(channels > 0.04045, ((channels + 0.055) / 1.055) ** 2.4, channels / 12.92) @ [
        0.2126,
        0.7152,
        0.0722,
    ]


@pytest.mark.parametrize("language", ["en", "ja"])
def test_the_lesson_is_on_the_first_screen(visit, language):
    page = visit(br.from_scores(*scored(60)), prevalences=[0.01], language=language)
    page.drawn()
    for part in ("#prevalence-slider", ".drag", ".tile[data-measure=ppv]", "#roc-plot", "#pr-plot"):
        box = page.tab.locator(part).bounding_box()
        assert 0 <= box["y"] < box["y"] + box["height"] <= 800


def test_rates_have_a_ghost_too(visit):
    here, ghost, _ = visit(RATES).lines("pr")
    assert "50%" in ghost["name"]
    odds = [np.divide(line["y"], np.subtract(1, line["y"]))[20:] for line in (ghost, here)]
    assert odds[0] / odds[1] == pytest.approx(99)


def test_the_axis_suits_a_weak_marker(visit):
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.5
    page = visit(br.from_scores(y, rng.normal(0.5 * y)))
    for prevalence, lowest in (("50%", ["0%", "20%"]), ("0.1%", ["0.01%", "0.1%"])):
        page.type("prevalence", prevalence)
        assert page.ticks("pr", "y")[:2] == lowest


@pytest.mark.parametrize(("prevalence", "ppv"), [("50%", 9 / 11), ("1%", 1 / 23), ("0.01%", 9 / 20_007)])
def test_the_point_and_its_curve_are_drawn_where_the_axes_say(visit, prevalence, ppv):
    page = visit(RATES)
    page.type("prevalence", prevalence)
    spot = page.tab.locator("#pr-marks .spot")
    x, y = (float(spot.get_attribute(key)) for key in ("cx", "cy"))
    for axis, pixel, value in (("x", x, 0.9), ("y", y, ppv)):
        labels = np.array([float(text[:-1]) / 100 for text in page.ticks("pr", axis)])
        grid = f"all => all.map(tick => Number(tick.previousSibling.getAttribute('{axis}1')))"
        scale = np.log if labels[0] else np.asarray
        pixels = page.tab.eval_on_selector_all(f"#pr-plot .{axis}.tick", grid)
        assert np.interp(scale(value), scale(labels), pixels) == pytest.approx(pixel)
    assert page.tab.locator("#pr-plot .line").first.evaluate(f"line => line.isPointInStroke(new DOMPoint({x}, {y}))")


@pytest.mark.parametrize("chart", ["roc", "pr"])
def test_a_curve_has_a_band_and_answers_the_pointer(visit, chart):
    y, score = scored()
    page = visit(br.from_scores(y, score), threshold=0.5)
    page.drawn()
    assert page.tab.locator(f"#{chart}-plot .band").bounding_box()["width"] > 200
    spot = page.tab.locator(f"#{chart}-marks .spot").bounding_box()
    place = spot["x"] + spot["width"] / 2 - 20, spot["y"] + spot["height"] / 2
    page.tab.mouse.move(*place)
    threshold = float(page.text(f"#{chart}-hover b").split()[-1])
    assert f"sensitivity (recall): {np.mean(score[y] >= threshold):.1%} (" in page.text(f"#{chart}-hover")
    page.tab.mouse.click(*place)
    assert float(page.box("threshold")) == threshold != 0.5


def test_every_measure_is_explained(visit):
    page = visit(br.from_scores(*scored(40)))
    meanings = page.tab.eval_on_selector_all(
        ":is(#moving, #fixed) tbody th", "all => all.map(th => th.lastChild.innerText)"
    )
    assert len(meanings) > 20
    assert all(text.endswith(".") for text in meanings)


def test_people_are_whole_and_each_has_a_dot(visit):
    page = visit(RATES, population=777)
    assert page.text("#sentence") == "Of 777 people tested, 161 test positive, and 7 of those have the condition."
    paths = page.tab.eval_on_selector_all("#icons path", "all => all.map(path => path.getAttribute('d'))")
    dots = [sum(map(int, re.findall(r"h(\d+)", path))) for path in paths]
    assert dots == [9, 198, 1, 792]


def test_the_axes_can_be_read_in_the_dark(visit):
    page = visit(RATES, dark=True)
    page.drawn()
    ink = page.tab.eval_on_selector("#roc-plot .tick", "text => getComputedStyle(text).fill")
    paper = page.tab.eval_on_selector("#roc-card", "card => getComputedStyle(card).backgroundColor")
    assert (luminance(ink) + 0.05) / (luminance(paper) + 0.05) > 7


def test_the_axes_can_be_read_under_automatic_darkening(visit, browser):
    page = visit(RATES)
    browser.new_cdp_session(page.tab).send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    page.tab.reload()
    label = page.tab.locator("#roc-plot .tick").last.screenshot()
    greys = imread(io.BytesIO(label))[..., :3].mean(axis=2)
    assert np.median(greys) < 0.3
    assert greys.max() > 0.7


def test_a_phone_has_room_for_a_finger_and_for_ten_million(visit):
    page = visit(RATES, width=360, population=10_000_000)
    half = page.tab.locator("#prevalence-chips button", has_text="50%").bounding_box()
    assert min(half["width"], half["height"]) >= 32
    fits = "all => all.map(b => b.scrollWidth <= b.parentElement.clientWidth && getComputedStyle(b).whiteSpace)"
    assert set(page.tab.eval_on_selector_all("#matrix b, .node b", fits)) == {"nowrap"}


def test_print_is_nine_points_or_more(visit):
    y, score = scored(60)
    page = visit(br.compare(y, {"a": score, "b": score.round()}), prevalences=[0.01], population=10_000_000)
    # A4, less the margins. Anything wider would be shrunk to fit.
    page.tab.set_viewport_size({"width": 703, "height": 1000})
    page.tab.emulate_media(media="print")
    page.tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.tab.evaluate("document.documentElement.scrollWidth") == 703
    assert page.tab.evaluate(SMALLEST_TYPE) * 0.75 >= 9


def test_a_saved_view_opens_anywhere(visit, tmp_path):
    page = visit(br.from_scores(*scored(40)), all_thresholds=True)
    page.type("prevalence", "0.37%")
    page.type("threshold", 1.2)
    (copy := tmp_path / "mailed.html").write_bytes(page.download("#share"))
    again = visit(copy)
    assert "0.37% · score ≥ 1.2" in again.text("#context")
    assert again.lines("pr") == page.lines("pr")
    assert again.text("#methods") == page.text("#methods")


def test_reset_can_be_undone(visit):
    page = visit(RATES)
    page.type("prevalence", "7%")
    for label, prevalence in (("Reset", "1%"), ("Undo reset", "7%")):
        assert page.text("#reset") == label
        page.tab.click("#reset")
        assert page.box("prevalence") == prevalence
