"""Lines a call up with the function that will run it, so that the gate sees what the function will see."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from inspect import Parameter
from typing import Any

from pydantic.fields import FieldInfo

from .decision import NoEffect
from .json_form import NoJsonForm, SecretText, json_form, without_unset
from .ticket import Ticket

KEY_PARAMETER = "idempotency_key"

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


class Parameters:
    """A tool body's parameters. Those in `host_args` are filled by the host or its framework, and are not checked."""

    def __init__(
        self, body: Callable[..., Any], host_args: Collection[str] = (), forwards_to: Callable[..., Any] | None = None
    ) -> None:
        self.signature = inspect.signature(body)
        self.all = dict(self.signature.parameters)
        if forwards_to and any(parameter.kind is Parameter.VAR_KEYWORD for parameter in self.all.values()):
            self.all = {**inspect.signature(forwards_to).parameters, **self.all}
        self.takes_key = KEY_PARAMETER in self.all
        self.positional = [name for name, parameter in self.all.items() if parameter.kind in _POSITIONAL]
        # An annotation may be text, or a union.
        self._secrets = {name for name, parameter in self.all.items() if "SecretStr" in str(parameter.annotation)}
        self._host_args = {*host_args, KEY_PARAMETER} if self.takes_key else set(host_args)

    def to_check(self, given: Mapping[str, Any], default_to_none: Collection[str] = ()) -> dict[str, Any]:
        """The given arguments, and the defaults that the body would fill in beside them."""
        defaults = self._defaults()
        values = {name: value for name, value in {**defaults, **given}.items() if name not in self._host_args}
        # Not every framework turns the model's text into the type that the tool declares.
        values |= {name: SecretText(values[name]) for name in self._secrets if type(values.get(name)) is str}
        unset = {*default_to_none, *(name for name, default in defaults.items() if default is None)}
        return without_unset(values, unset)

    def to_run(self, given: Mapping[str, Any], ticket: Ticket) -> dict[str, Any]:
        """The given arguments, with the ticket's checked copies and its key in their place."""
        return {**given, **ticket.args, **({KEY_PARAMETER: ticket.idempotency_key} if self.takes_key else {})}

    def check_fit(self, values: Mapping[str, Any]) -> None:
        """Python's own TypeError for a missing or surplus argument would look like a tool that failed midway."""
        try:
            self.signature.bind(**values)
        except TypeError as error:
            raise NoEffect(f"The tool did not run: {error}.") from error

    def _defaults(self) -> dict[str, Any]:
        defaults = {}
        for name, parameter in self.all.items():
            default = parameter.default
            if isinstance(default, FieldInfo) and not default.is_required():
                default = default.get_default(call_default_factory=True)
            if _is_data(default):
                defaults[name] = default
        return defaults


def _is_data(default: object) -> bool:
    """A default such as a client or a not-given marker is part of the tool's code, and no argument to check."""
    try:
        json_form(default, "default")
    except NoJsonForm:
        return isinstance(default, int | float)
    return True


def by_name(names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """A call's arguments, with `names` for the positional ones."""
    if len(args) > len(names):
        raise TypeError(f"The tool takes {len(names)} positional arguments, but {len(args)} were given.")
    positional = dict(zip(names, args, strict=False))
    if twice := positional.keys() & kwargs.keys():
        raise TypeError(f"The tool got two values for {', '.join(sorted(twice))}.")
    return {**positional, **kwargs}


def is_kind(body: Callable[..., Any], test: Callable[[Any], bool]) -> bool:
    """Applies a test such as `inspect.iscoroutinefunction` to a function or a callable object."""
    return test(body) or test(type(body).__call__)
