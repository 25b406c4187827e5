"""From any result to the `Analysis` that a figure or a report is drawn from."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Literal

from baserate._core.analysis import asking
from baserate._core.analysis.analysis import Analysis, Group
from baserate._core.analysis.question import Question
from baserate._core.base_rate import AnyPrevalence, BaseRate, as_base_rates
from baserate._core.estimate import Confidence
from baserate._core.from_rows import fixed_thresholds, panel_of
from baserate._core.results.comparison import Comparison
from baserate._core.results.curve import Curve
from baserate._core.results.flagged_only import NEEDS_MORE_LABELS
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.post_test import PostTestTable
from baserate._wording import checks
from baserate._wording.messages import Option, bad_input, speaking
from baserate.errors import InputError

Analysable = Analysis | ConfusionMatrix | Curve | Comparison | Mapping[str, Curve | Comparison]


# In figures and reports None leaves the intervals out, so the level needs another word for "not given".
Level = float | Literal["auto"] | None


def in_language_of(result: object, language: str | None) -> AbstractContextManager[None]:
    """An evaluation keeps its language unless another is asked for."""
    return speaking(result.language if language is None and isinstance(result, Analysis) else language)


def _paired_at(group: Group, thresholds: Mapping[str, float]) -> Group:
    if group.panel is None or thresholds.items() <= group.panel.thresholds.items():
        return group
    return replace(group, panel=panel_of(group.panel.scores, {**group.panel.thresholds, **thresholds}))


def question_of(
    result: object,
    level: Level = "auto",
    seed: int | None = None,
    population: float | None = None,
    method: str | Sequence[str] | None = None,
    unit: str | None = None,
) -> Question:
    """Build the question from the options of a figure or a report. An evaluation supplies those not given."""
    own = result.question if isinstance(result, Analysis) else Question()
    if isinstance(result, PostTestTable):
        own = Question(confidence=result.confidence)
    confidence = Confidence.of(
        own.confidence.level if level in ("auto", None) else level,
        own.confidence.methods if method is None else method,
        own.confidence.seed if seed is None else seed,
    )
    return replace(
        own,
        # The evaluation's own object caches the draws that were made already.
        confidence=own.confidence if confidence == own.confidence else confidence,
        intervals=own.intervals if level == "auto" else level is not None,
        named_population=own.named_population if population is None else checks.positive("population", population),
        unit=own.unit if unit is None else unit,
    )


def _with_other_options(analysis: Analysis, question: Question, asked: list[BaseRate], threshold: Any) -> Analysis:
    """An evaluation with some of its options changed. Nothing is counted again."""
    groups = analysis.groups
    if question == analysis.question and not asked and threshold is None:
        return analysis
    if analysis.flagged_only:
        raise InputError(NEEDS_MORE_LABELS)
    own = () if analysis.common_prevalence else question.prevalences
    question = replace(question, prevalences=list(dict.fromkeys([*asked, *own])))
    if threshold is not None:
        fixed = {**question.thresholds, **fixed_thresholds(threshold, groups[None].scores)}
        question = replace(question, thresholds=fixed)
        groups = {name: _paired_at(group, fixed) for name, group in groups.items()}
    # Groups in which only flagged rows have labels were counted at the first cut-offs alone.
    flagged_only = analysis.flagged_only_groups if threshold is None else None
    return replace(asking.of_scores(groups, question, analysis.remarks), flagged_only_groups=flagged_only)


def _group(result: Curve | Comparison, score: str | None) -> Group:
    if isinstance(result, Comparison):
        return Group(result.panel.scores, result.panel)
    return Group({score: result.evidence})


def analyse(
    result: Analysable, question: Question, prevalences: Iterable[AnyPrevalence] | None, threshold: Any
) -> Analysis:
    """The result at its study's prevalence, at the one that it was moved to, and at `prevalences`.

    A mapping holds subgroups under their names. For an evaluation, `question` comes from `question_of`.
    """
    asked = [] if prevalences is None else as_base_rates(prevalences)
    if isinstance(result, Analysis):
        return _with_other_options(result, question, asked, threshold)
    parts: Mapping[Any, Any] = result if isinstance(result, Mapping) else {None: result}
    kinds = (Curve, Comparison) if isinstance(result, Mapping) else (ConfusionMatrix, Curve, Comparison)
    if not parts or not all(isinstance(part, kinds) for part in parts.values()):
        raise bad_input(
            "A {kind} cannot be shown. Pass an Evaluation, ConfusionMatrix, Curve or Comparison, or a mapping from "
            "groups to curves.",
            kind=type(result).__name__,
        )
    moved = [p for part in parts.values() if (p := part.base_rate).known and not p.from_sample]
    question = replace(question, prevalences=list(dict.fromkeys([*moved, *asked])))
    if isinstance(result, ConfusionMatrix):
        if threshold is not None:
            raise bad_input("A table has its cut-off already. Leave {option} out.", option=Option("threshold"))
        return asking.of_table(result, question)
    # Curves in several groups are one score, so they are named only if they agree.
    named = {part.evidence.name for part in parts.values() if isinstance(part, Curve)}
    score = named.pop() if len(named) == 1 else None
    groups = {None if name is None else str(name): _group(part, score) for name, part in parts.items()}
    first = next(iter(groups.values()))
    fixed = {**(first.panel.thresholds if first.panel else {}), **fixed_thresholds(threshold, first.scores)}
    groups = {name: _paired_at(group, fixed) for name, group in groups.items()}
    return asking.of_scores(groups, replace(question, thresholds=fixed))
