"""One browser for all the tests of the page."""

import shutil
from pathlib import Path

import pytest
from report_pages import Page

import baserate as br


@pytest.fixture(scope="session")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    program = next(filter(None, map(shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser"))), None)
    if program is None:
        pytest.skip("no chromium on PATH")
    with api.sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program)
        yield launched.new_context()
        launched.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Open a result's report, or a file already written."""
    pages = []

    def visit(result, fragment="", width=1280, dark=False, **options):
        path = result if isinstance(result, Path) else tmp_path / f"page{len(pages)}.html"
        if path is not result:
            br.report(result, path, **options)
        pages.append(Page(browser, path, fragment, width, color_scheme="dark" if dark else "light"))
        return pages[-1]

    yield visit
    for page in pages:
        page.drawn()
        page.tab.close()
        assert page.problems == [], page.problems
