"""One shard's part of the block schedule. It knows no Ray: any `Transport` can carry the weights.

A shard keeps its input buckets, and in each phase holds another group of output buckets. Both are
kept in parts: with S shards and G = S * parts groups, part j of shard s is dealt[s + j * S :: G].
With two parts a phase runs in four quarters, on the output parts 0, 1, 0, 1. So part 0 leaves while
the last quarter trains, and part 1 arrives during the first quarter of the next phase.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from wordkiln.distributed.transport import Collective, Transport
from wordkiln.engine.blocks import Bind
from wordkiln.errors import warn
from wordkiln.runtime.blocks import Tallies, partner, run_phase
from wordkiln.runtime.memory import Floats, aligned_zeros
from wordkiln.runtime.threads import Pool

INPUT, OUTPUT = SIDES = range(2)


def usable_shards(wanted: int, buckets: int) -> int:
    """The most shards, up to `wanted`, that the schedule can keep busy."""
    shards = min(1 << wanted.bit_length() - 1, buckets)
    if shards < wanted:
        cause = (
            f"the vocabulary is dealt into {buckets} bucket{'s' * (buckets > 1)}"
            if wanted > buckets
            else "the schedule needs a power of two"
        )
        warn(f"Training uses shards={shards}, not {wanted}: {cause}. The result is the same.")
    return shards


@dataclass(frozen=True)
class Layout:
    buckets: int
    shards: int
    threads: int  # of each shard

    @property
    def parts(self) -> int:
        """Two, unless halving a group would leave threads without a bucket."""
        return 2 if self.shards > 1 and self.buckets >= 2 * self.shards * self.threads else 1

    def buckets_of(self, shard: int, part: int) -> range:
        return range(shard + part * self.shards, self.buckets, self.shards * self.parts)


class Shard:
    def __init__(
        self, number: int, layout: Layout, rows: tuple[int, int], transport: Transport
    ) -> None:
        """`rows` is the shape of one bucket."""
        self._number, self._layout, self._transport = number, layout, transport
        shape = len(layout.buckets_of(number, 0)), *rows
        self._weights = [[aligned_zeros(*shape) for _ in range(layout.parts)] for _ in SIDES]
        self._phases = 0
        self.from_all = Collective(transport, "samples", number, layout.shards).all_gather
        self._transfers = ThreadPoolExecutor(layout.parts, thread_name_prefix="wordkiln-transfer")
        self._swaps: dict[int, Future[None]] = {}  # the latest of each output part
        self.bytes_sent = 0

    def bucket(self, side: int, bucket: int) -> Floats:
        """The rows of one of this shard's buckets, between steps. They can be written to."""
        place, part = divmod(bucket // self._layout.shards, self._layout.parts)
        self._receive(part)
        rows: Floats = self._weights[side][part][place]
        return rows

    def step(self, bind: Bind, pool: Pool) -> Tallies:
        """Train this shard's input buckets against all output buckets."""
        buckets, shards, parts = self._layout.buckets, self._layout.shards, self._layout.parts
        inputs, outputs = self._weights
        tallies = np.zeros((buckets, buckets, 2))
        for phase in range(shards):
            for half in range(parts):
                for part in range(parts):
                    self._receive(part)
                    own = part ^ half
                    group = self._number + own * shards
                    train = bind(inputs[own], outputs[part])
                    tallies += run_phase(
                        train, pool, buckets, group, phase * parts + half, shards * parts
                    )
                    if half == parts - 1 and shards > 1:
                        self._pass_on(part, phase)
            self._phases += 1
        return tallies

    def _pass_on(self, part: int, phase: int) -> None:
        shards, weights = self._layout.shards, self._weights[OUTPUT][part]
        # `partner` is its own inverse: it also gives the shard that holds a group.
        holder = partner(partner(self._number, phase, shards), (phase + 1) % shards, shards)
        tag = self._phases + 1, part

        def swap() -> None:
            self._transport.send([holder], tag, weights)
            weights[:] = self._transport.take(tag)

        self._swaps[part] = self._transfers.submit(swap)
        self.bytes_sent += weights.nbytes

    def _receive(self, part: int) -> None:
        if part in self._swaps:
            self._swaps[part].result()
