"""A classifier's weights. Of all the buckets of n-grams, only those that were seen have rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.search import add_rows
from wordkiln.data.label_spelling import Label
from wordkiln.engine.weights import Mask, Weights, read_frozen
from wordkiln.formats.fasttext import END
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.formats.quantized import Grid, pack_rows, unpack_rows
from wordkiln.models.word2vec import huffman
from wordkiln.models.word2vec.trees import fasttext_tree
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats, compacted, kernel_rows
from wordkiln.vectors.ngrams import ngram_rows

_WORDS_AT_ONCE = 50_000
_BITS_IN_A_BYTE = np.array([byte.bit_count() for byte in range(256)], np.uint8)


@dataclass(frozen=True)
class Features:
    """Which rows a text has, beside those of its words."""

    word_ngrams: int
    min_n: int
    max_n: int  # 0 for no character n-grams
    bucket: int

    def character_buckets(self, words: list[Key]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """As `ngram_rows`. fastText's mark for the end of a line has none."""
        if not self.max_n:
            return np.zeros(len(words) + 1, np.int64), np.zeros(0, np.int32)
        spellings = [0 if word == END else word for word in words]
        return ngram_rows(spellings, self.min_n, self.max_n, self.bucket)


@dataclass(frozen=True, eq=False)
class ClassifierWeights(Weights):
    features: Features
    keys: list[Key]
    labels: tuple[Label, ...]
    label_counts: NDArray[np.int64]
    end: Floats  # one row, which every text has: it acts as a bias
    words: Floats
    ngrams: Floats
    buckets: NDArray[np.int32]  # that of each row of `ngrams`, rising
    outputs: Floats  # a row for each label; with a tree, one for each node and one to spare
    tree: huffman.Links | None = None
    ngram_counts: Floats | None = None  # how often each row's n-grams were seen, if that is known
    frozen: Mask | None = None
    grids: tuple[Grid, Grid, Grid] | None = None  # of words, n-grams and outputs, if quantized
    is_plain: bool = False  # see LabelledText
    from_fasttext: bool = False
    missing_rows_count: bool = True  # as zeros in the mean. In fastText's pruned files they do not
    texts: int = 0  # how many it has learnt from, if that is known

    # The rest is only in a calibrated model. These five have a number for each output row, whose
    # score is scale * (hidden . output + bias) + shift. Training knows only of the bias.
    bias: Floats | None = None
    scale: Floats | None = None
    shift: Floats | None = None
    prior: Floats | None = None  # the scores of a text of which nothing is known
    thresholds: Floats | None = None  # the probability from which one-vs-all gives each label
    curve: Floats | None = None  # see wk_predictor in csrc/classifier/predict.h
    min_words: int = 0  # a text with fewer known words is scored partly by the prior
    may_give_none: bool = False  # whether it has learnt from texts to which no label applies
    epochs_done: NDArray[np.int64] | None = None  # one number, while a run is under way

    @property
    def n_texts(self) -> int:
        return self.texts or max(1, int(self.label_counts.sum()))

    @property
    def n_outputs(self) -> int:
        """The output rows that are in use."""
        return len(self.outputs) - (self.tree is not None)

    @property
    def scoring(self) -> tuple[Floats, Floats]:
        """The output rows and the biases that give the calibrated scores."""
        if self.scale is None or self.bias is None or self.shift is None:
            return self.outputs, np.zeros(len(self.outputs), np.float32)
        return self.outputs * self.scale[:, None], self.bias * self.scale + self.shift

    def working_matrix(self, layout: "ClassifierWeights") -> Floats:
        """The row of a text's end, then the words', then the n-grams', as the kernel takes them.

        `layout` is these weights, or weights that grew from them. Their further rows are zero.
        """
        first = 1 + len(layout.words)
        inputs = kernel_rows(first + len(layout.ngrams), self.outputs.shape[1])
        inputs[:1], inputs[1 : 1 + len(self.words)] = self.end, self.words
        if self.ngrams.any():  # fresh pages are zeros already
            rows = slice(None) if layout is self else layout.rows_of(self.buckets)
            inputs[first:][rows] = self.ngrams
        return inputs

    @cached_property
    def groups(self) -> NDArray[np.uint32]:
        """What finds a bucket's row: see csrc/classifier/ngrams.h."""
        size = self.features.bucket // 32 + 1
        groups, bits = np.zeros((size, 2), np.uint32), self.buckets.astype(np.uint32)
        groups[:, 0] = np.bincount(bits >> 5, np.uint32(1) << (bits & 31), size)
        groups[1:, 1] = np.bincount(bits >> 5, None, size).cumsum()[:-1]
        return groups

    def rows_of(self, buckets: NDArray[np.int32]) -> NDArray[np.int32]:
        """Each bucket's row of `ngrams`, or -1."""
        present, before = self.groups[buckets >> 5].T
        bits = np.uint32(1) << (buckets & 31).astype(np.uint32)
        earlier = (present & (bits - 1)).view(np.uint8).reshape(-1, 4)
        rows = before.astype(np.int32) + _BITS_IN_A_BYTE[earlier].sum(axis=1, dtype=np.int32)
        return np.where(present & bits, rows, np.int32(-1))

    def ngram_sums(self, words: list[Key]) -> tuple[Floats, NDArray[np.int32]]:
        """The sum of the rows of each word's character n-grams, and how many those are."""
        sums = np.zeros((len(words), self.words.shape[1]), np.float32)
        parts, ngrams = np.zeros(len(words), np.int32), np.ascontiguousarray(self.ngrams)
        for start in range(0, len(words) if self.features.max_n else 0, _WORDS_AT_ONCE):
            some = slice(start, start + _WORDS_AT_ONCE)
            offsets, buckets = self.features.character_buckets(words[some])
            rows = self.rows_of(buckets)
            present = np.append(0, np.cumsum(rows >= 0))[offsets]
            add_rows(ngrams, present, rows[rows >= 0], sums[some])
            parts[some] = np.diff(offsets if self.missing_rows_count else present)
        return sums, parts

    @cached_property
    def word_sums(self) -> tuple[Floats, NDArray[np.int32]]:
        """As `ngram_sums` for the vocabulary, with each word's own row."""
        if not self.features.max_n:
            return np.ascontiguousarray(self.words), np.ones(len(self.words), np.int32)
        sums, parts = self.ngram_sums(self.keys)
        return sums + self.words, parts + 1

    @property
    def vectors(self) -> Floats:
        sums, parts = self.word_sums
        return np.divide(sums, parts[:, None], dtype=np.float32) if self.features.max_n else sums

    def finished(self) -> Self:
        return self.mapped(lambda a: compacted(a) if a.ndim == 2 else np.ascontiguousarray(a))

    def are_finite(self) -> bool:
        matrices = self.end, self.words, self.ngrams, self.outputs
        with np.errstate(all="ignore"):
            return all(np.isfinite(matrix.sum()) for matrix in matrices)

    def metadata(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in (*_FACTS, *_LATER_FACTS)}
        return {"classifier": {"labels": list(self.labels), **facts}}

    def arrays(self) -> Arrays:
        """Without character n-grams, the words' rows are their vectors, and are saved once."""
        arrays, name = super().arrays(), _name_of_words(self.features)
        arrays[name] = arrays.pop("words")
        if self.grids:
            for packed, grid in zip((name, "ngrams", "outputs"), self.grids, strict=True):
                arrays |= pack_rows(packed, arrays.pop(packed), grid)
        elif self.features.max_n:
            arrays["vectors"] = self.vectors
        return arrays


