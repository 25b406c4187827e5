"""Input that could mean two things gives the right number, or is refused with ways out that work."""

import io
import itertools
import json
import random
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score
from twins import WDBC
from workbooks import save

import baserate as br

RNG = np.random.default_rng(0)
Y = RNG.random(400) < 0.4
S = RNG.normal(2.2 * Y)
STUDIES = pl.read_csv(WDBC.with_name("studies.csv"))
CELLS = ["tp", "fp", "fn", "tn"]


@pytest.mark.parametrize("index", [np.arange(400), np.arange(400) + 7, [f"p{i}" for i in range(400)]])
def test_series_in_another_order_are_refused(index):
    y, s = pd.Series(Y, index), pd.Series(S, index).sample(frac=1, random_state=0)
    for call in (
        lambda: br.from_scores(y, s),
        lambda: br.metrics.roc_auc_score(y, s),
        lambda: br.from_predictions(y, s > 1),
        lambda: br.from_classes(y, s > 1),
        lambda: br.evaluate(y, S, by=s > 1),
        lambda: br.from_scores(Y, s, sample_weight=y + 1),
    ):
        with pytest.raises(br.InputError, match=r"reindex\(\).*to_numpy\(\)"):
            call()
    assert br.from_scores(y, s.reindex(y.index)).roc_auc == pytest.approx(roc_auc_score(Y, S))
    assert br.from_scores(y, s.to_numpy()).roc_auc == pytest.approx(roc_auc_score(Y, s))


def test_other_rows_are_refused_but_a_fresh_series_goes_by_position():
    y, s = pd.Series(Y), pd.Series(S)
    with pytest.raises(br.InputError, match="indexes of y_true and y_score differ"):
        br.from_scores(y[1:-1], s[2:])
    held_out = y.sample(100, random_state=0)
    predicted = pd.Series(S[held_out.index])
    assert br.from_scores(held_out, predicted).roc_auc == pytest.approx(roc_auc_score(held_out, predicted))


def group_sizes(names, tmp_path, source, **options):
    """Each name has one positive and one negative."""
    frame = pl.DataFrame({"y": [0, 1] * len(names), "s": range(2 * len(names)), "g": np.repeat(names, 2)})
    frame.write_csv(tmp_path / "csv")
    frame.write_parquet(tmp_path / "parquet")
    frame.write_parquet(tmp_path / "streamed")
    save(tmp_path / "xlsx", a=[frame.columns, *frame.rows()])
    options |= {"stream": source == "streamed", "intervals": False, "threshold": 1}
    rows = br.evaluate("y", "s", data=tmp_path / source, by="g", **options).to_dicts()
    return {row["group"]: row["value"] for row in rows if row["measure"] == "n_positive" and row["group"]}


@pytest.mark.parametrize("source", ["csv", "xlsx", "parquet", "streamed"])
def test_names_of_groups(tmp_path, source):
    apart = ["AA", "Aa", "aa", "AaBb", "AABB", "aabb", "gene T/t", "gene T/T", "1.1", "1.10"]
    merged = {"Male": ["male", "MALE"], "Site A": ["site A", "Site Ａ"], "1": ["1.0", "１"], "No": ["no"]}
    found = group_sizes([*apart, *merged, *itertools.chain(*merged.values())], tmp_path, source)
    assert found == dict.fromkeys(apart, 1) | {name: 1 + len(others) for name, others in merged.items()}
    for pair in (["M", "m"], ["AA", "aa"], ["Dce", "dce"], ["Ccdee", "ccdee"], ["01", "1"]):
        with pytest.raises(br.InputError, match=r"one name or several.*exact_groups=True.*exact_groups=False"):
            group_sizes(pair, tmp_path, source)
        assert group_sizes(pair, tmp_path, source, exact_groups=True) == dict.fromkeys(pair, 1)
        assert group_sizes(pair, tmp_path, source, exact_groups=False) == {pair[0]: 2}
    with pytest.raises(br.InputError, match="would merge the genotypes"):
        group_sizes(apart[:3], tmp_path, source, exact_groups=False)


def test_the_command_takes_either_answer(run):
    text, command = "y,s,g\n0,1,M\n1,2,M\n0,1,m\n1,2,m\n", "evaluate - --label y --score s --by g --format json"
    assert "--no-exact-groups merges" in run(command, input=text, status=2).stderr
    for flag, expected in (("--exact-groups", {None, "M", "m"}), ("--no-exact-groups", {None, "M"})):
        assert {row["group"] for row in json.loads(run(command, flag, input=text).stdout)["rows"]} == expected


