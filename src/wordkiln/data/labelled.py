"""Texts with labels: from two sequences, two columns of a table, or fastText's lines."""

import math
import re
import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.corpus import Corpus, encode_rows, pipeline_of
from wordkiln.data.dataset import Dataset
from wordkiln.data.encoding.builder import merge
from wordkiln.data.encoding.encoded import DOCUMENT_END, CountedText, Encoded
from wordkiln.data.encoding.ids import sentence_bounds, stretches
from wordkiln.data.label_spelling import Label, Spelling
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.texts import Text, texts_and_cells, texts_of
from wordkiln.data.targets import Labels, TargetReader, Targets, checked_values, rows_of
from wordkiln.data.tokenizers import BY_CHUNK, NAMED, Tokenizer
from wordkiln.errors import CorpusError, OptionError, warn
from wordkiln.formats.fasttext import LABEL_PREFIX
from wordkiln.io.records import Column

Result = TypeVar("Result")

__all__ = ["Label"]
_TEXTS_TO_INSPECT = 1000
_LABEL_TOKEN = re.compile(rf"(?<!\S){LABEL_PREFIX}(\S*)")
_HOW_TO_LABEL = (
    f"Give labels beside the texts, or column= and label= for a table, or lines with {LABEL_PREFIX}"
    "NAME in them."
)


class Weighted(NamedTuple):
    """What a source gives in place of a text's labels, if texts have weights."""

    labels: Any
    weight: Any


@dataclass(frozen=True, eq=False)
class LabelledSource:
    """What the user passed, checked but not yet read."""

    texts: Any
    labels: Any = None
    column: Column | None = None
    label: Column | Sequence[Column] | None = None
    encoding: str = "utf-8"
    pipeline: Pipeline | None = None  # that of a trained model
    weights: Any = None
    weight: Column | None = None
    spelling: Spelling = field(default_factory=Spelling)

    def __post_init__(self) -> None:
        if self.label is not None and self.column is None and self.labels is None:
            raise OptionError("label= names a column of a table. Name the texts' with column=.")
        if self.is_fasttext and (self.column is not None or isinstance(self.texts, Corpus)):
            raise OptionError(f"There are no labels. {_HOW_TO_LABEL}")
        if self.weight is not None and self.label is None:
            raise OptionError("weight= names a column of a table. Name the labels' with label=.")
        are_items = isinstance(self.texts, list | tuple) and all(
            isinstance(text, str | list) for text in self.texts[:1]
        )
        for what in "label", "weight":
            if (values := getattr(self, f"{what}s")) is None:
                continue
            if getattr(self, what) is not None:
                raise OptionError(
                    f"Give {what}s, or the name of their column as {what}=, but not both."
                )
            checked_values(f"{what}s", values, what)
            is_sized = isinstance(values, Sized) and not hasattr(values, "tocsr")
            if are_items and is_sized and len(self.texts) != len(values):
                raise _mismatch(len(self.texts), len(values), what)

    @property
    def is_fasttext(self) -> bool:
        return self.labels is None and self.label is None

    def rows(self) -> Iterator[tuple[Text, Any]]:
        """Read each text, with its labels as they were given."""
        pairs: Iterator[tuple[Text, Any]]
        if self.label is not None:
            pairs = self._from_columns()
        else:
            texts = texts_of(self.texts, self.column, encoding=self.encoding)
            pairs = (
                self._from_lines(texts)
                if self.is_fasttext
                else _paired(texts, self.labels, "label")
            )
        if self.weights is None:
            return pairs
        weighted = _paired(pairs, self.weights, "weight")
        return ((text, Weighted(labels, weight)) for (text, labels), weight in weighted)

    def _from_lines(self, lines: Iterator[Text]) -> Iterator[tuple[Text, Labels]]:
        pairs = filter(any, map(split_labels, lines))
        head = list(islice(pairs, _TEXTS_TO_INSPECT))
        last = [str(labels[-1]) for _, labels in head if labels]
        for mark in ",;|" * bool(last and self.spelling.separator is None):
            if 10 * sum(mark in label for label in last) > 9 * len(last):
                raise CorpusError(
                    f"The labels run on past {mark!r}, as in {LABEL_PREFIX}{last[0]:.40}. Put a "
                    "space between a label and its text, or read the file as a table, with column= "
                    f'and label=. If {mark!r} is a part of the labels, pass label_separator="".'
                )
        yield from chain(head, pairs)

    def _from_columns(self) -> Iterator[tuple[Text, Any]]:
        names: Any = [self.label] if isinstance(self.label, str | int) else self.label
        columns: list[Any] = [*names, *[self.weight] * (self.weight is not None)]
        assert self.column is not None
        for text, cells in texts_and_cells(
            self.texts, self.column, columns, encoding=self.encoding
        ):
            labels = cells[0] if len(names) == 1 else dict(zip(names, cells, strict=False))
            yield text, labels if self.weight is None else Weighted(labels, cells[-1])


def _paired(texts: Iterator[Any], values: Any, what: str) -> Iterator[tuple[Any, Any]]:
    over = object()
    pairs = zip_longest(texts, rows_of(values, what), fillvalue=over)
    for number, (text, value) in enumerate(pairs, 1):
        if text is over or value is over:
            more = number + sum(1 for _ in pairs)
            raise _mismatch(*((number - 1, more) if text is over else (more, number - 1)), what)
        yield text, value


