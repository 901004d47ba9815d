"""Counting more distinct tokens than memory should hold.

When the table of tokens is full it goes to disk, and the text that follows is numbered afresh. At
the end the segments' counts are added up, one share of the hashes at a time. So counts are exact
wherever in the text a word occurs, and only then are the rarest words taken out of the ids.
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.text import Table
from wordkiln.data.encoding.encoded import DOCUMENT_END, PARAGRAPH_END, SENTENCE_END, Encoded
from wordkiln.data.encoding.ids import STRETCH, Ids, IdWriter, stretches, with_room
from wordkiln.errors import LimitError, warn
from wordkiln.io.spool import spooled

_DROPPED = -4


@dataclass(frozen=True)
class Segment:
    """The tokens of one stretch of text, on disk."""

    text: NDArray[np.uint8]
    offsets: NDArray[np.int64]
    hashes: NDArray[np.uint32]
    counts: NDArray[np.int64]
    end: int  # in the ids

    @classmethod
    def of(cls, types: Table, counts: NDArray[np.int64], end: int) -> "Segment":
        text, offsets, hashes = types.packed()
        return cls(spooled(text), spooled(offsets), spooled(hashes), spooled(counts), end)

    def ids_in(self, table: Table, chosen: NDArray[np.intp]) -> Ids:
        """Add the chosen tokens to `table`."""
        pieces = np.array_split(chosen, len(chosen) // STRETCH + 1)
        offsets = self.offsets
        return np.concatenate([table.intern(self.text, offsets[p], offsets[p + 1]) for p in pieces])

    def share(self, number: int, shares: int) -> NDArray[np.intp]:
        return np.flatnonzero(self.hashes % shares == number)


def translated(ids: Ids, new_ids: Ids, writer: IdWriter, n_types: int) -> None:
    """Write `new_ids[id]` for each id."""
    # An end mark is a negative index, and finds itself at the end.
    lookup = np.append(new_ids, np.array([DOCUMENT_END, PARAGRAPH_END, SENTENCE_END], np.int32))
    for stretch in stretches(ids):
        found = lookup[stretch]
        writer.write(found[found != _DROPPED], n_types)


def _share_totals(segments: list[Segment], share: int) -> list[NDArray[np.int64]]:
    """For each segment, the counts in the whole text of its tokens in one share. Then the counts
    of that share's distinct tokens."""
    table, totals, places = Table(), np.zeros(0, np.int64), []
    for segment in segments:
        chosen = segment.share(share, len(segments))
        places.append(segment.ids_in(table, chosen))
        totals = with_room(totals, len(table))
        totals[places[-1]] += segment.counts[chosen]
    return [*(totals[place] for place in places), totals[: len(table)]]


def _least_count(histogram: Counter[int], most_types: int | None) -> int:
    """The lowest count such that at most `most_types` tokens reach it."""
    kept = 0
    for count in sorted(histogram, reverse=True):
        kept += histogram[count]
        if most_types is not None and kept > most_types:
            return count + 1
    return 1


def united(
    segments: list[Segment], ids: Ids, empty_documents: NDArray[np.int64], most_types: int | None
) -> Encoded:
    """The segments under one numbering, without the rarest tokens if there are too many."""
    histogram: Counter[int] = Counter()
    shares = []
    for share in range(len(segments)):
        *by_segment, distinct = _share_totals(segments, share)
        values, frequencies = np.unique(distinct, return_counts=True)
        histogram.update(dict(zip(values.tolist(), frequencies.tolist(), strict=True)))
        bounds = np.cumsum([len(totals) for totals in by_segment[:-1]], dtype=np.int64)
        shares.append(np.split(spooled(np.concatenate(by_segment)), bounds))
    least = _least_count(histogram, most_types)
    too_many = f"The corpus has {histogram.total():,} distinct tokens, and max_vocab_size is"
    if least > max(histogram):
        raise LimitError(
            f"{too_many} {most_types:,}. No token is more frequent than the rest, so none can "
            "be left out as rare. Raise max_vocab_size, or check the tokenizer."
        )

    types, start = Table(), 0
    with IdWriter() as writer:
        for number, segment in enumerate(segments):
            kept = np.zeros(len(segment.counts), bool)
            for share, totals in enumerate(shares):
                kept[segment.share(share, len(shares))] = totals[number] >= least
            new_ids = np.full(len(kept), _DROPPED, np.int32)
            new_ids[kept] = segment.ids_in(types, np.flatnonzero(kept))
            translated(ids[start : segment.end], new_ids, writer, len(types))
            start = segment.end
        writer.write(ids[start:], len(types))  # the last mark
        text = writer.encoded(types.keys())
    if least > 1:
        warn(
            f"{too_many} {most_types:,}. The {histogram.total() - len(types):,} that occur fewer "
            f"than {least} times were pruned from the text; the counts of the others are exact. "
            f"To keep all, raise the max_vocab_size of the Corpus to {histogram.total()}."
        )
    # The writer numbered the documents that pruning emptied among those that `ids` holds.
    filled_before = empty_documents - np.arange(len(empty_documents))
    emptied = text.empty_documents + np.searchsorted(filled_before, text.empty_documents, "right")
    return replace(text, empty_documents=np.union1d(empty_documents, emptied))
