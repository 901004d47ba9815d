"""Reading a file as UTF-8, with "\\n" for every line end.

A lone carriage return ends a line only in a file whose lines end so, as on an old Mac. In any other
file it is a space within its line.

An `encoding` of None means UTF-8, for callers whose users have no option to name another.
"""

import codecs
import os
import re
import stat
import threading
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from wordkiln.errors import OptionError, OptionTypeError, ReadError, file_error
from wordkiln.io.streams import COMPRESSIONS, Member, damaged, is_packed, reading

File = Path | Member | IO[Any]
Line = tuple[int, str]  # its number from 1, and its text without the end

BLOCK_BYTES = 1 << 18
HEAD_BYTES = 1 << 16  # which tell how the lines of a file end


def checked_encoding(encoding: object) -> str:
    if not isinstance(encoding, str):
        raise OptionTypeError(f'encoding must be a name such as "utf-8", not {encoding!r}.')
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise OptionError(
            f'encoding={encoding!r} is unknown. Use a name such as "utf-8" or "latin-1".'
        ) from None
    return encoding


def is_utf8(encoding: str | None) -> bool:
    return encoding is None or codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def name_of(file: File) -> str:
    name = file if isinstance(file, Path) else getattr(file, "name", None)
    return str(name) if name and isinstance(name, str | Path) else "the stream"


def _shrunk(file: File) -> ReadError:
    return ReadError(
        f"{name_of(file)} became shorter while it was being read. Read it again when nothing "
        "writes to it."
    )


class PlainFile:
    """A file of which any thread can read any part. It closes when it is no longer in use."""

    def __init__(self, path: Path, size: int) -> None:
        self.path, self.size, self._descriptor = path, size, -1
        self._descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        self._lock = threading.Lock()
        self.is_small = size <= BLOCK_BYTES
        self.start = self.read(0, size if self.is_small else min(size, HEAD_BYTES))

    @classmethod
    def of(cls, file: File) -> "PlainFile | None":
        """None for a stream, a pipe, an archive, or a file that needs more than decoding."""
        if isinstance(file, Path) and not file.name.lower().endswith(COMPRESSIONS):
            with suppress(OSError):
                if stat.S_ISREG((status := os.stat(file)).st_mode) and status.st_size:
                    plain = cls(file, status.st_size)
                    return plain if is_plain(plain.start) else None
        return None

    def read(self, start: int, stop: int) -> bytes:
        try:
            if hasattr(os, "pread"):
                data = os.pread(self._descriptor, stop - start, start)
            else:
                with self._lock:
                    os.lseek(self._descriptor, start, os.SEEK_SET)
                    data = os.read(self._descriptor, stop - start)
        except OSError as error:
            raise file_error("read", self.path, error) from error
        if len(data) < min(stop, self.size) - start:
            raise _shrunk(self.path)
        return data

    def __del__(self, close: Any = os.close) -> None:  # `os` may be gone when Python exits
        if self._descriptor >= 0:
            close(self._descriptor)


def _size(stream: Any) -> int:
    with suppress(AttributeError, OSError, ValueError):  # not every stream has a file behind it
        status = os.fstat(stream.fileno())
        return status.st_size if stat.S_ISREG(status.st_mode) else 0
    return 0


def _read_to_end(file: File, stream: Any) -> Iterator[bytes | str]:
    size = _size(stream)
    while block := stream.read(BLOCK_BYTES):
        yield block
    # A file that is being replaced may have grown again, but reading ended too early.
    if size and (_size(stream) < size or (type(stream) is BufferedReader and stream.tell() < size)):
        raise _shrunk(file)


def _raw_blocks(file: File) -> Iterator[bytes | str]:
    if not isinstance(file, Path | Member):
        yield from _read_to_end(file, file)
        return
    with reading(file) as stream:
        if type(stream) is BufferedReader and file.name.lower().endswith(COMPRESSIONS):
            raise damaged(name_of(file), "it is not compressed as its ending says")
        yield from _read_to_end(file, stream)


def _as_utf8(file: File, encoding: str | None) -> Iterator[bytes]:
    """UTF-8 passes through unchecked. Of another encoding, all before a fault comes first."""
    decoder = None if is_utf8(encoding) else codecs.getincrementaldecoder(str(encoding))()
    for block in _raw_blocks(file):
        if isinstance(block, str):
            yield block.encode("utf-8", "surrogatepass")
        elif not decoder:
            yield block
        else:
            state = decoder.getstate()
            try:
                yield decoder.decode(block).encode()
            except UnicodeError:
                decoder.setstate(state)
                yield from (decoder.decode(bytes([byte])).encode() for byte in block)
    if decoder:
        yield decoder.decode(b"", True).encode()


