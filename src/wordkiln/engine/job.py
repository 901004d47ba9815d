"""A job is what one kind of model does to its data. A schedule says when, and on which thread."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Generic

from wordkiln.engine.merging import LocalRowsByName, Matrix
from wordkiln.engine.plan import Chunk, Plan
from wordkiln.engine.weights import AnyWeights
from wordkiln.errors import OptionError
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

Tally = tuple[float, float]  # a summed loss, and the number of examples behind it


def total(tallies: Iterable[Tally]) -> Tally:
    listed = list(tallies)
    return sum(loss for loss, _ in listed), sum(count for _, count in listed)


class Job(Generic[AnyWeights]):
    """It is built from a config, starting weights (which it may overwrite) and the data."""

    plan: Plan

    def validation_loss(self, weights: AnyWeights, data: Any, pool: Pool) -> float:
        """The mean loss on held-out data, of the weights that were last handed out."""
        raise OptionError("This model has no loss on held-out text. Leave validation out.")

    def close(self) -> None:
        """Free what the job holds. It is called after errors too."""


class ChunkJob(Job[AnyWeights], ABC):
    """Trains one chunk at a time, on working matrices that it owns and lays out as it likes.

    What a chunk does must depend only on those and on the `Chunk`, so that a run which resumes from
    a checkpoint equals an unbroken one.
    """

    #: Whether `train` spreads its own work over the pool. Chunks then run one after another.
    uses_pool = False
    #: Whether `train_locally` is there, which lets a deterministic run use several threads.
    suits_rounds = False

    @abstractmethod
    def train(self, chunk: Chunk, pool: Pool) -> Tally:
        """Unless `uses_pool`, several threads call this at once, and may only watch `pool.stop`."""

    @abstractmethod
    def weights(self) -> AnyWeights:
        """The weights as they are now, in float32. Later chunks may write to their arrays."""

    def prepare(self, threads: int) -> None:
        """Called before the first chunk, once `plan` is final. That many threads share the rows."""

    @property
    def matrices(self) -> dict[str, Matrix]:
        """The working matrices by name, for the schedules that merge: rounds and replicas."""
        raise NotImplementedError

    def train_locally(self, chunk: Chunk, pool: Pool, rows: LocalRowsByName, number: int) -> Tally:
        """As `train`, but it writes only to copy `number` of the rows."""
        raise NotImplementedError


class Schedule(ABC, Generic[AnyWeights]):
    """Runs a job, one step at a time. This is all that the training loop sees."""

    plan: Plan

    @abstractmethod
    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        """Train one of the epoch's `plan.steps`."""

    @abstractmethod
    def weights(self) -> AnyWeights:
        """The weights as they are now. The next step may write to their arrays."""

    @abstractmethod
    def validation_loss(self, weights: AnyWeights, data: Any, pool: Pool) -> float:
        """The mean loss on held-out data, of what `weights` has just returned."""

    @abstractmethod
    def close(self) -> None:
        """Free files and processes. It is called after errors too."""

    def pause(self) -> bool:
        """Whether `weights` may be called now, within an epoch. A schedule that works ahead of the
        loop stops doing so, and says yes a few steps later."""
        return True


class ChunkSchedule(Schedule[AnyWeights]):
    """What the schedules share that run a `ChunkJob` on this machine."""

    def __init__(self, job: ChunkJob[AnyWeights], plan: Plan, threads: int = 1) -> None:
        self.job = job
        self.plan = job.plan = plan
        job.prepare(threads)

    def weights(self) -> AnyWeights:
        return self.job.weights()

    def validation_loss(self, weights: AnyWeights, data: Any, pool: Pool) -> float:
        return self.job.validation_loss(weights, data, pool)

    def close(self) -> None:
        self.job.close()


def shown(chunk: Chunk, tally: Tally, progress: Progress) -> Tally:
    """Add a finished chunk to the progress bar, and pass its tally on."""
    progress.advance(chunk.end - chunk.begin, *tally)
    return tally
