"""The vectors of new texts: training with everything but those vectors held still."""

from itertools import pairwise

import numpy as np

from wordkiln._native.kernels import fit_documents
from wordkiln.data.encoding.encoded import DOCUMENT_END, Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.models.doc2vec.documents import sentence_ends
from wordkiln.models.doc2vec.weights import Doc2VecWeights
from wordkiln.models.word2vec.chunks import chunk_kernel, in_kernel_rows
from wordkiln.models.word2vec.sampling import entries_for, keep_chances
from wordkiln.models.word2vec.settings import Settings
from wordkiln.runtime.memory import Floats, kernel_rows, with_padding
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

_IDS_IN_A_TASK = 8_192


class Inferrer:
    """A text's vector depends on that text and the model alone. Any thread may call `infer`."""

    def __init__(self, settings: Settings, weights: Doc2VecWeights, vocabulary: Vocabulary) -> None:
        self._settings, self._vocabulary = settings, vocabulary
        self._kernel = chunk_kernel(settings, in_kernel_rows(weights.words), vocabulary)
        # From zero, a text would spend its first epochs on what all documents have in common.
        self._start = weights.documents.mean(axis=0, dtype=np.float64).astype(np.float32)
        keep = settings.keep
        self._keep = keep_chances(vocabulary.counts, settings.sample) if keep is None else keep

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
        settings, ends = self._settings, sentence_ends(text)
        bounds = np.append(0, ends[text.ids[ends] == DOCUMENT_END] + 1)
        vectors = kernel_rows(len(bounds) - 1, settings.vector_size)
        vectors[:] = self._start
        entries = entries_for(text, self._vocabulary, self._keep)
        rates = np.linspace(alpha, min_alpha, epochs + 1, dtype=np.float32)
        how = entries, settings.window, settings.windows, rates, settings.seed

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
