"""The charts of subgroups, as plain data: the forest plot, and a measure's trend from one group to the next."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import Detail
from baserate._core.estimate import Estimates, value_of
from baserate._core.evidence.score import AREAS
from baserate._core.results.display import estimate_text
from baserate._core.results.matrix import FROM_WHOLE_SAMPLE
from baserate._core.results.names import RATES, depends_on_prevalence
from baserate._formulas.measures import MEASURES
from baserate._formulas.parallel import Array
from baserate._outputs.figures import contents
from baserate._outputs.figures.charts import BLACK, Chart, Series, colour, has_bands
from baserate._outputs.figures.contents import FigureContents
from baserate._wording import numbers
from baserate._wording.labels import is_rate
from baserate._wording.messages import Option, bad_input, msg

MOST_ROWS = 60

USUAL_TRENDS = ("ppv", "sensitivity", "fpr", "roc_auc")
_MOST_TICKS, _LONGEST_TICK = 4, 14


class ForestCell(NamedTuple):
    """An estimate and its limits in a forest plot, and their text."""

    value: float
    low: float
    high: float
    text: str


@dataclass(frozen=True)
class ForestRow:
    """A forest plot's row: `facts` by heading, and `cells` by measure. With neither, it is a subheading."""

    name: str
    facts: Mapping[str, str] = field(default_factory=dict)
    cells: Mapping[str, ForestCell] = field(default_factory=dict)
    whole: bool = False

    @property
    def is_heading(self) -> bool:
        return not self.facts and not self.cells


@dataclass(frozen=True)
class Forest:
    """A forest plot, with a block of rows for each score. `measures` gives each column's heading."""

    blocks: Sequence[Sequence[ForestRow]]
    facts: Sequence[str]
    measures: Mapping[str, str]
    remarks: Sequence[str]

    @property
    def rows(self) -> list[ForestRow]:
        return [row for block in self.blocks for row in block]


def cells_of(found: Estimates) -> dict[str, ForestCell]:
    return {
        key: ForestCell(value_of(each), *contents.limits(each), estimate_text(key, each)) for key, each in found.items()
    }


def _forest_row(name: str, finding: Finding, whole: bool) -> ForestRow:
    found = {**contents.rates_of(finding), **({} if finding.yes_no else finding.areas(Detail((), ("roc_auc",))))}
    sizes = finding.sizes
    if finding.evidence is None and finding.matrix and (counts := finding.matrix.observed_cells):
        sizes = counts.positive, counts.negative
    # Against a comparator, nobody is known to be a case.
    classes = msg("Comparator + / −") if finding.question.agreement else msg("Cases / controls")
    facts = {
        str(classes): " / ".join(map(numbers.count, sizes or ())),
        str(msg("Cut-off")): str(msg("goal not met")) if finding.unmet_goal else contents.cut_off(finding),
    }
    return ForestRow(
        contents.shortened(name), {key: text for key, text in facts.items() if text}, cells_of(found), whole
    )


