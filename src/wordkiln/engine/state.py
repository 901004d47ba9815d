"""All that a trained model is, and how that goes into a file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic

from wordkiln.data.pipeline import Pipeline
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.weights import AnyWeights
from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.io.pickling import public


@public()
@dataclass(frozen=True)
class Epoch:
    """One entry of a model's `history`.

    Attributes:
        number: Its index in the history.
        loss: The mean loss of its examples.
        validation_loss: The loss on the validation data, or None if there is none.
        seconds: How long it took. This is not saved, so that files are reproducible.
    """

    number: int
    loss: float
    validation_loss: float | None = None
    seconds: float | None = field(default=None, compare=False)


@dataclass(frozen=True, eq=False)
class Setup:
    """The part of a model that is settled before training begins."""

    kind: str  # the model's class
    options: Mapping[str, Any]  # those that a file records
    chosen: frozenset[str]  # the options that were left at None, and then chosen from the data
    vocabulary: Vocabulary
    pipeline: Pipeline | None

    def with_weights(self, weights: AnyWeights, history: Iterable[Epoch]) -> "State[AnyWeights]":
        setup = self.kind, self.options, self.chosen, self.vocabulary, self.pipeline
        return State(*setup, weights, tuple(history))


@dataclass(frozen=True, eq=False)
class State(Setup, Generic[AnyWeights]):
    """It never changes: an update makes a new one, and a failed update leaves the old one."""

    weights: AnyWeights
    history: tuple[Epoch, ...]
    derived: dict[str, Any] = field(default_factory=dict, init=False, repr=False)  # a cache

    def contents(self) -> tuple[dict[str, Any], Arrays]:
        """The metadata and the arrays of the model's file."""
        metadata = {
            "options": dict(self.options),
            "chosen": sorted(self.chosen),
            "history": [[epoch.loss, epoch.validation_loss] for epoch in self.history],
            **self.weights.metadata(),
        }
        arrays = {**self.vocabulary.to_arrays(), **self.weights.arrays()}
        if self.pipeline:
            entries, pipeline_arrays = self.pipeline.contents()
            metadata.update(entries)
            arrays.update(pipeline_arrays)
        return metadata, arrays


def read_history(file: KilnFile) -> list[Epoch]:
    losses, pickled = file.metadata["history"], file.metadata.get("unsaved", {})
    times = pickled.get("seconds", [None] * len(losses))
    return [
        Epoch(number, float(loss), None if held_out is None else float(held_out), times[number])
        for number, (loss, held_out) in enumerate(losses)
    ]
