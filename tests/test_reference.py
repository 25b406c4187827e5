"""Values from pROC, PRROC, epiR, rms, scikit-learn and others. The data are found through BASERATE_SHARED."""

import csv
import json
import math
import re
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import norm

import baserate as br


def columns(shared, given):
    with (shared / "reference" / given["data"]).open(encoding="utf-8") as file:
        rows = [
            row for row in csv.DictReader(file) if "group" not in given or row[given["group"]] == given["group_value"]
        ]
    return {
        name: [row[name] if name == given["label"] else float(row[name] or "nan") for row in rows]
        for name in rows[0]
        if name != "gender"
    }


def curve(shared, given):
    data = columns(shared, given) if "group" in given else shared / "reference" / given["data"]
    found = br.from_scores(
        given["label"],
        given["score"],
        data=data,
        pos_label=given["positive"],
        lower_is_positive=given["direction"] == "lower",
        sample_weight=given.get("weight"),
        nan_policy="omit",
    )
    return found if given.get("prevalence") is None else found.at_prevalence(given["prevalence"])


def limits(name, estimate):
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def auroc(shared, given):
    c = curve(shared, given)
    found, narrow = (
        c.interval("roc_auc", method="delong", confidence_level=level) for level in (given["conf_level"], 0.5)
    )
    variance = ((narrow.high - narrow.low) / 2 / norm.ppf(0.75)) ** 2
    return {
        "n_pos": c.n_positive,
        "n_neg": c.n_negative,
        "auroc": c.roc_auc,
        "variance": variance,
        "ci_low": found.low,
        "ci_high": found.high,
    }


def partial_auc(shared, given):
    c, least = curve(shared, given), given["specificity_low"]
    return {
        "raw": c.partial_auc(min_specificity=least),
        "mcclish": c.partial_auc(min_specificity=least, standardized=True),
    }


def areas(shared, given):
    c = curve(shared, given)
    return {"auprc_interpolated": c.pr_auc, "average_precision": c.apparent_average_precision, "auroc": c.roc_auc}


def operating_point(shared, given):
    c = curve(shared, given)
    best = c.best_threshold("cost" if given["criterion"] == "youden" else "closest", cost_ratio=given["cost"])
    if (given["prevalence"], given["cost"]) == (0.5, 1):
        assert c.best_threshold(given["criterion"].removesuffix("_topleft")).tied_thresholds == best.tied_thresholds
    tied = [c.at_threshold(t) for t in best.tied_thresholds]
    assert best.counts == tied[0].counts
    found = {name: [getattr(m, name) for m in tied] for name in ("threshold", "sensitivity", "specificity")}
    return found | {"tp": [m.counts.tp for m in tied], "fp": [m.counts.fp for m in tied]}


def paired_delong(shared, given):
    a, b = given["score"], given["score_b"]
    lower = {a: given["direction"] == "lower", b: given["direction_b"] == "lower"}
    options = {"pos_label": given["positive"], "lower_is_positive": lower, "nan_policy": "omit"}
    data = columns(shared, given)
    d = br.compare(given["label"], [a, b], data=data, **options).difference("roc_auc", a, b)
    complete = ~np.isnan(np.add(data[a], data[b]))
    curves = br.compare(
        given["label"], [a, b], data={k: np.array(v)[complete] for k, v in data.items()}, **options
    ).curves
    found = {"n_pos": d.n_positive, "n_neg": d.n_negative, "auroc": curves[a].roc_auc, "auroc_b": curves[b].roc_auc}
    return found | {"difference": d.value, "z": d.statistic, "p_value": d.pvalue, "ci_low": d.low, "ci_high": d.high}


def calibration(shared, given):
    c = curve(shared, given).calibration()
    return {
        "intercept_joint": c.intercept,
        "slope": c.slope,
        "intercept_in_the_large": c.intercept_in_the_large,
        "brier": c.brier,
    }


def net_benefit(shared, given):
    return curve(shared, given).calibration().net_benefit(given["thresholds"]).to_polars().to_dict(as_series=False)


def counted(given):
    return br.from_counts(**{cell: given[cell] for cell in ("tp", "fp", "fn", "tn")})


def table(shared, given):
    rows = counted(given).summary(method=[given["method"], "log"], confidence_level=given["conf_level"]).to_dicts()
    return {
        row["measure"] + suffix: row[key]
        for row in rows
        for key, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
    }


def agreement(shared, given):
    return {name: getattr(counted(given), name) for name in ("mcc", "f1", "kappa")}


def predictive_values(shared, given):
    m, options = (
        counted(given).at_prevalence(given["prevalence"]),
        {"method": given["method"], "confidence_level": given["conf_level"]},
    )
    return limits("ppv", m.interval("ppv", **options)) | limits("npv", m.interval("npv", **options))


