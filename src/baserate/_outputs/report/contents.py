"""What a result's page shows: an analysis, and the cards that Python lays out beside it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from baserate._core.analysis import asking, gains, gate, records
from baserate._core.analysis.analysis import Analysis, Group
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.from_results import Analysable, analyse
from baserate._core.analysis.question import Detail, Question
from baserate._core.base_rate import AnyPrevalence, BaseRate, as_base_rates
from baserate._core.estimate import columns_of, value_of
from baserate._core.results import bands, display
from baserate._core.results.bands import Bands, GreyZone
from baserate._core.results.display import Card, CardContent
from baserate._outputs.report import cut_offs, discretion
from baserate._outputs.report.curves import DETAIL
from baserate._outputs.report.cut_offs import MOST_CUTS
from baserate._outputs.text import differences, risk_models
from baserate._outputs.text.methods import Methods
from baserate._outputs.text.references import References
from baserate._outputs.text.sheet import Sheet, first_group, measure_heading
from baserate._wording import checks
from baserate._wording.messages import Message, Option, bad_input, msg, sentences

_AS_RUN = msg("As the analysis was run; the controls do not change it")


def _about(finding: Finding, analysis: Analysis) -> list[object]:
    return [finding.score, analysis.name_of(finding.group) if len(analysis.groups) > 1 else None]


def _costs(finding: Finding, analysis: Analysis) -> Card:
    point = finding.matrix
    assert point is not None and point.typed_threshold is not None

    def at(prevalence: BaseRate) -> CardContent:
        there = replace(finding, prevalence=prevalence, matrix=point.at_prevalence(prevalence))
        both = {"apparent": there.costs(), "corrected": there.costs(corrected=True)}
        names = {name: measure_heading(name, there.question) for name in both["apparent"]}
        place = {**prevalence.columns, "threshold": point.typed_threshold}
        rows = [
            {**place, "measure": name, **columns_of(each if kind == "apparent" else value_of(each)), "estimate": kind}
            for kind, costs in both.items()
            for name, each in costs.items()
        ]
        return [display.measure_grid("", both["apparent"], both["corrected"], names, methods=False)], rows

    about = [finding.cut_off_text_in_print, *_about(finding, analysis)[1:]]
    return Card("costs", msg("Money"), about, at=at, cut_off=(finding.score, point.typed_threshold))


def cards_of(analysis: Analysis) -> Iterator[Card]:
    """Yield the cards on requirements, costs, agreement and groups, where the analysis has them."""
    whole = [test.asked[0] if test.asked else test.first for test in first_group(analysis)]
    if verdict := gate.verdict(analysis):
        yield Card("requirements", msg("Requirements"), [_AS_RUN], (verdict.lines(), []))
    if analysis.question.given:
        sheet, writer = Sheet.of(analysis, Detail((), ())), Methods(analysis, DETAIL, References(numbered=False))
        shown = list(risk_models.added_value_blocks(sheet))
        rows = [row for section in analysis.sections for row in gains.rows(section.findings)]
        yield Card("added", msg("Added value"), [_AS_RUN], (shown, rows), methods=list(writer.added_value()))
    for test in first_group(analysis):
        marked = {each.typed_threshold: replace(test.first, matrix=each) for each in cut_offs.marked(test)}
        yield from (_costs(finding, analysis) for finding in marked.values() if finding.costs())
    if len(whole) == 2 and (joint := analysis.joint_tables(whole[0].group)):
        about = [*(each.cut_off_text_in_print for each in whole), *_about(whole[0], analysis)[1:]]
        grid = differences.joint_grid(joint[0], whole[0])
        yield Card("joint", msg("How the two tests agree"), about, ([grid], list(joint[0].rows())))
    if between := [] if analysis.is_series else analysis.between(DETAIL):
        blocks = [
            differences.grid(between, analysis, differences.P_VALUES),
            sentences(differences.p_value_sentences(between, analysis)),
        ]
        fixed = [each.cut_off_text_in_print for each in whole if each.is_fixed_for("sensitivity")]
        about = [*(fixed or analysis.scores), msg("at any prevalence")]
        yield Card("between", msg("Between groups"), about, (blocks, records.of_contrasts(analysis, between)))


def _bands(analysis: Analysis, whole: Finding, cuts: Sequence[Any] | None, all_thresholds: bool) -> Bands | None:
    """Divide a score into bands at `cuts`, or else into its few values, merging any that would single people out."""
    if whole.curve is None or (cuts is None and (whole.yes_no or not bands.has_few_values(whole.curve.evidence))):
        return None
    if cuts is None and not all_thresholds:
        cuts = discretion.bands([test for test in analysis.tests if test.first.score == whole.score], MOST_CUTS)
        if cuts == []:
            return None
    return bands.strata(whole.curve.evidence, whole.curve.base_rate, cuts)


@dataclass(frozen=True)
class PageContents:
    """An analysis, and the result's own `cards`, which come before those that the question asks for."""

    analysis: Analysis
    cards: Sequence[Card] = ()
    warnings: Sequence[Message] = ()
    # If each group is one class against the rest: what the methods text says of the data.
    one_vs_rest: Message | None = None


class SuppliesPage(ABC):
    """A result that builds its own report, since it is not an analysis of one condition."""

    @abstractmethod
    def page(self, question: Question) -> PageContents: ...


def _of_analysis(analysis: Analysis, cuts: Sequence[Any] | None, all_thresholds: bool) -> PageContents:
    whole = [test.first for test in first_group(analysis)]
    question, point = analysis.question, whole[0].matrix
    cards = point.cards(question.population, question.confidence) if point else []
    if cuts is not None and (len(whole) > 1 or whole[0].curve is None):
        raise bad_input("{option} needs one score, with both classes. Pass its Curve.", option=Option("strata"))
    for each in whole:
        if found := _bands(analysis, each, cuts, all_thresholds):
            cards.append(found.card(_about(each, analysis), question.confidence))
    return PageContents(analysis, cards)


def _of_grey_zone(zone: GreyZone, question: Question, prevalences: Iterable[AnyPrevalence] | None) -> PageContents:
    own = zone.rule_in.base_rate
    asked = [*([] if own.from_sample else [own]), *([] if prevalences is None else as_base_rates(prevalences))]
    question = replace(question, prevalences=list(dict.fromkeys(asked)), rule=zone.rule_for_ruling_in)
    analysis = asking.of_scores({None: Group({zone.evidence.name: zone.evidence})}, question)
    warning = msg(
        "The card “What each result means” has the three zones. The rest of this page takes one cut-off at a time. At "
        "the rule-in one, where it opens, the grey zone counts as negative."
    )
    return PageContents(analysis, [zone.zones.card([zone.evidence.name], question.confidence)], [warning])


def contents_of(
    result: Analysable | GreyZone | SuppliesPage,
    question: Question,
    prevalences: Iterable[AnyPrevalence] | None,
    threshold: Any,
    cuts: Iterable[Any] | None,
    all_thresholds: bool,
) -> PageContents:
    """Return what the report of any result shows. `cuts` are the cut-offs between bands."""
    options = {"threshold": threshold, "strata": cuts, "prevalences": prevalences}
    if isinstance(result, SuppliesPage):
        options["calibration"] = question.calibration or None
        checks.unused(options, options, type(result).__name__)
        return result.page(question)
    if isinstance(result, GreyZone):
        checks.unused(options, ["threshold", "strata"], "GreyZone")
        return _of_grey_zone(result, question, prevalences)
    analysis = analyse(result, question, prevalences, threshold)
    return _of_analysis(analysis, None if cuts is None else checks.several(cuts), all_thresholds)
