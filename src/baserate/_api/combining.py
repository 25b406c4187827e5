"""The entry point for two tests from separate studies."""

import math

from baserate._analysis import BaseRate, Point
from baserate._analysis.combining import CombinedPoint
from baserate._api.pairing import require_separate
from baserate._evidence.base_rate import UNKNOWN
from baserate._evidence.two_tests import RULES
from baserate._results.combined import Combined
from baserate._results.literals import CombiningRule
from baserate._results.matrix import ConfusionMatrix
from baserate._results.public import inner
from baserate._text import checks
from baserate._text.messages import bad_input, speaking


def _point(name: str, test: object) -> Point:
    if not isinstance(test, ConfusionMatrix) or isinstance(test, Combined):
        raise bad_input(
            "{name} is a {kind}, but it must be one test. Pass the result of from_counts, from_rates or at_threshold.",
            name=name,
            kind=type(test).__name__,
        )
    point = inner(test)
    for rate in ("sensitivity", "specificity"):
        if math.isnan(point.value(rate)):
            raise bad_input("Each test needs both rates. In {name}, {text}", name=name, text=point.undefined(rate))
    return point


def _prevalence(points: list[Point]) -> BaseRate:
    """A study's own says nothing of the programme."""
    given = list(dict.fromkeys(p.prevalence for p in points if p.prevalence.known and not p.prevalence.cohort))
    if len(given) > 1:
        raise bad_input(
            "The tests are at prevalences of {a:percent} and {b:percent}, but a programme has one. Combine them first, "
            "then call at_prevalence().",
            a=given[0].value,
            b=given[1].value,
        )
    return given[0] if given else UNKNOWN


def combine(
    first: ConfusionMatrix,
    second: ConfusionMatrix,
    *,
    rule: CombiningRule,
    separate: bool = False,
    language: str | None = None,
) -> Combined:
    """Two tests from separate studies, taken to err independently. For the same subjects, use `Comparison.combined`.

    Args:
        first: The test that everybody takes.
        second: The test for those whom the first does not settle.
        rule: "and" calls positive those who are on both tests, and "or" those who are on either.
        separate: As in `difference`.
        language: "en" or "ja", for the errors and warnings of this call.

    Examples:
        >>> screen = br.from_rates(sensitivity=0.9, specificity=0.8)
        >>> both = br.combine(screen, br.from_rates(sensitivity=0.95, specificity=0.9), rule="and").at_prevalence(0.01)
        >>> round(both.ppv, 3), round(both.worst_case.ppv, 3)
        (0.302, 0.079)
    """
    with speaking(language):
        points = [_point("first", first), _point("second", second)]
        ours, theirs = (point.table for point in points)
        same = not ours.sample_id.fingerprints.isdisjoint(theirs.sample_id.fingerprints)
        # One test that is taken twice has the same sampling error both times.
        repeated = ours.cells == theirs.cells
        if not repeated:
            require_separate(ours.sample_id, theirs.sample_id, separate, "compare().combined()")
        found = CombinedPoint.from_points(
            points, checks.choice("rule", rule, RULES), _prevalence(points), shared=same or repeated
        )
        return Combined(found)
