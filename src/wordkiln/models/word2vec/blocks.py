"""Skip-gram with negative sampling on the block schedule: the same bytes on any threads.

Each step is an episode (Zhu et al. 2019, GraphVite): the pairs of some chunks are sorted into
blocks, and then all blocks are trained at one rate.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import Episode, Sample, alias_table
from wordkiln.data.encoding.encoded import CountedText, Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.blocks import Bind, BlockJob, Share
from wordkiln.models.word2vec.chunks import ChunkTrainer
from wordkiln.models.word2vec.sampling import Plan, noise_chances
from wordkiln.models.word2vec.settings import RowRates, Settings
from wordkiln.models.word2vec.weights import Word2VecWeights
from wordkiln.runtime.blocks import bucket_count, by_bucket, deal, gather
from wordkiln.runtime.cpu import instruction_set
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool

# An episode touches every row, so its length follows the vocabulary.
_IDS_FOR_EACH_WORD = 16
_FEWEST_EPISODES = 16  # in a whole run, for the rate to fall smoothly


@dataclass(eq=False)
class SkipgramExamples:
    settings: Settings
    plan: Plan
    episodes: list[range]  # the places of each one's chunks
    noise_tables: NDArray[np.uint32]  # one for each bucket
    rates: tuple[Floats | None, Floats | None]  # of inputs and outputs, by bucket and row
    _ids: NDArray[np.int32] = field(init=False)
    _share: Share = field(init=False)

    def prepare(self, text: Encoded | None, share: Share) -> int:
        assert text
        self._ids, self._share = text.ids, share
        return len(range(share.shard, len(text.ids), share.shards))

    def binder(self, epoch: int, step: int, pool: Pool) -> Bind:
        plan, settings, share, places = self.plan, self.settings, self._share, self.episodes[step]
        buckets, kernels = len(self.noise_tables), instruction_set()

        def pairs(sample: Sample) -> Any:
            return sample.pairs(buckets, share.shard, share.shards)

        # Each shard subsamples some of the chunks, for all.
        chunks = plan.chunks(epoch, places)
        own = pool.map(partial(plan.sample, self._ids, epoch), chunks[share.shard :: share.shards])
        dealt = share.from_all(own)
        samples = [dealt[n % share.shards][n // share.shards] for n in range(len(chunks))]
        episode = Episode(pool.map(pairs, samples), buckets)
        noise = self.noise_tables, settings.negative, settings.share_negatives
        rate = plan.rate(epoch, (places.start + places.stop) / 2)
        rates = None if all(side is None for side in self.rates) else self.rates
        rest = *noise, rates, rate, plan.noise_seed(epoch, places.start)
        return lambda inputs, outputs: (
            lambda schedule: episode.train(
                kernels, schedule, inputs, outputs, settings.vector_size, *rest
            )
        )


class SkipgramJob(BlockJob[Word2VecWeights]):
    unit = "words"
    examples: SkipgramExamples

    def __init__(
        self,
        settings: Settings,
        weights: Word2VecWeights,
        vocabulary: Vocabulary,
        text: CountedText,
        rates: RowRates,
    ) -> None:
        self._settings, self._vocabulary, self._frozen = settings, vocabulary, weights.frozen
        counts, plan = vocabulary.counts, Plan.of(settings, vocabulary, text)
        self.buckets = buckets = bucket_count(int(np.count_nonzero(counts)))
        ids_in_an_episode = min(
            _IDS_FOR_EACH_WORD * max(len(counts), 4096) * 5 // max(5, plan.window),
            plan.length * plan.epochs // _FEWEST_EPISODES,
        )
        episodes = plan.steps(max(1, ids_in_an_episode))
        # A bucket of unseen words has no pairs, so any table will do for it.
        noise = by_bucket(noise_chances(counts, settings.ns_exponent), buckets)
        tables = np.stack([alias_table(row if row.any() else np.ones(len(row))) for row in noise])
        sides = rates.inputs, rates.outputs
        inputs, outputs = (None if side is None else by_bucket(side, buckets) for side in sides)
        self.examples = SkipgramExamples(settings, plan, episodes, tables, (inputs, outputs))
        self.epochs, self.steps = settings.epochs, len(episodes)
        self.worst_loss, self.alpha = settings.worst_loss(len(counts)), settings.alpha

    def deal(self, weights: Word2VecWeights) -> list[Floats]:
        assert weights.outputs is not None
        return [deal(weights.inputs, self.buckets), deal(weights.outputs, self.buckets)]

    def gather(self, dealt: list[Floats]) -> Word2VecWeights:
        shape = len(self._vocabulary), self._settings.vector_size
        inputs, outputs = (gather(side, *shape) for side in dealt)
        return Word2VecWeights(inputs, outputs, frozen=self._frozen)

    def validation_loss(self, weights: Word2VecWeights, text: Encoded, pool: Pool) -> float:
        scorer = ChunkTrainer(self._settings, weights, self._vocabulary, text, RowRates())
        return scorer.validation_loss(weights, text, pool)

    def work_in(self, epoch: int, step: int) -> int:
        chunks = self.examples.plan.chunks(epoch, self.examples.episodes[step])
        return sum(chunk.end - chunk.begin for chunk in chunks)
