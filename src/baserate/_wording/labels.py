"""The label of each measure and column, and how its values are written."""

import math
from typing import Any

from baserate._wording import numbers
from baserate._wording.messages import Message, msg
from baserate._wording.safe import printable

LABELS: dict[str, Message] = {
    # Measures
    "prevalence": msg("prevalence"),
    "ppv": msg("PPV (precision)"),
    "npv": msg("NPV"),
    "positive_rate": msg("share testing positive"),
    "lift": msg("lift"),
    "accuracy": msg("accuracy"),
    "f1": msg("F1"),
    "mcc": msg("MCC"),
    "kappa": msg("Cohen's kappa"),
    "sensitivity": msg("sensitivity (recall)"),
    "specificity": msg("specificity (TNR)"),
    "fpr": msg("false positive rate"),
    "fnr": msg("false negative rate"),
    "lr_pos": msg("positive likelihood ratio"),
    "lr_neg": msg("negative likelihood ratio"),
    "dor": msg("diagnostic odds ratio"),
    "youden": msg("Youden's J"),
    "balanced_accuracy": msg("balanced accuracy"),
    "macro_sensitivity": msg("macro sensitivity (recall)"),
    "macro_ppv": msg("macro PPV (precision)"),
    "macro_f1": msg("macro F1"),
    "roc_auc": msg("ROC area"),
    "partial_auc": msg("partial ROC area"),
    "average_precision": msg("average precision"),
    "pr_auc": msg("interpolated PR area"),
    "expected_cost": msg("cost"),
    "expected_cost_flagging_nobody": msg("cost with no alerts"),
    "expected_saving": msg("saving"),
    "brier": msg("Brier score"),
    "intercept_in_the_large": msg("calibration intercept"),
    "slope": msg("calibration slope"),
    "intercept": msg("intercept beside the slope"),
    "observed_over_expected": msg("observed / expected"),
    "net_benefit": msg("net benefit"),
    "net_benefit_all": msg("treat all"),
    "net_benefit_none": msg("treat none"),
    "predicted": msg("predicted risk"),
    "observed": msg("observed risk"),
    "raw_prevalence": msg("prevalence before clipping"),
    "indeterminate_in_positives": msg("indeterminate, among positives"),
    "indeterminate_in_negatives": msg("indeterminate, among negatives"),
    "sensitivity_with_indeterminate": msg("sensitivity, with indeterminate as wrong"),
    "specificity_with_indeterminate": msg("specificity, with indeterminate as wrong"),
    "ppv_with_indeterminate": msg("PPV, with indeterminate as wrong"),
    "npv_with_indeterminate": msg("NPV, with indeterminate as wrong"),
    "positive_agreement": msg("positive percent agreement"),
    "negative_agreement": msg("negative percent agreement"),
    "overall_agreement": msg("overall percent agreement"),
    "n_studies": msg("studies"),
    "tau_sensitivity": msg("SD of logit sensitivity"),
    "tau_specificity": msg("SD of logit specificity"),
    "correlation": msg("correlation of the logits"),
    "tests_per_case": msg("tests for each case found"),
    "power": msg("power"),
    "simulated_power": msg("simulated power"),
    # Counts
    "tp": msg("TP"),
    "fp": msg("FP"),
    "fn": msg("FN"),
    "tn": msg("TN"),
    "with_condition": msg("with condition"),
    "without_condition": msg("without condition"),
    "n_positive": msg("cases (positives)"),
    "n_negative": msg("controls (negatives)"),
    "n_clusters": msg("clusters"),
    "n_unverified": msg("unverified rows corrected for"),
    "n_censored": msg("rows censored before the horizon"),
    "total": msg("total"),
    "unrounded_total": msg("unrounded"),
    # Other headings
    "measure": msg("measure"),
    "value": msg("estimate"),
    "low": msg("lower limit"),
    "high": msg("upper limit"),
    "method": msg("method"),
    "threshold": msg("threshold"),
    "risk_threshold": msg("risk threshold"),
    "score": msg("score"),
    "versus": msg("versus"),
    "class": msg("class"),
    "group": msg("group"),
    "pvalue": msg("p"),
    "pvalue_adjusted": msg("p (Holm)"),
    "first_size": msg("first size with the power"),
}

