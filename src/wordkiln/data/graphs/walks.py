"""Random walks on a graph, as a corpus."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.walks import Walker
from wordkiln.data.corpus import Corpus
from wordkiln.data.encoding.encoded import DOCUMENT_END, Encoded
from wordkiln.data.encoding.ids import STRETCH, Counted, IdWriter
from wordkiln.data.graphs.graph import Graph, is_matrix, is_networkx, read_graph
from wordkiln.data.sources.files import files_of
from wordkiln.data.sources.texts import checked_column
from wordkiln.errors import CorpusError, FormatError, OptionError, OptionTypeError
from wordkiln.formats.endings import saved_format
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import KilnFile, read_kiln, write_kiln
from wordkiln.io.atomic import PathLike, check_writable
from wordkiln.io.pickling import Call, loader_call, public
from wordkiln.io.records import Column
from wordkiln.io.streams import Member
from wordkiln.io.text import checked_encoding
from wordkiln.limits import MAX_WALK_LENGTH, MAX_WALKS_PER_NODE
from wordkiln.runtime.checks import Number, Whole, flag
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

_BIAS = Number(1e-9, 1e9)


@dataclass
class _Options:
    p: float
    q: float
    length: int | None
    per_node: int | None
    seed: int

    def __post_init__(self) -> None:
        self.p, self.q = _BIAS("p", self.p), _BIAS("q", self.q)
        self.seed = Whole(0)("seed", self.seed)
        if self.length is not None:
            self.length = Whole(2, MAX_WALK_LENGTH)("length", self.length)
        if self.per_node is not None:
            self.per_node = Whole(1, MAX_WALKS_PER_NODE)("per_node", self.per_node)


@public()
class Walks(Corpus):
    """Random walks on a graph (DeepWalk and node2vec), as a corpus whose words are the nodes.

    Any model that trains on it gives every node a vector. The graph is read on first use, and the
    walks are the same for a seed on any number of threads.

    Args:
        graph: A table with one edge in each row (a file, a data frame, an array or a list of
            tuples), a SciPy sparse matrix, or a NetworkX graph. A row holds a source, a target and
            perhaps a weight. Repeated edges add up their weights.
        p: A step back to the node before is weighed by 1 / p.
        q: A step to a node that is no neighbour of the node before is weighed by 1 / q.
        length: The nodes in a walk, unless it meets a dead end. By default 80.
        per_node: The walks that start from each node. By default 10, and more in a small graph.
        directed: Whether an edge can be walked only from its source. By default that holds only for
            a directed graph of NetworkX.
        columns: The names or positions of the source, the target and perhaps the weight. By default
            they are found by their headings, or else are the first columns.
        header: Whether a text file has a header. By default that is found from its first lines.
        encoding: The character encoding of files.
        seed: The seed of the walks.
        progress: Whether to show a progress bar. By default one is shown on a terminal or in a
            notebook.

    Raises:
        CorpusError: On first use, if there is no edge, or a node or weight is missing, or a weight
            is negative. It names the line.

    Examples:
        >>> import wordkiln as wk
        >>> walks = wk.Walks([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")])
        >>> sorted(wk.Word2Vec(walks, vector_size=8).train().wv)
        ['a', 'b', 'c', 'd']
    """

    def __init__(
        self,
        graph: Any,
        *,
        p: float = 1.0,
        q: float = 1.0,
        length: int | None = None,
        per_node: int | None = None,
        directed: bool | None = None,
        columns: Sequence[Column] | None = None,
        header: bool | None = None,
        encoding: str = "utf-8",
        seed: int = 1,
        progress: bool | None = None,
    ) -> None:
        super().__init__([[0]])  # walks are token lists, and no text is read
        self._options = _Options(p, q, length, per_node, seed)
        self._progress = None if progress is None else flag("progress", progress)
        is_table = not (is_networkx(graph) or is_matrix(graph))
        if not is_table and (columns is not None or header is not None):
            raise OptionError("columns and header are for tables of edges. Leave them out.")
        if directed is None:
            directed = is_networkx(graph) and graph.is_directed()
        elif directed and is_networkx(graph):
            graph = graph.to_directed(as_view=True)
        self._how_to_read = (
            flag("directed", directed),
            None if columns is None else _checked_columns(columns),
            None if header is None else flag("header", header),
            checked_encoding(encoding),
        )
        files = files_of(graph) if is_table else None  # a wrong path is reported now
        is_stream = files is not None and not isinstance(files[0], Path | Member)
        self._is_stream = is_stream or isinstance(graph, Iterator)
        self._source: Any = graph if files is None or is_stream else files
        self._graph: Graph | None = graph if isinstance(graph, Graph) else None

    @property
    def nodes(self) -> list[Key]:
        """The names of the nodes, in the order in which the graph first has them."""
        with self._lock:
            return list(self._read_graph().nodes)

    @property
    def options(self) -> dict[str, Any]:
        """`p`, `q`, `length`, `per_node` and `seed`, with those chosen for the graph filled in."""
        with self._lock:
            return asdict(_chosen(self._options, self._read_graph()))

    def __repr__(self) -> str:
        if self._graph is None:
            return "<Walks on a graph that is not yet read>"
        return f"<Walks on {len(self._graph.nodes):,} nodes>"

    def save(self, path: PathLike) -> None:
        """Write the graph and the options, from which `wordkiln.load` makes the same walks.

        Args:
            path: The file to write.

        Raises:
            FileError: The file cannot be written.
        """
        saved_format(path, None, ("kiln",))
        check_writable(path)
        write_kiln(path, "Walks", *self._contents())

    @classmethod
    def load(cls, path: PathLike, *, mmap: bool | None = None) -> Walks:
        """Open walks that `save` wrote.

        Args:
            path: The file.
            mmap: Whether to map the file into memory instead of reading it. By default only a file
                of more than 1 GiB is mapped.

        Returns:
            The same walks as were saved.

        Raises:
            FileError: The file cannot be read.
            FormatError: The file is damaged, or holds something else.
        """
        file = read_kiln(path, mmap)
        if file.kind != "Walks":
            raise FormatError(f"{path} holds a {file.kind}, not Walks. Use wordkiln.load.")
        return walks_from_file(file)

    def _contents(self) -> tuple[dict[str, Any], dict[str, Any]]:
        options = self.options
        return {"options": options}, self._read_graph().to_arrays()

    def _rebuilding_call(self) -> Call:
        return loader_call("Walks", *self._contents())

    def _read_graph(self) -> Graph:
        if self._graph is None:
            if (source := self._source) is None:
                raise CorpusError(
                    "Reading these edges failed earlier, and a stream cannot be read again. "
                    "Make new Walks."
                )
            self._source = None if self._is_stream else source
            self._graph, self._source = read_graph(source, *self._how_to_read), None
        return self._graph

    def _encode_source(self, workers: int | None) -> tuple[Encoded, bool]:
        graph = self._read_graph()
        return _walked(graph, _chosen(self._options, graph), workers, self._progress), False


def walks_from_file(file: KilnFile) -> Walks:
    with file.interpreting():
        return Walks(Graph.from_file(file), **asdict(_Options(**file.metadata["options"])))


def _checked_columns(columns: object) -> list[Column]:
    if not isinstance(columns, list | tuple) or len(columns) not in (2, 3) or None in columns:
        raise OptionTypeError(
            "columns must name the source, the target and perhaps the weight, as in "
            f'("from", "to") or (0, 1, 2), not {columns!r:.60}.'
        )
    return [column for each in columns if (column := checked_column(each, "columns")) is not None]


def _chosen(options: _Options, graph: Graph) -> _Options:
    """A small graph gets more walks, so that there are enough steps to learn from."""
    per_node = int(np.clip(50_000 // len(graph.nodes), 10, 100))
    return replace(options, length=options.length or 80, per_node=options.per_node or per_node)


def _walked(graph: Graph, options: _Options, workers: int | None, progress: bool | None) -> Encoded:
    n_nodes, length, rounds = len(graph.nodes), options.length or 0, options.per_node or 0
    weights = None if graph.weights is None else graph.weights.copy()
    walker = Walker(
        graph.offsets, graph.targets, weights, length, options.p, options.q, options.seed
    )

    def walk(batch: tuple[int, NDArray[np.int32]]) -> Counted:
        first_number, starts = batch
        return writer.count(walker.walk(starts, first_number, DOCUMENT_END), n_nodes)

    batches = _starts(n_nodes, rounds, max(1, STRETCH // length), options.seed)
    bar = Progress(progress, n_nodes * rounds, "walks")
    with IdWriter() as writer, Pool(workers) as pool, bar:
        for counted in pool.imap(walk, batches):
            before = writer.documents
            writer.append([counted])
            bar.advance(writer.documents - before)
        return replace(writer.encoded(graph.nodes), kind="walks")


def _starts(
    n_nodes: int, rounds: int, batch_size: int, seed: int
) -> Iterator[tuple[int, NDArray[np.int32]]]:
    """Batches of nodes, each with the number of its first walk. A round has every node once."""
    # Unlike a Generator's, this stream stays the same in every version of NumPy.
    random = np.random.RandomState([seed % 2**32, seed >> 32])
    for done in range(rounds):
        order = random.permutation(n_nodes).astype(np.int32)
        for first in range(0, n_nodes, batch_size):
            yield done * n_nodes + first, order[first : first + batch_size]
