"""The co-occurrence matrix, one bucket of rows at a time. Words are dealt as in the block schedule.

Rows do not depend on each other, so no way of sharing out the work can change the result.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import counting
from wordkiln.data.counts.contexts import (
    Context,
    boundaries,
    bounded_words,
    merge_repeats,
    word_totals,
)
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.errors import CorpusError, LimitError
from wordkiln.io.spool import MemoryBudget, Stored, scratch_array
from wordkiln.limits import MAX_CONTEXT_WORDS
from wordkiln.runtime.blocks import bucket_count
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool, usable_cores

if TYPE_CHECKING:
    from scipy.sparse import csr_array


_MOST_BUCKETS = 32  # Each bucket takes a pass over the text.
_MOST_PASSES = 16  # One bucket takes at most this many passes, however small the budget.

Result = TypeVar("Result")


class Rows(NamedTuple):
    """Sparse rows, as in SciPy's CSR."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: Floats

    @classmethod
    def of(cls, matrix: csr_array) -> Rows:
        columns = matrix.indices.astype(np.int32, copy=False)
        return cls(matrix.indptr.astype(np.int64), columns, matrix.data)

    def to_matrix(self, width: int) -> csr_array:
        """Shares the arrays. The columns of each row must be distinct and in order."""
        from scipy.sparse import csr_array

        starts = self.starts.astype(np.int32 if self.starts[-1] < 2**31 else np.int64)
        matrix = csr_array((self.values, self.columns, starts), shape=(len(starts) - 1, width))
        matrix.has_canonical_format = True
        return matrix


class RowSource(Protocol):
    """A square matrix that is read by buckets. It can be pickled."""

    words: int
    buckets: int

    def rows(self, bucket: int, stop: NDArray[np.int32]) -> Rows:
        """The rows bucket, bucket + buckets, ..."""

    def working_bytes(self) -> int:
        """About the most that reading one bucket and using it takes."""


