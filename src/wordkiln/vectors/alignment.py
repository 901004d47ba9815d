"""Bringing two sets of vectors into one space, and finding the keys on which they differ."""

from collections.abc import Iterable

import numpy as np

from wordkiln.errors import OptionError, OptionTypeError, warn
from wordkiln.formats.keys import Key
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats, memory_errors
from wordkiln.vectors.checks import is_key, key_list
from wordkiln.vectors.keyed import KeyedVectors, keyed, table_of
from wordkiln.vectors.lookup import as_vectors
from wordkiln.vectors.queries import row_limit
from wordkiln.vectors.search import unit_rows

Anchors = Iterable[Key | tuple[Key, Key]]

_ROWS_AT_ONCE = 16_384


def align(
    source: KeyedVectors, target: KeyedVectors, *, anchors: Anchors | None = None
) -> KeyedVectors:
    """Rotate one set of vectors onto another (orthogonal Procrustes).

    Args:
        source: The vectors to rotate.
        target: The vectors whose space is kept.
        anchors: The keys that the rotation brings as close as it can, or (source key, target key)
            pairs such as a bilingual dictionary. The default is every key that both have.

    Returns:
        The rotated `source`. The cosines between its own keys are unchanged.

    Raises:
        OptionError: The two differ in their dimensions, or there are too few anchors to determine a
            rotation.

    Examples:
        >>> import wordkiln as wk
        >>> source = wk.KeyedVectors(["a", "b", "c"], [[1, 0], [0, 1], [1, 1]])
        >>> target = wk.KeyedVectors(["a", "b"], [[0, 1], [-1, 0]])
        >>> wk.align(source, target)["c"].round(2).tolist()
        [-1.0, 1.0]
    """
    source, target = as_vectors(source, "source"), as_vectors(target, "target")
    with memory_errors("rotate the vectors", "Load a part with limit=."):
        return keyed(table_of(source).transformed(_rotation(source, target, anchors)))


def most_moved(
    source: KeyedVectors,
    target: KeyedVectors,
    topn: int = 10,
    *,
    anchors: Anchors | None = None,
    restrict_vocab: int | None = None,
) -> list[tuple[Key, float]]:
    """Find the shared keys that lie farthest apart once two sets of vectors are aligned.

    Args:
        source: The first set of vectors.
        target: The second set of vectors.
        topn: How many results to return.
        anchors: The keys or pairs of keys to align by, as in `align`.
        restrict_vocab: Consider only keys among this many first ones of both sets. Rare words move
            by chance alone.

    Returns:
        A list of (key, 1 - cosine) pairs, the farthest first.

    Raises:
        OptionError: The two sets cannot be aligned, as in `align`.
    """
    topn, end = Whole(0)("topn", topn), row_limit(restrict_vocab)
    source, target = as_vectors(source, "source"), as_vectors(target, "target")
    rotation = _rotation(source, target, anchors)
    in_target = set(target.index_to_key[:end])
    keys = [key for key in source.index_to_key[:end] if key in in_target]
    distances = np.zeros(len(keys))
    for start in range(0, len(keys), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        before, after = unit_rows(source[keys[some]] @ rotation), unit_rows(target[keys[some]])
        has_direction = before.any(axis=1) & after.any(axis=1)
        distances[some] = np.clip(1 - (before * after).sum(axis=1), 0, 2) * has_direction
    return [(keys[at], float(distances[at])) for at in np.argsort(-distances, kind="stable")[:topn]]


def _rotation(source: KeyedVectors, target: KeyedVectors, anchors: Anchors | None) -> Floats:
    """The orthogonal R that minimizes |XR - Y| for the anchors' unit vectors: UVᵀ of XᵀY = USVᵀ."""
    size = source.vector_size
    if target.vector_size != size:
        raise OptionError(
            f"source has {size} dimensions and target has {target.vector_size}. "
            "A rotation needs the same number."
        )
    from_keys, to_keys = _anchor_keys(source, target, anchors)
    covariance = np.zeros((size, size))
    for start in range(0, len(from_keys), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        covariance += unit_rows(source[from_keys[some]]).T @ unit_rows(target[to_keys[some]])
    left, _, right = np.linalg.svd(covariance)
    return np.asarray(left @ right, np.float32)


def _anchor_keys(
    source: KeyedVectors, target: KeyedVectors, anchors: Anchors | None
) -> tuple[list[Key], list[Key]]:
    if anchors is None:
        in_target = target.key_to_index
        from_keys = to_keys = [key for key in source if key in in_target]
    else:
        if isinstance(anchors, str | bytes) or not isinstance(anchors, Iterable):
            raise OptionTypeError(f"anchors must be a list of keys or pairs, not {anchors!r}.")
        pairs = list(map(_pair, anchors.items() if isinstance(anchors, dict) else anchors))
        known = [(a, b) for a, b in pairs if a in source and b in target]
        if 0 < len(known) < len(pairs):
            a, b = next((a, b) for a, b in pairs if a not in source or b not in target)
            warn(
                f"{len(pairs) - len(known):,} of {len(pairs):,} anchors are left out because a "
                f"word is unknown, such as {a if a not in source else b!r}."
            )
        from_keys, to_keys = [a for a, _ in known], [b for _, b in known]
    if not from_keys:
        raise OptionError(
            "source and target have no anchor in common. Pass anchors=, a list of "
            "(source key, target key) pairs that they know."
        )
    if (count := len(set(from_keys))) < min(source.vector_size, len(source)):
        raise OptionError(
            f"{count} anchors cannot fix a rotation in {source.vector_size} dimensions, so the "
            f"other keys' places would be arbitrary. Give at least {source.vector_size} anchors, "
            "or use vectors of fewer dimensions."
        )
    return from_keys, to_keys


def _pair(anchor: object) -> list[Key]:
    if is_key(anchor):
        return [anchor, anchor]
    if not isinstance(anchor, Iterable) or len(pair := key_list("An anchor", anchor)) != 2:
        raise OptionTypeError(f"An anchor must be a key or a pair of keys, not {anchor!r}.")
    return pair
