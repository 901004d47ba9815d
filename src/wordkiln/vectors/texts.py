"""One vector for a text: the mean of its words' vectors, or SIF (Arora, Liang and Ma 2017)."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import embed as native
from wordkiln.data.dataset import Dataset, Offsets
from wordkiln.data.sources.batches import batches_of
from wordkiln.data.sources.texts import Source, Text
from wordkiln.errors import OptionError, warn
from wordkiln.formats.keys import Key
from wordkiln.formats.model2vec import StaticTokenizer
from wordkiln.io.records import Column
from wordkiln.runtime.checks import POSITIVE, OneOf
from wordkiln.runtime.cpu import instruction_set
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.search import unit_rows
from wordkiln.vectors.table import Table
from wordkiln.vectors.transforms import row_blocks, shares
from wordkiln.vectors.words import vectors_of

_SMOOTHING = 1e-3  # This is the parameter a of Arora et al. (2017).


def _suitable_smoothing(frequencies: NDArray[np.float64]) -> float:
    """Choose the smoothing of SIF for these word frequencies.

    General text keeps half of its weight or more with the paper's value, and gets that value. A
    narrow collection would keep far less, because the words that tell its texts apart are frequent
    in it. There the smoothing grows tenfold for each further tenth that would be lost.
    """
    lost = float((frequencies**2 / (_SMOOTHING + frequencies)).sum())
    return float(_SMOOTHING * 10 ** np.clip(10 * (lost - 0.5), 0, 2))


@dataclass(frozen=True)
class Embedder:
    table: Table
    workers: int | None = None
    weights: Floats | None = None  # of each key
    common: Floats | None = None  # a unit vector that is removed from each mean
    warns: bool = True  # of texts without a known word

    def with_weighting(
        self,
        weighting: str,
        counts: Mapping[Key, float] | None = None,
        common_from: Iterable[list[Text]] | None = None,
        smoothing: float | None = None,
    ) -> "Embedder":
        if OneOf("mean", "sif")("weighting", weighting) == "mean":
            if counts is not None or common_from is not None or smoothing is not None:
                raise OptionError('counts, common_from and smoothing need weighting="sif".')
            return self
        frequencies = shares(self.table, counts)
        if smoothing is None:
            smoothing = _suitable_smoothing(frequencies)
        smoothing = POSITIVE("smoothing", smoothing)
        weights = (smoothing / (smoothing + frequencies)).astype(np.float32)
        weighted = replace(self, weights=weights)
        # The common direction is then the mean vector of an infinitely long text.
        if common_from is None:
            common = (frequencies * weights).astype(np.float32) @ self.table.matrix
        else:
            sample = np.vstack(list(weighted.each(common_from))).astype(np.float64)
            if not sample.any():
                raise OptionError("common_from holds no known word.")
            common = np.linalg.eigh(sample.T @ sample)[1][:, -1]
        return replace(weighted, common=unit_rows(common[None])[0])

    def matrix(
        self, source: Source, column: Column | None = None, encoding: str | None = None
    ) -> Floats:
        """A row for each text of anything that a `Corpus` takes."""
        batches = batches_of(source, column, encoding)
        if not isinstance(batches, list):
            return np.vstack(list(self.each(batches)))
        bounds = [0, *accumulate(map(len, batches))]
        matrix = np.empty((bounds[-1], self.table.width), np.float32)
        places = [matrix[start:end] for start, end in pairwise(bounds)]
        list(self._filled(list(zip(batches, places, strict=True))))
        return matrix

    def batch(self, texts: list[Text]) -> Floats:
        """A row for each of a few texts, on the calling thread."""
        [means] = self._filled([(texts, np.empty((len(texts), self.table.width), np.float32))])
        return means

    def each(self, batches: Iterable[list[Text]]) -> Iterator[Floats]:
        """A matrix for each batch."""
        tasks = ((texts, np.empty((len(texts), self.table.width), np.float32)) for texts in batches)
        return self._filled(tasks)

    def _filled(self, tasks: Iterable[tuple[list[Text], Floats]]) -> Iterator[Floats]:
        total, empty, first_empty = 0, 0, 0
        for means, lengths in self.table.lexicon.imap(self._fill, tasks, self.workers):
            if missing := len(lengths) - np.count_nonzero(lengths):
                first_empty = first_empty if empty else total + int(lengths.argmin())
                empty += int(missing)
            total += len(means)
            yield means
        if empty and self.warns:
            warn(
                f"{empty:,} of {total:,} texts hold no known word and get a zero vector. "
                f"The first is at position {first_empty}."
            )

    def _fill(self, task: tuple[list[Text], Floats]) -> tuple[Floats, Offsets]:
        """The means, and the number of words in each."""
        batch, means = task
        table, (texts, extra) = self.table, self._encoded(batch)
        tokenizer = table.pipeline and table.pipeline.tokenizer
        normalize = isinstance(tokenizer, StaticTokenizer) and tokenizer.normalize
        kernel = instruction_set().encode()
        rows = table.matrix, self.weights, extra
        native.means(kernel, texts.ids, texts.offsets, *rows, normalize, means)
        if self.common is not None:
            for some in row_blocks(means):
                # BLAS is avoided here, because its rounding of a row depends on the rows around it.
                means[some] -= (means[some] * self.common).sum(axis=1, keepdims=True) * self.common
            if normalize:
                means[:] = unit_rows(means)
        return means, texts.lengths

    def _encoded(self, batch: list[Text]) -> tuple[Dataset, Floats]:
        """The texts, and the vectors of the ids past the keys, which come from n-grams."""
        table, lexicon, n_keys = self.table, self.table.lexicon, len(self.table.keys)
        if not table.ngrams:
            return lexicon.encode(batch), table.matrix[:0]
        reader = lexicon.borrow()
        ids = np.frombuffer(lexicon.ids(reader, batch), np.int32)
        unknown = np.flatnonzero(ids >= n_keys)
        distinct, places = np.unique(ids[unknown], return_inverse=True)
        extra, found = vectors_of(table, lexicon.words(reader, distinct.tolist()), "zeros")
        lexicon.give_back(reader)
        ids[unknown] = n_keys + np.where(found[places], places, len(extra))
        return lexicon.dataset(ids, len(batch), n_keys + len(extra)), extra
