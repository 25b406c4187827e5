"""The tables and methods text of a review."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from baserate._outputs.tables.paper import Paper, PaperTable, in_print, numbered
from baserate._outputs.text.references import References
from baserate._version import __version__
from baserate._wording.blocks import Block, Grid, Heading
from baserate._wording.labels import label
from baserate._wording.messages import Message, msg, sentences
from baserate._wording.safe import printable


@dataclass(frozen=True)
class Review:
    """What a paper says of one set of pooled studies: two tables, its `findings`, and how it was `fitted`."""

    summary: Grid
    studies: Grid
    findings: Sequence[Message]
    fitted: Sequence[Message]
    is_modelled: bool
    is_summed: bool
    predicts: bool


def stacked(grids: Mapping[str | None, Grid]) -> Grid:
    """Put each group's grid under its name. All have the same columns."""
    cells = [[str(label("group")), *next(iter(grids.values())).cells[0]]]
    for name, grid in grids.items():
        cells += (["" if i or name is None else printable(name), *row] for i, row in enumerate(grid.cells[1:]))
    return Grid.filled(cells, names=2)


def about(name: str | None, text: Iterable[object]) -> str:
    return sentences(text) if name is None else str(msg("{name}: {text}", name=name, text=sentences(text)))


def _intervals(reviews: Iterable[Review], level: float, references: References) -> Iterable[Message]:
    yield msg(
        "Each study's {level:percent} confidence intervals used {method}.",
        level=level,
        method=references.cite(msg("the Clopper-Pearson method"), "clopper"),
    )
    if any(each.is_summed for each in reviews):
        yield msg("So did those of summed counts, which were divided by Pearson's dispersion where that exceeded 1.")
    if any(each.is_modelled for each in reviews):
        yield msg(
            "The model's intervals used t on the number of studies less one, and the variances of {method}.",
            method=references.cite(
                msg("a fit with a weakly informative prior on the variation between studies"), "chu", "chung"
            ),
        )
    if any(each.predicts for each in reviews):
        yield msg("Prediction intervals add the spread between studies to the error of their mean.")


def paper(
    reviews: Mapping[str | None, Review],
    differences: tuple[Grid, Sequence[object]] | None,
    prevalences: Sequence[object],
    level: float,
    *,
    manuscript: bool,
) -> Paper:
    """Lay out a review. `differences` has the table of those between its groups, and the sentences on their method."""
    references = References(numbered=manuscript)
    fitted: list[Block] = [about(name, [*each.findings, *each.fitted]) for name, each in reviews.items()]
    moved = msg("Predictive values were calculated at {prevalences:and}, by Bayes' theorem.", prevalences=prevalences)
    fitted.append(sentences([*([moved] if prevalences else []), *_intervals(reviews.values(), level, references)]))
    summaries, studies = (
        {name: getattr(each, part) for name, each in reviews.items()} for part in ("summary", "studies")
    )
    summaries = {
        name: replace(grid, cells=[list(map(in_print, row)) for row in grid.cells]) for name, grid in summaries.items()
    }
    terms = [msg("TP, FP, FN and TN, true and false positives and negatives.")]
    tables = [
        PaperTable.of(msg("Pooled accuracy"), stacked(summaries), [] if manuscript else ([each] for each in fitted)),
        PaperTable.of(msg("The studies"), stacked(studies), [terms]),
    ]
    if differences:
        notes = [*([] if manuscript else differences[1]), msg("pp, percentage points.")]
        tables.append(PaperTable.of(msg("Differences"), differences[0], [notes]))
        fitted.append(sentences(differences[1]))
    software = msg("Calculations used baserate {version}.", version=__version__)
    text = [Heading(msg("Methods")), *fitted, software, *references.blocks()]
    return Paper(numbered(tables), (), text if manuscript else ())
