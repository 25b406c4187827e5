"""The coverage experiments. Each yields `(quantity, method, case, truth, low, high)` for simulated studies.

`case` tells apart the settings within a scenario, such as the prevalence. A method that ends in "*" is a textbook one.
"""

import itertools

import numpy as np
from populations import Population, correlated, measures

import baserate as br
from baserate._core.base_rate import as_base_rate
from baserate._core.estimate import EFFECTIVE, Confidence, Hypothesis
from baserate._core.evidence.score import Area, RocRange
from baserate._formulas import proportions, table_intervals
from baserate._formulas.measures import MEASURES, Cells
from baserate._formulas.tally import Study

PREVALENCES = (0.5, 0.1, 0.01, 0.001)
WEIGHTINGS = ((1, 4), (4, 1))
GROUPS = {
    "sensitivity": "Sensitivity, specificity",
    "specificity": "Sensitivity, specificity",
    "lr_pos": "Likelihood ratios",
    "lr_neg": "Likelihood ratios",
    "dor": "Odds ratio",
    "youden": "Youden's J, balanced accuracy",
    "ppv": "PPV, NPV",
    "npv": "PPV, NPV",
    "positive_rate": "Accuracy, share testing positive",
    "accuracy": "Accuracy, share testing positive",
    "f1": "F1, MCC, kappa",
    "mcc": "F1, MCC, kappa",
    "kappa": "F1, MCC, kappa",
}
AREAS = {
    "roc_auc": "ROC area",
    "partial_auc": "Partial ROC area",
    "average_precision": "Average precision",
    "pr_auc": "Interpolated PR area",
}


def cohort_sizes(rng, sizes, studies=None):
    positives = np.clip(rng.binomial(sum(sizes), sizes[0] / sum(sizes), studies), 1, sum(sizes) - 1)
    return positives, sum(sizes) - positives


def _table_limits(study, truths, prevalence, state, case):
    """All studies at once, through the function behind `ConfusionMatrix.interval`."""
    for name, truth in truths.items():
        moves = MEASURES[name].depends_on_prevalence
        if moves or state in ("given", "weights"):
            quantity = GROUPS[name] + (f": {state}" if moves or state == "weights" else "")
            default, *others = table_intervals.methods(name, prevalence is None)
            for method in [default, *(others[:1] if state in ("given", "cohort") else [])]:
                value, low, high = table_intervals.interval(
                    table_intervals.EffectiveTable.of(study), name, prevalence, 0.95, method
                )
                defined = ~np.isnan(value) if method == default else slice(None)
                label = method + EFFECTIVE * (state == "weights" and method == "exact") + "*" * (method != default)
                yield quantity, label, (name, *case), truth, low[defined], high[defined]


def tables(rng, population, sizes, studies):
    studies *= 4
    for threshold in (1, 2):
        sensitivity, fpr = population.rates(threshold)

        def draw(positives, negatives, sensitivity=sensitivity, fpr=fpr):
            tp, fp = rng.binomial(positives, sensitivity, studies), rng.binomial(negatives, fpr, studies)
            return Study(Cells(tp, fp, positives - tp, negatives - fp).map(lambda cell: cell.astype(float)))

        own = measures(sensitivity, fpr, sizes[0] / sum(sizes))
        yield from _table_limits(draw(*cohort_sizes(rng, sizes, studies)), own, None, "cohort", (threshold,))
        study = draw(*sizes)
        for p in PREVALENCES:
            yield from _table_limits(
                study, measures(sensitivity, fpr, p), proportions.Limits(p, p, p), "given", (threshold, p)
            )
        # The rarest and the commonest are often counted as none and as all.
        for p in (*PREVALENCES, 0.999):
            cases = rng.binomial(1000, p, studies)
            counted = proportions.exact(cases, 1000 - cases, 0.95)
            yield from _table_limits(study, measures(sensitivity, fpr, p), counted, "measured", (threshold, p))


def weighted_tables(rng, population, sizes, studies):
    for weighting in WEIGHTINGS:
        samples = [population.weighted_sample(rng, *sizes, *weighting) for _ in range(2 * studies)]
        y, scores, weights = (np.array(part) for part in zip(*samples, strict=True))
        for threshold in (1, 2):
            flagged = scores >= threshold
            masks = Cells(y & flagged, ~y & flagged, y & ~flagged, ~y & ~flagged)
            study = Study(*(Cells(*((weights**power * mask).sum(axis=1) for mask in masks)) for power in (1, 2)))
            for p in (0.1, 0.001):
                truths = measures(*population.rates(threshold), p)
                yield from _table_limits(
                    study, truths, proportions.Limits(p, p, p), "weights", (weighting, threshold, p)
                )


