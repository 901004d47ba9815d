"""Our own file: safetensors, with one JSON entry of metadata. See docs/file-format.md."""

import io
import json
import math
import os
import threading
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase, BufferedReader
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from wordkiln.errors import FormatError
from wordkiln.io.atomic import PathLike, replacing
from wordkiln.io.cache import verified_once
from wordkiln.io.streams import reading, split_member, writing
from wordkiln.runtime.checks import flag
from wordkiln.runtime.memory import memory_errors, memory_limit, require_memory
from wordkiln.runtime.threads import Pool

FORMAT_VERSION = 3
LARGEST_READ = 1 << 30  # a larger file is mapped, unless the caller says otherwise
SMALLEST_REMEMBERED = 1 << 25  # a smaller mapped file is verified each time, in milliseconds

_BLOCK_BYTES = 1 << 22  # each has a checksum, so this is a part of the format
_CHECKSUMS = "checksums"
_LONGEST_HEADER = 100_000_000  # as in safetensors
_DTYPES = {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind in "fiu"
    for size in (1, 2, 4, 8)[kind == "f" :]
}

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class KilnFile:
    """An open file. Its arrays are read-only; nothing in it is to be trusted."""

    path: str
    kind: str
    metadata: dict[str, Any]
    arrays: Arrays
    tokenizer: Any = None  # one that the caller gave, to use in place of the saved one

    def damaged(self, reason: str) -> FormatError:
        return _damaged(self.path, reason)

    def array(self, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
        """The array `name`, which must have this type and shape. None stands for any length."""
        if name not in self.arrays:
            raise self.damaged(f"it has no array {name!r}")
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        if array.dtype != dtype or not fits:
            raise self.damaged(f"its array {name!r} is {array.dtype} of shape {array.shape}")
        return array

    def integers(self, name: str, *shape: int | None) -> NDArray[np.int64]:
        """As `array`, for one of int64 that may have been `narrowed`."""
        found = self.arrays[name].dtype if name in self.arrays else None
        dtype = found if found in (np.uint8, np.uint16, np.uint32) else np.int64
        return self.array(name, dtype, *shape).astype(np.int64, copy=False)

    @contextmanager
    def interpreting(self) -> Iterator[None]:
        """Inside, whatever a missing or ill-typed entry raises becomes a FormatError."""
        with _reported_as_damage(self.path):
            yield


def _damaged(path: str, reason: str) -> FormatError:
    return FormatError(f"{path} is damaged: {reason}. Copy or save it again.")


@contextmanager
def _reported_as_damage(path: str) -> Iterator[None]:
    try:
        yield
    except FormatError:
        raise
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise _damaged(path, f"{type(error).__name__}: {str(error).rstrip('.')}") from error


def narrowed(integers: NDArray[np.int64]) -> NDArray[Any]:
    """In the smallest type that holds them, for a file that is to be small."""
    if integers.min(initial=0) < 0 or (most := integers.max(initial=0)) >= 2**32:
        return integers
    return integers.astype(np.min_scalar_type(most))


def looks_like_kiln(start: bytes) -> bool:
    """Whether a file that starts with these (at least 10) bytes is in safetensors' layout."""
    return start[4:10] == b'\0\0\0\0{"'


def holds_kiln(path: PathLike) -> bool:
    """False for a folder, and for a pipe too: a look into one would take bytes out of it."""
    if not os.path.isfile(split_member(path)[0]):
        return False
    with reading(path) as stream:
        return looks_like_kiln(stream.read(10))


def _blocks(array: NDArray[Any]) -> Iterator[memoryview]:
    """The array's bytes in C order. Rows with gaps between them are copied a block at a time."""
    row_bytes = array[:1].nbytes
    for start in range(0, array.nbytes, _BLOCK_BYTES):
        first, skipped = divmod(start, row_bytes)
        rows = np.ascontiguousarray(array[first : (start + _BLOCK_BYTES - 1) // row_bytes + 1])
        yield rows.reshape(-1).view(np.uint8)[skipped : skipped + _BLOCK_BYTES].data


# Writing


def write_kiln(
    path: PathLike, kind: str, metadata: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    with replacing(path) as draft, writing(draft, path) as stream:
        _write(stream, kind, metadata, arrays)


def _write(
    stream: BufferedIOBase,
    kind: str,
    metadata: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
) -> None:
    # With the widest types first, every array is aligned.
    names = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name))
    ordered = {name: np.atleast_1d(arrays[name]) for name in names}
    blocks = sum(math.ceil(array.nbytes / _BLOCK_BYTES) for array in ordered.values())
    entry = json.dumps({**metadata, "format_version": FORMAT_VERSION, "kind": kind}, sort_keys=True)
    header: dict[str, Any] = {"__metadata__": {"wordkiln": entry}}
    end = 0
    for name, array in (*ordered.items(), (_CHECKSUMS, np.empty((1 + blocks, 4), np.uint8))):
        dtype = {dtype: code for code, dtype in _DTYPES.items()}[array.dtype]
        offsets = [end, end := end + array.nbytes]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    stream.write(len(text).to_bytes(8, "little") + text)
    checksums = [zlib.crc32(text)]
    for array in ordered.values():
        for block in _blocks(array):
            checksums.append(zlib.crc32(block))
            stream.write(block)
    stream.write(np.array(checksums, "<u4").tobytes())


# Reading


class _Place(NamedTuple):
    start: int
    end: int
    dtype: np.dtype[Any]
    shape: list[int]


def read_kiln(path: PathLike, mmap: bool | None = None, *, verify: bool = False) -> KilnFile:
    """Read or map the file, and verify its checksums. By default only a large file is mapped.

    A large mapped file is verified only the first time, unless `verify` asks for it again. A
    compressed file is always read.
    """
    mmap = None if mmap is None else flag("mmap", mmap)
    with reading(path) as stream:
        if type(stream) is BufferedReader and stream.seekable():
            status = os.fstat(stream.fileno())
            size = status.st_size
            if mmap is None:
                mmap = size > min(LARGEST_READ, memory_limit() / 2)
            if verify or not mmap or size < SMALLEST_REMEMBERED:
                return _read(str(path), stream, size, mmap, verify=True)
            with verified_once(path, status) as is_needed:
                return _read(str(path), stream, size, mmap, verify=is_needed)
        start = stream.read(10)
        return kiln_from_bytes(start + stream.read() if looks_like_kiln(start) else b"", str(path))


def kiln_in_memory(
    kind: str, metadata: Mapping[str, Any], arrays: Mapping[str, Any], name: str = "The pickle"
) -> KilnFile:
    """A file with these contents. Only an array that is not contiguous is copied."""
    _check_version(name, metadata.get("format_version", FORMAT_VERSION))
    views = {
        key: np.require(np.asarray(array), None, ["C", "A"]).view() for key, array in arrays.items()
    }
    for view in views.values():
        view.flags.writeable = False
    return KilnFile(name, kind, dict(metadata), views)


def kiln_from_bytes(data: bytes, name: str = "The pickle") -> KilnFile:
    return _read(name, io.BytesIO(data), len(data), mmap=False, verify=True)


def _read(path: str, stream: BufferedIOBase, size: int, mmap: bool, verify: bool) -> KilnFile:
    if not looks_like_kiln(start := stream.read(10)):
        raise FormatError(
            f"{path} is not a wordkiln file. KeyedVectors.load opens other tools' vectors."
        )
    if (data_start := 8 + int.from_bytes(start[:8], "little")) > min(size, _LONGEST_HEADER):
        raise _damaged(path, "it is cut short")
    text = start[8:] + stream.read(max(0, data_start - 10))
    with _reported_as_damage(path):
        header = json.loads(text)
        metadata = _metadata(path, header.pop("__metadata__", {}).get("wordkiln"))
        places = _places(path, header, size - data_start)
        if mmap:
            data = np.asarray(np.memmap(stream, np.uint8, "r"))[data_start:]
            stream.seek(data_start)
            contents = {name: data[place.start : place.end] for name, place in places.items()}
        else:
            contents = _allocated(path, places)
        found = _checksums(path, contents, stream) if verify else []
        if metadata["format_version"] > 1 or _CHECKSUMS in contents:
            saved = np.frombuffer(contents.pop(_CHECKSUMS).tobytes(), "<u4").tolist()
            for number, (part, checksum) in enumerate([("header", zlib.crc32(text)), *found]):
                if checksum != saved[number]:
                    raise _damaged(path, f"its {part} does not match its checksum")
        arrays = {}
        for name, content in contents.items():
            content.flags.writeable = False
            arrays[name] = content.view(places[name].dtype).reshape(places[name].shape)
            if not arrays[name].flags.aligned:
                raise _damaged(path, f"its array {name!r} is out of place")
        return KilnFile(path, str(metadata["kind"]), metadata, arrays)


def _metadata(path: str, entry: str | None) -> dict[str, Any]:
    if entry is None:
        raise FormatError(f"{path} is a safetensors file, but not one that wordkiln wrote.")
    metadata: dict[str, Any] = json.loads(entry)
    _check_version(path, metadata["format_version"])
    return metadata


def _check_version(path: str, version: object) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise FormatError(
            f"{path} has format version {version}, and this wordkiln reads up to "
            f"{FORMAT_VERSION}. Upgrade wordkiln."
        )


def _places(path: str, header: dict[str, Any], size: int) -> dict[str, _Place]:
    """Where each array lies, in the file's order. Together they must fill its `size` bytes."""
    places, position = {}, 0
    for name, layout in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        start, end = layout["data_offsets"]
        if end > size:
            raise _damaged(path, "it is cut short")
        if start != position or end < start:
            raise _damaged(path, f"its array {name!r} is out of place")
        places[name], position = _Place(start, end, _DTYPES[layout["dtype"]], layout["shape"]), end
    if position != size:
        raise _damaged(path, "it has bytes after its last array")
    return places


def _allocated(path: str, places: dict[str, _Place]) -> Arrays:
    """A buffer for each array, so that one that is not kept is freed."""
    advice = "Pass mmap=True to map the file."
    require_memory(sum(place.end - place.start for place in places.values()), path, advice)
    with memory_errors(f"read {path}", advice):
        return {name: np.empty(place.end - place.start, np.uint8) for name, place in places.items()}


def _checksums(path: str, contents: Arrays, source: BufferedIOBase) -> list[tuple[str, int]]:
    """(part of the file, CRC-32) of each block. The blocks are filled from `source`."""
    blocks = [(name, block) for name, content in contents.items() for block in _blocks(content)]
    waiting, lock, found = enumerate(blocks), threading.Lock(), [0] * len(blocks)

    def check_next(_: object) -> None:
        with lock:  # one thread reads, in order, while the others check
            number, (_, block) = next(waiting)
            if block.readonly:  # Reading a mapped block in place would keep it in memory.
                block = np.empty(len(block), np.uint8).data
            if source.readinto(block) < len(block):
                raise _damaged(path, "it was cut short while it was read")
        found[number] = zlib.crc32(block)

    if sum(len(block) for _, block in blocks) > 4 * _BLOCK_BYTES:
        with Pool(None) as pool:
            pool.map(check_next, blocks)
    else:
        list(map(check_next, blocks))
    named = zip(blocks, found, strict=True)
    return [(f"array {name!r}", crc) for (name, _), crc in named if name != _CHECKSUMS]
