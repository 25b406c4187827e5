"""xlsx, xls and ods."""

import datetime
import re
import zipfile
from unittest.mock import Mock

import numpy as np
import openpyxl
import polars as pl
import pytest
import xlsxwriter
import xlwt
from python_calamine import CalamineError
from workbooks import save

from baserate._reading.files.read import read_file
from baserate._reading.request import FileOptions, Request
from baserate.errors import InputError

TABLE = [["label", "score"], [1, 0.92], [0, 0.125]]
FORMATS = ["xlsx", "xls", "ods"]


def edit(path, member, pattern, replacement):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    edited, n = re.subn(pattern, replacement, members[member].decode())
    assert n
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {member: edited}).items():
            archive.writestr(name, content)
    return path


def read(path, **options):
    return read_file(path, Request(["score"], ["label"], FileOptions(**options)))


def scores(path, **options):
    return read(path, **options).numbers["score"].values.tolist()


@pytest.mark.parametrize("kind", FORMATS)
def test_a_table_on_a_later_sheet_away_from_a1(tmp_path, kind):
    rows = [
        [],
        [None, None, "Title"],
        [None, None, "Label", "score "],
        [None, None, 1, 1.234],
        [],
        [None, None, "０", "0,5"],
    ]
    columns = read(save(tmp_path / f"a.{kind}", notes=[["Read me"]], blank=[], data=rows))
    assert columns.numbers["score"].values.tolist() == [1.234, 0.5]
    assert [str(value) for value in columns.categories["label"].values] == ["1", "０"]
    assert str(columns.where(1)) == "sheet 'data', row 6"
    assert [note.code for note in columns.notes] == ["guessed_sheet", "skipped_rows", "guessed_decimal"]


@pytest.mark.parametrize("kind", FORMATS)
def test_the_name_does_not_decide_the_format(tmp_path, kind):
    assert scores(save(tmp_path / f"a.{kind}", data=TABLE).rename(tmp_path / "a.csv")) == [0.92, 0.125]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_truncated_workbook(tmp_path, kind):
    path = save(tmp_path / f"a.{kind}", data=TABLE)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="truncated or corrupt"):
        read(path)


def test_sheets_that_both_fit_must_be_chosen_between(tmp_path):
    path = save(tmp_path / "a.xlsx", **{"Train": TABLE, "2024": TABLE[:2]})
    with pytest.raises(InputError, match=r"'Train', '2024' all have.*sheet='Train'"):
        read(path)
    assert [len(scores(path, sheet=sheet)) for sheet in ("train", 1, "2", "2024", 2024)] == [2, 2, 1, 1, 1]
    with pytest.raises(InputError, match="no sheet 0"):
        read(path, sheet=0)


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"a": [["x"]], "b": [["label", "value"]]}, "closest is 'b', with 'label', 'value'"),
        ({"a": []}, "empty"),
        ({"a": [*TABLE, [1, "#DIV/0!"]]}, "'#DIV/0!' at sheet 'a', row 4"),
        ({"a": [*TABLE, [None, "=B2*2"]]}, "formula with no stored result at sheet 'a', row 4"),
        ({"a": [*TABLE, [1, datetime.date(2024, 1, 2)]]}, "'2024-01-02' at sheet 'a', row 4"),
        ({"a": [*TABLE, [1, True]]}, "'True' at sheet 'a', row 4"),
        ({"a": [*TABLE, *[[1, 0.5]] * 1200, [1, "high"]]}, "'high' at sheet 'a', row 1204"),
    ],
)
def test_refusals_name_the_cause(tmp_path, sheets, message):
    with pytest.raises(InputError, match=message):
        read(save(tmp_path / "a.xlsx", **sheets))


def test_errors_matter_only_where_they_are_needed(tmp_path):
    columns = read(save(tmp_path / "a.xlsx", a=[*TABLE, ["#REF!", "#N/A", "#DIV/0!", "=1+1"]]))
    assert np.isnan(columns.numbers["score"].values[2])
    assert columns.categories["label"].values == [1, 0, "#REF!"]


def test_formulas_are_read_by_their_stored_results(tmp_path):
    def stored(result):
        path = save(tmp_path / "a.xlsx", a=[TABLE[0], [1, "=X1"], [0, "=X2"]])
        return edit(path, "xl/worksheets/sheet1.xml", r"</f><v ?/>|</f><v></v>", f"</f><v>{result}</v>")

    assert scores(stored(0.5)) == [0.5, 0.5]
    with pytest.raises(InputError, match="no stored result"):
        read(stored(0))


