"""A classifier's starting weights, and what it does to a chunk of shuffled texts."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import ClassifierKernel
from wordkiln.data.labelled import CountedLabels, Label, LabelledText
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.job import ChunkJob, Tally
from wordkiln.engine.merging import SAMPLE_ROWS, Matrix
from wordkiln.engine.plan import Chunk, Plan
from wordkiln.engine.weights import WarmStart, random_stream
from wordkiln.errors import CorpusError
from wordkiln.models.classifier.config import ClassifierConfig
from wordkiln.models.classifier.texts import bucket_counts, hashed_texts, with_rows
from wordkiln.models.classifier.weights import ClassifierWeights, label_tree
from wordkiln.models.word2vec import huffman
from wordkiln.runtime.cpu import instruction_set
from wordkiln.runtime.memory import (
    Floats,
    in_kernel_layout,
    kernel_rows,
    require_memory,
    row_stride,
    with_padding,
)
from wordkiln.runtime.threads import Pool

_IDS_IN_A_STEP = 1 << 23
_IDS_IN_A_CHUNK = 1 << 14
_MEAN_INPUT_RATE = 2  # times that of the output rows
# A row that fewer texts have is slowed again. It could only learn their labels by heart.
_RARE_SHARE = 1e-3
_CURVATURE = 0.25  # p (1 - p), summed over a text's labels
_SAMPLE_TEXTS = 48  # whose mean rows stand for all


def label_numbers(known: tuple[Label, ...], labels: list[Label]) -> NDArray[np.int32]:
    """Each label's place among the known ones, or -1. A file spells the integer 7 as "7"."""
    places = {str(label): n for n, label in enumerate(known)}
    places |= {label: n for n, label in enumerate(known)}  # type: ignore[misc]
    found = (places.get(label, places.get(str(label), -1)) for label in labels)  # type: ignore[arg-type]
    return np.fromiter(found, np.int32, len(labels))


def starting_weights(
    config: ClassifierConfig,
    data: CountedLabels,
    vocabulary: Vocabulary,
    old: ClassifierWeights | None,
    warm: WarmStart,
) -> ClassifierWeights:
    """Input rows start at zero, so that a row that is never trained is the same as none."""
    features, width = config.features, config.vector_size
    require_memory(8 * features.bucket, f"bucket={features.bucket:,}", "Lower it.")
    counts = data.summed(partial(bucket_counts, features))
    has_row = counts >= max(1, config.min_count)
    if old:
        has_row[old.buckets] = True
        counts[old.buckets] += 1 if old.ngram_counts is None else old.ngram_counts
    buckets = np.flatnonzero(has_row).astype(np.int32)
    rows = len(vocabulary) + len(buckets)
    require_memory(
        8 * rows * row_stride(width),
        f"{rows:,} words and n-grams at vector_size={width:,}",
        "Lower vector_size or bucket, or raise min_count.",
    )
    labels, label_counts = _grown_labels(data, old)
    outputs = random_stream(config.seed, len(labels)).standard_normal((len(labels), width), "f4")
    tree = None
    if config.objective == "hierarchical":
        tree = huffman.tree_for(label_counts, old.tree) if old else label_tree(label_counts)
    inputs = [np.zeros((count, width), np.float32) for count in (1, len(vocabulary), len(buckets))]
    weights = ClassifierWeights(
        *(
            features,
            vocabulary.keys,
            labels,
            label_counts,
            inputs[0],
            inputs[1],
            inputs[2],
            buckets,
        ),
        *(outputs * np.float32(width**-0.5), tree, counts[buckets], warm.frozen),
        is_plain=data.is_plain and (not old or old.is_plain),
        from_fasttext=bool(old and old.from_fasttext),
    )
    weights.words[warm.rows] = warm.vectors
    if old:
        weights.end[:], weights.words[: len(old.words)] = old.end, old.words
        weights.ngrams[weights.rows_of(old.buckets)] = old.ngrams
        trained = len(old.outputs) - (tree is not None)
        weights.outputs[:trained] = old.outputs[:trained]
    return weights


