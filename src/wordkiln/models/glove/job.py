"""GloVe on the block schedule. An epoch is one step, over all cells."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.counts.rows import MatrixRows, Rows, TextRows, map_buckets
from wordkiln.data.encoding.encoded import CountedText, Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.blocks import BlockJob
from wordkiln.engine.data import CountMatrix, padded
from wordkiln.engine.plan import Plan
from wordkiln.errors import CorpusError
from wordkiln.io.spool import budget_bytes
from wordkiln.models.glove.cells import GloVeExamples
from wordkiln.models.glove.config import GloVeConfig
from wordkiln.models.glove.weights import (
    BIAS,
    STATE_SIZE,
    GloVeWeights,
)
from wordkiln.runtime.blocks import bucket_count, deal, gather
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool

_CELLS_AT_ONCE = 1 << 12
_WORST_LOSS = 1e4  # even untrained vectors stay below this: a float32's logarithm is under 104


class GloVeJob(BlockJob[GloVeWeights]):
    def __init__(
        self,
        config: GloVeConfig,
        weights: GloVeWeights,
        vocabulary: Vocabulary,
        data: CountedText | CountMatrix,
        rates: Floats | None,
    ) -> None:
        """`rates` has a row for each word: what multiplies the rate of its vectors and biases."""
        self._config, self._vocabulary, words = config, vocabulary, len(vocabulary)
        self.buckets, self.data, self._start = bucket_count(words), data, weights.sides
        # The schedule learns the number of cells when it has the examples counted.
        self.plan = Plan.of(config, 0, unit="cells", worst_loss=_WORST_LOSS)
        source = (
            MatrixRows(padded(data.matrix, words, words))
            if isinstance(data, CountMatrix)
            else vocabulary.indexes_of(data.types)
        )
        dealt_rates = None if rates is None else deal(rates, self.buckets)[:, :, :2].copy()
        self.examples = GloVeExamples(config, words, self.buckets, source, dealt_rates)
        self._frozen, self._scale = weights.frozen, weights.scale
        self._kept = np.flatnonzero(() if rates is None else rates[:, 0] == 0)
        # Their input and output halves may not add up to bit-identical vectors.
        self._kept_vectors = weights.vectors[self._kept]

    def deal(self) -> list[Floats]:
        size, sides = self._config.vector_size, []
        while self._start:
            rows, state = self._start.pop(0)
            sides.append(dealt := deal(rows, self.buckets, size + STATE_SIZE + 1))
            dealt[:, :, size : size + STATE_SIZE] = deal(state, self.buckets)[:, :, :STATE_SIZE]
        return sides

    def gather(self, dealt: list[Floats]) -> GloVeWeights:
        words, size = len(self._vocabulary), self._config.vector_size
        inputs, outputs = (gather(side, words, size) for side in dealt)
        input_state, output_state = (gather(side[:, :, size:], words, STATE_SIZE) for side in dealt)
        with np.errstate(all="ignore"):  # the loop reports divergence
            vectors = inputs + outputs
            vectors *= self._scale
        vectors[self._kept] = self._kept_vectors
        states = input_state, output_state
        return GloVeWeights(vectors, inputs, outputs, *states, self._frozen, self._scale)

    def validation_loss(self, weights: GloVeWeights, data: Encoded, pool: Pool) -> float:
        """Return the loss on the validation text's own counts.

        Less text has lower counts, so their logarithms are first shifted by the best common amount.
        """
        words, budget = self._vocabulary, budget_bytes(self._config.memory_mb)
        indexes = words.indexes_of(data.types)
        rows = TextRows(data, indexes, len(words), self._config.context, budget)
        moments = partial(self._moments, weights, rows.buckets)
        parts = map_buckets(moments, rows, range(rows.buckets), pool.workers, budget)
        cells, weight, error, square = np.sum(parts, axis=0).tolist()
        if not cells:
            raise CorpusError(
                "No two words of the vocabulary occur together in the validation text. "
                "Give more of it."
            )
        return float((square - error**2 / weight) / 2 / cells)

    def _moments(
        self, weights: GloVeWeights, buckets: int, bucket: int, rows: Rows
    ) -> NDArray[np.float64]:
        """The number of cells, and the weighted sums of 1, the error and its square."""
        config, moments, lengths = self._config, np.zeros(4), np.diff(rows.starts)
        words = np.repeat(bucket + buckets * np.arange(len(lengths)), lengths)
        for start in range(0, len(words), _CELLS_AT_ONCE):
            some = slice(start, start + _CELLS_AT_ONCE)
            word, context, count = words[some], rows.columns[some], rows.values[some]
            error = np.einsum("ij,ij->i", weights.inputs[word], weights.outputs[context])
            error += weights.input_state[word, BIAS] + weights.output_state[context, BIAS]
            error = error - np.log(count, dtype=np.float64)
            weight = np.minimum(count.astype(np.float64) / config.x_max, 1) ** config.exponent
            moments += len(word), weight.sum(), (weight * error).sum(), (weight * error**2).sum()
        return moments
