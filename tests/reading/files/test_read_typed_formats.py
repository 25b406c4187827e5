"""Parquet, Arrow, JSON Lines, SPSS, Stata and SAS."""

import gzip
import io
import os
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import baserate as br
from baserate._reading.files.columnar import parquet_files, scan_parquet
from baserate._reading.files.read import read_file
from baserate._reading.request import Request
from baserate.errors import InputError

FRAME = pl.DataFrame({"Label": ["ill", "well"], "score": [0.75, 0.125]})
WRITERS = {
    "parquet": FRAME.write_parquet,
    "arrow": FRAME.write_ipc,
    "arrow stream": FRAME.write_ipc_stream,
    "jsonl": FRAME.write_ndjson,
    "sav": lambda path: pyreadstat.write_sav(FRAME.to_pandas(), str(path)),
    "zsav": lambda path: pyreadstat.write_sav(FRAME.to_pandas(), str(path), compress=True),
    "por": lambda path: pyreadstat.write_por(FRAME.to_pandas().rename(columns=str.upper), str(path)),
    "dta": lambda path: pyreadstat.write_dta(FRAME.to_pandas(), str(path)),
    "old dta": lambda path: FRAME.to_pandas().to_stata(path, version=114),
    "xpt": lambda path: pyreadstat.write_xport(FRAME.to_pandas(), str(path)),
}


def read(path, score="score"):
    return read_file(path, Request([score], ["label"]))


def rows(columns):
    labels, (scores,) = columns.categories["label"], columns.numbers.values()
    missing = np.isnan(scores.values) | (False if scores.missing is None else scores.missing)
    return [
        (None if code < 0 else labels.values[code], None if gap else value)
        for code, value, gap in zip(labels.codes, scores.values.tolist(), missing, strict=True)
    ]


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_from_a_file_and_a_pipe(tmp_path, monkeypatch, kind):
    WRITERS[kind](tmp_path / "data")
    path = (tmp_path / "data").rename(tmp_path / "data [1]")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert rows(read(path)) == rows(read("-")) == [("ill", 0.75), ("well", 0.125)]


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_truncated(tmp_path, kind):
    WRITERS[kind](path := tmp_path / "data")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=r"is truncated|not truncated"):
        read(path)


@pytest.mark.parametrize(("kind", "lost"), [("xpt", 60), ("arrow stream", 8)])
def test_formats_that_do_not_count_their_rows_cut_near_the_end(tmp_path, kind, lost):
    WRITERS[kind](path := tmp_path / "data")
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(InputError, match="is truncated"):
        read(path)


def write_parts(folder, parts):
    for name, columns in parts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame(columns).write_parquet(folder / name)


def test_a_partitioned_folder(tmp_path):
    folder = tmp_path / "run=3" / "out [1]"
    parts = {
        "label=0/site=a%2Fb/part-0.parquet": {"score": [0.1], "*": [1]},
        "label=0/site=a%2Fb/part-1": {"*": [1], "score": [0.2]},
        "label=1/site=c/part-0.parquet": {"*": [1], "score": [0.3]},
        "label=__HIVE_DEFAULT_PARTITION__/site=c/part-0.parquet": {"score": [0.4], "*": [1]},
    }
    write_parts(folder, parts | {name: {"x": [1]} for name in ("_temporary/a.parquet", ".a.parquet", "a.crc")})
    (folder / "_SUCCESS").touch()
    assert parquet_files(folder) == [folder / name for name in parts]
    assert rows(read(folder)) == [(0, 0.1), (0, 0.2), (1, 0.3), (None, 0.4)]
    frame = scan_parquet(folder, None).collect()
    assert (frame.columns, frame["site"][0]) == (["score", "*", "label", "site"], "a/b")


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"b.parquet": {"label": [1], "score": ["x"]}}, "differ in the columns 'score'"),
        ({"b.parquet": {"label": [1]}}, "differ in the columns 'score'"),
        ({"site=x/b.parquet": {"label": [1], "score": [0.5]}}, "differ in the columns 'site'"),
        ({"_delta_log/0.parquet": {"x": [1]}}, "Delta"),
    ],
)
def test_folders_that_are_not_one_table(tmp_path, parts, message):
    write_parts(tmp_path, {"a.parquet": {"label": [1], "score": [0.5]}} | parts)
    with pytest.raises(InputError, match=message):
        scan_parquet(tmp_path, ["label", "score", "site"])


