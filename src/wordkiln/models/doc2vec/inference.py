"""The vectors of new texts: training with everything but those vectors held still."""

from itertools import pairwise

import numpy as np

from wordkiln._native.kernels import fit_documents
from wordkiln.data.encoding.encoded import DOCUMENT_END, Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.models.doc2vec.documents import sentence_ends
from wordkiln.models.doc2vec.weights import Doc2VecWeights
from wordkiln.models.word2vec.config import Word2VecConfig
from wordkiln.models.word2vec.job import chunk_kernel, in_kernel_rows
from wordkiln.models.word2vec.sampling import chances_to_keep, entries_for
from wordkiln.runtime.memory import Floats, kernel_rows, with_padding
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

_IDS_IN_A_TASK = 8_192


class Inferrer:
    """A text's vector depends on that text and the model alone. Any thread may call `infer`."""

    def __init__(
        self, config: Word2VecConfig, weights: Doc2VecWeights, vocabulary: Vocabulary
    ) -> None:
        self._config, self._vocabulary = config, vocabulary
        self._kernel = chunk_kernel(config, in_kernel_rows(weights.words), vocabulary)
        # From zero, a text would spend its first epochs on what all documents have in common.
        self._start = weights.documents.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._keep = chances_to_keep(config, vocabulary)

    def infer(
        self,
        text: Encoded,
        epochs: int,
        alpha: float,
        min_alpha: float,
        workers: int | None = None,
        progress: bool | None = False,
    ) -> Floats:
        """A row for each document that has a token. It is zero if none of them is known."""
        config, ends = self._config, sentence_ends(text)
        bounds = np.append(0, ends[text.ids[ends] == DOCUMENT_END] + 1)
        vectors = kernel_rows(len(bounds) - 1, config.vector_size)
        vectors[:] = self._start
        entries = entries_for(text, self._vocabulary, self._keep)
        rates = np.linspace(alpha, min_alpha, epochs + 1, dtype=np.float32)
        how = entries, config.window, config.windows, rates, config.seed

        def fit(span: tuple[int, int]) -> None:
            first, end = span
            rows, own = with_padding(vectors)[first:end], bounds[first : end + 1]
            fit_documents(self._kernel, rows, text.ids, own, *how, pool.stop)
            bar.advance(end - first)

        cuts = np.searchsorted(bounds, np.arange(0, bounds[-1], _IDS_IN_A_TASK))
        with Pool(workers) as pool, Progress(progress, len(vectors), "texts") as bar:
            pool.map(fit, pairwise(np.union1d(cuts, [len(vectors)]).tolist()))
        vectors[(vectors == self._start).all(axis=1)] = 0
        return vectors
