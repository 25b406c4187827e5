"""The page in a real browser."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from served import EXAMPLES

api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
api.expect.set_options(timeout=30_000)

DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([typeof text === "number" ? new ArrayBuffer(text) : text], name));
  document.querySelector("h1").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
# At a cut-off of 3 it finds 3 of the 4 who are ill, and flags 1 of the 4 who are well.
STUDY = "id,status,level\n" + "".join(
    f"{i},{status},{level}\n"
    for i, (status, level) in enumerate(zip(["ill"] * 4 + ["well"] * 4, "54314221", strict=True))
)


@pytest.fixture
def tab(browser, served):
    tab, problems = browser.new_page(), []
    tab.on("pageerror", lambda error: problems.append(error.stack))
    tab.on("console", lambda message: message.type == "error" and problems.append(message.text))
    own = (served.address.partition("?")[0], "blob:", "data:")
    tab.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    tab.goto(served.address)
    yield tab
    tab.close()
    assert problems == []


def drop(tab, text, name="study.csv"):
    tab.evaluate(DROP, [name, text])
    tab.wait_for_selector("#label")


def report(tab, selector):
    tab.wait_for_selector("#result")
    return tab.frame_locator("#report").locator(selector)


def ppv(tab):
    return report(tab, ".tile[data-measure=ppv] .value").text_content()


def test_from_a_drop_to_the_answer_is_one_click(tab):
    drop(tab, STUDY)
    assert tab.input_value("#label") == "status"
    assert [box.input_value() for box in tab.locator("#form [type=checkbox]:checked, #positive :checked").all()] == [
        "ill",
        "level",
    ]
    assert "ill (4), well (4)" in tab.text_content("#columns")
    tab.fill("#prevalence", "10%")
    tab.click("#run")
    assert "10%" in report(tab, "#context").text_content()
    tab.click("#more-choices summary")
    tab.select_option("#rule", "threshold")
    assert tab.is_hidden("#result")
    tab.fill("#thresholds input:visible", "3")
    tab.click("#run")
    assert ppv(tab) == "25.0%"  # 0.075 / (0.075 + 0.225)
    assert "--positive ill --score level --prevalence 10% --threshold level=3" in tab.text_content("#command").replace(
        "'", ""
    )


def test_the_example_by_keyboard_alone_with_its_downloads(tab, browser):
    def tab_to(name):
        for _ in range(20):
            if tab.evaluate("document.activeElement.id") == name:
                return
            tab.keyboard.press("Tab")
        raise AssertionError(name)

    tab_to("example")
    tab.keyboard.press("Enter")
    tab.wait_for_selector("#label:focus")
    tab_to("prevalence")
    tab.keyboard.type("1%\n")
    assert "radius ≥ 15.05" in report(tab, "#context").text_content()
    for name, start in (("table.docx", b"PK"), ("figure.png", b"\x89PNG"), ("report.html", b"<!DOCTYPE html>")):
        with tab.expect_download() as waiting:
            tab.keyboard.press("Tab")
            tab.keyboard.press("Enter")
        assert waiting.value.suggested_filename == name
        assert Path(waiting.value.path()).read_bytes().startswith(start)
    browser.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    tab.wait_for_selector("text=Copied")
    assert tab.evaluate("navigator.clipboard.readText()").startswith("baserate evaluate wdbc.csv --label diagnosis")


def test_a_typed_table_and_two_rates(tab):
    tab.check("[value=matrix]")
    for name, text in {"tp": "90", "fp": "２００", "fn": "10", "prevalence": "1%"}.items():
        tab.fill(f"#{name}", text)
    tab.click("#run")
    api.expect(tab.locator("#tn-problem")).to_have_text("“True negatives” needs a value.")
    tab.fill("#tn", "800")
    tab.click("#run")
    assert ppv(tab) == "4.3%"
    names = []
    tab.on("download", lambda file: names.append(file.suggested_filename))
    with tab.expect_download(lambda file: file.suggested_filename == "figure.png"):
        tab.evaluate("document.querySelectorAll('[data-download]').forEach(button => button.click())")
    assert sorted(names) == ["figure.png", "report.html", "table.docx"]
    tab.check("[value=sweep]")
    for name, text in {"sensitivity": "90%", "specificity": "0.8", "prevalence": "50%"}.items():
        tab.fill(f"#{name}", text)
    tab.click("#run")
    assert ppv(tab) == "81.8%"


def test_an_error_keeps_what_was_entered_and_its_way_out_is_on_the_page(tab):
    drop(tab, STUDY + "8,pending,2\n")
    tab.select_option("#label", "status")
    tab.check("#positive [value=ill]")
    tab.check("#score [value=level]")
    tab.fill("#prevalence", "10%")
    tab.click("#run")
    api.expect(tab.locator("#label-problem")).to_contain_text("'pending' under “Values that mean missing”")
    assert (tab.input_value("#prevalence"), tab.get_attribute("#label", "aria-invalid")) == ("10%", "true")
    tab.get_by_label("Values that mean missing").fill("pending")
    tab.click("#run")
    assert "10%" in report(tab, "#context").text_content()
    assert tab.text_content("#label-problem") == ""


def test_follow_up_in_groups_from_a_chosen_file(tab):
    tab.set_input_files("#file", EXAMPLES / "cohort.csv")
    tab.select_option("#label", "outcome")
    tab.click("#more-choices summary")
    tab.select_option("#time", "years")
    tab.fill("#horizon", "5")
    tab.select_option("#by", "site")
    for box in ("#positive [value=relapse]", "#competing [value=death]", "#score [value=risk]"):
        tab.check(box)
    tab.click("#run")
    assert "Kaplan-Meier" in report(tab, "#methods:not(:empty)").text_content()
    assert report(tab, "#group option").count() == 3


def test_another_sheet_and_names_that_stay_text(tab, tmp_path):
    import xlsxwriter

    name = "<img src=x onerror=alert(1)>"
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        for sheet, marker in (("first", "level"), ("second", name)):
            pl.read_csv(STUDY.encode()).rename({"level": marker}).write_excel(book, sheet)
    tab.set_input_files("#file", tmp_path / "book.xlsx")
    tab.select_option("#sheet", "second")
    api.expect(tab.locator("#score label:has(:checked)")).to_have_text(name)
    tab.click("#run")
    assert name in report(tab, "#context").text_content()
    assert tab.locator("img").count() == 0


def test_each_sheet_and_each_file_gets_its_own_guesses(tab, tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        pl.read_csv(STUDY.encode()).write_excel(book, "rows")
        pl.DataFrame({"status": [1, 1, 0, 0], "kit": list("ABAB"), "count": [90, 10, 200, 800]}).write_excel(
            book, "counts"
        )
    tab.set_input_files("#file", tmp_path / "book.xlsx")
    tab.select_option("#sheet", "counts")
    tab.wait_for_selector("#score [value=kit]")
    tab.select_option("#label", "status")
    tab.check("#score [value=kit]")
    tab.uncheck("#score [value=count]")
    tab.click("#more-choices summary")
    tab.select_option("#frequency", "count")
    tab.select_option(".order:visible", label="A")
    tab.check("#case-control")
    tab.click("#run")
    api.expect(tab.locator("#prevalence-problem")).to_contain_text("needs a value")
    tab.fill("#prevalence", "1%")
    tab.click("#run")
    assert ppv(tab) == "4.3%"
    tab.select_option("#rule", "at-ppv")
    drop(tab, "status,kit,count\n1,1,90\n1,0,10\n0,1,200\n0,0,800\n")
    tab.wait_for_selector("#outcome #frequency")
    tab.click("#run")
    assert ppv(tab) == "4.3%"
    assert "--frequency count --score kit --prevalence 1% --language" in tab.text_content("#command")


def test_typing_while_the_file_is_read_again_loses_nothing(tab):
    drop(tab, STUDY)
    tab.evaluate("""() => {
      document.querySelector("[data-language=ja]").click();
      document.querySelector("#prevalence").dispatchEvent(new Event("input", { bubbles: true }));
      document.querySelector("#run").click();
    }""")
    assert "研究" in report(tab, "#context").text_content()


def test_japanese_in_a_narrow_window_keeps_the_choices(tab):
    tab.set_viewport_size({"width": 340, "height": 700})
    drop(tab, STUDY)
    tab.check("#positive [value=well]")
    tab.select_option(".marker:has(:checked[name=score]) select", "lower-is-positive")
    tab.fill("#prevalence", "5")
    tab.click("#run")
    tab.wait_for_selector("#prevalence-problem:not(:empty)")
    tab.click("text=日本語")
    api.expect(tab.locator("#prevalence-problem")).to_contain_text("「検査を使う場面での有病率」")
    tab.fill("#prevalence", "5%")
    tab.click("#more-choices summary")
    tab.click("#run")
    assert "有病率" in report(tab, "#context").text_content()
    assert "--positive well --score level --prevalence 5% --lower-is-positive level" in tab.text_content("#command")
    assert not re.search(r"\b(the|is|of|and)\b", tab.inner_text("#form"))
    assert tab.evaluate("document.documentElement.scrollWidth") == 340


def test_long_work_can_be_cancelled(tab):
    rng, size = np.random.default_rng(0), 30_000
    drop(
        tab,
        pl.DataFrame(
            {"y": rng.integers(2, size=size), "x": rng.random(size), "site": np.arange(size) % 997}
        ).write_csv(),
    )
    tab.click("#more-choices summary")
    tab.select_option("#by", "site")
    tab.click("#run")
    tab.wait_for_selector("#progress[value]")
    tab.click("#cancel")
    api.expect(tab.locator("#run-problem")).to_contain_text("Cancelled")
    assert (tab.input_value("#by"), tab.is_hidden("#busy")) == ("site", True)


def test_a_file_that_cannot_be_used_is_refused_beside_the_drop(tab):
    for content, words in ((100_000_001, "limit of 100 MB"), ("", "it is empty")):
        tab.evaluate(DROP, ["study.csv", content])
        api.expect(tab.locator("#file-problem")).to_contain_text(words)
    assert tab.is_hidden("#run")