def true_prevalence(shared, given):
    test = br.from_rates(sensitivity=given["sensitivity"], specificity=given["specificity"])
    found = br.estimate_prevalence(test, tested_positive=given["positives"], tested=given["tested"])
    _, true, apparent = found.summary(method=given["method"], confidence_level=given["conf_level"]).to_dicts()
    ends = {
        f"{name}_{end}": row[end] for name, row in (("true", true), ("apparent", apparent)) for end in ("low", "high")
    }
    return {"true": found.raw_prevalence, "apparent": found.positive_rate, **ends}


def sample_size(shared, given):
    options = {
        "half_width": given["half_width"],
        "prevalence": given["prevalence"],
        "confidence_level": given["conf_level"],
    }
    plan = br.plan_half_width(**{given["measure"]: given["value"]}, **options)
    return {"n": plan.total, "n_fractional": plan.unrounded_total}


def roc_plan(given, **options):
    alternative = {"two.sided": "two-sided", "one.sided": "greater"}[given["alternative"]]
    return br.plan_roc_auc(roc_auc=given["auroc"], alpha=given["alpha"], alternative=alternative, **options)


def auc_sample_size(shared, given):
    ratio = given["negatives_per_positive"]
    total = roc_plan(given, power=given["power"], negatives_per_positive=ratio).unrounded_total
    return {"n_pos": total / (1 + ratio), "n_neg": total * ratio / (1 + ratio)}


def auc_power(shared, given):
    return {"power": roc_plan(given, n_positive=given["n_pos"], n_negative=given["n_neg"]).power}


def mcnemar(shared, given):
    frequency = [*(given[key] for key in ("both", "only_a", "only_b", "neither")), 1]
    tests = br.compare([1, 1, 1, 1, 0], {"a": [1, 1, 0, 0, 0], "b": [1, 0, 1, 0, 0]}, frequency=frequency)
    return {"p_value": tests.difference("sensitivity", "a", "b", method="mcnemar").pvalue}


def sweep(shared, given):
    test = br.from_rates(sensitivity=given["sensitivity"], specificity=given["specificity"])
    (row,) = (row for row in test.sweep(population=given["n"]).to_dicts() if row["prevalence"] == given["prevalence"])
    return row | {"diseased": row["with_condition"], "healthy": row["without_condition"], "precision": row["ppv"]}


KINDS = {"auroc_group": auroc, "precision_recall": areas, "weighted": areas} | {
    kind.__name__: kind
    for kind in (
        auroc,
        partial_auc,
        operating_point,
        paired_delong,
        calibration,
        net_benefit,
        table,
        agreement,
        predictive_values,
        true_prevalence,
        sample_size,
        auc_sample_size,
        auc_power,
        mcnemar,
        sweep,
    )
}


def reference_cases(shared):
    files = sorted((shared / "reference" / "expected").glob("*.json"))
    return [case for file in files for case in json.loads(file.read_text(encoding="utf-8"))["cases"]]


def expected(case):
    """The case's values, apart from where we differ on purpose."""
    values = {
        name: np.array(value, float) for name, value in case["expected"].items() if not name.startswith("youden_")
    }
    for note in case["notes"]:
        if note.endswith("convention."):  # 0/0 is undefined here
            values |= {name: math.nan for name in values if name.startswith(note.split(":")[0])}
    return values


def test_every_kind_is_checked(shared):
    assert {case["kind"] for case in reference_cases(shared)} == set(KINDS)


@pytest.mark.parametrize("kind", KINDS)
def test_reference_values(shared, kind):
    for case in (case for case in reference_cases(shared) if case["kind"] == kind):
        found = KINDS[kind](shared, case["input"])
        for name, value in expected(case).items():
            assert np.array(found[name], float) == pytest.approx(
                value, rel=case["rtol"], abs=case["atol"], nan_ok=True
            ), (case["id"], name)


def test_check_values_on_asah(shared):
    c = br.from_scores("outcome", "s100b", data=shared / "reference/data/asah.csv", pos_label="Poor")
    roc, rare = c.interval("roc_auc"), c.at_prevalence(0.01).interval("average_precision")
    # The equation of docs/methods/intervals.md with pROC's variance, solved by scipy's brentq.
    assert (roc.low, roc.high) == pytest.approx((0.61727, 0.81818), abs=5e-6)
    assert c.at_prevalence(0.01).apparent_average_precision == pytest.approx(0.311693, abs=5e-7)
    assert (rare.low, rare.high) == (pytest.approx(0.023, abs=0.002), pytest.approx(0.44, abs=0.01))
    textbook = c.at_prevalence(0.01).interval("average_precision", method="bootstrap")
    assert (textbook.low, textbook.high) == pytest.approx((0.17, 0.46), abs=0.02)
    shown = " ".join(str(c.at_prevalence(0.01).summary()).split())
    assert re.search(r"average precision 0\.218 \(0\.02\d–0\.4\d\d\)\*", shown)
    assert "72 negatives cannot resolve" in shown
    assert "At least 990" in shown


