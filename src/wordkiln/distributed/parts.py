"""Sharing out a text among replicas.

Each gets many short stretches from all through it: in a text that is sorted by topic or by label,
one long stretch would teach every replica something else.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any, cast

import numpy as np

from wordkiln.data.corpus import Corpus, Unread, tokenizer_for_later, unread
from wordkiln.data.encoding.builder import merge
from wordkiln.data.encoding.encoded import DOCUMENT_END, CountedText, Encoded
from wordkiln.data.encoding.ids import sentence_bounds
from wordkiln.data.encoding.reading import encode_files, encode_texts
from wordkiln.data.labelled import LabelledReader, LabelledSource, LabelledText, read_labelled
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.files import rereadable_files
from wordkiln.data.sources.frames import RayRows, collected
from wordkiln.data.sources.texts import holds_token_lists, texts_of
from wordkiln.data.tokenizers import Tokenizer
from wordkiln.distributed.session import get, import_ray, light_task, require_visible, sent
from wordkiln.errors import CorpusError, OptionError
from wordkiln.io.streams import Member
from wordkiln.io.stretches import Stretch, stretches_of, survey
from wordkiln.io.text import File, is_utf8
from wordkiln.models.doc2vec.tags import TaggedText

Text = Encoded | LabelledText
# Reads it on so many threads, and gives the name of the tokenizer for later text, if it has one.
Part = Callable[[int], tuple[Text, str | None]]
Readable = Path | Member

_STRETCHES_FOR_EACH = 128
_SHORTEST_STRETCH, _LONGEST_STRETCH = 1 << 10, 1 << 26
_SHORTEST_REMOTE_STRETCH = 1 << 22  # each takes a few requests
_MOST_IMBALANCE = 1.25
_TEXTS_IN_A_ROW = 16


def words_of(data: Text) -> Encoded:
    return data.text if isinstance(data, LabelledText) else data


@dataclass(frozen=True)
class Share:
    """What one replica reads: files or blocks of a Ray dataset. If they could not be shared out
    evenly, all replicas have all of them, and each keeps every `step`th few texts."""

    files: Sequence[Readable] = ()
    blocks: Sequence[Any] = ()
    sizes: Sequence[tuple[Readable, int]] = ()  # of the files, as the driver sees them
    first: int = 0
    step: int = 1

    def sources(self) -> Iterator[Any]:
        require_visible(self.sizes)
        yield from [list(self.files)] if self.files else []
        yield from (block for block in map(get, self.blocks) if len(block))

    def kept(self, items: Iterable[Any]) -> Iterator[Any]:
        turns = np.repeat(np.arange(self.step) == self.first, _TEXTS_IN_A_ROW).tolist()
        return (item for item, is_own in zip(items, cycle(turns), strict=False) if is_own)


def _dealt(sizes: Sequence[float], count: int) -> list[list[int]] | None:
    """The numbers of the pieces that each replica gets, unless that would be too uneven."""
    hands: list[list[int]] = [[] for _ in range(count)]
    loads = np.zeros(count)
    for number, size in enumerate(sizes):
        hands[lightest := int(loads.argmin())].append(number)
        loads[lightest] += size
    return hands if loads.min() > 0 and loads.max() <= _MOST_IMBALANCE * loads.mean() else None


def file_shares(files: list[Readable], count: int, can_cut: bool, whole_lines: bool) -> list[Share]:
    with ThreadPoolExecutor(16) as requests:
        surveys = list(requests.map(survey, files))
    sizes = [(f, size) for f, (size, _) in zip(files, surveys, strict=True)]
    whole = sum(size for size, _ in surveys)
    is_local = isinstance(files[0], Path)
    shortest = (
        _SHORTEST_STRETCH if is_local else min(_SHORTEST_REMOTE_STRETCH, whole // (8 * count))
    )
    length = max(1, shortest, min(whole // (count * _STRETCHES_FOR_EACH), _LONGEST_STRETCH))
    pieces: list[tuple[int, Stretch]] = []
    for number, (size, is_plain) in enumerate(surveys):
        starts = range(0, size, length) if is_plain and can_cut and size else [0]
        pieces += [(number, ends) for ends in zip(starts, [*starts[1:], size], strict=True)]
    if not (hands := _dealt([stop - start for _, (start, stop) in pieces], count)):
        return [Share(files, (), sizes, first, count) for first in range(count)]

    def share(hand: list[int]) -> Share:
        by_file: dict[int, list[Stretch]] = {}
        for number, stretch in map(pieces.__getitem__, hand):
            by_file.setdefault(number, []).append(stretch)
        own = [
            files[n]
            if spans == [(0, surveys[n][0])]
            else stretches_of(files[n], spans, whole_lines)
            for n, spans in by_file.items()
        ]
        return Share(own, (), [sizes[n] for n in by_file])

    return list(map(share, hands))


def _name(tokenizer: Tokenizer) -> str | None:
    return tokenizer if isinstance(tokenizer, str) else None


def _read_words(share: Share, corpus: Unread, threads: int) -> tuple[Text, str | None]:
    reading, most, files = corpus.reading, corpus.most_types, list[File](share.files)
    if files and share.step == 1:
        require_visible(share.sizes)
        text = encode_files(files, reading, most, threads)
        had_text = not holds_token_lists(files, reading.column, reading.encoding)
    else:
        each = (texts_of(s, reading.column, encoding=reading.encoding) for s in share.sources())
        texts = enumerate(share.kept(chain.from_iterable(each)), 1)
        text, had_text = encode_texts(texts, reading.tokenizer, most, threads)
    return text, _name(tokenizer_for_later(reading.tokenizer, had_text))


def _read_labelled(
    share: Share, source: LabelledSource, tokenizer: Tokenizer | None, threads: int
) -> tuple[Text, str | None]:
    pairs = share.kept(
        chain.from_iterable(replace(source, texts=s).rows() for s in share.sources())
    )
    head = list(islice(pairs, 1000))
    if not any(LabelledReader(head)):
        return merge([]), None  # the driver then reads it all, and says what is wrong
    data, pipeline = read_labelled(source, tokenizer, threads, chain(head, pairs))
    return data, _name(pipeline.tokenizer)


def _ready(reference: list[Any], threads: int) -> tuple[Text, None]:
    return get(reference[0]), None


def split(data: Text, count: int) -> Iterator[Text]:
    """Parts of a text that is encoded already. Each lists all of its types."""
    text = words_of(data)
    if isinstance(data, LabelledText | TaggedText):
        bounds = sentence_bounds(text.ids)
    else:
        even = np.linspace(0, len(text.ids) - 1, count * _STRETCHES_FOR_EACH + 1).astype(np.int64)
        ends = [
            np.flatnonzero(text.ids[at : at + 10_000] < 0)[:1].sum() + at + 1 for at in even[1:]
        ]
        bounds = np.unique([0, *ends])
    if len(bounds) <= count:
        raise OptionError(f"The text is too short for replicas={count}. Train it on one machine.")
    for first in range(count):
        starts, stops = bounds[first:-1:count], bounds[first + 1 :: count]
        ids = text.ids[_ranges(starts, stops)]
        ids = np.append(ids, np.full(int(ids[-1] >= 0), DOCUMENT_END, np.int32))
        counts = np.bincount(ids[ids >= 0], None, len(text.types))
        part = Encoded(text.types, counts, ids, len(ids) - int(counts.sum()))
        if isinstance(data, LabelledText):
            targets = data.targets.take(np.arange(first, len(data.targets), count))
            yield replace(data, text=part, targets=targets)
        elif isinstance(data, TaggedText):
            starts, stops = data.tag_starts[first:-1:count], data.tag_starts[first + 1 :: count]
            tags: dict[str, Any] = {
                "tag_starts": np.append(0, np.cumsum(stops - starts)),
                "tags": [],
            }
            yield replace(data, **vars(part) | tags, tag_rows=data.tag_rows[_ranges(starts, stops)])
        else:
            yield part


def _ranges(starts: Any, stops: Any) -> Any:
    """range(start, stop) for each pair, end to end."""
    ends = np.cumsum(stops - starts)
    return np.repeat(stops - ends, stops - starts) + np.arange(ends[-1])


class Parts:
    """`each` has a `Part` for each replica. Those read files, addresses and Ray's datasets
    themselves. Any other source is read by `read_here`, and sent to them."""

    def __init__(
        self,
        source: Corpus | LabelledSource,
        count: int,
        tokenizer: Tokenizer | None,
        read_here: Callable[[], tuple[Any, Pipeline | None]],
        can_share_out: bool,
    ) -> None:
        self.count, self._read_here, self._tokenizer = count, read_here, tokenizer
        self.pipeline: Pipeline | None = None
        self.are_files = self.is_read_here = False
        self._blocks: list[Any] = []
        self._shares: list[Share] | None = None
        self._how: Any = None  # to read: the source, without its texts
        if isinstance(source, LabelledSource):
            if source.labels is source.weights is None and not isinstance(source.texts, Corpus):
                self._share_out(source.texts, source.column, source.encoding, whole_lines=True)
                self._how = replace(source, texts=())
        elif can_share_out and (known := unread(source)) and not known.has_phrases:
            how = known.reading
            are_tables = self._share_out(known.source, how.column, how.encoding, whole_lines=False)
            self._how = replace(known, source=(), reading=replace(how, as_tables=are_tables))
            self._tokenizer = how.tokenizer
        self._plan()

    def _share_out(self, items: Any, column: Any, encoding: str, whole_lines: bool) -> bool:
        """Returns whether the items are files of tables."""
        count = self.count
        if isinstance(rows := collected(items), RayRows):
            self._blocks = blocks = rows.dataset.materialize().to_arrow_refs()
            if hands := _dealt(self.restore(), count):
                self._shares = [Share((), [blocks[number] for number in hand]) for hand in hands]
            else:
                self._shares = [Share((), blocks, (), first, count) for first in range(count)]
        elif found := rereadable_files(items, column, encoding):
            can_cut, self.are_files = is_utf8(encoding) and not found.are_tables, True
            self._shares = file_shares(cast(Any, found.files), count, can_cut, whole_lines)
            return found.are_tables
        return False

    def _plan(self) -> None:
        if self._shares is None:
            (data, self.pipeline), self.is_read_here = self._read_here(), True
            parts: list[Part] = [
                partial(_ready, [import_ray().put(part)]) for part in split(data, self.count)
            ]
        elif isinstance(self._how, Unread):
            parts = [partial(_read_words, share, self._how) for share in self._shares]
        else:
            parts = [partial(_read_labelled, s, self._how, self._tokenizer) for s in self._shares]
        self.each = list(map(sent, parts))

    def accept(self, sizes: list[int], tokenizers: list[str | None]) -> bool:
        """Whether what the replicas have read will do. If not, `each` is now different."""
        if self._shares is None:
            return True
        if not all(sizes):
            self._shares = None
        elif len(set(tokenizers)) == 1:
            self.pipeline = Pipeline(tokenizers[0] or cast(Tokenizer, self._tokenizer))
            return True
        elif isinstance(self._how, Unread):
            raise CorpusError("Some of the texts are strings and others token lists. Use one kind.")
        self._tokenizer = tokenizers[0]  # each chose one by its own first lines
        self._plan()
        return False

    def pipeline_for(self, text: CountedText) -> Pipeline | None:
        """Token lists decide how later text is cut by all their words, which no replica has."""
        if (
            isinstance(self._how, Unread)
            and self._shares
            and self.pipeline == Pipeline("whitespace")
        ):
            return Pipeline(tokenizer_for_later(self._how.reading.tokenizer, False, text))
        return self.pipeline

    def restore(self) -> list[int]:
        """The lengths of a dataset's blocks. Ray needs free cores to make lost ones again, so this
        comes before new actors."""
        return list(get([light_task(_length).remote(block) for block in self._blocks]))


def _length(block: Any) -> int:
    return len(block)
