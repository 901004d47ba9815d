"""The vectors of new texts: training with everything but those vectors held still."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from wordkiln._native.kernels import fit_documents
from wordkiln.data.encoding.ids import sentence_bounds
from wordkiln.data.lexicon import Lexicon
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.texts import Text
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.models.doc2vec.weights import Doc2VecWeights
from wordkiln.models.word2vec.config import Word2VecConfig
from wordkiln.models.word2vec.job import chunk_kernel, in_kernel_rows
from wordkiln.models.word2vec.sampling import chances_to_keep, entries_of
from wordkiln.runtime.memory import Floats, kernel_rows, with_padding
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

_IDS_IN_A_TASK = 8_192


class Inferrer:
    """A text's vector depends on that text and the model alone. Any thread may call `infer`."""

    def __init__(
        self,
        config: Word2VecConfig,
        weights: Doc2VecWeights,
        vocabulary: Vocabulary,
        pipeline: Pipeline | None,
    ) -> None:
        self._config, self._lexicon = config, Lexicon(vocabulary.keys, pipeline, vocabulary.index)
        self._kernel = chunk_kernel(config, in_kernel_rows(weights.words), vocabulary)
        # From zero, a text would spend its first epochs on what all documents have in common.
        self._start = weights.documents.mean(axis=0, dtype=np.float64).astype(np.float32)
        # The last entry is that of every unknown word.
        words = np.append(np.arange(len(vocabulary)), -1)
        self._entries = entries_of(words, chances_to_keep(config, vocabulary))

    def infer(
        self,
        batches: Iterable[list[Text]],
        epochs: int,
        alpha: float,
        min_alpha: float,
        workers: int | None = None,
        progress: bool | None = False,
    ) -> Floats:
        """A row for each text. It is zero if none of its words is known."""
        ids = np.concatenate(list(self._lexicon.imap(self._lexicon.marked, batches, workers)))
        np.minimum(ids, len(self._entries) - 1, out=ids)
        config, bounds = self._config, sentence_bounds(ids)
        vectors = kernel_rows(len(bounds) - 1, config.vector_size)
        vectors[:] = self._start
        rates = np.linspace(alpha, min_alpha, epochs + 1, dtype=np.float32)
        how = self._entries, config.window, config.windows, rates, config.seed

        def fit(span: tuple[int, int]) -> None:
            first, end = span
            rows, own = with_padding(vectors)[first:end], bounds[first : end + 1]
            fit_documents(self._kernel, rows, ids, own, *how, pool.stop)
            bar.advance(end - first)

        cuts = np.searchsorted(bounds, np.arange(0, bounds[-1], _IDS_IN_A_TASK))
        with Pool(workers) as pool, Progress(progress, len(vectors), "texts") as bar:
            pool.map(fit, pairwise(np.union1d(cuts, [len(vectors)]).tolist()))
        vectors[(vectors == self._start).all(axis=1)] = 0
        return vectors
