"""The texts that an encoder trains on. Their ids stay where the corpus has them, even on disk."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import copy_passages
from wordkiln.data.dataset import Dataset, Offsets
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.models.encoder.sources import Rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Numbers = NDArray[np.int64]

LONGEST_TEXT = 512  # in tokens
_TOKENS_IN_A_BLOCK, _TEXTS_IN_A_BLOCK = 1 << 21, 1 << 15


class Texts:
    """Each row is a text, or several of equal length if it is longer than `LONGEST_TEXT`."""

    def __init__(self, rows: Rows, vocabulary: Vocabulary) -> None:
        self._ids, self._new_ids = rows.ids, vocabulary.indexes_of(rows.types)
        sizes = (np.diff(rows.bounds) - 1).clip(0)  # without the end mark
        pieces = np.maximum(1, -(-sizes // LONGEST_TEXT))
        #: The number of each row's first text, and at the end that of all texts.
        self.of_row: Numbers = np.append(0, pieces.cumsum())
        row = np.repeat(np.arange(len(sizes)), pieces)
        place = np.arange(len(row)) - self.of_row[row]
        self.begins, ends = (
            rows.bounds[row] + sizes[row] * (place + n) // pieces[row] for n in (0, 1)
        )
        self.lengths: Numbers = ends - self.begins
        hashes = [_hashes(self.whole(block)) for block in self._blocks(np.arange(len(row)))]
        _, first, groups = np.unique(np.concatenate(hashes), return_index=True, return_inverse=True)
        #: Texts with the same known words have the same group.
        self.groups = groups.astype(np.uint32)
        #: The first text of each group. That of the texts with no known word is left out.
        self.distinct: Numbers = np.sort(first[np.concatenate(hashes)[first] != 0])
        pairs = self.of_row[rows.n_texts : -1].reshape(-1, 2)
        #: The two texts of each pair.
        self.pairs: Numbers = pairs[self.have_words(pairs).all(axis=1)]

    def have_words(self, numbers: Numbers) -> NDArray[np.bool_]:
        return np.isin(self.groups[numbers], self.groups[self.distinct])

    def documents(self) -> Numbers:
        """The distinct texts, but for those that are only the first side of a pair."""
        is_question = np.isin(self.distinct, self.pairs[:, 0])
        return self.distinct[~is_question]

    def bounds(self, numbers: Numbers) -> Offsets:
        """As passages: each has the start and the end of two stretches, of which one is empty."""
        begins = self.begins[numbers]
        ends = begins + self.lengths[numbers]
        return np.column_stack([begins, ends, ends, ends])

    def passages(self, bounds: Offsets) -> Dataset:
        return Dataset(*copy_passages(self._ids, self._new_ids, bounds))

    def whole(self, numbers: Numbers) -> Dataset:
        return self.passages(self.bounds(numbers))

    def count_blocks(
        self, numbers: Numbers, columns: NDArray[np.int32]
    ) -> Iterator[tuple[slice, csr_array]]:
        """For a run of these texts at a time, how often each has the words of each column."""
        from scipy.sparse import csr_array

        done = 0
        for block in self._blocks(numbers):
            texts = self.whole(block)
            cells = np.ones(len(texts.ids), np.float32), columns[texts.ids]
            shape = len(block), int(columns.max()) + 1
            # Two transpositions sort the cells in linear time.
            counts = csr_array((*cells, texts.offsets.astype(np.int32)), shape).tocsc().tocsr()
            counts.sum_duplicates()
            yield slice(done, done := done + len(block)), counts

    def _blocks(self, numbers: Numbers) -> Iterator[Numbers]:
        costs = np.maximum(self.lengths[numbers], _TOKENS_IN_A_BLOCK // _TEXTS_IN_A_BLOCK).cumsum()
        cuts = np.searchsorted(costs, np.arange(0, costs.max(initial=0), _TOKENS_IN_A_BLOCK))
        return (numbers[start:end] for start, end in pairwise([*cuts.tolist(), len(numbers)]))


def _hashes(texts: Dataset) -> NDArray[np.uint64]:
    """Of each text's words in any order, and 0 for a text that has none."""
    mixed = (texts.ids.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(29)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(32)
    return np.diff(np.append(np.uint64(0), mixed.cumsum())[texts.offsets])
