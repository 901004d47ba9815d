"""Tokenizers, and the small helpers that programs take from `gensim.utils`."""

import io
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from wordkiln.compat.gensim._base.storage import SaveLoad
from wordkiln.io.atomic import PathLike, replacing
from wordkiln.io.streams import writing

__all__ = [
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "SaveLoad",
    "deaccent",
    "keep_vocab_item",
    "open",
    "save_as_line_sentence",
    "simple_preprocess",
    "simple_tokenize",
    "to_unicode",
    "to_utf8",
    "tokenize",
]

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2  # a trim rule's answers

_LETTERS = re.compile(r"[^\W\d]+")
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_OPENERS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": _ZSTD}


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    return text if isinstance(text, str) else str(text, encoding, errors)


def to_utf8(text: str | bytes, errors: str = "strict", encoding: str = "utf8") -> bytes:
    return to_unicode(text, encoding, errors).encode()


any2unicode, any2utf8 = to_unicode, to_utf8


def deaccent(text: str | bytes) -> str:
    """The text without its combining marks."""
    if (text := to_unicode(text)).isascii():
        return text
    parts = unicodedata.normalize("NFD", text)
    bare = "".join(part for part in parts if unicodedata.category(part) != "Mn")
    return unicodedata.normalize("NFC", bare)


def simple_tokenize(text: str) -> Iterator[str]:
    """The runs of letters and underscores. Digits separate them."""
    return iter(_LETTERS.findall(text))


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """As `simple_tokenize`. Any of the three options for it turns on lower case."""
    text = to_unicode(text, encoding, errors)
    text = text.lower() if lowercase or to_lower or lower else text
    return simple_tokenize(deaccent(text) if deacc else text)


def simple_preprocess(
    doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15
) -> list[str]:
    """The lower-cased tokens of these lengths, but for those that start with an underscore."""
    tokens = tokenize(doc, lower=True, deacc=deacc, errors="ignore")
    return [token for token in tokens if min_len <= len(token) <= max_len and token[0] != "_"]


def keep_vocab_item(
    word: Any, count: int, min_count: int, trim_rule: Callable[[Any, int, int], int] | None = None
) -> bool:
    answer = trim_rule(word, count, min_count) if trim_rule else RULE_DEFAULT
    return answer == RULE_KEEP or (answer != RULE_DISCARD and count >= min_count)


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: PathLike) -> None:
    """Write a file that `LineSentence` and `corpus_file=` read."""
    with replacing(filename) as draft, writing(draft, filename) as stream:
        stream.writelines(f"{' '.join(sentence)}\n".encode() for sentence in corpus)


def open(uri: PathLike, mode: str = "r", encoding: str | None = None, **options: Any) -> Any:
    """Open a local file, compressed as its ending says. An encoding makes it a text file."""
    path, is_text = Path(uri).expanduser(), bool(encoding) or "b" not in mode
    library = import_module(_OPENERS.get(path.suffix.lower(), "io"))
    stream = library.open(path, mode.replace("b", "").replace("t", "") + "b")
    return io.TextIOWrapper(stream, encoding or "utf-8", **options) if is_text else stream
