"""The methods of a fastText model that concern its words and their vectors."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.predict import word_hashes
from wordkiln._native.search import add_rows
from wordkiln.errors import OptionError
from wordkiln.formats.fasttext import END, FastTextModel
from wordkiln.models.classifier.texts import token_bytes
from wordkiln.models.classifier.weights import Features
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.keyed import KeyedVectors

_WORDS_AT_ONCE = 50_000


def unit_rows(rows: Floats) -> Floats:
    units: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    return units


def shown(names: Any, on_unicode_error: str) -> list[str]:
    """Where fastText would raise, bytes that are not UTF-8 stay as surrogate escapes."""
    if on_unicode_error == "strict":
        return list(names)
    return [n.encode(errors="surrogateescape").decode(errors=on_unicode_error) for n in names]


class Words:
    _file: FastTextModel

    def __getitem__(self, word: str) -> Floats:
        return self.get_word_vector(word)

    def __contains__(self, word: str) -> bool:
        return word in self._index

    @property
    def words(self) -> list[str]:
        """The vocabulary, in the order of the rows."""
        return self._file.words

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """The vocabulary; with `include_freq`, also an array of counts."""
        words = shown(self.words, on_unicode_error)
        return (words, self._file.counts.copy()) if include_freq else words

    def get_dimension(self) -> int:
        """The size of a vector."""
        return self._file.arguments.dim

    def get_word_id(self, word: str) -> int:
        """The word's row of the input matrix, or -1."""
        return self._index.get(word, -1)

    def get_subword_id(self, subword: str) -> int:
        """The row of the input matrix that an n-gram of characters is hashed to."""
        bucket = int(word_hashes([token_bytes(subword)])[0]) % max(1, self._file.arguments.bucket)
        return len(self.words) + bucket

    def get_subwords(self, word: str, on_unicode_error: str = "strict") -> tuple[list[str], Any]:
        """The word, if it is known, and its n-grams; and the rows whose mean is its vector."""
        marked, lengths = f"<{word}>", range(self._features.min_n, self._features.max_n + 1)
        ngrams = [
            marked[start : start + n]
            for start in range(len(marked) * (word != END))
            for n in lengths
            if start + n <= len(marked) and not (n == 1 and start in (0, len(marked) - 1))
        ]
        own, buckets = [word] * (word in self), self._features.character_buckets([word])[1]
        rows = self._held_rows(buckets) if self._file.is_pruned else len(self.words) + buckets
        rows = np.array([*map(self.get_word_id, own), *rows[rows >= 0]], np.int64)
        return shown(own + ngrams, on_unicode_error), rows

    def get_input_vector(self, ind: int) -> Floats:
        """One row of the input matrix."""
        file, words = self._file, len(self.words)
        rows = len(file.inputs) if file.is_pruned else words + file.arguments.bucket
        if not 0 <= ind < rows:
            raise OptionError(f"There is no row {ind}: the input matrix has {rows:,}.")
        row = ind if file.is_pruned or ind < words else self._held_rows(np.array([ind - words]))[0]
        return np.array(file.inputs[row]) if row >= 0 else np.zeros_like(file.inputs[0])

    def get_input_matrix(self) -> Floats:
        """A copy of the rows of the words, followed by those of the buckets of n-grams."""
        return np.concatenate(list(self._file.every_input()))

    def get_output_matrix(self) -> Floats:
        """A copy of the rows that score each label, or each word."""
        return np.array(self._file.outputs)

    def get_word_vector(self, word: str) -> Floats:
        """The mean of the word's own row and those of its n-grams; zeros if it has none."""
        vector: Floats = self._vectors_of([word])[0]
        return vector

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """The `k` nearest words, each after its cosine."""
        return self._nearest(self.get_word_vector(word), k, [word], on_unicode_error)

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """The `k` words nearest to A - B + C, each after its cosine."""
        a, b, c = unit_rows(self._vectors_of([wordA, wordB, wordC]))
        return self._nearest(a - b + c, k, [wordA, wordB, wordC], on_unicode_error)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def _features(self) -> Features:
        found = self._file.arguments
        return Features(1, max(1, found.minn), found.maxn if found.bucket else 0, found.bucket)

    @cached_property
    def _keyed(self) -> KeyedVectors:
        words = list(self._index)
        starts = range(0, len(words), _WORDS_AT_ONCE)
        parts = [self._vectors_of(words[at : at + _WORDS_AT_ONCE]) for at in starts]
        return KeyedVectors(words, np.concatenate(parts))

    def _held_rows(self, buckets: NDArray[Any]) -> Any:
        """The row that memory holds for each bucket, or -1."""
        if (kept := self._file.kept_buckets) is None:
            return len(self.words) + buckets
        places = np.searchsorted(kept, buckets)
        is_kept = np.searchsorted(kept, buckets, "right") > places
        return np.where(is_kept, len(self.words) + places, -1)

    def _vectors_of(self, words: list[Any]) -> Floats:
        inputs, own = self._file.inputs, np.array(list(map(self.get_word_id, words)), np.intp)
        sums, parts = inputs[own] * (own >= 0)[:, None], (own >= 0).astype(np.int64)
        if self._features.max_n:
            offsets, buckets = self._features.character_buckets(words)
            rows = self._held_rows(buckets).astype(np.int32)
            held = np.append(0, np.cumsum(rows >= 0))[offsets]
            add_rows(inputs, held, rows[rows >= 0], sums)
            parts += np.diff(held if self._file.is_pruned else offsets)
        means: Floats = sums / np.maximum(parts, 1).astype(np.float32)[:, None]
        return means

    def _nearest(
        self, query: Floats, k: int, given: list[str], on_unicode_error: str
    ) -> list[tuple[float, str]]:
        found = self._keyed.most_similar(query, topn=k + len(given)) if query.any() else []
        found = [(word, score) for word, score in found if word not in given][:k]
        words = shown((word for word, _ in found), on_unicode_error)
        return list(zip((score for _, score in found), words, strict=True))
