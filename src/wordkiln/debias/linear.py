"""Debiasing by one map for all words: soft debiasing and LEACE."""

from collections.abc import Callable

import numpy as np

from wordkiln.debias.directions import NEGLIGIBLE, basis_of_pairs
from wordkiln.errors import OptionError, warn
from wordkiln.runtime.checks import Number
from wordkiln.vectors.keyed import KeyedVectors, keyed, table_of
from wordkiln.vectors.lookup import (
    Lookup,
    Matrix,
    Pairs,
    VectorsLike,
    Words,
    as_vectors,
    blocks,
    unit,
)

_MOST_STEPS = 5_000


def soft(
    kv: VectorsLike,
    definitional_pairs: Pairs,
    keep: Words = (),
    *,
    strength: float = 0.2,
    dimensions: int = 1,
    method: str = "pca",
) -> KeyedVectors:
    """Debias with the linear map that best trades keeping similarities against removing bias.

    The map minimises the mean squared change of all inner products, plus `strength` times the mean
    squared inner product of the neutral words with the bias subspace (Bolukbasi et al. 2016).

    Args:
        kv: The vectors, or a model that has them.
        definitional_pairs: Pairs such as ("she", "he") whose differences define the bias, as a list
            or the path of a file.
        keep: Words for which the bias is part of the meaning. They do not count as neutral.
        strength: The weight of the bias term, from 0 to 1000.
        dimensions: The number of dimensions of the bias subspace.
        method: "pca" or "mean", as in `direction`.

    Returns:
        New vectors of length 1, with the same keys.

    Raises:
        UnknownWordError: The vectors know nothing in a list that is required. Other unknown words
            are left out with a warning.
        OptionError: No word is neutral, or the pairs define no subspace of that size.
    """
    kv = as_vectors(kv, "kv")
    strength = Number(0, 1000)("strength", strength)
    lookup = Lookup(kv)
    defining = lookup.pairs("definitional_pairs", definitional_pairs)
    basis = basis_of_pairs(kv, defining, dimensions, method)
    neutral = lookup.others(defining, lookup.words("keep", keep, required=False))
    if not neutral.any():
        raise OptionError("Every word is to be kept, so none is left to debias.")
    moments = np.zeros((2, kv.vector_size, kv.vector_size))
    for block in blocks(kv):
        rows = unit(kv.vectors[block])
        for moment, part in zip(
            moments, (rows[neutral[block]], rows[~neutral[block]]), strict=True
        ):
            moment += part.T @ part
    transform = _soft_map(
        moments.sum(axis=0) / len(kv), moments[0] / neutral.sum(), basis, strength
    )
    return _mapped(kv, lambda rows: unit(unit(rows) @ transform))


def leace(kv: VectorsLike, *groups: Words) -> KeyedVectors:
    """Give groups of words the same mean, so that no linear classifier tells them apart.

    Of all affine maps that do so, LEACE moves the vocabulary least (Belrose et al. 2023).

    Args:
        kv: The vectors, or a model that has them.
        *groups: Two or more lists of words. For pairs, call `leace(kv, *zip(*pairs))`.

    Returns:
        New vectors with the same keys. Their lengths are not normalised.

    Raises:
        UnknownWordError: The vectors know nothing in a list that is required. Other unknown words
            are left out with a warning.
        OptionError: There are fewer than two groups.
    """
    kv = as_vectors(kv, "kv")
    lookup = Lookup(kv)
    if len(groups) < 2:
        raise OptionError(
            "leace needs two or more groups of words: leace(kv, female, male), or "
            "leace(kv, *zip(*pairs))."
        )
    members = [lookup.words(f"group {n}", words) for n, words in enumerate(groups, 1)]
    means = np.array([kv.vectors[rows].mean(axis=0, dtype=np.float64) for rows in members])
    centre = kv.vectors.mean(axis=0, dtype=np.float64)
    covariance = np.zeros((kv.vector_size, kv.vector_size))
    for block in blocks(kv):
        rows = kv.vectors[block] - centre
        covariance += rows.T @ rows / len(kv)
    whiten, unwhiten = _whitening(covariance)
    _, strengths, axes = np.linalg.svd((means[1:] - means[0]) @ whiten, full_matrices=False)
    concept = axes[strengths > NEGLIGIBLE]
    read, write = whiten @ concept.T, concept @ unwhiten
    return _mapped(kv, lambda rows: rows - (rows - centre) @ read @ write)


def _mapped(kv: KeyedVectors, function: Callable[[Matrix], Matrix]) -> KeyedVectors:
    matrix = np.empty(kv.vectors.shape, np.float32)
    for block in blocks(kv):
        matrix[block] = function(kv.vectors[block].astype(np.float64))
    return keyed(table_of(kv).with_matrix(matrix))


def _whitening(moment: Matrix) -> tuple[Matrix, Matrix]:
    """Maps of rows to and from coordinates in which `moment` is the identity, on its range."""
    values, vectors = np.linalg.eigh(moment)
    used = values > values[-1] * NEGLIGIBLE**2
    roots, vectors = np.sqrt(values[used]), vectors[:, used]
    return vectors / roots, (vectors * roots).T


def _soft_map(everything: Matrix, neutral: Matrix, basis: Matrix, strength: float) -> Matrix:
    """The symmetric T, from the second moments of all words and of the neutral ones.

    With Y for T'T in whitened coordinates, the loss is |Y - C|^2 + strength tr(P Y Q Y): convex,
    and as large as the dimensions squared whatever the vocabulary.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    whiten, unwhiten = _whitening(everything)
    target, p, q = unwhiten @ unwhiten.T, whiten.T @ neutral @ whiten, basis @ whiten

    def curvature(y: Matrix) -> Matrix:
        y = y.reshape(target.shape)
        penalty = p @ (y @ q.T) @ q + q.T @ (q @ y @ p)
        return y + strength / 2 * penalty

    # Without the constraint that Y has no negative eigenvalue, the minimum solves a linear system.
    system = LinearOperator((target.size, target.size), lambda y: curvature(y).ravel(), dtype=float)
    y = ahead = _power(cg(system, target.ravel(), maxiter=_MOST_STEPS)[0].reshape(target.shape), 1)
    # That is usually the answer already. Projected gradient steps with momentum do the rest.
    steepest = 1 + strength * np.linalg.norm(p, 2) * np.linalg.norm(q, 2) ** 2
    momentum = (np.sqrt(steepest) - 1) / (np.sqrt(steepest) + 1)
    for _ in range(_MOST_STEPS):
        previous, y = y, _power(ahead - (curvature(ahead) - target) / steepest, 1)
        if steepest * np.linalg.norm(y - ahead) <= 2e-5 * np.linalg.norm(target):
            break
        ahead = y + momentum * (y - previous)
    else:
        warn("Soft debiasing stopped short of the best map. Lower strength, or use hard().")
    return _power(whiten @ y @ whiten.T, 0.5)


def _power(symmetric: Matrix, exponent: float) -> Matrix:
    """A power of the nearest matrix that has no negative eigenvalue."""
    values, vectors = np.linalg.eigh(symmetric)
    result: Matrix = vectors * np.maximum(values, 0) ** exponent @ vectors.T
    return result
