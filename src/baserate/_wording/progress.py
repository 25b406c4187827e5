"""A progress bar on standard error, shown only on a terminal and only once the work proves slow.

Work can nest. There is one bar, for the outermost task that knows its size. The local page is told the same.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from baserate._wording.messages import Message

_PATIENCE_SECONDS = 0.8
_SECONDS_BETWEEN_REPORTS = 0.2


@dataclass(eq=False)
class _Task:
    """A piece of work, and how much of it is done."""

    description: str
    total: float | None
    done: float = 0.0

    def advance(self, amount: float) -> None:
        self.done += amount


def _to_show(tasks: list[_Task]) -> _Task:
    return next((each for each in tasks if each.total), tasks[-1])


class _Bar(threading.Thread):
    """A thread that draws the bar until it is stopped."""

    def __init__(self, tasks: list[_Task]) -> None:
        super().__init__(daemon=True)
        self.tasks, self.finished = tasks, threading.Event()
        self.start()

    def stop(self) -> None:
        self.finished.set()
        self.join()

    def run(self) -> None:
        if self.finished.wait(_PATIENCE_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        bar = Progress(
            *columns,
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        bar.add_task("")
        with bar:
            while not self.finished.wait(0.1):
                task, shown = _to_show(self.tasks.copy()), bar.tasks[0]
                shown.description, shown.total, shown.completed = task.description, task.total, task.done
                bar.refresh()


class _Listener:
    """Is told of the progress by the working threads themselves, since a busy NumPy can starve any other."""

    def __init__(self, tell: Callable[[str, float | None], None]) -> None:
        self.tell, self.tasks, self.told, self.turn = tell, list[_Task](), 0.0, threading.Lock()

    @contextmanager
    def following(self, task: _Task) -> Iterator[Callable[[float], None]]:
        def advance(amount: float) -> None:
            with self.turn:
                task.advance(amount)
                if not amount or time.monotonic() - self.told > _SECONDS_BETWEEN_REPORTS:
                    shown, self.told = _to_show(self.tasks), time.monotonic()
                    self.tell(shown.description, shown.done / shown.total if shown.total else None)

        self.tasks.append(task)
        try:
            advance(0)
            yield advance
        finally:
            self.tasks.remove(task)


_bars: list[_Bar] = []
_listeners: list[_Listener] = []


@contextmanager
def reported(tell: Callable[[str, float | None], None]) -> Iterator[None]:
    """In place of a bar, tell a function what is being done, and what share of it is done if that is known."""
    _listeners.append(_Listener(tell))
    try:
        yield
    finally:
        _listeners.pop()


@contextmanager
def hidden() -> Iterator[None]:
    """Hide the bar while something is printed."""
    if not _bars:
        yield
        return
    bar = _bars.pop()
    bar.stop()
    try:
        yield
    finally:
        _bars.append(_Bar(bar.tasks))


@contextmanager
def progress(description: Message, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar by an amount. Without a total the bar only pulses."""
    if _listeners:
        with _listeners[-1].following(_Task(str(description), total)) as advance:
            yield advance
        return
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda amount: None
        return
    task = _Task(str(description), total)
    outermost = not _bars
    if outermost:
        _bars.append(_Bar([task]))
    else:
        _bars[-1].tasks.append(task)
    tasks = _bars[-1].tasks
    try:
        yield task.advance
    finally:
        if outermost:
            _bars.pop().stop()
        else:
            tasks.remove(task)
