"""The names of measures and of other choices, also as types, so that a type checker catches a misspelt one."""

from dataclasses import dataclass
from typing import Literal

from baserate._core.estimate import Estimate
from baserate._core.evidence.costs import COSTS
from baserate._core.evidence.difference_tests import AT_CUT_OFFS
from baserate._core.evidence.paired_probabilities import OF_PROBABILITIES
from baserate._core.evidence.probabilities import CALIBRATION_MEASURES
from baserate._core.evidence.rules import READINGS
from baserate._core.evidence.score import PRECISION_RECALL_AREAS
from baserate._formulas.measures import ALIASES, MEASURES

MeasureName = Literal[
    "sensitivity",
    "recall",
    "tpr",
    "specificity",
    "tnr",
    "fpr",
    "fnr",
    "lr_pos",
    "lr_neg",
    "dor",
    "youden",
    "balanced_accuracy",
    "prevalence",
    "ppv",
    "precision",
    "npv",
    "positive_rate",
    "accuracy",
    "f1",
    "mcc",
    "kappa",
]
AreaName = Literal["roc_auc", "partial_auc", "average_precision", "pr_auc"]
ReadingName = Literal["sensitivity", "recall", "tpr", "specificity", "tnr", "ppv", "precision"]
PairedName = (
    Literal["roc_auc", "partial_auc", "average_precision", "npv", "lr_pos", "lr_neg", "brier", "net_benefit"]
    | ReadingName
)
CalibrationName = Literal["intercept_in_the_large", "slope", "observed_over_expected", "brier", "intercept"]
Criterion = Literal["youden", "closest", "f1", "cost"]
LowerBound = Literal["estimate", "lower"]
UpperBound = Literal["estimate", "upper"]
Alternative = Literal["two-sided", "greater", "less"]
CombiningRule = Literal["and", "or"]
OverallName = Literal["accuracy", "macro_sensitivity", "macro_ppv", "macro_f1"]

POPULATION = 10_000

# It takes this many studies or sites to see how settings differ.
FEWEST_STUDIES = 3

# The measure of a difference ends in this, so that no program takes it for a value of the measure itself.
DIFFERENCE = "_difference"

AGREEMENTS = {"sensitivity": "positive_agreement", "specificity": "negative_agreement", "accuracy": "overall_agreement"}
OTHER_NAMES = ALIASES | {name: measure for measure, name in AGREEMENTS.items()}
# The measures at a fixed rate along a curve, such as "sensitivity_at_specificity".
FIXED_RATE_MEASURES = tuple(f"{measure}_at_{held}" for held, measures in READINGS.items() for measure in measures)
DIFFERENCES: tuple[str, ...] = (
    "roc_auc",
    "average_precision",
    *AT_CUT_OFFS,
    "partial_auc",
    *FIXED_RATE_MEASURES,
    *OF_PROBABILITIES,
)
BETWEEN_GROUPS: tuple[str, ...] = ("roc_auc", *AT_CUT_OFFS)

RATES = ("sensitivity", "specificity")


def depends_on_prevalence(measure: str) -> bool:
    """Whether a measure of any kind depends on the prevalence."""
    moving = (*PRECISION_RECALL_AREAS, *CALIBRATION_MEASURES, *OF_PROBABILITIES, *COSTS)
    return any(
        name in moving or (name in MEASURES and MEASURES[name].depends_on_prevalence) for name in measure.split("_at_")
    )


class MeasureAttributes:
    """The measures' names, for editors and type checkers. `ConfusionMatrix.__getattr__` gives their values."""

    sensitivity: float
    recall: float
    tpr: float
    specificity: float
    tnr: float
    fpr: float
    fnr: float
    lr_pos: float
    lr_neg: float
    dor: float
    youden: float
    balanced_accuracy: float
    prevalence: float
    ppv: float
    precision: float
    npv: float
    positive_rate: float
    accuracy: float
    f1: float
    mcc: float
    kappa: float


@dataclass(frozen=True, kw_only=True)
class Counts:
    """The four cells of a 2x2 table.

    Attributes:
        tp: With the condition, and testing positive.
        fp: Without the condition, but testing positive.
        fn: With the condition, but testing negative.
        tn: Without the condition, and testing negative.
    """

    tp: float
    fp: float
    fn: float
    tn: float


@dataclass(frozen=True, kw_only=True)
class Costs:
    """The money to expect in a population.

    Attributes:
        cost: The missed cases' amounts, and the cost of all the alerts.
        flagging_nobody: The amounts of all the cases.
        saving: The second less the first.
    """

    cost: Estimate
    flagging_nobody: Estimate
    saving: Estimate
