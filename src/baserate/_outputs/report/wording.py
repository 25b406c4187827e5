"""Every word on the page. The script fills in the templates."""

from baserate._core.analysis.analysis import Analysis
from baserate._core.designs.design import PEOPLE
from baserate._core.entry_points import from_rates
from baserate._core.evidence.score import PRECISION_RECALL_AREAS
from baserate._core.results import post_test
from baserate._core.results.matrix import DENOMINATORS, EMPTY_MARGINS, IN_SHARES
from baserate._core.results.names import POPULATION
from baserate._outputs.figures import charts, curves
from baserate._outputs.figures.charts import (
    BLACK,
    CELL_NAMES,
    CELL_STYLES,
    CELLS,
    GREY,
    MEASURE_STYLES,
    SERIES_COLOURS,
    VALUES,
)
from baserate._outputs.report import cards, discretion, packing
from baserate._outputs.report.packing import Json
from baserate._wording import numbers
from baserate._wording.labels import LABELS, SPANS, style_of
from baserate._wording.messages import Message, msg, translate
from baserate._wording.safe import printable

MEANINGS = {
    "prevalence": msg("The share of all who truly are positive."),
    "ppv": msg("The share of positive results that are right."),
    "npv": msg("The share of negative results that are right."),
    "positive_rate": msg("The share of all results that are positive."),
    "accuracy": msg("The share of all results that are right."),
    "f1": msg("The harmonic mean of PPV and sensitivity."),
    "mcc": msg("The correlation of the result with the truth."),
    "kappa": msg("Agreement with the truth, beyond chance."),
    "sensitivity": msg("The share of true cases that are found."),
    "specificity": msg("The share of non-cases that are cleared."),
    "fpr": msg("The share of non-cases that raise a false alarm."),
    "fnr": msg("The share of true cases that are missed."),
    "lr_pos": msg("What a positive result multiplies the odds by."),
    "lr_neg": msg("What a negative result multiplies the odds by."),
    "dor": msg("The positive likelihood ratio over the negative one."),
    "youden": msg("Sensitivity plus specificity, less 1."),
    "balanced_accuracy": msg("The mean of sensitivity and specificity."),
    "roc_auc": msg("The chance that a case outscores a non-case."),
    "partial_auc": msg("The area under that part of the ROC curve."),
    "average_precision": msg("The mean PPV along the whole curve."),
    "pr_auc": msg("The same, with the curve filled in between its points."),
    "brier": msg("The mean squared error of the probabilities."),
    "intercept": msg("The miscalibration at a probability of one half."),
    "observed_over_expected": msg("The prevalence over the mean probability. 1 is ideal."),
    "slope": msg("Below 1, the probabilities are too extreme."),
    "intercept_in_the_large": msg("Below 0, they overstate the risk."),
}
# Under each chart.
CHARTS = {
    "roc": msg(
        "Each point is a cut-off: the cases that it finds, against its false alarms. Higher and left is better."
    ),
    "after": msg("Each line is one result. The further it lies from the dotted line, the more that result tells."),
    "pr": msg("The same cut-offs: how often a positive result is right, against the cases found."),
    "rocPoint": msg("The cases that the test finds, against its false alarms. Higher and left is better."),
    "prPoint": msg("How often a positive result is right, against the cases found."),
    "cells": msg("How the same population divides, were the condition rarer or commoner."),
    "values": msg("How often a result is right, were the condition rarer or commoner."),
    "reliability": msg("Each point is a bin of similar scores. On the dotted line, the probabilities are right."),
    "decision": msg("Net benefit is the cases found less the false alarms, weighed by the odds at the risk threshold."),
}

