"""How often `watch` raises an alarm or names the cause, how often its intervals cover, and its memory at scale.

    python benchmarks/watching.py alarms|labels|coverage [--studies N] [--only NAME ...]
    python benchmarks/watching.py scale [--spark] [--scale 1.0]

All but `scale` write their tables into docs/coverage. Exits with 1 if a figure is beyond its bound. Each month has a
holdout of its own. A day has 100,000 rows, or 500 for each fraud; the model's recall is 54%, and its false positive
rate 0.1%.
"""

import argparse
import datetime
import json
import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from intervals import Table, cases_of, coverage_of, report, shares_of, span, summarised
from large import peak_megabytes
from pages import publish
from scipy.special import ndtr, ndtri

import baserate as br

RECALL, FPR, DAYS = 0.54, 0.001, 30
CUT = -ndtri(FPR)
SEPARATION = CUT + ndtri(RECALL)
MOST_MEGABYTES = 1000


@dataclass(frozen=True)
class Month:
    """A holdout and a month. From the day `start`, for `lasts` days, it has `times` the frauds and the other rates."""

    frauds: float = 200
    holdout: tuple[int, int] = (2000, 50_000)
    chosen: bool = False
    days: int = DAYS
    start: int = 15
    lasts: int = DAYS
    times: float = 1
    recall: float = RECALL
    fpr: float = FPR
    # The spread of the log of each day's prevalence.
    swing: float = 0

    @property
    def rows(self):
        return int(max(100_000, 500 * self.frauds))

    @property
    def prevalence(self):
        return (self.frauds or 200) / self.rows

    @property
    def changed(self):
        return (np.arange(self.days) >= self.start) & (np.arange(self.days) < self.start + self.lasts)

    def decide(self, rng):
        """Store a decision, and return it with the true rates of its cut-off."""
        fraud = np.arange(sum(self.holdout)) < self.holdout[0]
        if self.chosen:
            curve = br.from_scores(fraud, rng.standard_normal(len(fraud)) + SEPARATION * fraud)
            cut_off = curve.at_prevalence(self.prevalence).at_positive_rate(0.002)
        else:
            tp, fp = rng.binomial(self.holdout, [RECALL, FPR])
            counts = [tp, fp, self.holdout[0] - tp, self.holdout[1] - fp]
            curve = br.from_scores([1, 0, 1, 0], [9.0, 9.0, 0.0, 0.0], frequency=counts)
            cut_off = curve.at_prevalence(self.prevalence).at_threshold(CUT)
        with tempfile.TemporaryDirectory() as folder:
            cut_off.save(path := Path(folder) / "decision.json")
            return br.load(path), ndtr(SEPARATION - cut_off.threshold), ndtr(-cut_off.threshold)

    def draw(self, rng):
        """Return a decision, each day's tp, fp, fn and tn, and its true prevalence, recall and false positive rate."""
        decision, *usual = self.decide(rng)
        share = (
            self.frauds / self.rows * np.where(self.changed, self.times, 1) * rng.lognormal(0, self.swing, self.days)
        )
        recall = np.where(self.changed, ndtr(ndtri(usual[0]) + ndtri(self.recall) - ndtri(RECALL)), usual[0])
        fpr = usual[1] * np.where(self.changed, self.fpr / FPR, 1)
        frauds = rng.binomial(self.rows, share)
        tp, fp = rng.binomial(frauds, recall), rng.binomial(self.rows - frauds, fpr)
        return decision, np.c_[tp, fp, frauds - tp, self.rows - frauds - fp], (share, recall, fpr), usual


def watched(decision, cells, labels=(1, 0, 1, 0), **options):
    days = len(cells)
    columns = np.tile(np.array(labels, float), days), np.tile([9.0, 9.0, 0.0, 0.0], days)
    return br.watch(*columns, decision=decision, period=np.arange(days).repeat(4), frequency=cells.ravel(), **options)


def verdicts(found):
    return np.array([row["verdict"] for row in found.to_dicts()])


