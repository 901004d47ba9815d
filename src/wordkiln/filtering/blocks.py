"""What every format gives to the filter: blocks of records, and a sink to write them to.

One thread reads a shard's blocks and writes the results in order. All that lies between, from
parsing to compressing, runs on any thread.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.labelled import Label
from wordkiln.data.lexicon import Packed
from wordkiln.io.records import Column

BLOCK_BYTES = 1 << 20

Places = NDArray[np.int64]


@dataclass(frozen=True)
class Layout:
    """Where a record has its text, and which fields are added to it."""

    column: Column
    added: tuple[str, ...]  # the names for the label and the score, or none
    labels: tuple[Label, ...]


def packed(texts: Sequence[bytes]) -> Packed:
    return Packed(b"".join(texts), np.cumsum([0, *map(len, texts)], dtype=np.int64))


class Verdicts(NamedTuple):
    """For each text: whether it is kept, the number of its likeliest label, and its probability."""

    is_kept: NDArray[np.bool_]
    labels: NDArray[np.int32]
    scores: NDArray[np.float32]


@dataclass(frozen=True)
class Block:
    """Some records of a shard. A bad record or a blank line has an empty text."""

    texts: Packed
    #: Gives the chosen records as a sink takes them. With verdicts, it adds the new fields.
    take: Callable[[Places, Verdicts | None], Any]
    faults: Mapping[int, str]  # for each bad record, its file and line and what is wrong
    blanks: Sequence[int] = ()


class Sink(Protocol):
    """An output file, to which one shard or several are written."""

    def begin(self, header: Any, name: str) -> None:
        """Start the shard `name`, given what its format puts before the records."""

    def prepare(self, records: Any) -> Any:
        """The part of writing that any thread may do at any time."""

    def write(self, prepared: Any) -> None: ...

    def close(self) -> None: ...


class BadRecord(Exception):
    """Its message says what is wrong, and is to follow the file and the line."""
