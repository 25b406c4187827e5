"""The lock file agrees with pyproject.toml, and works on any machine."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
LINES = [line.partition("#") for line in (ROOT / "requirements.lock").read_text("utf-8").splitlines()]
PINS = [(Requirement(pin.strip()), via) for pin, _, via in LINES if pin.strip()]


def test_the_lock_holds_what_pyproject_asks_for():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [text for extra, texts in project["optional-dependencies"].items() if extra != "bench" for text in texts]
    wanted = [each for each in map(Requirement, project["dependencies"] + extras) if each.name != "baserate"]
    direct = {pin.name for pin, via in PINS if "pyproject.toml" in via}
    assert direct == {canonicalize_name(each.name) for each in wanted}, "run: make lock"
    for each in wanted:
        versions = [next(iter(pin.specifier)).version for pin, _ in PINS if pin.name == canonicalize_name(each.name)]
        assert all(version in each.specifier for version in versions), f"{each}; run: make lock"


def test_the_lock_has_exact_versions_and_no_host_or_path():
    assert all([each.operator for each in pin.specifier] == ["=="] for pin, _ in PINS)
    assert not any("/" in part or "\\" in part for line in LINES for part in line)
