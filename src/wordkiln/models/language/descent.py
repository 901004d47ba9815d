"""Trains the neural language model, one shuffled minibatch for each chunk."""

import math
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.job import ChunkJob, Tally
from wordkiln.engine.plan import Chunk, Plan
from wordkiln.engine.weights import random_stream
from wordkiln.models.language.neural_weights import NeuralConfig, NeuralPredictor, NeuralWeights
from wordkiln.models.language.symbols import FIRST_WORD, Symbols, contexts_at, stream_of
from wordkiln.runtime.blas import single_threaded_blas
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool

_MEMORY = 0.999  # the share of a mean square that is left after a step
_EPSILON = 1e-4  # a gradient well below this is not scaled up
_WARM_UP = 0.02  # the share of all steps over which the rate rises
_HIDDEN_RATE = 0.15  # every example moves these weights, so they take smaller steps
_SHUFFLE, _DROPOUT = 1, 2


class NeuralJob(ChunkJob[NeuralWeights]):
    """Adam without momentum and with one mean square a row, so that it costs next to nothing."""

    uses_pool = True

    def __init__(
        self,
        config: NeuralConfig,
        weights: NeuralWeights,
        vocabulary: Vocabulary,
        stream: Symbols,
        held: NDArray[np.bool_] | None,
    ) -> None:
        self._config, self._vocabulary, self._network = config, vocabulary, weights.network()
        self._stream = stream
        worst_loss = 10 + 3 * math.log(len(self._network.embeddings))
        self.plan = Plan.of(config, len(self._stream), config.batch_size, worst_loss=worst_loss)
        self._order: tuple[int, NDArray[np.int64]] | None = None
        self._movable = np.ones(len(self._network.embeddings), bool)
        if held is not None:
            self._movable[FIRST_WORD:] = ~held
        zeros = {n: np.zeros(len(matrix), np.float32) for n, matrix in vars(self._network).items()}
        marks, vectors = np.split(self._network.embeddings, [FIRST_WORD])
        squares = zeros | weights.squares
        self._weights = replace(weights, marks=marks, vectors=vectors, squares=squares)
        self._held = ExitStack()
        self._held.enter_context(single_threaded_blas())

    def train(self, chunk: Chunk, pool: Pool) -> Tally:
        config, epoch, number = self._config, chunk.epoch, chunk.place
        positions = self._shuffled(epoch)[number :: self.plan.n_chunks]
        contexts = contexts_at(self._stream, positions, config.window)
        random = random_stream(config.seed, _DROPOUT, config.first_epoch + epoch, number)
        input_mask = self._mask(random, len(positions), config.window * config.vector_size)
        hidden_mask = self._mask(random, len(positions), len(self._network.hidden_weights))
        descend = partial(self._descend, epoch * self.plan.n_chunks + number)
        with np.errstate(all="ignore"):  # the training loop reports divergence
            # Rows that are not in the batch decay too.
            self._weights.squares["embeddings"] *= _MEMORY
            loss = self._network.backpropagate(
                contexts, self._stream[positions], descend, pool, input_mask, hidden_mask
            )
        return loss, len(positions)

    def weights(self) -> NeuralWeights:
        return self._weights

    def close(self) -> None:
        self._held.close()

    def validation_loss(self, weights: NeuralWeights, data: Encoded, pool: Pool) -> float:
        predictor = NeuralPredictor(self._network, self._config.window)
        return predictor.loss(stream_of(data, self._vocabulary), pool.workers)

    def _shuffled(self, epoch: int) -> NDArray[np.int64]:
        if self._order is None or self._order[0] != epoch:
            random = random_stream(self._config.seed, _SHUFFLE, self._config.first_epoch + epoch)
            self._order = epoch, random.permutation(len(self._stream))
        return self._order[1]

    def _mask(self, random: np.random.Generator, *shape: int) -> Floats:
        dropout = self._config.dropout
        return (random.random(shape, np.float32) >= dropout) * np.float32(1 / (1 - dropout))

    def _descend(
        self, done: int, name: str, rows: slice | NDArray[np.int32], gradient: Floats
    ) -> None:
        """Move some rows of a matrix, after `done` steps."""
        config, total = self._config, self.plan.epochs * self.plan.n_chunks
        rate = config.alpha * min((done + 1) / (_WARM_UP * total), 1 - done / total)
        matrix, squares = getattr(self._network, name), self._weights.squares[name]
        if isinstance(rows, slice):
            squares[rows] *= _MEMORY
            matrix[rows, :-1] *= math.exp(-rate * config.weight_decay)
        else:
            rows, gradient = rows[self._movable[rows]], gradient[self._movable[rows]]
        if name == "hidden_weights":
            rate *= _HIDDEN_RATE
        mean_squares = np.einsum("ij,ij->i", gradient, gradient) / gradient.shape[1]
        squares[rows] += (1 - _MEMORY) * mean_squares
        sizes = np.sqrt(squares[rows] / (1 - _MEMORY ** (done + 1)))
        gradient *= (rate / (sizes + _EPSILON))[:, None]
        matrix[rows] -= gradient
