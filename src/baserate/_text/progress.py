"""A progress bar on standard error, shown only on a terminal and only once the work proves slow."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from baserate._text.messages import Message

_PATIENCE_SECONDS = 0.5


@contextmanager
def progress(description: Message, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar by an amount. Without a total the bar only pulses."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(str(description), total=total)
    timer = threading.Timer(_PATIENCE_SECONDS, bar.start)
    timer.start()
    try:
        yield lambda amount: bar.advance(task, amount)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
