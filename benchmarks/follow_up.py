"""Outcomes that take time: coverage under censoring, and the time that allowing for it takes.

    python benchmarks/follow_up.py speed    or, for coverage, the options of intervals.py

Coverage is written into docs/coverage. Exits with 1 if a figure is beyond its bound. True values come from two million
rows with no censoring.
"""

import itertools
import sys
import timeit
from dataclasses import dataclass

import numpy as np
from intervals import Table, coverage_of, report, span, summarised
from populations import measures
from scipy.optimize import brentq
from sklearn.metrics import average_precision_score, roc_auc_score

import baserate as br

HORIZON, CUT_OFF, SLOWEST = 5, 0.5, 3


@dataclass(frozen=True)
class Cohort:
    """Exponential times to an event. One site in two has higher scores, and a higher risk at the same score.

    `censored` is the share whose outcome is unknown. Follow-up is uniform, and its length `depends` on "nothing", on
    the "site", or "slightly" or "strongly" on the score.
    """

    rows: int
    censored: float
    depends: str
    hazard: float = 0.06
    competing: float = 0.0

    def people(self, rng, rows):
        site, shared, *own = rng.random(rows) < 0.5, *rng.standard_normal((3, rows))
        a, b = ((shared + noise) / np.sqrt(2) + 0.5 * site - 0.25 for noise in own)
        event = rng.exponential(1 / (self.hazard * np.exp(0.9 * a + 0.2 * b + 0.6 * site - 0.3)))
        other = rng.exponential(1 / self.competing, rows) if self.competing else np.full(rows, np.inf)
        length = {"nothing": 1, "site": np.where(site, 1, 4), "slightly": 1.15**-a, "strongly": 1.8**-a}[self.depends]
        return {"a": a, "b": b, "site": site}, event, other, rng.random(rows), length

    def ends(self, uniform, length, rate):
        """A fifth are followed in full, and the others for a uniform time."""
        return np.where(uniform < 0.2, 2 * HORIZON, (uniform - 0.2) * length / rate)

    def rate(self):
        _, event, other, *follow_up = self.people(np.random.default_rng(0), 100_000)
        known = np.minimum(event, other).clip(max=HORIZON)
        return brentq(lambda rate: (self.ends(*follow_up, rate) < known).mean() - self.censored, 1e-4, 1e3)

    def sample(self, rng, rate):
        data, event, other, *follow_up = self.people(rng, self.rows)
        times = np.array([self.ends(*follow_up, rate), event, other])
        return data | {"event": times.argmin(axis=0), "time": times.min(axis=0)}

    def truths(self):
        data, event, other, *_ = self.people(np.random.default_rng(1), 2_000_000)
        every, found = event <= np.minimum(other, HORIZON), {}
        for score, group in (("a", None), ("b", None), ("a", "True")):
            y, scores = (each[data["site"]] if group else each for each in (every, data[score]))
            rates = (scores[y] >= CUT_OFF).mean(), (scores[~y] >= CUT_OFF).mean()
            found[score, group] = measures(*rates, y.mean()) | {
                "prevalence": y.mean(),
                "roc_auc": roc_auc_score(y, scores),
                "average_precision": average_precision_score(y, scores),
                "ppv at 5%": measures(*rates, 0.05)["ppv"],
            }
        return found, np.sort(data["a"][every]), np.sort(data["a"][~every])


NAMES = ("ppv", "npv", "sensitivity", "specificity", "prevalence", "roc_auc", "average_precision")


