"""Replicas as threads of one process, with the real exchange: to study many on a small machine."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

import numpy as np

from wordkiln.distributed.driver import options_for
from wordkiln.distributed.exchange import Replica, Rounds
from wordkiln.distributed.parts import Text, split, words_of
from wordkiln.distributed.replicas import Recipe
from wordkiln.engine.job import Schedule, Tally, total
from wordkiln.models.base import Model, data_of, learn, source_of
from wordkiln.models.run import Run, Task
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

Mailboxes = list[dict[Hashable, SimpleQueue[Any]]]

_PATIENCE_SECONDS = 120  # for a peer, which may have failed


class Queues:
    """A `Transport` between threads."""

    def __init__(self, boxes: Mailboxes, number: int) -> None:
        self._boxes, self._own = boxes, boxes[number]

    def send(self, peers: Sequence[int], tag: Hashable, message: Any) -> None:
        copy = message.copy() if isinstance(message, np.ndarray) else message  # shards reuse theirs
        for peer in peers:
            self._boxes[peer].setdefault(tag, SimpleQueue()).put(copy)

    def take(self, tag: Hashable) -> Any:
        message = self._own.setdefault(tag, SimpleQueue()).get(timeout=_PATIENCE_SECONDS)
        del self._own[tag]
        return message


class _Threads(Schedule[Any]):
    def __init__(self, recipe: Recipe, weights: Any, text: Text) -> None:
        count, self._stack = recipe.replicas, ExitStack()
        rounds = Rounds(count, recipe.options["epochs"], len(words_of(text).ids))
        boxes: Mailboxes = [{} for _ in range(count)]
        parts = list(split(text, count))

        def start(number: int) -> Replica:
            job, pool = recipe.job(weights.copy(), parts[number], number), Pool(1)
            return Replica(
                number, rounds, job, Queues(boxes, number), self._stack.enter_context(pool)
            )

        self.replicas = _on_all(start, range(count))
        self.plan = replace(self.replicas[0].job.plan, steps=rounds.steps)

    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        return total(_on_all(lambda replica: replica.step(epoch, number), self.replicas))

    def weights(self) -> Any:
        _on_all(Replica.settle, self.replicas)
        return self.replicas[0].job.weights()

    def validation_loss(self, weights: Any, data: Any, pool: Pool) -> float:
        return self.replicas[0].job.validation_loss(weights, data, pool)

    def close(self) -> None:
        self._stack.close()


def _on_all(action: Callable[[Any], Any], machines: Sequence[Any]) -> list[Any]:
    with ThreadPoolExecutor(len(machines)) as threads:
        calls = [threads.submit(action, machine) for machine in machines]
        for call in as_completed(calls):  # the first error is the cause, and the others time out
            call.result()
        return [call.result() for call in calls]


def simulate(model: Model[Any], replicas: int) -> list[Replica]:
    """Train the model as that many replicas would, and return them."""
    options, made = options_for(model, "replicas"), list[Replica]()

    def make_schedule(settled: Model[Any], task: Task[Any], weights: Any) -> _Threads:
        schedule = _Threads(Recipe.of(settled, task), weights, task.data)
        made.extend(schedule.replicas)
        return schedule

    learn(model, *data_of(model, source_of(model)), Run(replicas=replicas), options, make_schedule)
    return made
