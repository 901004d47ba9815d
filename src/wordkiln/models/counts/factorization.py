"""The weights of PPMI and LSA, counts and their factors, and the step that finds the factors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from wordkiln.data.counts.rows import Rows
from wordkiln.engine.job import ChunkJob, Tally
from wordkiln.engine.plan import Chunk, Plan
from wordkiln.engine.weights import Weights, random_stream
from wordkiln.errors import OptionError
from wordkiln.formats.keys import Key, pack_keys, unpack_keys
from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.models.counts.svd import truncated_svd
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_CELLS = ("cells.starts", "cells.columns", "cells.counts")


@dataclass(frozen=True, eq=False)
class FactorWeights(Weights):
    cells: Rows  # the counts, before any weighting
    column_keys: list[Key] | None  # the names that came with a ready matrix
    vectors: Floats  # of the rows
    right: Floats  # of the columns
    singular_values: Floats

    @classmethod
    def of(cls, counts: csr_array, column_keys: list[Key] | None, size: int) -> FactorWeights:
        """The counts, not yet factorized."""
        left, right = (np.zeros((length, size), np.float32) for length in counts.shape)
        return cls(Rows.of(counts), column_keys, left, right, np.zeros(size, np.float32))

    @classmethod
    def read(cls, file: KilnFile, words: int, size: int) -> FactorWeights:
        starts = file.array("cells.starts", np.int64, words + 1)
        if starts[0] != 0 or (np.diff(starts) < 0).any() or starts[-1] == 0:
            raise file.damaged("its rows are out of order")
        columns = file.array("cells.columns", np.int32, starts[-1])
        counts = file.array("cells.counts", np.float32, starts[-1])
        right = file.array("right", np.float32, None, size)
        if columns.min() < 0 or columns.max() >= len(right):
            raise file.damaged("a cell is outside its matrix")
        if not (counts.min() > 0 and counts.max() < np.inf):
            raise file.damaged("a count is not a positive number")
        names = unpack_keys(file, "column_keys") if "column_keys.bytes" in file.arrays else None
        if names is not None and not len(set(names)) == len(names) == len(right):
            raise file.damaged("its columns' names do not match its matrix")
        left = file.array("vectors", np.float32, words, size)
        values = file.array("singular_values", np.float32, size)
        return cls(Rows(starts, columns, counts), names, left, right, values)

    @property
    def counts(self) -> csr_array:
        return self.cells.to_matrix(len(self.right))

    def arrays(self) -> Arrays:
        names = pack_keys(self.column_keys, "column_keys") if self.column_keys else {}
        return {**super().arrays(), **dict(zip(_CELLS, self.cells, strict=True)), **names}


@dataclass
class Factorization(ChunkJob[FactorWeights]):
    """One epoch of one chunk: the truncated SVD of the weighted counts."""

    current: FactorWeights
    weighted: Callable[[csr_array], csr_array]
    power: float  # both sides' singular vectors are scaled by their values to this power
    seed: int

    plan = Plan(1, unit="matrices")
    uses_pool = True

    def train(self, chunk: Chunk, pool: Pool) -> Tally:
        matrix = self.weighted(self.current.counts)
        if not matrix.data.any():
            raise OptionError(
                "No pair of words occurs more often than chance would have it, so the weighted "
                "matrix has no cells. Lower shift, or give more text."
            )
        rank = len(self.current.singular_values)
        factors = truncated_svd(matrix, rank, random_stream(self.seed), pool)
        scales = factors.values ** np.float32(self.power)
        left, right = factors.left * scales, factors.right * scales
        self.current = replace(
            self.current, vectors=left, right=right, singular_values=factors.values
        )
        return factors.loss, 1

    def weights(self) -> FactorWeights:
        return self.current
