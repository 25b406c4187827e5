"""Labels as they really come: late, only on alerts, from an audit, or not at all."""

import math

import numpy as np
import polars as pl
import pytest
from production import DOUBLED, NOISY, SLIPPED, USUAL, column, counted, watch, words

import baserate as br

ONLY_ALERTS = (1, 0, None, None)


def reported(days, longest, *, alerts_too=True):
    """Store as 0 the positives that would not have been reported yet."""
    days = np.array(days)
    waiting = 1 - ((np.arange(len(days))[::-1] + 0.5) / longest).clip(max=1)
    for place in (0, 2) if alerts_too else (2,):
        late = (days[:, place] * waiting).round().astype(int)
        days[:, place] -= late
        days[:, place + 1] += late
    return days


@pytest.mark.parametrize("alerts_too", [True, False])
@pytest.mark.parametrize(("days", "longest"), [(150, 90), (30, 90), (30, 2)])
def test_late_labels_are_too_young_and_not_blamed_on_the_model(decision, days, longest, alerts_too):
    found = watch(decision, reported([USUAL] * days, longest, alerts_too=alerts_too), require="fpr.low<=0.0015")
    verdicts = column(found, "verdict")
    assert set(verdicts[-math.ceil(longest / 2) :]) == {"unknown"}
    assert set(verdicts[: max(days - longest, 0)]) <= {"steady"}
    assert "too young to judge" in words(found)
    assert math.isnan(column(found, "ppv")[-1])
    # With no period old enough, a rule on the labels cannot be met.
    assert {note.code for note in found.failures} == (set() if days > longest else {"requirement_failed"})


def test_a_stated_delay_is_counted_from_the_latest_row(decision):
    days = [USUAL, USUAL, NOISY, NOISY]
    assert column(watch(decision, days, delay=2), "labels") == ["complete", "complete", "late", "late"]
    assert watch(decision, days, delay=2).passed
    assert not watch(decision, days, delay=1).passed
    dated = counted(days).with_columns(day=pl.date(2026, pl.col("day"), 20))
    assert column(watch(decision, dated, delay=31, every="month"), "labels").count("late") == 1
    assert column(watch(decision, dated, delay=32, every="month"), "labels").count("late") == 2
    with pytest.raises(br.InputError, match="every period is younger"):
        watch(decision, days, delay=9, require="ppv>=0.1")


def test_no_delay_takes_the_labels_at_their_word(decision):
    assert column(watch(decision, reported([USUAL] * 5, 1), delay=0), "verdict")[-1] == "both"


@pytest.mark.parametrize("delay", [None, 40])
def test_a_fall_in_recall_shows_through_late_labels(decision, delay):
    found = watch(decision, reported([USUAL] * 50 + [SLIPPED] * 10, 40), delay=delay)
    assert [(note.code, note.group) for note in found.failures] == [("model_worse", "51")]
    assert not {"both", "prevalence"} & set(column(found, "verdict"))


def test_late_labels_in_a_wave_still_thin_out(decision):
    found = watch(decision, reported([USUAL] * 10 + [DOUBLED] * 4, 6))
    assert (found.passed, column(found, "verdict")[-4:]) == (True, ["unknown"] * 4)


def test_a_true_fall_in_prevalence_takes_its_alerts_along(decision):
    assert column(watch(decision, [USUAL] * 5 + [(54, 100, 46, 99_800)] * 5), "verdict")[-1] == "prevalence"


def test_more_false_alerts_are_not_excused_by_a_short_delay(decision):
    assert not watch(decision, reported([USUAL] * 10 + [NOISY] * 20, 2)).passed


@pytest.mark.parametrize("waiting", [(None, 0, None, 0), (1, None, 1, None), (None,) * 4])
def test_labels_that_are_still_empty_are_late(decision, waiting):
    newest = counted([USUAL], waiting).with_columns(day=pl.lit(6, pl.Int64))
    found = watch(decision, pl.concat([counted([USUAL] * 5), newest]), require=["ppv>=0.4", "recall>=0.4"])
    assert (found.passed, column(found, "verdict")) == (True, ["steady"] * 5 + ["unknown"])
    assert column(found, "labels")[-1] == "late"


def test_labels_on_alerts_give_precision_and_false_alerts_but_no_recall(decision):
    found = watch(decision, [USUAL, SLIPPED, DOUBLED], ONLY_ALERTS)
    assert (found.passed, set(column(found, "verdict"))) == (True, {"unknown"})
    assert column(found, "ppv") == pytest.approx([108 / 208, 50 / 150, 216 / 316])
    assert np.isnan([column(found, key) for key in ("sensitivity", "prevalence", "due_to_model")]).all()
    assert column(watch(decision, [USUAL, NOISY], ONLY_ALERTS), "verdict") == ["unknown", "model"]
    assert watch(decision, [USUAL], ONLY_ALERTS, require="ppv>=0.4").passed
    assert not watch(decision, [USUAL], ONLY_ALERTS, require="recall.high>=0.4").passed


