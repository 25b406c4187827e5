"""A new file with one more column, and everything else as it was."""

import datetime
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import pytest
import xlwt

from baserate._jobs.recalibration.append import append_column
from baserate._reading.request import FileOptions
from baserate.errors import InputError


def halve(columns):
    scores = columns.numbers["p"]
    return np.where(False if scores.missing is None else scores.missing, np.nan, scores.values / 2)


def append(source, destination, name="new", compute=halve):
    return append_column(source, destination, score="p", name=name, compute=compute, options=FileOptions())


TEXTS = {
    "plain": ("id,p\n007,0.50\n008,NA\n", "id,p,new\n007,0.50,0.25\n008,NA,\n"),
    "no final newline": ("p\n1", "p,new\n1,0.5"),
    "titles and blanks": ("Title,\r\n\r\nid,p\r\n,\r\na,1\r\n\r\n", "Title,\r\n\r\nid,p,new\r\n,\r\na,1,0.5\r\n\r\n"),
    "decimal comma": ("sep=;\nid;p\ra;0,5\r", "sep=;\nid;p;new\ra;0,5;0,25\r"),
    "quoted decimal comma": ('p,x\n"0,5",a\n', 'p,x,new\n"0,5",a,"0,25"\n'),
    "lone column": ("p\n0,5\n", "p;new\n0,5;0,25\n"),
    "quoted newline": ('"p","x"\n1,"a\r\n""b"""\n', '"p","x",new\n1,"a\r\n""b""",0.5\n'),
    "trailing separators": ("id,p\na,1,,\nb,1,,\n", "id,p,new\na,1,0.5,,\nb,1,0.5,,\n"),
    "remark under no name": ("id,p,\na,1,again\nb,1,\n", "id,p,,new\na,1,again,0.5\nb,1,,0.5\n"),
    "short row": ("p,x,y\n1\n1,a,b\n", "p,x,y,new\n1,,,0.5\n1,a,b,0.5\n"),
    "row names": ('"id" "p"\n"1" "a" 1\n', '"id" "p" new\n"1" "a" 1 0.5\n'),
    "units and a footnote": ("id,p\n,(%)\na,1\n* see text\n", "id,p,new\n,(%)\na,1,0.5\n* see text\n"),
    "JSON Lines": (
        '{"p":0.50, "x":{"y":"}"}} \n\n{}\n',
        '{"p":0.50, "x":{"y":"}"}, "new": 0.25} \n\n{"new": null}\n',
    ),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("before", "after"), TEXTS.values(), ids=TEXTS)
def test_text_keeps_its_bytes(tmp_path, before, after, encoding):
    (tmp_path / "a").write_bytes(before.encode(encoding))
    append(tmp_path / "a", tmp_path / "b")
    assert (tmp_path / "b").read_bytes() == after.encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-32-be", "utf-32-le"])
def test_the_byte_order_is_kept(tmp_path, encoding):
    (tmp_path / "a").write_bytes("\ufeffx,p\n陽性,1\n".encode(encoding))
    append(tmp_path / "a", tmp_path / "b", "確率")
    assert (tmp_path / "b").read_bytes() == "\ufeffx,p,確率\n陽性,1,0.5\n".encode(encoding)


def test_cp932_keeps_characters_that_have_two_codes(tmp_path):
    row = "陽性".encode("cp932") + b"\xfb\xfc\xee\xe0\x87\x90,1"
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"x,p\n" + row + b"\n"))
    append(tmp_path / "a.csv.gz", tmp_path / "b.csv.gz", name="確率,新")
    assert gzip.decompress((tmp_path / "b.csv.gz").read_bytes()) == 'x,p,"確率,新"\n'.encode("cp932") + row + b",0.5\n"


@pytest.mark.parametrize(
    ("suffix", "write", "load"),
    [
        ("parquet", pa.parquet.write_table, pa.parquet.read_table),
        ("arrow", pa.feather.write_feather, pa.feather.read_table),
    ],
)
def test_columnar_files_keep_their_types(tmp_path, suffix, write, load):
    table = pa.table(
        {"p": pa.array([0.5, None], pa.float32()), "n": pa.array([1, None], pa.int8()), "day": [datetime.date.min] * 2}
    )
    write(table, tmp_path / f"a.{suffix}")
    append(tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}")
    assert load(tmp_path / f"b.{suffix}").equals(table.append_column("new", pa.array([0.25, None])))


def test_parquet_keeps_its_metadata_but_not_an_old_schema(tmp_path):
    metadata = {"study": "x", "org.apache.spark.sql.parquet.row.metadata": "{}"}
    pl.DataFrame({"p": [1.0]}).write_parquet(tmp_path / "a.parquet", metadata=metadata)
    append(tmp_path / "a.parquet", tmp_path / "b.parquet")
    assert pl.read_parquet_metadata(tmp_path / "b.parquet").keys() & metadata.keys() == {"study"}


