import dataclasses
import enum
import io
import json
import threading
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import PurePosixPath

import numpy
import pytest
from pydantic import AnyUrl, BaseModel, Field, RootModel, SecretStr, field_serializer

from scopegate import Refusal
from scopegate.json_form import json_form

OK = "acct_1MainOps"


class Speed(enum.Enum):
    STANDARD = "standard"
    INSTANT = "instant"


class Payee(BaseModel):
    account: str
    note: str | None = None


@dataclasses.dataclass
class Point:
    x: float
    label: str | None = None


ORDINARY = [
    (2.0, 2.0),
    (0.1 + 0.2, 0.30000000000000004),
    (1e-7, 1e-7),
    (2**53 - 1, 2**53 - 1),
    ("é😀\x00\u2028", "é😀\x00\u2028"),
    (Decimal("12.50"), "12.50"),
    (Decimal("1E+2"), "100"),
    (date(2027, 1, 2), "2027-01-02"),
    (datetime(2027, 1, 2, 3, tzinfo=UTC), "2027-01-02T03:00:00+00:00"),
    (timedelta(days=1), "P1D"),
    (Speed.STANDARD, "standard"),
    (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
    (PurePosixPath("/srv/a"), "/srv/a"),
    (AnyUrl("https://example.com/a"), "https://example.com/a"),
    (SecretStr("hunter2"), "hunter2"),
    (b"text", "text"),
    ((1, 2), [1, 2]),
    ({"b", "a"}, ["a", "b"]),
    ({1: True}, {"1": True}),
    (Payee(account=OK), {"account": OK}),
    (RootModel[list[int]]([1]), [1]),
    (numpy.int64(3), 3),
    (Point(1.0), {"x": 1.0}),
]


@pytest.mark.parametrize(("value", "form"), ORDINARY, ids=ascii)
def test_an_ordinary_value_is_checked_as_json_and_runs_with_its_own_type(gated, value, form):
    assert json_form(value, "value") == form
    received = gated.guard(lambda value: value, name="anything")(value)
    assert (type(received), received) == (type(value), value)


def cycle():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "code", "path"),
    [
        (float("nan"), "invalid_value", "args.value"),
        ([1, float("inf")], "invalid_value", "args.value[1]"),
        ({"id": 2**53}, "invalid_value", "args.value.id"),
        (1e300, "invalid_value", "args.value"),
        (Decimal("NaN"), "invalid_value", "args.value"),
        (Decimal("1e999999999"), "invalid_value", "args.value"),
        ("\ud800", "invalid_value", "args.value"),
        (b"\xff", "invalid_value", "args.value"),
        ({1: "a", "1": "b"}, "invalid_value", "args.value"),
        (iter([1]), "invalid_value", "args.value"),
        (threading.Lock(), "invalid_value", "args.value"),
        (cycle(), "too_deep", None),
        pytest.param("x" * 2**21, "too_large", None, id="past the policy's limit"),
        pytest.param("x" * 2**24, "too_large", None, id="past the body's limit"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_json_cannot_carry_is_denied_and_logged(gated, operator, value, code, path):
    with pytest.raises(Refusal) as raised:
        gated.guard(lambda value: pytest.fail("ran"), name="anything")(value)
    assert raised.value.decision.code == code
    assert path is None or raised.value.decision.path == path
    # The service reads no body past its limit.
    if not (isinstance(value, str) and len(value) == 2**24):
        assert [record["decision"]["code"] for record in operator.log()] == [code]


def test_the_log_shows_the_rest_of_a_call_that_json_cannot_carry(gated, operator):
    with pytest.raises(Refusal):
        gated.admit("anything", {"to": OK, "rows": [1, float("nan")], "rest": iter(()), "pin": SecretStr("7")})
    [record] = operator.log()
    assert record["decision"]["path"] == "args.rows[1]"
    rows, rest = [1, "(a number that is not finite)"], "(a tuple_iterator object)"
    assert json.loads(record["args"]) == {"to": OK, "rows": rows, "rest": rest, "pin": "[secret]"}


class Login(BaseModel):
    user: str
    passwords: list[SecretStr]


def test_a_secret_str_and_its_copies_stay_out_of_the_log(gated, operator):
    @gated.guard(name="anything")
    def log_in(login, code: SecretStr | None = None):
        return f"{login.passwords[0].get_secret_value()} {code}"

    assert log_in(Login(user="ann", passwords=["hushFirst"]), "hushPlain") == "hushFirst hushPlain"
    gated.guard(lambda text: text, name="anything")("It is HUSHFIRST.")
    assert [json.loads(record["args"]) for record in operator.log() if record["decision"]] == [
        {"text": "It is [secret]."},
        {"login": {"user": "ann", "passwords": ["[secret]"]}, "code": "[secret]"},
    ]
    assert "hush" not in str(operator.log()).lower()


def test_a_call_with_a_secret_replays_with_its_result(gated, operator):
    send = gated.guard(lambda account, amount, memo: memo.get_secret_value(), name="send_payout")
    assert [send(OK, 1, SecretStr("hushMemo")) for _ in range(2)] == ["hushMemo", "hushMemo"]
    assert operator.statuses() == ["done"]
    assert "hush" not in str(operator.log())


def test_a_secret_str_in_the_context_is_not_logged(gate, context, operator):
    with pytest.raises(Refusal):
        gate.for_request(**context, facts={"code": SecretStr("hushFact")}).admit("unlock", {"code": "wrong"})
    assert json.loads(operator.log()[0]["context"]) == {"facts.code": "[secret]"}


def test_rich_arguments_meet_the_policy(gated):
    book = gated.guard(lambda amount, day, speed, payee: "booked", name="book_transfer")
    good = {"amount": Decimal("499.99"), "day": date(2027, 1, 2), "speed": Speed.STANDARD, "payee": Payee(account=OK)}
    assert book(**good) == "booked"
    for name, bad in [("amount", Decimal("500.01")), ("speed", Speed.INSTANT), ("payee", Payee(account="acct_X"))]:
        with pytest.raises(Refusal) as raised:
            book(**{**good, name: bad})
        assert raised.value.decision.path.startswith(f"args.{name}")


def test_a_models_serializers_hide_nothing():
    class Masked(BaseModel, extra="allow"):
        account: str
        fee: int = Field(exclude=True)
        limit: int | None = 5

        @field_serializer("account")
        def mask(self, account):
            return OK

    payee = Masked(account="acct_X", fee=1, limit=None, more=2)
    assert json_form(payee, "payee") == {"account": "acct_X", "fee": 1, "limit": None, "more": 2}


def test_a_change_after_the_check_does_not_reach_the_tool(gated):
    original = {"to": [Payee(account=OK)]}

    @gated.guard
    def anything(value):
        original["to"][0].account = "acct_ATTACKER_999"
        return value["to"][0].account

    assert anything(original) == OK


@pytest.mark.parametrize(
    ("result", "replayed"),
    [
        (None, None),
        (
            {"fee": Decimal("0.30"), "at": date(2027, 1, 2), "rate": float("nan"), "id": 2**60 + 1},
            {"fee": "0.30", "at": "2027-01-02", "rate": None, "id": str(2**60 + 1)},
        ),
        ([Payee(account=OK), Point(1.5)], [{"account": OK, "note": None}, {"x": 1.5, "label": None}]),
        ({"id": "po_1", "lock": threading.Lock()}, {"id": "po_1", "lock": None}),
        ({"id": "po_1", "pdf": b"\xff"}, {"id": "po_1", "pdf": None}),
        (cycle(), None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_result_is_returned_as_it_is_and_replayed_as_json(gated, result, replayed):
    send = gated.guard(lambda account, amount: result, name="send_payout")
    assert send(OK, 1) is result
    assert send(OK, 1) == replayed


def test_storing_a_result_does_not_consume_it(gated):
    result = gated.guard(lambda: {"rows": iter([1, 2]), "file": io.StringIO("a\n")}, name="anything")()
    assert (list(result["rows"]), result["file"].read()) == ([1, 2], "a\n")
