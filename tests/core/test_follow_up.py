"""Outcomes that take time. Coverage itself is measured in benchmarks/follow_up.py."""

import datetime as dt
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from follow_up import HORIZON, Cohort
from twins import ROOT

import baserate as br

COHORT = ROOT / "examples" / "cohort.csv"
RELAPSE = {"pos_label": "relapse", "competing": "death"}
FLAGS = "--label outcome --positive relapse --competing death --score risk"


def twin(events, times, horizon, amounts=None):
    """Each row's class and weight, by the product-limit definition in exact arithmetic."""
    rows = list(zip(events, times, amounts or [1] * len(times), strict=True))

    def followed_before(end):
        share = Fraction(1)
        for moment in sorted({t for event, t, _ in rows if not event and t < end}):
            lost = sum(n for event, t, n in rows if t == moment and not event)
            share *= 1 - Fraction(lost, lost + sum(n for _, t, n in rows if t > moment))
        return share

    weights = [0 if not event and t < horizon else n / followed_before(min(t, horizon)) for event, t, n in rows]
    return np.array([event == 1 and t <= horizon for event, t, _ in rows]), np.array(weights, float)


def tied_rows(seed, size=90):
    rng = np.random.default_rng(seed)
    columns = rng.choice(3, size, p=[0.4, 0.45, 0.15]), rng.integers(0, 10, size), rng.integers(0, 8, size)
    return dict(zip("ets", (each.tolist() for each in columns), strict=True)) | {"n": rng.integers(1, 4, size).tolist()}


def values(result, measure, **where):
    rows = [row for row in result.to_dicts() if row["measure"] == measure and where.items() <= row.items()]
    return [row["value"] for row in rows]


# riskRegression 2022.11.28: Score(list(risk), Hist(years, status) ~ 1, times = horizon, cause = 1, plots = "roc").
# The ROC area, the Brier score, and the true and false positive rates at 0.3.
@pytest.mark.parametrize(
    ("horizon", "deaths", "expected"),
    [
        (3.005, {"competing": "death"}, (0.739398856755, 0.175623548852, 0.730628475501, 0.390637636593)),
        (5.005, {"competing": "death"}, (0.772049283599, 0.184685283386, 0.735337219881, 0.312362361792)),
        (5.005, {"neg_label": ["none", "death"]}, (0.781227385362, 0.183823857155, 0.735767465863, 0.311111111111)),
    ],
)
def test_the_estimates_are_those_of_r(horizon, deaths, expected):
    curve = br.from_scores("outcome", "risk", data=COHORT, pos_label="relapse", time="years", horizon=horizon, **deaths)
    table = curve.at_threshold(0.3)
    assert (curve.roc_auc, curve.calibration().brier, table.sensitivity, table.fpr) == pytest.approx(expected)


def test_the_prevalence_is_the_cumulative_incidence():
    # survival 3.5-3: summary(survfit(Surv(years, factor(status)) ~ 1), times = 5.005)
    curve = br.from_scores("outcome", "risk", data=COHORT, time="years", horizon=5.005, **RELAPSE)
    assert curve.prevalence == pytest.approx(0.361036601616)


@pytest.mark.parametrize("amount", [None, "frequency", "sample_weight"])
@pytest.mark.parametrize("seed", range(5))
def test_ties_at_any_time_are_weighted_by_the_definition(seed, amount):
    data = tied_rows(seed)
    options = {"time": "t", "horizon": 6, "competing": 2, "censoring": "marginal"} | ({amount: "n"} if amount else {})
    cases, weights = twin(data["e"], data["t"], 6, data["n"] if amount else None)
    flagged = np.array(data["s"]) >= 4
    counts = br.from_scores("e", "s", data=data, **options).at_threshold(4).counts
    cells = cases & flagged, ~cases & flagged, cases & ~flagged, ~cases & ~flagged
    assert (counts.tp, counts.fp, counts.fn, counts.tn) == pytest.approx([weights[cell].sum() for cell in cells])


def test_net_benefit_is_weighted_too():
    frame = pl.read_csv(COHORT)
    cases, weights = twin([{"none": 0, "relapse": 1}.get(x, 2) for x in frame["outcome"]], frame["years"].to_list(), 5)
    expected = np.average((frame["risk"].to_numpy() >= 0.3) * np.where(cases, 1, -0.3 / 0.7), weights=weights)
    curve = br.from_scores("outcome", "risk", data=frame, time="years", horizon=5, **RELAPSE)
    assert curve.calibration().net_benefit([0.3]).to_dicts()[0]["net_benefit"] == pytest.approx(expected)


