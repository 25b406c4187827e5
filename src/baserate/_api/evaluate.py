"""The whole job in one call."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from baserate._analysis import Analysis, Confidence, CurveAt, Finding, Question, asking, gate
from baserate._analysis.curve import MIN_SPECIFICITY, names_a_span, span_of
from baserate._analysis.question import POPULATION
from baserate._analysis.requirement import Requirement
from baserate._api import alerts, asks
from baserate._api.decisions import Applied
from baserate._api.inputs import Gathering, alarming, announce, fixed_thresholds, grade
from baserate._api.panels import cut_offs_of, groups_of
from baserate._data import scores as counting
from baserate._data.columns import FileOptions
from baserate._data.inputs import Inputs
from baserate._data.rows import LeftOut, lacks_a_class
from baserate._data.scores import CountedData
from baserate._results.decision import Decision
from baserate._results.evaluation import Evaluation, Spoken
from baserate._results.literals import Alternative, Criterion, LowerBound, UpperBound
from baserate._results.prevalence import AnyPrevalence, base_rate
from baserate._text import checks
from baserate._text.messages import Message, Option, bad_input, current_language, msg, sentences, speaking
from baserate._text.note import Note, warn
from baserate._text.output import PathLike
from baserate.errors import BaserateWarning, InputError, InputWarning, SampleWarning

# Every pair is compared, and these make 124,750.
MOST_SCORES = 500
_SCORES_IN_AN_ERROR = 5


def _named(argument: str, given: Any, inputs: Inputs, alone: str) -> dict[str, Any]:
    """One column or several, under their names."""
    if inputs.data is None and hasattr(given, "columns"):
        given = {name: given[name] for name in getattr(given, "column_names", given.columns)}
    several = isinstance(given, list | tuple)
    if isinstance(given, Mapping) and all(isinstance(name, str) for name in given):
        return dict(given)
    if isinstance(given, Mapping) or (several and inputs.data is None and given and np.size(given[0]) > 1):
        raise bad_input(
            "{option} has several columns, so each needs a name in text, as in {{'old': a, 'new': b}}.",
            option=Option(argument),
        )
    if inputs.data is None:
        return {alone: given}
    if several:
        return {str(name): name for name in given}
    return {given if isinstance(given, str) else alone: given}


def _scores(given: Any, inputs: Inputs) -> dict[str, Any]:
    scores = _named("y_score", given, inputs, "score")
    if inputs.data is not None and isinstance(given, list | tuple):
        for name, times in Counter(map(str, given)).items():
            if times > 1:
                raise bad_input(
                    "{name:quote} is given more than once in {option}. Give it once.",
                    name=name,
                    option=Option("y_score"),
                )
    if not 1 <= len(scores) <= MOST_SCORES:
        raise bad_input(
            "{option} names {n:count} scores, but one run takes from 1 to {most}. Split them over several.",
            option=Option("y_score"),
            n=len(scores),
            most=MOST_SCORES,
        )
    return scores


def _about(finding: Finding, note: Note | None) -> Message:
    return msg("{name}: {text}", name=finding.score, text=note)


def _require_curves(data: CountedData, columns: Mapping[str, str], question: Question, label: str) -> None:
    """One class is enough for a cut-off that is fixed, unless the other may be among the rows that were left out."""
    for name, column in columns.items():
        score = data.whole[column]
        positives, negatives = score.tally.n_positive, score.tally.n_negative
        if positives and negatives:
            continue
        fixed = name in question.thresholds or (score.is_yes_no and question.aim is None)
        lost = score.flow.left_out if score.flow else LeftOut()
        # An empty label often means a negative.
        hidden = lost.negative + lost.unlabelled if positives else lost.positive
        if hidden or not fixed:
            raise lacks_a_class(label, has_positives=bool(positives))
        if question.calibration:
            checks.unused({"calibration": True}, ["calibration"], msg("data of one class"))


def _require_a_cut_off(analysis: Analysis) -> None:
    """A goal that no score can meet at the prevalences asked about is an error. Any lesser miss is a note."""
    whole = [test for test in analysis.tests if test.first.group is None]
    asked = [finding for test in whole for finding in test.asked or test.findings]
    if not all(finding.refusal for finding in asked):
        return
    firsts = [test.asked[0] if test.asked else test.first for test in whole[:_SCORES_IN_AN_ERROR]]
    raise InputError(sentences([_about(each, each.refusal) for each in firsts]) if len(whole) > 1 else asked[0].refusal)


def _cautions(finding: Finding, curve: CurveAt) -> Iterator[tuple[Note, type[BaserateWarning]]]:
    yield from ((note, InputWarning) for note in alarming(curve.evidence.notes))
    if curve.doubt:
        yield curve.doubt.note, SampleWarning
    if finding.point:
        yield from ((note, SampleWarning) for note in finding.point.remarks if note.code == "goal_not_assured")


def _warn_of_the_whole_sample(analysis: Analysis) -> None:
    """A warning for each of thousands of groups would help nobody, so those are left to the notes."""
    announce(note for note in analysis.remarks if note.group is None)
    several = len(analysis.scores) > 1
    cautions = [
        (Note(note.code, str(_about(finding, note) if several else note)), kind)
        for finding in analysis.findings
        if finding.group is None and finding.curve
        for note, kind in _cautions(finding, finding.curve)
    ]
    for note, kind in dict.fromkeys(cautions):
        warn(note, kind)


def evaluate(
    y_true: Any,
    y_score: Any,
    *,
    data: Any = None,
    by: Any = None,
    exact_groups: bool | None = None,
    prevalences: Iterable[AnyPrevalence] | None = None,
    population: float | None = None,
    unit: str | None = None,
    threshold: float | str | Mapping[str, float | str] | None = None,
    criterion: Criterion | None = None,
    cost_ratio: float | None = None,
    at_sensitivity: float | None = None,
    at_specificity: float | None = None,
    at_ppv: float | None = None,
    at_npv: float | None = None,
    at_positive_rate: float | None = None,
    bound: LowerBound | UpperBound | None = None,
    miss_cost: Any = None,
    alert_cost: float | None = None,
    derive_on: Any = None,
    decision: Decision | PathLike | None = None,
    require: str | Iterable[str] | None = None,
    min_specificity: float = MIN_SPECIFICITY,
    min_sensitivity: float | None = None,
    alternative: Alternative = "two-sided",
    margin: float | Mapping[str, float] | None = None,
    agreement: bool = False,
    calibration: bool = False,
    training_prevalence: float | None = None,
    intervals: bool = True,
    confidence_level: float = 0.95,
    method: str | Sequence[str] | None = None,
    seed: int = 0,
    pos_label: Any = None,
    neg_label: Any = None,
    lower_is_positive: bool | Mapping[str, bool] | None = None,
    sample_weight: Any = None,
    frequency: Any = None,
    cluster: Any = None,
    per_cluster: bool = False,
    unverified: str | None = None,
    order: Any = None,
    indeterminate: Any = None,
    nan_policy: str | None = None,
    missing_values: Any = None,
    thresholds: Iterable[float] | None = None,
    stream: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    full: bool = False,
    language: str | None = None,
) -> Evaluation:
    """All that `baserate evaluate` gives: each score's cut-off, measures and areas, and each pair's differences.

    Options that are not listed here are those of `from_scores` and `compare`.

    Args:
        y_true: The labels; with `data`, a column's name.
        y_score: One score, or a data frame or mapping of several. With `data`, a name or a list of up to 500.
        by: What to group by, in the same forms. Several columns are crossed, into at most 10,000 groups.
        exact_groups: For names of groups and clusters that only look alike, such as M and m, which are otherwise
            refused. False merges them. True keeps every spelling apart, and takes a text such as NA as a name.
        prevalences: Where to express the results, beside the sample's own prevalence.
        population: How many people to count the expected cells and costs in; by default 10,000.
        unit: What to call them, such as "transactions".
        threshold: Cut-offs fixed in advance: one for all, or a mapping from names. The others are chosen from the data,
            in each group and at each prevalence, by Youden's J unless one of the next options says otherwise.
        criterion: As in `Curve.best_threshold`.
        cost_ratio: As there. Alone, it means the criterion "cost".
        at_sensitivity: Choose the cut-off for at least this sensitivity.
        at_specificity: Or for this specificity.
        at_ppv: Or for this PPV.
        at_npv: Or for this NPV.
        at_positive_rate: Or for flagging at most this share.
        bound: With one of those five, "estimate" or "lower" as in `Curve.at_ppv`; for the last, "upper".
        miss_cost: As in `from_scores`. With `alert_cost`, it gives the expected costs, and the cheapest cut-off
            unless another option settles that.
        alert_cost: What every alert costs, true or false.
        derive_on: The rows to choose the cut-offs in, as `{"cohort": "training"}` or, without `data`, as booleans.
            All the results are then those of the other rows, at the locked cut-offs; these rows become a last group.
        decision: A stored decision, or its file. It fixes its score's cut-off and direction. Without `prevalences`,
            the data and each group are shown as they happened.
        require: Conditions such as "ppv.low>=0.5", which decide the result's `passed`. They are judged at
            `prevalences`, or else at each group's own. One that cannot fail is an error.
        min_specificity: Where the partial ROC area ends.
        min_sensitivity: Or take that area over the sensitivities from this one up.
        alternative: For each score against every later one, as in `Comparison.difference`. With one score, for each
            group against every later one.
        margin: For non-inferiority, as there: one for the ROC area, sensitivity and specificity, or a mapping from
            measures.
        agreement: The label is a comparator, and no gold standard. Give percent agreement, and nothing predictive.
        calibration: Whether to judge the scores as probabilities.
        training_prevalence: Judge them after shifting them from this prevalence.
        intervals: False gives the estimates alone.
        confidence_level: The intervals' nominal coverage.
        method: Interval methods to use instead of the defaults, wherever they apply.
        seed: For the random methods.
        full: Print every measure, with the methods' names, in place of the short answer.
        language: "en" or "ja", for this call and for whatever is printed or drawn from its result.

    Examples:
        >>> e = br.evaluate([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1], prevalences=[0.1], threshold=3)
        >>> [row["value"] for row in e.to_dicts() if row["measure"] == "ppv"]
        [0.75, 0.25]
    """
    with speaking(language):
        inputs = Inputs(data, FileOptions(encoding, separator, decimal, sheet), missing_values)
        label, scores = inputs.category("y_true", y_true), _scores(y_score, inputs)
        hypothesis = asks.hypothesis(alternative, margin, compared=len(scores) > 1 or by is not None)
        if not checks.flag("intervals", intervals):
            checks.unused({"method": method or None}, ["method"], Option("intervals", False))
        columns = {name: inputs.number(name, column) for name, column in scores.items()}
        grouping = {} if by is None else _named("by", by, inputs, "by")
        groups = [(name, inputs.category(name, column)) for name, column in grouping.items()]
        gathering = Gathering(
            pos_label, neg_label, sample_weight, frequency, nan_policy, cluster, per_cluster, unverified, miss_cost
        )
        roles = gathering.roles(inputs, label, columns, lower_is_positive, groups)
        exact_groups = None if exact_groups is None else checks.flag("exact_groups", exact_groups)
        if exact_groups and by is None and cluster is None and derive_on is None:
            checks.unused({"exact_groups": True}, ["exact_groups"], msg("a single group"))
        derivation = asks.derivation(derive_on, inputs)
        roles = replace(roles, exact_groups=exact_groups, derive_on=derivation, one_class_will_do=derivation is None)
        grade(inputs, columns, order, indeterminate)
        fixed = fixed_thresholds(threshold, scores)
        asked, remarks = list(dict.fromkeys(map(base_rate, checks.several(prevalences)))), []
        if decision is not None:
            applied = Applied.of(decision, columns)
            roles, fixed = applied.roles(roles, inputs, fixed), fixed | applied.threshold
            remarks = applied.notes(named=data is not None or list(scores) != ["score"])
        fixed_by = None if len(fixed) < len(scores) else "threshold" if decision is None else "decision"
        if np.isscalar(thresholds):
            raise bad_input(
                "thresholds lists the cut-offs to count while streaming. To fix the cut-off, pass {option}.",
                option=Option("threshold", thresholds),
            )
        constraints = dict(
            zip(asks.CONSTRAINTS, (at_sensitivity, at_specificity, at_ppv, at_npv, at_positive_rate), strict=True)
        )
        choosing = {"criterion": criterion, "cost_ratio": cost_ratio, "bound": bound, **constraints}
        question = Question(
            prevalences=asked,
            confidence=Confidence.of(confidence_level, method, seed),
            intervals=intervals,
            population=checks.positive("population", POPULATION if population is None else population),
            unit=unit,
            named_span=span_of(min_specificity, min_sensitivity)
            if names_a_span(min_specificity, min_sensitivity)
            else None,
            hypothesis=hypothesis,
            thresholds=fixed,
            alert_cost=asks.alert_cost(alert_cost, miss_cost),
            aim=asks.aim(choosing | {"derive_on": derive_on, "alert_cost": alert_cost}, fixed_by),
            requirements=tuple(map(Requirement.of, checks.several(require))),
            calibration=checks.flag("calibration", calibration) or training_prevalence is not None,
            training_prevalence=training_prevalence,
            agreement=checks.flag("agreement", agreement),
            judges_decision=decision is not None,
        )
        if population is None:
            asks.require_population(question)
        named = [*fixed.values(), *(checks.number("thresholds", each) for each in checks.several(thresholds))]
        lent, by_column = partial(cut_offs_of, roles, columns, question), {columns[k]: t for k, t in fixed.items()}
        counted = counting.count(inputs, roles, named, stream, lent, by_column)
        question = replace(question, derivation=counted.derivation, groups_share_clusters=counted.groups_share_clusters)
        if counted.queue:
            analysis = alerts.analysis_of([counted.queue], roles, columns, question, [*remarks, *counted.notes])
        else:
            _require_curves(counted, columns, question, roles.label)
            evidence, notes = groups_of(counted, roles, columns, fixed)
            analysis = asking.of_scores(evidence, question, [*remarks, *counted.notes, *notes])
            analysis = alerts.beside(analysis, counted.queues, roles, columns, question)
        asks.require_margins(analysis, every=isinstance(margin, Mapping))
        if groups and question.requirements:
            asks.require_groups(analysis, nan_policy)
        _require_a_cut_off(analysis)
        _warn_of_the_whole_sample(analysis)
        verdict = gate.verdict(analysis)
        for failure in verdict.failures[:1] if verdict else ():
            warn(failure, BaserateWarning)
        return Evaluation(Spoken(analysis, current_language(), checks.flag("full", full), verdict))
