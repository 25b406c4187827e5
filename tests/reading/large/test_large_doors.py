"""Cases and comparisons that every door must pass, and their check against the door that arrays come through."""

import datetime
import math

import numpy as np
import polars as pl
import pytest

import baserate as br

LABELS = [(1, 0), (True, False), (1.0, -1.0), (" Yes", "no"), ("陽性", "陰性")]
SCORES = [
    (pl.Float64, [-math.inf, -1e300, -0.5, -0.0, 0.0, 5e-324, 0.7, math.nextafter(0.7, 1), math.inf], [0, 0.7, -0.2]),
    (pl.Float32, [-0.0, 0.0, 0.1, 0.3, 0.7, 0.9, math.inf], [0.7, 0.1, 0.2, 1e300]),
    (pl.Int64, [-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1], [2**53 + 1, -0.5, 2**63, -(2**70)]),
    (pl.Float64, np.linspace(-2, 2, 97).tolist(), [0.01, 1.5]),
    (pl.Boolean, [False, True], [0.5, 1]),
    (pl.Int16, [-300, 2, 7, 300], [2, 2.5, 40_000]),
]
WEIGHTS = [{}, {"frequency": "f"}, {"sample_weight": "w"}, {"frequency": "f", "sample_weight": "w"}]


def binormal(rows, share):
    random = np.random.default_rng(rows)
    labels = (random.random(rows) < share).astype(np.int8)
    return pl.DataFrame({"y": labels, "s": random.normal(1.5 * labels)})


