"""The interactive report: one HTML file that works offline."""

from baserate._report.entry import report, write
from baserate._report.methods import methods_paragraph

__all__ = ["methods_paragraph", "report", "write"]
