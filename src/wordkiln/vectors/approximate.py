"""Approximate search through usearch's HNSW graph."""

from __future__ import annotations

import os
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import ArrayLike

from wordkiln.errors import OptionError, import_extra
from wordkiln.formats.endings import saved_format
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import Arrays, KilnFile, write_kiln
from wordkiln.io.atomic import PathLike
from wordkiln.io.pickling import Call, Pickled, loader_call
from wordkiln.limits import MAX_WORKERS
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool, usable_cores
from wordkiln.vectors import queries
from wordkiln.vectors.checks import Terms, checked_rows, is_key
from wordkiln.vectors.files import table_from_kiln, table_to_kiln
from wordkiln.vectors.queries import Keys, Mask, Neighbours
from wordkiln.vectors.search import Rows, unit_rows
from wordkiln.vectors.table import Table

_KIND = "ApproximateIndex"
_ROWS_AT_ONCE = 4096  # Ctrl-C takes effect between batches of this size.
_FEW_ALLOWED = 5000  # Up to this many rows, an exact search is about as fast as the graph.
_EFFORT = Whole(1, 1 << 20)
_CELL_WIDTH = 0.004  # Two directions in one cell have a cosine above about 0.9999.
_MOST_TWINS_SCORED = 1024


class ApproximateIndex(Pickled):
    """Made by `KeyedVectors.approximate_index`. It may miss a neighbour; its cosines are exact.

    Many rows of one direction would fill each other's lists of links and trap a search. So only the
    first of them is a node of the graph. The others, its twins, are found through that node.
    """

    def __init__(self, table: Table, graph: Any, workers: int | None) -> None:
        self._table, self._graph, self._workers = table, graph, workers or usable_cores()
        self._twins: dict[int, list[int]] = {}  # These are the twins of each node.
        # This maps each cell to its node. It is filled only when rows are added.
        self._nodes: dict[int, int] = {}
        self._room: Floats | None = None  # the table's matrix, and spare rows for `add`
        self._lock = threading.RLock()  # usearch's searches share one set of scratch buffers
        with _FORKING:
            _INDEXES.add(self)

    def _turn(self) -> threading.RLock:
        """Return the index's lock, but only after any fork that is waiting for it has finished."""
        with _FORKING:
            return self._lock

    def __len__(self) -> int:
        return len(self._table.keys)

    def __contains__(self, key: object) -> bool:
        return is_key(key) and key in self._table.index

    def __repr__(self) -> str:
        return f"<ApproximateIndex: {len(self):,} keys, {self._table.width} dimensions>"

    def most_similar(
        self,
        positive: Terms = (),
        negative: Terms = (),
        topn: int = 10,
        *,
        among: Keys | None = None,
        exclude: Keys | None = None,
        unknown: str = "error",
    ) -> Neighbours:
        """As `KeyedVectors.most_similar`."""
        with self._turn():
            asked = [queries.combine(self._table, positive, negative, unknown)]
            allowed, left_out = queries.filter_of(self._table, among, exclude)
            return queries.answers(self._table, asked, topn, self._finder(allowed), left_out)[0]

    def most_similar_batch(
        self,
        positives: Iterable[Terms],
        topn: int = 10,
        *,
        among: Keys | None = None,
        exclude: Keys | Iterable[Iterable[Key]] | None = None,
        unknown: str = "error",
    ) -> list[Neighbours]:
        """As `KeyedVectors.most_similar_batch`."""
        with self._turn():
            asked = queries.combine_each(self._table, positives, unknown)
            allowed, left_out = queries.batch_filter(self._table, asked, among, exclude)
            return queries.answers(self._table, asked, topn, self._finder(allowed), left_out)

    def neighbours(
        self, topn: int = 10, *, among: Keys | None = None, exclude: Keys | None = None
    ) -> tuple[Rows, Floats]:
        """As `KeyedVectors.neighbours`. The rows of added keys follow those of the first ones."""
        with self._turn():
            allowed, left_out = queries.filter_of(self._table, among, exclude)
            return queries.all_neighbours(self._table, topn, self._finder(allowed), left_out)

    def add(self, keys: Iterable[Key], vectors: ArrayLike) -> None:
        """Add new keys, each with its row of `vectors`. The `KeyedVectors` do not change.

        After Ctrl-C the index is whole, and has some first part of the keys.

        Raises:
            OptionError: A key is in the index already, or the vectors have another size.
        """
        keys, matrix = checked_rows(keys, vectors)
        if matrix.shape[1] != self._table.width:
            raise OptionError(
                f"vectors has {matrix.shape[1]} dimensions, and the index {self._table.width}."
            )

        def add_all(pool: Pool) -> None:
            with self._turn():
                if known := [key for key in keys if key in self._table.index]:
                    raise OptionError(
                        f"{known[0]!r} is in the index already ({len(known):,} of the keys are). "
                        "Add only those that are `not in` it; to change vectors, build a new index."
                    )
                if not self._nodes:
                    self._find_nodes()
                for some in _batches(len(keys), pool):
                    first = len(self)
                    self._extend_table(keys[some], matrix[some])
                    self._link(first, matrix[some])

        _uninterrupted(add_all)

    def _find_nodes(self) -> None:
        twins = {row for rows in self._twins.values() for row in rows}
        for start in range(0, len(self), _ROWS_AT_ONCE):
            cells = _cells(unit_rows(self._table.matrix[start : start + _ROWS_AT_ONCE]))
            self._nodes |= {cell: row for row, cell in enumerate(cells, start) if row not in twins}

    def _link(self, first: int, matrix: Floats) -> None:
        """Put these rows into the graph, or beside their nodes. They are numbered from `first`."""
        unit, new = unit_rows(matrix), []
        for row, cell in enumerate(_cells(unit), first):
            if (node := self._nodes.setdefault(cell, row)) == row:
                new.append(row)
            else:
                self._twins.setdefault(node, []).append(row)
        if new:
            self._graph.add(np.array(new), unit[np.array(new) - first], threads=self._workers)

    def _extend_table(self, keys: list[Key], matrix: Floats) -> None:
        """Append rows. The old ones are copied only when the spare room has run out."""
        table, first = self._table, len(self)
        end, all_keys, index = first + len(keys), table.keys, table.index
        if self._room is None:  # The keys are still shared with the vectors, so they are copied.
            all_keys, index = list(all_keys), dict(index)
        if self._room is None or end > len(self._room):
            room = np.empty((end + first // 4, table.width), np.float32)
            room[:first] = table.matrix
            self._room = room
        self._room[first:end] = matrix
        all_keys += keys
        index.update(zip(keys, range(first, end), strict=True))
        self._table = replace(table, keys=all_keys, matrix=self._room[:end], counts=None, grid=None)
        vars(self._table)["index"] = index

    def save(self, path: PathLike) -> None:
        """Write the graph and the vectors to one file, which `wordkiln.load` opens."""
        write_kiln(path, _KIND, *self._contents())
        saved_format(path, None, ("kiln",))

    def _contents(self) -> tuple[dict[str, Any], Arrays]:
        with self._turn():
            metadata, arrays = table_to_kiln(self._table)
            graph = np.frombuffer(self._graph.save(), np.uint8)
            if twins := [(node, row) for node, rows in self._twins.items() for row in rows]:
                arrays["twins"] = np.array(twins, np.int64)
        options = {"effort": self._graph.expansion_search, "graph_checksum": zlib.crc32(graph.data)}
        return metadata | options, arrays | {"graph": graph}

    def _rebuilding_call(self) -> Call:
        return loader_call(_KIND, *self._contents(), self._table.pipeline)

    def __copy__(self) -> ApproximateIndex:
        return self.__deepcopy__({})  # Two indexes must not add to the same graph.

    def _finder(self, allowed: Mask | None) -> queries.Finder:
        if allowed is None:
            return self._search
        count = int(np.count_nonzero(allowed))
        if count <= _FEW_ALLOWED or 50 * count <= len(self):
            return queries.exact_finder(self._table, None, allowed)

        def find(unit: Floats, k: int) -> tuple[Rows, Floats]:
            # The graph knows no filter, so it is asked for enough that k are likely to pass.
            rows, scores = self._search(unit, 2 * k * len(self) // count + 10)
            failed = (rows < 0) | ~allowed[rows]
            order = np.argsort(failed, axis=1, kind="stable")[:, : min(k, count)]
            rows, scores = np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1)
            if (short := np.take_along_axis(failed, order, 1).any(axis=1)).any():
                exact = queries.exact_finder(self._table, None, allowed)
                rows[short], scores[short] = exact(unit[short], k)
            return rows, scores

        return find

    def _search(self, unit: Floats, k: int) -> tuple[Rows, Floats]:
        k = min(k, len(self))
        rows, scores = np.full((len(unit), k), -1, np.int64), np.zeros((len(unit), k), np.float32)
        if not k:
            return rows, scores
        try:
            found = self._graph.search(unit, k, threads=min(self._workers, len(unit)))
        except RuntimeError as error:
            if "terminated" in str(error):  # This is how usearch reports Ctrl-C.
                raise KeyboardInterrupt from None
            raise
        for query, matches in enumerate([found] if len(unit) == 1 else found):
            near, cosines = matches.keys, 1 - matches.distances
            if self._twins and not self._twins.keys().isdisjoint(nodes := near.tolist()):
                near, cosines = self._best_with_twins(unit[query], nodes, k)
            rows[query, : len(near)], scores[query, : len(near)] = near, np.clip(cosines, -1, 1)
        return rows, scores

    def _best_with_twins(self, query: Floats, nodes: list[int], k: int) -> tuple[Rows, Floats]:
        most = max(k, _MOST_TWINS_SCORED)
        rows = np.concatenate([[node, *self._twins.get(node, ())[:most]] for node in nodes])
        cosines = unit_rows(self._table.matrix[rows]) @ query
        best = np.argsort(-cosines, kind="stable")[:k]
        return rows[best], cosines[best]


def _cells(unit: Floats) -> list[int]:
    """A number for each row, which rows of the same direction share: a hash of a few rounded
    random projections."""
    random = np.random.default_rng(0)
    projected = unit @ random.standard_normal((unit.shape[1], 8), np.float32)
    rounded = np.rint(projected / _CELL_WIDTH).astype(np.int64)
    cells: list[int] = (rounded @ random.integers(2**62, size=8)).tolist()
    return cells


def _uninterrupted(work: Callable[[Pool], None]) -> None:
    """Run `work` on another thread, so that Ctrl-C cannot stop usearch in the middle of a batch.

    The work goes on to the end of its batch, and the caller then gets the KeyboardInterrupt.
    """
    with Pool(1) as pool:
        pool.map(work, [pool])


def _batches(count: int, pool: Pool) -> Iterator[slice]:
    for start in range(0, count, _ROWS_AT_ONCE):
        if not pool.stop[0]:
            yield slice(start, start + _ROWS_AT_ONCE)


# A fork waits until no other thread uses an index, so that the child gets whole, unlocked ones.
_FORKING = threading.RLock()
_INDEXES: WeakSet[ApproximateIndex] = WeakSet()
_HELD: list[threading.RLock] = []


def _before_fork() -> None:
    _FORKING.acquire()
    _HELD.append(_FORKING)
    for index in _INDEXES:
        index._lock.acquire()
        _HELD.append(index._lock)


def _after_fork() -> None:
    for lock in [_HELD.pop() for _ in range(len(_HELD))]:
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )


def build_index(
    table: Table, connectivity: int, effort: int, workers: int | None
) -> ApproximateIndex:
    workers = None if workers is None else Whole(1, MAX_WORKERS)("workers", workers)
    graph = import_extra("usearch.index", "index").Index(
        ndim=table.width,
        metric="ip",
        dtype="f32",
        connectivity=Whole(2, 1024)("connectivity", connectivity),
        expansion_search=_EFFORT("effort", effort),
    )
    index = ApproximateIndex(table, graph, workers)

    def link_all(pool: Pool) -> None:
        for some in _batches(len(table.keys), pool):
            index._link(some.start, table.matrix[some])

    _uninterrupted(link_all)
    index._nodes = {}
    return index


def indexed_table(index: ApproximateIndex) -> Table:
    return index._table


def index_from_file(file: KilnFile) -> ApproximateIndex:
    table, saved = table_from_kiln(file), file.array("graph", np.uint8, None).tobytes()
    graph = import_extra("usearch.index", "index").Index(ndim=table.width, metric="ip", dtype="f32")
    with file.interpreting():
        # usearch trusts what it loads, and a mapped file has not been verified.
        if zlib.crc32(saved) != file.metadata["graph_checksum"]:
            raise file.damaged("its graph does not match its checksum")
        try:
            graph.load(saved)
        except RuntimeError as error:
            raise file.damaged(f"usearch cannot read its graph ({error})") from error
        graph.expansion_search = _EFFORT("effort", file.metadata["effort"])
    twins = np.zeros((0, 2), np.int64)
    if "twins" in file.arrays:
        twins = file.array("twins", np.int64, None, 2)
    is_in_range = ((twins >= 0) & (twins < len(table.keys))).all()
    if (len(graph) + len(twins), graph.ndim) != table.matrix.shape or not is_in_range:
        raise file.damaged("its graph does not match its vectors")
    index = ApproximateIndex(table, graph, None)
    for node, row in twins.tolist():
        index._twins.setdefault(node, []).append(row)
    return index
