"""What a classifier does to a chunk of shuffled texts."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import ClassifierKernel
from wordkiln.data.labelled import LabelledText
from wordkiln.data.targets import Targets
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.job import ChunkJob, Tally
from wordkiln.engine.merging import SAMPLE_ROWS, Matrix
from wordkiln.engine.plan import Chunk, Plan
from wordkiln.engine.state import State
from wordkiln.errors import CorpusError
from wordkiln.models.classifier.config import ClassifierConfig
from wordkiln.models.classifier.examples import Examples
from wordkiln.models.classifier.replay import Replay
from wordkiln.models.classifier.texts import hashed_texts, with_rows
from wordkiln.models.classifier.weights import ClassifierWeights
from wordkiln.models.word2vec import huffman
from wordkiln.runtime.cpu import instruction_set
from wordkiln.runtime.memory import Floats, in_kernel_layout, kernel_rows, with_padding
from wordkiln.runtime.threads import Pool

_IDS_IN_A_STEP = 1 << 23
_IDS_IN_A_CHUNK = 1 << 14
_MEAN_INPUT_RATE = 2  # times that of the output rows
# A row that fewer texts have is slowed again. It could only learn their labels by heart. But
# among many labels even the best clues are rare, so the bar is at most a part of one label's texts.
_RARE_SHARE, _RARE_SHARE_OF_A_LABEL = 1e-3, 0.08
_MADE_UP_WEIGHT = 1.5  # so that an update leans towards keeping the old labels
_NOISE_FOR_A_LABEL = 8  # mean entries in the list from which labels are sampled
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # the fractions of its multiples spread evenly
_CURVATURE = 0.25  # p (1 - p), summed over a text's labels
_SAMPLE_TEXTS = 48  # whose mean rows stand for all


class ClassifierJob(ChunkJob[ClassifierWeights]):
    """One working matrix holds the row of a text's end, then the words', then the n-grams'.

    In an update, `previous` is the model before it. With `holds_out`, some texts are kept back, on
    which the finished model can be calibrated.
    """

    def __init__(
        self,
        config: ClassifierConfig,
        weights: ClassifierWeights,
        vocabulary: Vocabulary,
        data: LabelledText,
        previous: State[ClassifierWeights] | None = None,
        holds_out: bool = True,
    ) -> None:
        self._config, self._vocabulary = config, vocabulary
        self._inputs = weights.working_matrix(weights)
        end, words, ngrams = np.split(self._inputs, [1, 1 + len(weights.words)])
        outputs = in_kernel_layout(weights.outputs)
        self._weights = replace(weights, end=end, words=words, ngrams=ngrams, outputs=outputs)
        self._rates, self._epochs_done = self._row_rates(), weights.epochs_done

        old = previous.weights if previous else None
        examples = Examples.of(config, weights, data)
        is_kept = examples.weights > 0
        if holds_out:
            is_kept[examples.held_out(old)] = False
        self._texts, shares = np.flatnonzero(is_kept), examples.weights[is_kept]
        if not len(self._texts):
            raise CorpusError("Every text has a weight of zero, so there is nothing to learn from.")
        topics = examples.made_up(old)
        self._kernel = self._kernel_for(
            data, examples.targets, np.append(examples.targets.numbers, topics)
        )
        if previous:
            self._replay(previous)
            self._texts = np.append(self._texts, -1 - topics)
            weight = _MADE_UP_WEIGHT * examples.mean_weight
            shares = np.append(shares, weight * examples.class_weights[topics])
        self._running_shares = None if np.ptp(shares) == 0 else shares.cumsum() / shares.mean()

        texts, length = len(self._texts), len(data.text.ids) / data.text.n_sentences
        self.plan = Plan.of(
            config,
            texts,
            max(1, int(_IDS_IN_A_CHUNK / length)),
            steps=min(texts, math.ceil(texts * length / _IDS_IN_A_STEP)),
            unit="texts",
            worst_loss=config.worst_loss(len(weights.labels)),
        )

    def _row_counts(self) -> NDArray[np.float64]:
        weights = self._weights
        assert weights.ngram_counts is not None
        return np.concatenate(
            [[weights.n_texts], self._vocabulary.counts, weights.ngram_counts], dtype=np.float64
        )

    def _row_rates(self) -> Floats:
        """A row learns faster the rarer it is, which has the effect of weighting it by IDF."""
        weights, counts = self._weights, self._row_counts()
        texts = counts[0]
        rates = (1 + np.log1p(texts / np.maximum(counts, 1))) ** 2
        rates *= _MEAN_INPUT_RATE * counts.sum() / (rates @ counts)
        rare = texts * min(_RARE_SHARE, _RARE_SHARE_OF_A_LABEL / len(weights.labels))
        rates *= counts / (counts + rare)
        if weights.frozen is not None:
            rates[1 : 1 + len(weights.frozen)] *= 1 - weights.frozen
        return np.asarray(rates, np.float32)

    def _kernel_for(
        self, data: LabelledText, targets: Targets, trained: NDArray[np.integer[Any]] | None = None
    ) -> ClassifierKernel:
        """Labels are sampled only in training, by how often they are among the `trained` ones."""
        weights, config, labels = self._weights, self._config, len(self._weights.labels)
        paths = np.zeros(labels + 1, np.int64), np.zeros(1, np.int32)
        biases = np.zeros(labels, np.float32) if weights.bias is None else weights.bias
        noise = None
        if trained is not None and config.negative and weights.tree is None:
            shares = np.sqrt(np.bincount(trained, None, labels) + 1)
            repeats = np.ceil(_NOISE_FOR_A_LABEL * shares / shares.mean()).astype(np.int64)
            noise = np.repeat(np.arange(labels, dtype=np.int32), repeats)
            biases = biases - np.log(config.negative * repeats / len(noise), dtype=np.float32)
        texts = hashed_texts(data.text, weights.features)
        kernel = ClassifierKernel(
            instruction_set(),
            config.objective,
            with_rows(texts, data.text, self._vocabulary, weights),
            weights.groups,
            1 + len(weights.words),
            targets.starts,
            np.append(targets.numbers, np.int32(0)),  # so that it is never empty
            config.vector_size,
            with_padding(self._inputs),
            self._rates,
            with_padding(weights.outputs),
            *(paths if weights.tree is None else huffman.paths_of(weights.tree)),
            biases,
        )
        if noise is not None:
            kernel.sample_labels(config.negative, noise)
        return kernel

    def _replay(self, previous: State[ClassifierWeights]) -> None:
        old, replay = previous.weights, Replay.of(previous, self._weights)
        outputs = kernel_rows(*self._weights.outputs.shape)
        outputs[: len(old.outputs)] = old.outputs
        matrices = with_padding(replay.inputs), with_padding(outputs)
        self._kernel.replay(replay.starts, replay.rows, replay.most_rows, *matrices, old.n_outputs)

    def train(self, chunk: Chunk, pool: Pool) -> Tally:
        places = self.plan.order(chunk.epoch)[chunk.begin : chunk.end]
        if self._running_shares is not None:
            # A text comes up as often as its weight says, which is steadier than a larger step.
            shifted = places + (chunk.epoch + 1) * _GOLDEN_RATIO % 1
            places = np.searchsorted(self._running_shares[:-1], shifted, "right")
        texts, self._epochs_done = self._texts[places], np.array([chunk.epoch + 1], np.int64)
        return self._kernel.train(texts, *chunk.rates, self._config.dropout, chunk.seed, pool.stop)

    def weights(self) -> ClassifierWeights:
        # A new object also drops the sums that an earlier call may have cached.
        return replace(self._weights, epochs_done=self._epochs_done)

    def hidden(self, texts: NDArray[np.int64]) -> Floats:
        """The mean row of each of these texts."""
        return self._kernel.hidden(texts)[:, : self._config.vector_size]

    def validation_loss(self, weights: ClassifierWeights, data: LabelledText, pool: Pool) -> float:
        examples = Examples.of(self._config, weights, data)
        kernel, texts = self._kernel_for(data, examples.targets), np.flatnonzero(examples.weights)
        if not len(texts) or not len(examples.targets.numbers):
            raise CorpusError("No validation text has a label that the training texts have.")
        chunks = np.split(texts, range(self.plan.chunk_length, len(texts), self.plan.chunk_length))
        tallies = pool.map(lambda chunk: kernel.train(chunk, 0, 0, 0, 0, pool.stop), chunks)
        return sum(loss for loss, _ in tallies) / len(texts)

    @cached_property
    def matrices(self) -> dict[str, Matrix]:
        weights, counts, kept = self._weights, self._row_counts(), 1 - self._config.dropout
        ids = counts[0] + self._vocabulary.counts.sum()
        rows_in_a_text = kept * counts.sum() / counts[0]
        uses = kept * counts / ids * (self._rates > 0)
        # A text's rows all take one change, so each counts as if it stood for all of them.
        curvatures = _CURVATURE * uses * self._rates * rows_in_a_text**-0.5
        by_label = weights.label_counts / ids
        if weights.tree is not None:
            starts, paths = huffman.paths_of(weights.tree)
            by_label = np.bincount(paths >> 1, np.repeat(by_label, np.diff(starts)), len(by_label))
        likely = np.searchsorted(
            by_label.cumsum()[:-1], np.linspace(0, by_label.sum(), SAMPLE_ROWS)
        )

        def output_sample() -> Floats:
            return with_padding(weights.outputs)[likely]

        def hidden_sample() -> Floats:
            return self._kernel.hidden(self._texts[:: -(-len(self._texts) // _SAMPLE_TEXTS)].copy())

        def matrix(rows: Floats, uses: Any, curvatures: Any, opposite: Any) -> Matrix:
            return Matrix(rows, uses.astype(np.float32), curvatures.astype(np.float32), 0, opposite)

        every_text = np.full(len(by_label), counts[0] / ids)
        return {
            "inputs": matrix(self._inputs, uses, curvatures, output_sample),
            "outputs": matrix(weights.outputs, every_text, _CURVATURE * by_label, hidden_sample),
        }
