"""Added value: the test's size and power, and the bias and coverage of the gains, in every design.

Writes its tables into docs/coverage. Exits with 1 if a useless marker is significant in over 7%, or an interval covers
less than 93%, by more than simulation error. It also logs each case's mean gain.
"""

import itertools
import sys
from dataclasses import dataclass

import numpy as np
from intervals import Table, cases_of, coverage_of, report, rows_of_studies, shares_of, summarised
from scipy.special import expit, ndtr, ndtri
from sklearn.linear_model import LogisticRegression
from studies import Clustered, Verified

import baserate as br

PREVALENCE, SENSITIVITY = 0.05, 0.9


@dataclass(frozen=True)
class Case:
    """The condition shifts the first of `known` normal predictors by `base`, and the marker's own noise by `shift`.

    The marker also holds half of that predictor. With no `known`, the only predictor is a useless one of 3 categories.
    """

    size: object
    known: int
    base: float
    shift: float

    def data(self, rng, y, noise=None):
        noise = noise or (lambda: rng.standard_normal(len(y)))
        given = {f"x{i}": noise() + self.base * y * (i == 0) for i in range(self.known)}
        marker = noise() + self.shift * y + 0.5 * given.get("x0", 0)
        return {"y": y, "marker": marker} | (given or {"x0": rng.choice(list("abc"), len(y))})

    def gains(self, separation):
        """The gains over the true model without the marker, of a linear score that parts the classes this far."""
        both = np.array([separation, self.base])
        fpr = ndtr(ndtri(SENSITIVITY) - both)
        ppv = PREVALENCE * SENSITIVITY / (PREVALENCE * SENSITIVITY + (1 - PREVALENCE) * fpr)
        return np.array([ndtr(both / np.sqrt(2)), ppv]) @ [1, -1]

    def fitted_gains(self, data):
        """What the two models that these data give would gain in new people."""
        names, found = [f"x{i}" for i in range(self.known)], []
        for used in ([*names, "marker"], names):
            (slopes,) = LogisticRegression(C=1e9).fit(np.transpose([data[name] for name in used]), data["y"]).coef_
            own = np.r_[slopes, 0][: self.known + 1] + np.r_[0.5 * slopes[-1] * (used != names), [0] * self.known]
            found.append(self.gains((own[0] * self.base + own[-1] * self.shift) / np.linalg.norm(own)))
        return found[0] - found[1]


def plain(rng, case):
    return case.data(rng, np.arange(sum(case.size)) < case.size[0]), {}


def weighted(rng, case):
    """Rows whose marker is below 0.5 are kept one time in five."""
    data = case.data(rng, rng.random(case.size) < 0.2)
    weights = np.where(data["marker"] < 0.5, 5, 1)
    kept = rng.random(case.size) < 1 / weights
    return {name: each[kept] for name, each in (data | {"w": weights}).items()}, {"sample_weight": "w"}


def clustered(rng, case):
    ids, y = case.size.rows(rng)
    return case.data(rng, y, lambda: case.size.noise(rng, ids, y)) | {"id": ids}, {"cluster": "id"}


def verified(rng, case):
    data = case.data(rng, rng.random(case.size.rows) < 0.2)
    return data | {"y": case.size.labels(rng, data["y"], data["marker"])}, {"unverified": "reweight"}


def followed(rng, case):
    data = case.data(rng, rng.random(case.size) < 0.3)
    event, end = np.where(data["y"], rng.uniform(0, 5, case.size), np.inf), rng.uniform(0, 9, case.size)
    return data | {"y": event <= end, "t": np.minimum(event, end)}, {"time": "t", "horizon": 5}


def given_a_risk(rng, case):
    data, _ = plain(rng, case)
    return data | {"x0": expit(case.base * (data["x0"] - case.base / 2) - 2)}, {"case_control": True}


def verified_by_given(rng, case):
    data = case.data(rng, rng.random(case.size.rows) < 0.2)
    return data | {"y": case.size.labels(rng, data["y"], data["x0"])}, {"unverified": "reweight"}


