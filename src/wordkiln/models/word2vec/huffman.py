"""The tree of hierarchical softmax.

With n words it has n - 1 inner nodes. It is stored as one link for each word and then one for each
node: 2 * parent + branch, or -1 at the root.
"""

import numpy as np
from numpy.typing import NDArray

from wordkiln.runtime.memory import Floats

Links = NDArray[np.int32]

DEEPEST = 512  # Huffman's own trees stay under 100; a tree from a file that goes deeper has a cycle


def tree_for(counts: NDArray[np.int64], previous: Links | None = None) -> Links:
    """A new tree for words of these counts, or `previous` with the words that it lacks."""
    weights = np.maximum(counts, 1).astype(np.float64)
    return huffman_links(weights) if previous is None else grafted(previous, weights)


def checked(links: Links) -> Links:
    """Links from a file. The kernels trust them, so anything but a tree is a ValueError."""
    if len(links) % 2 == 0 or not np.array_equal(np.sort(links), np.arange(-1, len(links) - 1)):
        raise ValueError("its tree is not a binary tree")
    paths_of(links)
    return links


def huffman_links(weights: NDArray[np.float64]) -> Links:
    """Join the two lightest until one is left. New nodes only get heavier, so two queues do."""
    words = len(weights)
    leaves = np.argsort(weights, kind="stable").tolist()
    leaf_weights = [*weights[leaves].tolist(), np.inf]
    node_weights = [np.inf] * words
    links = [-1] * (2 * words - 1)
    leaf = node = 0
    for parent in range(words - 1):
        weight = 0.0
        for branch in (0, 1):
            if leaf_weights[leaf] <= node_weights[node]:
                links[leaves[leaf]] = 2 * parent + branch
                weight, leaf = weight + leaf_weights[leaf], leaf + 1
            else:
                links[words + node] = 2 * parent + branch
                weight, node = weight + node_weights[node], node + 1
        node_weights[parent] = weight
    return np.array(links, np.int32)


def grafted(links: Links, weights: NDArray[np.float64]) -> Links:
    """The tree with the words past its own added, so that every node keeps its question.

    The new words get a tree of their own, which hangs beside an old branch of similar weight.
    """
    old, new = (len(links) + 1) // 2, len(weights) - (len(links) + 1) // 2
    if not new:
        return links
    starts, paths = paths_of(links)
    depths, node_depths = np.diff(starts), np.zeros(old - 1, np.int64)
    node_weights = np.bincount(paths >> 1, np.repeat(weights[:old], depths), old - 1)
    mismatch = np.abs(np.log(np.append(weights[:old], node_weights) / weights[old:].sum()))
    # Many small updates would all pick the same branch, and make a chain of it. So a branch is out
    # once it has a word deeper than Huffman's own tree would put one that was seen once.
    np.maximum.at(node_depths, paths >> 1, np.repeat(depths, depths))
    mismatch[np.append(depths, node_depths) > np.log2(weights.sum()) + 2] = np.inf
    sibling = mismatch.argmin()

    joint = old + new - 2
    links, subtree = links.copy(), huffman_links(weights[old:])
    subtree = np.where(subtree < 0, 2 * joint + 1, subtree + 2 * (old - 1))
    joint_link, links[sibling] = links[sibling], 2 * joint
    parts = links[:old], subtree[:new], links[old:], subtree[new:], [joint_link]
    return np.concatenate(parts).astype(np.int32)


def paths_of(links: Links) -> tuple[NDArray[np.int64], Links]:
    """Word w's links, from the root down, are paths[starts[w]:starts[w + 1]]."""
    words = (len(links) + 1) // 2
    levels: list[tuple[NDArray[np.intp], Links]] = []
    climbers, link = np.arange(words), links[:words]
    depths = np.zeros(words, np.int64)
    while (below_root := link >= 0).any():
        if len(levels) == DEEPEST:
            raise ValueError("its tree has a cycle")
        climbers, link = climbers[below_root], link[below_root]
        levels.append((climbers, link))
        depths[climbers] += 1
        link = links[words + (link >> 1)]
    starts = np.append(0, np.cumsum(depths))
    paths = np.empty(starts[-1], np.int32)
    for height, (climbers, link) in enumerate(levels):
        paths[starts[climbers + 1] - 1 - height] = link
    return starts, paths


def log_probabilities(
    starts: NDArray[np.int64], paths: Links, nodes: Floats, hidden: Floats
) -> NDArray[np.float64]:
    """Of every word: the sum of the log chances of the branches on its path."""
    scores = (nodes @ hidden).astype(np.float64)
    branches = -np.logaddexp(0, np.stack([-scores, scores], axis=1)).ravel()
    running = np.append(0, np.cumsum(branches[paths]))
    return np.diff(running[starts])
