"""The two plain schedules, and the choice of the schedule that suits a job."""

from collections.abc import Callable
from dataclasses import replace

from wordkiln.engine.blocks import BlockJob, Blocks
from wordkiln.engine.job import ChunkJob, ChunkSchedule, Job, Schedule, Tally, shown, total
from wordkiln.engine.plan import Chunk
from wordkiln.engine.rounds import Rounds, chunks_in_a_round
from wordkiln.engine.weights import AnyWeights
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool, usable_cores


def schedule_for(job: Job[AnyWeights], workers: int | None) -> Schedule[AnyWeights]:
    if isinstance(job, BlockJob):
        return Blocks(job, workers)
    assert isinstance(job, ChunkJob)
    if job.uses_pool:
        return InOrder(job)
    if job.plan.deterministic and job.suits_rounds and chunks_in_a_round(job.plan) > 1:
        return Rounds(job)
    return Hogwild(job, workers)


class InOrder(ChunkSchedule[AnyWeights]):
    """Each chunk is a step of its own, and the job has the whole pool for it."""

    def __init__(self, job: ChunkJob[AnyWeights]) -> None:
        self._whole_epochs = replace(job.plan, steps=1)
        self._listed: tuple[int, list[Chunk]] = -1, []
        super().__init__(job, replace(job.plan, steps=job.plan.n_chunks))

    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        if self._listed[0] != epoch:
            self._listed = epoch, self._whole_epochs.chunks(epoch, 0)
        chunk = self._listed[1][number]
        return shown(chunk, self.job.train(chunk, pool), progress)


class Hogwild(ChunkSchedule[AnyWeights]):
    """Threads take chunks, and write to the same rows without locks (Niu et al. 2011).

    A deterministic plan gets one thread. With `works_ahead`, threads that run out of chunks go on
    with those of the next step, and so never wait for each other.
    """

    def __init__(
        self, job: ChunkJob[AnyWeights], workers: int | None, works_ahead: bool = True
    ) -> None:
        is_alone = job.plan.deterministic
        super().__init__(job, job.plan, 1 if is_alone else workers or usable_cores())
        self._works_ahead, self._pausing = works_ahead and not is_alone, False
        self._wait_for_next: Callable[[], list[Tally]] | None = None

    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        wait = self._wait_for_next or self._start(epoch, number, pool, progress)
        self._wait_for_next = None
        if self._works_ahead and number + 1 < self.plan.steps and not self._pausing:
            self._wait_for_next = self._start(epoch, number + 1, pool, progress)
        self._pausing = False
        return total(wait())

    def pause(self) -> bool:
        self._pausing = self._wait_for_next is not None
        return not self._pausing

    def _start(
        self, epoch: int, number: int, pool: Pool, progress: Progress
    ) -> Callable[[], list[Tally]]:
        def train(chunk: Chunk) -> Tally:
            return shown(chunk, self.job.train(chunk, pool), progress)

        chunks = self.plan.chunks(epoch, number)
        if not self.plan.deterministic:
            return pool.start(train, chunks)
        # The one thread is not the caller's, which must stay free to take Ctrl-C.
        return pool.start(lambda _: total(train(c) for c in chunks if not pool.stop[0]), [None])
