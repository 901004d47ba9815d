"""A graph as the edges that leave each node, from an edge list, a matrix or NetworkX."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.graphs.edge_lists import Edges, checked_weights, read_edges
from wordkiln.errors import CorpusError, OptionError
from wordkiln.formats.keys import Key, pack_keys, unpack_keys
from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.io.records import Column

_LEAST_WEIGHT = 1e-30  # as a share of the largest; float32 holds it, and sums of such


@dataclass(frozen=True, eq=False)
class Graph:
    """The edges from node i lead to `targets[offsets[i]:offsets[i + 1]]`, in rising order."""

    nodes: list[Key]
    offsets: NDArray[np.int64]
    targets: NDArray[np.int32]
    weights: NDArray[np.float32] | None  # None if all edges weigh the same

    def to_arrays(self) -> Arrays:
        weights = {} if self.weights is None else {"weights": self.weights}
        return {**pack_keys(self.nodes), "offsets": self.offsets, "targets": self.targets} | weights

    @classmethod
    def from_file(cls, file: KilnFile) -> Graph:
        """Everything that the walks in C rely on is checked."""
        nodes = unpack_keys(file)
        offsets = file.array("offsets", np.int64, len(nodes) + 1)
        targets = file.array("targets", np.int32, None)
        if not nodes or len(set(nodes)) != len(nodes):
            raise file.damaged("its nodes are missing or repeated")
        if offsets[0] or offsets[-1] != len(targets) or (offsets[1:] < offsets[:-1]).any():
            raise file.damaged("its offsets do not match its edges")
        falls = 1 + np.flatnonzero(targets[1:] <= targets[:-1])
        is_in_range = len(targets) and 0 <= targets.min() <= targets.max() < len(nodes)
        if not is_in_range or not np.isin(falls, offsets).all():
            raise file.damaged("its edges are out of order, or lead to no node")
        weights = None
        if "weights" in file.arrays:
            weights = file.array("weights", np.float32, len(targets))
            if not ((weights > 0) & np.isfinite(weights)).all():
                raise file.damaged("a weight is not a positive number")
        return cls(nodes, offsets, targets, weights)


def is_networkx(source: Any) -> bool:
    return any(
        kind.__module__.startswith("networkx.classes.graph") for kind in type(source).__mro__
    )


def is_matrix(source: Any) -> bool:
    """A square array of two or three columns could be either, and is taken as a list of edges."""
    if isinstance(source, np.ndarray):
        return source.ndim == 2 and source.shape[0] == source.shape[1] > 3
    return hasattr(type(source), "tocoo")


def read_graph(
    source: Any,
    directed: bool,
    columns: Sequence[Column] | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Graph:
    """Repeated edges add up their weights, and an edge of weight 0 is no edge."""
    from scipy.sparse import coo_array

    if is_networkx(source):
        edges = _networkx_edges(source)
    elif is_matrix(source):
        edges = _matrix_edges(coo_array(source))
    else:
        edges = read_edges(source, columns, header, encoding)
    nodes, weights = edges.nodes, _scaled(edges.weights, len(edges.pairs))
    if not weights.any():
        raise CorpusError("The graph has no edges, or only some of weight 0. Check the source.")
    # Each step frees the last one's arrays: they are what limits the size of a graph.
    ends = [np.ascontiguousarray(edges.pairs[:, side]) for side in (0, 1)]
    del edges
    if not directed and not is_matrix(source):
        weights[ends[0] == ends[1]] /= 2  # a loop is its own reverse, and must not count twice
    matrix = coo_array((weights, ends), shape=(len(nodes), len(nodes))).tocsr()
    del weights, ends
    if not directed:
        reverse = matrix.T.tocsr()
        # A symmetric matrix holds each edge in both directions already.
        matrix = matrix.maximum(reverse) if is_matrix(source) else matrix + reverse
        del reverse
    matrix.eliminate_zeros()
    matrix.sort_indices()
    is_even = matrix.data.min() == matrix.data.max()
    offsets, targets = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
    return Graph(nodes, offsets, targets, None if is_even else matrix.data)


def _scaled(weights: NDArray[np.float64] | None, count: int) -> NDArray[np.float32]:
    """Only the ratios of weights matter, so they are brought into the range of float32."""
    if weights is None:
        return np.ones(count, np.float32)
    if not weights.any():
        return np.zeros(count, np.float32)
    scaled = np.empty(count, np.float32)
    np.divide(weights, weights.max(), out=scaled, casting="unsafe")
    np.maximum(scaled, _LEAST_WEIGHT, out=scaled, where=weights > 0)
    return scaled


def _matrix_edges(matrix: Any) -> Edges:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise OptionError(
            f"A graph's matrix must be square, not {matrix.shape}. If its rows and columns are two "
            "kinds of node, pass scipy.sparse.bmat([[None, matrix], [matrix.T, None]])."
        )
    weights = matrix.data.astype(np.float64)
    for at in np.flatnonzero(~((weights >= 0) & np.isfinite(weights)))[:1]:
        raise CorpusError(
            f"Row {matrix.row[at]}, column {matrix.col[at]} of the matrix: the weight "
            f"{weights[at]} is not a number of 0 or more."
        )
    pairs = np.column_stack([matrix.row, matrix.col]).astype(np.int32, copy=False)
    return Edges(list(range(matrix.shape[0])), pairs, weights)


def _networkx_edges(graph: Any) -> Edges:
    """A node that is neither a string nor an integer, such as a tuple, is named as it prints."""
    nodes: list[Key] = [int(node) if isinstance(node, Integral) else str(node) for node in graph]
    if len(set(nodes)) != len(nodes):
        raise CorpusError("Two nodes print alike. Rename them with networkx.relabel_nodes.")
    number_of = dict(zip(graph, range(len(nodes)), strict=True))
    edges = list(graph.edges(data="weight"))
    pairs = np.array([(number_of[a], number_of[b]) for a, b, _ in edges], np.int32).reshape(-1, 2)
    cells = [weight for _, _, weight in edges]
    if cells.count(None) == len(cells):
        return Edges(nodes, pairs, None)
    return Edges(nodes, pairs, checked_weights(cells, lambda at: f"The edge {edges[at][:2]!r}"))
