"""Feeding files and iterables to a `Builder`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.text import BadToken
from wordkiln.data.encoding.blocks import FileBlocks, StringBlocks
from wordkiln.data.encoding.builder import Builder, bad_token
from wordkiln.data.encoding.encoded import DOCUMENT_END, SENTENCE_END, Encoded
from wordkiln.data.sources.mistakes import inspected
from wordkiln.data.sources.texts import (
    Text,
    Texts,
    file_place,
    item_place,
    item_texts,
    table_texts,
    watched,
)
from wordkiln.data.tokenizers import BY_CHUNK, Tokenizer, function_of, token_list
from wordkiln.errors import OptionTypeError
from wordkiln.io.records import Column
from wordkiln.io.text import File, lines


@dataclass(frozen=True)
class Reading:
    """How to read. With a named tokenizer it can be sent to another machine."""

    tokenizer: Tokenizer = "words"
    encoding: str = "utf-8"
    column: Column | None = None
    as_tables: bool = False  # even with no column, as a JSON list of strings needs none


def encode_files(
    files: Sequence[File], reading: Reading, most_types: int | None = None, workers: int | None = 1
) -> Encoded:
    """The result may be empty. `builder.merge` joins the results for runs of files."""
    tokenizer, encoding = reading.tokenizer, reading.encoding
    with Builder(most_types, workers) as builder:
        if reading.as_tables or reading.column is not None:
            for file in files:
                _add_texts(builder, table_texts(file, reading.column, encoding), tokenizer)
        elif tokenizer in BY_CHUNK:
            blocks = FileBlocks(builder, str(tokenizer), encoding)
            for file in files:
                blocks.add(file)
            blocks.flush()
        else:
            for file in files:
                texts = Texts(lines(file, encoding), file_place(file))
                _add_texts(builder, texts, tokenizer, SENTENCE_END)
                builder.add_tokens([], DOCUMENT_END)
        return builder.finish()


def encode_items(
    items: Iterable[Any], reading: Reading, most_types: int | None = None, workers: int | None = 1
) -> tuple[Encoded, bool]:
    """The result, and whether any of it came as text that had to be tokenized."""
    with Builder(most_types, workers) as builder:
        if reading.column is None and _is_integer_matrix(items):
            if not _is_padded(rows := np.asarray(items)):
                builder.add_rows(rows)
            else:
                unpadded = enumerate((row[row >= 0].tolist() for row in rows), 1)
                _add_texts(builder, Texts(unpadded, item_place), reading.tokenizer)
            return builder.finish(), False
        if reading.column is None and isinstance(items, Iterator):
            items = inspected(items, reading.tokenizer in BY_CHUNK)
        had_text = _add_texts(builder, item_texts(items, reading.column), reading.tokenizer)
        return builder.finish(), had_text


def encode_texts(
    numbered: Iterable[tuple[int, Text]],
    tokenizer: Tokenizer,
    most_types: int | None = None,
    workers: int | None = 1,
) -> tuple[Encoded, bool]:
    """As `encode_items`, for texts that are known to be such. Errors name them by their numbers."""
    with Builder(most_types, workers) as builder:
        had_text = _add_texts(builder, Texts(numbered, item_place), tokenizer)
        return builder.finish(), had_text


def _is_integer_matrix(source: object) -> bool:
    if not isinstance(source, np.ndarray) or source.ndim != 2 or source.dtype.kind not in "iu":
        return False
    return not np.ma.is_masked(source) and int(source.max(initial=0)) < 2**63


def _is_padded(rows: NDArray[Any]) -> bool:
    """Whether -1 fills up short rows, as it does for walks that come to a dead end."""
    if not rows.size or rows.min() != -1:
        return False
    return not ((rows[:, :-1] < 0) & (rows[:, 1:] >= 0)).any()


def _add_texts(
    builder: Builder, texts: Texts, tokenizer: Tokenizer, mark: int = DOCUMENT_END
) -> bool:
    """Returns whether any of them had to be tokenized."""
    had_text, place, cut = False, texts.place, function_of(tokenizer)
    strings, by_chunk = StringBlocks(builder, str(tokenizer), place), tokenizer in BY_CHUNK
    for number, text in watched(texts.numbered) if isinstance(tokenizer, str) else texts.numbered:
        if isinstance(text, list):
            tokens = text
        elif by_chunk:
            had_text = had_text or bool(text)
            strings.add(number, text)
            continue
        else:
            had_text = had_text or bool(text.strip())
            returned = cut(text) if text.strip() else []
            try:
                tokens = token_list(returned)
            except OptionTypeError as error:
                raise OptionTypeError(f"{place(number)}: {error}") from error.__cause__
        if strings.waiting:
            strings.flush()
        try:
            builder.add_tokens(tokens, mark)
        except BadToken as error:
            raise bad_token(place(number), tokens[error.args[0]], error.args[0]) from None
    strings.flush()
    return had_text
