"""What the answer itself says of rows without a label."""

from collections.abc import Iterable, Iterator

from baserate._analysis import Analysis, Detail, Estimate, Finding
from baserate._tables import grids, method_names, phrases
from baserate._tables.blocks import Block, Grid, Heading
from baserate._tables.references import References
from baserate._text import numbers
from baserate._text.labels import label, short_label
from baserate._text.messages import Message, Option, msg, sentences
from baserate._text.note import Note
from baserate._text.safe import printable

OF_ALERTS = Detail(("ppv", "positive_rate"), ())


def correction(analysis: Analysis) -> list[Message]:
    """It goes before the numbers."""
    flows = (test.first.evidence.flow for test in analysis.tests if test.first.evidence)
    if not (flow := next((flow for flow in flows if flow and flow.unverified), None)):
        return []
    text = msg(
        "Corrected for {n:# row|# rows} without a label, assuming that {names:and} alone decided who got one. If "
        "another test had a say, add it as a score. {option} leaves those rows out.",
        n=flow.unverified,
        names=[msg("{name:quote}", name=name) for name in flow.deciding],
        option=Option("unverified", "omit"),
    )
    return [text]


def caption(notes: Iterable[Note]) -> list[Message]:
    """The same in brief, for an answer that is no analysis."""
    corrected = any(note.code == "reweighted" for note in notes)
    return [msg("{text}.", text=msg("Reweighted for partial verification"))] if corrected else []


def _cells(finding: Finding) -> list[str]:
    assert finding.point is not None
    ppv, flagged = (grids.estimate_text(*each) for each in finding.measures(OF_ALERTS).items())
    return [ppv, "/".join(map(numbers.count, finding.point.fraction("ppv") or ())), flagged]


def _methods(analysis: Analysis) -> Iterator[Block]:
    first, references, question = analysis.tests[0].first, References(), analysis.question
    assert first.point is not None
    said: list[object] = [
        msg(
            "Only flagged rows had a reference result, so only PPV and the share flagged were estimated, at the "
            "data's own prevalence."
        ),
        *(note for note in first.point.notes if note.code in ("reweighted", "rows_left_out")),
        *first.point.table.describe(),
    ]
    if isinstance(found := first.measures(OF_ALERTS)["positive_rate"], Estimate):
        weighted = first.point.fraction("positive_rate") is None
        names = method_names.intervals(clustered=first.clustering is not None, weighted=weighted)
        method = references.cite(*names.get(found.method, [found.method]))
        said.append(
            msg(
                "{level:percent} confidence intervals used {methods:semicolons}.",
                level=question.confidence.level,
                methods=[method],
            )
        )
        said += first.point.table.assumptions
    yield from (Heading(msg("Methods")), sentences(said))
    if references.listed:
        yield from (Heading(msg("References")), *references.listed)


def _grid(analysis: Analysis) -> Grid:
    level = analysis.question.confidence.level if analysis.question.intervals else None
    names = [len(analysis.scores) > 1, bool(analysis.subgroups)]
    ppv, flagged = (grids.heading_with_interval(short_label(name), level) for name in OF_ALERTS.measures)
    rows = [[str(label("score")), str(label("group")), ppv, str(msg("n/N")), flagged]]
    for finding in (test.first for test in analysis.tests):
        named = printable(str(finding.score)), analysis.name_of(finding.group)
        rows.append([*(text if shown else "" for text, shown in zip(named, names, strict=True)), *_cells(finding)])
    return Grid.filled(rows, 2)


def queued(analysis: Analysis) -> list[Block]:
    """The groups in which only flagged rows have labels, after the others."""
    if not analysis.queued:
        return []
    return [
        msg("These groups have only PPV and the share flagged, each at its own prevalence."),
        _grid(analysis.queued),
    ]


def footnote(analysis: Analysis) -> Iterator[Message]:
    """The same in a sentence each, for a table that has no rows for them."""
    for finding in (test.first for test in (analysis.queued.tests if analysis.queued else ())):
        ppv, fraction, _ = _cells(finding)
        names = [finding.score] * (len(analysis.scores) > 1) + [finding.group]
        yield msg(
            "For {name}, the labels determine only PPV: {ppv:join}.",
            name=printable(" / ".join(map(str, names))),
            ppv=[each for each in (ppv, fraction) if each],
        )


def alerts(analysis: Analysis, *, with_methods: bool) -> Iterator[Block]:
    """Where only flagged rows have labels."""
    question, findings = analysis.question, [test.first for test in analysis.tests]
    lead = [
        msg(
            "Only flagged rows have labels. That determines PPV and the share flagged, in these data as they are; "
            "every other measure is undefined."
        )
    ]
    if question.prevalences:
        lead.append(msg("So is PPV at {prevalences:and}.", prevalences=[p.describe() for p in question.prevalences]))
    lead += (text for finding in findings if finding.group is None for text in phrases.cut_off(finding))
    yield sentences(lead)
    yield _grid(analysis)
    if with_methods:
        yield from _methods(analysis)
    elif closing := phrases.assumed(analysis):
        yield sentences(closing)
