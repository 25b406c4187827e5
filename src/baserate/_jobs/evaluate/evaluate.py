"""`evaluate`: checking its options, and analysing the data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np

from baserate._core.analysis import asking
from baserate._core.analysis.analysis import Analysis
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import Question, Requirement
from baserate._core.base_rate import AnyPrevalence, as_base_rate
from baserate._core.estimate import Confidence, Hypothesis
from baserate._core.evidence.costs import COSTS
from baserate._core.evidence.rules import NO_AMOUNTS, best_rule, goal_rule, refuse_bound_without_goal
from baserate._core.evidence.score import partial_range
from baserate._core.from_rows import fixed_thresholds, notes_to_warn_of, roles_of, warn_of_notes
from baserate._core.results.curve import Curve
from baserate._core.results.decision import Decision, decision_to_apply
from baserate._core.results.names import DIFFERENCES, OTHER_NAMES, Alternative, Criterion, LowerBound, UpperBound
from baserate._formulas.thresholds import Rule
from baserate._jobs.evaluate.evaluation import Evaluation
from baserate._reading.request import FileOptions, Roles
from baserate._reading.scale import Grading
from baserate._reading.sources import Inputs
from baserate._reading.spelling import fold
from baserate._wording import checks
from baserate._wording.labels import label, with_interval
from baserate._wording.messages import Message, Note, Option, bad_input, msg, sentences, speaking, warn
from baserate._writing import PathLike
from baserate.errors import BaserateWarning, InputError, InputWarning, SampleWarning

CONSTRAINTS = ("at_sensitivity", "at_specificity", "at_ppv", "at_npv", "at_positive_rate")
# A margin that names no measure is for these, whose units are alike at any prevalence.
_USUAL_MARGINS = ("roc_auc", "sensitivity", "specificity")

# Every pair of scores is compared, and this many make 124,750 pairs.
MOST_SCORES = 500
_SCORES_IN_AN_ERROR = 5


def _alert_cost(given: Any, miss_cost: Any) -> float | None:
    if given is not None and miss_cost is None:
        raise InputError(NO_AMOUNTS)
    if given is None:
        checks.needs({"miss_cost": miss_cost}, Option("alert_cost"))
    return None if given is None else checks.positive("alert_cost", given)


def _rule(given: Mapping[str, Any], fixed_by: str | None) -> Rule | None:
    """Build the rule for choosing cut-offs, if one was named. `fixed_by` is any option that fixed them all."""
    criteria = ["criterion", "cost_ratio"]
    if fixed_by:
        checks.unused(given, [*criteria, *CONSTRAINTS, "bound", "derive_on"], Option(fixed_by))
        return None
    if name := next((name for name in reversed(CONSTRAINTS) if given[name] is not None), None):
        checks.unused(given, [*criteria, *(other for other in CONSTRAINTS if other != name)], Option(name))
        return goal_rule(name.removeprefix("at_"), checks.share(name, given[name]), given["bound"] or "estimate")
    refuse_bound_without_goal(given["bound"], CONSTRAINTS)
    if given["alert_cost"] is not None and given["criterion"] in (None, "cost"):
        return best_rule("cost", given["cost_ratio"], given["alert_cost"])
    if any(given[name] is not None for name in criteria):
        return best_rule(given["criterion"] or "cost", given["cost_ratio"])
    return None


def _hypothesis(alternative: str | None, margin: Any, *, compared: bool) -> Hypothesis:
    given = margin if isinstance(margin, Mapping) else dict.fromkeys(_USUAL_MARGINS, margin)
    margins = {checks.choice("margin", OTHER_NAMES.get(name, name), DIFFERENCES): m for name, m in given.items()}
    found = Hypothesis.of(alternative, margins)
    if not compared:
        named = {"alternative": alternative, "margin": found.margins or None}
        checks.unused(named, named, msg("a single score"))
    return found


def _require_margins(analysis: Analysis, *, every: bool) -> None:
    """Refuse a margin that nothing would be tested against. Without `every`, one of its measures is enough."""
    named = dict(analysis.question.hypothesis.margins)
    compared = analysis.scores_compared_in if len(analysis.scores) > 1 else analysis.groups_compared_in
    idle = [name for name in named if name not in compared]
    if idle and (every or len(idle) == len(named)):
        raise bad_input(
            "{option} is for {measure}, but nothing is compared in that. Rates are compared only at cut-offs that "
            "{fixed} or {derived} settled in advance.",
            option=Option("margin"),
            measure=label(idle[-1]),
            fixed=Option("threshold"),
            derived=Option("derive_on"),
        )


def _require_population(question: Question) -> None:
    """Refuse a requirement on the data's own costs, since the default population would be taken for theirs."""
    for wanted in question.requirements:
        if wanted.measure in COSTS and question.alert_cost is not None and not question.prevalences:
            raise bad_input(
                "{option} is a sum of money, so it needs {population}: how many rows it is for, such as a day's.",
                option=Option("require", wanted.text),
                population=Option("population"),
            )


