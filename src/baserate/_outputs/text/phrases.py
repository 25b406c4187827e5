"""Sentences that the terminal, the tables and the methods text share: on prevalence, sizes and cut-offs."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from baserate._core.analysis.analysis import Analysis
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import Detail
from baserate._core.results import display
from baserate._core.results.matrix import DERIVED, FROM_WHOLE_SAMPLE
from baserate._wording import numbers
from baserate._wording.messages import Message, Note, msg
from baserate._wording.safe import printable

FLAGGED_ONLY = Detail(("ppv", "positive_rate"), ())


def prevalence_heading(findings: Sequence[Finding]) -> Message | None:
    """Name the prevalence that the findings are at, or return None if no one heading covers them."""
    prevalence, *others = dict.fromkeys(finding.prevalence for finding in findings)
    if findings[0].question.agreement:
        return msg("Agreement with the comparator")
    if others:
        # Groups, and scores that miss different rows, have prevalences of their own.
        own = all(finding.prevalence.from_sample for finding in findings)
        return msg("At each sample's own prevalence") if own else None
    return prevalence.heading if prevalence.known else msg("A case-control study, with no prevalence of its own")


def split(sizes: Sequence[int], finding: Finding) -> Message:
    if finding.question.agreement:
        return msg(
            "{positive:count} positive and {negative:count} negative by the comparator",
            positive=sizes[0],
            negative=sizes[1],
        )
    return msg("{positive:count} with the condition and {negative:count} without", positive=sizes[0], negative=sizes[1])


def sizes(finding: Finding, *, named: bool) -> list[Message]:
    if finding.sizes is None:
        return []
    text = msg(
        "{positives:# positive|# positives} and {negatives:# negative|# negatives}.",
        positives=finding.sizes[0],
        negatives=finding.sizes[1],
    )
    if finding.question.agreement:
        text = msg("{text}.", text=split(finding.sizes, finding))
    return [msg("{name}: {text}", name=finding.score, text=text) if named else text]


def cut_off_sentence(finding: Finding) -> list[Message]:
    """State the cut-off and how it was chosen. A plain yes/no test needs no such sentence."""
    if (point := finding.matrix) is None or not finding.cut_off:
        return []
    if finding.yes_no:
        return [msg("A positive result is {rule}.", rule=finding.cut_off_text)]
    rule = msg("nobody is flagged") if point.table.chosen_by and point.flags_nobody else finding.cut_off_text
    return [msg("Cut-off: {rule} ({how}).", rule=rule, how=point.how_chosen)]


def findings_by_rule(analysis: Analysis, detail: Detail) -> dict[str, list[Finding]]:
    """Group the findings by how their cut-off was chosen, in the derivation or else the first group."""
    source = analysis.question.derivation or analysis.tests[0].first.group
    found: dict[str, list[Finding]] = {}
    for finding in analysis.shown(replace(detail, derivation=True)):
        if finding.group == source and finding.matrix and finding.cut_off and not finding.yes_no:
            found.setdefault(str(finding.matrix.how_chosen), []).append(finding)
    return found


def group_cut_offs(analysis: Analysis, *, named: bool = True) -> Iterator[Message]:
    """Say how the validation and the subgroups got their cut-offs. If `named`, the derivation's column is given."""
    points = [finding.matrix for finding in analysis.findings if finding.matrix]
    if any(point.threshold_rule == DERIVED for point in points):
        if named:
            name = analysis.question.derivation
            yield msg("The choice was made in the derivation ({name}) alone, then locked.", name=name)
        else:
            yield msg("The choice was made in the derivation set alone, and then locked for the validation set.")
        if analysis.subgroups:
            yield msg("The groups are those of the validation set.")
    elif analysis.subgroups and any(point.table.chosen_by for point in points):
        yield msg("Each group chose anew.")
        if any(point.threshold_rule == FROM_WHOLE_SAMPLE for point in points):
            yield msg("One with a single class took the whole sample's cut-off, and has only that class's rate.")


def how_chosen(findings: Iterable[Finding]) -> list[object]:
    """List how the cut-offs were chosen, naming the scores if they differ in that."""
    found: dict[str, dict[str | None, None]] = {}
    for finding in findings:
        if finding.matrix and finding.cut_off and not finding.yes_no:
            found.setdefault(str(finding.matrix.how_chosen), {})[finding.score] = None
    named = len(set(map(tuple, found.values()))) > 1
    return [msg("{names:join} {how}", names=scores, how=how) if named else how for how, scores in found.items()]


def cut_off_rules(analysis: Analysis, detail: Detail, *, named: bool = True) -> list[Message]:
    """Say how the cut-offs in a table were chosen."""
    found = how_chosen(itertools.chain(*findings_by_rule(analysis, detail).values()))
    return [msg("Cut-offs: {rules:semicolons}.", rules=found), *group_cut_offs(analysis, named=named)] if found else []


def assumptions(analysis: Analysis) -> list[Message]:
    """What the intervals assume."""
    return analysis.tests[0].assumptions if analysis.question.intervals else []


def generalise_notes(notes: Sequence[Note], analysis: Analysis) -> list[Note]:
    """Remove the score's name from each note that all the scores have."""
    holders = Counter((note.message, note.group, note.prevalence) for note in notes if note.score is not None)
    scores = len(analysis.scores)
    return [replace(n, score=None) if holders[n.message, n.group, n.prevalence] == scores else n for n in notes]


def flagged_only_cells(finding: Finding) -> list[str]:
    assert finding.matrix is not None
    ppv, flagged = (display.estimate_text(*each) for each in finding.measures(FLAGGED_ONLY).items())
    return [ppv, "/".join(map(numbers.count, finding.matrix.fraction("ppv") or ())), flagged]


def flagged_only_footnote(analysis: Analysis) -> Iterator[Message]:
    """Give a sentence on the PPV of each group in which only flagged rows have labels."""
    if analysis.flagged_only_groups is None:
        return
    for finding in (test.first for test in analysis.flagged_only_groups.tests):
        ppv, fraction, _ = flagged_only_cells(finding)
        names = [finding.score, finding.group] if len(analysis.scores) > 1 else [finding.group]
        yield msg(
            "For {name}, the reference results determine only PPV: {ppv:join}.",
            name=printable(" / ".join(map(str, names))),
            ppv=[each for each in (ppv, fraction) if each],
        )
