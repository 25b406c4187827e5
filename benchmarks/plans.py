"""The size and power of each test, in seeded studies of the planned size. Writes its table into docs/coverage.

Exits with 1 if, by more than three standard errors, a test has less power than was asked for or a size over its target.
"""

import argparse
import functools
import math
import sys
import warnings

import numpy as np
from pages import publish
from scipy import stats

import baserate as br
from baserate._formulas import differences

POWER, STUDIES = 0.8, 4000
# Of false claims, in the one direction that is claimed. An approximate test's matches a coverage of 93%.
EXACT_SIZE, APPROXIMATE_SIZE = 0.025, 0.035
# The rate and its goal.
RATES = [(0.95, 0.9), (0.85, 0.7), (0.995, 0.99)]
# The two rates, the discordant share and the margin.
PAIRS = [
    (0.9, 0.8, 0.15, None),
    (0.9, 0.8, 0.1, None),
    (0.75, 0.7, 0.4, None),
    (0.9, 0.9, 0.1, 0.05),
    (0.85, 0.8, 0.15, 0.1),
    (0.97, 0.98, 0.01, 0.03),
]
# The area, its goal and the negatives per positive.
AREAS = [
    (0.73, 0.5, 1),
    (0.6, 0.5, 1),
    (0.7, 0.6, 1),
    (0.8, 0.7, 4),
    (0.9, 0.8, 1),
    (0.9, 0.8, 0.2),
    (0.95, 0.9, 2),
    (0.99, 0.95, 1),
    (0.95, 0.9, 0.1),
    (0.999, 0.99, 1),
]


def rate_rows(rng, studies):
    for rate, goal in RATES:
        plan = br.plan_rate(sensitivity=rate, goal=goal)

        @functools.cache
        def succeeds(tp, n=plan.total, goal=goal):
            return br.from_counts(tp=tp, fn=n - tp, fp=1, tn=1).interval("sensitivity").low > goal

        found = [np.mean([succeeds(tp) for tp in rng.binomial(plan.total, p, studies).tolist()]) for p in (goal, rate)]
        yield f"Rate {rate} against {goal}", "exact", plan, EXACT_SIZE, studies, *found


def paired_wins(rng, studies, total, gain, discordant, margin):
    cells = np.maximum([(discordant + gain) / 2, (discordant - gain) / 2, 1 - discordant], 0)
    first, second, _ = rng.multinomial(total, cells, studies).T
    if margin:
        return np.mean(differences.tango(first, second, total, -margin) > stats.norm.ppf(0.975))
    return np.mean([2 * differences.mcnemar_tails(*pair)[1] <= 0.05 for pair in zip(first, second, strict=True)])


def paired_rows(rng, studies):
    for rate, versus, discordant, margin in PAIRS:
        plan = br.plan_paired(sensitivity=rate, versus=versus, discordant=discordant, margin=margin)
        # A loss of the whole margin takes at least that many discordant subjects.
        truths = (-(margin or 0), max(discordant, margin or 0)), (rate - versus, discordant)
        found = [paired_wins(rng, studies, plan.total, *truth, margin) for truth in truths]
        name = f"Paired {rate} against {versus}, {discordant} discordant" + (f", margin {margin}" if margin else "")
        yield name, plan.method, plan, APPROXIMATE_SIZE if margin else EXACT_SIZE, studies, *found


def area_wins(rng, studies, plan, area, goal):
    """How often the default interval lies above the goal."""
    y, shift = np.arange(plan.total) < plan.n_positive, math.sqrt(2) * stats.norm.ppf(area)
    return np.mean([br.from_scores(y, rng.normal(shift * y)).interval("roc_auc").low > goal for _ in range(studies)])


def area_rows(rng, studies):
    for area, goal, ratio in AREAS:
        plan = br.plan_roc_auc(roc_auc=area, goal=goal, negatives_per_positive=ratio)
        found = [area_wins(rng, studies, plan, truth, goal) for truth in (goal, area)]
        yield f"ROC area {area} against {goal}", plan.method, plan, APPROXIMATE_SIZE, studies, *found


def error(share, studies):
    return 3 * math.sqrt(share * (1 - share) / studies)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=STUDIES, help="for a ROC area; the others have 25 times as many")
    studies, failed = parser.parse_args().studies, False
    rows = [("Plan", "Method", "Subjects", "Size", "Planned power", "Power")]
    warnings.simplefilter("ignore", br.BaserateWarning)
    for seed, (part, times) in enumerate([(rate_rows, 25), (paired_rows, 25), (area_rows, 1)]):
        for name, test, plan, target, n, size, power in part(np.random.default_rng(seed), times * studies):
            if size > target + error(target, n) or power < POWER - error(POWER, n):
                failed = True
                print("off:", name, f"size {size:.3f}, power {power:.3f}", file=sys.stderr)
            subjects = " + ".join(f"{each:,}" for each in (plan.n_positive, plan.n_negative) if each)
            figures = (f"{each:.3f}" for each in (size, plan.power, power))
            rows.append((name, f"`{test}`", subjects, *figures))
    publish("plans", rows, full=studies == STUDIES)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
