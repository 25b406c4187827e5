import json
import os
import shutil
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner

from baserate._commands import main

matplotlib.use("Agg")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skips_in_ci((yield))


def _no_skips_in_ci(report):
    if report.skipped and os.environ.get("BASERATE_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped here: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def english_locale(monkeypatch):
    for name in ("LC_ALL", "LC_MESSAGES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANG", "C.UTF-8")


# Most tests ask that two ways to a number agree, which they must with any number of draws.
SMALLER = {
    "_formulas.resampling.DIRICHLET_DRAWS": 400,
    "_core.evidence.smooth_curve.DRAWS": 400,
    "_formulas.added_value.DRAWS": 40,
    "_formulas.joint.DRAWS": 800,
    "_outputs.report.packing._GRID": (0.0001, 0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5),
    "_outputs.figures.canvas._PNG_DPI": 50,
    "_outputs.figures.canvas._TIFF_DPI": 50,
}


@pytest.fixture(autouse=True)
def smaller(request, monkeypatch):
    """Fewer draws, slider stops and pixels, but for those that the mark `full_size` names."""
    kept = tuple(word for mark in request.node.iter_markers("full_size") for word in mark.args)
    for name, value in SMALLER.items():
        if not name.endswith(kept):
            monkeypatch.setattr(f"baserate.{name}", value)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since a test that drives a browser or a process mostly waits."""
    return min((os.cpu_count() or 1) + 1, 8)


@pytest.fixture(scope="session")
def shared():
    if not os.environ.get("BASERATE_SHARED"):
        pytest.skip(
            "BASERATE_SHARED is not set; the reference data have other licences and are kept outside the project"
        )
    return Path(os.environ["BASERATE_SHARED"])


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
def run():
    """Run a command line. Each word of a string is an argument; any other value is one whole."""

    def run(*parts, status=0, **options):
        words = [
            word
            for part in parts
            for word in (part.split() if isinstance(part, str) else part if isinstance(part, list) else [str(part)])
        ]
        result = CliRunner().invoke(main, words, catch_exceptions=False, **options)
        assert result.exit_code == status, result.stderr
        return result

    return run


@pytest.fixture
def run_json(run):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return lambda *parts: json.loads(run(*parts, "--format json").stdout, parse_constant=refuse)
