"""How new text compares with what a model has learnt from so far."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.weights import random_stream
from wordkiln.runtime.memory import Floats

_ENOUGH_SIGHTINGS = 5
_JITTER, _PADDING = 0, 1
# However much has faded, a known word's vector still stands for this many sightings. One or two
# new ones would otherwise overwrite a rare word.
_LASTING_SIGHTINGS = 25
_FOLLOWING_GAIN = 2.0  # lets most words that have changed follow within two half-lives


@dataclass(frozen=True, eq=False)
class Increment:
    """How often each row of a matrix was trained on `before` an update, and is `now`, in it."""

    before: NDArray[np.float64]
    now: NDArray[np.float64]
    fades: bool = False  # whether the update has a half-life

    @classmethod
    def of_words(
        cls, previous: Vocabulary, vocabulary: Vocabulary, text: Encoded, fades: bool
    ) -> Self:
        before, now = np.zeros((2, len(vocabulary)))
        old = slice(len(previous))
        gained = vocabulary.counts[old] - previous.counts
        before[old] = np.maximum(vocabulary.evidence[old] - gained, 0)
        words = vocabulary.indexes_of(text.types)
        now[words[words >= 0]] = text.counts[words >= 0]
        before[old] += _LASTING_SIGHTINGS * fades
        return cls(before, now, fades)

    def of_rows(self, starts: NDArray[np.int64], rows: NDArray[np.int32], height: int) -> Self:
        """For rows that words have in common: word w trains `rows[starts[w]:starts[w + 1]]`."""
        before, now = (
            np.bincount(rows, np.repeat(counts, np.diff(starts)), height).astype(np.float64)
            for counts in (self.before, self.now)
        )
        return replace(self, before=before, now=now)

    def overall_share(self) -> float:
        return float(self.now.sum() / max(1, self.before.sum() + self.now.sum()))

    def shares(self) -> Floats:
        """The part of each row's evidence that is new: 0 if the text lacks it, 1 if it is new.

        With its learning rate multiplied by this, a row moves about as far as it would if all the
        text were trained on again, much as a running mean moves by 1/n of a new value.
        """
        return (self.now / np.maximum(self.before + self.now, 1)).astype(np.float32)

    def following_rates(self) -> Floats:
        """The rates at which vectors keep up with a half-life."""
        return np.asarray(np.minimum(1, _FOLLOWING_GAIN * self.shares()), np.float32)

    def jitter_rare_new_words(
        self, vocabulary: Vocabulary, vectors: Floats, seed: int
    ) -> tuple[NDArray[np.intp], Floats]:
        """New words of too few sightings, and random offsets for their starting vectors.

        Such a word got in by sightings that were counted earlier, but never trained on. Placed by
        one or two sentences, it would push the true neighbours of their words aside. An offset in a
        random direction makes it less similar to everything, until more text places it.
        """
        enough = np.clip(vocabulary.counts, 1, _ENOUGH_SIGHTINGS)
        lacking = 1 - self.now / enough
        rows = np.flatnonzero((self.before == 0) & (self.now > 0) & (lacking > 0))
        random = random_stream(seed, _JITTER, len(vocabulary), int(self.before.sum()))
        offsets = random.standard_normal((len(rows), vectors.shape[1]), np.float32)
        offsets *= lacking[rows, None] * self.usual_length(vectors) / vectors.shape[1] ** 0.5
        return rows, offsets

    def pad_short_new_words(self, vectors: Floats, seed: int) -> None:
        """Lengthen, in a random direction, each new word's vector that has learnt next to nothing.

        A vector's first steps go the way that all vectors share, and a cosine ignores how short it
        is. Such a word would be the nearest to most queries, ahead of every well-trained one.
        """
        lengths = np.linalg.norm(vectors, axis=1)
        least = np.quantile(lengths[self.before > 0], 0.1)
        rows = np.flatnonzero((self.before == 0) & (self.now > 0) & (lengths < least))
        random = random_stream(seed, _PADDING, len(vectors), int(self.before.sum()))
        spread = np.sqrt((least**2 - lengths[rows] ** 2) / vectors.shape[1])
        vectors[rows] += random.standard_normal(vectors[rows].shape, np.float32) * spread[:, None]

    def usual_length(self, vectors: Floats) -> float:
        """The median length of the vectors that were trained before."""
        return float(np.median(np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[self.before > 0]))