def _require_groups(analysis: Analysis, nan_policy: str | None) -> None:
    """Refuse requirements by group if rows have no group, since those rows would pass unjudged."""
    if not analysis.subgroups and not analysis.flagged_only_groups:
        raise bad_input(
            "No usable row has a value for {by}, so {require} has no group to judge. Check that column.",
            by=Option("by"),
            require=Option("require"),
        )
    for note in analysis.remarks:
        if note.code == "rows_without_group" and nan_policy != "omit":
            raise bad_input(
                "{text} To let {require} pass over them in the groups, pass {option}.",
                text=note,
                require=Option("require"),
                option=Option("nan_policy", "omit"),
            )


def _derivation(given: Any, inputs: Inputs) -> tuple[str, tuple[Any, ...]] | None:
    if given is None:
        return None
    if inputs.data is None and not isinstance(given, Mapping | str):
        return inputs.category("derive_on", given), (True,)
    if inputs.data is not None and isinstance(given, Mapping) and len(given) == 1:
        ((column, values),) = given.items()
        if wanted := tuple(checks.several(values)):
            return inputs.category("derive_on", column), wanted
    raise bad_input(
        "derive_on is {value:quote}. With data=, give one column and its value, as in {{'cohort': 'training'}}. "
        "Without, give a boolean for each row.",
        value=given,
    )


@dataclass(frozen=True)
class AppliedDecision:
    """A decision, and the name and column of the score that it is applied to."""

    decision: Decision
    score: str
    column: str

    @classmethod
    def of(cls, given: Decision | PathLike, columns: Mapping[str, str]) -> "AppliedDecision":
        decision = decision_to_apply(given)
        if len(columns) == 1:
            return cls(decision, *next(iter(columns.items())))
        for name in sorted(columns, key=lambda name: name != decision.score):
            if fold(name) == fold(decision.score or ""):
                return cls(decision, name, columns[name])
        raise bad_input(
            "The decision is for none of the scores {names:list}. Give only the score that it is for.", names=columns
        )

    def roles(self, roles: Roles, inputs: Inputs, fixed: Mapping[str, Any]) -> Roles:
        """Return the roles with the decision's direction, and set its grades in `inputs`."""
        scale, grading = self.decision.scale, inputs.scores[self.column]
        clashes = {
            "threshold": self.score in fixed,
            "lower_is_positive": self.column not in roles.undirected
            and (self.column in roles.lower_is_positive) != scale.lower_is_positive,
            "order": grading.order and tuple(map(str, grading.order)) != scale.grades,
        }
        if options := [Option(name) for name, clash in clashes.items() if clash]:
            raise bad_input(
                "The decision already settles {options:join} for {name:quote}. Leave that out.",
                options=options,
                name=self.score,
            )
        inputs.scores[self.column] = Grading(scale.grades, grading.indeterminate)
        lower = roles.lower_is_positive | ({self.column} if scale.lower_is_positive else set())
        return replace(roles, lower_is_positive=lower, undirected=roles.undirected - {self.column})

    @property
    def threshold(self) -> dict[str, Any]:
        return {self.score: self.decision.typed_threshold}

    def notes(self, *, named: bool) -> list[Note]:
        """Say what the decision expected and, if the user `named` the score, whether that name differs."""
        decision = self.decision
        expected = {name: with_interval(name, e.value, e.low, e.high) for name, e in decision.expected.items()}
        text = msg(
            "The decision was stored with a sensitivity of {sensitivity}, a specificity of {specificity} and, at a "
            "prevalence of {p:percent}, a PPV of {ppv}.",
            p=decision.prevalence,
            **expected,
        )
        return [Note("decision", text), *decision.cautions(self.score if named else None)]


