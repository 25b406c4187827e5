"""What each result means for one patient, as the card that leads a patient's report."""

from collections.abc import Callable
from typing import Any

from baserate._core.base_rate import HALF_PREVALENCE, BaseRate
from baserate._core.results import post_test
from baserate._core.results.cards import Card, Control, Lead, Moving, Tile
from baserate._core.results.display import reweighting_caption
from baserate._core.results.post_test import POST_TEST_PROBABILITY, PostTest, result_name
from baserate._reading.scale import as_given, with_math_signs
from baserate._wording import numbers
from baserate._wording.blocks import Grid, note_line
from baserate._wording.messages import msg

_MOST_TILES, _MOST_LINES = 8, 21


def _numbers(at: Callable[[BaseRate], PostTest], place: int, *, best: bool) -> dict[str, Moving]:
    """Return one result's probability after the test, likelihood ratio and share."""
    outcome = at(HALF_PREVALENCE).outcomes[place]

    def of(name: str) -> Callable[[BaseRate], Any]:
        return lambda there: getattr(at(there).outcomes[place], "best" if best else "apparent")[name]

    after = Moving(POST_TEST_PROBABILITY, of(POST_TEST_PROBABILITY), "odds", name=msg("the probability after a result"))
    return {
        POST_TEST_PROBABILITY: after,
        "lr": Moving("lr", of("lr"), "same", name=msg("a result's likelihood ratio")),
        # Only the grey zone's share is shown with its interval.
        "share": Moving("share", of("share"), "line", "stops" if outcome.key == "grey_zone" else "nowhere"),
    }


def patient_card(at: Callable[[BaseRate], PostTest], score: str | None) -> Card:
    found = at(HALF_PREVALENCE)
    keys = [each.key for each in found.outcomes]
    cells: list[list[Any]] = [list(post_test.HEADINGS)]
    rows, tiles, shares = [], [], {}
    for place, each in enumerate(found.outcomes):
        apparent = _numbers(at, place, best=False)
        best = _numbers(at, place, best=True) if each.corrected else apparent
        after, name = best[POST_TEST_PROBABILITY], with_math_signs(str(result_name(each.key)))
        # The zone between two cut-offs has no correction, and the shares must sum to one.
        share = shares[each.key] = (apparent if "grey_zone" in keys else best)["share"]
        observed = apparent[POST_TEST_PROBABILITY].value if each.corrected else ""
        cells.append([name, after, observed, best["lr"], share.value, "/".join(map(numbers.count, each.counts or ()))])
        row = {"result": each.key, "threshold": as_given(each.threshold)}
        row["n_positive"], row["n_negative"] = each.counts or (None, None)
        row |= {**apparent, "share": apparent["share"].value}
        rows.append(row | {f"corrected_{POST_TEST_PROBABILITY}": after.value if each.corrected else None})
        asides = [msg("likelihood ratio {lr}", lr=best["lr"].value), msg("{share} of those tested", share=share.value)]
        tiles.append(Tile(msg("Result: {name}", name=name), after, msg("probability of the condition"), asides))
    answer = [post_test.BEFORE.with_values(p=Control.PREVALENCE)]
    if keys[:2] == ["positive", "negative"]:
        answer.append(post_test.AFTER.with_values(positive=tiles[0].number.value, negative=tiles[1].number.value))
    elif keys[0] == "rule_out":
        ends = {key: tiles[keys.index(key)].number.value for key in ("rule_out", "rule_in")}
        answer.append(
            msg("After a result that rules out it is {rule_out}, and after one that rules in {rule_in}.", **ends)
        )
    else:
        answer.append(msg("After it, that depends on the result."))
    about = [with_math_signs(str(text)) for text in found.about]
    grey = [post_test.GREY_SHARE.with_values(share=shares["grey_zone"])] if "grey_zone" in keys else []
    lead = Lead(
        msg("What does a result mean for this patient?"),
        answer,
        [*grey, *about, *reweighting_caption(found.remarks)],
        tiles if len(tiles) <= _MOST_TILES else (),
        [(tile.name, tile.number) for tile in tiles][:_MOST_LINES],
    )
    empty = [note_line(note) for note in found.notes if note.code == "undefined"]
    methods: list[object] = [msg("The probability after a result was found from that before it by Bayes' theorem.")]
    if keys[0] != "positive":
        methods += [
            *about,
            msg("Each band's likelihood ratio and post-test probability are those of a test that flags it alone."),
        ]
        if any(each.corrected for each in found.outcomes):
            methods.append(
                msg(
                    "The estimates were corrected for the choice of the cut-offs by Harrell's bootstrap, unless "
                    "they are marked as apparent."
                )
            )
    blocks = [Grid.filled(cells), [*about, *found.legend], *empty]
    return Card("strata", msg("What each result means"), [score], blocks, rows, methods, lead)
