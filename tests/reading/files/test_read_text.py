"""Delimited text, as people save it."""

import codecs
import csv
import gzip
import io
import pickle
import sys

import numpy as np
import pytest

from baserate._reading.files import source, text
from baserate._reading.files.read import read_file
from baserate._reading.request import FileOptions, Request
from baserate._reading.spelling import is_missing
from baserate._wording.messages import speaking
from baserate.errors import InputError

CLEAN = "id,label,score\nP1,1,0.92\nP2,0,0.125\nP3,1,0.6\n"


@pytest.fixture
def read(tmp_path):
    def read(content, label="label", score="score", name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, Request([score], [label], FileOptions(**options)))

    return read


def rows(columns):
    (labels,), (scores,) = columns.categories.values(), columns.numbers.values()
    missing = np.isnan(scores.values) | (False if scores.missing is None else scores.missing)
    return [
        (None if code < 0 or is_missing(labels.values[code]) else labels.values[code], None if gap else value)
        for code, value, gap in zip(labels.codes, scores.values.tolist(), missing, strict=True)
    ]


def codes(columns):
    return [note.code for note in columns.notes]


ORDINARY = {
    "clean": (CLEAN, []),
    "no final newline": (CLEAN.rstrip(), []),
    "CRLF": (CLEAN.replace("\n", "\r\n"), []),
    "CR": (CLEAN.replace("\n", "\r"), []),
    "CR CR LF": (CLEAN.replace("\n", "\r\r\n"), []),
    "Ctrl-Z": (CLEAN + "\x1a", []),
    "BOM": ("\ufefflabel,score\n1,0.92\n0,0.125\n1,0.6\n", []),
    "gzip": (gzip.compress(CLEAN.encode()), []),
    "UTF-16": (CLEAN.encode("utf-16"), ["guessed_encoding"]),
    "UTF-16, big-endian": (("\ufeff" + CLEAN).encode("utf-16-be"), ["guessed_encoding"]),
    "UTF-32": (CLEAN.encode("utf-32"), ["guessed_encoding"]),
    "tab": (CLEAN.replace(",", "\t"), ["guessed_separator"]),
    "bar": (CLEAN.replace(",", "|"), ["guessed_separator"]),
    "semicolon": (CLEAN.replace(",", ";").replace(".", ","), ["guessed_separator", "guessed_decimal"]),
    "sep line": ("sep=;\n" + CLEAN.replace(",", ";"), []),
    "titles": ('Study "A", 2024; draft\n,,\n\n' + CLEAN, ["skipped_rows"]),
    "title named as a column": ("score\n" + CLEAN, ["skipped_rows"]),
    "blank rows": ("\n" + CLEAN.replace("P2", "\n,,\n , ,\nP2") + ",,\n\n", []),
    "blank rows of full width": (CLEAN.replace("P2", ',,\n"","",""\nP2'), []),
    "trailing separators": (CLEAN.replace("\n", ",\n"), []),
    "trailing separators below the header": (CLEAN.replace("\n", ",\n").replace("score,", "score"), []),
    "one trailing separator": (CLEAN.replace("0.6", "0.6,"), []),
    "remark under no name": (CLEAN.replace("\n", ",\n").replace("0.6,", "0.6,again"), []),
    "names spelt otherwise": (CLEAN.replace("label,score", " Label\u200b,ＳＣＯＲＥ "), []),
    "spaces before quotes": ('id, "label", "score"\n"a,b", "1", 0.92\nc, "0", 0.125\nd, "1", 0.6\n', []),
    "inch marks": (CLEAN.replace("P1", '5" wide').replace("P3", '6" wide'), []),
    "starts like zlib": (CLEAN.replace("P1", "x^1"), []),
    "starts like Parquet": (CLEAN.replace("id", "PAR1"), []),
    "NUL in an unused column": (CLEAN.replace("P2", "P\0"), []),
    "write.table": ('"label" "score"\n"1" 1 0.92\n"2" 0 0.125\n"7" 1 0.6\n', ["guessed_separator", "irregular_rows"]),
    "write.table and a blank line": (
        '"label" "score"\n"a" 1 0.92\n"b" 0 0.125\n"c" 1 0.6\n\n',
        ["guessed_separator", "irregular_rows"],
    ),
    "write.table with commas": ('"label","score"\n"a",1,0.92\n"b",0,0.125\n"c",1,0.6\n', ["irregular_rows"]),
    "write.table unquoted": (
        "label\tscore\n1\t1\t0.92\n2\t0\t0.125\n3\t1\t0.6\n",
        ["guessed_separator", "irregular_rows"],
    ),
    "aligned by spaces": ("label  score\n    1  0.92\n    0  0.125\n    1  0.6\n", ["guessed_separator"]),
    "header over two rows": (CLEAN.replace("id,label,score", "id,label,Marker\n,,score"), []),
    "lower names of other columns": (
        CLEAN.replace("score\n", "score,Age\n,,,years\n"),
        ["skipped_rows", "irregular_rows"],
    ),
    "units": (CLEAN.replace("score\n", "score\n,,ng/mL\n"), ["skipped_rows"]),
    "units of labels too": (CLEAN.replace("score\n", "score\n-,(0/1),10^3/µL\n"), ["skipped_rows"]),
    "dashes for units": (CLEAN.replace("score\n", "score\n\nNA,-,-\n"), ["skipped_rows"]),
    "write.table of a subset": (
        "label\tscore\n4\t1\t0.92\n9\t0\t0.125\n2\t1\t0.6\n",
        ["guessed_separator", "irregular_rows"],
    ),
    "more footnotes": (CLEAN + "Notes\n1) measured twice\nSource: Hospital A, 2020\n(3 rows)\n", ["skipped_rows"]),
    "footnotes": (CLEAN + '\n* Fasting\n"Abbreviations: a, b",,\nNote: a, b, c, and d', ["skipped_rows"]),
    "a Japanese footnote": (CLEAN + ",注：空腹時に測定,\n", ["skipped_rows"]),
    "unneeded duplicate": ("x,x,label,score\n,,1,0.92\n,,0,0.125\n,,1,0.6\n", []),
}


