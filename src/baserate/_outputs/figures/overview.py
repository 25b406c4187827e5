"""The public drawing functions, and which panels a whole figure has. matplotlib is loaded only to draw."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from baserate._core.analysis.analysis import Analysis
from baserate._core.analysis.from_results import Level, analyse, in_language_of, question_of
from baserate._core.base_rate import AnyPrevalence, as_base_rates
from baserate._core.estimate import Confidence
from baserate._core.evidence.score import AREAS
from baserate._core.results.calibration import Calibration
from baserate._core.results.comparison import Comparison
from baserate._core.results.curve import Curve
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import AreaName, MeasureName
from baserate._formulas.measures import ALIASES, MEASURES
from baserate._outputs.figures import charts, contents, curves, groups, probabilities
from baserate._outputs.figures.charts import Chart
from baserate._outputs.figures.contents import CORRECTED, USUAL_PREVALENCES, FigureContents, name_at_cut_off
from baserate._outputs.figures.distribution import distribution as distribution_chart
from baserate._outputs.figures.groups import Forest, Page
from baserate._wording import checks
from baserate._wording.messages import ByInterface, Option, bad_input, msg
from baserate._writing import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANELS = ("roc", "pr", "cells", "predictive_values", "distribution", "reliability", "decision_curve", "forest", "trend")
_TEACHING = ("cells", "predictive_values", "roc", "pr")
PANELS_OF_A_TABLE = (*_TEACHING, "forest")
_OF_PROBABILITIES = ("reliability", "decision_curve")
_OF_AGREEMENT = ("roc", "distribution", "forest", "trend")

_MOST_DISTRIBUTIONS = 12

Shown = Analysis | ConfusionMatrix | Curve | Comparison


def check_panels(names: Sequence[str], *, calibration: bool, agreement: bool) -> None:
    """Refuse a panel that an analysis with these options cannot give."""
    for name in names:
        if agreement and name not in _OF_AGREEMENT:
            raise bad_input(
                "The panel {name:quote} needs the true condition, which agreement with a comparator does not give. "
                "Choose from {choices:list}.",
                name=name,
                choices=_OF_AGREEMENT,
            )
        if name in _OF_PROBABILITIES and not calibration:
            raise bad_input(
                "The panel {name:quote} needs scores that were judged as probabilities. Use {command} with {option}.",
                name=name,
                command=ByInterface("br.evaluate", "baserate evaluate"),
                option=Option("calibration", True),
            )


def _prevalence_chart(figure: FigureContents, name: str, log: bool | None = None, *, every: bool = True) -> Chart:
    """Chart the cells or predictive values, of `every` score or the first. A `log` of None chooses the axis."""
    question, marks = figure.question, figure.marked_prevalences
    findings = [each for each in figure.scores if each.matrix]
    if log is None:
        log = any(map(charts.is_rare, marks))
    if every and len(findings) > 1:
        points = {name_at_cut_off(each): each.best_matrix for each in findings if each.best_matrix}
        chart = charts.of_several(points, name, question, marks, log).with_remarks(*figure.left_out)
        chart = chart.with_remarks(CORRECTED) if any(each.corrected_matrix for each in findings) else chart
    elif name == "cells":
        return charts.cells(figure.point, question.population, question.unit, marks, log)
    else:
        chart = charts.predictive_values(figure.point, question.interval_options, marks, log)
        if figure.lead.prevalence.known:
            chart = chart.with_remarks(contents.predictive_values(figure.lead))
    if figure.unmet_prevalences:
        chart = chart.with_remarks(
            msg("No cut-off met the goal at a prevalence of {p:percent}.", p=max(figure.unmet_prevalences))
        )
    return chart


def _chart(figure: FigureContents, name: str) -> Chart:
    if name == "roc":
        return curves.roc(figure)
    if name == "pr":
        return curves.pr(figure, figure.prevalences)
    # Where there is no title, a remark says what the title would.
    if name in _OF_PROBABILITIES:
        calibrations, wanted = figure.calibrations, figure.question.interval_options
        if not calibrations:
            raise bad_input("The panel {name:quote} needs a prevalence above 0 and below 100%.", name=name)
        if name == "reliability":
            chart = probabilities.reliability(calibrations, wanted)
        else:
            chart = probabilities.decision_curve(calibrations, wanted, figure.question.risk_thresholds)
        about = [str(msg("At a prevalence of {p:percent}", p=next(iter(calibrations.values())).base_rate.value))]
    else:
        chart = _prevalence_chart(figure, name, every=False)
        about = [contents.headline(figure.lead), *contents.how_chosen([figure.lead])]
        if name == "cells":
            has_intervals = figure.point.table.has_intervals
            about.append(contents.interval_remark(figure.question.interval_options, numbers=has_intervals))
        elif figure.journal:
            chart = replace(chart, y_label=str(charts.VALUES.topic))
    return chart.with_remarks(*about) if figure.journal else chart


def _panels(figure: FigureContents, name: str) -> Sequence[Chart | Forest]:
    if name == "forest":
        return [groups.forest(figure)]
    if name == "distribution":
        each = (
            _labelled(figure, name, distribution_chart(figure, finding))
            for finding in figure.scores[:_MOST_DISTRIBUTIONS]
        )
        # A score's name keeps its case, as in s100b.
        return [
            replace(chart, x_label=contents.shortened(finding.score or chart.x_label))
            for chart, finding in zip(each, figure.scores, strict=False)
        ]
    if name == "trend":
        measures = ("sensitivity", "specificity") if figure.question.agreement else groups.USUAL_TRENDS
        return [_labelled(figure, name, groups.trend(figure, measure)) for measure in measures]
    return [_labelled(figure, name, _chart(figure, name))]


def _labelled(figure: FigureContents, name: str, chart: Chart) -> Chart:
    if figure.journal and figure.question.derivation and name != "roc":
        chart = chart.with_remarks(contents.capitalised(figure.analysis.name_of(None)))
    if figure.journal:
        return replace(
            chart, title="", x_label=contents.capitalised(chart.x_label), y_label=contents.capitalised(chart.y_label)
        )
    return chart


def page(analysis: Analysis, names: Sequence[str]) -> Page:
    """Build a figure's panels: the named ones for a journal, or else the teaching panels."""
    question = analysis.question
    figure = FigureContents(analysis, journal=bool(names), fixed_only=bool(names) and question.needs_no_cut_off)
    check_panels(names, calibration=question.calibration, agreement=question.agreement)
    if not names and analysis.is_series:
        names = ["trend"]
    if not names:
        names = ["roc"] if question.agreement else [*_TEACHING, *(_OF_PROBABILITIES if figure.calibrations else ())]
        if len(figure.groups) > 1:
            names = [*names, "forest"]
    panels = [panel for name in dict.fromkeys(names) for panel in _panels(figure, name)]
    if figure.journal:
        return Page(panels, None)
    title = contents.headline(figure.lead)
    return Page(panels, contents.named(analysis.name_of(None), title) if question.derivation else title)


