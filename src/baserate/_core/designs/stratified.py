"""The design of `sample`: rows drawn at random within strata of rank, whose sizes are known."""

from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np

from baserate._core.designs.weighted import Weighted
from baserate._core.estimate import Confidence
from baserate._formulas import table_intervals
from baserate._formulas.caches import Memo
from baserate._formulas.linked import CellProducts, FlaggedRows
from baserate._formulas.parallel import Array
from baserate._formulas.proportions import Limits
from baserate._formulas.table_intervals import EffectiveTable, bilinear, deviations, diagonal_matrix
from baserate._formulas.tally import Study, Tally
from baserate._reading.request import DrawnByRank
from baserate._wording.messages import Message, Option, bad_input, msg

# Other measures are combined from these as if their errors were independent, which holds only if strata are ignored.
_NOT_NARROWED = ("sensitivity", "fnr", "specificity", "fpr", "prevalence")
# Strata whose labels happen to be all alike would promise a variance of zero.
_LEAST_EFFECT = 0.5
# A row that was not drawn is taken to weigh, at the top of a score, as the heaviest of this many highest rows.
_TOP_ROWS = 20


class Stratified(Weighted):
    """Rows weighted by their stratum's size. With `linked`, their links number the strata, and not clusters.

    Unless the score is `in_order` with the strata, it may flag rows of the heaviest stratum, none of which was drawn.
    """

    cells_heading = msg("reweighted")
    weighting = msg("Drawn by rank, and weighted")
    description: tuple[Message, ...] = (
        msg("Intervals allow for the strata, and for a case among the lowest ranks that was not drawn."),
    )
    # Newcombe's model has no place for a few positives that weigh hundreds of times as much as the rest.
    area_methods = MappingProxyType({**Weighted.area_methods, "roc_auc": ("dirichlet", "delong", "bootstrap")})
    paired_roc_methods = Weighted.paired_roc_methods[:1]

    def __init__(self, drawn: DrawnByRank, *, linked: bool, in_order: bool) -> None:
        self._drawn, self._linked, self._in_order, self._memory = drawn, linked, in_order, Memo()

    def check(self, confidence: Confidence) -> None:
        super().check(confidence)
        if "delong" in confidence.methods:
            raise bad_input(
                "{option} cannot allow for positives that were not drawn, so here it is far too narrow. Use the "
                "default method.",
                option=Option("method", "delong"),
            )

    def _design_effect(self, run: FlaggedRows | None, name: str) -> Any:
        """Return a proportion's stratified variance over that of rows drawn one by one."""
        if run is None or name in _NOT_NARROWED or not (self._linked and self._in_order):
            return 1.0
        rows, u = run.rows, deviations(run.cells, name)
        products = self._memory.get_or_make(
            rows, lambda: CellProducts(rows, 1 / np.array(self._drawn.labelled[: rows.size]))
        )
        between, total = (bilinear(u, each, u) for each in (run.cell_products(products), diagonal_matrix(run.squares)))
        return np.where(total > 0, 1 - between / np.maximum(total, 1e-300), 1).clip(_LEAST_EFFECT)

    def _with_heaviest(self, study: Study) -> Study:
        return replace(study, heaviest=(0 if self._in_order else self._drawn.heaviest, self._drawn.heaviest))

    def unseen_positives(self, study: Study) -> tuple[float, float]:
        unseen = self._with_heaviest(study).unseen_weights()
        return unseen.tp, unseen.fn

    def effective(self, study: Study, level: float) -> EffectiveTable:
        plain, effect = EffectiveTable.of(self._with_heaviest(study)), partial(self._design_effect, study.flagged_rows)

        def limits(name: str, level: float, further: Any) -> Limits:
            return table_intervals.rate(plain.with_design_effect(further * effect(name)), name, level)

        return EffectiveTable(lambda name: plain.with_design_effect(effect(name)).counts(name), limits=limits)

    def heaviest_rows(self, tally: Tally) -> tuple[float, float]:
        return self._drawn.heaviest, self._drawn.heaviest

    def extra_weights(self, tally: Tally, level: float) -> Array:
        return np.full((2, 2), self._drawn.heaviest)

    def single_score_extra_weights(self, tally: Tally, level: float) -> Array:
        assert tally.placed is not None
        top = tally.placed.rows.weights[:_TOP_ROWS].max() if self._in_order else self._drawn.heaviest
        return np.array([[self._drawn.heaviest, top]] * 2)
