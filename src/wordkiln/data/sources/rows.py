"""Tables of ids and numbers, in files or in memory, whose columns are chosen by their headings."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.text import BadToken, Batch, Table
from wordkiln.data.sources.files import Files, files_of
from wordkiln.data.sources.frames import cells_of, collected, column_names, is_missing
from wordkiln.data.sources.texts import Place, file_place, opened
from wordkiln.errors import CorpusError, OptionTypeError, ReadError
from wordkiln.io.records import Cells, json_records, parquet_cells, parquet_names, record_cells
from wordkiln.io.separated import SeparatedFile
from wordkiln.io.streams import ending_of
from wordkiln.io.tables import JSON_ENDINGS, LINES_TO_SEARCH, PARQUET_ENDINGS
from wordkiln.io.text import File, lines, name_of
from wordkiln.limits import MAX_TOKEN_BYTES

_ROWS_AT_ONCE = 1 << 12


@dataclass(frozen=True)
class Rows:
    """One table, of which only the start has been read."""

    name: str
    place: Place
    headings: list[Any] | None
    width: int
    head: Sequence[Any]  # its first rows, if it has no headings
    cells: Callable[[Sequence[int] | None], Cells]  # at these positions, or else whole rows
    file: SeparatedFile | None = None
    is_frame: bool = False

    def batches(self, positions: Sequence[int]) -> Iterator[tuple[Sequence[int], list[list[Any]]]]:
        """The numbers of some rows at a time, and a list of their cells for each position."""
        rows = self.cells(positions)
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            numbers, cells = zip(*batch, strict=True)
            yield numbers, list(map(list, zip(*cells, strict=True)))

    def heading_like(self, pattern: str) -> int | None:
        """The position of the first heading that matches, as `is_like` says."""
        found = (at for at, name in enumerate(self.headings or ()) if is_like(name, pattern))
        return next(found, None)


def is_like(heading: object, pattern: str) -> bool:
    """Whether a heading matches, once it is in lower case with only its letters and digits."""
    return bool(re.fullmatch(pattern, re.sub(r"[\W_]", "", str(heading).lower())))


def tables_of(
    source: Any, encoding: str | None, open_separated: Callable[[File], SeparatedFile]
) -> Iterator[Rows]:
    """One table for each file of the source, or one for a data frame or an iterable of rows."""
    source = collected(source)
    files = files_of(source)
    if files is None and isinstance(source, Sized) and (names := column_names(source)) is not None:
        yield _frame(source, names)
        return
    if files is None and (not isinstance(source, Iterable) or isinstance(source, bytes)):
        raise OptionTypeError(f"Expected a path, a table or a list of rows, not {source!r:.60}.")
    with opened(files, () if files else source, None, encoding) as found:
        if not isinstance(found, Files):
            yield _records("The table", _row, enumerate(found, 1))
            return
        for file in found.files:
            name, place = name_of(file), file_place(file)
            if ending_of(name) in PARQUET_ENDINGS:
                names = parquet_names(file)
                cells = partial(_by_name, partial(parquet_cells, file), names)
                yield Rows(name, place, names, len(names), (), cells)
            elif ending_of(name) in JSON_ENDINGS:
                yield _records(name, place, json_records(name, lines(file, encoding)))
            else:
                text = open_separated(file)
                yield Rows(name, place, text.headings, text.width, text.head, text.rows, text)


def _row(number: int) -> str:
    return f"Row {number} (index {number - 1})"


def _by_name(read: Callable[[Any], Cells], names: list[Any], positions: Any) -> Cells:
    return read(names if positions is None else [names[at] for at in positions])


def _frame(source: Any, names: list[Any]) -> Rows:
    def read(columns: list[Any]) -> Cells:
        values = [cells_of(source, column) or () for column in columns]
        try:
            yield from enumerate(zip(*values, strict=True), 1)
        except ValueError as error:
            raise CorpusError(f"The columns {columns} differ in length.") from error

    is_named = names != list(range(len(names)))
    cells = partial(_by_name, read, names)
    head = () if is_named else [row for _, row in islice(cells(None), LINES_TO_SEARCH)]
    return Rows("The table", _row, names if is_named else None, len(names), head, cells, None, True)


def _records(name: str, place: Place, records: Iterator[tuple[int, Any]]) -> Rows:
    """Each record is a dict, a named tuple, or a sequence of cells."""
    # A generator may use one list for all of its rows.
    start = [
        (n, row[:] if type(row) is list else row) for n, row in islice(records, LINES_TO_SEARCH)
    ]
    head, records = [row for _, row in start], chain(start, records)
    if head and all(isinstance(row, Mapping) for row in head):
        names = list(dict.fromkeys(chain.from_iterable(head)))
        by_key = partial(_by_name, partial(record_cells, name, records), names)
        return Rows(name, place, names, len(names), (), by_key)
    width = max((len(row) for row in head if isinstance(row, Sized)), default=0)

    def cells(positions: Sequence[int] | None) -> Cells:
        for number, row in records:
            row = row.tolist() if isinstance(row, np.ndarray) else row
            if positions is None:
                yield number, row
            elif isinstance(row, list | tuple) and len(row) <= width:
                yield number, [row[at] if at < len(row) else None for at in positions]
            else:
                raise CorpusError(
                    f"{place(number)} is {row!r:.60}. Make every row a tuple of the same columns."
                )

    fields = getattr(head[0], "_fields", None) if head else None
    return Rows(name, place, fields and list(fields), width, head, cells)


def ids_of(
    names: Table, cells: list[Any], what: str, place_of_cell: Callable[[int], str]
) -> NDArray[np.int32]:
    """Number the strings and integers in `cells`. Any other cell is a ReadError."""
    batch = Batch(MAX_TOKEN_BYTES)
    try:
        batch.add(cells, 0)
        if "" not in cells:
            return names.take(batch)
    except BadToken:
        pass
    for at, cell in enumerate(cells):
        if is_missing(cell) or cell == "":
            raise ReadError(f"{place_of_cell(at)} has no {what}. Fill it in, or remove the row.")
        # One float in an array, or one missing value in a frame, turns all its ids into floats.
        if isinstance(cell, float | np.floating) and cell % 1 == 0 and abs(float(cell)) < 2**53:
            cells[at] = int(cell)
    batch = Batch(MAX_TOKEN_BYTES)
    try:
        batch.add(cells, 0)
    except BadToken as error:
        raise ReadError(
            f"{place_of_cell(error.args[0])}: the {what} {cells[error.args[0]]!r:.60} is neither a "
            f"whole number nor a string of up to {MAX_TOKEN_BYTES:,} bytes. Give it such a name."
        ) from None
    return names.take(batch)