# Shorter labels, for column headings.
_SHORT = {
    "ppv": msg("PPV"),
    "sensitivity": msg("sensitivity"),
    "specificity": msg("specificity"),
    "lr_pos": msg("LR+"),
    "lr_neg": msg("LR-"),
    "positive_agreement": msg("PPA"),
    "negative_agreement": msg("NPA"),
    "overall_agreement": msg("OPA"),
}
# The partial ROC area's label, by the rate that bounds it.
SPANS = {
    "specificity": msg("{measure}, specificity from {least:percent}"),
    "sensitivity": msg("{measure}, sensitivity from {least:percent}"),
}

_COUNTS = {
    "tp",
    "fp",
    "fn",
    "tn",
    "with_condition",
    "without_condition",
    "n_positive",
    "n_negative",
    "n_clusters",
    "n_unverified",
    "n_censored",
    "total",
    "unrounded_total",
    "first_size",
}
_PERCENTS = {"prevalence", "raw_prevalence", "confidence_level", "power", "simulated_power"}
_RATES = {
    *("ppv", "npv", "positive_rate", "accuracy", "sensitivity", "specificity", "fpr", "fnr", "balanced_accuracy"),
    *("prevalence", "raw_prevalence", "indeterminate_in_positives", "indeterminate_in_negatives"),
    *("positive_agreement", "negative_agreement", "overall_agreement", "post_test_probability", "share"),
}


def label(key: str) -> Message | str:
    return LABELS.get(key, key)


def short_label(key: str) -> Message | str:
    return _SHORT.get(key) or label(key)


def is_rate(measure: str) -> bool:
    """Whether a measure is written in percent. That includes those derived from a rate, such as macro_ppv."""
    return measure.removeprefix("macro_").split("_at_")[0].split("_with_")[0] in _RATES


def is_ratio(measure: str) -> bool:
    return measure in ("lr", "lr_pos", "lr_neg", "dor", "lift", "tests_per_case")


def style_of(measure: str) -> str:
    if measure.startswith("expected_") or measure == "n_studies":
        return "amount"
    if measure in ("slope", "intercept", "intercept_in_the_large", "observed_over_expected"):
        return "unbounded"
    return "percent" if is_rate(measure) else "ratio" if is_ratio(measure) else "plain"


def estimate_parts(
    measure: str, value: float, low: float | None = None, high: float | None = None, *, difference: bool = False
) -> tuple[str, str]:
    """("63.4%", "(46.9–77.9)"), or without limits ("63.4%", ""). Rates differ by percentage points."""
    if math.isnan(value) and (low is None or math.isnan(low)):
        return numbers.UNDEFINED, ""
    style = style_of(measure)
    shown, lower, upper = numbers.estimate(
        value, math.nan if low is None else low, math.nan if high is None else high, style
    )
    if style == "percent" and not math.isnan(value):
        shown = str(msg("{points} pp", points=shown)) if difference else f"{shown}%"
    if low is None or high is None:
        return shown, ""
    if math.isnan(low) and math.isnan(high):
        return shown, f"({numbers.UNDEFINED})"
    # A dash beside a minus sign would be misread.
    limits = msg("{low} to {high}", low=lower, high=upper) if difference or low < 0 else f"{lower}–{upper}"
    return shown, f"({limits})"


def with_interval(
    measure: str, value: float, low: float | None = None, high: float | None = None, *, difference: bool = False
) -> str:
    """Write an estimate with its limits: 63.4% (46.9–77.9)."""
    return " ".join(estimate_parts(measure, value, low, high, difference=difference)).rstrip()


def range_text(measure: str, low: float, high: float) -> str:
    """Limits with no estimate, each to its own decimals: 17.0% to 49.2%."""
    return str(msg("{low} to {high}", low=with_interval(measure, low), high=with_interval(measure, high)))


def show(key: str, value: Any) -> str:
    """Write a value in the format of its column or measure, `key`."""
    if value is None:
        return ""
    if isinstance(value, str):
        return printable(str(label(value)) if key == "measure" else value)
    if key == "threshold":
        return numbers.exact(value)
    if key in _COUNTS:
        return numbers.count(value)
    if key.startswith("pvalue"):
        return numbers.pvalue(value)
    return numbers.percent(value) if key in _PERCENTS else with_interval(key, value)
