"""Trees of hierarchical softmax from other programs' files, and for words that were edited."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.models.word2vec import huffman
from wordkiln.models.word2vec.huffman import Links


def _links_of(depths: NDArray[Any], paths: NDArray[Any]) -> Links:
    """The inverse of `huffman.paths_of`."""
    words, ends = len(depths), np.cumsum(depths)
    links = np.full(2 * words - 1, -1, np.int32)
    if words > 1:
        links[:words] = paths[ends - 1]
        below_root = np.delete(np.arange(len(paths)), ends - depths)
        links[words + (paths[below_root] >> 1)] = paths[below_root - 1]
    return links


def from_codes(codes: Sequence[Any], points: Sequence[Any]) -> Links | None:
    """From gensim's form: for each word the branches, and the nodes at which they are taken.

    None if some word has none, as one that was added by hand.
    """
    if not len(codes) or not all(isinstance(code, np.ndarray | list) for code in codes):
        return None
    paths = 2 * np.concatenate(list(points)).astype(np.int64) + np.concatenate(list(codes))
    return _links_of(np.array(list(map(len, codes))), paths.astype(np.int64))


def for_words(
    links: Links, rows: NDArray[Any], counts: NDArray[np.int64]
) -> tuple[Links, NDArray[Any]]:
    """The tree of other words: word w was `rows[w]`, or is new if that is -1.

    Returns also which of the former nodes its first nodes are. Each keeps its question.
    """
    known = np.flatnonzero(rows >= 0)
    if not len(known):
        return huffman.tree_for(counts), known
    starts, paths = huffman.paths_of(links)
    depths = np.diff(starts)[rows[known]]
    firsts = np.repeat(starts[rows[known]] - (np.cumsum(depths) - depths), depths)
    paths, owners = (
        paths[firsts + np.arange(depths.sum())],
        np.repeat(np.arange(len(known)), depths),
    )
    # A node stays if both of its branches still lead to a word.
    stays = np.bincount(np.unique(paths) >> 1, minlength=len(links) // 2) == 2
    steps = stays[paths >> 1]
    paths = 2 * (np.cumsum(stays) - 1)[paths[steps] >> 1] + (paths[steps] & 1)
    tree = _links_of(np.bincount(owners[steps], minlength=len(known)), paths)

    order = np.append(known, np.flatnonzero(rows < 0))
    tree = huffman.tree_for(counts[order], tree).copy()
    tree[order] = tree[: len(order)].copy()
    return tree, np.flatnonzero(stays)


def fasttext_tree(counts: NDArray[np.int64]) -> Links:
    """The tree that fastText builds, and never saves, for words by falling count.

    On a tie it joins a node before a word, and a later word before an earlier one. Its first branch
    is the one of low scores.
    """
    words = len(counts)
    links = huffman.huffman_links(counts[::-1].astype(np.float64) - 0.25 / words)
    links = np.append(links[:words][::-1], links[words:])
    return np.where(links < 0, links, links ^ 1).astype(np.int32)
