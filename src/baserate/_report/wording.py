"""Every word on the page. The script fills in the fields of its templates as `messages` would."""

from baserate._analysis import AREAS_THAT_MOVE, PEOPLE, Analysis
from baserate._analysis.point import DENOMINATORS, EMPTY_MARGINS
from baserate._api.tables import from_rates
from baserate._report import packing
from baserate._report.packing import Json
from baserate._results.public import inner
from baserate._text import numbers
from baserate._text.labels import LABELS, SPANS, style_of
from baserate._text.messages import Message, msg, translate
from baserate._text.safe import printable
from baserate.plot import _charts, _curves

_STATIC = {
    "title": msg("What is this test worth at your prevalence?"),
    "controls": msg("Controls"),
    "more": msg("More controls"),
    "population": msg("{unit} tested"),
    "reset": msg("Reset"),
    "people": msg("The same population, two ways"),
    "matrix": msg("Confusion matrix"),
    "rounded": msg("These are expected numbers. Rounded, they may not add up."),
    "tree": msg("Frequency tree"),
    "curves": msg("One curve stands still; the other moves"),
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
    "calibration": msg("Calibration and net benefit"),
    "notes": msg("Notes"),
    "methods": msg("Methods"),
    "methods_scope": msg("This text describes the analysis as it was run. It does not follow the controls."),
    "csv": msg("Download CSV"),
    "png": msg("Download PNG"),
    "no_script": msg("This report needs JavaScript. Save the file and open it in a web browser."),
    "footer": msg("This file works offline and sends nothing. Its address keeps the state of the controls."),
}
_TEMPLATES = {
    "noSentence": msg("This table lacks one of the two classes, so it cannot be moved to another prevalence."),
    "atSample": msg("At the study's own prevalence, {p:percent}"),
    "atGiven": msg("At a prevalence of {p:percent}"),
    "atMeasured": msg("At the measured prevalence, {p:percent}"),
    "sampleChip": msg("Study {p:percent}"),
    "measuredChip": msg("Measured {p:percent}"),
    "cutOff": msg("{cut_off} ({rule})"),
    "byHand": msg("set on this page"),
    "byHandNote": msg(
        "A threshold set on this page is treated as fixed in advance. If you pick it because it looks best, the "
        "estimates flatter it and the intervals are too narrow."
    ),
    "offGrid": msg(
        "Areas under the precision-recall curve were not computed at this prevalence. Move the slider to one of its "
        "stops to see them."
    ),
    "noCalibration": msg("Calibration was not computed at this prevalence. Choose one of the prevalence buttons."),
    "notComputed": msg("not computed"),
    "badPrevalence": msg("Enter a prevalence such as 1%, 0.01 or 1/100."),
    "badRate": msg("Enter a rate such as 90% or 0.9."),
    "badThreshold": msg("Enter a number. The nearest counted cut-off is used."),
    "badPopulation": msg("Enter a number above 0."),
    "ppvMeans": msg("of positive results are right"),
    "npvMeans": msg("of negative results are right"),
    "sensitivityMeans": msg("of cases test positive"),
    "specificityMeans": msg("of non-cases test negative"),
    "testPositive": msg("test positive"),
    "testNegative": msg("test negative"),
    "tested": msg("{unit} tested"),
    "corrected": msg("corrected for optimism"),
    "beneath": msg("Beneath each estimate is its {level:percent} interval."),
    "difference": msg("difference"),
    "minus": msg("{a} minus {b}"),
    "assumedArea": msg("{measure} (assumed curve)"),
    "studyCurve": msg("at the study's prevalence, {p:percent}"),
    "point": msg("operating point"),
    "now": msg("current prevalence, {p:percent}"),
    "chanceLine": msg("chance, {p:percent}"),
    "noCurve": _curves.NO_CURVE,
    # Shared with the terminal and the figures.
    "undefined": msg("{measure} is undefined: {reason}."),
    "range": msg("{low} to {high}"),
    "interval": msg("{level:percent} interval"),
    "points": msg("{points} pp"),
    "named": msg("{name}: {text}"),
    "chance": msg("chance"),
    "rocArea": msg("ROC area {area:number}"),
    "prArea": msg("{p:percent}: average precision {area:number}"),
    "prCorrected": msg("{text} * (corrected {area:number})"),
    "assumed": msg("Assumed curve: equal-variance binormal"),
    "doubtful": msg("* Too few negatives for this prevalence: likely too high"),
    "bands": msg("Bands: pointwise {level:percent} intervals"),
    "peopleAxis": _charts.PEOPLE_AXIS,
}


def _unit(analysis: Analysis) -> str:
    clustering = analysis.tests[0].first.clustering
    return printable(analysis.question.unit or str(clustering.unit if clustering else PEOPLE))


def _worded(texts: dict[str, Message], analysis: Analysis) -> dict[str, str]:
    """A unit of the user's is not said to be tested."""
    found = {key: translate(text.template) for key, text in texts.items()}
    own = {"population": "{unit}", "tested": "{unit}", "peopleAxis": translate(_charts.UNIT_AXIS.template)}
    return {key: own.get(key, text) for key, text in found.items()} if analysis.question.unit else found


def for_template(analysis: Analysis) -> dict[str, str]:
    return {key: text.replace("{unit}", _unit(analysis)) for key, text in _worded(_STATIC, analysis).items()}


def for_script(analysis: Analysis) -> Json:
    question = analysis.question
    charts = {"roc": _curves.ROC, "pr": _curves.PR, "cells": _charts.CELLS, "values": _charts.VALUES}
    # The script supplies the numbers, so any test will do here.
    test = inner(from_rates(sensitivity=0.5, specificity=0.5, prevalence=0.5))
    templates = {**_TEMPLATES, "sentence": test.sentence(1, question.unit), "partial": SPANS[question.span.rate]}
    labels = LABELS | {reading.key: reading.label for reading in question.readings}
    return {
        "text": _worded(templates, analysis),
        "unit": _unit(analysis),
        "labels": {key: str(text) for key, text in labels.items()},
        "cellNames": {key: str(text) for key, text in _charts.CELL_NAMES.items()},
        "empty": {margin: str(text) for margin, text in EMPTY_MARGINS.items()},
        "denominators": DENOMINATORS,
        "undefined": numbers.UNDEFINED,
        "numberStyles": {style: list(map(packing.number, each)) for style, each in numbers.STYLES.items()},
        "styleOf": {key: style_of(key) for key in labels},
        "movingAreas": list(AREAS_THAT_MOVE),
        "spanLeast": question.span.least,
        "charts": {
            key: {"title": str(c.lesson), "topic": str(c.topic), "xLabel": str(c.x_label), "yLabel": str(c.y_label)}
            for key, c in charts.items()
        },
        "styles": {
            "series": _charts.SERIES_COLOURS,
            "cells": _charts.CELL_STYLES,
            "measures": _charts.MEASURE_STYLES,
            "grey": _charts.GREY,
            "black": _charts.BLACK,
        },
    }
