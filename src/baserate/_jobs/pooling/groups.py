"""Several tests or subgroups, each pooled by itself, and their differences."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from baserate._core.base_rate import AnyPrevalence, BaseRate
from baserate._core.estimate import Confidence, Hypothesis
from baserate._core.results.comparison import Contrast, with_holm
from baserate._core.results.display import Result, Table, heading_with_interval, table_of_rows
from baserate._core.results.names import RATES, depends_on_prevalence
from baserate._core.results.separate import table_difference
from baserate._jobs.pooling import paper
from baserate._jobs.pooling.result import Pooled, summary_grid
from baserate._outputs.figures import charts
from baserate._outputs.figures.charts import Chart, Series
from baserate._outputs.figures.groups import Forest, ForestRow
from baserate._outputs.figures.overview import DrawsItself
from baserate._outputs.tables.paper import Paper, SuppliesPaper
from baserate._outputs.text.sheet import with_prevalence
from baserate._wording import numbers
from baserate._wording.blocks import Block, Grid
from baserate._wording.labels import label, short_label, with_interval
from baserate._wording.messages import Message, Note, msg, sentences, speaking, unique
from baserate._wording.safe import printable

MOST_GROUPS = 20


@dataclass(frozen=True, eq=False, repr=False)
class PooledGroups(Result, DrawsItself, SuppliesPaper):
    """The result of `pool` with `by=`. `br.write_table`, `br.plot.forest` and `br.plot.roc` take it.

    Attributes:
        groups: Each test or subgroup, pooled by itself. `br.difference` compares two in any measure.
    """

    _documented = "groups notes at_prevalence summary"

    groups: Mapping[str, Pooled]
    # Whether a study's name stands in more than one group.
    share_studies: bool = False

    def __repr__(self) -> str:
        return f"PooledGroups({dict(self.groups)!r})"

    @property
    def notes(self) -> tuple[Note, ...]:
        """Every group's notes. One that all have names no group."""
        every = [(name, note) for name, each in self.groups.items() for note in each.notes]
        texts = [note.message for _, note in every]
        own = (
            note if texts.count(note.message) == len(self.groups) else replace(note, group=name) for name, note in every
        )
        return unique([*own, *filter(None, (each.table.not_comparable for each in self.groups.values()))])

    def at_prevalence(self, prevalence: AnyPrevalence) -> "PooledGroups":
        """The same groups where this share of people has the condition."""
        return replace(self, groups={name: each.at_prevalence(prevalence) for name, each in self.groups.items()})

    def summary(self, *, confidence_level: float = 0.95, seed: int = 0, language: str | None = None) -> Table:
        """Each group's rows, as in `Pooled.summary`, then each group's mean minus that of every later one."""
        with speaking(language):
            confidence = Confidence.of(confidence_level, None, seed)
            return table_of_rows(self.rows(confidence), self.notes, list(blocks([self], confidence, full=False)))

    # The rest is for the package's own use.

    def contrasts(self, confidence: Confidence) -> Iterator[Contrast]:
        first = next(iter(self.groups.values()))
        for measure in first.measure_names([*RATES, "ppv", "npv"]):
            family = [
                Contrast(
                    None,
                    None,
                    measure,
                    first.base_rate,
                    table_difference(measure, (self.groups[a], self.groups[b]), Hypothesis(), confidence),
                    None,
                    None,
                    a,
                    b,
                )
                for a, b in itertools.combinations(self.groups, 2)
            ]
            yield from with_holm(family) if len(family) > 1 else family

    def rows(self, confidence: Confidence) -> list[dict[str, Any]]:
        rows = [row | {"group": name} for name, each in self.groups.items() for row in each.rows(confidence)]
        for each in self.contrasts(confidence):
            found = {key: value for key, value in each.columns.items() if key not in ("score", "versus")}
            rows.append(found | {"group": each.group, "versus_group": each.versus_group})
        return rows

    def study_rows(self, confidence: Confidence) -> list[dict[str, Any]]:
        return [row | {"group": name} for name, each in self.groups.items() for row in each.study_rows(confidence)]

    def comparison(self) -> Iterator[Message]:
        yield msg(
            "The groups' means were compared as independent, by MOVER on their intervals. P values are two-sided."
        )
        if self.share_studies:
            yield msg("Some studies are in several groups, which makes that conservative if their results go together.")
        if len(self.groups) > 2:
            yield msg(
                "For each measure, {method} adjusted p for the number of pairs; the intervals are not adjusted.",
                method=msg("Holm's method"),
            )

    def forest_plot(self, confidence: Confidence) -> Forest:
        each = {name: found.forest_plot(confidence) for name, found in self.groups.items()}
        remarks = dict.fromkeys(remark for forest in each.values() for remark in forest.remarks)
        parts = [[ForestRow(printable(name)), *forest.rows] for name, forest in each.items()]
        return replace(next(iter(each.values())), blocks=parts, remarks=list(remarks))

    def roc_chart(self, confidence: Confidence) -> Chart:
        series: list[Series] = []
        for i, (name, each) in enumerate(self.groups.items()):
            *_, region, mean, studies, chance = (chart := each.roc_chart(confidence)).series
            text = str(msg("{name}: {text}", name=name, text=mean.name))
            series += (
                replace(part, name=title, colour=charts.colour(i), slot=i)
                for part, title in ((mean, text), (region, None), (studies, None))
            )
        remark = msg("Lines: the means' {level:percent} confidence regions. Dots: the studies", level=confidence.level)
        return replace(chart, series=[*series, chance], remarks=[remark])

    def paper(self, prevalences: Sequence[BaseRate], confidence: Confidence, *, manuscript: bool) -> Paper:
        places = next(iter(self.groups.values())).with_own(prevalences)
        reviews: dict[str | None, paper.Review] = {
            name: each.review(places, confidence) for name, each in self.groups.items()
        }
        grid = _difference_grid(list(map(self.at_prevalence, places)) or [self], confidence)
        said = [*self.comparison(), *(note for note in self.notes if note.code == "too_few_studies")]
        described = [each.describe() for each in places]
        return paper.paper(reviews, (grid, said), described, confidence.level, manuscript=manuscript)


