"""The n-gram language model's counts, and the predictions that those make."""

from dataclasses import dataclass

import numpy as np

from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.job import ChunkJob, Tally
from wordkiln.engine.plan import Chunk, Plan
from wordkiln.engine.state import State
from wordkiln.engine.weights import Weights
from wordkiln.formats.kiln import KilnFile
from wordkiln.models.language.kneser_ney import KneserNey, Longs
from wordkiln.models.language.predictor import Logs, Predictor
from wordkiln.models.language.symbols import (
    END,
    FIRST_WORD,
    UNKNOWN,
    Symbols,
    context_after,
    contexts_at,
    stream_of,
    symbols_of,
)
from wordkiln.runtime.memory import require_memory
from wordkiln.runtime.threads import Pool

_CHUNK = 1 << 20  # symbols scored at a time


@dataclass(frozen=True, eq=False)
class NGramWeights(Weights):
    """The counts of the n-grams.

    Words that are still too rare have symbols of their own here, after those of the vocabulary, so
    that a word which an update brings in has all its past n-grams.
    """

    grams: Symbols  # rows of a symbol and then its context, nearest first
    gram_counts: Longs


def count_ngrams(
    order: int, vocabulary: Vocabulary, text: Encoded, previous: State[NGramWeights] | None
) -> NGramWeights:
    size = len(text.ids) + (len(previous.weights.grams) if previous else 0)
    require_memory(size * (40 + 25 * order), "The n-grams", "Lower order, or cut the text.")
    words = Vocabulary(vocabulary.keys + vocabulary.rare_keys)
    stream = stream_of(text, words)
    grams = np.column_stack([stream, contexts_at(stream, np.arange(len(stream)), order - 1)])
    counts = np.ones(len(grams), np.int64)
    if previous:
        moved = words.indexes_of(previous.vocabulary.keys + previous.vocabulary.rare_keys)
        renumbered = np.append(np.array([END, UNKNOWN], np.int32), symbols_of(moved))
        grams = np.vstack([grams, renumbered[previous.weights.grams]])
        counts = np.append(counts, previous.weights.gram_counts)
    return _merged(grams, counts, FIRST_WORD + len(words))


def _merged(grams: Symbols, counts: Longs, n_symbols: int) -> NGramWeights:
    """The distinct rows, sorted, and the sum of each one's counts."""
    keys, bound = np.zeros(len(grams), np.int64), 1
    for column in grams.T:
        if bound * n_symbols >= 2**63:  # Ranks sort as the keys do, and do not overflow.
            distinct, keys = np.unique(keys, return_inverse=True)
            bound = len(distinct)
        keys, bound = keys * n_symbols + column, bound * n_symbols
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return NGramWeights(grams[order[starts]], np.add.reduceat(counts[order], starts))


def read_ngrams(order: int, file: KilnFile, vocabulary: Vocabulary) -> NGramWeights:
    grams = file.array("grams", np.int32, None, order)
    counts = file.array("gram_counts", np.int64, len(grams))
    symbols = FIRST_WORD + len(vocabulary) + len(vocabulary.rare_keys)
    if not len(grams) or grams.min() < 0 or grams.max() >= symbols or counts.min() < 1:
        raise file.damaged("its n-grams are missing or out of range")
    return NGramWeights(grams, counts)


class NGramPredictor(Predictor):
    def __init__(self, weights: NGramWeights, words: int, discount: float | None) -> None:
        self._n_symbols, self._context_length = FIRST_WORD + words, weights.grams.shape[1] - 1
        grams = np.where(weights.grams < self._n_symbols, weights.grams, np.int32(UNKNOWN))
        self._smoothed = KneserNey(grams, weights.gram_counts, self._n_symbols, discount)

    def log_probabilities(self, stream: Symbols, workers: int | None) -> Logs:
        logs = np.empty(len(stream))
        for start in range(0, len(stream), _CHUNK):
            positions = np.arange(start, min(start + _CHUNK, len(stream)))
            contexts = contexts_at(stream, positions, self._context_length)
            logs[positions] = np.log(self._smoothed.probabilities(contexts, stream[positions]))
        return logs

    def log_next(self, sentence: Symbols) -> Logs:
        context = context_after(sentence, self._context_length)
        contexts = np.broadcast_to(context, (self._n_symbols, len(context)))
        targets = np.arange(self._n_symbols, dtype=np.int32)
        return np.log(self._smoothed.probabilities(contexts, targets))


class NGramScorer(ChunkJob[NGramWeights]):
    """Counting is all the training there is. The one epoch finds the loss, for the history."""

    uses_pool = True

    def __init__(
        self, discount: float | None, weights: NGramWeights, vocabulary: Vocabulary, text: Encoded
    ) -> None:
        self._weights, self._vocabulary, self._text = weights, vocabulary, text
        self._predictor = NGramPredictor(weights, len(vocabulary), discount)
        self.plan = Plan(len(text.ids), len(text.ids))

    def train(self, chunk: Chunk, pool: Pool) -> Tally:
        return self.validation_loss(self._weights, self._text, pool) * chunk.end, chunk.end

    def weights(self) -> NGramWeights:
        return self._weights

    def validation_loss(self, weights: NGramWeights, data: Encoded, pool: Pool) -> float:
        return self._predictor.loss(stream_of(data, self._vocabulary), pool.workers)
