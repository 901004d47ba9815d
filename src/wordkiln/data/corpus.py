"""Text that is read once and can be used by many models."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

import numpy as np

from wordkiln.data.dataset import dataset_of
from wordkiln.data.encoding.encoded import CountedText, Encoded
from wordkiln.data.encoding.ids import stretches
from wordkiln.data.encoding.reading import Reading, encode_files, encode_items, encode_texts
from wordkiln.data.encoding.storage import encoded_arrays, read_encoded
from wordkiln.data.phrases import Pairs, Phrases, find_phrases, join_phrases, spelling
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.files import Files
from wordkiln.data.sources.frames import Cells
from wordkiln.data.sources.mistakes import missing_spaces, refuse_near_misses, require_words
from wordkiln.data.sources.texts import Source as Source
from wordkiln.data.sources.texts import (
    Text,
    checked_column,
    holds_token_lists,
    opened,
    resolved,
)
from wordkiln.data.tokenizers import BY_CHUNK, Tokenizer, checked_tokenizer, words
from wordkiln.errors import CorpusError, FormatError, OptionTypeError, OutOfMemoryError, warn
from wordkiln.formats.endings import saved_format
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import KilnFile, read_kiln, write_kiln
from wordkiln.io.atomic import PathLike, check_writable
from wordkiln.io.pickling import Call, Pickled, can_pickle, loader_call, public
from wordkiln.io.text import checked_encoding, name_of
from wordkiln.limits import MAX_VOCABULARY
from wordkiln.runtime.checks import Whole

_MOST_TYPES = 10_000_000


@public()
class Corpus(Pickled):
    """A text as sentences of tokens. The source is read on first use, and only once.

    Args:
        source: A path (a file, a folder, an archive, a glob, or "-" for standard input), a list of
            `Path`s, an address such as "s3://bucket/texts/", an open file, a data frame, one of its
            columns, a Ray dataset, or any iterable of token lists (used as they are) or of strings
            (one text each).
        tokenizer: "words" (lower-cased Unicode words), "whitespace", "fasttext", "characters",
            "chinese", "japanese", or a function from a string to its tokens.
        encoding: The character encoding of files.
        column: The name, or the position from 0, of the text in a table.
        phrases: True or a `Phrases`, to join words that belong together.
        max_vocab_size: Past this many distinct tokens, the rarest are left out, with a warning.

    Raises:
        OptionError: An option or the source has a value that cannot be used.
        CorpusError: The source is empty or cannot be read. This may be raised only on first use.

    Examples:
        >>> import wordkiln as wk
        >>> corpus = wk.Corpus(["The cat sat.", "The dog ran!"])
        >>> list(corpus)
        [['the', 'cat', 'sat'], ['the', 'dog', 'ran']]
        >>> corpus.counts["the"]
        2
    """

    def __init__(
        self,
        source: Source,
        *,
        tokenizer: Tokenizer = "words",
        encoding: str = "utf-8",
        column: str | int | None = None,
        phrases: Phrases | bool | None = None,
        max_vocab_size: int | None = _MOST_TYPES,
    ) -> None:
        tokenizer = checked_tokenizer(tokenizer)
        if not isinstance(phrases, Phrases | bool | None):
            raise OptionTypeError(f"phrases must be True or a Phrases(...), not {phrases!r:.60}.")
        if max_vocab_size is not None:
            max_vocab_size = Whole(1, MAX_VOCABULARY)("max_vocab_size", max_vocab_size)
        self._most_types = max_vocab_size
        self._phrase_options = Phrases() if phrases is True else phrases or None
        # The files in the order of reading or, if they are None, the items.
        self._files, self._items, column = resolved(source, checked_column(column))
        if column is None and isinstance(self._items, list | tuple | Cells):
            refuse_near_misses(self._items, tokenizer in BY_CHUNK)
        self._reading = Reading(tokenizer, checked_encoding(encoding), column)
        self._given_pipeline: Pipeline | None = None
        self._result: tuple[Encoded, Pipeline] | None = None
        self._failure: str | None = None
        self._counts: dict[Key, int] | None = None
        self._lock = threading.Lock()
        _CORPORA.add(self)

    @property
    def n_sentences(self) -> int:
        """The number of sentences that have a token."""
        return encoded_of(self).n_sentences

    @property
    def n_tokens(self) -> int:
        """The number of tokens in all sentences."""
        return encoded_of(self).n_tokens

    @property
    def counts(self) -> dict[Key, int]:
        """How often each token occurs, the most frequent first."""
        if self._counts is None:
            text = encoded_of(self)
            order = np.argsort(-text.counts, kind="stable")
            tokens = map(text.types.__getitem__, order.tolist())
            self._counts = dict(zip(tokens, text.counts[order].tolist(), strict=True))
        return self._counts

    @property
    def phrases(self) -> dict[str, float]:
        """The phrases that were found, with their scores: the best of each pass first."""
        passes = pipeline_of(self).phrases
        return {spelling(*pair): score for pairs in passes for pair, score in pairs.items()}

    def tokenize(self, text: str | Sequence[Key]) -> list[Key]:
        """Tokenize a text as this corpus does, and join its phrases.

        Args:
            text: A string, or a list of tokens.

        Returns:
            The tokens.
        """
        return pipeline_of(self).tokenize(text)

    def __iter__(self) -> Iterator[list[Key]]:
        """The sentences that have a token, as lists of tokens."""
        text, sentence = encoded_of(self), []
        for stretch in stretches(text.ids):
            for token in stretch.tolist():
                if token >= 0:
                    sentence.append(text.types[token])
                else:
                    yield sentence
                    sentence = []

    def rows(self) -> Iterator[list[Key]]:
        """Iterate over the rows of the source, including those that have no token.

        Returns:
            An iterator with a list of tokens for each row.
        """
        text = encoded_of(self)
        return ([text.types[id] for id in row.tolist()] for row in dataset_of(text))

    def __repr__(self) -> str:
        if self._result is None:
            return "<Corpus, not yet read>"
        return f"<Corpus of {self.n_tokens:,} tokens in {self.n_sentences:,} sentences>"

    def save(self, path: PathLike) -> None:
        """Write the encoded corpus, which `Corpus.load` opens without reading the text again.

        Args:
            path: The file to write.

        Raises:
            FileError: The file cannot be written.
        """
        saved_format(path, None, ("kiln",))
        check_writable(path)
        text = encoded_of(self)
        entry, arrays = pipeline_of(self).to_file()
        write_kiln(path, "Corpus", {"pipeline": entry}, encoded_arrays(text) | arrays)

    @classmethod
    def load(cls, path: PathLike, *, mmap: bool | None = None) -> Corpus:
        """Open a corpus that `save` wrote.

        Args:
            path: The file.
            mmap: Whether to map the file into memory instead of reading it. By default only a file
                of more than 1 GiB is mapped.

        Returns:
            The corpus, which is ready to use.

        Raises:
            FileError: The file cannot be read.
            FormatError: The file is damaged, or holds something else.
        """
        file = read_kiln(path, mmap)
        if file.kind != "Corpus":
            raise FormatError(f"{path} holds a {file.kind}, not a Corpus. Use wordkiln.load.")
        return corpus_from_file(file)

    def _rebuilding_call(self) -> Call:
        with self._lock:
            reading, files = self._reading, self._files
            if files and self._has_plain_files() and can_pickle(reading.tokenizer):
                return partial(
                    Corpus,
                    files,
                    tokenizer=reading.tokenizer,
                    encoding=reading.encoding,
                    column=reading.column,
                    phrases=self._phrase_options,
                    max_vocab_size=self._most_types,
                )
        text, pipeline = self._read()  # a generator cannot be pickled, but what it gave can
        entry, arrays = pipeline.to_file()
        return loader_call("Corpus", {"pipeline": entry}, encoded_arrays(text) | arrays, pipeline)

    def __copy__(self) -> Self:
        return self

    def _read(
        self, encode: Callable[[], Encoded] | None = None, workers: int | None = None
    ) -> tuple[Encoded, Pipeline]:
        """`encode` can stand in for `encode_files`, such as by merging what others encoded."""
        with self._lock:
            if self._result is not None:
                return self._result
            if self._failure:
                raise CorpusError(
                    f"Reading this corpus failed earlier ({self._failure}), and its source cannot "
                    "be read from the start again. Make a new Corpus."
                )
            try:
                text, had_text = (encode(), True) if encode else self._encode_source(workers)
                require_words(text, had_text and self._reading.tokenizer)
                self._result = self._finished(text, had_text)
            except BaseException as error:
                self._note_failure(f"{type(error).__name__}: {error}".rstrip(":. "))
                if _is_lack_of_memory(error):
                    raise OutOfMemoryError(
                        "There is no memory left to read the corpus. Give the process more, or "
                        "read less text."
                    ) from error
                raise
            tokenizer, from_files = self._reading.tokenizer, self._files is not None
            self._forget_source()
        warn_about(text, cut_by_us=had_text and tokenizer in BY_CHUNK, from_files=from_files)
        return self._result

    def _note_failure(self, reason: str) -> None:
        """Reading stopped half way. To go on from there would give a shorter corpus."""
        if not (
            self._has_plain_files() or (not self._files and isinstance(self._items, Sized | Cells))
        ):
            self._failure = reason

    def _has_plain_files(self) -> bool:
        """Whether the source is files that can be read again: no stream and no pipe."""
        return self._files is not None and all(
            isinstance(file, Path) and (file.is_file() or not file.exists()) for file in self._files
        )

    def _encode_source(self, workers: int | None) -> tuple[Encoded, bool]:
        reading = self._reading
        with opened(self._files, self._items, reading.column, reading.encoding) as found:
            if not isinstance(found, Files):
                return encode_items(found, reading, self._most_types, workers)
            reading = replace(reading, as_tables=found.are_tables)
            had_text = not holds_token_lists(found.files, reading.column, reading.encoding)
            return encode_files(found.files, reading, self._most_types, workers), had_text

    def _finished(self, text: Encoded, had_text: bool) -> tuple[Encoded, Pipeline]:
        if not text.n_tokens:
            raise CorpusError(f"The corpus is empty: {self._why_empty()}")
        if self._given_pipeline:
            for pairs in self._given_pipeline.phrases:
                text = join_phrases(text, pairs)
            return text, self._given_pipeline
        passes: list[Pairs] = []
        if options := self._phrase_options:
            while len(passes) < options.passes and (pairs := find_phrases(text, options)):
                passes.append(pairs)
                text = join_phrases(text, pairs)
        tokenizer = tokenizer_for_later(self._reading.tokenizer, had_text, text)
        return text, Pipeline(tokenizer, tuple(passes))

    def _why_empty(self) -> str:
        if self._files:
            more = f" or the other {len(self._files) - 1} files" if len(self._files) > 1 else ""
            return f"there are no tokens in {name_of(self._files[0])}{more}. Check the source."
        if isinstance(self._items, Iterator):
            return "it gave no tokens. If it was used up before, make it again."
        return "it has no tokens. Check the source."

    def _forget_source(self) -> None:
        self._items, self._files = (), None
        self._reading = replace(self._reading, tokenizer="words")  # the pipeline has the real one


def tokenizer_for_later(
    tokenizer: Tokenizer, had_text: bool, text: CountedText | None = None
) -> Tokenizer:
    """Token lists were not lower-cased, so later text must not be, unless they hold plain words.

    A model of such words would otherwise miss each one that has a capital or stands by a comma.
    """
    if tokenizer != "words" or had_text or (text and _holds_plain_words(text)):
        return tokenizer
    return "whitespace"


def _holds_plain_words(text: CountedText) -> bool:
    """Whether "words" would have written its tokens so, and most of them are made of letters."""
    frequent = np.argsort(-text.counts, kind="stable")[:10_000]
    tokens, counts = [text.types[at] for at in frequent.tolist()], text.counts[frequent]
    are_plain = [isinstance(token, str) and words(token) == [token] for token in tokens]
    are_letters = [isinstance(token, str) and token.isalpha() for token in tokens]
    total = counts.sum()
    return bool(counts @ are_plain >= 0.999 * total and counts @ are_letters > total / 2)


_CORPORA: WeakSet[Corpus] = WeakSet()


def _after_fork() -> None:
    """A thread that was reading does not exist in the child, and would never release its lock."""
    for corpus in _CORPORA:
        if corpus._lock.locked():
            corpus._lock = threading.Lock()
            corpus._note_failure("the process forked while another thread read it")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _is_lack_of_memory(error: BaseException) -> bool:
    """Under a cap, a thread's stack or a library that is imported late may not fit either."""
    if isinstance(error, RuntimeError | ImportError):
        return bool(re.search("can't start new thread|failed to map segment", str(error)))
    return isinstance(error, MemoryError) and not isinstance(error, OutOfMemoryError)


