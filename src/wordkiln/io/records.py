"""Tables whose cells come by name: dicts, JSON and Parquet."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wordkiln.errors import OptionError, ReadError, did_you_mean, import_extra
from wordkiln.io.streams import Member, damaged, reading
from wordkiln.io.text import File, Line, name_of

Column = str | int  # a name, or a position from 0
Columns = Sequence[Column | None]  # None stands for a column that the user has not named
Cells = Iterator[tuple[int, Sequence[Any]]]  # each row's number, and its cells in those columns

_RECORDS_TO_SEARCH = 10_000  # for one that has the key


def no_such_column(where: str, column: Column | None, found: Iterable[object]) -> ReadError:
    names = list(found)
    listed = ", ".join(f"{name!r:.60}" for name in names[:30]) or "none"
    if column is None:
        return ReadError(f"{where} is a table. Pass column= to pick the text from: {listed}.")
    return ReadError(
        f"{where} has no column {column!r}. Its columns are: {listed}."
        + did_you_mean(column, names)
    )


def find_column(where: str, column: Column | None, names: Sequence[Any]) -> int | None:
    """The position of the name that is `column`, if need be but for case and spaces."""
    spellings = (column, str(column)) if isinstance(column, int) else (column,)
    found = [at for at, name in enumerate(names) if name in spellings]
    if not found and isinstance(column, str):
        wanted = column.strip().casefold()
        found = [at for at, name in enumerate(names) if str(name).strip().casefold() == wanted]
    if len(found) > 1:
        raise ReadError(f"{where} has {len(found)} columns named {column!r}. Rename one.")
    return found[0] if found else None


def position_of(where: str, column: Column | None, names: Sequence[Any]) -> int:
    if (found := find_column(where, column, names)) is not None:
        return found
    if isinstance(column, int) and column < len(names):
        return column
    raise no_such_column(where, column, names)


def record_cells(name: str, records: Iterable[tuple[int, Any]], columns: Columns) -> Cells:
    """A key that a record lacks is a missing cell, None, unless all the first records lack it.

    No row is given before every column has been seen, so a wrong name gives only its error.
    """
    unseen, searched = list(columns), 0
    keys: dict[object, None] = {}
    held: list[tuple[int, Sequence[Any]]] = []
    for number, record in records:
        if type(record) is dict or isinstance(record, Mapping):
            found = [each if each in record else _key_of(name, each, record) for each in columns]
            if unseen:
                keys.update(dict.fromkeys(record))
                unseen = [each for each in unseen if found[columns.index(each)] is None]
                if None in unseen or (unseen and (searched := searched + 1) == _RECORDS_TO_SEARCH):
                    break
            cells = [record.get(key) for key in found]
        elif record is None or columns[0] is None:
            cells = [record] * len(columns)
        elif isinstance(record, list | tuple) and all(type(each) is int for each in columns):
            positions: Any = columns
            cells = [record[at] if at < len(record) else None for at in positions]
            keys.update(dict.fromkeys(range(len(record))))
            unseen = [each for each in unseen if each not in keys]
        else:
            raise OptionError(
                f"column={columns[0]!r} picks from tables and dicts, but {name} holds "
                f"{record!r:.60}. Leave column= out, or make every item a dict."
            )
        if unseen and (keys or searched):
            held.append((number, cells))
            continue
        if held:
            yield from held
            held = []
        yield number, cells
    if unseen and (keys or searched):
        raise no_such_column(name, unseen[0], keys)


def _key_of(name: str, column: Column | None, record: Mapping[Any, Any]) -> Any:
    found = find_column(name, column, keys := list(record))
    return None if found is None else keys[found]


def json_records(name: str, lines: Iterator[Line]) -> Iterator[tuple[int, Any]]:
    """The value on each line of JSON Lines, or each item of a file that is one JSON array."""
    filled = (line for line in lines if line[1].strip())
    head = list(islice(filled, 2))
    if head and head[0][1].lstrip()[0] == "[" and (len(head) == 1 or not _is_whole(head[0][1])):
        return enumerate(_parsed(name, [*head, *filled]), 1)
    return ((line[0], _parsed(name, [line])) for line in chain(head, filled))


def _is_whole(text: str) -> bool:
    try:
        _parsed("", [(1, text)])
    except ReadError:
        return False
    return True


_DECODER = json.JSONDecoder(strict=False)


def _parsed(name: str, lines: list[Line]) -> Any:
    try:
        return _DECODER.decode("\n".join([text for _, text in lines]).lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        number = lines[getattr(error, "lineno", 1) - 1][0]
        raise ReadError(
            f"{name}, line {number}: not valid JSON ({getattr(error, 'msg', error)}). "
            "A JSON table is one array of objects, or has one whole object on each line."
        ) from error


@contextmanager
def _parquet_table(file: File) -> Iterator[Any]:
    parquet = import_extra("pyarrow.parquet", "parquet")
    with ExitStack() as stack:
        stream = stack.enter_context(reading(file)) if isinstance(file, Path | Member) else file
        try:
            yield parquet.ParquetFile(stream)
        except (ReadError, MemoryError):
            raise
        except (ValueError, OSError, NotImplementedError) as error:  # the bases of Arrow's errors
            raise damaged(name_of(file), str(error).strip()) from error


def parquet_names(file: File) -> list[str]:
    with _parquet_table(file) as table:
        return list(table.schema_arrow.names)


def parquet_cells(file: File, columns: Columns) -> Cells:
    with _parquet_table(file) as table:
        names, number = table.schema_arrow.names, 1
        chosen = [names[position_of(name_of(file), column, names)] for column in columns]
        for batch in table.iter_batches(4096, columns=list(dict.fromkeys(chosen))):
            cells = [batch.column(each).to_pylist() for each in chosen]
            yield from enumerate(zip(*cells, strict=True), number)
            number += batch.num_rows
