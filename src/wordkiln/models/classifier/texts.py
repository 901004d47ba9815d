"""Encoded texts in the form that the classifier's kernel takes."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import count_word_ngrams
from wordkiln._native.predict import word_hashes
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.encoding.ids import sentence_bounds
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.formats.fasttext import END
from wordkiln.formats.keys import Key
from wordkiln.models.classifier.weights import ClassifierWeights, Features
from wordkiln.runtime.memory import Floats


def token_bytes(token: Key) -> bytes:
    """What is hashed and looked up. C ends a token at NUL, and UTF-8 has no byte FE or FF."""
    if not isinstance(token, str):
        return b"\xff%d" % token
    try:
        return token.encode("utf-8", "surrogateescape").replace(b"\0", b"\xfe")
    except UnicodeEncodeError:
        return token.encode("utf-8", "surrogatepass").replace(b"\0", b"\xfe")


def _all_bytes(tokens: list[Key]) -> list[bytes]:
    """`token_bytes` of each. Ordinary words are encoded in one go, which is much faster."""
    with suppress(TypeError, UnicodeEncodeError):
        found = "\0".join(cast(list[str], tokens)).encode().split(b"\0")
        if len(found) == len(tokens):
            return found
    return list(map(token_bytes, tokens))


@dataclass(frozen=True, eq=False)
class Texts:
    """See wk_texts in csrc/classifier/training.h. The id after the last type ends each text."""

    ids: NDArray[np.int32]
    starts: NDArray[np.int64]
    hashes: NDArray[np.uint32]
    row_starts: NDArray[np.int64]
    rows: NDArray[np.int32]
    word_ngrams: int
    buckets: int


def hashed_texts(text: Encoded, features: Features) -> Texts:
    """Before there are weights: `rows` holds the buckets of each type's character n-grams."""
    starts, types = sentence_bounds(text.ids), [*text.types, END]
    hashes = np.zeros(len(types), np.uint32)
    if features.word_ngrams > 1:
        hashes = word_hashes(_all_bytes(types))
    by_type = hashes, *features.character_buckets(types)
    return Texts(text.ids, starts, *by_type, features.word_ngrams, features.bucket)


def bucket_counts(features: Features, text: Encoded) -> Floats:
    """How many of the text's n-grams fall into each bucket."""
    hashed = hashed_texts(text, features)
    counts = np.zeros(hashed.buckets, np.float32)
    if hashed.word_ngrams > 1:
        count_word_ngrams(hashed, counts)
    repeats = np.repeat(text.counts.astype(np.float32), np.diff(hashed.row_starts)[:-1])
    np.add.at(counts, hashed.rows, repeats)
    return counts


def with_rows(
    hashed: Texts, text: Encoded, vocabulary: Vocabulary, weights: ClassifierWeights
) -> Texts:
    """With rows of the matrix that holds the end's row, then the words', then the n-grams'."""
    ngrams = weights.rows_of(hashed.rows)
    ngrams[ngrams >= 0] += 1 + len(vocabulary)
    words = np.append(vocabulary.indexes_of(text.types), -2)
    has_row = words != -1
    rows = np.insert(ngrams, hashed.row_starts[:-1][has_row], np.maximum(words[has_row] + 1, 0))
    return replace(hashed, rows=rows, row_starts=hashed.row_starts + np.append(0, has_row.cumsum()))
