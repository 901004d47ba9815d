"""A model's options are its dataclass fields. Each is declared once, with its check and help."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from inspect import getattr_static
from typing import Any, Self, TypeVar, cast

from wordkiln.errors import OptionTypeError, did_you_mean
from wordkiln.runtime.checks import Check

Value = TypeVar("Value")
Holder = TypeVar("Holder", bound="Configurable")


class Configurable:
    """Holds options as they were given. One that was left at None may be chosen later."""

    _given: dict[str, Any]

    def __new__(cls, *corpus: object, **options: object) -> Self:
        known = options_of(cls)
        for name in options.keys() - {"corpus", *known}:
            raise OptionTypeError(
                f"{cls.__name__} has no option {name!r}."
                + (did_you_mean(name, known) or f" Its options are {', '.join(known)}.")
            )
        instance = super().__new__(cls)
        instance._given = {}
        return instance

    def _values(self) -> Mapping[str, Any]:
        """Values that take the place of the given ones."""
        return {}

    def _config_as(self, kind: type[Value], **others: Any) -> Value:
        """A frozen config, with each field from the option of its name unless `others` has it."""
        names = {entry.name for entry in fields(cast(Any, kind))} & self._given.keys()
        return kind(**{name: getattr(self, name) for name in names} | others)


@dataclass(eq=False)
class Option:
    """An attribute that is checked when it is set, and is then fixed."""

    default: Any  # if this is None, None is allowed and the check does not see it
    check: Check
    help: str
    saved: bool  # whether a model file records it

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, holder: Configurable | None, owner: type | None = None) -> Any:
        if holder is None:
            return self.default
        return holder._values().get(self._name, holder._given[self._name])

    def __set__(self, holder: Configurable, value: object) -> None:
        name = self._name
        if name in holder._given and name != "workers":
            raise AttributeError(f"{name} is fixed. Pass it to {type(holder).__name__}().")
        left_open = value is None and self.default is None
        # A new dict, since a copy of the holder shares the old one.
        holder._given = {**holder._given, name: None if left_open else self.check(name, value)}


def option(default: Value, check: Check, help: str, *, saved: bool = True) -> Value:
    return cast(Value, Option(default, check, help, saved))


def configured(kind: type[Holder], options: Mapping[str, Any]) -> Holder:
    """An instance that has only options: these, checked one by one, and the defaults."""
    holder = kind.__new__(kind)
    for name, declared in options_of(kind).items():
        setattr(holder, name, options.get(name, declared.default))
    return holder


def as_given(holder: Configurable) -> dict[str, Any]:
    return dict(holder._given)


def options_of(model_class: type[Any]) -> dict[str, Option]:
    return {entry.name: getattr_static(model_class, entry.name) for entry in fields(model_class)}
