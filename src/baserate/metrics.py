"""Metrics in scikit-learn's form, for choosing models at the prevalence that they will meet.

They take scikit-learn's arguments for binary problems and work with `make_scorer`. With `prevalence=`, the classes are
reweighted to it first. Labels follow the rule of `from_scores`, and 0/0 is NaN with a warning.
"""

import math
import multiprocessing
import traceback
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from baserate._core.base_rate import AnyPrevalence, BaseRate
from baserate._core.entry_points import from_predictions
from baserate._core.evidence.score import RocRange
from baserate._core.evidence.two_by_two import AssumedTable
from baserate._core.from_rows import evidence_of, warn_of_notes
from baserate._core.results.curve import Curve
from baserate._core.results.matrix import ConfusionMatrix
from baserate._formulas import areas
from baserate._formulas.measures import Cells, as_fraction
from baserate._reading import arrays, scores
from baserate._reading.labels import POSITIVE, assign
from baserate._reading.request import FileOptions, Roles
from baserate._reading.sources import Inputs
from baserate._reading.spelling import label_key
from baserate._wording import checks
from baserate._wording.messages import Note, Option, bad_input, msg, warn, without_options
from baserate.errors import SampleWarning

__all__ = ["accuracy_score", "average_precision_score", "f1_score", "precision_score", "recall_score", "roc_auc_score"]

_AVERAGES = ("micro", "macro", "weighted")
# The prevalences that each scikit-learn scorer has warned about.
_warned: weakref.WeakKeyDictionary[object, set[float]] = weakref.WeakKeyDictionary()


def _is_first_warning(prevalence: float) -> bool:
    """Whether the calling scikit-learn scorer, if there is one, has yet to warn about this prevalence."""
    frames = (frame for frame, _ in traceback.walk_stack(None))
    caller = next((frame for frame in frames if frame.f_globals.get("__name__") == "sklearn.metrics._scorer"), None)
    if caller is None or (scorer := caller.f_locals.get("self")) is None:
        return True
    # A worker process gets a new copy of the scorer with every fold.
    warned = _warned.setdefault(type(scorer) if multiprocessing.parent_process() else scorer, set())
    is_first = prevalence not in warned
    warned.add(prevalence)
    return is_first


def _sorted_classes(y_true: Any, pos_label: Any) -> list[tuple[Any, bool]]:
    """The labels in scikit-learn's order, each with whether it is the positive one."""
    column = arrays.to_categories("y_true", y_true)
    classes = assign("y_true", column, pos_label, None, None)
    found = [(value, kind == POSITIVE) for value, kind in zip(column.values, classes, strict=True) if kind >= 0]
    return sorted(found, key=lambda pair: (isinstance(pair[0], str), pair[0]))


@without_options()
def _curve(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any, average: str | None) -> Curve:
    if average is not None:
        checks.choice("average", average, (*_AVERAGES, "samples"))
    inputs = Inputs(None, FileOptions())
    label, score = inputs.category("y_true", y_true), inputs.number("y_score", y_score)
    roles = Roles(
        label, (score,), pos_label=pos_label, sample_weight=inputs.optional_number("sample_weight", sample_weight)
    )
    counted = scores.count(inputs, roles)
    evidence = evidence_of(counted.whole[score], roles, score, counted.notes)
    curve = Curve(evidence, evidence.own_prevalence)
    if pos_label is None and not (classes := _sorted_classes(y_true, None))[-1][1]:
        # A scorer hands over the probabilities of the label that sorts last, so this would silently flip them.
        raise bad_input(
            "A scikit-learn scorer would take {last:quote} as the positive label, which does not look right. Say "
            "which it is, for example {option}.",
            last=classes[-1][0],
            option=Option("pos_label", next(value for value, positive in classes if positive)),
        )
    # The usual advice on direction names an argument that these functions lack.
    warn_of_notes(tuple(note for note in evidence.notes if note.code != "low_roc_auc"))
    if curve.roc_auc < 0.5:
        text = msg(
            "The ROC area is {area:number}, below one half, so these may be the other class's scores. In a scoring "
            "dict, scikit-learn caches the probabilities of the first scorer's positive label and hands them to all. "
            "Recode y_true so that the condition is 1, or run this scorer alone.",
            area=curve.roc_auc,
        )
        warn_of_notes((Note("low_roc_auc", text),))
    return curve


def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
    pos_label: Any = None,
) -> float:
    """The ROC area, or with `max_fpr` the standardized partial one. It does not move with prevalence.

    As in scikit-learn, `average`, `multi_class` and `labels` have no effect on a binary problem.
    """
    curve = _curve(y_true, y_score, pos_label, sample_weight, average)
    if max_fpr is None or checks.number("max_fpr", max_fpr) == 1:
        return curve.roc_auc
    limit = checks.share("max_fpr", max_fpr, ends=False)
    return float(areas.mcclish(curve.area("partial_auc", RocRange("specificity", 1 - as_fraction(limit))), limit))


