"""What an encoder is given to learn from, and reading it: texts, pairs and a teacher."""

from __future__ import annotations

import os
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from numbers import Number
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.corpus import (
    Corpus,
    corpus_like,
    encode_rows,
    encoded_of,
    pipeline_of,
    unread,
)
from wordkiln.data.dataset import Offsets, row_bounds
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.encoding.ids import Ids
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.frames import is_missing
from wordkiln.data.sources.texts import Text, texts_and_cells, texts_of
from wordkiln.data.vocabulary import merged_counts
from wordkiln.errors import CorpusError, OptionError, OptionTypeError
from wordkiln.formats.keys import Key
from wordkiln.formats.model2vec import StaticTokenizer
from wordkiln.io.records import Column
from wordkiln.models.encoder.teachers import KnownVectors, Teacher, teacher_of

_MOST_CHARACTERS_TAUGHT = 20_000  # of one text


@dataclass(frozen=True, eq=False)
class Rows:
    """Everything that was read. The first `n_texts` rows are texts. The rest are the pairs' sides,
    one pair after another."""

    types: list[Key]
    counts: NDArray[np.int64]
    ids: Ids  # with end marks, and mapped from a file when large
    bounds: Offsets
    n_texts: int
    teacher: Teacher | None = None
    taught: Mapping[int, str] = field(default_factory=dict)  # what it is asked about, by row

    @property
    def n_rows(self) -> int:
        return len(self.bounds) - 1

    @property
    def n_pairs(self) -> int:
        return (self.n_rows - self.n_texts) // 2

    def checksum(self) -> int:
        of_teacher = self.teacher.checksum() if self.teacher else 0
        return zlib.crc32(self.bounds[self.n_texts :].data, zlib.crc32(self.ids.data, of_teacher))


class _Sample:
    """An even sample of the texts that pass through it, by reservoir sampling."""

    def __init__(self, size: int, seed: int) -> None:
        self._size, self._random, self._seen = size, Random(seed), 0
        self._kept: list[tuple[int, str]] = []

    def watch(self, texts: Iterable[Text]) -> Iterator[Text]:
        for text in texts:
            self._seen += 1
            is_full = len(self._kept) == self._size
            place = self._random.randrange(self._seen) if is_full else len(self._kept)
            if place < self._size:
                string = text if isinstance(text, str) else " ".join(map(str, text))
                self._kept[place : place + 1] = [(self._seen - 1, string[:_MOST_CHARACTERS_TAUGHT])]
            yield text

    def by_row(self) -> dict[int, str]:
        return {row: text for row, text in sorted(self._kept) if text.strip()}


def names_columns(pairs: Any) -> bool:
    """Whether `pairs` is the names or the positions of two columns."""
    is_two = isinstance(pairs, tuple | list) and len(pairs) == 2
    return is_two and all(isinstance(name, str | int) for name in pairs)


def _sides(pairs: Any) -> Iterator[Any]:
    """The first and the second text of each pair, in turn."""
    for number, pair in enumerate(pairs.items() if isinstance(pairs, Mapping) else pairs, 1):
        if isinstance(pair, str | bytes | Mapping | Set) or not isinstance(pair, Iterable):
            raise OptionTypeError(f"Pair {number:,} must be two texts, not {pair!r:.60}.")
        if len(sides := list(pair)) != 2:
            raise OptionError(f"Pair {number:,} must be two texts, and it has {len(sides)}.")
        yield from sides


