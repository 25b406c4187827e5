"""The public drawing functions. matplotlib is loaded only when one is called."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from baserate._analysis import CurveAt, Judged, Point, Question
from baserate._analysis.question import POPULATION
from baserate._api.analyse import analyse, changes_to, question_of, speaking_for
from baserate._results.calibration import Calibration
from baserate._results.comparison import Comparison
from baserate._results.curve import Curve
from baserate._results.evaluation import Evaluation
from baserate._results.matrix import ConfusionMatrix
from baserate._results.prevalence import AnyPrevalence, base_rates
from baserate._results.public import inner
from baserate._text.messages import Option, bad_input
from baserate._text.output import PathLike
from baserate.plot import _charts, _overview
from baserate.plot._overview import Subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Shown = Evaluation | ConfusionMatrix | Curve | Comparison


def _draw_on(chart: _charts.Chart, ax: "Axes | None") -> "Axes":
    from baserate.plot._draw import draw

    return draw(chart, ax)


def _asked(result: object, level: float | None = 0.95, seed: int = 0, population: float = POPULATION) -> Question:
    """An evaluation's own options hold, but for those that are changed here."""
    question = question_of(level, seed, population)
    if not isinstance(result, Evaluation):
        return question
    own = inner(result).analysis.question
    return replace(own, **changes_to(own, question))


def _expect(result: object, *kinds: type) -> None:
    if not isinstance(result, kinds):
        raise bad_input(
            "This figure needs a {kinds}, but a {kind} arrived.",
            kinds=" / ".join(k.__name__ for k in kinds),
            kind=type(result).__name__,
        )


def _point(result: Evaluation | ConfusionMatrix | Curve) -> Point:
    _expect(result, Evaluation, ConfusionMatrix, Curve)
    if isinstance(result, Evaluation):
        return Subject.of(inner(result).analysis).point
    return inner(result.best_threshold() if isinstance(result, Curve) else result)


def _curves(result: Shown) -> tuple[Mapping[str | None, CurveAt], Point | None]:
    _expect(result, Evaluation, ConfusionMatrix, Curve, Comparison)
    if isinstance(result, Evaluation):
        subject = Subject.of(inner(result).analysis)
        return subject.curves, subject.point
    if isinstance(result, ConfusionMatrix):
        return _overview.assumed_curves(inner(result)), inner(result)
    return ({None: inner(result)} if isinstance(result, Curve) else dict(inner(result).curves.items())), None


def _judged(result: Evaluation | Calibration) -> Mapping[str | None, Judged]:
    _expect(result, Evaluation, Calibration)
    if isinstance(result, Calibration):
        return {None: inner(result)}
    judged = Subject.of(inner(result).analysis).judged
    if not judged:
        raise bad_input(
            "This evaluation did not judge probabilities. Make it with {option}.", option=Option("calibration", True)
        )
    return judged


def cells(
    result: Evaluation | ConfusionMatrix | Curve,
    *,
    population: float = POPULATION,
    log: bool = False,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """The four cells against prevalence, on a log axis if asked. A curve is taken at Youden's cut-off."""
    with speaking_for(result, language):
        return _draw_on(_charts.cells(_point(result), _asked(result, population=population).population, log), ax)


def predictive_values(
    result: Evaluation | ConfusionMatrix | Curve,
    *,
    log: bool = False,
    confidence_level: float | None = 0.95,
    seed: int = 0,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Accuracy, PPV and NPV against prevalence. A curve is taken at Youden's cut-off."""
    with speaking_for(result, language):
        return _draw_on(
            _charts.predictive_values(_point(result), _asked(result, confidence_level, seed).wanted, log), ax
        )


def roc(
    result: Shown,
    *,
    confidence_level: float | None = 0.95,
    seed: int = 0,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """The ROC curve. A table gets its point, and the binormal curve through it, marked as assumed."""
    with speaking_for(result, language):
        curves, point = _curves(result)
        return _draw_on(
            _overview.with_reason(_charts.roc(curves, point, _asked(result, confidence_level, seed).wanted), curves), ax
        )


def pr(
    result: Shown,
    *,
    prevalences: Iterable[AnyPrevalence] | None = None,
    confidence_level: float | None = 0.95,
    seed: int = 0,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Precision-recall curves, each with its chance line and area; by default at the result's own prevalence."""
    with speaking_for(result, language):
        curves, point = _curves(result)
        if prevalences is not None:
            drawn = base_rates(prevalences)
        elif isinstance(result, Evaluation):
            drawn = Subject.of(inner(result).analysis).prevalences
        else:
            own = (point or next(iter(curves.values()))).prevalence
            drawn = [own] if own.known else list(_overview.USUAL_PREVALENCES)
        return _draw_on(
            _overview.with_reason(
                _charts.pr(curves, drawn, point, _asked(result, confidence_level, seed).wanted), curves
            ),
            ax,
        )


def reliability(
    result: Evaluation | Calibration,
    *,
    confidence_level: float | None = 0.95,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Observed against predicted risk."""
    with speaking_for(result, language):
        return _draw_on(_charts.reliability(_judged(result), _asked(result, confidence_level).wanted), ax)


def decision_curve(
    result: Evaluation | Calibration, *, ax: "Axes | None" = None, language: str | None = None
) -> "Axes":
    """Net benefit against the risk threshold, beside treating all and treating none."""
    with speaking_for(result, language):
        return _draw_on(_charts.decision_curve(_judged(result)), ax)


def overview(
    result: Shown,
    path: PathLike | None = None,
    *,
    prevalences: Iterable[AnyPrevalence] | None = None,
    threshold: float | Mapping[str, float] | None = None,
    population: float = POPULATION,
    confidence_level: float | None = 0.95,
    seed: int = 0,
    language: str | None = None,
) -> "Figure":
    """The four panels on one figure, saved to `path` (PNG, SVG or PDF) if it is given.

    A curve's first two panels are drawn at `threshold`, or else at Youden's cut-off. Of an evaluation, every figure
    shows the whole sample, with the first score's cut-off.
    """
    from baserate.plot import _draw

    with speaking_for(result, language):
        _expect(result, Evaluation, ConfusionMatrix, Curve, Comparison)
        question = question_of(confidence_level, seed, population)
        figure = _draw.grid(*_overview.panels(analyse(result, question, prevalences, threshold)))
        if path is not None:
            _draw.save(figure, path)
        return figure
