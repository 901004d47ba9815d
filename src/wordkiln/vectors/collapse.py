"""The cheap test for vectors that all point one way. Training starts there, and should leave."""

import numpy as np

from wordkiln.errors import warn
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.search import unit_rows

_COLLAPSED = 0.8  # sound models of every kind stay below 0.6, and undertrained ones pass 0.9
# With fewer keys or dimensions than these, sound vectors can be as alike as that.
_FEWEST_KEYS, _FEWEST_DIMENSIONS = 30, 8
_MOST_SAMPLED = 5_000


def sampled_directions(matrix: Floats, most: int = _MOST_SAMPLED) -> Floats:
    """Return unit rows from all through the matrix, leaving out zero rows."""
    unit = unit_rows(matrix[:: max(1, -(-len(matrix) // most))])
    directions: Floats = unit[unit.any(axis=1)]
    return directions


def mean_cosine(matrix: Floats) -> float:
    """The mean cosine of two different rows."""
    unit = sampled_directions(matrix)
    total, count = unit.sum(axis=0, dtype=np.float64), len(unit)
    return float((total @ total - count) / (count * (count - 1))) if count > 1 else 0.0


def collapse_of(matrix: Floats) -> str | None:
    """If the vectors have collapsed, return a message that says so and what to change."""
    if len(matrix) < _FEWEST_KEYS or matrix.shape[1] < _FEWEST_DIMENSIONS:
        return None
    if (cosine := mean_cosine(matrix)) < _COLLAPSED:
        return None
    return (
        f"The vectors have collapsed: two random keys have a mean cosine of {cosine:.2f}, so "
        "similarities say little. Train for more epochs, at a higher alpha, or on more text."
    )


def warn_of_collapse(matrix: Floats) -> None:
    if problem := collapse_of(matrix):
        warn(problem)
