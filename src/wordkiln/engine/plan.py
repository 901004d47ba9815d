"""How a run is cut into epochs, steps and chunks, and the learning rate and seed of each chunk."""

import math
import threading
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import fork_seed
from wordkiln.engine.weights import random_stream

_shuffling = threading.Lock()


@dataclass(frozen=True, kw_only=True)
class Config:
    """The options that all models trained by descent have, with none left open."""

    vector_size: int
    epochs: int
    alpha: float
    min_alpha: float = 0.0
    seed: int
    deterministic: bool = False


class Chunk(NamedTuple):
    """The work of one call of a job: the examples, or ids, from `begin` up to `end`."""

    epoch: int
    place: int  # in the epoch's order of chunks
    begin: int
    end: int
    rates: tuple[float, float]  # the learning rate at its start and at its end
    seed: int


@dataclass(frozen=True, eq=False)
class Plan:
    """Takes the chunks in order, at a learning rate that falls linearly over the whole run.

    Nothing here depends on the number of threads.
    """

    length: int  # of an epoch, in `unit`
    chunk_length: int = 1
    epochs: int = 1
    alpha: float = 0.0
    min_alpha: float = 0.0
    seed: int = 0
    deterministic: bool = False
    steps: int = 1  # in an epoch; a checkpoint can follow any of them
    unit: str = "words"
    worst_loss: float = math.inf  # an epoch with a higher mean loss has diverged
    _orders: dict[int, NDArray[np.int64]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, config: Config, length: int, chunk_length: int = 1, **others: Any) -> Self:
        """With the epochs, rates and seed of `config`, unless `others` has them."""
        shared = {entry.name for entry in fields(cls)} & {entry.name for entry in fields(Config)}
        return cls(length, chunk_length, **{n: getattr(config, n) for n in shared} | others)

    @property
    def n_chunks(self) -> int:
        return -(-self.length // self.chunk_length)

    def with_chunks_up_to(self, length: int) -> Self:
        return replace(self, chunk_length=max(1, min(length, self.chunk_length)))

    def rate_at(self, epoch: float) -> float:
        """The learning rate after that many epochs."""
        return self.alpha + epoch / self.epochs * (self.min_alpha - self.alpha)

    def order(self, epoch: int) -> NDArray[np.int64]:
        """The examples' numbers, shuffled anew for each epoch. A chunk takes `[begin:end]`."""
        with _shuffling:
            if epoch not in self._orders:
                self._orders.clear()
                self._orders[epoch] = self._shuffled(epoch)
            return self._orders[epoch]

    def chunks(self, epoch: int, step: int) -> list[Chunk]:
        first, last = (self.length * number // self.steps for number in (step, step + 1))

        def chunk(begin: int) -> Chunk:
            end = min(begin + self.chunk_length, last)
            start, stop = (self.rate_at(epoch + at / self.length) for at in (begin, end))
            seed = fork_seed(self.seed % 2**64, epoch * self.length + begin)
            return Chunk(epoch, begin // self.chunk_length, begin, end, (start, stop), seed)

        return list(map(chunk, range(first, last, self.chunk_length)))

    def _shuffled(self, epoch: int) -> NDArray[np.int64]:
        return random_stream(self.seed, 0, epoch).permutation(self.length)


class TextPlan(Plan):
    """For running text, whose ids must stay in order. Each epoch shuffles whole chunks."""

    def chunks(self, epoch: int, step: int) -> list[Chunk]:
        order, count = self.order(epoch), self.n_chunks

        def chunk(place: int) -> Chunk:
            begin = int(order[place]) * self.chunk_length
            end = min(begin + self.chunk_length, self.length)
            start, stop = (self.rate_at(epoch + at / count) for at in (place, place + 1))
            seed = fork_seed(self.seed, epoch * count + place)
            return Chunk(epoch, place, begin, end, (start, stop), seed)

        return list(map(chunk, range(count * step // self.steps, count * (step + 1) // self.steps)))

    def with_steps_of(self, ids: int) -> Self:
        """With even steps of about that many ids."""
        return replace(self, steps=min(self.n_chunks, -(-self.length // max(1, ids))))

    def _shuffled(self, epoch: int) -> NDArray[np.int64]:
        return np.random.default_rng([self.seed, epoch]).permutation(self.n_chunks)
