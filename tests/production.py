"""Production data with known counts, and decisions to watch them with. A score of 1 is flagged."""

import numpy as np
import polars as pl
import pytest

import baserate as br

# tp, fp, fn and tn: a recall of 54% and a false positive rate of 0.1%, at a prevalence of 0.2%.
HOLDOUT, USUAL = (1080, 50, 920, 49_950), (108, 100, 92, 99_700)
DOUBLED, QUIET, SLIPPED = (216, 100, 184, 99_500), (0, 100, 0, 99_900), (50, 100, 150, 99_700)
NOISY, DRIFTED = (108, 300, 92, 99_500), (90, 100, 110, 99_700)
_TEXTS = ("period", "verdict", "labels")


def decide(folder, counts=HOLDOUT, prevalence=0.002):
    data = {"y": [1, 0, 1, 0], "s": [1.0, 1.0, 0.0, 0.0], "n": counts}
    br.from_scores("y", "s", data=data, frequency="n").at_prevalence(prevalence).at_threshold(1).save(folder / "d.json")
    return folder / "d.json"


def counted(days, labels=(1, 0, 1, 0)):
    """Four lines a day, with frequencies `n`. The days are numbered from 1."""
    return pl.DataFrame(
        {
            "y": pl.Series(list(labels) * len(days), dtype=pl.Int64),
            "s": [1.0, 1.0, 0.0, 0.0] * len(days),
            "n": np.ravel(days),
            "day": np.arange(1, len(days) + 1).repeat(4),
        }
    )


def watch(decision, days, labels=(1, 0, 1, 0), **options):
    data = days if isinstance(days, pl.DataFrame) else counted(days, labels)
    return br.watch("y", data=data, decision=decision, period="day", frequency="n", **options)


def column(found, key):
    return [row[key] for row in found.to_dicts()]


def words(found):
    return " ".join(str(found).split())


def varied(seed, size=600):
    """Rows with some of everything, and the options that read them."""
    rng = np.random.default_rng(seed)
    y = rng.random(size) < 0.3
    times = np.datetime64("2026-01-29", "us") + rng.integers(6 * 86_400, size=size) * np.timedelta64(1, "s")
    scores = (rng.standard_normal(size) + 1.5 * y).round(1).astype([np.float64, np.float32][seed % 2])
    frame = pl.DataFrame(
        {
            "y": y.astype(int),
            "s": scores,
            "t": times,
            "n": rng.integers(4, size=size),
            "w": rng.integers(1, 4, size) / 2,
        }
    ).with_columns(
        amount=pl.Series(rng.integers(100, size=size)),
        y=pl.when(pl.Series(rng.random(size) > 0.02)).then("y"),
        s=pl.when(pl.Series(rng.random(size) > 0.02)).then("s"),
        t=pl.when(pl.Series(rng.random(size) > 0.02)).then("t"),
    )
    options = {"period": "t", "miss_cost": "amount", "alert_cost": 2, "nan_policy": "omit", "delay": 0}
    options |= {"frequency": "n" if seed % 3 else None, "sample_weight": "w" if seed % 4 > 1 else None}
    return frame, options | {"every": [None, "week", "month", "hour"][seed % 4]}


def assert_same(found, wanted):
    assert len(found.to_dicts()) == len(wanted.to_dicts())
    for ours, theirs in zip(found.to_dicts(), wanted.to_dicts(), strict=True):
        assert [ours.pop(key) for key in _TEXTS] == [theirs.pop(key) for key in _TEXTS]
        assert ours == pytest.approx(theirs, nan_ok=True, rel=1e-7, abs=1e-9)
    assert {note.message for note in found.notes} == {note.message for note in wanted.notes}