def _grown_labels(
    data: CountedLabels, old: ClassifierWeights | None
) -> tuple[tuple[Label, ...], NDArray[np.int64]]:
    """The old labels, and then the new ones by falling count."""
    known, seen = old.labels if old else (), data.label_counts
    new = np.flatnonzero((label_numbers(known, data.labels) < 0) & (seen > 0))
    labels = known + tuple(data.labels[n] for n in new[np.argsort(-seen[new], kind="stable")])
    if len(labels) < 2:
        found = f"Every text has the label {labels[0]!r}" if labels else "No text has a label"
        raise CorpusError(f"{found}. A classifier needs at least two classes to tell apart.")
    counts = np.zeros(len(labels), np.int64)
    np.add.at(counts, label_numbers(labels, data.labels)[seen > 0], seen[seen > 0])
    counts[: len(known)] += old.label_counts if old else 0
    return labels, counts


class ClassifierJob(ChunkJob[ClassifierWeights]):
    """One working matrix holds the row of a text's end, then the words', then the n-grams'."""

    def __init__(
        self,
        config: ClassifierConfig,
        weights: ClassifierWeights,
        vocabulary: Vocabulary,
        data: LabelledText,
    ) -> None:
        self._config, self._vocabulary = config, vocabulary
        edges = np.cumsum([1, len(weights.words), len(weights.ngrams)])
        self._inputs = kernel_rows(edges[-1], config.vector_size)
        end, words, ngrams = np.split(self._inputs, edges[:-1])
        end[:], words[:] = weights.end, weights.words
        if weights.ngrams.any():  # fresh pages are zeros already
            ngrams[:] = weights.ngrams
        outputs = in_kernel_layout(weights.outputs)
        self._weights = replace(weights, end=end, words=words, ngrams=ngrams, outputs=outputs)

        self._rates = self._row_rates()
        self._kernel, self._texts = self._kernel_for(data)
        texts, ids = len(self._texts), len(data.text.ids)
        self.plan = Plan.of(
            config,
            texts,
            max(1, _IDS_IN_A_CHUNK * texts // ids),
            steps=min(texts, -(-ids // _IDS_IN_A_STEP)),
            unit="texts",
            worst_loss=config.worst_loss(len(weights.labels)),
        )

    def _row_counts(self) -> NDArray[np.float64]:
        weights = self._weights
        assert weights.ngram_counts is not None
        texts = float(weights.label_counts.sum())
        return np.concatenate([[texts], self._vocabulary.counts, weights.ngram_counts])

    def _row_rates(self) -> Floats:
        """A row learns faster the rarer it is, which has the effect of weighting it by IDF."""
        weights, counts = self._weights, self._row_counts()
        texts = counts[0]
        rates = (1 + np.log1p(texts / np.maximum(counts, 1))) ** 2
        rates *= _MEAN_INPUT_RATE * counts.sum() / (rates @ counts)
        rates *= counts / (counts + _RARE_SHARE * texts)
        if weights.frozen is not None:
            rates[1 : 1 + len(weights.frozen)] *= 1 - weights.frozen
        return np.asarray(rates, np.float32)

    def _kernel_for(self, data: LabelledText) -> tuple[ClassifierKernel, NDArray[np.int64]]:
        """With the numbers of the texts that can be scored: those whose labels are known."""
        weights, objective = self._weights, self._config.objective
        numbers = label_numbers(weights.labels, data.labels)[data.numbers]
        starts = np.append(0, np.cumsum(numbers >= 0))[data.starts]
        usable = (np.diff(starts) > 0) | (objective == "one-vs-all")
        paths = np.zeros(len(weights.labels) + 1, np.int64), np.zeros(1, np.int32)
        kernel = ClassifierKernel(
            instruction_set(),
            objective,
            with_rows(
                hashed_texts(data.text, weights.features), data.text, self._vocabulary, weights
            ),
            weights.groups,
            1 + len(weights.words),
            starts,
            np.append(numbers[numbers >= 0], np.int32(0)),  # a text without labels reads one too
            self._config.vector_size,
            with_padding(self._inputs),
            self._rates,
            with_padding(weights.outputs),
            *(paths if weights.tree is None else huffman.paths_of(weights.tree)),
        )
        return kernel, np.flatnonzero(usable)

    def train(self, chunk: Chunk, pool: Pool) -> Tally:
        texts = self._texts[self.plan.order(chunk.epoch)[chunk.begin : chunk.end]]
        return self._kernel.train(texts, *chunk.rates, self._config.dropout, chunk.seed, pool.stop)

    def weights(self) -> ClassifierWeights:
        return replace(self._weights)  # without the sums that an earlier call may have cached

    def validation_loss(self, weights: ClassifierWeights, data: LabelledText, pool: Pool) -> float:
        kernel, texts = self._kernel_for(data)
        if not len(texts):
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
