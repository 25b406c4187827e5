"""Counting data without loading them: Parquet and LazyFrames in `streamed`, and Spark in `spark`.

This file has the errors that the two share. It imports neither, so that polars' users do not load PySpark.
"""

from collections.abc import Iterable

from baserate._reading.counted import needs_rows
from baserate._reading.request import Roles, has_tickets
from baserate._wording import checks
from baserate._wording.messages import bad_input, msg
from baserate.errors import InputError

# A score given as the label must not fill the memory before it is refused.
_MOST_UNNAMED_LABELS = 10_000


def refuse_tickets(header: Iterable[str]) -> None:
    if has_tickets(header):
        raise needs_rows(msg("Weighting a sample that was drawn by rank"))


def most_labels(roles: Roles) -> int:
    return _MOST_UNNAMED_LABELS + len(checks.several(roles.pos_label)) + len(checks.several(roles.neg_label))


def too_many_labels(roles: Roles) -> InputError:
    return bad_input(
        "{name:quote} has more than {most:count} different values, but a label has two classes. Check that it is "
        "the right column.",
        name=roles.label,
        most=most_labels(roles),
    )


def too_large(name: str) -> InputError:
    return bad_input(
        "Column {name:quote} holds a value too large to keep apart from the others while counting in blocks. Cast "
        "the column to a float or a 64-bit integer, or use ranks.",
        name=name,
    )
