"""The training loop: epochs, progress, early stopping and checkpoints."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Generic

import numpy as np

from wordkiln.data.encoding.encoded import Encoded
from wordkiln.engine.checkpoint import Checkpoint, Position
from wordkiln.engine.state import Epoch
from wordkiln.engine.trainer import Trainer
from wordkiln.engine.weights import AnyWeights
from wordkiln.errors import CorpusError, DivergenceError, warn
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool


@dataclass(frozen=True)
class Loop(Generic[AnyWeights]):
    """`run` drives `trainer` from `position`, which it moves along, to the end."""

    trainer: Trainer[AnyWeights]
    position: Position[AnyWeights]
    workers: int | None = None
    show_progress: bool | None = None
    after_epoch: Callable[[AnyWeights, Sequence[Epoch]], None] | None = None
    checkpoint: Checkpoint | None = None
    held_out: Encoded | None = None
    patience: int | None = None

    def run(self) -> AnyWeights:
        trainer, position = self.trainer, self.position
        with closing(trainer), Pool(self.workers) as pool:
            if self.held_out and not position.epoch:
                # Text that cannot be scored fails now, not after the first epoch.
                trainer.validation_loss(trainer.weights(), self.held_out, pool)
            done = int(trainer.work * (position.epoch + position.step / trainer.steps))
            total = trainer.work * trainer.epochs
            with Progress(self.show_progress, total, trainer.unit, done) as progress:
                while position.epoch < trainer.epochs and not self._out_of_patience():
                    progress.begin(f"epoch {position.epoch + 1}/{trainer.epochs}")
                    self._train_epoch(pool, progress)
            self._require_examples()
            weights = (position.best or self._sound_weights()).finished()
        position.finished, position.best = True, None
        if self.checkpoint:
            self.checkpoint.save(position, weights)
        return weights

    def _train_epoch(self, pool: Pool, progress: Progress) -> None:
        trainer, position, started = self.trainer, self.position, time.perf_counter()
        while position.step < trainer.steps:
            loss, count = trainer.step(position.epoch, position.step, pool, progress)
            position.add_step(loss, count)
            if not math.isfinite(loss):
                raise self._diverged(f"the loss became {loss}")
            more = position.step < trainer.steps
            if more and self.checkpoint and self.checkpoint.is_due() and trainer.pause():
                self.checkpoint.save(position, self._sound_weights())
        mean = position.end_epoch()
        if mean > trainer.worst_loss:
            raise self._diverged(f"the loss rose to {mean:.3g}")
        self._record(mean, time.perf_counter() - started, pool)

    def _record(self, loss: float, seconds: float, pool: Pool) -> None:
        history = self.position.history
        if not (self.after_epoch or self.held_out or self.checkpoint):
            history.append(Epoch(len(history), loss, None, seconds))
            return  # fetching the weights can take long
        weights, held_out = self._sound_weights(), self.held_out
        validation_loss = (
            self.trainer.validation_loss(weights, held_out, pool) if held_out else None
        )
        history.append(Epoch(len(history), loss, validation_loss, seconds))
        if self.patience and not self._epochs_since_best():
            self.position.best = weights.copy()
        if self.checkpoint:
            self.checkpoint.save(self.position, weights)
        if self.after_epoch:
            self.after_epoch(weights, history)

    def _require_examples(self) -> None:
        """An epoch without examples has a loss of NaN."""
        history, epochs = self.position.history, self.position.epoch
        if all(math.isnan(epoch.loss) for epoch in history[-epochs:]):
            cause = (
                "There was nothing to train on: no sentence has two words of the vocabulary. "
                "Give each sentence as one line or list, or lower min_count."
            )
            if len(history) == epochs:
                raise CorpusError(cause)
            warn(f"{cause} Only the counts were updated.")

    def _epochs_since_best(self) -> int:
        losses = [epoch.validation_loss or math.inf for epoch in self.position.history]
        return len(losses) - 1 - int(np.argmin(losses)) if losses else 0

    def _out_of_patience(self) -> bool:
        return self._epochs_since_best() >= (self.patience or math.inf)

    def _sound_weights(self) -> AnyWeights:
        weights = self.trainer.weights()
        if not weights.are_finite():
            raise self._diverged("the weights overflowed")
        return weights

    def _diverged(self, sign: str) -> DivergenceError:
        advice = f" Lower alpha, which is {self.trainer.alpha:g}." if self.trainer.alpha else ""
        return DivergenceError(f"Training diverged: {sign}.{advice}")