def alarm(month, rng, **options):
    return not watched(*month.draw(rng)[:2], **options).passed


def alarm_each_day(window, month, rng):
    """The check runs each day of a month, on the last so many days."""
    decision, cells, *_ = replace(month, days=DAYS + window - 1).draw(rng)
    return any(not watched(decision, cells[day : day + window]).passed for day in range(DAYS))


def caught_within(days, month, rng):
    decision, cells, *_ = month.draw(rng)
    ends = range(month.start + days, month.start, -1)
    return any(verdicts(watched(decision, cells[:end]))[-1] in ("model", "both") for end in ends)


def named(verdict, month, rng):
    """Every changed day has this verdict, and the model is blamed only if it should be."""
    found = watched(*month.draw(rng)[:2])
    return (verdicts(found)[month.changed] == verdict).all() and found.passed == (verdict == "prevalence")


def dated_within(days, month, rng):
    blamed = np.flatnonzero(verdicts(watched(*month.draw(rng)[:2])) == "model")
    return len(blamed) and abs(blamed[0] - month.start) <= days


def all_steady(month, rng):
    return (verdicts(watched(*month.draw(rng)[:2])) == "steady").all()


def _late(month, rng, *, alerts_too, longest=90):
    """A fraud is stored as 0 until it is reported, after up to `longest` days. Returns the share known on each day."""
    decision, cells, *_ = month.draw(rng)
    known = ((np.arange(month.days)[::-1] + 0.5) / longest).clip(max=1)
    for fraud in (0, 2) if alerts_too else (2,):
        waiting = rng.binomial(cells[:, fraud], 1 - known)
        cells[:, fraud] -= waiting
        cells[:, fraud + 1] += waiting
    return decision, cells, known


def late_alarm(month, rng, *, alerts_too=True, longest=90, **options):
    return not watched(*_late(month, rng, alerts_too=alerts_too, longest=longest)[:2], **options).passed


def late_is_unknown(month, rng, *, alerts_too=True, longest=90):
    """Every day that lacks a third of its frauds is left unjudged."""
    decision, cells, known = _late(month, rng, alerts_too=alerts_too, longest=longest)
    return (verdicts(watched(decision, cells))[known < 2 / 3] == "unknown").all()


def rows_of(month, rng, cards=1):
    """Row by row. A card is defrauded `cards` times in a row, on average, and its frauds score much alike."""
    frames = []
    for day in range(month.days):
        sizes = rng.geometric(1 / cards, rng.poisson(month.frauds / cards))
        own = np.sqrt(0.7) * rng.standard_normal(len(sizes)).repeat(sizes)
        scores = rng.standard_normal(month.rows)
        centre = CUT + ndtri(month.recall if month.changed[day] else RECALL)
        scores[: len(own)] = centre + own + np.sqrt(0.3) * scores[: len(own)]
        ids = np.r_[np.arange(len(sizes)).repeat(sizes), len(sizes) + np.arange(month.rows - len(own))]
        fraud = np.arange(month.rows) < len(own)
        frames.append(pl.DataFrame({"fraud": fraud, "score": scores, "card": ids + day * month.rows, "day": day}))
    return pl.concat(frames)


def _kept(rows, rng, chosen, one_in):
    """Keep one in so many of the chosen rows, with a weight."""
    weights = np.where(rows.select(chosen).to_series(), one_in, 1)
    return rows.with_columns(weight=weights).filter(rng.random(len(rows)) < 1 / weights)


