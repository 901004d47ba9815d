"""The same bytes on any threads, for what does not fit the block schedule.

A round trains several chunks side by side from the same weights, each on its own drafts of the rows
that it needs. The drafts are then merged, in the order of the chunks.
"""

import math
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from wordkiln._native.kernels import LONGEST_WHOLE_SENTENCE, Drafts
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.merging import spectra_of
from wordkiln.engine.trainer import Tally, total
from wordkiln.models.word2vec.chunks import ChunkTrainer
from wordkiln.models.word2vec.sampling import Chunk, Plan
from wordkiln.models.word2vec.settings import RowRates, Settings
from wordkiln.models.word2vec.weights import Word2VecWeights
from wordkiln.runtime.memory import aligned_zeros
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

_FEWEST_ROUNDS = 256  # in a whole run: each merge loses a little
_FEWEST_IDS_IN_A_ROUND = 8_192  # below this, threads would gain nothing
_IDS_IN_A_CHUNK, _FEWEST_CHUNKS, _MOST_CHUNKS = 16_384, 4, 32
# A few chunks cannot overshoot far, and give better vectors with less damping.
_CHUNKS_FOR_FULL_DAMPING = 12
_WARM_UP = 8  # chunks, after each such number of which a round has one more


def chunks_in_a_round(settings: Settings, text: Encoded) -> int:
    """It depends on the text alone, and is the most threads that can train."""
    ids = min(len(text.ids) * settings.epochs // _FEWEST_ROUNDS, len(text.ids) // 8)
    # Merging every node of a tree in this way lost three points on analogies.
    if ids < _FEWEST_IDS_IN_A_ROUND or settings.objective == "hierarchical":
        return 1
    return int(
        np.clip(1 << (ids // _IDS_IN_A_CHUNK).bit_length() >> 1, _FEWEST_CHUNKS, _MOST_CHUNKS)
    )


class RoundTrainer(ChunkTrainer):
    def __init__(
        self,
        settings: Settings,
        weights: Word2VecWeights,
        vocabulary: Vocabulary,
        text: Encoded,
        rates: RowRates,
    ) -> None:
        super().__init__(settings, weights, vocabulary, text, rates)
        self._width = chunks_in_a_round(settings, text)
        longest = len(text.ids) * settings.epochs // _FEWEST_ROUNDS // self._width
        self._plan: Plan = replace(self._plan, longest_chunk=min(longest, self._plan.chunk_length))
        self._steps = self._plan.steps(-(-len(text.ids) // self.steps))
        self.steps = len(self._steps)

    @cached_property
    def _drafts(self) -> dict[str, Drafts]:
        """With room for the most rows that a chunk could need. Pages cost nothing until written."""
        plan = self._plan
        words = plan.chunk_length + 2 * plan.window + LONGEST_WHOLE_SENTENCE
        most = {"inputs": words, "outputs": words * (1 + 2 * plan.window * self._settings.negative)}
        if self._ngrams:
            most["ngrams"] = words * int(np.diff(self._ngrams[0]).max())
        drafts = {}
        for name, matrix in self.matrices.items():
            height, stride = matrix.padded.shape
            room = aligned_zeros(self._width, 1 + min(height, most[name]), stride)
            drafts[name] = Drafts(matrix.padded, room, matrix.curvatures)
        return drafts

    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        chunks, tallies = self._plan.chunks(epoch, self._steps[number]), []
        while chunks:
            done = epoch * self._plan.n_chunks + chunks[0].place
            rounds = math.ceil(len(chunks) / min(self._width, 1 + done // _WARM_UP))
            width = math.ceil(len(chunks) / rounds)
            tallies += self._round(epoch, chunks[:width], pool, progress)
            del chunks[:width]
        return total(tallies)

    def _round(
        self, epoch: int, chunks: list[Chunk], pool: Pool, progress: Progress
    ) -> list[Tally]:
        plan, matrices, drafts = self._plan, self.matrices, self._drafts

        def train(job: int) -> Tally:
            sample, rates, seed = plan.job(self._ids, epoch, chunk := chunks[job])
            tally = self._kernel.train(sample, *rates, seed, pool.stop, drafts, job)
            progress.advance(chunk.end - chunk.begin, *tally)
            return tally

        training = pool.start(train, range(len(chunks)))
        spectra = spectra_of(list(matrices.values()))
        tallies, rate = training(), plan.rate(epoch, chunks[0].place)
        rate *= min(1, len(chunks) / _CHUNKS_FOR_FULL_DAMPING)
        exposure = rate * sum(chunk.end - chunk.begin for chunk in chunks)

        def merge(parts: int, part: int) -> None:
            for (name, matrix), spectrum in zip(matrices.items(), spectra, strict=True):
                how = spectrum, exposure, rate * matrix.least_curvature
                drafts[name].merge(len(chunks), part, parts, *how)

        parts = min(pool.workers, len(chunks))
        pool.map(partial(merge, parts), range(parts))
        return tallies