def intervals_of(cohort, studies):
    (truths, cases, controls), rate, rng = cohort.truths(), cohort.rate(), np.random.default_rng(2)
    options = {"time": "time", "horizon": HORIZON, "competing": 2 if cohort.competing else None}
    for seed in range(studies):
        data = cohort.sample(rng, rate)
        by = "site" if cohort.depends == "site" else None
        try:
            found = br.evaluate("event", ["a", "b"], data=data, threshold=CUT_OFF, by=by, seed=seed, **options)
        except br.InputError:
            continue
        for test in found.tests:
            if (key := (test.first.score, test.first.group)) in (("a", None), ("a", "True")):
                for name in NAMES:
                    each = (test.first.curve if name in NAMES[-2:] else test.first.matrix).interval(name, seed=seed)
                    yield (
                        name + (": one site" if key[1] else ""),
                        each.method,
                        None,
                        truths[key][name],
                        each.low,
                        each.high,
                    )
        curve = found.tests[0].first.curve
        each = curve.at_threshold(CUT_OFF).at_prevalence(0.05).interval("ppv")
        yield "ppv at 5%", each.method, None, truths["a", None]["ppv at 5%"], each.low, each.high
        best = curve.best_threshold()
        below = [side.searchsorted(best.threshold) / len(side) for side in (cases, controls)]
        for name, truth in (("sensitivity", 1 - below[0]), ("specificity", below[1])):
            each = best.interval(name, seed=seed)
            yield name + ": chosen cut-off", each.method, None, truth, each.low, each.high
        both = br.Comparison(found.groups[None].panel)
        for name in ("roc_auc", "sensitivity", "specificity", "ppv"):
            each, truth = both.difference(name, "a", "b", seed=seed), truths["a", None][name] - truths["b", None][name]
            yield name + ": difference", each.method, None, truth, each.low, each.high
        banded = float(any("bands" in note.message for note in curve.notes))
        yield f"Bands were used: depends on {cohort.depends}", "log-rank*", None, 1, banded, banded
        if by:
            each = br.from_scores("event", "a", data=data, **options).at_threshold(CUT_OFF).interval("ppv")
            yield "ppv: site not named", each.method + "*", None, truths["a", None]["ppv"], each.low, each.high


def measure(experiment, cohort, studies):
    return summarised(intervals_of(cohort, studies))


TITLES = {
    "prevalence": "Prevalence",
    "ppv": "PPV",
    "npv": "NPV",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "roc_auc": "ROC area",
    "average_precision": "Average precision",
    "ppv at 5%": "PPV at a prevalence of 5%",
    "sensitivity: chosen cut-off": "Sensitivity at a chosen cut-off",
    "specificity: chosen cut-off": "Specificity at a chosen cut-off",
}


def by_measure(results):
    yield "Quantity", "Lowest", "Mean", "Lowest within one site"
    for name, title in TITLES.items():
        found = coverage_of(results, name)
        yield title, found.lowest, found.mean, coverage_of(results, f"{name}: one site").lowest
    paired = [f"{name}: difference" for name in ("roc_auc", "sensitivity", "specificity", "ppv")]
    means = span([float(coverage_of(results, each).mean) for each in paired], ".3f")
    yield "Paired differences in the ROC area, the two rates and PPV", coverage_of(results, *paired).lowest, means, ""
    unnamed = coverage_of(results, "ppv: site not named", default=False)
    yield "PPV, if the site is not named", unnamed.lowest, unnamed.mean, ""


CASES = [
    *itertools.starmap(Cohort, itertools.product((400, 4000), (0.2, 0.6), ("nothing", "site", "slightly", "strongly"))),
    *(Cohort(150, 0.4, depends) for depends in ("nothing", "site")),
    *(Cohort(5000, 0.4, depends, hazard=0.002) for depends in ("nothing", "site", "strongly")),
    *(Cohort(600, 0.4, depends, competing=0.08) for depends in ("nothing", "site")),
    Cohort(200, 0.6, "nothing", hazard=0.15),
]


def print_speed():
    print("| A million rows | Without follow-up | With | Ratio |\n|:--|--:|--:|--:|")
    failed = False
    for name, cohort in (("30% ill", Cohort(10**6, 0.4, "nothing")), ("2% ill", Cohort(10**6, 0.4, "nothing", 0.002))):
        data = cohort.sample(np.random.default_rng(0), cohort.rate())
        jobs = {
            "`evaluate`, printed": lambda data=data, **more: str(br.evaluate("event", "a", data=data, **more)),
            "`summary()`": lambda data=data, **more: str(br.from_scores("event", "a", data=data, **more).summary()),
            "the ROC area alone": lambda data=data, **more: br.from_scores("event", "a", data=data, **more).roc_auc,
        }
        for job, run in jobs.items():
            plain, timed = (
                min(timeit.repeat(lambda run=run, more=more: run(**more), number=1, repeat=5))
                for more in ({}, {"time": "time", "horizon": HORIZON})
            )
            print(f"| {name}, {job} | {plain:.3f} s | {timed:.3f} s | {timed / plain:.1f} |")
            failed |= timed > SLOWEST * plain
    return failed


if __name__ == "__main__":
    if sys.argv[1:] == ["speed"]:
        sys.exit(int(print_speed()))
    report(__doc__, measure, {"coverage": CASES}, [Table("follow_up", ("coverage",), by_measure)], studies=800)
