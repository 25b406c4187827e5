"""`watch`: checking its options, and counting the data and any audit."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from baserate._core.designs.clustered import Clustered
from baserate._core.designs.independent import Independent
from baserate._core.from_rows import warn_of_notes
from baserate._core.results.decision import Decision, decision_to_apply
from baserate._jobs.watching import gate, lateness
from baserate._jobs.watching.audit import Audit, count_audit
from baserate._jobs.watching.counting import count, roles_for
from baserate._jobs.watching.history import History
from baserate._jobs.watching.labelling import Labelling
from baserate._jobs.watching.periods import EVERY, Periods, periods_of
from baserate._jobs.watching.result import Watch
from baserate._jobs.watching.tables import Expected, Tables, design_effects
from baserate._jobs.watching.totals import Counted, centre_of
from baserate._reading.request import FileOptions
from baserate._reading.sources import Inputs
from baserate._wording import checks
from baserate._wording.messages import Option, bad_input, current_language, msg, speaking, warn, worded
from baserate._writing import PathLike
from baserate.errors import BaserateWarning


def _delay(given: Any) -> float | None:
    if isinstance(given, np.timedelta64):
        given = given.astype("timedelta64[us]").item()
    given = given / timedelta(days=1) if isinstance(given, timedelta) else given
    if given is not None and not 0 <= checks.number("delay", given) < math.inf:
        raise bad_input("{option} must be a number of days, 0 or more.", option=Option("delay", given))
    return None if given is None else float(given)


def _alert_cost(given: Any, miss_cost: Any, decision: Decision) -> float | None:
    if miss_cost is None:
        checks.needs({"alert_cost": given}, Option("miss_cost"))
        return None
    if given is None and decision.alert_cost is None:
        checks.needs({"miss_cost": miss_cost}, Option("alert_cost"))
    return decision.alert_cost if given is None else checks.positive("alert_cost", given)


def _labelling(counted: Counted, periods: Periods, audit: Audit | None, *, at_random: bool) -> tuple[Labelling, Tables]:
    """Return what the data's own labels show, and how all the rows were gathered, as tables with no cells."""
    labelling, heaviest = Labelling.of(counted.by_period(periods), at_random=at_random), counted.heaviest
    effects = design_effects(counted, periods)
    if heaviest:
        checks.unused({"audit": audit}, ["audit"], msg("a sample that was drawn by rank"))
        labelling = replace(labelling, sampled=labelling.known)
    if audit:
        heaviest = audit.counted.heaviest
        effects = {
            name: effects[name].or_more(each) for name, each in design_effects(audit.counted, audit.periods).items()
        }
    # An unseen row of a sample may be of either class.
    unseen = (0, heaviest or 0) if heaviest or labelling.sampled.any() else None
    return labelling, Tables(np.zeros((0, 4)), np.zeros((0, 4)), unseen, effects)


