"""The fast mode on Ray: each actor holds the model and a part of the text (see exchange.py)."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import fork_seed
from wordkiln.data.labelled import Label, LabelledText
from wordkiln.data.vocabulary import Vocabulary, merged_counts
from wordkiln.distributed.actors import Group, Peer
from wordkiln.distributed.agreement import require_same_software
from wordkiln.distributed.cluster import Cluster, ClusterSchedule
from wordkiln.distributed.counting import WordCounts, all_counts, owned_counts
from wordkiln.distributed.exchange import Replica, Rounds
from wordkiln.distributed.parts import Part, Parts, Text, words_of
from wordkiln.distributed.session import caught_warnings, import_ray
from wordkiln.distributed.transport import Collective
from wordkiln.engine.job import ChunkJob, Tally, total
from wordkiln.engine.plan import Plan
from wordkiln.engine.weights import AnyWeights
from wordkiln.errors import ClusterError, warn
from wordkiln.limits import MAX_WORKERS
from wordkiln.models.base import Model, job_of
from wordkiln.models.options import configured
from wordkiln.models.run import Task
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool


@dataclass(frozen=True, eq=False)
class Counts:
    """What a `CountedText` and a `CountedLabels` have beside words: of one part, or of several."""

    n_sentences: int
    labels: list[Label]
    label_counts: NDArray[np.int64]
    has_one_label_each: bool
    is_plain: bool

    @classmethod
    def of(cls, data: Text) -> Counts:
        sentences = words_of(data).n_sentences
        if not isinstance(data, LabelledText):
            return cls(sentences, [], np.zeros(0, np.int64), True, True)
        return cls(
            sentences, data.labels, data.label_counts, data.has_one_label_each, data.is_plain
        )

    def __add__(self, other: Counts) -> Counts:
        return Counts(
            self.n_sentences + other.n_sentences,
            *merged_counts(self.labels, self.label_counts, other.labels, other.label_counts)[:2],
            self.has_one_label_each and other.has_one_label_each,
            self.is_plain and other.is_plain,
        )


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that another machine needs to build a model's job, beside weights and data."""

    model_class: type[Model[Any]]
    options: dict[str, Any]  # with none left open
    vocabulary: Vocabulary
    replicas: int

    @classmethod
    def of(cls, settled: Model[Any], task: Task[Any]) -> Recipe:
        return cls(type(settled), settled.options, task.vocabulary, task.replicas)

    def job(self, weights: Any, data: Any, number: int) -> ChunkJob[Any]:
        """That of replica `number`, which draws random numbers of its own."""
        seed = fork_seed(self.options["seed"], number) % 2**63
        model = configured(self.model_class, self.options | {"seed": seed})
        task: Task[Any] = Task(data, self.vocabulary, None, replicas=self.replicas)
        return cast(ChunkJob[Any], job_of(model, task, weights))


class ReplicaActor(Peer):
    def read(self, part: Part) -> tuple[int, int, str | None, list[str]]:
        """The part's tokens, its checksum, its tokenizer and any warnings."""
        with caught_warnings() as notes:
            self._text, tokenizer = part(self.threads)
        return words_of(self._text).n_tokens, self._text.checksum(), tokenizer, notes

    def counts(self, replicas: int) -> tuple[WordCounts, Counts]:
        peers = Collective(self, "counts", self.number, replicas)
        return owned_counts(words_of(self._text), peers), Counts.of(self._text)

    def measure(self, function: Callable[[Any], Any]) -> Any:
        return function(self._text)

    def prepare(self, rounds: Rounds, recipe: Recipe, weights: Any) -> Plan:
        job = recipe.job(weights.copy(), self._text, self.number)
        self.replica = Replica(self.number, rounds, job, self, Pool(self.threads))
        return job.plan

    def train(self, steps_before: int, epoch: int, step: int) -> Tally:
        with self.turn_after(steps_before):
            return self.replica.step(epoch, step)

    def settled_weights(self) -> Any:
        self.replica.settle()
        return None if self.number else self.replica.job.weights().mapped(np.ascontiguousarray)