def test_full_follow_up_is_a_plain_study():
    events, times, scores = [1, 1, 1, 0, 0, 1], [1, 5, 7, 5, 9, 2], [6, 5, 4, 3, 2, 1]
    timed, plain = br.from_scores(events, scores, time=times, horizon=5), br.from_scores([1, 1, 0, 0, 0, 1], scores)
    assert timed.at_threshold(4).interval("ppv") == plain.at_threshold(4).interval("ppv")


def test_each_group_and_the_derivation_have_their_own_follow_up():
    frame, options = pl.read_csv(COHORT), {"time": "years", "horizon": 5, "censoring": "marginal", **RELAPSE}
    grouped = br.evaluate("outcome", "risk", data=frame, by="site", threshold=0.3, **options)
    derived = br.evaluate("outcome", "risk", data=frame, derive_on={"site": "north"}, **options)
    for site, part in (("north", "site=north"), ("south", None)):
        own = frame.filter(site=site)
        cases, weights = twin([{"none": 0, "relapse": 1}.get(x, 2) for x in own["outcome"]], own["years"].to_list(), 5)
        for result, group in ((grouped, site), (derived, part)):
            assert values(result, "prevalence", group=group)[0] == pytest.approx(np.average(cases, weights=weights))
            assert values(result, "n_censored", group=group)[0] == (weights == 0).sum()


def test_rows_without_the_score_do_not_count_in_the_follow_up():
    frame, options = pl.read_csv(COHORT), {"time": "years", "horizon": 5, "nan_policy": "omit", **RELAPSE}
    frame = frame.with_columns(new=pl.when(site="south").then("risk"))
    alone = br.from_scores("outcome", "new", data=frame.drop_nulls(), **options).prevalence
    assert br.from_scores("outcome", "new", data=frame, **options).prevalence == pytest.approx(alone)


def test_follow_up_that_depends_on_the_score_is_allowed_for():
    cohort = Cohort(40_000, 0.6, "strongly")
    data = cohort.sample(np.random.default_rng(0), cohort.rate())
    people, event, *_ = cohort.people(np.random.default_rng(1), 400_000)
    truth = (event[people["a"] >= 0.5] <= HORIZON).mean(), (people["a"][event > HORIZON] < 0.5).mean()
    for censoring, near in ((None, True), ("marginal", False)):
        table = br.from_scores("event", "a", data=data, time="time", horizon=HORIZON, censoring=censoring).at_threshold(
            0.5
        )
        assert ((table.ppv, table.specificity) == pytest.approx(truth, abs=0.015)) == near


def test_a_group_that_is_too_young_has_no_results():
    frame = pl.read_csv(COHORT).with_columns(late=pl.col("enrolled") > "2021")
    found = br.evaluate("outcome", "risk", data=frame, time="years", horizon=5, by="late", threshold=0.3, **RELAPSE)
    assert {row["group"] for row in found.to_dicts()} == {None, "False"}
    assert any(note.group == "True" and "The last horizon" in note.message for note in found.notes)
    whole = br.from_scores("outcome", "risk", data=frame, time="years", horizon=5, **RELAPSE)
    assert values(found, "prevalence")[0] == pytest.approx(whole.prevalence)
    early = br.from_scores("outcome", "risk", data=frame.filter(~pl.col("late")), time="years", horizon=5, **RELAPSE)
    assert values(found, "prevalence", group="False")[0] == pytest.approx(early.prevalence)


@pytest.mark.parametrize(("since", "sign", "dropped"), [("2021", 1, True), ("2017", 1, False), ("2017", -1, False)])
def test_a_score_that_some_years_lack_is_weighted_as_it_is_alone(since, sign, dropped):
    lacking = pl.col("enrolled") > since if sign > 0 else pl.col("enrolled") < since
    frame = pl.read_csv(COHORT).with_columns(new=pl.when(~lacking).then("risk"))
    options = {"time": "years", "horizon": 5, "nan_policy": "omit", **RELAPSE}
    both = br.compare("outcome", ["new", "risk"], data=frame, **options).curves
    alone = br.from_scores("outcome", "new", data=frame, **options)
    assert (both["new"].prevalence, both["new"].roc_auc) == pytest.approx((alone.prevalence, alone.roc_auc))
    assert any("left out of every score" in note.message for note in both["risk"].notes) == dropped
    assert (both["risk"].roc_auc == pytest.approx(alone.roc_auc)) == dropped


