"""The truncated SVD of a sparse matrix, by block Lanczos iteration on A Aᵀ or Aᵀ A.

Work is cut into tasks by the matrix alone, and BLAS gets one thread for each task, so the result
does not depend on the number of threads.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.counting import PANEL, multiply_rows
from wordkiln.data.counts.rows import Rows
from wordkiln.errors import warn
from wordkiln.runtime.blas import single_threaded_blas
from wordkiln.runtime.memory import Floats, aligned_zeros, require_memory
from wordkiln.runtime.threads import Pool

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Doubles = NDArray[np.float64]

# This bounds an eigenpair's relative residual. The error of its value is about the square of that.
_TOLERANCE = 3e-3
_NEGLIGIBLE = 1e-5  # a singular value this far below the first is rounding error
_EXACT_UP_TO = 768  # Up to this many rows on the shorter side, the SVD is exact.
_CELLS_IN_A_TASK = 1 << 19
_ROWS_IN_A_TASK = 4096


@dataclass(frozen=True)
class Factors:
    """A ≈ left · diag(values) · rightᵀ. Past the matrix's rank, all three are zero."""

    left: Floats
    values: Floats
    right: Floats
    loss: float  # the share of A's squared norm that the truncation loses


def truncated_svd(matrix: csr_array, rank: int, random: np.random.Generator, pool: Pool) -> Factors:
    require_memory(
        8 * matrix.nnz + 24 * rank * sum(matrix.shape),
        "The SVD",
        "Lower vector_size or max_final_vocab.",
    )
    norm = np.sqrt(np.einsum("i,i", matrix.data, matrix.data, dtype=np.float64))
    forward, backward = _Operator(matrix, norm, pool), _Operator(matrix.T.tocsr(), norm, pool)
    with single_threaded_blas():
        if matrix.shape[0] <= matrix.shape[1]:
            left = _leading_space(forward, backward, rank, random)
        else:
            left = np.linalg.qr(forward @ _leading_space(backward, forward, rank, random))[0]
        # Empty rows get exact zeros, because rounding noise would have a direction.
        left[np.diff(matrix.indptr) == 0] = 0
        # The exact SVD of leftᵀ A gives the values without the error of squaring in float32.
        scaled_right = backward @ left
        squares, rotation = _falling_eigenpairs(_gram(scaled_right))
        kept = squares > squares[0] * _NEGLIGIBLE**2
        values = np.sqrt(np.where(kept, squares, 1))
        left = left @ (rotation * kept).astype(np.float32)
        signs = np.sign(left[np.abs(left).argmax(axis=0), np.arange(rank)])
        right = scaled_right @ (rotation * signs / values).astype(np.float32)
    loss = max(0.0, 1 - float(squares[kept].sum()))
    return Factors(left * signs, (values * kept * norm).astype(np.float32), right, loss)


class _Operator:
    """Multiplies by matrix / norm, on threads. The division keeps float32 from overflowing."""

    def __init__(self, matrix: csr_array, norm: float, pool: Pool) -> None:
        self.matrix, self.pool = matrix, pool
        self._scale = np.float32(1 / norm)
        self._rows = Rows.of(matrix)
        cuts = np.searchsorted(matrix.indptr, np.arange(0, matrix.nnz, _CELLS_IN_A_TASK))
        self._row_ranges = list(pairwise(np.unique([*cuts, matrix.shape[0]]).tolist()))
        self._panel = aligned_zeros(matrix.shape[1], PANEL)

    def __matmul__(self, dense: Floats) -> Floats:
        panels = [self._times(dense[:, at : at + PANEL]) for at in range(0, dense.shape[1], PANEL)]
        return panels[0] if len(panels) == 1 else np.hstack(panels)

    def _times(self, dense: Floats) -> Floats:
        starts, columns, values = self._rows
        np.multiply(dense, self._scale, out=self._panel[:, : dense.shape[1]])
        product = np.empty((len(starts) - 1, PANEL), np.float32)

        def multiply(span: tuple[int, int]) -> None:
            first, end = span
            rows = starts[first : end + 1], columns, values
            multiply_rows(rows, self._panel, product[first:end])

        self.pool.map(multiply, self._row_ranges)
        return product[:, : dense.shape[1]]


def _row_ranges(rows: int) -> list[slice]:
    return [slice(at, at + _ROWS_IN_A_TASK) for at in range(0, rows, _ROWS_IN_A_TASK)]


