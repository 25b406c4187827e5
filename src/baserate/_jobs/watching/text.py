"""A watch in words and tables: what changed and since when, each period, and why the precision moved."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from baserate._core.results.display import heading_with_interval
from baserate._formulas.measures import ratio
from baserate._formulas.parallel import Array
from baserate._jobs.watching.changes import Change
from baserate._jobs.watching.history import History
from baserate._jobs.watching.split import PARTS, split
from baserate._jobs.watching.totals import NEGATIVE, OTHERS, POSITIVE, UNLABELLED
from baserate._wording import numbers
from baserate._wording.blocks import Block, Grid
from baserate._wording.labels import label, with_interval
from baserate._wording.messages import Message, Option, msg, sentences
from baserate._wording.safe import printable

NAMES = {
    "ppv": msg("precision"),
    "sensitivity": msg("recall"),
    "prevalence": label("prevalence"),
    "fpr": label("fpr"),
    "positive_rate": msg("alert rate"),
    "score_shift": msg("score shift"),
}
VERDICTS = {
    "steady": msg("steady"),
    "prevalence": label("prevalence"),
    "model": msg("model"),
    "both": msg("both"),
    "unknown": msg("unknown"),
}
_PART_NAMES = (msg("change"), msg("due to prevalence"), msg("due to the model"))
_CHANGES = {
    "sensitivity": msg("{when}, the model did worse: its recall was {found}, where the decision expected {usual}."),
    "fpr": msg(
        "{when}, the model did worse: its false positive rate was {found}, where the decision expected {usual}."
    ),
    "prevalence": msg("{when}, the prevalence was {found}, where the decision expected {usual}."),
    "positive_rate": msg("{when}, the alert rate was {found}, where the decision expected {usual}."),
}
_GAIN = msg("{when}, it did better: its {name} was {found}, where the decision expected {usual}.")
_MOST_SAID, _MOST_EXPLAINED = 3, 8


def _when(history: History, periods: Array) -> Message:
    first, last = (history.periods.names[i] for i in periods[[0, -1]])
    if len(periods) == 1 and (periods[0] < len(history) - 1 or len(history) == 1):
        return msg("In {first}", first=_named(history, first))
    if periods[-1] == len(history) - 1:
        return msg("Since {first}", first=_named(history, first))
    return msg("From {first} to {last}", first=_named(history, first), last=last)


def _in_which(history: History, periods: Array) -> Message:
    """As `_when`, for periods that need not follow one another."""
    if 1 < len(periods) == len(history):
        return msg("In every period")
    if (np.diff(periods) == 1).all():
        return _when(history, periods)
    return msg("In {n:count} periods, the first being {first}", n=len(periods), first=history.periods.names[periods[0]])


def _named(history: History, name: str) -> object:
    return msg("period {name}", name=name) if name.isdecimal() and not history.periods.dated else name


def latest_first(found: Sequence[Change]) -> list[Change]:
    return sorted(found, key=lambda each: (-each.periods[-1], each.periods[0]))


def of_change(history: History, change: Change) -> Message:
    name, is_known = change.measure, history.has_both_sides[change.periods].all()
    found: object = with_interval(name, change.value)
    if change.is_slip and not is_known:
        found = msg("{value} at best", value=found)
    usual = with_interval(name, history.expected.rate(name).value)
    said = _GAIN if name in ("sensitivity", "fpr") and not change.is_slip else _CHANGES[name]
    return said.with_values(when=_when(history, change.periods), name=NAMES[name], found=found, usual=usual)


def _of_changes(history: History, found: Sequence[Change]) -> list[Message]:
    return [of_change(history, each) for each in latest_first(found)[:_MOST_SAID]]


def of_unreviewed(history: History) -> Message:
    return msg(
        "{when}, next to no positive was missed. The decision's own sample rules out such a recall, so rows that "
        "nobody reviewed seem to have been stored as negative. Leave their labels empty, or give {audit}. If those "
        "labels are only late, give {delay}. If the model has truly changed, store a new decision.",
        when=_in_which(history, history.not_credible),
        audit=Option("audit"),
        delay=Option("delay"),
    )


def _of_steady(history: History, periods: Array) -> Message:
    pooled, expected = history.tables.pooled([periods]), history.expected
    ppv, recall = (
        with_interval(name, *(float(end[0]) for end in pooled.limits(name, history.level)))
        for name in ("ppv", "sensitivity")
    )
    return msg(
        "Over {n:# period|# periods}, precision was {ppv} and recall {recall}. The decision expected {usual_ppv} and "
        "{usual_recall}.",
        n=len(periods),
        ppv=ppv,
        recall=recall,
        usual_ppv=with_interval("ppv", *expected.limits("ppv", history.level)),
        usual_recall=with_interval("sensitivity", *expected.limits("sensitivity", history.level)),
    )


def _of_late(history: History, periods: Array) -> Iterator[Message]:
    when = _in_which(history, periods)
    if history.delay is not None or not history.too_young[periods].any():
        yield msg("{when}, labels are still to come, so those periods are too young to judge.", when=when)
    else:
        yield msg(
            "{when}, there are fewer positives but no fewer alerts. That looks like labels that have not arrived, so "
            "those periods are too young to judge. Say how late labels can be with {delay}, or that none is late with "
            "{none}.",
            when=when,
            delay=Option("delay"),
            none=Option("delay", 0),
        )
    right, wrong = np.nansum(history.as_labelled.cells[periods, :2], axis=0)
    if right + wrong:
        yield msg("Their precision reads {ppv:percent} so far.", ppv=ratio(right, right + wrong))


def _of_lacking(history: History, kind: str, periods: Array) -> Iterator[Message]:
    when, rows = _in_which(history, periods), history.totals.weights[periods]
    if kind == "alerts_only":
        yield msg(
            "{when}, only the alerts' labels can be used. They give the precision, but cannot tell fewer positives "
            "from a lower recall. For that, label a sample of the other rows, and give it as {audit}.",
            when=when,
            audit=Option("audit"),
        )
        rows = rows[:, OTHERS]
    else:
        yield msg(
            "{when}, labels are lacking. The alert rate and the scores cannot tell a change in prevalence from one in "
            "the model.",
            when=when,
        )
    if rows[..., NEGATIVE].any() and rows[..., UNLABELLED].any():
        yield msg(
            "Some of those rows have labels, but they seem to be no random sample. If they are one, pass {option}.",
            option=Option("unverified", "reweight"),
        )
    elif rows[..., POSITIVE].any():
        yield msg("Only positives have a label there. If the empty ones mean negative, fill them in.")


def _of_model(history: History) -> list[Message]:
    said = _of_changes(history, history.slips)
    newest = any(each.measure == "fpr" and each.periods[-1] == len(history) - 1 for each in history.slips)
    if newest and history.delay is None:
        text = msg(
            "Labels that have not arrived can look like that too. If yours can be late, give {option}.",
            option=Option("delay"),
        )
        said.append(text)
    return said


def lead(history: History) -> list[list[Message]]:
    """Return the opening paragraphs: what changed and since when, and then what could not be judged."""
    said = [*_of_model(history), *_of_changes(history, history.shifts), *_of_changes(history, history.unexplained)]
    if max(map(len, (history.slips, history.shifts, history.unexplained))) > _MOST_SAID:
        said.append(msg("The table shows the earlier changes."))
    if not history.slips and history.has_both_sides.any():
        said += [msg("The model is not shown to be worse."), *_of_changes(history, history.gains)]
        said += [] if history.shifts else [_of_steady(history, np.flatnonzero(history.has_both_sides))]
    if (thin := history.has_both_sides & (history.verdicts == "unknown")).any():
        said.append(msg("The sample is too thin to judge {n:# period|# periods} alone.", n=thin.sum()))
    doubt = [of_unreviewed(history)] if len(history.not_credible) else []
    paragraphs = [said, doubt] if history.slips else [doubt, said]
    for kind in ("late", "alerts_only", "none"):
        if len(periods := np.setdiff1d(np.flatnonzero(history.labels == kind), history.not_credible)):
            paragraphs.append(
                [*(_of_late(history, periods) if kind == "late" else _of_lacking(history, kind, periods))]
            )
    return list(filter(None, paragraphs))


def _rates(history: History, name: str) -> list[str]:
    """Write a rate in each period. An estimate from a sample of the labels gets its interval."""
    sampled = history.labelling.sampled[:, int(name != "ppv")] & (name != "positive_rate")
    return [
        with_interval(name, value, low, high) if is_sampled and not math.isnan(low) else with_interval(name, value)
        for value, low, high, is_sampled in zip(*history.rates[name], sampled, strict=True)
    ]


def period_grid(history: History) -> Grid:
    found = history.columns
    columns: list[tuple[object, Sequence[str]]] = [
        (msg("period"), list(map(printable, found["period"]))),
        (msg("rows"), list(map(numbers.whole, found["rows"]))),
        (msg("alerts"), list(map(numbers.whole, found["alerts"]))),
    ]
    rates = [name for name in ("prevalence", "ppv", "sensitivity") if not np.isnan(history.rates[name].low).all()]
    rates = ["prevalence", "ppv", "sensitivity"] if history.has_both_sides.any() else ["positive_rate", *rates]
    columns += ((NAMES[name], _rates(history, name)) for name in rates)
    if not np.isnan(found["cost"]).all():
        columns.append((label("expected_cost"), list(map(numbers.whole, found["cost"]))))
    if not history.has_both_sides.all():
        shifts = [numbers.UNDEFINED if math.isnan(each) else f"{each:z.2f}" for each in found["score_shift"]]
        columns.append((NAMES["score_shift"], shifts))
    columns.append((msg("verdict"), [str(VERDICTS[each]) for each in found["verdict"]]))
    cells = list(zip(*([str(heading), *values] for heading, values in columns), strict=True))
    return Grid(cells, [False, *[True] * (len(columns) - 2), False])


def episodes(history: History) -> list[Array]:
    """Return the runs of periods that share their changes, where those can be split."""
    marks = np.zeros((3, len(history)), int)
    for i, change in enumerate((*history.slips, *history.shifts), start=1):
        marks[("sensitivity", "fpr", "prevalence").index(change.measure), change.periods] = i
    runs = itertools.groupby(np.flatnonzero(history.has_both_sides), key=lambda period: tuple(marks[:, period]))
    return [np.array(list(run)) for key, run in runs if any(key)]


def split_grid(history: History, runs: Sequence[Array]) -> Grid:
    parts = split(history.tables.pooled(runs), history.expected, history.level)
    several = any(len(run) > 1 for run in runs)
    rows = [list(map(str, (msg("from") if several else msg("period"), msg("periods"), *_PART_NAMES)))]
    for i, run in enumerate(runs):
        change, *others = ([float(end[i]) for end in parts[name]] for name in PARTS)
        texts = (with_interval("ppv", *ends, difference=True) for ends in (change[:1], *others))
        rows.append([printable(history.periods.names[run[0]]), numbers.count(len(run)) if several else "", *texts])
    return Grid.filled(rows)


def split_caption(history: History) -> Message:
    return msg(
        "{name}, from the {ppv} that the decision expected:",
        name=heading_with_interval(msg("The change in precision"), history.level),
        ppv=with_interval("ppv", history.expected.ppv),
    )


def shift_caption(history: History) -> list[Message]:
    text = msg("The score shift is the change in the mean score since the start, in standard deviations.")
    return [] if history.has_both_sides.all() else [text]


def blocks(history: History) -> Iterator[Block]:
    yield from map(sentences, lead(history))
    yield period_grid(history)
    yield from shift_caption(history)
    if runs := episodes(history)[-_MOST_EXPLAINED:]:
        yield from (split_caption(history), split_grid(history, runs))
