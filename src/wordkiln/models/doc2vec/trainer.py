"""Training doc2vec, on word2vec's schedule of chunks."""

from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import DocumentKernel, Sample, fork_seed
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.trainer import Tally
from wordkiln.models.doc2vec.documents import Offsets, sentence_ends
from wordkiln.models.doc2vec.weights import Doc2VecWeights
from wordkiln.models.word2vec.chunks import ChunkTrainer
from wordkiln.models.word2vec.sampling import Plan
from wordkiln.models.word2vec.settings import RowRates, Settings
from wordkiln.runtime.memory import with_padding
from wordkiln.runtime.threads import Pool

# PV-DBOW steps through this many parts of a chunk at once, with the same noise words. If the parts
# often belong to one tag, those words push its vector many times over, and training blows up.
_PARTS, _MOST_REPEATS = 16, 0.1


def _repeat_chance(
    ends: Offsets, tag_starts: Offsets, tag_rows: NDArray[np.int32], spacing: int
) -> float:
    """The chance that two words which are `spacing` ids apart have a tag in common."""
    if not len(ends):
        return 0.0
    places = np.linspace(0, max(0, ends[-1] - spacing), 500).astype(np.int64)
    pairs = np.searchsorted(ends, np.minimum([places, places + spacing], ends[-1])).T.tolist()
    tags = [[set(tag_rows[tag_starts[s] : tag_starts[s + 1]].tolist()) for s in p] for p in pairs]
    return float(np.mean([bool(first & second) for first, second in tags]))


class DocumentTrainer(ChunkTrainer):
    """The architecture "skipgram" is PV-DBOW, and each kind of CBOW is PV-DM.

    Sentence s belongs to the documents in the rows `tag_rows[tag_starts[s]:tag_starts[s + 1]]`.
    With `train_words`, PV-DBOW also trains skip-gram on each chunk.
    """

    def __init__(
        self,
        settings: Settings,
        weights: Doc2VecWeights,
        vocabulary: Vocabulary,
        text: Encoded,
        tag_starts: Offsets,
        tag_rows: NDArray[np.int32],
        rates: RowRates,
        train_words: bool,
    ) -> None:
        ends = sentence_ends(text)
        if settings.architecture == "skipgram" and settings.share_negatives:
            spacing = Plan.of(settings, vocabulary, text).chunk_length // _PARTS
            is_mixed = _repeat_chance(ends, tag_starts, tag_rows, spacing) < _MOST_REPEATS
            settings = replace(settings, share_negatives=is_mixed)
        super().__init__(settings, weights, vocabulary, text, rates)
        documents = with_padding(cast(Doc2VecWeights, self._weights).documents)
        self._documents = DocumentKernel(self._kernel, documents, ends, tag_starts, tag_rows)
        self._adds_skipgram = train_words and settings.architecture == "skipgram"

    def _train(self, sample: Sample, rates: tuple[float, float], seed: int, pool: Pool) -> Tally:
        loss, count = self._documents.train(sample, *rates, seed, pool.stop)
        if not self._adds_skipgram:
            return loss, count
        word_loss, pairs = super()._train(sample, rates, fork_seed(seed, 0), pool)
        return loss + word_loss, count + pairs
