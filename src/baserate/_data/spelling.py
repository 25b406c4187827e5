"""When two spellings mean the same label, the same column, or no value at all."""

import math
import numbers
import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal

from baserate._text.messages import bad_input, msg
from baserate.errors import InputError

# As `fold` spells them. "None" and "-" are absent on purpose: both are real labels.
MISSING = frozenset(
    {"", ".", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "#null!", "missing"}
    | {"未測定", "未検査", "未実施", "欠測", "欠測値", "欠損", "欠損値"}
)

# As `fold` spells them. They are only ever suggested as missing, since "unknown" can be a class or a result too.
NO_ANSWER = (
    r"unknown|refused|don.?tknow|noanswer|not(done|tested|measured|applicable|available|recorded)|不明|無回答|非該当"
)
LIKELY_MISSING = re.compile(rf"{NO_ANSWER}|unk|\?+|pending|不詳|未確定|保留")

# Each pair is (positive, negative), as `label_key` spells them.
PAIRS: tuple[tuple[object, object], ...] = (
    (1, 0),
    (1, -1),
    ("yes", "no"),
    ("y", "n"),
    ("t", "f"),
    ("positive", "negative"),
    ("pos", "neg"),
    ("present", "absent"),
    ("+", "-"),
    ("(+)", "(-)"),
    ("陽性", "陰性"),
    ("あり", "なし"),
    ("有", "無"),
    ("有り", "無し"),
    # Three circles look alike, and a keyboard offers them all.
    *((circle, cross) for circle in "○〇◯" for cross in "×✕"),
    ("はい", "いいえ"),
)

INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
_NUMBER = re.compile(r"[+-]?([0-9]{1,40}(\.[0-9]{0,40})?|\.[0-9]{1,40})")


def fold(text: str) -> str:
    """Text without its case, character width and spaces."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-").split())


def label_key(value: object) -> object:
    """What a label is compared by, or None if it is missing. `1`, `1.0`, `"１"`, `True` and `"TRUE"` share a key."""
    if isinstance(value, int):
        return int(value)
    if isinstance(value, bytes):
        value = value.decode("utf-8", "backslashreplace")
    if isinstance(value, str):
        text = fold(value)
        if text in MISSING:
            return None
        if not _NUMBER.fullmatch(text):
            return {"true": 1, "false": 0}.get(text, text)
        value = Decimal(text)
    if isinstance(value, numbers.Real | Decimal):
        if math.isnan(value):
            return None
        return math.floor(value) if math.isfinite(value) and value == math.floor(value) else float(value)
    if not isinstance(value, Hashable):
        raise bad_input("{value:quote} cannot be a label. Give a number or a text.", value=value)
    return value


def is_missing(value: object, *, words: bool = True) -> bool:
    """Whether `label_key` is None, several times faster for ids. Without `words`, a text such as NA is a value."""
    if isinstance(value, str):
        return not value.strip() or (words and not value[-1].isdigit() and fold(value) in MISSING)
    return not isinstance(value, int) and label_key(value) is None


def usual_positive(keys: set[object]) -> object | None:
    """The positive key of the well-known pair that these keys belong to, or None if they need to be assigned."""
    return next((pair[0] for pair in PAIRS if keys <= set(pair)), None)


class NoColumnError(InputError):
    """A column that was asked for is not among those of the `header`."""

    def __init__(self, message: object, header: Sequence[object] = ()) -> None:
        super().__init__(message)
        self.header = header


def find_columns(name: object, header: Sequence[object]) -> list[int]:
    """The positions of the columns with this name: spelt exactly if there are such, or else alike."""
    found = [i for i, other in enumerate(header) if other == name]
    if found := found or [i for i, other in enumerate(header) if fold(str(other)) == fold(str(name))]:
        return found
    names = [each for each in header if each != ""]
    raise NoColumnError(
        msg("There is no column {name:quote}. The columns are {header:list}.", name=name, header=names), names
    )


def find_column(name: object, header: Sequence[object], same: Callable[[int, int], object] | None = None) -> int:
    """The position of the one column with this name. There may be copies of it, if they hold the `same` values."""
    first, *others = found = find_columns(name, header)
    if all(same and same(first, other) for other in others):
        return first
    raise bad_input(
        "The column {name:quote} is there more than once, as columns {places:list}. Rename all but one.",
        name=name,
        places=[i + 1 for i in found],
    )
