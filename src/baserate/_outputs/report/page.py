"""Building the report from its template, scripts and data. The data are counts and limits, never rows."""

import functools
import html
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import resources
from typing import TYPE_CHECKING

from baserate import _writing
from baserate._core.analysis.analysis import Analysis, Section, Test, by_group, by_score
from baserate._core.analysis.from_results import Analysable, Level, in_language_of, question_of
from baserate._core.analysis.question import NO_ESTIMATES
from baserate._core.base_rate import AnyPrevalence, BaseRate
from baserate._core.estimate import Confidence
from baserate._core.results.bands import GreyZone
from baserate._core.results.cut_off import CutOff
from baserate._core.results.display import Table
from baserate._core.results.matrix import ConfusionMatrix
from baserate._outputs.figures.overview import DrawsItself
from baserate._outputs.report import cards, curves, cut_offs, discretion, methods, packing, wording
from baserate._outputs.report.calibration import Calibrations
from baserate._outputs.report.contents import PageContents, SuppliesPage, contents_of
from baserate._outputs.report.packed_cards import packed_card
from baserate._outputs.report.packing import Json, SliderStops
from baserate._outputs.report.still import StillPage, SuppliesStillPage
from baserate._version import __version__
from baserate._wording import checks
from baserate._wording.blocks import note_line
from baserate._wording.messages import Note, Option, bad_input, current_language, msg, speaking
from baserate._wording.progress import progress
from baserate._wording.safe import printable
from baserate._writing import OutputKind, PathLike, check_destination

if TYPE_CHECKING:
    import jinja2

_FEWEST_CUTS = 20
_OUTLINE_CORNERS = 400
_ALL_OUTLINE_CORNERS = 4_000
_ROUND_CUT_OFFS = msg(
    "So that nobody is singled out, the cut-offs on offer are at least five people apart, but for the analysis's own."
)
_EVERY_SCORE = msg("Each person's score and class can be read from this file. Treat it as you do the data.")

_CONFINED_NOTES = {"common_prevalence": "measured", "groups_differ": "own_cut_off", "worse_group": "own_cut_off"}

# In the order in which they need each other.
_SCRIPTS = (
    *("exact", "data", "numbers", "typed", "binormal", "measures", "state", "view", "dom"),
    *("tables", "people", "cards", "calibration", "summary", "methods"),
    *("curves", "figures", "plot", "charts", "hover", "downloads", "controls", "main"),
)
_STYLES = ("layout", "parts", "print")
# Small enough to mail.
_BYTES_OF_DATA = 3_000_000

_SIGNATURE = b'id="prevalence-slider"|<meta name="generator" content="baserate report">'
REPORT = OutputKind(msg("a report of baserate's"), lambda file: re.search(_SIGNATURE, _writing.head(file)))


def _supplied_at(test: Test, stops: SliderStops) -> dict[str, BaseRate]:
    """Return the prevalences at which a test's intervals must be stored, since the script cannot derive them."""
    point, uncertain = test.first.matrix, stops.uncertain_for(test)
    return uncertain if point is None or point.table.follows_from_rates else stops.grid | stops.asked | uncertain


def _roc_space(point: DrawsItself, confidence: Confidence) -> list[Json]:
    series = (each for each in point.roc_chart(confidence).series if each.slot is not None and each.dash != "points")
    return [
        {"name": each.name, "colour": each.colour, "dash": each.dash, "faint": each.dash == "dots"}
        | {"x": packing.column(each.x, for_drawing=True), "y": packing.column(each.y, for_drawing=True)}
        for each in series
    ]


