"""The weights of word2vec and fastText: how they start, grow, and are read from a file."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.fixed_point import round_to_units
from wordkiln.engine.weights import Mask, WarmStart, Weights, fill_evenly, read_frozen
from wordkiln.errors import LimitError
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.limits import MAX_SOFTMAX_VOCABULARY
from wordkiln.models.word2vec import huffman
from wordkiln.models.word2vec.config import Subwords, Word2VecConfig
from wordkiln.runtime.memory import (
    Floats,
    aligned_zeros,
    compacted,
    kernel_rows,
    require_memory,
    row_stride,
    without_gaps,
)
from wordkiln.vectors.ngrams import add_ngrams, ngram_rows

NgramLists = tuple[NDArray[np.int64], NDArray[np.int32]]  # word w has rows[starts[w]:starts[w + 1]]


@dataclass(frozen=True, eq=False)
class Word2VecWeights(Weights):
    inputs: Floats  # a row for each word
    outputs: Floats | None = None  # likewise, unless a tree alone does the scoring
    nodes: Floats | None = None  # a row for each inner node of `tree`
    tree: huffman.Links | None = None
    ngrams: Floats | None = None  # a row for each bucket of `subwords`
    subwords: Subwords | None = None
    # The word vectors, where they are not the inputs: the means of each word's own row and its
    # n-grams' rows, or the blend of inputs and outputs.
    means: Floats | None = None
    frozen: Mask | None = None

    @property
    def vectors(self) -> Floats:
        return self.inputs if self.means is None else self.means

    def arrays(self) -> Arrays:
        named = {
            "vectors": self.vectors,
            "words": None if self.means is None else self.inputs,
            "output": self.outputs,
            "nodes": self.nodes,
            "tree": self.tree,
            "ngrams": self.ngrams,
            "frozen": self.frozen,
        }
        return {name: array for name, array in named.items() if array is not None}

    def matrices(self) -> list[Floats]:
        """Those that the kernels train."""
        found = self.inputs, self.outputs, self.nodes, self.ngrams
        return [matrix for matrix in found if matrix is not None]

    def metadata(self) -> dict[str, Any]:
        subwords = self.subwords
        return {"subwords": {"min_n": subwords.min_n, "max_n": subwords.max_n}} if subwords else {}

    def finished(self) -> Self:
        return self.mapped(compacted)

    def ngrams_of(self, vocabulary: Vocabulary) -> NgramLists:
        """(starts, rows): word w has the n-gram rows `rows[starts[w]:starts[w + 1]]`."""
        assert self.subwords
        lengths = self.subwords.min_n, self.subwords.max_n
        return ngram_rows(self._spellings(vocabulary), *lengths, self.subwords.bucket)

    def ngram_sums(self, vocabulary: Vocabulary) -> tuple[Floats, Floats]:
        """The sum of each word's n-gram rows, and a column of how many rows its mean is over."""
        assert self.subwords and self.ngrams is not None
        ngrams, lengths = without_gaps(self.ngrams), (self.subwords.min_n, self.subwords.max_n)
        sums = aligned_zeros(len(vocabulary), ngrams.shape[1])
        counts = add_ngrams(sums, self._spellings(vocabulary), ngrams, *lengths)
        return sums[:, : self.inputs.shape[1]], 1 + counts.astype(np.float32)[:, None]

    def with_means(self, vocabulary: Vocabulary) -> Self:
        """The same weights, with `means` brought up to date."""
        if not self.subwords:
            return self
        sums, parts = self.ngram_sums(vocabulary)
        with np.errstate(all="ignore"):  # the loop reports divergence
            sums += self.inputs
            sums /= parts
        np.copyto(sums, self.inputs, where=parts == 1)
        return replace(self, means=sums)

    def _spellings(self, vocabulary: Vocabulary) -> list[Key]:
        """A frozen word stands as an integer, which has no n-grams: other words would move them."""
        spellings = list(vocabulary.keys)
        for word in () if self.frozen is None else np.flatnonzero(self.frozen).tolist():
            spellings[word] = word
        return spellings