@pytest.mark.parametrize(("content", "notes"), ORDINARY.values(), ids=ORDINARY)
def test_an_ordinary_file_reads_as_the_clean_one(read, content, notes):
    columns = read(content)
    assert rows(columns) == [("1", 0.92), ("0", 0.125), ("1", 0.6)]
    assert codes(columns) == notes


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp932", ["陽性①", "陰性"]),
        ("cp932", ["有", "無"]),
        ("cp932", ["ﾖｳｾｲ", "ｲﾝｾｲ"]),
        ("cp1252", ["positif", "négatif"]),
        ("cp1252", ["auffällig", "unauffällig"]),
        ("cp1252", ["sí", "no"]),
        ("cp1252", ["Größe", "µg"]),
        ("cp1252", ["não", "infecção"]),
        ("cp1252", ["l’un", "élevé"]),
    ],
)
def test_the_encoding_is_told_from_the_labels_alone(read, encoding, labels):
    columns = read(f"label,score\n{labels[0]},1\n{labels[1]},2\n".encode(encoding))
    assert columns.categories["label"].values == labels
    assert encoding in columns.notes[0].message


@pytest.mark.parametrize("label", ["décédé", "≤1", "µ", "±", "有", "Größe"])
def test_valid_utf8_is_never_taken_for_another_encoding(read, label):
    columns = read(f"label,score\n{label},1\nb,2\n".encode())
    assert (columns.categories["label"].values, columns.notes) == ([label, "b"], ())


def test_the_encoding_is_decided_wherever_the_first_accent_is(read):
    ten_megabytes = ("P" * 995 + ",1,1\n") * 10_000
    assert rows(read((CLEAN + ten_megabytes + "P,陽性,2\n").encode("cp932")))[-1] == ("陽性", 2)


