"""Pointwise mutual information: how much more often than by chance two words occur together."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from wordkiln.data.counts.contexts import CHECKS
from wordkiln.data.counts.rows import TextRows, no_pairs, whole_matrix
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.data import padded
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import KilnFile
from wordkiln.io.pickling import public
from wordkiln.io.spool import budget_bytes
from wordkiln.models.base import per_state
from wordkiln.models.counts.base import WEIGHTING_HELP, CooccurrenceModel
from wordkiln.models.counts.factorization import Factorization, FactorWeights
from wordkiln.models.counts.factorized import FactorizedModel, highest, index_of
from wordkiln.models.counts.given import checked_counts, checked_keys
from wordkiln.models.options import option
from wordkiln.models.run import Task
from wordkiln.runtime.checks import POSITIVE, Number, flag
from wordkiln.runtime.memory import Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SMOOTHING = Number(0, 1, above=True)
_CELLS_AT_ONCE = 1 << 17


def ppmi(
    counts: Any, *, smoothing: float = 1.0, shift: float = 1.0, positive: bool = True
) -> csr_array:
    """Turn counts into positive pointwise mutual information (PPMI).

    Each cell becomes max(0, ln(P(word, context) / (P(word) P(context))) - ln(shift)).

    Args:
        counts: Words by contexts: a SciPy matrix, an array, nested lists or a `Cooccurrence`.
        smoothing: P(context) is in proportion to its count to this power. 0.75 is usual.
        shift: Its logarithm is subtracted from every value. It acts like the number of negative
            samples in skip-gram.
        positive: False keeps negative values. Pairs that never occur stay empty, not -∞.

    Returns:
        A sparse matrix of the same shape.

    Raises:
        OptionError: A count is negative or not finite, or all counts are zero.
    """
    options = _SMOOTHING("smoothing", smoothing), POSITIVE("shift", shift)
    return _pmi(checked_counts(counts), *options, flag("positive", positive))


def _pmi(counts: csr_array, smoothing: float, shift: float, positive: bool) -> csr_array:
    starts, columns, (height, width) = counts.indptr, counts.indices, counts.shape
    cuts = np.searchsorted(starts, np.arange(0, counts.nnz, max(_CELLS_AT_ONCE, 4 * width)))
    spans = [
        (slice(first, end), slice(starts[first], starts[end]))
        for first, end in pairwise(np.unique([*cuts, height]).tolist())
    ]
    contexts = sum(np.bincount(columns[cells], counts.data[cells], width) for _, cells in spans)
    contexts = np.asarray(contexts) ** smoothing
    total, lengths = contexts.sum(), np.diff(starts)
    values = np.empty_like(counts.data)
    for rows, cells in spans:
        joint, filled = counts.data[cells].astype(np.float64), lengths[rows] > 0
        words = np.add.reduceat(joint, starts[rows][filled] - cells.start)
        expected = np.repeat(words * shift, lengths[rows][filled]) * contexts[columns[cells]]
        values[cells] = np.log(joint * total / expected)
    if positive:
        np.maximum(values, 0, out=values)
    matrix = type(counts)((values, columns.copy(), starts.copy()), shape=counts.shape)
    matrix.eliminate_zeros()
    return matrix


@public()
@dataclass(eq=False, repr=False, kw_only=True)
class PPMI(FactorizedModel, CooccurrenceModel[FactorWeights]):
    """Word vectors from positive pointwise mutual information (PPMI).

    `matrix` has a sparse row of PPMI values for each word, and `wv` holds their truncated SVD.

    Args:
        corpus: A `Corpus`, or any source of one, such as a path or a list of texts.

    Examples:
        >>> import wordkiln as wk
        >>> texts = ["the cat drinks milk", "the dog drinks water", "a bird sings"] * 50
        >>> model = wk.PPMI(texts, vector_size=4).train()
        >>> model.most_associated("cat", topn=1)[0][0]
        'milk'
        >>> model.wv["cat"].shape
        (4,)
    """

    weighting: str = option("linear", CHECKS["weighting"], WEIGHTING_HELP)
    smoothing: float = option(0.75, _SMOOTHING, "The power to which context counts are raised.")
    shift: float = option(1.0, POSITIVE, "Its logarithm is subtracted from every PMI.")
    positive: bool = option(True, flag, "Replace negative values by zero.")
    eigenvalue_power: float = option(
        0.5, Number(0, 2), "Vectors are singular vectors times their values to this power."
    )

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        keys: Iterable[Key],
        *,
        contexts: Iterable[Key] | None = None,
        **options: Any,
    ) -> Self:
        """Make a model from counts that you already have.

        Args:
            matrix: The counts, sparse or dense, with a row for each word and a column for each
                context.
            keys: The word of each row.
            contexts: The name of each column. By default they are the same words if the matrix is
                square, and numbers from 0 if it is not.
            **options: The options of the model, as its constructor takes them.

        Returns:
            An untrained model.

        Raises:
            OptionError: A count is negative or not finite, or the names do not match the matrix.
        """
        counts = checked_counts(matrix, np.float32)
        height, width = counts.shape
        if contexts is None and height != width:
            contexts = range(width)
        names = None if contexts is None else checked_keys("contexts", contexts, width, "column")
        return cls._from_counts(counts, keys, names, options)

    @property
    def contexts(self) -> list[Key]:
        """The name of each column of `matrix`."""
        return list(self._trained.weights.column_keys or self._trained.vocabulary.keys)

    def association(self, word: Key, context: Key) -> float:
        """Measure how much more often than by chance a word occurs with a context.

        This is high for words that occur together, while `similarity` is high for words that share
        their contexts.

        Args:
            word: The name of a row.
            context: The name of a column.

        Returns:
            Their cell of `matrix`.

        Raises:
            UnknownWordError: The model has no such word or context.
        """
        row = index_of(word, self._trained.vocabulary.index, "word")
        return float(self.matrix[row, index_of(context, self._context_index(), "context")])

    def most_associated(self, word: Key, topn: int = 10) -> list[tuple[Key, float]]:
        """Find the contexts with the highest `association` with a word.

        Args:
            word: The word.
            topn: How many results to return.

        Returns:
            A list of (context, association) pairs, the highest first, without empty cells.

        Raises:
            UnknownWordError: A key is not in the vocabulary.
        """
        row = self.matrix[[index_of(word, self._trained.vocabulary.index, "word")]]
        return highest(row.toarray()[0], row.indices, self.contexts, topn)

    @per_state
    def _context_index(self) -> dict[Key, int]:
        return {key: column for column, key in enumerate(self.contexts)}

    def _sides(self) -> tuple[Floats, Floats | None]:
        weights = self._trained.weights
        return weights.vectors, None if weights.column_keys else weights.right

    def _shape_with(self, task: Task[FactorWeights]) -> tuple[int, int]:
        return len(task.vocabulary), len(task.vocabulary)

    def _counts_with(self, task: Task[FactorWeights]) -> csr_array:
        words, text, budget = task.vocabulary, task.text, budget_bytes(self.memory_mb)
        rows = TextRows(text, words.indexes_of(text.types), len(words), self._context(), budget)
        counts = whole_matrix(rows, self.workers, budget)
        if task.previous:
            counts = counts + padded(task.previous.weights.counts, *counts.shape)
        if not counts.nnz:
            raise no_pairs()
        return counts

    def _weighting(self) -> Callable[[csr_array], csr_array]:
        return partial(_pmi, smoothing=self.smoothing, shift=self.shift, positive=self.positive)

    def _job(self, task: Task[FactorWeights], weights: FactorWeights) -> Factorization:
        return Factorization(weights, self._weighting(), self.eigenvalue_power, self.seed)

    def _read_weights(self, file: KilnFile, vocabulary: Vocabulary) -> FactorWeights:
        weights = super()._read_weights(file, vocabulary)
        if not weights.column_keys and len(weights.right) != len(vocabulary):
            raise file.damaged("its matrix is not square")
        return weights
