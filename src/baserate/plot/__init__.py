"""Figures. Each panel is a function that draws on matplotlib axes and returns them.

Without `ax`, a panel gets a new pyplot figure. `confidence_level=None` leaves the pointwise bands out, and `language`
is "en" or "ja". None of them changes matplotlib's settings.
"""

from baserate.plot._panels import cells, decision_curve, overview, pr, predictive_values, reliability, roc

__all__ = ["cells", "decision_curve", "overview", "pr", "predictive_values", "reliability", "roc"]
