"""The command line: its formats, its refusals and its safety."""

import csv
import io
import json
import os
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import twins
from twins import WDBC

import baserate as br
from baserate._commands import main
from baserate._wording.blocks import width

RATES = "--sensitivity 0.9 --specificity 0.8"
CELLS = "--tp 26 --fp 14 --fn 15 --tn 58"
EXAMPLE = "evaluate", WDBC, "--label diagnosis --positive malignant --score radius"
MATRIX_KEYS = ["prevalence", "prevalence_source", "measure", "value", "low", "high", "confidence_level", "method"]
COMMANDS = [
    ("sweep", RATES),
    ("sweep", RATES, "--prevalence 1e-7 --prevalence 99.99% --population 123456789"),
    ("matrix", CELLS, "--prevalence 1% --prevalence-counts 1/100000"),
    ("matrix --tp 0 --fp 0 --fn 0 --tn 4 --prevalence 1%",),
    (*EXAMPLE, "--prevalence 0.001% --cost-ratio 20"),
    (*EXAMPLE, "--score texture --score concavity --prevalence 1% --at-specificity 0.9"),
    ("plan --roc-auc 0.8",),
    ("estimate --tested-positive 300 --tested 1000", CELLS),
]


def pick(found, measure, **keys):
    (row,) = (row for row in found["rows"] if row["measure"] == measure and all(row[k] == v for k, v in keys.items()))
    return row


def codes(found):
    return [note["code"] for note in found["notes"]]


@pytest.fixture
def study(tmp_path):
    y, scores = twins.sample(0, 120)
    frame = pl.DataFrame(
        {"y": y, "s": scores, "p": 1 / (1 + np.exp(-scores)), "call": np.where(scores > 1, "yes", "no")}
    )
    frame = frame.with_columns(site=pl.Series(["north", "south"] * 58 + ["lone"] + [None] * 3), n=pl.lit(2))
    frame.write_csv(tmp_path / "study.csv")
    return ("evaluate", tmp_path / "study.csv", "--label y"), frame


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("command", COMMANDS)
def test_the_terminal_output_fits_80_columns(run, command, language):
    assert 0 < max(map(width, run(*command, "--language", language).stdout.splitlines())) <= 80


@pytest.mark.parametrize("command", COMMANDS[:5] + COMMANDS[6:])
def test_formats_hold_the_same_rows(run, run_json, command):
    found = run_json(*command)
    assert list(found) == ["schema", "rows", "notes"]
    assert len({tuple(row) for row in found["rows"]}) == 1
    assert all(list(note) == ["code", "message", "score", "group", "prevalence"] for note in found["notes"])
    assert run_json(*command, "--language ja")["rows"] == found["rows"]
    text = [{key: "" if value is None else str(value) for key, value in row.items()} for row in found["rows"]]
    assert list(csv.DictReader(io.StringIO(run(*command, "--format csv").stdout))) == text
    assert re.search(r"^\|:?-+:?\|:?-+", run(*command, "--format markdown").stdout, re.MULTILINE)


def test_sweep(run, run_json):
    for spelling in ("0.01", "1%", "1/100", "１％"):
        found = run_json("sweep --sensitivity 90% --specificity 0.8 --prevalence", spelling)
        assert ([found["rows"][0][cell] for cell in ("tp", "fp", "fn", "tn")], found["notes"]) == (
            [90, 1980, 10, 7920],
            [],
        )
    assert "Of 10,000 people tested, 2,070 test positive, and 90 of those" in " ".join(
        run("sweep", RATES).stdout.split()
    )
    assert run("sweep", RATES, "--prevalence 0.32%").stdout.splitlines()[4].split()[-2:] == ["1.4%", "99.960%"]


def test_matrix(run, run_json):
    found = run_json("matrix", CELLS, "--prevalence 10/1000 --prevalence-counts 10/1000")
    assert list(found["rows"][0]) == MATRIX_KEYS
    ppvs = [(row["prevalence_source"], round(row["low"], 4)) for row in found["rows"] if row["measure"] == "ppv"]
    assert ppvs == [("sample", 0.4832), ("given", 0.0188), ("measured", 0.0132)]
    assert "--prevalence-counts 10/1000" in found["notes"][0]["message"]
    assert all(words in run("matrix", CELLS, "--full").stdout for words in ("sensitivity (recall)", "PPV (precision)"))
    assert {row["low"] for row in run_json("matrix", CELLS, "--no-intervals")["rows"]} == {None}
    assert (
        pick(run_json("matrix", CELLS, "--method wilson --confidence-level 90%"), "ppv", method="wilson")[
            "confidence_level"
        ]
        == 0.9
    )
    empty = run_json("matrix --tp 3 --fp 0 --fn 0 --tn 0")
    assert (pick(empty, "npv")["value"], "undefined" in codes(empty)) == (None, True)
    assert pick(run_json("matrix --tp 3 --fp 0 --fn 1 --tn 5"), "lr_pos")["value"] == "inf"