def test_the_derivation_is_only_the_genotype_that_was_named():
    data = {"y": Y, "s": S, "g": np.resize(["AA", "Aa", "aa"], 400)}
    rows = br.evaluate("y", "s", data=data, derive_on={"g": "Aa"}, intervals=False).to_dicts()
    assert {row["value"] for row in rows if row["measure"] == "n_positive" and row["group"]} == {Y[1::3].sum()}


@pytest.mark.parametrize("seed", range(5))
def test_an_id_is_one_cluster_however_it_is_spelt(tmp_path, seed):
    rng, ids = random.Random(seed), np.arange(400) // 2
    forms = ["{}", "{}.0", "{}.00", "\u3000{}"] if seed % 2 else ["Ward {}", "ward {}", "WARD{}", "Ｗard {}"]
    pl.DataFrame({"y": Y, "s": S, "id": [rng.choice(forms).format(i) for i in ids]}).write_csv(tmp_path / "a.csv")
    found, clean = br.from_scores("y", "s", data=tmp_path / "a.csv", cluster="id"), br.from_scores(Y, S, cluster=ids)
    assert found.interval("roc_auc").low == pytest.approx(clean.interval("roc_auc").low, abs=1e-12)
    assert "200 clusters" in " ".join(map(str, found.notes))


def test_ids_that_differ_only_in_case_need_an_answer():
    ids = [f"{'Pp'[i % 2]}{i // 2}" for i in range(400)]
    with pytest.raises(br.InputError, match="'P0', 'p0', which may be one name or several"):
        br.from_predictions(Y, S > 1, cluster=ids)
    for exactly, expected in ((True, 400), (False, 200)):
        rows = br.evaluate(Y, S, cluster=ids, exact_groups=exactly, intervals=False).to_dicts()
        assert {row["value"] for row in rows if row["measure"] == "n_clusters"} == {expected}


@pytest.mark.parametrize("word", ["missing", "NA", "null", "."])
def test_a_class_that_is_named_like_a_missing_value(run, run_json, tmp_path, word):
    (path := tmp_path / "a.csv").write_text(f"y,p\ncat,cat\ndog,dog\n{word},cat\ndog,{word}\ncat,\n,dog\ncat,#N/A\n")
    command = ("classes", path, "--label y --prediction p")
    for more in ("", "--nan-policy omit"):
        assert "may be a class or a missing value" in run(*command, more, status=2).stderr
    for names, accuracy in ((f"cat,dog,{word}", 0.5), (f"cat --classes {word} --classes dog", 0.5), ("cat,dog", 1)):
        rows = run_json(*command, f"--classes {names}")["rows"]
        assert [row["value"] for row in rows if row["measure"] == "accuracy" and not row["class"]] == [accuracy]


@pytest.mark.parametrize(
    ("truth", "predicted"), [("AA Aa aa AA", "AA aa aa Aa"), ("AA Aa AA Aa", "aa Aa AA Aa"), ("a A b b", "A a B b")]
)
def test_genotypes_and_letters_are_classes_of_their_own(truth, predicted):
    truth, predicted = truth.split(), predicted.split()
    assert br.from_classes(truth, predicted).accuracy == accuracy_score(truth, predicted)


def test_other_classes_that_look_alike():
    truth, predicted = ["Turkey", "turkey", "duck"], ["turkey", "turkey", "duck"]
    with pytest.raises(br.InputError, match="may be one class or several"):
        br.from_classes(truth, predicted)
    assert br.from_classes(truth, predicted, classes=truth).accuracy == 2 / 3
    assert br.from_classes(["1", "1.0", "2"], ["1.0", "1", "2"]).counts.tolist() == [[2, 0], [0, 1]]
    assert br.from_classes(["Cat", "Dog", "Dog"], ["cat", "DOG", "dog"]).accuracy == 1


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("missed", [0, 1])
def test_a_test_coded_like_the_label_is_refused_streamed_too(stream, missed):
    results = [1] * (4 - missed) + [2] * (3 + missed) + [1]
    data = pl.LazyFrame({"y": [1] * 4 + [2] * 4, "t": results})
    with pytest.raises(br.InputError, match="coded like the label"):
        br.evaluate("y", "t", data=data, pos_label=1, stream=stream)
    found = br.from_scores("y", "t", data=data, pos_label=1, stream=stream, lower_is_positive=True)
    assert found.roc_auc == ((4 - missed) / 4 + 3 / 4) / 2


def test_a_group_with_two_of_a_scores_values_is_no_yes_no_test():
    found = br.evaluate([2, 1] * 3, [1, 2, 3, 4, 5, 6], by=list("aabbcc"), pos_label=1, intervals=False).to_dicts()
    assert next(row["value"] for row in found if (row["measure"], row["group"]) == ("roc_auc", "a")) == 1