class DrawsItself(ABC):
    """A result that supplies its own ROC and forest plots, which always show intervals."""

    @abstractmethod
    def roc_chart(self, confidence: Confidence) -> Chart: ...

    @abstractmethod
    def forest_plot(self, confidence: Confidence) -> Forest: ...


def draw_on(chart: Chart, ax: "Axes | None") -> "Axes":
    from baserate._outputs.figures.canvas import chart_on

    return chart_on(chart, ax)


def require_type(result: object, *kinds: type) -> None:
    """Refuse a result that a figure cannot show."""
    if not isinstance(result, kinds):
        raise bad_input(
            "This figure needs a {kinds}, but a {kind} arrived.",
            kinds=" / ".join("Evaluation" if kind is Analysis else kind.__name__ for kind in kinds),
            kind=type(result).__name__,
        )


def with_intervals(level: Level, seed: int | None) -> Confidence:
    """Return the interval options for a figure that always shows intervals, refusing a level of None."""
    return question_of(None, level if level == "auto" else checks.level(level), seed).confidence


def _contents_of(
    result: Shown,
    name: str,
    level: Level,
    seed: int | None = None,
    population: float | None = None,
    unit: str | None = None,
) -> FigureContents:
    require_type(result, Analysis, ConfusionMatrix, Curve, Comparison)
    analysis = analyse(result, question_of(result, level, seed, population, unit=unit), None, None)
    check_panels([name], calibration=False, agreement=analysis.question.agreement)
    return FigureContents(analysis, fixed_only=not isinstance(result, Analysis))


