"""What a result's page shows: an analysis, and the result's own cards, of which one may lead the page."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from baserate._core.analysis import asking
from baserate._core.analysis.analysis import Analysis, Group, Test, by_score
from baserate._core.analysis.from_results import Analysable, analyse
from baserate._core.analysis.question import Question
from baserate._core.base_rate import AnyPrevalence, as_base_rates
from baserate._core.results import bands
from baserate._core.results.bands import Bands, GreyZone
from baserate._core.results.curve import Curve
from baserate._core.results.display import Table
from baserate._core.results.post_test import PostTestTable
from baserate._outputs.report import discretion
from baserate._outputs.report.cards import Placed
from baserate._outputs.report.cut_offs import MOST_CUTS
from baserate._outputs.text.sheet import first_group
from baserate._wording import checks
from baserate._wording.messages import Message, Note, Option, bad_input, msg
from baserate.errors import InputError

_MERGED = msg("So that nobody is singled out, rare values share a band.")


@dataclass(frozen=True)
class PageContents:
    """An analysis, and the result's own `cards`, which come before those that the question asks for.

    A page of bands has no one cut-off, and so nothing but its cards and their `notes`.
    """

    analysis: Analysis
    cards: Sequence[Placed] = ()
    has_cut_off: bool = True
    notes: Sequence[Note] = ()
    warnings: Sequence[Message] = ()
    # If each group is one class against the rest: what the methods text says of the data.
    one_vs_rest: Message | None = None

    @property
    def is_for_patient(self) -> bool:
        return any(each.card.lead and each.card.lead.lines for each in self.cards)


class SuppliesPage(ABC):
    """A result that builds its own report, since it is not an analysis of one condition."""

    @abstractmethod
    def page(self, question: Question) -> PageContents: ...


def _by_value(tests: Sequence[Test], all_thresholds: bool) -> Iterator[tuple[Test, Bands]]:
    """Divide one score into its few values in each group, merging any that would single people out."""
    every = [None] * len(tests) if all_thresholds else discretion.bands(tests, MOST_CUTS)
    for test, cuts in zip(tests, every, strict=True):
        if (curve := test.first.curve) and cuts != []:
            found = bands.strata(curve.evidence, curve.base_rate, cuts)
            yield test, found if cuts is None else replace(found, about=[_MERGED])


def _between(tests: Sequence[Test], cuts: Sequence[Any]) -> Iterator[tuple[Test, Bands]]:
    for test in tests:
        try:
            if curve := test.first.curve:
                yield test, bands.strata(curve.evidence, curve.base_rate, cuts)
        except InputError:
            # A streamed group may not have been counted at these cut-offs.
            if test is tests[0]:
                raise


def _of_analysis(analysis: Analysis, cuts: Sequence[Any] | None, all_thresholds: bool) -> PageContents:
    whole, confidence = first_group(analysis), analysis.question.confidence
    point = whole[0].first.matrix
    cards = [Placed(card, whole[0]) for card in (point.cards(confidence) if point else ())]
    if cuts is not None and (len(whole) > 1 or whole[0].first.curve is None):
        raise bad_input("{option} needs one score, with both classes. Pass its Curve.", option=Option("strata"))
    for first in (test.first for test in whole):
        if first.curve and (cuts is not None or (not first.yes_no and bands.has_few_values(first.curve.evidence))):
            tests = by_score(analysis.tests)[first.score]
            divided = _by_value(tests, all_thresholds) if cuts is None else _between(tests, cuts)
            cards += (Placed(replace(found.card(confidence), lead=None), test) for test, found in divided)
    return PageContents(analysis, cards)


def _of_bands(
    found: Bands, question: Question, prevalences: Iterable[AnyPrevalence] | None, all_thresholds: bool
) -> PageContents:
    evidence, own = found.evidence, found.bands[0].matrix.base_rate
    assert evidence is not None
    moved = [own] if own.known and not own.from_sample else []
    asked = list(dict.fromkeys([*moved, *([] if prevalences is None else as_base_rates(prevalences))]))
    question = replace(question, prevalences=asked)
    groups: dict[str | None, Group] = {None: Group({evidence.name: evidence})}
    # The analysis describes the data. Its cut-off is not shown, and flags nobody so that the file tells nothing by it.
    analysis = asking.of_scores(groups, replace(question, thresholds={evidence.name: evidence.scale.nobody}))
    if found.by_value:
        if not (merged := dict(_by_value(analysis.tests, all_thresholds))):
            text = msg(
                "There are so few people that the bands would single them out. For your own use, pass {option}.",
                option=Option("all_thresholds", True),
            )
            return PageContents(asking.of_scores(groups, question), warnings=[text])
        (found,) = merged.values()
    # The prevalence brings its own notes, as it is set.
    notes = [note for note in found.after_each_result(question.confidence).notes if note not in own.notes]
    return PageContents(analysis, [Placed(found.card(question.confidence), analysis.tests[0])], False, notes)


def contents_of(
    result: Analysable | GreyZone | Table | SuppliesPage,
    question: Question,
    prevalences: Iterable[AnyPrevalence] | None,
    threshold: Any,
    cuts: Iterable[Any] | None,
    all_thresholds: bool,
) -> PageContents:
    """Return what the report of any result shows. `cuts` are the cut-offs between bands."""
    options = {"threshold": threshold, "strata": cuts, "calibration": question.calibration or None}
    if isinstance(result, SuppliesPage):
        options["prevalences"] = prevalences
        checks.unused(options, options, type(result).__name__)
        return result.page(question)
    if isinstance(result, GreyZone | PostTestTable):
        source = result.zones if isinstance(result, GreyZone) else result.source
        refused = ["threshold", "strata"] if isinstance(source, Bands) else options
        checks.unused(options, refused, "GreyZone" if isinstance(result, GreyZone) else "post_test()")
        if isinstance(source, Bands):
            return _of_bands(source, question, prevalences, all_thresholds)
        analysis = analyse(source, question, prevalences, None)
        own = (replace(card, lead=None) for card in source.cards(question.confidence))
        cards = [Bands.of_test(source).card(question.confidence), *own]
        return PageContents(analysis, [Placed(card, analysis.tests[0]) for card in cards])
    if isinstance(result, Table):
        raise bad_input(
            "Only the table of post_test() or strata() has a report. Pass the result that this one came from."
        )
    listed = None if cuts is None else checks.several(cuts)
    if isinstance(result, Curve) and listed is not None and threshold is None and not question.calibration:
        return _of_bands(bands.strata(result.evidence, result.base_rate, listed), question, prevalences, all_thresholds)
    return _of_analysis(analyse(result, question, prevalences, threshold), listed, all_thresholds)
