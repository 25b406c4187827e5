"""The answer that fits a screen, and the one style of its numbers."""

import math
import re

import numpy as np
import polars as pl
import pytest
import twins

import baserate as br
from baserate._commands import main
from baserate._wording.blocks import width
from baserate._wording.labels import with_interval

CANCER = "evaluate", twins.WDBC.with_suffix(".xlsx"), "--label diagnosis --positive malignant --score radius"
THREE = "--score texture --score concavity"


@pytest.fixture
def calls(tmp_path):
    """Two yes/no tests."""
    counts = {
        "y": [1] * 4 + [0] * 4,
        "a": [1, 1, 0, 0] * 2,
        "b": [1, 0, 1, 0] * 2,
        "n": [60, 20, 5, 15, 10, 11, 30, 149],
    }
    pl.DataFrame(counts).write_csv(tmp_path / "a.csv")
    return "evaluate", tmp_path / "a.csv", "--label y --frequency n --score a"


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize(
    ("options", "most"),
    [
        ("", 30),
        ("--prevalence 1%", 30),
        ("--prevalence 0.1% --prevalence 5% --at-specificity 0.95", 30),
        ("--derive-on cohort=training --prevalence 1%", 30),
        (THREE, 45),
        (f"{THREE} --derive-on cohort=training --prevalence 1% --prevalence 10%", 45),
        (f"{THREE} --prevalence 1%", 45),
        (f"{THREE} --prevalence 1% --prevalence 10% --margin 0.05", 45),
    ],
)
def test_it_fits_a_screen_and_names_no_method(run, options, most, language):
    shown = run(*CANCER, options, "--language", language)
    lines = (shown.stdout + shown.stderr).splitlines()
    assert 10 < len(lines) <= most
    assert max(map(width, lines)) <= 80
    assert not re.search("mover|dirichlet|newcombe", shown.output)
    assert not [line for line in lines if line.endswith(("（", "［", "「"))]


def test_the_answer_leads_and_full_gives_the_rest(run):
    # 161 of 212 cases and 11 of 357 controls reach 15.05.
    flagged = round(100 * 161 / 212 + 9900 * 11 / 357)
    lead = f"At a prevalence of 1%. Of 10,000 people tested, {flagged} test positive, and 76 of"
    assert run(*CANCER, "--prevalence 1% --threshold 15.05").stdout.startswith(lead)
    full = run(*CANCER, "--prevalence 1% --full").stdout
    assert all(words in full for words in ("mover_widened", "dirichlet", "MCC", "At the sample's own prevalence"))


def test_each_group_has_one_row_in_each_table():
    y, scores = twins.sample(0, 1400)
    text = str(br.evaluate(y, {"marker": scores}, by=[f"site {i % 14}" for i in range(1400)], threshold=0.5))
    assert "marker" in text
    assert text.count("\nsite 13 ") == 2
    assert len(text.splitlines()) <= 45


@pytest.mark.parametrize(
    ("measure", "numbers", "text"),
    [
        ("sensitivity", (26 / 41, 0.4694, 0.7788), "63.4% (46.9–77.9)"),
        ("npv", (0.99543, 0.99316, 0.99731), "99.54% (99.32–99.73)"),
        ("ppv", (0.000432, 0.00021, 0.0011), "0.043% (0.021–0.110)"),
        ("specificity", (1, 0.99963, 1), "100.00% (99.96–100.00)"),
        ("lr_pos", (math.inf, 4.321, math.inf), "inf (4.32–inf)"),
        ("kappa", (0.1, -0.05, 0.25), "0.100 (-0.050 to 0.250)"),
        ("roc_auc", (math.nan,) * 3, "n/a"),
    ],
)
def test_the_style_of_an_estimate(measure, numbers, text):
    assert with_interval(measure, *numbers) == text


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_a_printed_cut_off_flags_the_same_rows_and_has_three_digits_or_as_few_as_it_can(seed, lower):
    rng = np.random.default_rng(seed)
    y = np.arange(60) % 2 == 0
    scores = rng.normal(2 * y) * 10.0 ** rng.integers(-3, 3)
    sign = -1 if lower else 1
    found = br.evaluate(y, sign * scores, lower_is_positive=lower, intervals=False)
    (exact,) = {sign * row["threshold"] for row in found.to_dicts() if row["threshold"] is not None}
    printed = re.search(r"score [<>]= (\S+)", str(found))[1]
    assert np.array_equal(scores >= sign * float(printed), scores >= exact)
    if "." in printed and len(printed.replace(".", "").lstrip("-0")) > 3:
        step = 10.0 ** (1 - len(printed.partition(".")[2]))
        assert not np.array_equal(scores >= math.floor(exact / step) * step, scores >= exact)


