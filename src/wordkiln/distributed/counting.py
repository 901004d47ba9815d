"""Adding up the replicas' counts of words. A large text has millions of distinct ones, so each
replica adds up those that hash to it, and all work at once."""

import zlib
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.encoding.encoded import CountedText
from wordkiln.distributed.transport import Collective
from wordkiln.formats.keys import Key


class WordCounts(NamedTuple):
    types: list[Key]
    counts: NDArray[np.int64]
    firsts: NDArray[np.int64]  # sorts them by the first replica that has each, and its place there

    def at(self, places: NDArray[np.intp]) -> "WordCounts":
        types = list(map(self.types.__getitem__, places.tolist()))
        return WordCounts(types, self.counts[places], self.firsts[places])


def _joined(parts: Sequence[WordCounts]) -> WordCounts:
    types, counts, firsts = zip(*parts, strict=True)
    return WordCounts(list(chain(*types)), np.concatenate(counts), np.concatenate(firsts))


def owned_counts(text: CountedText, peers: Collective) -> WordCounts:
    """The counts in all replicas' texts of the words that this replica owns."""
    own = WordCounts(text.types, text.counts, np.arange(len(text.types)) + (peers.number << 40))
    # Python's own hash of a string differs from process to process.
    hashes = (zlib.crc32(str(key).encode("utf-8", "surrogatepass")) for key in text.types)
    owners = np.fromiter(hashes, np.uint32, len(text.types)) % peers.size
    slices = [own.at(np.flatnonzero(owners == peer)) for peer in range(peers.size)]
    found, numbering = _joined(peers.all_to_all(slices)), dict[Key, int]()
    numbers = np.array([numbering.setdefault(key, len(numbering)) for key in found.types], np.intp)
    sums = np.bincount(numbers, found.counts).astype(np.int64)
    return WordCounts(list(numbering), sums, found.firsts[np.unique(numbers, True)[1]])


def all_counts(owned: Sequence[WordCounts]) -> WordCounts:
    """In the order of first appearance, as if one machine had read the parts in turn."""
    whole = _joined(owned)
    return whole.at(np.argsort(whole.firsts))
