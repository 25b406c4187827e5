"""The public drawing functions. matplotlib is loaded only when one is called."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from baserate._api.analyse import analyse
from baserate._data.output import PathLike
from baserate._results import checks
from baserate._results.analysis import Options
from baserate._results.calibration import Calibration
from baserate._results.comparison import Comparison
from baserate._results.curve import Curve
from baserate._results.estimate import Confidence
from baserate._results.matrix import POPULATION, ConfusionMatrix
from baserate._results.prevalence import AnyPrevalence, settings_of
from baserate._text.messages import msg, speaking
from baserate.errors import InputError
from baserate.plot import _charts, _overview

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _draw_on(chart: _charts.Chart, ax: "Axes | None") -> "Axes":
    from baserate.plot._draw import draw

    return draw(chart, ax)


def _confidence(level: float | None, seed: int) -> Confidence | None:
    return None if level is None else Confidence.of(level, None, seed)


def _expect(result: object, *kinds: type) -> None:
    if not isinstance(result, kinds):
        raise InputError(
            msg(
                "This figure needs a {kinds}, but a {kind} arrived.",
                kinds=" / ".join(k.__name__ for k in kinds),
                kind=type(result).__name__,
            )
        )


def _table(result: ConfusionMatrix | Curve) -> ConfusionMatrix:
    _expect(result, ConfusionMatrix, Curve)
    return result.best_threshold() if isinstance(result, Curve) else result


def _curves(result: ConfusionMatrix | Curve | Comparison) -> tuple[Mapping[str | None, Curve], ConfusionMatrix | None]:
    _expect(result, ConfusionMatrix, Curve, Comparison)
    if isinstance(result, ConfusionMatrix):
        return _overview.assumed_curves(result), result
    return ({None: result} if isinstance(result, Curve) else dict(result._curves.items())), None


def cells(
    result: ConfusionMatrix | Curve,
    *,
    population: float = POPULATION,
    log: bool = False,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """The four cells against prevalence, on a log axis if asked. A curve is taken at Youden's cut-off."""
    with speaking(language):
        return _draw_on(_charts.cells(_table(result), checks.positive("population", population), log), ax)


def predictive_values(
    result: ConfusionMatrix | Curve,
    *,
    log: bool = False,
    confidence_level: float | None = 0.95,
    seed: int = 0,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Accuracy, PPV and NPV against prevalence. A curve is taken at Youden's cut-off."""
    with speaking(language):
        return _draw_on(_charts.predictive_values(_table(result), _confidence(confidence_level, seed), log), ax)


def roc(
    result: ConfusionMatrix | Curve | Comparison,
    *,
    confidence_level: float | None = 0.95,
    seed: int = 0,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """The ROC curve. A table gets its point, and the binormal curve through it, marked as assumed."""
    with speaking(language):
        curves, point = _curves(result)
        return _draw_on(
            _overview.with_reason(_charts.roc(curves, point, _confidence(confidence_level, seed)), curves), ax
        )


def pr(
    result: ConfusionMatrix | Curve | Comparison,
    *,
    prevalences: Iterable[AnyPrevalence] | None = None,
    confidence_level: float | None = 0.95,
    seed: int = 0,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """Precision-recall curves, each with its chance line and area; by default at the result's own prevalence."""
    with speaking(language):
        curves, point = _curves(result)
        if prevalences is None:
            prevalences = _overview.USUAL_PREVALENCES if result._setting.share is None else None
        settings = [result._setting] if prevalences is None else settings_of(prevalences)
        return _draw_on(
            _overview.with_reason(_charts.pr(curves, settings, point, _confidence(confidence_level, seed)), curves), ax
        )


def reliability(
    result: Calibration, *, confidence_level: float | None = 0.95, ax: "Axes | None" = None, language: str | None = None
) -> "Axes":
    """Observed against predicted risk."""
    with speaking(language):
        _expect(result, Calibration)
        return _draw_on(_charts.reliability({None: result}, _confidence(confidence_level, 0)), ax)


def decision_curve(result: Calibration, *, ax: "Axes | None" = None, language: str | None = None) -> "Axes":
    """Net benefit against the risk threshold, beside treating all and treating none."""
    with speaking(language):
        _expect(result, Calibration)
        return _draw_on(_charts.decision_curve({None: result}), ax)


def overview(
    result: ConfusionMatrix | Curve | Comparison,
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

    A curve's first two panels are drawn at `threshold`, or else at Youden's cut-off.
    """
    from baserate.plot import _draw

    with speaking(language):
        _expect(result, ConfusionMatrix, Curve, Comparison)
        options = Options(
            confidence=_confidence(confidence_level, seed) or Confidence.of(0.95, None, seed),
            intervals=confidence_level is not None,
            population=checks.positive("population", population),
        )
        figure = _draw.grid(*_overview.panels(analyse(result, options, prevalences, threshold)))
        if path is not None:
            _draw.save(figure, path)
        return figure
