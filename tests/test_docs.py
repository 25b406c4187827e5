"""Every example in the README, the manual and the docstrings runs, and shows what it prints."""

import doctest
import importlib
import re

import catalogue
import manual
import pytest
from twins import ROOT

import baserate as br

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize(
    "page", [page for page in manual.PAGES if manual.BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
@pytest.mark.full_size("DRAWS")
def test_examples_in_a_page(page, tmp_path, monkeypatch):
    manual.lay_out_files(tmp_path, page.read_text("utf-8"))
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, text in manual.BLOCK.findall(page.read_text("utf-8")):
        if kind == "console":
            command = manual.COMMAND.match(text)
            result, shown = manual.run_command(command[1]), text[command.end() :]
            assert result.exit_code == (2 if shown.startswith("Error") else 1 if "\nFailed: " in shown else 0)
            assert doctest.OutputChecker().check_output(shown, result.stdout + result.stderr, FLAGS), result.output
        elif kind == "pycon":
            test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            assert doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed == 0
            names = test.globs
        else:
            exec(text, names)


@pytest.mark.full_size("DRAWS")
def test_examples_in_docstrings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [file for file in catalogue.PACKAGE.rglob("*.py") if ">>>" in file.read_text("utf-8")]
    names = [
        ".".join(file.relative_to(catalogue.PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        for file in files
    ]
    results = [
        doctest.testmod(importlib.import_module(name), extraglobs={"br": br}, optionflags=FLAGS) for name in names
    ]
    assert results
    assert all(result.attempted and not result.failed for result in results)


def test_the_navigation_lists_every_page():
    """The builder checks links and anchors, but not this. A file with no title is a part of another page."""
    navigation = (ROOT / "mkdocs.yml").read_text("utf-8").partition("\nnav:\n")[2]
    pages = [page for page in (ROOT / "docs").rglob("*.md") if page.read_text("utf-8").startswith("# ")]
    assert set(re.findall(r"\S+\.md$", navigation, re.MULTILINE)) == {
        page.relative_to(ROOT / "docs").as_posix() for page in pages
    }
