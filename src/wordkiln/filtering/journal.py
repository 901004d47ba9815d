"""Notes of the finished shards, by which a killed run goes on where it stopped.

A note holds a shard's counts. It is believed only while the model, the options, the input and the
outputs are what they were. The notes are deleted when the whole run has finished.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wordkiln.errors import file_error
from wordkiln.filtering.report import Tally
from wordkiln.filtering.shards import Job, is_device
from wordkiln.io.text import name_of
from wordkiln.models.base import state_of
from wordkiln.models.classifier.model import Classifier

FOLDER = ".wordkiln-filter"


def _digest(thing: object) -> str:
    return hashlib.sha256(ascii(thing).encode()).hexdigest()[:32]


def fingerprint(model: Classifier) -> object:
    """What tells two models apart, without reading gigabytes of weights: some of their answers."""
    words = list(map(str, state_of(model).vocabulary.keys))
    probes = ["", "A probe, número 1!", " ".join(words[:: 1 + len(words) // 1000])]
    answers = [model.predict(text, topn=100, threshold=0.0) for text in probes]
    return model.label_counts, model.thresholds, len(words), answers


def _stamp(file: object) -> object:
    if not isinstance(file, Path) or is_device(file):
        return file and name_of(file)  # type: ignore[arg-type]
    status = file.stat() if file.exists() else None
    return str(file.resolve()), status and (status.st_size, status.st_mtime_ns)


@dataclass(frozen=True)
class Journal:
    folder: Path
    settings: str

    @classmethod
    def within(cls, output: str | os.PathLike[str], settings: object) -> "Journal":
        return cls(Path(output).expanduser().absolute() / FOLDER, _digest(settings))

    def _path(self, job: Job) -> Path:
        return self.folder / _digest(str(job.kept.resolve()))

    def seal(self, job: Job) -> str:
        """Changes if the job's inputs do."""
        return _digest((self.settings, list(map(_stamp, job.shards))))

    def _outputs(self, job: Job) -> str:
        return _digest(list(map(_stamp, (job.kept, job.dropped, job.set_aside))))

    def finished(self, job: Job) -> Tally | None:
        try:
            seals, read, kept, set_aside = json.loads(self._path(job).read_bytes())
        except (OSError, ValueError):
            return None
        if seals != [self.seal(job), self._outputs(job)]:
            return None
        return Tally(np.array(read), np.array(kept), set_aside, resumed=len(job.shards))

    def note(self, job: Job, seal: str, tally: Tally) -> None:
        """`seal` is from before the job began."""
        counts = tally.read.tolist(), tally.kept.tolist(), tally.set_aside
        self.folder.mkdir(exist_ok=True)
        # A note that a kill has cut short is not valid JSON, and so counts as none.
        self._path(job).write_text(json.dumps([[seal, self._outputs(job)], *counts]))

    @contextmanager
    def kept_until_done(self, jobs: list[Job]) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise file_error("write", self.folder.parent, error) from error
        try:
            yield
            for job in jobs:
                self._path(job).unlink(missing_ok=True)
        finally:
            with suppress(OSError):  # it still has notes, perhaps of another run into this folder
                self.folder.rmdir()
