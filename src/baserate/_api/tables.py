"""Entry points that give a table at one cut-off, or the curve assumed through one."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from baserate._analysis import BaseRate, CurveAt, Point
from baserate._analysis.alerts import AlertPoint
from baserate._api.alerts import table_of
from baserate._api.inputs import Gathering, announce
from baserate._data import alerts, clusters, labels, preparing
from baserate._data.columns import Categories, Columns, FileOptions, Numbers, hinting_at_encoding
from baserate._data.grades import Grading, if_indeterminate, marking, odd_one_out
from baserate._data.inputs import Inputs
from baserate._data.roles import Roles
from baserate._data.rows import Rows
from baserate._data.spelling import label_key, usual_positive
from baserate._data.unverified import NobodyVerifiedError
from baserate._evidence.assumed import Assumed, AssumedTable
from baserate._evidence.base_rate import UNKNOWN, SampleId
from baserate._evidence.design import Design
from baserate._evidence.designs import design_of
from baserate._evidence.independent import Independent
from baserate._evidence.indeterminate import Indeterminate
from baserate._evidence.table import SampledTable
from baserate._results.curve import Curve
from baserate._results.matrix import ConfusionMatrix
from baserate._results.prevalence import AnyPrevalence, base_rate
from baserate._stats.binormal import Binormal
from baserate._stats.counting import count_calls, linked_rows
from baserate._stats.measures import Cells, as_fraction, rate_cells
from baserate._stats.tally import Study
from baserate._text import checks
from baserate._text.messages import bad_input, speaking
from baserate._text.note import Note


def _optional(prevalence: AnyPrevalence | None) -> BaseRate:
    return UNKNOWN if prevalence is None else base_rate(prevalence)


def _observed(
    study: Study,
    design: Design,
    sizes: tuple[int, int],
    notes: tuple[Note, ...] = (),
    fingerprints: frozenset[Hashable] = frozenset(),
    undecided: Indeterminate | None = None,
) -> ConfusionMatrix:
    sample = SampleId(study.cells.positive, study.cells.negative, fingerprints)
    table = SampledTable(study, design, sample, sizes, None, undecided)
    return ConfusionMatrix(Point(table, table.own_prevalence, notes))


def from_rates(*, sensitivity: float, specificity: float, prevalence: AnyPrevalence | None = None) -> ConfusionMatrix:
    """A test known only by its rates. It has no counts, and so no intervals.

    Examples:
        >>> test = br.from_rates(sensitivity=0.9, specificity=0.8, prevalence=0.01)
        >>> round(test.ppv, 3), test.accuracy
        (0.043, 0.801)
    """
    rates = checks.share("sensitivity", sensitivity), checks.share("specificity", specificity)
    return ConfusionMatrix(Point(AssumedTable(rate_cells(*map(as_fraction, rates))), _optional(prevalence)))


def from_counts(*, tp: int, fp: int, fn: int, tn: int) -> ConfusionMatrix:
    """A test from the four cells of a study's 2x2 table.

    Examples:
        >>> br.from_counts(tp=45, fp=10, fn=5, tn=190).sensitivity
        0.9
    """
    cells = Cells(*(checks.whole(name, n) for name, n in zip(Cells._fields, (tp, fp, fn, tn), strict=True)))
    if not cells.total:
        raise bad_input("All four counts are 0. A table needs at least one subject.")
    return _observed(Study(cells), Independent(), (cells.positive, cells.negative))


def from_binormal(
    *,
    roc_auc: float | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    prevalence: AnyPrevalence | None = None,
) -> Curve:
    """The equal-variance binormal curve with this ROC area, or through this sensitivity and specificity.

    One number does not fix a curve, so this one is assumed, and says so. Its thresholds are in standard deviations
    above the negatives' mean.

    Examples:
        >>> curve = br.from_binormal(sensitivity=0.9, specificity=0.8, prevalence=0.01)
        >>> round(curve.roc_auc, 5), round(curve.average_precision, 5)
        (0.93336, 0.31756)
    """
    if roc_auc is not None and sensitivity is None and specificity is None:
        model = Binormal.with_area(checks.share("roc_auc", roc_auc, ends=False))
        return Curve(CurveAt(Assumed(model), _optional(prevalence)))
    if roc_auc is not None or sensitivity is None or specificity is None:
        raise bad_input("Give either roc_auc, or both sensitivity and specificity.")
    rates = checks.share("sensitivity", sensitivity), checks.share("specificity", specificity)
    if not all(0 < rate < 1 for rate in rates):
        raise bad_input(
            "A sensitivity or specificity of 0 or 1 fixes no binormal curve: any test would look perfect. Use "
            "from_rates()."
        )
    return Curve(CurveAt(Assumed(Binormal.through(*rates)), _optional(prevalence)))


def _classes_of_both(columns: Columns, roles: Roles) -> tuple[Sequence[int], Sequence[int]]:
    """The class of each true value and of each predicted one."""
    name = roles.scores[0]
    truth, calls = columns.categories[roles.label], columns.categories[name]
    given = roles.pos_label, roles.neg_label
    own, said = ({label_key(value) for value in column.values} - {None} for column in (truth, calls))
    named = {label_key(label) for each in given for label in checks.several(each)}
    if len(said) > 2 and any(isinstance(key, float) for key in said):
        raise bad_input(
            "{name:quote} holds scores, not yes/no results. Use from_scores(), then at_threshold().", name=name
        )
    if not said <= named and (odd := odd_one_out(calls.values)) is not None and label_key(odd) not in own | named:
        raise bad_input("{name:quote} has a third result. {advice}", name=name, advice=if_indeterminate(odd))
    # Predictions may speak their own well-known language, such as True and False beside 'Poor' and 'Good', or 1 and 2.
    flags = all(isinstance(value, bool | np.bool_) for value in calls.values) and not (own | named) <= {0, 1}
    foreign = not said & (own | named) and (len(own) > 1 or usual_positive(own | said) is None)
    if usual_positive(said) is not None and (flags or foreign):
        return labels.assign(roles.label, truth, *given, columns.where), labels.assign(
            name, calls, None, None, columns.where
        )
    if len(own) > 1 or named & own:
        labels.assign(roles.label, truth, *given, columns.where)
    shift = len(truth.values)
    codes = np.concatenate([truth.codes, np.where(calls.codes < 0, -1, calls.codes.astype(np.int32) + shift)])
    joined = Categories(codes, [*truth.values, *calls.values], {**truth.stored, **calls.stored})
    classes = labels.assign(f"{roles.label}, {name}", joined, *given, lambda row: columns.where(row % len(truth.codes)))
    return classes[:shift], classes[shift:]


def from_predictions(
    y_true: Any,
    y_pred: Any,
    *,
    data: Any = None,
    pos_label: Any = None,
    neg_label: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    cluster: Any = None,
    per_cluster: bool = False,
    unverified: str | None = None,
    indeterminate: Any = None,
    nan_policy: str | None = None,
    missing_values: Any = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    language: str | None = None,
) -> ConfusionMatrix:
    """A test from true labels and its yes/no results. The options are those of `from_scores`.

    Examples:
        >>> br.from_predictions([1, 1, 0, 0, 0], [1, 0, 1, 0, 0]).counts
        Counts(tp=1, fp=1, fn=1, tn=2)
    """
    with speaking(language):
        inputs = Inputs(data, FileOptions(encoding, separator, decimal, sheet), missing_values)
        label, name = inputs.category("y_true", y_true), inputs.category("y_pred", y_pred)
        gathering = Gathering(
            pos_label, neg_label, sample_weight, frequency, nan_policy, cluster, per_cluster, unverified
        )
        roles = gathering.roles(inputs, label, {name: name})
        columns = inputs.load()
        undecided = Grading(indeterminate=tuple(checks.several(indeterminate))).indeterminate
        inputs.missing.require_other_than(name, undecided)
        results, marked = (
            marking(columns.categories[name], undecided) if undecided else (columns.categories[name], None)
        )
        columns = replace(columns, categories={**columns.categories, name: results})
        with hinting_at_encoding(columns.notes):
            true_classes, called_classes = _classes_of_both(columns, roles)
        called = labels.classes_of(results, called_classes)
        calls = Numbers(called, called == labels.MISSING, indeterminate=marked)
        columns = replace(columns, numbers={**columns.numbers, name: calls})
        rows = clusters.linked(Rows.of(columns, roles, true_classes))
        how = preparing.handling(rows)
        try:
            ((_, scored),) = preparing.scores_of(rows, how)
        except NobodyVerifiedError as error:
            assert how.plan is not None
            queue = alerts.queue([(None, rows)], how.plan, alerts.cut_offs(rows, error, {name: labels.POSITIVE}), error)
            table = table_of(queue.groups[None][name], queue, roles)
            point = AlertPoint.of_table(table, remarks=columns.notes)
            announce(point.notes)
            return ConfusionMatrix(point)
        linked, design = linked_rows(*scored.by_class), design_of(roles, scored.reweighted)
        study = count_calls(
            *scored.by_class, *(side.scores == labels.POSITIVE for side in scored.by_class), rows=linked
        )
        if not study.cells.total:
            raise bad_input("There are no usable rows. Labels and predictions are needed.")
        clustering = design.clustering(linked)
        notes = (*columns.notes, *scored.notes, *(clustering.notes if clustering else ()))
        announce(notes)
        beside = scored.indeterminate and Indeterminate.of(scored.by_class, scored.indeterminate, labels.POSITIVE)
        positives, negatives = (side.rows for side in scored.by_class)
        return _observed(study, design, (positives, negatives), notes, scored.labels.fingerprints, beside)
