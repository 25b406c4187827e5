"""Two tests together, as people read them."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from baserate._analysis import RULE_TEXTS, Confidence, Point, columns_of
from baserate._analysis.combining import CombinedPoint
from baserate._tables import grids, phrases, unverified
from baserate._tables.blocks import Block, Grid
from baserate._text.labels import range_text, short_label
from baserate._text.messages import Message, msg, sentences

SCENARIOS = {"if_independent": msg("if independent"), "worst_case": msg("worst case"), "best_case": msg("best case")}
MEASURES = ("ppv", "npv", "sensitivity", "specificity")
_PEOPLE = {"tests": msg("tests done"), "tp": msg("cases found"), "fn": msg("cases missed"), "fp": msg("false alarms")}


def about(found: CombinedPoint) -> list[Message]:
    first, second = found.cut_offs or (None, None)
    named = [msg("The first test is {first}, and the second {second}.", first=first, second=second)]
    return [*(named if first and second else ()), RULE_TEXTS[found.tests.rule]]


def named_points(found: CombinedPoint) -> dict[str, tuple[Message, Point]]:
    """Under their keys, the answer first."""
    both = msg("combined, if independent") if found.tests.assumes_independence else msg("combined, as observed")
    scenarios = {key: (SCENARIOS[key], point) for key, point in found.scenarios.items()}
    return {"combined": (both, found), **scenarios, "first": (msg("first test alone"), found.first)}


def programme(found: CombinedPoint, population: float, confidence: Confidence) -> Iterator[Block]:
    stages = found.programme(population, confidence)
    each_case = stages["both"]["tests_per_case"]
    cost = msg("It takes {tests} tests to find one case.", tests=grids.estimate_text("tests_per_case", each_case))
    place = msg(
        "The programme among {n:count} {unit}, at a prevalence of {p:percent}.",
        n=population,
        unit=found.first.table.unit,
        p=found.prevalence.value,
    )
    yield sentences([place, cost if math.isfinite(float(each_case)) else msg("It finds no case.")])
    rows = [["", *map(str, (msg("first test"), msg("second test"), msg("in the end")))]]
    for name, heading in _PEOPLE.items():
        rows.append([str(heading), *(grids.estimate_text(f"expected_{name}", each[name]) for each in stages.values())])
    yield Grid.filled(rows)


def lead(found: CombinedPoint, confidence: Confidence) -> str:
    intervals = [msg("In parentheses, {level:percent} intervals.", level=confidence.level)]
    if found.tests.assumes_independence:
        intervals.append(msg("The range from the worst case to the best allows for sampling error too."))
    return sentences(
        [*about(found), *unverified.caption(found.notes), *(intervals if found.table.has_intervals else ())]
    )


def blocks(found: CombinedPoint, population: float, confidence: Confidence) -> Iterator[Block]:
    if (prevalence := found.prevalence).known:
        yield msg("{title}:", title=phrases.at(prevalence))
    names = found.names(MEASURES)
    columns = [["", *(str(short_label(name)) for name in names)]]
    for key, (heading, point) in named_points(found).items():
        if key == "worst_case":
            ranges = (range_text(name, *found.outer_limits(name, confidence)) for name in names)
            columns.append([str(msg("worst to best case")), *ranges])
        elif key != "best_case":
            estimates = point.estimates(names, confidence).values()
            columns.append([str(heading), *map(grids.estimate_text, names, estimates)])
    yield Grid.filled(list(zip(*columns, strict=True)))
    if prevalence.known:
        yield from programme(found, population, confidence)


def rows(found: CombinedPoint, names: Iterable[str], population: float, confidence: Confidence) -> list[dict[str, Any]]:
    """For programs: the measures of each test, then the programme."""
    place = found.prevalence.columns
    measures = [
        {**place, "test": test, "stage": None, "measure": name, **columns_of(each)}
        for test, (_, point) in named_points(found).items()
        for name, each in point.estimates(names, confidence).items()
    ]
    stages = found.programme_rows(population, confidence) if found.prevalence.known else []
    return [*measures, *({**place, "test": "combined"} | row for row in stages)]
