"""An output replaces only an earlier one of its kind, and opens it to nobody new."""

import os
import shutil
import stat
import struct

import docx
import openpyxl
import pytest
import twins
from PIL import Image

import baserate as br

CANCER = "--label diagnosis --positive malignant --score radius --threshold 15"
RECALIBRATE = "--score p --training-prevalence 50% --prevalence 1% --output"
ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"


@pytest.fixture(scope="module")
def found():
    return br.evaluate(*twins.sample(0, 40), threshold=0, intervals=False)


def write(found, path, **options):
    if path.suffix in (".docx", ".xlsx", ".md", ".tex"):
        br.write_table(found, path, **options)
    elif path.suffix == ".json":
        found.save(path)
    elif path.suffix == ".html":
        br.report(found, path, **options)
    else:
        br.plot.overview(found, path=path, panels=["roc"], **options)


def of_the_user(path):
    """A file of the same format, with the user's own work in it."""
    if path.suffix == ".docx":
        (document := docx.Document()).add_paragraph("Introduction")
        document.save(path)
    elif path.suffix == ".xlsx":
        (book := openpyxl.Workbook()).active.title = "Table 1"
        book.active.append(["Table 1. Diagnostic accuracy", 1])
        book.save(path)
    elif path.suffix in (".png", ".pdf", ".tiff", ".eps"):
        Image.new("RGB", (9, 9)).save(path)
    else:
        texts = {".json": '{"a": 1}', ".html": "<!DOCTYPE html><p>Mine", ".svg": "<svg/>", ".md": "## Notes"}
        path.write_text(texts.get(path.suffix, r"\documentclass{article}"))


@pytest.mark.parametrize("suffix", ["docx", "xlsx", "md", "tex", "json", "html", "png", "svg", "pdf", "tiff", "eps"])
def test_only_an_earlier_output_is_replaced(found, tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    for make in (of_the_user, lambda path: path.write_text("y,s\n1,2\n")):
        make(path)
        before = path.read_bytes()
        with pytest.raises(br.InputError, match="exists and is not"):
            write(found, path)
        assert path.read_bytes() == before
    path.write_bytes(b"")
    # Embedding the Japanese font in PostScript takes seconds, and has a test of its own.
    write(found, path, language="en" if suffix in ("pdf", "eps") else "ja")
    write(found, path)
    path.chmod(0o444)
    with pytest.raises(br.InputError, match="read-only"):
        write(found, path)


@pytest.mark.parametrize("suffix", ["docx", "xlsx", "md", "tex"])
def test_a_table_that_was_written_on_is_kept(found, tmp_path, suffix):
    write(found, path := tmp_path / f"a.{suffix}")
    if suffix == "docx":
        (document := docx.Document(path)).add_paragraph("Discussion")
        document.save(path)
    elif suffix == "xlsx":
        (book := openpyxl.load_workbook(path)).active["Z1"] = "Check this"
        book.save(path)
    else:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        write(found, path)
        path.write_bytes(path.read_bytes() + b"Discussion\n")
    with pytest.raises(br.InputError, match="not replaced"):
        write(found, path)


def test_an_input_that_no_name_shows_is_kept(run, tmp_path):
    book = shutil.copy(twins.WDBC.with_suffix(".xlsx"), tmp_path / "book.xlsx")
    content = book.read_bytes()
    assert "not replaced" in run("evaluate -", CANCER, "--table", book, input=content, status=2).stderr
    result = br.evaluate("diagnosis", "radius", data=book, pos_label="malignant", threshold=15)
    for save in (br.write_table, br.report, br.Evaluation.save):
        with pytest.raises(br.InputError, match="not replaced"):
            save(result, book)
    assert book.read_bytes() == content


@pytest.mark.parametrize("option", ["--save", "--report"])
def test_a_refusal_comes_before_any_file(run, tmp_path, option):
    (other := tmp_path / "other.csv").write_text("y,s\n1,2\n")
    run("evaluate", twins.WDBC, CANCER, "--table", tmp_path / "t.md", option, other, status=2)
    assert (list(tmp_path.iterdir()), other.read_text()) == ([other], "y,s\n1,2\n")


def test_a_damaged_decision_can_be_saved_again(found, tmp_path):
    found.save(path := tmp_path / "d.json")
    path.write_bytes(path.read_bytes()[:100])
    found.save(path)
    assert br.load(path).threshold == 0


def test_recalibrate_replaces_only_a_table_with_its_new_column(run, tmp_path):
    (source := tmp_path / "a.csv").write_text("p\n0.5\n")
    run("recalibrate -", RECALIBRATE, source, input="p\n0.5\n", status=2)
    assert source.read_text() == "p\n0.5\n"
    said = [run("recalibrate", source, RECALIBRATE, tmp_path / "b.csv").stderr for _ in range(2)]
    assert [text.split()[0] for text in said] == ["Wrote", "Replaced"]


def for_one_more_user(permission):
    """As Linux stores a list: the owner, user 12345, the group, the mask and the others."""
    entries = [(1, 6, -1), (2, permission, 12345), (4, 0, -1), (16, permission, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def access(path):
    status = path.stat()
    lists = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid, lists


@pytest.mark.parametrize("may_copy", [True, False])
@pytest.mark.parametrize("where", ["file", "folder"])
def test_a_replaced_file_is_open_to_the_same_people(found, tmp_path, monkeypatch, where, may_copy):
    if not hasattr(os, "setxattr"):
        pytest.skip("access lists are set here as Linux stores them")
    (path := tmp_path / "d.json").touch(0o640)
    os.setxattr(*((path, ACL) if where == "file" else (tmp_path, DEFAULT_ACL)), for_one_more_user(6))
    before, inode = access(path), path.stat().st_ino
    if not may_copy:
        monkeypatch.setattr(os, "chown", lambda *_: os.close(-1))
    found.save(path)
    assert (access(path), br.load(path).threshold, list(tmp_path.iterdir())) == (before, 0, [path])
    assert (path.stat().st_ino == inode) != may_copy
