"""Subwords, with the n-grams that are in just the same words trained as one row.

Every n-gram of a word takes the word's whole change, so such n-grams always move together, and
their mean can stand for them. In English that halves the rows. Packed together, the means also
suit the caches far better than rows that are scattered over millions of buckets.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wordkiln._native.search import add_rows
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.weights import random_stream
from wordkiln.models.word2vec.chunks import ChunkTrainer
from wordkiln.models.word2vec.matrices import Lists
from wordkiln.models.word2vec.settings import RowRates, Settings
from wordkiln.models.word2vec.weights import Word2VecWeights
from wordkiln.runtime.memory import Floats, in_kernel_layout, kernel_rows, without_gaps

_GROUPS_AT_ONCE = 1024


def _groups_of(lists: Lists, rates: Floats | None) -> Lists:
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


class GroupTrainer(ChunkTrainer):
    """Its rounding depends on when `weights` was called, so deterministic runs do not use it."""

    def __init__(
        self,
        settings: Settings,
        weights: Word2VecWeights,
        vocabulary: Vocabulary,
        text: Encoded,
        rates: RowRates,
    ) -> None:
        assert weights.ngrams is not None
        is_usable = weights.ngrams.flags.c_contiguous and weights.ngrams.flags.writeable
        self._buckets = weights.ngrams if is_usable else in_kernel_layout(weights.ngrams)
        starts, rows = weights.ngrams_of(vocabulary)
        self._groups = edges, members = _groups_of((starts, rows), rates.ngrams)
        self._means = kernel_rows(max(1, len(edges) - 1), settings.vector_size)
        for first, end, means in self._bucket_means():
            self._means[first:end] = means

        # In a word's list, a group takes the place of its first row, and the others drop out.
        leaders = members[edges[:-1]]
        led = np.full(len(self._buckets), -1, np.int32)
        led[leaders] = np.arange(len(leaders))
        kept = np.flatnonzero(led[rows] >= 0)
        groups = led[rows[kept]]
        if rates.ngrams is not None:
            rates = replace(rates, ngrams=np.resize(rates.ngrams[leaders], len(self._means)))
        grouped = replace(weights, ngrams=self._means)
        lists = kept.searchsorted(starts), groups
        super().__init__(settings, grouped, vocabulary, text, rates, lists)
        self._kernel.use_ngram_sizes(np.diff(edges).astype(np.int32)[groups])

    def weights(self) -> Word2VecWeights:
        edges, members = self._groups
        with np.errstate(all="ignore"):  # the loop reports divergence
            for first, end, means in self._bucket_means():
                sizes = np.diff(edges[first : end + 1])
                changes = np.repeat(self._means[first:end] - means, sizes, axis=0)
                self._buckets[members[edges[first] : edges[end]]] += changes
        return replace(self._weights, ngrams=self._buckets).with_means(self._vocabulary)

    def _bucket_means(self) -> Iterator[tuple[int, int, Floats]]:
        """For one range of groups after another, the means of their rows among the buckets."""
        (edges, members), buckets = self._groups, without_gaps(self._buckets)
        for first in range(0, len(edges) - 1, _GROUPS_AT_ONCE):
            some = edges[first : first + _GROUPS_AT_ONCE + 1]
            sums = np.zeros((len(some) - 1, buckets.shape[1]), np.float32)
            add_rows(buckets, some - some[0], members[some[0] : some[-1]], sums)
            sums /= np.diff(some).astype(np.float32)[:, None]
            yield first, first + len(sums), sums[:, : self._buckets.shape[1]]
