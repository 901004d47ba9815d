"""From tokens to terms, which are what keywords match.

A term is the hash of a word's stem, or of the stems of two neighbouring words. So an index has no
vocabulary to build, to merge or to read when it opens.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, TypeVar

import numpy as np
import Stemmer
from numpy.typing import NDArray

from wordkiln.data.corpus import encode_rows
from wordkiln.data.dataset import Dataset, dataset_of
from wordkiln.data.languages import NO_LANGUAGE, STOP_WORDS
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.texts import Text
from wordkiln.formats.keys import Key
from wordkiln.search.postings import TERM_BITS, Postings, Terms

_OneOrMany = TypeVar("_OneOrMany", int, Terms)

_TERM_MASK = (1 << TERM_BITS) - 1
_PAIR_FACTOR = 0x9E3779B97F4A7C15  # saved files hold terms, so the hashes must never change

LANGUAGES = (NO_LANGUAGE, *sorted(set(Stemmer.algorithms()) - {"porter", "dutch_porter"}))


def pair_term(first: _OneOrMany, second: _OneOrMany) -> _OneOrMany:
    pair: Any = (first * _PAIR_FACTOR + second) & _TERM_MASK
    return pair  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Analyzer:
    """How a collection's texts and its queries become terms."""

    pipeline: Pipeline
    language: str

    @property
    def stop_words(self) -> frozenset[Key]:
        return STOP_WORDS.get(self.language, frozenset())

    def terms_of(self, tokens: Sequence[Key]) -> list[int]:
        # A stemmer must not be shared between threads, and a new one costs a microsecond.
        stem = bytes if self.language == NO_LANGUAGE else Stemmer.Stemmer(self.language, 0).stemWord
        spellings = (
            # An integer is another token than its digits, and UTF-8 never has the byte 255.
            stem(token.encode("utf-8", "replace")) if isinstance(token, str) else b"\xff%d" % token
            for token in tokens
        )
        digests = (blake2b(spelling, digest_size=8).digest() for spelling in spellings)
        return [int.from_bytes(digest, "little") & _TERM_MASK for digest in digests]

    def read(self, texts: Sequence[Text], workers: int | None) -> tuple[Dataset, list[Key]]:
        """The texts as ids, and the token of each id."""
        encoded = encode_rows(enumerate(texts, 1), self.pipeline, workers=workers)[0]
        return dataset_of(encoded), encoded.types

    def index(self, texts: Dataset, tokens: Sequence[Key]) -> tuple[Postings, NDArray[np.float32]]:
        """The postings of the texts' words and pairs, and the length of each text.

        Stop words are terms, for a query that has no other word. But they do not add to a text's
        length, and pairs skip them.
        """
        stop_words = self.stop_words
        words = np.array(self.terms_of(tokens), np.uint64)[texts.ids]
        rows = np.repeat(np.arange(len(texts), dtype=np.int32), texts.lengths)
        counted = np.array([token not in stop_words for token in tokens], bool)[texts.ids]
        kept, kept_rows = words[counted], rows[counted]
        is_pair = kept_rows[:-1] == kept_rows[1:]
        terms = np.concatenate([words, pair_term(kept[:-1], kept[1:])[is_pair]])
        lengths = np.bincount(kept_rows, minlength=len(texts)).astype(np.float32)
        rows = np.concatenate([rows, kept_rows[1:][is_pair]])
        del words, kept, kept_rows  # the sort that follows is the peak of an index's memory
        return Postings.of(terms, rows), lengths
