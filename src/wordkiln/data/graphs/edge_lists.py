"""Edges from any table: a text file, JSON, Parquet, a data frame, an array or a list of tuples."""

import math
import re
from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.text import KEY_PADDING, Table
from wordkiln.data.sources.frames import is_missing
from wordkiln.data.sources.rows import Rows, ids_of, is_like, tables_of
from wordkiln.errors import LimitError, ReadError, warn
from wordkiln.formats.keys import Key
from wordkiln.io.records import Column, find_column, position_of
from wordkiln.io.separated import PlainBlock, SeparatedFile
from wordkiln.limits import MAX_TOKEN_BYTES

# Headings, as `is_like` compares them.
_ID = "(node|vertex)?(id|name|index)?"
_SOURCE = f"(source|src|from|start|origin|head|parent|follower|sender|citing){_ID}"
_TARGET = f"(target|tgt|dst|dest|destination|to|end|tail|child|followee|followed|cited){_ID}"
_NODE = "(node|vertex|id|user|item|person|character|gene|protein|friend|recipient|receiver)"
_WEIGHT = r"(edge)?(weights?|w|wt|value|count|strength|\w*score|freq|frequency|rating)"
_NO_WEIGHT = r".*(time|date|year|day|stamp|id|key|type|label|class|dist|length|cost).*|ts?"
# NetworkX writes an edge's attributes as a dict.
_ATTRIBUTES = re.compile(r"([ \t,;|])\{('.*)?\}\s*$")
_WEIGHT_ATTRIBUTE = re.compile(r"'weight': (?:np\.\w+\()?([^,})]+)")


@dataclass
class Edges:
    """Edge i leads from node `pairs[i, 0]` to node `pairs[i, 1]`."""

    nodes: list[Key]
    pairs: NDArray[np.int32]
    weights: NDArray[np.float64] | None


def read_edges(
    source: Any, columns: Sequence[Column] | None, header: bool | None, encoding: str | None
) -> Edges:
    """Nodes are numbered as they first appear. `columns` and `header` are as in `Walks`."""
    found = _Collected()

    def is_header(cells: list[str]) -> bool:
        return header is not False and _is_header(columns, cells)

    open_separated = partial(
        SeparatedFile, encoding=encoding, is_header=is_header, header=header, rewrite=_bare_weight
    )
    doubtful = None
    for table in tables_of(source, encoding, open_separated):
        if not table.width or (table.file and not table.head):
            continue
        positions, is_first = _positions(table, columns), not found.ids
        found.expect_weights(len(positions) == 3, table.name)
        for block in table.file.plain_blocks() if table.file else ():
            found.add_block(table, block, positions)
        for numbers, cells in table.batches(positions):
            found.add_rows(table, numbers, cells)
        if is_first and table.file and header is None and not table.headings:
            doubtful = table
    edges = found.finish()
    return _without_unknown_header(doubtful.name, edges) if doubtful else edges


def checked_weights(
    cells: Sequence[Any], place_of_cell: Callable[[int], str], *, decimal_commas: bool = False
) -> NDArray[np.float64]:
    """The cells as numbers. ReadError names the first that is missing, negative or not finite."""
    try:
        weights = np.fromiter(map(float, cells), np.float64, len(cells))
    except (TypeError, ValueError, OverflowError):
        weights = np.array([_number(cell, decimal_commas) for cell in cells])
    if (is_valid := (weights >= 0) & (weights < math.inf)).all():
        return weights
    cell, place = cells[at := int(is_valid.argmin())], place_of_cell(at)
    if is_missing(cell) or cell in ("", {}):
        raise ReadError(f"{place} has no weight, and other edges have one. Give it one, such as 1.")
    shown = cell.decode() if isinstance(cell, bytes) else cell
    raise ReadError(
        f"{place}: the weight {shown!r:.60} is not a number of 0 or more, such as 1234.5. If that "
        "column holds no weights, pick the source and the target with columns=, as in (0, 1)."
    )


def _number(cell: Any, decimal_commas: bool) -> float:
    cell = cell.get("weight") if isinstance(cell, Mapping) else cell
    cell = cell.decode() if isinstance(cell, bytes) else cell
    # In "1,234" the comma may as well part thousands.
    if isinstance(cell, str) and (decimal_commas or not re.fullmatch(r"[1-9]\d{,2},\d{3}", cell)):
        cell = cell.replace(",", ".")
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return math.nan


