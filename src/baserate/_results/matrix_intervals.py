"""Which interval a table's measure gets, given how its prevalence is known and how its cut-off came about."""

from dataclasses import replace

import numpy as np

from baserate._results.choice import Choice
from baserate._results.estimate import Confidence, Estimate
from baserate._results.note import Note
from baserate._results.prevalence import Setting
from baserate._stats import table_intervals
from baserate._stats.measures import MEASURES
from baserate._stats.prevalence import JOINT_DRAWS, Surveyed
from baserate._stats.proportions import Limits
from baserate._stats.table_intervals import WIDENED, hull, percentiles
from baserate._stats.tally import Study
from baserate._text.messages import ByInterface, msg
from baserate.errors import InputError

NO_COUNTS = msg(
    "Rates alone have no counts, so there is no interval. For one, give the study's counts to {way_in}.",
    way_in=ByInterface("from_counts()", "baserate matrix"),
)
_ADJUSTED = Note(
    "adjusted_estimate", msg("adjusted_logit adds to every cell, which moves the estimates of PPV and NPV too.")
)


def takes_prevalence_as_exact(method: str) -> Note:
    text = msg("The {method} intervals are the textbook's, which take the prevalence as exact.", method=method)
    return Note("textbook_interval", text)


def _ignores_choice(method: str) -> Note:
    text = msg(
        "The {method} intervals are the textbook's, which do not allow for the choice of cut-off.", method=method
    )
    return Note("textbook_interval", text)


def offered(name: str, study: Study, setting: Setting, choice: Choice | None) -> tuple[str, ...]:
    if name == "prevalence" and setting.measured:
        return setting.measured._evidence.methods
    methods = table_intervals.methods(name, setting.cohort)
    if MEASURES[name].moves and setting.survey_with(study):
        methods = ("joint", *methods)
    if choice and choice.correctable and name != "prevalence":
        return (methods[0] + WIDENED, *methods)
    return methods


def spanned(study: Study, choice: Choice | None, confidence: Confidence) -> tuple[str, list[Study]]:
    """MOVER's name here, and the studies whose limits it spans at a given prevalence."""
    method = confidence.pick(offered("accuracy", study, Setting.of(0.5), choice))
    if choice and method.endswith(WIDENED):
        return method, [study, choice.optimism(confidence.seed).for_limits]
    return method, [study]


def _limits(name: str, study: Study, setting: Setting, method: str, confidence: Confidence) -> Limits:
    level, seed = confidence.level, confidence.seed
    if not MEASURES[name].moves:
        return table_intervals.interval(study, name, Limits(0.5, 0.5, 0.5), level, method)
    prevalence = setting.limits(level, seed)
    if prevalence and np.isnan(prevalence.low):
        return Limits(np.nan, np.nan, np.nan)
    if method == "joint":
        survey = setting.measured._evidence if setting.measured else None
        assert isinstance(survey, Surveyed)
        cells, prevalences = replace(survey, study=study).joint_draws(np.random.default_rng(seed), JOINT_DRAWS)
        return percentiles(np.nan, MEASURES[name].at(cells, prevalences.clip(0, 1)), level)
    if prevalence and method == "mover" and setting.rests_on(study.cells.positive, study.cells.negative):
        # The prevalence and the rates err together in some unknown way, so allow for the worst of both at once.
        return hull(*(table_intervals.interval(study, name, Limits(p, p, p), level, method) for p in prevalence))
    return table_intervals.interval(study, name, prevalence, level, method)


def estimate(
    name: str, value: float, study: Study, setting: Setting, choice: Choice | None, confidence: Confidence
) -> Estimate:
    if name == "prevalence" and not setting.cohort:
        if setting.measured is None:
            raise InputError(
                msg(
                    "A given prevalence is taken as exact, so it has no interval. For one, pass Prevalence(cases=, "
                    "total=)."
                )
            )
        return setting.measured._estimate(confidence)
    methods = offered(name, study, setting, choice)
    method = confidence.pick(methods)
    textbook = method.removesuffix(WIDENED)
    limits = _limits(name, study, setting, textbook, confidence)
    notes = choice.notes_on(name) if choice else []
    if choice and method != textbook:
        widened = hull(
            limits, _limits(name, choice.optimism(confidence.seed).for_limits, setting, textbook, confidence)
        )
        # The rule has allowed for the choice in the lower limit that it tested.
        tested = choice.rule.level == confidence.level and choice.rule.name == name
        limits = widened._replace(low=limits.low) if tested else widened
    elif methods[0].endswith(WIDENED):
        notes.append(_ignores_choice(method))
    if method in ("logit", "adjusted_logit") and setting.measured:
        notes.append(takes_prevalence_as_exact(method))
    if method == "adjusted_logit":
        return confidence.estimate(name, limits, method, [*notes, _ADJUSTED])
    return confidence.estimate(name, limits._replace(value=value), method, notes)