_BEFORE = msg("probability before the test")
_STATIC = {
    "title": msg("What is this test worth at your prevalence?"),
    "controls": msg("Controls"),
    "more": msg("More controls"),
    "population": msg("{unit} tested"),
    "prevalence": LABELS["prevalence"],
    "usual": msg("Among all who are tested"),
    "people": msg("What that means in numbers"),
    "matrix": msg("Confusion matrix"),
    "tree": msg("Frequency tree"),
    "curves": msg("One curve stands still; the other moves"),
    "judged": msg("Are the probabilities right?"),
    "across": msg("Across all prevalences"),
    "axis": msg("Prevalence axis"),
    "linear": msg("Linear"),
    "log": msg("Logarithmic"),
    "measures": msg("All measures"),
    "moving": msg("Moving with prevalence"),
    "fixed": msg("The same at every prevalence"),
    "scores": msg("Scores side by side"),
    "differences": msg("Differences between scores"),
    "subgroups": msg("Subgroups"),
    "calibration": msg("Calibration"),
    "notes": msg("Notes"),
    "methods": msg("Methods"),
    "copy": msg("Copy"),
    "drag": msg("Drag this: how common is it where you will use the test?"),
    "share": msg("Save this view"),
    "study": msg("The study's own counts"),
    "icons": msg("One dot at a time"),
    "bins": msg("The reliability diagram's bins"),
    "benefits": msg("Net benefits"),
    "csv": msg("Download CSV"),
    "png": msg("Download PNG"),
    "no_script": msg("This report needs JavaScript. Save the file and open it in a web browser."),
    "footer": msg("This file works offline and sends nothing. To share this view, save it and send that file."),
}
_TEMPLATES = {
    "rounded": msg("These are expected numbers. Rounded, they may not add up."),
    "ownPrevalences": msg("at each sample's own prevalence"),
    "unheldHere": msg("This file does not hold this group's counts at {threshold}, so it shows its own cut-off."),
    "positive_rateMeans": msg("of all are flagged"),
    "noSentence": msg("This table lacks one of the two classes, so it cannot be moved to another prevalence."),
    "atSample": msg("at the study's own prevalence, {p:percent}"),
    "atGiven": msg("at a prevalence of {p:percent}"),
    "atMeasured": msg("at the measured prevalence, {p:percent}"),
    "sampleChip": msg("Study {p:percent}"),
    "measuredChip": msg("Measured {p:percent}"),
    "cutOff": msg("{cut_off} ({rule})"),
    "byHand": msg("set on this page"),
    "byHandNote": msg(
        "A threshold set on this page is treated as fixed in advance. If you pick it because it looks best, the "
        "estimates flatter it and the intervals are too narrow."
    ),
    "offGrid": msg(
        "Some results were not computed at this prevalence. Move the slider to one of its stops to see them."
    ),
    "fewerInGroups": msg(
        "With so many groups, the intervals of a group's precision-recall areas were not computed at this prevalence. "
        "To get them, run the analysis again with it."
    ),
    "fewerDifferences": msg("With so many groups, some of a group's differences were not computed at this prevalence."),
    "bandsAsBars": msg(
        "Bars: pointwise {level:percent} intervals. With so many groups, none were computed between them."
    ),
    "notComputed": msg("not computed"),
    "badPrevalence": msg("Enter a prevalence such as 1%, 0.01 or 1/100."),
    "badRate": msg("Enter a rate such as 90% or 0.9."),
    "badThreshold": msg("Enter a number."),
    "badGrade": msg("Enter one of the grades: {grades:join}."),
    "notHeld": msg("This file does not hold the counts at {threshold}. The nearest that it holds are below."),
    "badPopulation": msg("Enter a number above 0, in digits."),
    "stillShown": msg("The page still shows {value}."),
    "ownCutOffs": msg("Each group has a cut-off of its own. This one is for {group}."),
    "everyGroup": msg("Use it in every group"),
    "inEveryGroup": msg("This cut-off applies in every group."),
    "rawScale": msg("This is the raw score. Shifted to this prevalence, it is a risk of {risk:percent}."),
    "sameAsChosen": msg(
        "This flags the same rows as the cut-off that the data chose. Its button gives the "
        "intervals that allow for that."
    ),
    "undo": msg("Undo reset"),
    "reset": msg("Reset"),
    "copied": msg("Copied"),
    "copy": msg("Copy"),
    "selected": msg("Selected: press Ctrl+C"),
    "rates": msg("sensitivity {se:percent}, specificity {sp:percent}"),
    "againstRest": msg("{name} against the rest"),
    "mixChip": msg("In the mix, {p:percent}"),
    "ownEach": msg("each at its own cut-off"),
    "anyPrevalence": msg("at any prevalence"),
    "newSetting": msg("a new setting"),
    "ofMean": msg("the mean's {level:percent} interval"),
    "anywhere": msg("Too few results to be sure: anywhere from {low} to {high}."),
    "before": post_test.BEFORE,
    "after": post_test.AFTER,
    "predictedRanges": msg("These ranges are for a new setting."),
    "meanRanges": msg("These intervals are for the mean. A new setting can differ more."),
    "predictedBands": msg("Bands: {level:percent} prediction intervals, for a new setting"),
    "predictedBars": msg("Bars: {level:percent} prediction intervals, for a new setting"),
    "otherThresholds": cards.OTHER_THRESHOLDS,
    "onlyAt": msg("This was computed only for {what:join}."),
    "onlyAsRun": msg("This holds only at the settings of the analysis."),
    "onlyAtTheMix": msg("This holds only at the mix of the analysis."),
    "test": msg("the test"),
    "costsFor": msg("Costs are for {n:count} tested."),
    "tooFew": discretion.TOO_FEW,
    "goBack": msg("Go back to that"),
    "parentheses": msg("In parentheses, {level:percent} intervals."),
    "predictedLimits": msg("In parentheses, {level:percent} prediction intervals for a new setting."),
    "fewerIntervals": msg("Some intervals were not computed at this prevalence."),
    "goTo": msg("Go to {p:percent}"),
    "noCalibration": msg("Calibration was not computed at {p:percent}, since it needs the rows."),
    "askForIt": msg("Go to one of the slider's stops, or run the analysis again with this prevalence."),
    "judged": _STATIC["judged"],
    "title": _STATIC["title"],
    "meanRisk": msg("The mean predicted risk is {predicted:percent}, and the true risk is {observed:percent}."),
    "binShare": msg("share of those tested"),
    "inShares": IN_SHARES,
    "afterChart": msg("The probability after each result, for any probability before"),
    "beforeAxis": _BEFORE,
    "afterAxis": msg("probability after the test"),
    "unchanged": msg("no change"),
    "thisPatient": msg("this patient, {p:percent}"),
    "appliedInGroups": msg("In every group, a positive result was {cut_off}."),
    "appliedWhereHeld": msg("In the groups that are shown, a positive result was {cut_off}."),
    "noIntervals": msg("These data gave no confidence intervals."),
    "overBudget": msg("Over the budget of {budget:percent}"),
    "readAsShare": msg("{typed} was read as {p:percent}. For {typed}%, type the % sign."),
    "binsMethod": msg(
        "The reliability diagram's bins were cut at quantiles of the probabilities, with the two classes weighted "
        "equally. At a prevalence of {p:percent}, they hold from {least:percent} to {most:percent} of those tested. "
        "A bin's risk, and any interval, are the PPV of a test that flags that bin alone."
    ),
    "dots": msg("The same shares, among {n:count}: a dot for each."),
    "noDot": msg("What is rarer than one dot does not show."),
    "halfCurve": msg("in a study with half of each, 50%"),
    "logAxis": msg("PPV is on a log axis, since it is so low."),
    "notData": msg("This curve is not data. One point fixes no curve, so a common shape (binormal) was assumed."),
    "bin": msg("bin"),
    "riskThreshold": msg("risk threshold"),
    "shiftedThreshold": msg("risk threshold, after shifting"),
    "thresholdHere": msg("this cut-off, at a risk of {risk:percent}"),
    "ideal": msg("ideal"),
    "model": msg("the model"),
    "reliability": charts.RELIABILITY,
    "decision": charts.DECISION,
    "onTheEdge": charts.ON_THE_EDGE,
    "shownFor": msg("The results shown are for {what:join}."),
    "exactRates": msg("A sensitivity of {se:percent} and a specificity of {sp:percent} were taken as exact."),
    "assumedCurve": msg(
        "The curves and their areas are assumed: the equal-variance binormal curve through that point."
    ),
    "fixedByHand": msg("set on this page, and treated as fixed in advance"),
    "curveBands": msg("the curves' pointwise bands"),
    "comma": msg(", "),
    "semicolon": msg("; "),
    "and": msg("{others:join} and {last}"),
    "ppvMeans": msg("of positive results are right"),
    "npvMeans": msg("of negative results are right"),
    "sensitivityMeans": msg("of cases test positive"),
    "specificityMeans": msg("of non-cases test negative"),
    "testPositive": msg("test positive"),
    "testNegative": msg("test negative"),
    "indeterminate": msg("indeterminate"),
    "ofDecided": msg("{text}, if they get a result"),
    "withUndecided": msg("{text} ({n} indeterminate)"),
    "tested": msg("{unit} tested"),
    "apparent": msg("apparent"),
    "beneath": msg("Beneath each estimate is its {level:percent} interval."),
    "difference": msg("difference"),
    "minus": msg("{a} minus {b}"),
    "assumedArea": msg("{measure} (assumed curve)"),
    "studyCurve": msg("at the study's prevalence, {p:percent}"),
    "point": msg("operating point"),
    "now": msg("current prevalence, {p:percent}"),
    "chanceLine": msg("chance, {p:percent}"),
    "bars": msg("Bars: {level:percent} intervals"),
    "noCurve": curves.NO_CURVE,
    # Shared with the terminal and the figures.
    "undefined": msg("{measure} is undefined: {reason}."),
    "range": msg("{low} to {high}"),
    "interval": msg("{level:percent} interval"),
    "points": msg("{points} pp"),
    "named": msg("{name}: {text}"),
    "chance": msg("chance"),
    "guessed": curves.EXTRAPOLATED,
    "doubtful": curves.DOUBTFUL,
    "bands": msg("Bands: pointwise {level:percent} intervals"),
    "peopleAxis": charts.PEOPLE_AXIS,
}


