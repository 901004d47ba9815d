"""From any source to its texts. Every call that takes texts goes through here.

A text is a string or a list of tokens. A missing cell is an empty string, so that the texts after
it keep their numbers.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from numbers import Real
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from wordkiln.data.sources.files import Files, chosen_files, files_of
from wordkiln.data.sources.frames import Cells, cells_of, collected, is_missing, only_column
from wordkiln.data.sources.mistakes import FLAT_LIST, refuse_table, warn_of_saved_lists
from wordkiln.errors import CorpusError, OptionTypeError
from wordkiln.formats.keys import Key
from wordkiln.io.atomic import PathLike
from wordkiln.io.records import Column, Columns, no_such_column, record_cells
from wordkiln.io.streams import Member, ending_of
from wordkiln.io.tables import JSON_ENDINGS, PARQUET_ENDINGS, read_columns
from wordkiln.io.text import File, checked_encoding, lines, name_of
from wordkiln.runtime.checks import Whole

Source: TypeAlias = PathLike | IO[Any] | Iterable[Any]
Text = str | list[Key]
Place = Callable[[int], str]  # names an item or a line, given its number

_TEXTS_TO_INSPECT = 100


@dataclass(frozen=True)
class Texts:
    """The texts of one file or one iterable, each with its number there."""

    numbered: Iterable[tuple[int, Text]]
    place: Place


@runtime_checkable
class Tokenized(Protocol):
    """A `Corpus`, which this layer does not import."""

    def tokenize(self, text: str) -> list[Key]: ...
    def rows(self) -> Iterator[list[Key]]: ...


def texts_of(
    source: Source, column: Column | None = None, *, encoding: str | None = None
) -> Iterator[Text]:
    """One text for each item, row or line of anything that a `Corpus` takes.

    Leave `encoding` out if users have no such option: errors then advise saving as UTF-8.
    """
    if column is None and isinstance(source, Tokenized):
        return source.rows()
    encoding = encoding and checked_encoding(encoding)
    files, items, column = resolved(source, checked_column(column))

    def texts() -> Iterator[Text]:
        with opened(files, items, column, encoding) as found:
            if not isinstance(found, Files):
                yield from (text for _, text in item_texts(found, column).numbered)
                return
            for file in _checked(found, [column], encoding):
                if found.are_tables:
                    yield from (text for _, text in table_texts(file, column, encoding).numbered)
                    continue
                rest = (line for _, line in lines(file, encoding))
                refuse_table(name_of(file), head := list(islice(rest, 20)))
                yield from chain(head, rest)

    return (text for _, text in watched(enumerate(texts())))


def _checked(found: Files, columns: Columns, encoding: str | None) -> list[File]:
    """The files. A later table that lacks a column is reported before the first gives answers."""
    for file in found.files[1:] if found.are_tables else ():
        if isinstance(file, Path) and file.is_file():
            next(read_columns(file, columns, encoding), None)
    return found.files


def labelled_texts_of(
    source: Source, column: Column, label: Column, *, encoding: str | None = None
) -> Iterator[tuple[Text, Any]]:
    """Each row's text and its label, which is None if missing, from a table of any kind."""
    for text, (value,) in texts_and_cells(source, column, [label], encoding=encoding):
        is_blank = is_missing(value) or (isinstance(value, str) and not value.strip())
        yield text, None if is_blank else value


def texts_and_cells(
    source: Source, column: Column, others: Sequence[Column], *, encoding: str | None = None
) -> Iterator[tuple[Text, Sequence[Any]]]:
    """Each row's text and its cells in the `others` columns, from a table of any kind."""
    encoding = encoding and checked_encoding(encoding)
    columns = [checked_column(column), *(checked_column(other, "label") for other in others)]
    source = collected(source)
    files, items, _ = resolved(source, columns[0])

    def tables() -> Iterator[tuple[Iterable[tuple[int, Any]], Place]]:
        with opened(files, items, columns[0], encoding) as found:
            if isinstance(found, Files):
                for file in found.files:
                    yield read_columns(file, columns, encoding), file_place(file)
            elif isinstance(found, Cells):
                beside = (cells_of(source, other) or () for other in others)
                yield enumerate(zip(found, *beside, strict=True), 1), item_place
            else:
                yield record_cells("The corpus", enumerate(found, 1), columns), item_place

    for rows, place in tables():
        for number, cells in rows:
            yield _cell_text(cells[0], place, number), cells[1:]


def checked_column(column: object, name: str = "column") -> Column | None:
    return column if column is None or isinstance(column, str) else Whole(0)(name, column)


