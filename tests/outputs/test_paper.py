"""A paper's tables and its methods text."""

import re
from xml.etree import ElementTree

import docx
import numpy as np
import openpyxl
import polars as pl
import pytest
import twins
from scipy.stats import binomtest

import baserate as br

WORKBOOK = twins.WDBC.with_suffix(".xlsx")
CANCER = "evaluate", WORKBOOK, "--label diagnosis --positive malignant --score radius"


def word_tables(path):
    return [[[cell.text for cell in row.cells] for row in table.rows] for table in docx.Document(path).tables]


def prose(result, tmp_path, **options):
    """The Word file's methods text, and its references."""
    br.write_table(result, tmp_path / "t.docx", **options)
    text = "\n".join(paragraph.text for paragraph in docx.Document(tmp_path / "t.docx").paragraphs)
    return re.split("\n(?:Methods|References|方法|文献)\n", text)[1:]


def test_the_example_workbook_holds_the_example_data():
    rows = list(openpyxl.load_workbook(WORKBOOK).active.values)
    assert [row[1:] for row in rows[1:]] == pl.read_csv(twins.WDBC).rows()


def test_every_format_holds_the_same_true_numbers(run, tmp_path):
    for suffix in ("docx", "xlsx", "md", "tex"):
        run(*CANCER, "--score texture --threshold radius=15 --prevalence 1% --table", tmp_path / f"t.{suffix}")
    data = pl.read_csv(twins.WDBC)
    y, radius = (data["diagnosis"] == "malignant").to_numpy(), data["radius"].to_numpy()
    hits = int((radius[y] >= 15).sum())
    low, high = binomtest(hits, 212).proportion_ci()
    (heads, first, second), differences, *_ = word_tables(tmp_path / "t.docx")
    cells = dict(zip(heads, first, strict=True))
    assert cells["Sensitivity"] == f"{hits / 212:.1%}\n({100 * low:.1f}–{100 * high:.1f})\n{hits}/212"
    assert cells["PPV at 1%"].startswith(f"{twins.ppv(*twins.rates(y, radius, 15), 0.01):.1%}\n(")
    assert cells["ROC area"].startswith(f"{twins.wins(y, radius).mean():.3f}\n(")
    assert (cells["Cut-off"], second[0], differences[1][:2]) == (
        "≥ 15",
        "texture",
        ["radius minus texture", "ROC area"],
    )
    sheets = [list(map(list, sheet.values)) for sheet in openpyxl.load_workbook(tmp_path / "t.xlsx")]
    assert sheets[0][1:4] == [heads, first, second]
    assert sheets[1][1:3] == differences[:2]
    for suffix in ("md", "tex"):
        text = re.sub(r"\\(?=%)", "", (tmp_path / f"t.{suffix}").read_text("utf-8")).replace("--", "–")
        assert all(line in text for cell in first[3:] for line in cell.splitlines())


@pytest.mark.parametrize("prevalences", [[0.05], [0.001, 0.01, 0.05, 0.1, 0.2]])
def test_a_split_table_keeps_each_pair_of_measures_together(tmp_path, prevalences):
    found = br.evaluate("diagnosis", "radius", data=twins.WDBC, pos_label="malignant", prevalences=prevalences)
    br.write_table(found, tmp_path / "t.tex")
    br.write_table(found, tmp_path / "t.docx")
    latex = re.findall(r"\\hline\n(.*)\n\\hline\n.*\n\\hline", (tmp_path / "t.tex").read_text("utf-8"))
    assert len(latex) > 1
    for heads in (latex, [" ".join(table[0]) for table in word_tables(tmp_path / "t.docx")]):
        assert "".join(heads).count("NPV") == len(prevalences) + 1
        assert all(each.count("PPV") == each.count("NPV") and each.count("LR") != 1 for each in heads)


