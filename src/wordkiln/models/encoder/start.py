"""Where the rows start. A row's direction comes from the texts that hold its word, and its length
from how rare the word is. That alone ranks about as well as a trained table."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import Stemmer
from numpy.typing import NDArray

from wordkiln.data.languages import NO_LANGUAGE, language_of
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.weights import fill_evenly
from wordkiln.models.encoder.texts import Numbers, Texts
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool
from wordkiln.vectors.search import unit_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ROWS_IN_A_TASK = 2048
_NOISE = 0.7  # in the direction of a new word, beside 1 for its texts


def _spans(rows: int) -> list[slice]:
    return [slice(at, at + _ROWS_IN_A_TASK) for at in range(0, rows, _ROWS_IN_A_TASK)]


def _add_product(sums: Floats, sparse: csr_array, dense: Floats, pool: Pool) -> Floats:
    def add(span: slice) -> None:
        sums[span] += sparse[span] @ dense

    pool.spread(add, _spans(len(sums)))
    return sums


def principal_axes(rows: Floats, pool: Pool) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The sum of squares along each axis, the largest first, and the axes as columns."""
    gram = np.zeros((rows.shape[1],) * 2)
    for part in pool.imap(lambda span: rows[span].T @ rows[span], _spans(len(rows))):
        gram += part
    squares, axes = np.linalg.eigh(gram)
    return squares[::-1], axes[:, ::-1]


class Stems:
    """The stems of a vocabulary's words, and the texts as weighted counts of them.

    In a language that is not known, each word is its own stem.
    """

    def __init__(self, texts: Texts, vocabulary: Vocabulary, pool: Pool) -> None:
        self._texts, self._pool, keys = texts, pool, vocabulary.keys
        language = language_of(dict(zip(keys, vocabulary.counts.tolist(), strict=True)))
        if language != NO_LANGUAGE:
            stem = Stemmer.Stemmer(language, 0).stemWord
            keys = [stem(key) if isinstance(key, str) and key.isalpha() else key for key in keys]
        numbers: dict[object, int] = {}
        #: The number of each word's stem.
        self.of_word = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32)
        holders = np.zeros(len(numbers))
        for _, counts in texts.count_blocks(texts.distinct, self.of_word):
            holders += np.bincount(counts.indices, minlength=len(holders))
        self._idf = np.log1p((len(texts.distinct) - holders + 0.5) / (holders + 0.5))
        #: The inverse document frequency of each word's stem.
        self.idf: Floats = self._idf.astype(np.float32)[self.of_word]

    def latent_rows(self, width: int, seed: int) -> Floats:
        """Each word's row by latent semantic analysis, with one step of the power method.

        It stops short of the exact axes, which would keep only the broad topics. The randomness
        that remains tells rare words apart. The better the axes explain a word, the longer its row.
        """
        probes = np.empty((len(self._idf), width), np.float32)
        fill_evenly(probes, 1, (seed, 2), self._pool.workers)

        def project(_: slice, weights: csr_array) -> Floats:
            sums = np.zeros((weights.shape[0], width), np.float32)
            return _add_product(sums, weights, probes, self._pool)

        rows = self._sums_over_texts(self._texts.distinct, project, width)
        squares, axes = principal_axes(rows, self._pool)
        present = squares > 1e-6 * squares[0]
        whitening = (axes * present / np.sqrt(np.where(present, squares, 1))).astype(np.float32)

        def whiten(span: slice) -> None:
            rows[span] = rows[span] @ whitening

        self._pool.spread(whiten, _spans(len(rows)))
        return rows[self.of_word]

    def mean_directions(
        self, numbers: Numbers, vectors_of: Callable[[slice], Floats], width: int
    ) -> Floats:
        """For each word, the direction of the vectors of those of the texts that hold its stem."""
        sums = self._sums_over_texts(numbers, lambda span, _: vectors_of(span), width)
        return unit_rows(sums)[self.of_word]

    def _sums_over_texts(
        self, numbers: Numbers, vectors_of: Callable[[slice, csr_array], Floats], width: int
    ) -> Floats:
        sums = np.zeros((len(self._idf), width), np.float32)
        for span, weights in self.unit_weights(numbers):
            _add_product(sums, weights.T.tocsr(), vectors_of(span, weights), self._pool)
        return sums

    def unit_weights(self, numbers: Numbers) -> Iterator[tuple[slice, csr_array]]:
        """For a run of these texts at a time, their TF-IDF vectors at length 1."""
        for span, weights in self._texts.count_blocks(numbers, self.of_word):
            weights.data = (np.log1p(weights.data) * self._idf[weights.indices]).astype(np.float32)
            squares = np.append(0, np.square(weights.data).cumsum(dtype=np.float64))
            norms = np.sqrt(np.diff(squares[weights.indptr])).astype(np.float32)
            weights.data /= np.repeat(norms.clip(1e-9), np.diff(weights.indptr))
            yield span, weights


def text_vectors(texts: Texts, numbers: Numbers, table: Floats) -> Floats:
    """The direction of each text's sum of rows."""
    vectors = np.zeros((len(numbers), table.shape[1]), np.float32)
    for span, counts in texts.count_blocks(numbers, np.arange(len(table), dtype=np.int32)):
        vectors[span] = counts @ table
    return unit_rows(vectors)


def typical_length(lengths: Floats, counts: Numbers) -> float:
    """The root mean square of the rows' lengths, over running text."""
    return float(np.sqrt((counts * np.square(lengths, dtype=np.float64)).sum() / counts.sum())) or 1


def row_lengths(table: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", table, table)))


def place_new_words(
    table: Floats, new: Numbers, directions: Floats, stems: Stems, counts: Numbers, seed: int
) -> None:
    """Fill the `new` rows, which are zero, of a table whose other rows are trained.

    A new word copies a known word of its stem. Any other points along its `directions`, and a
    little at random, so that it differs from other new words. It is about as long as rare words.
    """
    lengths = row_lengths(table)
    old = np.flatnonzero(lengths)
    noise = np.empty_like(directions)
    fill_evenly(noise, 1, (seed, 3, len(table)), 1)
    directions = unit_rows(directions) + _NOISE * unit_rows(noise)
    seen = old[counts[old] > 0] if counts[old].any() else old
    rarest = seen[counts[seen] <= np.median(counts[seen])] if len(seen) else seen
    length = np.median(lengths[rarest]) if len(rarest) else 1
    shares = stems.idf[new] / stems.idf[new].max()
    table[new] = unit_rows(directions) * (length * shares)[:, None]
    relative = np.full(len(table), -1)
    relative[stems.of_word[old[::-1]]] = old[::-1]
    relatives = relative[stems.of_word[new]]
    table[new[relatives >= 0]] = table[relatives[relatives >= 0]]