def _test(test: Test, page: PageContents, stops: SliderStops, corners: int) -> Json:
    first, marked = test.first, cut_offs.marked(test)
    point = marked[0]
    score = point.score if first.evidence is None and isinstance(point, CutOff) else first.score
    found: Json = {
        "score": None if score is None else printable(str(score)),
        "sample": packing.fraction(first.prevalence.exact) if first.prevalence.from_sample else None,
        "marks": [cut_offs.mark(each, first, _supplied_at(test, stops)) for each in marked],
        "markAt": {
            key: cut_offs.place_of(each.matrix, test)
            for each in test.findings
            if each.matrix and (key := stops.key(each.prevalence))
        },
        "notes": [],
        "captions": [str(text) for text in (first.evidence or point.table).captions],
        "counted": point.table.heading and str(point.table.heading),
        # One point, with no curve through it.
        "bare": first.yes_no or page.one_vs_rest is not None or page.is_for_patient or not point.is_one_test,
        "methods": methods.of_test(test, page.analysis, page.one_vs_rest),
    }
    if any(point.table.undecided):
        found["undecided"] = list(map(packing.fraction, point.table.undecided))
    if point.title:
        found |= {"name": printable(str(point.title)), "warnings": list(map(str, point.warnings))}
    if page.one_vs_rest is not None:
        found["start"] = stops.key(first.prevalence)
    if isinstance(point, DrawsItself):
        found["studies"] = _roc_space(point, first.question.confidence)
    return found | (curves.of_score(test, stops, corners) if first.evidence and page.has_cut_off else {})


def _cuts_that_fit(tests: Sequence[Test], stops: SliderStops, room: int) -> int:
    """Return how many cut-offs each test can offer, if all are to fit in `room` bytes."""
    # Beside the limits: four cells, two rates with limits and a correlation, two moved estimates, a threshold, a gap.
    numbers = 16 * len(tests)
    if tests[0].first.question.intervals:
        numbers += sum(
            2 for test in tests for each in cut_offs.interval_specs(_supplied_at(test, stops)) if each.form != "rates"
        )
    return max(_FEWEST_CUTS, min(cut_offs.MOST_CUTS, int(room / (numbers * packing.BYTES_PER_NUMBER))))


def _add_cuts(packed: dict[Test, Json], stops: SliderStops, most: int, all_thresholds: bool) -> None:
    for tests in by_score(test for test in packed if test.first.evidence and not test.first.yes_no).values():
        each = (
            [cut_offs.shared_thresholds(tests, most)] * len(tests)
            if all_thresholds
            else discretion.offered(tests, most)
        )
        for test, thresholds in zip(tests, each, strict=True):
            packed[test].update(cut_offs.cuts(test.first, thresholds, _supplied_at(test, stops)))


def _groups(analysis: Analysis, packed: dict[Test, Json], stops: SliderStops, calibrations: Calibrations) -> list[Json]:
    sections: dict[str | None, list[Section]] = {}
    for section in analysis.sections:
        sections.setdefault(section.group, []).append(section)
    return [
        {
            "name": None if group is None else printable(group),
            "label": analysis.name_of(group),
            "tests": [packed[test] for test in found],
            "contrasts": curves.contrasts(analysis, sections[group], stops),
            "calibration": calibrations.of_group(found),
        }
        for group, found in by_group(packed).items()
    ]


def _note(note: Note) -> Json:
    """Pack a note on the whole analysis, with the setting that it is confined to, if any."""
    return {
        "text": note.message if note.score is note.group is None else note_line(note),
        "score": note.score and printable(note.score),
        "only": _CONFINED_NOTES.get(note.code),
    }


