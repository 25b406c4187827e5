"""What became of every row: read, left out and why, analysed."""

from collections.abc import Iterator, Sequence

from baserate._analysis import Analysis, Finding, Flow
from baserate._tables.phrases import split
from baserate._text import numbers
from baserate._text.messages import Message, msg, sentences

_MOST_GROUPS_LISTED = 30


def _by_cluster(finding: Finding) -> bool:
    return finding.clustering is not None and finding.clustering.as_units


def _read(flow: Flow, analysed: int) -> Message:
    lost = flow.left_out
    rows = analysed + lost.positive + lost.negative + lost.unlabelled if flow.rows is None else flow.rows
    if flow.lines in (None, rows):
        return msg("The data held {n:# observation|# observations}.", n=rows)
    return msg(
        "The data held {n:# observation|# observations}, as {lines:# line|# lines} with counts.",
        n=rows,
        lines=flow.lines,
    )


def _left_out(flow: Flow, unassigned: int, finding: Finding) -> Message:
    lost, reasons = flow.left_out, []
    if lost.unlabelled:
        reasons.append(msg("{n:count} with no reference result", n=lost.unlabelled))
    if missing := lost.positive + lost.negative:
        reasons.append(
            msg(
                "{n:count} with a missing value ({split})",
                n=missing,
                split=split((lost.positive, lost.negative), finding),
            )
        )
    if undecided := sum(flow.indeterminate):
        reasons.append(
            msg(
                "{n:count} with an indeterminate result ({split})",
                n=undecided,
                split=split(flow.indeterminate, finding),
            )
        )
    if flow.weightless:
        reasons.append(msg("{n:count} with a weight of 0", n=flow.weightless))
    if unassigned:
        amount = msg("{n:# cluster|# clusters}", n=unassigned) if _by_cluster(finding) else numbers.count(unassigned)
        reasons.append(msg("{amount} assigned to neither derivation nor validation", amount=amount))
    return msg("We left out {reasons:and}.", reasons=reasons) if reasons else msg("None was left out.")


def _derived(whole: Finding, derivation: Finding) -> Message:
    assert whole.sizes and derivation.sizes
    return msg(
        "Of these, {n:count} were for derivation ({split}), and {m:count} for validation ({others}).",
        n=sum(derivation.sizes),
        split=split(derivation.sizes, whole),
        m=sum(whole.sizes),
        others=split(whole.sizes, whole),
    )


def _grouped(groups: Sequence[Finding], whole: Finding | None) -> Iterator[Message]:
    sizes = {finding.group: finding.sizes for finding in groups if finding.sizes}
    if len(sizes) > _MOST_GROUPS_LISTED:
        yield msg("They fell in {n:count} groups.", n=len(sizes))
    else:
        each = [msg("{name} {n:count} ({positive:count})", name=g, n=sum(s), positive=s[0]) for g, s in sizes.items()]
        yield msg("The groups had these numbers (and positives): {groups:semicolons}.", groups=each)
    if whole and whole.sizes and (rest := sum(whole.sizes) - sum(map(sum, sizes.values()))) > 0:
        yield msg("The other {n:count} had no group.", n=rest)


def _of_score(findings: dict[str | None, Finding], analysis: Analysis) -> Iterator[Message]:
    whole, derivation = findings.get(None), analysis.question.derivation
    if whole and whole.sizes and (every := whole.all_rows or whole.evidence) and every.sizes:
        parts = [
            whole.sizes,
            *(part.sizes for name, part in findings.items() if derivation and name == derivation and part.sizes),
        ]
        sizes = [sum(side) for side in zip(*parts, strict=True)]
        if every.flow:
            yield _read(every.flow, sum(every.sizes))
            yield _left_out(every.flow, sum(every.sizes) - sum(sizes), whole)
        if _by_cluster(whole):
            yield msg("We analysed {n:# cluster|# clusters}: {split}.", n=sum(sizes), split=split(sizes, whole))
        else:
            yield msg("We analysed {n:count}: {split}.", n=sum(sizes), split=split(sizes, whole))
        if derivation:
            yield _derived(whole, findings[derivation])
    if groups := [findings[group] for group in analysis.subgroups if group in findings]:
        yield from _grouped(groups, whole)


def account(analysis: Analysis) -> list[Sequence[object]]:
    """Paragraphs of sentences. Scores that lose the same rows share one."""
    by_score: dict[str | None, dict[str | None, Finding]] = {}
    for test in analysis.tests:
        by_score.setdefault(test.first.score, {})[test.first.group] = test.first
    told: dict[tuple[str, ...], list[str | None]] = {}
    for score, findings in by_score.items():
        told.setdefault(tuple(map(str, _of_score(findings, analysis))), []).append(score)
    if len(told) == 1:
        return [list(said) for said in told]
    # The first sentence, on what was read, is usually every score's.
    shared = len({said[0] for said in told}) == 1
    own = [[msg("{names:and}: {text}", names=scores, text=sentences(said[shared:]))] for said, scores in told.items()]
    return [next(iter(told))[:1], *own] if shared else list(own)
