"""Tables and sentences on risk models: their calibration and net benefit, and what a score adds to one."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from baserate._core.analysis import gains
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import Detail, Question
from baserate._core.estimate import Estimate, value_of
from baserate._core.evidence.added_value import AddedValue
from baserate._core.evidence.probabilities import CALIBRATION_MEASURES
from baserate._core.results import display
from baserate._core.results.calibration import benefit_grid
from baserate._formulas.table_intervals import WIDENED
from baserate._outputs.text.references import References
from baserate._outputs.text.sheet import Sheet, with_prevalence
from baserate._wording import numbers
from baserate._wording.blocks import Block, Grid
from baserate._wording.labels import label, short_label, with_interval
from baserate._wording.messages import Message, msg, sentences

# The intercept that is fitted with the slope is left to the full output, where it cannot pass for the other.
HEADLINE = CALIBRATION_MEASURES[:-1]


def _level(question: Question) -> float | None:
    return question.confidence.level if question.intervals else None


def _for_each_prevalence(sheet: Sheet, grid_of: Callable[[Finding], Grid], *, named: bool) -> Grid | None:
    """Stack the grids of the findings that have a calibration, after their score or group and their prevalence."""
    found = [(row, each) for row in sheet.rows for each in row.findings if each.calibration]
    places = named or len({each.prevalence for _, each in found}) > 1
    cells: list[Sequence[str]] = []
    for row, finding in found:
        headings, *lines = grid_of(finding).cells
        p = numbers.percent(finding.prevalence.value)
        place = str(msg("{p} (sample)", p=p)) if finding.prevalence.from_sample else p
        names = [row.name if named or len(sheet.rows) > 1 else "", place if places else ""]
        cells += [] if cells else [[sheet.corner, str(label("prevalence")), *headings]]
        cells += ([*(["", ""] if i else names), *line] for i, line in enumerate(lines))
    return Grid.filled(cells) if cells else None


def calibration_grid(sheet: Sheet) -> Grid | None:
    def grid_of(finding: Finding) -> Grid:
        found = {**finding.areas(Detail((), ("roc_auc",))), **{name: finding.calibrated[name] for name in HEADLINE}}
        texts = ("\n".join(filter(None, display.estimate_lines(*each))) for each in found.items())
        sizes = " / ".join(map(numbers.count, finding.sizes or ()))
        return Grid.filled([[sheet.people_heading, *map(str, map(label, found))], [sizes, *texts]])

    return _for_each_prevalence(sheet, grid_of, named=True)


def net_benefit_grid(sheet: Sheet, *, named: bool) -> Grid | None:
    question = sheet.analysis.question

    def grid_of(finding: Finding) -> Grid:
        assert finding.calibration is not None
        columns = finding.calibration.net_benefit_columns(np.array(question.risk_thresholds), question.interval_options)
        return benefit_grid(columns, _level(question))

    return _for_each_prevalence(sheet, grid_of, named=named) if question.risk_thresholds else None


def _gain_lines(findings: Sequence[Finding]) -> Iterator[list[str]]:
    """Yield one score's ROC areas, then its PPVs at each prevalence."""
    for i, finding in enumerate(findings):
        for name, (without, with_score, gain) in finding.gains.items():
            if name == "ppv" or not i:
                heading = with_prevalence(short_label(name), finding.prevalence) if name == "ppv" else label(name)
                ends = (gain.low, gain.high) if isinstance(gain, Estimate) else ()
                both = (with_interval(name, each) for each in (without, with_score))
                yield [str(heading), *both, with_interval(name, value_of(gain), *ends, difference=True)]


def added_value_grids(sheet: Sheet) -> list[Grid]:
    """Return the table of likelihood-ratio tests and that of gains, or neither if no predictors were given."""
    rows = [(row, row.first.added) for row in sheet.rows if row.first.added]
    headings = sheet.corner, sheet.people_heading, msg("likelihood-ratio χ²"), label("pvalue"), label("pvalue_adjusted")
    gain = display.heading_with_interval(msg("gain"), _level(sheet.analysis.question))
    tests = [list(map(str, headings))]
    lines = [list(map(str, (sheet.corner, label("measure"), msg("without it"), msg("with it"), gain)))]
    groups: dict[str | None, list[Finding]] = {}
    for row, _ in rows:
        groups.setdefault(row.first.group, []).append(row.first)
    by_group = {group: gains.adjusted_pvalues(each) for group, each in groups.items()}
    for row, added in rows:
        adjusted = by_group[row.first.group]
        pvalues = numbers.pvalue(added.pvalue), numbers.pvalue(adjusted[row.first.score]) if adjusted else ""
        tests.append([row.name, " / ".join(map(numbers.count, added.sizes)), f"{added.statistic:.2f}", *pvalues])
        lines += (["" if i else row.name, *line] for i, line in enumerate(_gain_lines(row.findings)))
    return [Grid.filled(tests), Grid.filled(lines, names=2)] if rows else []


