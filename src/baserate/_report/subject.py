"""From any result to what its page shows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from baserate._analysis import Analysis, CurveAt, Finding, Question, Test, asking, discretion, post_test
from baserate._analysis.analysis import Group
from baserate._analysis.classes import ClassesAt
from baserate._analysis.combining import CombinedPoint
from baserate._analysis.grey_zone import Zones
from baserate._analysis.pooling import PooledPoint
from baserate._analysis.post_test import PostTest
from baserate._api.analyse import Result, analyse
from baserate._report import panels
from baserate._report.cutoffs import MOST_CUTS
from baserate._report.panels import Panel
from baserate._results.classes import Classes
from baserate._results.grey_zone import GreyZone
from baserate._results.prevalence import AnyPrevalence, base_rates
from baserate._results.public import inner
from baserate._tables.classes import listed
from baserate._text import checks
from baserate._text.messages import Message, Option, bad_input, msg


def _bands(analysis: Analysis, whole: Finding, strata: Sequence[Any] | None, all_thresholds: bool) -> PostTest | None:
    """Unasked, grades are bands as they stand, but for those that would single people out."""
    if whole.curve is None or (strata is None and (whole.yes_no or not post_test.has_few_values(whole.curve.evidence))):
        return None
    if strata is None and not all_thresholds:
        strata = discretion.bands([test for test in analysis.tests if test.first.score == whole.score], MOST_CUTS)
        if strata == []:
            return None
    return post_test.strata(whole.curve, strata)


@dataclass(frozen=True)
class Subject:
    """`panels` come before any that the analysis's question asks for. With `classes`, each group is one of them."""

    analysis: Analysis
    panels: Sequence[Panel] = field(default_factory=list)
    classes: ClassesAt | None = None
    warnings: Sequence[Message] = ()
    all_thresholds: bool = False

    @property
    def of_classes(self) -> bool:
        return self.classes is not None

    @classmethod
    def of(cls, analysis: Analysis, strata: Sequence[Any] | None, all_thresholds: bool) -> "Subject":
        whole = [test.first for test in analysis.tests if test.first.group == analysis.tests[0].first.group]
        point, found = whole[0].point, []
        if isinstance(point, CombinedPoint):
            found.append(panels.of_two_tests(point, analysis))
        if isinstance(point, PooledPoint):
            found += panels.of_pooled(point, analysis.question.confidence)
        if strata is not None and (len(whole) > 1 or whole[0].curve is None):
            raise bad_input("{option} needs one score, with both classes. Pass its Curve.", option=Option("strata"))
        for each in whole:
            if (results := _bands(analysis, each, strata, all_thresholds)) is not None:
                found.append(panels.of_results(results, analysis, each))
        return cls(analysis, found, all_thresholds=all_thresholds)


def _of_zones(zones: Zones, question: Question, prevalences: Iterable[AnyPrevalence] | None) -> Subject:
    curve: CurveAt = zones.curve
    asked = [
        *([] if curve.prevalence.cohort else [curve.prevalence]),
        *([] if prevalences is None else base_rates(prevalences)),
    ]
    question = replace(question, prevalences=list(dict.fromkeys(asked)), aim=zones.aims[1])
    analysis = asking.of_scores({None: Group({curve.evidence.name: curve.evidence})}, question)
    warning = msg(
        "The card “What each result means” has the three zones. The rest of this page takes one cut-off at a time. At "
        "the rule-in one, where it opens, the grey zone counts as negative."
    )
    return Subject(analysis, [panels.of_results(zones.results, analysis, analysis.tests[0].first)], warnings=[warning])


def _of_classes(found: ClassesAt, question: Question) -> Subject:
    """Each class against the rest, starting at its share in the mix."""
    question = replace(question, unit=question.unit or str(msg("rows")))
    points = {str(found.names[place]): found.point(place) for place in listed(found) if place in found.present}
    tests = [
        Test(Finding(question, None, name, point.prevalence, None, None, point), []) for name, point in points.items()
    ]
    analysis = Analysis(question, tests)
    return Subject(analysis, [panels.of_classes(found, analysis)], found)


def subject(
    result: Result | Classes | GreyZone,
    question: Question,
    prevalences: Iterable[AnyPrevalence] | None,
    threshold: Any,
    strata: Iterable[Any] | None,
    all_thresholds: bool,
) -> Subject:
    options = {"threshold": threshold, "strata": strata, "prevalences": prevalences}
    if isinstance(result, Classes):
        checks.unused(options | {"calibration": question.calibration or None}, [*options, "calibration"], "Classes")
        return _of_classes(inner(result), question)
    if isinstance(result, GreyZone):
        checks.unused(options, ["threshold", "strata"], "GreyZone")
        return replace(_of_zones(inner(result), question, prevalences), all_thresholds=all_thresholds)
    bands = None if strata is None else checks.several(strata)
    return Subject.of(analyse(result, question, prevalences, threshold), bands, all_thresholds)
