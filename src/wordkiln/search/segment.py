"""A segment: some texts of an index with all that finds them. It never changes.

To add texts is to add a segment, and to remove one is to mark it. So neither takes time in
proportion to the whole index, and a search that is under way keeps the segments that it began with.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import retrieval as native
from wordkiln.formats.keys import Key, pack_keys, unpack_keys
from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.runtime.memory import Floats
from wordkiln.search.clusters import Clusters, Codes, padded
from wordkiln.search.postings import MOST_ROWS, Postings

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Contents:
    """Each array has an entry for each text, unless it says otherwise."""

    keys: list[Key]
    text_bytes: NDArray[np.uint8]  # all the texts, in UTF-8
    text_offsets: NDArray[np.int64]
    lengths: Floats
    postings: Postings
    vectors: Codes
    clusters: Clusters

    @cached_property
    def rows(self) -> dict[Key, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @cached_property
    def ranker(self) -> native.Ranker:
        postings, vectors, clusters = self.postings, self.vectors, self.clusters
        return native.Ranker(
            *(postings.terms, postings.starts, postings.rows, postings.counts, self.lengths),
            *(vectors.codes, vectors.steps, clusters.centroids.codes, clusters.centroids.steps),
            *(clusters.starts, clusters.members),
        )

    def text(self, row: int) -> str:
        start, end = self.text_offsets[row : row + 2]
        return self.text_bytes[start:end].tobytes().decode("utf-8", "surrogatepass")


@dataclass(frozen=True, eq=False)
class Segment:
    contents: Contents
    present: Mask | None = None  # for each row; None if no text has been removed

    @classmethod
    def of(
        cls, keys: list[Key], texts: list[str], lengths: Floats, postings: Postings, vectors: Codes
    ) -> Segment:
        packed = pack_keys(texts, "texts")
        stored = packed["texts.bytes"], packed["texts.offsets"]
        return cls(Contents(keys, *stored, lengths, postings, vectors, Clusters.of(vectors)))

    @property
    def n_rows(self) -> int:
        return len(self.contents.keys)

    @cached_property
    def n_texts(self) -> int:
        return self.n_rows if self.present is None else int(np.count_nonzero(self.present))

    @cached_property
    def total_length(self) -> float:
        counted = True if self.present is None else self.present
        return float(self.contents.lengths.sum(dtype=np.float64, where=counted))

    @property
    def keys(self) -> list[Key]:
        keys = self.contents.keys
        return keys if self.present is None else [keys[row] for row in np.flatnonzero(self.present)]

    def rows_of(self, keys: list[Key]) -> NDArray[np.int64]:
        """The row of each key, or -1 if it is not here."""
        find = self.contents.rows.get
        rows = np.array([find(key, -1) for key in keys], np.int64)
        return rows if self.present is None else np.where(self.present[rows], rows, -1)

    def without(self, rows: NDArray[np.int64]) -> Segment:
        present = np.ones(self.n_rows, bool) if self.present is None else self.present.copy()
        present[rows] = False
        return Segment(self.contents, present)

    def compacted(self) -> Segment:
        """With no trace of the texts that were removed."""
        own, present = self.contents, self.present
        if present is None:
            return self
        sizes = np.diff(own.text_offsets)
        return Segment(
            Contents(
                self.keys,
                own.text_bytes[np.repeat(present, sizes)],
                np.append(np.int64(0), sizes[present].cumsum()),
                own.lengths[present],
                own.postings.only(present),
                Codes(own.vectors.codes[present], own.vectors.steps[present]),
                own.clusters.only(present),
            )
        )

    def followed_by(self, other: Segment) -> Segment:
        a, b = self.compacted().contents, other.compacted().contents
        vectors = Codes(
            np.concatenate([a.vectors.codes, b.vectors.codes]),
            np.concatenate([a.vectors.steps, b.vectors.steps]),
        )
        return Segment(
            Contents(
                a.keys + b.keys,
                np.concatenate([a.text_bytes, b.text_bytes]),
                np.concatenate([a.text_offsets[:-1], b.text_offsets + len(a.text_bytes)]),
                np.concatenate([a.lengths, b.lengths]),
                a.postings.followed_by(b.postings, len(a.keys)),
                vectors,
                Clusters.of(vectors),
            )
        )

    def to_arrays(self) -> Arrays:
        own = self.compacted().contents
        postings, clusters = own.postings, own.clusters
        return pack_keys(own.keys) | {
            "texts.bytes": own.text_bytes,
            "texts.offsets": own.text_offsets,
            "lengths": own.lengths,
            "terms": postings.terms,
            "postings.starts": postings.starts,
            "postings.rows": postings.rows,
            "postings.counts": postings.counts,
            "codes": own.vectors.codes,
            "steps": own.vectors.steps,
            "centroids.codes": clusters.centroids.codes,
            "centroids.steps": clusters.centroids.steps,
            "members.starts": clusters.starts,
            "members.rows": clusters.members,
        }

    @classmethod
    def from_file(cls, file: KilnFile, width: int) -> Segment:
        def codes(prefix: str, count: int | None) -> Codes:
            steps = file.array(f"{prefix}steps", np.float32, count)
            if not ((steps >= 0) & (steps <= 1)).all():
                raise file.damaged("the steps of its vectors are out of range")
            return Codes(file.array(f"{prefix}codes", np.int8, len(steps), padded(width)), steps)

        keys = unpack_keys(file)
        text_bytes = file.array("texts.bytes", np.uint8, None)
        offsets = file.array("texts.offsets", np.int64, len(keys) + 1)
        lengths = file.array("lengths", np.float32, len(keys))
        if offsets[0] or offsets[-1] != len(text_bytes) or (np.diff(offsets) < 0).any():
            raise file.damaged("the offsets of its texts do not match their bytes")
        if len(keys) > MOST_ROWS or not (np.isfinite(lengths) & (lengths >= 0)).all():
            raise file.damaged("the lengths of its texts are out of range")
        postings = Postings(
            file.array("terms", np.uint64, None),
            file.array("postings.starts", np.int64, None),
            file.array("postings.rows", np.int32, None),
            file.array("postings.counts", np.uint16, None),
        )
        clusters = Clusters(
            codes("centroids.", None),
            file.array("members.starts", np.int64, None),
            file.array("members.rows", np.int32, None),
        )
        vectors = codes("", len(keys))
        contents = Contents(keys, text_bytes, offsets, lengths, postings, vectors, clusters)
        with file.interpreting():
            contents.ranker  # noqa: B018 - it checks that the arrays fit each other
        return cls(contents)


def tidied(segments: list[Segment]) -> tuple[Segment, ...]:
    """The same texts in the same order, in segments that shrink fourfold from one to the next.

    So there are few to search, and each text is copied only a few times as the index grows.
    """
    result: list[Segment] = []
    for segment in segments:
        if not segment.n_texts:
            continue
        if 4 * segment.n_texts < 3 * segment.n_rows:
            segment = segment.compacted()
        while result and result[-1].n_texts <= min(
            4 * segment.n_texts, MOST_ROWS - segment.n_texts
        ):
            segment = result.pop().followed_by(segment)
        result.append(segment)
    return tuple(result)