@pytest.mark.parametrize("seed", range(6))
def test_the_last_horizon_that_is_offered_is_the_last_that_works(seed):
    cohort = Cohort([12, 40, 400][seed % 3], 0.4, "nothing", hazard=0.2)
    data = cohort.sample(np.random.default_rng(seed), 0.1)
    data["time"] *= np.linspace(0.9, 1, cohort.rows)
    with pytest.raises(br.InputError, match="The last horizon") as refusal:
        br.from_scores("event", "a", data=data, time="time", horizon=50)
    last = float(str(refusal.value).split("answered is ")[1].split(". ")[0])
    assert 0 < br.from_scores("event", "a", data=data, time="time", horizon=last).prevalence < 1
    with pytest.raises(br.InputError, match="The last horizon"):
        br.from_scores("event", "a", data=data, time="time", horizon=last * 1.0001)


def dated(kind, folder):
    frame = pl.read_csv(COHORT, try_parse_dates=True)
    dates = pl.col("enrolled", "ended")
    if kind in ("xlsx", "parquet"):
        getattr(frame, "write_excel" if kind == "xlsx" else "write_parquet")(folder / f"dates.{kind}")
        return folder / f"dates.{kind}"
    if "%" in kind:
        frame.with_columns(dates.cast(pl.Datetime).dt.to_string(kind)).write_csv(folder / "dates.csv")
        return folder / "dates.csv"
    zoned = frame.with_columns(dates.cast(pl.Datetime("ns", "UTC")).dt.convert_time_zone("Asia/Tokyo"))
    kinds = {"polars": frame, "lists": frame.to_dict(as_series=False), "arrow": frame.to_arrow()}
    return (kinds | {"pandas": frame.to_pandas(), "zoned": zoned.to_pandas(), "lazy": zoned.lazy()})[kind]


@pytest.mark.parametrize(
    "kind",
    [
        "polars",
        "lists",
        "arrow",
        "pandas",
        "zoned",
        "lazy",
        "xlsx",
        "parquet",
        "%Y/%-m/%-d",
        "%Y年%-m月%-d日",
        "%Y%m%d",
        "%Y-%m-%d %-H:%M",
        "%Y-%m-%dT%H:%M:%S+09:00",
    ],
)
def test_dates_give_the_answer_of_their_days(kind, tmp_path):
    frame = pl.read_csv(COHORT, try_parse_dates=True).with_columns(
        days=(pl.col("ended") - pl.col("enrolled")).dt.total_days()
    )
    expected = br.from_scores("outcome", "risk", data=frame, time="days", horizon=1826, **RELAPSE)
    found = br.from_scores(
        "outcome", "risk", data=dated(kind, tmp_path), time=("enrolled", "ended"), horizon=1826, **RELAPSE
    )
    assert (found.prevalence, found.roc_auc) == (expected.prevalence, expected.roc_auc)


def test_dates_can_be_arrays_and_the_horizon_a_span():
    start = pd.Series(pd.to_datetime(["2024-01-01"] * 4))
    end = start + pd.to_timedelta([10, 90, 91, 100], "D")
    curve = br.from_scores([1, 1, 1, 0], [4, 3, 2, 1], time=(start, end), horizon=dt.timedelta(days=90))
    assert curve.prevalence == 0.5
    assert (
        br.from_scores([1, 1, 1, 0], [4, 3, 2, 1], time=(start, end), horizon=np.timedelta64(91, "D")).prevalence
        == 0.75
    )


def test_a_competing_event_need_not_have_happened():
    assert br.from_scores([1, 0, 1, 0], [4, 3, 2, 1], time=[1, 9, 7, 9], horizon=5, competing=2).prevalence == 0.25


def test_a_decision_says_which_outcome_it_was_for(tmp_path):
    options = {"data": COHORT, "time": "years", **RELAPSE}
    br.from_scores("outcome", "risk", horizon=5, **options).at_threshold(0.3).save(tmp_path / "d.json")
    said = " ".join(str(br.evaluate("outcome", "risk", decision=tmp_path / "d.json", horizon=1, **options)).split())
    assert "The decision was for this outcome: The condition is an event within 5" in said


ROWS = {"e": [1, 0, 1, 0], "s": [4, 3, 2, 1], "t": [1, 9, 2, 9], "a": ["2024-01-02"] * 4, "b": ["2024-02-01"] * 4}


