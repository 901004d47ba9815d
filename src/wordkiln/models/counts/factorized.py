"""What PPMI and LSA share: they keep counts, weigh them, and take a truncated SVD."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.data import CountMatrix
from wordkiln.errors import OptionError, StateError, UnknownWordError, did_you_mean
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import KilnFile
from wordkiln.limits import MAX_VECTOR_SIZE
from wordkiln.models.base import per_state
from wordkiln.models.counts.base import MatrixModel
from wordkiln.models.counts.factorization import FactorWeights
from wordkiln.models.options import option
from wordkiln.models.run import Task
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class NamedRows:
    """Sparse rows as explicit vectors."""

    def __init__(self, matrix: csr_array, keys: Sequence[Key], noun: str) -> None:
        self._matrix, self._keys, self._noun = matrix, keys, noun
        self._index = {key: row for row, key in enumerate(keys)}
        self._norms = np.sqrt(matrix.astype(np.float64).power(2) @ np.ones(matrix.shape[1]))
        self._norms[self._norms == 0] = 1  # an empty row's cosines are 0

    def row(self, key: Key) -> NDArray[np.float64]:
        dense: NDArray[Any] = self._matrix[[index_of(key, self._index, self._noun)]].toarray()
        return dense.ravel().astype(np.float64)

    def similarity(self, first: Key, second: Key) -> float:
        product = self.row(first) @ self.row(second)
        return float(product / self._norms[self._index[first]] / self._norms[self._index[second]])

    def most_similar(self, key: Key, topn: int) -> list[tuple[Key, float]]:
        unit = self.row(key) / self._norms[self._index[key]]
        cosines = self._matrix @ unit.astype(np.float32) / self._norms
        others = np.delete(np.arange(len(cosines)), self._index[key])
        return highest(cosines, others, self._keys, topn)


def index_of(key: Key, index: Mapping[Key, int], noun: str) -> int:
    if not isinstance(key, str | int | np.integer) or key not in index:
        raise UnknownWordError(f"The model has no {noun} {key!r}." + did_you_mean(key, index))
    return index[key]


def highest(
    scores: NDArray[Any], among: NDArray[Any], keys: Sequence[Key], topn: int
) -> list[tuple[Key, float]]:
    best = among[np.argsort(-scores[among], kind="stable")[: Whole(0)("topn", topn)]]
    return [(keys[index], float(scores[index])) for index in best.tolist()]


@dataclass(eq=False, repr=False, kw_only=True)
class FactorizedModel(MatrixModel[FactorWeights]):
    """An update adds to the counts and factorizes them anew, so every vector changes."""

    vector_size: int = option(
        cast(int, None),
        Whole(1, MAX_VECTOR_SIZE),
        "The dimensions of a vector; by default 100, or as many as the matrix allows.",
    )

    @property
    @per_state
    def matrix(self) -> csr_array:
        """The weighted matrix that the SVD approximates. Row i is `wv.index_to_key[i]`."""
        return self._weighting()(self._trained.weights.counts)

    @property
    def singular_values(self) -> Floats:
        """The singular value of each dimension, the largest first."""
        return self._trained.weights.singular_values.copy()

    def similarity(self, first: Key, second: Key) -> float:
        """Compare two words before the SVD. `wv.similarity` compares them after it.

        Args:
            first: A word.
            second: Another word.

        Returns:
            The cosine of their rows of `matrix`.

        Raises:
            UnknownWordError: A key is not in the vocabulary.
        """
        return self._word_rows().similarity(first, second)

    def most_similar(self, word: Key, topn: int = 10) -> list[tuple[Key, float]]:
        """Find the words with the highest `similarity` to a word.

        Args:
            word: The word.
            topn: How many results to return.

        Returns:
            A list of (word, cosine) pairs, the most similar first.

        Raises:
            UnknownWordError: A key is not in the vocabulary.
        """
        return self._word_rows().most_similar(word, topn)

    @per_state
    def _word_rows(self) -> NamedRows:
        return NamedRows(self.matrix, self._trained.vocabulary.keys, "word")

    def _choose_options(self, task: Task[FactorWeights]) -> dict[str, Any]:
        if task.previous and task.previous.weights.column_keys:
            raise StateError(
                "This model's columns came with its matrix, so text cannot add to them. "
                "Add to the matrix, and call from_matrix again."
            )
        ready = task.data if isinstance(task.data, CountMatrix) else None
        shape = ready.matrix.shape if ready else self._shape_with(task)
        if (self.vector_size or 0) > min(shape):
            raise OptionError(
                f"vector_size={self.vector_size} is above the rank limit of a {shape[0]:,} × "
                f"{shape[1]:,} matrix. Pass vector_size={min(shape)} or less"
                + ("." if ready else ", or give more text.")
            )
        return {"vector_size": min(100, *shape)}

    def _starting_weights(self, task: Task[FactorWeights]) -> FactorWeights:
        if isinstance(task.data, CountMatrix):
            return FactorWeights.of(task.data.matrix, task.data.columns, self.vector_size)
        return FactorWeights.of(self._counts_with(task), None, self.vector_size)

    def _read_weights(self, file: KilnFile, vocabulary: Vocabulary) -> FactorWeights:
        return FactorWeights.read(file, len(vocabulary), int(self.vector_size))

    # Hooks

    @abstractmethod
    def _shape_with(self, task: Task[FactorWeights]) -> tuple[int, int]:
        """The shape of `_counts_with(task)`, without counting."""

    @abstractmethod
    def _counts_with(self, task: Task[FactorWeights]) -> csr_array:
        """The counts so far, if there are any, and those of the task's text."""

    @abstractmethod
    def _weighting(self) -> Callable[[csr_array], csr_array]:
        """What turns the counts into the matrix to factorize."""
