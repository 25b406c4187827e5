"""Whom the server answers, what it keeps, and that its answers are the command's."""

import base64
import io
import json
import re
import shlex
import socket
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from served import EXAMPLES, Served

from baserate._app import choices, page
from baserate._jobs.evaluate.commands import evaluate_command, matrix, sweep

WDBC = (EXAMPLES / "wdbc.csv").read_bytes()
USUAL = [("label", "diagnosis"), ("positive", "malignant"), ("score", "radius")]
SMALL = b"ill,level,site\n" + b"".join(b"%d,%d,%c\n" % (i % 2, i % 7 + i % 2 * 3, b"aab"[i % 3]) for i in range(60))
OF_SMALL = [("label", "ill"), ("score", "level")]


def test_only_its_own_page_is_answered(served):
    own, token = f"127.0.0.1:{served.port}", served.query
    assert served.address.startswith(f"http://{own}/?token=")
    for headers in ({}, {"Origin": f"http://{own}"}, {"Host": f"localhost:{served.port}"}):
        assert served.send("/" + token, **headers).status == 200
    for path, body in (("/", None), ("/example", None), ("/answer", b"{}")):
        for query, headers in (
            ("", {}),
            (token[:-1], {}),
            ("?token=%E3%81%82", {}),
            (token, {"Host": f"other.invalid:{served.port}"}),
            (token, {"Host": "127.0.0.1:1"}),
            (token, {"Origin": "http://other.invalid"}),
            (token, {"Origin": "http://127.0.0.1:1"}),
            (token, {"Origin": "null"}),
        ):
            assert served.send(path + query, body, **headers).status == 403


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists its sockets in /proc")
def test_it_listens_on_loopback_alone(served):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    listening = [each[1] for each in sockets if each[3] == "0A" and each[1].endswith(f":{served.port:04X}")]
    assert listening == [f"0100007F:{served.port:04X}"]


def test_the_browser_may_neither_cache_it_nor_load_from_elsewhere(served):
    response = served.send("/" + served.query)
    assert response.headers["Cache-Control"] == "no-store"
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert not re.search(r"https?://", response.read().decode())


def test_no_request_can_name_a_path(served, tmp_path):
    pl.DataFrame({"secret": [1, 0], "x": [2, 1]}).write_parquet(there := tmp_path / "there.parquet")
    for name in (there, tmp_path):
        assert "it is empty" in served.ask("columns", name=str(name))["problem"]
        assert served.ask("columns", [], SMALL, name=str(name))["columns"][0]["name"] == "ill"
        assert "report" in served.ask("report", OF_SMALL, SMALL, name=str(name))
        assert served.ask("report", [], SMALL, name=str(name))["problem"] == "“Outcome” needs a value."
    for flag in ("decision", "report", "save", "table", "plot", "help"):
        assert served.start("report", [*OF_SMALL, (flag, str(there))], SMALL).status == 400
    assert "is no column" in served.ask("report", [*OF_SMALL, ("by", f"--decision={there}")], SMALL)["problem"]
    assert served.send(f"/../..{there}{served.query}").status == 404


@pytest.mark.parametrize("body", [b"", b"[]\n", b"{}", b"\xff", b"[" * 100_000], ids=range(5))
def test_a_request_that_is_not_the_pages_is_refused(served, body):
    assert served.send("/answer" + served.query, body).status == 400


def test_a_file_past_the_limit_is_refused_before_it_is_sent(served):
    assert served.send("/answer" + served.query, b"", Content_Length=str(2 * page.MOST_BYTES)).status == 413


@pytest.mark.full_size("DRAWS", "GRID", "DPI")
@pytest.mark.parametrize(
    ("command", "options"),
    [
        (
            "evaluate",
            [*OF_SMALL, ("prevalence", "30%"), ("by", "site"), ("threshold", "level=5"), ("case-control", "True")],
        ),
        ("matrix", [("tp", "26"), ("fp", "14"), ("fn", "15"), ("tn", "58"), ("prevalence", "1%")]),
        ("sweep", [("sensitivity", "90%"), ("specificity", "0.8"), ("prevalence", "1/250")]),
    ],
)
def test_the_command_writes_what_the_page_downloads(served, run, tmp_path, monkeypatch, command, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / (name := "-my study's.csv")).write_bytes(SMALL)
    report, table, plot = (
        served.ask(each, options, SMALL, command, name, "ja") for each in ("report", "table", "plot")
    )
    run(shlex.split(report["command"])[1:])

    def numbers(html):
        return re.findall(r'"\$f8":"[^"]*"|"value":[^,]*|"\$fraction":[^]]*', html)

    def text(content):
        return zipfile.ZipFile(io.BytesIO(content)).read("word/document.xml")

    assert numbers(report["report"]) == numbers((tmp_path / "report.html").read_text("utf-8"))
    assert numbers(report["report"]) != []
    assert '<html lang="ja">' in report["report"]
    assert text(base64.b64decode(table["content"])) == text((tmp_path / "table.docx").read_bytes())
    assert base64.b64decode(plot["content"]) == (tmp_path / "figure.png").read_bytes()


