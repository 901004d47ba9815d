"""The texts that go into an index, and their keys."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from wordkiln.data.corpus import Corpus, encoded_of
from wordkiln.data.dataset import dataset_of
from wordkiln.data.sources.frames import is_missing
from wordkiln.data.sources.texts import Source, Text, checked_column, texts_and_cells, texts_of
from wordkiln.errors import CorpusError, OptionError, OptionTypeError
from wordkiln.formats.keys import Key
from wordkiln.io.records import Column
from wordkiln.io.text import checked_encoding
from wordkiln.vectors.checks import checked_key, is_key, key_list

Keys = Iterable[Key] | Column | None
Columns = Column | Sequence[Column] | None


@dataclass(frozen=True)
class KeyedSource:
    """Its options are checked when it is made, and nothing is read until `read`."""

    texts: Source
    keys: Keys = None
    column: Columns = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        checked_encoding(self.encoding)
        for column in self._columns:
            checked_column(column)
        if isinstance(self.keys, Set) and not hasattr(self.keys, "mapping"):  # a dict's have order
            raise OptionTypeError(
                "keys is a set, which has no order to match the texts. Pass a list."
            )
        if not (self.keys is None or is_key(self.keys) or isinstance(self.keys, Iterable)):
            raise OptionTypeError(
                f"keys must be a list, or a column's name, not {self.keys!r:.60}."
            )
        if is_key(self.keys) and not self._columns:
            raise OptionError(
                f"keys={self.keys!r} names a column of a table, so column must name that of the "
                "texts. To give the keys themselves, pass a list."
            )

    @property
    def _columns(self) -> list[Any]:
        if isinstance(self.column, list | tuple):
            return list(self.column)
        return [] if self.column is None else [self.column]

    def read(self) -> tuple[list[Text], list[Key] | None]:
        """The texts, and a distinct key for each if there are keys."""
        source, keys, columns = self.texts, self.keys, self._columns
        if isinstance(source, Mapping) and keys is None:
            # A dict of lists is a table, and one of texts or of records has the keys.
            kind = Mapping if columns else str
            if all(isinstance(value, kind) for value in source.values()):
                keys, source = list(source), list(source.values())
        if isinstance(source, Corpus):
            encoded = encoded_of(source)
            texts: list[Text] = [[encoded.types[id] for id in ids] for ids in dataset_of(encoded)]
        elif is_key(keys) or len(columns) > 1:
            others = columns[1:] + [keys] * is_key(keys)
            rows = list(texts_and_cells(source, columns[0], others, encoding=self.encoding))
            if is_key(keys):
                rows = [row for row in rows if row[0] or not all(map(_is_blank, row[1]))]
                keys = [_key_in(cells[-1], number) for number, (_, cells) in enumerate(rows, 1)]
            texts = [_joined(text, cells[: len(columns) - 1]) for text, cells in rows]
        else:
            texts = [text[:] for text in texts_of(source, *columns, encoding=self.encoding)]
        return texts, None if keys is None else _distinct(key_list("keys", keys), len(texts))  # type: ignore[arg-type]


def _is_blank(cell: object) -> bool:
    return is_missing(cell) or (isinstance(cell, str) and not cell.strip())


def _key_in(cell: object, number: int) -> Key:
    if _is_blank(cell):
        raise CorpusError(f"Row {number:,} of the table has a text but no key. Give it one.")
    # Whole numbers become floats in a data frame's column that has a gap.
    return int(cell) if isinstance(cell, float) and cell.is_integer() else checked_key(cell)


def _joined(text: Text, cells: Sequence[object]) -> Text:
    """A text with the cells of its row's further columns, such as a title with its body."""
    if not cells:
        return text
    if not isinstance(text, str) or any(isinstance(cell, list) for cell in cells):
        raise CorpusError("Only columns of strings can be joined, and these hold lists of tokens.")
    return "\n".join(str(part) for part in (text, *cells) if not _is_blank(part))


def _distinct(keys: list[Key], count: int) -> list[Key]:
    if len(keys) != count:
        raise OptionError(f"There are {len(keys):,} keys for {count:,} texts. Give one for each.")
    if len(set(keys)) < len(keys):
        key, times = Counter(keys).most_common(1)[0]
        raise OptionError(f"The key {key!r} is given {times:,} times. Each text needs its own.")
    return keys
