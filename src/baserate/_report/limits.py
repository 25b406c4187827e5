"""A table's intervals on their way into the page, for one cut-off or for columns of them."""

from baserate._analysis import explore
from baserate._report.packing import Json, column


def packed(intervals: explore.Intervals | None) -> Json:
    """Entries as `explore.Supplied` describes them."""
    if intervals is None:
        return {}
    limits: dict[str, Json] = {}
    for each, found in intervals.supplied.items():
        entry: Json = {"form": each.form, "method": found.method}
        if each.form != "rates":
            entry |= {"low": column(found.limits.low), "high": column(found.limits.high)}
        if found.moves_estimate:
            entry["value"] = column(found.limits.value)
        if found.notes:
            entry["notes"] = [note.message for note in found.notes]
        limits.setdefault(each.key, {})[each.name] = entry
    rates = [[list(map(column, each)) for each in (se, sp, [shared])] for se, sp, shared in intervals.rates]
    return {"limits": limits, "rates": rates}
