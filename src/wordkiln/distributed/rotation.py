"""One shard's part of the block schedule. It knows no Ray: any `Post` can carry the weights.

A shard keeps its input buckets, and the output buckets visit it. Both are held in pieces: with S
shards and G = S * pieces groups, piece j of shard s is the group dealt[s + j * S :: G]. With two
pieces a visit runs in four quarters, on the output pieces 0, 1, 0, 1. So piece 0 leaves while the
last quarter trains, and piece 1 arrives during the first quarter of the next visit.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import warn
from wordkiln.runtime.blocks import Blocks, partner, run_visit
from wordkiln.runtime.memory import Floats, aligned_zeros
from wordkiln.runtime.threads import Pool

Tallies = NDArray[np.float64]  # [input bucket, output bucket] to a loss and a count
Tag = tuple[int, int]  # how many visits are over, and a piece
# Given a group of input buckets and one of output buckets: what trains blocks between them.
Bind = Callable[[Floats, Floats], Callable[[Blocks], Tallies]]

INPUT, OUTPUT = SIDES = range(2)


class Post(Protocol):
    def send(self, shard: int, tag: Tag, weights: Floats) -> None:
        """Start to deliver a copy, without waiting for it to arrive."""

    def take(self, tag: Tag) -> Floats:
        """Wait for what was sent to this shard under `tag`."""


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
    def pieces(self) -> int:
        """Two, unless halving a group would leave threads without a bucket."""
        return 2 if self.shards > 1 and self.buckets >= 2 * self.shards * self.threads else 1

    def buckets_of(self, shard: int, piece: int) -> range:
        return range(shard + piece * self.shards, self.buckets, self.shards * self.pieces)


class Shard:
    def __init__(self, number: int, layout: Layout, rows: tuple[int, int], post: Post) -> None:
        """`rows` is the shape of one bucket."""
        self._number, self._layout, self._post = number, layout, post
        shape = len(layout.buckets_of(number, 0)), *rows
        self._weights = [[aligned_zeros(*shape) for _ in range(layout.pieces)] for _ in SIDES]
        self._visits = 0
        self._porters = ThreadPoolExecutor(layout.pieces, thread_name_prefix="wordkiln-porter")
        self._swaps: dict[int, Future[None]] = {}  # the latest of each output piece
        self.bytes_sent = 0

    def bucket(self, side: int, bucket: int) -> Floats:
        """The rows of one of this shard's buckets, between steps. They can be written to."""
        place, piece = divmod(bucket // self._layout.shards, self._layout.pieces)
        self._receive(piece)
        rows: Floats = self._weights[side][piece][place]
        return rows

    def step(self, bind: Bind, pool: Pool) -> Tallies:
        """Train this shard's input buckets against all output buckets."""
        buckets, shards, pieces = self._layout.buckets, self._layout.shards, self._layout.pieces
        inputs, outputs = self._weights
        tallies = np.zeros((buckets, buckets, 2))
        for visit in range(shards):
            for half in range(pieces):
                for piece in range(pieces):
                    self._receive(piece)
                    own = piece ^ half
                    group = self._number + own * shards
                    train = bind(inputs[own], outputs[piece])
                    tallies += run_visit(
                        train, pool, buckets, group, visit * pieces + half, shards * pieces
                    )
                    if half == pieces - 1 and shards > 1:
                        self._pass_on(piece, visit)
            self._visits += 1
        return tallies

    def _pass_on(self, piece: int, visit: int) -> None:
        shards, weights = self._layout.shards, self._weights[OUTPUT][piece]
        # `partner` is its own inverse: it also gives the shard that holds a group.
        holder = partner(partner(self._number, visit, shards), (visit + 1) % shards, shards)
        tag = self._visits + 1, piece

        def swap() -> None:
            self._post.send(holder, tag, weights)
            weights[:] = self._post.take(tag)

        self._swaps[piece] = self._porters.submit(swap)
        self.bytes_sent += weights.nbytes

    def _receive(self, piece: int) -> None:
        if piece in self._swaps:
            self._swaps[piece].result()
