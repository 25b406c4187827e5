"""The public drawing functions. matplotlib is loaded only when one is called."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from baserate._analysis import ALIASES, AREAS, MEASURES, Confidence, Judged, Point
from baserate._analysis.combining import CombinedPoint
from baserate._analysis.pooling import PooledPoint
from baserate._api.analyse import LEVEL, PEOPLE, SEED, analyse, question_of, speaking_for
from baserate._results.calibration import Calibration
from baserate._results.classes import Classes
from baserate._results.combined import Combined
from baserate._results.comparison import Comparison
from baserate._results.curve import Curve
from baserate._results.evaluation import Evaluation
from baserate._results.grey_zone import GreyZone
from baserate._results.literals import AreaName, MeasureName
from baserate._results.matrix import ConfusionMatrix
from baserate._results.prevalence import AnyPrevalence, base_rates
from baserate._results.public import inner
from baserate._results.table import Table
from baserate._text import checks
from baserate._text.messages import Option, bad_input
from baserate._text.output import PathLike
from baserate.plot import _charts, _curves, _forest, _overview, _pooled, _trend, _two_tests
from baserate.plot._subject import USUAL_PREVALENCES, Subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Shown = Evaluation | ConfusionMatrix | Curve | Comparison


def _draw_on(chart: _charts.Chart, ax: "Axes | None") -> "Axes":
    from baserate.plot._page import chart_on

    return chart_on(chart, ax)


def _expect(result: object, *kinds: type) -> None:
    if not isinstance(result, kinds):
        raise bad_input(
            "This figure needs a {kinds}, but a {kind} arrived.",
            kinds=" / ".join(k.__name__ for k in kinds),
            kind=type(result).__name__,
        )


def _subject(
    result: Shown,
    name: str,
    level: float | None,
    seed: int = SEED,
    population: float = PEOPLE,
    unit: str | None = None,
) -> Subject:
    _expect(result, Evaluation, ConfusionMatrix, Curve, Comparison)
    analysis = analyse(result, question_of(result, level, seed, population, unit=unit), None, None)
    _overview.check([name], judged=False, agreement=analysis.question.agreement)
    return Subject(analysis, fixed_only=not isinstance(result, Evaluation))


def _point(result: object) -> Point | None:
    return inner(result) if isinstance(result, ConfusionMatrix) else None


def _for_pooled(level: float | None, seed: int) -> Confidence:
    """Their figures are of intervals, which cannot be left out."""
    return Confidence.of(level, None, seed)


def _against_prevalence(subject: Subject, name: str, log: bool, ax: "Axes | None") -> "Axes":
    log = bool(log) or (ax is not None and ax.get_xscale() == "log")
    return _draw_on(_overview.against_prevalence(subject, name, log), ax)


def _judged(result: Evaluation | Calibration, name: str) -> Mapping[str | None, Judged]:
    _expect(result, Evaluation, Calibration)
    if isinstance(result, Calibration):
        return {None: inner(result)}
    analysis = inner(result).analysis
    _overview.check([name], judged=True, agreement=analysis.question.agreement)
    judged = Subject(analysis).judged
    if not judged:
        raise bad_input(
            "This evaluation did not judge probabilities. Make it with {option}.", option=Option("calibration", True)
        )
    return judged


def cells(
    result: Evaluation | ConfusionMatrix | Curve,
    *,
    population: float = PEOPLE,
    unit: str | None = None,
    log: bool = False,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """The four cells against prevalence. A curve is taken at Youden's cut-off.

    The result's prevalence is marked. Below 5% that takes `log=True`, or axes that have a log scale already.
    """
    with speaking_for(result, language):
        _expect(result, Evaluation, ConfusionMatrix, Curve)
        return _against_prevalence(_subject(result, "cells", LEVEL, population=population, unit=unit), "cells", log, ax)


def predictive_values(
    result: Evaluation | ConfusionMatrix | Curve,
    *,
    log: bool = False,
    confidence_level: float | None = LEVEL,
    seed: int = SEED,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Accuracy, PPV and NPV against prevalence. `log` and a curve's cut-off are as for `cells`."""
    with speaking_for(result, language):
        _expect(result, Evaluation, ConfusionMatrix, Curve)
        subject = _subject(result, "predictive_values", confidence_level, seed)
        return _against_prevalence(subject, "predictive_values", log, ax)