# Replacements for when the user names a unit, such as payments, that cannot be said to have a condition.
_OF_UNITS = {
    "peopleAxis": charts.UNIT_AXIS,
    "testPositive": msg("flagged"),
    "testNegative": msg("not flagged"),
    "before": msg("Before it is scored, the probability that one is positive is {p}."),
}
_TRUTHS = {"with_condition": msg("truly positive"), "without_condition": msg("truly negative")}


def _unit(analysis: Analysis) -> str:
    clustering = analysis.tests[0].first.clustering
    return printable(analysis.question.unit or str(clustering.unit if clustering else PEOPLE))


def _translated(texts: dict[str, Message], analysis: Analysis) -> dict[str, str]:
    """Translate the templates, using the wording for a unit if the user named one."""
    found = {key: translate(text.template) for key, text in texts.items()}
    own = {"population": "{unit}", "tested": "{unit}"} | {
        key: translate(text.template) for key, text in _OF_UNITS.items()
    }
    return {key: own.get(key, text) for key, text in found.items()} if analysis.question.unit else found


def for_template(analysis: Analysis, *, one_patient: bool, of_classes: bool) -> dict[str, str]:
    texts = dict(_STATIC)
    if one_patient:
        texts |= {"prevalence": _BEFORE, "drag": msg("Drag this: how likely is the condition in this patient?")}
    elif of_classes:
        texts |= {"usual": msg("One class against the rest"), "drag": msg("Drag this: how common is this class?")}
    elif analysis.groups:
        texts["usual"] = msg("At one cut-off")
    return {key: text.replace("{unit}", _unit(analysis)) for key, text in _translated(texts, analysis).items()}


