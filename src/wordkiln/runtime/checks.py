"""Checks of options. Each takes the option's name and value, and returns the value to use."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Protocol

import numpy as np

from wordkiln.errors import LimitError, OptionError, OptionTypeError, did_you_mean
from wordkiln.limits import MAX_WINDOW


class Check(Protocol):
    def __call__(self, name: str, value: Any, /) -> Any: ...


@dataclass(frozen=True)
class Whole:
    """An integer from `least` to `limit`."""

    least: int
    limit: int = 2**63 - 1

    def __call__(self, name: str, value: object) -> int:
        if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
            raise OptionTypeError(f"{name} must be a whole number, not {value!r}.")
        number = int(value)
        if number < self.least:
            raise OptionError(f"{name} must be at least {self.least}, not {number}.")
        if number > self.limit:
            raise LimitError(f"{name}={number:,} is past the limit of {self.limit:,}.")
        return number


@dataclass(frozen=True)
class Number:
    """A finite number from `least` to `most`. With `above`, `least` itself is refused."""

    least: float = -math.inf
    most: float = math.inf
    above: bool = False

    def __call__(self, name: str, value: object) -> float:
        if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
            raise OptionTypeError(f"{name} must be a number, not {value!r}.")
        number = float(value)
        if not math.isfinite(number):
            raise OptionError(f"{name} must be finite, not {number}.")
        if number < self.least or (self.above and number == self.least):
            bound = "above" if self.above else "at least"
            raise OptionError(f"{name} must be {bound} {self.least:g}, not {number:g}.")
        if number > self.most:
            raise OptionError(f"{name} must be at most {self.most:g}, not {number:g}.")
        return number


def window(name: str, value: object) -> int | str:
    """How many words a window reaches, or "sentence" for all of them."""
    if not isinstance(value, str):
        return Whole(1, MAX_WINDOW)(name, value)
    if value != "sentence":
        raise OptionTypeError(f'{name} must be a whole number or "sentence", not {value!r}.')
    return value


class OneOf:
    """One of a few names."""

    def __init__(self, *choices: str) -> None:
        self.choices = choices

    def __call__(self, name: str, value: object) -> str:
        if not isinstance(value, str) or value not in self.choices:
            raise OptionError(
                f"{name} must be one of {', '.join(map(repr, self.choices))}, not {value!r}."
                + did_you_mean(value, self.choices)
            )
        return value


def flag(name: str, value: object) -> bool:
    """True or False; also 1 or 0."""
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise OptionTypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


POSITIVE = Number(0, above=True)