def test_a_damaged_part_is_not_passed_over(tmp_path):
    FRAME.write_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.parquet").touch()
    with pytest.raises(InputError, match=r"b\.parquet.*truncated or corrupt"):
        read(tmp_path)


def test_other_paths_are_not_parquet(tmp_path):
    FRAME.write_csv(tmp_path / "a.csv")
    assert [parquet_files(path) for path in (tmp_path, tmp_path / "a.csv", tmp_path / "absent", "-")] == [None] * 4


def test_json_lines_may_vary_from_line_to_line(tmp_path):
    lines = '{"label": true, "score": 1.234}\r\n\r\n{"Score": "0,5", "label": null}\r\n{"label": "x", "other": [1]}'
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(lines.encode("utf-16")))
    columns = read(path)
    assert rows(columns) == [(True, 1.234), (None, 0.5), ("x", None)]
    assert str(columns.where(1)) == "line 3"


def test_json_keeps_large_integers_and_similar_keys_apart(tmp_path):
    (path := tmp_path / "a").write_text('{"label":1,"Score":7}\n{"label":0,"score":9007199254740993,"Score":7}\n')
    assert rows(read(path)) == [(1, None), (0, 2**53 + 1)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"label": 1, "score": 1}\n[1]\n', "line 2"),
        ('{"label": 1, "score": 1, "score": 2}\n', "more than once"),
        ('{"label": 1, "score": [1]}\n', "'score' holds a list or an object on line 1"),
        ('{"label": 1, "value": 1}\n', "no column 'score'.*'label', 'value'"),
    ],
)
def test_json_refusals(tmp_path, content, message):
    (tmp_path / "a").write_text(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a")


@pytest.fixture
def labelled(tmp_path):
    frame = pd.DataFrame({"label": [1, 2, 9, 3], "score": [0.5, 999, 0.25, -1], "test": [2, 1, 2, 1]})
    names = {1: "陽性", 2: "陰性"}
    pyreadstat.write_sav(
        frame,
        str(tmp_path / "a.sav"),
        variable_value_labels={"label": names | {9: "不明"}, "test": names, "score": {-1: "未測定"}},
        missing_ranges={"label": [9], "score": [{"lo": 900, "hi": 999}]},
    )
    return tmp_path / "a.sav"


def test_spss_value_labels_and_missing_values(labelled):
    columns = read(labelled)
    assert rows(columns) == [("陽性", 0.5), ("陰性", None), (None, 0.25), (3, None)]
    assert columns.categories["label"].stored == {"陽性": 1, "陰性": 2}
    assert [note.code for note in columns.notes] == ["value_labels"]


def test_a_test_coded_1_positive_2_negative_does_not_rank_backwards(labelled):
    assert read(labelled, "test").numbers["test"].values.tolist() == [0, 1, 0, 1]


def test_stata_value_labels_and_tagged_missing_values(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"label": [1, 2], "score": [0.5, "a"]}),
        str(tmp_path / "a.dta"),
        variable_value_labels={"label": {1: "ill", 2: "well"}},
        missing_user_values={"score": ["a"]},
    )
    assert rows(read(tmp_path / "a.dta")) == [("ill", 0.5), ("well", None)]


def test_sas_labels_come_from_the_catalogue_beside_the_file(tmp_path, monkeypatch):
    # pyreadstat cannot write these two formats, so its readers are stood in for.
    metadata = SimpleNamespace(
        column_names=["label", "score"],
        variable_value_labels={},
        variable_storage_width={"label": 8, "score": 8},
        readstat_variable_types={"label": "double", "score": "double"},
        variable_to_label={"label": "DX"},
        value_labels={"DX": {1.0: "ill"}},
    )
    for reader in ("read_sas7bdat", "read_sas7bcat"):
        monkeypatch.setattr(pyreadstat, reader, lambda *_, **__: ({"label": [1.0], "score": [0.5]}, metadata))
    (tmp_path / "a.sas7bdat").write_bytes(bytes(12) + bytes.fromhex("c2ea8160b31411cf"))
    (tmp_path / "formats.sas7bcat").touch()
    assert rows(read(tmp_path / "a.sas7bdat")) == [("ill", 0.5)]


