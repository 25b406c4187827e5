"""Judging a sample that was drawn by rank. Coverage itself is measured in benchmarks/sampling.py."""

import re
from collections import Counter

import duckdb
import numpy as np
import polars as pl
import pyreadstat
import pytest
from sklearn.metrics import average_precision_score, precision_score, recall_score, roc_auc_score
from twins import ROOT

import baserate as br

TICKETS, ROWS = "baserate_sample", 20_000


def scored(seed=0, rows=ROWS):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < 0.03
    scores = {name: (rng.standard_normal(rows) + 2.5 * truth).round(6) for name in ("s", "rival")}
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            **scores,
            "truth": truth.astype(int),
            "g": rng.choice(["a", "b"], rows),
            "w": rng.integers(1, 4, rows),
        }
    )


def labelled(frame=None, labels=600, **options):
    frame = scored() if frame is None else frame
    return br.sample("s", data=frame, labels=labels, **{"threshold": 2} | options).with_columns(label="truth")


def weights(done):
    """Each stratum's size over its number of rows."""
    strata = [re.search(r"data=(\w+).*ranks=(\d+):(\d+)", each).groups() for each in done[TICKETS]]
    counts = Counter(strata)
    return np.array([(int(last) - int(first) + 1) / counts[data, first, last] for data, first, last in strata])


def expected(done, weight=None, score="s"):
    y, scores, given = done["label"], done[score], {"sample_weight": weights(done) if weight is None else weight}
    rates = precision_score(y, scores >= 2, **given), recall_score(y, scores >= 2, **given)
    areas = roc_auc_score(y, scores, **given), average_precision_score(y, scores, **given)
    return pytest.approx([*rates, *areas, np.average(y, weights=given["sample_weight"])])


def found(data, score="s", group=None, **options):
    rows = br.evaluate("label", score, data=data, intervals=False, **options).to_dicts()
    values = {row["measure"]: row["value"] for row in rows if row["group"] == group}
    return [values[name] for name in ("ppv", "sensitivity", "roc_auc", "apparent_average_precision", "prevalence")]


@pytest.mark.parametrize(
    "kind", ["polars", "pandas", "lazy", "reader", "duckdb", "csv", "xlsx", "parquet", "jsonl", "dta"]
)
def test_every_source_is_weighted_unasked(kind, tmp_path):
    done, path = labelled().sort("rival"), tmp_path / f"done.{kind}"
    frames = {"polars": done, "pandas": done.to_pandas(), "lazy": done.lazy(), "reader": done.to_arrow().to_reader()}
    frames["duckdb"] = duckdb.from_arrow(done.to_arrow())
    writers = {
        "csv": done.write_csv,
        "xlsx": done.write_excel,
        "parquet": done.write_parquet,
        "jsonl": done.write_ndjson,
    }
    if kind not in frames:
        writers.get(kind, lambda path: pyreadstat.write_dta(done.to_pandas(), path))(path)
    assert found(frames.get(kind, path)) == expected(done)


def test_every_door_weights_the_rows_or_refuses():
    done = labelled().with_columns(flag=(pl.col("s") >= 2).cast(int))
    recall = pytest.approx(recall_score(done["label"], done["flag"], sample_weight=weights(done)))
    assert br.from_scores("label", "s", data=done).at_threshold(2).sensitivity == recall
    assert br.from_predictions("label", "flag", data=done).sensitivity == recall
    assert br.compare("label", ["rival", "s"], data=done).curves["s"].at_threshold(2).sensitivity == recall
    for refused in (
        lambda: br.from_classes("label", "flag", data=done),
        lambda: br.estimate_prevalence_from_scores(
            "s", data=done, reference=br.from_scores("truth", "s", data=scored())
        ),
        lambda: br.from_scores("label", "s", data=done.lazy(), stream=True),
        lambda: br.from_scores("label", "s", data=done, frequency="w"),
        lambda: br.from_scores("label", "s", data=done, cluster="g", per_cluster=True),
    ):
        with pytest.raises(br.InputError, match="drawn by rank"):
            refused()