@pytest.mark.parametrize(
    ("options", "choose"),
    [
        ("", lambda c: c.best_threshold()),
        ("--criterion f1", lambda c: c.best_threshold("f1")),
        ("--cost-ratio 9", lambda c: c.best_threshold("cost", cost_ratio=9)),
        ("--at-sensitivity 0.8 --bound lower", lambda c: c.at_sensitivity(0.8, bound="lower")),
        ("--at-specificity 90%", lambda c: c.at_specificity(0.9)),
        ("--at-ppv 0.3", lambda c: c.at_ppv(0.3)),
        ("--threshold -0.25", lambda c: c.at_threshold(-0.25)),
    ],
)
def test_evaluate_gives_the_librarys_numbers(run, run_json, study, options, choose):
    command, frame = study
    found = run_json(*command, "--score s --frequency n --prevalence 10%", options)
    curve = br.from_scores("y", "s", data=frame, frequency="n").at_prevalence(0.1)
    matrix = choose(curve)
    for result, name in ((curve, "average_precision"), (curve, "roc_auc"), (matrix, "ppv")):
        row, expected = pick(found, name, prevalence=0.1, estimate="apparent"), result.interval(name)
        assert (row["value"], row["low"], row["high"]) == pytest.approx((expected.value, expected.low, expected.high))
    assert (row["threshold"], row["threshold_rule"]) == (matrix.threshold, matrix.threshold_rule)
    corrected = [
        row["value"]
        for row in found["rows"]
        if (row["measure"], row["estimate"], row["prevalence"]) == ("ppv", "corrected", 0.1)
    ]
    assert corrected == ([] if "--threshold" in options else [matrix.optimism_corrected().ppv])
    text = run(*command, "--score s --frequency n --prevalence 10% --no-intervals", options).stdout
    printed = float(re.search(r"s >= (\S+) ", text)[1])
    assert (frame["s"] >= printed).equals(frame["s"] >= matrix.threshold)


def test_several_scores(run_json, study):
    found = run_json(
        *study[0], "--score s --score call --score p --lower-is-positive p --threshold s=0 --alternative greater"
    )
    both = br.compare("y", ["s", "call"], data=study[1], threshold={"s": 0})
    row = pick(found, "sensitivity_difference", score="s", versus="call")
    assert (row["method"], row["pvalue"]) == (
        "tango",
        both.difference("sensitivity", "s", "call", alternative="greater").pvalue,
    )
    assert pick(found, "roc_auc_difference", score="s", versus="p")["pvalue_adjusted"] is not None
    assert pick(found, "ppv", score="call")["threshold_rule"] == "fixed"
    assert [note["score"] for note in found["notes"] if note["code"] == "low_roc_auc"] == ["p"]


def test_subgroups(run_json, study):
    command, frame = study
    found = run_json(*command, "--score s --by site")
    north = frame.filter(site="north")
    y, scores = north["y"].to_numpy(), north["s"].to_numpy()
    for source, prevalence in (("sample", y.mean()), ("measured", frame["y"].mean())):
        row = pick(found, "apparent_average_precision", group="north", prevalence_source=source)
        assert (row["prevalence"], row["value"]) == pytest.approx(
            (prevalence, twins.average_precision(y, scores, prevalence))
        )
    assert [note["group"] for note in found["notes"] if note["code"] == "one_class"] == ["lone"]
    assert "rows_without_group" in codes(found)


def test_groups_that_only_read_as_one_number_stay_apart(run):
    text = "y,s,g\n" + "".join(f"{y},{s},{g}\n" for g in ("1.1", "1.10") for y, s in ((1, 2), (0, 1)))
    found = json.loads(run("evaluate - --label y --score s --by g --no-intervals --format json", input=text).stdout)
    assert {row["group"] for row in found["rows"]} == {None, "1.1", "1.10"}


def test_the_methods_paragraph_in_japanese(run):
    paragraph = run(*EXAMPLE, "--prevalence 1% --language ja --format markdown").stdout.partition("## 方法")[2]
    assert paragraph.strip().startswith("対象は569例であった。")