def test_a_missing_extra_gives_the_command(labelled, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r'pip install "baserate\[stats\]"'):
        read(labelled)


@pytest.mark.parametrize("content", [b"PARE\x15\0\0\0PARE", b"\x1c" + bytes(7) + b"ENCRYPTEDSAV\x15"])
def test_encrypted_files(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match="it is encrypted"):
        read(tmp_path / "a")


@pytest.mark.parametrize("kind", ["dta", "float16"])
def test_a_narrow_float_meets_its_own_threshold(tmp_path, kind):
    frame = pd.DataFrame({"y": [1, 1, 1, 0, 0, 0], "s": np.array([0.9, 0.7, 0.7, 0.7, 0.2, 0.1], np.float32)})
    if kind == "dta":
        frame.to_stata(tmp_path / "a")
    else:
        pl.DataFrame({"y": frame["y"], "s": frame["s"].to_numpy().astype(np.float16)}).write_parquet(tmp_path / "a")
    curve = br.from_scores("y", "s", data=tmp_path / "a")
    assert (curve.at_threshold(0.7).counts.tp, curve.at_threshold(0.7).counts.fp) == (3, 1)
    assert curve.at_threshold(0.1).counts.fp == 3


def test_a_short_sas_number_is_what_was_typed(tmp_path):
    scores = [0.7, -0.1, 123.4, 5]
    pyreadstat.write_xport(pd.DataFrame({"label": 1.0, "score": scores}), str(tmp_path / "a"), file_format_version=5)
    content = (tmp_path / "a").read_bytes()
    # LENGTH score 4: the variable's width is 4 bytes before its name, and each row loses its last 4.
    width, start = content.index(b"score") - 4, content.index(b"OBS     HEADER") + 60
    body = b"".join(content[start + 16 * i :][:12] for i in range(4)).ljust(80)
    (tmp_path / "a").write_bytes(content[:width] + b"\0\4" + content[width + 2 : start] + body)
    assert pyreadstat.read_xport(str(tmp_path / "a"))[0]["score"][0] < 0.7
    assert read(tmp_path / "a").numbers["score"].values.tolist() == scores


@pytest.mark.parametrize("given", ["table/day=1", "."])
def test_a_folder_inside_or_above_a_versioned_table(tmp_path, given):
    write_parts(tmp_path, {"table/day=1/a.parquet": FRAME.to_dict(), "table/_delta_log/0.parquet": {"x": [1]}})
    with pytest.raises(InputError, match=r"table' is a versioned table"):
        read(tmp_path / given)


@pytest.mark.parametrize("stream", [False, True])
def test_an_unused_column_that_polars_cannot_hold(tmp_path, stream):
    unused = {"t": pa.array([0, 1], pa.timestamp("us", "+05:30")), "d": pa.array([1, 2], pa.decimal256(60))}
    pq.write_table(pa.table({"y": [1, 0], "s": [2, 1], **unused}), tmp_path / "a")
    assert br.from_scores("y", "s", data=tmp_path / "a", stream=stream).roc_auc == 1
    assert stream or len(br.evaluate("y", "s", data=tmp_path / "a", by="t").notes) > 1
    assert "POLARS_IGNORE_TIMEZONE_PARSE_ERROR" not in os.environ
    with pytest.raises(InputError, match="more than 38 digits"):
        br.from_scores("y", "d", data=tmp_path / "a", stream=stream)


def test_more_rows_than_polars_counts(tmp_path):
    """One row group, listed 257 times."""
    listed, footer = [], io.BytesIO()
    table = pa.table(dict.fromkeys("ys", np.zeros(1 << 24, np.int8)))
    pq.write_table(table, path := tmp_path / "a", row_group_size=1 << 24, metadata_collector=listed)
    for _ in range(256):
        listed[0].append_row_groups(pq.read_metadata(path))
    listed[0].write_metadata_file(footer)
    content = path.read_bytes()
    path.write_bytes(content[: -8 - int.from_bytes(content[-8:-4], "little")] + footer.getvalue()[4:])
    with pytest.raises(InputError, match=r"more than 4,294,967,295 rows.*polars\[rt64\]"):
        br.from_scores("y", "s", data=path)
