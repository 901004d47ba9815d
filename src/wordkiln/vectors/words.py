"""From words to vectors: keys, keys as people type them, and words made from their n-grams."""

import unicodedata
from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import StateError, UnknownWordError, did_you_mean
from wordkiln.formats.keys import Key
from wordkiln.runtime.checks import OneOf
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.checks import checked_key, key_list
from wordkiln.vectors.ngrams import add_ngrams
from wordkiln.vectors.table import Table


def _as_tokenized(table: Table, word: str) -> str:
    """The word as the training text's tokenizer would have written it, if it dropped nothing.

    "ATM" becomes "atm" and "New York" "new_york", but "C++" must not become "c".
    """
    if word.isascii() and word.isalnum() and word.islower():
        return word
    # Text that came as lists of tokens kept its capitals, whatever the tokenizer does.
    if not table.pipeline or not table.is_lower_case:
        return word
    try:
        written = "_".join(map(str, table.pipeline.tokenize(word)))
    except StateError:  # its function was not saved
        return word
    if len(written) == len(unicodedata.normalize("NFC", "_".join(word.split()))):
        return written
    return word.lower() if written.islower() else word


def typed_row(table: Table, word: Key) -> int | None:
    """The row that someone means who types this word: "New York" may be "new_york"."""
    index = table.index
    if word in index or not isinstance(word, str):
        return index.get(word)
    word = unicodedata.normalize("NFC", word)  # A Mac may write an accent apart from its letter.
    # Where the vectors tell "Rose" from "rose", one must not stand in for the other.
    plain = word.strip() if table.has_capitals else word.strip().lower()
    row = index.get(plain, index.get("_".join(plain.split())))
    return index.get(_as_tokenized(table, word)) if row is None else row


def row_of(table: Table, key: Key) -> int | None:
    """Return the row whose vector `key` gets.

    If "atm" is a key, its row suits "ATM" far better than a vector made from n-grams would.
    """
    row = table.index.get(key)
    if row is None and table.ngrams and isinstance(key, str):
        return table.index.get(_as_tokenized(table, key))
    return row


def vector_of(table: Table, key: object) -> Floats:
    """A copy of one key's vector."""
    row = table.index.get(key := checked_key(key))
    if row is None and not table.ngrams:
        raise unknown_word(table, key)
    vector: Floats = vectors_of(table, [key])[0][0] if row is None else table.matrix[row].copy()
    return vector


def vectors_of(
    table: Table, keys: Iterable[Key], unknown: str = "error"
) -> tuple[Floats, NDArray[np.bool_]]:
    """As `KeyedVectors.lookup`."""
    OneOf("error", "zeros", "mean", "skip")("unknown", unknown)
    keys = key_list("keys", keys)
    find = table.index.get
    rows = np.array([find(key, -1) for key in keys], np.int64)
    if table.ngrams:
        for at in np.flatnonzero(rows < 0).tolist():
            if isinstance(word := keys[at], str):
                keys[at] = _as_tokenized(table, word)
                rows[at] = find(keys[at], -1)
    found = rows >= 0
    if found.all():
        return table.matrix[rows], found
    matrix = np.zeros((len(keys), table.width), np.float32)
    matrix[found] = table.matrix[rows[found]]
    if ngrams := table.ngrams:
        missing = np.flatnonzero(~found)
        sums, words = matrix[missing], [keys[at] for at in missing]
        counts = add_ngrams(sums, words, ngrams.matrix, ngrams.min_n, ngrams.max_n)
        sums *= (1 / np.maximum(counts, 1)).astype(np.float32)[:, None]
        matrix[missing], found[missing] = sums, counts > 0
    if unknown == "error" and not found.all():
        raise unknown_word(table, keys[found.argmin()])
    if unknown == "mean" and table.keys:
        matrix[~found] = table.matrix.mean(axis=0, dtype=np.float64)
    return matrix[found] if unknown == "skip" else matrix, found


def unknown_word(table: Table, key: Key) -> UnknownWordError:
    message = f"{key!r} is not in the vocabulary."
    if isinstance(key, int):
        hint = " An integer is a key, not a position: `vectors[i]` is row i."
        hint = f" Did you mean {str(key)!r}?" if str(key) in table.index else hint
    elif key.isdecimal() and len(key) < 20 and int(key) in table.index:
        hint = f" Did you mean the integer {int(key)}?"
    else:
        return UnknownWordError(message, hint=partial(did_you_mean, key, table.keys))
    return UnknownWordError(message + hint)
