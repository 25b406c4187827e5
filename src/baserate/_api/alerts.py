"""From data in which only flagged rows have labels to their tables."""

from collections.abc import Mapping, Sequence

from baserate._analysis import Analysis, Question, alerts
from baserate._data.alerts import Alerts, Queue
from baserate._data.roles import Roles
from baserate._evidence.alerts import AlertTable
from baserate._evidence.designs import design_of
from baserate._text.note import Note, unique, warn
from baserate.errors import InputWarning


def table_of(found: Alerts, queue: Queue, roles: Roles) -> AlertTable:
    return AlertTable(found, (design_of(roles, False), design_of(roles, found.reweighted)), queue.fact)


def analysis_of(
    queue: Queue, roles: Roles, columns: Mapping[str, str], question: Question, notes: Sequence[Note]
) -> Analysis:
    """`columns` gives each score's column, under the name that it is shown by."""
    tables = {
        group: {name: table_of(found[column], queue, roles) for name, column in columns.items()}
        for group, found in queue.groups.items()
    }
    analysis = alerts.of_tables(tables, question, notes)
    points = (test.first.point for test in analysis.tests if test.first.group is None)
    for note in unique(note for point in points if point for note in point.notes_on({}, None)):
        warn(note, InputWarning)
    return analysis