def test_codes_in_a_statistics_package(tmp_path):
    frame = pd.DataFrame({"y": [1, 1, 2, 2, 2], "t": [1, 1, 2, 2, 1], "s": [7.5, 3, 99, 1, 4], "g": [5, 4, 1, 2, 9]})
    labels = {"y": {1: "ill", 2: "well"}, "s": {99: "lost"}, "g": {1: "none", 5: "severe", 9: "Unknown"}}
    pyreadstat.write_sav(frame, str(path := tmp_path / "a.sav"), variable_value_labels=labels)
    for score, words in (("t", "coded like the label"), ("s", "indeterminate=99"), ("g", "indeterminate=9")):
        with pytest.raises(br.InputError, match=words):
            br.from_scores("y", score, data=path, pos_label="ill")
    assert br.from_scores("y", "s", data=path, pos_label="ill", indeterminate=99).roc_auc == 3 / 4


@pytest.mark.parametrize("order", [np.arange(400), np.argsort(Y)], ids=["mixed", "sorted"])
def test_results_from_the_same_rows_are_not_taken_as_separate(order):
    y, first, second = Y[order], S[order], (S + np.random.default_rng(1).normal(size=400))[order]
    curve, gaps = br.from_scores(y, first), np.where(np.arange(400) % 9, second, np.nan)
    others = [
        br.from_scores(y, second),
        br.from_scores(y[::-1], second[::-1]),
        br.from_scores(y, gaps, nan_policy="omit"),
        br.from_scores("y", "s", data=pl.LazyFrame({"y": y, "s": second}), stream=True, thresholds=[1]),
    ]
    for other in others:
        with pytest.raises(br.InputError, match=r"compare\(\).difference\(\).*separate=True"):
            br.difference("roc_auc", curve, other)
    tables = br.from_predictions(y, first > 1), br.from_predictions(y, second > 1)
    typed = [br.from_counts(**vars(table.counts)) for table in tables]
    for call in (
        lambda *x, **k: br.difference("sensitivity", *x, **k).pvalue,
        lambda *x, **k: br.combine(*x, rule="and", **k).sensitivity,
    ):
        with pytest.raises(br.InputError, match="same subjects"):
            call(*tables)
        assert call(*tables, separate=True) == call(*typed)
    halves = [br.from_scores(Y[part], S[part]) for part in (slice(200), slice(200, None))]
    expected = roc_auc_score(Y[:200], S[:200]) - roc_auc_score(Y[200:], S[200:])
    assert br.difference("roc_auc", *halves).value == pytest.approx(expected)


def subtotal(name, rows):
    return STUDIES[rows].select(pl.lit(name).alias("study"), pl.col(CELLS).sum())


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ([STUDIES[:4], subtotal("Europe", slice(4)), STUDIES[4:]], r"line 6 \('Europe'\).* line 2 .* line 5"),
        ([STUDIES[:6], subtotal(None, slice(3, 6)), STUDIES[6:]], "line 8 are the sums"),
        ([STUDIES[:2], subtotal("Asia", slice(2, 5)), STUDIES[2:]], r"line 4 \('Asia'\).* line 5 .* line 7"),
        ([STUDIES, subtotal("Europe", slice(4)), subtotal("Asia", slice(4, 10))], r"line 12 \('Europe'\)"),
        ([STUDIES, subtotal("Odd", slice(0, 10, 2)), subtotal("Even", slice(1, 10, 2))], r"line 12 .* to line 13"),
        ([STUDIES, subtotal("Subtotal (95% CI)", [1, 5])], "line 12 .* are totals"),
    ],
)
def test_a_subtotal_is_refused_by_its_row(tmp_path, parts, words):
    pl.concat(parts, how="vertical_relaxed").write_csv(tmp_path / "a.csv")
    with pytest.raises(br.InputError, match=words):
        br.pool(tmp_path / "a.csv")


@pytest.mark.parametrize("heading", ["StudyID", "study_name", "First author", "研究名", "Quelle", "ID"])
def test_a_study_with_two_rows_is_found_under_any_heading(tmp_path, monkeypatch, heading):
    twice = pl.concat([STUDIES, STUDIES.with_columns(pl.col(CELLS) + 1)]).rename({"study": heading})
    twice = twice.select(pl.int_range(20).alias("row"), pl.lit("PCR").alias("kind"), pl.all())
    twice.write_csv(tmp_path / "a.csv")
    twice.write_parquet(tmp_path / "a.parquet")
    twice.write_ndjson(tmp_path / "a.jsonl")
    save(tmp_path / "a.xlsx", notes=[["Read me"]], data=[twice.columns, *twice.rows()])
    monkeypatch.setattr("sys.stdin", io.StringIO(twice.write_csv()))
    stream = pa.RecordBatchReader.from_stream(twice.to_arrow())
    for source in (*tmp_path.iterdir(), "-", twice, twice.lazy(), twice.to_pandas(), stream):
        with pytest.raises(br.InputError, match=rf"'Study A'\) repeats .*'Study J'\)\. .* from '{heading}'"):
            br.pool(source)
    assert br.pool(twice[:10]).sensitivity == br.pool(STUDIES).sensitivity


