"""Everything that the script knows: counts and limits, and never a row."""

from collections.abc import Sequence

from baserate._analysis import Analysis, BaseRate, Confidence, Section, Test, discretion, explore
from baserate._analysis.combining import CombinedPoint
from baserate._analysis.pooling import PooledPoint
from baserate._report import curves, cutoffs, formulas, methods, packing, panels, wording
from baserate._report.calibration import Calibrations
from baserate._report.packing import Json
from baserate._report.stops import Stops
from baserate._report.subject import Subject
from baserate._tables.blocks import note_line
from baserate._text.messages import msg
from baserate._text.progress import progress
from baserate._text.safe import printable
from baserate.plot import _pooled

_FEWEST_CUTS = 20
_OUTLINE_CORNERS = 400
_ALL_OUTLINE_CORNERS = 4_000
_IF_INDEPENDENT = msg(
    "These numbers assume that the two tests err independently, but real tests often err together. The card on the "
    "two tests has the range that holds without that."
)
_ROUND_CUT_OFFS = msg("So that nobody is singled out, the cut-offs on offer are at least five people apart.")
_EVERY_SCORE = msg("Each person's score and class can be read from this file. Treat it as you do the data.")


def _supplied_at(test: Test, stops: Stops) -> dict[str, BaseRate]:
    """The prevalences to which the script cannot reweight the test's intervals."""
    point, uncertain = test.first.point, stops.uncertain(test.first.prevalence)
    # To the whole sample, the prevalence that its groups share is its own.
    shared = [each.prevalence for each in test.asked if each.curve and each.curve.prevalence.cohort]
    uncertain = {key: test.first.prevalence if each in shared else each for key, each in uncertain.items()}
    return uncertain if point is None or point.table.follows_from_rates else stops.grid | stops.asked | uncertain


def _roc_space(point: PooledPoint, confidence: Confidence) -> list[Json]:
    series = (each for each in _pooled.roc(point, confidence).series if each.slot is not None and each.dash != "points")
    return [
        {"name": each.name, "colour": each.colour, "dash": each.dash, "faint": each.dash == "dots"}
        | {"x": packing.column(each.x, for_drawing=True), "y": packing.column(each.y, for_drawing=True)}
        for each in series
    ]


def _test(test: Test, subject: Subject, stops: Stops, corners: int) -> Json:
    first, marked = test.first, explore.marked(test)
    point = marked[0]
    score = point.score if first.evidence is None and point.threshold is not None else first.score
    found: Json = {
        "score": None if score is None else printable(str(score)),
        "sample": packing.fraction(first.prevalence.exact) if first.prevalence.cohort else None,
        "marks": [cutoffs.mark(each, first, _supplied_at(test, stops)) for each in marked],
        "notes": [],
        "captions": [str(text) for text in (first.evidence or point.table).captions],
        "counted": point.table.heading and str(point.table.heading),
        # One point, with no curve through it.
        "bare": first.yes_no or subject.of_classes or isinstance(point, PooledPoint | CombinedPoint),
    }
    if any(point.table.undecided):
        found["undecided"] = list(map(packing.fraction, point.table.undecided))
    if isinstance(point, CombinedPoint):
        found["name"] = printable(str(panels.name_of_both(point)))
        found["warnings"] = [str(_IF_INDEPENDENT)] if point.tests.assumes_independence else []
    if subject.of_classes:
        found["start"] = stops.key(first.prevalence)
    if isinstance(point, PooledPoint):
        found["name"] = str(msg("the mean of the pooled studies"))
        found["studies"] = _roc_space(point, first.question.confidence)
    if first.evidence:
        return found | curves.of_score(test, stops, corners)
    return found | {"data": methods.data_of(test, subject)}