def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: AnyPrevalence | None = None,
) -> float:
    """`Curve.average_precision`, at `prevalence` if it is given. Where negatives are too few, a scorer warns once."""
    curve = _curve(y_true, y_score, pos_label, sample_weight, average)
    curve = curve if prevalence is None else curve.at_prevalence(prevalence)
    if curve.too_few_negatives is None:
        return curve.average_precision
    if _is_first_warning(curve.prevalence):
        text = msg(
            "There are too few negatives to resolve a prevalence of {p:percent}: average precision is extrapolated, "
            "and the less sure the smaller the fold. Rather than average it over folds, pool the out-of-fold scores "
            "(cross_val_predict) and pass them to from_scores().",
            p=curve.prevalence,
        )
        warn(Note("unresolved", text), SampleWarning)
    return curve.area("average_precision")


@without_options()
def _matrix(
    y_true: Any, y_pred: Any, pos_label: Any, sample_weight: Any, prevalence: AnyPrevalence | None
) -> ConfusionMatrix:
    matrix = from_predictions(y_true, y_pred, pos_label=pos_label, sample_weight=sample_weight)
    return matrix if prevalence is None else matrix.at_prevalence(prevalence)


def accuracy_score(
    y_true: Any,
    y_pred: Any,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    pos_label: Any = None,
    prevalence: AnyPrevalence | None = None,
) -> float:
    """The share of correct predictions, or without `normalize` their number; at `prevalence` if it is given."""
    matrix = _matrix(y_true, y_pred, pos_label, sample_weight, prevalence)
    if normalize or math.isnan(matrix.accuracy):
        return matrix.accuracy
    return float((matrix.shares.tp + matrix.shares.tn) * matrix.cells.total)


def _averaged(
    name: str, matrix: ConfusionMatrix, classes: Sequence[bool], average: str | None, zero_division: Any
) -> Any:
    """A measure of the positive class, or scikit-learn's average of it over `classes`."""
    if np.ndim(zero_division) or (zero_division not in ("warn", 0, 1) and zero_division == zero_division):
        checks.choice("zero_division", zero_division, ("warn", 0, 1, math.nan))

    def value(table: ConfusionMatrix) -> float:
        if zero_division == "warn":
            return float(getattr(table, name))
        found = table.value(name)
        return float(zero_division) if math.isnan(found) and table.has_shares else found

    if average == "binary" or not matrix.has_shares:
        return value(matrix)
    shares = matrix.shares
    views = [shares if positive else Cells(*reversed(shares)) for positive in classes]
    if average == "micro":
        views = [Cells(*map(sum, zip(*views, strict=True)))]
    values = np.array(
        [value(ConfusionMatrix(AssumedTable(view), BaseRate.of_sample(view.positive, view.negative))) for view in views]
    )
    if average is None:
        return values
    weights = np.array([float(view.positive) if average == "weighted" else 1.0 for view in views])
    counted = (weights > 0) & ~(np.isnan(values) & (zero_division != "warn"))
    return float(np.average(values[counted], weights=weights[counted])) if counted.any() else math.nan


def _classification(
    name: str,
    y_true: Any,
    y_pred: Any,
    labels: Any,
    pos_label: Any,
    average: str | None,
    sample_weight: Any,
    zero_division: Any,
    prevalence: AnyPrevalence | None,
) -> Any:
    matrix = _matrix(y_true, y_pred, pos_label, sample_weight, prevalence)
    if average == "binary":
        return _averaged(name, matrix, [], average, zero_division)
    if average is not None:
        checks.choice("average", average, ("binary", *_AVERAGES))
    found = _sorted_classes(y_true, pos_label)
    if len(found) < 2:
        found = _sorted_classes(np.concatenate([np.ravel(y_true), np.ravel(y_pred)]), pos_label)
    known = {label_key(value): positive for value, positive in found}
    wanted = list(known) if labels is None else [label_key(label) for label in labels]
    if len(known) == 1 and len(absent := set(wanted) - set(known)) == 1:
        known[absent.pop()] = not found[0][1]  # a fold can lack a class
    if not wanted or not set(wanted) <= set(known):
        raise bad_input(
            "{name} is {value:quote}. Choose from {choices:list}.",
            name="labels",
            value=labels,
            choices=[value for value, _ in found],
        )
    return _averaged(name, matrix, [known[key] for key in wanted], average, zero_division)


def precision_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = None,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
    prevalence: AnyPrevalence | None = None,
) -> Any:
    """Precision (PPV), at `prevalence` if it is given. With `average=None`, an array with one for each label.

    Examples:
        >>> br.metrics.precision_score([1, 1, 0, 0], [1, 1, 1, 0], prevalence=0.2)
        0.3333333333333333
    """
    return _classification("ppv", y_true, y_pred, labels, pos_label, average, sample_weight, zero_division, prevalence)


def recall_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = None,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
    prevalence: AnyPrevalence | None = None,
) -> Any:
    """Recall (sensitivity). Only its "micro" and "weighted" averages move with `prevalence`."""
    return _classification(
        "sensitivity", y_true, y_pred, labels, pos_label, average, sample_weight, zero_division, prevalence
    )


def f1_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = None,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
    prevalence: AnyPrevalence | None = None,
) -> Any:
    """F1, at `prevalence` if it is given. With `average=None`, an array with one for each label."""
    return _classification("f1", y_true, y_pred, labels, pos_label, average, sample_weight, zero_division, prevalence)
