"""Laboratory values such as `<0.01`, which are ranked only where their rank is certain."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baserate._data.censoring import Censored
from baserate._text.messages import Message, bad_input, msg
from baserate._text.note import Note

BOUND = r"^(<=|>=|=<|=>|<|>) *| *(未満|以下|以上|超過|超)$"
_BELOW = "<|未満|以下"
_INCLUSIVE = "=|以"


def rank_censored(
    name: str,
    where: Callable[[int], Message],
    written: pl.Series,
    text: pl.Series,
    bounded: NDArray[np.bool_],
    values: NDArray[np.float64],
) -> tuple[tuple[Censored, ...], list[Note]]:
    """Replace the limits in `values` by their stand-ins. All the values beyond one end tie at its widest limit."""
    present = ~np.isnan(values)
    is_below = text.str.contains(_BELOW).fill_null(False).to_numpy()
    is_inclusive = text.str.contains(_INCLUSIVE).fill_null(False).to_numpy()
    found, notes = [], []
    for below in (True, False):
        side = bounded & present & (is_below == below)
        if not side.any():
            continue
        inward = values if below else -values
        widest = side & (inward == inward[side].max())
        row = int((widest & is_inclusive if (widest & is_inclusive).any() else widest).argmax())
        censored = Censored(written[row].strip(), float(values[row]), below, bool(re.search(_INCLUSIVE, text[row])))
        at_limit = (inward == inward[row]) & censored.inclusive & (~bounded | is_inclusive)
        within = present & ~side & ((inward < inward[row]) | at_limit)
        if within.any():
            other = int(within.argmax())
            raise bad_input(
                "Column {name:quote} holds {text:quote} at {where}, but the value at {other}, {value:exact}, lies "
                "in the same range, so their order is unknown. Write every value in that range as {text:quote}, "
                "or replace it with a number.",
                name=name,
                text=censored.text,
                where=where(row),
                other=where(other),
                value=float(values[other]),
            )
        texts = written.filter(side).str.strip_chars().unique(maintain_order=True).to_list()
        fields = {"name": name, "n": int(side.sum()), "texts": texts}
        message = (
            msg(
                "Column {name:quote}: {texts:list} ({n:# row|# rows}) ranked below every measured value, tied.",
                **fields,
            )
            if below
            else msg(
                "Column {name:quote}: {texts:list} ({n:# row|# rows}) ranked above every measured value, tied.",
                **fields,
            )
        )
        notes.append(Note("censored_values", message))
        found.append((censored, side))
    for censored, side in found:
        values[side] = censored.stand_in
    return tuple(censored for censored, _ in found), notes
