"""From data in which only flagged rows have labels to their tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from baserate._analysis import Analysis, Question, alerts
from baserate._data.alerts import Alerts, Queue
from baserate._data.roles import Roles
from baserate._evidence.alerts import AlertTable
from baserate._evidence.designs import design_of
from baserate._evidence.hypothesis import Hypothesis
from baserate._text.note import Note, unique, warn
from baserate.errors import InputWarning


def table_of(found: Alerts, queue: Queue, roles: Roles) -> AlertTable:
    return AlertTable(found, (design_of(roles, False), design_of(roles, found.reweighted)), queue.fact)


def analysis_of(
    queues: Sequence[Queue], roles: Roles, columns: Mapping[str, str], question: Question, notes: Sequence[Note]
) -> Analysis:
    """`columns` gives each score's column, under the name that it is shown by."""
    tables = {
        group: {name: table_of(found[column], queue, roles) for name, column in columns.items()}
        for queue in queues
        for group, found in queue.groups.items()
    }
    analysis = alerts.of_tables(tables, question, notes)
    points = (test.first.point for test in analysis.tests if test.first.group is None)
    for note in unique(note for point in points if point for note in point.notes_on({}, None)):
        warn(note, InputWarning)
    return analysis


def beside(
    analysis: Analysis, queues: Sequence[Queue], roles: Roles, columns: Mapping[str, str], asked: Question
) -> Analysis:
    """With the groups in which only flagged rows have labels."""
    if not queues:
        return analysis
    plain = replace(asked, aim=None, calibration=False, agreement=False, hypothesis=Hypothesis())
    found = analysis_of(queues, roles, columns, plain, ())
    return replace(analysis, queued=found).with_remarks(
        [
            replace(note, group=test.first.group)
            for test in found.tests
            if test.first.point
            for note in test.first.point.notes_on({}, None)
        ]
    )