def starting_weights(
    config: Word2VecConfig,
    vocabulary: Vocabulary,
    previous: Word2VecWeights | None,
    warm: WarmStart,
    workers: int | None,
) -> Word2VecWeights:
    """New arrays for the whole vocabulary: the rows of `previous`, and then random ones."""
    words, size = len(vocabulary), config.vector_size
    heights = _heights(config, words)
    _check_size(config, words, sum(heights.values()))
    matrices: dict[str, Any] = {}
    rounding = partial(round_to_units, headroom=config.headroom)
    for number, (name, height) in enumerate(heights.items()):
        is_grouped = name == "ngrams" and config.groups_ngrams  # then no kernel sees it
        matrices[name] = matrix = (aligned_zeros if is_grouped else kernel_rows)(height, size)
        old = getattr(previous, name) if previous else matrix[:0]
        matrix[: len(old)] = old
        reach = _starting_reach(config, name)
        stream = config.seed, number, len(old)
        fill_evenly(matrix[len(old) :], reach, stream, workers, rounding)
    tree = None
    if config.objective == "hierarchical":
        tree = huffman.tree_for(vocabulary.counts, previous.tree if previous else None)
    weights = Word2VecWeights(**matrices, tree=tree, subwords=config.subwords, frozen=warm.frozen)
    weights.inputs[warm.rows] = warm.vectors
    if config.subwords and len(warm.rows):
        # Set these words' own rows so that their means are the given vectors.
        sums, parts = weights.ngram_sums(vocabulary)
        weights.inputs[warm.rows] = warm.vectors * parts[warm.rows] - sums[warm.rows]
    return weights


def read_weights(config: Word2VecConfig, file: KilnFile, words: int) -> Word2VecWeights:
    has_means = config.subwords or config.blends
    names = {"inputs": "words" if has_means else "vectors", "outputs": "output"}
    arrays: dict[str, Any] = {
        name: file.array(names.get(name, name), np.float32, height, config.vector_size)
        for name, height in _heights(config, words).items()
    }
    if has_means:
        arrays["means"] = file.array("vectors", np.float32, words, config.vector_size)
    if config.objective == "hierarchical":
        arrays["tree"] = huffman.checked(file.array("tree", np.int32, 2 * words - 1))
    return Word2VecWeights(**arrays, subwords=config.subwords, frozen=read_frozen(file, words))


def _heights(config: Word2VecConfig, words: int) -> dict[str, int]:
    """The matrices that are trained, and how many rows each has."""
    heights = {"inputs": words}
    if config.negative or config.objective == "softmax":
        heights["outputs"] = words
    if config.objective == "hierarchical":
        heights["nodes"] = max(1, words - 1)
    if config.subwords:
        heights["ngrams"] = config.subwords.bucket
    return heights


def _check_size(config: Word2VecConfig, words: int, rows: int) -> None:
    if config.objective == "softmax" and words > MAX_SOFTMAX_VOCABULARY:
        raise LimitError(
            f"objective='softmax' is limited to {MAX_SOFTMAX_VOCABULARY:,} words, not "
            f"{words:,}. Use 'negative', 'hierarchical' or 'nce', or set max_final_vocab."
        )
    what = f"{words:,} words at vector_size={config.vector_size:,}"
    advice = "Lower vector_size, raise min_count or set max_final_vocab."
    if config.subwords and config.subwords.bucket > words:
        what += f" and bucket={config.subwords.bucket:,}"
        advice = "Lower bucket or vector_size."
    require_memory(4 * (rows + words) * row_stride(config.vector_size), what, advice)


def _starting_reach(config: Word2VecConfig, matrix: str) -> float:
    """Weights start evenly spread within plus and minus this.

    Output rows of length 0.7 get the inputs moving at once, where the usual zeros waste part of an
    epoch; with subwords, shorter ones give better analogies. Inputs start near zero, so that a rare
    word's vector is not mostly its starting noise.
    """
    if matrix in ("inputs", "ngrams"):
        return 1 / config.vector_size
    reach: float = 1.2 / config.vector_size**0.5
    return reach / 4 if config.subwords and matrix == "outputs" else reach