_FACTS = ("is_plain", "from_fasttext", "missing_rows_count")
_LATER_FACTS = ("texts", "min_words", "may_give_none")  # which files before format 3 lack


def _name_of_words(features: Features) -> str:
    return "words" if features.max_n else "vectors"


def label_tree(counts: NDArray[np.int64]) -> huffman.Links:
    """fastText's tree. As there, and unlike in word2vec, branch 1 is the one of high scores."""
    links = fasttext_tree(counts)
    return np.where(links < 0, links, links ^ 1).astype(np.int32)


def read_weights(
    file: KilnFile, features: Features, keys: list[Key], width: int, has_tree: bool
) -> ClassifierWeights:
    entry = file.metadata["classifier"]
    labels = tuple(entry["labels"])
    if not labels or len(set(labels)) < len(labels) or not {*map(type, labels)} <= {str, int, bool}:
        raise file.damaged("its labels are missing or repeated")
    buckets = file.array("buckets", np.int32, None)
    if (np.diff(buckets.astype(np.int64), prepend=-1, append=features.bucket) <= 0).any():
        raise file.damaged("its buckets are out of order")
    shapes = {_name_of_words(features): len(keys), "ngrams": len(buckets), "outputs": len(labels)}
    matrices, grids = zip(*(unpack_rows(file, n, shapes[n], width) for n in shapes), strict=True)
    facts: dict[str, Any] = {name: bool(entry[name]) for name in _FACTS}
    weights = ClassifierWeights(
        features,
        keys,
        labels,
        file.array("label_counts", np.int64, len(labels)),
        file.array("end", np.float32, 1, width),
        matrices[0],
        matrices[1],
        buckets,
        matrices[2],
        huffman.checked(file.array("tree", np.int32, 2 * len(labels) - 1)) if has_tree else None,
        frozen=read_frozen(file, len(keys)),
        grids=grids if all(grids) else None,
        **facts,
    )
    if weights.label_counts.min() < 0 or weights.label_counts.sum(dtype=np.float64) > 2**53:
        raise file.damaged("the counts of its labels are impossible")
    lengths: dict[str, int | None] = {"ngram_counts": len(buckets), "curve": None}
    lengths |= dict.fromkeys(("bias", "scale", "shift", "prior", "thresholds"), len(labels))
    found: dict[str, Any] = {
        name: file.array(name, np.float32, length)
        for name, length in lengths.items()
        if name in file.arrays
    }
    if not all(np.isfinite(array).all() for array in found.values()):
        raise file.damaged("it holds NaN or infinity")
    if len(found.keys() & {"bias", "scale", "shift", "prior"}) not in (0, 4):
        raise file.damaged("it lacks a part of its calibration")
    if "curve" in found and (len(found["curve"]) < 2 or found["curve"].min() <= 0):
        raise file.damaged("its calibration curve is impossible")
    if "epochs_done" in file.arrays:
        found["epochs_done"] = file.array("epochs_done", np.int64, 1)
    return replace(
        weights,
        texts=Whole(0)("texts", entry.get("texts", 0)),
        min_words=Whole(0, 2**31 - 1)("min_words", entry.get("min_words", 0)),
        may_give_none=bool(entry.get("may_give_none")),
        **found,
    )
