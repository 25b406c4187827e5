"""What the user asks of the data: the columns and their roles, the file's format, and what means missing."""

import codecs
import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from baserate._formulas.parallel import Array
from baserate._reading.columns import Categories, Columns, Numbers
from baserate._reading.scale import Grading, without_values
from baserate._reading.spelling import find_column, fold, label_key
from baserate._wording import checks
from baserate._wording.messages import ByInterface, Option, bad_input

NAN_POLICIES = ("raise", "omit")
# The default for `unverified`: reweight if having a label depends on a score, or else follow `nan_policy`.
IF_NEEDED = "if_needed"
# The label of rows that have none yet. No column can have this name.
NO_LABEL = "\0"
# The column in which `sample` records how each row was drawn. Wherever it is found, it is read too.
TICKETS = "baserate_sample"
_MOVED_TICKETS = re.compile("baserate[_.]?sample|v[0-9]+ data=[0-9a-f]{8} row=")

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|"}
_SEPARATOR_NAMES = SEPARATORS | {"\\t": "\t", "pipe": "|", "space": " "}

_DECIMALS = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}

AnyColumns = TypeVar("AnyColumns", bound=Columns)


@dataclass(frozen=True)
class FileOptions:
    """What the user said about a file's format. Whatever is None is guessed."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | int | None = None


def normalised_options(options: FileOptions) -> FileOptions:
    """Check the options, and give each in its one standard spelling."""
    return FileOptions(
        _encoding(options.encoding), _separator(options.separator), decimal_mark(options.decimal), options.sheet
    )


def _encoding(given: str | None) -> str | None:
    if given is None:
        return None
    try:
        "a".encode(given)
        name = codecs.lookup(given).name
    except (LookupError, ValueError, TypeError):
        raise bad_input(
            "{option} is {value:quote}, which is not a known encoding. Common ones are {names:list}.",
            option=Option("encoding"),
            value=given,
            names=["utf-8", "utf-16", "cp932", "cp1252"],
        ) from None
    # What Windows calls Shift JIS is CP932, which adds characters such as ①.
    return {"shift_jis": "cp932", "utf-8-sig": "utf-8"}.get(name, name)


def _separator(given: str | None) -> str | None:
    if given is None:
        return None
    mark = _SEPARATOR_NAMES.get(str(given).lower(), str(given))
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
        raise bad_input(
            "{option} is {value:quote}. Give one punctuation mark, or one of {names:list}.",
            option=Option("separator"),
            value=given,
            names=list(SEPARATORS),
        )
    return mark


def decimal_mark(given: str | None) -> str | None:
    """Return "." or "," for any spelling of the `decimal` option."""
    if given is not None and given not in _DECIMALS:
        raise bad_input("{option} is {value:quote}. Give '.' or ','.", option=Option("decimal"), value=given)
    return given and _DECIMALS[given]


@dataclass(frozen=True)
class MissingValues:
    """The values that the user says mean missing, as (folded column name or None for all, `label_key`) pairs."""

    named: frozenset[tuple[str | None, object]] = frozenset()

    @classmethod
    def of(cls, given: Any) -> "MissingValues":
        """Take one value or a list for every column, or a mapping from column names to those."""
        by_column = given if isinstance(given, Mapping) else {None: given}
        return cls(
            frozenset(
                (None if column is None else fold(str(column)), key)
                for column, values in by_column.items()
                for value in checks.several(values)
                if (key := label_key(value)) is not None
            )
        )

    def require_among(self, columns: Iterable[str]) -> None:
        """Refuse a missing value that was named for a column other than these."""
        used = list(columns)
        for column in {column for column, _ in self.named} - {None, *map(fold, used)}:
            raise bad_input(
                "{option} is for {name:quote}, but the columns in use are {columns:list}. Name one of those.",
                option=Option("missing_values"),
                name=column,
                columns=used,
            )

    def require_other_than(self, column: str, results: Iterable[object]) -> None:
        """Refuse a value that was named both as missing and as one of these results."""
        for result in results:
            if label_key(result) in self.keys(column):
                raise bad_input("{value:quote} is named both as missing and as a result. Choose one.", value=result)

    def keys(self, column: str) -> frozenset[object]:
        return frozenset(key for name, key in self.named if name in (None, fold(column)))

    def numbers(self, column: str) -> list[float]:
        return [key for key in self.keys(column) if isinstance(key, int | float)]

    def require_apart(self, column: str, code: float, lowest: float, highest: float) -> None:
        """Refuse a code that lies among a column's values, unless it was named for that column.

        A code of 9 that was meant for the labels must not remove every score of 9.
        """
        lowest, highest = float(lowest), float(highest)
        is_point_scale = lowest.is_integer() and highest.is_integer() and highest - lowest > 1
        # A code next to the values may be the end of the scale, unless it is the only negative number.
        margin = 0 if code < 0 <= lowest else max((highest - lowest) / 10, is_point_scale)
        if lowest - margin <= code <= highest + margin and (fold(column), code) not in self.named:
            raise bad_input(
                "{name:quote} has {code:exact} among its ordinary values, so it may not mean missing there. Name each "
                "column where it does, as in {example}.",
                name=column,
                code=code,
                example=ByInterface(f"missing_values={{column: [{code}]}}", Option("missing_values", f"COLUMN={code}")),
            )

    def _coded_rows(self, name: str, values: Array, present: Array) -> Array:
        """Mark the rows that hold a numeric code for missing, after checking that it lies apart from the others."""
        # NumPy compares a Python number in the array's own type.
        with np.errstate(over="ignore"):
            found = {code: present & (values == code) for code in self.numbers(name)}
        coded = np.logical_or.reduce([np.zeros(len(values), bool), *found.values()])
        if coded.any() and len(others := values[present & ~coded & np.isfinite(values)]):
            for code in (code for code, rows in found.items() if rows.any()):
                self.require_apart(name, code, others.min(), others.max())
        return np.asarray(coded)

    def in_numbers(self, name: str, column: Numbers) -> Numbers:
        if column.grades or not self.numbers(name):
            return column
        lacking = np.isnan(column.values) | (False if column.missing is None else column.missing)
        coded = self._coded_rows(name, column.values, ~lacking)
        return replace(column, missing=lacking | coded) if coded.any() else column

    def in_categories(self, name: str, column: Categories) -> Categories:
        if not (keys := self.keys(name)):
            return column
        if self.numbers(name):
            found = map(label_key, column.values)
            numbers = np.array([key if isinstance(key, int | float) else np.nan for key in found], float)
            self._coded_rows(name, numbers, ~np.isnan(numbers))
        return without_values(column, list(keys))[0]

    def applied(self, columns: AnyColumns) -> AnyColumns:
        """Mark the named values as missing in every column. Words among numbers were handled in parsing."""
        return replace(
            columns,
            numbers={name: self.in_numbers(name, each) for name, each in columns.numbers.items()},
            categories={name: self.in_categories(name, each) for name, each in columns.categories.items()},
        )


NONE_MISSING = MissingValues()


def has_tickets(header: Iterable[object], elsewhere: Iterable[object] = ()) -> bool:
    """Tell whether a source has tickets. Refuse it if its header, or text from `elsewhere`, shows they moved."""
    if TICKETS in (names := [fold(str(name)) for name in header]):
        return True
    if any(isinstance(text, str) and _MOVED_TICKETS.match(text) for text in itertools.chain(names, elsewhere)):
        raise bad_input(
            "These rows were drawn by rank, but their column {name:quote} was renamed or moved, and without it they "
            "cannot be weighted. Make it a column of that name again.",
            name=TICKETS,
        )
    return False


@dataclass(frozen=True)
class Request:
    """The columns to read, and how.

    `graded` has the scores that are read as categories and converted afterwards. `counts` are the numbers that must be
    whole, and `periods` the categories whose times are needed only to the hour.
    """

    numbers: Sequence[str]
    categories: Sequence[str]
    options: FileOptions = field(default_factory=FileOptions)
    missing: MissingValues = NONE_MISSING
    graded: Mapping[str, Grading] = field(default_factory=dict)
    counts: Sequence[str] = ()
    dates: Sequence[str] = ()
    periods: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.categories, *self.numbers, *self.dates]))

    def with_tickets(self, header: Iterable[object], elsewhere: Iterable[object] = ()) -> "Request":
        """Ask for the tickets too, if a source with this header has them."""
        return replace(self, categories=[*self.categories, TICKETS]) if has_tickets(header, elsewhere) else self

    def positions(self, header: Sequence[object], same: Callable[[int, int], bool] | None = None) -> dict[str, int]:
        return {name: find_column(name, header, same) for name in self.names}

    def matches(self, row: Sequence[object]) -> int:
        """Count the requested names that a row holds."""
        cells = {fold(str(cell)) for cell in row if cell != ""}
        return sum(fold(str(name)) in cells for name in self.names)


@dataclass(frozen=True)
class CensoringModel:
    """What follow-up was found to depend on: the value of one `score`, if any, and which of these are `lacking`."""

    score: str | None
    lacking: tuple[str, ...]


@dataclass(frozen=True)
class FollowUp:
    """The column of times or the two of dates, the horizon, and the labels that mean a competing event.

    With `marginal`, follow-up is taken not to depend on a score.
    """

    columns: tuple[str, ...]
    horizon: float
    competing: tuple[Any, ...]
    marginal: bool
    # Set once the data are seen, if any row's follow-up ended before the horizon.
    model: CensoringModel | None = None


@dataclass(frozen=True)
class DrawnByRank:
    """What the tickets of a sample say: how many rows of each stratum are `labelled`.

    `heaviest` is the largest weight. `cut_offs` has the cut-off that it was drawn for, under its score's column.
    `in_order` has the columns whose order is that of the strata.
    """

    labelled: tuple[int, ...]
    heaviest: float
    cut_offs: Mapping[str, Any] = field(default_factory=dict)
    in_order: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Roles:
    """Which column is the label, the scores, the weights and the groups, and how their rows are to be treated."""

    label: str
    scores: tuple[str, ...]
    lower_is_positive: frozenset[str] = frozenset()
    pos_label: Any = None
    neg_label: Any = None
    sample_weight: str | None = None
    frequency: str | None = None
    nan_policy: str = "raise"
    # For each column to group by, the name that it is shown by and the name that it is read by.
    by: tuple[tuple[str, str], ...] = ()
    cluster: str | None = None
    per_cluster: bool = False
    # For rows that have a score but no label: "reweight", "omit", or `IF_NEEDED`. None leaves them to `nan_policy`.
    unverified: str | None = None
    # The scores whose direction nobody stated.
    undirected: frozenset[str] = frozenset()
    exact_groups: bool | None = None
    # A column, and those of its values that mark the rows to choose the cut-offs in.
    derive_on: tuple[str, tuple[Any, ...]] | None = None
    # The predictors that the scores are added to, named as in `by`.
    given: tuple[tuple[str, str], ...] = ()
    miss_cost: str | None = None
    # Loading applies these. A source that is streamed has to apply them to each block.
    missing: MissingValues = NONE_MISSING
    # Whether the labelled rows are being reweighted to stand for the unlabelled. It is set once the data are seen.
    reweights: bool = False
    # Whether data with only one class are accepted, as they are when the cut-offs are fixed.
    one_class_will_do: bool = False
    follow_up: FollowUp | None = None
    # How many more scores of the same rows are counted apart.
    other_scores: int = 0
    # Set once the data are seen, if they have tickets.
    drawn: DrawnByRank | None = None

    @property
    def refuses_unlabelled(self) -> bool:
        return self.nan_policy == "raise" and self.unverified != "omit" and not self.reweights

    @property
    def numbers(self) -> list[str]:
        return list(
            dict.fromkeys(
                name for name in (*self.scores, self.sample_weight, self.frequency, self.miss_cost) if name is not None
            )
        )

    @property
    def label_columns(self) -> list[str]:
        return [] if self.label == NO_LABEL else [self.label]

    @property
    def categories(self) -> list[str]:
        clusters = [] if self.cluster is None else [self.cluster]
        return list(dict.fromkeys([*self.label_columns, *(column for _, column in self.by), *clusters]))

    def only(self, score: str) -> "Roles":
        """Return the roles for counting one of the scores by itself, without its clusters."""
        return replace(self, scores=(score,), cluster=None, other_scores=len(set(self.scores)) - 1)
