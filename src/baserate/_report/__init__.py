"""The interactive report: one HTML file that works offline."""

from baserate._report.entry import REPORT, report, write

__all__ = ["REPORT", "report", "write"]
