"""Opening a report in the browser."""

from pathlib import Path

import pytest
from report_pages import Page

import baserate as br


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
