"""The process that does the work. It is apart from the server, so that cancelling can end it at any point."""

import asyncio
import multiprocessing
import os
import signal
import traceback
import warnings
from collections.abc import AsyncGenerator
from contextlib import suppress
from multiprocessing.connection import Connection

from baserate._app.answers import answer
from baserate._app.choices import term
from baserate._app.request import Request
from baserate._outputs.report.packing import Json
from baserate._wording import progress
from baserate._wording.messages import in_page_terms, msg, speaking
from baserate.errors import BaserateWarning


def _respond(connection: Connection, request: Request) -> None:
    def tell(text: str, share: float | None) -> None:
        try:
            connection.send({"progress": text, "share": share})
        except OSError:
            os._exit(1)  # The server is gone, so nobody is waiting.

    with speaking(request.language, command_line=True), in_page_terms(term), progress.reported(tell):
        try:
            found = answer(request)
        except Exception:
            traceback.print_exc()
            found = {
                "problem": str(
                    msg("baserate stopped at a fault of its own. Please report it, with the lines in the terminal.")
                )
            }
    connection.send(found)


def _work(connection: Connection) -> None:
    # Ctrl-C reaches this process too, but the server ends it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Every caution is in the report.
    warnings.simplefilter("ignore", BaserateWarning)
    with suppress(EOFError, OSError):
        while True:
            _respond(connection, connection.recv())


class Worker:
    """Answers one request at a time. Its process is started ahead, so that the libraries are loaded in time."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._start()

    def _start(self) -> None:
        # polars hangs in a forked process.
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs,), daemon=True)
        # The process inherits this, so that Ctrl-C cannot interrupt its imports either.
        usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self._process.start()
        finally:
            signal.signal(signal.SIGINT, usual)
        theirs.close()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()

    async def messages(self, request: Request) -> AsyncGenerator[Json]:
        """Yield word of the progress, and last the answer. Closing the generator before that cancels the work."""
        async with self._turn:
            answered = False
            try:
                await asyncio.to_thread(self._connection.send, request)
                while not answered:
                    message = await asyncio.to_thread(self._connection.recv)
                    answered = "progress" not in message
                    yield message
            except (EOFError, OSError):
                with speaking(request.language):
                    problem = str(msg("The work was cut short, perhaps for lack of memory. Try again."))
                yield {"problem": problem}
            finally:
                if not answered:
                    self.stop()
                    self._start()
