"""The table, the figure, the report and the decision that a command was asked for."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import baserate as br
from baserate._analysis import Analysis, storing
from baserate._cli.options import Given, present, refuse
from baserate._tables import paper_files
from baserate._text.messages import Message, Option, bad_input, msg
from baserate._text.output import check_destination, require_unused
from baserate.plot import _overview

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
        paper_files.check(given["table"])
    if given.get("save") is not None:
        storing.check(given["save"])
    if given.get("agreement"):
        refuse(given, ["report"], Option("agreement", True))
    if given["report"] is not None:
        from baserate._report import REPORT

        check_destination(given["report"], REPORT)
    elif given.get("all_thresholds"):
        raise bad_input(
            "{option} is used only by a report. Add {report}.",
            option=Option("all_thresholds", True),
            report=Option("report", "report.html"),
        )
    if given["plot"] is not None:
        from baserate.plot import _save

        _save.check(given["plot"])
        judged = given.get("calibration") or given.get("training_prevalence") is not None
        _overview.check(given.get("panel", ()), judged=judged, agreement=bool(given.get("agreement")))
    elif given.get("panel"):
        raise bad_input(
            "{option} needs a file to draw in. Add {plot}.", option=Option("panel"), plot=Option("plot", "figure.pdf")
        )


def wrote(path: str, replaced: bool) -> Message:
    return msg("Replaced '{path}'.", path=path) if replaced else msg("Wrote '{path}'.", path=path)


def draw(given: Given, figure: Callable[[], "Figure"]) -> list[Message]:
    """For a command with one figure of its own."""
    if (path := given["plot"]) is None:
        return []
    from baserate.plot import _save

    said = wrote(path, Path(path).is_file())
    _save.save(figure(), path)
    return [said]


def report(given: Given, result: Any, **shown: Any) -> list[Message]:
    """For a command whose result is no analysis."""
    if (path := given["report"]) is None:
        return []
    said = wrote(path, Path(path).is_file())
    br.report(result, path, **present(given, "confidence_level", "seed", "all_thresholds") | shown)
    return [said]


def write_outputs(given: Given, analysis: Analysis, *, failed: bool = False) -> list[Message]:
    """It returns what to tell the user. No decision is stored if a requirement `failed`."""
    paths = {name: given[name] for name in _OUTPUTS if given.get(name) is not None}
    said = {name: wrote(path, Path(path).is_file()) for name, path in paths.items()}
    if "save" in paths and failed:
        said["save"] = msg("'{path}' was not written, since a requirement failed.", path=paths.pop("save"))
    # A decision may be refused, which must come before any file is written. It is stored only once the others are.
    decision = (
        storing.described(storing.only_point(analysis), analysis.question.confidence) if "save" in paths else None
    )
    if "table" in paths:
        paper_files.write(analysis, given["table"])
    if given["plot"] is not None:
        from baserate.plot import _page, _save

        _save.save(_page.figure(_overview.page(analysis, given["panel"])), given["plot"])
    if given["report"] is not None:
        from baserate._report import write

        write(analysis, given["report"], all_thresholds=bool(given.get("all_thresholds")))
    if decision:
        storing.write(decision, paths["save"])
    return list(said.values())
