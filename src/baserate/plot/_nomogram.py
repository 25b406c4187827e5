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

from baserate._analysis.post_test import result_name
from baserate._tables.post_test import AFTER
from baserate._text import numbers
from baserate._text.labels import with_interval
from baserate._text.messages import bad_input, msg
from baserate.plot import _fonts, _words
from baserate.plot._charts import BLACK, colour
from baserate.plot._legend import REMARK_COLOUR

Rows = Sequence[Mapping[str, Any]]
MOST_RESULTS = 20
_SIZE, _LINE, _MOST_DECADES = 9, 13, 7
_WIDTH, _HEIGHT = 5.2, 5.4
_DASHES = ("-", "--", "-.")


def _log_odds(p: Any) -> Any:
    with np.errstate(divide="ignore"):
        return np.log10(p) - np.log10(1 - np.asarray(p))


def _decades(rows: Rows) -> int:
    """Far enough for every estimate that is finite."""
    heights = abs(_log_odds([rows[0]["prevalence"], *(row[AFTER] for row in rows)]))
    return min(math.ceil(heights[np.isfinite(heights)].max(initial=2.9) + 0.05), _MOST_DECADES)


def _scale(ax: Axes, x: float, ticks: Mapping[float, str], side: int) -> None:
    ax.plot([x, x], [min(ticks), max(ticks)], color=BLACK, linewidth=0.9, zorder=1)
    for y, text in ticks.items():
        ax.plot([x, x + side * 0.02], [y, y], color=BLACK, linewidth=0.7, zorder=1)
        ax.text(
            x + side * 0.03, y, text, va="center", ha="left" if side > 0 else "right", **_fonts.style(text, _SIZE - 1)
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
        ax.text(x, 1.06 * decades, str(words), ha="center", va="bottom", **_fonts.style(str(words), _SIZE))


def _legend(rows: Rows) -> list[tuple[str, str]]:
    """Each line of text under the scales, and its colour. The results come first."""

    def written(row: Mapping[str, Any], key: str) -> str:
        return with_interval(key, row[key], row[f"{key}_low"], row[f"{key}_high"])

    found = []
    for row in rows:
        name = _words.shortened(str(result_name(row["result"])), 24)
        found.append(
            (str(msg("{name}: {after}, LR {lr}", name=name, after=written(row, AFTER), lr=written(row, "lr"))), "black")
        )
    remarks = [msg("Before the test: {p:percent}", p=rows[0]["prevalence"])]
    if level := rows[0]["confidence_level"]:
        predicts = str(rows[0]["method"]).endswith("prediction")
        text = msg("Bands and parentheses: {level:percent} CI", level=level)
        remarks.append(
            msg("Bands and parentheses: {level:percent} prediction interval", level=level) if predicts else text
        )
    if any(row["corrected_post_test_probability"] is not None for row in rows):
        remarks.append(_words.CORRECTED)
    if any(abs(_log_odds(row[AFTER])) > _decades(rows) for row in rows):
        remarks.append(msg("A dotted line runs off the scale"))
    return [*found, *((str(text), REMARK_COLOUR) for text in remarks)]


def _best(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """With the corrected probability, and the likelihood ratio that leads to it."""
    after = row["corrected_post_test_probability"]
    if after is None or after == row[AFTER] or not 0 < row["prevalence"] < 1:
        return row
    return {**row, AFTER: after, "lr": float(10 ** (_log_odds(after) - _log_odds(row["prevalence"])))}


def draw(rows: Rows, ax: Axes) -> Axes:
    rows = list(map(_best, rows))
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
        end = _log_odds(row[AFTER])
        style: dict[str, Any] = {"color": colour(i), "linewidth": 1.8, "marker": "o", "markersize": 4}
        style |= {"linestyle": _DASHES[i % len(_DASHES)]} if abs(end) <= decades else {"linestyle": ":", "marker": ""}
        handles += ax.plot([0, 1], [start, np.clip(end, -decades, decades)], **style)
        if row[f"{AFTER}_low"] is not None and not math.isnan(end):
            low, high = np.clip(_log_odds([row[f"{AFTER}_low"], row[f"{AFTER}_high"]]), -decades, decades)
            ax.fill([0, 1, 1], [start, low, high], color=colour(i), alpha=0.13, linewidth=0, zorder=0)
    ax.set(xlim=(-0.24, 1.24), ylim=(-1.04 * decades, 1.14 * decades))
    ax.set_axis_off()
    lines = _legend(rows)
    handles += (ax.plot([], [], linestyle="none")[0] for _ in lines[len(rows) :])
    key = ax.legend(
        handles, [""] * len(lines), loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False, fontsize=_SIZE
    )
    for shown, (text, shade) in zip(key.get_texts(), lines, strict=True):
        shown.set(text=text, color=shade, **_fonts.style(text, _SIZE))
    return ax


def inches(rows: Rows) -> tuple[float, float]:
    return _WIDTH, _HEIGHT + (len(rows) + 3) * _LINE / 72


def figure(each: Sequence[Rows]) -> Figure:
    """One that needs no screen."""
    width, height = inches(each[0])
    made = Figure(figsize=(width * len(each), height), layout="constrained")
    for rows, ax in zip(each, made.subplots(1, len(each), squeeze=False)[0], strict=True):
        draw(rows, ax)
    return made
