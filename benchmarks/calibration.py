"""Coverage of the intervals of calibration and net benefit, in every design; and the size and power of paired tests.

Writes its tables into docs/coverage. Exits with 1 if an interval is below 93% by more than simulation error.
"""

import itertools
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from intervals import Table, coverage_of, report, rows_of_studies, summarised
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit
from scipy.stats import norm
from studies import Clustered, Verified

import baserate as br

GRID = np.linspace(-9, 14, 9201)
NAMES = {
    "intercept_in_the_large": "Calibration intercept",
    "slope": "Slope",
    "intercept": "Intercept beside the slope",
    "observed_over_expected": "Observed over expected",
    "brier": "Brier score",
}


@dataclass(frozen=True)
class Model:
    """Negatives are N(0, 1). Positives are N(`shift`, `spread`), but for a `hidden` share that look like negatives.

    The model takes them as N(`shift`, 1), then multiplies its log likelihood ratio by `stretch` and adds `excess`.
    """

    shift: float = 1.5
    spread: float = 1.0
    hidden: float = 0.0
    stretch: float = 1.0
    excess: float = 0.0

    def latent(self, rng, y, noise):
        return np.where(y & (rng.random(len(y)) >= self.hidden), self.shift + self.spread * noise, noise)

    def risk(self, x, prevalence):
        return expit(logit(prevalence) + self.stretch * self.shift * (x - self.shift / 2) + self.excess)

    def shares(self, prevalence):
        well = norm.pdf(GRID)
        ill = (1 - self.hidden) * norm.pdf(GRID, self.shift, self.spread) + self.hidden * well
        return prevalence * ill / ill.sum(), (1 - prevalence) * well / well.sum()

    def net_benefit(self, prevalence, threshold):
        (ill, well), treated = self.shares(prevalence), self.risk(GRID, prevalence) >= threshold
        return ill[treated].sum() - well[treated].sum() * threshold / (1 - threshold)

    def true_risk(self, predicted, prevalence):
        ill, well = self.shares(prevalence)
        return np.interp(predicted, self.risk(GRID, prevalence), ill / (ill + well))


@cache
def truths(model, prevalence):
    (ill, well), p = model.shares(prevalence), model.risk(GRID, prevalence).clip(1e-300, 1 - 1e-16)

    def loss(a, b):
        return -(ill @ log_expit(a + b * logit(p)) + well @ log_expit(-a - b * logit(p))) / prevalence

    line = minimize(lambda each: loss(*each), [0, 1], tol=1e-9).x
    return {
        "intercept_in_the_large": minimize(lambda each: loss(*each, 1), [0], tol=1e-9).x[0],
        "slope": line[1],
        "intercept": line[0],
        "observed_over_expected": prevalence / ((ill + well) @ p),
        "brier": ill @ (1 - p) ** 2 + well @ p**2,
    }


MODELS = {
    "calibrated": Model(),
    "overfitted": Model(shift=1.2, stretch=2, excess=0.5),
    "bent": Model(shift=1.8, spread=1.6),
    "hidden": Model(shift=2.5, hidden=0.1),
}
WEAKER = Model(shift=0.8)


def scored(rng, model, y, prevalence, noise=None):
    """The model's risks as `a`, those of an equally good one as `b`, and of a weaker one as `c`."""
    shared, *own = (noise() if noise else rng.standard_normal(len(y)) for _ in range(3))
    a, b = ((shared + each) / np.sqrt(2) for each in own)
    pairs = zip("abc", (model, model, WEAKER), (a, b, b), strict=True)
    return {"y": y} | {name: each.risk(each.latent(rng, y, e), prevalence) for name, each, e in pairs}


def cohort(rng, model, rows, prevalence):
    return scored(rng, model, rng.random(rows) < prevalence, prevalence), {}, None


def enriched(rng, model, sizes, prevalence):
    return scored(rng, model, np.arange(sum(sizes)) < sizes[0], prevalence), {}, prevalence


def counted(rng, model, sizes, prevalence):
    data, *_ = enriched(rng, model, sizes, prevalence)
    return data, {}, br.Prevalence(cases=rng.binomial(500, prevalence), total=500)


def indeterminate(rng, model, sizes, prevalence):
    data, *_ = enriched(rng, model, sizes, prevalence)
    for name in "abc":
        data[name] = np.where(rng.random(sum(sizes)) < 0.2, -1, data[name])
    return data, {"indeterminate": [-1]}, prevalence


def weighted(rng, model, chance, prevalence):
    """Rows with a risk below the prevalence are kept with this chance."""
    data = scored(rng, model, rng.random(round(250 / chance**0.7)) < prevalence, prevalence)
    chances = np.where(data["a"] < prevalence, chance, 1)
    kept = rng.random(len(chances)) < chances
    return {name: each[kept] for name, each in (data | {"w": 1 / chances}).items()}, {"sample_weight": "w"}, None


def clustered(rng, model, study, prevalence):
    ids, y = study.rows(rng)
    return scored(rng, model, y, prevalence, lambda: study.noise(rng, ids, y)) | {"id": ids}, {"cluster": "id"}, None


