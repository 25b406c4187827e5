"""Fagan's nomogram, from the rows of a table of post-test probabilities.

Heights are log odds: falling on the left and rising on the right, so a straight line crosses the middle at half the
log of its likelihood ratio.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from baserate._core.analysis.from_results import Level, in_language_of
from baserate._core.results.bands import GreyZone
from baserate._core.results.display import Records, Table
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.post_test import POST_TEST_PROBABILITY, result_name
from baserate._outputs.figures import canvas, contents, fonts
from baserate._outputs.figures.charts import BLACK, colour
from baserate._outputs.figures.legend import REMARK_COLOUR
from baserate._outputs.figures.overview import require_type, with_intervals
from baserate._wording import checks, numbers
from baserate._wording.labels import with_interval
from baserate._wording.messages import bad_input, msg

MOST_RESULTS = 20
_SIZE, _LINE, _MOST_DECADES = 9, 13, 7
_WIDTH, _HEIGHT = 5.2, 5.4
_DASHES = ("-", "--", "-.")


def _log_odds(p: Any) -> Any:
    with np.errstate(divide="ignore"):
        return np.log10(p) - np.log10(1 - np.asarray(p))


def _decades(rows: Records) -> int:
    """Return how many powers of ten of the odds the scales need, on each side of even odds."""
    heights = abs(_log_odds([rows[0]["prevalence"], *(row[POST_TEST_PROBABILITY] for row in rows)]))
    return min(math.ceil(heights[np.isfinite(heights)].max(initial=2.9) + 0.05), _MOST_DECADES)


def _scale(ax: Axes, x: float, ticks: Mapping[float, str], side: int) -> None:
    ax.plot([x, x], [min(ticks), max(ticks)], color=BLACK, linewidth=0.9, zorder=1)
    for y, text in ticks.items():
        ax.plot([x, x + side * 0.02], [y, y], color=BLACK, linewidth=0.7, zorder=1)
        ax.text(
            x + side * 0.03, y, text, va="center", ha="left" if side > 0 else "right", **fonts.style(text, _SIZE - 1)
        )


def _scales(ax: Axes, decades: int) -> None:
    steps = (1, 2, 5) if decades <= 3 else (1,)
    rare = [step * 10.0**-power for power in range(1, decades + 1) for step in steps]
    shares = [*rare, 0.5, *(1 - p for p in rare)]
    for x, side in ((0.0, -1), (1.0, 1)):
        _scale(ax, x, {side * float(_log_odds(p)): numbers.percent(p) for p in shares}, side)
    powers = range(-decades, decades + 1)
    ratios = [step * 10.0**power for power in powers for step in ((1, 3) if decades <= 3 else (1,))]
    within = (ratio for ratio in ratios if ratio <= 10.0**decades)
    _scale(ax, 0.5, {math.log10(ratio) / 2: f"{ratio:,.{decades}f}".rstrip("0").rstrip(".") for ratio in within}, 1)
    ax.plot([0.5, 0.5], [-decades, decades], color=BLACK, linewidth=0.9, zorder=1)
    for x, words in ((0.0, msg("before the test")), (0.5, msg("likelihood ratio")), (1, msg("after the test"))):
        ax.text(x, 1.06 * decades, str(words), ha="center", va="bottom", **fonts.style(str(words), _SIZE))


def _legend(rows: Records) -> list[tuple[str, str]]:
    """Each line of text under the scales, and its colour. The results come first."""

    def written(row: Mapping[str, Any], key: str) -> str:
        return with_interval(key, row[key], row[f"{key}_low"], row[f"{key}_high"])

    found = []
    for row in rows:
        name = contents.shortened(str(result_name(row["result"])), 24)
        text = msg(
            "{name}: {after}, LR {lr}", name=name, after=written(row, POST_TEST_PROBABILITY), lr=written(row, "lr")
        )
        found.append((str(text), "black"))
    remarks = [msg("Before the test: {p:percent}", p=rows[0]["prevalence"])]
    if level := rows[0]["confidence_level"]:
        predicts = str(rows[0]["method"]).endswith("prediction")
        text = msg("Bands and parentheses: {level:percent} CI", level=level)
        remarks.append(
            msg("Bands and parentheses: {level:percent} prediction interval", level=level) if predicts else text
        )
    if any(row["corrected_post_test_probability"] is not None for row in rows):
        remarks.append(contents.CORRECTED)
    if any(abs(_log_odds(row[POST_TEST_PROBABILITY])) > _decades(rows) for row in rows):
        remarks.append(msg("A dotted line runs off the scale"))
    return [*found, *((str(text), REMARK_COLOUR) for text in remarks)]


def _corrected(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """Put any corrected probability in a row, with the likelihood ratio that leads to it."""
    after = row["corrected_post_test_probability"]
    if after is None or after == row[POST_TEST_PROBABILITY] or not 0 < row["prevalence"] < 1:
        return row
    return {**row, POST_TEST_PROBABILITY: after, "lr": float(10 ** (_log_odds(after) - _log_odds(row["prevalence"])))}


def draw(rows: Records, ax: Axes) -> Axes:
    rows = list(map(_corrected, rows))
    decades, before = _decades(rows), rows[0]["prevalence"]
    if len(rows) > MOST_RESULTS:
        raise bad_input(
            "A nomogram has room for {most} results, but there are {n}. Merge some bands.",
            most=MOST_RESULTS,
            n=len(rows),
        )
    if not abs(start := -float(_log_odds(before))) <= decades:
        raise bad_input(
            "A probability of {p:percent} before the test is off a nomogram's scale. Give another.", p=before
        )
    _scales(ax, decades)
    handles = []
    for i, row in enumerate(rows):
        end = _log_odds(row[POST_TEST_PROBABILITY])
        style: dict[str, Any] = {"color": colour(i), "linewidth": 1.8, "marker": "o", "markersize": 4}
        style |= {"linestyle": _DASHES[i % len(_DASHES)]} if abs(end) <= decades else {"linestyle": ":", "marker": ""}
        handles += ax.plot([0, 1], [start, np.clip(end, -decades, decades)], **style)
        if row[f"{POST_TEST_PROBABILITY}_low"] is not None and not math.isnan(end):
            low, high = np.clip(
                _log_odds([row[f"{POST_TEST_PROBABILITY}_low"], row[f"{POST_TEST_PROBABILITY}_high"]]),
                -decades,
                decades,
            )
            ax.fill([0, 1, 1], [start, low, high], color=colour(i), alpha=0.13, linewidth=0, zorder=0)
    ax.set(xlim=(-0.24, 1.24), ylim=(-1.04 * decades, 1.14 * decades))
    ax.set_axis_off()
    lines = _legend(rows)
    handles += (ax.plot([], [], linestyle="none")[0] for _ in lines[len(rows) :])
    legend = ax.legend(
        handles, [""] * len(lines), loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False, fontsize=_SIZE
    )
    for shown, (text, shade) in zip(legend.get_texts(), lines, strict=True):
        shown.set(text=text, color=shade, **fonts.style(text, _SIZE))
    return ax


def inches(rows: Records) -> tuple[float, float]:
    return _WIDTH, _HEIGHT + (len(rows) + 3) * _LINE / 72


def nomograms_figure(each: Sequence[Records]) -> Figure:
    """Draw nomograms side by side on a new figure, without pyplot."""
    width, height = inches(each[0])
    made = Figure(figsize=(width * len(each), height), layout="constrained")
    for rows, ax in zip(each, made.subplots(1, len(each), squeeze=False)[0], strict=True):
        draw(rows, ax)
    return made


def fagan(
    result: ConfusionMatrix | GreyZone | Table,
    *,
    confidence_level: Level = "auto",
    seed: int | None = None,
    ax: Axes | None = None,
    language: str | None = None,
) -> Axes:
    """Fagan's nomogram: a line from the probability before the test to that after each result.

    A `Table` is one from `strata` or `post_test`, and keeps its own intervals.
    """
    with in_language_of(result, language):
        require_type(result, ConfusionMatrix, GreyZone, Table)
        if isinstance(result, Table):
            named = {"confidence_level": None if confidence_level == "auto" else True, "seed": seed}
            checks.unused(named, named, "Table")
            table = result
        else:
            confidence = with_intervals(confidence_level, seed)
            table = result.post_test(confidence_level=confidence.level, seed=confidence.seed)
        if POST_TEST_PROBABILITY not in table.columns:
            raise bad_input("This table has no post-test probabilities. Pass one from strata() or post_test().")
        width, height = inches(rows := table.to_dicts())
        return draw(rows, ax or canvas.new_axes(72 * width, 72 * height))
