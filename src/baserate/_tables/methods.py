"""The methods text. It describes what an output of some detail shows, and nothing else."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from baserate._analysis import WIDENED, Analysis, Detail, Estimate, Finding, moves
from baserate._analysis.combining import CombinedPoint
from baserate._analysis.pooling import PooledPoint
from baserate._tables import cautions, combining, differences, method_names, phrases, pooling
from baserate._tables.account import account
from baserate._tables.blocks import Block, Heading
from baserate._tables.method_names import Names
from baserate._tables.references import References
from baserate._tables.sheet import name_of
from baserate._text.messages import Message, msg, sentences
from baserate._version import __version__

# A method, the measure that it was used for, and whether that was in the sample as it stands.
Use = tuple[str, str, bool]
# The report's script fills in these too.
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
        "highest negative on normal-deviate axes."
    ),
    "paired": msg("Tests were compared on the observations that had both results, using {tests:semicolons}."),
}


def _say(key: str, **values: object) -> Message:
    return Message(SENTENCES[key].template, values)


@dataclass(frozen=True, eq=False)
class Methods:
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
        if isinstance(point := test.first.point, CombinedPoint):
            yield from (text for text in combining.about(point) if text not in test.describe())
        for text in test.describe():
            counted = test.first.clustering and text == test.first.clustering.sentence
            yield self.analysis.placed(text) if counted else text
        if isinstance(point, PooledPoint):
            yield from pooling.spread(point)

    def new_setting(self) -> Iterator[Message]:
        for point in (each.point for each in self._findings if each.prevalence.known):
            if isinstance(point, PooledPoint):
                yield pooling.lead(point, self.analysis.question.confidence)

    def design(self) -> Iterator[object]:
        analysis = self.analysis
        yield from cautions.stated(analysis, self.detail, cautions.OF_ROWS, of_groups=False)
        yield from self.gathering()
        if any(note.code == "reweighted" for note in analysis.notes(self.detail)):
            yield msg("The weights follow {method}.", method=self.references.cite(msg("Begg and Greenes"), "begg"))
        if analysis.question.agreement:
            yield msg(
                "The comparator is no gold standard, so results are given as percent agreement with its positive "
                "(PPA), negative (NPA) and all (OPA) results, and there are no predictive values."
            )

    def cut_offs(self) -> Iterator[object]:
        for how, findings in (rules := phrases.by_rule(self.analysis, self.detail)).items():
            youden = any(each.point and each.point.rule == "youden" for each in findings)
            rule = self.references.cite(how, *(["youden"] if youden else []))
            cut_offs = dict.fromkeys(each.cut_off_text_in_print for each in findings)
            yield _say("cutOffs", rule=rule, cut_offs=cut_offs)
        if rules:
            yield from phrases.in_groups(self.analysis)
        yield from self.refusals()
        yield from self.optimism()

    def refusals(self) -> Iterator[Message]:
        for finding in (each for each in self._findings if each.refusal and each.group is None):
            text = msg("No cut-off met the goal at a prevalence of {p:percent}.", p=finding.prevalence.value)
            yield text if finding.score is None else msg("{name}: {text}", name=finding.score, text=text)

    def optimism(self) -> list[Message]:
        return [self.correction()] if any(each.corrected_point for each in self._findings) else []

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
            yield _say(
                "asked",
                prevalences=asked,
            )
        own = {finding.prevalence.value for finding in self._findings if finding.prevalence.cohort}
        if len(own) == 1:
            yield _say("own", p=own.pop())
        elif own:
            yield msg("Predictive values in the sample hold only at its own prevalence.")
        if asked:
            yield _say("carryOver")

    def _by_method(self, uses: Iterable[Use], names: Names) -> list[Message]:
        methods: dict[str, dict[str, set[bool]]] = {}
        for method, measure, cohort in uses:
            methods.setdefault(method, {}).setdefault(measure, set()).add(cohort)

        def used(method: str, measures: dict[str, set[bool]]) -> Message:
            """A measure with two methods is told apart by where it was taken."""
            places: dict[bool | None, list[object]] = {None: [], True: [], False: []}
            for measure, cohorts in measures.items():
                split = len(cohorts) == 1 and moves(measure) and sum(measure in each for each in methods.values()) > 1
                places[True in cohorts if split else None].append(name_of(measure, self.analysis.question))
            parts = [
                msg("{parts:and}", parts=places[None]),
                msg("{names:and} in the sample", names=places[True]),
                msg("{names:and} at a set prevalence", names=places[False]),
            ]
            what, *others = itertools.compress(parts, places.values())
            for other in others:
                what = msg("{first}, and for {second}", first=what, second=other)
            return _say("use", method=self.references.cite(*names.get(method, [method])), what=what)

        return [used(*each) for each in methods.items()]

    def _estimates(self) -> Iterator[Use]:
        for finding in self._findings:
            found = {**finding.measures(self.detail), **finding.areas(self.detail), **finding.readings_in(self.detail)}
            for name, each in found.items():
                if isinstance(each, Estimate) and finding.has(name):
                    yield each.method, name, finding.prevalence.cohort

    @property
    def interval_names(self) -> Names:
        weighted = any(each.point and not each.point.table.counts_rows for each in self._findings)
        return method_names.intervals(clustered=self.clustered, weighted=weighted)

    def intervals(self) -> Iterator[Message]:
        uses, question = list(self._estimates()), self.analysis.question
        if uses:
            plain = ((method.removesuffix(WIDENED), name, cohort) for method, name, cohort in uses)
            yield _say(
                "intervals",
                level=question.confidence.level,
                methods=self._by_method(plain, self.interval_names),
            )
            if any(method.endswith(WIDENED) for method, *_ in uses):
                yield _say("widened")
            yield from self.analysis.tests[0].assumptions

    def extrapolation(self) -> list[Message]:
        shown = (each.curve for each in self._findings if "average_precision" in each.area_names(self.detail))
        return [_say("extrapolated")] if any(curve and curve.reliance for curve in shown) else []

    def curves(self) -> Iterator[Message]:
        question = self.analysis.question
        if "partial_auc" in self.detail.areas and any(each.curve for each in self._findings):
            yield msg(
                "The partial area is not standardized: a perfect test has {most:exact}.", most=question.span.width
            )
        if self.detail.extras and question.readings:
            yield msg(
                "The {measure} was read off the ROC curve, whatever the cut-off.", measure=question.readings[0].label
            )
        if question.alert_cost is not None:
            yield msg(
                "A missed case cost its own amount, and every alert {cost:exact}. The costs' intervals combined the "
                "limits of the positives' mean, the false positive rate and the prevalence by MOVER.",
                cost=question.alert_cost,
            )
        if not (self.detail.extras and any(finding.calibration for finding in self._findings)):
            return
        if question.training_prevalence is None:
            yield msg("Calibration was judged on the probabilities as given.")
        else:
            yield msg(
                "Calibration was judged after shifting the probabilities from a prevalence of {source:percent}.",
                source=question.training_prevalence,
            )

    def _tested(self, *, paired: bool) -> list[Use]:
        contrasts = (each for each in self.analysis.differences(self.detail) if (each.versus_group is None) == paired)
        return [(each.difference.method, each.measure, each.prevalence.cohort) for each in contrasts]

    def differences(self) -> Iterator[Message]:
        if paired := self._tested(paired=True):
            tests = self._by_method(paired, method_names.paired(clustered=self.clustered))
            yield _say("paired", tests=tests)
        yield from self.between_and_sides()

    def between_and_sides(self) -> Iterator[Message]:
        contrasts = self.analysis.differences(self.detail)
        if apart := self._tested(paired=False):
            tests = self._by_method(apart, method_names.APART)
            yield msg("Groups were compared as independent samples, using {tests:semicolons}.", tests=tests)
        yield from differences.sides(contrasts, self.analysis)
        if any(contrast.pvalue_adjusted is not None for contrast in contrasts):
            yield msg(
                "For each measure, {method} adjusted p for the number of pairs; the intervals are not adjusted.",
                method=self.references.cite(msg("Holm's method"), "holm"),
            )

    def software(self) -> Iterator[Message]:
        yield msg("Calculations used baserate {version}.", version=__version__)
        used = {method for method, *_ in self._estimates()}
        used |= {contrast.difference.method for contrast in self.analysis.differences(self.detail)}
        if used & method_names.RANDOM or any(finding.corrected_point for finding in self._findings):
            yield msg("The random seed was {seed}.", seed=self.analysis.question.confidence.seed)

    def data(self) -> list[str]:
        accounts, design = account(self.analysis), list(self.design())
        return _paragraphs([[*accounts[0], *design]] if len(accounts) == 1 else [*accounts, design])

    def paragraphs(self) -> list[str]:
        estimates = itertools.chain(self.intervals(), self.new_setting(), self.extrapolation(), self.curves())
        rest = [self.cut_offs(), self.prevalences(), estimates, self.differences(), self.software()]
        return [*self.data(), *_paragraphs(rest)]


def _paragraphs(parts: Iterable[Iterable[object]]) -> list[str]:
    return [text for part in parts if (text := sentences(dict.fromkeys(map(str, part))))]


def blocks(analysis: Analysis, detail: Detail) -> Iterator[Block]:
    methods = Methods(analysis, detail)
    yield from (Heading(msg("Methods")), *methods.paragraphs())
    if listed := methods.references.listed:
        yield from (Heading(msg("References")), *listed)