def _draw_against_prevalence(figure: FigureContents, name: str, log: bool | None, ax: "Axes | None") -> "Axes":
    log = True if ax is not None and ax.get_xscale() == "log" else log
    return draw_on(_prevalence_chart(figure, name, None if log is None else checks.flag("log", log)), ax)


def _calibrations(result: Analysis | Calibration, name: str) -> Mapping[str | None, Calibration]:
    require_type(result, Analysis, Calibration)
    if isinstance(result, Calibration):
        return {None: result}
    check_panels([name], calibration=True, agreement=result.question.agreement)
    calibrations = FigureContents(result).calibrations
    if not calibrations:
        raise bad_input(
            "This evaluation did not judge probabilities. Make it with {option}.", option=Option("calibration", True)
        )
    return calibrations


def cells(
    result: Shown,
    *,
    population: float | None = None,
    unit: str | None = None,
    log: bool | None = None,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """The four cells against prevalence. A curve is taken at Youden's cut-off.

    The result's prevalence is marked. Unless `log` says otherwise, the axis is logarithmic if that is below 5%.
    Several scores each get their false positives and false negatives.
    """
    with in_language_of(result, language):
        figure = _contents_of(result, "cells", "auto", population=population, unit=unit)
        return _draw_against_prevalence(figure, "cells", log, ax)


def predictive_values(
    result: Shown,
    *,
    log: bool | None = None,
    confidence_level: Level = "auto",
    seed: int | None = None,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Accuracy, PPV and NPV against prevalence. `log` and a curve's cut-off are as for `cells`.

    Several scores each get their PPV and NPV.
    """
    with in_language_of(result, language):
        figure = _contents_of(result, "predictive_values", confidence_level, seed)
        return _draw_against_prevalence(figure, "predictive_values", log, ax)


def roc(
    result: Shown,
    *,
    confidence_level: Level = "auto",
    seed: int | None = None,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """The ROC curve. A yes/no test is a point with error bars, and a table also gets an assumed binormal curve.

    Pooled studies are each a point, with the prediction region and the mean's confidence region.
    """
    with in_language_of(result, language):
        if isinstance(result, DrawsItself):
            return draw_on(result.roc_chart(with_intervals(confidence_level, seed)), ax)
        return draw_on(curves.roc(_contents_of(result, "roc", confidence_level, seed)), ax)


def pr(
    result: Shown,
    *,
    prevalences: Iterable[AnyPrevalence] | None = None,
    confidence_level: Level = "auto",
    seed: int | None = None,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Precision-recall curves, each with its chance line and area; by default at the result's own prevalence."""
    with in_language_of(result, language):
        figure = _contents_of(result, "pr", confidence_level, seed)
        if prevalences is not None:
            drawn = as_base_rates(prevalences)
        elif isinstance(result, Analysis):
            drawn = figure.prevalences
        else:
            own = figure.lead.prevalence
            drawn = [own] if own.known else list(USUAL_PREVALENCES)
        return draw_on(curves.pr(figure, drawn), ax)


def forest(
    result: Shown,
    *,
    confidence_level: Level = "auto",
    seed: int | None = None,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Sensitivity, specificity and ROC area side by side, for each score in the whole sample and in each group.

    It draws at most 60 rows, for the largest groups. Each measure's axes are among the `child_axes` of those returned.
    Pooled studies get the paired forest plot, under the prediction for a new setting and the mean.
    """
    from baserate._outputs.figures.canvas import forest_on

    with in_language_of(result, language):
        if isinstance(result, DrawsItself):
            return forest_on(result.forest_plot(with_intervals(confidence_level, seed)), ax)
        return forest_on(groups.forest(_contents_of(result, "forest", confidence_level, seed)), ax)


def trend(
    result: Analysis,
    measure: MeasureName | AreaName = "ppv",
    *,
    confidence_level: Level = "auto",
    seed: int | None = None,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """One measure in each group of `by=`, in their order, with the limits of `require=`. Dates are spaced as such."""
    with in_language_of(result, language):
        require_type(result, Analysis)
        figure = _contents_of(result, "trend", confidence_level, seed)
        name = checks.choice("measure", ALIASES.get(measure, measure), figure.question.allowed([*MEASURES, *AREAS]))
        return draw_on(groups.trend(figure, name), ax)


def reliability(
    result: Analysis | Calibration,
    *,
    confidence_level: Level = "auto",
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Observed against predicted risk: the smooth curve with its band, and ten groups."""
    with in_language_of(result, language):
        calibrations = _calibrations(result, "reliability")
        return draw_on(
            probabilities.reliability(calibrations, question_of(result, confidence_level).interval_options), ax
        )


def decision_curve(
    result: Analysis | Calibration,
    *,
    confidence_level: Level = "auto",
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Net benefit against the risk threshold, beside treating all and treating none."""
    with in_language_of(result, language):
        calibrations, question = _calibrations(result, "decision_curve"), question_of(result, confidence_level)
        return draw_on(
            probabilities.decision_curve(calibrations, question.interval_options, question.risk_thresholds), ax
        )


def distribution(result: Shown, *, ax: "Axes | None" = None, language: str | None = None) -> "Axes":
    """The first score's distribution in each class, with an evaluation's cut-off. Skewed scores get a log axis."""
    with in_language_of(result, language):
        figure = _contents_of(result, "distribution", "auto")
        return draw_on(distribution_chart(figure, figure.scores[0]), ax)


def overview(
    result: Shown,
    path: PathLike | None = None,
    *,
    panels: str | Iterable[str] | None = None,
    prevalences: Iterable[AnyPrevalence] | None = None,
    threshold: float | Mapping[str, float] | None = None,
    population: float | None = None,
    unit: str | None = None,
    confidence_level: Level = "auto",
    seed: int | None = None,
    language: str | None = None,
) -> "Figure":
    """Several panels on one figure, saved to `path` (PNG, SVG, PDF, TIFF or EPS) if it is given.

    By default they are the four teaching panels, with a forest plot if there are groups; or the trends, if the groups
    are dates. `panels` gives a journal's figure instead, from "roc", "pr", "cells", "predictive_values",
    "distribution", "reliability", "decision_curve", "forest" and "trend".

    A curve is cut at `threshold`, or else at Youden's cut-off. The teaching panels of cells and predictive values
    are those of the score in the title.
    """
    from baserate._outputs.figures import canvas

    with in_language_of(result, language):
        require_type(result, Analysis, ConfusionMatrix, Curve, Comparison)
        names = [checks.choice("panels", name, PANELS) for name in checks.several(panels)]
        if path is not None:
            canvas.check_figure(path)
        question = question_of(result, confidence_level, seed, population, unit=unit)
        figure = canvas.figure(page(analyse(result, question, prevalences, threshold), names))
        if path is not None:
            canvas.save(figure, path)
        return figure
