"""Does the host's jobs that are on standard input through the service, and prints their median milliseconds."""

import json
import statistics
import sys
import time
from typing import Any

from scopegate import Gate, Refusal, Ticket


def host_does(gate: Gate, job: dict[str, Any]) -> None:
    request = gate.for_request(principal=job["context"]["principal"], request_id=job["context"]["requestId"])
    for delegation in job.get("delegations", []):
        request = request.delegate(**delegation)
    if "holdId" in job:
        request.wait_for(job["holdId"])
        request.resume(job["holdId"], lambda _: "ok")
        return
    try:
        ticket = request.admit(job["call"]["tool"], job["call"]["args"])
    except Refusal as refusal:
        if job.get("isHeld") and refusal.decision.outcome == "hold":
            return
        raise
    if job.get("isHeld"):
        raise SystemExit("The call was not held.")
    if isinstance(ticket, Ticket):
        with ticket:
            ticket.done("ok")


def main() -> None:
    url, token = sys.argv[1:]
    gate = Gate(url=url, token=token)
    times: list[float] = []
    for job in json.load(sys.stdin):
        start = time.perf_counter()
        host_does(gate, job)
        times.append((time.perf_counter() - start) * 1000)
    print(statistics.median(times))


main()
