"""The rules for when two spellings mean the same label, column, group or missing value."""

import math
import numbers
import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from decimal import Decimal

from baserate._wording.messages import Option, bad_input, msg
from baserate.errors import InputError

# The folded texts that mean missing. "None" and "-" are absent on purpose: both are real labels.
MISSING = frozenset(
    {"", ".", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "#null!", "missing"}
    | {"未測定", "未検査", "未実施", "欠測", "欠測値", "欠損", "欠損値"}
)

# Folded texts that are only ever suggested as missing, since "unknown" can be a class or a result too.
NO_ANSWER = (
    r"unknown|refused|don.?tknow|noanswer|not(done|tested|measured|applicable|available|recorded)|不明|無回答|非該当"
)
LIKELY_MISSING = re.compile(rf"{NO_ANSWER}|unk|\?+|pending|不詳|未確定|保留")

# The well-known pairs of labels, as the `label_key` of the positive and of the negative.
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
    # A Japanese keyboard offers three circles that look alike, and two crosses.
    *((circle, cross) for circle in "○〇◯" for cross in "×✕"),
    ("はい", "いいえ"),
)

INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
_NUMBER = re.compile(r"[+-]?([0-9]{1,40}(\.[0-9]{0,40})?|\.[0-9]{1,40})")

_LETTERS = re.compile(r"[^\W\d_]+")
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,39})(\.0*)?")
_ALLELES = re.compile(r"\b(?:([a-z])[/|]?\1+)+\b", re.IGNORECASE | re.ASCII)
_SHORT_WORDS = {word for pair in PAIRS for word in pair if isinstance(word, str) and len(word) > 1}


def fold(text: str) -> str:
    """Remove the case, the character width and the spaces from a text, for comparing."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-").split())


def label_key(value: object) -> object:
    """Return what a label is compared by, or None if it is missing. `1`, `1.0`, `"１"` and `"TRUE"` share a key."""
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
    """Tell whether `label_key` would be None, several times faster. Without `words`, a text such as NA is a value."""
    if isinstance(value, str):
        return not value.strip() or (words and not value[-1].isdigit() and fold(value) in MISSING)
    return not isinstance(value, int) and label_key(value) is None


def usual_positive(keys: set[object]) -> object | None:
    """Return the positive key of the well-known pair that these keys belong to, or None if there is none."""
    return next((pair[0] for pair in PAIRS if keys <= set(pair)), None)


class NoColumnError(InputError):
    """A requested column is not among those of the `header`."""

    def __init__(self, message: object, header: Sequence[object] = ()) -> None:
        super().__init__(message)
        self.header = header


def find_columns(name: object, header: Sequence[object]) -> list[int]:
    """Return the positions of the columns with exactly this name, or else of those with the same folded name."""
    found = [i for i, other in enumerate(header) if other == name]
    if found := found or [i for i, other in enumerate(header) if fold(str(other)) == fold(str(name))]:
        return found
    names = [each for each in header if each != ""]
    raise NoColumnError(
        msg("There is no column {name:quote}. The columns are {header:list}.", name=name, header=names), names
    )


def find_column(name: object, header: Sequence[object], same: Callable[[int, int], object] | None = None) -> int:
    """Return the position of the column with this name. Copies of it are refused unless they are the `same`."""
    first, *others = found = find_columns(name, header)
    if all(same and same(first, other) for other in others):
        return first
    raise bad_input(
        "The column {name:quote} is there more than once, as columns {places:list}. Rename all but one.",
        name=name,
        places=[i + 1 for i in found],
    )


def _lower_if_word(found: re.Match[str]) -> str:
    """Put a run of letters in lower case if it is a word, but not if it may be a code such as M, Dce or AABB."""
    run, lower = found[0], found[0].casefold()
    is_word = lower in _SHORT_WORDS or (len(run) > 3 and lower[0] != lower[1])
    return lower if is_word and (run.isupper() or run[1:].islower()) else run


def name_key(value: object, exactly: bool | None = None, *, words: bool = True) -> object:
    """Return what the name of a group, cluster or class is compared by.

    `exactly` is the `exact_groups` option. Case counts except in words, and without `words` it always counts.
    """
    if isinstance(value, bytes):
        value = value.decode("utf-8", "backslashreplace")
    if not isinstance(value, str):
        return str(key) if isinstance(key := label_key(value), float) and exactly is not False else key
    if whole := _WHOLE.fullmatch(value):
        return value if exactly and whole[2] else int(whole[1])
    if exactly is not None:
        return value if exactly else _loose_key(value)
    text = unicodedata.normalize("NFKC", value).replace("\u2212", "-")
    text = "".join((_LETTERS.sub(_lower_if_word, text) if words else text).split())
    return int(whole[1]) if (whole := _WHOLE.fullmatch(text)) else {"true": 1, "false": 0}.get(text, text)


def _loose_key(value: object) -> object:
    """Return the key under which names look alike: that of a label, except that a text such as NA is a name."""
    # Millions of ids may be digits, and this is several times faster.
    if isinstance(value, str) and value.isdecimal() and len(value) <= 40:
        return int(value)
    return fold(str(value)) if (key := label_key(value)) is None else key


def lookalikes(values: Iterable[object]) -> Iterator[list[object]]:
    """Yield each set of two or more values that differ only in case, width, spaces or number format."""
    firsts: dict[object, object] = {}
    found: dict[object, list[object]] = {}
    for value in values:
        if (key := _loose_key(value)) in firsts:
            found.setdefault(key, [firsts[key]]).append(value)
        else:
            firsts[key] = value
    return iter(found.values())


def are_genotypes(alike: Collection[object]) -> bool:
    """Tell whether lookalikes include a heterozygote such as Aa, which shows that case tells the alleles apart."""
    found = (each[0] for value in alike for each in _ALLELES.finditer(unicodedata.normalize("NFKC", str(value))))
    return any(not (text.islower() or text.isupper()) for text in found)


def require_unambiguous(name: str, sets: Iterable[list[object]], exactly: bool | None) -> None:
    """Refuse a column's `lookalikes` if they could be one name or several, and the user has not said which."""
    for alike in sets:
        # Names such as 1.1 and 1.10 are always different: they number the first and the tenth of something.
        if exactly or isinstance(_loose_key(alike[0]), float) or len(set(map(name_key, alike))) == 1:
            continue
        if exactly is None and not are_genotypes(alike):
            raise bad_input(
                "{name:quote} holds {values:list}, which may be one name or several. Spell them alike, or make them "
                "plainly different. Or in an evaluation, {apart} keeps such names apart, and {merged} merges them.",
                name=name,
                values=alike,
                apart=Option("exact_groups", True),
                merged=Option("exact_groups", False),
            )
        if exactly is False and are_genotypes(alike):
            raise bad_input(
                "{option} would merge the genotypes {values:list} in {name:quote}. Leave it out.",
                option=Option("exact_groups", False),
                values=alike,
                name=name,
            )
