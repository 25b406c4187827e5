"""pdfLaTeX compiles the tables with no package, and each float fits its page."""

import re
import shutil
import subprocess

import numpy as np
import pytest
import twins

import baserate as br
from baserate._outputs.tables import table_files
from baserate._outputs.tables.paper import PaperTable
from baserate._wording.blocks import Grid


def compiled(folder, size=10):
    """The log of an article that holds t.tex."""
    if not shutil.which("pdflatex"):
        pytest.skip("no pdflatex on PATH")
    article = rf"\documentclass[{size}pt]{{article}}\begin{{document}}Text.\input{{t}}\end{{document}}"
    (folder / "article.tex").write_text(article)
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "article.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=100, check=False)
    log = (folder / "article.log").read_text("utf-8", "replace")
    assert (done.returncode, re.findall(r"^(?:!|Missing character).*", log, re.MULTILINE)) == (0, [])
    return log


def test_the_names_of_markers_and_units(tmp_path):
    names = ["TNF-α", "CRP (μg/L)", "β₂M (µg/L)", "m² ≧ 10⁻³", "Ⅳ ±5 ℃", "Sjögren’s ΔΑ", "$_&%#\\{}"]
    y, scores = twins.sample(0, 60)
    br.write_table(br.evaluate(y, dict.fromkeys(names, scores), threshold=0), tmp_path / "t.tex")
    text = (tmp_path / "t.tex").read_text("utf-8")
    assert r"TNF{-}\ensuremath{\alpha}" in text
    assert text.count(r"\ensuremath{\mu}g/L") > 1
    assert r"m\textsuperscript{2}" in text
    assert text.startswith(r"\begin{table}")
    compiled(tmp_path)


def test_every_character_compiles_or_is_said_to_need_another_engine(tmp_path):
    def table(chars):
        return PaperTable("Table 1. A", Grid([["a", "b"], ["c", "d"]], [False] * 2), [" ".join(chars)])

    chars = [chr(code) for code in (*range(0x21, 0x400), *range(0x2000, 0x2300), *range(0x3380, 0x33E0))]
    taken = [char for char in chars if char.isprintable() and not table_files.as_latex([table(char)]).startswith("%")]
    assert set("αβγδεζηθικλμνξοπρστυφχψωΩéüß°±×") <= set(taken)
    assert "LuaLaTeX" in table_files.as_latex([table("東京")])
    (tmp_path / "t.tex").write_text(table_files.as_latex([table(taken)]), "utf-8")
    compiled(tmp_path)


@pytest.mark.parametrize(("groups", "size"), [(3, 12), (6, 10), (13, 11), (40, 12)])
def test_rows_and_footnotes_fit_their_pages(tmp_path, groups, size):
    y, scores = twins.sample(0, 30 * groups)
    by = [f"site {i % groups}" for i in range(len(y))]
    found = br.evaluate(y, scores, by=by, prevalences=[0.001, 0.01], cluster=np.arange(len(y)) // 2, threshold=0)
    br.write_table(found, tmp_path / "t.tex")
    assert re.findall("Float too large.*|Overfull.*", compiled(tmp_path, size)) == []
