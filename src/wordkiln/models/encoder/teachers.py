"""The kinds of teacher: a transformer, a function, or vectors that were computed before."""

from __future__ import annotations

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wordkiln.engine.weights import random_stream
from wordkiln.errors import OptionError, OptionTypeError
from wordkiln.io.streams import ending_of
from wordkiln.models.encoder.transformer import Transformer
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool


class Teacher(ABC):
    #: By which an update finds it again.
    name: str | None = None
    #: Whether it is also asked about single words, which would cost money at a service.
    teaches_words = False

    @abstractmethod
    def answer(self, rows: Sequence[int], texts: list[str], pool: Pool) -> Floats:
        """A vector for each of the texts, which are those rows of the corpus."""

    def own_words(self) -> list[str]:
        """The words of its own vocabulary, the commonest first."""
        return []

    def checksum(self) -> int:
        return zlib.crc32(ascii(self.name).encode())


class TransformerTeacher(Teacher):
    teaches_words = True

    def __init__(self, name: str) -> None:
        self.name, self._transformer = name, Transformer(name)

    def answer(self, rows: Sequence[int], texts: list[str], pool: Pool) -> Floats:
        return _checked(self._transformer.encode(texts, pool), len(texts))

    def own_words(self) -> list[str]:
        return self._transformer.words()


class FunctionTeacher(Teacher):
    def __init__(self, function: Callable[[list[str]], Any]) -> None:
        self._function = function

    def answer(self, rows: Sequence[int], texts: list[str], pool: Pool) -> Floats:
        return _checked(self._function(texts), len(texts))


class KnownVectors(Teacher):
    """One vector for each text, as an array or a .npy file."""

    def __init__(self, vectors: Any) -> None:
        self._given = vectors

    def rows_to_use(self, n_texts: int, most: int, seed: int) -> list[int]:
        if len(vectors := self._vectors()) != n_texts:
            raise OptionError(
                f"teacher has {len(vectors):,} vectors, and there are {n_texts:,} texts. It needs "
                "one for each row of the corpus, in the same order."
            )
        rows = random_stream(seed, 1).choice(n_texts, min(most, n_texts), replace=False)
        return np.sort(rows).tolist()  # type: ignore[no-any-return]

    def answer(self, rows: Sequence[int], texts: list[str], pool: Pool) -> Floats:
        vectors = self._vectors()
        return _checked([vectors[row] for row in rows], len(rows))

    def checksum(self) -> int:
        vectors = self._vectors()
        some = range(0, len(vectors), 1 + len(vectors) // 1000)
        return zlib.crc32(_checked([vectors[row] for row in some], len(some)).data)

    def _vectors(self) -> Any:
        if isinstance(self._given, Path):
            try:
                self._given = np.load(self._given.expanduser(), mmap_mode="r")
            except (OSError, ValueError, EOFError) as error:
                raise OptionError(f"Cannot read the teacher's vectors: {error}") from error
        elif hasattr(self._given, "to_numpy"):  # a data frame, or one of its columns
            self._given = self._given.to_numpy()
        return self._given


def teacher_of(given: Any) -> Teacher | None:
    """Nothing is fetched or read yet."""
    if given is None:
        return None
    if isinstance(given, str | os.PathLike):
        name = os.fspath(given)
        return KnownVectors(Path(name)) if ending_of(name) == ".npy" else TransformerTeacher(name)
    if callable(function := getattr(given, "encode", getattr(given, "embed", given))):
        return FunctionTeacher(function)
    if not hasattr(given, "__len__") or not hasattr(given, "__getitem__"):
        raise OptionTypeError(
            "teacher must be a model's name or folder, a function from texts to vectors, or the "
            f"texts' vectors, not {given!r:.60}."
        )
    return KnownVectors(given)


def _checked(answer: Any, n_texts: int) -> Floats:
    try:
        vectors = np.array(answer.cpu() if hasattr(answer, "cpu") else list(answer), np.float32)
    except (TypeError, ValueError) as error:
        raise OptionTypeError(
            f"The teacher must give a vector of numbers for each text, not {answer!r:.60}."
        ) from error
    if vectors.ndim != 2 or len(vectors) != n_texts or not vectors.shape[1]:
        raise OptionError(
            f"The teacher must give one vector for each text. For {n_texts:,} texts it gave an "
            f"array of the shape {vectors.shape}."
        )
    if not np.isfinite(vectors).all():
        raise OptionError("The teacher's vectors hold NaN or infinity.")
    return vectors
