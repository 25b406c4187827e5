"""What an output shows. Nothing else is computed for it, and its methods text describes nothing else."""

from dataclasses import dataclass

from baserate._analysis.calibration import CALIBRATION_MEASURES
from baserate._evidence.costs import COSTS
from baserate._evidence.evidence import AREAS, AREAS_THAT_MOVE
from baserate._evidence.goals import READINGS
from baserate._evidence.paired_calls import AT_CUT_OFFS
from baserate._stats.measures import ALIASES, MEASURES

AGREEMENTS = {"sensitivity": "positive_agreement", "specificity": "negative_agreement", "accuracy": "overall_agreement"}
OTHER_NAMES = ALIASES | {name: measure for measure, name in AGREEMENTS.items()}
ALONG = tuple(f"{measure}_at_{held}" for held, measures in READINGS.items() for measure in measures)
DIFFERENCES: tuple[str, ...] = ("roc_auc", "average_precision", *AT_CUT_OFFS, "partial_auc", *ALONG)
BETWEEN_GROUPS: tuple[str, ...] = ("roc_auc", *AT_CUT_OFFS)


def moves(measure: str) -> bool:
    """Whether a measure, an area, a reading along the curve or a measure of calibration moves with prevalence."""
    moving = (*AREAS_THAT_MOVE, *CALIBRATION_MEASURES, *COSTS)
    return any(name in moving or (name in MEASURES and MEASURES[name].moves) for name in measure.split("_at_"))


@dataclass(frozen=True)
class Detail:
    measures: tuple[str, ...]
    areas: tuple[str, ...]
    # The measures in which scores are compared, and those in which groups are.
    differences: tuple[str, ...] = ()
    between: tuple[str, ...] = ()
    # Whether the sample's own prevalence stands beside those that were asked for.
    own: bool = True
    # Whether the derivation stands beside the validation.
    derivation: bool = True
    # Whether scores are compared within each group too.
    in_groups: bool = True
    # Whether a yes/no test has more areas than the ROC's, as it does in rows for programs.
    yes_no_areas: bool = True
    # Whether it has the readings along the curve and the calibration, if those were asked for.
    extras: bool = True
    # Whether those readings include the ones that move with prevalence.
    moving_readings: bool = True


EVERYTHING = Detail(tuple(MEASURES), AREAS, DIFFERENCES, BETWEEN_GROUPS)
