"""The options that describe a file's labels and scores, and the library's arguments for them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import click

from baserate._api.inputs import UNVERIFIED
from baserate._cli import options, values
from baserate._cli.options import Given
from baserate._data.spelling import fold
from baserate._text import checks
from baserate._text.messages import Option, bad_input
from baserate.errors import InputError

graded = options.together(
    click.option(
        "--lower-is-positive", metavar="COLUMN", multiple=True, help="A score whose low values point to the condition."
    ),
    click.option(
        "--higher-is-positive",
        metavar="COLUMN",
        multiple=True,
        help="A score whose high values do. Needed only for a test that is coded like the label.",
    ),
    click.option(
        "--order", metavar="[COLUMN=]A,B,C", multiple=True, help="The grades that a score is written in, lowest first."
    ),
)
described = options.together(
    graded,
    click.option(
        "--indeterminate",
        metavar="[COLUMN=]VALUE",
        multiple=True,
        help="A result that is neither positive nor negative.",
    ),
    options.amounts,
    click.option("--cluster", metavar="COLUMN", help="The patient, card or site of each row. Intervals allow for it."),
    click.option("--per-cluster", is_flag=True, help="Count each cluster once, by its most positive label and score."),
    click.option(
        "--unverified",
        type=values.choice(UNVERIFIED),
        help="Correct for rows that have a score but no label, or leave them out. By default they are corrected for if "
        "having a label depends on the score.",
    ),
)
thresholds = click.option(
    "--threshold", metavar="[COLUMN=]T", multiple=True, help="A cut-off that was fixed in advance."
)
# These make sense only for a file of subjects.
OF_ROWS = (
    *("label", "positive", "negative", "score", "threshold", "lower_is_positive", "higher_is_positive", "order"),
    *("indeterminate", "weight", "frequency", "cluster", "per_cluster", "unverified", "nan_policy"),
)


def _score_named(option: str, name: str, scores: Sequence[str]) -> str:
    alike = [score for score in scores if fold(score) == fold(name)]
    return alike[0] if len(alike) == 1 else checks.choice(option, name, scores)


def _for_score(option: str, text: str, scores: Sequence[str]) -> tuple[str | None, str]:
    """`COLUMN=VALUE` or a bare value. Names and grades may hold an equals sign themselves."""
    splits = [(text[:i], text[i + 1 :]) for i, char in enumerate(text) if char == "=" and text[:i].strip("<>")]
    known = [pair for pair in splits if fold(pair[0]) in map(fold, scores)]
    if not known and (not splits or "," in splits[0][0]):
        return None, text
    name, value = (known or splits)[-1]
    return _score_named(option, name, scores), value


def _lists(option: str, texts: Sequence[str], scores: Sequence[str]) -> dict[str, list[str]]:
    """Each score's values, from lists that are separated by commas. One that names no score is for all."""
    found: dict[str, list[str]] = {}
    for text in texts:
        score, listed = _for_score(option, text, scores)
        for each in scores if score is None else [score]:
            found.setdefault(each, []).extend(value.strip() for value in re.split("[,，、]", listed))
    return found


def cut_off(text: str, grades: Sequence[str]) -> float | str:
    """A text that is no number may be a grade that the column's own type declares."""
    try:
        return text if grades else values.read_number("threshold", text)
    except InputError:
        return text


def _fixed(texts: Sequence[str], scores: Sequence[str], orders: Mapping[str, list[str]]) -> dict[str, float | str]:
    found: dict[str, float | str] = {}
    for text in texts:
        named, value = _for_score("threshold", text, scores)
        if named is None and len(scores) > 1:
            raise bad_input(
                "With several scores, a threshold names its own, as in {option}.",
                option=Option("threshold", f"{scores[0]}={text}"),
            )
        score = named or scores[0]
        if score in found:
            raise bad_input(
                "{name:quote} is given more than once in {option}. Give it once.",
                name=score,
                option=Option("threshold"),
            )
        found[score] = cut_off(value, orders.get(score, ()))
    return found


def grades(given: Given, scores: Sequence[str]) -> dict[str, list[str]]:
    return _lists("order", given["order"], scores)


def fixed(given: Given, scores: Sequence[str]) -> dict[str, float | str]:
    return _fixed(given["threshold"], scores, grades(given, scores))


def _directions(given: Given, scores: Sequence[str]) -> dict[str, bool]:
    lower, higher = (
        [_score_named(option, name, scores) for name in given[option]]
        for option in ("lower_is_positive", "higher_is_positive")
    )
    if both := [name for name in lower if name in higher]:
        options.refuse(given, ["higher_is_positive"], Option("lower_is_positive", both[0]))
    return dict.fromkeys(lower, True) | dict.fromkeys(higher, False)


def arguments(given: Given, scores: Sequence[str]) -> dict[str, Any]:
    """As `br.evaluate` and `br.compare` take them."""
    return {
        "pos_label": given["positive"] or None,
        "neg_label": given["negative"] or None,
        "order": grades(given, scores),
        "indeterminate": _lists("indeterminate", given.get("indeterminate", ()), scores),
        "lower_is_positive": _directions(given, scores),
        "sample_weight": given.get("weight"),
        **options.present(given, "frequency", "cluster", "per_cluster", "unverified", *options.READING),
    }
