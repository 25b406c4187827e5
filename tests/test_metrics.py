"""`baserate.metrics` beside scikit-learn, and inside it."""

import math

import numpy as np
import pytest
import twins
from sklearn import metrics as theirs
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate

import baserate as br
from baserate import metrics as ours

X, Y = make_classification(400, random_state=0, flip_y=0.2)
CALLS = [
    ("roc_auc_score", {}),
    ("roc_auc_score", {"max_fpr": 0.3}),
    ("average_precision_score", {}),
    ("average_precision_score", {"pos_label": 0}),
    ("accuracy_score", {}),
    ("accuracy_score", {"normalize": False}),
    *(
        (name, {"average": average})
        for name in ("precision_score", "f1_score")
        for average in ("binary", "micro", "macro", "weighted", None)
    ),
    ("precision_score", {"pos_label": 0}),
    ("f1_score", {"labels": [1, 0], "average": None}),
]


def reweighted(y, prevalence):
    return len(y) * np.where(y, prevalence / y.sum(), (1 - prevalence) / (len(y) - y.sum()))


@pytest.mark.parametrize(("name", "options"), CALLS)
@pytest.mark.parametrize("seed", range(3))
def test_same_results(name, options, seed):
    y, scores = twins.sample(seed, 60)
    y, given = y.astype(int), scores if name.startswith(("roc", "average")) else (scores > 0.5).astype(int)
    mine, yours = getattr(ours, name), getattr(theirs, name)
    for weights in (None, np.random.default_rng(seed).random(60)):
        assert mine(y, given, sample_weight=weights, **options) == pytest.approx(
            yours(y, given, sample_weight=weights, **options)
        )
    if name != "roc_auc_score" and "pos_label" not in options:
        # Below the sample's prevalence, scikit-learn's average precision is only the apparent one.
        there = 0.9 if name == "average_precision_score" else 0.02
        assert mine(y, given, prevalence=there, **options) == pytest.approx(
            yours(y, given, sample_weight=reweighted(y, there), **options)
        )


def test_a_fold_that_lacks_a_class():
    options = {"labels": [0, 1], "average": "macro", "zero_division": 0}
    assert ours.f1_score([0, 0], [0, 0], **options) == theirs.f1_score([0, 0], [0, 0], **options)


def test_where_we_differ():
    with pytest.warns(br.UndefinedMeasureWarning):
        assert math.isnan(ours.precision_score([1, 0], [0, 0]))
    assert [ours.precision_score([1, 0], [0, 0], zero_division=z) for z in (0, 1.0)] == [0, 1]
    for labels in ([1, 2], ["+", "-"]):
        with pytest.raises(br.InputError, match="pos_label"):
            ours.roc_auc_score(labels, [0.1, 0.9])


@pytest.mark.parametrize(
    ("names", "options"), [([0, 1], {}), (["no", "yes"], {}), (["ok", "fraud"], {"pos_label": "fraud"})]
)
def test_cross_validate(names, options):
    scoring = {
        "ap": theirs.make_scorer(
            ours.average_precision_score, response_method="predict_proba", prevalence=0.01, **options
        ),
        "roc": theirs.make_scorer(ours.roc_auc_score, response_method="decision_function", **options),
    }
    found = cross_validate(
        LogisticRegression(), X, np.array(names)[Y], scoring=scoring, cv=2, return_indices=True, error_score="raise"
    )
    train, test = found["indices"]["train"][0], found["indices"]["test"][0]
    p = LogisticRegression().fit(X[train], Y[train]).predict_proba(X[test])[:, 1]
    assert found["test_ap"][0] == pytest.approx(br.from_scores(Y[test], p).at_prevalence(0.01).average_precision)
    assert found["test_roc"][0] == pytest.approx(theirs.roc_auc_score(Y[test], p))


def f1_twin(y, called):
    return theirs.f1_score(y, called, sample_weight=reweighted(y, 0.05))


def test_grid_search_in_two_processes():
    def scores(scorer, jobs):
        return (
            GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, scoring=scorer, n_jobs=jobs, cv=3)
            .fit(X, Y)
            .cv_results_["mean_test_score"]
        )

    assert scores(theirs.make_scorer(ours.f1_score, prevalence=0.05), 2) == pytest.approx(
        scores(theirs.make_scorer(f1_twin), 1)
    )


def test_a_tuned_threshold():
    def tuned(metric, **options):
        return (
            TunedThresholdClassifierCV(
                LogisticRegression(), scoring=theirs.make_scorer(metric, **options), cv=2, thresholds=30
            )
            .fit(X, Y)
            .best_threshold_
        )

    assert tuned(ours.f1_score, prevalence=0.05) == tuned(f1_twin) > tuned(ours.f1_score)


def test_a_cross_validation_warns_once_of_too_few_negatives():
    y = np.arange(403) % 2
    features = np.random.default_rng(0).normal(2 * y)[:, None]
    for _ in range(2):
        scorer = theirs.make_scorer(ours.average_precision_score, prevalence=0.002, response_method="predict_proba")
        with pytest.warns(br.SampleWarning, match="pool the out-of-fold scores") as caught:
            cross_validate(LogisticRegression(), features, y, scoring=scorer, cv=10)
        assert len(caught) == 1
