"""What doc2vec does to a chunk of text."""

from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import DocumentKernel, Sample
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.job import Tally
from wordkiln.engine.merging import LocalRowsByName, Matrix
from wordkiln.engine.plan import Chunk
from wordkiln.models.doc2vec.documents import Offsets, sentence_ends
from wordkiln.models.doc2vec.matrices import with_documents
from wordkiln.models.doc2vec.weights import Doc2VecWeights
from wordkiln.models.word2vec.config import RowRates, Word2VecConfig
from wordkiln.models.word2vec.job import Word2VecJob, noise_seed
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


class DocumentJob(Word2VecJob):
    """The architecture "skipgram" is PV-DBOW, and each kind of CBOW is PV-DM.

    Sentence s belongs to the documents in the rows `tag_rows[tag_starts[s]:tag_starts[s + 1]]`.
    With `train_words`, PV-DBOW also trains skip-gram on each chunk.
    """

    def __init__(
        self,
        config: Word2VecConfig,
        weights: Doc2VecWeights,
        vocabulary: Vocabulary,
        text: Encoded,
        tag_starts: Offsets,
        tag_rows: NDArray[np.int32],
        rates: RowRates,
        train_words: bool,
    ) -> None:
        super().__init__(config, weights, vocabulary, text, rates)
        self._tagging = sentence_ends(text), tag_starts, tag_rows
        self._adds_skipgram = train_words and config.architecture == "skipgram"

    def prepare(self, threads: int) -> None:
        config = self._config
        if config.architecture == "skipgram" and config.share_negatives:
            repeats = _repeat_chance(*self._tagging, self.plan.chunk_length // _PARTS)
            self._config = replace(config, share_negatives=repeats < _MOST_REPEATS)
        super().prepare(threads)
        documents = with_padding(cast(Doc2VecWeights, self._rows).documents)
        self._documents = DocumentKernel(self._kernel, documents, *self._tagging)

    @property
    def matrices(self) -> dict[str, Matrix]:
        trains_words = self._adds_skipgram or self._config.architecture != "skipgram"
        documents = cast(Doc2VecWeights, self._rows).documents
        known = documents, self._tagging, self._config, self._usage
        return with_documents(super().matrices, *known, trains_words)

    def _train(
        self,
        sample: Sample,
        chunk: Chunk,
        pool: Pool,
        rows: LocalRowsByName | None = None,
        number: int = 0,
    ) -> Tally:
        how = *chunk.rates, noise_seed(chunk), pool.stop, self._adds_skipgram
        return self._documents.train(sample, *how, rows, number)
