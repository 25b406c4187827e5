"""The manual's tables of coverage are written by the simulations in benchmarks/, and only by a full run."""

import re
import sys

import intervals
import pages
import pytest
from twins import ROOT

EMPTY = "Before\n\n<!-- table made_up, written by benchmarks/made_up.py -->\n<!-- end of table -->\n\nAfter\n"


def test_every_table_has_one_script_that_writes_it_and_one_page_that_shows_it():
    written = [
        (name, script.name)
        for script in (ROOT / "benchmarks").glob("*.py")
        for name in re.findall(r'\b(?:Table|publish)\(\s*"(\w+)"', script.read_text("utf-8"))
    ]
    blocks = [block for page in pages.PAGES.glob("*.md") for block in pages.BLOCK.finditer(page.read_text("utf-8"))]
    assert sorted(written) == sorted(block.group("name", "script") for block in blocks)
    assert len(dict(written)) == len(written) > 0
    assert [block["name"] for block in blocks if block["table"].count("\n|") < 3] == []
    recipe = (ROOT / "Makefile").read_text("utf-8").partition("\ncoverage:")[2].partition("\n\n")[0]
    assert set(re.findall(r"benchmarks/(\w+\.py)", recipe)) == {script for _, script in written}


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "PAGES", tmp_path)
    (path := tmp_path / "page.md").write_text(EMPTY, "utf-8")
    return path


def simulate(monkeypatch, options):
    def measure(experiment, case, studies):
        return {(experiment, "exact", None): (studies - case, studies, 0.25)}

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(sys, "argv", ["made_up.py", "--jobs", "1", *options.split()])
    with pytest.raises(SystemExit, match="0"):
        cases = dict.fromkeys("abc", (2, 4))
        intervals.report("", measure, cases, [intervals.Table("made_up", ("a", "b"))], studies=100)


@pytest.mark.parametrize("options", ["", "--only b a", "--only a b c --studies 100"])
def test_a_full_run_rewrites_its_table_and_nothing_else(page, monkeypatch, options):
    table = (
        "| Quantity | Method | Lowest | Mean | Median width | Cases | Short of 93% |\n"
        "|:--|:--|--:|--:|--:|--:|--:|\n"
        "| a | **exact** | 0.960 | 0.970 | 0.25 | 2 | 0 |\n"
        "| b | **exact** | 0.960 | 0.970 | 0.25 | 2 | 0 |\n"
    )
    for _ in range(2):
        simulate(monkeypatch, options)
        assert page.read_text("utf-8") == EMPTY.replace("<!-- end", f"\n{table}\n<!-- end")


@pytest.mark.parametrize("options", ["--only a", "--only a c", "--studies 50", "--every 2", "--start 1"])
def test_a_partial_run_only_prints(page, monkeypatch, capsys, options):
    simulate(monkeypatch, options)
    assert "| a | **exact** |" in capsys.readouterr().out
    assert page.read_text("utf-8") == EMPTY


def test_a_table_with_no_place_is_an_error(page):
    with pytest.raises(LookupError, match="another"):
        pages.publish("another", [["Heading"], ["cell"]], full=True)
