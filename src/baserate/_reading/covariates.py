"""Reading the predictors that a score is added to, each as numbers or as categories."""

from dataclasses import replace

import numpy as np

from baserate._reading import labels
from baserate._reading.columns import Categories, Columns, NotANumberError, Numbers, missing_mask
from baserate._reading.groups import ranks_of
from baserate._reading.request import decimal_mark
from baserate._reading.rows import GIVEN, Rows
from baserate._reading.spelling import label_key
from baserate._wording.messages import Note, bad_input

# Among more numbers than this, a text is a slip, and not one more stage such as 3a.
_MOST_CODES = 10


def _as_numbers(
    name: str, column: Categories, columns: Columns, decimal: str | None
) -> tuple[Numbers, list[Note]] | None:
    from baserate._reading.frames import numbers_from_categories
    from baserate._reading.numerals import NumberParser

    if column.declared or column.ordered:
        return None
    parser = NumberParser(name, columns.where, decimal_mark(decimal), columns.has_points)
    try:
        found = numbers_from_categories(column, parser)
    except NotANumberError:
        keys = (label_key(str(value).replace(",", ".")) for value in column.values)
        if sum(isinstance(key, int | float) for key in keys) > _MOST_CODES:
            raise
        return None
    values = found.values.astype(float)
    if (missing := missing_mask(found)) is not None:
        values[missing] = np.nan
    if np.isinf(values).any():
        where = columns.where(int(np.isinf(values).argmax()))
        raise bad_input("{name:quote} is infinite at {where}, which no model can take.", name=name, where=where)
    return Numbers(values), list(parser.notes)


def with_covariates(rows: Rows, decimal: str | None) -> Rows:
    """Add each given column to the numbers, with NaN where it is missing. Categories are ranks, named as grades."""
    columns = rows.columns
    for name, key in rows.roles.given:
        column = columns.categories[key]
        if (found := _as_numbers(name, column, columns, decimal)) is None:
            ranks, levels = ranks_of(name, column, rows.roles.exact_groups, notes := list[Note]())
            found = Numbers(np.where(ranks < 0, np.nan, ranks), grades=tuple(levels)), notes
        columns = replace(
            columns, numbers={**columns.numbers, GIVEN + name: found[0]}, notes=(*columns.notes, *found[1])
        )
        rows.checked_missing(name, np.isnan(found[0].values) & (rows.classes != labels.MISSING))
    return replace(rows, columns=columns)
