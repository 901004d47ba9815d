"""Texts as integers, with one text for each row of their source."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.encoding.encoded import DOCUMENT_END, Encoded
from wordkiln.data.encoding.ids import Ids, sentence_bounds, stretches

Offsets = NDArray[np.int64]

_TEXTS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Dataset:
    """Text i has the tokens `ids[offsets[i]:offsets[i + 1]]`. A text may have none.

    >>> texts = Dataset.of([[4, 2], [], [7]])
    >>> len(texts), texts[0].tolist(), texts.lengths.tolist()
    (3, [4, 2], [2, 0, 1])
    """

    ids: Ids
    offsets: Offsets
    targets: Any = None  # the labels or tags of each text

    @classmethod
    def of(cls, texts: Sequence[Sequence[int]]) -> Dataset:
        """From a list of ids for each text."""
        ids = np.array([id for text in texts for id in text], np.int32)
        return cls(ids, _offsets([len(text) for text in texts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Ids:
        row = range(len(self))[row]
        return self.ids[self.offsets[row] : self.offsets[row + 1]]

    def __iter__(self) -> Iterator[Ids]:
        return (self.ids[start:end] for start, end in pairwise(self.offsets.tolist()))

    @property
    def lengths(self) -> Offsets:
        """The number of tokens in each text."""
        return self.offsets[1:] - self.offsets[:-1]

    def take(self, rows: Sequence[int] | NDArray[np.integer[Any]]) -> Dataset:
        """These texts, in this order and without targets."""
        rows = np.asarray(rows, np.int64)
        lengths = self.lengths[rows]
        offsets = _offsets(lengths)
        ids, shifts = np.empty(offsets[-1], np.int32), self.offsets[rows] - offsets[:-1]
        for first in range(0, len(rows), _TEXTS_AT_ONCE):  # a place takes more memory than an id
            some = slice(first, end := min(first + _TEXTS_AT_ONCE, len(rows)))
            places = np.arange(offsets[first], offsets[end]) + shifts[some].repeat(lengths[some])
            ids[offsets[first] : offsets[end]] = self.ids[places]
        return Dataset(ids, offsets)

    def renumbered(self, new_ids: Ids) -> Dataset:
        """With `new_ids[id]` for each id. Tokens whose new id is negative are left out."""
        ids, offsets = _without_negatives(self.ids, self.offsets, new_ids)
        return replace(self, ids=ids, offsets=offsets)

    def checksum(self) -> int:
        """How a checkpoint knows its texts."""
        return zlib.crc32(self.offsets.data, zlib.crc32(self.ids.data))


def dataset_of(text: Encoded) -> Dataset:
    """The rows of a corpus, with ids that index `text.types`.

    A table or an iterable keeps its empty rows. Of text files, a corpus holds only the lines that
    have a token, so those are its rows.
    """
    return Dataset(*_without_negatives(text.ids, row_bounds(text), None))


def row_bounds(text: Encoded) -> Offsets:
    """Where each of those rows starts in `text.ids`, and the last ends. End marks are within."""
    bounds = sentence_bounds(text.ids)
    if (text.ids[bounds[1:] - 1] == DOCUMENT_END).all():
        places = text.empty_documents - np.arange(len(text.empty_documents))
        bounds = np.insert(bounds, places, bounds[places])
    return bounds


def _offsets(lengths: Sequence[int] | Offsets) -> Offsets:
    return np.append(np.int64(0), np.cumsum(lengths, dtype=np.int64))


def _without_negatives(ids: Ids, offsets: Offsets, new_ids: Ids | None) -> tuple[Ids, Offsets]:
    """It goes a stretch at a time, so that it needs little memory beside the result."""
    kept, moved, size, done = np.empty(len(ids), np.int32), offsets.copy(), 0, 0
    for stretch in stretches(ids):
        stretch = stretch if new_ids is None else new_ids[stretch]
        dropped = np.flatnonzero(stretch < 0)
        inside = slice(*np.searchsorted(offsets, [done, done + len(stretch)], "right"))
        moved[inside] -= done - size + np.searchsorted(dropped, offsets[inside] - done)
        kept[size : size + len(stretch) - len(dropped)] = stretch[stretch >= 0]
        size, done = size + len(stretch) - len(dropped), done + len(stretch)
    return kept[:size], moved
