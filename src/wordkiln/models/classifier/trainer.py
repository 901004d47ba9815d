"""Training a classifier: threads take shuffled texts, and share the weights without locks."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import ClassifierKernel, fork_seed
from wordkiln.data.labelled import CountedLabels, Label, LabelledText
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.trainer import Tally, Trainer, total
from wordkiln.engine.weights import WarmStart, random_stream
from wordkiln.errors import CorpusError
from wordkiln.models.classifier.texts import bucket_counts, hashed_texts, with_rows
from wordkiln.models.classifier.weights import ClassifierWeights, Features, label_tree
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
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

_IDS_IN_A_STEP = 1 << 23
_IDS_IN_A_CHUNK = 1 << 14
_MEAN_INPUT_RATE = 2  # times that of the output rows
# A row that fewer texts have is slowed again. It could only learn their labels by heart.
_RARE_SHARE = 1e-3


@dataclass(frozen=True)
class Settings:
    features: Features
    vector_size: int
    objective: str
    min_count: int
    epochs: int
    alpha: float
    min_alpha: float
    dropout: float
    seed: int
    deterministic: bool

    def worst_loss(self, labels: int) -> float:
        return 10 * (labels if self.objective == "one-vs-all" else math.log(labels) + 1)


def label_numbers(known: tuple[Label, ...], labels: list[Label]) -> NDArray[np.int32]:
    """Each label's place among the known ones, or -1. A file spells the integer 7 as "7"."""
    places = {str(label): n for n, label in enumerate(known)}
    places |= {label: n for n, label in enumerate(known)}  # type: ignore[misc]
    found = (places.get(label, places.get(str(label), -1)) for label in labels)  # type: ignore[arg-type]
    return np.fromiter(found, np.int32, len(labels))


def starting_weights(
    settings: Settings,
    data: CountedLabels,
    vocabulary: Vocabulary,
    old: ClassifierWeights | None,
    warm: WarmStart,
) -> ClassifierWeights:
    """Input rows start at zero, so that a row that is never trained is the same as none."""
    features, width = settings.features, settings.vector_size
    require_memory(8 * features.bucket, f"bucket={features.bucket:,}", "Lower it.")
    counts = data.summed(partial(bucket_counts, features))
    has_row = counts >= max(1, settings.min_count)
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
    outputs = random_stream(settings.seed, len(labels)).standard_normal((len(labels), width), "f4")
    tree = None
    if settings.objective == "hierarchical":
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


class ClassifierTrainer(Trainer[ClassifierWeights]):
    unit = "texts"

    def __init__(
        self,
        settings: Settings,
        weights: ClassifierWeights,
        vocabulary: Vocabulary,
        data: LabelledText,
    ) -> None:
        self._settings, self._vocabulary = settings, vocabulary
        edges = np.cumsum([1, len(weights.words), len(weights.ngrams)])
        self._inputs = kernel_rows(edges[-1], settings.vector_size)
        end, words, ngrams = np.split(self._inputs, edges[:-1])
        end[:], words[:] = weights.end, weights.words
        if weights.ngrams.any():  # fresh pages are zeros already
            ngrams[:] = weights.ngrams
        outputs = in_kernel_layout(weights.outputs)
        self._weights = replace(weights, end=end, words=words, ngrams=ngrams, outputs=outputs)

        self._rates = self._row_rates()
        self._kernel, self._texts = self._kernel_for(data)
        self._order = -1, self._texts
        self.epochs, self.alpha, self.work = settings.epochs, settings.alpha, len(self._texts)
        self.steps = min(self.work, -(-len(data.text.ids) // _IDS_IN_A_STEP))
        self._chunk = max(1, _IDS_IN_A_CHUNK * self.work // len(data.text.ids))
        self.worst_loss = settings.worst_loss(len(weights.labels))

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
        weights, objective = self._weights, self._settings.objective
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
            self._settings.vector_size,
            with_padding(self._inputs),
            self._rates,
            with_padding(weights.outputs),
            *(paths if weights.tree is None else huffman.paths_of(weights.tree)),
        )
        return kernel, np.flatnonzero(usable)

    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        return self._train_part(epoch, number, self.steps, pool, progress)

    def rate_at(self, done: float) -> float:
        return self._settings.alpha + done * (self._settings.min_alpha - self._settings.alpha)

    def _train_part(
        self, epoch: int, part: int, parts: int, pool: Pool, progress: Progress
    ) -> Tally:
        settings = self._settings
        if self._order[0] != epoch:
            self._order = epoch, random_stream(settings.seed, 0, epoch).permutation(self._texts)
        order = self._order[1]
        first, last = (self.work * n // parts for n in (part, part + 1))

        def rate(done: int) -> float:
            return self.rate_at((epoch + done / self.work) / self.epochs)

        def train(start: int) -> Tally:
            end = min(start + self._chunk, last)
            seed = fork_seed(settings.seed, epoch * self.work + start)
            tally = self._kernel.train(
                order[start:end], rate(start), rate(end), settings.dropout, seed, pool.stop
            )
            progress.advance(end - start, *tally)
            return tally

        starts = range(first, last, self._chunk)
        if settings.deterministic:
            [tallies] = pool.map(lambda _: list(map(train, starts)), [None])
        else:
            tallies = pool.map(train, starts)
        return total(tallies)

    def weights(self) -> ClassifierWeights:
        return replace(self._weights)  # without the sums that an earlier call may have cached

    def validation_loss(self, weights: ClassifierWeights, text: Any, pool: Pool) -> float:
        """`text` is a `LabelledText`."""
        kernel, texts = self._kernel_for(text)
        if not len(texts):
            raise CorpusError("No validation text has a label that the training texts have.")
        chunks = np.split(texts, range(self._chunk, len(texts), self._chunk))
        tallies = pool.map(lambda chunk: kernel.train(chunk, 0, 0, 0, 0, pool.stop), chunks)
        return sum(loss for loss, _ in tallies) / len(texts)
