"""The direction, or the subspace, in which the words of definitional pairs differ."""

import numpy as np
from numpy.typing import ArrayLike

from wordkiln.errors import OptionError, OptionTypeError
from wordkiln.runtime.checks import OneOf, Whole
from wordkiln.vectors.keyed import KeyedVectors
from wordkiln.vectors.lookup import Lookup, Matrix, Pairs, Rows, VectorsLike, as_vectors, unit

NEGLIGIBLE = 1e-6  # of a unit vector: what single precision cannot tell from nothing


def direction(kv: VectorsLike, definitional_pairs: Pairs, *, method: str = "pca") -> Matrix:
    """Find the direction in which the words of definitional pairs differ.

    Args:
        kv: The vectors, or a model that has them.
        definitional_pairs: Pairs such as ("she", "he") whose differences define the bias, as a list
            or the path of a file.
        method: "pca" takes the first principal component of the pairs, each about its own centre.
            "mean" takes the mean difference, for which all pairs must be in the same order.

    Returns:
        A unit vector that points to the side of each pair's first word.

    Raises:
        UnknownWordError: The vectors know nothing in a list that is required. Other unknown words
            are left out with a warning.
        OptionError: The words of the pairs do not differ.
    """
    axis: Matrix = subspace(kv, definitional_pairs, method=method)[0]
    return axis


def subspace(
    kv: VectorsLike, definitional_pairs: Pairs, *, dimensions: int = 1, method: str = "pca"
) -> Matrix:
    """Find the subspace in which the words of definitional pairs differ.

    Args:
        kv: The vectors, or a model that has them.
        definitional_pairs: Pairs such as ("she", "he") whose differences define the bias, as a list
            or the path of a file.
        dimensions: The number of dimensions of the subspace.
        method: "pca" or "mean", as in `direction`. "mean" gives only one dimension.

    Returns:
        Orthonormal rows that span the subspace, the strongest first.

    Raises:
        UnknownWordError: The vectors know nothing in a list that is required. Other unknown words
            are left out with a warning.
        OptionError: The pairs differ in fewer dimensions than are asked for.
    """
    kv = as_vectors(kv, "kv")
    rows = Lookup(kv).pairs("definitional_pairs", definitional_pairs)
    return basis_of_pairs(kv, rows, dimensions, method)


def basis_of_pairs(
    kv: KeyedVectors, pairs: Rows, dimensions: int = 1, method: str = "pca"
) -> Matrix:
    dimensions = Whole(1)("dimensions", dimensions)
    differences = unit(kv.vectors[pairs[:, 0]]) - unit(kv.vectors[pairs[:, 1]])
    mean = differences.mean(axis=0, keepdims=True)
    if OneOf("pca", "mean")("method", method) == "mean":
        if dimensions > 1:
            raise OptionError('The mean difference is one direction. For more, use method="pca".')
        differences = mean
    # About its centre a pair is +-difference/2, so the differences have the same components.
    _, strengths, axes = np.linalg.svd(differences, full_matrices=False)
    rank = int((strengths > NEGLIGIBLE).sum())
    if rank < dimensions:
        raise OptionError(
            f"The definitional pairs differ in {rank} dimensions, and {dimensions} are needed. "
            "Add pairs, all in the same order" + (", or lower dimensions." if rank else ".")
        )
    basis: Matrix = axes[:dimensions] * np.where(axes[:dimensions] @ mean.T < 0, -1, 1)
    return basis


def as_basis(kv: KeyedVectors, name: str, given: ArrayLike) -> Matrix:
    """Orthonormal rows from a direction or a subspace that the user gave."""
    array = np.atleast_2d(np.array(given, object))
    try:
        rows = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise OptionTypeError(
            f"{name} must be numbers, such as debias.direction(kv, pairs) returns."
        ) from error
    if rows.ndim != 2 or rows.shape[1] != kv.vector_size or not len(rows):
        raise OptionError(
            f"{name} has the shape {np.shape(given)}, and the vectors have {kv.vector_size} "
            "dimensions."
        )
    if not np.isfinite(rows).all() or np.linalg.matrix_rank(unit(rows), NEGLIGIBLE) < len(rows):
        raise OptionError(f"{name} must be finite and not zero, and its rows independent.")
    columns, triangle = np.linalg.qr(rows.T)
    basis: Matrix = (columns * np.sign(np.diag(triangle))).T
    return basis