@pytest.mark.parametrize("encoding", ["utf-8", "cp932", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("shift", range(4))
def test_the_sample_does_not_end_inside_a_character(read, monkeypatch, encoding, shift):
    monkeypatch.setattr(text, "SAMPLE_BYTES", 400)
    label = "陽性です" if encoding == "cp932" else "陽性😷😷"
    content = "\ufeff" * encoding.endswith("e") + " " * shift + "label,score\n" + f"{label},1\n" * 100
    assert rows(read(content.encode(encoding))) == [(label, 1)] * 100


@pytest.mark.parametrize("encoding", ["utf-8", "cp932"])
def test_a_line_beyond_the_sample_that_does_not_decode_is_refused(read, monkeypatch, encoding):
    monkeypatch.setattr(text, "SAMPLE_BYTES", 400)
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    with pytest.raises(InputError, match=f"line 2002 is not valid {encoding}"):
        read(("label,score\n" + "陽性,1\n陰性,2\n" * 1000).encode(encoding) + b"\xe9,3\n")


@pytest.mark.parametrize(("content", "name"), [("判定,score\n陽性,1\n", "a.csv"), ('{"判定": "陽性"}\n', "a.jsonl")])
@pytest.mark.parametrize(("encoding", "given"), [("utf-8", None), ("cp932", None), ("cp932", "cp932")])
def test_an_absent_column_names_the_encoding(read, content, name, encoding, given):
    with speaking("en", command_line=True), pytest.raises(InputError, match=f"no column.* as {encoding}.*--encoding"):
        read(content.encode(encoding), name=name, encoding=given)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be", "utf-16", "utf-8-sig"])
def test_a_given_encoding_is_used(read, encoding):
    columns = read("label,µg\n±,1\n".encode(encoding), score="µg", encoding=encoding)
    assert (rows(columns), columns.notes) == ([("±", 1)], ())


@pytest.mark.parametrize("given", [None, "utf-16"])
def test_utf16_without_a_bom_needs_its_byte_order_named(read, given):
    with pytest.raises(InputError, match="encoding='utf-16-le'"):
        read(CLEAN.encode("utf-16-le"), encoding=given)


def test_damaged_utf8_is_placed_once_the_encoding_is_named(read):
    with pytest.raises(InputError, match="line 4 is not valid utf-8"):
        read("label,score\n陽性,1\n陰性,2\n".encode() + b"\xe9\x99,3\n", encoding="utf-8")


def test_overrides_leave_nothing_to_note(read):
    content = "метка:score\nда:1,234\n".encode("cp1251")
    columns = read(content, label="метка", encoding="cp1251", separator=":", decimal=",")
    assert (rows(columns), columns.notes) == ([("да", 1.234)], ())


def test_shift_jis_means_what_windows_writes(read):
    assert rows(read("label,score\n①,1\n".encode("cp932"), encoding="Shift_JIS")) == [("①", 1)]


def test_lines_are_physical(read):
    columns = read('Title\n\nid,label,score\n"two\nlines",1,1\n\nP2,0,2\n,,\nP3,1,3')
    where = pickle.loads(pickle.dumps(columns.where))
    assert [str(where(row)) for row in range(3)] == ["line 4", "line 7", "line 9"]


def test_missing_values_are_marked_and_none_is_a_label(read):
    columns = read("label,score\nNone,1\n-,NA\n NA ,2\n,3\n未測定,#N/A\n None ,\n")
    assert rows(columns) == [("None", 1), ("-", None), (None, 2), (None, 3), (None, None), ("None", None)]


def test_one_column_can_be_both_label_and_score(read):
    assert rows(read(CLEAN, score="label")) == [("1", 1), ("0", 0), ("1", 1)]


def test_a_comma_in_a_lone_column_is_a_decimal_mark(read):
    assert rows(read("score\n0,5\n12,25\n", label="score")) == [("0,5", 0.5), ("12,25", 12.25)]


@pytest.mark.parametrize(("late", "value"), [("５", 5), ("9007199254740993", 2**53 + 1), ("0.5", 0.5), ("n/a", None)])
def test_a_column_may_change_far_down(read, late, value):
    assert rows(read("label,score\n" + "0,1\n" * 2000 + f"1,{late}\n"))[-2:] == [("0", 1), ("1", value)]


def test_first_and_last_rows_that_only_lack_values_stay(read):
    assert rows(read("id,label,score\nP0,,\nP1,1,2\nP2,,\nSeen by Dr X,1,\n")) == [
        (None, None),
        ("1", 2),
        (None, None),
        ("1", None),
    ]


@pytest.mark.parametrize("content", [",,inf\nP1,1,2\n", ",,NA,x\nP1,1,2,y\n", "P1,1,2\nID:7,,\n"])
def test_rows_that_resemble_units_or_footnotes_stay(read, content):
    assert len(rows(read("id,label,score,other\n" + content))) == 2


@pytest.mark.parametrize("separator", "\t| ;")
@pytest.mark.parametrize(("mark", "other"), [".,", ",."])
def test_a_mark_that_might_be_between_thousands_is_refused(read, separator, mark, other):
    text = f"label score\n1 950\n0 300\n1 1{mark}200\n".replace(" ", separator)
    with pytest.raises(InputError, match=f"'1{mark}200' at line 4, where the mark could be"):
        read(text)
    assert [rows(read(text, decimal=each))[-1][1] for each in (mark, other)] == [1.2, 1200]


def test_another_value_settles_the_mark(read):
    assert codes(read("label\tscore\n1\t0.85\n1\t1.200\n")) == ["guessed_separator"]


def test_a_bare_share_among_percentages_is_refused(read):
    with pytest.raises(InputError, match="bare number at line 3"):
        read("label,score\n1,92%\n0,0.5\n")


@pytest.mark.parametrize(("late", "value"), [("５", 5), ("9007199254740993", 2**53 + 1), ("<0", -5e-324)])
def test_a_column_may_change_in_a_later_block(read, monkeypatch, late, value):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)
    assert rows(read("label,score\n" + "0,1\n" * 200 + f"1,{late}\n")) == [("0", 1)] * 200 + [("1", value)]


@pytest.mark.parametrize("neighbour", ["", "7,0\n", "\n", '"a,b",0\n'])
@pytest.mark.parametrize("split", ["8,1,0,73\n", "8,1,0,73,\n"])
def test_an_extra_field_is_refused_even_if_another_row_lacks_one(read, monkeypatch, split, neighbour):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    clean = "6,0,0.5\n" * 300
    with pytest.raises(InputError, match="fields on line 302"):
        read("id,label,score\n" + clean + split + neighbour + clean)


@pytest.mark.parametrize("line", ["x^,1", "\ufeffa,1", '"a,b",1', '"a\nb",1', "\na,1", ",1", "a"])
def test_any_record_may_start_a_block(line):
    expected = [[cell or None for cell in [*row, "", ""][:2]] for row in csv.reader(io.StringIO(f"{line}\nc,2\n"))]
    for strict in (False, True):
        cells = text.RecordBlock(f"{line}\nc,2\n".encode(), ",", 2).cells([0, 1], strict=strict)
        assert list(map(list, cells.rows())) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "cp932"])