def resolved(
    source: Any, column: Column | None
) -> tuple[list[File] | None, Iterable[Any], Column | None]:
    """The files or else the items of a source, and the column that is still to be picked."""
    source = collected(source)
    if (files := files_of(source)) is not None:
        return files, (), column
    column = only_column(source) if column is None else column
    if (cells := cells_of(source, column)) is not None:
        return None, cells, None
    if hasattr(source, "__array__") and getattr(source, "ndim", None) == 2:
        source = source if np.ma.isMaskedArray(source) else np.asarray(source)
    is_iterable = isinstance(source, Iterable) or hasattr(source, "__getitem__")
    if not is_iterable or isinstance(source, bytes | bytearray) or getattr(source, "ndim", 1) == 0:
        raise OptionTypeError(
            f"Expected a path, or an iterable of texts or of token lists, not {source!r:.60}."
        )
    if isinstance(source, Set):
        raise CorpusError("The corpus is a set, whose order changes from run to run. Sort it.")
    return None, source, column


@contextmanager
def opened(
    files: list[File] | None, items: Iterable[Any], column: Column | None, encoding: str | None
) -> Iterator[Files | Iterable[Any]]:
    """Starts to read what `resolved` gave. Only now can an iterator turn out to give paths."""
    if files is None:
        rest = iter(items)
        head = list(islice(rest, 1))
        if head and isinstance(head[0], os.PathLike):
            # Path.glob and its kin give another order on each file system.
            files = files_of(sorted(chain(head, rest), key=str))
        elif not isinstance(items, list | tuple | np.ndarray | Cells):
            items = chain(head, rest)
    with ExitStack() as stack:
        yield items if files is None else chosen_files(files, column, encoding, stack)


def holds_token_lists(files: list[File], column: Column | None, encoding: str) -> bool:
    """Whether the files are tables whose first text is a list. They must still be read after."""
    endings = (*JSON_ENDINGS, *PARQUET_ENDINGS)
    tables = [file for file in files if ending_of(name_of(file)) in endings]
    if not tables or (column is None and len(tables) < len(files)):
        return False
    if not isinstance(first := tables[0], Member) and not (
        isinstance(first, Path) and first.is_file()
    ):
        return False  # a stream can be read only once
    texts = (text for _, text in table_texts(first, column, encoding).numbered if text)
    return isinstance(next(texts, None), list)


def file_place(file: File) -> Place:
    return lambda number: f"{name_of(file)}, line {number}"


def item_place(number: int) -> str:
    return f"Sentence {number} (index {number - 1}) of the corpus"


def table_texts(file: File, column: Column | None, encoding: str | None) -> Texts:
    place, rows = file_place(file), read_columns(file, [column], encoding)
    return Texts(((n, _cell_text(cell, place, n)) for n, (cell,) in rows), place)


def item_texts(items: Iterable[Any], column: Column | None) -> Texts:
    if column is not None:
        rows = record_cells("The corpus", enumerate(items, 1), [column])
        return Texts(((n, _cell_text(cell, item_place, n)) for n, (cell,) in rows), item_place)
    convert: Callable[[Any, Place, int], Text] = _text
    if isinstance(items, Cells):
        head = [cell for cell in islice(items, 1000) if not is_missing(cell)]
        if head and all(isinstance(cell, Real) for cell in head):
            raise CorpusError(FLAT_LIST.format("ids"))
        convert = _cell_text
    numbered = (
        (n, item if type(item) is list or type(item) is str else convert(item, item_place, n))
        for n, item in enumerate(items, 1)
    )
    return Texts(numbered, item_place)


def watched(numbered: Iterable[tuple[int, Text]]) -> Iterator[tuple[int, Text]]:
    """The same texts, with a warning if the first ones are token lists saved as strings."""
    rest, strings = iter(numbered), []
    for item in islice(rest, _TEXTS_TO_INSPECT):
        if isinstance(item[1], str):
            strings.append(item[1])
        yield item  # one by one: a generator may use one list for all of its sentences
    warn_of_saved_lists(strings)
    yield from rest


def _cell_text(cell: Any, place: Place, number: int) -> Text:
    if type(cell) is str:
        return cell
    if is_missing(cell):
        return ""
    # A table's reader takes a text such as "42" for a number.
    return str(cell) if isinstance(cell, Real) else _text(cell, place, number)


def _text(item: Any, place: Place, number: int) -> Text:
    if isinstance(item, str):
        return item
    if type(item) is tuple or type(item) is list:
        return list(item)
    if isinstance(item, Mapping):
        raise no_such_column(place(number), None, item)
    if isinstance(item, Set):
        raise CorpusError(f"{place(number)} is a set, which has no order. Make it a list.")
    if isinstance(item, bytes | bytearray):
        raise CorpusError(f"{place(number)} is bytes. Decode it, or pass the file itself.")
    tokens = item.tolist() if hasattr(item, "tolist") else item
    if isinstance(tokens, Iterable):
        return tokens if isinstance(tokens, str) else list(tokens)
    if number == 1 and isinstance(tokens, int):
        raise CorpusError(FLAT_LIST.format("ids"))
    raise CorpusError(
        f"{place(number)} is {item!r:.60}, not a string or a list of tokens. Leave it out, or "
        'put "" in its place.'
    )
