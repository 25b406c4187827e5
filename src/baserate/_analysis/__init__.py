"""From a question and the evidence to finished records: only those that are asked for, and each once.

Renderers take everything from here, and compute nothing.
"""

from baserate._analysis.analysis import Analysis, Section, Test
from baserate._analysis.calibration import CALIBRATION_MEASURES, Judged
from baserate._analysis.contrasts import Contrast, JointTable
from baserate._analysis.curve import CurveAt
from baserate._analysis.detail import ALONG, DIFFERENCES, EVERYTHING, Detail, moves
from baserate._analysis.finding import Estimates, Finding, cut_off_moves
from baserate._analysis.point import BORROWED, DERIVED, Point
from baserate._analysis.question import Question
from baserate._data.rows import Flow
from baserate._evidence.base_rate import BaseRate
from baserate._evidence.clustering import PEOPLE, Clustering
from baserate._evidence.costs import COSTS
from baserate._evidence.estimate import Confidence, Estimate, columns_of, notes_of, value_of
from baserate._evidence.evidence import APPARENT_AREA, AREAS, AREAS_THAT_MOVE
from baserate._evidence.two_tests import RULE_TEXTS, RULES
from baserate._stats.measures import ALIASES, MEASURES
from baserate._stats.paired import ALTERNATIVES
from baserate._stats.table_intervals import WIDENED
from baserate._stats.thresholds import CRITERIA

__all__ = [
    "ALIASES",
    "ALONG",
    "ALTERNATIVES",
    "APPARENT_AREA",
    "AREAS",
    "AREAS_THAT_MOVE",
    "BORROWED",
    "CALIBRATION_MEASURES",
    "COSTS",
    "CRITERIA",
    "DERIVED",
    "DIFFERENCES",
    "EVERYTHING",
    "MEASURES",
    "PEOPLE",
    "RULES",
    "RULE_TEXTS",
    "WIDENED",
    "Analysis",
    "BaseRate",
    "Clustering",
    "Confidence",
    "Contrast",
    "CurveAt",
    "Detail",
    "Estimate",
    "Estimates",
    "Finding",
    "Flow",
    "JointTable",
    "Judged",
    "Point",
    "Question",
    "Section",
    "Test",
    "columns_of",
    "cut_off_moves",
    "moves",
    "notes_of",
    "value_of",
]