@pytest.mark.parametrize(("early", "late"), [("\n", "\r\n"), ("\r\n", "\r\n"), ("\r\n", "\r"), ("\n", "\n")])
def test_the_encoding_and_line_ends_may_show_only_in_a_later_block(read, monkeypatch, encoding, early, late):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)
    content = ("label,score\n" + "no,1\n" * 90).replace("\n", early) + f"no,2{late}" * 40 + f"陽性です,3{late}" * 40
    columns = read(content.encode(encoding))
    assert rows(columns) == [("no", 1)] * 90 + [("no", 2)] * 40 + [("陽性です", 3)] * 40
    assert codes(columns) == ["guessed_encoding"] * (encoding == "cp932")


def test_labels_keep_their_meaning_from_block_to_block(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)
    labels = [*np.random.default_rng(0).choice(["a", " a", "b", ""], 300), *[""] * 60, *map(str, range(200))]
    columns = read("label,score\n" + "".join(f"{label},1\n" for label in labels))
    assert rows(columns) == [(label.strip() or None, 1) for label in labels]


def test_short_rows_are_noted(read):
    columns = read('label,score,remark\n1,0.5,"a,b"\n0,0.25\n')
    assert rows(columns) == [("1", 0.5), ("0", 0.25)]
    assert codes(columns) == ["irregular_rows"]
    assert "line 3" in columns.notes[0].message


