"""Which words are trained on, in what order and at what rate."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import Sample, fork_seed
from wordkiln.data.encoding.encoded import CountedText
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.weights import random_stream
from wordkiln.models.word2vec.settings import Settings

Chances = NDArray[np.float64]

_LONGEST_CHUNK = 32_768  # ids: some 10 ms of work at common settings
_SHORTEST_CHUNK = 256
_PAIRS_IN_A_CHUNK = 400_000  # at most, so that wide windows get shorter chunks


def keep_chances(counts: NDArray[np.int64], sample: float) -> Chances:
    """A word of frequency f is kept with the chance sqrt(sample / f) + sample / f."""
    if not sample:
        return np.ones(len(counts))
    rarity = sample * counts.sum(dtype=np.float64) / np.maximum(counts, 1)
    chances: Chances = np.minimum(1, np.sqrt(rarity) + rarity)
    return chances


def sample_as_share(sample: float, counts: NDArray[np.int64]) -> float:
    """In gensim, a `sample` of 1 or more is the count above which words are thinned out."""
    count_scale = (3 + 5**0.5) / 2
    return sample if sample < 1 else min(1, sample * count_scale / max(1, int(counts.sum())))


def target_chances(counts: NDArray[np.int64], sample: float) -> Chances:
    """The distribution of words after subsampling."""
    kept = counts * keep_chances(counts, sample)
    chances: Chances = kept / kept.sum()
    return chances


def noise_chances(counts: NDArray[np.int64], exponent: float) -> Chances:
    """In proportion to count ** exponent. A word that was never seen is never noise."""
    weights = np.where(counts > 0, np.maximum(counts, 1).astype(np.float64) ** exponent, 0)
    chances: Chances = weights / weights.sum()
    return chances


def entries_for(text: CountedText, vocabulary: Vocabulary, keep: Chances) -> NDArray[np.uint32]:
    """For each id of the text: its word, and its chance to be kept in units of 2**-31."""
    words = vocabulary.indexes_of(text.types)
    chances = np.where(words >= 0, keep[words], 0)
    return np.stack([np.maximum(words, 0), np.ceil(chances * 2**31)], axis=1).astype(np.uint32)


class Chunk(NamedTuple):
    """The ids from `begin` up to `end`."""

    place: int  # in its epoch's order
    begin: int
    end: int


@lru_cache(maxsize=2)
def _shuffled(seed: int, epoch: int, chunks: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(chunks)


@dataclass(frozen=True, eq=False)
class Plan:
    """Cuts a corpus into chunks. Each epoch takes them in a new order, at a falling rate.

    Nothing here depends on the number of threads.
    """

    entries: NDArray[np.uint32]
    length: int  # of the corpus's ids
    window: int
    epochs: int
    alpha: float
    min_alpha: float
    seed: int
    windows: str = "shrunk"
    longest_chunk: int = _LONGEST_CHUNK

    @classmethod
    def of(cls, settings: Settings, vocabulary: Vocabulary, text: CountedText) -> Plan:
        # The counts grow with each update, which therefore draws anew.
        seed = random_stream(settings.seed, int(vocabulary.counts.sum())).integers(2**63)
        keep = (
            keep_chances(vocabulary.counts, settings.sample)
            if settings.keep is None
            else settings.keep
        )
        entries = entries_for(text, vocabulary, keep)
        schedule = settings.window, settings.epochs, settings.alpha, settings.min_alpha
        length = text.n_tokens + text.n_sentences
        return cls(entries, length, *schedule, int(seed), settings.windows)

    @property
    def chunk_length(self) -> int:
        longest = min(self.longest_chunk, _PAIRS_IN_A_CHUNK // (2 * self.window))
        return min(longest, max(_SHORTEST_CHUNK, self.length // 128))

    @property
    def n_chunks(self) -> int:
        return -(-self.length // self.chunk_length)

    def steps(self, ids_in_a_step: int) -> list[range]:
        """The places of an epoch's order, in even runs of about that many ids."""
        places, count = self.n_chunks, min(self.n_chunks, -(-self.length // ids_in_a_step))
        return [range(i * places // count, (i + 1) * places // count) for i in range(count)]

    def chunks(self, epoch: int, places: range) -> list[Chunk]:
        order, length = _shuffled(self.seed, epoch, self.n_chunks), self.chunk_length
        begins = (order[places.start : places.stop] * length).tolist()
        return [
            Chunk(place, begin, min(begin + length, self.length))
            for place, begin in zip(places, begins, strict=True)
        ]

    def rate(self, epoch: int, place: float) -> float:
        done = (epoch + place / self.n_chunks) / self.epochs
        return self.alpha + done * (self.min_alpha - self.alpha)

    def sample(self, ids: NDArray[np.int32], epoch: int, chunk: Chunk) -> Sample:
        """The chunk after subsampling, with a window drawn for each word."""
        seed = self._chunk_seed(epoch, chunk.place)
        return Sample(ids, chunk.begin, chunk.end, self.entries, self.window, seed, self.windows)

    def job(
        self, ids: NDArray[np.int32], epoch: int, chunk: Chunk
    ) -> tuple[Sample, tuple[float, float], int]:
        """The chunk's sample, its first and last rate, and the seed of its noise."""
        rates = self.rate(epoch, chunk.place), self.rate(epoch, chunk.place + 1)
        return self.sample(ids, epoch, chunk), rates, self.noise_seed(epoch, chunk.place)

    def noise_seed(self, epoch: int, place: int) -> int:
        return fork_seed(self._chunk_seed(epoch, place), 2)

    def _chunk_seed(self, epoch: int, place: int) -> int:
        return fork_seed(self.seed, epoch * self.n_chunks + place)
