"""Shards with a record on each line: JSON Lines and plain text. Records keep their bytes."""

import codecs
import json
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO, RawIOBase
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from zlib_ng import zlib_ng

from wordkiln._native.records import Names, join_records, record_texts
from wordkiln.data.lexicon import Packed
from wordkiln.errors import ReadError
from wordkiln.filtering.blocks import BadRecord, Block, Layout, Places, Verdicts, packed
from wordkiln.filtering.fields import checked_utf8, taken_field, text_in
from wordkiln.io.cells import table_cell
from wordkiln.io.streams import COMPRESSIONS, compressing

# The usual level, 6, takes longer than all the rest of the filter, and saves only 4% more.
_GZIP_LEVEL, _WITH_GZIP_HEADER = 3, 31
_DECODER = json.JSONDecoder(strict=False)

NOT_TEXT = 'it has NUL bytes, so it is not text, or needs encoding="utf-16".'

#: Bytes that hold whole lines, the places between the lines, and the number of the first line.
Lines = tuple[bytes, Places, int]


def whole_lines(chunks: Iterator[bytes], ends_last: bool) -> tuple[bytes, Iterator[Lines]]:
    """The byte order mark, if any, and the lines. With `ends_last`, the last has a line end too."""
    first = next(chunks, b"")
    mark = codecs.BOM_UTF8 if first.startswith(codecs.BOM_UTF8) else b""
    # Among line feeds a lone carriage return is part of a record, and must not cut it in two.
    end = b"\r" if b"\n" not in first and b"\r" in first[:-1] else b"\n"

    def lines() -> Iterator[Lines]:
        number, unfinished = 1, list[bytes | memoryview]()
        for chunk in chain([first.removeprefix(mark)], chunks):
            if cut := chunk.rfind(end) + 1:
                data, unfinished = b"".join([*unfinished, memoryview(chunk)[:cut]]), []
                edges = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == end[0]) + 1)
                yield data, edges, number
                number += len(edges) - 1
            unfinished.append(chunk[cut:])
        if last := b"".join(unfinished):
            last += end * ends_last
            yield last, np.array([0, len(last)]), number

    return mark, lines()


def taker(
    data: bytes, edges: Places, ends: Places, additions: Names | None
) -> Callable[[Places, Verdicts | None], Any]:
    """A block's `take`. New fields go at `ends`: a label's addition, and then the score."""

    def take(chosen: Places, verdicts: Verdicts | None) -> Any:
        if verdicts is None or additions is None:
            return join_records(data, edges, chosen)
        return join_records(data, edges, chosen, ends, additions, verdicts.labels, verdicts.scores)

    return take


class LineReader:
    """Parses blocks of lines. C takes the usual ones, and leaves the others to `_text_of`."""

    def __init__(self, name: str, layout: Layout, is_json: bool) -> None:
        self.name, self.layout, self.is_json = name, layout, is_json
        path = str(layout.column).split(".") if is_json else []
        self.path, self.taken = (
            Names([name.encode(errors="replace") for name in names])
            for names in (path, layout.added)
        )
        additions = map(self._addition, layout.labels)
        self.additions = Names(list(additions)) if layout.added else None

    def _addition(self, label: object) -> bytes:
        if not self.is_json:
            return f"\t{table_cell(' '.join(str(label).split()))}\t".encode(errors="replace")
        label_name, score_name = map(json.dumps, self.layout.added)
        return f",{label_name}:{json.dumps(label)},{score_name}:".encode()

    def blocks(self, lines: Iterator[Lines]) -> Iterator[Callable[[], Block]]:
        return (partial(self._parse, *some) for some in lines)

    def _parse(self, data: bytes, edges: Places, first_line: int) -> Block:
        found, offsets, ends = record_texts(data, edges, self.path, self.taken)
        texts, faults, blanks, late = Packed(found, offsets), {}, [], {}
        for at in np.flatnonzero(ends < 0).tolist():
            line = data[edges[at] : edges[at + 1]]
            if self.is_json and not line.strip():
                blanks.append(at)
                continue
            try:
                late[at] = self._text_of(line, first_line + at)
                ends[at] = edges[at] + line.rindex(b"}")
            except BadRecord as fault:
                faults[at] = f"{self.name}, line {first_line + at}: {fault}"
        if late:
            spans = enumerate(pairwise(offsets.tolist()))
            texts = packed([late.get(at) or found[a:b].tobytes() for at, (a, b) in spans])
        return Block(texts, taker(data, edges, ends, self.additions), faults, blanks)

    def _text_of(self, line: bytes, number: int) -> bytes:
        if 0 in line:
            raise BadRecord(NOT_TEXT)
        text = checked_utf8(line).decode().removeprefix("\ufeff")  # as where files were joined
        if number == 1 and "".join(text[:200].split()).startswith("[{") | (text.strip() == "["):
            raise ReadError(
                f"{self.name} is one JSON array. Filtering needs JSON Lines, with an object on "
                "each line, which `jq -c '.[]'` makes of it."
            )
        try:
            record = _DECODER.decode(text)
            if not isinstance(record, dict):
                raise BadRecord(f"it holds {text.strip():.40}, which is not a JSON object.")
            for name in self.layout.added:
                if name in record:
                    raise ReadError(f"{self.name}, line {number}: {taken_field(name)}")
            return text_in(record, self.layout.column)
        except (json.JSONDecodeError, RecursionError) as error:
            raise BadRecord(f"it is not valid JSON ({getattr(error, 'msg', error)}).") from None


class ByteSink:
    """Compresses each block by itself, so that all threads share that work. Every one of the
    compressed formats allows such parts to follow each other in one file."""

    def __init__(self, stream: Any, name: str) -> None:
        self.stream, self.name, self.ending = stream, name, Path(name).suffix.lower()
        self.header: bytes | None = None

    def begin(self, header: bytes, name: str) -> None:
        # Only the last line counts, since a title above it may differ between shards.
        columns = b"".join(header.removeprefix(codecs.BOM_UTF8).splitlines()[-1:])
        if self.header is None:
            self.header = columns
            self.write(self._compressed(header))  # even if empty: no bytes are no valid file
        elif columns != self.header:
            raise other_columns(name, self.name)

    def prepare(self, records: Any) -> Any:
        return self._compressed(records.data) if len(records) else b""

    def write(self, prepared: Any) -> None:
        written = self.stream.write(prepared)
        while isinstance(self.stream, RawIOBase) and written < len(prepared):  # it is unbuffered
            written += self.stream.write(prepared[written:])

    def close(self) -> None:
        self.stream.flush()

    def _compressed(self, data: bytes | memoryview) -> bytes | memoryview:
        if self.ending not in COMPRESSIONS:
            return data
        if self.ending == ".gz":
            return zlib_ng.compress(data, _GZIP_LEVEL, _WITH_GZIP_HEADER)
        with compressing(file := BytesIO(), self.name) as stream:
            stream.write(data)
        return file.getbuffer()


def other_columns(shard: str, output: str) -> ReadError:
    return ReadError(
        f"{shard} has other columns than the shards before it, so they cannot all go to {output}. "
        "Write to a folder."
    )
