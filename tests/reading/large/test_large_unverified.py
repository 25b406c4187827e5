"""Streamed rows without a label are corrected for exactly as loaded ones are."""

import numpy as np
import polars as pl
import pytest
from test_large_doors import awkward_case

import baserate as br
from baserate._reading.large import passes, scan

MECHANISMS = {
    "step": lambda y, s, luck: (s >= 1) | (luck < 0.15),
    "smooth": lambda y, s, luck: luck < 1 / (1 + np.exp(-s)),
    "mostly": lambda y, s, luck: (s > 0) | (luck < 0.7),
    "chance": lambda y, s, luck: luck < 0.7,
    "queue": lambda y, s, luck: (s >= 1) & (luck < 0.9),
    "reported": lambda y, s, luck: (s >= 1) | (y & (luck < 0.3)),
    "blocked": lambda y, s, luck: s < 2,
    "enriched": lambda y, s, luck: (s >= 1) | (luck < np.where(y, 0.9, 0.02)),
    "thin": lambda y, s, luck: (s >= 0.5) | (luck < 0.01),
    "outcome": lambda y, s, luck: y | (luck < 0.1),
}
SCORES = (lambda s: s, lambda s: s.astype("f4"), lambda s: np.floor(s).astype(int), lambda s: s.round(1))
MORE = (
    {},
    {"by": "g"},
    {"by": "g", "frequency": "n", "lower_is_positive": True},
    {"sample_weight": "w", "unverified": "reweight"},
    {"miss_cost": "amount", "alert_cost": 0.1, "prevalences": [0.01]},
    {"unverified": "omit"},
)


def unverified_case(mechanism, seed, rows=1200):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.2
    s, options = rng.normal(1.5 * y), {"nan_policy": "omit", "intervals": False, **MORE[seed % len(MORE)]}
    sign = -1 if "lower_is_positive" in options else 1
    frame = pl.DataFrame(
        {
            "y": np.where(MECHANISMS[mechanism](y, s, rng.random(rows)), y, np.nan),
            "s": sign * SCORES[seed % len(SCORES)](s),
            "g": rng.choice(list("abcd"), rows, p=[0.5, 0.4, 0.09, 0.01]),
            "n": rng.integers(0, 3, rows),
            "w": rng.choice([0, 1, 2.5], rows),
            "amount": rng.random(rows),
        }
    )
    frame = frame.with_columns(pl.col("y").fill_nan(None), s=pl.when(pl.col("amount") > 0.02).then("s"))
    return frame, options | ({"threshold": sign * 1.5} if seed % 5 else {})


def outcome(data, options):
    try:
        found = br.evaluate("y", "s", data=data, **options)
    except br.InputError as error:
        return str(error), []
    about = ("reweighted", "partial_verification", "rows_left_out", "one_class", "undefined")
    return [note for note in found.notes if note.code in about], found.to_dicts()


def assert_same_outcome(data, frame, options):
    (said, rows), (expected_said, expected) = outcome(data, options | {"stream": True}), outcome(frame, options)
    assert said == expected_said
    assert rows == [pytest.approx(row, nan_ok=True) for row in expected]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(scan, "MOST_ROWS", 500)
    monkeypatch.setattr(passes, "_FEWEST_TO_MERGE", 100)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_streamed_rows_give_what_loaded_ones_do(mechanism):
    first = 6 * list(MECHANISMS).index(mechanism)
    for seed in range(first, first + 6):
        frame, options = unverified_case(mechanism, seed)
        assert_same_outcome(frame.lazy(), frame, options)


@pytest.mark.parametrize("mechanism", ["step", "mostly", "queue"])
def test_so_do_their_intervals(mechanism):
    frame, _ = unverified_case(mechanism, 0)
    frame = frame.drop_nulls("s").with_columns(n=1)
    assert_same_outcome(frame.lazy(), frame, {"threshold": 1.5, "frequency": "n"})


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("seed", range(12))
def test_awkward_scores_and_labels(seed):
    frame, options = awkward_case(seed)
    frame = frame.with_columns(y=pl.when(pl.int_range(pl.len()) % 4 > 0).then("y"), f=pl.col("f") + 1)
    options |= {"frequency": "f", "nan_policy": "omit", "unverified": "reweight", "intervals": False}
    assert_same_outcome(frame.lazy(), frame, options | {"threshold": options["thresholds"][0]})


def test_faults_are_placed_and_memory_is_bounded(monkeypatch):
    frame, _ = unverified_case("step", 0)
    assert_same_outcome(frame.lazy(), frame, {})
    assert "'s' is missing in" in outcome(frame, {})[0]
    frame = frame.with_columns(n=pl.when(pl.col("y").is_null()).then(0.5).otherwise(1))
    assert_same_outcome(frame.lazy(), frame, {"frequency": "n", "nan_policy": "omit"})
    monkeypatch.setattr(passes, "MOST_LINES", 300)
    with pytest.raises(br.InputError, match="more than 300 different values of 's'"):
        br.evaluate("y", "s", data=frame.with_columns(n=1).lazy(), frequency="n", stream=True, nan_policy="omit")
