"""Combining two tests from separate studies, and the chart of what a second test does."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from baserate._core.analysis.from_results import Level, in_language_of, question_of
from baserate._core.base_rate import UNKNOWN, BaseRate
from baserate._core.estimate import Confidence
from baserate._core.evidence.two_tests import RULES
from baserate._core.results.combined import Combined
from baserate._core.results.display import estimate_text
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import RATES, CombiningRule
from baserate._core.results.separate import require_separate
from baserate._outputs.figures import charts, contents
from baserate._outputs.figures.charts import BLUE, GREEN, GREY, PURPLE, VERMILION, Chart, Series
from baserate._outputs.figures.overview import draw_on, require_type
from baserate._wording import checks
from baserate._wording.labels import label, short_label
from baserate._wording.messages import bad_input, msg, speaking

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLES = {
    "combined": (BLUE, "solid"),
    "if_independent": (VERMILION, "dash"),
    "worst_case": (PURPLE, "dash"),
    "best_case": (GREEN, "dash"),
    "first": (GREY, "solid"),
}


def _require_test(name: str, test: object) -> ConfusionMatrix:
    if not isinstance(test, ConfusionMatrix):
        raise bad_input(
            "{name} is a {kind}, but it must be one test. Pass the result of from_counts, from_rates or at_threshold.",
            name=name,
            kind=type(test).__name__,
        )
    for rate in RATES:
        if math.isnan(test.value(rate)):
            raise bad_input("Each test needs both rates. In {name}, {text}", name=name, text=test.undefined(rate))
    return test


def _prevalence(points: list[ConfusionMatrix]) -> BaseRate:
    """Return the prevalence that the tests were moved to, if any. A study's own prevalence is not used."""
    given = list(dict.fromkeys(p.base_rate for p in points if p.base_rate.known and not p.base_rate.from_sample))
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
        points = [_require_test("first", first), _require_test("second", second)]
        ours, theirs = (point.table for point in points)
        same = not ours.sample_id.fingerprints.isdisjoint(theirs.sample_id.fingerprints)
        # One test that is taken twice has the same sampling error both times.
        repeated = ours.cells == theirs.cells
        if not repeated:
            require_separate(ours.sample_id, theirs.sample_id, separate, "compare().combined()")
        return Combined.of_separate_studies(
            points, checks.choice("rule", rule, RULES), _prevalence(points), shared=same or repeated
        )


def chart(each: Sequence[Combined], name: str, confidence: Confidence | None) -> Chart:
    """Chart PPV or NPV against prevalence. `each` is the result at each prevalence; the legend gives the first."""
    found, marks = each[0], [point.base_rate.value for point in each if point.base_rate.known]
    # Only PPV gets a log axis, since NPV changes only where the condition is common.
    start, series = charts.log_start(marks) if name == "ppv" else None, []
    for slot, (key, (heading, point)) in enumerate(found.named_matrices().items()):
        line = charts.measure_against_prevalence(point, name, confidence if key == "combined" else None, start)
        text = str(heading)
        if marks:
            text = contents.named(text, estimate_text(name, point.estimates([name], confidence)[name]))
        series.append(Series.of(text, line, *_STYLES[key], slot))
    remarks = [
        *([msg("At a prevalence of {p:percent}", p=marks[0])] if marks else []),
        contents.interval_remark(
            confidence, numbers=bool(marks) and found.table.has_intervals, bands=charts.has_bands(series)
        ),
        *found.table.captions,
    ]
    return Chart(
        str(msg("{measure} with a second test", measure=short_label(name))),
        str(label("prevalence")),
        str(label(name)),
        series + charts.prevalence_lines(marks, 1, bool(start)),
        "log" if start else "prevalence",
        remarks=remarks,
        y_in_percent=True,
    )


def combined(
    result: Combined,
    measure: Literal["ppv", "npv"] = "ppv",
    *,
    confidence_level: Level = "auto",
    seed: int | None = None,
    ax: "Axes | None" = None,
    language: str | None = None,
) -> "Axes":
    """A predictive value against prevalence: of two tests together, under other assumptions, and of the first alone."""
    with in_language_of(result, language):
        require_type(result, Combined)
        name = checks.choice("measure", measure, ("ppv", "npv"))
        return draw_on(chart([result], name, question_of(result, confidence_level, seed).interval_options), ax)
