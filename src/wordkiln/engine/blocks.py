"""Training on the block schedule of runtime/blocks.py, for one machine or for many."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol

from wordkiln._native.kernels import Schedule
from wordkiln.data.counts.rows import no_pairs
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.engine.trainer import Tally, Trainer
from wordkiln.engine.weights import AnyWeights
from wordkiln.runtime.blocks import run_phase
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

# Given a group of input buckets and one of output buckets: what trains blocks between them.
Bind = Callable[[Floats, Floats], Callable[[Schedule], Tally]]


@dataclass(frozen=True)
class Share:
    """One machine's part of the work: the input buckets shard, shard + shards, and so on."""

    threads: int | None
    shard: int = 0
    shards: int = 1
    from_all: Callable[[Any], list[Any]] = lambda own: [own]  # what each shard passes to it


class Examples(Protocol):
    """Makes and trains the examples. It holds no weights, and can be sent to other machines."""

    def prepare(self, text: Encoded | None, share: Share) -> int:
        """Get ready to train one share, and return its part of an epoch's work."""

    def binder(self, epoch: int, step: int, pool: Pool) -> Bind:
        """What trains that share's blocks in this step."""


class BlockJob(ABC, Generic[AnyWeights]):
    """One kind of training, in the form that the schedule takes. Its attributes are a trainer's."""

    examples: Examples
    buckets: int
    epochs: int
    steps: int = 1
    unit: str
    worst_loss: float
    alpha: float

    @abstractmethod
    def deal(self, weights: AnyWeights) -> list[Floats]:
        """The input and the output weights, each as [bucket, row, column]."""

    @abstractmethod
    def gather(self, dealt: list[Floats]) -> AnyWeights:
        """Undo `deal`, into new arrays."""

    @abstractmethod
    def validation_loss(self, weights: AnyWeights, text: Encoded, pool: Pool) -> float: ...

    def work_in(self, epoch: int, step: int) -> int | None:
        """How far a step moves the progress bar. None stands for its number of examples."""
        return None


class JobTrainer(Trainer[AnyWeights]):
    """A subclass says where the job's blocks are trained."""

    def __init__(self, job: BlockJob[AnyWeights]) -> None:
        self.job = job
        self.epochs, self.steps, self.unit = job.epochs, job.steps, job.unit
        self.worst_loss, self.alpha = job.worst_loss, job.alpha

    def validation_loss(self, weights: AnyWeights, text: Encoded, pool: Pool) -> float:
        return self.job.validation_loss(weights, text, pool)


class BlockTrainer(JobTrainer[AnyWeights]):
    """Trains all blocks here. The result is the same on any number of threads."""

    def __init__(
        self,
        job: BlockJob[AnyWeights],
        weights: AnyWeights,
        text: Encoded | None,
        workers: int | None,
    ) -> None:
        super().__init__(job)
        self.work = job.examples.prepare(text, Share(workers))
        if not self.work:
            raise no_pairs()
        self._dealt = job.deal(weights)

    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        train = self.job.examples.binder(epoch, number, pool)(*self._dealt)
        work = self.job.work_in(epoch, number)

        def train_and_show(schedule: Schedule) -> None:
            loss, count = train(schedule)
            progress.advance(int(count), loss, count)

        tallies = run_phase(train_and_show if work is None else train, pool, self.job.buckets)
        loss, count = tallies.sum(axis=(0, 1)).tolist()
        if work is not None:
            progress.advance(work, loss, count)
        return loss, count

    def weights(self) -> AnyWeights:
        return self.job.gather(self._dealt)
