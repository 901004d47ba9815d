"""Telling a word2vec or GloVe file's layout from its first bytes, and naming what breaks it."""

import codecs
import re
from collections import Counter
from dataclasses import dataclass

from wordkiln.errors import FormatError, LimitError
from wordkiln.io.atomic import PathLike
from wordkiln.limits import MAX_VECTOR_SIZE

SAMPLE_BYTES = 1 << 20  # holds a whole row of the largest size

NUMBER = re.compile(rb"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_LIKE_NUMBER = re.compile(rb"[-+]?([.,]?\d[\d.,]*([eE][-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_FRACTION = re.compile(rb"[-+]?\d*\.\d+([eE][-+]?\d+)?")
_HEADER = re.compile(rb"\s*(\d{1,30})[ \t]+(\d{1,30})[ \t]*(\r*\n|\r|\Z)")
_FIRST_FIELD = re.compile(rb"^[ \t]*[^ \t]*")
_UNREADABLE = re.compile("[\0-\x08\x0e-\x1f\ufffd]")
_SAMPLE_LINES = 30
_READ_BYTES = 1 << 17


@dataclass(frozen=True)
class Layout:
    width: int
    count: int | None  # what the header claims
    binary: bool
    start: int  # of the first row
    line_end: bytes


def sniff(path: PathLike, sample: bytes, binary: bool | None = None) -> Layout:
    """`binary` says what the rows are, where the sample is not to decide."""
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise FormatError(f"{path} is UTF-16 text. Save it as UTF-8.")
    start = len(codecs.BOM_UTF8) * sample.startswith(codecs.BOM_UTF8)
    if not sample[start:].strip():
        raise FormatError(f"{path} is empty.")
    header = _HEADER.match(sample, start)
    start = header.end() if header else start
    line_end = b"\r" if b"\n" not in sample and b"\r" in sample else b"\n"
    lines = sample[start:].lstrip(b"\r\n").split(line_end, _SAMPLE_LINES)
    if len(lines) > _SAMPLE_LINES or (len(lines) > 1 and len(sample) >= SAMPLE_BYTES):
        lines.pop()  # not a whole line
    widths = [_numbers_at_end(line) for line in lines if line.strip()]
    is_text = 2 * sum(map(bool, widths)) > len(widths)
    if header:
        count, width = int(header[1]), int(header[2])
    elif binary:
        raise FormatError(f"{path} has no header, which word2vec's binary needs. Is it text?")
    elif is_text:
        count, width = None, Counter(filter(None, widths)).most_common(1)[0][0]
        fractions = sum(bool(_FRACTION.fullmatch(_fields(line)[0])) for line in lines)
        if 2 * fractions > len(widths) > 1:
            raise FormatError(
                f"The lines of {path} start with numbers, not with keys. Use KeyedVectors(keys, "
                "numpy.loadtxt(path)). If those are the keys, add a first line with the number of "
                "rows and of dimensions."
            )
    else:
        raise FormatError(
            f"{path} is in no known format of vectors: it starts with {sample[:40]!r}. In a text "
            "file, each line is a key and its numbers, without quotes, and with spaces or tabs "
            "(not commas or semicolons) between them. GloVe's raw binary needs its vocab.txt "
            "beside it."
        )
    if not width:
        raise FormatError(f"{path}: the header gives 0 dimensions.")
    if width > MAX_VECTOR_SIZE:
        raise LimitError(f"{path}: {width:,} dimensions is past the limit of {MAX_VECTOR_SIZE:,}.")
    if binary is None:
        binary = not (is_text or _is_readable(sample[start : start + _READ_BYTES]))
    return Layout(width, count, binary, start, line_end)


def _is_readable(rows: bytes) -> bool:
    """Whether most of what follows the keys is text, numbers or not. Raw floats never are."""
    values = [_FIRST_FIELD.sub(b"", line) for line in rows.splitlines()]
    decoded = [part.decode("utf-8", "replace") for part in values]
    return 2 * sum(len(part) for part in decoded if not _UNREADABLE.search(part)) > sum(
        map(len, decoded)
    )


def _fields(line: bytes) -> list[bytes]:
    return re.split(rb"[ \t]+", line.strip(b" \t\r"))


def _numbers_at_end(line: bytes) -> int:
    values = _fields(line)[:0:-1]
    return next((n for n, v in enumerate(values) if not _LIKE_NUMBER.fullmatch(v)), len(values))


def bad_line(path: PathLike, number: int, line: bytes, width: int) -> FormatError:
    """Why a line is not a key and `width` finite numbers."""
    values = _fields(line)[1:]
    wrong = [v for v in values[-width:] if not NUMBER.fullmatch(v) or abs(float(v)) > 3.4028235e38]
    if _UNREADABLE.search(b"".join(values).decode("latin-1")):
        reason = "it is not text. If the file is word2vec's binary, pass binary=True"
    elif len(values) < width and not wrong:
        reason = (
            f"it has {len(values)} value{'s' * (len(values) != 1)}, and a row needs {width}. "
            "The file may be cut short; complete the line, or remove it"
        )
    elif not wrong:
        reason = (
            f"it has {len(values)} values, and a row needs {width}. Correct the line; if its key "
            "ends with a number, join the key's parts with _"
        )
    else:
        reason = repr(wrong[0][:40].decode("utf-8", "replace"))
        if b"," in wrong[0].strip(b",") and _LIKE_NUMBER.fullmatch(wrong[0]):
            reason += " has a decimal comma. Write numbers with a point"
        else:
            reason += " is not a finite float32 number. A row is a key and plain numbers"
    return FormatError(f"{path}, line {number}: {reason}.")