def cases(*settings):
    return [Case(*each, shift) for each, shift in itertools.product(settings, (0, 0.5))]


CLUSTERS = Clustered(15, 20, True, 0.3, "spread"), Clustered(50, 10, False, 0.3, "pure")
DESIGNS = {
    # The first three have the fewest that their terms allow.
    "fewest": (plain, cases(((15, 15), 1, 1), ((45, 45), 5, 1.5), ((30, 300), 5, 1))),
    "plain": (plain, cases(((100, 100), 2, 1), ((50, 200), 0, 0), ((200, 2000), 2, 1.5))),
    "weighted": (weighted, cases((800, 2, 1))),
    "clustered": (clustered, cases(*((each, 2, 1) for each in CLUSTERS))),
    "verified": (verified, cases((Verified(600, 0.3, "step"), 2, 1))),
    "followed": (followed, cases((400, 2, 1))),
    "given_a_risk": (given_a_risk, cases(((100, 100), 1, 1.5), ((300, 1000), 1, 1.5))),
    "verified_by_given": (verified_by_given, cases((Verified(600, 0.3, "step"), 2, 1))),
}


def one_study(rng, experiment, case, seed):
    data, options = DESIGNS[experiment][0](rng, case)
    given = [name for name in data if name.startswith("x")]
    asked = {"given": given, "prevalences": [PREVALENCE], "threshold": 0, "seed": seed}
    finding = br.evaluate("y", "marker", data=data, **asked, **options).findings[-1]
    significant = finding.added.pvalue < 0.05
    if case.shift:
        yield f"Power: {experiment}", "likelihood_ratio*", None, significant, 1, 1
    else:
        yield f"No false gain: {experiment}", "likelihood_ratio", None, significant, 0, 0
    truths = {"the marker's": case.gains(np.hypot(case.base, case.shift))}
    if not options and case.known:
        truths["the fitted model's"] = case.fitted_gains(data)
    for i, (name, (*_, gain)) in enumerate(finding.gains.items()):
        for whose, truth in truths.items():
            yield f"Gain in {name}, {whose}: {experiment}", "refitted", None, truth[i], gain.low, gain.high
        GAINS.append((name, gain.value, list(truths.values())[-1][i]))


GAINS = []


def measure(experiment, case, studies):
    rng = np.random.default_rng([list(DESIGNS).index(experiment), DESIGNS[experiment][1].index(case)])
    GAINS.clear()
    found = summarised(rows_of_studies(one_study, rng, experiment, case, studies))
    for name in ("roc_auc", "ppv"):
        mean, truth = np.nanmean([each[1:] for each in GAINS if each[0] == name], axis=0)
        print(f"mean gain in {name}: {mean:.4f} (true {truth:.4f})", experiment, case, file=sys.stderr)
    return found


TITLES = {
    "fewest": "The fewest that the terms allow",
    "plain": "200 to 2,200 people",
    "given_a_risk": "A given risk",
    "weighted": "Weights",
    "clustered": "15 or 50 clusters",
    "verified": "Verification decided by the marker",
    "verified_by_given": "Verification decided by a given predictor",
    "followed": "Follow-up",
}


def by_design(results):
    """The largest size, the least power and the lowest coverage of the true marker's gain."""
    yield "Design", "Size", "Power", "Coverage, ROC area", "Coverage, PPV"
    for design in results:
        quiet = shares_of(cases_of(results, f"No false gain: {design}".__eq__))
        power = shares_of(cases_of(results, f"Power: {design}".__eq__, default=False))
        yield (
            TITLES[design],
            f"{1 - min(quiet):.1%}" if quiet else "",
            f"{min(power):.0%}" + " or more" * (len(power) > 1) if power else "",
            *(coverage_of(results, f"Gain in {name}, the marker's: {design}").lowest for name in ("roc_auc", "ppv")),
        )


if __name__ == "__main__":
    tables = [Table("added_value", tuple(TITLES), by_design)]
    report(__doc__, measure, {name: each for name, (_, each) in DESIGNS.items()}, tables)
