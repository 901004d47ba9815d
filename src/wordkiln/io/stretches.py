"""Reading some stretches of a plain text file, so that several readers get each line once."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from io import BufferedReader, RawIOBase
from pathlib import Path
from typing import Any

from wordkiln.errors import file_error
from wordkiln.io.streams import Member
from wordkiln.io.text import HEAD_BYTES, is_plain

Stretch = tuple[int, int]  # of bytes. It stands for the lines that start within it

_LINE_END, _SPACE = re.compile(rb"\n"), re.compile(rb"[ \t\n\r]")
_LONG_LINE = 1 << 16
_BLOCK = 1 << 18


def _open(file: Path | Member) -> Any:
    try:
        return file.open("rb") if isinstance(file, Path) else file.open()
    except OSError as error:
        raise file_error("read", file, error) if isinstance(file, Path) else error from error


def survey(file: Path | Member) -> tuple[int, bool]:
    """The file's size, or 0 if a server does not tell; and whether it can be read in stretches."""
    with _open(file) as stream:
        head = stream.read(HEAD_BYTES)
        return (stream.seek(0, 2), is_plain(head)) if stream.seekable() else (0, False)


def stretches_of(file: Path | Member, stretches: Sequence[Stretch], whole_lines: bool) -> Member:
    """Without `whole_lines`, a very long line is cut between words, as text8's must be."""
    name = f"{file if isinstance(file, Path) else file.name} (one replica's part)"
    return Member(name, partial(_reader, file, stretches, whole_lines))


def _reader(file: Path | Member, stretches: Sequence[Stretch], whole_lines: bool) -> BufferedReader:
    def blocks() -> Iterator[bytes]:
        with _open(file) as stream:
            for stretch in stretches:
                start, stop = (_cut(stream, place, whole_lines) for place in stretch)
                stream.seek(start)
                while block := stream.read(max(0, min(_BLOCK, stop - stream.tell()))):
                    yield block
                yield b"\n"

    return BufferedReader(_Blocks(blocks()), _BLOCK)


def _cut(stream: Any, place: int, whole_lines: bool) -> int:
    """The start of the first line at or after `place`. It never falls as `place` rises."""
    if not place:
        return 0
    line_start = _after(stream, _LINE_END, place - 1, math.inf if whole_lines else _LONG_LINE)
    return line_start or _after(stream, _SPACE, place - 1, math.inf)


def _after(stream: Any, pattern: re.Pattern[bytes], start: int, reach: float) -> int:
    """The place after the next match, or the file's end; or 0 if neither is within reach."""
    position: int = stream.seek(start)
    while (left := start + reach - position) > 0:
        block = stream.read(int(min(left, 1 << 12)))
        if (found := pattern.search(block)) or not block:
            return position + (found.end() if found else 0)
        position += len(block)
    return 0


class _Blocks(RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = blocks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