def _page_data(page: PageContents, all_thresholds: bool) -> Json:
    """Build the data for the page's script, in about `_BYTES_OF_DATA` bytes or less."""
    analysis = page.analysis
    detail = curves.DETAIL if page.has_cut_off else NO_ESTIMATES
    analysis.complete(detail)
    question, stops = analysis.question, SliderStops.of(analysis)
    # With one class and no cut-off, there is nothing to show.
    tests = [test for test in analysis.tests if cut_offs.marked(test)]
    corners, packed = max(40, min(_OUTLINE_CORNERS, _ALL_OUTLINE_CORNERS // len(tests))), {}
    with progress(msg("Writing the report"), len(tests)) as advance:
        for test in tests:
            packed[test] = _test(test, page, stops, corners)
            advance(1)
    first, calibrations = tests[0].first, Calibrations(analysis, stops, all_thresholds)
    placed = [*page.cards, *(each for each in cards.of_analysis(analysis, all_thresholds) if each.test in packed)]
    is_fixed = any(each.matrix for each in analysis.as_asked.findings)
    data = {
        "adjustable": not (placed or first.evidence or first.matrix is None or first.matrix.table.has_intervals),
        "hasCutOff": page.has_cut_off,
        "leadsWithCalibration": question.calibration and not (is_fixed or question.given),
        "level": question.confidence.level if question.intervals else None,
        "population": question.population,
        "start": stops.start(first.prevalence.from_sample),
        "stops": stops.packed(),
        "measures": packing.measure_formulas(),
        "margins": packing.margin_formulas(),
        "groups": _groups(analysis, packed, stops, calibrations),
        "allThresholds": all_thresholds,
        "ofClasses": page.one_vs_rest is not None,
        "benefits": calibrations.shared,
        "riskThresholds": question.risk_thresholds,
        "trainingPrevalence": question.training_prevalence,
        "budget": float(rule.goal) if (rule := question.rule) and rule.goal and rule.name == "positive_rate" else None,
        "warnings": list(map(str, page.warnings)),
        "panels": [packed_card(each, stops) for each in placed],
        "methods": methods.shared(analysis),
        "notes": list(map(_note, (*page.notes, *analysis.other_notes(detail)))),
        **wording.for_script(analysis, of_classes=page.one_vs_rest is not None),
    }
    if not page.has_cut_off:
        return data
    if any(test.first.sizes and not test.first.yes_no for test in tests):
        data["privacy"] = str(_EVERY_SCORE if all_thresholds else _ROUND_CUT_OFFS)
    most = _cuts_that_fit(tests, stops, _BYTES_OF_DATA - len(packing.dumps(data).encode()))
    _add_cuts(packed, stops, most, all_thresholds)
    return data


def asset(name: str) -> str:
    return (resources.files("baserate._outputs.report") / "assets" / name).read_text(encoding="utf-8")


@functools.cache
def template(source: str) -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(source)


def _render(page: PageContents, all_thresholds: bool) -> str:
    data = _page_data(page, all_thresholds)
    lead: Json = next((each["lead"] for each in data["panels"] if each["lead"]), {})
    return template(asset("page.html")).render(
        language=current_language(),
        t=wording.for_template(page.analysis, one_patient=page.is_for_patient, of_classes=data["ofClasses"]),
        label=data["labels"],
        # Cards with one key take turns in one place.
        panels=list({each["key"]: each for each in data["panels"]}.values()),
        lead=lead,
        has_cut_off=page.has_cut_off,
        judged_first=data["leadsWithCalibration"],
        judged=bool(data["benefits"]),
        version=__version__,
        data=packing.dumps(data),
        script="\n".join(asset(f"{name}.js") for name in _SCRIPTS),
        style="".join(asset(f"{name}.css") for name in _STYLES),
    )


def _render_still(page: StillPage) -> str:
    style = asset("layout.css") + asset("still.css")
    return template(asset("still.html")).render(
        page.for_template(), language=current_language(), version=__version__, style=style
    )


@dataclass(frozen=True)
class Inline:
    """A report that a notebook shows in a frame of its own, which keeps the two pages' styles and scripts apart."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads" title="baserate" style="width:100%;height:800px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def _delivered(page: str, path: PathLike | None) -> Inline | None:
    if path is None:
        return Inline(page)
    _writing.write(path, page.encode(), REPORT)
    return None


def report(
    result: Analysable | GreyZone | Table | SuppliesPage | SuppliesStillPage,
    path: PathLike | None = None,
    *,
    prevalences: Iterable[AnyPrevalence] | None = None,
    threshold: float | Mapping[str, float] | None = None,
    strata: Iterable[float | str] | None = None,
    all_thresholds: bool = False,
    population: float | None = None,
    unit: str | None = None,
    calibration: bool | None = None,
    training_prevalence: float | None = None,
    confidence_level: Level = "auto",
    method: str | Sequence[str] | None = None,
    seed: int | None = None,
    language: str | None = None,
) -> Inline | None:
    """Write one HTML file, which works offline, where the reader drags the prevalence and watches the results move.

    Args:
        result: An `Evaluation`, `ConfusionMatrix` (combined and pooled ones too), `Curve`, `Comparison`, `GreyZone`
            or `Classes`, or a mapping from subgroups' names to curves or comparisons. The table of `post_test()` or
            `strata()` gives one patient's page. An evaluation keeps its own options, but for those that are given
            here. A `Watch` gives a page with no controls, and takes no option but the language.
        path: The file to write. Without one, the page is returned for a notebook to show inline.
        prevalences: Prevalences to offer beside the study's own and the one that `result` was moved to. The page opens
            at that one, or else at the first of these.
        threshold: A cut-off fixed in advance, or a mapping from scores' names to theirs. By default, Youden's.
        strata: Cut-offs between bands of the one score, as in `Curve.strata`. Grades are bands without it. A curve
            with no `threshold` then gives one patient's page.
        all_thresholds: Offer every observed score as a cut-off, for your own use. Each person's score and class can
            then be read from the file. By default the cut-offs are round numbers, at least five people apart.
        population: How many people the page starts with; by default 10,000.
        unit: What to call them, such as "transactions".
        calibration: Whether to add the Brier score, the calibration line, a reliability diagram and a decision curve.
            The scores must be probabilities.
        training_prevalence: With `calibration`, the prevalence to shift the probabilities from before judging them.
        confidence_level: The intervals' nominal coverage; by default 0.95. None leaves them out.
        method: Interval methods to use instead of the defaults, wherever they apply.
        seed: For the random methods.
        language: "en" or "ja".

    Raises:
        InputError: If an option does not fit the result, or the file cannot be written.
    """
    if isinstance(result, SuppliesStillPage):
        moving = {"prevalences": prevalences, "threshold": threshold, "strata": strata, "population": population}
        moving |= {"all_thresholds": all_thresholds or None, "unit": unit, "calibration": calibration, "seed": seed}
        moving |= {"training_prevalence": training_prevalence, "method": method}
        moving["confidence_level"] = None if confidence_level == "auto" else str(confidence_level)
        with speaking(language or result.language):
            checks.unused(moving, moving, type(result).__name__)
            return _delivered(_render_still(result.still_page()), path)
    with in_language_of(result, language):
        if path is not None:
            check_destination(path, REPORT)
        question = question_of(result, confidence_level, seed, population, method, unit)
        judged = question.calibration if calibration is None else checks.flag("calibration", calibration)
        shift = question.training_prevalence if judged and training_prevalence is None else training_prevalence
        question = replace(question, calibration=judged, training_prevalence=shift)
        if isinstance(result, ConfusionMatrix) and (calibration or threshold is not None):
            raise bad_input(
                "{option} needs scores, but a ConfusionMatrix has only one cut-off. Pass a Curve.",
                option=Option("calibration" if calibration else "threshold"),
            )
        if training_prevalence is not None and not judged:
            raise bad_input(
                "{option} is used only to judge calibration. Pass {other} too.",
                option=Option("training_prevalence"),
                other=Option("calibration", True),
            )
        if question.agreement:
            checks.unused({"report": True}, ["report"], Option("agreement", True))
        every = checks.flag("all_thresholds", all_thresholds)
        return _delivered(_render(contents_of(result, question, prevalences, threshold, strata, every), every), path)
