"""The in-memory speed workloads: for each, baserate's call and every peer's best one."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pauc
import polars as pl
import polars_ds
import scors
from sklearn import metrics

import baserate as br

SHAPES = ("binormal", "rounded", "skewed")
PREVALENCES = np.geomspace(0.001, 0.5, 100).tolist()
DRAWS = 2000


@dataclass(frozen=True)
class Data:
    labels: np.ndarray
    scores: np.ndarray
    rival: np.ndarray
    weights: np.ndarray

    @classmethod
    def make(cls, rows, share, shape):
        rng = np.random.default_rng(0)
        labels = rng.random(rows) < share
        scores = rng.standard_normal(rows) + 1.5 * labels
        both = scores, 0.9 * scores + 0.44 * rng.standard_normal(rows)
        shaped = {
            "binormal": lambda s: s,
            "rounded": lambda s: s.round(3),
            "skewed": lambda s: 1 / (1 + np.exp(6 - 3 * s)),
        }
        return cls(labels, *map(shaped[shape], both), rng.exponential(size=rows))

    def ordered(self):
        order = np.argsort(self.scores)
        return order, self.labels[order], self.scores[order]


def _ours(data, **options):
    curve = br.from_scores(data.labels, data.scores, **options)
    return curve.roc_auc, curve.average_precision


def _scors(labels, scores, weights=None):
    return [area(labels, scores, weights, scors.Order.ASCENDING) for area in (scors.roc_auc, scors.average_precision)]


def _scikit_learn(data, **options):
    return [
        area(data.labels, data.scores, **options) for area in (metrics.roc_auc_score, metrics.average_precision_score)
    ]


def _polars_ds(data):
    frame = pl.DataFrame({"y": data.labels.astype("u4"), "s": data.scores})

    def call():
        found = frame.select(polars_ds.query_binary_metrics("y", "s")).item()
        return found["roc_auc"], found["avg_precision"]

    return call


def areas(data):
    return {
        "baserate": lambda: _ours(data),
        "scors": lambda: _scors(*data.ordered()[1:]),
        "polars-ds": _polars_ds(data),
        "scikit-learn": lambda: _scikit_learn(data),
    }


def with_intervals(data):
    def ours():
        curve = br.from_scores(data.labels, data.scores)
        return [curve.interval(name).value for name in ("roc_auc", "average_precision")]

    return {name: call for name, call in areas(data).items() if name != "scikit-learn"} | {"baserate": ours}


def sweep(data):
    def peer():
        _, labels, scores = data.ordered()
        share = labels.mean()
        weights = (np.where(labels, p / share, (1 - p) / (1 - share)) for p in PREVALENCES)
        return [scors.average_precision(labels, scores, each, scors.Order.ASCENDING) for each in weights]

    def ours():
        rows = br.from_scores(data.labels, data.scores).sweep(PREVALENCES).to_dicts()
        return [row["apparent_average_precision"] for row in rows]

    return {"baserate": ours, "scors": peer}


def delong(data):
    def ours():
        found = br.from_scores(data.labels, data.scores).interval("roc_auc", method="delong")
        return found.low, found.high

    return {"baserate": ours, "pauc": lambda: pauc.ci_auc(pauc.ROC(data.labels, data.scores, direction="<"))}


def paired(data):
    def ours():
        return br.compare(data.labels, {"a": data.scores, "b": data.rival}).difference("roc_auc", "a", "b").statistic

    return {
        "baserate": ours,
        "pauc": lambda: (
            pauc.compare(*(pauc.ROC(data.labels, s, direction="<") for s in (data.scores, data.rival))).stat
        ),
    }


def bootstrap(data):
    def peer():
        _, labels, scores = data.ordered()
        rng, classes, weights = (
            np.random.default_rng(1),
            (np.flatnonzero(labels), np.flatnonzero(~labels)),
            np.empty(len(labels)),
        )
        draws = []
        for _ in range(DRAWS):
            for rows in classes:
                weights[rows] = np.bincount(rng.integers(len(rows), size=len(rows)), minlength=len(rows))
            draws.append(_scors(labels, scores, weights))
        return np.nanquantile(draws, [0.025, 0.975], axis=0).T

    def ours():
        curve = br.from_scores(data.labels, data.scores)
        return [
            (e.low, e.high)
            for e in (curve.interval(name, method="bootstrap") for name in ("roc_auc", "average_precision"))
        ]

    return {"baserate": ours, "scors": peer}


def weighted(data):
    def peer():
        order, labels, scores = data.ordered()
        return _scors(labels, scores, data.weights[order])

    options = {"sample_weight": data.weights}
    return {
        "baserate": lambda: _ours(data, **options),
        "scors": peer,
        "scikit-learn": lambda: _scikit_learn(data, **options),
    }


def small(data):
    return {"baserate": lambda: _ours(data), "scikit-learn": lambda: _scikit_learn(data)}


@dataclass(frozen=True)
class Workload:
    """`targets` has the lead that is wanted at a share of positives."""

    title: str
    rows: int
    contenders: Callable
    targets: dict = field(default_factory=dict)
    tolerance: float = 1e-9
    shares: tuple = (0.01, 0.5)


WORKLOADS = {
    "areas": Workload("Both areas", 10**7, areas, {0.01: 9, 0.5: 5}),
    "intervals": Workload(
        "Both areas with default intervals, against estimates alone", 10**7, with_intervals, shares=(0.01,)
    ),
    "sweep": Workload("Average precision at 100 prevalences", 10**6, sweep, {0.01: 20, 0.5: 10}),
    "delong": Workload("ROC area with DeLong's interval", 10**6, delong, tolerance=1e-6),
    "paired": Workload("Paired DeLong test", 10**6, paired, tolerance=1e-3),
    # The two draw different random numbers, so they agree only to simulation error.
    "bootstrap": Workload("2,000 bootstrap draws of both areas", 10**5, bootstrap, tolerance=0.05),
    "weighted": Workload("Both areas with row weights", 10**7, weighted, {0.01: 4, 0.5: 3}),
    "small": Workload("Both areas", 1000, small),
}
