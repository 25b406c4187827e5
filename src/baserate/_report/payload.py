"""Everything that the script knows: counts and limits, and never a row."""

from collections.abc import Sequence
from dataclasses import dataclass

from baserate._report import curves, cutoffs, formulas, limits, packing, wording
from baserate._report.packing import Json
from baserate._report.stops import SAMPLE, Stops
from baserate._results.analysis import Analysis, Finding, Options
from baserate._results.curve import Curve
from baserate._results.matrix import ConfusionMatrix
from baserate._results.observed import Observed
from baserate._results.prevalence import Setting
from baserate._results.table import note_line
from baserate._text.messages import msg
from baserate._text.safe import printable

_FEWEST_CUTS = 20
_OUTLINE_CORNERS = 400
_ALL_OUTLINE_CORNERS = 4_000


@dataclass(frozen=True)
class _Test:
    """One score, or the one table, in one group. `settings` are the prevalences whose limits Python must supply."""

    findings: Sequence[Finding]
    marks: Sequence[ConfusionMatrix]
    settings: dict[str, Setting]

    @classmethod
    def of(cls, findings: Sequence[Finding], stops: Stops) -> "_Test":
        own = findings[0].setting
        return cls(findings, cutoffs.marked(findings), ({SAMPLE: own} if own.cohort else {}) | stops.measured)

    @property
    def curve(self) -> Curve | None:
        return self.findings[0].curve

    def surveyed(self, thresholds: Sequence[float]) -> list[ConfusionMatrix]:
        """The cut-offs whose very table lies behind an estimated prevalence. They have a method of their own."""
        if not self.curve or not isinstance(source := self.curve._source, Observed):
            return []
        steps = source.tally.steps
        shared = [setting for setting in self.settings.values() if setting.rests_on(steps.positive, steps.negative)]
        counted = cutoffs.counted(source, thresholds) if shared else {}
        return [
            self.curve.at_threshold(threshold)
            for threshold, study in counted.items()
            if any(setting.survey_with(study) for setting in shared)
        ]

    def packed(self, stops: Stops, options: Options, corners: int) -> Json:
        first = self.findings[0]
        found: Json = {
            "score": None if first.score is None else printable(str(first.score)),
            "sample": packing.fraction(self.settings[SAMPLE].exact) if SAMPLE in self.settings else None,
            "marks": [cutoffs.mark(matrix, self.curve, self.settings, options) for matrix in self.marks],
            "notes": [],
        }
        if self.curve:
            found |= {
                "sizes": [self.curve.n_positive, self.curve.n_negative],
                "notes": curves.own_notes(first),
                "outline": curves.outline(self.curve, corners),
                "areas": curves.fixed_areas(first),
                "stops": curves.at_stops(self.findings, stops, options),
            }
        return found


def _cuts_that_fit(tests: Sequence[_Test], options: Options, room: int) -> int:
    """Many scores or groups share the room, so each gets fewer cut-offs."""
    # Beside the limits: four cells, two rates with their limits, two moved estimates, and the threshold's text.
    numbers = sum(14 + (2 * len(list(limits.wanted(test.settings))) if options.intervals else 0) for test in tests)
    return max(_FEWEST_CUTS, min(cutoffs.MOST_CUTS, int(room / (numbers * packing.BYTES_PER_NUMBER))))


def _add_cuts(tests: Sequence[_Test], packed: Sequence[Json], options: Options, most: int) -> None:
    for score in dict.fromkeys(test.findings[0].score for test in tests):
        mine = [(t, t.curve, p) for t, p in zip(tests, packed, strict=True) if t.curve and t.findings[0].score == score]
        if not mine:
            continue
        by_group = {test.findings[0].group: curve for test, curve, _ in mine}
        thresholds = cutoffs.shared_thresholds(by_group, [m for test, _, _ in mine for m in test.marks], most)
        for test, curve, found in mine:
            found["cuts"] = cutoffs.cuts(curve, thresholds, test.settings, options)
            found["surveyed"] = [cutoffs.mark(m, curve, test.settings, options) for m in test.surveyed(thresholds)]


def build(analysis: Analysis, room: int) -> Json:
    """The page's data, in about `room` bytes or less."""
    options, stops = analysis.options, Stops.of(analysis)
    by_test: dict[tuple[str | None, str | None], list[Finding]] = {}
    for finding in analysis.findings:
        by_test.setdefault((finding.group, finding.score), []).append(finding)
    tests = [_Test.of(findings, stops) for findings in by_test.values()]
    corners = max(40, min(_OUTLINE_CORNERS, _ALL_OUTLINE_CORNERS // len(tests)))
    packed = [test.packed(stops, options, corners) for test in tests]
    groups = [
        {
            "name": None if group is None else printable(group),
            "label": str(msg("whole sample")) if group is None else printable(group),
            "tests": [found for (within, _), found in zip(by_test, packed, strict=True) if within == group],
            "contrasts": curves.contrasts(analysis, group, stops),
            "calibration": curves.calibration(
                [f for f in analysis.findings if f.group == group], stops, options, on_grid=i == 0
            ),
        }
        for i, group in enumerate(dict.fromkeys(group for group, _ in by_test))
    ]
    first = tests[0]
    data = {
        "adjustable": first.curve is None and first.marks[0]._study is None,
        "level": options.confidence.level if options.intervals else None,
        "population": options.population,
        "start": stops.start(SAMPLE in first.settings),
        "stops": stops.packed(),
        "measures": formulas.measures(),
        "margins": formulas.margins(),
        "groups": groups,
        "notes": [
            note.message if note.score is note.group is None else note_line(note) for note in analysis.other_notes
        ],
        **wording.for_script(options),
    }
    _add_cuts(tests, packed, options, _cuts_that_fit(tests, options, room - len(packing.dumps(data).encode())))
    return data
