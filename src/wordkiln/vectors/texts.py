"""One vector for a text: the mean of its words' vectors, or SIF (Arora, Liang and Ma 2017)."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from itertools import pairwise
from types import GeneratorType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import embed as native
from wordkiln.data.sources.mistakes import warn_of_saved_lists
from wordkiln.data.sources.texts import Source, Text, texts_of
from wordkiln.errors import OptionError, warn
from wordkiln.formats.keys import Key
from wordkiln.formats.model2vec import StaticTokenizer
from wordkiln.io.records import Column
from wordkiln.runtime.checks import POSITIVE, OneOf
from wordkiln.runtime.cpu import instruction_set
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool, usable_cores
from wordkiln.vectors.search import unit_rows
from wordkiln.vectors.table import Table
from wordkiln.vectors.tokens import UNKNOWN, TokenReader, lexicon_for, token_reader
from wordkiln.vectors.transforms import row_blocks, shares
from wordkiln.vectors.words import vectors_of

_SMOOTHING = 1e-3  # the paper's a
_BLOCK_CHARACTERS = 1 << 17  # for one thread at a time
_CHARACTERS_FOR_A_THREAD = 1 << 20  # less is done before a new thread has got going
_BATCH_CHARACTERS = 1 << 24  # of a stream, held at once
_FEW_CHARACTERS = 1 << 14
_TEXT_COST = 20  # in characters, so that empty texts fill a block too
_KEYS_SAMPLED = 1000


def batches_of(
    source: Source, column: Column | None = None, encoding: str = "utf-8"
) -> Iterator[list[Text]]:
    """The texts of any source, a bounded amount at a time unless they are in memory already."""
    source = list(source) if isinstance(source, Set) else source
    if type(source) is list and column is None and set(map(type, source)) == {str}:
        warn_of_saved_lists(source[:10])
        yield source
        return
    if column is None:
        source = _with_sets_listed(source)
    batch: list[Text] = []
    size = 0
    for text in texts_of(source, column, encoding=encoding):
        batch.append(text if type(text) is str else text[:])  # a generator may use its list again
        if (size := size + len(text) + 10 * _TEXT_COST) > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def _with_sets_listed(source: Any) -> Any:
    """A corpus refuses a text that is a set, for its lack of order. A mean needs none."""
    is_column = getattr(source, "ndim", 0) == 1 and getattr(source, "dtype", None) == np.dtype("O")
    if isinstance(source, GeneratorType | map) or (
        (is_column or isinstance(source, list | tuple))
        and isinstance(next(iter(source), None), Set)
    ):
        return (list(text) if isinstance(text, Set) else text for text in source)
    return source


def _blocks(texts: list[Text]) -> tuple[list[slice], int]:
    """Runs of texts of about equal work, and that work in all, counted in characters."""
    if len(texts) == 1:
        return [slice(1)], len(texts[0])
    ends = (np.fromiter(map(len, texts), np.int64, len(texts)) + _TEXT_COST).cumsum()
    total = int(ends[-1]) if texts else 0
    cuts = np.searchsorted(ends, np.arange(_BLOCK_CHARACTERS, total, _BLOCK_CHARACTERS))
    return [slice(a, b) for a, b in pairwise([0, *cuts.tolist(), len(texts)]) if a < b], total


@dataclass(frozen=True)
class Embedder:
    table: Table
    workers: int | None = None
    weights: Floats | None = None  # of each key
    common: Floats | None = None  # a unit vector that is removed from each mean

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
        smoothing = _SMOOTHING if smoothing is None else POSITIVE("smoothing", smoothing)
        frequencies = shares(self.table, counts)
        weights = (smoothing / (smoothing + frequencies)).astype(np.float32)
        weighted = replace(self, weights=weights)
        if common_from is None:  # the vector of an endless text
            common = (frequencies * weights).astype(np.float32) @ self.table.matrix
        else:
            sample = weighted.matrix(common_from).astype(np.float64)
            if not sample.any():
                raise OptionError("common_from holds no known word.")
            common = np.linalg.eigh(sample.T @ sample)[1][:, -1]
        return replace(weighted, common=unit_rows(common[None])[0])

    def matrix(self, batches: Iterable[list[Text]]) -> Floats:
        parts = list(self.each(batches))
        return parts[0] if len(parts) == 1 else np.vstack(parts)

    def each(self, batches: Iterable[list[Text]]) -> Iterator[Floats]:
        """A matrix for each batch. At the end, a warning if some texts had no known word."""
        total, empty, first_empty = 0, 0, 0
        must_warn = self._loses_capitals()
        for texts in batches:
            if must_warn and any(isinstance(text, str) for text in texts):
                must_warn = False
                warn(
                    "Many keys of these vectors have capitals, but strings are cut into lower-case "
                    'words. Give lists of tokens, or load the vectors with tokenizer="whitespace".'
                )
            means, sizes = self._means(texts)
            if not sizes.all():
                first_empty = first_empty if empty else total + int(sizes.argmin())
                empty += int((sizes == 0).sum())
            total += len(texts)
            yield means if self.common is None else self._without(self.common, means)
        if empty:
            warn(
                f"{empty:,} of {total:,} texts hold no known word and get a zero vector. "
                f"The first is at position {first_empty}."
            )

    @property
    def _static(self) -> StaticTokenizer | None:
        tokenizer = self.table.pipeline and self.table.pipeline.tokenizer
        return tokenizer if isinstance(tokenizer, StaticTokenizer) else None

    def _loses_capitals(self) -> bool:
        """Another tool's tokenizer is unknown, and ours lowers case."""
        if self.table.pipeline or self.table.is_lower_case:
            return False
        common = [key for key in self.table.keys[:_KEYS_SAMPLED] if isinstance(key, str)]
        return sum(key != key.lower() for key in common) > len(common) / 10

    def _without(self, common: Floats, means: Floats) -> Floats:
        for some in row_blocks(means):
            # Not through BLAS, whose rounding of a row depends on the rows around it.
            means[some] -= (means[some] * common).sum(axis=1, keepdims=True) * common
        return unit_rows(means) if self._static and self._static.normalize else means

    def _means(self, texts: list[Text]) -> tuple[Floats, NDArray[np.int64]]:
        """Each text's vector, and the number of its words that have one."""
        means = np.empty((len(texts), self.table.width), np.float32)
        sizes = np.empty(len(texts), np.int64)
        blocks, characters = _blocks(texts)
        lexicon = lexicon_for(self.table, texts, characters)
        # A tokenizer in Python holds the GIL, and a user's own may not be safe for threads.
        is_native = len(blocks) > 1 and lexicon and (lexicon.native or lexicon.has_ids)
        repaid = 1 + characters // _CHARACTERS_FOR_A_THREAD
        workers = min(self.workers or min(usable_cores(), repaid), len(blocks)) if is_native else 1
        # To ask the processor takes longer than to embed a few texts.
        avx2 = characters > _FEW_CHARACTERS and instruction_set() in ("avx2", "avx512")

        def fill(block: slice) -> None:
            with token_reader(self.table, lexicon) as reader:
                self._fill(reader, texts[block], avx2, means[block], sizes[block])

        if workers > 1:
            with Pool(workers) as pool:
                pool.map(fill, blocks)
        else:
            list(map(fill, blocks))
        return means, sizes

    def _fill(
        self,
        reader: TokenReader,
        texts: list[Any],
        avx2: bool,
        means: Floats,
        sizes: NDArray[np.int64],
    ) -> None:
        table, ids, static = self.table, reader.ids(texts), self._static
        extra, n_keys = table.matrix[:0], len(table.keys)
        if table.ngrams and len(unknown := np.flatnonzero(ids >= n_keys)):
            distinct, places = np.unique(ids[unknown] - n_keys, return_inverse=True)
            extra, found = vectors_of(table, [reader.others[n] for n in distinct.tolist()], "zeros")
            ids[unknown] = np.where(found[places], n_keys + places, UNKNOWN)
        ignored, most_tokens, normalize = -1, 2**62, False
        if static:
            if static.unknown_id >= 0:
                ignored = table.index.get(static.keys[static.unknown_id], -1)
            most_tokens, normalize = static.max_length or most_tokens, static.normalize
        native.means(
            ids,
            table.matrix,
            self.weights,
            extra,
            ignored,
            most_tokens,
            normalize,
            avx2,
            means,
            sizes,
        )
