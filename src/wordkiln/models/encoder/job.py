"""Training an encoder: one batch after another, each spread over all threads."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from wordkiln._native.kernels import ENCODER_PHASES, EncoderKernel
from wordkiln.engine.job import ChunkJob, Tally, total
from wordkiln.engine.plan import Chunk, Config, Plan
from wordkiln.errors import CorpusError
from wordkiln.models.encoder.examples import Batch, Examples, neighbours_of
from wordkiln.models.encoder.sources import Rows
from wordkiln.models.encoder.start import text_vectors
from wordkiln.models.encoder.weights import EncoderWeights
from wordkiln.runtime.blas import single_threaded_blas
from wordkiln.runtime.cpu import instruction_set
from wordkiln.runtime.memory import Floats, in_kernel_layout, row_stride, with_padding
from wordkiln.runtime.threads import Pool

_PRODUCTS_FOR_A_THREAD = 1 << 24  # fewer are done before a thread has woken
_SCALE = 10  # of the cosines in the softmax
_SCALE_WITH_OWN_NEIGHBOURS = 5  # the table's own guesses are noisy, and need a softer softmax
_TARGET_WEIGHT = 15  # of the loss to a teacher's vector, beside 1 for each softmax
_TARGET_WEIGHT_WITH_NEIGHBOURS = 5  # which are the teacher's too
_RENEWAL_EPOCH = 3  # in which neighbours are sought again, with the better table

HeldOut = Callable[[Rows, EncoderWeights, Pool], tuple[Examples, EncoderWeights]]


class EncoderJob(ChunkJob[EncoderWeights]):
    uses_pool = True

    def __init__(
        self, config: Config, weights: EncoderWeights, examples: Examples, held_out: HeldOut
    ) -> None:
        """`held_out` gives the examples of validation texts, and weights with their targets."""
        self._weights = replace(weights, vectors=in_kernel_layout(weights.vectors))
        self._examples, self._held_out = examples, held_out
        self._kernel = self._kernel_for(self._weights)
        self.plan = Plan.of(config, max(1, len(examples)), examples.batch_size, unit="examples")

    def train(self, chunk: Chunk, pool: Pool) -> Tally:
        examples, weights = self._examples, self._weights
        if not len(examples):
            return 0, 0
        is_due = chunk.epoch == _RENEWAL_EPOCH and not chunk.begin and weights.targets is None
        if is_due and weights.neighbours is not None:
            with single_threaded_blas():
                vectors = text_vectors(examples.texts, examples.crowded, weights.vectors)
                weights.neighbours[:] = neighbours_of(vectors, pool)
        numbers = self.plan.order(chunk.epoch)[chunk.begin : chunk.end]
        batch = examples.batch(numbers, weights.neighbours, chunk.seed)
        return self._run(self._kernel, batch, chunk.rates[0], pool)

    def weights(self) -> EncoderWeights:
        return self._weights

    def validation_loss(self, weights: EncoderWeights, data: Rows, pool: Pool) -> float:
        examples, weights = self._held_out(data, weights, pool)
        if not len(examples):
            raise CorpusError("No validation text has two words of the vocabulary.")
        kernel, plan = self._kernel_for(weights), Plan(len(examples), examples.batch_size)
        batches = (
            examples.batch(plan.order(0)[chunk.begin : chunk.end], weights.neighbours, chunk.seed)
            for chunk in plan.chunks(0, 0)
        )
        loss, count = total(self._run(kernel, batch, 0, pool) for batch in batches)
        return loss / count

    def _kernel_for(self, weights: EncoderWeights) -> EncoderKernel:
        assert weights.squares is not None and weights.rates is not None
        table = with_padding(in_kernel_layout(weights.vectors))
        targets: Floats = table[:0]
        if weights.targets is not None and len(weights.targets):
            targets = with_padding(in_kernel_layout(weights.targets))
        scale, target_weight = _SCALE, _TARGET_WEIGHT
        if self._weights.neighbours is not None:
            scale = _SCALE_WITH_OWN_NEIGHBOURS if self._weights.targets is None else _SCALE
            target_weight = _TARGET_WEIGHT_WITH_NEIGHBOURS
        rows = table, weights.squares, weights.rates
        return EncoderKernel(instruction_set(), *rows, targets, scale, target_weight)

    def _run(self, kernel: EncoderKernel, batch: Batch, rate: float, pool: Pool) -> Tally:
        """At a rate of 0 it only measures the loss."""
        ids, offsets = batch.passages.ids, batch.passages.offsets
        products = (16 * len(ids) + 3 * batch.pairs**2) * row_stride(self._weights.vectors.shape[1])
        parts = range(max(1, min(pool.workers, products // _PRODUCTS_FOR_A_THREAD)))
        losses = kernel.load(
            ids, offsets, batch.pairs, batch.groups, batch.target_rows, rate, len(parts)
        )
        for phase in ENCODER_PHASES if rate else ENCODER_PHASES[:-1]:
            pool.spread(partial(kernel.run, phase), parts)
        return float(losses.sum(dtype=np.float64)), batch.n_examples
