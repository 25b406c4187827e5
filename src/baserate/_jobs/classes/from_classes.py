"""The entry point for more than two classes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from baserate._core.from_rows import roles_of, warn_of_notes
from baserate._jobs.classes.reading import read_classes, require_few
from baserate._jobs.classes.result import Classes
from baserate._jobs.classes.sample import ClassSample, Mix
from baserate._reading.request import FileOptions
from baserate._reading.sources import Inputs
from baserate._wording import checks
from baserate._wording.messages import Option, bad_input, speaking


def _score_columns(y_pred: Any, by_name: bool) -> tuple[list[Any] | None, list[Any]] | None:
    """Split `y_pred` into its columns' names, if any, and its columns. None if it holds predicted classes."""
    if isinstance(y_pred, Mapping):
        return list(y_pred), list(y_pred.values())
    if by_name:
        return (list(y_pred), list(y_pred)) if isinstance(y_pred, list | tuple) else None
    if hasattr(y_pred, "columns"):
        names = list(getattr(y_pred, "column_names", y_pred.columns))
        return names, [y_pred[name] for name in names]
    first = y_pred[0] if isinstance(y_pred, list | tuple) and y_pred else 0
    if len(getattr(y_pred, "shape", ())) != 2 and not np.ndim(first):
        return None
    try:
        matrix = np.asanyarray(y_pred)
    except (ValueError, TypeError, RuntimeError) as error:
        raise bad_input(
            "{name} cannot be read as a row of scores for each label: {reason}", name="y_pred", reason=error
        ) from error
    return (None, list(matrix.T)) if matrix.ndim == 2 and matrix.shape[1] != 1 else None


def _require_one_order(columns: Iterable[Any], classes: Iterable[Any]) -> None:
    own, given = list(map(str, columns)), list(map(str, classes))
    if own != given and sorted(own) == sorted(given):
        raise bad_input(
            "The columns are named {own:list}, but {option} gives those classes in another order. Leave it out to go "
            "by the names, or pass a bare matrix.",
            own=own,
            option=Option("classes"),
        )


def from_classes(
    y_true: Any,
    y_pred: Any,
    *,
    classes: Iterable[Any] | None = None,
    data: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    nan_policy: str = "raise",
    missing_values: Any = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    language: str | None = None,
) -> Classes:
    """A classifier of up to 2,000 classes, from labels and predictions. Other options are those of `from_scores`.

    Args:
        y_true: The labels.
        y_pred: The predicted classes. Or a score for each class, of which the highest is the prediction: a matrix as
            from `predict_proba`, or a data frame or mapping with a column under each class's name. With `data`, a
            column's name, or a list or mapping of several.
        classes: The classes in their order, which is that of the scores' columns, such as `model.classes_`. A bare
            matrix is otherwise taken to be in the sorted order of the labels, as scikit-learn's is. In a text file or
            workbook, a word such as NA is a class if it is named here, and a missing value if it is not.
    """
    with speaking(language):
        inputs = Inputs(data, FileOptions(encoding, separator, decimal, sheet), missing_values)
        label, given = inputs.category("y_true", y_true), None if classes is None else checks.several(classes)
        prediction, scores = None, {}
        if found := _score_columns(y_pred, data is not None):
            own, columns = found
            require_few("y_pred", len(columns))
            if isinstance(y_pred, Mapping):
                checks.unused({"classes": classes}, ["classes"], "y_pred={...}")
            _require_one_order(own or (), given or ())
            given = own if given is None else given
            if len(columns) < 2 or (given is not None and len(given) != len(columns)):
                raise bad_input(
                    "{n:# column|# columns} of scores arrived, but each class needs one, and there are two or more. "
                    "Check {option}.",
                    n=len(columns),
                    option=Option("y_pred"),
                )
            scores = {str(i): inputs.number(f"y_pred[:, {i}]", column) for i, column in enumerate(columns)}
        else:
            prediction = inputs.category("y_pred", y_pred)
        require_few("classes", len(given or ()))
        roles = roles_of(inputs, label, scores, sample_weight=sample_weight, frequency=frequency, nan_policy=nan_policy)
        rows = read_classes(inputs.load(), roles, prediction, given)
        warn_of_notes(rows.notes)
        return Classes(Mix(ClassSample(rows)))