def area_limits(curve, wanted, seed, methods=()):
    """`wanted` lists (area, prevalence, state, truth, case). They share their draws, as in `summary`."""
    own = curve.base_rate
    areas = [Area.of(name, own if p is None else as_base_rate(p), RocRange(least=0.9)) for name, p, *_ in wanted]
    found = curve.evidence.area_estimates(areas, Confidence(seed=seed, methods=methods))
    for (name, _, state, truth, case), estimate in zip(wanted, found, strict=True):
        if not np.isnan(estimate.value):
            yield AREAS[name] + state, estimate.method + "*" * bool(methods), case, truth, estimate.low, estimate.high


def _fixed_areas(population, prevalences, state):
    fixed = [(name, None, state, population.area(name, None), None) for name in ("roc_auc", "partial_auc")]
    names = "average_precision", "pr_auc"
    return fixed + [(name, p, state or ": given", population.area(name, p), p) for name in names for p in prevalences]


def areas(rng, population, sizes, studies):
    wanted = _fixed_areas(population, PREVALENCES, "")
    truths = {p: population.area("average_precision", p) for p in (0.1, 0.01, 0.001)}
    for seed in range(studies):
        curve = br.from_scores(*population.sample(rng, *sizes))
        counted = {p: br.Prevalence(cases=rng.binomial(1000, p), total=1000) for p in truths}
        measured = [("average_precision", counted[p], ": measured", truth, p) for p, truth in truths.items()]
        yield from area_limits(curve, wanted + measured, seed)
        yield from area_limits(curve, wanted[:1] + wanted[2:6], seed, ("delong", "bootstrap"))


def cohort_areas(rng, population, sizes, studies):
    wanted = [(name, None, ": cohort", population.area(name, sizes[0] / sum(sizes)), None) for name in AREAS]
    for seed in range(studies):
        yield from area_limits(br.from_scores(*population.sample(rng, *cohort_sizes(rng, sizes))), wanted, seed)


def weighted_areas(rng, population, sizes, studies):
    for weighting in WEIGHTINGS:
        wanted = [(*each[:4], (each[4], weighting)) for each in _fixed_areas(population, (0.1, 0.001), ": weights")]
        for seed in range(studies):
            y, scores, weights = population.weighted_sample(rng, *sizes, *weighting)
            yield from area_limits(br.from_scores(y, scores, sample_weight=weights), wanted, seed)


def bands(rng, population, sizes, studies):
    fprs, recalls = np.array([0.02, 0.1, 0.5]), np.array([0.1, 0.5, 0.9])
    heights, precisions = np.interp(fprs, *population.curve), population.precision(recalls, 0.01)
    for seed in range(studies):
        curve, confidence = br.from_scores(*population.sample(rng, *sizes)).at_prevalence(0.01), Confidence(seed=seed)
        for each in zip(fprs, heights, *curve.evidence.roc_band(fprs, confidence), strict=True):
            yield "ROC band, pointwise", "dirichlet", *each
        (band,) = curve.evidence.pr_bands(recalls, [as_base_rate(0.01)], confidence)
        for each in zip(recalls, precisions, *band, strict=True):
            yield "Precision-recall band, pointwise", "dirichlet", *each