def test_a_folder_becomes_one_file_outside_it(tmp_path):
    pl.DataFrame({"p": [1.0], "site": ["a"]}).write_parquet(tmp_path / "in", partition_by="site")
    append(tmp_path / "in", tmp_path / "b.parquet")
    assert pl.read_parquet(tmp_path / "b.parquet").rows() == [(1.0, "a", 0.5)]
    with pytest.raises(InputError, match="inside the folder"):
        append(tmp_path / "in", tmp_path / "in" / "b.parquet")


def test_xlsx_keeps_its_formulas_formats_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "Read me"
    sheet = book.create_sheet("data")
    for row in (["Title"], ["id", "p"], ["007", 0.5, "=B3*2"], [], ["008", "NA"], ["009", 1]):
        sheet.append(row)
    for reference in ("B3", "D3", "F3"):
        sheet[reference].number_format = "0%"
    book.save(tmp_path / "a.xlsx")
    append(tmp_path / "a.xlsx", tmp_path / "b.xlsx", name="=確率<")

    result = openpyxl.load_workbook(tmp_path / "b.xlsx")["data"]
    assert [row[:4] for row in result.values][1:] == [
        ("id", "p", None, "=確率<"),
        ("007", 0.5, "=B3*2", 0.25),
        (None, None, None, None),
        ("008", "NA", None, None),
        ("009", 1, None, 0.5),
    ]
    assert (result["D2"].data_type, result["B3"].number_format, result["F3"].number_format) == ("s", "0%", "0%")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(tmp_path / "b.xlsx") as new:
        assert [name for name in old.namelist() if old.read(name) != new.read(name)] == ["xl/worksheets/sheet2.xml"]


def test_spss_is_written_as_a_plain_table_with_a_note(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"id": ["007"], "p": [0.5]}), str(tmp_path / "a.sav"))
    assert [note.code for note in append(tmp_path / "a.sav", tmp_path / "b.csv")] == ["format_changed"]
    assert (tmp_path / "b.csv").read_text("utf-8-sig") == "id,p,new\n007,0.5,0.25\n"
    with pytest.raises(InputError, match=r"'\.csv', '\.parquet'"):
        append(tmp_path / "a.sav", tmp_path / "b.sav")


def test_xls_is_refused_with_the_way_out(tmp_path):
    book = xlwt.Workbook()
    book.add_sheet("a").write(0, 0, "p")
    book.save(str(tmp_path / "a.xls"))
    with pytest.raises(InputError, match="as xlsx or CSV"):
        append(tmp_path / "a.xls", tmp_path / "b.xls")


@pytest.mark.parametrize(
    ("destination", "name", "message"),
    [
        ("b.csv", "ID", "already has a column 'ID'"),
        ("b.csv", " ", "cannot be the name"),
        ("b.csv", "確率", "cannot be written in cp1252"),
        ("a.csv", "new", "already in use"),
        ("b.xlsx", "new", "End the name in"),
    ],
)
def test_a_refusal_leaves_nothing_behind(tmp_path, destination, name, message):
    (source := tmp_path / "a.csv").write_bytes(b"id,p\nZo\xeb,1\n")
    with pytest.raises(InputError, match=message):
        append(source, tmp_path / destination, name)
    assert list(tmp_path.iterdir()) == [source]
    assert source.read_bytes() == b"id,p\nZo\xeb,1\n"


@pytest.mark.parametrize("change", [lambda text: "p\n0.4\n0.2\n", lambda text: text[:3]])
def test_the_input_may_change_once_it_is_read(tmp_path, change):
    (source := tmp_path / "a.csv").write_text("p\n0.2\n0.4\n")

    def meddle(columns):
        source.write_text(change(source.read_text()))
        return halve(columns)

    append(source, tmp_path / "b.csv", compute=meddle)
    assert (tmp_path / "b.csv").read_text() == "p,new\n0.2,0.1\n0.4,0.2\n"


@pytest.mark.parametrize(
    "column",
    [
        pa.array([datetime.datetime(9999, 12, 31)]),
        pa.array([[{"at": datetime.datetime(1, 1, 2)}]]),
        pa.array([1], pa.decimal256(60)),
    ],
)
def test_a_column_that_would_change_is_named(tmp_path, column):
    table = pa.table({"p": [0.5], "other": column})
    pa.parquet.write_table(table, tmp_path / "a", use_deprecated_int96_timestamps=True, store_schema=False)
    with pytest.raises(InputError, match=r"'other' in .* cannot be copied unchanged"):
        append(tmp_path / "a", tmp_path / "b")


def test_a_time_zone_and_an_order_are_kept(tmp_path):
    grades = pd.Categorical(["mid"], ["low", "mid", "high"], ordered=True)
    table = pa.table(
        {
            "p": [0.5],
            "t": pa.array([0], pa.timestamp("us", "+05:30")),
            "g": pa.array(grades),
            "m": pa.array([{"a": 1}], pa.map_(pa.string(), pa.int8())),
        }
    )
    pa.parquet.write_table(table, tmp_path / "a")
    append(tmp_path / "a", tmp_path / "b")
    result = pa.parquet.read_table(tmp_path / "b")
    assert result["t"].equals(table["t"])
    assert result["g"].to_pandas().dtype == grades.dtype