def test_an_error_in_an_ods(tmp_path):
    path = save(tmp_path / "a.ods", a=[*TABLE, [1, "#DIV/0!"]])
    marked = ' xmlns:calcext="urn:x" office:string-value="" calcext:value-type="error"><text:p>#DIV'
    with pytest.raises(InputError, match="'#DIV/0!' at sheet 'a', row 4"):
        read(edit(path, "content.xml", "><text:p>#DIV", marked))


def test_an_error_in_an_xls_is_told_from_an_empty_cell_and_its_merged_labels_are_filled(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("a")
    for i, j, value in ((1, 1, "label"), (1, 2, "score"), (2, 2, 0.5)):
        sheet.write(i, j, value)
    sheet.write_merge(2, 3, 1, 1, "ill")
    sheet.write(4, 1, "well")
    sheet.write(3, 2, 0.25)
    book.save(str(path := tmp_path / "a.xls"))
    assert read(path).categories["label"].codes.tolist() == [0, 0, 1]
    assert [note.code for note in read(path).notes] == ["merged_cells"]
    sheet.row(4).set_cell_error(2, "#DIV/0!")
    book.save(str(path))
    with pytest.raises(InputError, match="'#DIV/0!' at sheet 'a', row 5"):
        read(path)


@pytest.mark.parametrize("error", [AttributeError("gone"), CalamineError("not supported"), OSError(24, "Too many")])
def test_an_unknown_error_is_not_blamed_on_the_file(tmp_path, monkeypatch, error):
    monkeypatch.setattr("baserate._reading.files.book.Workbook.sheet", Mock(side_effect=error))
    with pytest.raises(InputError, match=f"does not know .{type(error).__name__}") as raised:
        read(save(tmp_path / "a.ods", a=TABLE))
    assert not re.search("corrupt|permissions", str(raised.value))
    assert raised.value.__cause__ is error


def test_a_label_merged_down_covers_its_rows(tmp_path):
    path = save(tmp_path / "a.xlsx", a=[TABLE[0], ["ill", 3], [None, 2], ["well", 1], [None, 0]])
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("A2:A3")
    book.save(path)
    columns = read(path)
    assert columns.categories["label"].codes.tolist() == [0, 0, 1, -1]
    assert [note.code for note in columns.notes] == ["merged_cells"]


def test_a_far_cell_is_refused_only_if_it_holds_something(tmp_path):
    book = openpyxl.load_workbook(path := save(tmp_path / "a.xlsx", a=TABLE))
    book.active["XFD1048576"].number_format = "0.0"
    book.save(path)
    assert scores(path) == [0.92, 0.125]
    book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(InputError, match="sheet 'a' spans more than the limit"):
        read(path)


def test_repeats_count_towards_the_size_of_an_ods(tmp_path):
    path = save(tmp_path / "a.ods", a=TABLE)
    with pytest.raises(InputError, match="spans more than the limit"):
        read(edit(path, "content.xml", "<table:table-row", '<table:table-row table:number-rows-repeated="99999999"'))


def test_the_unpacked_size_is_limited(tmp_path):
    with zipfile.ZipFile(path := save(tmp_path / "a.xlsx", a=TABLE), "a") as archive:
        archive.writestr("large", "")
        archive.getinfo("large").file_size = 2**30
    with pytest.raises(InputError, match="unpacked, it is larger than the limit of 1,024 MiB"):
        read(path)


def test_encrypted_workbooks(tmp_path):
    xlsx = tmp_path / "a.xlsx"
    xlsx.write_bytes(bytes.fromhex("d0cf11e0a1b11ae1").ljust(1024, b"\0") + "EncryptedPackage".encode("utf-16-le"))
    ods = edit(save(tmp_path / "a.ods", a=TABLE), "META-INF/manifest.xml", "</man", "<manifest:encryption-data/></man")
    xls = save(tmp_path / "a.xls", a=TABLE)
    # The record after the first becomes FILEPASS.
    xls.write_bytes(xls.read_bytes().replace(bytes.fromhex("e1000200b004"), bytes.fromhex("2f0002000100"), 1))
    for path in (xlsx, ods, xls):
        with pytest.raises(InputError, match="it is encrypted"):
            read(path)


def test_another_archive_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "label,score\n1,2\n")
    with pytest.raises(InputError, match="format is zip"):
        read(tmp_path / "a.zip")


