"""The labels and the weights that a classifier starts training from."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.label_spelling import Label, LabelIndex, Spelling
from wordkiln.data.labelled import CountedLabels, LabelledText
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.weights import WarmStart, random_stream
from wordkiln.errors import CorpusError
from wordkiln.models.classifier.calibration import prior_scores
from wordkiln.models.classifier.config import ClassifierConfig
from wordkiln.models.classifier.texts import bucket_counts
from wordkiln.models.classifier.weights import ClassifierWeights, Features, label_tree
from wordkiln.models.word2vec import huffman
from wordkiln.runtime.memory import Floats, require_memory, row_stride


class GrownLabels(NamedTuple):
    labels: tuple[Label, ...]  # the old ones, and then the new ones by falling count
    counts: NDArray[np.int64]  # over all training so far
    has_one_each: bool  # whether each of the new texts has exactly one


def grown_labels(
    data: CountedLabels, old: ClassifierWeights | None, spelling: Spelling
) -> GrownLabels:
    """The one place where the data's spellings become a model's labels, also for replicas."""
    known = old.labels if old else ()
    seen = {n: c for n, c in zip(data.labels, data.label_counts.tolist(), strict=True) if c}
    new = LabelIndex(known, spelling).new_labels(seen)
    labels = known + tuple(label for label, _ in new.most_common())
    if len(labels) < 2:
        found = f"Every text has the label {labels[0]!r}" if labels else "No text has a label"
        raise CorpusError(
            f"{found}. A classifier needs at least two classes: one class is too few."
        )
    index, counts = LabelIndex(labels, spelling), np.zeros(len(labels), np.int64)
    counts[: len(known)] = old.label_counts if old else 0
    has_one_each = data.has_one_label_each
    for name, count in seen.items():
        places = list(set(index.places(name)))
        counts[places] += count
        has_one_each &= len(places) == 1
    return GrownLabels(labels, counts, has_one_each)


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
    counts = np.sum(data.each(partial(_bucket_counts, features)), axis=0)
    has_row = counts >= max(1, config.min_count)
    if old:
        has_row[old.buckets] = True
        counts[old.buckets] += 1 if old.ngram_counts is None else old.ngram_counts
    buckets = np.flatnonzero(has_row).astype(np.int32)
    rows = len(vocabulary) + len(buckets)
    require_memory(
        (12 if old else 8) * rows * row_stride(width),
        f"{rows:,} words and n-grams at vector_size={width:,}",
        "Lower vector_size or bucket, or raise min_count.",
    )
    labels, label_counts, _ = grown_labels(data, old, config.spelling)
    outputs = random_stream(config.seed, len(labels)).standard_normal((len(labels), width), "f4")
    tree = None
    if config.objective == "hierarchical":
        tree = huffman.tree_for(label_counts, old.tree) if old else label_tree(label_counts)
    weights = ClassifierWeights(
        features=features,
        keys=vocabulary.keys,
        labels=labels,
        label_counts=label_counts,
        end=np.zeros((1, width), np.float32),
        words=np.zeros((len(vocabulary), width), np.float32),
        ngrams=np.zeros((len(buckets), width), np.float32),
        buckets=buckets,
        outputs=outputs * np.float32(width**-0.5),
        tree=tree,
        ngram_counts=counts[buckets],
        frozen=warm.frozen,
        is_plain=data.is_plain and (not old or old.is_plain),
        from_fasttext=bool(old and old.from_fasttext),
        texts=data.text.n_sentences + (old.n_texts if old else 0),
    )
    weights.words[warm.rows] = warm.vectors
    if old:
        weights.end[:], weights.words[: len(old.words)] = old.end, old.words
        weights.ngrams[weights.rows_of(old.buckets)] = old.ngrams
        weights.outputs[: old.n_outputs] = old.outputs[: old.n_outputs]
    return _with_calibration(weights, config.objective, old) if config.calibrate else weights


def _bucket_counts(features: Features, data: LabelledText) -> Floats:
    return bucket_counts(features, data.text)


def _with_calibration(
    weights: ClassifierWeights, objective: str, old: ClassifierWeights | None
) -> ClassifierWeights:
    """One that changes no score yet, or else the old one, whose means serve the new labels."""
    prior = prior_scores(weights.label_counts, weights.n_texts, objective, weights.tree)
    is_multiple = objective == "one-vs-all"
    # Without a bias, every text would at first speak against nearly all labels, and teach little.
    bias = prior.copy() if is_multiple else np.zeros_like(prior)
    if old is None or old.bias is None:
        return replace(
            weights,
            prior=prior,
            bias=bias,
            scale=np.ones_like(prior),
            shift=np.zeros_like(prior),
            thresholds=np.full_like(prior, 0.5) if is_multiple else None,
            min_words=1,
        )

    def extended(values: Floats | None) -> Floats | None:
        if values is None:
            return None
        added = np.full(len(prior) - old.n_outputs, values.mean())
        return np.append(values[: old.n_outputs], added)

    bias[: old.n_outputs] = old.bias[: old.n_outputs]
    return replace(
        weights,
        prior=prior,
        bias=bias,
        scale=extended(old.scale),
        shift=extended(old.shift),
        thresholds=extended(old.thresholds),
        curve=old.curve,
        min_words=old.min_words,
        may_give_none=old.may_give_none,
    )
