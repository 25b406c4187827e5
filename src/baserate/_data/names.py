"""When two names of groups, clusters or classes are one, when they are two, and when only the user can tell."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator

from baserate._data.spelling import PAIRS, fold, label_key
from baserate._text.messages import Option, bad_input

_LETTERS = re.compile(r"[^\W\d_]+")
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,39})(\.0*)?")
_ALLELES = re.compile(r"\b(?:([a-z])[/|]?\1+)+\b", re.IGNORECASE | re.ASCII)
_SHORT_WORDS = {word for pair in PAIRS for word in pair if isinstance(word, str) and len(word) > 1}


def _uncased(found: re.Match[str]) -> str:
    """Case means nothing in a word, but may in a code such as M, Dce, AABB or Ccdee."""
    run, lower = found[0], found[0].casefold()
    is_word = lower in _SHORT_WORDS or (len(run) > 3 and lower[0] != lower[1])
    return lower if is_word and (run.isupper() or run[1:].islower()) else run


def name_key(value: object, exactly: bool | None = None, *, words: bool = True) -> object:
    """What a name is compared by. Without `words`, its case always counts.

    `exactly` is the user's answer about names that only look alike, or None if there is none.
    """
    if isinstance(value, bytes):
        value = value.decode("utf-8", "backslashreplace")
    if not isinstance(value, str):
        return str(key) if isinstance(key := label_key(value), float) and exactly is not False else key
    if whole := _WHOLE.fullmatch(value):
        return value if exactly and whole[2] else int(whole[1])
    if exactly is not None:
        return value if exactly else _likeness(value)
    text = unicodedata.normalize("NFKC", value).replace("\u2212", "-")
    text = "".join((_LETTERS.sub(_uncased, text) if words else text).split())
    return int(whole[1]) if (whole := _WHOLE.fullmatch(text)) else {"true": 1, "false": 0}.get(text, text)


def _likeness(value: object) -> object:
    """As labels are compared, but a text such as NA is a name."""
    # Millions of ids may be digits, and this is several times faster.
    if isinstance(value, str) and value.isdecimal() and len(value) <= 40:
        return int(value)
    return fold(str(value)) if (key := label_key(value)) is None else key


def lookalikes(values: Iterable[object]) -> Iterator[list[object]]:
    """Each set of two or more that would be one label."""
    firsts: dict[object, object] = {}
    found: dict[object, list[object]] = {}
    for value in values:
        if (key := _likeness(value)) in firsts:
            found.setdefault(key, [firsts[key]]).append(value)
        else:
            firsts[key] = value
    return iter(found.values())


def are_genotypes(alike: Collection[object]) -> bool:
    """A heterozygote such as Aa shows that case tells the alleles apart."""
    found = (each[0] for value in alike for each in _ALLELES.finditer(unicodedata.normalize("NFKC", str(value))))
    return any(not (text.islower() or text.isupper()) for text in found)


def require_settled(name: str, sets: Iterable[list[object]], exactly: bool | None) -> None:
    """Refuse those of a column's `lookalikes` that may be one name or several."""
    for alike in sets:
        # 1.1 and 1.10 are the first and the tenth of something.
        if exactly or isinstance(_likeness(alike[0]), float) or len(set(map(name_key, alike))) == 1:
            continue
        if exactly is None and not are_genotypes(alike):
            raise bad_input(
                "{name:quote} holds {values:list}, which may be one name or several. Spell them alike, or make them "
                "plainly different. Or tell evaluate: {apart} keeps such names apart, and {merged} merges them.",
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
