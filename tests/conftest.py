import json
import os
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner

from baserate._cli import main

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


@pytest.fixture(scope="session")
def shared():
    if not os.environ.get("BASERATE_SHARED"):
        pytest.skip(
            "BASERATE_SHARED is not set; the reference data have other licences and are kept outside the project"
        )
    return Path(os.environ["BASERATE_SHARED"])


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