def predictors(added: AddedValue) -> list[object]:
    """Name the given predictors, and say how each entered the model."""
    found: list[object] = []
    for name, n in added.categories.items():
        number = msg("{name} (logit)", name=name) if name in added.risks else msg("{name} (linear)", name=name)
        found.append(msg("{name} ({n} categories)", name=name, n=n) if n else number)
    return found


def _has_ppv(findings: Iterable[Finding]) -> bool:
    return any("ppv" in each.gains for each in findings)


def gain_legend(sheet: Sheet) -> Message:
    if not _has_ppv(each for row in sheet.rows for each in row.findings):
        return msg("ROC areas are corrected for fitting.")
    reading = sheet.analysis.question.gain_reading
    return msg(
        "ROC areas and PPVs are corrected for fitting, and PPVs are at a {rate} of {goal:percent}.",
        rate=short_label(reading.held),
        goal=reading.goal,
    )


def added_value_blocks(sheet: Sheet) -> Iterator[Block]:
    if added := next(filter(None, (row.first.added for row in sheet.rows)), None):
        lead = msg("What each score adds to a logistic model of {predictors:and}.", predictors=predictors(added))
        yield from (sentences([lead, gain_legend(sheet)]), *added_value_grids(sheet))


def added_value_methods(findings: Iterable[Finding], references: References, *, with_ppv: bool) -> Iterator[Message]:
    if not (found := [(each, each.added) for each in findings if each.added]):
        return
    finding, added = found[0]
    reading = finding.question.gain_reading
    yield msg(
        "Added value was assessed by comparing two logistic models: one of {predictors:and}, and one that also had "
        "the marker as a linear term. They were compared by {test}.",
        predictors=predictors(added),
        test=references.cite(msg("the likelihood-ratio test"), "pepe"),
    )
    if added.method.endswith(WIDENED):
        yield msg("Its statistic was divided by {effect}.", effect=references.cite(msg("a design effect"), "rao"))
    yield msg(
        "The models' ROC areas were corrected for fitting by {method}, with random weights in place of resampling.",
        method=references.cite(msg("Harrell's bootstrap"), "harrell"),
    )
    if with_ppv or _has_ppv(each for each, _ in found):
        yield msg(
            "So were their PPVs at a {rate} of {goal:percent}.", rate=short_label(reading.held), goal=reading.goal
        )
    if finding.question.intervals:
        yield msg(
            "The interval of a gain spans that of the paired difference and the percentiles of the refitted models, "
            "and includes 0 unless the test is significant."
        )
    if len({each.score for each, _ in found}) > 1:
        yield msg(
            "{method} adjusted p for the number of markers.", method=references.cite(msg("Holm's method"), "holm")
        )


def calibration_methods(findings: Iterable[Finding], references: References, *, smooth: bool) -> Iterator[Message]:
    if not (found := [(each, each.calibration) for each in findings if each.calibration]):
        return
    question = found[0][0].question
    yield msg(
        "The calibration intercept was estimated by logistic regression with the logit of the predicted risk as an "
        "offset, and {slope} with that logit as the predictor.",
        slope=references.cite(msg("the calibration slope"), "cox"),
    )
    yield msg("We also calculated the ratio of observed to expected events, and the Brier score.")
    if (knots := found[0][1].probabilities.knots if smooth else 0) > 2:
        spline = references.cite(msg("a restricted cubic spline"), "harrell")
        yield msg("The calibration curve was {spline} of that logit.", spline=spline)
    elif knots:
        yield msg("The data were too sparse for a spline, so the calibration curve was a line in that logit.")
    benefit = references.cite(msg("Net benefit"), "vickers")
    yield msg("{benefit} was that of treating those whose predicted risk reached the threshold.", benefit=benefit)
    if not question.intervals:
        return
    yield msg(
        "{level:percent} confidence intervals for calibration used {bootstrap}, and those for net benefit {mover}.",
        level=question.confidence.level,
        bootstrap=references.cite(msg("a Bayesian bootstrap with one extra observation in each class"), "rubin"),
        mover=references.mover(),
    )
    estimates = ((name, each.calibrated[name]) for each, _ in found for name in HEADLINE)
    if wald := dict.fromkeys(name for name, each in estimates if isinstance(each, Estimate) and each.method == "wald"):
        yield msg(
            "In the sample itself, Wald intervals were used for the {measures:and}, where the data varied no more than "
            "the regression allows.",
            measures=list(map(label, wald)),
        )
