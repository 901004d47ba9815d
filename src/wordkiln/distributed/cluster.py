"""The training loop's view of a cluster: steps, snapshots, and going back after a loss."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from wordkiln.distributed.actors import STEPS_AHEAD, Group
from wordkiln.distributed.session import Lost
from wordkiln.engine.job import Schedule, Tally
from wordkiln.engine.weights import AnyWeights
from wordkiln.errors import ClusterError, warn
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

Result = TypeVar("Result")

_MOST_LOSSES = 5  # in a row, with no new step trained between them


class Cluster(ABC):
    """A group of actors that is started anew, and brought up to date, whenever one of them dies."""

    advice: str  # for workers that run out of memory

    def __init__(self) -> None:
        self.group: Group | None = None
        self.unsaved: list[tuple[int, int]] = []  # (epoch, step) of those since the snapshot
        self.running: deque[list[Any]] = deque()  # each step's calls
        self.losses = self._given = 0

    @abstractmethod
    def new_group(self) -> Group: ...

    @abstractmethod
    def prepare(self, group: Group) -> None:
        """Give new actors their text and the last snapshot."""

    def run(self, action: Callable[[Group], Result]) -> Result:
        while True:
            try:
                if not self.group:
                    self.group = self.new_group()
                    self.prepare(self.group)
                    for epoch, step in self.unsaved:
                        self.group.results(self.give(self.group, epoch, step))
                return action(self.group)
            except Lost as error:
                self.close()
                self.losses += 1
                if self.losses == _MOST_LOSSES:
                    raise ClusterError(
                        f"Workers died {_MOST_LOSSES} times with no progress between. If they run "
                        f"out of memory, {self.advice}. Ray says: {error}"
                    ) from error
                warn(
                    "A worker was lost. New ones repeat the steps since the last snapshot "
                    f"({len(self.unsaved):,})."
                )

    def give(self, group: Group, epoch: int, step: int) -> list[Any]:
        self._given += 1
        return [actor.train.remote(self._given - 1, epoch, step) for actor in group.actors]

    def close(self) -> None:
        if self.group:
            self.group.close()
        self.group, self._given = None, 0
        self.running.clear()


class ClusterSchedule(Schedule[AnyWeights]):
    """The last snapshot of the weights is kept by the driver, so it outlives any nodes."""

    def __init__(self, cluster: Cluster, seconds: float) -> None:
        self.cluster, self._seconds = cluster, seconds
        self._snapshot_at, self._pausing = time.monotonic(), False

    @abstractmethod
    def _fetch_snapshot(self, group: Group) -> None:
        """It must leave the last one whole if it fails."""

    @abstractmethod
    def _account(self, epoch: int, number: int, results: list[Any], progress: Progress) -> Tally:
        """The step's tally, from each actor's result."""

    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        cluster = self.cluster
        if time.monotonic() - self._snapshot_at >= self._seconds and self.pause():
            self._take_snapshot()

        def train(group: Group) -> list[Any]:
            end = min(self.plan.steps, number + (1 if self._pausing else STEPS_AHEAD))
            for later in range(number + len(cluster.running), end):
                cluster.running.append(cluster.give(group, epoch, later))
            return group.results(cluster.running.popleft())

        results = cluster.run(train)
        cluster.unsaved.append((epoch, number))
        cluster.losses = 0
        return self._account(epoch, number, results, progress)

    def pause(self) -> bool:
        self._pausing = bool(self.cluster.running)
        return not self._pausing

    def close(self) -> None:
        self.cluster.close()

    def _take_snapshot(self) -> None:
        assert not self.cluster.running  # the actors would be past the step that the loop is at
        if self.cluster.unsaved:
            self.cluster.run(self._fetch_snapshot)
            self.cluster.unsaved = []
        self._snapshot_at, self._pausing = time.monotonic(), False