def gathered(design, month, rng):
    """Watch a month that was gathered in one of several ways."""
    decision, rows = month.decide(rng)[0], rows_of(month, rng, 5 if "cards" in design else 1)
    cleared, options = pl.col("score") < CUT, {}
    if "cards" in design:
        rows = _kept(rows, rng, cleared & ~pl.col("fraud"), 200)
        options = {"frequency": "weight", "cluster": None if "not named" in design else "card"}
    elif "weighted" in design:
        rows, options = (
            _kept(rows, rng, ~pl.col("fraud") if "negatives" in design else cleared, 10),
            {"sample_weight": "weight"},
        )
    elif "audit" in design:
        audit = br.sample("score", data=rows, labels=20_000, threshold=CUT, seed=int(rng.integers(1 << 30)))
        options = {"audit": audit.with_columns(label="fraud")}
        rows = rows.with_columns(fraud=pl.when(~cleared).then("fraud"))
    else:
        rows = rows.with_columns(fraud=pl.when(~cleared | pl.Series(rng.random(len(rows)) < 0.1)).then("fraud"))
    return br.watch("fraud", "score", data=rows, decision=decision, period="day", **options)


def gathered_alarm(design, month, rng):
    return not gathered(design, month, rng).passed


DESIGNS = ("bursts on cards", "weighted negatives", "weighted unflagged rows", "a tenth labelled", "an audit")
SMALL, HUGE = (200, 5000), (200_000, 5_000_000)
SLIP, DRIFT, LATE, WAVE = Month(recall=0.25), Month(recall=0.45), Month(days=120), Month(times=2, start=26)
# Each has what is counted, the month, and the least and the most that its share may be.
CASES = {
    "alarms": {
        **{f"Healthy, {n} frauds a day": (alarm, Month(n), 0, 0.05) for n in (0, 0.3, 2, 20, 200, 2000)},
        "Healthy, a holdout of 200 frauds": (alarm, Month(holdout=SMALL), 0, 0.05),
        "Healthy, a holdout of 200,000 frauds": (alarm, Month(holdout=HUGE), 0, 0.05),
        "Healthy, a cut-off chosen in the holdout": (alarm, Month(chosen=True), 0, 0.05),
        "Healthy, a prevalence that swings daily": (alarm, Month(swing=0.5), 0, 0.05),
        "Healthy, a year in one run": (alarm, Month(holdout=HUGE, days=365), 0, 0.05),
        **{
            f"Healthy, run daily on {window} days, {n} frauds a day, a holdout of {holdout[0]:,}": (
                partial(alarm_each_day, window),
                Month(n, holdout),
                0,
                0.05,
            )
            for window in (1, 30)
            for n, holdout in ((20, Month.holdout), (200, Month.holdout), (200, HUGE))
        },
        "Healthy, and every day called steady": (all_steady, Month(), 0, 1),
        "Recall 25%, caught that day": (partial(caught_within, 1), SLIP, 0.95, 1),
        "Recall 25%, caught that day, with no earlier days": (
            partial(caught_within, 1),
            replace(SLIP, start=0),
            0.95,
            1,
        ),
        "Recall 25% for one day, named a fortnight later": (partial(named, "model"), replace(SLIP, lasts=1), 0.95, 1),
        "Recall 45%, caught within a week": (partial(caught_within, 7), DRIFT, 0.8, 1),
        "Recall 45%, with no earlier days": (partial(caught_within, 7), replace(DRIFT, start=0), 0.8, 1),
        "Recall 45%, a chosen cut-off": (partial(caught_within, 7), replace(DRIFT, chosen=True), 0.8, 1),
        "Recall 45%, a holdout of 500": (partial(caught_within, 7), replace(DRIFT, holdout=(500, 50_000)), 0, 1),
        "Recall 45%, a holdout of 200": (partial(caught_within, 7), replace(DRIFT, holdout=SMALL), 0, 1),
        "Recall 45%, its start named within two days": (partial(dated_within, 2), DRIFT, 0, 1),
        "False positives doubled, caught that day": (partial(caught_within, 1), Month(fpr=2 * FPR), 0, 1),
        "Prevalence doubled, and called that": (partial(named, "prevalence"), Month(times=2), 0.9, 1),
        "Prevalence doubled for one day": (partial(named, "prevalence"), Month(times=2, lasts=1), 0.9, 1),
        "Prevalence halved": (partial(named, "prevalence"), Month(times=0.5), 0, 1),
        "Prevalence halved from the first day": (partial(named, "prevalence"), Month(times=0.5, start=0), 0, 1),
        "One day with no fraud": (partial(named, "prevalence"), Month(times=0, lasts=1), 0, 1),
        "Prevalence halved and false positives doubled": (partial(named, "both"), Month(times=0.5, fpr=2 * FPR), 0, 1),
        "Prevalence doubled and recall 25%": (partial(named, "both"), replace(SLIP, times=2), 0, 1),
    },
    "labels": {
        "Late: false alarms": (late_alarm, LATE, 0, 0.05),
        "Late: young days left unjudged": (late_is_unknown, LATE, 0.9, 1),
        "Late, only the newest month: false alarms": (late_alarm, Month(), 0, 0.05),
        "Late, only the newest month: left unjudged": (late_is_unknown, Month(), 0.9, 1),
        "Late misses: false alarms": (partial(late_alarm, alerts_too=False), LATE, 0, 0.05),
        "Late misses: left unjudged": (partial(late_is_unknown, alerts_too=False), LATE, 0.9, 1),
        "Late by up to 3 days: false alarms": (partial(late_alarm, longest=3), Month(), 0, 0.05),
        "Late, 20 frauds a day: false alarms": (late_alarm, replace(LATE, frauds=20), 0, 0.05),
        "Late, 2,000 frauds a day: false alarms": (late_alarm, replace(LATE, frauds=2000), 0, 0.05),
        "Late, prevalence swings: false alarms": (late_alarm, replace(LATE, swing=0.3), 0, 0.05),
        "Late, prevalence doubled: false alarms": (late_alarm, replace(LATE, times=2, start=100), 0, 1),
        "Late by up to 6 days, prevalence doubled in the last 4: false alarms": (
            partial(late_alarm, longest=6),
            WAVE,
            0,
            1,
        ),
        "The same, with the delay given": (partial(late_alarm, longest=6, delay=6), WAVE, 0, 0.05),
        "Late by up to 3 days, prevalence swings, false positives doubled: caught": (
            partial(late_alarm, longest=3),
            Month(fpr=2 * FPR, swing=0.3),
            0,
            1,
        ),
        "Late, recall 25% for 20 days: caught": (late_alarm, replace(LATE, recall=0.25, start=100), 0, 1),
        "Late by up to 3 days, false positives doubled: caught": (
            partial(late_alarm, longest=3),
            Month(fpr=2 * FPR),
            0,
            1,
        ),
        "Late by up to 3 days, prevalence swings: false alarms": (
            partial(late_alarm, longest=3),
            Month(swing=0.3),
            0,
            1,
        ),
        "Late, only the newest month, prevalence swings: false alarms": (late_alarm, Month(swing=0.3), 0, 1),
        "Only alerts: false alarms": (partial(alarm, labels=(1, 0, None, None)), Month(), 0, 0.05),
        "Only alerts, prevalence halved: false alarms": (
            partial(alarm, labels=(1, 0, None, None)),
            Month(times=0.5),
            0,
            0.05,
        ),
        "Only alerts, false positives doubled: caught": (
            partial(alarm, labels=(1, 0, None, None)),
            Month(fpr=2 * FPR),
            0,
            1,
        ),
        "Unreviewed rows stored as 0: fails": (partial(alarm, labels=(1, 0, 0, 0)), Month(), 0.99, 1),
        **{f"With {each}: false alarms": (partial(gathered_alarm, each), Month(), 0, 0.05) for each in DESIGNS},
        **{f"With {each}, recall 25%: caught": (partial(gathered_alarm, each), SLIP, 0, 1) for each in DESIGNS},
        "With bursts on cards, not named: false alarms": (partial(gathered_alarm, "cards not named"), Month(), 0, 1),
    },
}


