"""Large files of short cells, such as ids and numbers, whose header and separator are unknown."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import ReadError, warn
from wordkiln.io.records import Cells
from wordkiln.io.tables import EXCEL_HINT, LINES_TO_SEARCH, layout_of, quoted_rows, split_line
from wordkiln.io.text import File, Line, blocks, decoded, name_of

_BLANK = re.compile(r'[\s,;|"\x1a]*')
_COMMENT = re.compile(r"\s*[#%](?!\w)")
_HASHTAG = re.compile(r"\s*[#%]\w")  # a comment too, unless the cells are often spelt so
_NUMBER = re.compile(r"(?i)[-+]?((\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?|inf|nan?|n/a|null|none)")
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+.*")
_SPECIAL_BYTES = b'"#%{\x1a'  # a block that has one is read line by line
_MOST_TITLE_ROWS = 20


class PlainBlock(NamedTuple):
    """Whole lines, each with one bare cell for each column."""

    first_line: int
    text: bytes
    starts: NDArray[np.int64]  # [line, column]
    ends: NDArray[np.int64]


class SeparatedFile:
    """Reads the start of a file at once, to find the separator and the header below any title.

    Lines that start with # or % are comments.

    Args:
        is_header: Says whether cells are the headings.
        header: Whether there is a header that `is_header` does not know. None looks for one.
        rewrite: Changes each line before it is split. It must leave a line without "{" as it is.
    """

    def __init__(
        self,
        file: File,
        encoding: str | None,
        is_header: Callable[[list[str]], bool],
        header: bool | None = None,
        rewrite: Callable[[str], str] = str,
    ) -> None:
        self.name = name_of(file)
        self._file, self._encoding, self._rewrite = file, encoding, rewrite
        self._has_hashtags, self._has_warned = True, False
        self._blocks = _whole_lines(file, encoding)
        head = self._read_head()
        self.separator = layout_of(head, "\t;|, ", 2)[0]
        if any(is_header([line.strip(' "')]) for _, line in head[:1]):
            self.separator = "\t"  # it is the only column, so commas and spaces are within cells
        rows = [(number, self._cells(line)) for number, line in head]
        widths = Counter(len(cells) for _, cells in rows)
        self.width = max(widths, key=lambda width: (widths[width], width), default=0)
        start, self.headings = self._find_data([cells for _, cells in rows], is_header, header)
        #: The first rows below the header.
        self.head = [cells for _, cells in rows[start:]]
        self._first_line = rows[start][0] if self.head else float("inf")

    def _read_head(self) -> list[Line]:
        """The first lines that hold cells. Their blocks are put back."""
        taken: list[tuple[int, bytes]] = []
        head: list[Line] = []
        is_matrix_market = False
        for block in self._blocks:
            taken.append(block)
            is_matrix_market |= block[1].startswith(b"%%MatrixMarket")
            for line in self._lines([block]):
                head += [line] * bool(line[1])
                if len(head) == LINES_TO_SEARCH:
                    break
            if len(head) == LINES_TO_SEARCH:
                break
        self._blocks = chain(taken, self._blocks)
        tagged = [line for line in head if _HASHTAG.match(line[1])]
        self._has_hashtags = 2 * len(tagged) > len(head) + 1 or any(
            re.search(r'\S[ \t,;|]+"?[#%]\w', line) for _, line in head if (_, line) not in tagged
        )
        head = head if self._has_hashtags else [line for line in head if line not in tagged]
        return head[is_matrix_market:]  # its first row holds the size of the matrix

    def _find_data(
        self, rows: list[list[str]], is_header: Callable[[list[str]], bool], header: bool | None
    ) -> tuple[int, list[str] | None]:
        """The position of the first row of data, and the headings if there are any."""
        top = rows[:_MOST_TITLE_ROWS]
        full = [at for at, row in enumerate(top) if len(row) == self.width and any(row[1:] or row)]
        if named := [at for at in full if is_header(rows[at])]:
            return named[0] + 1, rows[named[0]]
        if header is False or not full:
            return 0, None
        # What follows a title or a header differs from it: some column holds only numbers.
        start = next((at for at in full if any(map(_is_numeric, rows[at]))), 0)
        below = [row for row in rows[start:] if len(row) == self.width and row not in rows[:start]]
        columns = zip(*below, strict=True)
        numeric = [10 * sum(map(_is_numeric, cells)) >= 9 * len(cells) for cells in columns]
        above = [at for at in full if at < start]
        if above and any(numeric) and all(rows[above[-1]][1:]):
            cells = set(chain.from_iterable(below))
            if cells.isdisjoint(filter(None, rows[above[-1]])):
                return above[-1] + 1, rows[above[-1]]
        # pandas leaves the heading of its index empty.
        first, *others = rows[full[0] :]
        is_indexed = not first[0] and [row[0] for row in others[:2]] == ["0", "1"][: len(others)]
        if header or is_indexed:
            return full[0] + 1, first
        is_title = any(numeric[:1]) and not any(map(_is_numeric, chain(*rows[:start])))
        return start if is_title else 0, None

    def plain_blocks(self) -> Iterator[PlainBlock]:
        """The data for as long as it is regular, without a step for each line in Python."""
        for number, text in self._blocks:
            if number < self._first_line:
                skipped = int(min(self._first_line - number, text.count(b"\n")))
                number, text = number + skipped, text.split(b"\n", skipped)[-1]
            if text and not (block := self._as_plain(number, text)):
                self._blocks = chain([(number, text)], self._blocks)
                return
            if text and block:
                yield block

    def _as_plain(self, number: int, text: bytes) -> PlainBlock | None:
        if any(byte in text for byte in _SPECIAL_BYTES) or not (text.isascii() or _is_bare(text)):
            return None
        if self.headings and self.separator.join(self.headings).encode() in text:
            return None
        data = np.frombuffer(text, np.uint8)
        ends = np.flatnonzero((data == ord(self.separator)) | (data == ord("\n")))
        if len(ends) != self.width * text.count(b"\n"):
            return None
        starts = np.append(0, ends[:-1] + 1)
        is_regular = (
            (data[ends[self.width - 1 :: self.width]] == ord("\n")).all()
            and (ends > starts).all()
            and min(data[starts].min(), data[ends - 1].min()) > ord(" ")
            and (self.separator == "\t" or b"\t" not in text)
        )
        shape = -1, self.width
        if not is_regular:
            return None
        return PlainBlock(number, text, starts.reshape(shape), ends.reshape(shape))

    def rows(self, positions: Sequence[int] | None = None) -> Cells:
        """The rows that `plain_blocks` has not given: their cells at `positions`, or all.

        A cell that is empty or lacking is None. ReadError is raised for a row with too many.
        """
        lines = (line for line in self._lines(self._blocks) if line[0] >= self._first_line)
        rows = (
            ((number, self._cells(line)) for number, line in lines)
            if self.separator == " "
            else quoted_rows(self.name, lines, self.separator, self.width)
        )
        for number, row in rows:
            row = [cell.strip() for cell in row]
            if not any(row) or row == self.headings:  # files that were joined repeat the header
                continue
            if positions is None:
                yield number, row
                continue
            if any(row[self.width :]):
                raise ReadError(
                    f"{self.name}, line {number} has {len(row)} cells, and most lines have "
                    f"{self.width}. Give every line the same columns, and put quotes around a "
                    f"name that holds {self.separator!r}."
                )
            yield number, [row[at] or None if at < len(row) else None for at in positions]

    def _cells(self, line: str) -> list[str]:
        if self.separator != " ":
            return [cell.strip() for cell in split_line(line, self.separator)]
        if '"' not in line and " # " not in line:
            return line.split()
        found = re.findall(r'"([^"]*)"(?!\S)|#\s.*|(\S+)', line)
        return [quoted or bare for quoted, bare in found if quoted or bare]

    def _lines(
        self, source: Iterator[tuple[int, bytes]] | list[tuple[int, bytes]]
    ) -> Iterator[Line]:
        """A line that holds no cells is empty. It stays, as it may lie within a quoted cell."""
        for first, text in source:
            for number, raw in enumerate(text.split(b"\n")[:-1], first):
                line = decoded(self._file, number, raw, self._encoding).lstrip("\ufeff")
                is_skipped = not line[:1].isalnum() and self._is_skipped(number, line)
                if is_skipped or (line.startswith("sep=") and EXCEL_HINT.fullmatch(line)):
                    line = ""
                yield number, self._rewrite(line) if "{" in line else line.removesuffix("\x1a")

    def _is_skipped(self, number: int, line: str) -> bool:
        if self._has_hashtags or not _HASHTAG.match(line):
            return bool(_COMMENT.match(line) or _BLANK.fullmatch(line))
        could_be_data = number > self._first_line and not _is_numeric(self.head[0][0])
        if could_be_data and len(self._cells(line)) == self.width and not self._has_warned:
            self._has_warned = True
            warn(
                f"{self.name}, line {number} is taken for a comment, as are others like it. "
                f"If {self._cells(line)[0]!r} is a name, put it in quotes."
            )
        return True


def _is_numeric(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _DATE.fullmatch(cell))


def _is_bare(text: bytes) -> bool:
    """Whether the text is valid UTF-8 with no byte order mark and no unusual space."""
    try:
        return not re.search(r"[^\S \t\n]|\ufeff", text.decode())
    except UnicodeDecodeError:
        return False


def _whole_lines(file: File, encoding: str | None) -> Iterator[tuple[int, bytes]]:
    """Blocks that end with a line, each with the number of its first."""
    number, unfinished = 1, list[bytes]()
    for start, block in blocks(file, encoding, is_table=True):
        finished, end, rest = block.rpartition(b"\n")
        if end:
            yield start, b"".join([*unfinished, finished, end])
            number, unfinished = start + block.count(b"\n"), []
        unfinished.append(rest)
    if last := b"".join(unfinished):
        yield number, last + b"\n"
