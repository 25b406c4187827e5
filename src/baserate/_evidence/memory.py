"""Results that are worked out once."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Memory:
    """A copy or a pickle of it is empty, since all that it holds can be worked out again."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Memory, ()

    def one(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._known:
            self._known[key] = make()
        found: Value = self._known[key]
        return found

    def each(self, kind: Hashable, keys: Sequence[Key], make: Callable[[list[Key]], Iterable[Value]]) -> list[Value]:
        """The value of each key. Those that are new are made together, so that they can share their work."""
        known: dict[Key, Value] = self.one(kind, dict)
        if new := [key for key in dict.fromkeys(keys) if key not in known]:
            known.update(zip(new, make(new), strict=True))
        return [known[key] for key in keys]
