"""Encoding the cards: their text, the settings that they hold at, and what the script needs to move their numbers."""

import string
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from baserate._core.analysis.analysis import Test
from baserate._core.analysis.finding import Finding
from baserate._core.base_rate import HALF_PREVALENCE, BaseRate
from baserate._core.estimate import value_of
from baserate._core.results.cards import Control, Lead, Moving, Part
from baserate._outputs.report import cut_offs, packing
from baserate._outputs.report.cards import Placed
from baserate._outputs.report.packing import Json, SliderStops
from baserate._outputs.text.methods import paragraph
from baserate._wording import numbers
from baserate._wording.blocks import Grid
from baserate._wording.labels import style_of
from baserate._wording.messages import Message, sentences, translate
from baserate._wording.safe import printable

# The prevalences at which each form needs its number.
_ANCHORS = dict.fromkeys(("same", "odds", "inverse_odds"), (HALF_PREVALENCE,)) | {
    "line": (BaseRate.given(0), BaseRate.given(1))
}


def _is_live(text: object) -> bool:
    if isinstance(text, Message):
        return any(map(_is_live, text.values.values()))
    return isinstance(text, Moving | Part | Control)


@dataclass
class _Encoder:
    """Encodes one card's parts. A number is stored once, in `stored`, and referred to by its place there."""

    test: Test
    stops: SliderStops
    stored: list[Json] = field(default_factory=list)
    places: dict[Moving, int] = field(default_factory=dict)
    # Those that are shown with their limits.
    bounded: set[int] = field(default_factory=set)

    def _supplied_at(self, number: Moving) -> Mapping[str, BaseRate]:
        """Return the stops at which the form does not give the whole estimate."""
        if number.form == "same":
            return {}
        if number.intervals == "asked":
            return {key: each.prevalence for each in self.test.findings if (key := self.stops.key(each.prevalence))}
        uncertain = self.stops.uncertain_for(self.test)
        return self.stops.grid | self.stops.asked | uncertain if number.intervals == "stops" else uncertain

    def _estimate(self, number: Moving, prevalence: BaseRate, *, limits: bool = True) -> Json:
        found = number.at(prevalence)
        return packing.estimate(found if limits and self.test.first.question.intervals else value_of(found))

    def _place(self, number: Moving) -> int:
        if number not in self.places:
            anywhere = number.intervals == "anywhere"
            found = {
                "style": "count" if number.measure == "count" else style_of(number.measure),
                "difference": number.is_difference,
                "form": number.form,
                "perPerson": number.per_person,
                "name": number.name and str(number.name),
                "anchors": [self._estimate(number, each, limits=anywhere) for each in _ANCHORS.get(number.form, ())],
                "parts": list(map(self._place, number.parts)),
                "stops": {key: self._estimate(number, each) for key, each in self._supplied_at(number).items()},
                "confined": not anywhere,
            }
            self.places[number] = len(self.stored)
            self.stored.append(found)
        return self.places[number]

    def reference(self, number: Moving | Part | Control) -> Json:
        if isinstance(number, Control):
            return {"control": number.value}
        if isinstance(number, Part):
            return {"number": self._place(number.number), "which": number.which}
        return {"number": self._place(number)}

    def text(self, text: object) -> list[Any]:
        """Split text into fixed pieces and references. A list is a paragraph."""
        if isinstance(text, list | tuple):
            space = sentences(["", ""])
            return [piece for each in text for piece in (space, *self.text(each))][1:]
        if isinstance(text, Moving | Part | Control):
            found = self.reference(text)
            if "number" in found and found.get("which") != "value":
                self.bounded.add(found["number"])
            return [found]
        if not (isinstance(text, Message) and _is_live(text)):
            return [printable(str(text))]
        pieces: list[Any] = []
        for literal, name, spec, _ in string.Formatter().parse(translate(text.template)):
            value = "" if name is None else text.values[name]
            pieces += [literal, *self.text(value if _is_live(value) else Message(f"{{x:{spec or ''}}}", {"x": value}))]
        return pieces

    def block(self, block: object) -> Json:
        if isinstance(block, Grid):
            return {"cells": [list(map(self.text, row)) for row in block.cells], "names": block.names}
        return {"text": self.text(block)}

    def rows(self, rows: Iterable[Mapping[str, Any]]) -> Json:
        """Encode the rows of a CSV file, without the columns that are empty."""

        def cell(key: str, value: Any) -> Any:
            if isinstance(value, Moving | Part):
                return self.reference(value)
            if key == "threshold" and isinstance(value, int | float):
                return {"exact": numbers.exact(value)}
            return packing.number(value) if isinstance(value, float) else value

        rows = list(rows)
        keys = list(dict.fromkeys(key for row in rows for key, value in row.items() if value is not None))
        return {"keys": keys, "rows": [[cell(key, row.get(key)) for key in keys] for row in rows]}

    def lead(self, lead: Lead) -> Json:
        tiles = [
            {
                "name": self.text(tile.name),
                "measure": tile.number.measure,
                **self.text(tile.number)[0],
                "meaning": self.text(tile.meaning),
                "asides": list(map(self.text, tile.asides)),
            }
            for tile in lead.tiles or ()
        ]
        return {
            "question": str(lead.question),
            "answer": None if lead.answer is None else self.text(lead.answer),
            "said": self.text(list(lead.said)),
            "tiles": None if lead.tiles is None else tiles,
            "lines": [{"name": printable(str(name)), **self.reference(number)} for name, number in lead.lines],
        }


def _cut_off(test: Test, finding: Finding) -> Json:
    """Name one of a score's marks. One that was not chosen from the data is the same wherever its threshold is set."""
    point = finding.matrix
    assert point is not None and point.typed_threshold is not None
    return {
        "score": finding.score and printable(finding.score),
        "threshold": numbers.exact(point.typed_threshold),
        "mark": cut_offs.place_of(point, test),
        "chosen": bool(point.table.chosen_by),
        "described": printable(finding.cut_off_text_in_print),
    }


def packed_card(placed: Placed, stops: SliderStops) -> Json:
    card, first = placed.card, placed.test.first
    encoder = _Encoder(placed.test, stops)
    blocks, rows = list(map(encoder.block, card.blocks)), encoder.rows(card.rows)
    lead = card.lead and encoder.lead(card.lead)
    return {
        "key": card.key,
        "title": str(card.title),
        "about": [printable(str(each)) for each in card.about if each],
        **({"score": first.score and printable(first.score)} if placed.by_score and first.evidence else {}),
        **({"group": first.group and printable(first.group)} if placed.by_group else {}),
        "cutOffs": [_cut_off(test, finding) for test, finding in placed.at.items()],
        "namesLevel": card.names_level,
        "asRun": placed.as_run,
        "blocks": blocks,
        "lead": lead,
        "bounded": sorted(encoder.bounded),
        **rows,
        "numbers": encoder.stored,
        "methods": paragraph(card.methods),
    }