class Replicas(Cluster):
    advice = "use fewer replicas on each node, or shards"

    def __init__(self, parts: Parts, workers: int | None) -> None:
        super().__init__()
        self.parts, self._workers = parts, workers
        self.checksums: list[int] = []
        self.training: tuple[Rounds, Recipe] | None = None
        self.snapshot: Any = None

    def new_group(self) -> Group:
        self.parts.restore()
        return Group(ReplicaActor, "replica", self.parts.count, self._workers, MAX_WORKERS)

    def prepare(self, group: Group) -> None:
        require_same_software(group.machines())
        while True:
            readers = zip(group.actors, self.parts.each, strict=True)
            found = group.results([actor.read.remote(part) for actor, part in readers])
            sizes, checksums, tokenizers, notes = map(list, zip(*found, strict=True))
            if self.checksums or self.parts.accept(sizes, tokenizers):
                break
        if not self.checksums:
            for note in dict.fromkeys(note for own in notes for note in own):
                warn(note)
            self.checksums = checksums
        if checksums != self.checksums:
            raise ClusterError("A worker was lost, and the text has changed since it was read.")
        if self.training:
            self.hand_out(group)

    def hand_out(self, group: Group) -> list[Plan]:
        assert self.training
        setting = [import_ray().put(each) for each in (*self.training, self.snapshot)]
        return group.results([actor.prepare.remote(*setting) for actor in group.actors])

    def on_all(self, method: str, *arguments: Any) -> list[Any]:
        def call(group: Group) -> list[Any]:
            return group.results([getattr(a, method).remote(*arguments) for a in group.actors])

        return self.run(call)


class SpreadText:
    """The counts of a text that stays with the replicas: a `CountedText` and a `CountedLabels`."""

    def __init__(self, cluster: Replicas) -> None:
        self._cluster, self.text = cluster, self
        words, others = zip(*cluster.on_all("counts", cluster.parts.count), strict=True)
        found: Counts = reduce(add, others)
        (self.types, self.counts, _), self.n_sentences = all_counts(words), found.n_sentences
        self.labels, self.label_counts = found.labels, found.label_counts.copy()
        self.has_one_label_each, self.is_plain = found.has_one_label_each, found.is_plain
        self.n_tokens = int(self.counts.sum())

    def checksum(self) -> int:
        return zlib.crc32(np.array(self._cluster.checksums, np.int64).data)

    def each(self, function: Callable[[Any], Any]) -> list[Any]:
        """What the function returns for each replica's part."""
        return self._cluster.on_all("measure", function)


class ReplicaSchedule(ClusterSchedule[AnyWeights]):
    cluster: Replicas

    def __init__(
        self,
        cluster: Replicas,
        recipe: Recipe,
        weights: AnyWeights,
        ids: int,
        seconds: float,
    ) -> None:
        super().__init__(cluster, seconds)
        self._recipe, rounds = recipe, Rounds(recipe.replicas, recipe.options["epochs"], ids)
        cluster.training, cluster.snapshot = (rounds, recipe), weights.mapped(np.ascontiguousarray)
        plans = cluster.run(cluster.hand_out)
        self.plan = replace(plans[0], length=sum(plan.length for plan in plans), steps=rounds.steps)

    def weights(self) -> AnyWeights:
        self._take_snapshot()
        weights: AnyWeights = self.cluster.snapshot
        return weights

    def validation_loss(self, weights: AnyWeights, data: Any, pool: Pool) -> float:
        return self._recipe.job(weights, data, 0).validation_loss(weights, data, pool)

    def _fetch_snapshot(self, group: Group) -> None:
        calls = [actor.settled_weights.remote() for actor in group.actors]
        self.cluster.snapshot = group.results(calls)[0].copy()  # out of Ray's store

    def _account(self, epoch: int, number: int, results: list[Any], progress: Progress) -> Tally:
        before, after = (
            self.plan.length * steps // self.plan.steps for steps in (number, number + 1)
        )
        progress.advance(after - before, *(tally := total(results)))
        return tally
