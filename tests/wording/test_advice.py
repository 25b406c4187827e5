"""A message names the true cause, and what it advises works."""

import re

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import cross_validate
from twins import sample

import baserate as br

Y, TESTS = [0, 0, 0, 1, 1], {"a": [0, 0, 1, 1, 1], "b": [0, 1, 1, 1, 1]}
RATES = {"sensitivity": 0.9, "specificity": 0.99, "prevalence": 0.01}


@pytest.mark.parametrize(("ill", "well"), [(0, 1), (1, 2), (-1, 1), (False, True), ("no", "yes")])
def test_a_test_coded_like_the_label(ill, well):
    y, tests = [(ill, well)[x] for x in Y], {name: [(ill, well)[x] for x in xs] for name, xs in TESTS.items()}
    with pytest.raises(br.InputError, match=r"coded like the label.*lower_is_positive=True.*lower_is_positive=False"):
        br.compare(y, tests, pos_label=ill)
    assert br.from_scores(y, tests["a"], pos_label=ill, lower_is_positive=False).roc_auc == pytest.approx(1 / 6)
    mended = br.compare(y, tests, pos_label=ill, lower_is_positive=True).curves["a"]
    assert "low_roc_auc" not in {note.code for note in mended.notes}
    assert mended.best_threshold().counts == br.from_predictions(y, tests["a"], pos_label=ill).counts


@pytest.mark.parametrize("command", ["evaluate", "patient"])
def test_the_command_names_that_cause_too(run, tmp_path, command):
    path = tmp_path / "coded.csv"
    path.write_text("y,a\n0,0\n0,0\n0,1\n1,1\n")
    coded = "--label y --score a --positive 0"
    assert re.search("--lower-is-positive a .* --higher-is-positive a", run(command, path, coded, status=2).stderr)
    assert (
        run(command, path, coded, "--lower-is-positive a").stdout
        != run(command, path, coded, "--higher-is-positive a").stdout
    )
    assert (
        "cannot be used" in run(command, path, coded, "--lower-is-positive a --higher-is-positive a", status=2).stderr
    )


def test_cached_probabilities_in_a_scoring_dict():
    y, scores = sample(0, 200)
    scoring = {
        f"label {label}": make_scorer(br.metrics.roc_auc_score, response_method="predict_proba", pos_label=label)
        for label in (1, 0)
    }
    with pytest.warns(br.InputWarning, match="scoring dict.*Recode y_true"):
        cross_validate(LogisticRegression(), scores[:, None], y.astype(int), scoring=scoring, cv=2)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"lower_is_positive": ["b"]}, "lower_is_positive={'b': True}"),
        ({"lower_is_positive": "b"}, "lower_is_positive={'b': True}"),
        ({"threshold": [1, 2]}, "threshold={'a': 1, 'b': 2}"),
        ({"threshold": {"b": 3}}, "threshold={'a': 0.5, 'b': 3}"),
    ],
)
def test_an_option_for_each_score_is_shown_as_a_mapping(options, advice):
    with pytest.raises(br.InputError, match=re.escape(advice)):
        br.compare(Y, {"a": range(5), "b": range(5)}, **options).difference("sensitivity", "a", "b")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ppv": 0.47618}, "so close to this test's true PPV.*Lower the goal"),
        ({"ppv": 0.3, "negatives_per_positive": 1e-200}, "Leave negatives_per_positive out"),
        ({"ppv": 0.3, "n_negative": 20}, "with n_negative=20 .* Raise that size"),
    ],
)
def test_a_plan_blames_what_is_fixed(options, words):
    with pytest.raises(br.InputError, match=words):
        br.plan_predictive_value(**RATES, **options)


def test_the_power_that_a_plan_offers_can_be_had():
    with pytest.raises(br.InputError) as refusal:
        br.plan_predictive_value(**RATES, ppv=0.35, n_positive=10)
    most = float(re.search(r"the most is (\d\.\d+)", str(refusal.value))[1])
    assert br.plan_predictive_value(**RATES, ppv=0.35, n_positive=10, power=most).power >= most


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("plan --half-width 1e-200 --sensitivity 0.8 --prevalence 1%", "more subjects than can be counted"),
        (f"sweep --sensitivity 0.9 --specificity 0.8 --population {10**400}", "over 308 digits"),
        ("sweep --sensitivity 0.9 --specificity 0.8 --population 1e308", "too extreme"),
        ("sweep --sensitivity 0.9 --specificity 5e-324", "too extreme"),
        ("sweep --sensitivity 0.9 --specificity 0.8 --prevalence 100", "Write 100% for everybody"),
        (f"plan --npv 0.999 --sensitivity 0.95 --specificity 0.9 --prevalence 1% --n-positive {2**62}", "the limit is"),
    ],
    ids=range(6),
)
def test_extreme_numbers_get_an_error(run, command, words):
    assert words in run(command, status=2).stderr


def test_an_array_of_no_dimensions_is_its_value():
    curve = br.from_scores([2, 1, 2, 1], [4, 3, 2, 1], pos_label=np.array(2)).at_prevalence(np.array(0.1, np.float32))
    assert (curve.roc_auc, curve.prevalence, curve.at_threshold(np.array(3)).sensitivity) == (0.75, 0.1, 0.5)
    with pytest.raises(br.InputError, match="cannot be a label"):
        br.from_scores([2, 1], [4, 3], pos_label=[[2]])
