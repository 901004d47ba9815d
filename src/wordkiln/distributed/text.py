"""A corpus that is encoded on the cluster, and stays there. The driver sees only its counts."""

from __future__ import annotations

import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.corpus import (
    Corpus,
    Unread,
    encoded_of,
    pipeline_of,
    read_with,
    unread,
    warn_about,
)
from wordkiln.data.encoding.builder import merge
from wordkiln.data.encoding.encoded import DOCUMENT_END, PARAGRAPH_END, SENTENCE_END, Encoded
from wordkiln.data.encoding.ids import MOST_IDS_IN_MEMORY, Ids, stretches, with_room
from wordkiln.data.encoding.reading import Reading, encode_files
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.files import rereadable_files
from wordkiln.data.sources.mistakes import require_words
from wordkiln.distributed.session import (
    caught_warnings,
    cores_by_node,
    get,
    import_ray,
    light_task,
    require_visible,
    sent,
)
from wordkiln.errors import warn
from wordkiln.formats.keys import Key
from wordkiln.io.spool import Spool
from wordkiln.io.streams import Member
from wordkiln.io.stretches import survey

_MOST_BYTES_IN_A_TASK = 1 << 28
_IDS_IN_A_PART = 1 << 24

Sized = tuple[Path | Member, int]  # a file, and its size as the driver sees it


@dataclass(frozen=True)
class Part:
    """References into the object store."""

    ids: Any
    new_ids: Any = None  # from the part's own numbering to the corpus's, if they differ


@dataclass(frozen=True, eq=False)
class RemoteIds:
    """All that a shard needs to put the corpus together."""

    parts: list[Part]
    counts: NDArray[np.int64]
    length: int

    def stretches(self) -> Iterator[Ids]:
        marks = np.array([DOCUMENT_END, PARAGRAPH_END, SENTENCE_END], np.int32)
        for part in self.parts:
            parts = stretches(get(part.ids))
            if part.new_ids is None:
                yield from parts
            else:  # an end mark is a negative index, and finds itself at the end
                yield from map(np.append(get(part.new_ids), marks).take, parts)

    def assembled(self) -> Encoded:
        """The ids and the counts, but no spellings. Many ids go to a mapped file."""
        if self.length <= MOST_IDS_IN_MEMORY:
            ids, filled = np.empty(self.length, np.int32), 0
            for stretch in self.stretches():
                ids[filled : filled + len(stretch)] = stretch
                filled += len(stretch)
        else:
            spool = Spool()
            for stretch in self.stretches():
                spool.write(stretch)
            ids = spool.mapped().view(np.int32)
        return Encoded([], self.counts, ids, self.length - int(self.counts.sum()))


@dataclass(frozen=True, eq=False)
class RemoteText:
    """A `CountedText` whose ids are on the cluster."""

    types: list[Key]
    counts: NDArray[np.int64]
    n_sentences: int
    on_cluster: RemoteIds

    @property
    def n_tokens(self) -> int:
        return self.on_cluster.length - self.n_sentences

    def checksum(self) -> int:
        return cast(int, get(light_task(_checksum).remote(self.on_cluster)))


def _checksum(ids: RemoteIds) -> int:
    checksum = 0
    for stretch in ids.stretches():
        checksum = zlib.crc32(stretch.data, checksum)
    return checksum


def remote_ids(data: object) -> RemoteIds | None:
    """Where shards find the ids, if the data is a text. Those that are here go to the cluster."""
    if not isinstance(data, Encoded):
        return data.on_cluster if isinstance(data, RemoteText) else None
    ids = data.ids
    starts, put = range(0, len(ids), _IDS_IN_A_PART), import_ray().put
    parts = [Part(put(np.asarray(ids[start : start + _IDS_IN_A_PART]))) for start in starts]
    return RemoteIds(parts, data.counts, len(ids))


def runs_of(files: Sequence[Sized], cores: int) -> list[list[Sized]]:
    """Consecutive files for each task: two tasks a core, or more if they would be large."""
    most = min(_MOST_BYTES_IN_A_TASK, sum(size for _, size in files) / (2 * cores))
    runs: list[list[Sized]] = []
    filled = 0
    for file in files:
        if not runs or filled + file[1] > most:
            runs.append([])
            filled = 0
        runs[-1].append(file)
        filled += file[1]
    return runs


def _encode(files: list[Sized], reading: Reading) -> tuple[Any, Ids]:
    """Runs on a worker. The driver fetches only the first result."""
    require_visible(files)
    with caught_warnings() as notes:
        text = encode_files([path for path, _ in files], reading)
    return (text.types, text.counts, text.n_sentences, notes), np.asarray(text.ids)


def _encoded_runs(corpus: Unread) -> Iterator[tuple[list[Key], NDArray[np.int64], int, Any]]:
    """The types, counts, number of sentences and remote ids of each run of files, in order."""
    files, cores = corpus.source, max(1, int(sum(cores_by_node().values())))
    reading = sent(corpus.reading)
    encode = light_task(_encode, num_returns=2)
    waiting = deque(runs_of([(file, survey(file)[0]) for file in files], cores))
    running: deque[Any] = deque()
    while waiting or running:
        while waiting and len(running) < cores:
            running.append(encode.remote(waiting.popleft(), reading))
        summary, ids = running.popleft()
        types, counts, sentences, notes = get(summary)
        for note in notes:
            warn(note)
        yield types, counts, sentences, ids


def _joined(corpus: Unread) -> RemoteText:
    """Every file ends with the strongest mark, so the runs' ids only need one numbering."""
    numbers: dict[Key, int] = {}
    parts: list[Part] = []
    totals, n_sentences = np.zeros(0, np.int64), 0
    for types, counts, sentences, ids in _encoded_runs(corpus):
        new_ids = np.array([numbers.setdefault(key, len(numbers)) for key in types], np.int32)
        totals = with_room(totals, len(numbers))
        totals[new_ids] += counts
        n_sentences += sentences
        parts.append(Part(ids, import_ray().put(new_ids) if parts else None))
    totals = totals[: len(numbers)].copy()
    whole = RemoteIds(parts, totals, int(totals.sum()) + n_sentences)
    return RemoteText(list(numbers), totals, n_sentences, whole)


def read(corpus: Corpus, workers: int | None) -> tuple[Encoded | RemoteText, Pipeline]:
    """The corpus's text. Workers read it, if it is files that have not been read yet."""
    known = unread(corpus)
    found = known and rereadable_files(known.source, known.reading.column, known.reading.encoding)
    if not known or not found:
        return encoded_of(corpus, workers), pipeline_of(corpus)
    reading, most = replace(known.reading, as_tables=found.are_tables), known.most_types
    text = _joined(replace(known, source=found.files, reading=reading))
    if known.has_phrases or not 0 < len(text.types) <= (most or len(text.types)):
        # Phrases and pruning rewrite the ids by what the whole text holds.
        whole = replace(text.on_cluster.assembled(), types=text.types)
        return read_with(corpus, lambda: merge([whole], most))
    require_words(text, reading.tokenizer)
    warn_about(text, cut_by_us=isinstance(reading.tokenizer, str), from_files=True)
    return text, pipeline_of(corpus)
