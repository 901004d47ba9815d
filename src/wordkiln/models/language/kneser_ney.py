"""Interpolated Kneser-Ney smoothing, with Chen and Goodman's three discounts for each order.

    P(w | context) = (count(context, w) - discount) / count(context)
                     + (all that was discounted) / count(context) * P(w | context less its oldest)

It ends in the uniform distribution, so no probability is zero. Below the highest order an n-gram's
count is the number of different symbols seen before it, unless it starts a sentence.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.models.language.symbols import END, Symbols

Longs = NDArray[np.int64]
Doubles = NDArray[np.float64]

_SMALL_TEXT_DISCOUNTS = (0.5, 1.0, 1.5)


@dataclass(frozen=True)
class _Level:
    """The contexts of one length. A context's number is its place in `contexts`."""

    # Each sorted entry is n_symbols times the number of the context without its oldest symbol, plus
    # that symbol.
    contexts: Longs
    backoffs: Doubles  # the weight that each context gives to the level below
    grams: Longs  # sorted: a context's number * n_symbols + a symbol that followed
    shares: Doubles  # the probability that each gram keeps for itself


class KneserNey:
    def __init__(
        self, grams: Symbols, counts: Longs, n_symbols: int, discount: float | None
    ) -> None:
        """Each row of `grams` is a symbol and then its context, nearest first. Rows may repeat."""
        self._n_symbols = n_symbols
        self._levels: list[_Level] = []
        tables: list[tuple[Longs, Longs, Doubles]] = []
        keys = shorter = np.zeros(len(grams), np.int64)
        for length in range(grams.shape[1]):
            contexts, numbers = np.unique(keys, return_inverse=True)
            gram_keys, places = np.unique(numbers * n_symbols + grams[:, 0], return_inverse=True)
            if tables:
                parents = np.empty(len(gram_keys), np.int64)
                parents[places] = shorter
                below = tables[-1][2]
                below += np.bincount(parents, minlength=len(below))
            # A gram goes no further back than the order allows, or than its sentence's start.
            whole = np.full(len(grams), length == grams.shape[1] - 1)
            if length:
                whole |= grams[:, length] == END
            adjusted = np.bincount(places, counts * whole, len(gram_keys)).astype(np.float64)
            tables.append((contexts, gram_keys, adjusted))
            if whole.all():
                break
            grams, counts, shorter = grams[~whole], counts[~whole], places[~whole]
            keys = numbers[~whole] * n_symbols + grams[:, length + 1]

        for contexts, gram_keys, adjusted in tables:
            owners, taken = gram_keys // n_symbols, _discounts(adjusted, discount)
            totals = np.bincount(owners, adjusted)
            backoffs = np.bincount(owners, taken) / totals
            shares = (adjusted - taken) / totals[owners]
            self._levels.append(_Level(contexts, backoffs, gram_keys, shares))

    def probabilities(self, contexts: Symbols, targets: Symbols) -> Doubles:
        """Return the probability of each target after its context."""
        probabilities = np.full(len(targets), 1 / self._n_symbols)
        rows, keys = np.arange(len(targets)), np.zeros(len(targets), np.int64)
        for length, level in enumerate(self._levels):
            numbers, seen = _find(level.contexts, keys)
            rows, numbers = rows[seen], numbers[seen]
            places, seen = _find(level.grams, numbers * self._n_symbols + targets[rows])
            probabilities[rows] *= level.backoffs[numbers]
            probabilities[rows] += level.shares[places] * seen
            if length < contexts.shape[1]:
                keys = numbers * self._n_symbols + contexts[rows, length]
        return probabilities


def _find(sorted_keys: Longs, keys: Longs) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """For each key a place among the sorted ones, and whether it is there."""
    places = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return places, sorted_keys[places] == keys


def _discounts(counts: Doubles, fixed: float | None) -> Doubles:
    """Return the discount of each count, which differs for counts of 1, of 2 and of more."""
    if fixed is not None:
        return np.full(len(counts), fixed)
    times = np.arange(1, 4)
    having = np.bincount(np.minimum(counts, 5).astype(np.intp), minlength=5)[1:5]
    amounts = np.array(_SMALL_TEXT_DISCOUNTS)
    if having.all():
        ratio = having[0] / (having[0] + 2 * having[1])
        estimates = times - (times + 1) * ratio * having[1:] / having[:-1]
        if (estimates > 0).all():
            amounts = estimates
    taken: Doubles = amounts[np.minimum(counts, 3).astype(np.intp) - 1]
    return taken
