"""What counts as a word's context, and the text in the form that counting reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import counting
from wordkiln.data.encoding.encoded import DOCUMENT_END, PARAGRAPH_END, SENTENCE_END, Encoded
from wordkiln.errors import OptionError
from wordkiln.io.spool import scratch_array
from wordkiln.limits import MAX_WINDOW
from wordkiln.runtime.checks import Check, OneOf, Whole, flag

UNIT_ENDS = {"sentence": SENTENCE_END, "paragraph": PARAGRAPH_END, "document": DOCUMENT_END}
CHECKS: dict[str, Check] = {
    "context": OneOf("window", *UNIT_ENDS),
    "window": Whole(1, MAX_WINDOW),
    "symmetric": flag,
    "weighting": OneOf("flat", "linear", "harmonic"),
}

_BOUNDARY, _DROPPED = -1, -2
_CHUNK = 1 << 18


@dataclass(frozen=True)
class Context:
    """The options that say which pairs are counted, and how much."""

    context: str = "window"
    window: int = 5
    symmetric: bool = True
    weighting: str = "flat"

    def check_against(self, defaults: "Context") -> None:
        """Refuse an option that was set, but would have no effect."""
        for name in ("window", "symmetric", "weighting"):
            if self.context != "window" and getattr(self, name) != getattr(defaults, name):
                raise OptionError(
                    f"{name} has no effect with context={self.context!r}, where every pair counts "
                    f'as 1. Leave it out, or pass context="window".'
                )

    def weights(self) -> NDArray[np.float64]:
        """The weight at each distance from 1. Multiples of 2^-36 add up without rounding, so that
        the two halves of a symmetric matrix agree."""
        distance = np.arange(1, self.window + 1)
        weights = {
            "flat": np.ones(self.window),
            "linear": (self.window + 1 - distance) / self.window,
            "harmonic": 1 / distance,
        }[self.weighting]
        return np.asarray(np.round(weights * 2.0**36) / 2.0**36, np.float64)


def bounded_words(
    text: Encoded, indexes: NDArray[np.int32], unit: str, most_bytes: float
) -> NDArray[np.int32]:
    """The text's words that have an index, with -1 at the start and after every unit."""
    marks = [_BOUNDARY if mark <= UNIT_ENDS[unit] else _DROPPED for mark in (-3, -2, -1)]
    # The marks are negative, so they index the table from its end.
    table = np.append(np.where(indexes < 0, _DROPPED, indexes), marks).astype(np.int32)
    words = scratch_array(len(text.ids) + 1, np.int32, most_bytes)
    words[0], length = _BOUNDARY, 1
    for start in range(0, len(text.ids) - 1, _CHUNK):
        chunk = table.take(text.ids[:-1][start : start + _CHUNK])
        chunk = chunk[chunk != _DROPPED]
        words[length : length + len(chunk)] = chunk
        length += len(chunk)
    words[length] = _BOUNDARY  # the last mark ends every kind of unit
    return words[: length + 1]


def merge_repeats(
    words: NDArray[np.int32], vocabulary_size: int, most_bytes: float
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each word once in a unit, and how often it stood there. Overwrites `words`."""
    repeats = scratch_array(len(words), np.int32, most_bytes)
    length = counting.merge_repeats(words, repeats, np.zeros(vocabulary_size, np.int64))
    return words[:length], repeats[:length]


def boundaries(words: NDArray[np.int32]) -> NDArray[np.int64]:
    starts = range(0, len(words), _CHUNK)
    return np.concatenate([np.flatnonzero(words[at : at + _CHUNK] < 0) + at for at in starts])


def word_totals(
    words: NDArray[np.int32], vocabulary_size: int, unit_sizes: bool = False
) -> NDArray[np.int64]:
    """How often each word occurs or, with `unit_sizes`, the summed sizes of its units."""
    totals: NDArray[Any] = np.zeros(vocabulary_size + 1, np.int64)
    ends = boundaries(words) if unit_sizes else None
    step = max(_CHUNK, vocabulary_size)
    for start in range(1, len(words), step):
        chunk, sizes = words[start : start + step], None
        if ends is not None:
            unit = np.searchsorted(ends, np.arange(start, start + len(chunk)))
            sizes = ends[unit] - ends[unit - 1] - 1
        totals += np.bincount(chunk + 1, sizes, len(totals)).astype(np.int64)
    return totals[1:]