def _named_columns(argument: str, given: Any, inputs: Inputs, alone: str) -> dict[str, Any]:
    """Return one column or several as a dict by name. A single unnamed one is called `alone`."""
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
    scores = _named_columns("y_score", given, inputs, "score")
    if inputs.data is not None and isinstance(given, list | tuple):
        checks.once_each("y_score", ((str(column), column) for column in given))
    if not 1 <= len(scores) <= MOST_SCORES:
        raise bad_input(
            "{option} names {n:count} scores, but one run takes from 1 to {most}. Split them over several.",
            option=Option("y_score"),
            n=len(scores),
            most=MOST_SCORES,
        )
    return scores


def _with_given(roles: Roles, given: Any, inputs: Inputs) -> Roles:
    if given is None:
        return roles
    clashes = {"derive_on": roles.derive_on, "per_cluster": roles.per_cluster or None}
    checks.unused(clashes, clashes, Option("given"))
    named = _named_columns("given", given, inputs, "given")
    for name in (name for name in named if name in (roles.label, *roles.scores)):
        raise bad_input(
            "{name:quote} is the label or a score, so it cannot be in {option} too.", name=name, option=Option("given")
        )
    return replace(roles, given=tuple((name, inputs.category(name, column)) for name, column in named.items()))


def _about(finding: Finding, note: Note | None) -> Message:
    return msg("{name}: {text}", name=finding.score, text=note)


def _require_a_cut_off(analysis: Analysis) -> None:
    """Refuse a goal that no score meets at any prevalence asked about. Other misses are only notes."""
    whole = [test for test in analysis.tests if test.first.group is None]
    asked = [finding for test in whole for finding in test.asked or test.findings]
    if not all(finding.unmet_goal for finding in asked):
        return
    firsts = [test.asked[0] if test.asked else test.first for test in whole[:_SCORES_IN_AN_ERROR]]
    raise InputError(
        sentences([_about(each, each.unmet_goal) for each in firsts]) if len(whole) > 1 else asked[0].unmet_goal
    )


def _cautions(finding: Finding, curve: Curve) -> Iterator[tuple[Note, type[BaserateWarning]]]:
    yield from ((note, InputWarning) for note in notes_to_warn_of(curve.evidence.notes))
    if curve.too_few_negatives:
        yield curve.too_few_negatives.note, SampleWarning
    if finding.matrix:
        yield from ((note, SampleWarning) for note in finding.matrix.remarks if note.code == "goal_not_assured")


