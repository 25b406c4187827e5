"""Which interval a table's measure gets, given how its prevalence is known and how its cut-off came about."""

from dataclasses import replace

import numpy as np

from baserate._results.choice import Choice
from baserate._results.estimate import Confidence, Estimate
from baserate._results.note import Note
from baserate._results.prevalence import Setting
from baserate._stats import table_intervals
from baserate._stats.measures import MEASURES
from baserate._stats.prevalence import JOINT_DRAWS
from baserate._stats.proportions import Limits
from baserate._stats.table_intervals import DEFAULT_METHODS, hull, percentiles
from baserate._stats.tally import Study
from baserate._text.messages import ByInterface, msg
from baserate.errors import InputError

NO_COUNTS = msg(
    "Rates alone have no counts, so there is no interval. For one, give the study's counts to {way_in}.",
    way_in=ByInterface("from_counts()", "baserate matrix"),
)
TEXTBOOK_LIMITS = Note(
    "textbook_interval",
    msg("A textbook method allows neither for a cut-off chosen from the data nor for a measured prevalence."),
)
_ADJUSTED = Note(
    "adjusted_estimate", msg("adjusted_logit adds to every cell, which moves the estimates of PPV and NPV too.")
)


def offered(name: str, study: Study, setting: Setting) -> tuple[str, ...]:
    if name == "prevalence" and setting.measured:
        return setting.measured._evidence.methods
    methods = table_intervals.methods(name, setting.cohort)
    shared = setting.survey_from(study.cells.positive, study.cells.negative)
    if MEASURES[name].moves and shared and np.allclose(shared[1].cells, study.cells, rtol=1e-9, atol=0):
        return ("joint", *methods)
    return methods


def _limits(name: str, study: Study, setting: Setting, method: str, confidence: Confidence) -> Limits:
    level, seed = confidence.level, confidence.seed
    if not MEASURES[name].moves:
        return table_intervals.interval(study, name, Limits(0.5, 0.5, 0.5), level, method)
    prevalence = setting.limits(level, seed)
    if prevalence and np.isnan(prevalence.low):
        return Limits(np.nan, np.nan, np.nan)
    shared = setting.survey_from(study.cells.positive, study.cells.negative)
    if shared and method == "joint":
        cells, prevalences = replace(shared[0], study=study).joint_draws(np.random.default_rng(seed), JOINT_DRAWS)
        return percentiles(np.nan, MEASURES[name].at(cells, prevalences.clip(0, 1)), level)
    if shared and prevalence and method == "mover":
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
    method = confidence.pick(offered(name, study, setting))
    limits = _limits(name, study, setting, method, confidence)
    notes = []
    if method not in DEFAULT_METHODS:
        if choice or (setting.measured and MEASURES[name].moves):
            notes.append(TEXTBOOK_LIMITS)
    elif choice:
        widened = hull(limits, _limits(name, choice.out_of_bag(confidence.seed), setting, method, confidence))
        # A rate moves one way with the cut-off, so the lower limit that chose it holds as it is: a tolerance bound.
        constrained = choice.rule.level == confidence.level and choice.rule.name == name and not MEASURES[name].moves
        limits = widened._replace(low=limits.low) if constrained else widened
    if method == "adjusted_logit":
        return confidence.estimate(name, limits, method, [*notes, _ADJUSTED])
    return confidence.estimate(name, limits._replace(value=value), method, notes)