class Sources:
    """The arguments, checked. They are read once, however often training is tried."""

    def __init__(
        self,
        corpus: Any,
        column: Column | None,
        pipeline: Pipeline | None,
        pairs: Any = None,
        teacher: Any = None,
    ) -> None:
        """`pipeline` says how to cut the texts, unless they are a `Corpus`, which has its own."""
        self.given = {"corpus": corpus, "column": column, "pairs": pairs, "teacher": teacher}
        self._pipeline, self._teacher = pipeline, teacher_of(teacher)
        self._result: tuple[Rows, Pipeline] | None = None
        self._was_started = False
        if corpus is None and pairs is None:
            raise OptionError("There is nothing to learn from. Give texts, pairs= or both.")
        if pairs is not None and not isinstance(pairs, Iterable | os.PathLike):
            raise OptionTypeError(f"pairs must be a list of pairs of texts, not {pairs!r:.60}.")
        if isinstance(corpus, Corpus) and column is not None:
            raise OptionError("A Corpus has its column already. Pass column= to Corpus() instead.")
        waiting = unread(corpus) if isinstance(corpus, Corpus) else None
        self._reading = waiting.reading if waiting else None
        self._table = waiting.source if waiting else corpus
        is_listed = isinstance(corpus, list | tuple)
        has_texts = corpus is not None and not (pairs is not None and is_listed and not corpus)
        if names_columns(pairs):
            has_strings = is_listed and has_texts and isinstance(corpus[0], str)
            if has_strings or not has_texts or isinstance(self._table, Corpus):
                raise OptionError(
                    f"pairs={pairs!r:.60} names two columns, but the corpus is no table. To give "
                    "one pair of texts, put it in a list."
                )
            has_texts = (waiting.reading.column if waiting else column) is not None
        self._corpus: Corpus | None = corpus if has_texts else None
        if has_texts and not isinstance(corpus, Corpus):
            self._corpus = corpus_like(corpus, pipeline, column=column)

    def with_lists(self) -> Sources:
        """With lists in place of iterators, which cannot be pickled. These sources are used up."""
        lists = {name: list(it) for name, it in self.given.items() if isinstance(it, Iterator)}
        given: dict[str, Any] = self.given | lists
        return Sources(**given, pipeline=self._pipeline) if lists else self

    def read(self, workers: int | None, most_taught: int, seed: int) -> tuple[Rows, Pipeline]:
        if self._result is None:
            if self._was_started and any(isinstance(it, Iterator) for it in self.given.values()):
                raise CorpusError(
                    "Reading the texts failed earlier, and they cannot be read from the start "
                    "again. Make a new TextEncoder."
                )
            self._was_started = True
            self._result = self._read(workers, most_taught, seed)
        return self._result

    def _read(self, workers: int | None, most_taught: int, seed: int) -> tuple[Rows, Pipeline]:
        teacher, pipeline, parts = self._teacher, self._pipeline, list[Encoded]()
        needs_strings = teacher is not None and not isinstance(teacher, KnownVectors)
        sample = _Sample(most_taught, seed) if needs_strings else None
        if self._corpus:
            text, pipeline = self._read_corpus(self._corpus, sample, workers)
            parts.append(text)
        if self.given["pairs"] is not None:
            sides = texts_of(_sides(self._pairs()))
            text, pipeline = self._encoded("The pairs are", sides, pipeline, sample, workers)
            parts.append(text)
        assert pipeline
        bounds = [row_bounds(part) for part in parts]
        n_texts = len(bounds[0]) - 1 if self._corpus else 0
        taught = sample.by_row() if sample else {}
        if isinstance(teacher, KnownVectors):
            taught = dict.fromkeys(teacher.rows_to_use(n_texts, most_taught, seed), "")
        rows = replace(_joined(parts, bounds), n_texts=n_texts, teacher=teacher, taught=taught)
        return rows, pipeline

    def _pairs(self) -> Any:
        pairs, table, columns = self.given["pairs"], self.given["pairs"], (0, 1)
        if names_columns(pairs):
            table, columns = self._table, pairs
        elif not (isinstance(pairs, str | os.PathLike) or hasattr(pairs, "columns")):
            return pairs
        encoding = self._reading.encoding if self._reading else None
        rows = texts_and_cells(table, columns[0], columns[1:], encoding=encoding)
        return ((first, _cell_text(cells[0])) for first, cells in rows)

    def _read_corpus(
        self, corpus: Corpus, sample: _Sample | None, workers: int | None
    ) -> tuple[Encoded, Pipeline]:
        """A teacher reads the texts as they were written, which a corpus does not keep. And the
        rows of a static model fit no other tokenizer than its own."""
        waiting, is_ours = unread(corpus), corpus is not self.given["corpus"]
        is_static = _is_static(self._pipeline)
        if waiting and (self._teacher or is_static) and (is_ours or not waiting.has_phrases):
            reading = waiting.reading
            texts = texts_of(waiting.source, reading.column, encoding=reading.encoding)
            like = self._pipeline if is_ours or is_static else None
            return self._encoded("The corpus is", texts, like, sample, workers)
        text, pipeline = encoded_of(corpus, workers), pipeline_of(corpus)
        if is_static and not _is_static(pipeline):
            raise OptionError(
                "The vectors to start from have a tokenizer of their own, and this Corpus was cut "
                "by another. Give the texts themselves."
            )
        if sample:
            deque(sample.watch(corpus.rows()), maxlen=0)
        return text, pipeline

    def _encoded(
        self,
        subject: str,
        texts: Iterable[Text],
        pipeline: Pipeline | None,
        sample: _Sample | None,
        workers: int | None,
    ) -> tuple[Encoded, Pipeline]:
        numbered = enumerate(sample.watch(texts) if sample else texts, 1)
        tokenizer = self._reading.tokenizer if self._reading else "words"
        text, pipeline = encode_rows(
            numbered, pipeline, tokenizer=tokenizer, workers=workers, needs_words=pipeline is None
        )
        if not text.n_tokens:
            raise CorpusError(f"{subject} empty: there are no tokens. Check the source.")
        return text, pipeline


def _cell_text(cell: Any) -> Any:
    return "" if is_missing(cell) else str(cell) if isinstance(cell, Number) else cell


def _is_static(pipeline: Pipeline | None) -> bool:
    return pipeline is not None and isinstance(pipeline.tokenizer, StaticTokenizer)


def _joined(parts: list[Encoded], bounds: list[Offsets]) -> Rows:
    if len(parts) == 1:
        return Rows(parts[0].types, parts[0].counts, parts[0].ids, bounds[0], 0)
    first, second = parts
    types, counts, places = merged_counts(first.types, first.counts, second.types, second.counts)
    renumbered = np.where(second.ids < 0, second.ids, places.astype(np.int32)[second.ids.clip(0)])
    ids = np.concatenate([first.ids, renumbered])
    return Rows(types, counts, ids, np.append(bounds[0], bounds[1][1:] + len(first.ids)), 0)