def _difference_grid(each: Sequence[PooledGroups], confidence: Confidence) -> Grid:
    """Tabulate the differences. `each` is the result at each prevalence."""
    pairs: dict[str, list[list[str]]] = {}
    for i, there in enumerate(each):
        for contrast in (c for c in there.contrasts(confidence) if depends_on_prevalence(c.measure) or not i):
            found, measure, adjusted = contrast.difference, contrast.measure, contrast.pvalue_adjusted
            name = (
                with_prevalence(short_label(measure), contrast.prevalence)
                if depends_on_prevalence(measure)
                else short_label(measure)
            )
            text = with_interval(measure, found.value, found.low, found.high, difference=True)
            line = [str(name), text, numbers.pvalue(found.pvalue), "" if adjusted is None else numbers.pvalue(adjusted)]
            pairs.setdefault(str(msg("{a} minus {b}", a=contrast.group, b=contrast.versus_group)), []).append(line)
    difference = heading_with_interval(msg("difference"), confidence.level)
    cells = [["", *map(str, (label("measure"), difference, label("pvalue"), label("pvalue_adjusted")))]]
    cells += (["" if i else pair, *line] for pair, lines in pairs.items() for i, line in enumerate(lines))
    return Grid.filled(cells, names=2)


def blocks(each: Sequence[PooledGroups], confidence: Confidence, *, full: bool) -> Iterator[Block]:
    """Yield what is printed. `each` is the result at each prevalence."""
    groups = {name: [there.groups[name] for there in each] for name in each[0].groups}
    yield paper.stacked({name: summary_grid(found, confidence, full=full) for name, found in groups.items()})
    yield from (paper.about(name, found[0].spread()) for name, found in groups.items())
    yield from (_difference_grid(each, confidence), sentences(each[0].comparison()))
