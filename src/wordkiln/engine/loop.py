"""The training loop, which yields events, and `Fit`, which validates and saves as they come."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np

from wordkiln.engine.checkpoint import Checkpoint, Position
from wordkiln.engine.job import Schedule
from wordkiln.engine.plan import Plan
from wordkiln.engine.state import Epoch
from wordkiln.engine.weights import AnyWeights
from wordkiln.errors import CorpusError, DivergenceError, warn
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool


class StepEnded:
    """A step has ended, and its epoch has more."""


@dataclass(frozen=True)
class EpochEnded:
    """No thread is training, so the schedule's weights may be read."""

    loss: float  # summed over the examples
    count: float
    seconds: float

    @property
    def mean_loss(self) -> float:
        return self.loss / self.count if self.count else math.nan


def events(
    schedule: Schedule[Any], position: Position[Any], pool: Pool, progress: Progress
) -> Iterator[StepEnded | EpochEnded]:
    """Train from `position`, which moves along, until the plan ends or the caller stops asking."""
    plan = schedule.plan
    while position.epoch < plan.epochs:
        progress.begin(f"epoch {position.epoch + 1}/{plan.epochs}")
        started = time.perf_counter()
        while position.step < plan.steps:
            loss, count = schedule.step(position.epoch, position.step, pool, progress)
            position.add_step(loss, count)
            if not math.isfinite(loss):
                raise _diverged(plan, f"the loss became {loss}")
            if position.step < plan.steps:
                yield StepEnded()
        yield EpochEnded(*position.end_epoch(), time.perf_counter() - started)


def finite_weights(schedule: Schedule[AnyWeights]) -> AnyWeights:
    weights = schedule.weights()
    if not weights.are_finite():
        raise _diverged(schedule.plan, "the weights overflowed or hold NaN")
    return weights


def _diverged(plan: Plan, sign: str) -> DivergenceError:
    advice = f" Lower alpha, which is {plan.alpha:g}." if plan.alpha else ""
    return DivergenceError(f"Training diverged: {sign}.{advice}")


@dataclass(frozen=True)
class Fit(Generic[AnyWeights]):
    """A whole run: the history, validation, early stopping, checkpoints and callbacks."""

    schedule: Schedule[AnyWeights]
    position: Position[AnyWeights]
    workers: int | None = None
    show_progress: bool | None = None
    after_epoch: Callable[[AnyWeights, Sequence[Epoch]], None] | None = None
    checkpoint: Checkpoint | None = None
    held_out: Any = None
    patience: int | None = None
    finish: Callable[[AnyWeights], AnyWeights] = lambda weights: weights

    def run(self) -> AnyWeights:
        schedule, position = self.schedule, self.position
        with closing(schedule), Pool(self.workers) as pool:
            if self.held_out is not None and not position.epoch:
                # Text that cannot be scored fails now, not after the first epoch.
                schedule.validation_loss(schedule.weights(), self.held_out, pool)
            self._train(pool)
            self._require_examples()
            weights = (position.best or finite_weights(schedule)).finished()
            weights = self.finish(weights)  # while replicas still hold their texts
        position.finished, position.best = True, None
        if self.checkpoint:
            self.checkpoint.save(position, weights)
        return weights

    def _train(self, pool: Pool) -> None:
        if self._is_out_of_patience():
            return
        schedule, position, plan = self.schedule, self.position, self.schedule.plan
        done = int(plan.length * (position.epoch + position.step / plan.steps))
        with Progress(self.show_progress, plan.length * plan.epochs, plan.unit, done) as progress:
            for event in events(schedule, position, pool, progress):
                if isinstance(event, EpochEnded):
                    self._record(event, pool)
                    if self._is_out_of_patience():
                        break
                elif self.checkpoint and self.checkpoint.is_due() and schedule.pause():
                    self.checkpoint.save(position, finite_weights(schedule))

    def _record(self, epoch: EpochEnded, pool: Pool) -> None:
        history, schedule, loss = self.position.history, self.schedule, epoch.mean_loss
        if loss > schedule.plan.worst_loss:
            raise _diverged(schedule.plan, f"the loss rose to {loss:.3g}")
        if not (self.after_epoch or self.checkpoint) and self.held_out is None:
            history.append(Epoch(len(history), loss, None, epoch.seconds))
            return  # fetching the weights can take long
        weights, held_out_loss = finite_weights(schedule), None
        if self.held_out is not None:
            held_out_loss = schedule.validation_loss(weights, self.held_out, pool)
        history.append(Epoch(len(history), loss, held_out_loss, epoch.seconds))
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

    def _is_out_of_patience(self) -> bool:
        return self._epochs_since_best() >= (self.patience or math.inf)
