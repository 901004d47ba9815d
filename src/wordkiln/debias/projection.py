"""Hard debiasing (Bolukbasi et al. 2016): neutralize most words, and equalize pairs."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordkiln.debias.directions import NEGLIGIBLE, as_basis, basis_of_pairs
from wordkiln.errors import OptionError, warn
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.keyed import KeyedVectors, keyed, table_of
from wordkiln.vectors.lookup import (
    Lookup,
    Matrix,
    Pairs,
    Rows,
    VectorsLike,
    Words,
    as_vectors,
    blocks,
    unit,
)


def hard(
    kv: VectorsLike,
    definitional_pairs: Pairs,
    equalize_pairs: Pairs = (),
    keep: Words = (),
    *,
    dimensions: int = 1,
    method: str = "pca",
) -> KeyedVectors:
    """Remove the bias subspace from every word that is in none of the lists.

    Args:
        kv: The vectors, or a model that has them.
        definitional_pairs: Pairs such as ("she", "he") whose differences define the bias, as a list
            or the path of a file.
        equalize_pairs: Pairs to be made equally far from every neutral word.
        keep: Words for which the bias is part of the meaning, such as "queen".
        dimensions: The number of dimensions of the bias subspace.
        method: "pca" or "mean", as in `direction`.

    Returns:
        New vectors of length 1, with the same keys.

    Raises:
        UnknownWordError: The vectors know nothing in a list that is required. Other unknown words
            are left out with a warning.
        OptionError: The pairs define no subspace of that size, or it is the whole space.

    Examples:
        >>> import wordkiln as wk
        >>> kv = wk.KeyedVectors(["she", "he", "nurse"], [[1, 1], [-1, 1], [1, 2]])
        >>> fair = wk.debias.hard(kv, [("she", "he")])
        >>> [round(fair.similarity("nurse", word), 2) for word in ("she", "he")]
        [0.71, 0.71]
    """
    kv = as_vectors(kv, "kv")
    lookup = Lookup(kv)
    defining = lookup.pairs("definitional_pairs", definitional_pairs)
    basis = basis_of_pairs(kv, defining, dimensions, method)
    equal = lookup.pairs("equalize_pairs", equalize_pairs, required=False)
    kept = lookup.words("keep", keep, required=False)
    matrix = _neutralized(kv, basis, lookup.others(defining, equal, kept))
    _equalize_rows(lookup, matrix, basis, equal)
    return keyed(table_of(kv).with_matrix(matrix))


def neutralize(
    kv: VectorsLike, subspace: ArrayLike, words: Words | None = None, *, keep: Words = ()
) -> KeyedVectors:
    """Remove the part of words' vectors that lies in a subspace.

    Args:
        kv: The vectors, or a model that has them.
        subspace: What `direction` or `subspace` returned.
        words: The words to neutralize. By default these are all words.
        keep: Words to leave as they are.

    Returns:
        New vectors of length 1, with the same keys. A word that lay wholly in the subspace gets
            zeros.

    Raises:
        UnknownWordError: The vectors know nothing in a list that is required. Other unknown words
            are left out with a warning.
        OptionError: The subspace has the wrong shape, or is the whole space.
    """
    kv = as_vectors(kv, "kv")
    lookup = Lookup(kv)
    basis = as_basis(kv, "subspace", subspace)
    neutral = lookup.others(lookup.words("keep", keep, required=False))
    if words is not None:
        neutral &= ~lookup.others(lookup.words("words", words))
    return keyed(table_of(kv).with_matrix(_neutralized(kv, basis, neutral)))


def equalize(kv: VectorsLike, subspace: ArrayLike, pairs: Pairs) -> KeyedVectors:
    """Make the two words of each pair differ only within a subspace.

    Args:
        kv: The vectors, or a model that has them.
        subspace: What `direction` or `subspace` returned.
        pairs: The pairs of words, as a list or the path of a file.

    Returns:
        New vectors of length 1, with the same keys.

    Raises:
        UnknownWordError: The vectors know nothing in a list that is required. Other unknown words
            are left out with a warning.
        OptionError: The subspace has the wrong shape, or is the whole space.
    """
    kv = as_vectors(kv, "kv")
    lookup = Lookup(kv)
    basis = as_basis(kv, "subspace", subspace)
    rows = lookup.pairs("pairs", pairs)
    matrix = _neutralized(kv, basis, np.zeros(len(kv), bool))
    _equalize_rows(lookup, matrix, basis, rows)
    return keyed(table_of(kv).with_matrix(matrix))


def _neutralized(kv: KeyedVectors, basis: Matrix, neutral: NDArray[np.bool_]) -> Floats:
    if len(basis) >= kv.vector_size:
        raise OptionError("The bias subspace is the whole space: nothing would be left.")
    matrix = np.empty(kv.vectors.shape, np.float32)
    for block in blocks(kv):
        rows = unit(kv.vectors[block])
        rows -= (rows @ basis.T * neutral[block, None]) @ basis
        # Of a word within the subspace only rounding noise is left, which must not be scaled up.
        rows[np.einsum("ij,ij->i", rows, rows) < NEGLIGIBLE**2] = 0
        matrix[block] = unit(rows)
    return matrix


def _equalize_rows(lookup: Lookup, matrix: Floats, basis: Matrix, pairs: Rows) -> None:
    for rows in _linked(pairs):
        if len(rows) > 2:
            warn(
                f"The pairs with {', '.join(map(repr, lookup.keys(rows)))} share a word, so they "
                "are equalized as one set. Words on the same side may get the same vector."
            )
        words = unit(lookup.kv.vectors[rows])
        centre = words.mean(axis=0)
        shared = centre - centre @ basis.T @ basis
        sides = (words - centre) @ basis.T
        level = np.linalg.norm(sides, axis=1) < NEGLIGIBLE**2
        sides[level, 0] = (-1.0) ** np.flatnonzero(level)  # either side will do
        matrix[rows] = shared + np.sqrt(max(0, 1 - shared @ shared)) * unit(sides) @ basis


def _linked(pairs: Rows) -> list[Rows]:
    """Merge pairs that share a word, because equalizing one would undo the other."""
    set_of: dict[int, tuple[int, ...]] = {}
    for first, second in pairs.tolist():
        members = set_of.get(first, (first,)) + set_of.get(second, (second,))
        set_of.update(dict.fromkeys(members, tuple(dict.fromkeys(members))))
    return [np.array(members, np.intp) for members in dict.fromkeys(set_of.values())]
