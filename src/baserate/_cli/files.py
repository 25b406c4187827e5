"""The figure and the report that a command was asked for."""

from pathlib import Path

from baserate._analysis import Analysis
from baserate._cli.options import Given
from baserate._cli.program import tell
from baserate._text.messages import Option, msg
from baserate._text.output import check_destination


def check_outputs(given: Given) -> None:
    """Refuse a bad destination before any work is spent."""
    used = [given["file"]] if given.get("file") else []
    for path in (given[name] for name in ("plot", "report") if given[name] is not None):
        check_destination(path, used)
        used.append(path)
    if given["plot"] is not None:
        from baserate.plot._draw import check_format

        check_format(given["plot"])


def announce(path: str, replaced: bool) -> None:
    tell(msg("Replaced '{path}'.", path=path) if replaced else msg("Wrote '{path}'.", path=path))


def write_outputs(given: Given, analysis: Analysis) -> None:
    existed = {path: Path(path).is_file() for path in (given["plot"], given["report"]) if path is not None}
    if given["plot"] is not None:
        from baserate.plot import _draw, _overview

        _draw.save(_draw.grid(*_overview.panels(analysis)), given["plot"])
    if given["report"] is not None:
        from baserate._report import write

        write(analysis, given["report"])
    if given["plot"] is not None and given.get("by"):
        tell(msg("The figure shows the whole sample. {option} shows each group.", option=Option("report")))
    for path, replaced in existed.items():
        announce(path, replaced)
