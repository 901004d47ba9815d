"""Subwords, with the n-grams that are in just the same words trained as one row.

Every n-gram of a word takes the word's whole change, so such n-grams always move together, and
their mean can stand for them. In English that halves the rows. Packed together, the means also
suit the caches far better than rows that are scattered over millions of buckets.
"""

from collections.abc import Iterator

import numpy as np

from wordkiln._native.search import add_rows
from wordkiln.engine.weights import random_stream
from wordkiln.models.word2vec.weights import NgramLists
from wordkiln.runtime.memory import Floats, in_kernel_layout, kernel_rows, without_gaps

_GROUPS_AT_ONCE = 1024


def _groups_of(lists: NgramLists, rates: Floats | None) -> NgramLists:
    """The rows in each group. Those that many words have come first."""
    starts, rows = lists
    # A row's signature is the sum of a random number for each of its words.
    draws = random_stream(0).integers(2**64, size=len(starts) - 1, dtype=np.uint64)
    signatures = np.zeros(rows.max(initial=0) + 1, np.uint64)
    np.add.at(signatures, rows, np.repeat(draws, np.diff(starts)))
    uses = np.bincount(rows)
    used = np.flatnonzero(uses)
    signatures = signatures[used]
    if rates is not None:
        signatures += rates[used].view(np.uint32)
    order = np.lexsort((signatures, -uses[used]))
    is_first = np.append(True, np.diff(signatures[order]) != 0)[: len(used)]
    return np.append(np.flatnonzero(is_first), len(used)), used[order].astype(np.int32)


class NgramGroups:
    """The rounding depends on when `buckets_with` is called, so deterministic runs do without."""

    def __init__(self, buckets: Floats, lists: NgramLists, rates: Floats | None) -> None:
        is_usable = buckets.flags.c_contiguous and buckets.flags.writeable
        self._buckets = buckets if is_usable else in_kernel_layout(buckets)
        self._groups = edges, members = _groups_of(lists, rates)
        self._height = max(1, len(edges) - 1)

        # In a word's list, a group takes the place of its first row, and the others drop out.
        (starts, rows), leaders = lists, members[edges[:-1]]
        led = np.full(len(buckets), -1, np.int32)
        led[leaders] = np.arange(len(leaders))
        kept = np.flatnonzero(led[rows] >= 0)
        self.lists: NgramLists = kept.searchsorted(starts), led[rows[kept]]
        #: Beside each group in `lists`, how many n-grams it is the mean of.
        self.sizes = np.diff(edges).astype(np.int32)[self.lists[1]]
        self.rates = None if rates is None else np.resize(rates[leaders], self._height)

    def means(self) -> Floats:
        """A new matrix in kernel layout, with a row for each group."""
        rows = kernel_rows(self._height, self._buckets.shape[1])
        for first, end, means in self._bucket_means():
            rows[first:end] = means
        return rows

    def buckets_with(self, trained: Floats) -> Floats:
        """The buckets, moved in place so that each group has its row of `trained` as its mean."""
        edges, members = self._groups
        with np.errstate(all="ignore"):  # the loop reports divergence
            for first, end, means in self._bucket_means():
                sizes = np.diff(edges[first : end + 1])
                changes = np.repeat(trained[first:end] - means, sizes, axis=0)
                self._buckets[members[edges[first] : edges[end]]] += changes
        return self._buckets

    def _bucket_means(self) -> Iterator[tuple[int, int, Floats]]:
        """For one range of groups after another, the means of their rows among the buckets."""
        (edges, members), buckets = self._groups, without_gaps(self._buckets)
        for first in range(0, len(edges) - 1, _GROUPS_AT_ONCE):
            some = edges[first : first + _GROUPS_AT_ONCE + 1]
            sums = np.zeros((len(some) - 1, buckets.shape[1]), np.float32)
            add_rows(buckets, some - some[0], members[some[0] : some[-1]], sums)
            sums /= np.diff(some).astype(np.float32)[:, None]
            yield first, first + len(sums), sums[:, : self._buckets.shape[1]]