def test_unreviewed_rows_stored_as_negative_pass_nothing(decision):
    found = watch(decision, [USUAL] * 3, (1, 0, 0, 0), require="recall>=0.4")
    assert [note.code for note in found.failures] == ["unreviewed_as_negative"] + ["requirement_failed"] * 3
    assert np.isnan(column(found, "sensitivity")).all()
    assert set(column(found, "verdict")) == {"unknown"}
    assert not watch(decision, [USUAL, USUAL, (108, 100, 0, 99_792)]).passed
    # So few positives may all be caught by chance.
    assert watch(decision, [(3, 2, 0, 1495)]).passed


def test_reported_misses_are_no_sample_but_bound_the_recall(decision):
    found = watch(decision, [USUAL] * 3, (1, 0, 1, None))
    assert (found.passed, set(column(found, "labels"))) == (True, {"alerts_only"})
    assert "recall was 25.0% at best" in words(watch(decision, [SLIPPED] * 3, (1, 0, 1, None)))


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    """A decision, and two days with a recall of 69% and then 31%."""
    rng = np.random.default_rng(1)
    y, day = rng.random(60_000) < 0.1, np.arange(60_000) // 20_000
    rows = pl.DataFrame(
        {"y": y.astype(int), "s": rng.standard_normal(len(y)) + y * np.where(day == 2, 1.5, 2.5), "day": day}
    )
    path = tmp_path_factory.mktemp("month") / "d.json"
    br.from_scores("y", "s", data=rows.filter(day=0)).at_prevalence(0.1).at_threshold(2).save(path)
    return rows.filter(pl.col("day") > 0), {"decision": path, "period": "day"}


def assert_finds_the_slip(found, rows):
    recalls = rows.filter(y=1).group_by("day").agg((pl.col("s") >= 2).mean()).sort("day")["s"]
    for row, truth in zip(found.to_dicts(), recalls, strict=True):
        assert truth - 0.2 < row["sensitivity_low"] < truth < row["sensitivity_high"] < truth + 0.2
    assert column(found, "verdict") == ["steady", "model"]
    assert set(column(found, "labels")) == {"sampled"}


@pytest.mark.parametrize("others", [None, 0])
def test_an_audit_stands_for_the_unflagged_rows(month, others):
    rows, options = month
    audit = br.sample("s", data=rows, labels=6000, threshold=2).with_columns(label="y")
    reviewed = rows.with_columns(y=pl.when(pl.col("s") >= 2).then("y").otherwise(others))
    found = br.watch("y", data=reviewed, audit=audit, **options)
    assert_finds_the_slip(found, rows)
    assert column(found, "ppv") == pytest.approx(column(br.watch("y", data=rows, **options), "ppv"))
    assert column(found, "rows") == [20_000, 20_000]


def test_an_audit_will_do_alone(month):
    rows, options = month
    audit = br.sample("s", data=rows, labels=6000, threshold=2).with_columns(label="y")
    assert_finds_the_slip(br.watch(data=rows, audit=audit, **options), rows)
    assert_finds_the_slip(found := br.watch("label", data=audit, **options), rows)
    assert sum(column(found, "rows")) == pytest.approx(40_000)
    with pytest.raises(br.InputError, match="cannot be weighted"):
        br.watch(data=rows, audit=audit.drop("baserate_sample"), **options)
    with pytest.raises(br.InputError, match="Draw it from the data"):
        br.watch(data=rows.with_columns(day=9), audit=audit, **options)


def test_rows_labelled_at_random_stand_for_the_rest_and_others_do_not(month):
    rows, options = month
    chosen = pl.Series(np.random.default_rng(0).random(len(rows)) < 0.1) | (pl.col("s") >= 2)
    assert_finds_the_slip(br.watch("y", data=rows.with_columns(y=pl.when(chosen).then("y")), **options), rows)
    for biased in (chosen | (pl.col("y") == 1), pl.col("s") >= 1):
        data = rows.with_columns(y=pl.when(biased).then("y")).filter(day=1)
        found = br.watch("y", data=data, **options)
        assert (found.passed, column(found, "labels")) == (True, ["alerts_only"])
        assert column(br.watch("y", data=data, unverified="reweight", **options), "labels") == ["sampled"]


