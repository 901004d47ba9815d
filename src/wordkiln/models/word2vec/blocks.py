"""Skip-gram with negative sampling on the block schedule: bit-identical on any threads.

Each step is an episode (Zhu et al. 2019, GraphVite): the pairs of some chunks are sorted into
blocks, and then all blocks are trained at one rate.
"""

from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import (
    Episode,
    Sample,
    alias_table,
    fits_fixed_point,
    is_marked_as_fixed_point,
    to_fixed_point,
    to_floats,
)
from wordkiln.data.encoding.encoded import CountedText, Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.blocks import Bind, BlockJob, Share
from wordkiln.engine.plan import Plan
from wordkiln.models.word2vec.config import RowRates, Word2VecConfig
from wordkiln.models.word2vec.job import Word2VecJob, noise_seed
from wordkiln.models.word2vec.sampling import Sampler, noise_chances, plan_for
from wordkiln.models.word2vec.weights import Word2VecWeights
from wordkiln.runtime.blocks import bucket_count, by_bucket, deal, gather
from wordkiln.runtime.cpu import instruction_set
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool

# An episode touches every row, so its length follows the vocabulary.
_IDS_FOR_EACH_WORD = 16
_FEWEST_EPISODES = 16  # in a whole run, for the rate to fall smoothly
_NARROWEST_ROW = 32  # leaves room for the mark that says a bucket holds integers


@dataclass(eq=False)
class SkipgramExamples:
    config: Word2VecConfig
    plan: Plan
    sampler: Sampler
    noise_tables: NDArray[np.uint32]  # one for each bucket
    rates: tuple[Floats | None, Floats | None]  # of inputs and outputs, by bucket and row
    _ids: NDArray[np.int32] = field(init=False)
    _share: Share = field(init=False)

    def prepare(self, text: Encoded | None, share: Share) -> int:
        assert text
        self._ids, self._share = text.ids, share
        return len(range(share.shard, len(text.ids), share.shards))

    def binder(self, epoch: int, step: int, pool: Pool) -> Bind:
        plan, config, share = self.plan, self.config, self._share
        buckets, kernels = len(self.noise_tables), instruction_set()

        def pairs(sample: Sample) -> Any:
            return sample.pairs(buckets, share.shard, share.shards)

        # Each shard subsamples some of the chunks, for all.
        chunks = plan.chunks(epoch, step)
        own = pool.map(partial(self.sampler.sample, self._ids), chunks[share.shard :: share.shards])
        dealt = share.from_all(own)
        samples = [dealt[n % share.shards][n // share.shards] for n in range(len(chunks))]
        episode = Episode(pool.map(pairs, samples), buckets)
        noise = self.noise_tables, config.negative, config.share_negatives
        rate = plan.rate_at(epoch + (chunks[0].place + len(chunks) / 2) / plan.n_chunks)
        rates = None if all(side is None for side in self.rates) else self.rates
        rest = *noise, rates, rate, noise_seed(chunks[0])
        return lambda inputs, outputs: (
            lambda schedule: episode.train(
                kernels, schedule, inputs, outputs, config.vector_size, *rest
            )
        )


class SkipgramBlocks(BlockJob[Word2VecWeights]):
    examples: SkipgramExamples

    def __init__(
        self,
        config: Word2VecConfig,
        weights: Word2VecWeights,
        vocabulary: Vocabulary,
        text: CountedText,
        rates: RowRates,
    ) -> None:
        self._config, self._vocabulary, self._frozen = config, vocabulary, weights.frozen
        counts, plan = vocabulary.counts, plan_for(config, vocabulary, text)
        self.data, self._start = text, [weights.inputs, weights.outputs]
        self.buckets = buckets = bucket_count(int(np.count_nonzero(counts)))
        ids_in_an_episode = min(
            _IDS_FOR_EACH_WORD * max(len(counts), 4096) * 5 // max(5, config.window),
            plan.length * plan.epochs // _FEWEST_EPISODES,
        )
        self.plan = plan.with_steps_of(ids_in_an_episode)
        # A bucket of unseen words has no pairs, so any table will do for it.
        noise = by_bucket(noise_chances(counts, config.ns_exponent), buckets)
        tables = np.stack([alias_table(row if row.any() else np.ones(len(row))) for row in noise])
        sides = rates.inputs, rates.outputs
        inputs, outputs = (None if side is None else by_bucket(side, buckets) for side in sides)
        sampler = Sampler.of(config, vocabulary, text)
        self.examples = SkipgramExamples(config, self.plan, sampler, tables, (inputs, outputs))

    def deal(self) -> list[Floats]:
        sides, self._start = self._start, []
        width = max(self._config.vector_size, _NARROWEST_ROW)
        dealt = [deal(side, self.buckets, width) for side in sides if side is not None]
        self._to_fixed_point(dealt)
        return dealt

    def gather(self, dealt: list[Floats]) -> Word2VecWeights:
        for bucket in filter(is_marked_as_fixed_point, chain(*dealt)):
            to_floats(bucket)
        shape = len(self._vocabulary), self._config.vector_size
        inputs, outputs = (gather(side, *shape) for side in dealt)
        self._to_fixed_point(dealt)
        return Word2VecWeights(inputs, outputs, frozen=self._frozen)

    def _to_fixed_point(self, dealt: list[Floats]) -> None:
        """Each bucket that 16 bits hold exactly trains on them, until it nears their limit."""
        if self._config.suits_fixed_point and all(side is None for side in self.examples.rates):
            for bucket in filter(fits_fixed_point, chain(*dealt)):
                to_fixed_point(bucket)

    def validation_loss(self, weights: Word2VecWeights, data: Encoded, pool: Pool) -> float:
        scorer = Word2VecJob(self._config, weights, self._vocabulary, data, RowRates())
        return scorer.validation_loss(weights, data, pool)

    def work_in(self, epoch: int, step: int) -> int:
        chunks = self.plan.chunks(epoch, step)
        return sum(chunk.end - chunk.begin for chunk in chunks)