def verified(rng, model, study, prevalence):
    data = scored(rng, model, rng.random(study.rows) < prevalence, prevalence)
    data["y"] = study.labels(rng, data["y"], 1 + logit(data["a"]) - logit(prevalence))
    return data, {"unverified": "reweight"}, None


def followed(rng, model, rows, prevalence):
    """Events are uniform up to the horizon, and about half of the rows are censored before it."""
    data = scored(rng, model, rng.random(rows) < prevalence, prevalence)
    event, end = np.where(data["y"], rng.uniform(0, 5, rows), np.inf), rng.uniform(0, 9, rows)
    return data | {"y": event <= end, "t": np.minimum(event, end)}, {"time": "t", "horizon": 5}, None


def by_rank(rng, model, rows, prevalence):
    frame = pl.DataFrame(scored(rng, model, rng.random(rows) < prevalence, prevalence))
    return br.sample("a", data=frame, labels=1000, threshold=0.3, seed=int(rng.integers(2**31))), {}, None


CLUSTERS = [Clustered(15, 20, True, 0.3, "spread"), Clustered(50, 10, False, 0.3, "shift")]
DESIGNS = {
    "cohort": (cohort, [(100, 0.3), (330, 0.33), (3000, 0.02), (20_000, 0.2)]),
    "enriched": (enriched, [((30, 30), 0.02), ((100, 100), 0.02), ((40, 400), 0.09), ((200, 2000), 0.002)]),
    "counted": (counted, [((100, 100), 0.05)]),
    "indeterminate": (indeterminate, [((100, 200), 0.1)]),
    "weighted": (weighted, [(0.3, 0.2), (0.05, 0.05)]),
    "clustered": (clustered, [(each, 0.4) for each in (*CLUSTERS, Clustered(50, 20, True, 0.7, "pure"))]),
    "verified": (verified, [(Verified(1000, 0.2, "step"), 0.2)]),
    "followed": (followed, [(400, 0.3)]),
    "by_rank": (by_rank, [(50_000, 0.01)]),
}


def one_study(rng, experiment, case, seed):
    shape, (size, prevalence) = case
    model, thresholds = MODELS[shape], expit(logit(prevalence) + np.array([-1, 0, 1.5]))
    data, options, at = DESIGNS[experiment][0](rng, model, size, prevalence)
    both = br.compare("y", ["a", "b", "c"], data=data, **options)
    both = both.at_prevalence(at) if at else both
    found, state = both.curves["a"].calibration(), f": {experiment}"
    for name, truth in truths(model, prevalence).items():
        if not np.isnan((each := found.interval(name, seed=seed)).value):
            yield NAMES[name] + state, "default", name, truth, each.low, each.high
    points = found.smooth(seed=seed).to_dicts()
    for place in (5, 15, 25, 35, 45) if points else ():
        truth = model.true_risk(points[place]["predicted"], prevalence)
        yield "Smooth curve" + state, "default", place, truth, points[place]["low"], points[place]["high"]
    # A fifth of the indeterminate design's results flag nobody.
    share = 0.8 if experiment == "indeterminate" else 1
    for each in found.net_benefit(thresholds).to_dicts():
        truth = share * model.net_benefit(prevalence, each["threshold"])
        yield "Net benefit" + state, "default", each["threshold"], truth, each["low"], each["high"]
    for other, rival in (("b", model), ("c", WEAKER)) if share == 1 else ():
        gaps = {
            "Brier score": (
                both.difference("brier", "a", other),
                truths(model, prevalence)["brier"] - truths(rival, prevalence)["brier"],
            ),
            "Net benefit": (
                both.difference("net_benefit", "a", other, risk_threshold=prevalence),
                model.net_benefit(prevalence, prevalence) - rival.net_benefit(prevalence, prevalence),
            ),
        }
        for name, (gap, truth) in gaps.items():
            yield f"{name}, difference{state}", "default", other, truth, gap.low, gap.high
            if other == "b":
                yield f"{name}, no false win{state}", "default", None, gap.pvalue >= 0.05, 1, 1
            elif shape == "calibrated":
                yield f"{name}, power{state}", "default*", None, gap.pvalue < 0.05, 1, 1


def measure(experiment, case, studies):
    rng = np.random.default_rng([list(DESIGNS).index(experiment), CASES[experiment].index(case)])
    return summarised(rows_of_studies(one_study, rng, experiment, case, studies))


def over_designs(results):
    titles = {each: each for each in (*NAMES.values(), "Smooth curve", "Net benefit")}
    titles |= {
        "Brier score, difference": "Difference in the Brier score",
        "Net benefit, difference": "Difference in net benefit",
    }
    yield "Quantity", "Lowest", "Mean", "Cases", "Short of 93%"
    for name, title in titles.items():
        found = coverage_of(results, *(f"{name}: {design}" for design in results))
        yield title, found.lowest, found.mean, found.cases, found.short


CASES = {name: list(itertools.product(MODELS, sizes)) for name, (_, sizes) in DESIGNS.items()}

if __name__ == "__main__":
    report(__doc__, measure, CASES, [Table("calibration", tuple(DESIGNS), over_designs)])
