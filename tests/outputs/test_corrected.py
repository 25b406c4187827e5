"""At a cut-off that the data chose, whatever people read leads with the corrected estimates."""

import re

import matplotlib.pyplot as plt
import pytest
import twins
from matplotlib.text import Text

import baserate as br

CANCER = twins.WDBC, "--label diagnosis --positive malignant --score radius --prevalence 1%"


@pytest.fixture(scope="module")
def chosen():
    return br.from_scores("diagnosis", "radius", data=twins.WDBC, pos_label="malignant").best_threshold()


@pytest.fixture(scope="module")
def rates(chosen):
    """The corrected sensitivity and false positive rate. As observed, they are 161/212 and 11/357."""
    corrected = chosen.optimism_corrected()
    assert corrected.sensitivity < 161 / 212
    assert corrected.fpr > 11 / 357
    return corrected.sensitivity, corrected.fpr


def percent(share):
    return f"{100 * share:.1f}%"


@pytest.mark.parametrize("options", ["", "--full", "--language ja"])
def test_the_sentence(run, rates, options):
    found, flagged = round(100 * rates[0]), round(100 * rates[0] + 9900 * rates[1])
    assert re.search(rf"10,000\D+{flagged}\D+{found}\D", run("evaluate", *CANCER, options).stdout)


@pytest.mark.parametrize("options", ["", "--full", "--score texture"])
def test_the_tables(run, rates, options):
    best, apparent = (percent(twins.ppv(*each, 0.01)) for each in (rates, (161 / 212, 11 / 357)))
    assert re.search(rf"{best} \(\S+\) +{apparent}", run("evaluate", *CANCER, options).stdout)


def test_a_papers_table(run, rates, tmp_path):
    run("evaluate", *CANCER, "--table", path := tmp_path / "table.md")
    assert re.search(rf"{percent(rates[0])} \(\S+\) \\\[75\.9%\\\], 161/212", path.read_text("utf-8"))


def test_a_patient(chosen, rates):
    after = twins.ppv(*rates, 0.01)
    axes = br.plot.fagan(chosen.at_prevalence(0.01))
    said = " ".join(text.get_text() for text in axes.figure.findobj(Text))
    plt.close(axes.figure)
    assert re.search(rf"positive: {percent(after)} \(\S+\), LR {rates[0] / rates[1]:.1f}", said)


def test_a_grey_zone(run, run_json):
    command = "patient", *CANCER, "--at-sensitivity 0.98 --at-ppv 30%"
    row = run_json(*command)["rows"][-1]
    best, apparent = percent(row["corrected_post_test_probability"]), percent(row["post_test_probability"])
    assert re.search(rf"rule in +{best} \(\S+\) +{apparent}", run(*command).stdout)


def test_a_figure(chosen, rates):
    figure = br.plot.overview(chosen.at_prevalence(0.01))
    said = " ".join(text.get_text() for text in figure.findobj(Text))
    plt.close(figure)
    assert f"ensitivity {percent(rates[0])}" in said
    assert f"PPV {percent(twins.ppv(*rates, 0.01))}" in said
    assert "75.9%" not in said


def test_two_tests_together(chosen, rates):
    both = br.combine(chosen, br.from_rates(sensitivity=0.9, specificity=0.8), rule="and")
    assert (both.sensitivity, both.fpr) == pytest.approx((0.9 * rates[0], 0.2 * rates[1]))


def test_studies_that_chose_their_cut_offs_are_not_pooled():
    samples = [twins.sample(seed, 80) for seed in (2, 4, 6)]
    with pytest.raises(br.InputError, match="Fix one threshold"):
        br.pool([br.from_scores(*each).best_threshold() for each in samples])
    with pytest.raises(br.InputError, match="Fix one threshold"):
        br.pool(br.evaluate(*twins.sample(2, 240), by=[1, 2, 3] * 80))
