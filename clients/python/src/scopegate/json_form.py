"""The JSON that stands for a Python value when the service checks or stores it."""

import copy
import dataclasses
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from numbers import Integral
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pydantic import AnyUrl, BaseModel, NameEmail, RootModel, SecretBytes, SecretStr
from pydantic_core import to_json, to_jsonable_python

from .decision import TOO_DEEP, Decision, denial

_MAX_SAFE_INTEGER = 2**53 - 1
_MAX_DECIMAL_EXPONENT = 400
_WRITTEN_AS_TEXT = (UUID, PurePath, AnyUrl, NameEmail, IPv4Address, IPv4Network, IPv6Address, IPv6Network)


class NoJsonForm(ValueError):
    """JSON cannot carry a value exactly."""

    def __init__(self, path: str, what: str) -> None:
        super().__init__(f"{path} is {what}, which JSON cannot carry exactly.")
        self.path = path
        self.what = what


class SecretText(str):
    """Text that the service is told to keep out of its ledger."""


def json_form(value: object, path: str, *, lossy: bool = False) -> Any:
    """Fresh JSON data that says all that a tool can read from the value. Raises `NoJsonForm` rather than round.

    A `lossy` form is for the log only. It has a few words in place of what JSON cannot carry.
    """
    try:
        return _form(value, path, lossy)
    except NoJsonForm as error:
        if not lossy:
            raise
        return f"({error.what})"


def _form(value: object, path: str, lossy: bool) -> Any:
    match value:
        case Enum():
            return _form(value.value, path, lossy)
        case None | bool() | str():
            return value
        case int() | float() | Decimal():
            return _number(value, path)
        case Integral():
            return _number(int(value), path)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return to_jsonable_python(value)
        case SecretStr() | SecretBytes():
            return SecretText(_form(value.get_secret_value(), path, lossy))
        case bytes() | bytearray():
            try:
                return value.decode()
            except UnicodeDecodeError:
                raise NoJsonForm(path, "binary data") from None
        case _ if isinstance(value, _WRITTEN_AS_TEXT):
            return str(value)
        case RootModel():
            return _form(value.root, path, lossy)
        case BaseModel():
            # Not model_dump: serializers and exclusions would hide what the tool reads from the attributes.
            unset = {name for name, field in type(value).model_fields.items() if field.default is None}
            return _object(without_unset(dict(value), unset).items(), path, lossy)
        case _ if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = dataclasses.fields(value)
            values = {field.name: getattr(value, field.name) for field in fields}
            return _object(without_unset(values, {f.name for f in fields if f.default is None}).items(), path, lossy)
        case Mapping():
            return _object(value.items(), path, lossy)
        case Set():
            # Sorted, so that every process names the same effect.
            return sorted(_form(list(value), path, lossy), key=json.dumps)
        case Sequence():
            return [json_form(item, f"{path}[{index}]", lossy=lossy) for index, item in enumerate(value)]
    raise NoJsonForm(path, f"a {type(value).__name__} object")


def without_unset(values: Mapping[str, Any], default_to_none: Set[str]) -> dict[str, Any]:
    """Drops each None that is also the default: that is how Python spells an absent value."""
    return {name: value for name, value in values.items() if value is not None or name not in default_to_none}


def _number(value: int | float | Decimal, path: str) -> int | float | str:
    if isinstance(value, int):
        if abs(value) > _MAX_SAFE_INTEGER:
            raise NoJsonForm(path, "an integer beyond 2^53 - 1")
        return value
    if isinstance(value, float):
        if not math.isfinite(value):
            raise NoJsonForm(path, "a number that is not finite")
        return value
    if not value.is_finite() or abs(value.adjusted()) > _MAX_DECIMAL_EXPONENT:
        raise NoJsonForm(path, "a decimal that is not finite or is out of range")
    return format(value, "f")


def _object(entries: Iterable[tuple[object, object]], path: str, lossy: bool) -> dict[str, Any]:
    form: dict[str, Any] = {}
    for key, value in entries:
        key_form = json_form(key, path)
        name = key_form if isinstance(key_form, str) else json.dumps(key_form)
        if name in form:
            raise NoJsonForm(path, "a mapping with two keys that read the same")
        # A key may be the model's own text, and the path goes into messages.
        inner = f"{path}.{name}" if name.isidentifier() else f"{path}[{json.dumps(name)}]"
        form[name] = json_form(value, path if isinstance(name, SecretText) else inner, lossy=lossy)
    return form


def secret_paths(form: object, path: tuple[str | int, ...]) -> Iterator[tuple[str | int, ...]]:
    """Where a JSON form has secrets."""
    if isinstance(form, SecretText) or (isinstance(form, dict) and any(isinstance(key, SecretText) for key in form)):
        yield path
    elif isinstance(form, dict | list):
        for step, item in form.items() if isinstance(form, dict) else enumerate(form):
            yield from secret_paths(item, (*path, step))


def snapshot(args: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any], Decision | None]:
    """A private copy of the arguments, with their Python types, and that copy's JSON form.

    Where there can be none, it gives the arguments themselves, a form for the log, and the denial.
    """
    try:
        # Before copying too, so that something like an open connection is named and never copied.
        json_form(args, "args")
        private = copy.deepcopy(dict(args))
        return private, json_form(private, "args"), None
    except RecursionError:
        fault = TOO_DEEP
    except NoJsonForm as error:
        fault = denial("invalid_value", str(error), stage="authorization", path=error.path)
    except TypeError:
        fault = denial("invalid_value", "The arguments cannot be copied.", stage="authorization")
    given = dict(args) if isinstance(args, Mapping) else {}
    return given, {str(name): _logged(value) for name, value in given.items()}, fault


def _logged(value: object) -> Any:
    try:
        return json_form(value, "args", lossy=True)
    except (RecursionError, TypeError):
        return "(a value that is too deep or cannot be read)"


def result_form(result: object) -> Any:
    """What the ledger keeps of a result, or None if it has no JSON form. It never consumes an iterator."""
    try:
        return json.loads(to_json(_stored(result), inf_nan_mode="null"))
    except Exception:
        return None


def _stored(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _stored(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_stored(item) for item in value]
    if isinstance(value, BaseModel):
        # In Python mode, pydantic leaves iterators unread and secrets masked.
        return _stored(value.model_dump())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: _stored(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if callable(to_dict := getattr(value, "to_dict", None)):
        return _stored(to_dict())
    try:
        return None if hasattr(value, "__next__") else to_jsonable_python(value)
    except ValueError:
        return None
