"""What Python's users take for granted: numbers that format, and names that a type checker knows."""

import subprocess
import sys
import typing

import pytest
import twins
from sklearn.metrics import recall_score

import baserate as br
from baserate._core.evidence.score import AREAS
from baserate._core.results import names
from baserate._formulas.differences import ALTERNATIVES
from baserate._formulas.measures import ALIASES, MEASURES
from baserate._formulas.thresholds import CRITERIA


def test_an_estimate_acts_as_its_value():
    found = br.from_counts(tp=2, fn=1, fp=1, tn=5).interval("sensitivity")
    assert (float(found), f"{found:.3f}", f"{found:.0%}", f"{found}") == (2 / 3, "0.667", "67%", str(found))


def test_the_declared_names_are_the_real_ones():
    assert set(typing.get_args(names.MeasureName)) == {*MEASURES, *ALIASES}
    assert set(typing.get_args(names.AreaName)) == set(AREAS)
    assert set(typing.get_args(names.Criterion)) == set(CRITERIA)
    assert set(typing.get_args(names.Alternative)) == set(ALTERNATIVES)


def test_a_type_checker_rejects_misspelt_names(tmp_path):
    lines = [
        "import baserate as br",
        "c = br.from_scores([1, 0], [2, 1])",
        "m = c.at_ppv(0.5, bound='lower')",
        "x: float = m.ppv + m.recall + float(m.interval('ppv')) + c.interval('roc_auc').low",
        "m.nonsense",
        "c.at_ppv(0.5, bound='lowr')",
        "m.interval('pvv')",
        "c.interval('auc')",
    ]
    (tmp_path / "user.py").write_text("\n".join(lines))
    # Checking the libraries too would take three times as long.
    libraries = ",".join(f"{name}.*" for name in ("numpy", "scipy", "matplotlib", "polars", "pandas", "pyspark"))
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\n[mypy-{libraries}]\nfollow_imports = skip\nfollow_imports_for_stubs = True\n"
    )
    command = [sys.executable, "-m", "mypy", "--no-error-summary", "user.py"]
    errors = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout.splitlines()
    assert [line.split(":")[1] for line in errors if ": error:" in line] == ["5", "6", "7", "8"]


@pytest.mark.parametrize("seed", range(4))
def test_recall_score(seed):
    y, scores = twins.sample(seed)
    for options in ({}, {"sample_weight": abs(scores) + 1}, {"pos_label": False}):
        assert br.metrics.recall_score(y, scores > 0, **options) == pytest.approx(
            recall_score(y, scores > 0, **options)
        )
