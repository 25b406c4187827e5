"""Why a requirement would be met whatever the data said. Such a gate only looks like one."""

import math
from collections.abc import Iterable

from baserate._analysis.analysis import Analysis
from baserate._analysis.calibration import CALIBRATION_MEASURES
from baserate._analysis.question import Question
from baserate._analysis.requirement import Requirement
from baserate._evidence.evidence import AREAS, AREAS_THAT_MOVE
from baserate._stats.thresholds import BUDGET
from baserate._text.labels import is_rate
from baserate._text.messages import Message, Option, msg

_SHARES = (*AREAS, "f1", "brier")
_CORRELATIONS = ("youden", "mcc", "kappa")
_SIGNED = (*CALIBRATION_MEASURES, "expected_saving")
_COMPLEMENTS = {"sensitivity": "fnr", "specificity": "fpr"}


def _range(measure: str, question: Question, share: float | None) -> tuple[float, float]:
    """The least and the most that any test could give, at a prevalence that was named or else at any."""
    name = measure.split("_at_")[0].split("_with_")[0]
    if share is not None and share in (0, 1) and name in ("ppv", "npv", *AREAS_THAT_MOVE):
        return (1 - share, 1 - share) if name == "npv" else (share, share)
    if name in ("expected_tp", "expected_fn"):
        return 0, question.population * (1 if share is None else share)
    if name in ("expected_fp", "expected_tn"):
        return 0, question.population * (1 - (share or 0))
    if name == "partial_auc":
        return 0, question.span.width
    if is_rate(name) or name in _SHARES:
        return 0, 1
    if name in _CORRELATIONS:
        return -1, 1
    return -math.inf if name in _SIGNED else 0, math.inf


def _ends(wanted: Requirement, question: Question) -> Iterable[float]:
    if wanted.is_of_a_test:
        return 0, 1
    shares: list[float | None] = [each.value for each in question.prevalences]
    ranges = [_range(wanted.measure, question, share) for share in shares or [None]]
    if wanted.of_difference:
        return (sign * (most - least) for least, most in ranges for sign in (-1, 1))
    return (end for ends in ranges for end in ends)


def _follows_from_the_goal(wanted: Requirement, analysis: Analysis) -> bool:
    """An estimate is corrected for the choice, and so may miss the goal. The limit that the rule tested cannot."""
    question, aim = analysis.question, analysis.question.aim
    if aim is None or aim.goal is None or wanted.of_difference or question.derivation:
        return False
    # Among several, one may fail by having no cut-off that reaches the goal.
    if len(analysis.tests) > 1 or len(question.prevalences) > 1:
        return False
    if wanted.measure == _COMPLEMENTS.get(aim.name):
        goal, best = 1 - aim.goal, 0
    elif wanted.measure == aim.name:
        goal, best = aim.goal, int(aim.name != BUDGET)
    else:
        return False
    settled = aim.assured or wanted.end == ("high" if best else "low")
    return settled and wanted.holds_for(float(goal)) and wanted.holds_for(best)


def why(wanted: Requirement, analysis: Analysis) -> Message | None:
    """None if it can fail."""
    question = analysis.question
    if wanted.measure == "prevalence" and question.prevalences:
        return msg(
            "the prevalence would be the one that you gave. To judge the data's own, leave {option} out.",
            option=Option("prevalence"),
        )
    if all(map(wanted.holds_for, _ends(wanted, question))):
        return msg("every value that the measure can take here meets it. Check the sign and the number.")
    if _follows_from_the_goal(wanted, analysis):
        return msg("the cut-off was chosen to meet it. Require another measure, or judge the cut-off on other data.")
    return None
