"""A smaller classifier: fewer rows, in fewer bits."""

from dataclasses import replace

import numpy as np

from wordkiln.data.vocabulary import Vocabulary
from wordkiln.formats.quantized import quantize_rows
from wordkiln.models.classifier.weights import ClassifierWeights

_SHRINKAGE = 11  # which leaves a tenth, with the parts of a file that do not shrink
_FEWEST_ROWS = 2_000  # a model this small has no rows to spare


def suitable_bits(width: int) -> int:
    """Errors average out over many dimensions."""
    return 4 if width < 32 else 3


def quantized(
    weights: ClassifierWeights, vocabulary: Vocabulary, bits: int, rows: int | None
) -> tuple[ClassifierWeights, Vocabulary]:
    """Keeps the rows that add most to the scores of the training texts: long ones, often seen."""
    matrix, words = np.concatenate([weights.words, weights.ngrams]), len(weights.words)
    width = matrix.shape[1]
    worth = np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)
    if weights.ngram_counts is not None:
        worth *= np.append(np.maximum(vocabulary.counts, 0.1), weights.ngram_counts)
    if rows is None:
        rows = max(_FEWEST_ROWS, _rows_for_a_tenth(weights, width, bits))
    is_kept = np.zeros(len(matrix), bool)
    is_kept[np.argsort(-worth, kind="stable")[:rows]] = True
    is_kept[worth[:words].argmax()] = True  # a vocabulary is never empty
    kept_words, kept_ngrams = np.flatnonzero(is_kept[:words]), np.flatnonzero(is_kept[words:])
    buckets = weights.buckets[kept_ngrams]

    word_rows, word_grid = quantize_rows(weights.words[kept_words], bits)
    ngram_rows, ngram_grid = quantize_rows(weights.ngrams[kept_ngrams], bits)
    outputs, output_grid = quantize_rows(weights.outputs, 8)
    keys = [vocabulary.keys[word] for word in kept_words.tolist()]
    smaller = replace(
        weights,
        keys=keys,
        words=word_rows,
        ngrams=ngram_rows,
        buckets=buckets,
        outputs=outputs,
        ngram_counts=None,
        frozen=None if weights.frozen is None else weights.frozen[kept_words],
        grids=(word_grid, ngram_grid, output_grid),
    )
    return smaller, Vocabulary(keys, vocabulary.counts[kept_words])


def _rows_for_a_tenth(weights: ClassifierWeights, width: int, bits: int) -> int:
    words, ngrams = len(weights.words), len(weights.ngrams)
    is_uncounted = weights.ngram_counts is None
    before = 4 * width * (words + ngrams) + 24 * words + 4 * ngrams * (2 - is_uncounted)
    # Beside its codes a row has a step, and a bucket or else a key and a count.
    word_share = min(1, 2 * words / (words + ngrams))
    after = width * bits / 8 + 2 + 24 * word_share + 4 * (1 - word_share)
    return int((before / _SHRINKAGE - weights.outputs.size) / after)
