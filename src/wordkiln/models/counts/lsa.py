"""Latent semantic analysis: the truncated SVD of a word-by-document matrix."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.counts.contexts import UNIT_ENDS, boundaries, bounded_words, merge_repeats
from wordkiln.data.counts.rows import Rows
from wordkiln.data.encoding.encoded import DOCUMENT_END, Encoded
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.texts import Source, texts_of
from wordkiln.engine.data import CountMatrix, padded
from wordkiln.errors import warn
from wordkiln.formats.keys import Key
from wordkiln.io.pickling import public
from wordkiln.io.spool import budget_bytes
from wordkiln.models.base import per_state
from wordkiln.models.counts.factorization import Factorization, FactorWeights
from wordkiln.models.counts.factorized import FactorizedModel, NamedRows
from wordkiln.models.counts.given import checked_counts, checked_keys
from wordkiln.models.options import option
from wordkiln.models.run import Task
from wordkiln.runtime.checks import OneOf
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.keyed import KeyedVectors, keyed
from wordkiln.vectors.table import Table

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@public()
@dataclass(eq=False, repr=False, kw_only=True)
class LSA(FactorizedModel):
    """Latent semantic analysis, which factorizes a matrix of words by documents.

    With the truncated SVD A ≈ U Σ Vᵀ, the words' vectors (`wv`) are U Σ and the documents' vectors
    (`dv`) are V Σ.

    Args:
        corpus: A `Corpus`, or any source of one, such as a path or a list of texts.

    Examples:
        >>> import wordkiln as wk
        >>> texts = ["the cat drinks milk", "the dog drinks water", "a bird sings"] * 50
        >>> model = wk.LSA(texts, vector_size=3).train()
        >>> model.fold_in(["the cat drinks", "a bird"]).shape
        (2, 3)
    """

    weighting: str = option(
        "tfidf", OneOf("raw", "log", "tfidf"), 'A cell\'s value: "raw", "log" or "tfidf".'
    )
    context: str | None = option(
        None,
        OneOf(*UNIT_ENDS),
        'What a column is: a "sentence" (a line), a "paragraph" or a "document" (a file, row or '
        "item). By default a document if there are several, and otherwise a sentence.",
    )

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        keys: Iterable[Key],
        *,
        documents: Iterable[Key] | None = None,
        **options: Any,
    ) -> Self:
        """Make a model from counts that you already have.

        Args:
            matrix: The counts, sparse or dense, with a row for each word and a column for each
                document.
            keys: The word of each row.
            documents: The name of each column. By default they are numbered from 0.
            **options: The options of the model, as its constructor takes them.

        Returns:
            An untrained model.

        Raises:
            OptionError: A count is negative or not finite, or the names do not match the matrix.
        """
        counts, names = checked_counts(matrix, np.float32), None
        if documents is not None:
            names = checked_keys("documents", documents, counts.shape[1], "column")
        return cls._from_counts(counts, keys, names, options)

    @property
    @per_state
    def dv(self) -> KeyedVectors:
        """The documents' vectors. Keys are their numbers from 0, or the names they were given."""
        return keyed(Table(self._documents(), self._trained.weights.right))

    def document_similarity(self, first: Key, second: Key) -> float:
        """Compare two documents before the SVD. `dv.similarity` compares them after it.

        Args:
            first: The number or name of a document.
            second: That of another.

        Returns:
            The cosine of their columns of `matrix`.

        Raises:
            UnknownWordError: The model has no such document.
        """
        return self._document_rows().similarity(first, second)

    def most_similar_documents(self, document: Key, topn: int = 10) -> list[tuple[Key, float]]:
        """Find the documents with the highest `document_similarity` to one document.

        Args:
            document: Its number or name.
            topn: How many results to return.

        Returns:
            A list of (document, cosine) pairs, the most similar first.

        Raises:
            UnknownWordError: The model has no such document.
        """
        return self._document_rows().most_similar(document, topn)

    def fold_in(self, documents: Source, *, column: str | int | None = None) -> Floats:
        """Give new documents vectors in the space of `dv`, without changing the model.

        Args:
            documents: One string, or any source that a `Corpus` takes.
            column: The name, or the position from 0, of the column with the text, if the source is
                a table.

        Returns:
            A matrix with a row for each document, or one vector for one string. A document that was
                trained on gets its own vector, and one without a known word gets zeros.

        Raises:
            NotTrainedError: The model has not been trained.
        """
        state = self._trained
        if isinstance(documents, str):
            return cast(Floats, self.fold_in([documents])[0])
        pipeline, values = state.pipeline or Pipeline(), state.weights.singular_values
        texts = list(texts_of(documents, column))
        folded, unknown = np.zeros((len(texts), self.vector_size), np.float32), 0
        for vector, text in zip(folded, texts, strict=True):
            indexes = state.vocabulary.indexes_of(pipeline.tokenize(text, state.vocabulary.index))
            words, counts = np.unique(indexes[indexes >= 0], return_counts=True)
            weights = _damped(self.weighting, counts.astype(np.float32)) * self._idf()[words]
            vector[:] = weights @ state.weights.vectors[words]
            unknown += not len(words)
        if unknown:
            warn(
                f"{unknown:,} of {len(texts):,} documents have no known word: their vectors are 0."
            )
        folded /= np.where(values > 0, values, 1)
        return folded

    def _documents(self) -> list[Key]:
        weights = self._trained.weights
        return weights.column_keys or list(range(len(weights.right)))

    @per_state
    def _document_rows(self) -> NamedRows:
        return NamedRows(self.matrix.T.tocsr(), self._documents(), "document")

    @per_state
    def _idf(self) -> Floats:
        return _word_weights(self.weighting, self._trained.weights.counts)

    def _weighting(self) -> Callable[[csr_array], csr_array]:
        return partial(_weighted, self.weighting)

    def _job(self, task: Task[FactorWeights], weights: FactorWeights) -> Factorization:
        return Factorization(weights, self._weighting(), 1, self.seed)

    def _unit_of(self, text: Encoded) -> str:
        return self.context or ("document" if _units(text.ids, DOCUMENT_END) > 1 else "sentence")

    def _choose_options(self, task: Task[FactorWeights]) -> dict[str, Any]:
        unit = {} if isinstance(task.data, CountMatrix) else {"context": self._unit_of(task.text)}
        return super()._choose_options(task) | unit

    def _empty_columns(self, text: Encoded) -> NDArray[np.int64]:
        """Where columns are documents, an empty one keeps its place, so that no number shifts."""
        columns = _units(text.ids, UNIT_ENDS[self._unit_of(text)])
        return text.empty_documents[: None if columns == _units(text.ids, DOCUMENT_END) else 0]

    def _shape_with(self, task: Task[FactorWeights]) -> tuple[int, int]:
        text, before = task.text, len(task.previous.weights.right) if task.previous else 0
        added = _units(text.ids, UNIT_ENDS[self._unit_of(text)]) + len(self._empty_columns(text))
        return len(task.vocabulary), before + added

    def _counts_with(self, task: Task[FactorWeights]) -> csr_array:
        from scipy import sparse

        text, size, room = task.text, len(task.vocabulary), budget_bytes(None) / 8
        indexes = task.vocabulary.indexes_of(text.types)
        units = bounded_words(text, indexes, self._unit_of(text), room)
        words, repeats = merge_repeats(units, size, room)
        ends, is_word = boundaries(words), words >= 0
        starts, empty = ends - np.arange(len(ends)), self._empty_columns(text)
        places = np.minimum(empty - np.arange(len(empty)), len(starts) - 1)
        starts = np.insert(starts, places, starts[places])
        cells = repeats[is_word].astype(np.float32), words[is_word], starts
        counts = sparse.csc_array(cells, shape=(size, len(starts) - 1)).tocsr()
        if not task.previous:
            return counts
        before = task.previous.weights.counts
        return sparse.csr_array(sparse.hstack([padded(before, size, before.shape[1]), counts]))


def _damped(weighting: str, counts: Floats) -> Floats:
    return counts if weighting == "raw" else np.log1p(counts)


def _word_weights(weighting: str, counts: csr_array) -> Floats:
    """The smoothed idf, under which a word that is in every document still counts."""
    idf = 1 + np.log((1 + counts.shape[1]) / (1 + np.diff(counts.indptr).astype(np.int64)))
    return np.asarray(idf if weighting == "tfidf" else np.ones_like(idf), np.float32)


def _weighted(weighting: str, counts: csr_array) -> csr_array:
    starts, columns, values = Rows.of(counts)
    by_word = np.repeat(_word_weights(weighting, counts), np.diff(starts))
    return Rows(starts, columns.copy(), _damped(weighting, values) * by_word).to_matrix(
        counts.shape[1]
    )


def _units(ids: NDArray[np.int32], end: int) -> int:
    """How many units end with this mark or a stronger one. The last mark ends every kind."""
    chunks = (ids[:-1][at : at + (1 << 20)] for at in range(0, len(ids), 1 << 20))
    return 1 + sum(int(np.count_nonzero(chunk <= end)) for chunk in chunks)
