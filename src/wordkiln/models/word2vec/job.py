"""What word2vec and fastText do to a chunk of text."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from wordkiln._native.kernels import ChunkKernel, Sample, alias_table, fork_seed
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.fixed_point import FixedPoint, round_to_units
from wordkiln.engine.job import ChunkJob, Tally, total
from wordkiln.engine.merging import LocalRowsByName, Matrix
from wordkiln.engine.plan import Chunk
from wordkiln.errors import CorpusError
from wordkiln.models.word2vec.blend import blended
from wordkiln.models.word2vec.config import RowRates, Word2VecConfig
from wordkiln.models.word2vec.groups import NgramGroups
from wordkiln.models.word2vec.huffman import paths_of
from wordkiln.models.word2vec.matrices import Usage, matrices_of
from wordkiln.models.word2vec.sampling import Sampler, noise_chances, plan_for, target_chances
from wordkiln.models.word2vec.weights import NgramLists, Word2VecWeights
from wordkiln.runtime.cpu import instruction_set
from wordkiln.runtime.memory import in_kernel_layout, with_padding
from wordkiln.runtime.threads import Pool

# A thread trains its own copies of the tree's nodes that a chunk uses this often (csrc/merge.h).
_HOT_USES = 8


class WindowJob(ChunkJob[Word2VecWeights]):
    """Subsamples a chunk and draws its windows. A subclass says how those are trained."""

    def __init__(self, config: Word2VecConfig, vocabulary: Vocabulary, text: Encoded) -> None:
        self._config, self._vocabulary, self._text = config, vocabulary, text
        self._sampler = Sampler.of(config, vocabulary, text)
        self.plan = plan_for(config, vocabulary, text)

    @abstractmethod
    def _train(self, sample: Sample, chunk: Chunk, pool: Pool) -> Tally:
        """Train the chunk's windows. At a rate of 0, only measure their loss."""

    def train(self, chunk: Chunk, pool: Pool) -> Tally:
        return self._train(self._sampler.sample(self._text.ids, chunk), chunk, pool)

    def validation_loss(self, weights: Word2VecWeights, data: Encoded, pool: Pool) -> float:
        still = replace(self._config, alpha=0.0, min_alpha=0.0)
        plan = replace(plan_for(still, self._vocabulary, data), steps=1)
        sampler = Sampler.of(still, self._vocabulary, data)

        def score(chunk: Chunk) -> Tally:
            return self._train(sampler.sample(data.ids, chunk), chunk, pool)

        loss, count = total(pool.map(score, plan.chunks(0, 0)))
        if not count:
            raise CorpusError("The validation text has no two known words in one sentence.")
        return loss / count