def _cuts_that_fit(tests: Sequence[Test], stops: Stops, room: int) -> int:
    """Many scores or groups share the room, so each gets fewer cut-offs."""
    # Beside the limits: four cells, two rates with limits and a correlation, two moved estimates, a threshold, a gap.
    numbers = 16 * len(tests)
    if tests[0].first.question.intervals:
        numbers += sum(
            2 for test in tests for each in explore.supplied(_supplied_at(test, stops)) if each.form != "rates"
        )
    return max(_FEWEST_CUTS, min(cutoffs.MOST_CUTS, int(room / (numbers * packing.BYTES_PER_NUMBER))))


def _add_cuts(packed: dict[Test, Json], stops: Stops, most: int, all_thresholds: bool) -> None:
    by_score: dict[str | None, list[Test]] = {}
    for test in packed:
        if test.first.evidence and not test.first.yes_no:
            by_score.setdefault(test.first.score, []).append(test)
    for tests in by_score.values():
        each = (
            [explore.shared_thresholds(tests, most)] * len(tests) if all_thresholds else discretion.offered(tests, most)
        )
        for test, thresholds in zip(tests, each, strict=True):
            packed[test].update(cutoffs.cuts(test.first, thresholds, _supplied_at(test, stops)))


def _groups(analysis: Analysis, packed: dict[Test, Json], stops: Stops, judged: Calibrations) -> list[Json]:
    tests: dict[str | None, list[Json]] = {}
    for test, found in packed.items():
        tests.setdefault(test.first.group, []).append(found)
    sections: dict[str | None, list[Section]] = {}
    for section in analysis.sections:
        sections.setdefault(section.group, []).append(section)
    return [
        {
            "name": None if group is None else printable(group),
            "label": analysis.name_of(group),
            "tests": found,
            "contrasts": curves.contrasts(analysis, sections[group], stops),
            "calibration": judged.of_group(sections[group]),
        }
        for group, found in tests.items()
    ]


def build(subject: Subject, room: int) -> Json:
    """The page's data, in about `room` bytes or less."""
    analysis = subject.analysis
    analysis.complete(curves.DETAIL)
    question, stops = analysis.question, Stops.of(analysis)
    # With one class and no cut-off, there is nothing to show.
    tests = [test for test in analysis.tests if explore.marked(test)]
    corners, packed = max(40, min(_OUTLINE_CORNERS, _ALL_OUTLINE_CORNERS // len(tests))), {}
    with progress(msg("Writing the report"), len(tests)) as advance:
        for test in tests:
            packed[test] = _test(test, subject, stops, corners)
            advance(1)
    first, judged = tests[0].first, Calibrations(question, stops, subject.all_thresholds)
    data = {
        "adjustable": first.evidence is None and first.point is not None and not first.point.table.has_intervals,
        "level": question.confidence.level if question.intervals else None,
        "population": question.population,
        "start": stops.start(first.prevalence.cohort),
        "stops": stops.packed(),
        "measures": formulas.measures(),
        "margins": formulas.margins(),
        "groups": _groups(analysis, packed, stops, judged),
        "allThresholds": subject.all_thresholds,
        "ofClasses": subject.of_classes,
        "benefits": judged.shared,
        "trainingPrevalence": question.training_prevalence,
        "budget": float(aim.goal) if (aim := question.aim) and aim.goal and aim.name == "positive_rate" else None,
        "warnings": list(map(str, subject.warnings)),
        "panels": [each.packed(stops, first.prevalence) for each in (*subject.panels, *panels.of_analysis(analysis))],
        "methods": methods.pieces(analysis),
        "notes": [
            note.message if note.score is note.group is None else note_line(note)
            for note in analysis.other_notes(curves.DETAIL)
        ],
        **wording.for_script(analysis, of_classes=subject.of_classes),
    }
    if any(test.first.sizes and not test.first.yes_no for test in tests):
        data["privacy"] = str(_EVERY_SCORE if subject.all_thresholds else _ROUND_CUT_OFFS)
    most = _cuts_that_fit(tests, stops, room - len(packing.dumps(data).encode()))
    _add_cuts(packed, stops, most, subject.all_thresholds)
    return data
