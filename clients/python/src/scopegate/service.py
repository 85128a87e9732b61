"""HTTP to the decision service.

All of it runs on one background event loop. So sync and async callers share one path, a gate works from any thread
or loop, a cancelled caller cannot cut a message short, and a tool that blocks its own loop still has its lease renewed.
"""

import asyncio
import functools
import json
import logging
import os
import ssl
import threading
from collections.abc import Coroutine, Mapping
from concurrent import futures
from contextlib import suppress
from typing import Any, Self, TypeVar

import httpx

T = TypeVar("T")

log = logging.getLogger("scopegate")

# For new calls, and as many again for reports on running ones, which a flood of new calls must not hold up.
_CONNECTIONS = 16
_REPORTS = ("renew", "settle")
# Below the five seconds after which Node closes an idle connection, so that no request meets that close.
_KEEP_ALIVE_SECONDS = 2
# An answer that comes after the caller gave up is still read, so that its reservation can be released.
_LATE_ANSWER_SECONDS = 30


class ServiceError(Exception):
    """The service gave no answer, or one other than 200."""

    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


@functools.cache
def _background_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, because a thread does not survive a fork."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=f"scopegate-{process}", daemon=True).start()
    return loop


class Service:
    """The service's address, the host's token, and the connections to it."""

    def __init__(self, url: str, token: str, timeout: float, verify: ssl.SSLContext | None) -> None:
        self.timeout = timeout
        self.has_secrets = False
        """Whether any call has carried a `SecretStr`."""
        self._connect = functools.partial(
            httpx.AsyncClient,
            base_url=url,
            headers={"authorization": f"Bearer {token}", "content-type": "application/json"},
            verify=verify or ssl.create_default_context(),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=_KEEP_ALIVE_SECONDS),
            timeout=None,
            # A proxy named in the environment would see the token, and could answer in the service's place.
            trust_env=False,
        )
        self._pools: dict[
            asyncio.AbstractEventLoop, tuple[httpx.AsyncClient, asyncio.Semaphore, asyncio.Semaphore]
        ] = {}
        self._running: set[futures.Future[Any]] = set()

    def __deepcopy__(self, memo: object) -> Self:
        # Frameworks copy tools and agents, and the copies can share the connections.
        return self

    def start(self, work: Coroutine[Any, Any, T]) -> futures.Future[T]:
        """Runs the work on the background loop, to its end, whatever becomes of the caller."""
        future = asyncio.run_coroutine_threadsafe(work, _background_loop(os.getpid()))
        self._running.add(future)
        future.add_done_callback(self._running.discard)
        return future

    def wait(self, future: futures.Future[Any]) -> bool:
        """Whether started work ended within the time limit."""
        return bool(futures.wait([future], self.timeout).done)

    async def await_(self, future: futures.Future[Any]) -> bool:
        """As `wait`, without blocking the caller's loop."""
        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        # Not wrap_future, which would cancel the work with its caller, and logs an error if that loop has closed.
        def wake(_: object) -> None:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(ended.set)

        future.add_done_callback(wake)
        with suppress(TimeoutError):
            async with asyncio.timeout(self.timeout):
                await ended.wait()
        return future.done()

    async def post(self, route: str, body: Mapping[str, Any]) -> Any:
        """Sends once, and gives the answer's JSON. Only for work that was given to `start`."""
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            self._pools[loop] = self._connect(), asyncio.Semaphore(_CONNECTIONS), asyncio.Semaphore(_CONNECTIONS)
        client, for_calls, for_reports = self._pools[loop]
        try:
            # One deadline for the whole exchange: httpx's own limits start again with each byte.
            async with asyncio.timeout(self.timeout) as deadline, for_reports if route in _REPORTS else for_calls:
                deadline.reschedule(loop.time() + self.timeout + _LATE_ANSWER_SECONDS)
                response = await client.post(f"v1/{route}", content=_encoded(body))
            if response.status_code == httpx.codes.OK:
                return response.json()
        except Exception as error:
            raise ServiceError(f"{type(error).__name__}: {error}") from error
        raise ServiceError(f"HTTP {response.status_code} {_reason(response)!r}", response.status_code)

    def close(self) -> None:
        """Lets started work end, within the time limit, then drops the connections."""
        futures.wait(self._running.copy(), self.timeout)
        self.wait(self.start(self._disconnect()))

    async def _disconnect(self) -> None:
        if pool := self._pools.pop(asyncio.get_running_loop(), None):
            await pool[0].aclose()


def _reason(response: httpx.Response) -> str:
    try:
        return str(response.json()["error"]["message"])
    except (ValueError, LookupError, TypeError):
        return response.reason_phrase


def _encoded(body: Mapping[str, Any]) -> bytes:
    # A lone surrogate goes as its JSON escape, for the service to refuse.
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
