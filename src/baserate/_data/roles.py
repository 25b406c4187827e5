"""What the user said about the columns."""

from dataclasses import dataclass
from typing import Any

NAN_POLICIES = ("raise", "omit")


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
    # Whether rows without a label are made up for, in place of `nan_policy`.
    reweights: bool = False
    # The scores whose direction nobody stated.
    undirected: frozenset[str] = frozenset()
    exact_groups: bool | None = None
    # A column, and those of its values that mark the rows to choose the cut-offs in.
    derive_on: tuple[str, tuple[Any, ...]] | None = None
    miss_cost: str | None = None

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