def roc(
    result: Shown,
    *,
    confidence_level: float | None = LEVEL,
    seed: int = SEED,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """The ROC curve. A yes/no test is a point with error bars, and a table also gets an assumed binormal curve.

    Pooled studies are each a point, with the prediction region and the mean's confidence region.
    """
    with speaking_for(result, language):
        if isinstance(point := _point(result), PooledPoint):
            return _draw_on(_pooled.roc(point, _for_pooled(confidence_level, seed)), ax)
        return _draw_on(_curves.roc(_subject(result, "roc", confidence_level, seed)), ax)


def pr(
    result: Shown,
    *,
    prevalences: Iterable[AnyPrevalence] | None = None,
    confidence_level: float | None = LEVEL,
    seed: int = SEED,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Precision-recall curves, each with its chance line and area; by default at the result's own prevalence."""
    with speaking_for(result, language):
        subject = _subject(result, "pr", confidence_level, seed)
        if prevalences is not None:
            drawn = base_rates(prevalences)
        elif isinstance(result, Evaluation):
            drawn = subject.prevalences
        else:
            own = subject.lead.prevalence
            drawn = [own] if own.known else list(USUAL_PREVALENCES)
        return _draw_on(_curves.pr(subject, drawn), ax)


def forest(
    result: Shown,
    *,
    confidence_level: float | None = LEVEL,
    seed: int = SEED,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Sensitivity, specificity and ROC area side by side, for each score in the whole sample and in each group.

    It draws at most 60 rows, for the largest groups. Each measure's axes are among the `child_axes` of those returned.
    Pooled studies get the paired forest plot, under the prediction for a new setting and the mean.
    """
    from baserate.plot._page import forest_on

    with speaking_for(result, language):
        if isinstance(point := _point(result), PooledPoint):
            return forest_on(_pooled.forest(point, _for_pooled(confidence_level, seed)), ax)
        return forest_on(_forest.forest(_subject(result, "forest", confidence_level, seed)), ax)


def trend(
    result: Evaluation,
    measure: MeasureName | AreaName = "ppv",
    *,
    confidence_level: float | None = LEVEL,
    seed: int = SEED,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """One measure in each group of `by=`, in their order, with the limits of `require=`. Dates are spaced as such."""
    with speaking_for(result, language):
        _expect(result, Evaluation)
        subject = _subject(result, "trend", confidence_level, seed)
        name = checks.choice("measure", ALIASES.get(measure, measure), subject.question.allowed([*MEASURES, *AREAS]))
        return _draw_on(_trend.trend(subject, name), ax)


def heat_map(
    result: Classes, *, population: float = PEOPLE, ax: "Axes | None" = None, language: str | None = None
) -> "Axes":
    """The matrix of several classes: the study's counts, or at a given mix those to expect in the population."""
    from baserate.plot import _heat_map, _page

    with speaking_for(result, language):
        _expect(result, Classes)
        size, (width, height) = checks.positive("population", population), _heat_map.inches(inner(result))
        return _heat_map.draw(inner(result), size, ax or _page.new_axes(72 * width, 72 * height, "constrained"))


def fagan(
    result: ConfusionMatrix | GreyZone | Table,
    *,
    confidence_level: float = LEVEL,
    seed: int = SEED,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Fagan's nomogram: a line from the probability before the test to that after each result.

    A `Table` is one from `strata` or `post_test`, and keeps its own intervals.
    """
    from baserate.plot import _nomogram, _page

    with speaking_for(result, language):
        _expect(result, ConfusionMatrix, GreyZone, Table)
        if isinstance(result, Table):
            named = {"confidence_level": confidence_level, "seed": seed}
            checks.unused(named, [name for name, value in named.items() if checks.is_given(value)], "Table")
        table = result if isinstance(result, Table) else result.post_test(confidence_level=confidence_level, seed=seed)
        if "post_test_probability" not in table.columns:
            raise bad_input("This table has no post-test probabilities. Pass one from strata() or post_test().")
        width, height = _nomogram.inches(rows := table.to_dicts())
        return _nomogram.draw(rows, ax or _page.new_axes(72 * width, 72 * height, "constrained"))


def combined(
    result: Combined,
    measure: Literal["ppv", "npv"] = "ppv",
    *,
    confidence_level: float | None = LEVEL,
    seed: int = SEED,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """A predictive value against prevalence: of two tests together, under other assumptions, and of the first alone."""
    with speaking_for(result, language):
        _expect(result, Combined)
        point, name = inner(result), checks.choice("measure", measure, ("ppv", "npv"))
        assert isinstance(point, CombinedPoint)
        return _draw_on(_two_tests.chart([point], name, question_of(result, confidence_level, seed).wanted), ax)


def reliability(
    result: Evaluation | Calibration,
    *,
    confidence_level: float | None = LEVEL,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Observed against predicted risk."""
    with speaking_for(result, language):
        return _draw_on(
            _charts.reliability(_judged(result, "reliability"), question_of(result, confidence_level).wanted), ax
        )


def decision_curve(
    result: Evaluation | Calibration, *, ax: "Axes | None" = None, language: str | None = None
) -> "Axes":
    """Net benefit against the risk threshold, beside treating all and treating none."""
    with speaking_for(result, language):
        return _draw_on(_charts.decision_curve(_judged(result, "decision_curve")), ax)


def overview(
    result: Shown,
    path: PathLike | None = None,
    *,
    panels: str | Iterable[str] | None = None,
    prevalences: Iterable[AnyPrevalence] | None = None,
    threshold: float | Mapping[str, float] | None = None,
    population: float = PEOPLE,
    unit: str | None = None,
    confidence_level: float | None = LEVEL,
    seed: int = SEED,
    language: str | None = None,
) -> "Figure":
    """Several panels on one figure, saved to `path` (PNG, SVG, PDF, TIFF or EPS) if it is given.

    By default they are the four teaching panels, with a forest plot if there are groups; or the trends, if the groups
    are dates. `panels` gives a journal's figure instead, from "roc", "pr", "cells", "predictive_values",
    "reliability", "decision_curve", "forest" and "trend".

    A curve is cut at `threshold`, or else at Youden's cut-off. The cells and predictive values are the first score's.
    """
    from baserate.plot import _page, _save

    with speaking_for(result, language):
        _expect(result, Evaluation, ConfusionMatrix, Curve, Comparison)
        names = [checks.choice("panels", name, _overview.PANELS) for name in checks.several(panels)]
        if path is not None:
            _save.check(path)
        question = question_of(result, confidence_level, seed, population, unit=unit)
        figure = _page.figure(_overview.page(analyse(result, question, prevalences, threshold), names))
        if path is not None:
            _save.save(figure, path)
        return figure