def test_rows_that_are_unlabelled_or_deleted_are_allowed_for():
    done = labelled()
    kept = done.head(400)
    blanked = done.with_columns(label=pl.when(pl.int_range(600) < 400).then("label"))
    for data in (kept, blanked):
        assert found(data) == expected(kept)
        assert "Another 200 were drawn" in str(br.evaluate("label", "s", data=data))


def test_rounds_can_be_pasted_together():
    both = pl.concat([labelled(seed=1), labelled(labels=900, seed=2)])
    once = both.unique("id", maintain_order=True)
    assert len(once) < len(both)
    assert found(both) == expected(once)
    assert f"{1500 - len(once)} that repeated another" in "".join(
        map(str, br.evaluate("label", "s", data=both).blocks(with_methods=True))
    )


def test_samples_of_other_data_add_up():
    both = pl.concat([labelled(), labelled(scored(1, 5000), 300)])
    assert found(both) == expected(both)
    assert "all 25,000" in str(br.evaluate("label", "s", data=both))


def test_groups_weights_clusters_and_other_scores_keep_the_weights():
    done = labelled()
    own, in_a = weights(done), (done["g"] == "a").to_numpy()
    assert found(done, by="g", group="a") == expected(done.filter(in_a), own[in_a])
    assert found(done, sample_weight="w") == expected(done, own * done["w"].to_numpy())
    assert found(done.with_columns(card=pl.col("id") // 50), cluster="card") == expected(done)
    assert found(done, "rival", threshold=2) == expected(done, score="rival")


def test_follow_up_is_weighted_within_a_sample():
    rng, done = np.random.default_rng(0), labelled()
    done = done.with_columns(t=rng.uniform(0, 10, 600), own=weights(done))
    options = {"time": "t", "horizon": 5, "threshold": 2}
    assert found(done, **options) == pytest.approx(found(done.drop(TICKETS), sample_weight="own", **options))


def test_the_interval_of_precision_is_the_stratified_one():
    done = labelled(scored(rows=200_000), 6000)
    flagged = done.with_columns(weight=weights(done), stratum=pl.col(TICKETS).str.extract(r"ranks=(\d+)")).filter(
        pl.col("s") >= 2
    )
    strata = flagged.group_by("stratum").agg(size=pl.sum("weight"), variance=pl.col("label").var(0) / pl.len())
    error = (strata["size"] ** 2 * strata["variance"]).sum() ** 0.5 / strata["size"].sum()
    ppv = br.from_scores("label", "s", data=done).at_threshold(2).interval("ppv")
    assert (ppv.high - ppv.low) / 2 == pytest.approx(1.96 * error, rel=0.04)


def test_intervals_allow_for_heavy_rows_that_were_not_drawn():
    frame = scored().with_columns(truth=(pl.col("s") >= 2).cast(int))
    done = labelled(frame.with_columns(rival=pl.col("s") + pl.col("rival") / 10))
    heaviest, cases = weights(done).max(), frame["truth"].sum()
    curve = br.from_scores("label", "s", data=done)
    # None seen is compatible with 3.7 unseen, at the 97.5% level.
    assert curve.at_threshold(2).interval("sensitivity").low == pytest.approx(
        cases / (cases + 3.69 * heaviest), rel=0.03
    )
    assert 0.6 < curve.interval("roc_auc").low < cases / (cases + 2 * heaviest)
    assert curve.at_threshold(2).interval("ppv").low > 0.97
    assert br.from_scores("label", "rival", data=done).at_threshold(3).interval("ppv").low < 0.6


def test_a_score_on_the_cut_off_stays_flagged_when_a_spreadsheet_rounds_it():
    frame = scored().with_columns(s=(pl.col("s") * 3).floor() / 3)
    done = labelled(frame, threshold=7 / 3)
    assert found(done.with_columns(pl.col("s").round(9))) == pytest.approx(found(done))


def test_a_rule_or_a_threshold_replaces_the_sample_s_cut_off():
    def cut_offs(**options):
        return {
            row["threshold_rule"]: row["threshold"]
            for row in br.evaluate("label", "s", data=labelled(), **options).to_dicts()
        }

    assert cut_offs(threshold=3)["fixed"] == 3
    assert "fixed" not in cut_offs(at_ppv=0.8)


LABEL, TICKET = pl.col("label"), pl.col(TICKETS)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda done: done.with_columns(label=None), "'label' is still empty"),
        (lambda done: done.with_columns(pl.when(LABEL == 1).then(LABEL)), "only positives have a label"),
        (lambda done: done.filter(pl.col("s") >= 2), r"No labelled row is left to stand for ranks [\d,]+ to 20,000"),
        (lambda done: done.filter(~TICKET.str.contains("ranks=1:")), "stand for ranks 1 to"),
        (lambda done: done.with_columns(pl.when(pl.col("s") < 2).then(LABEL)), "stand for ranks 1 to"),
        (
            lambda done: done.with_columns(pl.when(pl.col("s") > -0.6).then(LABEL)),
            "Which rows have a label depends on 's'",
        ),
        (lambda done: done.with_columns(TICKET.reverse()), "only some columns were sorted"),
        (lambda done: done.with_columns(pl.col("s").round(0)), "were rounded, replaced or emptied"),
        (lambda done: done.with_columns(pl.when(pl.col("s") > 0).then("s")), "were rounded, replaced or emptied"),
        (lambda done: done.rename({TICKETS: "meta"}), "was renamed or moved"),
        (lambda done: done.rename({TICKETS: "baserate_sample_x"}).to_arrow(), "was renamed or moved"),
        (lambda done: done.to_pandas().set_index(TICKETS), "was renamed or moved"),
        (lambda done: done.with_columns(TICKET.str.head(20)), "which baserate did not write"),
        (lambda done: done.with_columns(TICKET.shift()), "at index 0, which baserate did not write"),
        (lambda done: done.with_columns(TICKET.str.replace("v1", "v2")), "Upgrade baserate"),
        (lambda done: pl.concat([done, done.head(1).with_columns(label=1 - LABEL)]), "their labels differ"),
        (lambda done: pl.concat([done, labelled(threshold=2.5)]), "for different cut-offs"),
    ],
)
def test_a_sample_that_can_no_longer_be_weighted_is_refused(spoil, message):
    with pytest.raises(br.InputError, match=message):
        br.evaluate("label", "s", data=spoil(labelled()))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_tickets_are_recognised_under_another_name(suffix, tmp_path):
    done = labelled().rename({TICKETS: "抽出"})
    (done.write_csv if suffix == "csv" else done.write_excel)(path := tmp_path / f"done.{suffix}")
    with pytest.raises(br.InputError, match="was renamed or moved"):
        br.evaluate("label", "s", data=path)


