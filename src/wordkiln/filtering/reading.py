"""Opening a shard of any format."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import Any

from wordkiln.errors import ReadError
from wordkiln.filtering.blocks import BLOCK_BYTES, Block, Layout
from wordkiln.filtering.lines import LineReader, whole_lines
from wordkiln.filtering.parquet import ParquetReader
from wordkiln.filtering.separated import SeparatedReader
from wordkiln.filtering.shards import FORMAT_OF_ENDING, Shard, size_of
from wordkiln.io.records import Column
from wordkiln.io.spool import Spool
from wordkiln.io.streams import COMPRESSIONS, Member, damaged, ending_of, reading
from wordkiln.io.tables import split_line
from wordkiln.io.text import is_utf8, name_of

FORMATS = ("jsonl", "parquet", "csv", "tsv", "text")

_SEPARATORS = {"csv": ",;\t|", "tsv": "\t,;|"}


@dataclass(frozen=True)
class Reading:
    """How to read shards."""

    layout: Layout
    column: Column | None  # as it was given
    format: str | None
    encoding: str


@dataclass(frozen=True)
class OpenShard:
    format: str
    header: Any  # what stands before the records
    header_with_added: Any
    blocks: Iterator[Callable[[], Block]]  # each parses its block when it is called


def open_shard(
    shard: Shard, how: Reading, ends_last: bool, advance: Callable[[int], None], stack: ExitStack
) -> OpenShard:
    """`advance` is told of the file's bytes as they are read. See `whole_lines` for `ends_last`."""
    name = name_of(shard)
    format = how.format or FORMAT_OF_ENDING.get(ending_of(name))
    if format == "parquet" and size_of(shard) and not name.lower().endswith(COMPRESSIONS):
        return _open_parquet(
            name, how, stack.enter_context(reading(shard)), size_of(shard), advance
        )
    chunks: Iterator[bytes] = stack.enter_context(closing(_chunks(shard, advance)))  # type: ignore[type-var]
    start = next(chunks, b"")
    if format == "parquet" or (not format and start.startswith(b"PAR1\x15")):
        spool = stack.enter_context(closing(Spool()))  # Parquet is read from its end
        for chunk in chain([start], chunks):
            spool.write(chunk)
        return _open_parquet(name, how, spool.file, 0, advance)
    chunks = chain([start], chunks)
    if not is_utf8(how.encoding):
        start = next(chunks := _recoded(chunks, name, how.encoding), b"")
        chunks = chain([start], chunks)
    if not how.format and format in (None, "text"):
        format = _format_of(start, how.column, is_named_text=format == "text")
    mark, lines = whole_lines(chunks, ends_last)
    if format in _SEPARATORS:
        table = SeparatedReader(name, how.layout, lines, _SEPARATORS[format])
        headers = mark + table.header, mark + table.header_with_added()
        return OpenShard("csv", *headers, table.blocks())
    reader = LineReader(name, how.layout, is_json=format == "jsonl")
    return OpenShard(str(format), mark, mark, reader.blocks(lines))


def _open_parquet(
    name: str, how: Reading, stream: Any, size: int, advance: Callable[[int], None]
) -> OpenShard:
    reader = ParquetReader(name, how.layout, stream)

    def blocks() -> Iterator[Callable[[], Block]]:
        left, share = size, size * reader.rows_at_once // max(1, reader.file.metadata.num_rows)
        for block in reader.blocks():
            advance(step := min(share, left))
            left -= step
            yield block
        advance(left)

    return OpenShard("parquet", reader.header, reader.header_with_added, blocks())


def _chunks(shard: Shard, advance: Callable[[int], None]) -> Iterator[bytes]:
    """The decompressed bytes."""
    name, files, done = name_of(shard), list[Any](), 0

    def opened() -> Any:
        files.append(shard.open("rb") if isinstance(shard, Path) else shard.open())
        return files[0]

    with reading(Member(name, opened)) as stream:
        if type(stream) is BufferedReader and name.lower().endswith(COMPRESSIONS):
            raise damaged(name, "it is not compressed as its ending says")
        while chunk := stream.read(BLOCK_BYTES):
            place = files[0].tell() if files[0].seekable() else done + len(chunk)
            advance(place - done)
            done = place
            yield chunk


def _recoded(chunks: Iterator[bytes], name: str, encoding: str) -> Iterator[bytes]:
    try:
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding))
    except UnicodeError as error:
        raise ReadError(f"{name} is not valid {encoding}. Give its encoding=.") from error


def _format_of(start: bytes, column: Column | None, is_named_text: bool) -> str:
    """For a pipe, or a file whose name does not say that it is a table, the first line decides."""
    line = start.decode("utf-8-sig", "replace").lstrip().partition("\n")[0].partition("\r")[0]
    if re.match(r'(\[\s*)?\{\s*"', line):
        return "jsonl"
    if column is not None and not (is_named_text and column == "text"):
        return "csv"
    headings = (split_line(line[:10_000].lower(), mark) for mark in _SEPARATORS["csv"])
    is_header = len(line.split()) <= 1 + line.count("\t")  # a sentence may have ", text, " in it
    return "csv" if is_header and any("text" in h and len(h) > 1 for h in headings) else "text"