@pytest.mark.parametrize(
    ("changed", "options", "message"),
    [
        ({"t": [1, -2, 2, 9]}, {}, "'t' has -2 at index 1, but a time"),
        ({"t": [1, np.inf, 2, 9]}, {}, "'t' has inf at index 1"),
        ({"t": [1, 9, None, 9]}, {"nan_policy": "omit"}, "'t' is missing in 1 row, first at index 2"),
        ({"t": ["1", ">9", "2", "9"]}, {}, "a time must be an exact number"),
        ({}, {"time": "a"}, "For dates, give time two columns"),
        ({}, {"time": ["b", "a"]}, "'a' is before 'b' in 4 rows"),
        (
            {"a": ["01/02/2024"] * 4},
            {"time": ["a", "b"]},
            "'01/02/2024' at index 0, which is not a date with the year first",
        ),
        ({"b": ["2024-02-01", "", "NA", None]}, {"time": ["a", "b"]}, "'b' is missing in 3 rows"),
        ({}, {"time": ["a", "b", "t"]}, "one column of times, or two of dates"),
        ({}, {"horizon": None}, "time needs horizon"),
        ({}, {"time": None}, "horizon needs time"),
        ({}, {"horizon": 0}, "a finite number above 0"),
        ({}, {"horizon": 0.5}, "No event happened within 0.5"),
        ({"e": [1, 0, 2, 0]}, {}, "which includes being lost to follow-up, with neg_label"),
        ({"e": ["ill", "dead"] * 2}, {"pos_label": "ill", "competing": "daed"}, "Give each value one class"),
        ({"t": np.array([1, 9, 2, 9], "timedelta64[D]")}, {}, "Convert durations to days"),
        ({}, {"horizon": np.timedelta64(5, "D")}, "it must be a number"),
        ({}, {"competing": 1, "pos_label": 1}, "Give each value one class"),
        ({"e": [1, 0, None, 0]}, {"nan_policy": "omit"}, "'e' is missing in 1 row.*needs a label too"),
        ({}, {"unverified": "reweight"}, "unverified cannot be used with time"),
        ({}, {"cluster": "a", "per_cluster": True}, "per_cluster cannot be used with time"),
    ],
)
def test_bad_input_is_refused(changed, options, message):
    with pytest.raises(br.InputError, match=message):
        br.from_scores("e", "s", data=ROWS | changed, **{"time": "t", "horizon": 5} | options)


def test_streaming_cannot_lose_the_follow_up():
    with pytest.raises(br.InputError, match="time needs the rows"):
        br.from_scores("e", "s", data=pl.LazyFrame(ROWS), time="t", horizon=5, stream=True)


def test_clusters_widen_the_intervals_and_keep_the_estimates():
    frame, options = (
        pl.read_csv(COHORT).with_row_index("id"),
        {"time": "years", "horizon": 5, "censoring": "marginal", **RELAPSE},
    )
    once = br.from_scores("outcome", "risk", data=frame, **options).at_threshold(0.3).interval("sensitivity")
    copies = br.from_scores("outcome", "risk", data=pl.concat([frame] * 4), cluster="id", **options)
    found = copies.at_threshold(0.3).interval("sensitivity")
    assert found.value == pytest.approx(once.value)
    assert found.high - found.low == pytest.approx(once.high - once.low, rel=0.15)


@pytest.mark.parametrize(("language", "words"), [("en", "an event within 1826 days"), ("ja", "1826日以内のイベント")])
def test_every_output_says_what_the_condition_is(language, words, run, tmp_path):
    files = {"--table": tmp_path / "t.md", "--report": tmp_path / "r.html"}
    more = f"--time enrolled --time ended --horizon 1826 --by site --calibration --prevalence 10% --language {language}"
    printed = run("evaluate", COHORT, FLAGS, more, *(part for pair in files.items() for part in pair))
    assert words in printed.stdout
    assert all(words in file.read_text("utf-8") for file in files.values())


def test_the_methods_account_for_every_row(run):
    frame = pl.read_csv(COHORT)
    lost = len(frame.filter(pl.col("years") < 5, outcome="none"))
    text = run("evaluate", COHORT, FLAGS, "--time years --horizon 5 --format markdown").stdout
    assert f"included 600 participants. The estimates allow for {lost} censored before the horizon" in text
    assert f"We analysed the remaining {600 - lost}" in text
    assert "Uno H" in text