def test_a_declared_totals_row_is_no_subject(tmp_path):
    frame = pl.DataFrame({"label": [0, 0, 1, 0, 1, 1], "score": [1, 2, 3, 4, 5, 6], "n": [1] * 6})
    frame.write_excel(tmp_path / "a.xlsx", column_totals=True)
    assert scores(tmp_path / "a.xlsx") == [1, 2, 3, 4, 5, 6]
    assert "row of totals, first at sheet 'Sheet1', row 8" in read(tmp_path / "a.xlsx").notes[0].message
    with xlsxwriter.Workbook(tmp_path / "b.xlsx") as book:
        columns = [{"header": "label", "total_string": "All"}, {"header": "score"}]
        book.add_worksheet().add_table("A1:B4", {"data": TABLE[1:], "columns": columns, "total_row": True})
    assert scores(tmp_path / "b.xlsx") == [0.92, 0.125]


def test_a_sum_of_the_rows_above_is_a_totals_row_but_a_running_sum_is_not(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([*TABLE, [1]]):
            sheet.write_row(i, 0, row)
        sheet.write_formula("B4", "=SUM(C2:C3)", None, 0.5)
        sheet.write_formula("A5", "=SUM(A$2:A$4)", None, 1)
        sheet.write_formula("B5", "=AVERAGE(B2:B4)", None, 0.515)
    assert scores(tmp_path / "a.xlsx") == [0.92, 0.125, 0.5]
    path = save(tmp_path / "a.ods", a=[*TABLE, [None, 7]])
    assert scores(edit(path, "content.xml", 'office:value="7"', r'\g<0> table:formula="of:=SUM([.B2:.B3])"')) == [
        0.92,
        0.125,
    ]


def test_a_single_formula_that_was_never_calculated(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([*TABLE, [1, "=B2*2"]]):
            sheet.write_row(i, 0, row)
    with pytest.raises(InputError, match="no stored result at sheet 'Sheet1', row 4"):
        read(tmp_path / "a.xlsx")


def test_an_ods_error_that_is_stored_as_zero(tmp_path):
    path = save(tmp_path / "a.ods", a=[*TABLE, [1, "#DIV/0!"]])
    edit(path, "content.xml", '"string"><text:p>#', '"float" office:value="0"><text:p>#')
    with pytest.raises(InputError, match="'#DIV/0!' at sheet 'a', row 4"):
        read(path)


def test_a_label_merged_down_in_an_ods(tmp_path):
    path = save(tmp_path / "a.ods", a=[TABLE[0], ["ill", 3], [None, 2], ["well", 1], [None, 0]])
    edit(path, "content.xml", "><text:p>ill", ' table:number-rows-spanned="2"><text:p>ill')
    assert read(path).categories["label"].codes.tolist() == [0, 0, 1, -1]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_header_over_two_rows_with_units_and_footnotes(tmp_path, kind):
    rows = [["id", "label", "Markers"], [None, None, "score", "other"], [None, None, "ng/mL", "U/L"]]
    rows += [["a", 1, 0.92, 3], ["b", 0, 0.125, 4], [], ["* Fasting"], [None, "Note: two were retested"]]
    columns = read(save(tmp_path / f"a.{kind}", a=rows))
    assert columns.numbers["score"].values.tolist() == [0.92, 0.125]
    assert ["row 3 was skipped" in columns.notes[0].message, "row 7 on" in columns.notes[1].message] == [True, True]


def test_a_value_filled_in_by_a_formula_keeps_its_row_but_an_uncalculated_zero_is_refused(tmp_path):
    def saved(*more):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            sheet = book.add_worksheet()
            for i, row in enumerate([*TABLE, [0], *more]):
                sheet.write_row(i, 0, row)
            sheet.write_formula("B4", "=MEDIAN(B2:B3)", None, 0.5225)
        return tmp_path / "a.xlsx"

    assert scores(saved()) == [0.92, 0.125, 0.5225]
    with pytest.raises(InputError, match="no stored result at sheet 'Sheet1', row 5"):
        read(saved([1, "=1/2"]))


@pytest.mark.parametrize("kind", FORMATS)
def test_a_text_that_might_have_a_point_between_thousands(tmp_path, kind):
    path = save(tmp_path / f"a.{kind}", a=[TABLE[0], [0, 950], [1, "1.200"]])
    with pytest.raises(InputError, match="could be a decimal mark"):
        read(path)
    assert scores(path, decimal=",") == [950, 1200]