class _Collected:
    """The edges so far. The arrays grow in place, so that a large graph is never held twice."""

    def __init__(self) -> None:
        self.ids, self._weights, self._names = array("i"), array("d"), Table()
        self._is_weighted: bool | None = None

    def expect_weights(self, is_weighted: bool, name: str) -> None:
        if self._is_weighted not in (None, is_weighted):
            has = "has weights, and the file before it has none"
            lacks = "has no weights, and the file before it has"
            raise ReadError(f"{name} {has if is_weighted else lacks}. Give them the same columns.")
        self._is_weighted = is_weighted

    def add_block(self, table: Rows, block: PlainBlock, positions: list[int]) -> None:
        starts, ends = (side[:, positions[:2]].ravel() for side in (block.starts, block.ends))
        if (ends - starts).max() > MAX_TOKEN_BYTES:
            place = table.place(block.first_line + int((ends - starts).argmax()) // 2)
            raise LimitError(f"{place}: a name is past the limit of {MAX_TOKEN_BYTES:,} bytes.")
        ids = self._names.intern(block.text + bytes(KEY_PADDING), starts, ends)
        self.ids.frombytes(ids.tobytes())
        if self._is_weighted:
            bounds = (side[:, positions[2]].tolist() for side in (block.starts, block.ends))
            cells = list(map(block.text.__getitem__, map(slice, *bounds)))
            self._add_weights(table, range(block.first_line, block.first_line + len(cells)), cells)

    def add_rows(self, table: Rows, numbers: Sequence[int], cells: list[list[Any]]) -> None:
        names = cells[0] + cells[1]
        names[0::2], names[1::2] = cells[:2]
        ids = ids_of(self._names, names, "node", lambda at: table.place(numbers[at // 2]))
        self.ids.frombytes(ids.tobytes())
        if self._is_weighted:
            self._add_weights(table, numbers, cells[2])

    def _add_weights(self, table: Rows, numbers: Sequence[int], cells: list[Any]) -> None:
        commas = table.file is not None and table.file.separator == ";"
        weights = checked_weights(cells, lambda at: table.place(numbers[at]), decimal_commas=commas)
        self._weights.frombytes(weights.tobytes())

    def finish(self) -> Edges:
        weights = np.frombuffer(self._weights, np.float64) if self._is_weighted else None
        return Edges(self._names.keys(), np.frombuffer(self.ids, np.int32).reshape(-1, 2), weights)


def _bare_weight(line: str) -> str:
    if not (found := _ATTRIBUTES.search(line)):
        return line
    weight = _WEIGHT_ATTRIBUTE.search(found[0])
    return line[: found.start()] + (found[1] + weight[1] if weight else "")


def _is_header(columns: Sequence[Column] | None, cells: list[str]) -> bool:
    if named := [column for column in columns or () if isinstance(column, str)]:
        return all(find_column("The header", name, cells) is not None for name in named)
    if any(is_like(cell, "weights?") for cell in cells[2:]):
        return True
    return sum(is_like(cell, f"{_SOURCE}|{_TARGET}|{_NODE}{_ID}") for cell in cells) >= 2


def _positions(table: Rows, columns: Sequence[Column] | None) -> list[int]:
    """Where the source, the target and, if there is one, the weight stand in a row."""
    names = table.headings or range(table.width)
    if columns:
        return [position_of(table.name, column, names) for column in columns]
    if table.width - (table.heading_like("weights?") is not None) < 2:
        raise ReadError(
            f"{table.name} has one column of nodes. An edge needs a source and a target."
        )
    if not table.headings:
        return [0, 1, 2] if _has_third_column(table.head) else [0, 1]
    # A data frame's index is saved as a column without a name.
    others = [at for at, name in enumerate(names) if not is_like(name, "(unnamed0|index)?")]
    others = others if len(others) >= 2 else list(range(table.width))
    weight = table.heading_like(_WEIGHT) if len(others) > 2 else None
    others = [at for at in others if at != weight]
    ends = [table.heading_like(_SOURCE), table.heading_like(_TARGET)]
    if None in ends and len(others) > 2:
        others = [at for at in others if not is_like(names[at], "(edge)?id")]
    positions = [at for at in ends if at is not None] if None not in ends else others[:2]
    others = [at for at in others if at not in positions]
    if weight is None and len(others) == 1 and not is_like(names[others[0]], _NO_WEIGHT):
        weight = others[0]
    return positions if weight is None else [*positions, weight]


def _has_third_column(head: Sequence[Any]) -> bool:
    thirds = (row[2] for row in head if isinstance(row, list | tuple | np.ndarray) and len(row) > 2)
    return any("weight" in cell if isinstance(cell, Mapping) else cell != "" for cell in thirds)


def _without_unknown_header(name: str, edges: Edges) -> Edges:
    """A header that was read as an edge has two nodes that are in no other edge."""
    first, second = map(str, (edges.nodes * 2)[:2])
    is_alone = len(edges.pairs) > 1 and edges.pairs[1:].min() == 2
    if not (is_alone and edges.weights is None and first[0].isalpha() and second[0].isalpha()):
        return edges
    # Real nodes may be called "node1" and "node2" too, but then "node3" follows.
    stem = first[:-1].lower()
    is_numbered = stem == second[:-1].lower() and (first[-1] + second[-1]).lower() in ("12", "ab")
    if is_numbered and stem and not any(str(n).lower().startswith(stem) for n in edges.nodes[2:]):
        return Edges(edges.nodes[2:], edges.pairs[1:] - np.int32(2), None)
    if len(edges.pairs) >= len(edges.nodes):  # a sparser graph has many such pairs
        warn(
            f"{name} starts with {first!r} and {second!r}, which are in no other edge. They are "
            "taken as nodes. Pass header=True if they are headings, or else header=False."
        )
    return edges
