"""Parquet shards. Texts go from Arrow's buffers to the model without becoming Python strings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from wordkiln.data.lexicon import Packed
from wordkiln.errors import ReadError, import_extra
from wordkiln.filtering.blocks import (
    BLOCK_BYTES,
    BadRecord,
    Block,
    Layout,
    Places,
    Verdicts,
    packed,
)
from wordkiln.filtering.fields import steps_into, taken_field, text_in
from wordkiln.filtering.lines import other_columns
from wordkiln.io.records import no_such_column
from wordkiln.io.streams import damaged

_MOST_ROWS = 4096  # in a block: a file states its size with repeated values counted once
_ROW_GROUP_BYTES = 1 << 25


class Header(NamedTuple):
    schema: Any
    compression: str


def _arrow(part: str = "") -> Any:
    return import_extra(f"pyarrow{part}", "parquet")


class ParquetReader:
    def __init__(self, name: str, layout: Layout, stream: Any) -> None:
        self.name, self.layout, arrow = name, layout, _arrow()
        with self._read_errors():
            options = {"buffer_size": BLOCK_BYTES, "pre_buffer": False}
            self.file = _arrow(".parquet").ParquetFile(stream, **options)
            schema, metadata = self.file.schema_arrow, self.file.metadata
        self.column = str(layout.column)
        if isinstance(layout.column, int) and layout.column < len(schema):
            self.column = schema.names[layout.column]
        if not any(steps_into(self.column, schema.names)):
            raise no_such_column(name, layout.column, schema.names)
        groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        row_bytes = sum(group.total_byte_size for group in groups) / max(1, metadata.num_rows)
        self.rows_at_once = min(_MOST_ROWS, 1 + int(BLOCK_BYTES / max(1, row_bytes)))
        codec = groups[0].column(0).compression if groups else "SNAPPY"
        self.header = Header(schema, {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(codec, codec))
        is_mixed = len(set(map(type, layout.labels))) > 1
        self.labels = arrow.array(list(map(str, layout.labels)) if is_mixed else layout.labels)
        for added, kind in zip(layout.added, (self.labels.type, arrow.float32()), strict=False):
            if added in schema.names:
                raise ReadError(f"{name}: {taken_field(added)}")
            schema = schema.append(arrow.field(added, kind))
        self.header_with_added = self.header._replace(schema=schema)

    @contextmanager
    def _read_errors(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, OSError, NotImplementedError) as error:  # the bases of Arrow's errors
            raise damaged(self.name, str(error).strip()) from error

    def blocks(self) -> Iterator[Callable[[], Block]]:
        number = 1
        with self._read_errors():
            for batch in self.file.iter_batches(self.rows_at_once, use_threads=False):
                yield partial(self._parse, batch, number)
                number += batch.num_rows

    def _parse(self, batch: Any, first_row: int) -> Block:
        take = partial(self._take, batch)
        if (texts := _texts_at(batch.to_struct_array(), self.column)) is not None:
            return Block(texts, take, {})
        places = dict.fromkeys(at for at, _ in steps_into(self.column, batch.schema.names))
        needed, found, faults = batch.select(list(places)), [], {}
        for at in range(batch.num_rows):
            try:
                found.append(_text_of_row(needed.slice(at, 1), self.column))
            except BadRecord as fault:
                found.append(b"")
                faults[at] = f"{self.name}, row {first_row + at}: {fault}"
        return Block(packed(found), take, faults)

    def _take(self, batch: Any, chosen: Places, verdicts: Verdicts | None) -> Any:
        taken = batch.take(chosen)
        if verdicts is None or not self.layout.added:
            return taken
        added = self.labels.take(verdicts.labels[chosen]), _arrow().array(verdicts.scores[chosen])
        schema = self.header_with_added.schema
        return _arrow().RecordBatch.from_arrays([*taken.columns, *added], schema=schema)


def _texts_at(values: Any, column: str) -> Packed | None:
    """None unless `column` leads through structs to strings, all of them there and valid."""
    arrow = _arrow()
    if column:
        is_struct = arrow.types.is_struct(values.type)
        for at, rest in steps_into(column, [f.name for f in values.type] if is_struct else []):
            return _texts_at(values.flatten()[at], rest)
        return None
    kind = values.type.value_type if arrow.types.is_dictionary(values.type) else values.type
    if values.null_count or str(kind) not in ("string", "large_string", "string_view"):
        return None
    try:
        strings = values.cast(arrow.large_string())
        strings.validate(full=True)
    except (ValueError, NotImplementedError):
        return None
    _, offsets, data = strings.buffers()
    places = np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)
    return Packed(np.frombuffer(data or b"", np.uint8), places)


def _text_of_row(row: Any, column: str) -> bytes:
    try:
        return text_in(row.to_pylist()[0], column)
    except UnicodeDecodeError:
        raise BadRecord("its text is not valid UTF-8.") from None


class ParquetSink:
    """Gathers blocks into row groups, and compresses them as the first shard was."""

    def __init__(self, stream: Any, name: str) -> None:
        self.stream, self.name, self.batches, self.size = stream, name, list[Any](), 0
        self.writer: Any = None

    def begin(self, header: Header, name: str) -> None:
        if self.writer is None:
            self.writer = _arrow(".parquet").ParquetWriter(
                self.stream, header.schema, compression=header.compression
            )
        elif not header.schema.equals(self.writer.schema):
            raise other_columns(name, self.name)

    def prepare(self, records: Any) -> Any:
        return records

    def write(self, prepared: Any) -> None:
        if prepared.num_rows:
            self.batches.append(prepared)
            self.size += prepared.nbytes
        if self.size >= _ROW_GROUP_BYTES:
            self._write_row_group()

    def close(self) -> None:
        if self.batches:
            self._write_row_group()
        if self.writer is not None:
            self.writer.close()

    def _write_row_group(self) -> None:
        batches, self.batches, self.size = self.batches, [], 0
        self.writer.write_table(_arrow().Table.from_batches(batches))
