"""Baskets of items: from lists, from lines of a file, or from a table of purchases."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.text import Table
from wordkiln.data.corpus import Corpus, encode_rows, encoded_of
from wordkiln.data.dataset import Dataset, dataset_of
from wordkiln.data.sources.frames import is_missing
from wordkiln.data.sources.rows import Rows, ids_of, is_like, tables_of
from wordkiln.data.sources.texts import Source, checked_column
from wordkiln.errors import CorpusError, OptionError, ReadError
from wordkiln.formats.keys import Key
from wordkiln.io.records import Column, find_column, position_of
from wordkiln.io.separated import SeparatedFile
from wordkiln.io.tables import LINES_TO_SEARCH, layout_of, split_line
from wordkiln.io.text import checked_encoding

# Headings, as `is_like` compares them.
_ID = "(id|key|no|nr|num|number|code)?"
_ORDER = f"(basket|order|invoice|transaction|receipt|session|bill|cart|playlist){_ID}"
_USER = f"(user|customer|member|household|visitor|client|reviewer|u){_ID}"
_ITEM = f"(item|product|article|sku|stock|movie|book|track|song|artist|asin|isbn|i){_ID}"
_ITEM_NAME = "(item|product|article)(name|description|title)"
_TIME = r"ts?|\w*(time|date|timestamp)|day|\w+edat"

# A user's rows of one time are one visit to a shop if there are this many on average.
_ROWS_IN_A_VISIT = 3
_ROWS_TO_TELL = 20  # fewer baskets may well be of one size by chance


@dataclass(frozen=True)
class Layout:
    """Where the baskets are in a table. What is None is found by its heading."""

    column: Column | None = None  # that holds a whole basket
    user: Column | None = None
    item: Column | None = None
    time: Column | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        checked_encoding(self.encoding)
        for name in ("column", "user", "item", "time"):
            checked_column(getattr(self, name), name)
        if self.column is not None and self.names_purchases:
            raise OptionError(
                "column= is for a table with a basket in each row, and user=, item= and time= for "
                "one with a purchase in each row. Leave out one of the two."
            )

    @property
    def names_purchases(self) -> bool:
        return (self.user, self.item, self.time) != (None, None, None)


@dataclass(frozen=True)
class Baskets:
    """The oldest first. The ids index `items`. A basket may be empty, or hold an item twice."""

    items: list[Key]
    contents: Dataset


def read_baskets(
    source: Source, layout: Layout, workers: int | None = None, usual: Layout | None = None
) -> Baskets:
    """Items keep their spelling, unless the source is a `Corpus`, which has its own tokenizer.

    If `layout` names no column, a table that looks like the `usual` one is read in that way.
    """
    is_named = layout.column is not None or layout.names_purchases
    if isinstance(source, Corpus):
        if is_named:
            raise OptionError("A Corpus has no columns to pick from. Pass the table itself.")
        text = encoded_of(source, workers)
        return Baskets(text.types, dataset_of(text))
    usual = layout if is_named or usual is None else usual
    # A file of baskets has no header, so one counts only if it is known by its names.
    open_separated = partial(
        SeparatedFile,
        encoding=layout.encoding,
        is_header=lambda cells: _is_header(layout, cells) or _is_header(usual, cells),
        header=None if isinstance(usual.user, int) else False,
    )
    rest = tables_of(source, layout.encoding, open_separated)
    first = next(rest)
    tables = chain([first], rest)
    fewest_rows = 1 if isinstance(usual.user, int) else _ROWS_TO_TELL
    is_table = len(first.headings or ()) > 1 or _looks_like_purchases(first, fewest_rows)
    if is_table and (not first.headings or _is_header(usual, first.headings)):
        layout = usual
    if layout.column is not None:
        rows = chain.from_iterable(_cells_in(table, layout.column) for table in tables)
    elif layout.names_purchases or is_table:
        return _from_purchases(tables, layout)
    else:
        rows = chain.from_iterable(map(_basket_rows, tables))
    text, _ = encode_rows(enumerate(_as_lists(rows), 1), tokenizer="whitespace", workers=workers)
    return Baskets(text.types, dataset_of(text))


def _is_header(layout: Layout, cells: list[Any]) -> bool:
    def has(column: Column | None, pattern: str) -> bool:
        if isinstance(column, str):
            return find_column("The header", column, cells) is not None
        return any(is_like(cell, pattern) for cell in cells)

    if isinstance(layout.column, str):
        return has(layout.column, "")
    return has(layout.user, f"{_ORDER}|{_USER}") and has(layout.item, f"{_ITEM}|{_ITEM_NAME}")


def _cells_in(table: Rows, column: Column) -> Iterator[Any]:
    position = position_of(table.name, column, table.headings or range(table.width))
    return (cell for _, (cell,) in table.cells([position]))


def _basket_rows(table: Rows) -> Iterator[Any]:
    for _, row in table.cells(None):
        if table.file:
            yield [cell for cell in row if cell]
        elif table.headings or table.is_frame:
            yield row[0] if table.width == 1 else [cell for cell in row if not is_missing(cell)]
        else:
            yield row


def _looks_like_purchases(table: Rows, fewest_rows: int) -> bool:
    """Read as baskets, they would make items of users and times, and nothing would show it."""
    if table.file:
        has_cells = table.file.separator != " " and all(map(all, table.head))
    else:
        has_cells = all(isinstance(row, tuple | np.ndarray) for row in table.head)
    is_narrow = len(table.head) >= fewest_rows and 2 <= table.width <= 8
    return has_cells and is_narrow and all(len(row) == table.width for row in table.head)


def _as_lists(rows: Iterable[Any]) -> Iterator[list[Any]]:
    """Strings are cut at the separator that the first ones have, such as a comma or a space."""
    rest = iter(rows)
    head = [row[:] if type(row) is list else row for row in islice(rest, LINES_TO_SEARCH)]
    strings = [(0, row) for row in head if isinstance(row, str) and "\n" not in row]
    separator = layout_of(strings, " \t;|,", 2)[0]
    for number, row in enumerate(chain(head, rest), 1):
        if type(row) is list:
            yield row
        elif isinstance(row, str):
            yield _items_in(row, separator)
        elif isinstance(row, Set):
            yield sorted(row, key=str)
        elif is_missing(row):
            yield []
        elif isinstance(row, Sequence | np.ndarray | Iterator) and not isinstance(row, bytes):
            yield list(row)
        elif hasattr(row, "tolist") and getattr(row, "ndim", 0) == 1:
            yield row.tolist()
        else:
            raise CorpusError(
                f"Basket {number} (index {number - 1}) is {row!r:.60}. Give each basket as a list "
                "of items."
            )


def _items_in(line: str, separator: str) -> list[str]:
    # A data frame writes a list to a CSV file as Python prints it.
    if line.startswith("[") and line.endswith("]"):
        found = re.findall(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""", line[1:-1])
        return list(map("".join, found))
    cells = (cell for part in line.splitlines() for cell in split_line(part, separator))
    return list(filter(None, map(str.strip, cells)))


