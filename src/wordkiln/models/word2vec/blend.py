"""Word vectors of skip-gram's quality from CBOW, which trains much faster.

CBOW learns a word's input vector from the mean of a whole window, so that vector is a rough one.
Its output vector is a second estimate of the same word, with other errors, and the sum of the two
is better than either (Levy, Goldberg and Dagan 2015 did this for skip-gram).
"""

import numpy as np
from numpy.typing import NDArray

from wordkiln.models.word2vec.sampling import keep_chances
from wordkiln.runtime.memory import Floats

_OUTPUT_WEIGHT = 1.5  # output vectors are the shorter ones
_SCALE = 0.25  # gives the lengths that skip-gram's vectors have

_FEWEST_TOKENS = 5_000_000
# In any language, ten function words make up far more of a text than ten products do of baskets.
_LEAST_SHARE_OF_TEN_WORDS = 0.12
_FEWEST_WORDS = 10_000


def suits_blend(counts: NDArray[np.int64]) -> bool:
    """Whether these are the counts of a large text in a natural language."""
    tokens = int(counts.sum())
    if tokens < _FEWEST_TOKENS or len(counts) < _FEWEST_WORDS:
        return False
    return bool(np.partition(counts, -10)[-10:].sum() >= _LEAST_SHARE_OF_TEN_WORDS * tokens)


def blended(inputs: Floats, outputs: Floats, counts: NDArray[np.int64], sample: float) -> Floats:
    """All output vectors share one large part, which says nothing about any word and is left out.

    Frequent words are shortened, as skip-gram's are, so that they do not rule the mean of a text.
    """
    with np.errstate(all="ignore"):  # the loop reports divergence
        vectors: Floats = outputs - outputs.mean(axis=0)
        vectors *= _OUTPUT_WEIGHT
        vectors += inputs
        vectors *= (_SCALE * keep_chances(counts, sample) ** 0.5).astype(np.float32)[:, None]
    return vectors
