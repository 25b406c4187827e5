"""Seeded, generated files: what was written is what is read, and damage is never anything but an InputError."""

import csv
import gzip
import io
import random
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pytest

from baserate._jobs.recalibration.append import append_column
from baserate._reading.files import text
from baserate._reading.files.read import read_file
from baserate._reading.request import FileOptions, Request
from baserate.errors import InputError

LABELS = {"cp932": ["陽性", "陰性"], "cp1252": ["positif", "négatif"], "utf-8": ["a, b", 'say "no"']}
REMARKS = ["", "fine", "a,b;c|d\te", 'a "quote"', "two\nlines", " "]
WIDE = str.maketrans("0123456789-", "０１２３４５６７８９－")


def read(path):
    return read_file(path, Request(["score"], ["label"]))


def generate(seed):
    """A file's bytes, and the (label, score, line) of each of its rows."""
    rng = random.Random(seed)
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp932", "cp1252"])
    labels = LABELS.get(encoding) or rng.choice(list(LABELS.values()))
    separator, newline = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    style = rng.choice(["plain", "plain", "comma", "grouped", "percent", "plain" if encoding == "cp1252" else "wide"])
    order = rng.sample(["label", "score", "remark", "id"], 4)
    remarks, trailing, blanks = rng.sample(REMARKS, 2), [""] * rng.choice([0, 0, 2]), rng.choice([0, 0.1])
    out = io.StringIO()
    writer = csv.writer(
        out, delimiter=separator, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), lineterminator="\n"
    )
    writer.writerows([["Results", "2024"], []] * rng.randint(0, 1) + [order])
    expected = []
    for i in range(rng.randint(1, 60)):
        if rng.random() < blanks:
            writer.writerow([""] * rng.choice([0, 4]))
        value = Decimal(rng.randint(-(10**9), 10**9)).scaleb(-rng.choice([1, 2, 5, 9]))
        written = {
            "plain": f"{value:f}",
            "comma": f"{value:f}".replace(".", ","),
            "grouped": f"{value:,f}",
            "percent": f"{value * 100:f}%",
            "wide": f"{value:f}".translate(WIDE),
        }[style]
        missing = i > 0 and rng.random() < 0.05
        cells = {"label": rng.choice(labels), "score": rng.choice(["", "NA"]) if missing else written, "id": i}
        expected.append(
            (cells["label"], None if missing else float(value), f"line {out.getvalue().count(chr(10)) + 1}")
        )
        writer.writerow([cells.get(name, rng.choice(remarks)) for name in order] + trailing)
    text = out.getvalue()[: rng.choice([None, -1])].replace("\n", newline)
    return text.encode(encoding), expected


def found(columns):
    labels, scores = columns.categories["label"], columns.numbers["score"]
    missing = np.isnan(scores.values) | (False if scores.missing is None else scores.missing)
    return [
        (
            labels.values[code] if code >= 0 else None,
            None if missing[row] else scores.values[row],
            str(columns.where(row)),
        )
        for row, code in enumerate(labels.codes)
    ]


@pytest.mark.parametrize("seed", range(120))
def test_what_was_written_is_read(tmp_path, monkeypatch, seed):
    content, expected = generate(seed)
    monkeypatch.setattr(text, "BLOCK_BYTES", 301 if seed % 2 else 2**20)
    (path := tmp_path / "a").write_bytes(content if seed % 5 else gzip.compress(content))
    assert found(read(path)) == expected


@pytest.mark.parametrize("seed", range(40))
def test_appending_only_adds_bytes_and_each_value_meets_its_row(tmp_path, monkeypatch, seed):
    content, expected = generate(seed)
    monkeypatch.setattr(text, "BLOCK_BYTES", 301)
    (source := tmp_path / "a.csv").write_bytes(content)
    result = tmp_path / "b.csv"
    append_column(
        source, result, score="score", name="new", compute=lambda c: -c.numbers["score"].values, options=FileOptions()
    )
    assert found(read(result)) == expected
    remaining = iter(result.read_bytes())
    assert all(byte in remaining for byte in content)
    new = read_file(result, Request(["new"], [])).numbers["new"].values
    np.testing.assert_array_equal(new, [np.nan if score is None else -score for _, score, _ in expected])


@pytest.mark.parametrize("seed", range(150))
def test_damaged_text_that_is_read_has_the_csv_modules_rows(tmp_path, seed):
    rng = random.Random(seed)
    text = list(
        "id,label,score,x\n" + "".join(f"p{i},{rng.choice(['a', chr(34) + 'b' + chr(34)])},{i}.5,z\n" for i in range(6))
    )
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(17, len(text))
        text[place : place + rng.randint(0, 2)] = rng.choice(['"', '"', ",", "\n", "\r", " ", "", '""', "e", "-"])
    (path := tmp_path / "a").write_bytes("".join(text).encode())

    with suppress(InputError), path.open(encoding="utf-8") as file:
        columns = read(path)
        rows = [row + [""] * 3 for row in csv.reader(file, skipinitialspace=True) if "".join(row).strip()][1:]
        expected = [(row[1].strip() or None, float(row[2]) if row[2].strip(" -") else None) for row in rows]
        assert [each[:2] for each in found(columns)] == expected


@pytest.mark.parametrize("seed", range(60))
def test_random_damage_is_read_or_refused(tmp_path, seed):
    rng = random.Random(seed)
    content = bytearray(generate(seed)[0])
    for _ in range(3):
        content[rng.randrange(len(content))] = rng.randrange(256)
    (path := tmp_path / "a").write_bytes(content)
    try:
        read(path)
    except InputError as error:
        assert error.__cause__ is None, "a library's error stood in for a message of our own"
