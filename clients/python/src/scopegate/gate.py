"""The gate, and the gate bound to one request."""

import os
import re
import ssl
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from typing import Any, ParamSpec, Self, TypeVar, Unpack, overload

import httpx

from .answers import Answer, accepted, ask_admit, ask_preview, ask_to_log, release_late, timed_out
from .context import Context, context_form, delegated_form
from .decision import Decision
from .guard import guarded
from .holds import OwnHolds
from .json_form import secret_paths, snapshot
from .service import Service, ServiceError
from .ticket import Replay, Ticket

P = ParamSpec("P")
R = TypeVar("R")

_DEFAULT_URL = "http://127.0.0.1:7423"
_MAX_DENIAL_TEXT = 2000


class Gate:
    """A running `scopegate serve`. Make one for the life of the process; it serves sync and async code alike.

    `url` defaults to SCOPEGATE_URL or else the service's default address, and `token` to SCOPEGATE_HOST_TOKEN.
    A call that has no answer after `timeout` seconds is denied. `verify` replaces the system's certificate authorities.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        timeout: float = 15,
        verify: ssl.SSLContext | None = None,
    ) -> None:
        url = os.environ.get("SCOPEGATE_URL", _DEFAULT_URL) if url is None else url
        token = (os.environ.get("SCOPEGATE_HOST_TOKEN", "") if token is None else token).strip()
        address = httpx.URL(url)
        if address.scheme not in ("http", "https") or not address.host:
            raise ValueError("The service's address, from url or SCOPEGATE_URL, must start with http:// or https://.")
        if not re.fullmatch(r"[!-~]+", token):
            raise ValueError("Pass the host's token, in printable ASCII, as token, or set SCOPEGATE_HOST_TOKEN.")
        if not 0 < timeout < float("inf"):
            raise ValueError("timeout must be a positive number of seconds.")
        self._service = Service(url, token, timeout, verify)

    def for_request(self, **context: Unpack[Context]) -> "Request":
        """Binds a copy of the host's context. It sends nothing."""
        return Request(self._service, context_form(context))

    def close(self) -> None:
        """Waits, for `timeout` at most, for outcomes that are still being reported, then drops the connections."""
        self._service.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class Request(OwnHolds):
    """The gate, bound to one request's context."""

    def __init__(self, service: Service, context: dict[str, Any]) -> None:
        self._service = service
        self._context = context

    @overload
    def guard(
        self, function: Callable[P, R], /, *, name: str | None = None, host_args: Collection[str] = ()
    ) -> Callable[P, R]: ...
    @overload
    def guard(
        self, /, *, name: str | None = None, host_args: Collection[str] = ()
    ) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
    def guard(
        self, function: Callable[..., Any] | None = None, /, *, name: str | None = None, host_args: Collection[str] = ()
    ) -> Any:
        """Decorates a function, coroutine function or generator function, which then raises `Refusal` or runs.

        `name` is the tool's name in the policy, by default the function's. Parameters in `host_args`, such as a
        database session, are passed through unchecked. A parameter named `idempotency_key` gets the gate's key.
        A replay returns the JSON form of the first result.
        """
        if function is None:
            return lambda function: guarded(self, function, name, host_args)
        return guarded(self, function, name, host_args)

    def admit(
        self,
        tool: str,
        args: Mapping[str, Any],
        *,
        denial: Decision | None = None,
        keyless: bool = False,
        tool_call_id: str | None = None,
    ) -> Ticket | Replay:
        """The two-step form: a ticket to run the tool once, or its earlier result. Raises `Refusal`.

        `denial` is the caller's own reason to deny. It is logged like any other, and yields to the policy's.
        `tool_call_id` is the framework's id of a call that pauses if it is held.
        `keyless` says that the tool cannot be given the idempotency key, which `retry_within` and `reconcile` rely on.
        """
        answer = self._start_admit(tool, args, denial, tool_call_id, keyless=keyless)
        try:
            return accepted(answer, self._service.wait(answer))
        except BaseException:
            answer.add_done_callback(release_late)
            raise

    async def aadmit(
        self,
        tool: str,
        args: Mapping[str, Any],
        *,
        denial: Decision | None = None,
        keyless: bool = False,
        tool_call_id: str | None = None,
    ) -> Ticket | Replay:
        """As `admit`, for async code."""
        answer = self._start_admit(tool, args, denial, tool_call_id, keyless=keyless)
        try:
            return accepted(answer, await self._service.await_(answer))
        except BaseException:
            answer.add_done_callback(release_late)
            raise

    def preview(self, tool: str, args: Mapping[str, Any]) -> Decision:
        """The decision, with nothing reserved, recorded or run."""
        answer = self._service.start(self._preview(tool, args))
        return answer.result() if self._service.wait(answer) else timed_out()

    async def apreview(self, tool: str, args: Mapping[str, Any]) -> Decision:
        """As `preview`, for async code."""
        answer = self._service.start(self._preview(tool, args))
        return answer.result() if await self._service.await_(answer) else timed_out()

    def delegate(self, *, agent: str, tools: Collection[str] | None = None) -> "Request":
        """A request for a sub-agent. It shares this one's principal, request, budgets and conversation.

        Rules read its name as `agent`. `tools` are those that it may use, of those that this request may.
        """
        return Request(self._service, delegated_form(self._context, agent, tools))

    def mark_untrusted(self, source: str) -> None:
        """Records that untrusted content reached the model some other way than through a gated tool.

        Raises `ServiceError` if that could not be recorded: do not show the model the content then.
        """
        answer = self._start_marking(source)
        _confirm(answer, self._service.wait(answer))

    async def amark_untrusted(self, source: str) -> None:
        """As `mark_untrusted`, for async code."""
        answer = self._start_marking(source)
        _confirm(answer, await self._service.await_(answer))

    def _start_marking(self, source: str) -> Future[Any]:
        return self._service.start(self._service.post("untrusted", {"context": self._context, "source": source}))

    def _start_admit(
        self, tool: str, args: Mapping[str, Any], denial: Decision | None, tool_call_id: str | None, *, keyless: bool
    ) -> Future[Answer]:
        private, form, fault = snapshot(args)
        call = self._call(tool, form)
        if keyless:
            call["keyless"] = True
        if (reason := denial if fault is None else fault) is not None:
            # The service takes no more, and a path has the model's own keys in it.
            path = reason.path and reason.path[:_MAX_DENIAL_TEXT]
            call["denial"] = {"code": reason.code, "message": reason.message[:_MAX_DENIAL_TEXT], "path": path}
        if tool_call_id is not None:
            call["toolCallId"] = tool_call_id
        if fault is not None:
            return self._service.start(ask_to_log(self._service, call, private, fault))
        return self._service.start(ask_admit(self._service, call, private))

    async def _preview(self, tool: str, args: Mapping[str, Any]) -> Decision:
        _, form, fault = snapshot(args)
        return await ask_preview(self._service, self._call(tool, form)) if fault is None else fault

    def _call(self, tool: str, form: dict[str, Any]) -> dict[str, Any]:
        call = {"tool": tool, "args": form, "context": self._context}
        paths = [*secret_paths(form, ("args",)), *secret_paths(self._context, ())]
        self._service.has_secrets |= bool(paths)
        # Even an empty list has the service look for copies, whichever instance saw the secret.
        return {**call, "secretPaths": paths} if self._service.has_secrets else call


def _confirm(answer: Future[Any], in_time: bool) -> None:
    if not in_time or answer.result() != {"ok": True}:
        raise ServiceError("the service did not confirm it in time")
