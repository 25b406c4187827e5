"""Number formats, layout and the Japanese catalogue."""

import re

import catalogue
import numpy as np
import polib
import pytest

import baserate as br
from baserate._formulas.measures import MEASURES
from baserate._wording import blocks, labels, numbers


def test_each_folder_has_the_japanese_of_its_own_messages_and_nothing_spare():
    entries = [
        (file.relative_to(catalogue.PACKAGE).as_posix(), entry)
        for file in catalogue.PACKAGE.rglob("ja.po")
        for entry in polib.pofile(str(file))
    ]
    wanted = {(catalogue.catalogue_for(folders), template) for template, folders in catalogue.templates().items()}
    assert {(file, entry.msgid) for file, entry in entries} == wanted
    assert len(entries) == len(wanted)
    for _, entry in entries:
        assert entry.translated(), entry.msgid
        assert catalogue.fields(entry.msgstr) == catalogue.fields(entry.msgid), entry.msgid


def test_no_template_is_so_bare_that_two_uses_could_share_it():
    assert [template for template in catalogue.templates() if re.fullmatch(r"\{\w+\}", template)] == []


def test_every_measure_has_a_label():
    assert set(MEASURES) <= set(labels.LABELS)


@pytest.mark.parametrize(
    ("value", "as_number", "as_percent"),
    [
        (0.731369, "0.731", "73.1%"),
        (0.9996, "0.99960", "99.96%"),
        (0.00004, "0.000040", "0.004%"),
        (0, "0.000", "0%"),
        (1, "1.000", "100%"),
    ],
)
def test_formats(value, as_number, as_percent):
    assert (numbers.number(value), numbers.percent(value)) == (as_number, as_percent)


def test_rounding_never_reaches_an_end_and_thresholds_read_back():
    for small in 10.0 ** np.random.default_rng(0).uniform(-14, 0, 500):
        for value in (float(small), 1 - float(small)):
            assert 0 < float(numbers.number(value)) < 1
            assert 0 < float(numbers.percent(value)[:-1]) < 100
            assert float(numbers.count(value)) > 0
            assert float(numbers.exact(value)) == value


def test_a_japanese_table_lines_up_and_keeps_its_keys():
    matrix = br.from_counts(tp=26, fp=14, fn=15, tn=58)
    table = matrix.summary(language="ja")
    assert all(
        term in str(table)
        for term in ("感度（再現率）", "特異度", "有病率", "正確度", "陽性的中率（適合率）", "陰性的中率")
    )
    assert len({blocks.width(re.sub(r"\S+$", "", line)) for line in str(table).splitlines()}) == 1
    assert (
        table.to_dicts()
        == matrix.summary().to_dicts()
        == table.to_pandas().to_dict("records")
        == table.to_polars().to_dicts()
    )


def test_a_notebook_table_escapes_names():
    html = br.compare([1, 0, 1, 0], {"<b>": [4, 3, 2, 1], "b": [1, 2, 4, 3]}).summary()._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<b>" not in html


def test_a_long_table_is_cut_only_for_display():
    points = br.from_scores(np.arange(200) % 2, np.arange(200)).points()
    assert (len(points), "141 more rows" in str(points)) == (201, True)
