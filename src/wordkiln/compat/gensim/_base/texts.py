"""Corpora as gensim takes them: iterables of token lists, or files of one sentence a line."""

from __future__ import annotations

import io
import logging
import os
from collections.abc import Iterable, Iterator, Set
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from wordkiln.compat.gensim._base.arrays import Array
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.encoding.ids import sentence_bounds
from wordkiln.data.encoding.reading import Reading, encode_files, encode_items
from wordkiln.errors import MissingFileError, OptionTypeError, warn
from wordkiln.io.pickling import public
from wordkiln.io.streams import is_hidden, reading
from wordkiln.io.text import File, lines
from wordkiln.runtime.checks import Whole

logger = logging.getLogger("gensim.models.word2vec")

MAX_WORDS_IN_BATCH = 10_000
_AS_GIVEN = Reading("whitespace", "utf-8", None)
_HOME = "wordkiln.compat.gensim.models.word2vec"


def rewound(source: Any) -> File:
    if isinstance(source, str | os.PathLike):
        return Path(source).expanduser()
    source.seek(0)
    stream: File = source
    return stream


@public(_HOME)
class LineSentence:
    """Iterates over the lines of a file, as lists of whitespace-separated tokens.

    Args:
        source: A path, or an open file.
        max_sentence_length: A line with more tokens than this is split into several sentences.
        limit: Read only this many first lines.
    """

    def __init__(
        self, source: Any, max_sentence_length: int = MAX_WORDS_IN_BATCH, limit: int | None = None
    ) -> None:
        self.source = source
        self.max_sentence_length = Whole(1)("max_sentence_length", max_sentence_length)
        self.limit = limit

    def __iter__(self) -> Iterator[list[str]]:
        for file in self._files():
            for _, line in islice(lines(file, "utf-8"), self.limit):
                tokens = line.split()
                for start in range(0, len(tokens), self.max_sentence_length):
                    yield tokens[start : start + self.max_sentence_length]

    def _files(self) -> list[File]:
        return [rewound(self.source)]


@public(_HOME)
class PathLineSentences(LineSentence):
    """As `LineSentence`, over the files of a folder in the order of their names."""

    def __init__(
        self, source: Any, max_sentence_length: int = MAX_WORDS_IN_BATCH, limit: int | None = None
    ) -> None:
        super().__init__(source, max_sentence_length, limit)
        if not (path := Path(source).expanduser()).exists():
            raise MissingFileError(f"{source} is neither a file nor a folder.")
        listed = sorted(path.iterdir()) if path.is_dir() else []
        files = [str(file) for file in listed if file.is_file() and not is_hidden(file.name)]
        self.input_files = files if path.is_dir() else [str(path)]

    def _files(self) -> list[File]:
        return list(map(rewound, self.input_files))


@public(_HOME)
class Text8Corpus:
    """A file's tokens in runs of `max_sentence_length`, whatever its lines are."""

    def __init__(self, fname: Any, max_sentence_length: int = MAX_WORDS_IN_BATCH) -> None:
        self.fname = fname
        self.max_sentence_length = Whole(1)("max_sentence_length", max_sentence_length)

    def __iter__(self) -> Iterator[list[str]]:
        length, begun = self.max_sentence_length, ""
        tokens: list[str] = []
        with reading(self.fname) as stream:
            text = io.TextIOWrapper(stream, "utf-8-sig")  # type: ignore[type-var]
            while block := text.read(1 << 18):
                tokens += (begun + block).split()
                begun = "" if block[-1].isspace() else tokens.pop()
                whole = len(tokens) - len(tokens) % length
                yield from (tokens[start : start + length] for start in range(0, whole, length))
                del tokens[:whole]
        if rest := tokens + begun.split():
            yield rest


class Text:
    """A corpus that has been read into ids. `count` is its sentences, empty ones included."""

    def __init__(self, source: Iterable[Any], most_types: int | None, workers: int) -> None:
        self.source, self._most_types, self._workers = source, most_types, workers
        # A class of the user's may give other sentences on each pass, such as fresh random walks.
        is_ours = type(source).__module__.startswith("wordkiln.compat.gensim.models.")
        is_file = is_ours and not hasattr(source, "corpus")
        self._may_vary = not is_file and not isinstance(
            source, list | tuple | np.ndarray | Iterator
        )
        self.count = 0
        self.encoded = self._read()

    def __iter__(self) -> Iterator[Any]:
        return iter(self.source)

    def refresh(self) -> bool:
        """Read again, unless two passes have been alike. Returns whether the text is new."""
        if self._may_vary:
            old, new = self.encoded, self._read()
            alike = old.types == new.types and np.array_equal(old.ids, new.ids)
            self._may_vary = bool(new.n_tokens) and not alike  # no tokens: it could be read once
            self.encoded = new if self._may_vary else old
        return self._may_vary

    def lengths(self) -> Array:
        """Of the sentences that have a token."""
        return _lengths(self.encoded)

    def _read(self) -> Encoded:
        source: Any = self.source
        options = _AS_GIVEN, self._most_types, self._workers
        is_lines = type(source) in (LineSentence, PathLineSentences)
        if is_lines and (source.limit, source.max_sentence_length) == (None, MAX_WORDS_IN_BATCH):
            text = encode_files(source._files(), *options)
            self.count = int(np.ceil(_lengths(text) / MAX_WORDS_IN_BATCH).sum())
            return text
        if isinstance(source, np.ndarray) and source.ndim == 2:
            self.count = len(source)
            return encode_items(source, *options)[0]
        return encode_items(self._token_lists(source), *options)[0]

    def _token_lists(self, sentences: Iterable[Any]) -> Iterator[Any]:
        count, warned = 0, False
        for sentence in sentences:
            if count % 10_000 == 0:
                logger.info("PROGRESS: at sentence #%i", count)
            count += 1
            if type(sentence) is not list and isinstance(sentence, str | Set):
                if isinstance(sentence, str) and sentence and not warned:
                    warned = True
                    warn(
                        f"Sentence {count} is a string, so its characters are the tokens, as in "
                        "gensim. For words, give each sentence as a list."
                    )
                sentence = list(sentence)
            yield sentence
        self.count = count or self.count


def checked_source(sentences: Any, corpus_file: Any, reader: type = LineSentence) -> Any:
    """The iterable that these two arguments of gensim's stand for."""
    if (sentences is None) == (corpus_file is None):
        raise OptionTypeError("Pass either sentences or corpus_file, and not both.")
    if corpus_file is not None:
        if not isinstance(corpus_file, str | os.PathLike):
            raise OptionTypeError(f"corpus_file must be a path, not {corpus_file!r:.60}.")
        return reader(corpus_file)
    is_iterable = isinstance(sentences, Iterable) or hasattr(sentences, "__getitem__")
    if isinstance(sentences, str | bytes) or not is_iterable:
        raise OptionTypeError(
            f"The corpus must be an iterable of token lists, not {sentences!r:.60}. "
            "For a file, pass corpus_file=."
        )
    return sentences


def _lengths(text: Encoded) -> Array:
    return np.diff(sentence_bounds(text.ids)) - 1
