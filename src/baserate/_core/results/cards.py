"""The cards that a result adds to a report. Their numbers are not text, so that they can follow the page's controls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from baserate._core.base_rate import BaseRate
from baserate._core.estimate import Estimate
from baserate._core.results.display import Records
from baserate._wording.messages import Message


class Control(Enum):
    """Stands in a sentence for what a control is set to."""

    PREVALENCE = "prevalence"
    POPULATION = "population"


@dataclass(frozen=True, eq=False)
class Moving:
    """A number that `at` gives at any prevalence. `form` says how the page reaches it exactly at a given one:

        same                 it does not move
        odds, inverse_odds   by Bayes' rule from a prevalence of one half, as PPV or NPV does
        line                 along the straight line from a prevalence of 0 to one of 1
        /, -                 as the quotient or the difference of its two `parts`

    Its limits follow that form too, unless `intervals` confines them to the slider's stops, to those that were asked
    for, or to none. A number `per_person` is multiplied by the population. `name` is what the methods text calls it.
    """

    measure: str
    at: Callable[[BaseRate], Estimate | float]
    form: Literal["same", "odds", "inverse_odds", "line", "/", "-"]
    intervals: Literal["anywhere", "stops", "asked", "nowhere"] = "anywhere"
    per_person: bool = False
    parts: Sequence["Moving"] = ()
    name: object = None
    is_difference: bool = False

    @classmethod
    def same(cls, measure: str, found: Estimate | float, *, per_person: bool = False, name: object = None) -> "Moving":
        return cls(measure, lambda _: found, "same", per_person=per_person, name=name)

    @classmethod
    def of_measure(cls, measure: str, at: Callable[[BaseRate], Estimate | float]) -> "Moving":
        """A predictive value, or a measure that is the same at every prevalence."""
        return cls(measure, at, "odds" if measure == "ppv" else "inverse_odds" if measure == "npv" else "same")

    @property
    def value(self) -> "Part":
        return Part(self, "value")

    @property
    def range(self) -> "Part":
        return Part(self, "range")


@dataclass(frozen=True)
class Part:
    """A number's value without its limits, or its limits alone."""

    number: Moving
    which: Literal["value", "range"]


@dataclass(frozen=True)
class Tile:
    """A headline number, with what it means and smaller lines beneath."""

    name: object
    number: Moving
    meaning: object = ""
    asides: Sequence[object] = ()


@dataclass(frozen=True)
class Lead:
    """The top of a page: its job's question, the answer, and what is `said` beneath. None keeps the usual part.

    One patient's page has a chart of its `lines`: each result's name, and the probability after it.
    """

    question: Message
    answer: object = None
    said: Sequence[object] = ()
    tiles: Sequence[Tile] | None = None
    lines: Sequence[tuple[object, Moving]] = ()


@dataclass(frozen=True)
class Card:
    """`blocks` has grids and paragraphs, where a list is a paragraph of sentences. `rows` are for its CSV file.

    A `Moving`, a `Part` or a `Control` may stand for a cell, a value of a message, or a value in a row.
    """

    key: str
    title: Message
    about: Sequence[object]
    blocks: Sequence[object]
    rows: Records = ()
    methods: Sequence[object] = ()
    lead: Lead | None = None
    # Whether its own text says what its intervals are.
    names_level: bool = False