def _from_purchases(tables: Iterable[Rows], layout: Layout) -> Baskets:
    user_names, item_names, clock = Table(), Table(), _Clock(is_strict=layout.time is not None)
    users, items, times = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)], [np.zeros(0)]
    is_by_order = False
    for table in tables:
        if not table.width:
            continue
        positions = _positions(table, layout)
        is_by_order = table.headings is not None and is_like(table.headings[positions[0]], _ORDER)
        for numbers, cells in table.batches(positions):

            def place(at: int, table: Rows = table, numbers: Sequence[int] = numbers) -> str:
                return table.place(numbers[at])

            users.append(ids_of(user_names, cells[0], "user", place))
            items.append(ids_of(item_names, cells[1], "item", place))
            times.append(
                clock.read(cells[2], place) if cells[2:] else np.full(len(numbers), np.nan)
            )
    whole = np.concatenate(users), np.concatenate(items), np.concatenate(times)
    return Baskets(item_names.keys(), _grouped(*whole, is_by_order))


def _positions(table: Rows, layout: Layout) -> list[int]:
    """Of the user, the item and, if there is one, the time."""
    names = table.headings or range(table.width)

    def find(column: Column | None, *patterns: str) -> int | None:
        if column is not None:
            return position_of(table.name, column, names)
        return next((at for each in patterns if (at := table.heading_like(each)) is not None), None)

    if not table.headings and str in (type(layout.user), type(layout.item)):
        raise ReadError(
            f"{table.name} has no header with the columns {layout.user!r} and {layout.item!r}. "
            f"It starts with {table.head[0]!r:.200}."
        )
    user, item = find(layout.user, _ORDER, _USER), find(layout.item, _ITEM, _ITEM_NAME)
    if user is None or item is None or user == item:
        raise ReadError(
            f"{table.name} starts with {table.headings or table.head[0]!r:.300}. If a row is one "
            "purchase, pick its columns by name or position, as in user=0, item=1, time=2. If a "
            "row is one basket, pick the column= that holds it, or pass a list of lists."
        )
    time = find(layout.time, _TIME)
    return [user, item] if time is None else [user, item, time]


class _Clock:
    """Turns times into numbers that sort alike."""

    def __init__(self, is_strict: bool) -> None:
        self._is_strict = is_strict
        self._seconds: dict[Any, float] = {}

    def read(self, cells: list[Any], place: Callable[[int], str]) -> NDArray[np.float64]:
        with suppress(TypeError, ValueError):
            if np.isfinite(numbers := np.fromiter(map(float, cells), np.float64)).all():
                return numbers
        for at, cell in enumerate(cells):
            if cell not in self._seconds:
                self._seconds[cell] = self._parsed(cell, partial(place, at))
        return np.fromiter(map(self._seconds.__getitem__, cells), np.float64)

    def _parsed(self, cell: Any, place: Callable[[], str]) -> float:
        with suppress(TypeError, ValueError):
            if np.isfinite(number := float(cell)):
                return number
        with suppress(TypeError, ValueError):
            moment = datetime.fromisoformat(cell.isoformat() if isinstance(cell, date) else cell)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if self._is_strict:
            raise ReadError(
                f"{place()}: the time {cell!r:.60} is neither a number nor a date in the form "
                "2024-01-31 or 2024-01-31 09:30. Convert it, or leave time= out to keep the order "
                "of the rows."
            )
        # 01/02/2024 has two meanings. Equal times are still known, and sort as they first appear.
        return float(len(self._seconds))


def _grouped(
    users: NDArray[Any], items: NDArray[Any], times: NDArray[Any], is_by_order: bool
) -> Dataset:
    """A basket for each visit or, where purchases come singly, for each user."""
    has_times = not np.isnan(times).any()
    times = times if has_times else np.arange(len(users))
    order = np.lexsort((times, users))
    users, items, times = users[order], items[order], times[order]
    is_first = np.diff(users, prepend=-1) != 0
    starts_visit = is_first | (np.diff(times, prepend=np.nan) != 0)
    if not is_by_order and len(users) >= _ROWS_IN_A_VISIT * np.count_nonzero(starts_visit):
        is_first = starts_visit
    offsets = np.append(np.flatnonzero(is_first), len(users)).astype(np.int64)
    last = offsets[1:] - 1
    return Dataset(items, offsets).take(np.lexsort((order[last], times[last])))