def test_without_labels_there_are_alerts_and_scores_and_no_more(month):
    rows, options = month
    first, second = (rows.filter(day=day)["s"].to_numpy() for day in (1, 2))
    for found in (br.watch(data=rows, **options), br.watch("y", data=rows.with_columns(y=None), **options)):
        assert (found.passed, column(found, "verdict")) == (True, ["unknown"] * 2)
        assert column(found, "positive_rate") == pytest.approx([(first >= 2).mean(), (second >= 2).mean()])
        assert column(found, "score_shift") == pytest.approx([0, (second.mean() - first.mean()) / first.std()])
        assert np.isnan([column(found, key) for key in ("ppv", "prevalence", "sensitivity", "cost")]).all()
        assert "Since period 2, the alert rate was" in words(found)
        assert "cannot tell a change in prevalence from one in the model" in words(found)
    with pytest.raises(br.InputError, match="needs y_true"):
        br.watch(data=rows, require="ppv>=0.5", **options)


def test_a_few_reported_misses_do_not_make_unreviewed_rows_credible(decision):
    found = watch(decision, [(108, 100, 4, 99_788)] * 10 + [(18, 100, 9, 99_873)] * 3)
    assert [note.code for note in found.failures] == ["unreviewed_as_negative"]
    found = watch(decision, [(108, 100, 20, 99_772)] * 10 + [(18, 100, 36, 99_846)] * 3)
    assert not {"steady", "prevalence"} & set(column(found, "verdict"))


def test_old_periods_are_late_only_if_their_labels_never_came(decision):
    lost, both = (0, 208, 0, 99_792), (54, 160, 46, 99_740)
    found = watch(decision, [USUAL, USUAL, lost, *[USUAL] * 5, *[(108, 190, 92, 99_610)] * 6])
    assert column(found, "verdict") == ["steady"] * 2 + ["unknown"] + ["steady"] * 5 + ["model"] * 6
    assert column(watch(decision, [USUAL] * 3 + [both] * 3 + [USUAL] * 10), "verdict")[3:6] == ["both"] * 3


def test_a_lasting_fall_in_the_alerts_precision_is_not_late_labels(decision):
    assert watch(decision, [USUAL] * 5 + [(40, 168, 0, 99_792)] * 3, ONLY_ALERTS).passed
    assert not watch(decision, [USUAL] * 5 + [(40, 168, 0, 99_792)] * 20, ONLY_ALERTS).passed


def test_a_stray_row_from_the_future_does_not_age_the_rest(decision):
    data = counted([USUAL, USUAL, NOISY, (0, 0, 0, 1)]).with_columns(day=pl.date(2026, 1, pl.col("day").replace(4, 30)))
    assert column(watch(decision, data, delay=1), "labels") == ["complete", "complete", "late", "late"]


@pytest.mark.parametrize(
    ("yes", "no", "audited"), [(0, 1, (0, 1)), ("fraud", "ok", ("fraud", "ok")), ("a", "b", (1, 0))]
)
def test_an_audit_is_labelled_as_the_data_are_or_with_1_and_0(month, yes, no, audited):
    rows, options = month
    audit = br.sample("s", data=rows, labels=6000, threshold=2)
    audit = audit.with_columns(label=pl.col("y").replace_strict([1, 0], list(audited)))
    data = rows.with_columns(pl.col("y").replace_strict([1, 0], [yes, no]))
    assert_finds_the_slip(br.watch("y", data=data, audit=audit, pos_label=yes, **options), rows)


def test_an_audit_keeps_the_frequencies_and_clusters(month):
    rows, options = month
    rows = rows.with_columns(n=2 - pl.col("y"), card=pl.col("s").rank("ordinal") // 200)
    audit = br.sample("s", data=rows, labels=6000, threshold=2).with_columns(label="y")
    assert_finds_the_slip(br.watch(data=rows, audit=audit, frequency="n", prevalence=0.1 / 1.9, **options), rows)
    alone, together = (
        br.watch(data=rows, audit=audit, cluster=each, **options).to_dicts()[0] for each in (None, "card")
    )
    assert together["sensitivity_low"] < alone["sensitivity_low"] - 0.03


def test_an_audit_of_other_rows_is_refused(month):
    rows, options = month
    audit = br.sample("s", data=rows, labels=6000, threshold=2).with_columns(label="y")
    with pytest.raises(br.InputError, match="stands for 40,000 rows, but its periods have 20,000"):
        br.watch(data=rows.gather_every(2), audit=audit, **options)


@pytest.mark.parametrize("delay", [None, 1])
def test_an_audit_that_comes_before_the_alerts_labels_does_not_blame_the_model(month, delay):
    rows, options = month
    rows = pl.concat([rows.filter(day=1), rows.filter(day=1).with_columns(day=pl.lit(2, pl.Int64))])
    audit = br.sample("s", data=rows, labels=6000, threshold=2).with_columns(label="y")
    waiting = (pl.col("day") == 2) & (pl.int_range(pl.len()) % 4 > 0)
    data = rows.with_columns(y=pl.when(pl.col("s") >= 2).then(pl.col("y") * ~waiting))
    found = br.watch("y", data=data, audit=audit, delay=delay, **options)
    assert (found.passed, column(found, "labels")) == (True, ["sampled", "late"])