def test_calibration_recalibration_and_estimation(run, run_json, study, tmp_path):
    command, frame = study
    shift = "--score p --training-prevalence 50%"
    found = run_json(*command, shift, "--prevalence 5%")
    odds = frame["p"].to_numpy() / (1 - frame["p"].to_numpy()) / 19
    shifted, y = odds / (1 + odds), frame["y"].to_numpy()
    brier = 0.05 * ((1 - shifted[y]) ** 2).mean() + 0.95 * (shifted[~y] ** 2).mean()
    assert (pick(found, "brier", prevalence=0.05)["value"], "shifted" in codes(found)) == (pytest.approx(brier), True)
    run("recalibrate", command[1], shift, "--prevalence 5% --output", tmp_path / "out.csv")
    written = pl.read_csv(tmp_path / "out.csv")
    assert written.drop("p_recalibrated").equals(pl.read_csv(command[1]))
    assert written["p_recalibrated"].to_numpy() == pytest.approx(shifted)
    assert pick(run_json("estimate", command[1], shift), "prevalence")["method"] == "likelihood"
    assert pick(run_json("estimate --tested-positive 2070 --tested 10000", RATES), "prevalence")["value"] == 0.01


def test_missing_rows_are_left_out_and_counted(run):
    text = "y,s\n1,3\n0,2\n1,NA\n0,1\n,4\n"
    notes = run("evaluate - --label y --score s", input=text).stderr
    assert "1 positive, 0 negative and 1 without a label" in " ".join(notes.split())
    assert "line 6" in run("evaluate - --label y --score s --nan-policy raise", input=text, status=2).stderr


def test_a_threshold_among_censored_values_is_refused(run):
    text = "y,s\n1,3\n0,<0.5\n1,>9\n0,1\n"
    for threshold, status in (("0.2", 2), ("0.5", 0), ("9", 0), ("10", 2)):
        result = run("evaluate - --label y --score s --threshold", threshold, input=text, status=status)
        assert ("either side" in result.stderr) == bool(status)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (("sweep --sensitivity 90 --specificity 0.8",), "--sensitivity is 90"),
        (("sweep --sensitivity nan --specificity 0.8",), "must be a number"),
        (("sweep --sensitivity 0.9",), "--specificity is needed"),
        (("sweep", RATES, "--prevalence 5"), "Write 5% or 0.05"),
        (("sweep", RATES, "--prevalence 1"), "ambiguous"),
        (("sweep", RATES, "--prevalence 1/0"), "'1/0'"),
        (("sweep", RATES, "--prevalence 150%"), "150%"),
        (("sweep", RATES, "--prevalance 1%"), "Did you mean --prevalence"),
        (("sweep", RATES, "--plot figure.bmp"), "'.png'"),
        (("sweep", RATES, "--plot absent/figure.png"), "folder does not exist"),
        (("matrix", "--tp -1 --fp 1 --fn 1 --tn 1"), "--tp is -1"),
        (("matrix", CELLS, "--prevalence-counts 0.1"), "cases/total"),
        (("matrix", CELLS, "--method delong"), "does not apply"),
        (("matrix", CELLS, "--method wilson --no-intervals"), "cannot be used with --no-intervals"),
        (("evaluate absent.csv --label y --score s",), "absent.csv"),
        (("evaluate", WDBC, "--label diagnosis --score radius"), "--positive malignant"),
        ((*EXAMPLE, "--score size"), "'texture'"),
        ((*EXAMPLE, "--score radius"), "more than once"),
        ((*EXAMPLE, "--score texture --threshold 3"), "radius=3"),
        ((*EXAMPLE, "--threshold 3 --at-ppv 0.5"), "cannot be used with"),
        ((*EXAMPLE, "--bound lower"), "--at-ppv"),
        ((*EXAMPLE, "--lower-is-positive texture"), "'radius'"),
        ((*EXAMPLE, "--prevalence 1% --at-ppv 0.9 --bound lower"), "best attainable"),
        ((*EXAMPLE, "--calibration"), "between 0 and 1"),
        ((*EXAMPLE, "--report", WDBC), "already in use"),
        (("plan",), "exactly one"),
        (("plan --ppv 0.5 --sensitivity 0.9",), "--specificity, --prevalence"),
        (("plan --roc-auc 0.7 --prevalence 1%",), "cannot be used with --roc-auc"),
        (("estimate --tested-positive 1 --tested 9 --tp 3",), "--fp"),
        (("sweep", RATES, "--prevalence 5 --language ja"), "あいまい"),
        (("frobnicate",), "--help"),
    ],
)
def test_bad_input_exits_with_2(run, command, words):
    result = run(*command, status=2)
    assert (words in result.stderr, result.stdout) == (True, ""), result.stderr


