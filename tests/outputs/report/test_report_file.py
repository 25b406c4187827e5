"""The file and its methods paragraph, which need no browser."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from report_pages import scored

import baserate as br
from baserate._core.analysis.from_results import analyse
from baserate._core.analysis.question import Question
from baserate._outputs.report.curves import DETAIL
from baserate._outputs.text.methods import Methods

TABLE = br.from_counts(tp=26, fp=14, fn=15, tn=58)


def data_of(path):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', path.read_text("utf-8"))[1])


def methods_paragraph(analysis):
    return " ".join(Methods(analysis, DETAIL).paragraphs())


def test_importing_loads_nothing_heavy():
    code = "import sys, baserate._outputs.report.page; print({'jinja2', 'matplotlib', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_large_sample_makes_a_small_page_without_its_other_columns(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.random(30_000) < 0.1
    columns = {"ill": y, "marker": rng.normal(y), "patient_number": [f"PT-{i}" for i in range(len(y))]}
    curve, path = br.from_scores("ill", "marker", data=columns), tmp_path / "report.html"
    br.report(curve, path, prevalences=[br.Prevalence(cases=i, total=500) for i in (1, 2, 3)])
    text = path.read_text("utf-8")
    assert path.stat().st_size < 6_000_000
    assert "patient_number" not in text
    assert "PT-1" not in text
    assert "default-src 'none'" in text
    thresholds = data_of(path)["groups"][0]["tests"][0]["cuts"]["thresholds"]
    assert 500 < len(thresholds) <= 2000
    assert str(curve.best_threshold().threshold) in thresholds


@pytest.mark.parametrize(
    ("result", "options", "complaint"),
    [
        ([1, 2], {}, "cannot be shown"),
        (TABLE, {"threshold": 1}, "needs scores"),
        (TABLE, {"calibration": True}, "needs scores"),
        (TABLE, {"training_prevalence": 0.5}, "only to judge calibration"),
        (TABLE, {"confidence_level": 0}, "confidence_level"),
        (TABLE, {"language": "fr"}, "language"),
    ],
)
def test_bad_options_write_nothing(tmp_path, result, options, complaint):
    with pytest.raises(br.InputError, match=complaint):
        br.report(result, tmp_path / "report.html", **options)
    assert not list(tmp_path.iterdir())


def test_the_methods_paragraph_says_what_was_done():
    y, score = scored(50)
    score[:3] = np.nan
    curve = br.from_scores(y, score, nan_policy="omit")
    text = methods_paragraph(analyse(curve, Question(), [0.01, br.Prevalence(cases=10, total=1000)], None))
    for part in (
        "We analysed the remaining 47",
        "We excluded 3 with a missing test result",
        "chosen by Youden's J",
        "Harrell's bootstrap",
        "1% (measured: 10 of 1,000)",
        "Clopper-Pearson",
        "Newcombe",
        "spectrum bias, matched controls or partial verification",
        "independent observations",
        f"baserate {br.__version__}",
    ):
        assert part in text


def test_the_methods_paragraph_claims_no_more_than_was_done():
    text = methods_paragraph(analyse(br.from_scores(*scored(50)), Question(intervals=False), None, 0.5))
    assert "score ≥ 0.5 (fixed in advance)" in text
    assert not re.search("interval|bootstrap|seed|reweighting", text, re.IGNORECASE)
