"""Making blocks for the `Builder` out of files and strings, and saying where one is at fault."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate

from wordkiln.data.encoding.builder import Block, Builder, long_token
from wordkiln.data.sources.mistakes import refuse_table, warn_of_saved_lists
from wordkiln.data.sources.texts import Place, file_place
from wordkiln.data.tokenizers import NAMED
from wordkiln.errors import LimitError
from wordkiln.io.text import HEAD_BYTES, File, PlainFile, blocks, decoded, is_utf8, name_of
from wordkiln.limits import MAX_CHUNK_BYTES, MAX_TOKEN_BYTES

BLOCK_BYTES = 1 << 19

_SPACES = b"\n \t\r\v\f"
_CUT = re.compile(b"[%s]" % _SPACES)
_MOST_GROWTH = 4  # of a token's bytes, by lower case and by Unicode's normal form


def _no_spaces(where: str) -> LimitError:
    return LimitError(
        f"{where}: text without whitespace is past the limit of {MAX_CHUNK_BYTES:,} bytes, and a "
        f"token may have {MAX_TOKEN_BYTES:,}. Remove it, or give Corpus a tokenizer= that cuts it."
    )


def _whole_chunks(parts: Iterable[tuple[int, bytes]], place: Place) -> Iterator[tuple[int, bytes]]:
    """The same numbered parts, but cut at whitespace."""
    first, last, rest = 1, b"", bytearray()
    for number, part in parts:
        cut = 0
        for space in _SPACES:
            cut = max(cut, part.rfind(space, cut) + 1)
        if cut:
            first, last = number, b"".join((rest, memoryview(part)[:cut]))
            yield first, last
            rest.clear()
        rest += part[cut:]
        if len(rest) > MAX_CHUNK_BYTES:
            raise _no_spaces(place(number))
    if rest:
        yield first + last.count(b"\n"), bytes(rest)


def _long_token_in(text: str, tokenizer: str) -> str | None:
    tokens = NAMED[tokenizer](text) if len(_utf8(text)) * _MOST_GROWTH > MAX_TOKEN_BYTES else []
    return next((token for token in tokens if len(_utf8(token)) > MAX_TOKEN_BYTES), None)


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


class FileBlocks:
    """Adds text files. Small ones share a block, and threads read the parts of a large one."""

    def __init__(self, builder: Builder, tokenizer: str, encoding: str) -> None:
        self._builder, self._tokenizer, self._encoding = builder, tokenizer, encoding
        self._is_utf8, self._inspected = is_utf8(encoding), False
        self._waiting: list[tuple[File, int, bytes]] = []  # each with the number of its first line
        self._last_parts: list[int] = []  # which of those end a file
        self._size = 0

    def add(self, file: File) -> None:
        plain = PlainFile.of(file) if self._is_utf8 else None
        if plain is None:
            for line, data in _whole_chunks(blocks(file, self._encoding), file_place(file)):
                self._gather(file, line, data)
        elif plain.is_small:
            self._gather(file, 1, plain.start.removeprefix(codecs.BOM_UTF8))
        else:
            self._add_in_parts(plain)
        self._last_parts.append(len(self._waiting))
        self._waiting.append((file, 1, b"\n"))

    def _gather(self, file: File, line: int, data: bytes) -> None:
        self._inspect(file, data)
        self._waiting.append((file, line, data))
        self._size += len(data)
        if self._size >= BLOCK_BYTES:
            self.flush()

    def _inspect(self, file: File, start: bytes) -> None:
        if not self._inspected:
            self._inspected = True
            head = start[:HEAD_BYTES].decode("utf-8-sig", "ignore").split("\n", 20)[:20]
            warn_of_saved_lists(head)
            if self._tokenizer == "words":
                refuse_table(name_of(file), head)

    def flush(self) -> None:
        if not (waiting := self._waiting):
            return
        counted = waiting[: self._last_parts[-1] + 1] if self._last_parts else []
        lines = list(accumulate(data.count(b"\n") for _, _, data in counted))
        ends = [lines[part] - 1 for part in self._last_parts]
        self._waiting, self._last_parts, self._size = [], [], 0

        def report_fault() -> None:
            for file, line, data in waiting:
                self._report_fault(file, partial(int, line), data)

        text = b"".join([data for _, _, data in waiting])
        block = Block(len(text), lambda: text, report_fault, True, ends)
        self._builder.add_text(block, self._tokenizer)

    def _add_in_parts(self, file: PlainFile) -> None:
        self.flush()
        self._inspect(file.path, file.start)
        start = len(codecs.BOM_UTF8) if file.start.startswith(codecs.BOM_UTF8) else 0
        while start < file.size:
            stop = self._next_cut(file, start + BLOCK_BYTES)
            read = partial(file.read, start, stop)

            def report_fault(start: int = start, read: Callable[[], bytes] = read) -> None:
                self._report_fault(file.path, partial(_line_at, file, start), read())

            self._builder.add_text(Block(stop - start, read, report_fault, True), self._tokenizer)
            start = stop

    def _next_cut(self, file: PlainFile, start: int) -> int:
        """The place after the next whitespace, or the end of the file."""
        size = 256
        while start < file.size:
            stop = min(start + size, file.size)
            if found := _CUT.search(data := file.read(start, stop)):
                return start + found.end()
            if size > MAX_CHUNK_BYTES:
                self._report_fault(file.path, partial(_line_at, file, start), bytes(0 in data))
                raise _no_spaces(file_place(file.path)(_line_at(file, start)))
            if stop == file.size:
                break
            size = min(16 * size, MAX_CHUNK_BYTES + 1)
        return file.size

    def _report_fault(self, file: File, first_line: Callable[[], int], data: bytes) -> None:
        """`first_line` may have to read the file up to here, so it is called only for a fault."""
        for offset, line in enumerate(data.split(b"\n")):
            text = line.decode(errors="replace")
            token = _long_token_in(text, self._tokenizer)
            if token or 0 in line or _utf8(text) != line:
                number = first_line() + offset
                decoded(file, number, line, self._encoding)
                raise LimitError(f"{file_place(file)(number)}: {long_token(token)}") from None


def _line_at(file: PlainFile, position: int) -> int:
    """The number of the line that holds the byte."""
    starts = range(0, position, BLOCK_BYTES)
    return 1 + sum(file.read(at, min(at + BLOCK_BYTES, position)).count(b"\n") for at in starts)


class StringBlocks:
    """Gathers short texts into blocks, a line for each, so that C can cut them."""

    def __init__(self, builder: Builder, tokenizer: str, place: Place) -> None:
        self._builder, self._tokenizer, self._place = builder, tokenizer, place
        self.waiting: list[str] = []
        self._numbers: list[int] = []
        self._size = 0

    def add(self, number: int, text: str) -> None:
        if len(text) > BLOCK_BYTES:
            self.flush()
            starts = range(0, len(text), BLOCK_BYTES)
            parts = (
                (number, _utf8(text[at : at + BLOCK_BYTES].replace("\n", " "))) for at in starts
            )
            for _, data in _whole_chunks(parts, self._place):
                self._add_block(data, [number])
            text = ""  # its line ends the document
        self.waiting.append(text.replace("\n", " "))
        self._numbers.append(number)
        self._size += len(text) + 1
        if self._size >= BLOCK_BYTES:
            self.flush()

    def flush(self) -> None:
        if self.waiting:
            self._add_block(_utf8("\n".join([*self.waiting, ""])), self._numbers)
            self.waiting, self._numbers, self._size = [], [], 0

    def _add_block(self, data: bytes, numbers: list[int]) -> None:
        def report_fault() -> None:
            texts = data.decode(errors="surrogatepass").split("\n")
            for number, text in zip(numbers, texts, strict=False):
                if token := _long_token_in(text, self._tokenizer):
                    raise LimitError(f"{self._place(number)}: {long_token(token)}") from None

        block = Block(len(data), lambda: data, report_fault, False, slice(None))
        self._builder.add_text(block, self._tokenizer)