def awkward_case(seed):
    """A frame and the options for it. `truth` is the label as a boolean. Seeds go through the kinds in turn."""
    random, rows = np.random.default_rng(seed), 80
    (positive, negative), (dtype, pool, thresholds) = LABELS[seed % 5], SCORES[seed % 6]
    truth = (random.random(rows) < random.uniform(0.25, 0.75)).tolist()
    scores = [pool[i] for i in random.integers(0, len(pool), rows)]
    options = {"thresholds": [*thresholds, math.inf, -math.inf], "lower_is_positive": bool(random.integers(2))}
    if random.integers(2):
        options["nan_policy"] = "omit"
        truth[3] = truth[40] = scores[3] = scores[20] = None
        scores[70] = math.nan if dtype.is_float() else None
    frame = pl.DataFrame(
        {
            "truth": truth,
            "y": [None if ill is None else positive if ill else negative for ill in truth],
            "s": pl.Series(scores, dtype=dtype),
            "f": random.integers(0, 4, rows) * 10 ** random.choice([0, 9]),
            "w": random.exponential(size=rows) * (random.random(rows) < 0.9),
        }
    )
    # Thousands of millions without a label, all at one score, would be corrected for.
    frame = frame.with_columns(f=pl.when(pl.col("y").is_null()).then(pl.col("f").sign()).otherwise("f"))
    # Sorted by label, some blocks hold one class only.
    return frame.sort("truth") if random.integers(2) else frame, options | WEIGHTS[(seed + seed // 6) % 4]


DATES = [datetime.date(2026, 3, day) for day in (9, 10, 11, 12)]
# The groups' values, of which the first has no positives.
GROUPINGS = [
    (pl.String, ["b", "a", " ａ", "東京", None, "NA"]),
    (pl.Int64, [7, 10, -(2**40), None]),
    (pl.Date, DATES),
    (pl.Float64, [0.5, 2.0, math.nan, -0.0, 0.0]),
    (pl.Boolean, [True, False]),
    (pl.Categorical, ["z", "y", "x", None]),
    (pl.Enum(["low", "unused", "high", "mid"]), ["mid", "low", "high"]),
    (pl.Datetime("us"), [datetime.datetime(2026, 3, 9, hour) for hour in (1, 2, 3)]),
]


def grouped_case(seed):
    """A frame, and options for `evaluate`."""
    random, rows, (dtype, pool) = np.random.default_rng(seed), 240, GROUPINGS[seed % len(GROUPINGS)]
    group = random.integers(len(pool), size=rows)
    y = (random.random(rows) < 0.4) & (group > 0)
    scores = random.normal(1.5 * y).round(1 + seed % 2 * 6)
    scores[::50] = math.nan
    columns = {"f": random.integers(4, size=rows), "w": random.exponential(size=rows), "h": np.arange(rows) % 2}
    frame = pl.DataFrame({"y": y, "s": scores, "g": pl.Series([pool[i] for i in group], dtype=dtype), **columns})
    rules = [
        {},
        {"threshold": 0.55},
        {"miss_cost": "w", "alert_cost": 0.1},
        {"at_positive_rate": 0.3},
        {"by": ["g", "h"]},
    ]
    options = {"by": "g", "prevalences": [0.1], "nan_policy": "omit", "intervals": seed == 2}
    return frame, options | rules[seed % 5] | WEIGHTS[seed // 3 % 4] | {"lower_is_positive": seed % 7 == 6}


def assert_same_rows(found, loaded):
    assert found.to_dicts() == [pytest.approx(row, abs=1e-9, nan_ok=True) for row in loaded.to_dicts()]


def cells(matrix):
    return [getattr(matrix.counts, name) for name in ("tp", "fp", "fn", "tn")]


def assert_counts_by_definition(curve, frame, options):
    """Against plain Python, one pair of rows at a time."""
    sign = -1 if options["lower_is_positive"] else 1
    weights = [options[name] for name in ("frequency", "sample_weight") if name in options]
    rows = [
        (row["truth"], sign * row["s"], math.prod(row[name] for name in weights))
        for row in frame.drop_nulls().to_dicts()
        if row["s"] == row["s"]
    ]
    ill, well = ([(score, weight) for truth, score, weight in rows if truth == wanted] for wanted in (True, False))
    pairs = math.fsum(v * w * ((a > b) + (a == b) / 2) for a, v in ill for b, w in well)
    assert curve.roc_auc == pytest.approx(pairs / sum(w for _, w in ill) / sum(w for _, w in well), abs=1e-12)
    for threshold in options["thresholds"]:
        with np.errstate(over="ignore"):
            cut = sign * (float(np.float32(threshold)) if frame["s"].dtype == pl.Float32 else threshold)
        expected = [
            sum(w for s, w in part if (s >= cut) == flagged) for flagged in (True, False) for part in (ill, well)
        ]
        found = cells(curve.at_threshold(threshold))
        assert found == (pytest.approx(expected, rel=1e-12) if "sample_weight" in options else expected)


def assert_same_curve(curve, loaded, thresholds):
    assert (curve.n_positive, curve.n_negative) == (loaded.n_positive, loaded.n_negative)
    for name in ("roc_auc", "average_precision", "pr_auc", "prevalence"):
        assert getattr(curve, name) == pytest.approx(getattr(loaded, name), abs=1e-12)
    assert [(n.code, n.message) for n in curve.notes] == [(n.code, n.message) for n in loaded.notes]
    ours, theirs = curve.evidence.tally, loaded.evidence.tally
    assert ours.levels.tolist() == theirs.levels.tolist()
    for part in ("steps", "squares") if theirs.squares else ("steps",):
        for name in ("tp", "fp", "above"):
            found, expected = (getattr(getattr(tally, part), name).tolist() for tally in (ours, theirs))
            assert found == (pytest.approx(expected, rel=1e-12) if theirs.squares else expected)
    assert curve.best_threshold().tied_thresholds == loaded.best_threshold().tied_thresholds
    for threshold in thresholds:
        found, expected = (each.at_threshold(threshold).interval("sensitivity") for each in (curve, loaded))
        assert (found.value, found.low, found.high) == pytest.approx((expected.value, expected.low, expected.high))


def assert_same_results(curve, loaded, folder):
    for result in (
        lambda each: each.sweep([0.5, 0.01]),
        lambda each: each.at_prevalence(0.02).summary(),
        lambda each: each.best_threshold("f1").summary(),
        lambda each: each.at_specificity(0.9).summary(),
    ):
        assert result(curve).to_dicts() == [pytest.approx(row, abs=1e-12) for row in result(loaded).to_dicts()]
    br.plot.overview(curve).savefig(folder / "overview.png", dpi=30)
    br.report(curve, folder / "report.html")
    assert f"{loaded.roc_auc:.3f}" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("seed", range(24))
def test_loaded_rows_follow_the_definitions(seed):
    frame, options = awkward_case(seed)
    assert_counts_by_definition(br.from_scores("y", "s", data=frame, **options), frame, options)