def _warn_of_the_whole_sample(analysis: Analysis) -> None:
    """Raise the whole sample's cautions as warnings. Those of groups, which may be thousands, stay notes."""
    warn_of_notes(note for note in analysis.remarks if note.group is None)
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
    all_groups: bool = False,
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
    min_specificity: float | None = None,
    min_sensitivity: float | None = None,
    alternative: Alternative | None = None,
    margin: float | Mapping[str, float] | None = None,
    agreement: bool = False,
    calibration: bool = False,
    training_prevalence: float | None = None,
    risk_thresholds: float | Iterable[float] | None = None,
    given: Any = None,
    case_control: bool = False,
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
    time: Any = None,
    horizon: float | timedelta | None = None,
    competing: Any = None,
    censoring: str | None = None,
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
        all_groups: Print every group. Of more than 20, only the ten worst are printed by default.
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
        min_specificity: Where the partial ROC area ends; by default 0.9.
        min_sensitivity: Or take that area over the sensitivities from this one up.
        alternative: For each score against every later one, as in `Comparison.difference`. With one score, for each
            group against every later one.
        margin: For non-inferiority, as there: one for the ROC area, sensitivity and specificity, or a mapping from
            measures.
        agreement: The label is a comparator, and no gold standard. Give percent agreement, and nothing predictive.
        calibration: Whether to judge the scores as probabilities. Unless an option asks for a cut-off, the short answer
            and a paper then have none.
        training_prevalence: Judge them after shifting them from this prevalence.
        risk_thresholds: Judge them, with the net benefit of treating from each of these probabilities.
        given: Predictors that are known already, as numbers or categories, in the forms of `y_score`. Each score is
            tested for what it adds to a logistic model of them. PPV is compared at `at_sensitivity` or
            `at_specificity`, or else at a sensitivity of 90%.
        case_control: Those with and without the condition were recruited apart, so nothing is given at the sample's own
            prevalence.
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
        hypothesis = _hypothesis(alternative, margin, compared=len(scores) > 1 or by is not None)
        if not checks.flag("intervals", intervals):
            checks.unused({"method": method or None}, ["method"], Option("intervals", False))
        columns = {name: inputs.number(name, column) for name, column in scores.items()}
        grouping = {} if by is None else _named_columns("by", by, inputs, "by")
        groups = [(name, inputs.category(name, column)) for name, column in grouping.items()]
        roles = roles_of(
            inputs,
            label,
            columns,
            by=groups,
            pos_label=pos_label,
            neg_label=neg_label,
            lower_is_positive=lower_is_positive,
            sample_weight=sample_weight,
            frequency=frequency,
            cluster=cluster,
            per_cluster=per_cluster,
            time=time,
            horizon=horizon,
            competing=competing,
            censoring=censoring,
            unverified=unverified,
            order=order,
            indeterminate=indeterminate,
            miss_cost=miss_cost,
            nan_policy=nan_policy,
        )
        exact_groups = None if exact_groups is None else checks.flag("exact_groups", exact_groups)
        if exact_groups and by is None and cluster is None and derive_on is None and given is None:
            checks.unused({"exact_groups": True}, ["exact_groups"], msg("a single group"))
        if checks.flag("all_groups", all_groups) and by is None:
            checks.needs({"all_groups": True}, Option("by"))
        derivation = _derivation(derive_on, inputs)
        roles = replace(roles, exact_groups=exact_groups, derive_on=derivation, one_class_will_do=derivation is None)
        roles = _with_given(roles, given, inputs)
        risks = sorted({checks.share("risk_thresholds", each, ends=False) for each in checks.several(risk_thresholds)})
        fixed = fixed_thresholds(threshold, scores)
        asked, remarks = list(dict.fromkeys(map(as_base_rate, checks.several(prevalences)))), []
        if decision is not None:
            applied = AppliedDecision.of(decision, columns)
            roles, fixed = applied.roles(roles, inputs, fixed), fixed | applied.threshold
            remarks = applied.notes(named=data is not None or list(scores) != ["score"])
        fixed_by = None if len(fixed) < len(scores) else "threshold" if decision is None else "decision"
        if np.isscalar(thresholds):
            raise bad_input(
                "thresholds lists the cut-offs to count while streaming. To fix the cut-off, pass {option}.",
                option=Option("threshold", thresholds),
            )
        choosing = {
            "criterion": criterion,
            "cost_ratio": cost_ratio,
            "at_sensitivity": at_sensitivity,
            "at_specificity": at_specificity,
            "at_ppv": at_ppv,
            "at_npv": at_npv,
            "at_positive_rate": at_positive_rate,
            "bound": bound,
            "derive_on": derive_on,
            "alert_cost": alert_cost,
        }
        question = Question(
            prevalences=asked,
            confidence=Confidence.of(confidence_level, method, seed),
            intervals=intervals,
            named_population=None if population is None else checks.positive("population", population),
            unit=unit,
            given_roc_range=partial_range(min_specificity, min_sensitivity),
            hypothesis=hypothesis,
            thresholds=fixed,
            alert_cost=_alert_cost(alert_cost, miss_cost),
            rule=_rule(choosing, fixed_by),
            requirements=tuple(map(Requirement.of, checks.several(require))),
            calibration=checks.flag("calibration", calibration) or training_prevalence is not None or bool(risks),
            risk_thresholds=tuple(risks),
            given=tuple(name for name, _ in roles.given),
            case_control=checks.flag("case_control", case_control),
            training_prevalence=training_prevalence,
            agreement=checks.flag("agreement", agreement),
            as_observed=decision is not None,
        )
        if population is None:
            _require_population(question)
        named = [checks.number("thresholds", each) for each in checks.several(thresholds)]
        analysis = asking.of_rows(inputs, roles, columns, question, named, stream)
        analysis = replace(analysis, remarks=(*remarks, *analysis.remarks))
        _require_margins(analysis, every=isinstance(margin, Mapping))
        if groups and question.requirements:
            _require_groups(analysis, nan_policy)
        _require_a_cut_off(analysis)
        _warn_of_the_whole_sample(analysis)
        found = Evaluation.of(analysis, full=checks.flag("full", full), all_groups=all_groups)
        for failure in found.verdict.failures[:1] if found.verdict else ():
            warn(failure, BaserateWarning)
        return found
