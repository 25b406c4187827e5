"""Two tests together, at one prevalence."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from baserate._core.base_rate import HALF_PREVALENCE, UNKNOWN, BaseRate
from baserate._core.estimate import Confidence, Estimate, columns_of
from baserate._core.evidence import two_tests
from baserate._core.evidence.indeterminate import refuse_undecided
from baserate._core.evidence.panel import Pair, PairedScores
from baserate._core.evidence.two_tests import ASSUMPTION, RULE_TEXTS, STAGES, ComponentTest, TwoTests
from baserate._core.results import cut_off, display
from baserate._core.results.cards import Card, Control, Lead, Moving
from baserate._core.results.display import Table, table_of_rows
from baserate._core.results.matrix import ConfusionMatrix
from baserate._core.results.names import POPULATION, RATES
from baserate._formulas.measures import MEASURES
from baserate._reading.scale import with_math_signs
from baserate._wording import checks
from baserate._wording.blocks import Block, Grid
from baserate._wording.labels import range_text, short_label
from baserate._wording.messages import ByInterface, Message, Note, bad_input, msg, sentences, speaking, unique

_COMBINING = msg("Combining tests")
_CHOSEN = Note(
    "chosen_threshold",
    msg("A cut-off was chosen from the data, so that test's rates were corrected to what new data should give."),
)

_ALLOWS_FOR_ERROR = msg("The range from the worst case to the best allows for sampling error too.")
_SCENARIOS = {"if_independent": msg("if independent"), "worst_case": msg("worst case"), "best_case": msg("best case")}
HEADLINE = ("ppv", "npv", "sensitivity", "specificity")
_COUNTS = {"tests": msg("tests done"), "tp": msg("cases found"), "fn": msg("cases missed"), "fp": msg("false alarms")}


def _cut_off_text(panel: PairedScores, name: str) -> str:
    score, threshold = panel.scores[name], panel.thresholds[name]
    return name if threshold == score.yes_no_threshold == 1 else f"{name} {score.scale.describe(threshold)}"


def _measure_key(name: str) -> str:
    return name if name == "tests_per_case" else f"expected_{name}"


@dataclass(frozen=True, repr=False)
class Combined(ConfusionMatrix):
    """A `ConfusionMatrix` of two tests together, from `Comparison.combined` or `br.combine`."""

    _documented = "if_independent worst_case best_case programme"
    is_one_test = False

    tests: TwoTests = field(kw_only=True, compare=False)
    # Each test's name and cut-off, if it came from a column.
    cut_offs: tuple[str, ...] = field(default=(), kw_only=True, compare=False)

    @property
    def if_independent(self) -> ConfusionMatrix:
        """What the two tests' own rates give if they err independently. From separate studies, that is this result."""
        if self.tests.assumes_independence:
            return self
        if "if_independent" not in self.scenarios:
            raise bad_input("The second test's own rates are unknown: too many rows lack it.")
        return self.scenarios["if_independent"]

    @property
    def worst_case(self) -> ConfusionMatrix:
        """The lowest sensitivity and specificity that separate studies allow. From the same subjects, this result."""
        return self.scenarios.get("worst_case", self)

    @property
    def best_case(self) -> ConfusionMatrix:
        """The highest, likewise."""
        return self.scenarios.get("best_case", self)

    def programme(
        self,
        population: float = POPULATION,
        *,
        confidence_level: float = 0.95,
        seed: int = 0,
        language: str | None = None,
    ) -> Table:
        """Among this many people: the tests that each stage does, the cases that it finds and misses, and its false
        alarms. The last row is the number of tests for each case found."""
        with speaking(language):
            size = checks.positive("population", population)
            confidence = Confidence.of(confidence_level, None, seed)
            shown = list(self._programme_blocks(size, confidence))
            return table_of_rows(self._programme_rows(size, confidence), self.notes, shown)

    # The rest is for the package's own use.

    @classmethod
    def of_same_subjects(cls, panel: PairedScores, pair: Pair, rule: str, prevalence: BaseRate) -> "Combined":
        for name in pair:
            refuse_undecided(panel.scores[name].undecided, _COMBINING)
        tests = two_tests.of_panel(panel, pair, rule)
        alone = (cut_off.fixed_cut_off(panel.scores[name], panel.thresholds[name], UNKNOWN) for name in pair)
        first, second = (each.remarks for each in alone)
        # The rows that lack only the second result are not left out.
        own = (replace(note, score=pair[1]) for note in second if note not in first and note.code != "rows_left_out")
        notes = [*(note if note in second else replace(note, score=pair[0]) for note in first), *own, *tests.notes]
        there = tests.together.own_prevalence if prevalence.from_sample else prevalence
        cut_offs = tuple(_cut_off_text(panel, name) for name in pair)
        return cls(tests.together, there, tuple(notes), tests=tests, cut_offs=cut_offs)

    @classmethod
    def of_separate_studies(
        cls, matrices: Sequence[ConfusionMatrix], rule: str, prevalence: BaseRate, *, shared: bool
    ) -> "Combined":
        first, second = (each.best(Confidence()) for each in matrices)
        for matrix in matrices:
            refuse_undecided(matrix.table.undecided, _COMBINING)

        def part(matrix: ConfusionMatrix, case: str) -> ComponentTest:
            if isinstance(matrix, Combined) and case != "if_independent":
                matrix = matrix.scenarios.get(case, matrix)
            return ComponentTest(matrix.table, matrix.cells)

        parts = {case: (part(first, case), part(second, case)) for case in _SCENARIOS}
        tests = two_tests.of_separate(parts, rule, shared=shared)
        remarks = [note for matrix in matrices for note in matrix.at_prevalence(UNKNOWN).notes]
        remarks = [_CHOSEN if note.code == _CHOSEN.code else note for note in remarks]
        if first.table.has_intervals != second.table.has_intervals:
            text = msg("One test has only rates, which the intervals take as exact. Give its counts to allow for them.")
            remarks.append(Note("rates_taken_as_known", text))
        if any(isinstance(each, Combined) for each in matrices):
            text = msg("One of the two is itself a combination. The programme counts it as one test done.")
            remarks.append(Note("nested_combination", text))
        return cls(tests.together, prevalence, unique(remarks), tests=tests)

    @property
    def first(self) -> ConfusionMatrix:
        table, cells = self.tests.first
        return ConfusionMatrix(table, self.base_rate, corrected_cells=cells)

    @property
    def scenarios(self) -> dict[str, ConfusionMatrix]:
        # These tables have no prevalence of their own, so they take the sample's as given.
        there = replace(self.base_rate, source="given") if self.base_rate.from_sample else self.base_rate
        return {name: ConfusionMatrix(table, there, self.remarks) for name, table in self.tests.scenarios.items()}

    @property
    def notes(self) -> tuple[Note, ...]:
        if not self.tests.assumes_independence:
            return super().notes
        text = msg(
            "{assumption} Real tests often err together. For what holds without that assumption, see {where}.",
            assumption=ASSUMPTION,
            where=ByInterface(msg("worst_case and best_case"), msg("the range from the worst case to the best")),
        )
        return unique([Note("assumes_independence", text), *super().notes])

    def outer_limits(self, name: str, confidence: Confidence) -> tuple[float, float]:
        """Return the worst case's lower limit and the best case's upper, for a measure that rises with both rates."""
        worst, best = (self.scenarios[key].estimate(name, confidence) for key in ("worst_case", "best_case"))
        low = worst.low if isinstance(worst, Estimate) else worst
        high = best.high if isinstance(best, Estimate) else best
        # Where a case flags nobody, or clears nobody, its predictive value could be anything.
        return float(np.nan_to_num(low, nan=0)), float(np.nan_to_num(high, nan=1))

    def _programme_rows(self, population: float, confidence: Confidence) -> list[dict[str, Any]]:
        return [
            {**self.base_rate.columns, "stage": stage, "measure": _measure_key(name), **columns_of(each)}
            for stage, found in two_tests.programme_stages(self.tests, self.base_rate, population, confidence).items()
            for name, each in found.items()
        ]

    def about(self) -> list[Message]:
        first, second = self.cut_offs or (None, None)
        named = [msg("The first test is {first}, and the second {second}.", first=first, second=second)]
        return [*(named if first and second else ()), RULE_TEXTS[self.tests.rule]]

    def named_matrices(self) -> dict[str, tuple[Message, ConfusionMatrix]]:
        """Return each table to show with its heading, by key: the combined one, the scenarios, the first test."""
        both = msg("combined, if independent") if self.tests.assumes_independence else msg("combined, as observed")
        scenarios = {key: (_SCENARIOS[key], matrix) for key, matrix in self.scenarios.items()}
        return {"combined": (both, self), **scenarios, "first": (msg("first test alone"), self.first)}

    def _programme(
        self, counts: Callable[[str, str], Any], *, n: object, p: object, tests: object, finds_cases: bool
    ) -> list[Any]:
        """Lay out the programme for `n` people at the prevalence `p`, with `tests` for each case found.

        `counts` gives a stage's cell.
        """
        place = msg("The programme for {n:count} tested, at a prevalence of {p:percent}.", n=n, p=p)
        cost = msg("It takes {tests} tests to find one case.", tests=tests)
        rows = [["", *map(str, (msg("first test"), msg("second test"), msg("in the end")))]]
        rows += ([str(heading), *(counts(stage, name) for stage in STAGES)] for name, heading in _COUNTS.items())
        return [[place, cost if finds_cases else msg("It finds no case.")], Grid.filled(rows)]

    def _programme_blocks(self, population: float, confidence: Confidence) -> list[Block]:
        stages = two_tests.programme_stages(self.tests, self.base_rate, population, confidence)
        each_case = stages["both"]["tests_per_case"]
        said, grid = self._programme(
            lambda stage, name: display.estimate_text(f"expected_{name}", stages[stage][name]),
            n=population,
            p=self.base_rate.value,
            tests=display.estimate_text("tests_per_case", each_case),
            finds_cases=math.isfinite(each_case),
        )
        return [sentences(said), grid]

    def _comparison(
        self, estimate: Callable[[str, str], Any], outer: Callable[[str], Any], names: Sequence[str]
    ) -> Grid:
        """Lay out the measures of each of `named_matrices`, with the two extreme cases as one range."""
        columns = [["", *(str(short_label(name)) for name in names)]]
        for key, (heading, _) in self.named_matrices().items():
            if key == "worst_case":
                columns.append([str(msg("worst to best case")), *map(outer, names)])
            elif key != "best_case":
                columns.append([str(heading), *(estimate(key, name) for name in names)])
        return Grid.filled(list(zip(*columns, strict=True)))

    def estimate_of(self, key: str, name: str, confidence: Confidence) -> Estimate | float:
        return self.named_matrices()[key][1].estimate(name, confidence)

    def lead(self, confidence: Confidence) -> str:
        intervals = [msg("In parentheses, {level:percent} intervals.", level=confidence.level)]
        if self.tests.assumes_independence:
            intervals.append(_ALLOWS_FOR_ERROR)
        return sentences(
            [*self.about(), *display.reweighting_caption(self.notes), *(intervals if self.table.has_intervals else ())]
        )

    def blocks(self, population: float, confidence: Confidence) -> Iterator[Block]:
        if (prevalence := self.base_rate).known:
            yield msg("{title}:", title=prevalence.heading)
        yield self._comparison(
            lambda key, name: display.estimate_text(name, self.estimate_of(key, name, confidence)),
            lambda name: range_text(name, *self.outer_limits(name, confidence)),
            self.measure_names(HEADLINE),
        )
        if prevalence.known:
            yield from self._programme_blocks(population, confidence)

    def rows(self, names: Iterable[str], population: float, confidence: Confidence) -> list[dict[str, Any]]:
        """For programs: the measures of each test, then the programme."""
        place = self.base_rate.columns
        measures = [
            {**place, "test": test, "stage": None, "measure": name, **columns_of(each)}
            for test, (_, matrix) in self.named_matrices().items()
            for name, each in matrix.estimates(names, confidence).items()
        ]
        stages = self._programme_rows(population, confidence) if self.base_rate.known else []
        return [*measures, *({**place, "test": "combined"} | row for row in stages)]

    @property
    def title(self) -> Message:
        first, second = list(map(with_math_signs, self.cut_offs)) or (msg("the first test"), msg("the second"))
        if self.tests.rule == "and":
            name = msg("{first} and {second}, both positive", first=first, second=second)
        else:
            name = msg("{first} or {second}, either positive", first=first, second=second)
        return msg("{name}, if they err independently", name=name) if self.tests.assumes_independence else name

    @property
    def warnings(self) -> list[Message]:
        text = msg(
            "These numbers assume that the two tests err independently, but real tests often err together. The card on "
            "the two tests has the range that holds without that."
        )
        return [text] if self.tests.assumes_independence else []

    def _each_test(self) -> Iterator[Message]:
        """Say what each test is, by its own two rates where they are known."""
        ordinals = msg("The first test"), msg("The second test")
        for ordinal, rule, part in zip(ordinals, self.cut_offs or (None, None), self.tests.parts, strict=False):
            name = msg("{name} ({what})", name=ordinal, what=with_math_signs(rule)) if rule else ordinal
            se, sp = (float(MEASURES[rate](part.cells)) for rate in RATES)
            yield msg(
                "{name} has a sensitivity of {se:percent} and a specificity of {sp:percent}.", name=name, se=se, sp=sp
            )
        if len(self.tests.parts) < 2:
            yield msg("The second test is {name}.", name=with_math_signs(self.cut_offs[1]))

    def cards(self, confidence: Confidence) -> list[Card]:
        at = cache(self.at_prevalence)
        stages = cache(lambda there: two_tests.programme_stages(self.tests, there, 1, confidence))

        @cache
        def estimate(key: str, name: str) -> Moving:
            return Moving.of_measure(name, lambda there: at(there).estimate_of(key, name, confidence))

        def outer(name: str) -> Message:
            low = Moving.of_measure(name, lambda there: at(there).outer_limits(name, confidence)[0])
            high = Moving.of_measure(name, lambda there: at(there).outer_limits(name, confidence)[1])
            return msg("{low} to {high}", low=low, high=high)

        @cache
        def count(stage: str, name: str) -> Moving:
            return Moving(
                _measure_key(name),
                lambda there: stages(there)[stage][name],
                "line",
                "stops" if name == "tests" else "anywhere",
                per_person=True,
                name=msg("the programme's counts"),
            )

        parts = count("both", "tests"), count("both", "tp")
        each_case = Moving(
            "tests_per_case", lambda there: stages(there)["both"]["tests_per_case"], "/", "stops", parts=parts
        )
        finds_cases = math.isfinite(each_case.at(HALF_PREVALENCE))
        blocks = [
            self._comparison(estimate, outer, HEADLINE),
            *([_ALLOWS_FOR_ERROR] if self.tests.assumes_independence and self.table.has_intervals else []),
            *self._programme(
                count, n=Control.POPULATION, p=Control.PREVALENCE, tests=each_case, finds_cases=finds_cases
            ),
        ]
        rows = [
            *(
                {"test": key, "measure": name, "value": estimate(key, name)}
                for key in self.named_matrices()
                for name in HEADLINE
            ),
            *(
                {
                    "test": "combined",
                    "stage": stage,
                    "measure": _measure_key(name),
                    "value": each_case if name == "tests_per_case" else count(stage, name),
                }
                for stage, found in stages(HALF_PREVALENCE).items()
                for name in found
            ),
        ]
        lead = Lead(
            msg("What are these two tests worth together?"), said=[*self._each_test(), RULE_TEXTS[self.tests.rule]]
        )
        title = msg("The two tests, and their programme")
        return [Card("programme", title, [self.title], blocks, rows, [], lead)]

    def describe(self) -> list[Message]:
        of_table, rule = super().describe(), RULE_TEXTS[self.tests.rule]
        return [*self._each_test(), *([] if rule in of_table else [rule]), *of_table]
