"""Epochs, rate and subsampling for walks on a graph. docs/guides/graphs.md gives the reasons."""

import math

import numpy as np
from numpy.typing import NDArray

from wordkiln.models.word2vec.defaults import suitable_sample


def for_walks(
    counts: NDArray[np.int64], window: int | str, alpha_for_text: float
) -> tuple[int, float, float]:
    """`epochs`, `sample` and `alpha`. Each node meets about as many others as in one epoch of
    node2vec's 10 walks of 80 with a window of 10."""
    enough_pairs = max(8000 * int(np.count_nonzero(counts)), 1_250_000)
    pairs = int(counts.sum()) * (window if isinstance(window, int) else 10)
    epochs = min(50, math.ceil(enough_pairs / pairs))
    return epochs, min(1.0, 5 * suitable_sample(counts)), 0.7 * alpha_for_text
