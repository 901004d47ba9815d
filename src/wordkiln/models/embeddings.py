"""Models that learn word vectors, and those among them that can start from given ones."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import OptionError, OptionTypeError, UnknownWordError, did_you_mean
from wordkiln.formats.keys import Key
from wordkiln.limits import MAX_VECTOR_SIZE
from wordkiln.models.base import Model
from wordkiln.models.options import option
from wordkiln.runtime.checks import OneOf, Whole
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.keyed import KeyedVectors


@dataclass(eq=False, repr=False, kw_only=True)
class VectorModel(Model):
    """`_arrays["vectors"]` is the matrix of `.wv`, so a model file also opens as vectors."""

    vector_size: int = option(100, Whole(1, MAX_VECTOR_SIZE), "The dimensions of a vector.")

    @property
    def wv(self) -> KeyedVectors:
        """The word vectors."""
        self._require_trained()
        cache = self._cache
        if "wv" not in cache:
            cache["wv"] = self._word_vectors()
        vectors: KeyedVectors = cache["wv"]
        return vectors

    def embedding(self, kind: str = "input") -> KeyedVectors:
        """The "input" or the "output" (context) vectors, their "mean", or both ("concat")."""
        OneOf("input", "output", "mean", "concat")("kind", kind)
        self._require_trained()
        if kind == "input":
            return self._keyed(self._input_matrix())
        if kind == "output":
            return self._keyed(self._output_matrix())
        both = self._input_matrix(), self._output_matrix()
        return self._keyed(np.hstack(both) if kind == "concat" else (both[0] + both[1]) / 2)

    def _keyed(self, matrix: Floats) -> KeyedVectors:
        words = self._vocabulary
        return KeyedVectors._adopt(words.keys, self._settled(matrix), self._pipeline, words.counts)

    def _settled(self, matrix: Floats) -> Floats:
        """The matrix, contiguous, and safe from training that is under way."""
        return matrix.copy() if self._training else np.ascontiguousarray(matrix)

    # Hooks

    def _word_vectors(self) -> KeyedVectors:
        return self._keyed(self._arrays["vectors"])

    def _input_matrix(self) -> Floats:
        return self._arrays["vectors"]

    def _output_matrix(self) -> Floats:
        if "output" not in self._arrays:
            raise OptionError(f"This {type(self).__name__} has no output vector for each word.")
        return self._arrays["output"]


def _vectors(name: str, value: object) -> KeyedVectors:
    if not isinstance(value, KeyedVectors):
        raise OptionTypeError(f"{name} must be KeyedVectors. KeyedVectors.load opens a file.")
    return value


def _words(name: str, value: Any) -> tuple[Key, ...]:
    if isinstance(value, KeyedVectors):
        value = value.index_to_key
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise OptionTypeError(f"{name} must be a list of words, not {value!r}.")
    return tuple(value)


@dataclass(eq=False, repr=False, kw_only=True)
class WarmStartModel(VectorModel):
    """`_arrays["frozen"]`, if there is one, marks the words whose vectors must not change."""

    init: KeyedVectors | None = option(None, _vectors, "Start from these vectors.", saved=False)
    freeze: Iterable[Key] = option((), _words, "Words whose vectors stay as given.", saved=False)

    def _check_options(self) -> None:
        if self.init is not None and self.init.vector_size != self.vector_size:
            raise OptionError(
                f"init has {self.init.vector_size} dimensions, and vector_size is "
                f"{self.vector_size}. Pass vector_size={self.init.vector_size}."
            )
        for word in self.freeze:
            if self.init is None:
                raise OptionError("freeze keeps vectors from init as they are. Pass init= too.")
            if word not in self.init.key_to_index:
                raise UnknownWordError(
                    f"freeze names {word!r}, which is not in init."
                    + did_you_mean(word, self.init.index_to_key)
                )

    def _required_keys(self) -> Sequence[Key]:
        return () if self.init is None or self._arrays else self.init.index_to_key

    def _copy_init(self, matrix: Floats) -> NDArray[np.int32]:
        """Before the first training, write `init` into its words' rows. Returns those rows."""
        rows = self._vocabulary.indexes_of(self._required_keys())
        if self.init is not None and len(rows):
            matrix[rows] = self.init.vectors
        return rows

    def _grown_frozen(self) -> dict[str, NDArray[np.uint8]]:
        """The "frozen" entry of the grown arrays, or no entry if no word is frozen."""
        frozen = np.zeros(len(self._vocabulary), np.uint8)
        frozen[self._vocabulary.indexes_of(list(self.freeze))] = 1
        if "frozen" in self._arrays:
            frozen[: len(self._arrays["frozen"])] = self._arrays["frozen"]
        return {"frozen": frozen} if frozen.any() else {}
