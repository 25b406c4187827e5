"""A gate's verdict, as people read it."""

from baserate._analysis.gate import Verdict
from baserate._text.messages import msg

_MOST_LISTED = 10


def lines(verdict: Verdict | None) -> list[object]:
    if verdict is None:
        return []
    if not verdict.failures:
        return [msg("Passed: every requirement is met, in {n:# check|# checks}.", n=verdict.checks)]
    listed: list[object] = list(verdict.failures[:_MOST_LISTED])
    if (more := len(verdict.failures) - len(listed)) > 0:
        listed.append(msg("... and {n:count} more, which JSON lists.", n=more))
    return [
        msg("Failed: {n:count} of {checks:# check|# checks}.", n=len(verdict.failures), checks=verdict.checks),
        *listed,
    ]
