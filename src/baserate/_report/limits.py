"""A table's intervals on their way into the page, for one cut-off or for columns of them."""

from collections.abc import Mapping

from baserate._analysis import BaseRate, Confidence, Point, Table, explore, notes_of
from baserate._analysis.finding import pointing_to_rows
from baserate._report.packing import Json, column


def packed(
    table: Table, prevalences: Mapping[str, BaseRate], confidence: Confidence, point: Point | None = None
) -> Json:
    """Entries as `explore.Supplied` describes them. With the table's `point`, each has its notes too."""
    limits: dict[str, Json] = {}
    for each in explore.supplied(prevalences):
        found = table.interval(each.name, each.prevalence, confidence)
        if found is None:
            return {}
        entry: Json = {"form": each.form, "method": found.method}
        if each.form != "rates":
            entry |= {"low": column(found.limits.low), "high": column(found.limits.high)}
        if found.moves_estimate:
            entry["value"] = column(found.limits.value)
        if point and (notes := notes_of(point.at(each.prevalence).estimate(each.name, confidence))):
            entry["notes"] = [pointing_to_rows(note).message for note in notes]
        limits.setdefault(each.key, {})[each.name] = entry
    rates = [[list(map(column, rate)) for rate in study] for study in table.rates(confidence)]
    return {"limits": limits, "rates": rates}
