"""A corpus as integers: what every model trains on."""

import zlib
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from wordkiln.formats.keys import Key

# Every sentence ends with exactly one of these: the strongest that applies. Also in csrc/ids.h.
SENTENCE_END = -1  # a line, a row or an item of an iterable
PARAGRAPH_END = -2  # a blank line follows, in a text file
DOCUMENT_END = -3  # a text file ends; every row and every item is a document too


class CountedText(Protocol):
    """What is known of a text wherever its ids are: in an `Encoded`, or on a cluster."""

    @property
    def types(self) -> list[Key]: ...
    @property
    def counts(self) -> NDArray[np.int64]: ...
    @property
    def n_tokens(self) -> int: ...
    @property
    def n_sentences(self) -> int: ...
    def checksum(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Encoded:
    """`ids` holds indexes into `types`, and end marks. No sentence is empty."""

    types: list[Key]  # the distinct tokens, in the order of their first appearance
    counts: NDArray[np.int64]  # of each type
    ids: NDArray[np.int32]  # in memory, or mapped from a file when large
    n_sentences: int
    # The numbers, among all documents, of those that had no token and so are not in `ids`.
    empty_documents: NDArray[np.int64] = field(
        default_factory=lambda: np.zeros(0, np.int64), kw_only=True
    )
    kind: str = field(default="text", kw_only=True)  # or "walks" on a graph, which are no prose

    @property
    def n_tokens(self) -> int:
        return len(self.ids) - self.n_sentences

    def checksum(self) -> int:
        """How a checkpoint knows its corpus."""
        return zlib.crc32(self.ids.data)
