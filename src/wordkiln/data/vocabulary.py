"""Which words a model knows, and how often it has seen them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import CorpusError, LimitError
from wordkiln.formats.keys import Key, pack_keys, unpack_keys
from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.limits import MAX_VOCABULARY


def _no_counts() -> NDArray[np.int64]:
    return np.zeros(0, np.int64)


def _positions(index: dict[Key, int], keys: Sequence[Key]) -> NDArray[np.int32]:
    return np.fromiter(map(index.get, keys, repeat(-1)), np.int32, len(keys))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words by falling count; those that an update added come after the ones it found."""

    keys: list[Key] = field(default_factory=list)
    counts: NDArray[np.int64] = field(default_factory=_no_counts)
    # Words that are still too rare. An update may bring them in.
    rare_keys: list[Key] = field(default_factory=list)
    rare_counts: NDArray[np.int64] = field(default_factory=_no_counts)
    # How many sightings each word's weights stand for, where that is not its count: given vectors
    # bring some along, and a half-life lets old ones fade.
    adjusted_counts: NDArray[np.float64] | None = None

    @property
    def evidence(self) -> NDArray[np.float64]:
        adjusted = self.adjusted_counts
        return self.counts.astype(np.float64) if adjusted is None else adjusted

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def index(self) -> dict[Key, int]:
        return dict(zip(self.keys, range(len(self)), strict=True))

    def indexes_of(self, keys: Sequence[Key]) -> NDArray[np.int32]:
        """Each key's index, or -1. Given a corpus's types, this maps its ids to ours."""
        return _positions(self.index, keys)

    def grown(
        self,
        types: Sequence[Key],
        type_counts: NDArray[np.int64],
        min_count: int,
        most_words: int | None = None,
        required: Sequence[Key] = (),
    ) -> Vocabulary:
        """This vocabulary after more text. `required` words get in whatever their counts."""
        keys, counts = [*self.keys, *self.rare_keys], np.append(self.counts, self.rare_counts)
        keys, counts, _ = merged_counts(keys, counts, types, type_counts)
        keys, counts, forced = merged_counts(
            keys, counts, required, np.zeros(len(required), np.int64)
        )

        known = np.zeros(len(keys), bool)
        known[: len(self)] = known[forced] = True
        frequent = np.flatnonzero(~known & (counts >= min_count))
        frequent = frequent[np.argsort(-counts[frequent], kind="stable")]
        room = None if most_words is None else max(0, most_words - len(self))
        known[frequent[:room]] = True
        added = len(self) + np.flatnonzero(known[len(self) :])
        order = np.append(np.arange(len(self)), added[np.argsort(-counts[added], kind="stable")])
        if not len(order):
            raise CorpusError(
                f"No word occurs min_count={min_count} times: the highest count is "
                f"{counts.max(initial=0)}. Lower min_count, or give more text."
            )
        if len(order) > MAX_VOCABULARY:
            raise LimitError(
                f"{len(order):,} words are past the vocabulary limit of {MAX_VOCABULARY:,}. "
                "Raise min_count, or set max_final_vocab."
            )
        rare = np.flatnonzero(~known)
        objects = np.array(keys, object)
        return Vocabulary(
            objects[order].tolist(), counts[order], objects[rare].tolist(), counts[rare]
        )

    def following(self, previous: Vocabulary, half_life: float | None) -> Vocabulary:
        """With the evidence of `previous`, from which this one has grown in an update.

        With a half-life, in updates, the old evidence fades. A long history counts for no more than
        what would be left of it, had it come in updates of this size and always faded.
        """
        if half_life is None and previous.adjusted_counts is None:
            return self
        evidence, old = self.counts.astype(np.float64), previous.evidence
        evidence[: len(previous)] -= previous.counts
        if half_life is not None:
            kept = 0.5 ** (1 / half_life)
            steady = evidence[: len(previous)].sum() / max(1 - kept, 1e-300)
            old = old * kept * min(1, steady / old.sum() if steady else 1)
        evidence[: len(previous)] += old
        return replace(self, adjusted_counts=evidence)

    def to_arrays(self) -> Arrays:
        return {
            **pack_keys(self.keys),
            "counts": self.counts,
            **pack_keys(self.rare_keys, "rare_keys"),
            "rare_counts": self.rare_counts,
            **({} if self.adjusted_counts is None else {"evidence": self.adjusted_counts}),
        }

    @classmethod
    def from_file(cls, file: KilnFile) -> Vocabulary:
        keys, rare_keys = unpack_keys(file), unpack_keys(file, "rare_keys")
        counts = file.array("counts", np.int64, len(keys))
        rare_counts = file.array("rare_counts", np.int64, len(rare_keys))
        has_evidence = "evidence" in file.arrays
        evidence = file.array("evidence", np.float64, len(keys)) if has_evidence else None
        vocabulary = cls(keys, counts, rare_keys, rare_counts, evidence)
        if not keys or len(vocabulary.index) != len(keys):
            raise file.damaged("its keys are missing or repeated")
        if not all((each >= 0).all() for each in (counts, rare_counts, vocabulary.evidence)):
            raise file.damaged("it has a negative count")
        return vocabulary


def merged_counts(
    keys: list[Key], counts: NDArray[np.int64], more: Sequence[Key], more_counts: NDArray[np.int64]
) -> tuple[list[Key], NDArray[np.int64], NDArray[np.intp]]:
    """The union of two lists of distinct keys, their summed counts, and where `more` went."""
    if not keys:
        return list(more), more_counts, np.arange(len(more))
    if not more:
        return keys, counts, np.arange(0)
    places = _positions(dict(zip(keys, range(len(keys)), strict=True)), more).astype(np.intp)
    new = np.flatnonzero(places < 0)
    places[new] = len(keys) + np.arange(len(new))
    counts = np.append(counts, np.zeros(len(new), np.int64))
    counts[places] += more_counts
    return keys + [more[i] for i in new.tolist()], counts, places