def chosen(rng, population, sizes, studies):
    rules = {
        "youden": lambda curve: curve.best_threshold(),
        "f1": lambda curve: curve.best_threshold("f1"),
        "sensitivity": lambda curve: curve.at_sensitivity(0.9),
        "specificity": lambda curve: curve.at_specificity(0.9),
        "ppv": lambda curve: curve.at_ppv(0.05),
    }
    for _ in range(studies // 2):
        curve = br.from_scores(*population.sample(rng, *sizes)).at_prevalence(0.01)
        for rule, choose in rules.items():
            try:
                matrix = choose(curve)
            except br.InputError:
                continue
            truths = measures(*population.rates(matrix.threshold), 0.01)
            for name in ("ppv", "npv", "sensitivity", "specificity"):
                if not np.isnan((found := matrix.interval(name)).value):
                    yield (
                        GROUPS[name] + ": chosen cut-off",
                        found.method,
                        (rule, name),
                        truths[name],
                        found.low,
                        found.high,
                    )


def assured(rng, population, sizes, studies):
    """The share of studies that do not assure a PPV falsely. A refusal assures nothing."""
    for _ in range(studies // 2):
        curve = br.from_scores(*population.sample(rng, *sizes)).at_prevalence(0.01)
        try:
            truth = measures(*population.rates(curve.at_ppv(0.02, bound="lower").threshold), 0.01)["ppv"]
        except br.InputError:
            truth = 1.0
        yield 'PPV goal kept, with `bound="lower"`', "mover_widened", None, truth, 0.02, 1.0


def average_precision_gains(both, prevalences, seed):
    """The first score minus the second. The prevalences share their draws, as in `evaluate`."""
    wanted = [(tuple(both.curves), "average_precision", as_base_rate(p)) for p in prevalences]
    found = both.panel.compare(wanted, Hypothesis(), Confidence(seed=seed))
    return zip(prevalences, (each.difference for each in found), strict=True)


def paired(rng, population, sizes, studies):
    rival = Population(population.shape, 0.8)
    gains = {p: population.area("average_precision", p) - rival.area("average_precision", p) for p in (0.5, 0.01)}
    (se_a, fpr_a), (se_b, fpr_b) = population.rates(1), rival.rates(2)
    y = np.arange(sum(sizes)) < sizes[0]
    for seed in range(studies):
        shared, *own = rng.standard_normal((3, len(y)))
        a, b = (
            each.scores(y, (shared + noise) / np.sqrt(2)) for each, noise in zip((population, rival), own, strict=True)
        )
        both = br.compare(y, {"a": a, "b": b}, threshold={"a": 1, "b": 2})
        wanted = {"roc_auc": population.roc_auc - 0.8, "sensitivity": se_a - se_b, "specificity": fpr_b - fpr_a}
        for name, truth in wanted.items():
            found = both.difference(name, "a", "b")
            yield f"{(AREAS | GROUPS)[name]}: difference", found.method, name, truth, found.low, found.high
        for p, found in average_precision_gains(both, gains, seed):
            yield "Average precision: difference", found.method, p, gains[p], found.low, found.high


def estimated(rng, population, sizes, studies):
    sensitivity, fpr = population.rates(2)
    for seed in range(studies):
        tp, fp = rng.binomial(sizes[0], sensitivity), rng.binomial(sizes[1], fpr)
        test = br.from_counts(tp=tp, fp=fp, fn=sizes[0] - tp, tn=sizes[1] - fp)
        for p in PREVALENCES if test.youden > 0 else ():
            truths = measures(sensitivity, fpr, p) | {"prevalence": p}
            estimate = br.estimate_prevalence(
                test, tested_positive=rng.binomial(1000, truths["positive_rate"]), tested=1000
            )
            known = estimate.interval(method="exact")
            yield "Prevalence from positive tests", "exact*", p, p, known.low, known.high
            for name in ("prevalence", "ppv", "npv"):
                if not np.isnan((found := test.at_prevalence(estimate).interval(name, seed=seed)).value):
                    quantity = (
                        "Prevalence from positive tests"
                        if name == "prevalence"
                        else "PPV, NPV: estimated from the same test"
                    )
                    yield quantity, found.method, (name, p), truths[name], found.low, found.high


def unlabelled(rng, population, sizes, studies):
    if population.shape != "equal":
        return
    sensitivity, fpr = population.rates(1)
    for _ in range(studies):
        tp, fp = rng.binomial(sizes[0], sensitivity), rng.binomial(sizes[1], fpr)
        test = br.from_counts(tp=tp, fp=fp, fn=sizes[0] - tp, tn=sizes[1] - fp)
        for p in PREVALENCES:
            cases = rng.binomial(1000, p)
            scores = population.sample(rng, cases, 1000 - cases)[1]
            calibrated = 1 / (1 + np.exp(population.shift * (population.shift / 2 - scores)))
            estimate = br.estimate_prevalence_from_scores(calibrated, training_prevalence=0.5)
            found = estimate.interval()
            yield "Prevalence from unlabelled scores", found.method, p, p, found.low, found.high
            for name in ("ppv", "npv"):
                found, truth = test.at_prevalence(estimate).interval(name), measures(sensitivity, fpr, p)[name]
                yield "PPV, NPV: estimated from scores", found.method, (name, p), truth, found.low, found.high


def readings(rng, population, sizes, studies):
    truths = {}
    for goal in (0.9, 0.99, 0.999):
        recall = np.interp(1 - goal, *population.curve)
        truths["sensitivity", "at_specificity", goal] = recall
        truths["ppv", "at_specificity", goal] = measures(recall, 1 - goal, 0.01)["ppv"]
    for goal in (0.5, 0.9, 0.99):
        truths["specificity", "at_sensitivity", goal] = 1 - np.interp(goal, *population.curve[::-1])
        truths["ppv", "at_sensitivity", goal] = population.precision(goal, 0.01)
    for seed in range(studies):
        curve = br.from_scores(*population.sample(rng, *sizes)).at_prevalence(0.01)
        for (name, held, goal), truth in truths.items():
            found = curve.interval(name, seed=seed, **{held: goal})
            quantity = f"{name.upper() if name == 'ppv' else name.capitalize()} at a given {held[3:]}"
            yield quantity, found.method, goal, truth, found.low, found.high
        for goal in (0.9, 0.99, 0.999):
            found = curve.at_specificity(goal).interval("sensitivity", method="exact")
            truth = truths["sensitivity", "at_specificity", goal]
            yield "Sensitivity at a given specificity", "the cut-off's exact*", goal, truth, found.low, found.high


def close_pairs(rng, population, sizes, studies):
    """Rivals that are nearly copies, with ten times the rows: where the two share most of their unseen negatives."""
    rival, y = Population(population.shape, population.roc_auc + 0.02), np.arange(10 * sum(sizes)) < 10 * sizes[0]
    gains = {p: rival.area("average_precision", p) - population.area("average_precision", p) for p in (0.01, 0.001)}
    for correlation, seed in itertools.product((0.9, 0.98, 0.999), range(studies // 2)):
        a, b = correlated(rng, correlation, len(y))
        both = br.compare(y, {"new": rival.scores(y, a), "old": population.scores(y, b)})
        for p, found in average_precision_gains(both, gains, seed):
            truth = gains[p]
            yield (
                "Average precision: difference of near copies",
                found.method,
                (correlation, p),
                truth,
                found.low,
                found.high,
            )


def referenced(rng, population, sizes, studies):
    sensitivity, fpr = population.rates(1)
    for seed in range(studies):
        curve = br.from_scores(*population.sample(rng, *sizes))
        for p in PREVALENCES if curve.roc_auc > 0.5 else ():
            cases = rng.binomial(10_000, p)
            scores = population.sample(rng, cases, 10_000 - cases)[1]
            try:
                estimate = br.estimate_prevalence_from_scores(scores, reference=curve)
            except br.InputError:  # The check for drift refuses a few by chance.
                continue
            found = estimate.interval()
            yield "Prevalence from scores and a reference", found.method, p, p, found.low, found.high
            for name in ("ppv", "npv"):
                found = curve.at_prevalence(estimate).at_threshold(1).interval(name, seed=seed)
                if not np.isnan(found.value):
                    truth = measures(sensitivity, fpr, p)[name]
                    yield (
                        "PPV, NPV: estimated from the same reference",
                        found.method,
                        (name, p),
                        truth,
                        found.low,
                        found.high,
                    )


def estimated_at_a_chosen_cut_off(rng, population, sizes, studies):
    for seed in range(studies):
        test = br.from_scores(*population.sample(rng, *sizes)).best_threshold()
        for p in PREVALENCES if test.optimism_corrected().youden > 0 else ():
            positives = rng.binomial(1000, measures(*population.rates(test.threshold), p)["positive_rate"])
            found = br.estimate_prevalence(test, tested_positive=positives, tested=1000).interval(seed=seed)
            yield "Prevalence from positive tests: chosen cut-off", found.method, p, p, found.low, found.high


EXPERIMENTS = {
    each.__name__: each
    for each in (
        tables,
        weighted_tables,
        areas,
        cohort_areas,
        weighted_areas,
        bands,
        chosen,
        paired,
        estimated,
        unlabelled,
        assured,
        readings,
        close_pairs,
        referenced,
        estimated_at_a_chosen_cut_off,
    )
}
