"""Made-up texts that stand in for a model's old ones, so that an update does not forget them.

A model file holds no text. But it has the count of each word and n-gram, and each one's row tells
which labels it speaks for. A made-up text of a label is a random bag of that label's rows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordkiln.engine.state import State
from wordkiln.engine.weights import random_stream
from wordkiln.models.classifier.calibration import branches_of
from wordkiln.models.classifier.weights import ClassifierWeights
from wordkiln.runtime.memory import Floats

_MOST_DRAWS = 1_000_000
_MOST_SCORES, _SCORES_AT_ONCE = 200_000_000, 1 << 21
# How firmly a row that was seen once is tied to its labels, and how fast that falls with its count.
# Firmer ties make the made-up texts easier than real ones, and new labels then take the hard ones.
_SHARPNESS, _SHARPNESS_POWER = 2.0, -0.4
_NEW_SHARE = 0.15  # of the rows that old texts may have although training never saw them
_TEXTS_TO_COMPARE, _MOST_ROWS_TO_COMPARE = 4_000, 500


@dataclass(frozen=True, eq=False)
class Replay:
    """Label k's texts are drawn from `rows[starts[k]:starts[k + 1]]`; -1 is an unknown row."""

    starts: NDArray[np.int64]
    rows: NDArray[np.int32]
    most_rows: int  # in a text
    inputs: Floats  # the old model's working matrix, with zeros for the rows that are new

    @classmethod
    def of(cls, previous: State[ClassifierWeights], layout: ClassifierWeights) -> "Replay":
        """Rows are numbered as in the working matrix of `layout`, which grew from `previous`."""
        old, random = previous.weights, random_stream(0)
        inputs, words = old.working_matrix(layout), previous.vocabulary.counts
        counts, is_new = np.zeros(len(inputs)), np.ones(len(inputs), bool)
        ngrams = 1 + len(layout.words) + layout.rows_of(old.buckets)
        counts[1 : 1 + len(words)] = words
        # fastText's files do not count n-grams.
        evenly = words.sum() / max(1, len(ngrams))
        counts[ngrams] = evenly if old.ngram_counts is None else old.ngram_counts
        is_new[: 1 + len(words)] = is_new[ngrams] = False

        labels, total = len(old.labels), max(1, int(counts.sum()))
        draws = max(20 * labels, min(_MOST_DRAWS, _MOST_SCORES // labels, 4 * total))
        rows = np.searchsorted(counts.cumsum()[:-1], (np.arange(draws) + 0.5) * total / draws)
        owners = _labels_for(old, inputs, rows, counts, random)
        # Real texts also have rows that training never saw: about as many as it saw only once.
        unseen = np.full(draws * np.count_nonzero(counts == 1) // total, -1)
        if is_new.any():
            some = int(_NEW_SHARE * len(unseen))
            unseen[:some] = random.choice(np.flatnonzero(is_new), some)
        rows = np.concatenate([rows, unseen, np.full(labels, -1)])
        owners = np.concatenate([owners, random.choice(owners, len(unseen)), np.arange(labels)])
        starts = np.append(0, np.bincount(owners).cumsum())
        by_label = rows[np.argsort(owners, kind="stable")].astype(np.int32)
        return cls(starts, by_label, max(4, total // old.n_texts), inputs)


def forgotten_share(previous: State[ClassifierWeights], model: ClassifierWeights) -> float:
    """How much lower the accuracy on made-up texts of the old labels is after an update."""
    from scipy.sparse import csr_array  # slow to import, and prediction does not need it

    old, replay, random = previous.weights, Replay.of(previous, model), random_stream(1)
    texts = max(200, min(_TEXTS_TO_COMPARE, _SCORES_AT_ONCE // len(model.labels)))
    shares = np.maximum(old.label_counts, 1)
    labels = random.choice(len(shares), texts, p=shares / shares.sum())
    length = min(replay.most_rows, _MOST_ROWS_TO_COMPARE)
    bounds = replay.starts[labels, None], replay.starts[labels + 1, None]
    rows = replay.rows[random.integers(*bounds, (texts, length))]
    rows[:, 0] = 0
    parts = np.float32(rows.ravel() >= 0) / length, rows.ravel().clip(0)
    means = csr_array((*parts, length * np.arange(texts + 1)), (texts, len(replay.inputs)))

    def accuracy(weights: ClassifierWeights, inputs: Floats) -> float:
        outputs, biases = weights.scoring
        scores = means @ inputs @ outputs.T + biases
        if weights.tree is not None:
            left, right = branches_of(weights.tree)
            scores = -np.logaddexp(0, scores) @ left.T - np.logaddexp(0, -scores) @ right.T
        if weights.thresholds is not None:  # a new label may apply beside an old one
            scores = scores[:, : len(old.labels)]
        return float(np.mean(scores.argmax(axis=1) == labels))

    return max(0.0, accuracy(old, replay.inputs) - accuracy(model, model.working_matrix(model)))


def _labels_for(
    old: ClassifierWeights,
    inputs: Floats,
    rows: NDArray[np.intp],
    counts: NDArray[np.float64],
    random: np.random.Generator,
) -> NDArray[np.intp]:
    """Draw the label of the text in which each of the sorted `rows` occurred."""
    directions = old.outputs
    if old.tree is not None:
        left, right = branches_of(old.tree)
        directions = (right - left) @ directions
    directions = directions - directions.mean(axis=0)
    distinct, places = np.unique(rows, return_inverse=True)
    vectors, counts = inputs[distinct], np.maximum(counts[distinct], 1)
    sizes = np.einsum("ij,ij->i", vectors @ (directions.T @ directions / len(directions)), vectors)
    # Rows that were seen about as often have learnt at the same rate, and can be compared.
    octaves = np.log2(counts).astype(np.intp)
    usual = (np.bincount(octaves, sizes) / np.maximum(np.bincount(octaves), 1))[octaves]
    sharpness = _SHARPNESS * counts**_SHARPNESS_POWER / (np.abs(usual * sizes) + 1e-30) ** 0.25
    vectors *= sharpness[:, None].astype(np.float32)
    prior = np.log(np.maximum(old.label_counts, 1), dtype=np.float32)
    owners, step = np.empty(len(rows), np.intp), max(1, _SCORES_AT_ONCE // len(directions))
    for start in range(0, len(distinct), step):
        scores = vectors[start : start + step] @ directions.T + prior
        chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        some = slice(*np.searchsorted(places, [start, start + step]))
        # Each row's chances sum to 1, so one running sum serves all the rows.
        wanted = places[some] - start + random.random(some.stop - some.start)
        owners[some] = np.searchsorted(chances.cumsum(dtype=np.float64), wanted) % len(directions)
    return owners
