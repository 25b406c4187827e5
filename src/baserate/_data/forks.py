"""polars' threads do not survive a fork, and a child would wait for them for ever."""

import functools
import os
import threading

import polars as pl

from baserate._text.messages import bad_input

_FIRST_PROCESS = os.getpid()
_PATIENCE_SECONDS = 3


@functools.cache
def _can_read(process: int) -> bool:
    """Only a trial shows whether the threads had been started before the fork."""
    trial = threading.Thread(target=pl.read_csv, args=(b"a\n1\n",), daemon=True)
    trial.start()
    trial.join(_PATIENCE_SECONDS)
    return not trial.is_alive()


def require_threads() -> None:
    if os.getpid() != _FIRST_PROCESS and not _can_read(os.getpid()):
        raise bad_input(
            "This process was forked after a file was read, and reading here would hang. Start workers with "
            "multiprocessing.get_context('spawn'), or read the file first and pass them arrays."
        )
