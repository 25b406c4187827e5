"""Figures. Each panel is a function that draws on matplotlib axes and returns them.

Without `ax`, a panel gets a new pyplot figure. `confidence_level=None` leaves the pointwise bands out, and `language`
is "en" or "ja". None of them changes matplotlib's settings.

An `Evaluation` is drawn for its whole sample, and `forest` and `trend` show its groups. It keeps its own options,
but for those that are given here. Any other result has 95% intervals, a seed of 0 and a population of 10,000.
"""

from baserate._jobs.classes.heat_map import heat_map
from baserate._jobs.combining.combine import combined
from baserate._jobs.patient.nomogram import fagan
from baserate._jobs.watching.result import watch
from baserate._outputs.figures.overview import (
    cells,
    decision_curve,
    distribution,
    forest,
    overview,
    pr,
    predictive_values,
    reliability,
    roc,
    trend,
)

__all__ = [
    "cells",
    "combined",
    "decision_curve",
    "distribution",
    "fagan",
    "forest",
    "heat_map",
    "overview",
    "pr",
    "predictive_values",
    "reliability",
    "roc",
    "trend",
    "watch",
]
