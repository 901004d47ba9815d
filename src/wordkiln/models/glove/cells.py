"""GloVe's examples: the cells of the co-occurrence matrix, sorted into blocks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import counting, kernels
from wordkiln.data.counts.rows import Rows, RowSource, TextRows, map_buckets
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.engine.blocks import Bind, Share
from wordkiln.engine.weights import random_stream
from wordkiln.io.spool import MemoryBudget, Stored, budget_bytes
from wordkiln.models.glove.config import GloVeConfig
from wordkiln.runtime.cpu import instruction_set
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool, usable_cores


class BucketCells(NamedTuple):
    """The (row, column, log count) of one bucket of rows, grouped by their columns' buckets."""

    cells: Stored
    starts: NDArray[np.int64]


def count_cells(
    source: RowSource,
    wanted: Sequence[int],
    buckets: int,
    seed: int,
    threads: int | None,
    budget: int,
) -> dict[int, BucketCells]:
    """The cells of these buckets of rows, in an order that only `seed` and the bucket decide."""
    memory, found = MemoryBudget(budget / 4), {}
    bits, step = buckets.bit_length() - 1, buckets // source.buckets

    def arrange(counted: int, rows: Rows) -> None:
        """One of the source's buckets may hold several of the schedule's."""
        for bucket in set(wanted) & set(range(counted, buckets, source.buckets)):
            first = bucket // source.buckets
            cells = np.empty((np.diff(rows.starts)[first::step].sum(), 3), np.int32)
            starts = np.zeros(buckets + 1, np.int64)
            own_seed = kernels.fork_seed(seed, bucket)
            counting.deal_cells(rows, first, step, bits, own_seed, cells, starts)
            found[bucket] = BucketCells(memory.keep(cells), starts)

    map_buckets(arrange, source, sorted({b % source.buckets for b in wanted}), threads, budget)
    return found


@dataclass(eq=False)
class GloVeExamples:
    """A shard counts the rows of its own buckets, so no cell ever travels."""

    config: GloVeConfig
    words: int
    buckets: int
    # Ready counts, or else the word of each of the text's types (-1 for none).
    source: RowSource | NDArray[np.int32]
    rates: Floats | None  # [bucket, row] to factors for the rates of a vector and of its bias
    _cells: dict[int, BucketCells] = field(init=False)

    def prepare(self, text: Encoded | None, share: Share) -> int:
        config, source = self.config, self.source
        budget = budget_bytes(config.memory_mb)
        if share.shards > 1 and share.threads and not config.memory_mb:
            # Other shards may be on this machine, so memory is shared out as the cores are.
            budget = int(budget * min(1, share.threads / usable_cores()))
        if isinstance(source, np.ndarray):
            assert text
            source = TextRows(text, source, self.words, config.context, budget)
        own = range(share.shard, self.buckets, share.shards)
        seed = int(random_stream(config.seed).integers(2**63))
        self._cells = count_cells(source, own, self.buckets, seed, share.threads, budget)
        return sum(int(bucket.starts[-1]) for bucket in self._cells.values())

    def binder(self, epoch: int, step: int, pool: Pool) -> Bind:
        config = self.config
        kernel = kernels.GloveKernel(
            instruction_set(),
            config.vector_size,
            config.optimizer == "adagrad",
            config.alpha + (config.min_alpha - config.alpha) * epoch / config.epochs,
            math.log(config.x_max),
            config.exponent,
            self._cells,
            self.buckets,
        )
        return lambda words, contexts: (
            lambda schedule: kernel.train(schedule, words, contexts, self.rates, self.rates)
        )
