"""The exact mode on Ray: each actor holds a shard of the model (see rotation.py)."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from wordkiln.data.counts.rows import no_pairs
from wordkiln.distributed.actors import Group, Peer
from wordkiln.distributed.agreement import agreed_kernels
from wordkiln.distributed.cluster import Cluster, ClusterSchedule
from wordkiln.distributed.rotation import SIDES, Layout, Shard, usable_shards
from wordkiln.distributed.session import import_ray
from wordkiln.distributed.text import RemoteIds
from wordkiln.engine.blocks import BlockJob, Examples, Share
from wordkiln.engine.job import Tally
from wordkiln.engine.weights import AnyWeights
from wordkiln.io.spool import Spilled
from wordkiln.runtime.blocks import Tallies
from wordkiln.runtime.memory import Floats, aligned_zeros
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

Place = tuple[int, int]  # a side, and a bucket

_BUCKETS_AT_ONCE = 4  # on their way between the driver and the shards


class ShardActor(Peer):
    def prepare(
        self,
        layout: Layout,
        rows: tuple[int, int],
        kernels: str,
        examples: Examples,
        ids: RemoteIds | None,
    ) -> int:
        os.environ["WORDKILN_SIMD"] = kernels
        self._examples, self._pool = examples, Pool(layout.threads)
        self.shard = Shard(self.number, layout, rows, self)
        share = Share(layout.threads, self.number, layout.shards, self.shard.from_all)
        return examples.prepare(ids.assembled() if ids else None, share)

    def load(self, side: int, bucket: int, rows: Floats) -> None:
        self.shard.bucket(side, bucket)[:] = rows

    def unload(self, side: int, bucket: int) -> Floats:
        return self.shard.bucket(side, bucket)

    def train(self, steps_before: int, epoch: int, step: int) -> Tallies:
        with self.turn_after(steps_before):
            return self.shard.step(self._examples.binder(epoch, step, self._pool), self._pool)


class Shards(Cluster):
    """The snapshot lies in temporary files, one for each bucket, and so takes no memory."""

    advice = "raise shards"

    def __init__(
        self,
        examples: Examples,
        dealt: list[Floats],
        ids: RemoteIds | None,
        shards: int,
        workers: int | None,
    ) -> None:
        super().__init__()
        self.shape = buckets, _, _ = dealt[0].shape
        self._shards, self._workers = usable_shards(shards, buckets), workers
        self.snapshot = {(s, b): Spilled(dealt[s][b]) for s in SIDES for b in range(buckets)}
        self._for_shards = import_ray().put(examples), import_ray().put(ids)
        self._kernels: str | None = None

    def new_group(self) -> Group:
        most_threads = self.shape[0] // self._shards  # a thread needs a bucket to itself
        return Group(ShardActor, "shard", self._shards, self._workers, most_threads)

    def prepare(self, group: Group) -> None:
        self._kernels = agreed_kernels(group.machines(), self._kernels)
        layout = Layout(self.shape[0], self._shards, group.threads)
        setting = layout, self.shape[1:], self._kernels, *self._for_shards
        self.work = sum(group.results([actor.prepare.remote(*setting) for actor in group.actors]))
        if not self.work:
            raise no_pairs()
        for _ in self.for_buckets(
            group, lambda actor, place: actor.load.remote(*place, self.snapshot[place][:])
        ):
            pass

    def for_buckets(
        self, group: Group, call: Callable[[Any, Place], Any]
    ) -> Iterator[tuple[Place, Any]]:
        """Each place, with the result of a call to the actor that owns it."""
        places = list(self.snapshot)
        for start in range(0, len(places), _BUCKETS_AT_ONCE):
            some = places[start : start + _BUCKETS_AT_ONCE]
            calls = [call(group.actors[place[1] % self._shards], place) for place in some]
            yield from zip(some, group.results(calls), strict=True)


class ShardSchedule(ClusterSchedule[AnyWeights]):
    cluster: Shards

    def __init__(self, job: BlockJob[AnyWeights], cluster: Shards, seconds: float) -> None:
        super().__init__(cluster, seconds)
        self.job, self.plan = job, replace(job.plan, length=cluster.run(lambda _: cluster.work))

    def validation_loss(self, weights: AnyWeights, data: Any, pool: Pool) -> float:
        return self.job.validation_loss(weights, data, pool)

    def weights(self) -> AnyWeights:
        self._take_snapshot()
        dealt = [aligned_zeros(*self.cluster.shape) for _ in SIDES]
        for (side, bucket), rows in self.cluster.snapshot.items():
            dealt[side][bucket] = rows[:]
        return self.job.gather(dealt)

    def _fetch_snapshot(self, group: Group) -> None:
        buckets = self.cluster.for_buckets(group, lambda actor, place: actor.unload.remote(*place))
        self.cluster.snapshot = {place: Spilled(rows) for place, rows in buckets}

    def _account(self, epoch: int, number: int, results: list[Any], progress: Progress) -> Tally:
        # Each block's tally comes from one shard, so this adds up in the local order.
        loss, count = np.sum(results, axis=0).sum(axis=(0, 1)).tolist()
        progress.advance(self.job.work_in(epoch, number) or int(count), loss, count)
        return loss, count
