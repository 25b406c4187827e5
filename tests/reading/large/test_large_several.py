"""Several scores and clusters, streamed, give the answers of the same rows in memory."""

import os
import pickle

import numpy as np
import polars as pl
import pytest
from test_large_doors import WEIGHTS, assert_same_rows

import baserate as br

IDS = [
    lambda n: n,
    lambda n: f"p{n}",
    lambda n: [f"Site {n // 2}", f" site  {n // 2}"][n % 2],
    lambda n: None if n % 9 == 0 else n / 2,
]
RULES = [
    {},
    {"threshold": {"a": 0.55, "b": 0.2}},
    {"miss_cost": "cost", "alert_cost": 0.3, "population": 1000},
    {"at_sensitivity": 0.4, "bound": "lower"},
    {"by": "g", "threshold": 0.5},
    {"at_positive_rate": 0.3, "lower_is_positive": {"b": True}},
    {"by": "g"},
]


def several_case(seed, rows=300):
    """A frame, its scores and options for `evaluate`. Seeds go through the kinds in turn."""
    random = np.random.default_rng(seed)
    cluster = random.integers(rows // 5, size=rows)
    group = (cluster if seed % 4 < 2 else random.integers(3, size=rows)) % 3
    y = (random.random(rows) < 0.4) & ((group > 0) | (seed % 5 > 1))
    shared = random.normal(size=rows) + random.normal(size=rows)[cluster] + 2 * y
    a, b, c = shared + random.normal(size=(3, rows))
    if seed % 3 == 2:
        a[::17] = b[::11] = np.nan
    columns = {"y": y, "a": a, "b": b.round(1).astype(np.float32), "c": c.round().astype(np.int16), "g": group}
    amounts = {"f": random.integers(4, size=rows), "w": random.exponential(size=rows), "cost": random.random(rows) * 5}
    frame = pl.DataFrame({**columns, **amounts, "id": list(map(IDS[seed // 2 % 4], cluster.tolist()))})
    options = {"prevalences": [0.1], "nan_policy": "omit"} | RULES[seed % 7] | WEIGHTS[seed // 3 % 4]
    scores = ["a"] if seed % 14 in (7, 13) else ["a", "b", "c"] if seed % 8 == 0 else ["a", "b"]
    return frame, scores, options | ({"cluster": "id"} if seed % 2 else {})


def assert_same_evaluation(found, loaded):
    for ours, theirs in zip(found.to_dicts(), loaded.to_dicts(), strict=True):
        # The draws are summed in single precision.
        near = {
            key: pytest.approx(x, rel=1e-6, nan_ok=True) if isinstance(x, float) else x for key, x in theirs.items()
        }
        assert ours == near, theirs
    # Streamed groups are checked for differing rates only at a fixed cut-off, and a note says so.
    ours, theirs = (
        {(n.code, n.score, n.group) for n in each.notes if "groups_" not in n.code} for each in (found, loaded)
    )
    assert ours == theirs


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("baserate._reading.large.scan.FEWEST_ROWS", 70)
    monkeypatch.setattr("baserate._reading.large.scan.MOST_ROWS", 70)
    monkeypatch.setattr("baserate._reading.large.scan_source.ROWS_AT_ONCE", 120)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 28))))
def test_streaming_gives_every_number_of_the_rows_in_memory(seed, small_blocks, tmp_path):
    frame, scores, options = several_case(seed)
    frame.write_parquet(path := tmp_path / "rows.parquet")
    found = br.evaluate("y", scores, data=frame.lazy() if seed % 3 else path, stream=True, **options)
    assert_same_evaluation(found, br.evaluate("y", scores, data=frame, **options))
