"""CSV and TSV shards. The one reader of tables finds the rows, and here they keep their bytes."""

import csv
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import StringIO
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from wordkiln._native.records import Names
from wordkiln.errors import ReadError
from wordkiln.filtering.blocks import BLOCK_BYTES, BadRecord, Block, Layout, packed
from wordkiln.filtering.fields import checked_utf8, taken_field
from wordkiln.filtering.lines import NOT_TEXT, Lines, taker
from wordkiln.io.cells import table_row
from wordkiln.io.records import position_of
from wordkiln.io.tables import LINES_TO_SEARCH, find_header, quoted_rows
from wordkiln.io.text import Line


class _Row(NamedTuple):
    number: int  # of its first line
    raw: bytes
    cells: list[str] | None  # None if a quoted cell is not closed


def _decoded(line: bytes) -> str:
    return line.decode(errors="surrogateescape").rstrip("\r\n").replace("\r", " ")


class SeparatedReader:
    """Reads the header at once. `header` is all that stands before the rows, with any title."""

    def __init__(self, name: str, layout: Layout, lines: Iterator[Lines], separators: str) -> None:
        self.name, self.layout = name, layout
        each = (data[a:b] for data, edges, _ in lines for a, b in pairwise(edges.tolist()))
        head = list(islice(each, LINES_TO_SEARCH))
        if head and 0 in head[0]:
            raise ReadError(f"{name}, line 1: {NOT_TEXT}")
        numbered = list(enumerate(map(_decoded, head), 1))
        self.header, self.lines = b"", iter(list[bytes]())
        self.header_lines, self.separator, self.names = 0, ",", list[object]()
        if any(line.strip() for _, line in numbered):  # a shard may be empty
            found = find_header(name, numbered, [layout.column], separators)
            self.header_lines, self.separator, self.names = found[0], found[1], list(found[2])
            self.position = position_of(name, layout.column, self.names)
            self.header = b"".join(head[: self.header_lines])
            self.lines = chain(head[self.header_lines :], each)
        for added in layout.added:
            if added in self.names:
                raise ReadError(f"{name}: {taken_field(added)}")
        additions = (self._added([label, ""]) for label in layout.labels)
        self.additions = Names(list(additions)) if layout.added else None

    def header_with_added(self) -> bytes:
        if not (self.header and self.layout.added):
            return self.header
        bare = self.header.rstrip(b"\r\n")
        return bare + self._added(self.layout.added) + self.header[len(bare) :]

    def _added(self, cells: Sequence[object]) -> bytes:
        return table_row(["", *cells], self.separator).encode(errors="replace")

    def _written(self, cells: Sequence[object]) -> bytes:
        """A row of the source, whose cells must read as they did."""
        csv.writer(line := StringIO(), delimiter=self.separator).writerow(cells)
        return line.getvalue().removesuffix("\r\n").encode(errors="surrogateescape")

    def blocks(self) -> Iterator[Callable[[], Block]]:
        rows, size = list[_Row](), 0
        for row in self._rows():
            rows.append(row)
            if (size := size + len(row.raw)) >= BLOCK_BYTES:
                yield partial(self._parse, rows)
                rows, size = [], 0
        yield partial(self._parse, rows)

    def _rows(self) -> Iterator[_Row]:
        held: deque[bytes] = deque()  # lines that the reader has taken, and that no row has yet
        number, width = self.header_lines + 1, len(self.names)  # `number` is that of held[0]

        def feed(again: list[bytes], first: int) -> Iterator[Line]:
            yield from enumerate(map(_decoded, again), first)
            for at, line in enumerate(self.lines, first + len(again)):
                held.append(line)
                yield at, _decoded(line)

        while True:
            source = feed(list(held), number)
            try:
                for start, cells in quoted_rows(self.name, source, self.separator, width):
                    for _ in range(start - number):  # blank lines
                        held.popleft()
                    count = 1 + sum([cell.count("\n") for cell in cells])
                    raw, number = b"".join([held.popleft() for _ in range(count)]), start + count
                    if cells != self.names or width == 1:  # joined files repeat the header
                        yield _Row(start, raw, cells)
                return
            except ReadError as error:
                if not isinstance(error.__cause__, csv.Error):
                    raise
            while not held[0].strip():
                held.popleft()
                number += 1
            yield _Row(number, held.popleft(), None)
            number += 1

    def _parse(self, rows: list[_Row]) -> Block:
        texts, records, faults = [], [], {}
        for at, row in enumerate(rows):
            try:
                text, raw = self._checked(row)
            except BadRecord as fault:
                text, raw, faults[at] = b"", row.raw, f"{self.name}, line {row.number}: {fault}"
            texts.append(text)
            records.append(raw)
        edges = np.cumsum([0, *map(len, records)], dtype=np.int64)
        ends = edges[:-1] + np.array([len(raw.rstrip(b"\r\n")) for raw in records], np.int64)
        return Block(packed(texts), taker(b"".join(records), edges, ends, self.additions), faults)

    def _checked(self, row: _Row) -> tuple[bytes, bytes]:
        """The row's text, and the bytes to write for it."""
        cells, raw, width = row.cells, checked_utf8(row.raw), len(self.names)
        if cells is None:
            raise BadRecord('a quoted cell is not closed. Inside quotes, write a " as "".')
        if width == 1:  # one column needs no quotes around its commas
            cells = [f"{self.separator} ".join(cells)]
        if len(cells) <= self.position or any(cell.strip() for cell in cells[width:]):
            raise BadRecord(f"it has {len(cells)} cells where the table has {width} columns.")
        if self.layout.added and len(row.cells or ()) != width:
            # The added cells have to come to lie under their headings.
            ending = raw[len(raw.rstrip(b"\r\n")) :]
            raw = self._written([*cells, *[""] * width][:width]) + ending
        return cells[self.position].encode(), raw
