"""From any result to the `Analysis` that a figure or a report is drawn from."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from baserate._api.inputs import per_score
from baserate._results import analysis
from baserate._results.analysis import Analysis, Options
from baserate._results.comparison import Comparison
from baserate._results.curve import Curve, of_sample
from baserate._results.matrix import ConfusionMatrix
from baserate._results.observed import Observed
from baserate._results.prevalence import AnyPrevalence, Setting, settings_of
from baserate._text.messages import Option, msg
from baserate.errors import InputError

Result = ConfusionMatrix | Curve | Comparison | Mapping[str, Curve | Comparison]


def _as_studied(result: Curve | Comparison) -> Comparison | Mapping[str | None, Curve]:
    def own(curve: Curve) -> Curve:
        return (
            of_sample(curve._source)
            if isinstance(curve._source, Observed)
            else replace(curve, _setting=Setting(None, "given"))
        )

    if isinstance(result, Comparison):
        return replace(result, _curves={name: own(curve) for name, curve in result._curves.items()})
    return {None: own(result)}


def analyse(result: Result, options: Options, prevalences: Iterable[AnyPrevalence] | None, threshold: Any) -> Analysis:
    """The result at its study's prevalence, at the one that it was moved to, and at `prevalences`.

    A mapping holds subgroups under their names.
    """
    parts: Mapping[Any, Any] = result if isinstance(result, Mapping) else {None: result}
    kinds = (Curve, Comparison) if isinstance(result, Mapping) else (ConfusionMatrix, Curve, Comparison)
    if not parts or not all(isinstance(part, kinds) for part in parts.values()):
        raise InputError(
            msg(
                "A {kind} cannot be shown. Pass a ConfusionMatrix, Curve or Comparison, or a mapping from groups to "
                "curves.",
                kind=type(result).__name__,
            )
        )
    moved = [part._setting for part in parts.values() if part._setting.share is not None and not part._setting.cohort]
    asked = [] if prevalences is None else settings_of(prevalences)
    options = replace(options, settings=list(dict.fromkeys([*moved, *asked])))
    if isinstance(result, ConfusionMatrix):
        if threshold is not None:
            raise InputError(msg("A table has its cut-off already. Leave {option} out.", option=Option("threshold")))
        study = result._study
        own = Setting.of_sample(study.cells.positive, study.cells.negative) if study else Setting(None, "given")
        return analysis.of_matrix(replace(result, _setting=own), options)
    first = next(iter(parts.values()))
    scores: list[Any] = list(first._curves) if isinstance(first, Comparison) else [None]
    fixed = {
        **(first._thresholds if isinstance(first, Comparison) else {}),
        **per_score("threshold", threshold, scores),
    }
    groups = {None if name is None else str(name): _as_studied(part) for name, part in parts.items()}
    return analysis.of_scores(groups, replace(options, thresholds=fixed))
