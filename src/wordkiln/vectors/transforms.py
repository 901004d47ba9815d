"""New tables from old: whitened ones, and ones that make small files."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import OptionError, OptionTypeError
from wordkiln.formats.keys import Key
from wordkiln.formats.quantized import quantize_rows
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.ngrams import ngram_rows
from wordkiln.vectors.table import Table

_NUMBERS_AT_ONCE = 1 << 20
_WORDS_AT_ONCE = 50_000


def row_blocks(matrix: Floats) -> Iterator[slice]:
    """Runs of rows, so that no double-precision copy of the whole matrix is ever made."""
    step = max(1, _NUMBERS_AT_ONCE // matrix.shape[1])
    return (slice(start, start + step) for start in range(0, len(matrix), step))


def shares(table: Table, counts: Mapping[Key, float] | None) -> NDArray[np.float64]:
    """Each key's share of running text. Without counts, Zipf's law guesses it from the rank."""
    if counts is None:
        known, ranks = table.counts, np.arange(1, len(table.keys) + 1)
        # For a file that had no counts, gensim makes some up: n, n - 1, ..., 1.
        if known is None or known.sum() <= 0 or (len(known) > 20 and (np.diff(known) == -1).all()):
            own = 1 / ranks
        else:
            own = np.maximum(known, 0)
        return np.asarray(own / (own.sum() or 1), np.float64)
    if not isinstance(counts, Mapping):
        raise OptionTypeError("counts must map each word to its count, as Corpus.counts does.")
    given = np.array([counts.get(key, 0) for key in table.keys], np.float64)
    total = float(sum(counts.values()))
    if not given.any() or given.min() < 0 or not np.isfinite(total):
        raise OptionError("counts must be finite, not negative, and count some known word.")
    return given / total


def whitened(table: Table, counts: Mapping[Key, float] | None) -> Table:
    """Zipfian whitening (Yokoi et al. 2024): v becomes (v - m) C^(-1/2).

    m and C are the mean and the covariance of a word that is drawn from running text.
    """
    matrix, weights = table.matrix, shares(table, counts) * (table.scales > 0)
    weights /= weights.sum() or 1
    mean, covariance = np.zeros(table.width), np.zeros((table.width, table.width))
    for some in row_blocks(matrix):
        mean += weights[some] @ matrix[some]
    for some in row_blocks(matrix):
        weighted = (matrix[some] - mean) * np.sqrt(weights[some, None])
        covariance += weighted.T @ weighted
    variances, axes = np.linalg.eigh(covariance)
    # An axis that was removed, as by debiasing, holds only rounding error, which must not grow.
    spanned = variances > 1e-10 * (variances.sum() + mean @ mean)
    if not spanned.any():
        raise OptionError("Whitening needs at least two different vectors with a count.")
    linear_map = (axes[:, spanned] / np.sqrt(variances[spanned])) @ axes[:, spanned].T

    def moved(rows: Floats) -> Floats:
        result = np.empty_like(rows)
        for some in row_blocks(rows):
            result[some] = (rows[some] - mean) @ linear_map * rows[some].any(axis=1, keepdims=True)
        return result

    # An unknown word is the mean of its n-grams, so it moves as they do.
    ngrams = table.ngrams and table.ngrams.with_matrix(moved(table.ngrams.matrix))
    return replace(table.with_matrix(moved(matrix)), ngrams=ngrams)


def quantized(table: Table, bits: int | None, prune: bool) -> Table:
    table.scales  # noqa: B018 (it refuses NaN, which a mapped file may hold)
    bits = bits or _bits_for_a_quarter(table)
    matrix, grid = quantize_rows(table.matrix, bits)
    if ngrams := table.ngrams:
        rows, ngram_grid = quantize_rows(ngrams.matrix, bits)
        if prune:
            unused = np.ones(len(rows), bool)
            for start in range(0, len(table.keys), _WORDS_AT_ONCE):
                words = table.keys[start : start + _WORDS_AT_ONCE]
                unused[ngram_rows(words, ngrams.min_n, ngrams.max_n, len(rows))[1]] = False
            rows[unused] = ngram_grid.steps[unused] = 0
        ngrams = replace(ngrams, matrix=rows, grid=ngram_grid)
    return replace(table, matrix=matrix, grid=grid, ngrams=ngrams)


def _bits_for_a_quarter(table: Table) -> int:
    """Choose six bits, or five or four if keys and counts take up much of the file."""
    words, buckets = len(table.keys), len(table.ngrams.matrix) if table.ngrams else 0
    spellings = len("".join(map(str, table.keys)).encode("utf-8", "replace"))
    counted = 0 if table.counts is None else words
    before = 4 * table.width * (words + buckets) + spellings + 8 * words + 8 * counted
    fixed = 2 * (words + buckets) + spellings + words + 4 * counted
    return int(np.clip((before / 4 - fixed) * 8 // max(1, table.width * (words + buckets)), 4, 6))
