"""A model's options are its dataclass fields. Each is declared once, with check and help."""

from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from wordkiln.runtime.checks import Check

Value = TypeVar("Value")


@dataclass(frozen=True)
class Option:
    default: Any  # if this is None, None is allowed and the check does not see it
    check: Check
    help: str
    saved: bool  # whether a model file records it


def option(default: Value, check: Check, help: str, *, saved: bool = True) -> Value:
    declaration = Option(default, check, help, saved)
    return field(default=default, metadata={"option": declaration})


def options_of(model_class: type[Any]) -> dict[str, Option]:
    return {entry.name: entry.metadata["option"] for entry in fields(model_class)}
