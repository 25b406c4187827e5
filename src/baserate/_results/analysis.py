"""Everything that one question yields: each score, in each group, at each prevalence.

The terminal, JSON, CSV and the report are all written from one `Analysis`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from baserate._results import along, area_intervals
from baserate._results.along import Reading
from baserate._results.calibration import Calibration, one_class_note
from baserate._results.comparison import Comparison, Contrast
from baserate._results.curve import MIN_SPECIFICITY, Curve, area_estimates, corrected_areas
from baserate._results.cutoffs import UnreachableError
from baserate._results.estimate import Confidence, Estimate, columns_of, notes_of
from baserate._results.matrix import POPULATION, ConfusionMatrix
from baserate._results.note import Note, unique
from baserate._results.observed import Observed
from baserate._results.prevalence import Setting
from baserate._results.scale import Scale
from baserate._text.labels import label
from baserate._text.messages import msg

Estimates = Mapping[str, Estimate | float]

MATRIX_KEYS = ("prevalence", "prevalence_source", "measure", "value", "low", "high", "confidence_level", "method")
EVALUATE_KEYS = (
    *MATRIX_KEYS,
    "score",
    "group",
    "threshold",
    "threshold_rule",
    "estimate",
    "versus",
    "pvalue",
    "pvalue_adjusted",
    "at_sensitivity",
    "at_specificity",
)


@dataclass(frozen=True)
class Options:
    """`settings` are the prevalences asked for. `choose` picks a cut-off for a score that has none fixed."""

    settings: Sequence[Setting] = ()
    confidence: Confidence = field(default_factory=Confidence)
    intervals: bool = True
    population: float = POPULATION
    min_specificity: float = MIN_SPECIFICITY
    alternative: str = "two-sided"
    thresholds: Mapping[Any, float] = field(default_factory=dict)
    choose: Callable[[Curve], ConfusionMatrix] | None = None
    readings: Sequence[Reading] = ()
    calibration: bool = False
    training_prevalence: float | None = None

    @property
    def wanted(self) -> Confidence | None:
        return self.confidence if self.intervals else None


@dataclass(frozen=True)
class Finding:
    """One test or score, in one group, at one prevalence. `corrected` is empty unless the data chose the cut-off."""

    score: str | None
    group: str | None
    setting: Setting
    notes: tuple[Note, ...]
    matrix: ConfusionMatrix | None = None
    measures: Estimates = field(default_factory=dict)
    corrected: Estimates = field(default_factory=dict)
    curve: Curve | None = None
    areas: Estimates = field(default_factory=dict)
    along: Mapping[Reading, Estimate | float] = field(default_factory=dict)
    calibration: Calibration | None = None

    @property
    def corrected_areas(self) -> Estimates:
        """Empty unless the sample cannot resolve the prevalence."""
        return corrected_areas(self.curve, self.areas) if self.curve else {}

    @property
    def cut_off_text(self) -> str:
        """The rule that flags a row, such as "s100b >= 0.22"."""
        assert self.curve and self.matrix and self.matrix.threshold is not None
        source = self.curve._source
        scale = source.scale if isinstance(source, Observed) else Scale(np.dtype(float))
        return f"{self.score or label('score')} {scale.describe(self.matrix.threshold)}"

    def rows(self, options: Options) -> Iterator[dict[str, Any]]:
        def each(estimates: Estimates, **more: Any) -> Iterator[dict[str, Any]]:
            about = {**self.setting.columns, "score": self.score, "group": self.group}
            return ({**about, "measure": name, **columns_of(value), **more} for name, value in estimates.items())

        if self.curve and self.curve.n_positive and self.curve.n_negative:
            yield from each({"n_positive": self.curve.n_positive, "n_negative": self.curve.n_negative})
        yield from each(self.areas, estimate="apparent")
        yield from each(self.corrected_areas, estimate="corrected")
        for reading, found in self.along.items():
            yield from each({reading.key: found}, estimate="apparent", **{f"at_{reading.held}": reading.goal})
        yield from each(self.calibration._values() if self.calibration else {}, estimate="apparent")
        if self.matrix is None:
            return
        cut_off = {"threshold": self.matrix.threshold, "threshold_rule": self.matrix.threshold_rule}
        if self.matrix.counts and self.setting.cohort:
            yield from each(vars(self.matrix.counts), **cut_off, estimate="apparent")
        versions = [("apparent", self.matrix, self.measures)]
        if self.corrected:
            versions.append(("corrected", self.matrix.optimism_corrected(seed=options.confidence.seed), self.corrected))
        for kind, matrix, measures in versions:
            people = vars(matrix.expected_counts(options.population))
            yield from each(
                {**measures, **{f"expected_{cell}": n for cell, n in people.items()}}, **cut_off, estimate=kind
            )


@dataclass(frozen=True)
class Analysis:
    """`comparisons` and `contrasts` are by group; the group None is the whole sample."""

    options: Options
    findings: tuple[Finding, ...]
    comparisons: Mapping[str | None, Comparison] = field(default_factory=dict)
    contrasts: Mapping[str | None, Sequence[Contrast]] = field(default_factory=dict)
    other_notes: tuple[Note, ...] = ()

    @property
    def notes(self) -> tuple[Note, ...]:
        """Each note once, the gravest first. One that every score and group shares is not pinned to any."""
        about = {(finding.score, finding.group) for finding in self.findings}
        notes = unique(replace(note, score=f.score, group=f.group) for f in self.findings for note in f.notes)
        holders: dict[tuple[Any, ...], set[tuple[str | None, str | None]]] = {}
        for note in notes:
            holders.setdefault((note.message, note.prevalence), set()).add((note.score, note.group))
        shared = (
            replace(n, score=None, group=None)
            if len(about) > 1 and holders[n.message, n.prevalence] == about and n.code != "unresolved"
            else n
            for n in notes
        )
        return tuple(sorted(unique([*shared, *self.other_notes]), key=lambda note: note.code != "unresolved"))

    def sections(self) -> Iterator[tuple[str | None, list[Finding], list[Contrast]]]:
        """For each prevalence, the sample's own first, and each group: its scores' findings and their differences."""
        for setting in (None, *self.options.settings):

            def there(other: Setting, setting: Setting | None = setting) -> bool:
                return other is setting if setting else all(other is not asked for asked in self.options.settings)

            for group in dict.fromkeys(finding.group for finding in self.findings):
                if findings := [f for f in self.findings if f.group == group and there(f.setting)]:
                    yield group, findings, [c for c in self.contrasts.get(group, ()) if there(c.setting)]

    def rows(self, keys: Sequence[str]) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = []
        for group, findings, contrasts in self.sections():
            rows += (row for finding in findings for row in finding.rows(self.options))
            for contrast in contrasts:
                fixed = contrast.measure in ("sensitivity", "specificity")
                cut_off = (
                    {"threshold": self.comparisons[group]._thresholds[contrast.score], "threshold_rule": "fixed"}
                    if fixed
                    else {}
                )
                bare = {} if self.options.intervals else dict.fromkeys(("low", "high", "confidence_level"))
                rows.append({**contrast.columns, "group": group, "estimate": "apparent", **cut_off, **bare})
        return [{key: row.get(key) for key in keys} for row in rows]


def _with_matrix(finding: Finding, matrix: ConfusionMatrix, options: Options) -> Finding:
    measures, notes = matrix._estimates(options.wanted)
    corrected = matrix.optimism_corrected(seed=options.confidence.seed)
    fixed = corrected._estimates(options.wanted)[0] if corrected._corrected else {}
    return replace(finding, notes=(*finding.notes, *notes), matrix=matrix, measures=measures, corrected=fixed)


def _settings(own: Setting, options: Options) -> list[Setting]:
    """A result with no prevalence of its own is shown without one only if none is asked for."""
    return [own, *options.settings] if own.share is not None else [*options.settings] or [own]


def of_matrix(matrix: ConfusionMatrix, options: Options, notes: Sequence[Note] = ()) -> Analysis:
    versions = [replace(matrix, _setting=setting) for setting in _settings(matrix._setting, options)]
    options.confidence.require([method for version in versions for method in version._offered()])
    findings = (_with_matrix(Finding(None, None, version._setting, ()), version, options) for version in versions)
    return Analysis(options, tuple(findings), other_notes=tuple(notes))


def _cut_off(curve: Curve, score: str | None, options: Options) -> ConfusionMatrix:
    if score in options.thresholds:
        return curve.at_threshold(options.thresholds[score])
    if options.choose:
        return options.choose(curve)
    if isinstance(curve._source, Observed) and curve._source.is_yes_no:
        return curve.at_threshold(curve._source.yes)
    return curve.best_threshold()


def _findings(curve: Curve, score: str | None, group: str | None, options: Options) -> Iterator[Finding]:
    curves = [replace(curve, _setting=setting) for setting in _settings(curve._setting, options)]
    read: Sequence[Mapping[Reading, Estimate | float]] = [{}] * len(curves)
    if options.readings and isinstance(curve._source, Observed):
        read = along.read(curve._source, options.readings, [there._setting for there in curves], options.wanted)
    estimates = area_estimates(curves, options.wanted, options.min_specificity)
    for there, (areas, notes), points in zip(curves, estimates, read, strict=True):
        judged = None
        if options.calibration and there.prevalence in (0, 1):
            notes.append(one_class_note(there.prevalence))
        elif options.calibration:
            judged = there.calibration(training_prevalence=options.training_prevalence)
            notes.extend(judged._all_notes())
        notes.extend(note for found in points.values() for note in notes_of(found))
        finding = Finding(
            score, group, there._setting, tuple(notes), curve=there, areas=areas, along=points, calibration=judged
        )
        try:
            yield _with_matrix(finding, _cut_off(there, score, options), options)
        except UnreachableError as error:
            yield replace(finding, notes=(*notes, Note("goal_unreachable", str(error), prevalence=there.prevalence)))


def of_scores(
    groups: Mapping[str | None, Comparison | Mapping[str | None, Curve]], options: Options, notes: Sequence[Note] = ()
) -> Analysis:
    """Analyse each group's scores. Subgroups with no prevalence asked for are also shown at the whole sample's."""
    curves: dict[str | None, Mapping[Any, Curve]] = {
        g: c._curves if isinstance(c, Comparison) else c for g, c in groups.items()
    }
    notes = list(notes)
    if len(groups) > 1 and None in groups and not options.settings:
        common = replace(next(iter(curves[None].values()))._setting, source="given")
        options = replace(options, settings=[common])
        text = msg(
            "Each group is also shown at the whole sample's prevalence, {p:percent}, so that they can be compared.",
            p=common.value,
        )
        notes.append(Note("common_prevalence", text))
    findings = [
        f
        for group, scores in curves.items()
        for score, curve in scores.items()
        for f in _findings(curve, score, group, options)
    ]
    comparisons = {group: found for group, found in groups.items() if isinstance(found, Comparison)}
    offering: list[ConfusionMatrix | Comparison] = [
        *(finding.matrix for finding in findings if finding.matrix),
        *comparisons.values(),
    ]
    options.confidence.require([*area_intervals.ALL_METHODS, *(m for each in offering for m in each._offered())])
    contrasts = {}
    for group, comparison in comparisons.items():
        contrasts[group], more = comparison._contrasts(
            [comparison._setting, *options.settings], options.alternative, options.confidence
        )
        notes += (replace(note, group=group) for note in more)
    return Analysis(options, tuple(findings), comparisons, contrasts, tuple(notes))
