"""Merging the changes that several copies of a row made side by side, in threads or on machines.

Where the loss is flat the changes add up, and where it curves their sum would overshoot, so the
merge needs to know the curvature. csrc/kernels/merge.h has the rule.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import LocalRows, Spectrum
from wordkiln.runtime.cpu import instruction_set
from wordkiln.runtime.memory import Floats, aligned_zeros, with_padding
from wordkiln.runtime.threads import Pool

SAMPLE_ROWS = 256  # so many rows are enough to find their principal directions

LocalRowsByName = dict[
    str, LocalRows
]  # for each matrix, each chunk's copies of the rows that it needs


@dataclass(frozen=True, eq=False)
class Matrix:
    """One of a job's working matrices. `uses` and `curvatures` are by row, for each id trained."""

    rows: Floats  # in kernel layout
    uses: Floats  # how often a row is expected to be trained
    curvatures: Floats  # of the loss, along a direction in which the opposite rows' variance is 1
    least_curvature: float  # that one use brings
    # Returns a padded sample of the rows that these are multiplied with, as they are now.
    opposite_rows_sample: Callable[[], Floats]
    most_in_a_chunk: int = 2**31  # the most rows that one chunk can train

    @cached_property
    def padded(self) -> Floats:
        return with_padding(self.rows)


class Merger:
    """Merges changes to a job's matrices, by the curvature that `measure` last found."""

    def __init__(self, matrices: Mapping[str, Matrix]) -> None:
        self.matrices = matrices
        self._spectra: dict[str, Spectrum] = {}

    def measure(self) -> None:
        """Find, for each matrix, the principal directions of the rows it is multiplied with."""
        widths = {m.opposite_rows_sample: m.rows.shape[1] for m in self.matrices.values()}
        with np.errstate(all="ignore"):  # the loop reports divergence
            found = {rows: Spectrum(instruction_set(), rows(), n) for rows, n in widths.items()}
        self._spectra = {name: found[m.opposite_rows_sample] for name, m in self.matrices.items()}

    def local_rows(self, copies: int) -> LocalRowsByName:
        """Room for the most rows that each chunk could need. Pages cost nothing until written."""

        def room(matrix: Matrix) -> LocalRows:
            height, stride = matrix.padded.shape
            rows = aligned_zeros(copies, 1 + min(height, matrix.most_in_a_chunk), stride)
            return LocalRows(matrix.padded, rows, matrix.curvatures)

        return {name: room(matrix) for name, matrix in self.matrices.items()}

    def merge_local_rows(
        self, rows: LocalRowsByName, copies: int, rate: float, ids: int, pool: Pool
    ) -> None:
        """Merge the first `copies`, which together trained `ids` ids, into the matrices."""
        parts = min(pool.workers, copies)

        def merge(part: int) -> None:
            for name, matrix in self.matrices.items():
                least = rate * matrix.least_curvature
                rows[name].merge(copies, part, parts, self._spectra[name], rate * ids, least)

        pool.map(merge, range(parts))

    def merged_changes(
        self,
        name: str,
        changes: NDArray[Any],
        owners: NDArray[Any],
        rows: NDArray[Any],
        rate: float,
        ids: NDArray[Any],
        lag: float,
    ) -> NDArray[Any]:
        """One change for each of `rows`, where `changes[n]` is one copy's of `rows[owners[n]]`.

        The copies of `rows[i]` together trained `ids[i]` ids. merge.h explains `lag`.
        """
        matrix = self.matrices[name]
        least = np.bincount(owners, None, len(rows)) * matrix.least_curvature
        curvatures = (rate * np.maximum(ids * matrix.curvatures[rows], least)).astype(np.float32)
        return self._spectra[name].merged(changes, owners.astype(np.int32), curvatures, lag)
