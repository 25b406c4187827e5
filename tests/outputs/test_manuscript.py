"""What STARD asks of a manuscript: the flow, the 2x2 table, the scores' distribution, and plain, true prose."""

import re

import docx
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.special import expit

import baserate as br

pytestmark = pytest.mark.filterwarnings("ignore::baserate.BaserateWarning")
RNG = np.random.default_rng(0)
Y = RNG.random(600) < 0.3
X = RNG.normal(1.5 * Y).round(2)
DATA = pl.DataFrame(
    {
        "y": Y,
        "x": X,
        "p": expit(X - 2),
        "age": RNG.normal(Y),
        "id": np.arange(600) // 3,
        "w": RNG.choice([1.0, 3], 600),
        "t": RNG.uniform(0, 9, 600),
        "cohort": np.where(np.arange(600) < 300, "trial", "clinic"),
        "checked": pl.Series(np.where(RNG.random(600) < np.where(X >= 1, 0.9, 0.4), Y, np.nan)).fill_nan(None),
        "call": np.select([np.arange(600) < 9, abs(X - 1) < 0.2, X >= 1], ["", "equivocal", "yes"], "no"),
        "limited": np.where(X < -1, "<-1", X.astype(str)),
    }
)
STUDIES = {
    "plain": {},
    "groups": {"by": "cohort"},
    "derived": {"derive_on": {"cohort": "trial"}},
    "weighted": {"sample_weight": "w"},
    "clustered": {"cluster": "id"},
    "per cluster": {"cluster": "id", "per_cluster": True},
    "verified": {"y_true": "checked"},
    "unverified": {"y_true": "checked", "unverified": "omit"},
    "indeterminate": {"y_score": "call", "indeterminate": "equivocal"},
    "limit": {"y_score": "limited"},
    "followed": {"time": "t", "horizon": 5},
    "costs": {"miss_cost": "w", "alert_cost": 1},
    "model": {"y_score": "p", "risk_thresholds": [0.2]},
    "added": {"given": ["age", "cohort"]},
    "two": {"y_score": ["x", "age"], "case_control": True},
}
JARGON = {
    "en": r"\brows?\b|label|cohort=|default|\b(?<!true )positives\b|negatives|pos / neg|--[a-z]",
    "ja": r"(?<![実移進])行(?![っうわい、])|ラベル|cohort=|既定|ます。|です。",
}


def paper(tmp_path, language="en", **options):
    """The Word file's tables, its footnotes, and its methods."""
    asked = {"y_true": "y", "y_score": "x", "data": DATA, "nan_policy": "omit", "prevalences": [0.05]} | options
    br.write_table(br.evaluate(**asked), tmp_path / "t.docx", language=language)
    found = docx.Document(tmp_path / "t.docx")
    text = "\n".join(each.text for each in found.paragraphs)
    footnotes, methods, _ = re.split("\n(?:Methods|References|方法|文献)\n", text)
    return [[[cell.text for cell in row.cells] for row in table.rows] for table in found.tables], footnotes, methods


@pytest.mark.parametrize("language", JARGON)
@pytest.mark.parametrize("study", STUDIES)
def test_the_text_reads_as_a_manuscript(tmp_path, study, language):
    tables, footnotes, methods = paper(tmp_path, language, **STUDIES[study])
    assert not re.findall(JARGON[language], "\n".join([str(tables), footnotes, methods]))
    assert not [each for each in re.split(r"\. |。|\n", footnotes) if len(each) > 20 and each in methods]


@pytest.mark.parametrize("study", [name for name in STUDIES if name != "per cluster"])
def test_the_flow_adds_up(tmp_path, study):
    (included, *_), (_, _, aside), (analysed, *_), *_ = paper(tmp_path, **STUDIES[study])[0][-1]
    first, last = (int(re.search(r"n = (\d+)", each)[1]) for each in (included, analysed))
    assert first == 600 == last + sum(map(int, re.findall(r"• (\d+)", aside)))


def test_partial_verification_is_told_truly(tmp_path):
    tables, footnotes, methods = paper(tmp_path, y_true="checked", threshold=1)
    lost = DATA["checked"].null_count()
    assert f"allow for {lost} with no reference result. We analysed the remaining {600 - lost}" in methods
    for row, flagged in zip(tables[1][1:], (True, False), strict=False):
        part = DATA.filter((pl.col("x") >= 1) == flagged)["checked"]
        assert list(map(int, row[2:])) == [part.sum(), (part == 0).sum(), part.null_count(), len(part)]
    assert "not weighted" in footnotes


def test_the_two_by_two_table_has_indeterminate_results(tmp_path):
    tables, *_ = paper(tmp_path, **STUDIES["indeterminate"])
    for row, result in zip(tables[1][1:], ("yes", "no", "equivocal"), strict=False):
        assert list(map(int, row[2:4])) == [len(DATA.filter(call=result, y=side)) for side in (True, False)]
    assert [row[1] for row in tables[1][1:]] == ["test positive", "test negative", "indeterminate", "total"]
    assert "9 with a missing test result" in tables[-1][1][2]


