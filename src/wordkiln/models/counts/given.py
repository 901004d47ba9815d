"""Counts that the user brings as a matrix, in place of a corpus."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from wordkiln.data.counts.cooccurrence import Cooccurrence
from wordkiln.errors import OptionError, OptionTypeError
from wordkiln.formats.keys import Key

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def checked_counts(counts: Any, dtype: type[np.floating[Any]] | None = None) -> csr_array:
    """Copy the counts into a sparse matrix with sorted, distinct, positive cells.

    Without `dtype`, float32 stays float32 and everything else becomes float64.
    """
    from scipy import sparse

    if isinstance(counts, Cooccurrence):
        counts = counts.matrix
    try:
        given = counts if sparse.issparse(counts) else np.asarray(counts)
    except ValueError as error:
        raise OptionError("The matrix's rows differ in length. Give each one length.") from error
    if given.ndim != 2 or given.dtype.kind not in "biuf":
        raise OptionTypeError(
            f"The matrix must be a two-dimensional array of real numbers, sparse or dense, not "
            f"{type(counts).__name__} of {given.dtype} with shape {given.shape}."
        )
    dtype = dtype or (np.float32 if given.dtype == np.float32 else np.float64)
    with np.errstate(over="ignore"):
        matrix = sparse.csr_array(given.astype(dtype, copy=False), copy=True)
    matrix.sum_duplicates()
    if len(bad := np.flatnonzero(~(np.isfinite(matrix.data) & (matrix.data >= 0)))):
        row, value = np.searchsorted(matrix.indptr, bad[0], "right") - 1, matrix.data[bad[0]]
        fault = "NaN" if np.isnan(value) else f"negative ({value:g})" if value < 0 else "too large"
        raise OptionError(
            f"The matrix's cell [{row}, {matrix.indices[bad[0]]}] is {fault}. "
            f"Counts must be zero or more, and finite as {matrix.dtype}."
        )
    matrix.eliminate_zeros()
    if not matrix.nnz:
        raise OptionError("The matrix has no cells above zero. Give it some counts.")
    return matrix


def checked_keys(name: str, keys: Iterable[Key], length: int, axis: str) -> list[Key]:
    if isinstance(keys, str | bytes | set | frozenset) or not isinstance(keys, Iterable):
        raise OptionTypeError(f"{name} must be a list with one name for each {axis}.")
    listed: list[Key] = []
    for key in keys:
        if isinstance(key, bool) or not isinstance(key, str | Integral):
            raise OptionTypeError(f"{name} must hold strings or integers, not {key!r}.")
        listed.append(str(key) if isinstance(key, str) else int(key))
    if len(listed) != length:
        raise OptionError(
            f"The matrix has {length:,} {axis}s, and {name} has {len(listed):,} names. "
            f"Give one for each {axis}."
        )
    if len(set(listed)) < length:
        raise OptionError(f"{name} has {Counter(listed).most_common(1)[0][0]!r} twice. Rename one.")
    return listed
