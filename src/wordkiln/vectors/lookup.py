"""From the user's word lists to rows of the vectors, with what is missing reported."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import (
    MissingFileError,
    OptionError,
    OptionTypeError,
    UnknownWordError,
    did_you_mean,
    warn,
)
from wordkiln.formats.keys import Key
from wordkiln.formats.word_lists import read_pairs, read_words
from wordkiln.io.atomic import PathLike
from wordkiln.vectors.checks import checked_rows
from wordkiln.vectors.keyed import KeyedVectors, keyed, table_of
from wordkiln.vectors.table import Ngrams, Table
from wordkiln.vectors.transforms import row_blocks
from wordkiln.vectors.words import typed_row

Words = Iterable[Key] | PathLike
Pairs = Iterable[Sequence[Key]] | PathLike
Rows = NDArray[np.intp]
Matrix = NDArray[np.float64]

_SHOWN = 8


class _Model(Protocol):
    @property
    def wv(self) -> Any: ...


class _Vectors(Protocol):
    @property
    def index_to_key(self) -> Any: ...
    @property
    def vectors(self) -> Any: ...


VectorsLike = KeyedVectors | _Model | _Vectors  # what `as_vectors` takes


def unit(vectors: NDArray[np.floating]) -> Matrix:
    """The rows at length 1, in double precision. A zero row stays zero."""
    rows = np.array(vectors, np.float64)
    lengths = np.sqrt(np.einsum("...i,...i", rows, rows))[..., None]
    rows /= np.where(lengths > 0, lengths, 1)
    return rows


def blocks(kv: KeyedVectors) -> Iterator[slice]:
    return row_blocks(kv.vectors)


def as_vectors(thing: Any, name: str) -> KeyedVectors:
    """The argument `name` as our vectors. It may be a model, or gensim's or the drop-in's."""
    vectors = thing if isinstance(thing, KeyedVectors) else getattr(thing, "wv", thing)
    if isinstance(vectors, KeyedVectors):
        return vectors
    if not (hasattr(vectors, "index_to_key") and hasattr(vectors, "vectors")):
        is_path = isinstance(thing, str | os.PathLike)
        raise OptionTypeError(
            f"{name} must be KeyedVectors, or a model that has them as .wv, not "
            f"{type(thing).__name__}." + " KeyedVectors.load(path) opens a file." * is_path
        )
    # gensim keeps None in the slots that it has set aside for later keys.
    rows = [row for row, key in enumerate(vectors.index_to_key) if key is not None]
    used = slice(len(rows)) if len(rows) == len(vectors.index_to_key) else rows
    keys, matrix = checked_rows([vectors.index_to_key[row] for row in rows], vectors.vectors[used])
    counts = getattr(vectors, "expandos", {}).get("count")
    ngrams = None
    if getattr(vectors, "bucket", 0) and len(vectors.vectors_ngrams):
        ngrams = Ngrams(vectors.vectors_ngrams, vectors.min_n, vectors.max_n)
    has_counts = counts is not None and len(counts) == len(vectors.index_to_key)
    return keyed(Table(keys, matrix, None, np.array(counts)[used] if has_counts else None, ngrams))


class Lookup:
    """Finds listed words as the vectors spell them, and records those that they lack."""

    def __init__(self, kv: VectorsLike, *, quiet: bool = False) -> None:
        self.kv = as_vectors(kv, "vectors")
        self._table = table_of(self.kv)
        self.missing: dict[str, list[Key]] = {}
        self._quiet = quiet

    def words(self, name: str, words: Words, *, required: bool = True) -> Rows:
        """The row of each known word, once, in the order given."""
        listed = _listed(name, words, read_words)
        rows = {
            word: typed_row(self._table, word) for word in (_word(name, item) for item in listed)
        }
        found = list(dict.fromkeys(row for row in rows.values() if row is not None))
        self._account(name, rows, required and not found, "They are left out.")
        return np.array(found, np.intp)

    def pairs(self, name: str, pairs: Pairs, *, required: bool = True) -> Rows:
        """Return the two row numbers of each distinct pair whose words are both known."""
        listed = _listed(name, pairs, read_pairs)
        rows: dict[Key, int | None] = {}
        found: dict[frozenset[int], tuple[int, int]] = {}
        for pair in listed:
            if not isinstance(pair, Sequence | np.ndarray) or isinstance(pair, str | bytes):
                raise OptionTypeError(f"{name} must hold pairs like ('she', 'he'), not {pair!r}.")
            if len(pair) != 2:
                raise OptionError(f"Each of {name} must have two words, not {pair!r}.")
            words = [_word(name, word) for word in pair]
            rows.update({word: typed_row(self._table, word) for word in words})
            first, second = (rows[word] for word in words)
            if first is not None and first == second:
                raise OptionError(f"{name} pairs a word with itself: {pair!r}.")
            if first is not None and second is not None:
                found.setdefault(frozenset((first, second)), (first, second))
        self._account(name, rows, required and not found, "Their pairs are left out.")
        return np.array(list(found.values()), np.intp).reshape(-1, 2)

    def others(self, *excluded: Rows) -> NDArray[np.bool_]:
        """A mask of all rows but these."""
        mask = np.ones(len(self.kv), bool)
        for rows in excluded:
            mask[rows] = False
        return mask

    def keys(self, rows: Rows) -> list[Key]:
        keys = self._table.keys
        return [keys[row] for row in rows.tolist()]

    def _account(self, name: str, rows: dict[Key, int | None], fatal: bool, effect: str) -> None:
        missing = [word for word, row in rows.items() if row is None]
        shown = ", ".join(map(repr, missing[:_SHOWN]))
        if len(missing) > _SHOWN:
            shown += f" and {len(missing) - _SHOWN:,} more"
        if fatal and not missing:
            raise OptionError(f"{name} is empty.")
        if fatal:
            raise UnknownWordError(
                f"Nothing in {name} can be used: the vectors lack {shown}."
                + did_you_mean(missing[0], self._table.keys)
            )
        if missing:
            self.missing[name] = missing
            if not self._quiet:
                count = f"{len(missing):,} of the {len(rows):,} words in {name}"
                warn(f"The vectors lack {count}: {shown}. {effect}")


def _listed(name: str, items: object, read: Callable[[PathLike], Iterable[object]]) -> list[object]:
    if isinstance(items, str | os.PathLike):
        try:
            return list(read(items))
        except MissingFileError as error:
            error.args = (f"{error} A string for {name} is a path. Put a word in a list.",)
            raise
    if isinstance(items, bytes) or not isinstance(items, Iterable):
        raise OptionTypeError(f"{name} must be a list or the path of a file, not {items!r}.")
    return list(items)


def _word(name: str, item: object) -> Key:
    if isinstance(item, str):
        return str(item)
    if isinstance(item, Integral) and not isinstance(item, bool):
        return int(item)
    # A word and its scores, as in the published list of professions.
    if isinstance(item, list | tuple) and [isinstance(x, str) for x in item].count(True) == 1:
        return next(x for x in item if isinstance(x, str))
    raise OptionTypeError(f"{name} must hold words, not {item!r}.")
