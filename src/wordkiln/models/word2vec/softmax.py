"""The exact softmax over the whole vocabulary, in minibatches through BLAS."""

from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordkiln._native.kernels import Sample
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.job import Tally
from wordkiln.engine.plan import Chunk
from wordkiln.models.word2vec.config import RowRates, Word2VecConfig
from wordkiln.models.word2vec.job import WindowJob
from wordkiln.models.word2vec.sampling import target_chances
from wordkiln.models.word2vec.weights import Word2VecWeights
from wordkiln.runtime.blas import single_threaded_blas
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool

_LARGEST_BATCH = 256
_LONGEST_MOVE = 4.0  # of a hidden row in one batch; ordinary text stays below it

WordLists = tuple[NDArray[np.int32], NDArray[np.int64]]  # words, and where each window's start


def softmax_step(
    hidden: Floats, outputs: Floats, targets: Any, rate: float, row_rates: Floats | None = None
) -> tuple[float, Floats]:
    """Row i of `hidden` predicts each word as often as row i of the sparse `targets` says.

    Updates `outputs`. Returns the loss, and the change that `hidden` should get.
    """
    rows = np.repeat(np.arange(len(hidden)), np.diff(targets.indptr))
    times = np.diff(targets.indptr).astype(np.float32)
    scores = hidden @ outputs.T
    scores -= scores.max(axis=1, keepdims=True)
    loss = -scores[rows, targets.indices].sum(dtype=np.float64)
    totals = np.exp(scores, out=scores).sum(axis=1)
    loss += np.log(totals).astype(np.float64) @ times
    if not rate:
        return float(loss), np.zeros_like(hidden)

    # The gradient of the log likelihood by the scores is what was seen less what was expected.
    steps = np.multiply(scores, (-rate * times / totals)[:, None], out=scores)
    np.add.at(steps, (rows, targets.indices), np.float32(rate))
    change = steps @ outputs
    outputs += _scaled(steps.T @ hidden, row_rates)
    return float(loss), change


def _scaled(changes: Floats, rates: Floats | None, rows: Any = slice(None)) -> Floats:
    return changes if rates is None else changes * rates[rows, None]


def _rows(values: Any, columns: NDArray[np.int32], offsets: Any, width: int) -> Any:
    values = np.broadcast_to(np.float32(values), len(columns))
    return sparse.csr_array((values.copy(), columns, offsets), shape=(len(offsets) - 1, width))


class SoftmaxJob(WindowJob):
    """It trains the weights themselves, and keeps BLAS to one thread until it is closed."""

    def __init__(
        self,
        config: Word2VecConfig,
        weights: Word2VecWeights,
        vocabulary: Vocabulary,
        text: Encoded,
        rates: RowRates,
    ) -> None:
        super().__init__(config, vocabulary, text)
        self._weights, self._blas = weights, ExitStack()
        self._architecture, self._rates = config.architecture, rates
        self._subwords = weights.ngrams_of(vocabulary) if weights.subwords else None
        # A batch's steps add up, and their sum on the commonest word's row must stay small.
        commonest = target_chances(vocabulary.counts, config.sample).max()
        window_step = config.alpha * commonest * (config.window + 1)
        self._batch = int(np.clip(0.2 / window_step, 1, _LARGEST_BATCH))

    def prepare(self, threads: int) -> None:
        self._blas.enter_context(single_threaded_blas())

    def close(self) -> None:
        self._blas.close()

    def weights(self) -> Word2VecWeights:
        return self._weights.with_means(self._vocabulary)

    def _train(self, sample: Sample, chunk: Chunk, pool: Pool) -> Tally:
        rates = chunk.rates
        centres, offsets, contexts = sample.windows()
        loss = count = 0.0
        for first in range(0, len(centres), self._batch):
            if pool.stop[0]:
                break
            bounds = offsets[first : first + self._batch + 1]
            centre = centres[first : first + self._batch], np.arange(len(bounds))
            context = contexts[bounds[0] : bounds[-1]], bounds - bounds[0]
            # Windows are symmetric, so in skip-gram the centre may predict the words around it:
            # that takes one softmax for the whole window.
            inputs, targets = (
                (centre, context) if self._architecture == "skipgram" else (context, centre)
            )
            rate = rates[0] + (rates[1] - rates[0]) * first / len(centres)
            with np.errstate(all="ignore"):  # the loop reports divergence
                loss += self._train_batch(inputs, targets, rate)
            count += len(targets[0])
        return loss, count

    def _train_batch(self, given: WordLists, predicted: WordLists, rate: float) -> float:
        (inputs, input_offsets), (targets, target_offsets) = given, predicted
        outputs = self._weights.outputs
        assert outputs is not None
        words, places = np.unique(inputs, return_inverse=True)
        members = _rows(1, places.astype(np.int32), input_offsets, len(words))
        sizes = np.diff(input_offsets).astype(np.float32)[:, None]
        hidden = members @ self._vectors_of(words)
        if self._architecture != "cbow-sum":
            hidden /= sizes
        seen = _rows(1, targets, target_offsets, len(outputs))
        loss, change = softmax_step(hidden, outputs, seen, rate, self._rates.outputs)
        if rate:
            if self._architecture == "cbow-mean-exact":
                change /= sizes
            self._move(words, members, change, 1 if self._architecture == "cbow-sum" else sizes)
        return loss

    def _ngrams_of(self, words: NDArray[np.int32]) -> tuple[NDArray[np.int32], Any]:
        """The distinct n-gram rows of these words, and a sparse matrix of which word has which."""
        assert self._subwords is not None
        starts, rows = self._subwords
        owned = np.concatenate([rows[starts[word] : starts[word + 1]] for word in words])
        distinct, places = np.unique(owned, return_inverse=True)
        offsets = np.append(0, np.cumsum(starts[words + 1] - starts[words]))
        return distinct, _rows(1, places.astype(np.int32), offsets, len(distinct))

    def _vectors_of(self, words: NDArray[np.int32]) -> Floats:
        vectors: Floats = self._weights.inputs[words]
        if self._weights.ngrams is not None:
            rows, owners = self._ngrams_of(words)
            vectors += owners @ self._weights.ngrams[rows]
            vectors /= 1 + np.diff(owners.indptr)[:, None]
        return vectors

    def _move(self, words: NDArray[np.int32], members: Any, wanted: Floats, sizes: Any) -> None:
        """Pass each hidden row's `wanted` change to its rows. Where those repeat, the hidden rows
        move much further than that, so the whole step may have to be cut."""
        changes = moves = members.T @ wanted
        if self._weights.ngrams is not None:
            rows, owners = self._ngrams_of(words)
            ngram_changes = owners.T @ changes
            moves = (changes + owners @ ngram_changes) / (1 + np.diff(owners.indptr)[:, None])
        furthest = np.linalg.norm(members @ moves / sizes, axis=1).max()
        limit = max(_LONGEST_MOVE, np.linalg.norm(wanted, axis=1).max())
        share = np.float32(limit / furthest if furthest > limit else 1)
        self._weights.inputs[words] += _scaled(share * changes, self._rates.inputs, words)
        if self._weights.ngrams is not None:
            self._weights.ngrams[rows] += _scaled(share * ngram_changes, self._rates.ngrams, rows)
