"""What an encoder is given to learn from, and reading it: texts, pairs and a teacher."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, field, replace
from functools import partial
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


def names_columns(pairs: object) -> bool:
    """Whether `pairs` is the names or the positions of two columns."""
    is_two = isinstance(pairs, tuple | list) and len(pairs) == 2
    return is_two and all(isinstance(name, str | int) for name in pairs)  # type: ignore[attr-defined]


def _sides(
    pairs: Any, columns: tuple[Column, Column] | None, encoding: str | None
) -> Iterator[Text]:
    """The first and the second text of each pair, in turn."""
    if columns or isinstance(pairs, str | os.PathLike) or hasattr(pairs, "columns"):
        first, second = columns or (0, 1)
        rows = texts_and_cells(pairs, first, [second], encoding=encoding)
        pairs = ((text, cells[0]) for text, cells in rows)

    def flattened() -> Iterator[Any]:
        for number, pair in enumerate(pairs.items() if isinstance(pairs, Mapping) else pairs, 1):
            if isinstance(pair, str | bytes | Mapping) or not isinstance(pair, Sized | Iterable):
                raise OptionTypeError(f"Pair {number:,} must be two texts, not {pair!r:.60}.")
            if len(pair := list(pair)) != 2:  # type: ignore[arg-type]
                raise OptionError(f"Pair {number:,} must be two texts, and it has {len(pair)}.")
            yield from pair

    return texts_of(flattened())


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
        """`pipeline` says how to cut texts that are no `Corpus`."""
        self.given = {"corpus": corpus, "column": column, "pairs": pairs, "teacher": teacher}
        self._pipeline, self._teacher = pipeline, teacher_of(teacher)
        self._result: tuple[Rows, Pipeline] | None = None
        self._was_started = False
        if pairs is not None and not isinstance(pairs, Iterable | os.PathLike):
            raise OptionTypeError(f"pairs must be a list of pairs of texts, not {pairs!r:.60}.")
        if names_columns(pairs):
            table = unread(corpus).source if isinstance(corpus, Corpus) else corpus  # type: ignore[union-attr]
            if table is None or (isinstance(table, list | tuple) and isinstance(table[0], str)):
                raise OptionError(
                    f"pairs={pairs!r:.60} names two columns, but the corpus is no table. To give "
                    "one pair of texts, put it in a list."
                )
        has_texts = corpus is not None and not (isinstance(corpus, list | tuple) and not corpus)
        if corpus is None and pairs is None:
            raise OptionError("There is nothing to learn from. Give texts, pairs= or both.")
        if isinstance(corpus, Corpus) and column is not None:
            raise OptionError("A Corpus has its column already. Pass column= to Corpus() instead.")
        self._corpus: Corpus | None = None
        if isinstance(corpus, Corpus):
            self._corpus = corpus
        elif pairs is None or (has_texts and not (names_columns(pairs) and column is None)):
            self._corpus = corpus_like(corpus, pipeline, column=column)

    def picklable(self) -> dict[str, Any]:
        """The arguments, with lists in place of iterators."""
        lists = {name: list(it) for name, it in self.given.items() if isinstance(it, Iterator)}
        if lists and not self._was_started:
            self.__init__(**self.given | lists, pipeline=self._pipeline)  # type: ignore[misc]
        return self.given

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
        teacher, pairs, corpus = self._teacher, self.given["pairs"], self._corpus
        needs_strings = teacher is not None and not isinstance(teacher, KnownVectors)
        sample = _Sample(most_taught, seed) if needs_strings else None
        waiting = unread(corpus) if corpus else None
        encoding = waiting.reading.encoding if waiting else None
        columns = None
        if names_columns(pairs):
            columns, pairs = tuple(pairs), self.given["corpus"]
            pairs = waiting.source if waiting and pairs is corpus else pairs
            if waiting and waiting.reading.column is None:
                corpus = None  # it only says how the table is read
        pipeline, parts = self._pipeline, list[Encoded]()
        if corpus:
            text, pipeline = self._read_corpus(corpus, sample, workers)
            parts.append(text)
        bounds = [row_bounds(part) for part in parts]
        n_texts = len(bounds[0]) - 1 if parts else 0
        if pairs is not None:
            sides = _sides(pairs, columns, encoding)
            tokenizer = waiting.reading.tokenizer if waiting else "words"
            numbered = enumerate(sample.watch(sides) if sample else sides, 1)
            text, pipeline = encode_rows(numbered, pipeline, tokenizer=tokenizer, workers=workers)
            if not text.n_tokens:
                raise CorpusError("The pairs are empty: they have no tokens. Check pairs=.")
            parts.append(text)
            bounds.append(row_bounds(text))
        assert pipeline
        rows = replace(_joined(parts, bounds), n_texts=n_texts, teacher=teacher)
        if isinstance(teacher, KnownVectors):
            taught = teacher.rows_to_use(n_texts, most_taught, seed)
            return replace(rows, taught=dict.fromkeys(taught, "")), pipeline
        return replace(rows, taught=sample.by_row() if sample else {}), pipeline

    def _read_corpus(
        self, corpus: Corpus, sample: _Sample | None, workers: int | None
    ) -> tuple[Encoded, Pipeline]:
        waiting, wanted = unread(corpus), self._pipeline
        static = wanted and isinstance(wanted.tokenizer, StaticTokenizer)
        if waiting and not (waiting.has_phrases and corpus is self.given["corpus"]):
            reading = waiting.reading
            like = wanted if static or corpus is not self.given["corpus"] else None
            if self._teacher or (static and reading.tokenizer is not wanted.tokenizer):  # type: ignore[union-attr]
                # A teacher reads the texts as they were written, and counts empty lines as rows.
                texts = texts_of(waiting.source, reading.column, encoding=reading.encoding)
                encode = partial(encode_rows, tokenizer=reading.tokenizer, workers=workers)
                found = encode(enumerate(sample.watch(texts) if sample else texts, 1), like)
                if not found[0].n_tokens:
                    raise CorpusError("The corpus is empty: it has no tokens. Check the source.")
                return found
        text, pipeline = encoded_of(corpus, workers), pipeline_of(corpus)
        if static and not isinstance(pipeline.tokenizer, StaticTokenizer):
            raise OptionError(
                "The vectors to start from have a tokenizer of their own, and this Corpus was cut "
                "by another. Give the texts themselves."
            )
        if sample:
            for _ in sample.watch(corpus.rows()):
                pass
        return text, pipeline


def _joined(parts: list[Encoded], bounds: list[Offsets]) -> Rows:
    if len(parts) == 1:
        return Rows(parts[0].types, parts[0].counts, parts[0].ids, bounds[0], 0)
    first, second = parts
    types, counts, places = merged_counts(first.types, first.counts, second.types, second.counts)
    renumbered = np.where(second.ids < 0, second.ids, places.astype(np.int32)[second.ids.clip(0)])
    ids = np.concatenate([first.ids, renumbered])
    return Rows(types, counts, ids, np.append(bounds[0], bounds[1][1:] + len(first.ids)), 0)
