"""The interactive report: one HTML file that works offline."""

from baserate._report.entry import report, write

__all__ = ["report", "write"]
