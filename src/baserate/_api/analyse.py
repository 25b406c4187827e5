"""From any result to the `Analysis` that a figure or a report is drawn from."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from baserate._analysis import Analysis, BaseRate, Confidence, Question, asking
from baserate._analysis.analysis import Group
from baserate._analysis.question import POPULATION
from baserate._api.inputs import fixed_thresholds
from baserate._api.panels import panel_of
from baserate._results.comparison import Comparison
from baserate._results.curve import Curve
from baserate._results.evaluation import Evaluation
from baserate._results.matrix import ConfusionMatrix
from baserate._results.prevalence import AnyPrevalence, base_rates
from baserate._results.public import inner
from baserate._text import checks
from baserate._text.messages import Option, bad_input, speaking

Result = Evaluation | ConfusionMatrix | Curve | Comparison | Mapping[str, Curve | Comparison]
LEVEL, SEED, PEOPLE = checks.DefaultFloat(0.95), checks.DefaultInt(0), checks.DefaultInt(POPULATION)


def speaking_for(result: object, language: str | None) -> AbstractContextManager[None]:
    """An evaluation keeps its language unless another is asked for."""
    return speaking(inner(result).language if language is None and isinstance(result, Evaluation) else language)


def _paired_at(group: Group, thresholds: Mapping[str, float]) -> Group:
    if group.panel is None or thresholds.items() <= group.panel.thresholds.items():
        return group
    return replace(group, panel=panel_of(group.panel.scores, {**group.panel.thresholds, **thresholds}))


def question_of(
    result: object,
    level: float | None = LEVEL,
    seed: int = SEED,
    population: float = PEOPLE,
    method: str | Sequence[str] | None = None,
    unit: str | None = None,
) -> Question:
    """From the options that figures and the report share. An evaluation keeps its own for those that were not given.

    A level of None leaves the intervals out.
    """
    own = inner(result).analysis.question if isinstance(result, Evaluation) else Question()
    confidence = Confidence.of(
        level if level is not None and checks.is_given(level) else own.confidence.level,
        own.confidence.methods if method is None else method,
        seed if checks.is_given(seed) else own.confidence.seed,
    )
    return replace(
        own,
        # Its own holds the dice that were thrown already.
        confidence=own.confidence if confidence == own.confidence else confidence,
        intervals=level is not None if checks.is_given(level) else own.intervals,
        population=checks.positive("population", population) if checks.is_given(population) else own.population,
        unit=own.unit if unit is None else unit,
    )


def _asked_again(analysis: Analysis, question: Question, asked: list[BaseRate], threshold: Any) -> Analysis:
    """An evaluation with some of its options changed. Nothing is counted again."""
    groups = analysis.groups
    if question == analysis.question and not asked and threshold is None:
        return analysis
    own = () if analysis.common_prevalence else question.prevalences
    question = replace(question, prevalences=list(dict.fromkeys([*asked, *own])))
    if threshold is not None:
        fixed = {**question.thresholds, **fixed_thresholds(threshold, groups[None].scores)}
        question = replace(question, thresholds=fixed)
        groups = {name: _paired_at(group, fixed) for name, group in groups.items()}
    return asking.of_scores(groups, question, analysis.remarks)


def _group(result: Curve | Comparison, score: str | None) -> Group:
    if isinstance(result, Comparison):
        return Group(inner(result).panel.scores, inner(result).panel)
    return Group({score: inner(result).evidence})


def analyse(
    result: Result, question: Question, prevalences: Iterable[AnyPrevalence] | None, threshold: Any
) -> Analysis:
    """The result at its study's prevalence, at the one that it was moved to, and at `prevalences`.

    A mapping holds subgroups under their names. For an evaluation, `question` comes from `question_of`.
    """
    asked = [] if prevalences is None else base_rates(prevalences)
    if isinstance(result, Evaluation):
        return _asked_again(inner(result).analysis, question, asked, threshold)
    parts: Mapping[Any, Any] = result if isinstance(result, Mapping) else {None: result}
    kinds = (Curve, Comparison) if isinstance(result, Mapping) else (ConfusionMatrix, Curve, Comparison)
    if not parts or not all(isinstance(part, kinds) for part in parts.values()):
        raise bad_input(
            "A {kind} cannot be shown. Pass an Evaluation, ConfusionMatrix, Curve or Comparison, or a mapping from "
            "groups to curves.",
            kind=type(result).__name__,
        )
    moved = [p for part in parts.values() if (p := inner(part).prevalence).known and not p.cohort]
    question = replace(question, prevalences=list(dict.fromkeys([*moved, *asked])))
    if isinstance(result, ConfusionMatrix):
        if threshold is not None:
            raise bad_input("A table has its cut-off already. Leave {option} out.", option=Option("threshold"))
        return asking.of_table(inner(result), question)
    # Curves in several groups are one score, so they are named only if they agree.
    named = {inner(part).evidence.name for part in parts.values() if isinstance(part, Curve)}
    score = named.pop() if len(named) == 1 else None
    groups = {None if name is None else str(name): _group(part, score) for name, part in parts.items()}
    first = next(iter(groups.values()))
    fixed = {**(first.panel.thresholds if first.panel else {}), **fixed_thresholds(threshold, first.scores)}
    groups = {name: _paired_at(group, fixed) for name, group in groups.items()}
    return asking.of_scores(groups, replace(question, thresholds=fixed))
