"""Models that learn word vectors, and those among them that can start from given ones."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.weights import AnyWeights, Mask, WarmStart
from wordkiln.errors import OptionError, OptionTypeError, UnknownWordError, did_you_mean
from wordkiln.formats.keys import Key
from wordkiln.limits import MAX_VECTOR_SIZE
from wordkiln.models.base import Model, per_state
from wordkiln.models.options import option
from wordkiln.models.run import Data, Task
from wordkiln.runtime.checks import OneOf, Whole
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.keyed import KeyedVectors, keyed, table_of
from wordkiln.vectors.lookup import as_vectors
from wordkiln.vectors.table import Ngrams, Table

_TOKENS_BEHIND_INIT = 2_000_000


@dataclass(eq=False, repr=False, kw_only=True)
class VectorModel(Model[AnyWeights]):
    """Its weights save the matrix of `.wv` as "vectors", so its file also opens as vectors."""

    vector_size: int = option(100, Whole(1, MAX_VECTOR_SIZE), "The dimensions of a vector.")

    @property
    @per_state
    def wv(self) -> KeyedVectors:
        """The word vectors."""
        return self._keyed(self._trained.weights.arrays()["vectors"], self._ngrams())

    def embedding(self, kind: str = "input") -> KeyedVectors:
        """Return one of the model's sets of word vectors.

        Args:
            kind: The "input" vectors, the "output" (context) vectors, their "mean", or both side by
                side ("concat").

        Returns:
            The vectors.

        Raises:
            NotTrainedError: The model has not been trained.
            OptionError: The model has no output vector for each word, and `kind` needs one.
        """
        OneOf("input", "output", "mean", "concat")("kind", kind)
        inputs, outputs = self._sides()
        if kind == "input":
            return self._keyed(inputs)
        if outputs is None:
            raise OptionError(f"This {type(self).__name__} has no output vector for each word.")
        if kind == "output":
            return self._keyed(outputs)
        return self._keyed(
            np.hstack([inputs, outputs]) if kind == "concat" else (inputs + outputs) / 2
        )

    def _keyed(self, matrix: Floats, ngrams: Ngrams | None = None) -> KeyedVectors:
        words, pipeline = self._trained.vocabulary, self._trained.pipeline
        return keyed(Table(words.keys, self._lasting(matrix), pipeline, words.counts, ngrams))

    def _lasting(self, matrix: Floats) -> Floats:
        """A callback sees the weights that training goes on with, so it gets a copy."""
        return matrix.copy() if self._training else matrix

    # Hooks

    def _sides(self) -> tuple[Floats, Floats | None]:
        """Each word's input vector, and its output vector if it has one."""
        arrays = self._trained.weights.arrays()
        return arrays["vectors"], arrays.get("output")

    def _ngrams(self) -> Ngrams | None:
        """What gives unknown words their vectors."""
        return None


def _vectors(name: str, value: object) -> KeyedVectors:
    return as_vectors(value, name)


def _words(name: str, value: Any) -> tuple[Key, ...]:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise OptionTypeError(f"{name} must be a list of words, not {value!r}.")
    return tuple(value)


@dataclass(eq=False, repr=False, kw_only=True)
class WarmStartModel(VectorModel[AnyWeights]):
    init: KeyedVectors | None = option(None, _vectors, "Start from these vectors.", saved=False)
    freeze: Iterable[Key] = option((), _words, "Words whose vectors stay as given.", saved=False)

    def _check_options(self) -> None:
        super()._check_options()
        if self.init is not None and self.vector_size not in (None, self.init.vector_size):
            raise OptionError(
                f"init has {self.init.vector_size} dimensions, and vector_size is "
                f"{self.vector_size}. Pass vector_size={self.init.vector_size}."
            )
        for word in self.freeze:
            if self.init is None:
                raise OptionError("freeze keeps vectors from init as they are. Pass init= too.")
            if word not in self.init:
                raise UnknownWordError(
                    f"freeze names {word!r}, which is not in init." + did_you_mean(word, self.init)
                )

    def _vocabulary_for(
        self, data: Data, known: Vocabulary, required: Sequence[Key] = ()
    ) -> Vocabulary:
        if self.init is None or len(known):
            return super()._vocabulary_for(data, known, required)
        init = table_of(self.init)
        words = super()._vocabulary_for(data, known, [*required, *init.keys])
        evidence, rows = words.counts.astype(np.float64), words.indexes_of(init.keys)
        # Vectors that come without counts are taken to stem from text like this one.
        guess = (evidence[rows] + 1) * _TOKENS_BEHIND_INIT / (evidence[rows] + 1).sum()
        evidence[rows] += guess if init.counts is None else np.maximum(init.counts, 1)
        return replace(words, adjusted_counts=evidence)

    def _checksums(self) -> dict[str, int]:
        if self.init is None:
            return {"init": 0, "freeze list": 0}
        init = table_of(self.init)
        frozen = np.unique([init.index[word] for word in self.freeze]).astype(np.int64)
        return {
            "init": zlib.crc32(init.matrix.data, zlib.crc32(ascii(init.keys).encode())),
            "freeze list": zlib.crc32(frozen.data, len(frozen)),
        }

    def _held(self, task: Task[AnyWeights], frozen: Mask | None) -> NDArray[np.bool_] | None:
        """The words whose vectors this run must not change, if there are any."""
        held = np.zeros(len(task.vocabulary), bool) if frozen is None else frozen != 0
        held[task.vocabulary.indexes_of(task.held)] = True
        return held if held.any() else None

    def _warm_start(self, task: Task[AnyWeights]) -> WarmStart:
        """`init` counts only in the first training. What is frozen then stays so."""
        frozen: Mask = np.zeros(len(task.vocabulary), np.uint8)
        rows, vectors = np.zeros(0, np.int32), np.zeros((0, self.vector_size), np.float32)
        if task.previous:
            before = task.previous.weights.arrays().get("frozen", frozen[:0])
            frozen[: len(before)] = before
        elif self.init is not None:
            rows, vectors = task.vocabulary.indexes_of(table_of(self.init).keys), self.init.vectors
            frozen[task.vocabulary.indexes_of(list(self.freeze))] = 1
        return WarmStart(rows, vectors, frozen if frozen.any() else None)
