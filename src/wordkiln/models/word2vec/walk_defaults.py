"""Epochs, rate and subsampling for walks on a graph. docs/guides/graphs.md gives the reasons."""

import math

import numpy as np
from numpy.typing import NDArray

from wordkiln.models.word2vec.defaults import suitable_sample


def for_walks(counts: NDArray[np.int64], alpha_for_text: float) -> tuple[int, float, float]:
    """`epochs`, `sample` and `alpha`. Few or short walks get more epochs to make up for it."""
    enough_steps = max(800 * int(np.count_nonzero(counts)), 250_000)
    epochs = min(50, math.ceil(enough_steps / int(counts.sum())))
    return epochs, min(1.0, 5 * suitable_sample(counts)), 0.7 * alpha_for_text
