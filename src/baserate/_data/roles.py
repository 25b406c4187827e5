"""What the user said about the columns."""

from dataclasses import dataclass
from typing import Any

from baserate._data.missing import NONE_MISSING, MissingValues

NAN_POLICIES = ("raise", "omit")
# Reweight if having a label plainly depends on a score, and otherwise follow `nan_policy`.
IF_NEEDED = "if_needed"


@dataclass(frozen=True)
class Roles:
    """Which column plays which part, and how to read them."""

    label: str
    scores: tuple[str, ...]
    lower_is_positive: frozenset[str] = frozenset()
    pos_label: Any = None
    neg_label: Any = None
    sample_weight: str | None = None
    frequency: str | None = None
    nan_policy: str = "raise"
    # Each column to group by, after the name that it is shown by.
    by: tuple[tuple[str, str], ...] = ()
    cluster: str | None = None
    per_cluster: bool = False
    # For rows that have a score but no label: "reweight", "omit", or `IF_NEEDED`. None leaves them to `nan_policy`.
    unverified: str | None = None
    # The scores whose direction nobody stated.
    undirected: frozenset[str] = frozenset()
    exact_groups: bool | None = None
    # A column, and those of its values that mark the rows to choose the cut-offs in.
    derive_on: tuple[str, tuple[Any, ...]] | None = None
    miss_cost: str | None = None
    # Loaded columns are without these already. A source that is streamed takes them out as it goes.
    missing: MissingValues = NONE_MISSING
    # Whether rows without a label are being made up for. The data decide that too.
    reweights: bool = False
    # Whether rows of one class are counted all the same, since the cut-offs may be fixed.
    one_class_will_do: bool = False

    @property
    def refuses_unlabelled(self) -> bool:
        return self.nan_policy == "raise" and self.unverified != "omit" and not self.reweights

    @property
    def numbers(self) -> list[str]:
        return list(
            dict.fromkeys(
                name for name in (*self.scores, self.sample_weight, self.frequency, self.miss_cost) if name is not None
            )
        )

    @property
    def categories(self) -> list[str]:
        return list(dict.fromkeys([self.label, *(column for _, column in self.by)]))
