"""Text as fastText reads it: any bytes, cut at ASCII whitespace, in lines that only "\\n" ends."""

import codecs
from collections.abc import Container, Iterator
from contextlib import contextmanager

from wordkiln.errors import FormatError, MissingFileError
from wordkiln.formats.fasttext import END
from wordkiln.io.atomic import PathLike
from wordkiln.io.streams import reading

_SEPARATORS = "\t\v\f\r\0"
_AS_SPACES = bytes.maketrans(_SEPARATORS.encode(), b" " * len(_SEPARATORS))
_BLOCK_BYTES = 1 << 20


class UnopenedFileError(MissingFileError, FormatError):
    """For a missing file fastText raises ValueError, which its users catch."""


@contextmanager
def fasttexts_errors() -> Iterator[None]:
    try:
        yield
    except MissingFileError as error:
        raise UnopenedFileError(str(error)) from error


def tokenize(text: str) -> list[str]:
    """Cut at ASCII whitespace. Each line break is the token "</s>".

    Examples:
        >>> tokenize("two words\\n")
        ['two', 'words', '</s>']
    """
    for separator in _SEPARATORS:
        text = text.replace(separator, " ")
    return list(filter(None, text.replace("\n", f" {END} ").split(" ")))


def lines_of(path: PathLike) -> Iterator[str]:
    """With a space for each separator. Bytes that are not UTF-8 stay, as surrogate escapes."""
    with fasttexts_errors(), reading(path) as stream:
        block = stream.read(_BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
        while block:
            block = (block + stream.readline()).removesuffix(b"\n").translate(_AS_SPACES)
            yield from block.decode("utf-8", "surrogateescape").split("\n")
            block = stream.read(_BLOCK_BYTES)


def split_labels(line: str, prefix: str, known: Container[str] = ()) -> tuple[list[str], str]:
    """The labels of a line whose separators are spaces, and the rest of it.

    `known` are labels that lack the prefix, which a saved model does not remember.
    """
    first, _, rest = line.partition(" ")
    if not known and prefix not in rest:
        return ([first], rest) if first.startswith(prefix) else ([], line)
    labels, words = list[str](), list[str]()
    for token in line.split(" "):
        (labels if token.startswith(prefix) or token in known else words).append(token)
    return labels, " ".join(words)
