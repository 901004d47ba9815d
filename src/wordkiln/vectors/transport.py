"""Word mover's distance (Kusner et al. 2015): how far a text's words must move to be another's."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import search as native
from wordkiln.errors import LimitError, warn
from wordkiln.formats.keys import Key
from wordkiln.limits import MAX_MOVED_WORDS
from wordkiln.vectors.search import unit_rows
from wordkiln.vectors.table import Table
from wordkiln.vectors.words import vectors_of


def movers_distance(
    points: NDArray[Any],
    counts: Sequence[int],
    other_points: NDArray[Any],
    other_counts: Sequence[int],
) -> float:
    """The earth mover's distance, exactly, between two sets of points with positive counts."""
    if (most := max(len(counts), len(other_counts))) > MAX_MOVED_WORDS:
        raise LimitError(
            f"A text has {most:,} distinct words, which is past the limit of {MAX_MOVED_WORDS:,} "
            "for the word mover's distance. Compare the texts' vectors from embed."
        )
    from scipy.spatial.distance import cdist

    # Multiplying each side's counts by the other's total gives integers with equal sums.
    supply = np.array(counts, np.int64) * sum(other_counts)
    demand = np.array(other_counts, np.int64) * sum(counts)
    moved = int(supply.sum())
    return native.transport(cdist(points, other_points), supply, demand) / moved


def word_movers_distance(table: Table, texts: Sequence[str | Sequence[Key]], norm: bool) -> float:
    sides: list[Any] = []
    for text in texts:
        counts = Counter(table.tokenize(text))
        rows, found = vectors_of(table, counts, "skip")
        if not found.any():
            warn(f"The text {text!r:.60} holds no known word, so its distance is infinite.")
            return math.inf
        sides += unit_rows(rows) if norm else rows, np.array(list(counts.values()))[found].tolist()
    return movers_distance(*sides)
