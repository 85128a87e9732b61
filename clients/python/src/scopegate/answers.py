"""Asks the service about a call. Anything but a whole and consistent answer is a denial."""

from concurrent.futures import Future
from http import HTTPStatus
from typing import Any

from pydantic import ValidationError

from .decision import TOO_LARGE, UNAVAILABLE, Decision, Refusal
from .service import Service, ServiceError, log
from .ticket import Admission, Replay, Ticket

Answer = Ticket | Replay | Decision


async def ask_preview(service: Service, call: dict[str, Any]) -> Decision:
    """The decision, with nothing reserved."""
    try:
        match await service.post("preview", call):
            case {"decision": decision}:
                return Decision.model_validate(decision)
        raise ServiceError("the answer has no decision")
    except (ServiceError, ValidationError) as error:
        return unavailable(error)


async def ask_to_log(service: Service, call: dict[str, Any], args: dict[str, Any], fault: Decision) -> Answer:
    """Has the service log a call that JSON cannot carry. Only a gate that observes admits it."""
    answer = await ask_admit(service, call, args)
    return answer if isinstance(answer, Ticket) else fault


async def ask_admit(service: Service, call: dict[str, Any], args: dict[str, Any]) -> Answer:
    """A ticket to run `args`, which the call describes; the first result; or the refusal. It is never asked twice."""
    try:
        answer = await service.post("admit", call)
        if isinstance(ticket := _answer_in(service, answer, args), Ticket) and answer["args"] != call["args"]:
            ticket.release()
            raise ServiceError("other arguments were admitted than were sent")
        return ticket
    except (ServiceError, ValidationError) as error:
        return unavailable(error)


async def ask_resume(service: Service, route: str, context: dict[str, Any]) -> Answer:
    """As `ask_admit`, for the arguments that a hold has stored."""
    try:
        return _answer_in(service, await service.post(route, {"context": context}), None)
    except (ServiceError, ValidationError) as error:
        return unavailable(error)


def _answer_in(service: Service, answer: Any, args: dict[str, Any] | None) -> Answer:
    match answer:
        case {"status": "refused", "decision": {"outcome": "deny" | "hold"}}:
            return Decision.model_validate(answer["decision"])
        case {"status": "replayed", "decision": {"outcome": "replay"}}:
            return Replay(Decision.model_validate(answer["decision"]), answer.get("result"))
        case {"status": "admitted", "decision": {"outcome": "allow"}}:
            admission = Admission.model_validate(answer)
            return Ticket(service, admission, admission.args if args is None else args)
    raise ServiceError("the answer is neither an admission, a replay nor a refusal")


def unavailable(cause: Exception) -> Decision:
    """Logs the cause for the host, and gives the denial that the model may read."""
    # A validation error's own text quotes the answer, which holds the ticket's token.
    reason = cause.errors(include_input=False, include_url=False) if isinstance(cause, ValidationError) else cause
    log.warning("Denied a call, because the service gave no usable answer: %s", reason)
    too_large = isinstance(cause, ServiceError) and cause.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    return TOO_LARGE if too_large else UNAVAILABLE


def timed_out() -> Decision:
    """The denial for an answer that did not come in time."""
    return unavailable(ServiceError("timed out"))


def accepted(answer: Future[Answer], in_time: bool) -> Ticket | Replay:
    """The ticket or the replay in an answer. Raises `Refusal`."""
    outcome = answer.result() if in_time else timed_out()
    if isinstance(outcome, Decision):
        raise Refusal(outcome)
    return outcome


def release_late(answer: Future[Answer]) -> None:
    """The caller gave up before the tool started, so an admission that still arrives had no effect."""
    if isinstance(ticket := answer.result(), Ticket):
        ticket.release()