def for_script(analysis: Analysis, *, of_classes: bool) -> Json:
    question = analysis.question
    charts = {"roc": curves.ROC, "pr": curves.PR, "cells": CELLS, "values": VALUES}
    # The script supplies the numbers, so any test will do here.
    test = from_rates(sensitivity=0.5, specificity=0.5, prevalence=0.5)
    templates = {
        **_TEMPLATES,
        "sentence": test.natural_frequencies(POPULATION, question.unit),
        "partial": SPANS[question.span.rate],
    }
    labels = LABELS | {reading.key: reading.label for reading in question.fixed_rate_measures}
    labels |= (_TRUTHS if question.unit else {}) | ({"group": LABELS["class"]} if of_classes else {})
    return {
        "text": _translated(templates, analysis),
        "unit": _unit(analysis),
        "labels": {key: str(text) for key, text in labels.items()},
        "cellNames": {key: str(text) for key, text in CELL_NAMES.items()},
        "empty": {margin: str(text) for margin, text in EMPTY_MARGINS.items()},
        "denominators": DENOMINATORS,
        "undefined": numbers.UNDEFINED,
        "numberStyles": {style: list(map(packing.number, each)) for style, each in numbers.STYLES.items()},
        "styleOf": {key: style_of(key) for key in labels},
        "movingAreas": list(PRECISION_RECALL_AREAS),
        "meanings": {key: str(text) for key, text in MEANINGS.items()},
        "chartMeanings": {key: str(text) for key, text in CHARTS.items()},
        "spanLeast": question.span.least,
        "charts": {
            key: {"title": str(c.lesson), "topic": str(c.topic), "xLabel": str(c.x_label), "yLabel": str(c.y_label)}
            for key, c in charts.items()
        },
        "styles": {
            "series": SERIES_COLOURS,
            "cells": CELL_STYLES,
            "measures": MEASURE_STYLES,
            "grey": GREY,
            "black": BLACK,
        },
    }