def watch(
    y_true: Any = None,
    y_score: Any = None,
    *,
    data: Any = None,
    decision: Decision | PathLike,
    period: Any,
    every: str | None = None,
    prevalence: float | None = None,
    delay: float | timedelta | None = None,
    audit: Any = None,
    audit_label: str | None = None,
    unverified: str | None = None,
    miss_cost: Any = None,
    alert_cost: float | None = None,
    require: str | Sequence[str] | None = None,
    confidence_level: float = 0.95,
    pos_label: Any = None,
    neg_label: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    cluster: Any = None,
    nan_policy: str | None = None,
    missing_values: Any = None,
    stream: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    language: str | None = None,
) -> Watch:
    """Follow a stored decision through production data, and say whether the prevalence or the model has changed.

    Options that are not listed here are those of `from_scores`.

    Args:
        y_true: The labels, which may be missing in some rows; with `data`, a column's name. Without any, there are
            only the alert rate and the shift in scores.
        y_score: The scores. With `data`, it is by default the column that the decision names.
        decision: A stored decision, or its file.
        period: Each row's date, time or period. With `data`, a column or partition, or a list such as year and month.
        every: Cut dates into each "hour", "day" (the default), "week" or "month".
        prevalence: The prevalence to expect, in place of the decision's.
        delay: How long a label can take to arrive: in days, or in periods if those are not dates. Periods that near
            to the latest row are too young to judge. By default, late labels are told from the data; 0 says that there
            are none.
        audit: A labelled `sample` of the data, as a frame or a file. It stands for the rows that were not flagged.
        audit_label: Its column of labels; by default "label".
        unverified: "reweight" says that the rows with a label are a random sample of the alerts, and of the others. By
            default they are taken as one only if they look like one.
        miss_cost: What missing each row would cost.
        alert_cost: What every alert costs; by default, the sum that the decision was chosen with.
        require: Your own rules, such as "recall.high>=0.4", which must hold in each period.
        confidence_level: The intervals' nominal coverage. It does not change the verdicts.

    Examples:
        >>> y, score = [1] * 100 + [0] * 900, [1] * 80 + [0] * 20 + [1] * 90 + [0] * 810
        >>> br.from_scores(y, score).at_threshold(1).save("decision.json")
        >>> w = br.watch(y + y[100:], score + score[100:], decision="decision.json", period=[1] * 1000 + [2] * 900)
        >>> w.passed, [row["verdict"] for row in w.to_dicts()]
        (True, ['steady', 'prevalence'])
    """
    with speaking(language):
        stored, level = decision_to_apply(decision), checks.level(confidence_level)
        expected = Expected.of(
            stored, None if prevalence is None else checks.share("prevalence", prevalence, ends=False)
        )
        every, delay = every and checks.choice("every", every, EVERY), _delay(delay)
        at_random = unverified is not None and bool(checks.choice("unverified", unverified, ["reweight"]))
        if y_score is None and (data is None or stored.score is None):
            raise bad_input("This also needs {options:join}.", options=[Option("y_score")])
        if audit is None:
            checks.needs({"audit_label": audit_label}, Option("audit"))
        elif data is None:
            checks.needs({"audit": audit}, Option("data"))
        if y_true is None:
            checks.needs({"unverified": unverified}, Option("y_true"))
        if not (labelled := y_true is not None or audit is not None):
            checks.needs(
                {"pos_label": pos_label, "neg_label": neg_label, "delay": delay, "miss_cost": miss_cost},
                Option("y_true"),
            )
        price = _alert_cost(alert_cost, miss_cost, stored)
        requirements = gate.requirements_of(require, labelled=labelled, priced=price is not None)

        inputs = Inputs(data, FileOptions(encoding, separator, decimal, sheet), missing_values)
        roles = roles_for(
            inputs,
            y_true,
            stored.score if y_score is None else y_score,
            period,
            stored,
            pos_label=pos_label,
            neg_label=neg_label,
            sample_weight=sample_weight,
            frequency=frequency,
            cluster=cluster,
            miss_cost=miss_cost,
            nan_policy=nan_policy,
        )
        counted = count(inputs, roles, stored, stream)
        periods = periods_of(list(counted.totals), every, in_order=counted.in_order)
        audited = None
        if audit is not None:
            sampled = count_audit(audit, audit_label or "label", roles, stored, missing_values)
            audited = Audit.of(sampled, periods, every)
        labelling, design = _labelling(counted, periods, audited, at_random=at_random)
        totals, unreviewed = labelling.totals, lateness.without_misses(labelling.estimated(design), expected)
        labelling = labelling.without_others(unreviewed)
        notes = [*stored.cautions(None if data is None else roles.scores[0]), *counted.notes, *periods.notes]
        if audited:
            labelling, unreviewed = labelling.with_audit(audited.totals_beside(totals)), np.zeros_like(unreviewed)
            notes += audited.counted.notes

        history = History(
            periods, totals, labelling, design, expected, unreviewed, delay, price, centre_of(stored), level
        )
        rule = (
            f"{roles.scores[0] if data is not None else msg('score')} {stored.scale.describe(stored.typed_threshold)}"
        )
        about = msg("Cut-off: {rule}.", rule=rule), (Independent if cluster is None else Clustered).assumption
        found = Watch(history, gate.verdict(history, requirements), (*map(worded, notes),), about, current_language())
        warn_of_notes(found.notes)
        for failure in found.failures[:1]:
            warn(failure, BaserateWarning)
        return found