@pytest.fixture
def cases(shared):
    return {case["id"]: case for case in json.loads((shared / "cases.json").read_text(encoding="utf-8"))}


def test_exact_values_of_small_cases(cases):
    names = {"auc": "roc_auc", "ap": "apparent_average_precision", "auprc_interpolated": "pr_auc"}
    names |= {
        name: name for name in ("ppv", "npv", "accuracy", "sensitivity", "lr_pos", "lr_neg", "tp", "fp", "fn", "tn")
    }
    checked = 0
    for case in cases.values():
        options = case.get("options", {})
        views = {None: case["expect"], **case["expect"].get("at_prevalence", {})}
        for prevalence, name, value in ((p, k, v) for p, view in views.items() for k, v in view.items() if k in names):
            if "table" in options:
                result = br.from_counts(**options["table"])
            elif "through" in options:
                result = br.from_predictions(case["labels"], np.array(case["scores"]) >= options["threshold"])
            else:
                result = br.from_scores(case["labels"], case["scores"], pos_label=options.get("pos_label"))
                result = result.at_threshold(options["threshold"]) if "threshold" in options else result
            result = result.at_prevalence(Fraction(prevalence)) if prevalence else result
            wanted = math.nan if value is None else math.inf if value == "inf" else float(Fraction(value))
            assert getattr(result.counts if len(name) == 2 and name != "ap" else result, names[name]) == pytest.approx(
                wanted, rel=1e-14, nan_ok=True
            ), case["id"]
            checked += 1
    assert checked >= 40


def test_policies_of_small_cases(cases):
    def of(name, **options):
        return br.from_scores(cases[name]["labels"], np.array(cases[name]["scores"], float), **options)

    for name, words in {"string-labels": "pos_label", "one-class": "no positives", "nan-score": "index 2"}.items():
        with pytest.raises(br.InputError, match=words):
            of(name)
    with pytest.raises(br.InputError, match="-1"):
        of("negative-weight", sample_weight=cases["negative-weight"]["weights"])
    with pytest.raises(br.InputError, match=r"pass 0\.9"):
        br.from_rates(**cases["percent-or-fraction"]["options"])
    assert of("nan-score", nan_policy="omit").roc_auc == 3 / 4
    points = [(row["fpr"], row["sensitivity"]) for row in of("tie-blocks").points().to_dicts()]
    assert points == [tuple(float(Fraction(x)) for x in point) for point in cases["tie-blocks"]["expect"]["roc_points"]]
    perfect = of("perfect-separation")
    assert (
        perfect.interval("roc_auc").low
        < perfect.interval("roc_auc").high
        == perfect.interval("roc_auc", method="delong").low
        == 1
    )
    assert math.isnan(of("single-positive-ci").interval("roc_auc", method="delong").low)
    assert of("tied-best-threshold").best_threshold().tied_thresholds == (4, 2)
    nobody = of("best-is-flag-nobody").at_prevalence(0.01)
    best = nobody.best_threshold("cost", cost_ratio=1)
    assert (best.flags_nobody, best.accuracy, nobody.at_threshold(2).accuracy) == (True, 99 / 100, 101 / 200)
    case = cases["paired-one-sided"]
    gain = br.compare(case["labels"], {"a": case["scores"], "b": case["options"]["scores_b"]}).difference(
        "roc_auc", "a", "b", alternative="greater"
    )
    assert (gain.statistic, gain.pvalue) == pytest.approx((case["expect"]["z"], case["expect"]["p_greater"]))
    case = cases["zero-cell-ci"]
    m = br.from_counts(**case["options"]["table"])
    assert m.interval("specificity").low == pytest.approx(case["expect"]["specificity_exact_lower95"])
    assert 0 < m.at_prevalence(0.01).interval("ppv").low <= 2 / 13


def test_messy_files(shared, run, run_json):
    spec = json.loads((shared / "messy" / "expected.json").read_text(encoding="utf-8"))
    for name, case in spec["files"].items():
        options = [
            "--label",
            case["label_column"],
            "--score",
            case["score_column"],
            "--positive",
            case["positive_label"],
        ]
        command = "evaluate", shared / "messy" / name, options, "--no-intervals"
        if case["expect"] == "message":
            said = run(*command, status=2).stderr
        else:
            found = run_json(*command)
            values = {row["measure"]: row["value"] for row in found["rows"]}
            assert [
                values[key] for key in ("n_positive", "n_negative", "roc_auc", "average_precision")
            ] == pytest.approx(
                [spec["clean"][key] for key in ("positives", "negatives", "roc_auc", "average_precision")], rel=1e-14
            ), name
            said = " ".join(note["message"] for note in found["notes"])
        assert all(word in said for word in case.get("must_name", ())), (name, said)
