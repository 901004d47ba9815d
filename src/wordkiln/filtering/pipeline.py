"""Running jobs on threads, in memory that does not grow with the data."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wordkiln.errors import OptionError, ReadError, file_error
from wordkiln.filtering.blocks import Block, Sink
from wordkiln.filtering.journal import Journal
from wordkiln.filtering.lines import ByteSink
from wordkiln.filtering.parquet import ParquetSink
from wordkiln.filtering.reading import Reading, open_shard
from wordkiln.filtering.report import Tally
from wordkiln.filtering.rule import Rule
from wordkiln.filtering.shards import FORMAT_OF_ENDING, Job, Output, is_device
from wordkiln.io.atomic import replacing
from wordkiln.io.streams import COMPRESSIONS, ending_of
from wordkiln.io.text import name_of
from wordkiln.models.classifier.model import Classifier
from wordkiln.runtime.threads import Pool


@dataclass(frozen=True)
class Settings:
    """What all jobs of a run share."""

    model: Classifier
    rule: Rule
    reading: Reading
    journal: Journal | None


class _Sinks(NamedTuple):
    kept: Sink
    dropped: Sink | None
    set_aside: Sink | None


def run_jobs(
    jobs: Sequence[Job],
    settings: Settings,
    workers: int | None,
    advance: Callable[[int], None],
    one_at_a_time: bool = False,
) -> list[Tally]:
    """Decompression is serial within a shard, so several shards are read at once. Their blocks
    all go to one pool of threads, which a single large shard can also keep busy."""
    with Pool(workers) as pool, Pool(1 if one_at_a_time else workers) as readers:
        return readers.spread(_Runner(settings, pool, readers, advance).run, jobs)


class _Runner:
    def __init__(
        self, settings: Settings, pool: Pool, readers: Pool, advance: Callable[[int], None]
    ) -> None:
        self.settings, self.pool, self.readers, self.advance = settings, pool, readers, advance
        self.n_labels = len(settings.reading.layout.labels)
        self.running: set[int] = set()

    def run(self, job: Job) -> Tally:
        journal = self.settings.journal
        seal = journal.seal(job) if journal else ""
        self.running.add(id(job))
        with ExitStack() as stack:
            tally = self._write(job, stack)
        self.running.remove(id(job))
        if isinstance(job.set_aside, Path) and job.set_aside.is_file() and not tally.set_aside:
            job.set_aside.unlink()
        if journal:
            journal.note(job, seal, tally)
        return tally

    def _write(self, job: Job, stack: ExitStack) -> Tally:
        tally, sinks, format = Tally.total(self.n_labels), None, None
        for shard in job.shards:
            with ExitStack() as reading:
                how, name = self.settings.reading, name_of(shard)
                opened = open_shard(shard, how, len(job.shards) > 1, self.advance, reading)
                if sinks is None:
                    format, open_sink = opened.format, partial(_sink, name, opened.format)
                    outputs = job.kept, job.dropped, job.set_aside
                    sinks = _Sinks._make(o and stack.enter_context(open_sink(o)) for o in outputs)
                if opened.format != format:
                    raise OptionError(
                        f"{name} has another format than the shards before it, so they cannot all "
                        f"go to {name_of(job.kept)}. Write to a folder."
                    )
                headers = opened.header_with_added, opened.header_with_added, opened.header
                for sink, header in zip(sinks, headers, strict=True):
                    if sink:
                        sink.begin(header, name)
                for counts, parts in self._in_order(partial(self._filter, sinks), opened.blocks):
                    tally.add(counts)
                    for sink, part in parts:
                        sink.write(part)
        return tally

    def _in_order(self, function: Callable[[Any], Any], tasks: Iterator[Any]) -> Iterator[Any]:
        """As `Pool.imap`, but the shards that are being read share one allowance of blocks."""
        if self.pool.workers == 1:
            yield from map(function, tasks)
            return
        waits: deque[Callable[[], list[Any]]] = deque()
        for task in tasks:
            if self.readers.stop[0]:
                raise CancelledError  # another shard has failed, or the user has pressed Ctrl-C
            waits.append(self.pool.start(function, [task]))
            while len(waits) > 2 * self.pool.workers // len(self.running):
                yield waits.popleft()()[0]
        while waits:
            yield waits.popleft()()[0]

    def _filter(
        self, sinks: _Sinks, parse: Callable[[], Block]
    ) -> tuple[Tally, list[tuple[Sink, Any]]]:
        block = parse()
        if block.faults and not sinks.set_aside:
            raise ReadError(
                f"{block.faults[min(block.faults)]} To go on without such records, give a place "
                "for them with set_aside=."
            )
        verdicts = self.settings.rule.judge(self.settings.model, block.texts)
        is_sound = np.ones(len(verdicts.is_kept), bool)
        is_sound[[*block.faults, *block.blanks]] = False
        is_kept = is_sound & verdicts.is_kept
        chosen = (
            (np.flatnonzero(is_kept), verdicts),
            (np.flatnonzero(is_sound & ~is_kept), verdicts),
            (np.array(sorted(block.faults), np.int64), None),
        )
        parts = [
            (sink, sink.prepare(block.take(*records)))
            for sink, records in zip(sinks, chosen, strict=True)
            if sink
        ]
        read, kept = (
            np.bincount(verdicts.labels[mask], minlength=self.n_labels)
            for mask in (is_sound, is_kept)
        )
        return Tally(read, kept, len(block.faults)), parts


@contextmanager
def _sink(shard: str, format: str, output: Output) -> Iterator[Sink]:
    """A file gets its name only when all of it has been written."""
    name = name_of(output) if isinstance(output, Path) else "the stream"
    named = FORMAT_OF_ENDING.get(ending_of(name), format).replace("tsv", "csv")
    is_converted = named != format and ending_of(name) != ending_of(shard) and named != "text"
    if is_converted or (format == "parquet" and name.lower().endswith(COMPRESSIONS)):
        raise OptionError(
            f"{shard} is read as {format}, and filtering keeps the format. Give {name} the "
            "ending of that format."
        )
    with ExitStack() as stack:
        if isinstance(output, Path):
            try:
                output.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise file_error("write", output, error) from error
            draft = output if is_device(output) else stack.enter_context(replacing(output))
            output = stack.enter_context(draft.open("wb"))
        sink = (ParquetSink if format == "parquet" else ByteSink)(output, name)
        try:
            yield sink
        except BaseException:
            with suppress(Exception):  # the first error is the one to report
                sink.close()
            raise
        sink.close()