def _share(kind, name, studies):
    trial, month, *_ = CASES[kind][name]
    slowness = {gathered_alarm: 10, alarm_each_day: 3}.get(getattr(trial, "func", None), 3 if month.chosen else 1)
    rng, studies = np.random.default_rng(list(name.encode())), max(studies // slowness, 1)
    with warnings.catch_warnings(action="ignore"):
        return np.mean([bool(trial(month, rng)) for _ in range(studies)]), studies


MONTHS = 1000
# The rows of the manual's tables: a title, a pattern for the names of its cases, and how their shares are written.
AT_MOST, RANGE, TENTHS = (
    (lambda found: f"at most {max(found):.1%}"),
    partial(span, form=".0%"),
    partial(span, form=".1%"),
)
ROWS = {
    "alarms": [
        ("False alarm in one run over the month, or over a year", "Healthy, (?!run daily|and every).*", AT_MOST),
        ("False alarm, if it is run every day on that day alone", "Healthy, run daily on 1 days.*", AT_MOST),
        ("False alarm, if it is run every day on the last 30 days", "Healthy, run daily on 30 days.*", AT_MOST),
        ("A fall in recall to 25% is caught on the first day", "Recall 25%, caught that day", RANGE),
        ("A fall in recall to 45% is caught within a week", "Recall 45%, caught within a week", RANGE),
        ("The same, if it starts on the first day of the month", "Recall 45%, with no earlier days", RANGE),
        ("The same, with a holdout of 500 frauds", "Recall 45%, a holdout of 500", RANGE),
        ("The same, with a holdout of 200 frauds", "Recall 45%, a holdout of 200", RANGE),
        ("The start of that fall is dated to within two days", "Recall 45%, its start named.*", RANGE),
        ("Twice the false positives are caught on the first day", "False positives doubled.*", RANGE),
        ("Twice the prevalence is put down to prevalence on each day", "Prevalence doubled, and called that", RANGE),
        ("The same for half the prevalence", "Prevalence halved( from the first day)?", RANGE),
        ("The same for one day with no fraud", "One day with no fraud", RANGE),
    ],
    "labels": [
        ("Late by up to 90 days: false alarm", "Late( misses|, .*)?: false alarms", AT_MOST),
        ("Late by up to 90 days: days that lack a third of their frauds are `unknown`", ".*left unjudged", RANGE),
        ("Late by up to 90 days: a recall of 25% is caught", "Late, recall 25%.*", RANGE),
        ("Late by up to 3 days: false alarm", "Late by up to 3 days.*: false alarms", AT_MOST),
        ("Late by up to 3 days: twice the false positives are caught", "Late by up to 3 days, false pos.*", RANGE),
        ("The same, if the prevalence swings", "Late by up to 3 days, prevalence swings, false pos.*", RANGE),
        ("Late by up to 6 days, with a wave of fraud in the last 4: false alarm", "Late by up to 6 days.*", RANGE),
        ("The same, with `--delay`", "The same, with the delay given", TENTHS),
        ("Labels only on alerts: false alarm", "Only alerts.*: false alarms", RANGE),
        ("Labels only on alerts: twice the false positives are caught", "Only alerts.*: caught", RANGE),
        ("Unreviewed rows stored as 0: the check fails", "Unreviewed rows.*", RANGE),
        (
            "Weights, a tenth labelled, or bursts with `--cluster`: false alarm",
            "With (?!an audit)[^,]*: false alarms",
            RANGE,
        ),
        (
            "Weights, a tenth labelled, or bursts with `--cluster`: a recall of 25% is caught",
            "With (?!an audit).*: caught",
            RANGE,
        ),
        ("Bursts without `--cluster`: false alarm", "With bursts on cards, not named.*", RANGE),
        ("An audit: false alarm", "With an audit: false alarms", RANGE),
        ("An audit: a recall of 25% is caught", "With an audit.*: caught", RANGE),
    ],
}


def shares(kind):
    parser = argparse.ArgumentParser()
    parser.add_argument("--studies", type=int, default=MONTHS)
    parser.add_argument("--only", nargs="+", default=[""], help="the cases whose names hold any of these")
    parser.add_argument("--jobs", type=int)
    given, found, failed = parser.parse_args(), {}, False
    names = [name for name in CASES[kind] if any(word in name for word in given.only)]
    with multiprocessing.get_context("spawn").Pool(given.jobs) as pool:
        for name, (share, studies) in zip(
            names, pool.imap(partial(_share, kind, studies=given.studies), names), strict=True
        ):
            *_, least, most = CASES[kind][name]
            found[name], beyond = share, not least <= share <= most
            failed |= beyond
            note = f", not within {least:.0%} to {most:.0%}" * beyond
            print(f"{name}: {share:.1%} of {studies} months{note}", file=sys.stderr)
    table = [("Outcome", "Share of months")]
    for title, pattern, written in ROWS[kind]:
        if matched := [share for name, share in found.items() if re.fullmatch(pattern, name)]:
            table.append((title, written(matched)))
    full = given.studies == MONTHS and len(names) == len(CASES[kind])
    if kind == "alarms":
        publish("alarms", table, full=full)
    else:
        publish("incomplete_labels", table, full=full)
    sys.exit(int(failed))


def true_values(prevalence, usual, now):
    """The true measures of a period. Each part of the change in precision is the mean of its two orders."""

    def ppv(share, recall, fpr):
        return share * recall / (share * recall + (1 - share) * fpr)

    share, *rates = now
    found = {"prevalence": share, "sensitivity": rates[0], "fpr": rates[1], "ppv": ppv(*now)}
    found["ppv_change"] = ppv(*now) - ppv(prevalence, *usual)
    found["due_to_prevalence"] = sum(ppv(share, *each) - ppv(prevalence, *each) for each in (usual, rates)) / 2
    found["due_to_model"] = sum(ppv(each, *rates) - ppv(each, *usual) for each in (prevalence, share)) / 2
    return found


def _intervals(rng, design, month):
    if design:
        found, usual = gathered(design, month, rng), (RECALL, FPR)
        truths = [(month.prevalence, month.recall if each else RECALL, FPR) for each in month.changed]
    else:
        decision, cells, truths, usual = month.draw(rng)
        found, truths = watched(decision, cells, delay=0), np.transpose(truths)
    for row, now in zip(found.to_dicts(), truths, strict=True):
        for name, truth in true_values(month.prevalence, usual, now).items():
            if not np.isnan(row[f"{name}_low"]):
                yield name, "default", None, truth, row[f"{name}_low"], row[f"{name}_high"]
    # The text pools each run of changed periods. Its truth is for the periods that the data put in it.
    from baserate._jobs.watching import split, text

    if not design and (runs := text.episodes(found.history)):
        parts = split.split(found.history.tables.pooled(runs), found.history.expected, 0.95)
        for i, run in enumerate(runs):
            share, recall, fpr = truths[run].T
            now = share.mean(), np.average(recall, weights=share + 1e-12), fpr.mean()
            # The change itself is printed with no interval.
            for name, limits in list(parts.items())[1:]:
                truth = true_values(month.prevalence, usual, now)[name]
                yield f"{name}, over a run", "default", None, truth, limits.low[i], limits.high[i]


def measure(experiment, case, studies):
    rng = np.random.default_rng(list(repr(case).encode()))
    return summarised(each for _ in range(studies // (2 if case[0] else 1)) for each in _intervals(rng, *case))


_SHORT = Month(days=4, start=2)
COVERAGE = {
    "periods": [
        ("", replace(_SHORT, frauds=frauds, holdout=holdout, **change))
        for frauds in (2, 20, 200, 2000)
        for holdout in (SMALL, Month.holdout, HUGE)
        for change in ({"times": 3}, {"recall": 0.25}, {"times": 0.5, "fpr": 3 * FPR})
        if frauds > 2 or "times" in change
    ]
    + [("", replace(_SHORT, chosen=True, recall=0.25, times=2))],
    "designs": [(each, replace(_SHORT, recall=0.25)) for each in DESIGNS],
}


def by_kind_of_interval(results):
    parts = "due_to_prevalence", "due_to_model"
    kinds = {
        "A period's prevalence, precision, recall or false positive rate": ("prevalence", "ppv", "sensitivity", "fpr"),
        "Its change in precision, and the two parts": ("ppv_change", *parts),
        "The two parts over a run of changed periods, with complete labels": [f"{each}, over a run" for each in parts],
    }
    yield "Interval", "Lowest", "Mean", "Short of 93%"
    for title, names in kinds.items():
        means = [np.mean(each) for name in names if (each := shares_of(cases_of(results, name.__eq__)))]
        found = coverage_of(results, *names)
        yield title, found.lowest, span(means, ".2f"), found.short


def _at_scale(path, engine):
    """Run in a fresh process, whose peak memory is reported whole. On Spark, so is that of its Java process."""
    data, options = path, {"decision": Path(path).with_name("decision.json"), "period": "time"}
    if engine == "spark":
        from pyspark.sql import SparkSession

        builder = SparkSession.builder.master("local[2]").config("spark.driver.bindAddress", "127.0.0.1")
        builder = builder.config("spark.driver.host", "127.0.0.1").config("spark.ui.enabled", "false")
        builder = builder.config("spark.ui.showConsoleProgress", "false")
        data = builder.config("spark.driver.memory", "450m").getOrCreate().read.parquet(path)
    start = time.perf_counter()
    rows = br.watch("fraud", "score", data=data, miss_cost="amount", alert_cost=5, **options).to_dicts()
    found = {"seconds": time.perf_counter() - start, "megabytes": peak_megabytes(), "java": 0, "periods": len(rows)}
    if engine == "spark":
        status = Path(f"/proc/{data.sparkSession.sparkContext._gateway.proc.pid}/status").read_text()  # noqa: SLF001
        found["java"] = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    print(json.dumps(found | {"rows": sum(row["rows"] for row in rows)}))


def scale():
    parser = argparse.ArgumentParser()
    parser.add_argument("--spark", action="store_true")
    parser.add_argument("--scale", type=float, default=1.0)
    given, rng, missed = parser.parse_args(), np.random.default_rng(0), False
    size = int(1_000_000 * given.scale)
    with tempfile.TemporaryDirectory() as folder:
        (days := Path(folder) / "days").mkdir()
        fraud = np.arange(52_000) < 2000
        holdout = br.from_scores(fraud, rng.standard_normal(len(fraud)) + SEPARATION * fraud)
        holdout.at_prevalence(0.002).at_threshold(CUT).save(days.with_name("decision.json"))
        for day in range(100):
            fraud, times = rng.random(size) < 0.002, np.sort(rng.integers(86_400_000_000, size=size))
            start = np.datetime64(datetime.date(2026, 1, 1), "us") + np.timedelta64(day, "D")
            columns = {"fraud": fraud, "score": rng.standard_normal(size) + SEPARATION * fraud, "time": start + times}
            pl.DataFrame(columns | {"amount": rng.lognormal(4, 1, size).round()}).write_parquet(days / f"{day}.parquet")
        print("| Source | Rows | Periods | Seconds | Python | Java |\n|:--|--:|--:|--:|--:|--:|")
        for engine in ("parquet", "spark") if given.spark else ("parquet",):
            done = subprocess.run([sys.executable, __file__, "child", days, engine], stdout=subprocess.PIPE, check=True)
            found = json.loads(done.stdout.splitlines()[-1])
            missed |= found["megabytes"] + found["java"] > MOST_MEGABYTES
            print(
                "| {} | {rows:,} | {periods} | {seconds:.0f} | {megabytes:.0f} MB | {java:.0f} MB |".format(
                    engine, **found
                )
            )
    sys.exit(int(missed))


if __name__ == "__main__":
    match sys.argv.pop(1) if len(sys.argv) > 1 else None:
        case "alarms" | "labels" as kind:
            shares(kind)
        case "coverage":
            report(__doc__, measure, COVERAGE, [Table("watched_periods", tuple(COVERAGE), by_kind_of_interval)])
        case "scale":
            scale()
        case "child":
            _at_scale(*sys.argv[1:])
        case _:
            sys.exit(__doc__)
