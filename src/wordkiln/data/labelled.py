"""Texts with labels: from two sequences, two columns of a table, or fastText's lines."""

import re
import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Set, Sized
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from numbers import Integral, Real
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.corpus import Corpus, corpus_like, encoded_of, pipeline_of
from wordkiln.data.encoding.encoded import CountedText, Encoded
from wordkiln.data.label_spelling import warn_of_lookalikes
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.frames import cells_of, collected, is_missing
from wordkiln.data.sources.texts import Text, labelled_texts_of, texts_of
from wordkiln.data.tokenizers import Tokenizer, words
from wordkiln.errors import CorpusError, OptionError, OptionTypeError, warn
from wordkiln.formats.fasttext import LABEL_PREFIX
from wordkiln.io.records import Column

Label = str | int
Labels = tuple[Label, ...] | None  # of one text. None is a missing label, and () is "none applies"

_TEXTS_TO_INSPECT = 1000
_LABEL_TOKEN = re.compile(rf"(?<!\S){LABEL_PREFIX}(\S*)")
_HOW_TO_LABEL = (
    f"Give labels beside the texts, or column= and label= for a table, or lines with {LABEL_PREFIX}"
    "NAME in them."
)


@dataclass(frozen=True, eq=False)
class LabelledSource:
    """What the user passed. Iterating reads it, and gives each text with its labels."""

    texts: Any
    labels: Any = None
    column: Column | None = None
    label: Column | None = None
    encoding: str = "utf-8"
    pipeline: Pipeline | None = None  # that of a trained model

    def __post_init__(self) -> None:
        if self.labels is None:
            if self.label is not None and self.column is None:
                raise OptionError("label= names a column of a table. Name the texts' with column=.")
            if self.label is None and (self.column is not None or isinstance(self.texts, Corpus)):
                raise OptionError(f"There are no labels. {_HOW_TO_LABEL}")
            return
        if self.label is not None:
            raise OptionError("Give labels, or the name of their column as label=, but not both.")
        if isinstance(self.labels, str | bytes | Set | Mapping) or not (
            isinstance(self.labels, Iterable) or hasattr(self.labels, "__array__")
        ):
            raise OptionTypeError(
                f"labels must be a list with a label for each text, not {self.labels!r:.60}. "
                "A table's column is named by label=."
            )
        are_items = isinstance(self.texts, list | tuple) and all(
            isinstance(text, str | list) for text in self.texts[:1]
        )
        if are_items and isinstance(self.labels, Sized) and len(self.texts) != len(self.labels):
            raise _mismatch(len(self.texts), len(self.labels))

    @property
    def is_fasttext(self) -> bool:
        return self.labels is None and self.label is None

    def __iter__(self) -> Iterator[tuple[Text, Labels]]:
        if self.label is not None and self.column is not None:
            rows = labelled_texts_of(self.texts, self.column, self.label, encoding=self.encoding)
            return ((text, _labels_in(value, n)) for n, (text, value) in enumerate(rows, 1))
        texts = texts_of(self.texts, self.column, encoding=self.encoding)
        return filter(any, map(split_labels, texts)) if self.is_fasttext else self._paired(texts)

    def _paired(self, texts: Iterator[Text]) -> Iterator[tuple[Text, Labels]]:
        labels, over = collected(self.labels), object()
        pairs: Iterator[Any] = zip_longest(texts, cells_of(labels, None) or labels, fillvalue=over)
        for number, (text, value) in enumerate(pairs, 1):
            if text is over or value is over:
                more = number + sum(1 for _ in pairs)
                raise _mismatch(*((number - 1, more) if text is over else (more, number - 1)))
            yield text, (value,) if type(value) is int else _labels_in(value, number)


def _mismatch(texts: int, labels: int) -> CorpusError:
    return CorpusError(
        f"There are {texts:,} texts and {labels:,} labels: their lengths differ. Give one label, "
        "or one list of labels, for each text."
    )


def split_labels(line: Text) -> tuple[Text, Labels]:
    """A line of fastText's without its labels, and those. They may stand anywhere in it."""
    if not isinstance(line, str):
        line = " ".join(map(str, line))
    first, _, rest = line.partition(" ")
    if first.startswith(LABEL_PREFIX) and first.isprintable() and LABEL_PREFIX not in rest:
        return rest, (first[len(LABEL_PREFIX) :],)
    labels = tuple(dict.fromkeys(_LABEL_TOKEN.findall(line)))
    return _LABEL_TOKEN.sub("", line).strip(), labels or None


