import os
import time
import uuid
from pathlib import Path

import httpx
import pytest
from local_service import local_service

from scopegate import Gate

os.environ.update(
    LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OPENAI_AGENTS_DISABLE_TRACING="1", NO_PROXY="127.0.0.1"
)

POLICY = Path(__file__).with_name("policy.yaml")
# Long, so that a loaded machine never turns into a denial.
PATIENT = 60


def eventually(read):
    deadline = time.monotonic() + PATIENT
    while not (value := read()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def new_context(**more):
    return {"principal": {"id": f"user-{uuid.uuid4()}"}, "request_id": "request-1", **more}


class Operator:
    """The operator's side of the service, narrowed to one test's principal."""

    def __init__(self, http, context):
        self.http, self.principal = http, context["principal"]["id"]

    def _mine(self, kind, **query):
        rows = self.http.get(f"/v1/{kind}", params={"limit": 1000, **query}).raise_for_status().json()[kind]
        return [row for row in rows if row["principal"] == self.principal]

    def holds(self):
        return self._mine("holds", status="pending")

    def log(self):
        return self.http.get("/v1/log", params={"principal": self.principal}).raise_for_status().json()["records"]

    def statuses(self):
        return sorted(call["status"] for call in self._mine("calls"))

    def answer(self, verb, hold_id=None):
        for hold in [{"id": hold_id}] if hold_id else self.holds():
            self.http.post(f"/v1/holds/{hold['id']}/{verb}", json={}).raise_for_status()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with local_service(POLICY, tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture(scope="session")
def gate(service):
    with Gate(service.url, token=service.host_token, timeout=PATIENT) as gate:
        yield gate


@pytest.fixture(scope="session")
def operator_http(service):
    headers = {"authorization": f"Bearer {service.operator_token}", "connection": "close"}
    with httpx.Client(base_url=service.url, headers=headers, trust_env=False, timeout=PATIENT) as http:
        yield http


@pytest.fixture
def context():
    return new_context()


@pytest.fixture
def gated(gate, context):
    return gate.for_request(**context)


@pytest.fixture
def operator(operator_http, context):
    return Operator(operator_http, context)
