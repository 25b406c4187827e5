"""Reading a stored decision, and judging it on new data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from baserate._data import decisions
from baserate._data.grades import Grading
from baserate._data.inputs import Inputs
from baserate._data.roles import Roles
from baserate._data.spelling import fold
from baserate._results.decision import Decision, scale_of, threshold_of
from baserate._results.public import inner
from baserate._text.labels import with_interval
from baserate._text.messages import Option, bad_input, msg, speaking
from baserate._text.note import Note
from baserate._text.output import PathLike


def load(path: PathLike, *, language: str | None = None) -> Decision:
    """Read a decision that `save` wrote, with this or any earlier release. No code in it is ever run.

    Raises:
        InputError: If the file is damaged, or is of a later version.
    """
    with speaking(language):
        return Decision(decisions.read(path))


@dataclass(frozen=True)
class Applied:
    """A decision, and the name and column of the score that it is applied to."""

    decision: Decision
    score: str
    column: str

    @classmethod
    def of(cls, given: Decision | PathLike, columns: Mapping[str, str]) -> "Applied":
        decision = given if isinstance(given, Decision) else load(given)
        if inner(decision)["threshold"] is None:
            raise bad_input(
                "The decision flags nobody, so there is nothing to judge. Choose and store another cut-off."
            )
        if len(columns) == 1:
            return cls(decision, *next(iter(columns.items())))
        for name in sorted(columns, key=lambda name: name != decision.score):
            if fold(name) == fold(decision.score or ""):
                return cls(decision, name, columns[name])
        raise bad_input(
            "The decision is for none of the scores {names:list}. Give only the score that it is for.", names=columns
        )

    def roles(self, roles: Roles, inputs: Inputs, fixed: Mapping[str, Any]) -> Roles:
        """With the decision's direction. The inputs get its grades."""
        scale, grading = scale_of(inner(self.decision)), inputs.scores[self.column]
        clashes = {
            "threshold": self.score in fixed,
            "lower_is_positive": self.column not in roles.undirected
            and (self.column in roles.lower_is_positive) != scale.lower_is_positive,
            "order": grading.order and tuple(map(str, grading.order)) != scale.grades,
        }
        if options := [Option(name) for name, clash in clashes.items() if clash]:
            raise bad_input(
                "The decision already settles {options:join} for {name:quote}. Leave that out.",
                options=options,
                name=self.score,
            )
        inputs.scores[self.column] = Grading(scale.grades, grading.indeterminate)
        lower = roles.lower_is_positive | ({self.column} if scale.lower_is_positive else set())
        return replace(roles, lower_is_positive=lower, undirected=roles.undirected - {self.column})

    @property
    def threshold(self) -> dict[str, Any]:
        return {self.score: threshold_of(inner(self.decision))}

    def notes(self, *, named: bool) -> list[Note]:
        """`named` is whether the score has a name of the user's."""
        decision = self.decision
        expected = {name: with_interval(name, e.value, e.low, e.high) for name, e in decision.expected.items()}
        text = msg(
            "The decision was stored with a sensitivity of {sensitivity}, a specificity of {specificity} and, at a "
            "prevalence of {p:percent}, a PPV of {ppv}.",
            p=decision.prevalence,
            **expected,
        )
        notes = [Note("decision", text)]
        if named and decision.score is not None and fold(decision.score) != fold(self.score):
            text = msg(
                "The decision was made for {stored:quote}, but is applied to {name:quote}. Check that they are "
                "one score.",
                stored=decision.score,
                name=self.score,
            )
            notes.append(Note("decision_for_other_score", text))
        return notes
