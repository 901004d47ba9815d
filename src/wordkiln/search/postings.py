"""An inverted index: for each term, the texts that have it and how often."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Terms = NDArray[np.uint64]

# Saved files hold terms, so this is a part of their format.
TERM_BITS = 42  # among ten million terms, two in a million words are taken for another
# A term and a row together fill 64 bits, so that one plain sort makes the index.
_ROW_BITS = np.uint64(64 - TERM_BITS)
MOST_ROWS = 1 << (64 - TERM_BITS)
_MOST_COUNT = np.iinfo(np.uint16).max  # BM25 hardly tells 100 from any higher count


@dataclass(frozen=True, eq=False)
class Postings:
    """`terms[i]` is in the texts `rows[starts[i]:starts[i + 1]]`. Terms and rows are in order."""

    terms: Terms
    starts: NDArray[np.int64]
    rows: NDArray[np.int32]
    counts: NDArray[np.uint16]

    @classmethod
    def of(cls, terms: Terms, rows: NDArray[np.int32]) -> Postings:
        """From each occurrence of a term, and its row. It works in `terms`, and spoils them."""
        terms <<= _ROW_BITS
        terms |= rows.view(np.uint32)
        terms.sort()
        starts = _starts_of_runs(terms)
        counts = np.diff(starts).clip(max=_MOST_COUNT).astype(np.uint16)
        return cls._unpacked(terms[starts[:-1]], counts)

    def only(self, present: NDArray[np.bool_]) -> Postings:
        """Without the other rows. Those that remain are numbered anew."""
        kept, new_rows = present[self.rows], present.cumsum(dtype=np.int32) - 1
        return self._unpacked(self._packed(new_rows[self.rows])[kept], self.counts[kept])

    def followed_by(self, other: Postings, first_row: int) -> Postings:
        """With the rows of `other`, which are numbered from `first_row`."""
        packed = np.concatenate([self._packed(self.rows), other._packed(other.rows + first_row)])
        order = np.argsort(packed, kind="stable")  # which merges sorted runs in linear time
        return self._unpacked(packed[order], np.concatenate([self.counts, other.counts])[order])

    def _packed(self, rows: NDArray[np.int32]) -> Terms:
        packed = np.repeat(self.terms << _ROW_BITS, np.diff(self.starts))
        packed |= rows.view(np.uint32)
        return packed

    @classmethod
    def _unpacked(cls, packed: Terms, counts: NDArray[np.uint16]) -> Postings:
        rows = packed.astype(np.int32) & (MOST_ROWS - 1)
        packed >>= _ROW_BITS
        starts = _starts_of_runs(packed)
        return cls(packed[starts[:-1]], starts, rows, counts)


def _starts_of_runs(values: Terms) -> NDArray[np.int64]:
    """Where each run of equal values starts, and then where the last one ends."""
    is_start = np.ones(len(values) + 1, bool)
    is_start[1:-1] = values[1:] != values[:-1]
    return np.flatnonzero(is_start)