def _gram(dense: Floats) -> Doubles:
    gram = np.zeros((dense.shape[1],) * 2)
    for span in _row_ranges(len(dense)):
        rows = dense[span].astype(np.float64)
        gram += rows.T @ rows
    return gram


def _falling_eigenpairs(upper_triangle: Doubles) -> tuple[Doubles, Doubles]:
    values, vectors = np.linalg.eigh(upper_triangle, "U")
    return values[::-1], vectors[:, ::-1]


class _Basis:
    """Orthonormal vectors, added a panel at a time."""

    def __init__(self, most: int, length: int, random: np.random.Generator, pool: Pool) -> None:
        self.size = 0
        self._vectors = np.empty((most, length), np.float32)  # unwritten rows take no memory
        self._random, self._pool, self._row_ranges = random, pool, _row_ranges(length)

    def remove_from(self, panel: Floats) -> Floats:
        """Subtract the part of `panel` that lies in the basis, and return its coordinates."""
        vectors = self._vectors[: self.size]
        parts = self._pool.map(lambda span: vectors[:, span] @ panel[span], self._row_ranges)
        coordinates: Floats = np.sum(parts, axis=0)

        def subtract(span: slice) -> None:
            panel[span] -= vectors[:, span].T @ coordinates

        self._pool.map(subtract, self._row_ranges)
        return coordinates

    def extend(self, panel: Floats) -> Floats:
        """Add, and return, an orthonormal panel that spans what is new in `panel`."""
        panel, overlap = self._whitened(panel), 1.0
        while overlap > 0.01:  # This runs once, unless the matrix's rank is used up.
            overlap = np.linalg.norm(self.remove_from(panel)).item()
            panel = self._whitened(panel)
        self._vectors[self.size : self.size + PANEL] = panel.T
        self.size += PANEL
        return panel

    def _whitened(self, panel: Floats) -> Floats:
        """Orthonormal columns; random ones take the place of directions that are missing."""
        squares, directions = _falling_eigenpairs(_gram(panel))
        present = squares > max(squares[0] * _NEGLIGIBLE**2, 1e-40)
        whitened: Floats = panel @ (directions / np.sqrt(np.where(present, squares, 1))).astype(
            "f4"
        )
        if present.all():
            return whitened
        noise = self._random.standard_normal((len(panel), int((~present).sum())), np.float32)
        whitened[:, ~present] = noise / len(panel) ** 0.5
        self.remove_from(whitened)
        return self._whitened(whitened)

    def combine(self, coordinates: Doubles) -> Floats:
        vectors, weights = self._vectors[: self.size], coordinates.astype(np.float32)
        return np.vstack(
            self._pool.map(lambda span: vectors[:, span].T @ weights, self._row_ranges)
        )


def _exact_space(matrix: csr_array, rank: int) -> Floats:
    require_memory(32 * matrix.shape[0] ** 2, "The SVD", "Lower vector_size.")
    exact = matrix.astype(np.float64)
    return _falling_eigenpairs((exact @ exact.T).toarray())[1][:, :rank].astype(np.float32)


def _leading_space(
    forward: _Operator, backward: _Operator, rank: int, random: np.random.Generator
) -> Floats:
    """The first eigenvectors of A Aᵀ, where `forward` is A and `backward` is Aᵀ."""
    length = forward.matrix.shape[0]
    if length <= max(_EXACT_UP_TO, 6 * rank):
        return _exact_space(forward.matrix, rank)
    wanted = 10 * rank + 48 * PANEL
    most = min(wanted, length - PANEL) // PANEL * PANEL
    basis = _Basis(most, length, random, forward.pool)
    projected = np.zeros((most, most))  # A Aᵀ in the basis
    panel, next_check = random.standard_normal((length, PANEL), np.float32), 2 * rank
    while basis.size < most:
        panel = forward @ (backward @ basis.extend(panel))
        size = basis.size
        projected[:size, size - PANEL : size] = basis.remove_from(panel)
        if size < min(next_check, most):
            continue
        next_check = size + size // 8
        squares, vectors = _falling_eigenpairs(projected[:size, :size])
        # What is left of the panel is all that A Aᵀ moves out of the basis.
        last = vectors[-PANEL:, :rank]
        residuals = np.einsum("ij,ij->j", last, _gram(panel) @ last)
        if (residuals <= (_TOLERANCE * squares[:rank] + _NEGLIGIBLE**2 * squares[0]) ** 2).all():
            break
    else:
        if length < wanted:
            return _exact_space(forward.matrix, rank)
        warn("The SVD has not converged, so the vectors' last dimensions are approximate.")
    return basis.combine(vectors[:, :rank])
