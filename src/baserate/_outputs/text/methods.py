"""The methods text: what became of everybody, and how the numbers that an output shows were made."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from baserate._core.analysis.analysis import Analysis
from baserate._core.analysis.finding import Finding
from baserate._core.analysis.question import Detail
from baserate._core.designs.independent import Independent
from baserate._core.estimate import Estimate
from baserate._core.results.comparison import Contrast
from baserate._core.results.names import depends_on_prevalence
from baserate._formulas.table_intervals import WIDENED
from baserate._outputs.text import differences, participants, phrases, references, risk_models
from baserate._outputs.text.phrases import generalise_notes
from baserate._outputs.text.references import MethodNames, References, interval_methods
from baserate._outputs.text.sheet import measure_heading
from baserate._version import __version__
from baserate._wording.blocks import Block, Heading
from baserate._wording.messages import Message, msg, sentences

# The codes of the notes that say what the numbers are of, and so come before them.
LEADING_NOTES = ("drawn_by_rank", "follow_up")
# The codes of the notes that the paragraph on the data includes.
_ROW_NOTES = (
    *LEADING_NOTES,
    "censored_values",
    "indeterminate",
    "reweighted",
    "partial_verification",
    "partly_labelled",
)
# The codes of those that caution against a number in a table.
CAUTIONS = ("small_class", "few_clusters", "low_roc_auc", "certain_probabilities", "no_added_value")
# The codes of those that a table needs as footnotes if it comes without the methods text.
TABLE_NOTES = (*LEADING_NOTES, "reweighted", "partial_verification", "indeterminate", "given_missing")
_REWORDED = {
    "partial_verification": msg(
        "Whether there was a reference result depended on the test's result, which may bias the estimates."
    ),
    "small_class": msg("With so few in one class, the ROC area's interval is only a rough guide."),
    "low_roc_auc": msg("The ROC area is below one half, since the direction was not taken from the data."),
}

# A method, the measure that it was used for, and whether that was in the sample as it stands.
Use = tuple[str, str, bool]
# Templates that the report's script fills in too.
SENTENCES = {
    "cutOffs": msg("A positive result was {cut_offs:semicolons} ({rule})."),
    "asked": msg(
        "Measures that depend on prevalence were calculated at {prevalences:and}, by reweighting the two classes "
        "(Bayes' theorem)."
    ),
    "own": msg("Predictive values in the sample hold only at its own prevalence, {p:percent}."),
    "carryOver": msg(
        "Moving to another prevalence assumes that sensitivity and specificity carry over, which spectrum bias, "
        "matched controls or partial verification can break."
    ),
    "use": msg("{method} for {what}"),
    "intervals": msg("{level:percent} confidence intervals used {methods:semicolons}."),
    "widened": msg("At a cut-off that was chosen in the same data, they were widened to allow for the choice."),
    "extrapolated": msg(
        "Below the sample's own prevalence, average precision was corrected by extrapolating the ROC curve above the "
        "highest score without the condition, on normal-deviate axes."
    ),
    "paired": msg("Tests were compared in those who had both results, using {tests:semicolons}."),
}


def in_a_manuscript(assumption: Message) -> Message:
    return msg("Intervals assume independent observations.") if assumption == Independent.assumption else assumption


def refusal(finding: Finding) -> Message:
    text = msg("No cut-off met the goal at a prevalence of {p:percent}.", p=finding.prevalence.value)
    return text if finding.score is None else msg("{name}: {text}", name=finding.score, text=text)


def note_sentences(analysis: Analysis, detail: Detail, codes: Collection[str], *, of_groups: bool) -> Iterator[object]:
    """Word the notes with these codes, each once, after the names of the scores and groups that it is about."""
    # The whole sample's note on reweighting speaks for its groups.
    notes = [
        note
        for note in analysis.notes_for(detail)
        if note.code in codes
        and (note.group is None or (of_groups and note.code != "reweighted"))
        # That note is on predictive values.
        and not (note.code == "indeterminate" and analysis.question.agreement)
    ]
    about: dict[str, list[str]] = {}
    for note in generalise_notes(notes, analysis):
        names = filter(None, (note.score, note.group and analysis.name_of(note.group)))
        about.setdefault(str(_REWORDED.get(note.code, note)), []).append(" / ".join(names))
    for text, whom in about.items():
        yield msg("{names:and}: {text}", names=dict.fromkeys(whom), text=text) if all(whom) else text


@dataclass(frozen=True, eq=False)
class Methods:
    """Writes the methods text for what an output shows. Most members give the sentences on one topic."""

    analysis: Analysis
    detail: Detail
    references: References = field(default_factory=References)

    @property
    def _findings(self) -> list[Finding]:
        return self.analysis.shown(self.detail)

    @property
    def clustered(self) -> bool:
        clustering = self.analysis.tests[0].first.clustering
        return clustering is not None and not clustering.as_units

    def gathering(self) -> Iterator[object]:
        """How the rows were gathered, and what the estimates and intervals do about it."""
        test = self.analysis.tests[0]
        for text in test.describe():
            counted = test.first.clustering and text == test.first.clustering.sentence
            yield self.analysis.of_whole_sample(text) if counted else text

    def new_setting(self) -> Iterator[Message]:
        for point in (each.matrix for each in self._findings if each.matrix and each.prevalence.known):
            yield from point.predictions(self.analysis.question.confidence)

    def design(self) -> Iterator[object]:
        analysis = self.analysis
        yield from note_sentences(analysis, self.detail, _ROW_NOTES, of_groups=False)
        yield from self.gathering()
        if any(note.code == "reweighted" for note in analysis.notes_for(self.detail)):
            yield msg("The weights follow {method}.", method=self.references.cite(msg("Begg and Greenes"), "begg"))
        if (evidence := analysis.tests[0].first.evidence) and evidence.flow and "censored" in evidence.flow.set_aside:
            method = msg("the inverse of the Kaplan-Meier probability of remaining uncensored")
            yield msg("The weights were {method}.", method=self.references.cite(method, "uno", "blanche"))
        if analysis.question.case_control:
            yield msg("This was a case-control study, so nothing is reported at the sample's own prevalence.")
        if analysis.question.agreement:
            yield msg(
                "The comparator is no gold standard, so results are given as percent agreement with its positive "
                "(PPA), negative (NPA) and all (OPA) results, and there are no predictive values."
            )

    def cut_offs(self) -> Iterator[object]:
        for how, findings in (rules := phrases.findings_by_rule(self.analysis, self.detail)).items():
            youden = any(each.matrix and each.matrix.threshold_rule == "youden" for each in findings)
            rule = self.references.cite(how, *(["youden"] if youden else []))
            cut_offs = dict.fromkeys(each.cut_off_text_in_print for each in findings)
            yield SENTENCES["cutOffs"].with_values(rule=rule, cut_offs=cut_offs)
        if rules:
            yield from phrases.group_cut_offs(self.analysis, named=False)
        yield from self.refusals()
        yield from self.optimism()

    def refusals(self) -> Iterator[Message]:
        for finding in (each for each in self._findings if each.unmet_goal and each.group is None):
            yield refusal(finding)

    def optimism(self) -> list[Message]:
        return [self.correction()] if any(each.corrected_matrix for each in self._findings) else []

    def correction(self) -> Message:
        return msg(
            "Estimates are optimistic in the data that a cut-off was chosen in. Those given here were corrected "
            "for that by {method}, unless they are marked as apparent.",
            method=self.references.cite(msg("Harrell's bootstrap"), "harrell"),
        )

    def prevalences(self) -> Iterator[Message]:
        question = self.analysis.question
        if question.agreement:
            return
        if asked := dict.fromkeys(str(prevalence.describe()) for prevalence in question.prevalences):
            yield SENTENCES["asked"].with_values(prevalences=asked)
        predictive = (each.prevalence for each in self._findings if each.matrix or each.added)
        own = {each.value for each in predictive if each.from_sample}
        if len(own) == 1:
            yield SENTENCES["own"].with_values(p=own.pop())
        elif own:
            yield msg("Predictive values in the sample hold only at its own prevalence.")
        if asked:
            yield SENTENCES["carryOver"]

    def _by_method(self, uses: Iterable[Use], names: MethodNames) -> list[Message]:
        """Say which measures each method was used for. One with two methods is qualified by its prevalence."""
        methods: dict[str, dict[str, set[bool]]] = {}
        for method, measure, cohort in uses:
            methods.setdefault(method, {}).setdefault(measure, set()).add(cohort)

        def used(method: str, measures: dict[str, set[bool]]) -> Message:
            anywhere: list[object] = []
            in_sample: list[object] = []
            reweighted: list[object] = []
            for measure, cohorts in measures.items():
                name = measure_heading(measure, self.analysis.question)
                if (
                    len(cohorts) == 1
                    and depends_on_prevalence(measure)
                    and sum(measure in each for each in methods.values()) > 1
                ):
                    (in_sample if True in cohorts else reweighted).append(name)
                else:
                    anywhere.append(name)
            parts = [
                msg("{parts:and}", parts=anywhere),
                msg("{names:and} in the sample", names=in_sample),
                msg("{names:and} at a set prevalence", names=reweighted),
            ]
            what, *others = itertools.compress(parts, (anywhere, in_sample, reweighted))
            for other in others:
                what = msg("{first}, and for {second}", first=what, second=other)
            return SENTENCES["use"].with_values(method=self.references.cite(*names.get(method, [method])), what=what)

        return [used(*each) for each in methods.items()]

    def _estimates(self) -> Iterator[Use]:
        for finding in self._findings:
            found = {
                **finding.measures(self.detail),
                **finding.areas(self.detail),
                **finding.fixed_rate_estimates(self.detail),
            }
            for name, each in found.items():
                if isinstance(each, Estimate) and finding.has(name) and not math.isnan(each.low):
                    yield each.method, name, finding.prevalence.from_sample

    def intervals(self) -> Iterator[Message]:
        uses, question = list(self._estimates()), self.analysis.question
        if uses:
            plain = ((method.removesuffix(WIDENED), name, cohort) for method, name, cohort in uses)
            methods = self._by_method(plain, interval_methods(clustered=self.clustered))
            yield SENTENCES["intervals"].with_values(level=question.confidence.level, methods=methods)
            if any(method.endswith(WIDENED) for method, *_ in uses):
                yield SENTENCES["widened"]
            yield from map(in_a_manuscript, self.analysis.tests[0].assumptions)

    def extrapolation(self) -> list[Message]:
        shown = (each.curve for each in self._findings if "average_precision" in each.area_names(self.detail))
        return [SENTENCES["extrapolated"]] if any(curve and curve.extrapolation_weight for curve in shown) else []

    def curves(self) -> Iterator[Message]:
        question = self.analysis.question
        if not any(each.curve for each in self._findings):
            return
        if "partial_auc" in self.detail.areas and not all(
            each.yes_no and not self.detail.yes_no_areas for each in self._findings
        ):
            yield msg(
                "The partial area is not standardized: a perfect test has {most:exact}.", most=question.span.width
            )
        if self.detail.extras and question.fixed_rate_measures:
            yield msg(
                "The {measure} was read off the ROC curve, whatever the cut-off.",
                measure=question.fixed_rate_measures[0].label,
            )

    def costs(self) -> Iterator[Message]:
        if (question := self.analysis.question).alert_cost is not None:
            yield msg("A missed case cost its own amount, and every alert {cost:exact}.", cost=question.alert_cost)
            if question.intervals:
                yield msg(
                    "The costs' intervals combined the limits of the cases' mean, the false positive rate and the "
                    "prevalence by MOVER."
                )

    def shift(self) -> Iterator[Message]:
        question = self.analysis.question
        if not any(finding.calibration for finding in self._findings):
            return
        if question.training_prevalence is None:
            yield msg("Calibration was judged on the probabilities as given.")
        else:
            yield msg(
                "Calibration was judged after shifting the probabilities from a prevalence of {source:percent}.",
                source=question.training_prevalence,
            )

    def calibration(self, *, smooth: bool = True) -> Iterator[Message]:
        yield from self.shift()
        yield from risk_models.calibration_methods(self._findings, self.references, smooth=smooth)

    def added_value(self, *, with_ppv: bool = False) -> Iterator[Message]:
        """`with_ppv` is for an output that has PPVs even if no prevalence was asked for."""
        return risk_models.added_value_methods(self._findings, self.references, with_ppv=with_ppv)

    def _tests(self, contrasts: Iterable[Contrast], names: MethodNames) -> list[Message]:
        uses = ((each.difference.method, each.measure, each.prevalence.from_sample) for each in contrasts)
        return self._by_method(uses, names)

    def differences(self) -> Iterator[Message]:
        contrasts = self.analysis.differences(self.detail)
        if paired := [each for each in contrasts if each.versus_group is None]:
            tests = self._tests(paired, references.paired_methods(clustered=self.clustered))
            yield SENTENCES["paired"].with_values(tests=tests)
        yield from self.between(contrasts)

    def between(self, contrasts: Sequence[Contrast]) -> Iterator[Message]:
        """How any groups were compared in these contrasts, and what all their p values mean."""
        if apart := [
            each for each in contrasts if each.versus_group is not None and not math.isnan(each.difference.pvalue)
        ]:
            tests = self._tests(apart, references.BETWEEN_GROUPS_METHODS)
            yield msg("Groups were compared as independent samples, using {tests:semicolons}.", tests=tests)
        yield from differences.p_value_sentences(contrasts, self.analysis)
        if any(contrast.pvalue_adjusted is not None for contrast in contrasts):
            yield msg(
                "For each measure, {method} adjusted p for the number of pairs; the intervals are not adjusted.",
                method=self.references.cite(msg("Holm's method"), "holm"),
            )

    def software(self) -> Iterator[Message]:
        yield msg("Calculations used baserate {version}.", version=__version__)
        used = {method for method, *_ in self._estimates()}
        used |= {contrast.difference.method for contrast in self.analysis.differences(self.detail)}
        drawn = (each.corrected_matrix or each.added or each.calibration for each in self._findings)
        if used & references.RANDOM_METHODS or any(drawn):
            yield msg("The random seed was {seed}.", seed=self.analysis.question.confidence.seed)

    def data(self) -> list[str]:
        accounts, design = participants.paragraphs(self.analysis), list(self.design())
        return _paragraphs([[*accounts[0], *design]] if len(accounts) == 1 else [*accounts, design])

    def paragraphs(self) -> list[str]:
        estimates = itertools.chain(
            self.intervals(), self.new_setting(), self.extrapolation(), self.curves(), self.costs()
        )
        rest = [self.cut_offs(), self.prevalences(), estimates, self.calibration(), self.added_value()]
        return [*self.data(), *_paragraphs([*rest, self.differences(), self.software()])]


def paragraph(parts: Iterable[object]) -> str:
    """Join the sentences, each once."""
    return sentences(dict.fromkeys(map(str, parts)))


def _paragraphs(parts: Iterable[Iterable[object]]) -> list[str]:
    return [text for part in parts if (text := paragraph(part))]


def blocks(analysis: Analysis, detail: Detail) -> Iterator[Block]:
    methods = Methods(analysis, detail)
    yield from (Heading(msg("Methods")), *methods.paragraphs())
    yield from methods.references.blocks()