def test_it_leaves_nothing_behind(served):
    for wanted in ("columns", "report", "table"):
        assert "problem" not in served.ask(wanted, USUAL, (EXAMPLES / "wdbc.xlsx").read_bytes(), name="w.xlsx")
    # matplotlib keeps its list of fonts.
    assert [file for file in served.folder.rglob("*") if file.is_file() and "font" not in str(file)] == []


@pytest.mark.parametrize(
    ("options", "beside", "words"),
    [
        ([("prevalence", "5")], "prevalence", "'5' under “Prevalence where the test will be used” is ambiguous"),
        ([("prevalence", "41/113")], "prevalence", "use '41/113' under “A prevalence that was counted”"),
        ([("at-sensitivity", "90")], "rule", "For 90%, use 0.9"),
        ([("at-ppv", "")], "rule", "“PPV of at least” needs a value"),
        ([("at-ppv", "90%"), ("prevalence", "1%"), ("lower-is-positive", "level")], "score", "No cut-off"),
        ([("threshold", "level=high")], "rule", "high"),
        ([("score", "site")], "score", "“Grades, lowest first”"),
        ([("positive", "7")], "label", "has no value '7'"),
        ([("time", "level")], "time", "“Horizon”"),
        ([("weight", "site")], "weight", "not a number"),
        ([("sheet", "x")], "sheet", "“Sheet” does not apply"),
    ],
)
def test_an_error_names_its_choice_in_the_pages_terms(served, options, beside, words):
    english, japanese = (served.ask("report", [*OF_SMALL, *options], SMALL, language=each) for each in ("en", "ja"))
    assert words in english["problem"]
    for each in (english, japanese):
        assert each["beside"] == beside
        assert "--" not in each["problem"]
    assert re.search("[ぁ-ん]", japanese["problem"])


def test_the_reports_notes_are_in_the_pages_terms_too(served):
    report = served.ask("report", [*OF_SMALL, ("at-sensitivity", "90%")], SMALL)["report"]
    assert "use “Its lower confidence limit” under “What must meet the goal”" in report
    assert not re.search(r" --[a-z]", re.search(r'<script id="data".*', report)[0])


def test_long_work_reports_progress_and_hanging_up_ends_it(tmp_path):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(
        {"ill": rng.integers(2, size=40_000), "level": rng.random(40_000), "site": np.arange(40_000) % 997}
    )
    with Served(tmp_path) as served:
        response = served.start("report", [*OF_SMALL, ("by", "site")], rows.write_csv().encode())
        assert next(each for each in map(json.loads, response) if each["share"])["share"] < 1
        response.close()
        # There is one worker, which would be busy for many minutes.
        assert served.ask("columns", [], SMALL)["guess"]["label"] == "ill"
    assert served.process.returncode == 0


def test_a_port_that_is_taken(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "it is taken" in run("app --no-browser --port", taken.getsockname()[1], status=2).stderr
    assert "65,535" in run("app --no-browser --port 70000", status=2).stderr


def test_every_choice_is_an_option_of_a_command_and_the_example_is_the_manuals():
    commands = evaluate_command, matrix, sweep
    assert {f"--{flag}" for flag in choices.CHOICES} <= {each.opts[0] for one in commands for each in one.params}
    assert page.asset(page.EXAMPLE) == (EXAMPLES / "wdbc.csv").read_text("utf-8")


def test_the_columns_show_what_would_mislead(served):
    rows = "".join(f"{i % 2},{-999 if i == 3 else i / 7},{i + 1},{i},{-i}\n" for i in range(30))
    found = served.ask("columns", [], content := f"ill,crp,n,a b,a  b\n{rows}".encode())
    assert found["guess"]["frequency"] is None
    assert found["columns"][1]["described"][1] == "-999 to 4.14286"
    assert found["notes"] == [
        "'crp' holds -999, far from its other values. If that means missing, "
        "use 'crp=-999' under “Values that mean missing”."
    ]
    assert "--score 'a  b'" in served.ask("report", [("label", "ill"), ("score", "a  b")], content)["command"]
    assert "names look like data" in served.ask("columns", [], rows.encode())["notes"][0]
