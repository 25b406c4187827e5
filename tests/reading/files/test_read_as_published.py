"""Tables as they are published: with units, repeated columns, grouped counts and headings in words."""

import json

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import baserate as br

STUDIES = [(1190, 200, 50, 2000), (45, 20, 5, 80), (30, 9, 14, 1400), (70, 61, 8, 150)]


def saved(rows, path, separator=","):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.create_sheet("Notes").append(["See the paper."])
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        quoted = ([f'"{cell}"' if separator in str(cell) else str(cell) for cell in row] for row in rows)
        path.write_text("".join(separator.join(row) + "\n" for row in quoted), "cp932")
    return path


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("options", [{"indeterminate": "QNS"}, {"order": [1, 2, 3, 4], "indeterminate": "QNS"}])
@pytest.mark.parametrize(("above", "undecided"), [(["", "mg/dL"], 1), (["(0/1)", "(mg/dL)"], 1), (["", "QNS"], None)])
def test_a_row_of_units_above_indeterminate_results(tmp_path, suffix, options, above, undecided):
    path = saved([["y", "s"], above, [1, 4], [0, 1], [1, "QNS"], [1, 2], [0, 3]], tmp_path / f"a.{suffix}")
    curve = br.from_scores("y", "s", data=path, nan_policy="omit", **options)
    assert curve.roc_auc == 0.75
    assert ("skipped_rows" in [note.code for note in curve.notes]) == bool(undecided)


def test_a_unit_is_not_suggested_as_a_result():
    with pytest.raises(br.InputError, match="mg/dL") as refusal:
        br.from_scores([1, 0, 1], ["0.5", "mg/dL", "2"])
    assert "indeterminate" not in str(refusal.value)


@pytest.mark.parametrize("source", ["csv", "xlsx", "pandas", "arrow", "jsonl"])
@pytest.mark.parametrize("last", [3, 3.5])
def test_a_column_that_is_there_twice(tmp_path, source, last):
    header, rows = (
        ["y", "s", "y", "s"],
        [["yes", 4, "yes", 4], ["no", 1, "no", 1], ["yes", 2, "yes", 2], ["no", 3, "no", last]],
    )
    data = tmp_path / f"a.{source}"
    if source == "pandas":
        data = pd.DataFrame(rows, columns=header)
    elif source == "arrow":
        data = pa.table(list(map(list, zip(*rows, strict=True))), header)
    elif source == "jsonl":
        lines = (
            ", ".join(f'"{key}": {json.dumps(cell)}' for key, cell in zip(header, row, strict=True)) for row in rows
        )
        data.write_text("".join(f"{{{line}}}\n" for line in lines))
    else:
        saved([header, *rows], data)
    if last == 3:
        assert br.from_scores("y", "s", data=data).roc_auc == 0.75
    else:
        with pytest.raises(br.InputError, match="'s' is there more than once, as columns 2, 4"):
            br.from_scores("y", "s", data=data)


@pytest.fixture(scope="module")
def pooled():
    return br.pool(dict(zip(["tp", "fp", "fn", "tn"], zip(*STUDIES, strict=True), strict=True)))


@pytest.mark.parametrize(
    ("suffix", "separator", "mark", "header"),
    [
        ("csv", ",", ",", ["True positives", "False positives", "False negatives", "True negatives"]),
        ("csv", ";", ".", ["TP (n)", "false_pos", "False-negative (FN)", "tn"]),
        ("csv", "\t", ",", ["真陽性", "偽陽性", "偽陰性", "真陰性"]),
        ("xlsx", "", ",", ["真陽性数", "偽陽性（FP）", "偽陰性 (n)", "No. of true negatives"]),
    ],
)
@pytest.mark.parametrize("study", [None, "Paper"])
def test_studies_with_grouped_counts_under_headings_in_words(tmp_path, pooled, suffix, separator, mark, header, study):
    rows = [[f"S{i}", *(f"{n:,}".replace(",", mark) for n in cells), 0.9] for i, cells in enumerate(STUDIES)]
    path = saved([["Paper", *header, "True positive rate"], *rows], tmp_path / f"a.{suffix}", separator)
    found = br.pool(path, study=study)
    assert (found.sensitivity, found.specificity) == (pooled.sensitivity, pooled.specificity)


def test_a_frequency_is_whole_too_but_three_zeros_could_be_decimals(tmp_path):
    def read(*counts):
        path = saved([["y", "s", "n"], [1, 2, counts[0]], [0, 1, counts[1]]], tmp_path / "a.csv", ";")
        return br.from_scores("y", "s", data=path, frequency="n").n_positive

    assert (read("1,190", "2,000"), read("1,000", "7"), read("1.190", "7")) == (1190, 1000, 1190)
    with pytest.raises(br.InputError, match="decimal mark or a thousands"):
        read("1,000", "7,000")