@dataclass(frozen=True)
class Unread:
    """All that is needed to encode a corpus elsewhere."""

    source: Any  # a list of files, or the items
    reading: Reading
    most_types: int | None
    has_phrases: bool


def encoded_of(corpus: Corpus, workers: int | None = None) -> Encoded:
    """The ids, read now if they have not been. They are the same for any number of `workers`."""
    return corpus._read(workers=workers)[0]


def pipeline_of(corpus: Corpus) -> Pipeline:
    """The tokenizer and the phrases. The corpus is read only if they depend on its text."""
    reading, files = corpus._reading, corpus._files  # first: another thread may finish reading
    if corpus._result or files is None or corpus._phrase_options:
        return corpus._read()[1]
    if corpus._given_pipeline:
        return corpus._given_pipeline
    if holds_token_lists(files, reading.column, reading.encoding):
        return corpus._read()[1]
    return Pipeline(reading.tokenizer)


def corpus_like(source: Source, pipeline: Pipeline | None, **reading: Any) -> Corpus:
    """A corpus that is tokenized, and has its phrases joined, as by `pipeline`, if there is one."""
    if pipeline:
        reading["tokenizer"] = pipeline.tokenizer
    corpus = Corpus(source, **reading)
    corpus._given_pipeline = pipeline
    return corpus


