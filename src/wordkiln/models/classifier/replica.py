"""The classifier on one replica's part of the texts."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from wordkiln._native.kernels import fork_seed
from wordkiln.data.labelled import LabelledText
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.merging import PARTNERS, Matrix
from wordkiln.engine.trainer import Tally
from wordkiln.models.classifier.trainer import ClassifierTrainer, Settings
from wordkiln.models.classifier.weights import ClassifierWeights
from wordkiln.models.word2vec.huffman import paths_of
from wordkiln.runtime.memory import Floats, with_padding
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

_CURVATURE = 0.25  # p (1 - p), summed over a text's labels
_TEXTS = 48  # whose mean rows stand for all


class ClassifierReplica(ClassifierTrainer):
    def __init__(
        self,
        settings: Settings,
        vocabulary: Vocabulary,
        weights: ClassifierWeights,
        data: LabelledText,
        number: int,
        parts: int,
    ) -> None:
        own = replace(settings, seed=fork_seed(settings.seed % 2**64, number))
        super().__init__(own, weights, vocabulary, data)

    def train_part(self, epoch: int, part: int, parts: int, pool: Pool) -> Tally:
        return self._train_part(epoch, part, parts, pool, Progress(False, 0, ""))

    @cached_property
    def matrices(self) -> dict[str, Matrix]:
        weights, counts, kept = self._weights, self._row_counts(), 1 - self._settings.dropout
        ids = counts[0] + self._vocabulary.counts.sum()
        rows_in_a_text = kept * counts.sum() / counts[0]
        uses = kept * counts / ids * (self._rates > 0)
        # A text's rows all take one change, so each counts as if it stood for all of them.
        curvatures = _CURVATURE * uses * self._rates * rows_in_a_text**-0.5
        by_label = weights.label_counts / ids
        if weights.tree is not None:
            starts, paths = paths_of(weights.tree)
            by_label = np.bincount(paths >> 1, np.repeat(by_label, np.diff(starts)), len(by_label))
        likely = np.searchsorted(by_label.cumsum()[:-1], np.linspace(0, by_label.sum(), PARTNERS))

        def output_sample() -> Floats:
            return with_padding(weights.outputs)[likely]

        def hidden_sample() -> Floats:
            return self._kernel.hidden(self._texts[:: -(-len(self._texts) // _TEXTS)].copy())

        def matrix(rows: Floats, uses: Any, curvatures: Any, partners: Any) -> Matrix:
            return Matrix(rows, uses.astype(np.float32), curvatures.astype(np.float32), 0, partners)

        every_text = np.full(len(by_label), counts[0] / ids)
        return {
            "inputs": matrix(self._inputs, uses, curvatures, output_sample),
            "outputs": matrix(weights.outputs, every_text, _CURVATURE * by_label, hidden_sample),
        }