def _undecodable(file: File, line: int, encoding: str | None) -> ReadError:
    where = f"{name_of(file)}, line {line}"
    if own := getattr(file, "encoding", None):  # it was opened as text, which is decoded ahead
        advice = 'Open it with another encoding= (for example "latin-1").'
        return ReadError(f"{where} or later: not valid {own}. {advice}")
    advice = (
        'Give its encoding=, as in Corpus(path, encoding="latin-1").'
        if encoding
        else "Save it as UTF-8."
    )
    return ReadError(f"{where}: not valid {'UTF-8' if is_utf8(encoding) else encoding}. {advice}")


def _not_text(file: File, line: int, encoding: str | None) -> ReadError:
    advice = 'give its encoding=, as in Corpus(path, encoding="utf-16") or "utf-16-le"'
    return ReadError(
        f"{name_of(file)}, line {line}: NUL bytes, so it is UTF-16 or not text. "
        f"If it is text, {advice if encoding else 'save it as UTF-8'}."
    )


def is_plain(head: bytes) -> bool:
    """Whether a file that starts so can be cut into its lines at any "\\n"."""
    return not (is_packed(head) or _returns_end_lines(head, False))


def _returns_end_lines(head: bytes, is_table: bool) -> bool:
    """A table's header decides, since its cells may hold any number of other line ends."""
    if b"\r" not in (head := head[:HEAD_BYTES]):
        return False
    head = re.sub(rb"\r+\n", b"\n", head)
    if is_table:
        return b"\r" in head.partition(b"\n")[0]
    return head.count(b"\r") > 20 * head.count(b"\n")


def _with_newlines(block: bytes, returns_end_lines: bool) -> bytes:
    for _ in range(2):  # Python's csv module can write "\r\r\n" on Windows
        block = block.replace(b"\r\n", b"\n") if b"\r" in block else block
    return block.replace(b"\r", b"\n" if returns_end_lines else b" ")


def blocks(
    file: File, encoding: str | None = None, *, is_table: bool = False
) -> Iterator[tuple[int, bytes]]:
    """Blocks of UTF-8, not yet validated, each with the number of the line that it starts in."""
    line, head, parts = 1, bytearray(), _as_utf8(file, encoding)
    try:
        while len(head) < HEAD_BYTES and (part := next(parts, None)) is not None:
            head += part
        returns_end_lines = _returns_end_lines(first := bytes(head), is_table)
        head, held = bytearray(), b""
        for part in chain([first.removeprefix(codecs.BOM_UTF8)], parts):
            # Only the next part tells whether a return at the end of this one is alone.
            block = (part := held + part).rstrip(b"\r")
            held = part[len(block) :]
            block = _with_newlines(block, returns_end_lines)
            if (nul := block.find(0)) >= 0:
                raise _not_text(file, line + block.count(b"\n", 0, nul), encoding)
            yield line, block
            line += _count_lines(block)
        if held and returns_end_lines:
            yield line, b"\n" * len(held)
    except UnicodeError as error:
        line += _with_newlines(bytes(head), _returns_end_lines(bytes(head), is_table)).count(b"\n")
        raise _undecodable(file, line, encoding) from error


def _count_lines(block: bytes) -> int:
    if len(block) < 4096:
        return block.count(b"\n")
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # five times as fast


def lines(file: File, encoding: str | None = None, *, is_table: bool = False) -> Iterator[Line]:
    number = 0
    unfinished: list[bytes] = []
    for _, block in blocks(file, encoding, is_table=is_table):
        *finished, rest = block.split(b"\n")
        if finished:
            finished[0], unfinished = b"".join([*unfinished, finished[0]]), []
        unfinished.append(rest)
        for line in finished:
            number += 1
            yield number, decoded(file, number, line, encoding)
    if last := b"".join(unfinished):
        yield number + 1, decoded(file, number + 1, last, encoding)


def decoded(file: File, number: int, line: bytes, encoding: str | None) -> str:
    """A line of UTF-8. `encoding` is what the file was read as."""
    if 0 in line:
        raise _not_text(file, number, encoding)
    try:
        return line.decode()
    except UnicodeDecodeError as error:
        raise _undecodable(file, number, encoding) from error
