"""Bit-identical results on any number of threads, for jobs that do not fit the block schedule.

A round trains several chunks side by side from the same weights, each on its own copies of the rows
that it needs. The copies are then merged, in the order of the chunks.
"""

import math

import numpy as np

from wordkiln.engine.job import ChunkJob, ChunkSchedule, Tally, shown, total
from wordkiln.engine.merging import Merger
from wordkiln.engine.plan import Chunk, Plan
from wordkiln.engine.weights import AnyWeights
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

_FEWEST_ROUNDS = 256  # in a whole run, since each merge loses a little
_FEWEST_IDS_IN_A_ROUND = 8_192  # below this, threads would gain nothing
_IDS_IN_A_CHUNK, _FEWEST_CHUNKS, _MOST_CHUNKS = 16_384, 4, 32
# A few chunks cannot overshoot far, and give better vectors with less damping.
_CHUNKS_FOR_FULL_DAMPING = 12
# Young weights change fast, so rounds start with one chunk and gain one after each so many.
_WARM_UP = 8


def chunks_in_a_round(plan: Plan) -> int:
    """The most threads that can train. It depends on the length of the run alone."""
    ids = min(plan.length * plan.epochs // _FEWEST_ROUNDS, plan.length // 8)
    if ids < _FEWEST_IDS_IN_A_ROUND:
        return 1
    return int(
        np.clip(1 << (ids // _IDS_IN_A_CHUNK).bit_length() >> 1, _FEWEST_CHUNKS, _MOST_CHUNKS)
    )


class Rounds(ChunkSchedule[AnyWeights]):
    def __init__(self, job: ChunkJob[AnyWeights]) -> None:
        plan, self._width = job.plan, chunks_in_a_round(job.plan)
        longest = plan.length * plan.epochs // _FEWEST_ROUNDS // self._width
        super().__init__(job, plan.with_chunks_up_to(longest))
        self._merger = Merger(job.matrices)
        self._local_rows = self._merger.local_rows(self._width)

    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        chunks, tallies = self.plan.chunks(epoch, number), []
        while chunks:
            done = epoch * self.plan.n_chunks + chunks[0].place
            rounds = math.ceil(len(chunks) / min(self._width, 1 + done // _WARM_UP))
            width = math.ceil(len(chunks) / rounds)
            tallies += self._round(chunks[:width], pool, progress)
            del chunks[:width]
        return total(tallies)

    def _round(self, chunks: list[Chunk], pool: Pool, progress: Progress) -> list[Tally]:
        def train(number: int) -> Tally:
            tally = self.job.train_locally(chunks[number], pool, self._local_rows, number)
            return shown(chunks[number], tally, progress)

        wait = pool.start(train, range(len(chunks)))
        self._merger.measure()
        tallies = wait()
        rate = chunks[0].rates[0] * min(1, len(chunks) / _CHUNKS_FOR_FULL_DAMPING)
        ids = sum(chunk.end - chunk.begin for chunk in chunks)
        self._merger.merge_local_rows(self._local_rows, len(chunks), rate, ids, pool)
        return tallies
