"""Training on the block schedule of runtime/blocks.py, for one machine or for many."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

from wordkiln._native.kernels import Schedule as BlockQueue
from wordkiln.data.counts.rows import no_pairs
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.engine.job import Job, Schedule, Tally
from wordkiln.engine.weights import AnyWeights
from wordkiln.runtime.blocks import run_phase
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

# Takes a group of input buckets and one of output buckets, and returns what trains their blocks.
Bind = Callable[[Floats, Floats], Callable[[BlockQueue], Tally]]


@dataclass(frozen=True)
class Share:
    """One machine's part of the work: the input buckets shard, shard + shards, and so on."""

    threads: int | None
    shard: int = 0
    shards: int = 1
    from_all: Callable[[Any], list[Any]] = lambda own: [own]  # returns what each shard passed


class Examples(Protocol):
    """Makes and trains the examples. It holds no weights, and can be sent to other machines."""

    def prepare(self, text: Encoded | None, share: Share) -> int:
        """Get ready to train one share, and return its part of an epoch's work."""

    def binder(self, epoch: int, step: int, pool: Pool) -> Bind:
        """What trains that share's blocks in this step."""


class BlockJob(Job[AnyWeights], ABC):
    """A job in which each example touches one bucket of input rows and one of output rows."""

    examples: Examples
    buckets: int
    data: object  # a text, here or on a cluster, or ready counts

    @abstractmethod
    def deal(self) -> list[Floats]:
        """Give up the starting weights: the input and output rows, as [bucket, row, column]."""

    @abstractmethod
    def gather(self, dealt: list[Floats]) -> AnyWeights:
        """Undo `deal`, into new float32 arrays."""

    def work_in(self, epoch: int, step: int) -> int | None:
        """How far a step moves the progress bar. None stands for its number of examples."""
        return None


class Blocks(Schedule[AnyWeights]):
    """Trains all blocks here. The result is the same on any number of threads."""

    def __init__(self, job: BlockJob[AnyWeights], workers: int | None) -> None:
        text = job.data if isinstance(job.data, Encoded) else None
        self.job, self.plan = (
            job,
            replace(job.plan, length=job.examples.prepare(text, Share(workers))),
        )
        if not self.plan.length:
            raise no_pairs()
        self._dealt = job.deal()

    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        train = self.job.examples.binder(epoch, number, pool)(*self._dealt)
        work = self.job.work_in(epoch, number)

        def train_and_show(queue: BlockQueue) -> None:
            loss, count = train(queue)
            progress.advance(int(count), loss, count)

        tallies = run_phase(train_and_show if work is None else train, pool, self.job.buckets)
        loss, count = tallies.sum(axis=(0, 1)).tolist()
        if work is not None:
            progress.advance(work, loss, count)
        return loss, count

    def weights(self) -> AnyWeights:
        return self.job.gather(self._dealt)

    def validation_loss(self, weights: AnyWeights, data: Any, pool: Pool) -> float:
        return self.job.validation_loss(weights, data, pool)

    def close(self) -> None:
        self.job.close()