@pytest.mark.parametrize("more", ["", "--prevalence 5%"])
@pytest.mark.parametrize(
    "study",
    [
        "--score x",
        "--score x --score age --threshold x=1 --threshold age=1 --by cohort",
        "--score x --given age --at-specificity 0.9",
        "--score call --indeterminate equivocal",
    ],
)
def test_a_case_control_study_has_no_prevalence_of_its_own(run, run_json, tmp_path, study, more):
    DATA.write_csv(tmp_path / "d.csv")
    command = "evaluate", tmp_path / "d.csv", "--label y --case-control", study, more
    rows = run_json(*command)["rows"]
    assert {row["prevalence"] for row in rows} <= {None, 0.05}
    assert any(row["measure"] == "ppv" for row in rows) == bool(more)
    assert {row["value"] for row in rows if row["measure"] == "tp"} > set()
    files = "--table", tmp_path / "t.md", "--plot", tmp_path / "f.png", "--report", tmp_path / "r.html"
    for text in (run(*command, *files).stdout, run(*command, "--full").stdout, (tmp_path / "t.md").read_text("utf-8")):
        assert not re.search("in the sample|sample's own prevalence, ", text)


def test_case_control_elsewhere(run, tmp_path):
    shown = run("matrix --tp 26 --fp 14 --fn 15 --tn 58 --case-control --table", tmp_path / "t.docx").stdout
    assert "26/41" in shown
    assert "65.0%" not in shown
    br.write_table(br.from_scores(Y, X), tmp_path / "t.md", case_control=True, prevalences=[0.05])
    assert "At a prevalence of 5%" in (tmp_path / "t.md").read_text("utf-8")
    assert "sample" not in (tmp_path / "t.md").read_text("utf-8").partition("|\n\n")[0]
    for options in ({"calibration": True}, {"at_ppv": 0.5}, {"cost_ratio": 3}):
        with pytest.raises(br.InputError, match="has none of its own"):
            br.evaluate("y", "p", data=DATA, case_control=True, **options)
        with pytest.raises(br.InputError, match="has none of its own"):
            br.write_table(br.evaluate("y", "p", data=DATA, **options), tmp_path / "t.md", case_control=True)
    with pytest.raises(br.InputError, match="a case-control study has none"):
        br.evaluate("y", "x", data=DATA, threshold=1, case_control=True).decision()


def test_those_who_lack_a_predictor_are_in_the_flow(tmp_path):
    data = DATA.with_columns(age=pl.when(pl.col("id") >= 10).then("age"))
    tables, _, methods = paper(tmp_path, data=data, given="age")
    assert "A predictor was missing in 30, so the models of added value had 570" in methods
    assert "All were analysed" not in methods
    assert "In the models of added value (n = 570)" in str(tables[-1])


def test_agreement_excludes_indeterminate_results_and_has_no_reference(tmp_path):
    tables, footnotes, methods = paper(tmp_path, **STUDIES["indeterminate"], agreement=True, prevalences=None)
    assert re.search(r"We excluded .* 69 with an indeterminate result", methods)
    assert not re.findall("reference|allow for|Predictive values", "\n".join([str(tables), footnotes, methods]))


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("scores", [X, np.exp(2 * X), X.round()])
def test_the_distribution_shows_each_class_on_either_side_of_the_cut_off(scores, lower):
    weights = DATA["w"].to_numpy()
    found = br.evaluate(Y, scores, threshold=1, lower_is_positive=lower, sample_weight=weights)
    ill, well, cut = br.plot.distribution(found, ax=Figure().subplots()).lines
    flagged = scores <= 1 if lower else scores >= 1
    for line, side in ((ill, Y), (well, ~Y)):
        middles, heights = line.get_xdata()[1:-1].reshape(-1, 2).mean(axis=1), line.get_ydata()[1:-1:2]
        assert heights.sum() == pytest.approx(100)
        beyond = heights[(middles < cut.get_xdata()[0]) == lower].sum()
        assert beyond == pytest.approx(100 * np.average(flagged[side], weights=weights[side]))


def test_the_distribution_names_grades_and_needs_scores():
    grades = np.where(X < 0, "low", np.where(X < 1, "mid", "high"))
    ax = br.plot.distribution(br.from_scores(Y, grades, order=["low", "mid", "high"]), ax=Figure().subplots())
    assert [each.get_text() for each in ax.get_xticklabels()] == ["low", "mid", "high"]
    with pytest.raises(br.InputError, match="needs scores"):
        br.plot.distribution(br.from_counts(tp=1, fp=2, fn=3, tn=4))
