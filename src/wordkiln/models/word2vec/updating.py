"""The learning rate of each row: what keeps an update from undoing earlier training."""

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.increment import Increment
from wordkiln.models.word2vec.config import RowRates
from wordkiln.models.word2vec.huffman import paths_of
from wordkiln.models.word2vec.weights import Word2VecWeights
from wordkiln.runtime.memory import Floats


def _rates(increment: Increment, old_rate: float | None) -> Floats:
    """A frequent word takes so many steps that, even at its share of the rate, it would come to fit
    the new text's topics. So small shares are cut further, to 0.3 of themselves."""
    if old_rate is not None:
        return np.where(increment.before > 0, old_rate, 1).astype(np.float32)
    shares = increment.shares()
    return np.asarray(shares * (0.3 + 0.7 * shares), np.float32)


def row_rates(
    weights: Word2VecWeights,
    vocabulary: Vocabulary,
    increment: Increment | None,
    held: NDArray[np.bool_] | None,
    old_rate: float | None = None,
) -> RowRates:
    """Rows learn by their share of an `increment`, or all old ones at `old_rate`. The vectors of
    `held` words do not learn at all."""
    if increment is None and held is None:
        return RowRates()
    inputs = _rates(increment, old_rate) if increment else np.ones(len(vocabulary), np.float32)
    outputs = nodes = ngrams = None
    if increment and weights.outputs is not None:
        outputs = inputs.copy()
    if increment and weights.nodes is not None and weights.tree is not None:
        starts, paths = paths_of(weights.tree)
        nodes = _rates(increment.of_rows(starts, paths >> 1, len(weights.nodes)), old_rate)
    if increment and increment.fades and old_rate is None:
        # Output rows stay slow, so that the inputs cannot learn the new text by heart with them.
        inputs = increment.following_rates()
    if held is not None:
        inputs[held] = 0
    if weights.ngrams is not None:
        starts, rows = weights.ngrams_of(vocabulary)
        lengths, height = np.diff(starts), len(weights.ngrams)
        ngrams = np.ones(height, np.float32)
        if increment:
            ngrams = _rates(increment.of_rows(starts, rows, height), old_rate)
        if held is not None:
            ngrams[rows[np.repeat(held, lengths)]] = 0
        # A vector is the mean of the word's row and its n-grams'. Where those learn less than the
        # word should, its own row makes up for them: fully for a new word, and hardly at all for a
        # well-known one, which would lose what it has in common with words of like spelling.
        owners = np.repeat(np.arange(len(lengths)), lengths)
        shortfall = inputs * lengths - np.bincount(owners, ngrams[rows], len(lengths))
        inputs += inputs * np.maximum(shortfall, 0).astype(np.float32)
    return RowRates(inputs, outputs, nodes, ngrams)
