"""Text vectors in one byte a number, and their clusters for approximate search.

Unlike a graph, clusters are plain arrays: they are mapped with the file, take next to no memory,
and can be searched under any filter.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import search as native
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.search import inverse_norms, nearest, unit_rows

FEWEST_CLUSTERED = 50_000  # fewer texts are all scored in about a millisecond

_SAMPLE_FOR_A_CLUSTER = 48
_ROUNDS = 6
_ROWS_AT_ONCE = 1 << 14


def padded(width: int) -> int:
    return width + -width % native.SKETCH_RUN


@dataclass(frozen=True, eq=False)
class Codes:
    """Row i stands for the unit vector `codes[i] * steps[i]`, or for none if its step is 0."""

    codes: NDArray[np.int8]
    steps: Floats

    @classmethod
    def of(cls, parts: Iterable[Floats], count: int, width: int) -> Codes:
        """From matrices that have `count` rows in all."""
        codes, steps = np.zeros((count, padded(width)), np.int8), np.empty(count, np.float32)
        done = 0
        for part in parts:
            some = slice(done, done := done + len(part))
            native.sketch(part, inverse_norms(part), codes[some], steps[some])
        return cls(codes, steps)

    def floats(self, rows: NDArray[np.int64]) -> Floats:
        return self.codes[rows] * self.steps[rows, None]


@dataclass(frozen=True, eq=False)
class Clusters:
    """The rows `members[starts[i]:starts[i + 1]]` are nearer to centroid i than to any other."""

    centroids: Codes
    starts: NDArray[np.int64]
    members: NDArray[np.int32]

    @classmethod
    def of(cls, vectors: Codes) -> Clusters:
        """By spherical k-means on a sample. A small collection gets no clusters."""
        rows, width = np.flatnonzero(vectors.steps), vectors.codes.shape[1]
        if len(rows) < FEWEST_CLUSTERED:
            return cls(Codes.of([], 0, width), np.zeros(1, np.int64), np.zeros(0, np.int32))
        count = math.isqrt(len(rows))
        sample = np.random.default_rng(0).permutation(rows)[: _SAMPLE_FOR_A_CLUSTER * count]
        centroids = _k_means(vectors.floats(sample), count)
        blocks = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
        clusters = np.concatenate([_assigned(vectors.floats(some), centroids) for some in blocks])
        order = np.argsort(clusters, kind="stable")
        starts = np.searchsorted(clusters[order], np.arange(count + 1))
        return cls(Codes.of([centroids], count, width), starts, rows[order].astype(np.int32))

    def only(self, present: NDArray[np.bool_]) -> Clusters:
        """Without the other rows. Those that remain are numbered anew."""
        kept, new_rows = present[self.members], present.cumsum(dtype=np.int32) - 1
        starts = np.append(np.int64(0), kept.cumsum())[self.starts]
        return Clusters(self.centroids, starts, new_rows[self.members[kept]])


def _assigned(vectors: Floats, centroids: Floats) -> NDArray[np.int64]:
    return nearest(centroids, np.ones(len(centroids), np.float32), vectors, 1)[0][:, 0]


def _k_means(sample: Floats, count: int) -> Floats:
    centroids = sample[:count].copy()
    for _ in range(_ROUNDS):
        clusters = _assigned(sample, centroids)
        order = np.argsort(clusters, kind="stable")
        starts = np.searchsorted(clusters[order], np.arange(count + 1))
        # The sums start from the old centroids, so that a cluster that lost its rows stays put.
        native.add_rows(sample, starts, order.astype(np.int32), centroids)
        centroids = unit_rows(centroids)
    return centroids