def _labels_in(value: Any, number: int) -> Labels:
    if isinstance(value, str):
        return (str(value),) if value.strip() else None
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | Set):
        ordered = sorted(value, key=repr) if isinstance(value, Set) else value
        return tuple(dict.fromkeys(chain(*(_labels_in(each, number) or () for each in ordered))))
    if is_missing(value):
        return None
    # A column of integers becomes one of floats once a cell is empty.
    if isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer()):
        return (value if isinstance(value, bool) else int(value),)  # type: ignore[call-overload]
    raise CorpusError(
        f"The label of text {number:,} is {value!r:.60}. A label is a string or an integer."
    )


class CountedLabels(Protocol):
    """What is known of labelled texts wherever they are: in a `LabelledText`, or on a cluster."""

    @property
    def text(self) -> CountedText: ...
    @property
    def labels(self) -> list[Label]: ...
    @property
    def label_counts(self) -> NDArray[np.int64]: ...
    @property
    def has_one_label_each(self) -> bool: ...
    @property
    def is_plain(self) -> bool: ...
    def summed(self, function: Callable[[Encoded], Any]) -> Any:
        """The sum of a function over the parts of the text."""


@dataclass(frozen=True, eq=False)
class LabelledText:
    """Sentence i of `text` has the labels `numbers[starts[i]:starts[i + 1]]`, out of `labels`."""

    text: Encoded
    labels: list[Label]
    starts: NDArray[np.int64]
    numbers: NDArray[np.int32]
    is_plain: bool  # whether cutting at whitespace gives the same tokens as the tokenizer did

    @property
    def label_counts(self) -> NDArray[np.int64]:
        return np.bincount(self.numbers, None, len(self.labels))

    @property
    def has_one_label_each(self) -> bool:
        return bool((np.diff(self.starts) == 1).all())

    def summed(self, function: Callable[[Encoded], Any]) -> Any:
        return function(self.text)

    def checksum(self) -> int:
        checksum = zlib.crc32(ascii(self.labels).encode(), self.text.checksum())
        return zlib.crc32(self.numbers.data, zlib.crc32(self.starts.data, checksum))


def read_labelled(
    source: LabelledSource,
    tokenizer: Tokenizer | None,
    workers: int | None,
    pairs: Iterable[tuple[Text, Labels]] | None = None,
) -> tuple[LabelledText, Pipeline]:
    """Texts without a label or without a token are left out, the first with a warning.

    `pairs` stands in for the source's own, if only some of them are wanted.
    """
    index: dict[Label, int] = {}
    numbers, counts, unlabelled = array("i"), array("i"), 0

    def labelled_texts() -> Iterator[Text]:
        nonlocal unlabelled
        for text, labels in source if pairs is None else pairs:
            if labels is None:
                unlabelled += 1
                continue
            counts.append(len(labels))
            for label in labels:
                numbers.append(index.setdefault(label, len(index)))
            yield text

    texts = labelled_texts()
    head = [text[:] for text in islice(texts, _TEXTS_TO_INSPECT)]  # a generator may reuse its list
    if not head:
        cause = "No text has a label." if unlabelled else "There are no texts."
        raise CorpusError(f"{cause} {_HOW_TO_LABEL}")
    strings = [text for text in head if isinstance(text, str)]
    if tokenizer is None and source.is_fasttext and _look_tokenized(strings):
        tokenizer = "whitespace"
    pipeline = pipeline_of(source.texts) if isinstance(source.texts, Corpus) else None
    reading = {"tokenizer": tokenizer} if tokenizer and not source.pipeline else {}
    # Single words and paths are fair texts here. Corpus refuses them unless a list comes first.
    corpus = corpus_like(chain([[]], head, texts), source.pipeline, **reading)
    text, pipeline = encoded_of(corpus, workers), pipeline or pipeline_of(corpus)
    if unlabelled:
        warn(
            f"{unlabelled:,} of {unlabelled + len(counts):,} texts have no label, and are left out."
        )
    warn_of_lookalikes(index)

    has_tokens = np.ones(len(counts), bool)
    has_tokens[text.empty_documents[1:] - 1] = False
    starts = np.append(np.int64(0), np.asarray(counts)[has_tokens].cumsum(dtype=np.int64))
    kept = np.asarray(numbers)[np.repeat(has_tokens, counts)]
    is_plain = pipeline == Pipeline("whitespace") or (
        pipeline == Pipeline("words") and all(words(s[:500]) == s[:500].split() for s in strings)
    )
    return LabelledText(text, list(index), starts, kept, is_plain), pipeline


def _look_tokenized(lines: list[str]) -> bool:
    """Whether they are prepared as fastText asks: in lower case, with punctuation set apart."""
    chunks = [chunk for line in lines for chunk in line[:200].split()]
    raw = sum(
        len(c) > 1 and (c[0].isupper() or (c[-1] in ".,?!" and c[0].isalpha())) for c in chunks
    )
    return 100 * raw < len(chunks)
