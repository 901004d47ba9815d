"""Where ids go as they are made: to memory or, when there are many, to a mapped file."""

from array import array
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import text as native
from wordkiln.data.encoding.encoded import DOCUMENT_END, Encoded
from wordkiln.formats.keys import Key
from wordkiln.io.spool import Spool
from wordkiln.runtime.memory import aligned_zeros
from wordkiln.runtime.threads import Pool

Ids = NDArray[np.int32]
Scalar = TypeVar("Scalar", bound=np.generic)

MOST_IDS_IN_MEMORY = 25_000_000
STRETCH = 1 << 18  # ids for one native call: they stay in the cache, and Ctrl-C gets its turn
_GROWTH = 16
_NO_IDS, _NO_COUNTS = np.zeros(0, np.int32), np.zeros(0, np.int64)


def stretches(ids: Ids) -> Iterator[Ids]:
    return (ids[start : start + STRETCH] for start in range(0, len(ids), STRETCH))


def sentence_bounds(ids: Ids) -> NDArray[np.int64]:
    """Sentence i is `ids[bounds[i]:bounds[i + 1]]`, with the mark of its end."""
    ends = (n * STRETCH + 1 + np.flatnonzero(some < 0) for n, some in enumerate(stretches(ids)))
    return np.concatenate([np.zeros(1, np.int64), *ends])


def with_room(array: NDArray[Scalar], size: int) -> NDArray[Scalar]:
    """`array` or, if it is shorter than `size`, a longer copy that ends in zeros."""
    if len(array) >= size:
        return array
    longer = np.zeros(2 * size, array.dtype)
    longer[: len(array)] = array
    return longer


def _mapped(size: int) -> Ids:
    """Memory that goes straight back to the system. After freeing a large block of its own, glibc
    would keep more of what each thread frees."""
    return aligned_zeros(size).view(np.int32)


class Counted(NamedTuple):
    """Ids that have been counted without knowing what comes before them."""

    leading_marks: Ids
    tidy: Ids  # from the first token to the last
    last_mark: int  # the state of `native.tally` after them
    documents: int  # that end after the first token
    empty: NDArray[np.int64]  # which of those have no token


class IdWriter:
    """Collects and counts ids. Of a run of end marks it keeps one, so no sentence is empty.

    It notes which documents have no token, so that the others can keep their numbers.
    """

    def __init__(self) -> None:
        self.size = self.documents = 0
        self._empty = array("q")
        self._counts: list[NDArray[np.int64]] = []  # one for each thread that counts at a time
        self._state = native.NOTHING_YET
        self._memory = _NO_IDS
        self._spool: Spool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._memory = _NO_IDS
        if self._spool:
            self._spool.close()

    def write(self, ids: Ids, n_types: int) -> None:
        self.append([self.count(ids, n_types)])

    def count(self, ids: Ids, n_types: int) -> Counted:
        """The first half of `write`, which threads can do side by side."""
        try:
            counts = with_room(self._counts.pop(), n_types)
        except IndexError:
            counts = np.zeros(n_types, np.int64)
        first = native.leading_marks(ids)
        rest = native.tally(ids[first:], counts[:n_types], native.NOTHING_YET)
        self._counts.append(counts)
        return Counted(ids[:first].copy(), *rest)

    def append(self, parts: list[Counted], pool: Pool | None = None) -> None:
        """The second half, in the order of the text."""
        runs = []
        for part in parts:
            if len(part.leading_marks):
                tallied = native.tally(part.leading_marks, _NO_COUNTS, self._state)
                self._state = tallied[1]
                self._note_documents(*tallied[2:])
            if len(part.tidy):
                runs += [np.array([self._state], np.int32)] * (self._state < 0) + [part.tidy]
                self._state = part.last_mark
                self._note_documents(part.documents, part.empty)
        self._store(runs, pool)

    def _note_documents(self, count: int, empty: NDArray[np.int64]) -> None:
        if len(empty):
            self._empty.extend((self.documents + empty).tolist())
        self.documents += count

    def add_empty_documents(self, numbers: NDArray[np.int64]) -> None:
        """Put back documents that the ids just written had left out, given their numbers."""
        self._empty.extend(numbers.tolist())
        self.documents += len(numbers)

    def _store(self, runs: list[Ids], pool: Pool | None = None) -> None:
        ends = list(accumulate(map(len, runs), initial=self.size))
        if not self._spool and ends[-1] > len(self._memory):
            self._grow(ends[-1])

        def copy(number: int) -> None:
            self._memory[ends[number] : ends[number + 1]] = runs[number]

        if self._spool:
            for run in runs:
                self._spool.write(run)
        elif pool and len(runs) > 2:
            pool.spread(copy, range(len(runs)))
        else:
            for number in range(len(runs)):
                copy(number)
        self.size = ends[-1]

    def _grow(self, size: int) -> None:
        """Pages cost nothing until they are written, so the steps are long and little is copied."""
        kept, room = self._memory[: self.size], MOST_IDS_IN_MEMORY
        while room // _GROWTH >= size:
            room //= _GROWTH
        if size <= room:
            with suppress(MemoryError):  # under a cap, a file reserves no more than it holds
                self._memory = np.empty(room, np.int32) if room < STRETCH else _mapped(room)
                self._memory[: self.size] = kept
                return
        self._spool, self._memory = Spool(), _NO_IDS
        self._spool.write(kept)

    def take_counts(self, n_types: int) -> NDArray[np.int64]:
        """The counts so far. Counting starts again from zero."""
        totals = np.zeros(n_types, np.int64)
        while self._counts:
            counts = self._counts.pop()[:n_types]
            totals[: len(counts)] += counts
        return totals

    def empty_documents(self) -> NDArray[np.int64]:
        return np.array(self._empty, np.int64)

    def finish(self) -> Ids:
        if self.size:
            self._store([np.array([DOCUMENT_END], np.int32)])
        if self._spool:
            return self._spool.mapped().view(np.int32)
        ids = self._memory[: self.size]
        ids = ids.copy() if self.size <= MOST_IDS_IN_MEMORY // _GROWTH else ids
        ids.flags.writeable = False
        return ids

    def encoded(self, types: list[Key]) -> Encoded:
        counts, ids = self.take_counts(len(types)), self.finish()
        n_sentences = len(ids) - int(counts.sum())
        return Encoded(types, counts, ids, n_sentences, empty_documents=self.empty_documents())
