"""The ways in: from any result, and from a finished analysis."""

import html
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from baserate._analysis import Analysis
from baserate._api.analyse import LEVEL, PEOPLE, SEED, Result, question_of, speaking_for
from baserate._report.subject import Subject, subject
from baserate._results.classes import Classes
from baserate._results.grey_zone import GreyZone
from baserate._results.matrix import ConfusionMatrix
from baserate._results.prevalence import AnyPrevalence
from baserate._text import checks, output
from baserate._text.messages import Option, bad_input, msg
from baserate._text.output import OutputKind, PathLike, check_destination

REPORT = OutputKind(msg("a report of baserate's"), lambda file: b'id="prevalence-slider"' in output.head(file))


@dataclass(frozen=True)
class Inline:
    """A report that a notebook shows in a frame of its own, which keeps the two pages' styles and scripts apart."""

    _page: str = field(repr=False)

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads" title="baserate" style="width:100%;height:800px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self._page)}"></iframe>'


def _rendered(shown: Subject) -> str:
    from baserate._report.page import render

    if shown.analysis.question.agreement:
        checks.unused({"report": True}, ["report"], Option("agreement", True))
    return render(shown)


def write(analysis: Analysis, path: PathLike, *, all_thresholds: bool = False) -> None:
    """Write the page, in the language being spoken."""
    check_destination(path, REPORT)
    output.write(path, _rendered(Subject.of(analysis, None, all_thresholds)).encode(), REPORT)


def report(
    result: Result | Classes | GreyZone,
    path: PathLike | None = None,
    *,
    prevalences: Iterable[AnyPrevalence] | None = None,
    threshold: float | Mapping[str, float] | None = None,
    strata: Iterable[float | str] | None = None,
    all_thresholds: bool = False,
    population: float = PEOPLE,
    unit: str | None = None,
    calibration: bool | None = None,
    training_prevalence: float | None = None,
    confidence_level: float | None = LEVEL,
    method: str | Sequence[str] | None = None,
    seed: int = SEED,
    language: str | None = None,
) -> Inline | None:
    """Write one HTML file, which works offline, where the reader drags the prevalence and watches the results move.

    Args:
        result: An `Evaluation`, `ConfusionMatrix` (combined and pooled ones too), `Curve`, `Comparison`, `GreyZone`
            or `Classes`, or a mapping from subgroups' names to curves or comparisons. An evaluation keeps its own
            options, but for those that are given here.
        path: The file to write. Without one, the page is returned for a notebook to show inline.
        prevalences: Prevalences to offer beside the study's own and the one that `result` was moved to. The page opens
            at that one, or else at the first of these.
        threshold: A cut-off fixed in advance, or a mapping from scores' names to theirs. By default, Youden's.
        strata: Cut-offs between bands of the one score, as in `Curve.strata`. Grades are bands without it.
        all_thresholds: Offer every observed score as a cut-off, for your own use. Each person's score and class can
            then be read from the file. By default the cut-offs are round numbers, at least five people apart.
        population: How many people the page starts with.
        unit: What to call them, such as "transactions".
        calibration: Whether to add the Brier score, the calibration line, a reliability diagram and a decision curve.
            The scores must be probabilities.
        training_prevalence: With `calibration`, the prevalence to shift the probabilities from before judging them.
        confidence_level: The intervals' nominal coverage. None leaves them out.
        method: Interval methods to use instead of the defaults, wherever they apply.
        seed: For the random methods.
        language: "en" or "ja".

    Raises:
        InputError: If an option does not fit the result, or the file cannot be written.
    """
    with speaking_for(result, language):
        if path is not None:
            check_destination(path, REPORT)
        question = question_of(result, confidence_level, seed, population, method, unit)
        judged = question.calibration if calibration is None else checks.flag("calibration", calibration)
        shift = question.training_prevalence if judged and training_prevalence is None else training_prevalence
        question = replace(question, calibration=judged, training_prevalence=shift)
        if isinstance(result, ConfusionMatrix) and (calibration or threshold is not None):
            raise bad_input(
                "{option} needs scores, but a ConfusionMatrix has only one cut-off. Pass a Curve.",
                option=Option("calibration" if calibration else "threshold"),
            )
        if training_prevalence is not None and not judged:
            raise bad_input(
                "{option} is used only to judge calibration. Pass {other} too.",
                option=Option("training_prevalence"),
                other=Option("calibration", True),
            )
        every = checks.flag("all_thresholds", all_thresholds)
        page = _rendered(subject(result, question, prevalences, threshold, strata, every))
        if path is None:
            return Inline(page)
        output.write(path, page.encode(), REPORT)
        return None