def test_delong_is_refused():
    with pytest.raises(br.InputError, match="far too narrow"):
        br.from_scores("label", "s", data=labelled()).interval("roc_auc", method="delong")


def test_an_unseen_miss_does_not_raise_the_saving():
    done = labelled(scored(rows=200_000), 1500)
    saving = (
        br.from_scores("label", "s", data=done, miss_cost="w").at_threshold(2).expected_costs(alert_cost=0.1).saving
    )
    assert saving.value < saving.high < 1.5 * saving.value


def test_a_sample_of_version_1_opens():
    """Three strata of 10, 30 and 60 rows, with 2, 3 and 3 labels. The cut-off flags the first, whose scores are low."""
    rows = br.evaluate("label", "損傷 score", data=ROOT / "tests" / "stored" / "sample_v1.csv").to_dicts()
    assert [row["value"] for row in rows if row["measure"] in ("tp", "fp", "fn", "tn")] == [5, 5, 30, 60]


@pytest.mark.parametrize(("language", "words"), [("en", "stand for all 20,000"), ("ja", "全20,000例を代表")])
def test_every_output_says_what_the_rows_stand_for(language, words, run, tmp_path):
    labelled().write_csv(tmp_path / "done.csv")
    files = {"--table": tmp_path / "t.md", "--report": tmp_path / "r.html"}
    options = f"--label label --score s --prevalence 1% --language {language}"
    printed = run("evaluate", tmp_path / "done.csv", options, *(part for pair in files.items() for part in pair))
    assert words.replace(" ", "") in "".join(printed.stdout.split())
    assert all(words in file.read_text("utf-8") for file in files.values())
