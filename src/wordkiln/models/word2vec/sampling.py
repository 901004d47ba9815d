"""Which words are trained on, in what order and at what rate."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import Sample
from wordkiln.data.encoding.encoded import CountedText
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.plan import Chunk, TextPlan
from wordkiln.engine.weights import random_stream
from wordkiln.models.word2vec.config import Word2VecConfig

Chances = NDArray[np.float64]

_LONGEST_CHUNK = 32_768  # ids: some 10 ms of work at common config
_SHORTEST_CHUNK = 256
_IDS_IN_A_STEP = 1 << 23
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


@dataclass(frozen=True, eq=False)
class Sampler:
    """Subsamples the chunks of one text, and draws a window for each word that is left."""

    entries: NDArray[np.uint32]  # for each id: its word, and its chance to be kept times 2**31
    window: int
    windows: str

    @classmethod
    def of(cls, config: Word2VecConfig, vocabulary: Vocabulary, text: CountedText) -> Sampler:
        entries = entries_of(vocabulary.indexes_of(text.types), chances_to_keep(config, vocabulary))
        return cls(entries, config.window, config.windows)

    def sample(self, ids: NDArray[np.int32], chunk: Chunk) -> Sample:
        how = self.entries, self.window, chunk.seed, self.windows
        return Sample(ids, chunk.begin, chunk.end, *how)


def chances_to_keep(config: Word2VecConfig, vocabulary: Vocabulary) -> Chances:
    return keep_chances(vocabulary.counts, config.sample) if config.keep is None else config.keep


def entries_of(words: NDArray[np.signedinteger[Any]], keep: Chances) -> NDArray[np.uint32]:
    """For each id of a text, its word and the chance to keep it. A word of -1 is never kept."""
    chances = np.where(words >= 0, keep[words], 0)
    return np.stack([np.maximum(words, 0), np.ceil(chances * 2**31)], axis=1).astype(np.uint32)


def plan_for(config: Word2VecConfig, vocabulary: Vocabulary, text: CountedText) -> TextPlan:
    # The counts grow with each update, which therefore draws anew.
    seed = int(random_stream(config.seed, int(vocabulary.counts.sum())).integers(2**63))
    length, worst_loss = text.n_tokens + text.n_sentences, config.worst_loss(len(vocabulary))
    longest = min(_LONGEST_CHUNK, _PAIRS_IN_A_CHUNK // (2 * config.window))
    chunk_length = min(longest, max(_SHORTEST_CHUNK, length // 128))
    plan = TextPlan.of(config, length, chunk_length, seed=seed, worst_loss=worst_loss)
    # A checkpoint can fall only between steps, so they are shorter where fewer threads train.
    return plan.with_steps_of(_IDS_IN_A_STEP // (8 if config.deterministic else 1))
