"""The page as a product: its controls, address, downloads and languages, and what it must not hold."""

import numpy as np
import pytest
from report_pages import scored

import baserate as br

TABLE = br.from_counts(tp=26, fp=14, fn=15, tn=58)


@pytest.fixture(scope="module")
def curve_page(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "curve.html"
    br.report(br.from_scores(*scored(40)), path, prevalences=[0.01])
    return path


@pytest.mark.parametrize("at_first", ["", "display: none", "width: 40px"])
def test_it_works_inline_in_a_notebook(visit, tmp_path, at_first):
    """A cell may be collapsed as the page loads, and on a busy machine any frame may not have its size yet."""
    inline = br.report(TABLE, prevalences=[0.01], unit="<b>payments")._repr_html_()
    cell = f'<!doctype html><meta charset="utf-8"><div style="{at_first}">{inline}</div>'
    (notebook := tmp_path / "notebook.html").write_text(cell, "utf-8")
    page = visit(notebook)
    page.drawn = lambda: None
    frame = page.tab.frames[1]
    frame.wait_for_selector("body[data-charts=drawn]", state="attached")
    page.tab.evaluate("document.querySelector('div').style = ''")
    frame.wait_for_selector(".x.tick")
    frame.fill("#prevalence-box", "41%")
    frame.press("#prevalence-box", "Enter")
    # Not wait_for_function: from its second try on, it calls eval(), which the page's security policy forbids.
    frame.wait_for_selector("[data-cell=tp] b:text-is('2,600')")
    assert "<b>payments" in frame.inner_text("body")


def test_the_keyboard_works_every_control(visit, curve_page):
    page = visit(curve_page)
    press = page.tab.keyboard.press
    press("Tab")
    press("Tab")
    for key, expected in (("ArrowRight", "1.5%"), ("ArrowLeft", "1%"), ("Home", "0.01%"), ("End", "99%")):
        press(key)
        assert page.box("prevalence") == expected
    assert page.tab.get_attribute("#prevalence-slider", "aria-valuetext") == "99%"
    press("Tab")
    press("Enter")
    assert "study's own" in page.text("#context")
    before = page.box("threshold")
    for _ in range(page.tab.locator("#prevalence-chips button").count() + 1):
        press("Tab")
    press("ArrowRight")
    assert float(page.box("threshold")) > float(before)
    press("Tab")
    press("Space")
    assert page.box("threshold") == before


def test_the_address_keeps_the_view(visit, curve_page):
    page = visit(curve_page)
    page.type("prevalence", "0.37%")
    page.type("population", "500")
    page.tab.fill("#threshold-slider", "5")
    page.tab.click("#axis-log")
    page.tab.wait_for_url("**/*axis=log*")
    again = visit(curve_page, "#" + page.tab.url.partition("#")[2])
    assert again.text(".lead") == page.text(".lead")
    again.drawn()
    assert again.ticks("cells", "x") == ["0.01%", "0.1%", "1%", "10%", "100%"]
    assert again.text("#values-title") == "Accuracy and predictive values"
    page.tab.click("#reset")
    nonsense = visit(curve_page, "#prevalence=7&threshold0=x&group=3&score=-1&population=0&rule0=constructor")
    assert nonsense.text(".lead") == page.text(".lead")


def test_unclear_entries_are_refused(visit):
    page = visit(TABLE.at_prevalence(0.01))
    sentence = page.text("#sentence")
    for name, text in (
        *(("prevalence", t) for t in ("101", "1", "1 1/2%", "0,5%", "-1%", "1/0", "")),
        ("population", "0"),
    ):
        page.type(name, text)
        assert page.text(f"#{name}-problem").startswith("Enter")
        assert page.text("#sentence") == sentence
    page.type("prevalence", "２．５％")
    assert (page.box("prevalence"), page.text("#prevalence-problem")) == ("2.5%", "")


def test_the_roc_curve_stands_still_while_precision_falls(visit, curve_page):
    page = visit(curve_page)

    def lines():
        return [page.lines(name)[0]["y"] for name in ("roc", "pr")]

    roc, precision = lines()
    page.tab.fill("#prevalence-slider", "-3")
    after = lines()
    assert after[0] == roc
    assert np.all(np.array(after[1]) <= precision)
    assert after[1][-1] < precision[-1] / 5
    assert "at the study's prevalence" in page.text("#pr-legend")


def test_names_stay_text_in_the_page_and_its_downloads(visit):
    y, score = scored(30)
    names = ["</script><b>x", '=1+1,"{p}" $& <!--']
    page = visit(br.compare(y, {names[0]: score, names[1]: np.round(score)}), prevalences=[0.01])
    page.drawn()
    for selector in ("#roc-legend", "#scores", "#differences", "#methods", "#score"):
        assert all(name in page.text(selector) for name in names)
    assert page.tab.locator("b", has_text="x").count() == 0
    assert names[0] in page.tab.evaluate("Charts.standalone('roc', Controls.current()).textContent")
    assert {row["score"] for row in page.csv("scores")} == {names[0], "'" + names[1]}
    assert page.download("[data-png=pr]").startswith(b"\x89PNG")


def test_a_downloaded_table_has_every_digit(visit):
    matrix = TABLE.at_prevalence(0.01)
    row = next(row for row in visit(matrix).csv("moving") if row["measure"] == "ppv")
    assert (float(row["value"]), row["method"], row["prevalence_source"]) == (matrix.ppv, "mover", "given")
    assert float(row["low"]) == pytest.approx(matrix.interval("ppv").low, rel=1e-12)


@pytest.mark.parametrize("language", ["en", "ja"])
def test_no_measure_is_cut_off_on_a_phone(visit, language):
    page = visit(br.from_scores(*scored(40)), width=360, language=language, prevalences=[0.0001])
    for table in map(page.tab.locator, ("#moving", "#fixed")):
        assert table.evaluate("table => table.offsetWidth - table.parentElement.clientWidth") <= 0


def test_japanese_on_a_phone(visit):
    page = visit(br.from_scores(*scored(40)), width=360, language="ja", prevalences=[0.001])
    page.drawn()
    assert page.tab.get_attribute("html", "lang") == "ja"
    assert "混同行列" in page.text("main")
    own = page.text(".page").replace(page.text("#references"), "")
    assert not any(word in own for word in (" the ", " is ", "undefined", "NaN", "{"))
    assert page.tab.evaluate("document.documentElement.scrollWidth") == 360
    page.tab.locator("#methods").scroll_into_view_if_needed()
    assert 0 <= page.tab.locator("#prevalence-slider").bounding_box()["y"] < 100
    page.tab.click("#more")
    assert page.tab.is_visible("#population-box")
