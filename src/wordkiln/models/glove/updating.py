"""How GloVe learns from a little more text without forgetting.

GloVe fits the logarithms of counts, and looks only at pairs that occur. In a small text nearly all
of those occur once, so fitting them erases what a vector knows. What such a text does tell is which
words a word stands among. So each vector first moves toward the mean of its contexts' vectors
(after Khodak et al. 2018), and then the usual descent runs. A larger update fits the new counts
more strongly.
"""

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.counts.rows import Rows, TextRows, map_buckets
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.increment import Increment
from wordkiln.io.spool import budget_bytes
from wordkiln.models.glove.config import GloVeConfig
from wordkiln.models.glove.weights import GloVeWeights
from wordkiln.runtime.memory import Floats

_COMMON = 1e-4  # a context that is more frequent than this says less about a word


def row_rates(
    words: int, increment: Increment | None, held: NDArray[np.bool_] | None
) -> Floats | None:
    """For each word, what multiplies the rate of its vectors, and that of its biases. The biases
    stay free, to take up the other scale of the new counts."""
    if increment is None and held is None:
        return None
    rates = np.ones((words, 2), np.float32)
    if increment:
        rates[:, 0] = increment.shares() * increment.overall_share()
    if held is not None:
        rates[held, 0] = 0
    return rates


def context_sums(
    config: GloVeConfig,
    vectors: Floats,
    vocabulary: Vocabulary,
    increment: Increment,
    text: Encoded,
    workers: int | None,
) -> Floats:
    """For each word, the weighted sum of the known words around it, less what all words share."""
    words, budget = len(vocabulary), budget_bytes(config.memory_mb)
    frequencies = increment.before / increment.before.sum()
    telling = (_COMMON / (_COMMON + frequencies) * (frequencies > 0)).astype(np.float32)
    centre = np.average(vectors, axis=0, weights=frequencies * telling).astype(np.float32)
    source = TextRows(text, vocabulary.indexes_of(text.types), words, config.context, budget)
    sums = np.zeros_like(vectors)

    def add(bucket: int, rows: Rows) -> None:
        contexts = rows.to_matrix(words)
        contexts.data *= telling[contexts.indices]
        sums[bucket :: source.buckets] = contexts @ vectors - contexts.sum(axis=1)[:, None] * centre

    map_buckets(add, source, range(source.buckets), workers, budget)
    return sums


def move_toward(
    sums: Floats,
    weights: GloVeWeights,
    vocabulary: Vocabulary,
    increment: Increment,
    held: NDArray[np.bool_] | None,
    seed: int,
) -> None:
    """Turn each vector toward its row of `sums`, by the square of the word's share of new text.

    At the share itself, many small updates would blur all words with their contexts. Only
    an update with a half-life takes that risk, to keep up with change.
    """
    vectors, sizes = weights.vectors, np.linalg.norm(sums, axis=1)
    lengths = np.linalg.norm(vectors, axis=1)
    lengths[increment.before == 0] = increment.usual_length(vectors)
    shifts = sums * (lengths / np.maximum(sizes, 1e-30))[:, None] - vectors
    turns = increment.shares() ** 2
    if increment.fades:
        turns = np.minimum(1, 1.5 * increment.following_rates())  # part of each turn is noise
    shifts *= (turns * (sizes > 0))[:, None]
    rows, offsets = increment.jitter_rare_new_words(vocabulary, vectors, seed)
    shifts[rows] += 2 * offsets  # a mean of few contexts is closer to them than a trained vector is
    free = slice(None) if held is None else ~held
    for side in (weights.inputs, weights.outputs):
        side[free] += shifts[free] / (2 * weights.scale)