@pytest.mark.parametrize("numbers", [["score"], []])
def test_ditto_marks_that_swallow_a_row_are_refused_but_a_remark_of_two_lines_is_read(tmp_path, numbers):
    def labels(text):
        (tmp_path / "a.csv").write_text(text)
        return read_file(tmp_path / "a.csv", Request(numbers, ["label"]))

    with pytest.raises(InputError, match="starts on line 2 takes in lines that look like rows"):
        labels('label,score,site\n1,0.5,"\n0,0.25,"\n0,0.7,x\n')
    found = labels('remark,label,score\n"one, two, three\nfour",1,0.5\nx,0,0.25\n')
    assert (found.categories["label"].codes.tolist(), found.notes) == ([0, 1], ())


REFUSED = {
    "extra field": (CLEAN.replace("0.125", "0,125"), "4 fields on line 3"),
    "extra field in every row": (CLEAN.replace(".", ","), "4 fields on line 2"),
    "extra field far down": (CLEAN + "P,1,1\n" * 3000 + "P,1,0,5\n", "4 fields on line 3005"),
    "split under no name": ("label,score,\n1,0,92\n", "3 fields on line 2"),
    "split before an empty cell": ("label,score,remark\n1,1,\n1,0,92,\n", "4 fields on line 3"),
    "unclosed quote": (CLEAN.replace("P2", '"P2'), "quote .* line 3"),
    "quote closed by the next": (CLEAN.replace("P1", '"P1').replace("P3", '"P3"'), "quote .* line 2"),
    "unclosed quote in the header": ('"' + CLEAN, "quote .* line 1"),
    "text": (CLEAN.replace("0.6", "high"), "'score' holds 'high' at line 4"),
    "repeated header": (CLEAN + CLEAN, "'score' holds 'score' at line 5"),
    "duplicate": ("label,score,score\n1,2,3\n", "more than once, as columns 2, 3"),
    "absent column": ("Title\nid,label,value\n1,2,3\n", "no column 'score'.*'id', 'label', 'value'"),
    "unknown separator": ("label:score\n1:2\n", "separator"),
    "ambiguous comma": ('label,score\n1,"1,234"\n', "'1,234' at line 2.*decimal='.' .* decimal=','"),
    "ambiguous point": ("label;score\n1;987\n1;1.234\n", "'1.234' at line 3"),
    "point beside decimal commas": ("label\tscore\tage\n1\t1.234\t1,5\n", "'1.234' at line 2"),
    "cut short": (CLEAN + "P4,1", "truncated.*line 5"),
    "truncated gzip": (gzip.compress(CLEAN.encode())[:-12], "truncated or corrupt"),
    "truncated UTF-16": (CLEAN.encode("utf-16")[:-1], "it is corrupt"),
    "no known encoding": (CLEAN.encode() + b"\x81,1,3\n", "name its encoding"),
    "binary": (bytes(range(256)), "not in a known format"),
    "HTML": ("<html><table>", "columns are '<html>"),
    "NUL in a label": (CLEAN.replace("P2,0", "P2,0\0"), "corrupt"),
    "a sector of zeros": (CLEAN.replace("P2", "\0" * 512), "corrupt"),
    "a mistake in the first row": (CLEAN.replace("0.92", "high"), "'high' at line 2"),
    "a slipped first row": ("id,score,label\nP0,a\nP1,1,a\n", "'a' at line 2"),
    "a mistake in the last row": (CLEAN + "Seen by Dr X,1,not done yet\n", "'not done yet' at line 5"),
    "numbered rows, decimal commas and a point": (
        "id,label,score,w\n1,1,0,9,1.5\n2,0,0,2,2.5\n3,1,1,4,1.5\n",
        "5 fields on line 2",
    ),
    "quoted ids and decimal commas": ('"id","label","score"\n"A",1,0,9\n"B",0,0,2\n', "4 fields on line 2"),
    "a last column with no name": ("id\tlabel\tscore\n1\t1\t0\t5\n2\t0\t1\t6\n3\t0\t1\t7\n", "4 fields on line 2"),
    "an empty cell between spaces": ("label score age\n1 0.5 50\n0  60\n", "Line 3 has fewer fields"),
    "a title with the names": ("Results for label and score\nlabel,value\n1,2\n", "no column 'score'"),
    "a first row below a limit": ("id,label,score\nP1,Cancer (stage IV),<LOD\nP2,well,2\n", "'<LOD' at line 2"),
    "cut short in a name": (CLEAN + "Ed van Dam", "truncated.*line 5"),
    "numbered rows and decimal commas": ("id,label,score\n1,1,0,92\n2,0,0,125\n", "4 fields on line 2"),
    "quoted numbers and decimal commas": ('"id","label","score"\n"1",0,0,5\n"2",1,1,7\n', "4 fields on line 2"),
    "a number under trailing commas": ("label,score,\n1,2,\n0,0,5\n", "3 fields on line 3"),
    "empty": ("", "empty"),
    "only blanks": (codecs.BOM_UTF8 + b" \n\n", "empty"),
    "only a header": ("label,score\n", "no rows"),
    "too many columns": ("label,score" + ",x" * source.COLUMNS + "\n1,2\n", "more columns than the limit"),
    "long line": (CLEAN + "x" * (source.LINE_BYTES + 1) + "\n" + CLEAN, "longer than the limit"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_an_endless_line_is_refused_without_being_unpacked(read):
    with pytest.raises(InputError, match="longer than the limit"):
        read(gzip.compress(b"1" * 2**20) * 10_000)


def test_long_fields_and_wide_files_within_the_limits_are_read(read):
    assert rows(read(f'label,score,text\n\n1,2,"{"x" * 200_000}"\n')) == [("1", 2)]
    assert rows(read("x," * 20_000 + "label,score\n" + "0," * 20_000 + "1,2\n")) == [("1", 2)]


@pytest.mark.parametrize(
    "option",
    [{"encoding": "nope"}, {"encoding": "hex"}, {"separator": ";;"}, {"decimal": ";"}, {"sheet": "a"}],
    ids=str,
)
def test_bad_options_are_named(read, option):
    with pytest.raises(InputError, match=next(iter(option))):
        read(CLEAN, **option)


def test_a_path_is_only_a_path(read, tmp_path):
    assert len(rows(read(CLEAN, name="data [v2].csv"))) == 3
    for path, message in ((tmp_path / "*.csv", "no file"), (tmp_path, "folder"), ("file:///absent.csv", "URL")):
        with pytest.raises(InputError, match=message):
            read_file(path, Request(["score"], []))


@pytest.mark.parametrize("content", [CLEAN.encode(), CLEAN.encode("utf-16"), gzip.compress(CLEAN.encode(), mtime=0)])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert rows(read_file("-", Request(["score"], ["label"])))[2] == ("1", 0.6)


def test_refusals_speak_japanese_and_name_flags(read):
    with speaking("ja", command_line=True), pytest.raises(InputError, match=r"2 行目.*--decimal"):
        read('label,score\n1,"1,234"\n')
