"""Checking and writing a command's output files: its table, figure, report and decision."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from baserate._core.results.decision import DECISION
from baserate._outputs.figures import overview
from baserate._outputs.figures.groups import Page
from baserate._outputs.tables import table_files
from baserate._outputs.terminal.options import Given, present, refuse
from baserate._wording.messages import Message, Option, bad_input, msg
from baserate._writing import check_destination, require_unused

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OUTPUTS = ("table", "plot", "report", "save")


def check_outputs(given: Given) -> None:
    """Refuse a bad destination or panel before any work is spent."""
    used = [path for path in (given.get("file"), *given.get("more", ()), given.get("decision")) if path]
    for path in (given[name] for name in _OUTPUTS if given.get(name) is not None):
        require_unused(path, used)
        used.append(path)
    if given.get("table") is not None:
        table_files.check_table(given["table"])
    if given.get("save") is not None:
        check_destination(given["save"], DECISION)
    if given.get("agreement"):
        refuse(given, ["report"], Option("agreement", True))
    if given["report"] is not None:
        from baserate._outputs.report.page import REPORT

        check_destination(given["report"], REPORT)
    elif given.get("all_thresholds"):
        raise bad_input(
            "{option} is used only by a report. Add {report}.",
            option=Option("all_thresholds", True),
            report=Option("report", "report.html"),
        )
    if given["plot"] is not None:
        from baserate._outputs.figures import canvas

        canvas.check_figure(given["plot"])
        calibration = given.get("calibration") or given.get("risk_thresholds") or given.get("training_prevalence")
        overview.check_panels(
            given.get("panel", ()), calibration=bool(calibration), agreement=bool(given.get("agreement"))
        )
    elif given.get("panel"):
        raise bad_input(
            "{option} needs a file to draw in. Add {plot}.", option=Option("panel"), plot=Option("plot", "figure.pdf")
        )


def written_message(path: str) -> Message:
    """Return "Wrote ..." or "Replaced ..." for a path. Call it before the file is written."""
    replaced = os.path.isfile(path)  # noqa: PTH113 (unlike Path's, it takes any name)
    return msg("Replaced '{path}'.", path=path) if replaced else msg("Wrote '{path}'.", path=path)


def draw(given: Given, figure: Callable[[], "Page | Figure"]) -> list[Message]:
    """Save the figure, if one was asked for, and return the message that says so."""
    if (path := given["plot"]) is None:
        return []
    from baserate._outputs.figures import canvas

    said, made = written_message(path), figure()
    canvas.save(canvas.figure(made) if isinstance(made, Page) else made, path)
    return [said]


def report(given: Given, result: Any, **shown: Any) -> list[Message]:
    """Write the report, if one was asked for, and return the message that says so."""
    if (path := given["report"]) is None:
        return []
    from baserate._outputs.report import page

    said = written_message(path)
    page.report(result, path, **present(given, "confidence_level", "seed", "all_thresholds") | shown)
    return [said]
