"""Pooled studies at one prevalence: their rows, wording and charts. What a new setting should expect comes first."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from baserate._core.analysis.question import EVERYTHING, Question
from baserate._core.base_rate import UNKNOWN, BaseRate, SampleId
from baserate._core.designs.independent import Independent
from baserate._core.estimate import Confidence, Estimate, columns_of
from baserate._core.evidence.sampled_table import SampledTable
from baserate._core.results import display
from baserate._core.results.cards import Card, Control, Lead, Moving
from baserate._core.results.display import Record, Table, heading_with_interval, table_of_rows
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import RATES, MeasureName, depends_on_prevalence
from baserate._formulas.measures import MEASURES, Cells
from baserate._formulas.tally import Study
from baserate._jobs.pooling import paper
from baserate._jobs.pooling.fitting import pooled
from baserate._jobs.pooling.table import PooledTable
from baserate._outputs.figures import charts, contents
from baserate._outputs.figures.charts import BLACK, BLUE, GREY, VERMILION, Chart, Line, Series
from baserate._outputs.figures.groups import Forest, ForestCell, ForestRow, cells_of
from baserate._outputs.figures.overview import DrawsItself
from baserate._outputs.tables.paper import Paper, SuppliesPaper
from baserate._wording import numbers
from baserate._wording.blocks import Block, Grid
from baserate._wording.labels import label, range_text, short_label, with_interval
from baserate._wording.messages import ByInterface, Message, Note, Option, msg, sentences, speaking, warn
from baserate._wording.safe import printable
from baserate.errors import UndefinedMeasureWarning

SPREADS = ("tau_sensitivity", "tau_specificity", "correlation")
_OF_THE_MEAN = Note(
    "pooled_mean",
    msg(
        "Confidence intervals are for the mean of the studies. A new setting can differ much more: see {where}.",
        where=ByInterface("prediction_interval()", msg("the prediction intervals")),
    ),
)

_NO_PREDICTION = msg("No prediction for a new setting can be made from so few studies.")
_EXPECTED = msg(
    "At a prevalence of {p}, a new setting should expect a PPV of {ppv} and an NPV of {npv} ({level:percent} "
    "prediction intervals)."
)

HEADLINE = ("ppv", "npv", "sensitivity", "specificity", "lr_pos", "lr_neg")
_MOST_STUDIES = 120


def _study(cells: Cells) -> ConfusionMatrix:
    sizes = cells.positive, cells.negative
    table = SampledTable(Study(cells), Independent(), SampleId(*sizes), sizes)
    return ConfusionMatrix(table, table.own_prevalence)


def _worse_than_chance(table: PooledTable, studies: Mapping[str, Cells]) -> list[Note]:
    """Caution if the mean, or beyond doubt a study, is worse than chance, as swapped columns make it."""
    advice = msg("Check that the columns are not swapped, and which result and which class count as positive.")
    if (area := MEASURES["balanced_accuracy"](table.cells)) < 0.5:
        text = msg("The ROC area is {area:number}, below one half.", area=area)
        return [Note("low_roc_auc", msg("{text} {more}", text=text, more=advice))]
    # The phi coefficient's standard error is one over the root of the size.
    if names := [
        name for name, cells in studies.items() if MEASURES["mcc"](cells.map(float)) < -2 / math.sqrt(cells.total)
    ]:
        text = msg("The ROC area is below one half in {names:list}.", names=names)
        return [Note("low_roc_auc", msg("{text} {more}", text=text, more=advice))]
    return []


def _interval_headings(level: float) -> list[str]:
    new = msg("a new setting ({level:percent} prediction)", level=level)
    return [str(new), heading_with_interval(msg("mean"), level)]


def _summary_grid(rows: Sequence[Record]) -> Grid:
    grid = [[str(label("measure")), *_interval_headings(next(filter(None, (row["confidence_level"] for row in rows))))]]
    for row in rows:
        name, ends = row["measure"], (row["prediction_low"], row["prediction_high"])
        mean = with_interval(name, row["value"], row["low"], row["high"])
        grid.append([str(label(name)), "" if ends[0] is None or math.isnan(ends[0]) else range_text(name, *ends), mean])
    return Grid.filled(grid)


def _rate_headings() -> dict[str, str]:
    return {name: contents.capitalised(contents.measure_name(Question(), name)) for name in RATES}


@dataclass(frozen=True, repr=False)
class Pooled(ConfusionMatrix, DrawsItself, SuppliesPaper):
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
        """The standard deviation of the logit of sensitivity between studies. NaN if it was summed."""
        return self.spreads["tau_sensitivity"]

    @property
    def tau_specificity(self) -> float:
        """The standard deviation of the logit of specificity between studies. Likewise."""
        return self.spreads["tau_specificity"]

    @property
    def correlation(self) -> float:
        """The correlation of the two logits between studies. NaN, with a note, if the studies cannot show one."""
        return self.spreads["correlation"]

    def prediction_interval(self, measure: MeasureName, *, confidence_level: float = 0.95, seed: int = 0) -> Estimate:
        """Where a measure's true value should lie in one new setting that is like the studies, at this prevalence.

        With fewer than three studies the limits are NaN, and a note says why.
        """
        found = self._predicted.interval(measure, confidence_level=confidence_level, seed=seed)
        if self.table.can_predict:
            return found
        warn(note := next(note for note in self.notes if note.code == "no_prediction"), UndefinedMeasureWarning)
        return replace(found, notes=(note,))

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
            rows, notes = self.rows(confidence), self.notes_on(self.estimates(MEASURES, confidence), confidence)
            return table_of_rows(rows, notes, [_summary_grid(rows)])

    # The rest is for the package's own use.

    @classmethod
    def from_studies(cls, studies: Mapping[str, Cells], notes: Iterable[Note], marks: frozenset[Hashable]) -> "Pooled":
        """`marks` are the fingerprints of the rows that the studies were counted from."""
        table = replace(pooled(list(studies.values())), fingerprints=marks)
        each = {name: _study(cells) for name, cells in studies.items()}
        remarks = [*notes, *_worse_than_chance(table, studies), *table.notes]
        if lone := [name for name, cells in studies.items() if not (cells.positive and cells.negative)]:
            text = msg(
                "These had only people with the condition, or only without, and gave one rate: {names:list}.",
                names=lone,
            )
            remarks.append(Note("one_class", text))
        return cls(table, UNKNOWN, (*remarks, *[_OF_THE_MEAN] * table.can_predict), _studies=each)

    @property
    def in_new_setting(self) -> ConfusionMatrix:
        return self._predicted if self.table.can_predict else self

    @property
    def _predicted(self) -> ConfusionMatrix:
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
        edges = (table.region(confidence.level) for table in (self.table.in_new_setting, self.table))
        return [Line(edge.fp, edge.tp) for edge in edges]

    def rows(self, confidence: Confidence, names: Iterable[str] = MEASURES) -> list[dict[str, Any]]:
        found = self.estimates(names, confidence)
        predicted = self._predicted.estimates(found.keys() - {"prevalence"}, replace(confidence, methods=()))
        rows = []
        for name, each in {**found, "n_studies": len(self._studies), **self.spreads}.items():
            ends = columns_of(predicted.get(name, 0.0))
            prediction = {"prediction_low": ends["low"], "prediction_high": ends["high"]}
            rows.append({**self.base_rate.columns, "measure": name, **columns_of(each), **prediction})
        return rows

    def study_rows(self, confidence: Confidence) -> list[dict[str, Any]]:
        return [
            {"study": study, "measure": name, **columns_of(each)}
            for study, point in self._studies.items()
            for name, each in {**point.table.cells._asdict(), **self.rates_of(study, confidence)}.items()
        ]

    def predicted(self, name: str, confidence: Confidence) -> str:
        there = self._predicted.estimate(name, confidence)
        assert isinstance(there, Estimate)
        return range_text(name, there.low, there.high) if self.table.can_predict else ""

    def lead(self, confidence: Confidence) -> Message:
        if not self.table.can_predict:
            return _NO_PREDICTION
        return _EXPECTED.with_values(
            level=confidence.level,
            p=self.base_rate.describe(),
            **{name: self.predicted(name, confidence) for name in ("ppv", "npv")},
        )

    def spread(self) -> Iterator[Message]:
        yield msg(
            "We included {n:# study|# studies}: {positive:count} with the condition and {negative:count} without.",
            n=self.n_studies,
            positive=self.table.sizes[0],
            negative=self.table.sizes[1],
        )
        spreads = zip(RATES, self.table.spreads, strict=True)
        if known := [
            msg("{sd:.2f} for {measure}", sd=sd, measure=short_label(name))
            for name, sd in spreads
            if not math.isnan(sd)
        ]:
            yield msg("Between studies, the logits' standard deviation is {spreads:and}.", spreads=known)
        if not math.isnan(self.correlation):
            yield msg("Their correlation is {correlation:.2f}.", correlation=self.correlation)
        if self.table.can_predict:
            yield msg("A new setting is taken to be like those of the studies.")

    def _studies_grid(self, confidence: Confidence) -> Grid:
        rows = [[str(msg("study")), *(str(short_label(key)) for key in ("tp", "fp", "fn", "tn"))]]
        rows[0] += (heading_with_interval(short_label(rate), confidence.level) for rate in RATES)
        for name, study in self._studies.items():
            own = self.rates_of(name, confidence)
            texts = (display.estimate_text(rate, own[rate]) if rate in own else "" for rate in RATES)
            rows.append([printable(name), *map(numbers.count, study.table.cells), *texts])
        return Grid(rows, [False] * len(rows[0]))

    def forest_plot(self, confidence: Confidence) -> Forest:
        new = {
            name: ForestCell(math.nan, *contents.limits(each), self.predicted(name, confidence))
            for name, each in self.in_new_setting.estimates(RATES, confidence).items()
        }
        predicts = self.table.can_predict
        rows = [
            *[ForestRow(str(msg("A new setting")), cells=new, whole=True)] * predicts,
            ForestRow(contents.capitalised(msg("mean")), cells=cells_of(self.estimates(RATES, confidence)), whole=True),
        ]
        kept = set(sorted(self._studies, key=lambda name: -self._studies[name].cells.total)[:_MOST_STUDIES])
        for name, study in self._studies.items():
            if name in kept:
                facts = {str(label(cell)): numbers.count(n) for cell, n in study.table.cells._asdict().items()}
                rows.append(ForestRow(contents.shortened(name), facts, cells_of(self.rates_of(name, confidence))))
        remarks = [
            contents.interval_remark(confidence, bars=True),
            *[str(msg("A new setting: {level:percent} prediction interval", level=confidence.level))] * predicts,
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
        return Chart(
            "", f"1 − {specificity}", sensitivity, series[0 if self.table.can_predict else 1 :], remarks=remarks
        )

    @property
    def title(self) -> Message:
        return msg("the mean of the pooled studies")

    def cards(self, confidence: Confidence) -> list[Card]:
        def number(matrix: ConfusionMatrix, name: str) -> Moving:
            return Moving.of_measure(name, lambda there: matrix.at_prevalence(there).estimate(name, confidence))

        means, predicts = {name: number(self, name) for name in HEADLINE}, self.table.can_predict
        new = {name: number(self._predicted, name).range if predicts else None for name in HEADLINE}
        cells: list[list[Any]] = [[label("measure"), *_interval_headings(confidence.level)]]
        cells += ([short_label(name), new[name] or "", mean] for name, mean in means.items())
        rows: list[Record] = [{"measure": name, "value": mean, "prediction": new[name]} for name, mean in means.items()]
        rows += (
            {"measure": name, "value": each} for name, each in {"n_studies": self.n_studies, **self.spreads}.items()
        )
        answer = _EXPECTED.with_values(level=confidence.level, p=Control.PREVALENCE, **new)
        lead = Lead(msg("What should a new setting expect of this test?"), answer if predicts else _NO_PREDICTION)
        method = msg("Prediction intervals add the spread between studies to the error of their mean.")
        blocks = [Grid.filled(cells), list(self.spread())]
        return [
            Card(
                "pooled",
                msg("What a new setting should expect"),
                [],
                blocks,
                rows,
                [method] * predicts,
                lead,
                names_level=True,
            ),
            Card("studies", msg("The studies"), [], [self._studies_grid(confidence)], self.study_rows(confidence)),
        ]

    def describe(self) -> list[Message]:
        return [*super().describe(), *self.spread()]

    def predictions(self, confidence: Confidence) -> list[Message]:
        return [self.lead(confidence)]

    def with_own(self, prevalences: Sequence[BaseRate]) -> list[BaseRate]:
        """Return these prevalences, after the one that the result was moved to."""
        return list(dict.fromkeys([*[self.base_rate] * self.base_rate.known, *prevalences]))

    def review(self, prevalences: Sequence[BaseRate], confidence: Confidence) -> paper.Review:
        summary = summary_grid(list(map(self.at_prevalence, prevalences)) or [self], confidence, full=False)
        table, studies = self.table, self._studies_grid(confidence)
        return paper.Review(
            summary,
            studies,
            [*self.spread(), *(Message("{text}", {"text": note}) for note in self.notes if note.code == "one_class")],
            table.describe(),
            bool(table.model),
            any(table.summed),
            table.can_predict,
        )

    def paper(self, prevalences: Sequence[BaseRate], confidence: Confidence, *, manuscript: bool) -> Paper:
        places = self.with_own(prevalences)
        described = [each.describe() for each in places]
        return paper.paper(
            {None: self.review(places, confidence)}, None, described, confidence.level, manuscript=manuscript
        )


def summary_grid(each: Sequence[Pooled], confidence: Confidence, *, full: bool, named: bool = True) -> Grid:
    """Tabulate the measures. `each` is the result at each prevalence, which rows name if `named`."""
    rows = [[str(label("measure")), *_interval_headings(confidence.level)]]

    def row(found: Pooled, name: str) -> list[str]:
        heading = label(name) if full else short_label(name)
        if named and depends_on_prevalence(name):
            heading = msg("{measure} at {p}", measure=heading, p=numbers.percent(found.base_rate.value))
        return [
            str(heading),
            found.predicted(name, confidence),
            display.estimate_text(name, found.estimate(name, confidence)),
        ]

    names = [name for name in EVERYTHING.measures if name != "prevalence"] if full else list(HEADLINE)
    for found in each:
        rows += (row(found, name) for name in found.measure_names(filter(depends_on_prevalence, names)))
    rows += (row(each[0], name) for name in names if not depends_on_prevalence(name))
    return Grid(rows, [False] * 3)


def pooled_blocks(each: Sequence[Pooled], confidence: Confidence, *, full: bool) -> Iterator[Block]:
    """Yield what is printed. `each` is the result at each prevalence."""
    if leads := [found.lead(confidence) for found in each if found.base_rate.known or not found.table.can_predict]:
        yield sentences(dict.fromkeys(map(str, leads)))
    named = len(each) > 1 or not each[0].table.can_predict
    yield Grid.filled(summary_grid(each, confidence, full=full, named=named).cells)
    advice = [] if each[0].base_rate.known else [msg("For PPV and NPV, give {option}.", option=Option("prevalence"))]
    yield sentences([*each[0].spread(), *advice])
