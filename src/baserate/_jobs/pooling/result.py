"""Pooled studies at one prevalence: their rows, wording and charts. What a new setting should expect comes first."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from baserate._core.analysis.question import EVERYTHING, Question
from baserate._core.base_rate import UNKNOWN, BaseRate, SampleId
from baserate._core.designs.independent import Independent
from baserate._core.estimate import Confidence, Estimate, columns_of
from baserate._core.evidence.sampled_table import SampledTable
from baserate._core.results import display
from baserate._core.results.display import Card, CardContent, Record, Table, heading_with_interval, table_of_rows
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import RATES, MeasureName, depends_on_prevalence
from baserate._formulas.measures import MEASURES, Cells
from baserate._formulas.tally import Study
from baserate._jobs.pooling.table import PooledTable, pooled
from baserate._outputs.figures import charts, contents
from baserate._outputs.figures.charts import BLACK, BLUE, GREY, VERMILION, Chart, Line, Series
from baserate._outputs.figures.groups import Forest, ForestCell, ForestRow, cells_of
from baserate._outputs.figures.overview import DrawsItself
from baserate._wording import numbers
from baserate._wording.blocks import Block, Grid
from baserate._wording.labels import label, range_text, short_label, with_interval
from baserate._wording.messages import ByInterface, Message, Note, Option, msg, sentences, speaking
from baserate._wording.safe import printable

SPREADS = ("tau_sensitivity", "tau_specificity", "correlation")
_OF_THE_MEAN = Note(
    "pooled_mean",
    msg(
        "Confidence intervals are for the mean of the studies. A new setting can differ much more: see {where}.",
        where=ByInterface("prediction_interval()", msg("the prediction intervals")),
    ),
)

HEADLINE = ("ppv", "npv", "sensitivity", "specificity", "lr_pos", "lr_neg")
_MOST_STUDIES = 120


def _study(cells: Cells) -> ConfusionMatrix:
    sizes = cells.positive, cells.negative
    table = SampledTable(Study(cells), Independent(), SampleId(*sizes), sizes)
    return ConfusionMatrix(table, table.own_prevalence)


def _interval_headings(level: float) -> list[str]:
    new = msg("a new setting ({level:percent} prediction)", level=level)
    return [str(new), heading_with_interval(msg("mean"), level)]


def _summary_grid(rows: Sequence[Record]) -> Grid:
    grid = [[str(label("measure")), *_interval_headings(next(filter(None, (row["confidence_level"] for row in rows))))]]
    for row in rows:
        name, ends = row["measure"], (row["prediction_low"], row["prediction_high"])
        mean = with_interval(name, row["value"], row["low"], row["high"])
        grid.append([str(label(name)), "" if ends[0] is None else range_text(name, *ends), mean])
    return Grid.filled(grid)


def _rate_headings() -> dict[str, str]:
    return {name: contents.capitalised(contents.measure_name(Question(), name)) for name in RATES}


@dataclass(frozen=True, repr=False)
class Pooled(ConfusionMatrix, DrawsItself):
    """A `ConfusionMatrix` at the studies' mean logits, which have no prevalence of their own.

    `interval` is for that mean. What one new clinic should expect is `prediction_interval`, which `post_test` uses too.
    """

    _documented = "n_studies tau_sensitivity tau_specificity correlation prediction_interval"
    is_one_test = False

    table: PooledTable
    _studies: Mapping[str, ConfusionMatrix] = field(default_factory=dict, compare=False)

    @property
    def n_studies(self) -> int:
        """How many studies were pooled."""
        return len(self._studies)

    @property
    def tau_sensitivity(self) -> float:
        """The standard deviation of the logit of sensitivity between studies."""
        return self.spreads["tau_sensitivity"]

    @property
    def tau_specificity(self) -> float:
        """The standard deviation of the logit of specificity between studies."""
        return self.spreads["tau_specificity"]

    @property
    def correlation(self) -> float:
        """The correlation of the two logits between studies. NaN if the model was simplified, as a note then says."""
        return self.spreads["correlation"]

    def prediction_interval(self, measure: MeasureName, *, confidence_level: float = 0.95, seed: int = 0) -> Estimate:
        """Where a measure's true value should lie in one new setting that is like the studies, at this prevalence."""
        return self.in_new_setting.interval(measure, confidence_level=confidence_level, seed=seed)

    def summary(
        self,
        *,
        confidence_level: float = 0.95,
        method: str | Sequence[str] | None = None,
        seed: int = 0,
        language: str | None = None,
    ) -> Table:
        """Every measure with its prediction and confidence intervals, then the spread between studies."""
        with speaking(language):
            confidence = Confidence.of(confidence_level, method, seed)
            confidence.require(self.methods)
            rows, notes = self.rows(confidence)
            return table_of_rows(rows, notes, [_summary_grid(rows)])

    # The rest is for the package's own use.

    @classmethod
    def from_studies(cls, studies: Mapping[str, Cells], notes: Iterable[Note]) -> "Pooled":
        table, each = pooled(list(studies.values())), {name: _study(cells) for name, cells in studies.items()}
        remarks = [*notes, *table.notes]
        if lone := [name for name, cells in studies.items() if not (cells.positive and cells.negative)]:
            text = msg(
                "These have only cases or only controls, and count for that rate alone: {names:list}.", names=lone
            )
            remarks.append(Note("one_class", text))
        return cls(table, UNKNOWN, (*remarks, _OF_THE_MEAN), _studies=each)

    @property
    def in_new_setting(self) -> ConfusionMatrix:
        text = msg("The intervals are prediction intervals: they allow for a new setting's differing from the studies.")
        remarks = (Note("new_setting", text) if note is _OF_THE_MEAN else note for note in self.remarks)
        return ConfusionMatrix(self.table.in_new_setting, self.base_rate, tuple(remarks))

    @property
    def spreads(self) -> dict[str, float]:
        return dict(zip(SPREADS, (*self.table.spreads, self.table.correlation), strict=True))

    def rates_of(self, study: str, confidence: Confidence) -> dict[str, Estimate | float]:
        """Return a study's sensitivity and specificity, leaving out that of a class that it lacks."""
        point = self._studies[study]
        sizes = point.cells.positive, point.cells.negative
        return point.estimates((name for name, size in zip(RATES, sizes, strict=True) if size), confidence)

    def regions(self, confidence: Confidence) -> list[Line]:
        """Return the prediction region and the mean's confidence region, in ROC space."""
        edges = (table.logits.region(confidence.level) for table in (self.table.in_new_setting, self.table))
        return [Line(edge.fp, edge.tp) for edge in edges]

    def rows(self, confidence: Confidence, names: Iterable[str] = MEASURES) -> tuple[list[dict[str, Any]], list[Note]]:
        found = self.estimates(names, confidence)
        predicted = self.in_new_setting.estimates(found.keys() - {"prevalence"}, replace(confidence, methods=()))
        rows = []
        for name, each in {**found, "n_studies": len(self._studies), **self.spreads}.items():
            ends = columns_of(predicted.get(name, 0.0))
            prediction = {"prediction_low": ends["low"], "prediction_high": ends["high"]}
            rows.append({**self.base_rate.columns, "measure": name, **columns_of(each), **prediction})
        return rows, self.notes_on(found, confidence)

    def study_rows(self, confidence: Confidence) -> list[dict[str, Any]]:
        return [
            {"study": study, "measure": name, **columns_of(each)}
            for study, point in self._studies.items()
            for name, each in {**point.table.cells._asdict(), **self.rates_of(study, confidence)}.items()
        ]

    def predicted(self, name: str, confidence: Confidence) -> str:
        there = self.in_new_setting.estimate(name, confidence)
        assert isinstance(there, Estimate)
        return range_text(name, there.low, there.high)

    def lead(self, confidence: Confidence) -> Message:
        return msg(
            "At a prevalence of {p}, a new setting should expect a PPV of {ppv} and an NPV of {npv} ({level:percent} "
            "prediction intervals).",
            level=confidence.level,
            p=self.base_rate.describe(),
            **{name: self.predicted(name, confidence) for name in ("ppv", "npv")},
        )

    def spread(self) -> Iterator[Message]:
        counts = [study.table.cells for study in self._studies.values()]
        yield msg(
            "The bivariate model pooled {n:count} studies, with {cases:count} cases and {controls:count} controls.",
            n=len(counts),
            cases=sum(cells.positive for cells in counts),
            controls=sum(cells.negative for cells in counts),
        )
        sensitivity, specificity, correlation = self.spreads.values()
        yield msg(
            "Between studies, the logits' standard deviation is {se:.2f} for sensitivity and {sp:.2f} for specificity.",
            se=sensitivity,
            sp=specificity,
        )
        if not math.isnan(correlation):
            yield msg("Their correlation is {correlation:.2f}.", correlation=correlation)
        yield msg("A new setting is taken to be like those of the studies.")

    def _studies_grid(self, confidence: Confidence) -> Grid:
        rows = [["", *(str(short_label(key)) for key in ("tp", "fp", "fn", "tn"))]]
        rows[0] += (heading_with_interval(short_label(rate), confidence.level) for rate in RATES)
        for name, study in self._studies.items():
            own = self.rates_of(name, confidence)
            texts = (display.estimate_text(rate, own[rate]) if rate in own else "" for rate in RATES)
            rows.append([printable(name), *map(numbers.count, study.table.cells), *texts])
        return Grid.filled(rows)

    def forest_plot(self, confidence: Confidence) -> Forest:
        new = {
            name: ForestCell(math.nan, *contents.limits(each), self.predicted(name, confidence))
            for name, each in self.in_new_setting.estimates(RATES, confidence).items()
        }
        rows = [
            ForestRow(str(msg("A new setting")), cells=new, whole=True),
            ForestRow(contents.capitalised(msg("mean")), cells=cells_of(self.estimates(RATES, confidence)), whole=True),
        ]
        kept = set(sorted(self._studies, key=lambda name: -self._studies[name].cells.total)[:_MOST_STUDIES])
        for name, study in self._studies.items():
            if name in kept:
                facts = {str(label(cell)): numbers.count(n) for cell, n in study.table.cells._asdict().items()}
                rows.append(ForestRow(contents.shortened(name), facts, cells_of(self.rates_of(name, confidence))))
        remarks = [
            contents.interval_remark(confidence, bars=True),
            str(msg("A new setting: {level:percent} prediction interval", level=confidence.level)),
        ]
        if len(kept) < len(self._studies):
            text = msg("The {shown} largest of {total:count} studies are drawn", shown=len(kept), total=self.n_studies)
            remarks.append(str(text))
        return Forest([rows], list(rows[-1].facts), _rate_headings(), remarks)

    def roc_chart(self, confidence: Confidence) -> Chart:
        both = [study for study in self._studies.values() if study.cells.positive and study.cells.negative]
        x, y = ([study.value(name) for study in both] for name in ("fpr", "sensitivity"))
        (prediction, mean), level = self.regions(confidence), confidence.level
        centre = contents.named(str(msg("mean")), contents.listed(Question(), self.estimates(RATES, confidence)))
        series = [
            Series.of(
                msg("a new setting ({level:percent} prediction region)", level=level), prediction, VERMILION, "dash", 1
            ),
            Series.of(msg("the mean's {level:percent} confidence region", level=level), mean, BLUE, "solid", 0),
            Series(centre, [self.value("fpr")], [self.value("sensitivity")], BLUE, "points", 3),
            Series(str(label("n_studies")), x, y, BLACK, "dots", 2),
            Series.of(msg("chance"), charts.diagonal(), GREY, "dot"),
        ]
        lone = len(self._studies) - len(both)
        remarks = [msg("Not drawn: {n:# study|# studies} with only cases or only controls", n=lone)] if lone else []
        sensitivity, specificity = _rate_headings().values()
        return Chart("", f"1 − {specificity}", sensitivity, series, remarks=remarks)

    @property
    def title(self) -> Message:
        return msg("the mean of the pooled studies")

    def cards(self, population: float, confidence: Confidence) -> list[Card]:
        def at(prevalence: BaseRate) -> CardContent:
            there = self.at_prevalence(prevalence)
            return pooled_blocks([there], confidence, full=False), there.rows(confidence, HEADLINE)[0]

        method = msg("Prediction intervals add the spread between studies to the error of their mean.")
        return [
            Card("pooled", msg("What a new setting should expect"), [], at=at, methods=[method]),
            Card("studies", msg("The studies"), [], ([self._studies_grid(confidence)], self.study_rows(confidence))),
        ]

    def describe(self) -> list[Message]:
        return [*super().describe(), *self.spread()]

    def predictions(self, confidence: Confidence) -> list[Message]:
        return [self.lead(confidence)]


def pooled_blocks(each: Sequence[Pooled], confidence: Confidence, *, full: bool) -> Iterator[Block]:
    """Yield what is printed. `each` is the result at each prevalence."""
    if leads := [found.lead(confidence) for found in each if found.base_rate.known]:
        yield sentences(leads)
    rows = [["", *_interval_headings(confidence.level)]]

    def row(found: Pooled, name: str, heading: object) -> list[str]:
        mean = display.estimate_text(name, found.estimate(name, confidence))
        return [str(heading), found.predicted(name, confidence), mean]

    names = [name for name in EVERYTHING.measures if name != "prevalence"] if full else list(HEADLINE)
    for found in each:
        for name in found.measure_names(name for name in names if depends_on_prevalence(name)):
            at = msg("{measure} at {p}", measure=label(name), p=numbers.percent(found.base_rate.value))
            rows.append(row(found, name, at if len(each) > 1 else label(name)))
    rows += (row(each[0], name, label(name)) for name in names if not depends_on_prevalence(name))
    yield Grid.filled(rows)
    advice = [] if each[0].base_rate.known else [msg("For PPV and NPV, give {option}.", option=Option("prevalence"))]
    yield sentences([*each[0].spread(), *advice])
