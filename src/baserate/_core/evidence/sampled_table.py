"""An observed 2x2 table. This alone decides which interval a measure gets, for every output."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from baserate._core.base_rate import HALF_PREVALENCE, BaseRate, MeasuredPrevalence, SampleId
from baserate._core.designs.design import Clustering, Design
from baserate._core.estimate import Confidence, takes_prevalence_as_exact
from baserate._core.evidence.costs import CostsAtCutOff
from baserate._core.evidence.indeterminate import ESTIMATING, Indeterminate, refuse_undecided
from baserate._core.evidence.rules import READINGS
from baserate._core.evidence.two_by_two import Band, IndeterminateTables, Interval, Rates, TwoByTwo
from baserate._formulas.caches import Memo
from baserate._formulas.measures import ALL_DECIDED, MEASURES, Cells, Undecided
from baserate._formulas.optimism import Optimism
from baserate._formulas.parallel import Array
from baserate._formulas.prevalence import JOINT_DRAWS
from baserate._formulas.proportions import Limits
from baserate._formulas.table_intervals import WIDENED, hull, percentiles, rate
from baserate._formulas.tally import Study, Tally
from baserate._formulas.thresholds import Rule, saving
from baserate._wording.labels import label
from baserate._wording.messages import ByInterface, Message, Note, msg

_ADJUSTED = Note(
    "adjusted_estimate", msg("adjusted_logit adds to every cell, which moves the estimates of PPV and NPV too.")
)


@dataclass(frozen=True, eq=False)
class CutOffChoice:
    """How a cut-off was chosen from the data."""

    tally: Tally
    rule: Rule
    corner: int
    correctable: bool

    def notes_on(self, measure: str) -> list[Note]:
        """Caution that an interval is for this cut-off, and not for exactly the rate that was asked for."""
        held, goal = self.rule.name, self.rule.goal
        if goal is None or not 0 < goal < 1 or measure not in READINGS.get(held, ()):
            return []
        call = f"curve.interval({READINGS[held][0]!r}, at_{held}={float(goal)})"
        text = msg(
            "Intervals at the cut-off are for that very cut-off, whose true {held} is not exactly {goal:exact}. For "
            "those at exactly {goal:exact}, see {where}.",
            held=label(held),
            goal=float(goal),
            where=ByInterface(call, msg("the rows along the curve")),
        )
        return [Note("at_this_threshold", text)]


@dataclass(frozen=True)
class SampledTable(TwoByTwo):
    """A table observed in a sample. `sizes` counts each class's rows, whereas the cells may be sums of weights."""

    study: Study
    design: Design
    sample: SampleId = field(compare=False)
    sizes: tuple[int, int] = field(compare=False)
    choice: CutOffChoice | None = field(default=None, compare=False)
    indeterminate_rows: Indeterminate | None = None
    miss_costs: CostsAtCutOff | None = field(default=None, compare=False)
    # The table in rows, if the cells are weighted and it is known.
    counted: Cells | None = field(default=None, compare=False)
    _memory: Memo = field(default_factory=Memo, compare=False, init=False)

    @property
    def cells(self) -> Cells:
        return self.study.cells

    @property
    def own_prevalence(self) -> BaseRate:
        everybody = self.cells.with_undecided(self.undecided, flagged=False)
        return BaseRate.of_sample(everybody.positive, everybody.negative)

    @property
    def heading(self) -> Message:
        return self.design.cells_heading

    @property
    def counts_rows(self) -> bool:
        return self.design.counts_are_exact

    @property
    def clustering(self) -> Clustering | None:
        return self.design.clustering(self.study.flagged_rows.rows if self.study.flagged_rows else None)

    @property
    def captions(self) -> list[Message]:
        return self.design.captions(self.clustering, self.indeterminate_rows is not None)

    @cached_property
    def indeterminate(self) -> IndeterminateTables | None:
        if self.indeterminate_rows is None or self.indeterminate_rows.cut is None:
            return None
        shares, as_wrong = (
            SampledTable(study, self.design, self.sample, self.sizes)
            for study in (self.indeterminate_rows.shares, self.indeterminate_rows.as_wrong)
        )
        return IndeterminateTables(shares, as_wrong, self.indeterminate_rows.note)

    @property
    def undecided(self) -> Undecided:
        return self.indeterminate_rows.undecided if self.indeterminate_rows else ALL_DECIDED

    @property
    def follows_from_rates(self) -> bool:
        return self.indeterminate_rows is None

    @property
    def with_indeterminate_flagged(self) -> "SampledTable":
        rows = self.indeterminate_rows
        return replace(self, indeterminate_rows=replace(rows, flagged=True)) if rows else self

    @property
    def chosen_by(self) -> Rule | None:
        return self.choice.rule if self.choice else None

    @property
    def sample_id(self) -> SampleId:
        return self.sample

    @property
    def people(self) -> tuple[int, int]:
        return self.sizes

    def excluding(self, stricter: TwoByTwo) -> "SampledTable":
        assert isinstance(stricter, SampledTable)
        rows = replace(self.indeterminate_rows, cut=None) if self.indeterminate_rows else None
        study = self.study.excluding(stricter.study)
        return SampledTable(study, self.design, self.sample, self.sizes, indeterminate_rows=rows)

    def trials(self, name: str, prevalence: BaseRate, level: float) -> tuple[float, float] | None:
        if self.choice or "wilson" not in self.methods(name, prevalence):
            return None
        table = self.design.effective(self.study, level)
        if self.indeterminate_rows:
            table = self.indeterminate_rows.effective(self.design, table, name, level)
        hit, miss = map(float, table.counts(name))
        return (hit, miss) if hit + miss > 0 else None

    def corrected(self, confidence: Confidence) -> Cells | None:
        return self._optimism(confidence).corrected.cells if self.choice and self.choice.correctable else None

    @property
    def has_miss_costs(self) -> bool:
        return self.miss_costs is not None

    def costs(
        self, alert_cost: float, prevalence: BaseRate, confidence: Confidence, *, corrected: bool
    ) -> list[Interval]:
        """With indeterminate results only the saving is known, since it does not depend on their handling."""
        if self.indeterminate_rows is None or not any(self.undecided):
            return self._costs(alert_cost, prevalence, confidence, corrected=corrected)
        shares = self.indeterminate_rows.decided_limits(self.design, prevalence.limits(confidence), confidence.level)
        among_decided = self.indeterminate_rows.among_decided(self.design, prevalence)
        *totals, saved = self._costs(alert_cost, among_decided, confidence, corrected=corrected)
        unknown = (replace(each, limits=each.limits.times(np.nan)) for each in totals)
        return [*unknown, replace(saved, limits=hull(*map(saved.limits.times, shares)))]

    def optimism_of_saving(self, alert_cost: float, prevalence: BaseRate, confidence: Confidence) -> list[float]:
        """Return how far the choice of cut-off flatters the saving per row: for the estimate, and for the limits."""
        if not (self.choice and self.choice.correctable):
            return [0, 0]
        optimism = self._optimism(confidence)

        def of(study: Study, excess_caught: float) -> float:
            recall, fpr = (MEASURES[name](self.cells) - MEASURES[name](study.cells) for name in ("sensitivity", "fpr"))
            return float(saving(prevalence.value, alert_cost, recall, excess_caught, fpr))

        return list(map(of, (optimism.corrected, optimism.for_limits), optimism.excess_caught))

    def _costs(
        self, alert_cost: float, prevalence: BaseRate, confidence: Confidence, *, corrected: bool
    ) -> list[Interval]:
        assert self.miss_costs is not None
        found = self.miss_costs.limits(
            self.design, self.study, alert_cost, prevalence.limits(confidence), confidence.level
        )
        notes = self.clustering.cautions if self.clustering else ()
        if not (self.choice and self.choice.correctable):
            return [Interval(limits, "mover", notes) for limits in found]
        in_estimate, in_limits = self.optimism_of_saving(alert_cost, prevalence, confidence)

        def widened(limits: Limits, sign: int) -> Interval:
            moved = hull(limits, Limits(*(end + sign * in_limits for end in limits)))
            value = limits.value + sign * in_estimate if corrected else limits.value
            return Interval(moved._replace(value=value), "mover" + WIDENED if sign else "mover", notes)

        return list(map(widened, found, (1, 0, -1)))

    def survey(self, cells: Cells, positives: int, tested: int) -> MeasuredPrevalence:
        refuse_undecided(self.undecided, ESTIMATING)
        return MeasuredPrevalence(self.design.survey(self.study, cells, positives, tested), self.sample)

    def describe(self) -> list[Message]:
        if counted := self.cells if self.counts_rows else self.counted:
            text = msg(
                "The test and the reference were both positive in {tp:count}, only the test in {fp:count}, only the "
                "reference in {fn:count}, and neither in {tn:count}.",
                **counted._asdict(),
            )
        else:
            text = msg(
                "We analysed {positive:count} with the condition and {negative:count} without.",
                positive=self.sizes[0],
                negative=self.sizes[1],
            )
        return [text, *([self.clustering.sentence] if self.clustering else []), *self.design.description]

    @property
    def assumptions(self) -> list[Message]:
        return [self.design.assumption]

    def methods(self, name: str, prevalence: BaseRate) -> tuple[str, ...]:
        if name == "prevalence" and prevalence.measured:
            return prevalence.measured.methods
        methods = self.design.table_methods(name, prevalence.from_sample)
        if MEASURES[name].depends_on_prevalence and prevalence.validated_by(self.cells):
            methods = ("joint", *methods)
        if self.choice and self.choice.correctable and name != "prevalence":
            return (methods[0] + WIDENED, *methods)
        return methods

    def interval(self, name: str, prevalence: BaseRate, confidence: Confidence) -> Interval:
        key = name, prevalence if MEASURES[name].depends_on_prevalence else HALF_PREVALENCE
        return self._memory.get_or_make((*key, confidence.key), lambda: self._interval(*key, confidence))

    def band(self, name: str, prevalences: Array, confidence: Confidence) -> Band:
        method, given = (
            confidence.pick(self.methods(name, HALF_PREVALENCE)),
            Limits(prevalences, prevalences, prevalences),
        )
        each = (
            self.limits(study, name, given, confidence.level, method.removesuffix(WIDENED))
            for study in self._studies_spanned(method, confidence)
        )
        return hull(*each)[1:]

    def limits(self, study: Study, name: str, prevalence: Limits | None, level: float, method: str) -> Limits:
        """Return the design's limits for a measure, allowing for any indeterminate results."""
        if self.indeterminate_rows:
            return self.indeterminate_rows.limits(self.design, study, name, prevalence, level, method)
        return self.design.table_limits(study, name, prevalence, level, method)

    def rates(self, confidence: Confidence) -> Rates:
        studies, level = (
            self._studies_spanned(confidence.pick(self.methods("accuracy", HALF_PREVALENCE)), confidence),
            confidence.level,
        )
        tables = (self.design.effective(study, level) for study in studies)
        return [
            (rate(each, "sensitivity", level), rate(each, "specificity", level), each.correlation) for each in tables
        ]

    def _optimism(self, confidence: Confidence) -> Optimism:
        choice = self.choice
        assert choice is not None
        make = partial(self.design.optimism, choice.tally, choice.rule, choice.corner, confidence)
        return self._memory.get_or_make(("optimism", confidence.seed), make)

    def _studies_spanned(self, method: str, confidence: Confidence) -> list[Study]:
        """Return the observed study and, for a widened method, the one shifted for optimism."""
        return [self.study, self._optimism(confidence).for_limits] if method.endswith(WIDENED) else [self.study]

    def _interval(self, name: str, prevalence: BaseRate, confidence: Confidence) -> Interval:
        if name == "prevalence" and not prevalence.from_sample:
            return Interval.of_prevalence(prevalence, confidence)
        methods = self.methods(name, prevalence)
        method = confidence.pick(methods)
        plain, *moved = (
            self._limits(study, name, prevalence, method.removesuffix(WIDENED), confidence)
            for study in self._studies_spanned(method, confidence)
        )
        limits, rule = hull(plain, *moved), self.chosen_by
        if rule and (rule.name, rule.level) == (name, confidence.level):
            # The rule has allowed for the choice in the limit that it tested.
            limits = limits._replace(low=plain.low) if rule.sign > 0 else limits._replace(high=plain.high)
        notes = self._notes(name, prevalence, method, methods[0])
        return Interval(limits, self.design.method_name(method), tuple(notes))

    def _limits(self, study: Study, name: str, prevalence: BaseRate, method: str, confidence: Confidence) -> Limits:
        level, bounds = confidence.level, prevalence.limits(confidence)
        if bounds and np.isnan(bounds.low):
            value = MEASURES[name].at(study.cells.map(np.float64), bounds.value, self.undecided)
            return Limits(value, value * np.nan, value * np.nan)
        if method == "joint":
            assert prevalence.measured and prevalence.measured.survey
            asked = prevalence.measured.survey
            survey = self.design.survey(study, asked.cells, asked.positives, asked.tested)
            cells, prevalences = survey.joint_draws(np.random.default_rng(confidence.seed), JOINT_DRAWS)
            return percentiles(np.nan, MEASURES[name].at(cells, prevalences.clip(0, 1)), level)
        if bounds and method == "mover" and (prevalence.may_use(self.sample) or prevalence.validated_by(self.cells)):
            # The errors of the rates and the prevalence are correlated, so span both ends of the prevalence.
            return hull(*(self.limits(study, name, Limits(p, p, p), level, method) for p in bounds))
        return self.limits(study, name, bounds, level, method)

    def _notes(self, name: str, prevalence: BaseRate, method: str, default: str) -> list[Note]:
        notes = self.choice.notes_on(name) if self.choice else []
        notes += self.clustering.cautions if self.clustering else ()
        if default.endswith(WIDENED) and method != default:
            text = msg(
                "The {method} intervals are the textbook's, which do not allow for the choice of cut-off.",
                method=method,
            )
            notes.append(Note("textbook_interval", text))
        if method in ("logit", "adjusted_logit") and prevalence.measured:
            notes.append(takes_prevalence_as_exact(method))
        if method == "adjusted_logit":
            notes.append(_ADJUSTED)
        return notes