def encode_rows(
    numbered: Iterable[tuple[int, Text]],
    pipeline: Pipeline | None = None,
    *,
    tokenizer: Tokenizer = "words",
    workers: int | None = None,
    needs_words: bool = False,
) -> tuple[Encoded, Pipeline]:
    """Encode texts as documents, and say how they were cut: by `pipeline`, or else by `tokenizer`.

    Unlike a corpus, they may be single words, or all be empty. Each comes with its number from 1,
    by which an error names it.
    """
    tokenizer = pipeline.tokenizer if pipeline else tokenizer
    text, had_text = encode_texts(numbered, tokenizer, _MOST_TYPES, workers)
    require_words(text, needs_words and had_text and tokenizer)
    for pairs in pipeline.phrases if pipeline and text.n_tokens else ():
        text = join_phrases(text, pairs)
    warn_about(text, cut_by_us=had_text and tokenizer in BY_CHUNK, from_files=False)
    return text, pipeline or Pipeline(tokenizer_for_later(tokenizer, had_text, text))


def corpus_from_file(file: KilnFile) -> Corpus:
    if (pipeline := Pipeline.from_file(file)) is None:
        raise file.damaged("it does not name its tokenizer")
    corpus = Corpus(())
    corpus._result = read_encoded(file), pipeline
    return corpus


def unread(corpus: Corpus) -> Unread | None:
    """None if the corpus has been read."""
    if corpus._result:
        return None
    given = corpus._given_pipeline
    has_phrases = bool(corpus._phrase_options or (given and given.phrases))
    return Unread(corpus._files or corpus._items, corpus._reading, corpus._most_types, has_phrases)


def read_with(corpus: Corpus, encode: Callable[[], Encoded]) -> tuple[Encoded, Pipeline]:
    """Read the corpus with `encode` in place of `encode_files`. Phrases are joined as usual."""
    return corpus._read(encode)


def warn_about(text: CountedText, *, cut_by_us: bool, from_files: bool) -> None:
    """Warn of text that is probably not what was meant. The ids are not looked at."""
    if cut_by_us and (problem := missing_spaces(text.types, text.counts, 0.03)):
        warn(problem)
    if from_files and text.n_tokens == text.n_sentences > 100:
        warn("Every line has one token, so no word has a neighbour. Put a sentence on a line.")
