"""Text and tokens in, an `Encoded` out.

The native `Encoder` cuts text at spaces into chunks, and tokenizes each distinct chunk once. Here
its vocabulary grows, so blocks of text are encoded in rounds of three steps:

1. Threads cut their blocks, and look the chunks up in a table that none of them changes.
2. One thread adds the new chunks to that table, in the order of the text, and tokenizes them.
3. Threads replace the chunks by their tokens, count those, and copy them to their place.

So tokens are numbered by first appearance, however many threads there are.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import text as native
from wordkiln.data.encoding.encoded import DOCUMENT_END, Encoded
from wordkiln.data.encoding.ids import Counted, Ids, IdWriter
from wordkiln.data.encoding.pruning import Segment, translated, united
from wordkiln.data.tokenizers import NAMED, chunk_rules
from wordkiln.errors import CorpusError, LimitError
from wordkiln.limits import MAX_TOKEN_BYTES
from wordkiln.runtime.threads import Pool, usable_cores

BATCH_TOKENS = 1 << 14
FULL_TYPES, FULL_CHUNKS, FULL_BYTES = 4_000_000, 1_900_000, 1 << 27  # a table's keys, or bytes
NO_MARK = 0
_BLOCKS_FOR_EACH_THREAD = 4  # in a round
_MOST_THREADS = 32  # each keeps a count of every token


@dataclass(frozen=True)
class Block:
    """UTF-8 that does not end within a token."""

    size: int
    read: Callable[[], bytes]  # any thread may call it
    report_fault: Callable[[], None]  # raises if it has bad bytes or too long a token, saying where
    from_file: bool
    document_ends: Sequence[int] | slice = ()  # which of its lines end a document


class _Cut(NamedTuple):
    chunks: Ids
    new: native.Table  # the chunks that the shared table lacked


def long_token(token: object) -> str:
    start = f" ({token[:20]!r}...)" if isinstance(token, str) else ""
    return (
        f"a token{start} is past the limit of {MAX_TOKEN_BYTES:,} bytes. "
        "Remove it, or give Corpus a tokenizer= that cuts it."
    )


def bad_token(where: str, token: object, position: int) -> Exception:
    if isinstance(token, str | int) and not isinstance(token, bool):
        return LimitError(f"{where}: {long_token(token)}")
    found = "None" if token is None else f"{token!r:.40} (a {type(token).__name__})"
    return CorpusError(
        f"{where}: token {position + 1} (index {position}) is {found}. "
        "A token must be a string or an integer."
    )


class Builder:
    """Numbers and counts tokens. Past `most_types` distinct ones, the rarest are left out."""

    def __init__(self, most_types: int | None, workers: int | None = 1) -> None:
        self._most_types = most_types
        self._pool = Pool(min(workers or usable_cores(), _MOST_THREADS))
        self._writer = IdWriter()
        self._batch = native.Batch(MAX_TOKEN_BYTES)
        self._blocks: list[Block] = []  # of the next round; never at the same time as a batch
        self._tokenizer, self._blocks_done = "", 0
        self._segments: list[Segment] = []
        self._types = native.Table()
        self._encoder: native.Encoder | None = None  # it only remembers, so it can go at any time

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.__exit__()
        self._segments.clear()
        self._writer.__exit__()

    def add_text(self, block: Block, tokenizer: str) -> None:
        """`tokenizer` is one of `BY_CHUNK`, and the same for all blocks."""
        self._write_batch()
        self._blocks.append(block)
        self._tokenizer, threads = tokenizer, self._pool.workers
        # Rounds start small: while most chunks are new, the blocks of a round find the same ones.
        most = 1 if threads == 1 else min(_BLOCKS_FOR_EACH_THREAD * threads, self._blocks_done)
        if len(self._blocks) >= most:
            self._write_blocks()

    def add_tokens(self, tokens: list[Any], mark: int) -> None:
        """Add a sentence. `native.BadToken` gives the position of a token that will not do."""
        if self._blocks:
            self._write_blocks()
        if len(tokens) <= BATCH_TOKENS:
            if self._batch.add(tokens, mark) >= BATCH_TOKENS:
                self._write_batch()
            return
        for start in range(0, len(tokens), BATCH_TOKENS):
            try:
                self.add_tokens(tokens[start : start + BATCH_TOKENS], NO_MARK)
            except native.BadToken as error:
                raise native.BadToken(start + error.args[0]) from None
        self.add_tokens([], mark)

    def add_rows(self, rows: NDArray[np.integer[Any]]) -> None:
        """Add each row of integers, all within the range of int64, as a document."""
        height = max(1, BATCH_TOKENS // (rows.shape[1] + 1))
        for top in range(0, len(rows), height):
            for left in range(0, rows.shape[1], BATCH_TOKENS):
                piece = rows[top : top + height, left : left + BATCH_TOKENS]
                mark = DOCUMENT_END if left + BATCH_TOKENS >= rows.shape[1] else NO_MARK
                if (
                    self._batch.add_rows(np.ascontiguousarray(piece, np.int64), mark)
                    >= BATCH_TOKENS
                ):
                    self._write_batch()

    def add_encoded(self, text: Encoded) -> None:
        self._write_batch()
        new_ids, documents = np.empty(len(text.types), np.int32), self._writer.documents
        for start in range(0, len(text.types), BATCH_TOKENS):
            self._batch.add(text.types[start : start + BATCH_TOKENS], NO_MARK)
            new_ids[start : start + BATCH_TOKENS] = self._types.take(self._batch)
        translated(text.ids, new_ids, self._writer, len(self._types))
        self._writer.add_empty_documents(documents + text.empty_documents)
        self._make_room()

    def finish(self) -> Encoded:
        self._write_batch()
        if self._blocks:
            self._write_blocks()
        self._encoder = None  # frees its chunks before the strings are made
        too_many = self._most_types is not None and len(self._types) > self._most_types
        if not self._segments and not too_many:
            return self._writer.encoded(self._types.keys())
        self._end_segment()
        ids, empty = self._writer.finish(), self._writer.empty_documents()
        return united(self._segments, ids, empty, self._most_types)

    def _write_batch(self) -> None:
        if len(self._batch):
            self._writer.write(self._types.take(self._batch), len(self._types))
            self._make_room()

    def _write_blocks(self) -> None:
        blocks, self._blocks = self._blocks, []
        encoder = self._encoder = self._encoder or self._new_encoder()
        table, known = encoder.chunks, len(encoder.chunks)

        def cut(block: Block) -> _Cut:
            new = native.Table()
            return _Cut(new.split(block.read(), table, block.from_file), new)

        try:
            cuts = self._pool.spread(cut, blocks)
            added = [table.intern_all(each.new) for each in cuts]
            encoder.learn(b"strict" if blocks[0].from_file else b"surrogatepass")
            if self._types.longest > MAX_TOKEN_BYTES:
                raise LimitError(long_token(None))
        except (UnicodeError, LimitError):
            for block in blocks:
                block.report_fault()
            raise

        def counted(number: int) -> Counted:
            ids = np.frombuffer(encoder.expand(cuts[number].chunks, known, added[number]), np.int32)
            if ends := blocks[number].document_ends:
                ids[np.flatnonzero(ids < 0)[ends]] = DOCUMENT_END
            return self._writer.count(ids, len(self._types))

        self._writer.append(self._pool.spread(counted, range(len(blocks))), self._pool)
        self._blocks_done += len(blocks)
        if len(table) > FULL_CHUNKS or table.n_bytes > FULL_BYTES:
            self._encoder = None
        self._make_room()

    def _new_encoder(self) -> native.Encoder:
        # Python sees every chunk that is not ASCII, and so finds the bytes that are not UTF-8.
        rules = chunk_rules(self._tokenizer)
        rules["special"] = bytes(range(128, 256))
        return native.Encoder(self._types, None, partial(map, NAMED[self._tokenizer]), **rules)

    def _make_room(self) -> None:
        if len(self._types) > FULL_TYPES or self._types.n_bytes > FULL_BYTES:
            self._end_segment()

    def _end_segment(self) -> None:
        types, self._types = self._types, native.Table()
        self._encoder = None
        counts = self._writer.take_counts(len(types))
        self._segments.append(Segment.of(types, counts, self._writer.size))


def merge(parts: Iterable[Encoded], most_types: int | None = None) -> Encoded:
    """What reading the parts' sources in one go would give, if no part was pruned."""
    with Builder(most_types) as builder:
        for part in parts:
            builder.add_encoded(part)
        return builder.finish()
