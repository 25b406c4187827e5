"""Choosing the model that some studies can support, and saying what it is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from baserate._core.results.names import FEWEST_STUDIES, RATES
from baserate._formulas.measures import Cells
from baserate._formulas.parallel import Array
from baserate._jobs.pooling import bivariate
from baserate._jobs.pooling.bivariate import BivariateFit, StudyCounts
from baserate._jobs.pooling.summed import SummedRate
from baserate._jobs.pooling.table import FEWEST_FOR_CORRELATION, Model, PooledTable
from baserate._wording.labels import short_label
from baserate._wording.messages import Note, bad_input, msg

# Maximum likelihood is reported if each of its spreads is within this factor of the penalised one.
_AGREEMENT = 1.5
# Below this share of that, a spread counts as none.
_NO_SPREAD = 0.02
_FEW_ERRORS = 5
# Beyond this standard deviation of the logit, most settings lie near 0% or 100%.
_WIDEST_SPREAD = 3.5


def _penalised(counts: StudyCounts, *, linked: bool) -> BivariateFit:
    start = counts.start()
    for each, correlated in ((start, linked), (start, False), (start * [1, 1, 0.3, 0, 0.3], False)):
        if found := bivariate.fit(counts, each, linked=correlated, penalised=True):
            return found
    raise bad_input(
        "The counts are valid, but baserate could not fit its model to them. Pool the studies in subgroups that are "
        "more alike."
    )


def _model(counts: StudyCounts, names: Sequence[str]) -> tuple[Model, list[Note]]:
    """Fit the model of two rates, or of one that stands for both."""
    present, notes = counts.hits + counts.misses > 0, []
    enough = len(set(names)) > 1 and present.all(axis=1).sum() >= FEWEST_FOR_CORRELATION
    penalised = _penalised(counts, linked=bool(enough))
    if len(set(names)) > 1 and not penalised.linked:
        text = msg(
            "These studies cannot show a correlation, which takes {n} with both rates, so sensitivity and specificity "
            "were taken to vary independently.",
            n=FEWEST_FOR_CORRELATION,
        )
        notes.append(Note("simplified_model", text))
    first, second = present.sum(axis=0).tolist()
    ml_fit = bivariate.fit(counts, penalised.parameters, linked=penalised.linked, penalised=False)
    if (
        ml_fit
        and (abs(np.log(abs(ml_fit.root.diagonal() / penalised.root.diagonal()) + 1e-300)) <= np.log(_AGREEMENT)).all()
    ):
        return Model(ml_fit, penalised, (first, second)), notes
    text = msg(
        "The variation between these studies was poorly determined by maximum likelihood, so all results come from a "
        "fit with a weakly informative prior on it."
    )
    shares = ml_fit.covariance.diagonal() / penalised.covariance.diagonal() if ml_fit else (1, 1)
    if alike := dict.fromkeys(name for name, share in zip(names, shares, strict=True) if share < _NO_SPREAD**2):
        measures = list(map(short_label, alike))
        notes.append(
            Note("no_spread", msg("The studies may differ in {measures:and} by chance alone.", measures=measures))
        )
    return Model(penalised, penalised, (first, second)), [*notes, Note("penalised_fit", text)]


def _notes_on_rates(table: PooledTable, counts: StudyCounts) -> Iterator[Note]:
    few = [
        short_label(name)
        for name, each in zip(RATES, table.summed, strict=True)
        if each and each.studies < FEWEST_STUDIES
    ]
    if few:
        text = msg(
            "Fewer than {least} studies give {measures:and}, too few to show how settings differ, so their counts were "
            "summed. The intervals are for these studies alone, and are widened if those differ by more than chance. "
            "No prediction for a new setting can be made.",
            least=FEWEST_STUDIES,
            measures=few,
        )
        yield Note("no_prediction", text)
    for name, summed, spread, errors in zip(RATES, table.summed, table.spreads, counts.misses.sum(axis=0), strict=True):
        if summed and summed.studies >= FEWEST_STUDIES:
            text = msg(
                "The {measure} was {rate:percent} in every study, so its counts were summed ({hits:count}/{n:count}). "
                "The limit for a new setting is that of one study of a typical size.",
                measure=short_label(name),
                rate=float(not errors),
                hits=summed.hits,
                n=summed.hits + summed.misses,
            )
            yield Note("summed_rate", text)
        elif spread > _WIDEST_SPREAD:
            text = msg(
                "The {measure} is near 100% in some studies and far from it in others, so its mean says little of any "
                "setting. What sets those studies apart matters more.",
                measure=short_label(name),
            )
            yield Note("wide_spread", text)
        elif not summed and errors < _FEW_ERRORS:
            text = msg(
                "The {measure} rests on {n:# error|# errors} in all, too few to show how settings differ. Its "
                "intervals rest largely on the model.",
                measure=short_label(name),
                n=errors,
            )
            yield Note("few_errors", text)


def _summed(name: str, hits: Array, misses: Array) -> SummedRate | None:
    if not (studies := np.count_nonzero(hits + misses)):
        raise bad_input("No study gives a {measure}, and pooling needs both rates.", measure=short_label(name))
    return None if studies >= FEWEST_STUDIES and hits.any() and misses.any() else SummedRate.of(hits, misses)


def pooled(cells: Sequence[Cells]) -> PooledTable:
    tp, fp, fn, tn = np.array(cells, float).T
    counts = StudyCounts(np.c_[tp, tn], np.c_[fn, fp])
    first, second = map(_summed, RATES, counts.hits.T, counts.misses.T)
    model, notes = None, list[Note]()
    if not (first and second):
        sides = [1 if first else 0, 0 if second else 1]
        model, notes = _model(StudyCounts(counts.hits[:, sides], counts.misses[:, sides]), [RATES[i] for i in sides])
    sizes = int((tp + fn).sum()), int((fp + tn).sum())
    table = PooledTable(model, (first, second), sizes, ())
    return replace(table, notes=(*notes, *_notes_on_rates(table, counts)))
