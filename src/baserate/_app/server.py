"""The server. It answers only this computer's own page, and keeps nothing from one request to the next."""

import json
import secrets
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import dataclass

import uvicorn
from starlette.applications import Starlette
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from baserate._app import page, request
from baserate._app.worker import Worker
from baserate._outputs.terminal.printing import print_stderr, printing
from baserate._wording import progress
from baserate._wording.messages import Option, bad_input, msg

_LOOPBACK = "127.0.0.1"
# For the line of JSON before the file.
_CHOICES_BYTES = 1_000_000
_HEADERS = [
    ("Cache-Control", "no-store"),
    # The report's frame inherits this, and its script and styles are inline.
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
]


@dataclass(frozen=True)
class _Guarded:
    """Lets in only the requests that carry the token, name this server as their Host and come from no other Origin.

    The token is in the address and not in a cookie, which browsers would send to every other port too.
    """

    app: ASGIApp
    port: int
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        arrived = Request(scope)
        # Browsers leave out the usual port.
        ending = "" if self.port == 80 else f":{self.port}"
        host = arrived.headers.get("host")
        is_ours = (
            host in (f"{_LOOPBACK}{ending}", f"localhost{ending}")
            and arrived.headers.get("origin") in (None, f"http://{host}")
            and secrets.compare_digest(arrived.query_params.get("token", "").encode(), self.token.encode())
        )
        await (self.app if is_ours else PlainTextResponse(page.refusal(), 403))(scope, receive, send)


@dataclass(frozen=True)
class _Answering:
    """Streams the worker's messages as lines of JSON. A page cancels the work by hanging up."""

    worker: Worker

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            asked = request.Request.of(await Request(scope, receive).body())
        except (ValueError, RecursionError, ClientDisconnect):
            return await Response(status_code=400)(scope, receive, send)
        async with aclosing(self.worker.messages(asked)) as messages:

            async def lines() -> AsyncIterator[str]:
                async for each in messages:
                    yield json.dumps(each) + "\n"

            return await StreamingResponse(lines(), media_type="application/x-ndjson")(scope, receive, send)


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise bad_input(
            "{option} cannot be used: it is taken, or not allowed. Give another, or leave it out.",
            option=Option("port", port),
        ) from error


def _open_in_browser(address: str, otherwise: str) -> None:
    if not webbrowser.open(address):
        print_stderr(otherwise)


def serve(port: int, language: str | None, *, open_browser: bool) -> None:
    """Serve the page until Ctrl-C. Without a `language` it has the browser's."""
    with progress.hidden(), _listening(port) as listener:
        port, token, worker = listener.getsockname()[1], secrets.token_urlsafe(24), Worker()
        routes = [
            Route("/", HTMLResponse(page.html(language))),
            Route("/example", Response(page.asset(page.EXAMPLE), media_type="text/csv")),
            Route("/answer", _Answering(worker), methods=["POST"]),
        ]
        limited = RequestBodyLimitMiddleware(Starlette(routes=routes), page.MOST_BYTES + _CHOICES_BYTES)
        config = uvicorn.Config(
            _Guarded(limited, port, token),
            headers=_HEADERS,
            lifespan="off",
            ws="none",
            log_level="critical",
            # An address holds the token.
            access_log=False,
            timeout_graceful_shutdown=1,
        )
        address = f"http://{_LOOPBACK}:{port}/?token={token}"
        with printing():
            print(address)
        print_stderr(msg("The page is at this address, on this computer alone. Press Ctrl-C to stop."))
        if open_browser:
            # A browser in the terminal would not return until it is closed.
            otherwise = str(msg("No browser was found. Open that address in one."))
            threading.Thread(target=_open_in_browser, args=(address, otherwise), daemon=True).start()
        try:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])
        finally:
            worker.stop()