class Word2VecJob(WindowJob):
    """Every architecture with every objective but the full softmax, on the vector kernels.

    `_rows` are its working matrices. The constructor makes them from the weights, and `weights`
    turns them back.
    """

    def __init__(
        self,
        config: Word2VecConfig,
        weights: Word2VecWeights,
        vocabulary: Vocabulary,
        text: Encoded,
        rates: RowRates,
    ) -> None:
        super().__init__(config, vocabulary, text)
        # Every example moves the top of a tree, where merging would cost much of the quality.
        self.suits_rounds = config.objective != "hierarchical"
        self._ngrams = weights.ngrams_of(vocabulary) if weights.subwords else None
        self._groups = None
        if self._ngrams and weights.ngrams is not None and config.groups_ngrams:
            self._groups = groups = NgramGroups(weights.ngrams, self._ngrams, rates.ngrams)
            weights, rates = (
                replace(weights, ngrams=groups.means()),
                replace(rates, ngrams=groups.rates),
            )
            self._ngrams = groups.lists
        self._rows, self._rates = in_kernel_rows(weights), rates
        trained = self._rows.matrices() if config.suits_fixed_point and not rates else []
        if trained and self._groups and self._rows.ngrams is not None:
            # They are means, and so fall between the units.
            round_to_units(self._rows.ngrams, config.headroom)
        self._fixed_point = FixedPoint(
            [with_padding(matrix) for matrix in trained], config.headroom
        )

    def train(self, chunk: Chunk, pool: Pool) -> Tally:
        with self._fixed_point.training(chunk, self.plan) as are_integers:
            self._kernel.fixed_point = are_integers
            return super().train(chunk, pool)

    def weights(self) -> Word2VecWeights:
        self._fixed_point.restore_floats()
        self._kernel.fixed_point = False  # for the validation loss
        weights = self._rows
        if self._groups and weights.ngrams is not None:
            weights = replace(weights, ngrams=self._groups.buckets_with(weights.ngrams))
        if self._config.blends and weights.outputs is not None:
            known = self._vocabulary.counts, self._config.sample
            return replace(weights, means=blended(weights.inputs, weights.outputs, *known))
        return weights.with_means(self._vocabulary)

    def prepare(self, threads: int) -> None:
        kernel = self._kernel
        if threads > 1 and self._rows.nodes is not None:
            uses = self._matrices["nodes"].uses * self.plan.chunk_length
            if len(hot := np.flatnonzero(uses >= _HOT_USES)):
                kernel.use_hot_rows("nodes", hot)

    @property
    def matrices(self) -> dict[str, Matrix]:
        self._fixed_point.turn_off()  # merging works on floats
        return self._matrices

    @cached_property
    def _matrices(self) -> dict[str, Matrix]:
        sizes = self._groups.sizes if self._groups else None
        known = self._config, self._rows, self._vocabulary, self._ngrams, sizes
        return matrices_of(*known, self._usage, self._rates)

    def train_locally(self, chunk: Chunk, pool: Pool, rows: LocalRowsByName, number: int) -> Tally:
        return self._train(self._sampler.sample(self._text.ids, chunk), chunk, pool, rows, number)

    def _train(
        self,
        sample: Sample,
        chunk: Chunk,
        pool: Pool,
        rows: LocalRowsByName | None = None,
        number: int = 0,
    ) -> Tally:
        return self._kernel.train(sample, *chunk.rates, noise_seed(chunk), pool.stop, rows, number)

    @cached_property
    def _usage(self) -> Usage:
        return Usage.of(self._sampler, self.plan, self._text, len(self._vocabulary))

    @cached_property
    def _kernel(self) -> ChunkKernel:
        kernel = chunk_kernel(self._config, self._rows, self._vocabulary, self._ngrams)
        kernel.use_rates(**vars(self._rates))
        kernel.headroom = self._config.headroom
        if self._groups:
            kernel.use_ngram_sizes(self._groups.sizes)
        return kernel


def noise_seed(chunk: Chunk) -> int:
    """Seeds the negative samples. The chunk's own seed is for subsampling and for windows."""
    return fork_seed(chunk.seed, 2)


def in_kernel_rows(weights: Word2VecWeights) -> Word2VecWeights:
    return replace(weights, means=None).mapped(
        lambda array: in_kernel_layout(array) if array.ndim == 2 else array
    )


def chunk_kernel(
    config: Word2VecConfig,
    weights: Word2VecWeights,
    vocabulary: Vocabulary,
    ngrams: NgramLists | None = None,
) -> ChunkKernel:
    """It works in place, on weights that `in_kernel_rows` has laid out."""
    kernel = ChunkKernel(
        instruction_set(),
        config.architecture,
        config.vector_size,
        with_padding(weights.inputs),
        config.share_negatives,
    )
    if weights.outputs is not None:
        noise, offsets = noise_chances(vocabulary.counts, config.ns_exponent), None
        if config.objective == "nce":
            # A word's score is x . y + log p(word); NCE takes log(k q(word)) from it.
            targets = target_chances(vocabulary.counts, config.sample)
            ratios = np.maximum(targets / np.maximum(noise, 1e-300), 1e-30)
            offsets = np.log(ratios / config.negative).astype(np.float32)
        outputs = with_padding(weights.outputs)
        kernel.use_noise(outputs, alias_table(noise), config.negative, offsets)
    if weights.nodes is not None and weights.tree is not None:
        kernel.use_tree(with_padding(weights.nodes), *paths_of(weights.tree))
    if ngrams and weights.ngrams is not None:
        kernel.use_ngrams(with_padding(weights.ngrams), *ngrams)
    return kernel
