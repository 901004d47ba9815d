"""All that a trained index holds, and how it ranks its texts. A collection never changes."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.retrieval import weigh_terms
from wordkiln.data.dataset import Dataset
from wordkiln.data.sources.batches import batches_of
from wordkiln.data.sources.texts import Text
from wordkiln.formats.keys import Key
from wordkiln.runtime.cpu import instruction_set
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.progress import Progress
from wordkiln.search.clusters import Codes
from wordkiln.search.postings import MOST_ROWS
from wordkiln.search.queries import Queries, QueryReader
from wordkiln.search.segment import Mask, Segment, tidied
from wordkiln.search.terms import Analyzer
from wordkiln.vectors.table import Table
from wordkiln.vectors.texts import Embedder

Rows = NDArray[np.int64]
Hits = list[tuple[Key, float]]

METHODS = "hybrid", "keywords", "vectors"

_K1, _B = 1.2, 0.75  # BM25's usual constants
_PAIR_WEIGHT = 0.2  # of two neighbouring words, against a single word
# Approximate search scores so many texts from the nearest clusters, and so many more by keywords.
_LEAST_BUDGET, _BUDGET_SHARE = 20_000, 1 / 50
_KEYWORD_CANDIDATES = 500
_BUDGETS_WITHOUT_KEYWORDS = 5  # no keyword then finds what lies in a far cluster


@dataclass(frozen=True, eq=False)
class Collection:
    """A text's row counts on through the segments."""

    analyzer: Analyzer
    table: Table
    segments: tuple[Segment, ...] = ()

    @cached_property
    def reader(self) -> QueryReader:
        return QueryReader(self.analyzer, self.table)

    @cached_property
    def n_texts(self) -> int:
        return sum(segment.n_texts for segment in self.segments)

    @cached_property
    def mean_length(self) -> float:
        return max(1, sum(each.total_length for each in self.segments)) / max(1, self.n_texts)

    @cached_property
    def _first_rows(self) -> list[int]:
        return list(accumulate((segment.n_rows for segment in self.segments), initial=0))

    @cached_property
    def _vector_bits(self) -> int:
        return {"avx512": 512, "avx2": 256}.get(instruction_set(), 128)

    def rows_of(self, keys: list[Key]) -> Rows:
        """The row of each key, or -1."""
        rows = np.full(len(keys), -1, np.int64)
        for first, segment in self._numbered():
            own = segment.rows_of(keys)
            rows = np.where(own < 0, rows, first + own)
        return rows

    def hits(self, rows: Rows, scores: Floats) -> list[Hits]:
        """What `rank` gives, with keys for the rows."""
        key_at: Callable[[int], Key] = self.segments[0].contents.keys.__getitem__
        if len(self.segments) > 1:
            key_at = self._key_at
        return [
            [(key_at(row), score) for row, score in zip(*own, strict=True) if row >= 0]
            for own in zip(rows.tolist(), scores.tolist(), strict=True)
        ]

    def _key_at(self, row: int) -> Key:
        segment, row = self._place(row)
        return segment.contents.keys[row]

    def text_at(self, row: int) -> str:
        segment, row = self._place(row)
        return segment.contents.text(row)

    def _place(self, row: int) -> tuple[Segment, int]:
        number = bisect_right(self._first_rows, row) - 1
        return self.segments[number], row - self._first_rows[number]

    def _numbered(self) -> Iterator[tuple[int, Segment]]:
        return zip(self._first_rows, self.segments, strict=False)

    # Changes

    def adding(
        self,
        texts: list[Text],
        keys: list[Key],
        workers: int | None,
        progress: Progress | None = None,
        read: tuple[Dataset, list[Key]] | None = None,
    ) -> Collection:
        """With these texts too. `read` is what the analyzer makes of them, if that is known."""
        segments = list(self.segments)
        for start in range(0, len(texts), MOST_ROWS):
            some = slice(start, start + MOST_ROWS)
            own = read if read and len(texts) <= MOST_ROWS else None
            segments.append(self._segment(texts[some], keys[some], workers, progress, own))
        return self._with(segments)

    def _segment(
        self,
        texts: list[Text],
        keys: list[Key],
        workers: int | None,
        progress: Progress | None,
        read: tuple[Dataset, list[Key]] | None,
    ) -> Segment:
        def embedded() -> Iterator[Floats]:
            for part in Embedder(self.table, workers, warns=False).each(batches_of(texts)):
                yield part
                if progress:
                    progress.advance(len(part))

        postings, lengths = self.analyzer.index(*read or self.analyzer.read(texts, workers))
        vectors = Codes.of(embedded(), len(texts), self.table.width)
        strings = [text if isinstance(text, str) else " ".join(map(str, text)) for text in texts]
        return Segment.of(keys, strings, lengths, postings, vectors)

    def removing(self, rows: Rows) -> Collection:
        segments = []
        for first, segment in self._numbered():
            own = rows[(rows >= first) & (rows < first + segment.n_rows)] - first
            segments.append(segment.without(own) if len(own) else segment)
        return self._with(segments)

    def _with(self, segments: list[Segment]) -> Collection:
        changed = replace(self, segments=tidied(segments))
        vars(changed)["reader"] = self.reader  # with the words that it remembers
        return changed

    # Search

    def allowed(self, among: Rows | None, excluded: Rows | None) -> list[Mask | None]:
        """For each segment, the rows that a search may give. None stands for all of them."""
        if among is None and excluded is None:
            return [segment.present for segment in self.segments]
        allowed = np.full(self._first_rows[-1], among is None)
        if among is not None:
            allowed[among] = True
        if excluded is not None:
            allowed[excluded] = False
        masks: list[Mask | None] = []
        for first, segment in self._numbered():
            own = allowed[first : first + segment.n_rows]
            masks.append(own if segment.present is None else own & segment.present)
        return masks

    def rank(
        self,
        queries: Queries,
        method: str,
        weight: float,
        topn: int,
        allowed: Sequence[Mask | None],
        exact: bool = False,
    ) -> tuple[Rows, Floats]:
        """For each query its best rows in order, and their scores. Rows of -1 fill what is left."""
        frequencies = np.zeros(len(queries.terms))
        places = np.empty((len(self.segments), len(queries.terms)), np.int32)
        for segment, own in zip(self.segments, places, strict=True):
            segment.contents.ranker.find(queries.terms, _bytes(segment.present), own, frequencies)
        term_weights, vector_weights = self._weights(queries, frequencies, method, weight)

        scores = np.full((len(queries), topn), -np.inf, np.float32)
        rows = np.full(scores.shape, -1, np.int64)
        saturation = _K1 * (1 - _B), _K1 * _B / self.mean_length
        for (first, segment), own, mask in zip(self._numbered(), places, allowed, strict=True):
            budget = max(_LEAST_BUDGET, int(_BUDGET_SHARE * segment.n_texts)) + 10 * topn
            budget *= 1 if method == "hybrid" else _BUDGETS_WITHOUT_KEYWORDS
            if exact or (segment.n_rows if mask is None else np.count_nonzero(mask)) <= budget:
                budget = 0
            segment.contents.ranker.rank(
                *(queries.offsets, own, term_weights, queries.codes, vector_weights, *saturation),
                *(_bytes(mask), first, budget, _KEYWORD_CANDIDATES + 2 * topn, self._vector_bits),
                *(scores, rows),
            )
        best_first = np.arange(len(queries))[:, None], np.lexsort((rows, -scores))
        return rows[best_first], scores[best_first]

    def _weights(
        self, queries: Queries, frequencies: NDArray[np.float64], method: str, weight: float
    ) -> tuple[Floats, Floats]:
        """What each term's saturated count and each query's product of codes is multiplied by."""
        if method == "keywords":
            idf = np.log1p((self.n_texts - frequencies + 0.5) / (frequencies + 0.5))
            return idf.astype(np.float32), queries.steps
        if method == "vectors":
            known = np.append(0, ((queries.trust > 0) | (frequencies > 0)).cumsum())
            has_known_word = np.diff(known[queries.offsets]) > 0
            return np.zeros(len(frequencies), np.float32), queries.steps * has_known_word
        facts = queries.offsets, queries.is_pair, queries.trust, frequencies, self.n_texts
        terms, cosines = weigh_terms(*facts, weight, _PAIR_WEIGHT)
        return terms, cosines * queries.steps


def _bytes(mask: Mask | None) -> NDArray[np.uint8] | None:
    return None if mask is None else mask.view(np.uint8)
