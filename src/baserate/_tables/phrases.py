"""The sentences that stand around the tables, in the short answer and in the full one."""

from collections.abc import Sequence

from baserate._analysis import DERIVED, Analysis, Detail, Finding
from baserate._text.messages import Message, Option, msg


def place(findings: Sequence[Finding]) -> Message | None:
    """Where the findings are, if that is one place."""
    prevalence, *others = dict.fromkeys(finding.prevalence for finding in findings)
    if findings[0].question.agreement:
        return msg("Agreement with the comparator")
    if others:
        # Scores that miss different rows have prevalences of their own.
        own = all(finding.prevalence.cohort for finding in findings)
        return msg("At the prevalence among each score's own rows") if own else None
    if prevalence.cohort:
        return msg("At the sample's own prevalence, {p:percent}", p=prevalence.value)
    if prevalence.measured:
        return msg("At a measured prevalence of {p:percent}", p=prevalence.value)
    return msg("At a prevalence of {p:percent}", p=prevalence.value)


def sizes(finding: Finding, *, named: bool) -> list[Message]:
    if finding.sizes is None:
        return []
    text = msg(
        "{positives:# positive|# positives} and {negatives:# negative|# negatives}.",
        positives=finding.sizes[0],
        negatives=finding.sizes[1],
    )
    return [msg("{name}: {text}", name=finding.score, text=text) if named else text]


def cut_off(finding: Finding) -> list[Message]:
    """A plain result of yes has none."""
    if (point := finding.point) is None or not finding.cut_off:
        return []
    if finding.yes_no:
        return [msg("A positive result is {rule}.", rule=finding.cut_off_text)]
    rule = msg("nobody is flagged") if point.table.chosen_by and point.flags_nobody else finding.cut_off_text
    return [msg("Cut-off: {rule} ({how}).", rule=rule, how=point.how)]


def by_rule(analysis: Analysis, detail: Detail) -> dict[str, list[Finding]]:
    """The findings that have a cut-off worth naming, where it was settled, gathered by how it came about."""
    source = analysis.question.derivation or analysis.tests[0].first.group
    found: dict[str, list[Finding]] = {}
    for finding in analysis.shown(detail):
        if finding.group == source and finding.point and finding.cut_off and not finding.yes_no:
            found.setdefault(str(finding.point.how), []).append(finding)
    return found


def in_groups(analysis: Analysis) -> list[Message]:
    """How the other rows came by their cut-offs."""
    points = [finding.point for finding in analysis.findings if finding.point]
    if any(point.rule == DERIVED for point in points):
        return [
            msg("They were chosen in the derivation ({name}) alone, then locked.", name=analysis.question.derivation)
        ]
    return (
        [msg("They were chosen anew in each group.")]
        if analysis.subgroups and any(p.table.chosen_by for p in points)
        else []
    )


def rules(analysis: Analysis, detail: Detail) -> list[Message]:
    """How the cut-offs in a table came about. Scores are named if they differ in that."""
    found = {how: tuple(dict.fromkeys(f.score for f in each)) for how, each in by_rule(analysis, detail).items()}
    named = len(set(found.values())) > 1
    parts = [msg("{names:join} {how}", names=scores, how=how) if named else how for how, scores in found.items()]
    return [msg("Cut-offs: {rules:semicolons}.", rules=parts), *in_groups(analysis)] if parts else []


def assumed(analysis: Analysis) -> list[Message]:
    first, said = analysis.tests[0].first, list(analysis.tests[0].assumptions)
    if said and first.evidence and not first.clustering:
        said.append(msg("If several belong to one patient, card or site, pass {option}.", option=Option("cluster")))
    return said if analysis.question.intervals else []