def test_a_yes_no_test_has_no_cut_off_and_no_curve(run, calls):
    text = run(*calls, "--prevalence 1%").stdout
    assert re.search(r"sensitivity +80\.0% \(70\.8–87\.3\) +80/100", text)
    assert not re.search(">=|fixed in advance|average precision|ROC", text)


def test_two_yes_no_tests_get_their_table_of_agreement(run, run_json, calls):
    text = run(*calls, "--score b").stdout
    assert re.search(r"with condition +60 +20 +5 +15\nwithout condition +10 +11 +30 +149", text)
    rows = {row["measure"]: row["value"] for row in run_json(*calls, "--score b")["rows"]}
    assert (rows["score_only_in_positives"], rows["versus_only_in_negatives"]) == (20, 30)


def test_agreement_has_its_own_words_and_nothing_predictive(run, run_json, calls):
    rows = {row["measure"]: row["value"] for row in run_json(*calls, "--agreement")["rows"]}
    found = [rows[f"{name}_agreement"] for name in ("positive", "negative", "overall")]
    assert found == pytest.approx([0.8, 179 / 200, 259 / 300])
    assert not {"sensitivity", "ppv", "npv", "lr_pos"} & set(rows)
    for command in (calls, ("matrix --tp 80 --fn 20 --fp 21 --tn 179",)):
        for more in ("", "--full", "--format markdown"):
            assert not re.search(
                "PPV|[Ss]ensitivity|true positive|condition", run(*command, "--agreement", more).output
            )
        assert "陽性一致率" in run(*command, "--agreement --language ja").stdout
        assert "--agreement" in run(*command, "--agreement --prevalence 1%", status=2).stderr


@pytest.mark.parametrize("name", main.commands)
def test_help_speaks_japanese_and_lists_every_option(run, name):
    english, japanese = (run(name, "--help --language", language).stdout for language in ("en", "ja"))
    flags = [option.opts[0] for option in main.commands[name].params if option.opts[0].startswith("--")]
    assert all(f"  {flag}" in text for flag in flags for text in (english, japanese))
    assert japanese.startswith("使い方")
    assert not re.search(r" the | of ", japanese)
    assert max(map(width, (english + japanese).splitlines())) <= 80


def test_people_are_counted_only_at_a_prevalence_or_population_that_was_named(run):
    plain = run(*CANCER).stdout
    assert "Of 10,000" not in plain and "card or site" not in plain
    assert "Of 10,000 people" in run(*CANCER, "--prevalence 1%").stdout
    assert "Of 10,000 people" in run(*CANCER, "--population 10000").stdout


@pytest.mark.parametrize(
    ("options", "shown"),
    [("", False), ("--full", True), ("--alternative greater", True), ("--require roc_auc_difference.low>-0.5", True)],
)
def test_groups_are_tested_in_pairs_only_on_request(run, options, shown):
    assert ("training minus validation" in run(*CANCER, "--by cohort", options).stdout) == shown


def test_a_chosen_cut_off_is_printed_no_longer_than_it_takes(run, tmp_path):
    y, scores = twins.sample(0, 200)
    scores = scores + np.random.default_rng(0).random(200) / 1000
    pl.DataFrame({"y": y, "s": scores}).write_parquet(path := tmp_path / "a.parquet")
    chosen = br.from_scores(y, scores).at_sensitivity(0.9)
    for command in ("evaluate", "patient"):
        text = " ".join(run(command, path, "--label y --score s --at-sensitivity 0.9").stdout.split())
        printed = re.search(r"s >= (\S+)", text)[1]
        assert len(printed) < 9 < len(str(chosen.threshold))
        assert ((scores >= float(printed)) == (scores >= chosen.threshold)).all()


def test_the_first_groups_are_corrected_as_they_are_among_all():
    rng = np.random.default_rng(0)
    y = rng.random(1500) < 0.3
    data = y, rng.standard_normal(1500) + y
    first, every = (
        str(br.evaluate(*data, by=np.arange(1500) % 25, intervals=False, all_groups=each)) for each in (False, True)
    )
    rows = [line.split() for line in first.splitlines() if re.match(r"\d+  ", line)]
    assert len(rows) >= 10
    assert all(row in [line.split() for line in every.splitlines()] for row in rows)
