"""Saying a thing once in a cross-validation. scikit-learn resets Python's own memory of warnings for every fold."""

import multiprocessing
import traceback
import weakref
from collections.abc import Hashable

_told: "weakref.WeakKeyDictionary[object, set[Hashable]]" = weakref.WeakKeyDictionary()


def is_news(subject: Hashable) -> bool:
    """False if the scikit-learn scorer that is calling has been told of it already."""
    frames = (frame for frame, _ in traceback.walk_stack(None))
    caller = next((frame for frame in frames if frame.f_globals.get("__name__") == "sklearn.metrics._scorer"), None)
    if caller is None or (scorer := caller.f_locals.get("self")) is None:
        return True
    # A worker process gets a new copy of the scorer with every fold.
    told = _told.setdefault(type(scorer) if multiprocessing.parent_process() else scorer, set())
    new = subject not in told
    told.add(subject)
    return new
