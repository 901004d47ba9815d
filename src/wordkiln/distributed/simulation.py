"""Replicas as threads of one process, with the real exchange: to study many on a small machine."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from queue import SimpleQueue
from typing import Any

import numpy as np

from wordkiln.distributed.driver import replica_maker
from wordkiln.distributed.exchange import Replica, Rounds
from wordkiln.distributed.parts import Text, split, words_of
from wordkiln.engine.merging import MakeReplica
from wordkiln.engine.trainer import Tally, Trainer, total
from wordkiln.models.base import Model, data_of, learn, source_of
from wordkiln.models.run import Run, Task
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

Mailboxes = list[dict[Hashable, SimpleQueue[Any]]]

_PATIENCE_SECONDS = 600  # for a peer, which may have failed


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


class _Threads(Trainer[Any]):
    def __init__(self, make: MakeReplica, weights: Any, text: Text, count: int) -> None:
        rounds = Rounds(count, make.epochs, len(words_of(text).ids))
        self.epochs, self.steps, self.worst_loss = make.epochs, rounds.steps, make.worst_loss
        self._stack, self.replicas = ExitStack(), list[Replica]()
        boxes: Mailboxes = [{} for _ in range(count)]
        for number, part in enumerate(split(text, count)):
            trainer = make.trainer(weights.copy(), part, number, rounds.in_an_epoch)
            pool = self._stack.enter_context(Pool(1))
            self.replicas.append(Replica(number, rounds, trainer, Queues(boxes, number), pool))

    def _on_all(self, action: Callable[[Replica], Any]) -> list[Any]:
        with ThreadPoolExecutor(len(self.replicas)) as machines:
            return list(machines.map(action, self.replicas))

    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        return total(self._on_all(lambda replica: replica.step(epoch, number)))

    def weights(self) -> Any:
        self._on_all(Replica.settle)
        return self.replicas[0].trainer.weights()

    def close(self) -> None:
        self._stack.close()


def simulate(model: Model[Any], replicas: int) -> list[Replica]:
    """Train the model as that many replicas would, and return them."""
    maker, made = replica_maker(model), list[Replica]()

    def make_trainer(settled: Model[Any], task: Task[Any], weights: Any) -> _Threads:
        text: Any = task.data
        trainer = _Threads(maker(settled, task, weights), weights, text, replicas)
        made.extend(trainer.replicas)
        return trainer

    learn(model, *data_of(model, source_of(model)), Run(replicas=replicas), None, make_trainer)
    return made
