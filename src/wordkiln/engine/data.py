"""A matrix of counts, which some models learn from in place of a text."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from wordkiln.data.vocabulary import Vocabulary
from wordkiln.formats.keys import Key

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class CountMatrix:
    """Counts that the user brings in place of a text."""

    matrix: csr_array
    words: list[Key]  # of the rows
    columns: list[Key] | None  # their names, unless the model gives them

    def vocabulary(self) -> Vocabulary:
        sums = np.ceil(self.matrix @ np.ones(self.matrix.shape[1]))
        return Vocabulary(self.words, np.minimum(sums, 2.0**53).astype(np.int64))

    def checksum(self) -> int:
        parts = self.matrix.indptr, self.matrix.indices, self.matrix.data
        return zlib.crc32(np.array([zlib.crc32(part) for part in parts], np.uint32).data)


def padded(matrix: csr_array, rows: int, columns: int) -> csr_array:
    """The matrix with empty rows and columns added. It shares its cells."""
    starts = np.pad(matrix.indptr, (0, rows - matrix.shape[0]), "edge")
    return type(matrix)((matrix.data, matrix.indices, starts), shape=(rows, columns))
