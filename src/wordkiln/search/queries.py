"""Queries as the terms and the vectors that a ranking needs."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.retrieval import query_codes
from wordkiln.data.sources.texts import Text
from wordkiln.errors import FormatError
from wordkiln.formats.keys import Key
from wordkiln.runtime.memory import Floats
from wordkiln.search.clusters import padded
from wordkiln.search.postings import Terms
from wordkiln.search.terms import Analyzer, pair_term
from wordkiln.vectors.checks import key_list
from wordkiln.vectors.table import Table
from wordkiln.vectors.texts import Embedder

_MOST_REMEMBERED = 100_000  # words
_SPACE_MARKS = "", "▁", "Ġ"  # with which a static model's keys may start a word


class _Word(NamedTuple):
    term: int
    trust: float
    is_stop_word: bool


@dataclass(frozen=True, eq=False)
class Queries:
    """Query i has the terms `terms[offsets[i]:offsets[i + 1]]`."""

    offsets: NDArray[np.int64]
    terms: Terms
    is_pair: NDArray[np.uint8]  # for each term
    trust: NDArray[np.float64]  # for each term: how far the vectors know its words
    codes: NDArray[np.int16]  # `codes[i] * steps[i]` is the query's unit vector, or zero
    steps: Floats

    def __len__(self) -> int:
        return len(self.steps)


class QueryReader:
    """Threads can share it."""

    def __init__(self, analyzer: Analyzer, table: Table) -> None:
        self._analyzer, self._table = analyzer, table
        self._embedder = Embedder(table, workers=1, warns=False)
        self._words: dict[Key, _Word] = {}

    def read(self, texts: list[Text], method: str) -> Queries:
        """Only what `method` needs is worked out."""
        terms: list[int] = []
        trust: list[float] = []
        offsets, is_pair = [0], list[int]()
        for words in self._words_of(texts):
            words = [word for word in words if not word.is_stop_word] or words
            pairs = list(pairwise(words)) if method == "hybrid" else []
            terms += [word.term for word in words]
            terms += [pair_term(a.term, b.term) for a, b in pairs]
            trust += [word.trust for word in words]
            trust += [min(a.trust, b.trust) for a, b in pairs]
            is_pair += [0] * len(words) + [1] * len(pairs)
            offsets.append(len(terms))
        return Queries(
            np.array(offsets, np.int64),
            np.array(terms, np.uint64),
            np.array(is_pair, np.uint8),
            np.array(trust, np.float64),
            *self._vectors_of(texts, method),
        )

    def _words_of(self, texts: list[Text]) -> list[list[_Word]]:
        if len(known := self._words) > _MOST_REMEMBERED:
            known = self._words = {}
        tokenized = [
            self._analyzer.pipeline.tokenize(
                text if isinstance(text, str) else key_list("A query", text)
            )
            for text in texts
        ]
        if new := list({token for tokens in tokenized for token in tokens if token not in known}):
            stop_words = self._analyzer.stop_words
            for token, term in zip(new, self._analyzer.terms_of(new), strict=True):
                known[token] = _Word(term, self._trust_in(token), token in stop_words)
        return [[known[token] for token in tokens] for tokens in tokenized]

    def _trust_in(self, token: Key) -> float:
        """How far the vectors know a word, from 0 to 1.

        Pieces and n-grams give any string a vector, but that says little of a name. Neither does a
        vector that was learnt from one or two occurrences, and all numbers have similar vectors.
        """
        index, counts = self._table.index, self._table.counts
        spellings = [token]
        if isinstance(token, str):
            if any(map(str.isdigit, token)):
                return 0
            spellings += [mark + token.lower() for mark in _SPACE_MARKS]
        if (row := next((index[each] for each in spellings if each in index), None)) is None:
            return 0
        # A word that was never counted has its vector from a teacher or another model.
        count = 0 if counts is None else int(counts[row])
        return 1 - 1 / count if count > 0 else 1

    def _vectors_of(self, texts: list[Text], method: str) -> tuple[NDArray[np.int16], Floats]:
        codes = np.zeros((len(texts), padded(self._table.width)), np.int16)
        steps = np.zeros(len(texts), np.float32)
        if method != "keywords" and not query_codes(self._embedder.batch(texts), codes, steps):
            raise FormatError("The vectors are damaged: one holds NaN or infinity.")
        return codes, steps