def _groups_to_draw(figure: FigureContents) -> list[str | None]:
    """Return the groups that fit, which are the largest. Any that are shown to be worse are kept, and come first."""
    worse = {group: i for i, group in enumerate(figure.analysis.worse_groups)}

    def rank(group: str | None) -> tuple[bool, float, int]:
        size = sum(figure.groups[group][0].sizes or ())
        return group not in (None, figure.question.derivation), worse.get(str(group), math.inf), -size

    kept = set(sorted(figure.groups, key=rank)[: MOST_ROWS // len(figure.scores)])
    return sorted((group for group in figure.groups if group in kept), key=lambda g: (g is not None, rank(g)[1]))


def forest(figure: FigureContents) -> Forest:
    question, groups, name_of = figure.question, _groups_to_draw(figure), figure.analysis.name_of
    findings = [finding for group in groups for finding in figure.groups[group]]
    if len(groups) == 1:
        blocks = [[_forest_row(each.score or name_of(None), each, False) for each in findings]]
    else:
        blocks = [
            [
                *([ForestRow(contents.shortened(score))] if score else []),
                *(
                    _forest_row(name_of(each.group), each, each.group is None)
                    for each in findings
                    if each.score == score
                ),
            ]
            for score in (each.score for each in figure.scores)
        ]
    rows = [row for block in blocks for row in block]
    estimates = any(not math.isnan(cell.low) for row in rows for cell in row.cells.values())
    remarks = [
        contents.interval_remark(question.interval_options, bars=estimates),
        *contents.how_chosen(each for each in findings if not each.one_class),
        *contents.captions(figure.scores),
        *figure.left_out,
    ]
    if any(finding.corrected_matrix for finding in findings):
        remarks.append(str(contents.CORRECTED))
    if any(finding.one_class for finding in findings):
        remarks.append(str(msg("{undefined}: the group has only one class", undefined=numbers.UNDEFINED)))
    if any(finding.matrix and finding.matrix.threshold_rule == FROM_WHOLE_SAMPLE for finding in findings):
        remarks.append(str(msg("A group with one class takes the whole sample's cut-off")))
    if len(groups) < len(figure.groups):
        shown, total = len(groups) - 1, len(figure.groups) - 1
        said = msg("The {shown} largest of {total:count} groups are drawn")
        if figure.analysis.worse_groups:
            said = msg("{shown} of {total:count} groups are drawn: the worst, then the largest")
        remarks.append(str(said.with_values(shown=shown, total=total)))
    measures = [key for key in (*RATES, "roc_auc") if any(key in row.cells for row in rows)]
    return Forest(
        blocks,
        list(dict.fromkeys(key for row in rows for key in row.facts)),
        {key: contents.capitalised(contents.measure_name(question, key)) for key in measures},
        list(filter(None, remarks)),
    )


def tick(measure: str, value: float) -> str:
    return numbers.percent(value) if is_rate(measure) else f"{value:g}"


def _ends(finding: Finding | None, measure: str) -> tuple[float, float, float]:
    if finding is None or not finding.has(measure):
        return math.nan, math.nan, math.nan
    detail = Detail((measure,) if measure in MEASURES else (), (measure,) if measure in AREAS else ())
    found = {**finding.best(detail), **finding.areas(detail)}.get(measure, math.nan)
    return value_of(found), *contents.limits(found)


def ticks(groups: Sequence[str], places: Sequence[float]) -> list[tuple[float, str]]:
    """Label the groups that are nearest to evenly spaced points on the axis."""
    names = [contents.shortened(group, _LONGEST_TICK) for group in groups]
    most = _MOST_TICKS * (2 if max(map(len, names)) < 5 else 1)
    nearest = (int(np.abs(np.subtract(places, x)).argmin()) for x in np.linspace(min(places), max(places), most))
    kept, gap = list[int](), 0.8 * (max(places) - min(places)) / (most - 1)
    for i in dict.fromkeys(nearest):
        # Labels that are closer would run together.
        if not kept or abs(places[i] - places[kept[-1]]) >= gap:
            kept.append(i)
    return [(places[i], names[i]) for i in kept]


def over_time(name: str, places: Any, values: Array, limits: Sequence[Array], shade: str, slot: int) -> list[Series]:
    """Return a line with its dots, and the band between any `limits`, which are the lower and the upper."""
    known = np.pad(~np.isnan(limits[0]), 1) if limits else np.zeros(2, bool)
    band = (places, limits[0], limits[1]) if known.any() else None
    # A band has no width between two gaps.
    bars = (
        Series(None, [places[alone]] * 2, [end[alone] for end in limits], shade, slot=slot)
        for alone in np.flatnonzero(known[1:-1] & ~known[:-2] & ~known[2:])
    )
    return [
        Series(name, places, values, shade, slot=slot, band=band),
        Series(None, places, values, shade, "dots", slot),
        *bars,
    ]


def trend(figure: FigureContents, measure: str) -> Chart:
    groups, question, series = figure.analysis.subgroups, figure.question, []
    if len(groups) < 2:
        raise bad_input("A trend needs two groups or more. Use {option}.", option=Option("by"))
    places = figure.analysis.days or list(range(len(groups)))
    for i, score in enumerate(each.score for each in figure.scores):
        findings = (
            next((each for each in figure.groups.get(group, ()) if each.score == score), None) for group in groups
        )
        values, *limits = np.transpose([_ends(finding, measure) for finding in findings])
        series += over_time(contents.shortened(str(score)), places, values, limits, colour(i), i)
    remarks = [
        contents.interval_remark(question.interval_options, bands=has_bands(series)),
        *contents.captions(figure.scores),
    ]
    if any(np.isnan(each.y).any() for each in series):
        remarks.append(str(msg("Gaps: the measure is undefined, as in a group with no positives")))
    if measure in MEASURES and any(each.matrix and each.matrix.table.chosen_by for each in figure.scores):
        remarks += map(str, (msg("Each group chose its own cut-off"), contents.CORRECTED))
    for wanted in (each for each in question.requirements if each.measure == measure and not each.of_difference):
        series.append(
            Series(contents.shortened(wanted.text), [min(places), max(places)], [wanted.limit] * 2, BLACK, "dot")
        )
    name = contents.measure_name(question, measure)
    if depends_on_prevalence(measure) and not question.prevalences:
        remarks.append(str(msg("At each sample's own prevalence")))
    elif depends_on_prevalence(measure):
        name = str(msg("{name} at {p:percent}", name=name, p=figure.lead.prevalence.value))
    chart = Chart(contents.capitalised(name), "", name, series, "free", None, remarks)
    return replace(chart, ticks=ticks(groups, places), y_in_percent=is_rate(measure))


@dataclass(frozen=True)
class Page:
    """A whole figure's panels. One for a journal has no `title`, since the author writes its caption."""

    panels: Sequence[Chart | Forest]
    title: str | None