def test_names_stay_text(tmp_path):
    name, (y, scores) = "=1+1 <b>|$x_&%\\input{a}\x1b", twins.sample(0, 60)
    shown, found = name.replace("\x1b", "\\x1b"), br.evaluate(y, {name: scores, "007": -scores})
    for suffix in ("docx", "xlsx", "md", "tex"):
        br.write_table(found, tmp_path / f"t.{suffix}")
    assert [row[0] for row in word_tables(tmp_path / "t.docx")[0][1:]] == [shown, "007"]
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [(sheet[at].value, sheet[at].data_type) for at in ("A3", "A4")] == [(shown, "s"), ("007", "s")]
    assert r"\<b\>\|" in (tmp_path / "t.md").read_text("utf-8")
    assert r"\$x\_\&\%\textbackslash{}input\{a\}" in (tmp_path / "t.tex").read_text("utf-8")


@pytest.mark.parametrize("name", ["a\ufffe\uffffb", "<r>a&b</r>"])
def test_files_of_xml_are_well_formed(tmp_path, name):
    y, scores = twins.sample(0, 60)
    found, shown = br.evaluate(y, {name: scores, "b": -scores}), ascii(name)[1:-1]
    for suffix in ("docx", "xlsx"):
        br.write_table(found, tmp_path / f"t.{suffix}")
    br.plot.overview(found, path=tmp_path / "f.svg", panels=["roc"])
    assert word_tables(tmp_path / "t.docx")[0][1][0] == shown
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").active["A3"].value == shown
    assert ElementTree.parse(tmp_path / "f.svg").getroot().tag.endswith("svg")


def test_every_kind_of_result_has_a_table(tmp_path):
    y, scores = twins.sample(0, 200)
    curves = {name: br.from_scores(y[part::2], scores[part::2]) for part, name in enumerate(("north", "south"))}
    results = [
        br.from_rates(sensitivity=0.9, specificity=0.8),
        br.from_counts(tp=9, fn=1, fp=20, tn=80),
        br.from_binormal(roc_auc=0.8),
        curves["north"],
        curves["north"].at_threshold(1),
        br.compare(y, {"a": scores, "b": -scores}),
        curves,
    ]
    for result in results:
        br.write_table(result, tmp_path / "t.docx", prevalences=[0.01])
        assert any(head.startswith("PPV") for head in word_tables(tmp_path / "t.docx")[0][0])
    assert [row[0] for row in word_tables(tmp_path / "t.docx")[0][1:]] == ["north", "south"]