def test_names_stay_text(run, tmp_path):
    name, group = "=[red]$\\x$\x1b[2J<b>|", "@x\x9b"
    y, scores = twins.sample(0, 40)
    pl.DataFrame({"y": y, name: scores, "g": [group] * 40}).write_parquet(tmp_path / "in.parquet")
    command = "evaluate", tmp_path / "in.parquet", ["--score", name], "--label y --by g --no-intervals"
    outputs = {form: run(*command, "--format", form, color=True) for form in ("table", "csv", "json", "markdown")}
    assert not any(char in result.output for result in outputs.values() for char in "\x1b\x9b")
    assert "=[red]$\\x$\\x1b[2J<b>|" in outputs["table"].stdout
    assert {(row["score"][:2], row["group"][:2]) for row in csv.DictReader(io.StringIO(outputs["csv"].stdout))} == {
        ("'=", ""),
        ("'=", "'@"),
    }
    assert json.loads(outputs["json"].stdout)["rows"][0]["score"] == name
    assert "<b>" not in outputs["markdown"].stdout
    assert "Wrote" in run(*command, "--plot", tmp_path / "out.png").stderr


def test_files_are_written_whole_or_not_at_all(run, tmp_path, monkeypatch):
    def fail(*paths):
        raise OSError(28, "No space left on device")

    figure = tmp_path / "out.svg"
    run("sweep", RATES, "--plot", figure)
    assert "Replaced" in run("sweep", RATES, "--plot", figure).stderr
    before = figure.read_bytes()
    monkeypatch.setattr("os.replace", fail)
    assert "No space" in run("sweep", RATES, "--plot", figure, status=2).stderr
    assert (list(tmp_path.iterdir()), figure.read_bytes()) == ([figure], before)


def test_explore_opens_a_page(run, monkeypatch, tmp_path):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert "No browser" in run("explore").stderr
    assert opened == [page.resolve().as_uri() for page in tmp_path.rglob("*.html")] != []


def test_every_command_has_an_example(run):
    assert run("--version").stdout == f"baserate {br.__version__}\n"
    for name in main.commands:
        assert f"\n  baserate {name}" in run(name, "--help").stdout


@pytest.mark.parametrize(
    ("page", "locale"), [("README.md", "C"), ("docs/index.md", "C"), ("README.ja.md", "ja_JP.UTF-8")]
)
def test_the_help_groups_the_commands_as_the_manual_does(run, page, locale):
    sections = re.findall(r"^(\S.*):\n((?:  .*\n)+)", run("--help", env={"LANG": locale}).stdout, re.MULTILINE)
    in_help = [(title, re.findall(r"^  (\w+)  ", body, re.MULTILINE)) for title, body in sections[1:-1]]
    tables = re.findall(r"^### (.*)\n\n((?:\|.*\n)+)", (twins.ROOT / page).read_text("utf-8"), re.MULTILINE)
    assert in_help == [(title, re.findall(r"`baserate (\w+)`", rows)) for title, rows in tables]
    assert sorted(name for _, names in in_help for name in names) == sorted(main.commands)


def program(arguments, **environment):
    return [sys.executable, "-m", "baserate", *arguments.split()], {**os.environ, **environment}


@pytest.mark.parametrize("encoding", ["ascii", "cp932", "utf-8"])
def test_a_japanese_locale_on_any_console(encoding):
    command, environment = program(f"matrix {CELLS}", LANG="ja_JP.UTF-8", PYTHONIOENCODING=encoding)
    output = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    assert "陽性的中率".encode(encoding, "backslashreplace") in output


def test_a_closed_pipe_is_quiet():
    command, environment = program(f"sweep {RATES} --format json")
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    "code",
    [
        "import baserate as br; br.from_scores([0, 1], [1, 2]).roc_auc",
        f"from baserate._commands import main; main('sweep {RATES}'.split())",
    ],
)
def test_nothing_heavy_is_loaded_at_start_up(code):
    watch = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
    loaded = set(
        subprocess.run([sys.executable, "-c", watch + code], capture_output=True, text=True, check=True).stderr.split()
    )
    assert loaded & {"numpy", "scipy", "matplotlib", "jinja2", "polars", "pandas", "pyarrow"} == {"numpy"}


def test_a_full_width_equals_sign_names_a_column_or_a_measure(run):
    def answer(equals):
        options = f"--threshold radius{equals}13 --threshold texture{equals}20 --margin sensitivity{equals}5%"
        return run(
            "evaluate", twins.WDBC, "--label diagnosis --positive malignant --score radius --score texture", options
        ).stdout

    assert answer("＝") == answer("=")
