"""The promise covers what the manual shows, so the manual must show all that users are offered, and nothing else."""

import re

import catalogue
import manual
import pytest
from twins import ROOT, WDBC

import baserate as br
from baserate._formulas.measures import ALIASES, MEASURES

API = (ROOT / "docs/reference/api.md").read_text("utf-8")
MANUAL = " ".join(page.read_text("utf-8") for page in manual.PAGES)
CELLS = "--tp 26 --fp 14 --fn 15 --tn 58"
MARKER = "--label diagnosis --positive malignant --score concavity"


def members_in_the_manual(name):
    return set(
        re.findall(r"\w+", re.search(rf"::: baserate\.{name}\n +options:\n +members: \[(.*?)]", API, re.DOTALL)[1])
    )


def test_the_manual_lists_every_public_name_and_note():
    assert set(re.findall(r"::: baserate\.(\w+)\n", API)) == set(br.__all__) - {*br.errors.__all__, "__version__"}
    assert [code for code in catalogue.note_codes() if f"`{code}`" not in MANUAL] == []


def test_a_result_offers_the_members_that_the_manual_shows():
    y, scores = [1, 0, 1, 1, 0, 0], [0.9, 0.7, 0.6, 0.5, 0.2, 0.1]
    curve, table = br.from_scores(y, scores), br.from_counts(tp=26, fp=14, fn=15, tn=58)
    of_a_table = members_in_the_manual("ConfusionMatrix") | {*MEASURES, *ALIASES}
    results = [
        curve,
        curve.calibration(),
        curve.grey_zone(sensitivity=1, specificity=1),
        br.compare(y, {"a": scores, "b": scores[::-1]}),
        br.evaluate(y, scores),
        br.from_classes([0, 1, 2], [0, 1, 2]),
        br.load(ROOT / "tests/stored/decision_v1.json"),
        br.estimate_prevalence(table, tested_positive=30, tested=100),
        br.combine(table, table, rule="and"),
        br.pool(WDBC.with_name("studies.csv")),
        br.watch(y, scores, decision=ROOT / "tests/stored/decision_v1.json", period=y),
    ]
    for result in results:
        own = members_in_the_manual(type(result).__name__)
        assert set(dir(result)) == own | (of_a_table if isinstance(result, br.ConfusionMatrix) else set())
        assert all(hasattr(type(result), name) or name in vars(result) for name in own)
    assert set(dir(table)) == of_a_table
    assert set(dir(curve.at_threshold(0.5))) == of_a_table | members_in_the_manual("CutOff")


def test_only_a_cut_off_on_a_score_can_be_saved():
    table = br.from_counts(tp=26, fp=14, fn=15, tn=58)
    others = table, br.combine(table, table, rule="or"), br.pool(WDBC.with_name("studies.csv"))
    assert not any(hasattr(each, "save") for each in others)
    assert br.from_scores([1, 0], [2, 1]).at_threshold(2).at_prevalence(0.1).save


@pytest.mark.parametrize(
    "command",
    [
        ("sweep", "--sensitivity 0.9 --specificity 0.8"),
        ("matrix", CELLS),
        ("estimate", CELLS, "--tested-positive 30 --tested 100"),
        ("evaluate", WDBC, MARKER, "--no-intervals"),
        ("classes", WDBC, "--label diagnosis --score benign=texture --score malignant=radius --no-intervals"),
        ("patient", CELLS),
        ("combine", "--first tp=9,fp=2,fn=1,tn=8 --second sensitivity=0.9,specificity=0.8 --rule or --prevalence 1%"),
        ("pool", WDBC.with_name("studies.csv")),
        ("plan", "--roc-auc 0.8"),
        ("sample", WDBC, "--score radius --labels 50 --output todo.csv"),
        ("watch", WDBC, "--score radius --period diagnosis --decision", ROOT / "tests/stored/decision_v1.json"),
    ],
    ids=lambda command: command[0],
)
def test_the_keys_of_a_row_are_those_in_the_manual(run_json, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/reference/output.md").read_text("utf-8")

    def listed(name):
        (keys,) = re.findall(
            rf"^\| [^|]*`{name}`[^|]* \| (.*) \|$", page.partition("## Notes")[0].partition("## JSON")[2], re.MULTILINE
        )
        found = set(re.findall(r"`(\w+)`", keys)) - {"matrix", "_low", "_high"}
        if name == "patient":
            found |= {key + end for key in ("post_test_probability", "lr", "share") for end in ("_low", "_high")}
        if name == "watch":
            found |= {
                key + end
                for key in re.findall(r"`(\w+)`", keys.split(";")[1])
                if key[0] != "_"
                for end in ("_low", "_high")
            }
        return found | listed("matrix") if keys.startswith("Those") else found

    assert {frozenset(row) for row in run_json(*command)["rows"]} == {frozenset(listed(command[0]))}