def _mismatch(texts: int, values: int, what: str) -> CorpusError:
    return CorpusError(
        f"There are {texts:,} texts and {values:,} {what}s: their lengths differ. Give one "
        f"{what}{', or one list of labels,' * (what == 'label')} for each text."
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


class LabelledReader:
    """Gives the texts that have labels, each with its number from 1, and then their `Targets`."""

    def __init__(self, pairs: Iterable[tuple[Text, Any]]) -> None:
        self._pairs, self._reader = pairs, TargetReader()
        self._given, self._weights = array("q"), array("d")
        self.count = 0  # of all texts so far, those without a label too

    def __iter__(self) -> Iterator[tuple[int, Text]]:
        for self.count, (text, labels) in enumerate(self._pairs, 1):  # noqa: B020
            is_weighted = type(labels) is Weighted
            if self._reader.add(labels.labels if is_weighted else labels, self.count):
                self._given.append(self.count - 1)
                if is_weighted:
                    self._weights.append(_checked_weight(labels.weight, self.count))
                yield self.count, text

    def targets(self) -> Targets:
        targets = self._reader.targets().take(np.array(self._given))
        return replace(targets, weights=np.array(self._weights) if self._weights else None)


def _checked_weight(value: Any, number: int) -> float:
    """A table's cell may have a decimal comma, but "1,000" is ambiguous."""
    try:
        weight = float(re.sub(r",(?!\d{3}$)", ".", value) if isinstance(value, str) else value)
    except (TypeError, ValueError):
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise CorpusError(
            f"The weight of text {number:,} is {value!r:.60}. A weight is a number from 0 up."
        )
    return weight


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
    def each(self, function: Callable[["LabelledText"], Result]) -> list[Result]:
        """A function of each part of the text, computed where that part is."""


@dataclass(frozen=True, eq=False)
class LabelledText:
    """Each sentence of `text` is a text, with its labels in `targets`."""

    text: Encoded
    targets: Targets
    is_plain: bool  # whether fastText would have cut the texts into the same tokens

    @property
    def labels(self) -> list[Label]:
        return list(self.targets.names)

    @property
    def label_counts(self) -> NDArray[np.int64]:
        return self.targets.counts

    @property
    def has_one_label_each(self) -> bool:
        return bool((self.targets.lengths == 1)[~self.targets.is_missing].all())

    def each(self, function: Callable[["LabelledText"], Result]) -> list[Result]:
        return [function(self)]

    @cached_property
    def bounds(self) -> NDArray[np.int64]:
        """Text i is `text.ids[bounds[i]:bounds[i + 1]]`, with the mark of its end."""
        return sentence_bounds(self.text.ids)

    def take(self, rows: NDArray[np.int64]) -> "LabelledText":
        """These texts, with only the types that they use."""
        ids = Dataset(self.text.ids, self.bounds).take(rows).ids
        counts = np.zeros(len(self.text.types), np.int64)
        for stretch in stretches(ids):
            counts += np.bincount(stretch[stretch >= 0], None, len(counts))
        used = np.flatnonzero(counts)
        new_ids = np.append(np.cumsum(counts > 0) - 1, range(DOCUMENT_END, 0))  # the marks stay
        for stretch in stretches(ids):
            stretch[:] = new_ids[stretch]
        text = Encoded([self.text.types[n] for n in used.tolist()], counts[used], ids, len(rows))
        return LabelledText(text, self.targets.take(rows), self.is_plain)

    @classmethod
    def joined(cls, parts: Sequence["LabelledText"]) -> "LabelledText":
        """The texts of all the parts, whose targets must have the same names."""
        text = merge(part.text for part in parts if part.text.n_sentences)
        targets = Targets.joined([part.targets for part in parts])
        return cls(text, targets, all(part.is_plain for part in parts))

    def checksum(self) -> int:
        checksum = zlib.crc32(ascii(self.labels).encode(), self.text.checksum())
        for part in self.targets.starts, self.targets.numbers, self.targets.weights:
            checksum = checksum if part is None else zlib.crc32(part.data, checksum)
        return checksum


def read_labelled(
    source: LabelledSource,
    tokenizer: Tokenizer | None,
    workers: int | None,
    pairs: Iterable[tuple[Text, Any]] | None = None,
) -> tuple[LabelledText, Pipeline]:
    """Texts without a label or without a token are left out, the first with a warning.

    `pairs` stands in for the source's own, if only some of them are wanted.
    """
    reader = LabelledReader(source.rows() if pairs is None else pairs)
    texts = iter(reader)
    # A generator may use one list for all of its texts.
    head = [(number, text[:]) for number, text in islice(texts, _TEXTS_TO_INSPECT)]
    if not head:
        cause = "No text has a label." if reader.count else "There are no texts."
        raise CorpusError(f"{cause} {_HOW_TO_LABEL}")
    text, pipeline = encode_rows(
        chain(head, texts), source.pipeline, tokenizer=tokenizer or "words", workers=workers
    )
    if isinstance(source.texts, Corpus):
        pipeline = pipeline_of(source.texts)
    if not text.n_tokens:
        raise CorpusError("The corpus is empty: it has no tokens. Check the source.")
    targets = reader.targets()
    if unlabelled := reader.count - np.count_nonzero(~targets.is_missing):
        warn(f"{unlabelled:,} of {reader.count:,} texts have no label, and are left out.")
    strings = [text[:500] for _, text in head if isinstance(text, str)]
    cut = NAMED[str(pipeline.tokenizer)] if pipeline.tokenizer in BY_CHUNK else None
    is_plain = (
        cut is not None
        and not pipeline.phrases
        and all(cut(s) == NAMED["fasttext"](s) for s in strings)
    )
    targets = targets.take(np.delete(np.arange(len(targets)), text.empty_documents))
    return LabelledText(text, targets, is_plain), pipeline
