"""Documents and their tags, from what users pass to what the trainer takes."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.corpus import Corpus, unread
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.encoding.ids import stretches
from wordkiln.data.label_spelling import AS_SPELT, LabelIndex
from wordkiln.data.sources.files import files_of
from wordkiln.data.sources.texts import Source, labelled_texts_of, texts_of
from wordkiln.data.targets import Targets, checked_values, rows_of
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.errors import OptionError, OptionTypeError, warn
from wordkiln.formats.keys import Key
from wordkiln.models.doc2vec.documents import Offsets, document_numbers
from wordkiln.vectors.checks import is_key

Tags = Iterable[Key | Sequence[Key]]


def checked_tags(name: str, value: Any) -> Any:
    """A list of its own, or a column. The items are checked as they are used."""
    if isinstance(value, str | TagColumn):
        return value
    return list(rows_of(checked_values(name, value, "tag"), "tag"))


@dataclass(frozen=True, eq=False)
class TagColumn:
    """The tags in a table's column, which are read when they are needed."""

    source: Source
    column: str | int | None
    name: str
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if isinstance(self.source, Corpus) and (table := unread(self.source)):
            how = table.reading
            vars(self).update(source=table.source, column=how.column, encoding=how.encoding)
        source = self.source
        if isinstance(source, Corpus | Iterator) or (isinstance(source, str) and source == "-"):
            raise OptionError(
                f"tags={self.name!r} names a column, so the texts must be a table that can be read "
                "twice: a file, a data frame, a list of dicts, or a Corpus of one that has not "
                "been read yet. Otherwise pass a list of tags."
            )
        if self.column is None:
            raise OptionError(f"tags={self.name!r} names a column. Name the texts' with column=.")

    def __iter__(self) -> Iterator[Any]:
        assert self.column is not None
        rows = labelled_texts_of(self.source, self.column, self.name, encoding=self.encoding)
        return (tag for _, tag in rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def line_by_line(source: Any, column: str | int | None, encoding: str = "utf-8") -> Source | None:
    """A source of one text file's lines, blank ones too, so that line n is document n.

    A `Corpus` would take the whole file for one document. None if the source is anything else.
    """
    if column is not None or isinstance(source, Corpus) or len(files_of(source) or ()) != 1:
        return None
    return texts_of(source, encoding=encoding)


@dataclass(frozen=True, eq=False, kw_only=True)
class TaggedText(Encoded):
    """Sentence s belongs to the `tags` at `tag_rows[tag_starts[s]:tag_starts[s + 1]]`."""

    tags: list[Key]  # the model's so far, and then the new ones
    tag_starts: Offsets
    tag_rows: NDArray[np.int32]

    def checksum(self) -> int:
        rows = zlib.crc32(self.tag_rows.data, zlib.crc32(self.tag_starts.data, super().checksum()))
        return zlib.crc32(ascii(self.tags).encode(), rows)


def tagged(text: Encoded, tags: Tags | None, known: list[Key]) -> TaggedText:
    """Without `tags`, documents are numbered on from the `known` ones."""
    documents, count = document_numbers(text)
    if count == 1:  # one text file
        documents, count = np.arange(text.n_sentences), text.n_sentences
    if tags is None:
        if known != list(range(len(known))):
            raise OptionError("The model's documents have tags of your own. Pass tags= for these.")
        names: list[Key] = list(range(len(known) + count))
        starts, rows = np.arange(len(documents) + 1), (len(known) + documents).astype(np.int32)
    else:
        targets = _tags_for(documents, count, Targets.of(tags, "tag"))
        index = targets.grown(LabelIndex(known, AS_SPELT))
        own = targets.matched(index).take(documents)  # each sentence gets its document's tags
        names, starts, rows = list(index.labels), own.starts, own.numbers
    parts = text.types, text.counts, text.ids, text.n_sentences
    return TaggedText(*parts, tags=names, tag_starts=starts, tag_rows=rows)


def _tags_for(documents: Offsets, count: int, tags: Targets) -> Targets:
    """Only a row without a word may lack its tag, as the last rows of a spreadsheet often do."""
    if len(tags) != count:
        raise OptionError(
            f"There are {count:,} documents and {len(tags):,} items in tags. Each item, row "
            "or line is a document, and so is each of several text files."
        )
    if len(untagged := documents[tags.lengths[documents] == 0]):
        raise OptionError(f"Text {untagged[0] + 1:,} has no tag. Give it one, or leave it out.")
    if not all(map(is_key, tags.names)):
        raise OptionTypeError("A tag is a string or an integer, not True or False.")
    return tags


def warn_of_empty_documents(text: TaggedText, vocabulary: Vocabulary, known_tags: int) -> None:
    """Of new tags, those after the first `known_tags`, whose texts have no word to learn from."""
    is_word = vocabulary.indexes_of(text.types) >= 0
    has_word, sentences = np.zeros(text.n_sentences + 1, bool), 0
    for ids in stretches(text.ids):
        words = np.cumsum((ids >= 0) & is_word.take(ids, mode="clip"), dtype=np.int32)
        gains = np.diff(words[ids < 0], prepend=0, append=words[-1])
        has_word[sentences : sentences + len(gains)] |= gains > 0
        sentences += len(gains) - 1
    taught = text.tag_rows[np.repeat(has_word[:-1], np.diff(text.tag_starts))]
    if len(empty := np.setdiff1d(np.arange(known_tags, len(text.tags)), taught)):
        warn(
            f"{len(empty):,} of {len(text.tags) - known_tags:,} documents hold no word of the "
            f"vocabulary and get a zero vector. The first has the tag {text.tags[empty[0]]!r}."
        )