def test_a_covariate_may_repeat_where_the_studies_are_named():
    named = STUDIES.rename({"study": "Quelle"}).with_columns(country=pl.Series(["JP", "UK"] * 5))
    assert br.pool(named).sensitivity == br.pool(STUDIES).sensitivity
    assert br.pool(named.select(reversed(named.columns)), study="Quelle").sensitivity == br.pool(STUDIES).sensitivity


@pytest.mark.parametrize(
    "twice", ["--label x --label=diagnosis", "--label diagnosis --seed 1 --seed 2", "--label x --stream --no-stream"]
)
def test_an_option_for_one_value_is_not_repeated(run, twice):
    assert "takes one value" in run("evaluate", WDBC, "--positive malignant --score radius", twice, status=2).stderr


def drawn(figure):
    from matplotlib import pyplot

    figure = figure.figure
    found = [text.get_text() for text in figure.findobj(lambda each: hasattr(each, "get_text"))]
    found += [np.nan_to_num(line.get_xydata()).tolist() for ax in figure.axes for line in ax.lines]
    found += [path.vertices.tolist() for ax in figure.axes for each in ax.collections for path in each.get_paths()]
    pyplot.close(figure)
    return found


@pytest.mark.parametrize(
    ("draw", "own", "given"),
    [
        (br.plot.roc, {"confidence_level": 0.8}, {"confidence_level": 0.95}),
        (br.plot.roc, {"intervals": False}, {"confidence_level": 0.95}),
        (br.plot.reliability, {"confidence_level": 0.8}, {"confidence_level": 0.95}),
        (br.plot.pr, {"seed": 5}, {"seed": 0}),
        (br.plot.cells, {"population": 500}, {"population": 10_000}),
    ],
)
def test_a_default_that_is_given_to_a_figure_counts(draw, own, given):
    changed, usual = (br.evaluate(Y[:80], 1 / (1 + np.exp(-S[:80])), calibration=True, **each) for each in (own, {}))
    assert drawn(draw(changed, **given)) == drawn(draw(usual)) != drawn(draw(changed))


def test_a_default_that_is_given_to_a_report_or_a_table_counts(tmp_path):
    y, risks = Y[:40], 1 / (1 + np.exp(-S[:40]))
    own = {"confidence_level": 0.8, "seed": 5, "population": 500, "method": "wilson", "training_prevalence": 0.5}
    given = {"confidence_level": 0.95, "seed": 0, "population": 10_000, "method": (), "calibration": False}
    changed, usual = br.evaluate(y, risks, threshold=0.7, **own), br.evaluate(y, risks, threshold=0.7)
    assert br.report(changed, **given) == br.report(usual) != br.report(changed)
    br.write_table(br.evaluate(y, risks, threshold=0.7, agreement=True), tmp_path / "a.md", agreement=False)
    br.write_table(usual, tmp_path / "b.md")
    assert (tmp_path / "a.md").read_text("utf-8") == (tmp_path / "b.md").read_text("utf-8")
    with pytest.raises(br.InputError, match="confidence_level cannot be used"):
        br.plot.fagan(br.from_counts(tp=9, fp=2, fn=1, tn=8).post_test(), confidence_level=0.95)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("--roc-auc 0.7 --alpha 0.95 --alternative greater", "--alpha 0.95 is too high"),
        ("--roc-auc 0.7 --power 0.2", "more likely fail than not"),
        ("--half-width 0.05 --sensitivity 0.8 --prevalence 10% --confidence-level 0.05", "too low to plan for"),
        ("--ppv 0.3 --sensitivity 0.9 --specificity 0.99 --prevalence 1% --confidence-level 0.05", "too low to plan"),
        ("--half-width 0.05 --sensitivity 0.99 --prevalence 10%", r"too few subjects. Ask for 0.01 or less"),
    ],
)
def test_a_plan_that_would_be_too_small_is_refused(run, command, words):
    assert re.search(words, run("plan", command, status=2).stderr)


def test_a_half_width_may_just_reach_one():
    assert br.plan_half_width(sensitivity=0.9, half_width=0.1, prevalence=0.5).total == 70