def test_refusals_write_nothing(run, tmp_path):
    assert ".docx" in run(*CANCER, "--table", tmp_path / "t.doc", status=2).stderr
    assert "already in use" in run(*CANCER, "--table", WORKBOOK, status=2).stderr
    many = br.evaluate([1, 0] * 600, [2, 1] * 600, by=np.arange(1200) // 2)
    with pytest.raises(br.InputError, match="at most 500"):
        br.write_table(many, tmp_path / "t.docx")
    assert not list(tmp_path.iterdir())


def test_the_methods_account_for_every_subject(tmp_path):
    lines = [
        (1, 3.0, "a", 10),
        (1, 1.0, "a", 5),
        (0, 2.0, "a", 20),
        (0, 0.0, "a", 30),
        (0, 1.0, "no cases", 7),
        (1, 2.0, None, 4),
        (1, None, "a", 2),
        (None, 2.0, "a", 3),
    ]
    data = pl.DataFrame(lines, schema=["y", "s", "g", "n"], orient="row")
    found = br.evaluate("y", "s", data=data, by="g", frequency="n", nan_policy="omit", threshold=2)
    assert prose(found, tmp_path)[0].startswith(
        "The study included 81 participants. We excluded 3 with no reference result and 2 with a missing test result "
        "(2 with the condition and 0 without). We analysed the remaining 76: 19 with the condition and 57 without. The "
        "groups were: a, 15 with the condition and 50 without; no cases, 0 with the condition and 7 without. The other "
        "4 had no group"
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sample_weight": np.arange(200) % 4},
        {"derive_on": np.arange(200) < 90},
        {"cluster": np.arange(200) // 3},
        {"unverified": "reweight"},
    ],
)
def test_what_was_read_is_left_out_or_analysed(tmp_path, options):
    y, scores = (each.astype(float) for each in twins.sample(0, 200))
    y[::17], scores[5::23] = np.nan, np.nan
    text = prose(br.evaluate(y, scores, nan_policy="omit", intervals=False, **options), tmp_path)[0]
    read, lost, kept = re.match(
        r"The study included (\d+) \w+\. (.*?)\. We analysed the remaining (\d+)", text
    ).groups()
    lost = re.findall(r"(\d+) with", re.sub(r"\(.*?\)", "", lost))
    assert int(read) == 200 == sum(map(int, lost)) + int(kept)


def test_the_methods_describe_what_is_shown_and_no_more(tmp_path):
    y, scores = twins.sample(0, 600)
    two = {"a": scores, "b": scores + np.random.default_rng(1).normal(size=600)}
    text, references = prose(br.evaluate(y, two, threshold=0.5, prevalences=[0.01]), tmp_path)
    assert all(name in text for name in ("fixed in advance", "Tango", "DeLong", "paired Bayesian bootstrap"))
    named = br.evaluate(y, two, threshold=0.5, prevalences=[0.01], method=["mcnemar", "kosinski", "gu_pepe"])
    (tmp_path / "named").mkdir()
    assert all(name in prose(named, tmp_path / "named")[0] for name in ("Bonett and Price", "Kosinski", "Gu and Pepe"))
    assert not re.search("corrected|average precision|Youden|widened to allow", text)
    cited = [int(n) for group in re.findall(r"\[([\d,]+)\]", text) for n in group.split(",")]
    assert sorted(set(cited)) == [int(n) for n in re.findall(r"^\[(\d+)\]", references, re.MULTILINE)]
    text = prose(br.evaluate(y, scores, by=np.arange(600) % 12), tmp_path)[0]
    said = re.split(r"(?<=\.)\s", text)
    assert len(said) == len(set(said)) < 25
    assert "unless they are marked as apparent" in text
    assert not re.search("interval|seed", prose(br.evaluate(y, scores, threshold=1, intervals=False), tmp_path)[0])


def test_the_table_says_how_the_rows_were_weighted_and_gives_no_advice(tmp_path):
    y, scores = (each.astype(float) for each in twins.sample(0, 400))
    y[(scores < 0) & (np.arange(400) % 2 == 0)] = np.nan
    found = br.evaluate(y, scores, sample_weight=np.where(y == 1, 1, 9), unverified="omit")
    assert "partial_verification" in [note.code for note in found.notes]
    br.write_table(found, tmp_path / "t.md")
    share = (y == 1).sum() / ((y == 1).sum() + 9 * (y == 0).sum())
    for text in ((tmp_path / "t.md").read_text("utf-8"), prose(found, tmp_path)[0]):
        assert all(words in text for words in ("sampling weights", "effective counts", "may bias", f"{share:.1%}"))
        assert "unverified" not in text


def test_many_groups_still_get_their_differences(tmp_path):
    y, scores = twins.sample(0, 1500)
    br.write_table(br.evaluate(y, scores, by=np.arange(1500) % 15, threshold=0.5), tmp_path / "t.docx")
    assert [row[1] for row in word_tables(tmp_path / "t.docx")[1][1:]] == ["ROC area"] * 105


def test_the_japanese_file_holds_no_english_prose(run, tmp_path):
    run(
        *CANCER,
        "--score texture --derive-on cohort=training --prevalence 1% --language ja --table",
        tmp_path / "t.docx",
    )
    text = "\n".join(paragraph.text for paragraph in docx.Document(tmp_path / "t.docx").paragraphs).partition("文献")[0]
    assert "285例（疾患あり102例、疾患なし183例）を導出群" in text
    assert not re.search(r" the | and | with ", text)
    assert "感度" in word_tables(tmp_path / "t.docx")[0][0]
