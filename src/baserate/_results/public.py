"""A public object is a thin, frozen face over an inner one. The rest of the package works with the inner one."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Inner = TypeVar("Inner")


@dataclass(frozen=True, eq=False, repr=False)
class Public(Generic[Inner]):
    _inner: Inner

    def _expose(self, **fields: object) -> None:
        """Set those public attributes that are dataclass fields."""
        for name, value in fields.items():
            object.__setattr__(self, name, value)


def inner(result: Public[Inner]) -> Inner:
    return result._inner  # noqa: SLF001  The one way in.