class MatrixRows:
    """A ready matrix, as a `RowSource`."""

    def __init__(self, matrix: csr_array) -> None:
        self._matrix = matrix
        self.words: int = matrix.shape[0]
        self.buckets = min(_MOST_BUCKETS, bucket_count(self.words))

    def rows(self, bucket: int, stop: NDArray[np.int32]) -> Rows:
        return Rows.of(self._matrix[np.arange(bucket, self.words, self.buckets)])

    def working_bytes(self) -> int:
        return int(20 * self._matrix.nnz // self.buckets)


class TextRows:
    """Counts a text, as a `RowSource`. `indexes` gives the word of each of its types, or -1."""

    def __init__(
        self, text: Encoded, indexes: NDArray[np.int32], words: int, context: Context, budget: int
    ) -> None:
        self.words, self.buckets = words, min(_MOST_BUCKETS, bucket_count(words))
        self._context, self._budget = context, budget
        self._repeats: NDArray[np.int32] | None = None
        if context.context == "window":
            self._text = bounded_words(text, indexes, "sentence", budget / 4)
            self._occurrences = np.zeros(words, np.int64)
            self._occurrences[indexes[indexes >= 0]] = text.counts[indexes >= 0]
            reach = self._occurrences * context.window * (1 + context.symmetric)
        else:
            units = bounded_words(text, indexes, context.context, budget / 8)
            self._text, self._repeats = merge_repeats(units, words, budget / 8)
            self._check_unit_sizes()
            self._occurrences = word_totals(self._text, words)
            reach = word_totals(self._text, words, unit_sizes=True)
        self._most_cells = np.minimum(reach, words)  # of each row

    def _check_unit_sizes(self) -> None:
        sizes, unit = np.diff(boundaries(self._text)) - 1, self._context.context
        if (size := int(sizes.max())) > MAX_CONTEXT_WORDS:
            raise LimitError(
                f"{unit.capitalize()} {sizes.argmax() + 1:,} has {size:,} distinct words, which "
                f"make {size**2:,} pairs; the limit is {MAX_CONTEXT_WORDS:,} words. A file is one "
                'document, and a blank line ends a paragraph. Pass context="sentence" to count '
                'within lines, or context="window".'
            )

    def working_bytes(self) -> int:
        # Rows come out at a third to a half of their bound; a cell is held in two forms.
        return int(10 * self._most_cells[:: self.buckets].sum())

    def rows(self, bucket: int, stop: NDArray[np.int32]) -> Rows:
        occurrences = self._occurrences[bucket :: self.buckets]
        room = int(self._most_cells[bucket :: self.buckets].sum()) + 1
        # Only the pages that get written take up memory.
        columns, values = np.empty(room, np.int32), np.empty(room, np.float32)
        starts = np.zeros(len(occurrences) + 1, np.int64)
        for first, end in self._passes(occurrences):
            done, new_starts = starts[first], np.zeros(end - first + 1, np.int64)
            counting.count_rows(
                self._text,
                self._repeats,
                self._occurrences,
                self._context.weights(),
                self._context.symmetric,
                bucket,
                self.buckets.bit_length() - 1,
                first,
                np.empty(occurrences[first + 1 : end].sum(), np.int64),
                (new_starts, columns[done:], values[done:]),
                stop,
            )
            starts[first : end + 1] = done + new_starts
        return Rows(starts, columns[: starts[-1]], values[: starts[-1]])

    def _passes(self, occurrences: NDArray[np.int64]) -> Iterator[tuple[int, int]]:
        """Ranges of rows whose positions fit the budget. A range's first row needs none."""
        totals = np.cumsum(occurrences)
        most = max(self._budget // 128, int(totals[-1]) // _MOST_PASSES)
        first = 0
        while first < len(totals):
            end = int(np.searchsorted(totals, totals[first] + most, "right"))
            yield first, end
            first = end


def map_buckets(
    function: Callable[[int, Rows], Result],
    source: RowSource,
    buckets: Sequence[int],
    workers: int | None,
    budget: int,
) -> list[Result]:
    """`function(bucket, rows)` of each bucket, on as many threads as half the budget allows."""
    allowed = max(1, budget // 2 // max(1, source.working_bytes()))
    with Pool(min(workers or usable_cores(), allowed)) as pool:
        return pool.map(lambda bucket: function(bucket, source.rows(bucket, pool.stop)), buckets)


def no_pairs() -> CorpusError:
    return CorpusError(
        "No two words of the vocabulary occur together, so the matrix has no cells. "
        "Give longer sentences, or lower min_count."
    )


def whole_matrix(source: RowSource, workers: int | None, budget: int) -> csr_array:
    """All rows, in order. What does not fit the budget is mapped from temporary files."""
    memory = MemoryBudget(budget / 4)

    def keep(bucket: int, rows: Rows) -> tuple[NDArray[np.int64], Stored, Stored]:
        return rows.starts, memory.keep(rows.columns), memory.keep(rows.values)

    parts: list[Any] = map_buckets(keep, source, range(source.buckets), workers, budget)
    starts = np.zeros(source.words + 1, np.int64)
    for bucket, part in enumerate(parts):
        starts[1 + bucket :: source.buckets] = np.diff(part[0])
    starts = starts.cumsum()
    columns = scratch_array(int(starts[-1]), np.int32, budget / 4)
    values = scratch_array(int(starts[-1]), np.float32, budget / 4)
    for bucket in reversed(range(source.buckets)):
        own_starts, own_columns, own_values = parts.pop()
        shifts = starts[bucket : -1 : source.buckets] - own_starts[:-1]
        places = np.repeat(shifts, np.diff(own_starts)) + np.arange(own_starts[-1])
        columns[places], values[places] = own_columns[:], own_values[:]
    return Rows(starts, columns, values).to_matrix(source.words)
